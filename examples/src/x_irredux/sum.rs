//! The sum over the poles, and the completion of the matrix.

use super::{
    Band, Input, Mode, Real, Size, Variant,
    loops::{self, Matrices, Matrix, PairTable},
};
use ndarray::{Array2, Array3, s};
use num_complex::Complex;
use num_traits::Zero;
use offload::offload;

/// The number of processes among which [`Mode::Split`] shares the rows.
const PROCESSES: usize = 4;

/// Computes X, with X(a, b, w) at `[[w - 1, b - 1, a - 1]]`. The bands of a split matrix are summed
/// one after another, and then assembled.
pub fn response<T: Real>(input: &Input<T>, variant: Variant) -> Array3<Complex<T>> {
    let Size { n, frequencies, .. } = input.size;
    let directives = if variant == Variant::V0 { "columns" } else { "collapsed" };
    let sum = |band| {
        let mut share = Share::new(band, frequencies, input.mode);
        offload::with_variant(directives, || share.sum_poles(input, variant));
        share.complete();
        share
    };
    if input.mode != Mode::Split {
        return sum(Band { first: 1, last_row: n, last_column: n }).x;
    }
    let mut whole = Array3::zeros((frequencies, n, n));
    for band in Band::split(n, PROCESSES) {
        let share = sum(band);
        let (rows, columns) = (band.first - 1..band.last_row, band.first - 1..n);
        whole.slice_mut(s![.., columns.clone(), rows.clone()]).assign(&share.x);
        whole.slice_mut(s![.., rows, columns]).assign(&share.x_low);
    }
    whole
}

/// What one process holds.
struct Share<T> {
    band: Band,
    mode: Mode,
    x: Matrices<T>,
    /// The transposed band, which has no frequencies unless the matrix is split.
    x_low: Matrices<T>,
}

#[offload]
impl<T: Real> Share<T> {
    fn new(band: Band, frequencies: usize, mode: Mode) -> Self {
        let low_frequencies = if mode == Mode::Split { frequencies } else { 0 };
        let x = Array3::zeros((frequencies, band.columns(), band.rows()));
        let x_low = Array3::zeros((low_frequencies, band.rows(), band.columns()));
        Self { band, mode, x, x_low }
    }

    fn sum_poles(&mut self, input: &Input<T>, variant: Variant) {
        let mut res: Matrix<T> = Array2::zeros((self.band.columns(), self.band.rows()));
        let table = PairTable::new(self.band);
        #[offload(data, copyout(self.x), copyin(input.rho), create(res))]
        {
            #[offload(data, if(self.mode == Mode::Split), copyout(self.x_low))]
            {
                #[offload(data, if(variant == Variant::V3), copyin(table.pairs))]
                for pole in 0..input.size.poles {
                    offload::fill(&mut res, Complex::<T>::zero());
                    for t in input.transitions_of(pole) {
                        loops::residual(&mut res, &input.rho, t, input.weight[t], self.band);
                    }
                    self.add_pole(&res, &input.green(pole), &table, variant);
                }
            }
        }
    }

    /// The array into which the lower triangle is summed, if it is.
    fn lower(&mut self) -> Option<&mut Matrices<T>> {
        match self.mode {
            Mode::UpperOnly | Mode::Static => None,
            Mode::Whole => Some(&mut self.x),
            Mode::Split => Some(&mut self.x_low),
        }
    }

    /// The frequency loop.
    fn add_pole(
        &mut self,
        res: &Matrix<T>,
        green: &[Complex<T>],
        table: &PairTable,
        variant: Variant,
    ) {
        let band = self.band;
        match variant {
            Variant::V0 => {
                for (w, &g) in green.iter().enumerate() {
                    #[offload(data, present(self.x, res))]
                    {
                        loops::upper_guarded(&mut self.x, res, w, g, band);
                    }
                    if let Some(lower) = self.lower() {
                        #[offload(data, present(lower, res))]
                        {
                            loops::lower_guarded(lower, res, w, g, band);
                        }
                    }
                }
            }
            Variant::V1 =>
            {
                #[offload(data, present(self.x, res))]
                for (w, &g) in green.iter().enumerate() {
                    loops::upper_guarded(&mut self.x, res, w, g, band);
                    if let Some(lower) = self.lower() {
                        loops::lower_guarded(lower, res, w, g, band);
                    }
                }
            }
            Variant::V2 => {
                for (w, &g) in green.iter().enumerate() {
                    loops::upper_triangular(&mut self.x, res, w, g, band);
                    if let Some(lower) = self.lower() {
                        loops::lower_triangular(lower, res, w, g, band);
                    }
                }
            }
            Variant::V3 => {
                for (w, &g) in green.iter().enumerate() {
                    table.upper(&mut self.x, res, w, g);
                    if let Some(lower) = self.lower() {
                        table.lower(lower, res, w, g);
                    }
                }
            }
            Variant::V4 => {
                #[offload(data, copyin(green))]
                {
                    loops::upper_all_frequencies(&mut self.x, res, green, band);
                    if let Some(lower) = self.lower() {
                        loops::lower_all_frequencies(lower, res, green, band);
                    }
                }
            }
        }
    }

    /// Fills in, on the host, the triangles that no loop has summed.
    fn complete(&mut self) {
        let Self { x, x_low, mode, .. } = self;
        let (frequencies, _, rows) = x.dim();
        for w in 0..frequencies {
            for b in 0..rows {
                for a in b..rows {
                    let upper = x[[w, a, b]];
                    if *mode == Mode::Split {
                        x_low[[w, a, b]] = upper;
                    }
                    if a > b {
                        x[[w, b, a]] = match mode {
                            Mode::UpperOnly => upper,
                            Mode::Static => upper.conj(),
                            Mode::Whole => x[[w, b, a]],
                            Mode::Split => x_low[[w, b, a]],
                        };
                    }
                }
            }
        }
    }
}
