//! A host write in `mapped_mut` is kept, also where zero is no valid element.
use offload::{DeviceCopy, Field};

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
enum Spin {
    Down = -1,
    Up = 1,
}

pub(crate) fn main() {
    let mut spins = Field::from(vec![Spin::Down; 2]);
    spins.mapped_mut(|mut view| view[0] = Spin::Up);
    assert_eq!(spins.host().to_vec(), [Spin::Up, Spin::Down]);
}
