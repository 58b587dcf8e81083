//! A type's own `clone` is run or refused, never taken for a copy of the bits.
use offload::{DeviceCopy, offload};

#[derive(Copy, DeviceCopy)]
struct Generation(u32);

#[allow(clippy::non_canonical_clone_impl)]
impl Clone for Generation {
    fn clone(&self) -> Self {
        Generation(self.0 + 1)
    }
}

#[offload]
fn run() {
    let mut a = vec![0; 100];
    #[offload]
    for i in 0..a.len() {
        a[i] = Generation(i as u32).clone().0;
    }
    assert!((0..100).all(|i| a[i] == i as u32 + 1));
}

pub(crate) fn main() {
    crate::refused_at_launch("`clone`", run);
}
