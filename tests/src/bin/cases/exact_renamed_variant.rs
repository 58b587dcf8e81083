//! A variant that `use` renames must stay the variant that it is.
use Side::{Left as Right, Right as Left};
use offload::{DeviceCopy, offload};

#[derive(Clone, Copy, DeviceCopy)]
#[repr(u8)]
enum Side {
    Left(u32),
    Right(u32),
}

#[offload]
pub(crate) fn main() {
    let (sides, mut out) = (vec![Side::Left(1), Side::Right(2)], vec![0; 2]);
    #[offload]
    for i in 0..out.len() {
        out[i] = match sides[i] {
            Left(x) => x,
            Right(x) => x + 100,
        };
    }
    assert_eq!(out, [101, 2]);
}
