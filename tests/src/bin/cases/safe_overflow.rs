//! A reduction of integers panics on overflow if the serial loop does, and never for a thread's share.
use crate::failure;
use offload::{DeviceCopy, offload};
use std::ops::Add;

const N: usize = 60_000;

#[derive(Clone, Copy, Debug, Default, DeviceCopy, PartialEq)]
struct Census {
    charge: i16,
    mass: f32,
}

#[offload(routine)]
impl Add for Census {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { charge: self.charge + other.charge, mass: self.mass + other.mass }
    }
}

#[offload]
fn scalar(terms: &[i16]) -> i16 {
    let mut sum = 1;
    #[offload(reduction(+: sum))]
    for &term in terms {
        sum += term;
    }
    sum
}

#[offload]
fn element(terms: &[i16]) -> i16 {
    let mut sums = vec![0, 1];
    #[offload(copy(sums), reduction(+: sums[1]))]
    for &term in terms {
        sums[1] -= -term;
    }
    sums[1]
}

#[offload]
fn record(terms: &[i16]) -> i16 {
    let mut all = Census { charge: 1, mass: 0.0 };
    #[offload(reduction(+: all))]
    for &charge in terms {
        all = all + Census { charge, mass: 1.0 };
    }
    all.charge
}

/// Its bins are wide enough to be tallied in shared memory.
#[offload]
fn bins(terms: &[i16]) -> i16 {
    let mut bins = [1 << 16; 8];
    #[offload(reduction(+: bins))]
    for i in 0..terms.len() {
        bins[i / N + 3] += i32::from(terms[i]) << 16;
    }
    (bins[3] >> 16) as i16
}

#[offload]
fn in_a_warp(terms: &[i16]) -> i16 {
    let mut sums = vec![0; 2];
    #[offload]
    for row in 0..sums.len() {
        let mut sum = 1;
        #[offload(vector, reduction(+: sum))]
        for i in 0..terms.len() {
            sum += terms[i];
        }
        sums[row] = sum;
    }
    sums[1]
}

#[offload]
fn wrapping(terms: &[i16]) -> i16 {
    let mut sum = 1i16;
    #[offload(reduction(+: sum))]
    for &term in terms {
        sum = sum.wrapping_add(term);
        sum += 0;
    }
    sum
}

#[offload]
fn product(factors: &[i64]) -> i64 {
    let mut product = -1;
    #[offload(reduction(*: product))]
    for &factor in factors {
        product *= factor;
    }
    product
}

/// Checks that `run` panics if overflow is checked, and else gives `wrapped`.
fn overflows<T: PartialEq + std::fmt::Debug>(name: &str, run: impl Fn() -> T, wrapped: T) {
    if cfg!(debug_assertions) {
        let text = failure(|| _ = run());
        assert!(text.contains("with overflow") && text.contains(file!()), "{name}: {text}");
    } else {
        assert_eq!(run(), wrapped, "{name}");
    }
}

pub(crate) fn main() {
    let alternating: Vec<i16> = (0..N).map(|i| if i % 2 == 0 { 30_000 } else { -30_000 }).collect();
    let ones = |count| (0..N).map(|i| i16::from(i < count)).collect::<Vec<_>>();
    let sums: [(_, fn(&[i16]) -> i16); _] = [
        ("scalar", scalar),
        ("element", element),
        ("record", record),
        ("bins", bins),
        ("in_a_warp", in_a_warp),
    ];
    for (name, sum) in sums {
        assert_eq!((sum(&alternating), sum(&ones(32_766))), (1, i16::MAX), "{name}");
        overflows(name, || sum(&ones(32_767)), i16::MIN);
    }
    assert_eq!(wrapping(&ones(32_767)), i16::MIN);

    let twos = |count| (0..N).map(|i| 1 + i64::from(i % 900 == 1 && i / 900 < count)).collect();
    let [mut fitting, mut too_many]: [Vec<i64>; 2] = [twos(63), twos(64)];
    assert_eq!(product(&fitting), i64::MIN);
    overflows("a product", || product(&too_many), 0);
    fitting[N - 1] = -1;
    overflows("a product's sign", || product(&fitting), i64::MIN);
    too_many[0] = 0;
    assert_eq!(product(&too_many), 0);
}
