//! The parallel loops. A lower loop writes transposed, into X itself or into its own array.

use super::{Band, Real};
use ndarray::{Array2, Array3};
use num_complex::Complex;
use offload::offload;

pub(super) type Matrix<T> = Array2<Complex<T>>;
pub(super) type Matrices<T> = Array3<Complex<T>>;

/// Adds transition `t`, of weight `z`, to the residual.
#[offload]
pub(super) fn residual<T: Real>(res: &mut Matrix<T>, rho: &Matrix<T>, t: usize, z: T, band: Band) {
    let Band { first, last_row, last_column } = band;
    #[offload(variant = "collapsed", collapse = 2, present(res, rho))]
    #[offload(variant = "columns", present(res, rho))]
    for b in first..=last_column {
        for a in first..=last_row {
            if a <= b {
                res[[b - first, a - first]] += rho[[t, b - 1]] * rho[[t, a - 1]].conj() * z;
            }
        }
    }
}

#[offload]
pub(super) fn upper_guarded<T: Real>(
    x: &mut Matrices<T>,
    res: &Matrix<T>,
    w: usize,
    g: Complex<T>,
    band: Band,
) {
    let Band { first, last_row, last_column } = band;
    #[offload(variant = "collapsed", collapse = 2, present(x, res))]
    #[offload(variant = "columns", present(x, res))]
    for b in first..=last_column {
        for a in first..=last_row {
            if a <= b {
                x[[w, b - first, a - first]] += g * res[[b - first, a - first]];
            }
        }
    }
}

#[offload]
pub(super) fn lower_guarded<T: Real>(
    x: &mut Matrices<T>,
    res: &Matrix<T>,
    w: usize,
    g: Complex<T>,
    band: Band,
) {
    let Band { first, last_row, last_column } = band;
    #[offload(variant = "collapsed", collapse = 2, present(x, res))]
    #[offload(variant = "columns", present(x, res))]
    for b in first..=last_column {
        for a in first..=last_row {
            if a < b {
                x[[w, a - first, b - first]] += g * res[[b - first, a - first]].conj();
            }
        }
    }
}

#[offload(collapse = 2, present(x, res))]
pub(super) fn upper_triangular<T: Real>(
    x: &mut Matrices<T>,
    res: &Matrix<T>,
    w: usize,
    g: Complex<T>,
    band: Band,
) {
    let Band { first, last_row, last_column } = band;
    for b in first..=last_column {
        for a in first..=b.min(last_row) {
            x[[w, b - first, a - first]] += g * res[[b - first, a - first]];
        }
    }
}

#[offload(collapse = 2, present(x, res))]
pub(super) fn lower_triangular<T: Real>(
    x: &mut Matrices<T>,
    res: &Matrix<T>,
    w: usize,
    g: Complex<T>,
    band: Band,
) {
    let Band { first, last_row, last_column } = band;
    for b in first..=last_column {
        for a in first..b.min(last_row + 1) {
            x[[w, a - first, b - first]] += g * res[[b - first, a - first]].conj();
        }
    }
}

/// The upper triangle of a band as a table, in which no pair occurs twice.
pub(super) struct PairTable {
    pub(super) pairs: Vec<(u32, u32)>,
    first: usize,
}

#[offload]
impl PairTable {
    pub(super) fn new(band: Band) -> Self {
        Self { pairs: band.upper_pairs(), first: band.first }
    }

    pub(super) fn upper<T: Real>(
        &self,
        x: &mut Matrices<T>,
        res: &Matrix<T>,
        w: usize,
        g: Complex<T>,
    ) {
        // SAFETY: no pair occurs twice, so each iteration has its own element of `x`.
        #[offload(name = "upper_table", present(x, res, self.pairs), unsafe(independent(x)))]
        for p in 0..self.pairs.len() {
            let (a, b) = self.pairs[p];
            let (row, column) = (a as usize - self.first, b as usize - self.first);
            x[[w, column, row]] += g * res[[column, row]];
        }
    }

    pub(super) fn lower<T: Real>(
        &self,
        x: &mut Matrices<T>,
        res: &Matrix<T>,
        w: usize,
        g: Complex<T>,
    ) {
        // SAFETY: no pair occurs twice, so each iteration has its own element of `x`.
        #[offload(name = "lower_table", present(x, res, self.pairs), unsafe(independent(x)))]
        for p in 0..self.pairs.len() {
            let (a, b) = self.pairs[p];
            let (row, column) = (a as usize - self.first, b as usize - self.first);
            if a < b {
                x[[w, row, column]] += g * res[[column, row]].conj();
            }
        }
    }
}

#[offload(collapse = 3, present(x, res, green))]
pub(super) fn upper_all_frequencies<T: Real>(
    x: &mut Matrices<T>,
    res: &Matrix<T>,
    green: &[Complex<T>],
    band: Band,
) {
    let Band { first, last_row, last_column } = band;
    for w in 0..green.len() {
        for b in first..=last_column {
            for a in first..=last_row {
                if a <= b {
                    x[[w, b - first, a - first]] += green[w] * res[[b - first, a - first]];
                }
            }
        }
    }
}

#[offload(collapse = 3, present(x, res, green))]
pub(super) fn lower_all_frequencies<T: Real>(
    x: &mut Matrices<T>,
    res: &Matrix<T>,
    green: &[Complex<T>],
    band: Band,
) {
    let Band { first, last_row, last_column } = band;
    for w in 0..green.len() {
        for b in first..=last_column {
            for a in first..=last_row {
                if a < b {
                    x[[w, a - first, b - first]] += green[w] * res[[b - first, a - first]].conj();
                }
            }
        }
    }
}
