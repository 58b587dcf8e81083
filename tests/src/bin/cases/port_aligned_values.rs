//! A value with an alignment above 8 can differ between launches that are merged.
use offload::{DeviceCopy, offload};

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, align(16))]
struct Colour {
    red: f32,
    green: f32,
    blue: f32,
    alpha: f32,
}

#[offload]
pub(crate) fn main() {
    let mut image = vec![0.0; 1000];
    #[offload(data, copy(image))]
    for row in 0..10 {
        let tint = Colour { red: row as f32, green: 2.0, blue: 3.0, alpha: 1.0 + row as f32 };
        #[offload]
        for i in 0..100 {
            let own = tint;
            image[row * 100 + i] = own.red + own.green + own.blue + own.alpha * i as f32;
        }
    }
    assert!((0..1000).all(|k| image[k] == (k / 100 + 5 + (1 + k / 100) * (k % 100)) as f32));
}
