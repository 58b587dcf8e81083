//! A method, operator or `Deref` of the user's that is not marked is never taken for a built-in.
use offload::{DeviceCopy, offload};

#[derive(Clone, Copy, DeviceCopy)]
struct Level(f32);

impl std::ops::Deref for Level {
    type Target = f32;
    fn deref(&self) -> &f32 {
        &self.0
    }
}

impl PartialEq for Level {
    fn eq(&self, other: &Self) -> bool {
        self.0.round() == other.0.round()
    }
}

trait Pixel {
    fn to_u8(self) -> u8;
}

impl Pixel for f32 {
    fn to_u8(self) -> u8 {
        (self * 255.0) as u8
    }
}

#[offload]
fn main() {
    let (levels, mut out) = (vec![Level(0.5); 2], vec![0u8; 2]);
    #[offload]
    for i in 0..out.len() {
        let light: f32 = *levels[i]; //~ Deref
        let is_first = levels[i] == levels[0]; //~ routine
        out[i] = light.to_u8() + u8::from(is_first); //~ to_u8 //~ multiple applicable
    }
}
