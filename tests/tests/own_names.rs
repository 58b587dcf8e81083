//! Names that the program gives another meaning. They hold for a whole crate, so this is one of its own.

use offload::{Device, DeviceCopy, offload, with_device};

trait InPlace {
    fn contains(&mut self, value: f64);
    fn split_at(&self, at: usize) -> f64;
}

impl InPlace for Vec<f64> {
    fn contains(&mut self, value: f64) {
        self[0] = value;
    }

    fn split_at(&self, at: usize) -> f64 {
        self[at]
    }
}

trait Power {
    fn pow(&mut self, exponent: i32);
}

impl Power for f64 {
    fn pow(&mut self, exponent: i32) {
        *self = self.powi(exponent);
    }
}

macro_rules! trace {
    ($array:expr) => {
        $array[2] = 0.0
    };
}

macro_rules! vec {
    ($step:expr; $len:expr) => {
        Vec::from_iter((0..$len).map(|k| f64::from(k) * $step))
    };
}

#[repr(C, packed)]
struct Header(u8, [f64; 2]);

#[offload]
fn raise(u: &mut [f64]) {
    #[offload]
    for x in u.iter_mut() {
        *x += 1.0;
    }
}

#[offload(data)]
fn host_code() {
    let (mut u, header) = (vec![1.0; 100], Header(1, [3.0; 2]));
    raise(&mut u);
    let fifth = u.split_at(5);
    assert_eq!(fifth, 6.0);
    u.contains(header.1[usize::from(header.0)]);
    raise(&mut u);
    u[1].pow(2);
    raise(&mut u);
    trace!(u);
    raise(&mut u);
    assert_eq!(u[..4], [6.0, 11.0, 1.0, 7.0]);
}

#[test]
fn host_code_sees_what_the_programs_own_methods_and_macros_do() {
    with_device(Device::Emulated, host_code);
}

#[offload(routine)]
trait Sized2d {
    fn area(&self) -> f64;
}

#[offload(routine)]
impl<T: Copy> Sized2d for T {
    fn area(&self) -> f64 {
        1.0
    }
}

#[derive(Clone, Copy, DeviceCopy)]
struct Square(f64);

impl Square {
    fn area(&self) -> f64 {
        self.0 * self.0
    }
}

#[offload]
fn areas(squares: &[Square]) -> f64 {
    #[offload]
    squares.iter().map(|square| square.area()).sum()
}

#[test]
#[should_panic = "an inherent method hides the trait's routine `area`"]
fn a_blanket_impl_is_not_taken_for_an_inherent_method() {
    assert_eq!((2u8.area(), Square(2.0).area()), (1.0, 4.0));
    with_device(Device::Emulated, || areas(&[Square(2.0)]));
}
