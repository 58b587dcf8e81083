//! The wrapping negation of `i16::MIN` is `i16::MIN`, by whatever way it is reached.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let (x, mut out) = (vec![i16::MIN; 4], vec![0u64; 4]);
    #[offload]
    for i in 0..out.len() {
        out[i] = (((x[i] as u64).wrapping_neg() as i16) >> 11) as u64;
    }
    assert_eq!(out, [-16i64 as u64; 4]);
}
