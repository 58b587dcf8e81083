//! Infinities and NaN in a kernel, which every supported NVRTC must compile.
use offload::offload;

const LIMITS: [f64; 4] = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -f64::NAN];

#[offload]
pub(crate) fn main() {
    let (x, mut least) = (vec![3.0f32, f32::NAN, -2.0, f32::INFINITY], vec![0.0; 2]);
    #[offload]
    for i in 0..least.len() {
        let mut best = f32::INFINITY;
        for &value in &x[2 * i..][..2] {
            if value.is_finite() {
                best = best.min(value);
            }
        }
        least[i] = if best == f32::INFINITY { f32::NAN } else { best };
    }
    assert_eq!(least, [3.0, -2.0]);

    let mut signs = vec![0.0; 4];
    #[offload]
    for i in 0..signs.len() {
        signs[i] = if LIMITS[i].is_nan() { 2.0_f64 } else { 1.0 }.copysign(LIMITS[i]);
    }
    assert_eq!(signs, [1.0, -1.0, 2.0, -2.0]);
}
