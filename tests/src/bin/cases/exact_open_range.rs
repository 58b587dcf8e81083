//! `0u8..` has 256 items, so all of a table of 256 must be filled. Build without overflow checks.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let mut table = vec![0u8; 256];
    #[offload]
    for (entry, byte) in table.iter_mut().zip(0u8..) {
        *entry = byte;
    }
    assert_eq!(table[255], 255);
}
