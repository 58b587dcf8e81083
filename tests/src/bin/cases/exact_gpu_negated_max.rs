//! `a.max(-b).max(c)` must keep the minus sign.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let (a, b, c, mut out) = (vec![1i32; 4], vec![-7i32; 4], vec![2i32; 4], vec![0; 4]);
    #[offload]
    for i in 0..out.len() {
        out[i] = a[i].max(-b[i]).max(c[i]);
    }
    assert_eq!(out, [7; 4]);
}
