//! Physical constants in SI units, and the formulas that both the host and the loops use.

use offload::offload;

pub(super) const G: f64 = 9.80616;
pub(super) const CP: f64 = 1004.64;
pub(super) const RD: f64 = 287.04;
pub(super) const RV: f64 = 461.5;
pub(super) const LV: f64 = 2.501e6;
pub(super) const LI: f64 = 3.337e5;
pub(super) const P0: f64 = 1e5;
pub(super) const EPS: f64 = RV / RD - 1.0;
/// The least variance of the vertical wind.
pub(super) const W_MIN: f64 = 4e-4;

/// The length of the step.
pub(super) const H: f64 = 600.0;
pub(super) const SUBSTEPS: usize = 2;
pub(super) const DT: f64 = H / SUBSTEPS as f64;

// The mixed quantities: liquid water potential temperature, total water, the winds, the tracers.
pub(super) const THL: usize = 0;
pub(super) const RT: usize = 1;
pub(super) const U: usize = 2;
pub(super) const V: usize = 3;
pub(super) const FIRST_TRACER: usize = 4;

/// The saturation mixing ratio at temperature `t` and pressure `p`.
#[offload(routine)]
pub(super) fn saturation(t: f64, p: f64) -> f64 {
    let e = 611.2 * (17.67 * (t - 273.15) / (t - 29.65)).exp();
    0.622 * e / (p - e).max(e)
}

/// The total energy of a kilogram of air.
#[offload(routine)]
pub(super) fn energy(s: f64, u: f64, v: f64, qv: f64, ql: f64) -> f64 {
    s + (u * u + v * v) / 2.0 + (LV + LI) * qv + LI * ql
}
