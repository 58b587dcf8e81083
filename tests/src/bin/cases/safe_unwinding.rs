//! A region that ends in a panic, or whose array has moved, leaves nothing mapped.
use crate::failure;
use offload::{Device, offload};

#[offload]
fn count_up(cells: &mut [u32]) {
    #[offload]
    for i in 0..cells.len() {
        cells[i] += 1;
    }
}

#[offload]
fn count_up_in_place(cells: &mut [u32]) {
    #[offload(present(cells))]
    for i in 0..cells.len() {
        cells[i] += 1;
    }
}

#[offload]
fn interrupted(cells: &mut [u32]) {
    #[offload(data, copy(cells))]
    {
        count_up(cells);
        assert!(cells.is_empty(), "the host gives up");
    }
}

#[offload]
fn grown(cells: &mut Vec<u32>) {
    #[offload(data, copy(cells))]
    {
        count_up(cells);
        cells.resize(100_000, 0);
    }
}

pub(crate) fn main() {
    let mut cells = vec![0; 100];
    let is_unmapped = |cells: &mut [u32]| {
        if offload::device() != Device::Serial {
            let text = failure(|| count_up_in_place(cells));
            assert!(text.contains("`cells` is not present") && text.contains("data, copy"), "{text}");
        }
        cells.fill(7);
        count_up(cells);
        assert!(cells.iter().all(|&cell| cell == 8));
    };
    assert!(failure(|| interrupted(&mut cells)).contains("the host gives up"));
    is_unmapped(&mut cells);
    grown(&mut cells);
    assert_eq!((cells[99], cells[100]), (9, 0));
    is_unmapped(&mut cells);
}
