//! Functions that Rust computes by a formula of its own differ from the serial loop in their last bits at most.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let x = vec![-0.999_999_94f32, 0.3, 1.000_1, 1e20, f32::MAX];
    let mut got = vec![[0.0; 3]; x.len()];
    #[offload]
    for i in 0..x.len() {
        got[i] = [x[i].atanh(), x[i].asinh(), x[i].acosh()];
    }
    for (x, got) in x.iter().zip(got) {
        for (got, want) in got.into_iter().zip([x.atanh(), x.asinh(), x.acosh()]) {
            let close = got == want || (got - want).abs() <= 1e-6 * want.abs().min(f32::MAX);
            assert!(close || (got.is_nan() && want.is_nan()), "at {x}: {got} is not {want}");
        }
    }
}
