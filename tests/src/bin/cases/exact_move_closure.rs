//! A `move` closure has its own copy of an outer fixed array, taken when it is made.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let (mut state, mut before) = ([1u32, 2], vec![0; 2]);
    #[offload]
    for i in 0..2 {
        let old = move || state[i];
        state[i] += 10;
        before[i] = old();
    }
    assert_eq!(before, [1, 2]);
}
