//! A reduction through the user's own `max`, which keeps NaN, must give NaN as the serial loop does.
use offload::offload;

#[offload(routine)]
fn max(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { a.max(b) }
}

#[offload]
fn run() {
    let (mut residual, mut worst) = (vec![1e-9; 200_000], 0.0);
    residual[77] = f64::NAN;
    #[offload(reduction(max: worst))]
    for i in 0..residual.len() {
        worst = max(worst, residual[i]);
    }
    assert!(worst.is_nan(), "got {worst}");
}

pub(crate) fn main() {
    crate::refused_at_launch("`worst`", run);
}
