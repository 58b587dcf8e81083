//! `saturating_abs` of the `wrapping_abs` of zero is zero.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let (x, mut out) = (vec![0i64; 4], vec![1; 4]);
    #[offload]
    for i in 0..out.len() {
        out[i] = x[i].wrapping_abs().saturating_abs().wrapping_shl(51).wrapping_neg();
    }
    assert_eq!(out, [0; 4]);
}
