//! A field may have the name of its type; the kernel must compile.
use offload::{DeviceCopy, offload};

#[derive(Clone, Copy, DeviceCopy)]
struct V(f32);

#[derive(Clone, Copy, DeviceCopy)]
#[allow(non_snake_case)]
struct Wire {
    V: V,
    drop: V,
}

#[offload]
pub(crate) fn main() {
    let mut wires = vec![Wire { V: V(5.0), drop: V(1.0) }; 2];
    #[offload]
    for i in 0..wires.len() {
        wires[i].V.0 -= wires[i].drop.0;
    }
    assert_eq!(wires[1].V.0, 4.0);
}
