//! A closure that a `let` of the same marked function defines can be called in its loops.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let (speed, mut change) = (vec![1.0, 2.0, 4.0], vec![0.0; 2]);
    let flux = |face: usize| 0.5 * speed[face];
    #[offload]
    for i in 0..change.len() {
        change[i] = flux(i + 1) - flux(i);
    }
    assert_eq!(change, [0.5, 1.0]);
}
