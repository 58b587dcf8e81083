//! An enum of the user's with a variant `None`, named by its path, must build and run.
use offload::{DeviceCopy, offload};

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
enum Boundary {
    None,
    Wall,
}

#[offload]
pub(crate) fn main() {
    let mut cells = vec![Boundary::Wall; 2];
    #[offload]
    for i in 0..cells.len() {
        cells[i] = if i == 0 { Boundary::Wall } else { Boundary::None };
    }
    assert_eq!(cells, [Boundary::Wall, Boundary::None]);
}
