//! The start value of a reduction counts exactly once, whether the loop is empty,
//! updates under a condition, or skips iterations with `continue`.
use offload::offload;

#[offload]
pub(crate) fn main() {
    for n in [0usize, 1, 31, 32, 33, 100, 1000, 70_001] {
        let mut thirds = 1usize;
        #[offload(reduction(+: thirds))]
        for i in 0..n {
            if i % 3 == 0 {
                thirds += 1;
            }
        }
        assert_eq!(thirds, 1 + n.div_ceil(3));

        let mut evens = 42usize;
        #[offload(reduction(+: evens))]
        for i in 0..n {
            if i % 2 == 1 {
                continue;
            }
            evens += i;
        }
        assert_eq!(evens, 42 + (0..n).step_by(2).sum::<usize>());

        let mut product = 2.0f64;
        #[offload(reduction(*: product))]
        for i in 0..n {
            product *= if i % 5000 == 30 { 3.0 } else { 1.0 };
        }
        assert_eq!(product, (30..n).step_by(5000).fold(2.0, |p, _| p * 3.0));
    }

    let (hi, lo) = (3, 5);
    let mut total = 42i32;
    #[offload(collapse = 2, reduction(+: total))]
    for i in lo..hi {
        for j in lo..hi {
            total += i * j;
        }
    }
    assert_eq!(total, 42);

    // Each launch starts from what the last launch and the host left.
    for _ in 0..3 {
        #[offload(reduction(+: total))]
        for i in 0..10 {
            total += i;
        }
        total *= 2;
    }
    assert_eq!(total, 966);
}
