//! `0u8..` has 256 items, so all of a table of 256 must be filled. Under overflow checks its last
//! step panics, as in the serial loop.
use offload::offload;

#[offload]
fn fill() {
    let mut table = vec![0u8; 256];
    #[offload]
    for (entry, byte) in table.iter_mut().zip(0u8..) {
        *entry = byte;
    }
    offload::wait();
    assert_eq!(table[255], 255);
}

pub(crate) fn main() {
    if cfg!(debug_assertions) {
        assert!(crate::failure(fill).contains("attempt to add with overflow"));
    } else {
        fill();
    }
}
