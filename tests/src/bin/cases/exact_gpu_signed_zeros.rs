//! A choice between a zero and a number keeps the sign of the zero that it takes.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let (x, mut out) = (vec![-0.0f64, 0.0], vec![[1.0; 2]; 2]);
    #[offload]
    for i in 0..x.len() {
        out[i] = [if x[i] < 0.0 { x[i] } else { 0.0 }, if x[i] > -0.0 { x[i] } else { -0.0 }];
    }
    assert_eq!(format!("{out:?}"), "[[0.0, -0.0], [0.0, -0.0]]");
}
