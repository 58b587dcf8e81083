//! The independent-particle response matrix, after the routine `X_irredux` of Yambo.
//!
//! Each pole adds its residual matrix, times a Green function of the frequency, to X. The loops are
//! tiny and launched very often. Rows `a` and columns `b` are global and start at 1, as in the
//! original; X(a, b, w) is stored at `[[w, b - first, a - first]]`.

mod band;
mod entry;
mod expected;
mod input;
mod loops;
mod sum;

pub use band::Band;
pub use entry::{Arguments, compare};
pub use expected::direct_sum;
pub use input::{Input, Size};
pub use sum::response;

/// The working precision: `f32` or `f64`.
pub trait Real:
    num_traits::Float + num_traits::NumAssign + offload::DeviceCopy + Into<f64>
{
    /// The largest error to allow, as a share of the largest modulus in X.
    const TOLERANCE: f64;

    /// Rounds to this precision.
    fn rounded(x: f64) -> Self;
}

impl Real for f32 {
    const TOLERANCE: f64 = 2e-5;

    fn rounded(x: f64) -> Self {
        x as f32
    }
}

impl Real for f64 {
    const TOLERANCE: f64 = 1e-10;

    fn rounded(x: f64) -> Self {
        x
    }
}

/// The shape of the frequency loop. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variant {
    /// Only the columns are parallel, and a data region is opened round every kernel.
    V0,
    /// Columns and rows are collapsed over the full rectangle, with a guard.
    V1,
    /// The rows stop at the diagonal, with no guard.
    V2,
    /// One flat loop reads its row and column from a table.
    V3,
    /// The frequency joins the collapsed nest.
    V4,
}

impl Variant {
    /// Every variant.
    pub const ALL: [Self; 5] = [Self::V0, Self::V1, Self::V2, Self::V3, Self::V4];
}

/// How the lower triangle comes about.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Mode {
    /// It mirrors the upper one, as in a crystal with inversion symmetry
    UpperOnly,
    /// All frequencies are zero, so it is the conjugate of the upper one
    Static,
    /// A second kernel sums it into X
    Whole,
    /// The rows are split into bands, and a second kernel sums it into an array of its own
    Split,
}
