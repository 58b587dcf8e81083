//! Structs that hold arrays, and a run-time number of them, are mapped and used whole.
use offload::{DeviceData, offload};

#[derive(DeviceData)]
struct Patch {
    width: usize,
    cells: Vec<i64>,
}

#[offload(routine)]
impl Patch {
    fn at(&self, row: usize, column: usize) -> i64 {
        self.cells[row * self.width + column]
    }
}

#[offload]
pub(crate) fn main() {
    let patch = |width: usize| Patch {
        width,
        cells: (0..3 * width as i64).collect(),
    };
    let mut patches: Vec<Patch> = [4, 1, 70, 9].map(patch).into();
    let gain = patch(2);
    let mut corners = vec![0; patches.len()];
    #[offload(data, copy(patches), copyin(gain), copyout(corners))]
    {
        #[offload(collapse = 2, present(patches, gain))]
        for p in 0..patches.len() {
            for c in 0..patches[p].cells.len() {
                patches[p].cells[c] *= gain.at(2, 1);
            }
        }
        #[offload(present(patches, corners))]
        for p in 0..patches.len() {
            corners[p] = patches[p].at(2, patches[p].width - 1);
        }
    }
    assert_eq!(corners, [55, 10, 1045, 130]);
    assert!(patches[2].cells.iter().copied().eq((0..210).map(|v| 5 * v)));
}
