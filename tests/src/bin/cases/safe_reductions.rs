//! A reduction whose updates threads could not regroup is refused, and one that they can is not.
use crate::failure;
use num_complex::Complex64;
use offload::{Device, DeviceCopy, offload};
use std::ops::{Add, AddAssign, Sub};

/// Enough for `cpu` to use all cores.
const N: usize = 100_000;

#[derive(Clone, Copy, Debug, Default, DeviceCopy, PartialEq)]
struct Moments {
    count: f64,
    powers: [f64; 3],
}

#[offload(routine)]
impl Add for Moments {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let powers = std::array::from_fn(|k| self.powers[k] + other.powers[k]);
        Self { count: other.count + self.count, powers }
    }
}

#[offload(routine)]
impl Sub for Moments {
    type Output = Self;

    fn sub(mut self, other: Self) -> Self {
        self.count -= other.count;
        for (own, theirs) in self.powers.iter_mut().zip(other.powers) {
            *own -= theirs;
        }
        self
    }
}

/// It keeps the greatest of the powers, where `+` would add them.
#[offload(routine)]
impl AddAssign for Moments {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.powers[0] = self.powers[0].max(other.powers[0]);
    }
}

#[offload(routine)]
fn moments(i: usize) -> Moments {
    let x = (i % 3) as f64;
    Moments { count: 1.0, powers: [x, x * x, 1.0] }
}

#[offload]
fn field_by_field() -> Moments {
    let mut sum = Moments::default();
    #[offload(reduction(+: sum))]
    for i in 0..N {
        sum = sum + moments(i);
        sum = sum - moments(1);
    }
    sum
}

#[offload]
fn with_a_maximum_inside() {
    let mut sum = Moments::default();
    #[offload(reduction(+: sum))]
    for i in 0..N {
        sum += moments(i);
    }
}

#[offload]
fn by_lexicographic_order() -> (usize, usize) {
    let mut best = (0, 0);
    #[offload(reduction(max: best))]
    for i in 0..N {
        if (i % 7, i) > best {
            best = (i % 7, i);
        }
    }
    best
}

#[offload]
fn by_lexicographic_order_in_a_warp() -> Vec<(usize, usize)> {
    let mut rows = vec![(0, 0); 4];
    #[offload]
    for row in 0..4 {
        let mut best = (0, 0);
        #[offload(vector, reduction(max: best))]
        for i in 0..100 {
            if (i % 7, i) > best {
                best = (i % 7, i);
            }
        }
        rows[row] = best;
    }
    rows
}

#[offload]
fn of_one_part() -> Complex64 {
    let mut product = Complex64::new(1.0, 1.0);
    #[offload(reduction(*: product))]
    for i in 0..N {
        product.re *= (i % 2) as f64;
    }
    product
}

#[offload]
fn short_circuited() {
    let (mut all, mut seen) = (true, vec![false; N]);
    #[offload(reduction(&&: all))]
    for i in 0..N {
        all = all && {
            seen[i] = true;
            i < 5
        };
    }
}

#[offload]
fn into_a_hidden_index() {
    let (k, mut sums) = (0, vec![0; N]);
    #[offload(reduction(+: sums[k]))]
    for k in 0..N {
        sums[k] += 1;
    }
}

#[offload]
fn read_by_its_only_iteration() {
    let (first, mut sums) = (0, vec![0; 2]);
    #[offload(reduction(+: sums[0]))]
    for i in 1..sums.len() {
        sums[0] += 1;
        sums[i] = sums[first];
    }
}

#[offload(routine)]
trait Bump {
    fn bump(&mut self);
}

#[offload(routine)]
impl Bump for u32 {
    fn bump(&mut self) {
        *self += 1;
    }
}

#[offload]
fn written_by_one_iteration() -> u32 {
    let (mut count, mut cells) = (0u32, vec![0; N]);
    #[offload]
    for i in 0..N {
        cells[i] = i;
        if i == 0 {
            count.bump();
        }
    }
    count
}

pub(crate) fn main() {
    assert_eq!(field_by_field(), Moments { count: 0.0, powers: [-1.0, 66_665.0, 0.0] });
    assert_eq!(written_by_one_iteration(), 1);
    assert_eq!(Some(by_lexicographic_order()), (0..N).map(|i| (i % 7, i)).max());
    assert_eq!(by_lexicographic_order_in_a_warp(), [(6, 97); 4]);
    let refused: [(fn(), _); _] = [
        (with_a_maximum_inside, "`sum`, as the routine that updates it does more"),
        (|| _ = of_one_part(), "multiply the whole"),
        (short_circuited, "how often a side effect happens"),
        (into_a_hidden_index, "an element of `sums`"),
        (read_by_its_only_iteration, "no value until the loop ends"),
    ];
    for (run, reason) in refused.into_iter().filter(|_| offload::device() != Device::Serial) {
        let text = failure(run);
        assert!(text.contains(reason), "no {reason} in: {text}");
    }
}
