//! A `const` in an inner block must not change what its name means outside that block.
use offload::offload;

const K: f64 = 1.0;

#[offload]
pub(crate) fn main() {
    let mut u = vec![3.0; 2];
    #[offload]
    for i in 0..u.len() {
        u[i] *= K;
        if i == 1 {
            const K: f64 = 2.0;
            u[i] += K;
        }
    }
    assert_eq!(u, [3.0, 5.0]);
}
