//! Literals in the subscript of a marked `Index<isize>` are `isize`.
use offload::{DeviceData, offload};

#[derive(DeviceData)]
struct Padded {
    cells: Vec<u32>,
}

#[offload(routine)]
impl std::ops::Index<isize> for Padded {
    type Output = u32;
    fn index(&self, at: isize) -> &u32 {
        &self.cells[at.clamp(-2, 1).abs_diff(-2)]
    }
}

#[offload]
pub(crate) fn main() {
    let (line, mut out) = (Padded { cells: vec![10, 11, 12, 13] }, vec![0; 2]);
    #[offload]
    for i in 0..out.len() {
        out[i] = line[-4 / 2];
    }
    assert_eq!(out, [10; 2]);
}
