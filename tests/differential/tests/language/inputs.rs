//! Data whose sums are exact in any order.

/// Enough iterations for `cpu` to share out even the shortest body.
pub(crate) const N: usize = 66_000;

/// A number below 1,000 that follows no pattern.
pub(crate) fn scrambled(at: usize) -> usize {
    (at + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(17) % 1000
}

pub(crate) fn integers(len: usize) -> Vec<i32> {
    (0..len).map(|at| scrambled(at) as i32 - 500).collect()
}

/// Multiples of an eighth.
pub(crate) fn reals(len: usize) -> Vec<f64> {
    (0..len).map(|at| scrambled(at + 7) as f64 / 8.0 - 60.0).collect()
}
