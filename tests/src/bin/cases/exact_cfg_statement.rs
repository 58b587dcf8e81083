//! A statement that `#[cfg]` removes must not run in the kernel.
use offload::offload;

#[offload(routine)]
fn limit(x: &mut f64) {
    *x = x.min(1.0);
}

#[offload]
pub(crate) fn main() {
    let mut u = vec![3.0; 4];
    #[offload]
    for i in 0..u.len() {
        u[i] *= 2.0;
        #[cfg(any())] // As a feature that is off.
        limit(&mut u[i]);
    }
    assert_eq!(u, [6.0; 4]);
}
