//! `compare x_irredux`.

use super::{Input, Mode, Real, Size, Variant, direct_sum, expected, response};
use crate::harness::Harness;
use anyhow::Result;
use ndarray::{Array3, Axis};
use num_complex::{Complex, Complex64};
use offload::{Comparison, Device};
use std::any::type_name;

/// The options of this entry.
#[derive(clap::Args)]
#[group(id = "x_irredux")]
pub struct Arguments {
    /// How the lower triangle comes about; several give a table each
    #[arg(
        long,
        value_enum,
        ignore_case = true,
        value_delimiter = ',',
        default_value = "upper-only"
    )]
    mode: Vec<Mode>,
    /// The precision of the parts of X
    #[arg(long, value_enum, ignore_case = true, default_value = "f32")]
    precision: Precision,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Precision {
    F32,
    F64,
}

/// Compares the variants, and checks X against the direct sum and the known values.
pub fn compare(harness: &mut Harness) -> Result<()> {
    let options = harness.options;
    let size = if options.small { Size::SMALL } else { Size::ALUMINIUM };
    for &mode in &options.x_irredux.mode {
        let timed = match options.x_irredux.precision {
            Precision::F32 => compare_variants::<f32>(harness, size, mode)?,
            Precision::F64 => compare_variants::<f64>(harness, size, mode)?,
        };
        if timed.is_none() {
            return Ok(());
        }
    }
    if size == Size::ALUMINIUM {
        harness.note("summing the whole matrix in f64, for the expected values")?;
        check_aluminium(harness, &response(&Input::new(size, Mode::Whole), Variant::V4))?;
    }
    Ok(())
}

/// Returns `None` if a diff was printed in place of the table.
fn compare_variants<T: Real>(harness: &mut Harness, size: Size, mode: Mode) -> Result<Option<()>> {
    let Size { n, frequencies, poles, .. } = size;
    let input = &Input::<T>::new(size, mode);
    let precision = type_name::<T>();
    let title = format!(
        "x_irredux: {n} x {n}, {frequencies} frequencies, {poles} poles, {mode:?}, {precision}"
    );
    let parts = |x: Array3<Complex<T>>| x.iter().flat_map(|z| [z.re.into(), z.im.into()]).collect();
    let mut comparison = Comparison::new(title, || Array3::zeros((0, 0, 0)), parts);
    for variant in Variant::ALL {
        comparison =
            comparison.closure(format!("{variant:?}"), move |x| *x = response(input, variant));
    }
    // On the host a run takes seconds, and has no kernels to compile first.
    let runs = if matches!(offload::device(), Device::Cuda(_)) { (1, 3) } else { (0, 1) };
    let Some(report) = harness.compare(comparison, runs)? else { return Ok(None) };

    let elements = report.reference().chunks(2).map(|z| Complex64::new(z[0], z[1])).collect();
    let sampled = [0, frequencies / 2, frequencies - 1];
    let x = Array3::from_shape_vec((frequencies, n, n), elements)?.select(Axis(0), &sampled);
    let exact = direct_sum(size, mode, &sampled);
    let allowed = T::TOLERANCE * exact.iter().map(|z| z.norm()).fold(0.0, f64::max);
    let close = (x - exact).iter().all(|error| error.norm() <= allowed);
    let claim = format_args!(
        "the first, middle and last frequency are within {allowed:.1e} of the direct sum"
    );
    harness.check(claim, close).map(Some)
}

fn check_aluminium(harness: &mut Harness, x: &Array3<Complex64>) -> Result<()> {
    let mut check = |name: &str, found: Complex64, expected: Complex64| {
        // The values are known to 11 digits.
        let close = (found - expected).norm() <= 1e-9 * expected.norm();
        harness.check(format_args!("{name} = {found:.10e}, expected {expected:.10e}"), close)
    };
    for ((a, b, w), value) in expected::ELEMENTS {
        check(&format!("X({a},{b},{w})"), x[[w - 1, b - 1, a - 1]], value)?;
    }
    check("sum", x.sum(), expected::SUM)?;
    let norm = x.iter().map(Complex::norm_sqr).sum::<f64>().sqrt();
    check("norm", norm.into(), expected::NORM.into())
}
