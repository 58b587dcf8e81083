//! What X must be: an independent formula for any size, and the known values for aluminium.

use super::{Input, Mode, Size};
use ndarray::Array3;
use num_complex::Complex64;

/// X(a, b, w), with indices from 1, in the aluminium-sized case.
pub(super) const ELEMENTS: [((usize, usize, usize), Complex64); 4] = [
    ((1, 1, 1), Complex64::new(-2.2294118686, -1.8747723559)),
    ((2, 55, 51), Complex64::new(3.2833035683e-2, 1.9295525199e-2)),
    ((55, 2, 51), Complex64::new(-1.3103697886e-2, -8.7794462375e-3)),
    ((55, 55, 101), Complex64::new(-4.7631848874e-2, -1.3669166992e-1)),
];
/// The sum of all its elements.
pub(super) const SUM: Complex64 = Complex64::new(-1.8455174038e3, -2.7136270400e3);
/// The root of the sum of their squared moduli.
pub(super) const NORM: f64 = 65.018453570;

/// X at the given frequencies (from 0), summed transition by transition in `f64`, with no residual,
/// no triangle and no offloaded loop.
pub fn direct_sum(size: Size, mode: Mode, frequencies: &[usize]) -> Array3<Complex64> {
    let input = Input::<f64>::new(size, mode);
    let mut x = Array3::zeros((frequencies.len(), size.n, size.n));
    for pole in 0..size.poles {
        let green = input.green(pole);
        for t in input.transitions_of(pole) {
            let rho = input.rho.row(t);
            for ((w, b, a), element) in x.indexed_iter_mut() {
                let (a, b) = if mode == Mode::UpperOnly { (a.min(b), a.max(b)) } else { (a, b) };
                *element += green[frequencies[w]] * input.weight[t] * rho[a].conj() * rho[b];
            }
        }
    }
    x
}
