//! The synthetic crystal. Everything is computed in `f64` and rounded once.

use super::{Mode, Real};
use crate::splitmix::uniform;
use ndarray::Array2;
use num_complex::{Complex, Complex64};
use std::{f64::consts::TAU, ops::Range};

/// Electronvolts in an atomic unit of energy.
const HARTREE: f64 = 27.2113834;

/// The extents of a case.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    /// The order of the matrix.
    pub n: usize,
    /// The number of frequencies.
    pub frequencies: usize,
    /// The number of groups of transitions of equal energy.
    pub poles: usize,
    /// The number of electron-hole transitions.
    pub transitions: usize,
}

impl Size {
    /// Yambo's test `Al111/02_eels`.
    pub const ALUMINIUM: Self = Self { n: 55, frequencies: 101, poles: 3677, transitions: 6533 };
    /// A quick case whose extents are multiples of no block size.
    pub const SMALL: Self = Self { n: 37, frequencies: 5, poles: 4, transitions: 7 };
}

/// The input of the sum, in the precision `T`.
pub struct Input<T> {
    pub(super) size: Size,
    pub(super) mode: Mode,
    /// The weight Z of each transition.
    pub(super) weight: Vec<T>,
    /// rho of transition t, at `[[t, a - 1]]`.
    pub(super) rho: Array2<Complex<T>>,
    omega: Vec<Complex64>,
}

impl<T: Real> Input<T> {
    /// Makes the input of a case.
    pub fn new(size: Size, mode: Mode) -> Self {
        let random = |t: usize, a: usize| uniform((65536 * t + a) as u64);
        let rho = |(t, a)| Complex64::cis(TAU * random(t, a + 1)) / (1.0 + 0.05 * a as f64);
        let omega = |w| {
            let x = w as f64 / (size.frequencies - 1).max(1) as f64;
            match mode {
                Mode::Static => Complex64::ZERO,
                _ => Complex64::new(5.0 + 10.0 * x, 0.1 + 0.4 * x) / HARTREE,
            }
        };
        Self {
            size,
            mode,
            weight: (0..size.transitions)
                .map(|t| T::rounded(1e-4 * (0.5 + random(t, 0))))
                .collect(),
            rho: Array2::from_shape_fn((size.transitions, size.n), |at| rounded(rho(at))),
            omega: (0..size.frequencies).map(omega).collect(),
        }
    }

    pub(super) fn transitions_of(&self, pole: usize) -> Range<usize> {
        let Size { poles, transitions, .. } = self.size;
        pole * transitions / poles..(pole + 1) * transitions / poles
    }

    /// The time-ordered Green function of a pole, at each frequency.
    pub(super) fn green(&self, pole: usize) -> Vec<Complex<T>> {
        let energy = (0.5 + 29.5 * (pole as f64 + 0.5) / self.size.poles as f64) / HARTREE;
        let at = |omega: &Complex64| (omega - energy).inv() - (omega.conj() + energy).inv();
        self.omega.iter().map(at).map(rounded).collect()
    }
}

fn rounded<T: Real>(z: Complex64) -> Complex<T> {
    Complex::new(T::rounded(z.re), T::rounded(z.im))
}
