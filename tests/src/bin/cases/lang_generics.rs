//! One generic loop gets its own kernel for each type and each const argument,
//! whichever instance ran first.
use offload::offload;
use std::ops::{Add, Mul};

trait Number: offload::DeviceCopy + Add<Output = Self> + Mul<Output = Self> {}
impl Number for f32 {}
impl Number for f64 {}
impl Number for i32 {}

#[offload(routine)]
fn square<T: Number>(v: T) -> T {
    v * v
}

#[offload]
fn square_plus<T: Number>(x: &[T], shift: T) -> Vec<T> {
    let mut y = x.to_vec();
    #[offload]
    for i in 0..x.len() {
        y[i] = square(x[i]) + shift;
    }
    y
}

// The const argument appears in no captured value's type.
#[offload]
fn repeat<const TIMES: usize>(a: &mut [u32]) {
    #[offload]
    for i in 0..a.len() {
        for _ in 0..TIMES {
            a[i] *= 2;
        }
    }
}

pub(crate) fn main() {
    for _ in 0..2 {
        assert_eq!(square_plus(&[4097f32, 3.0], 0.0), [16_785_408.0, 9.0]);
        assert_eq!(square_plus(&[4097f64, 3.0], 0.0), [16_785_409.0, 9.0]);
        assert_eq!(square_plus(&[4097i32, -3], -10), [16_785_399, -1]);
        let mut a = [1, 3];
        repeat::<2>(&mut a);
        repeat::<5>(&mut a);
        assert_eq!(a, [128, 384]);
    }
}
