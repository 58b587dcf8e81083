//! The arrays that generated loops read and write, in several layouts.

use crate::routines::Kind;
use ndarray::{Array, Array2, Array3, Axis, Dimension, ShapeBuilder, Slice};
use std::{fmt::Debug, sync::OnceLock};

/// Enough for `2 * i` and `i * q + j` in the largest nest.
const LINE: usize = 30_000;

pub(crate) trait Sample: Copy {
    /// A small value, one at an edge of the type, or any.
    fn at(position: usize) -> Self;
}

fn scrambled(position: usize) -> u64 {
    let product = (position as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (product ^ product >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_right(23)
}

macro_rules! samples {
    ($($ty:ty)*: |$bits:ident| $value:expr) => {$(
        impl Sample for $ty {
            fn at(position: usize) -> Self {
                let $bits = scrambled(position);
                $value
            }
        }
    )*};
}

samples!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize: |bits| match bits >> 61 {
    0 => [Self::MIN, Self::MAX, 0, !0][bits as usize % 4],
    1..4 => (bits % 9) as Self,
    _ => bits as Self,
});
samples!(f32 f64: |bits| match bits >> 58 {
    0 => [Self::NAN, Self::INFINITY, -0.0, Self::MIN_POSITIVE / 4.0, Self::MIN][bits as usize % 5],
    1..12 => (bits % 9) as Self / 2.0,
    _ => bits as i32 as Self / 7e6,
});

pub(crate) fn line<T: Sample>(len: usize) -> Vec<T> {
    (0..len).map(T::at).collect()
}

/// In C's order, in Fortran's, with the first or the last axis backwards, or with gaps.
fn laid_out<T: Sample, D: Dimension>(mut shape: D, layout: usize) -> Array<T, D> {
    let last = Axis(shape.ndim() - 1);
    shape[last.0] *= if layout == 4 { 2 } else { 1 };
    let elements = line(shape.size());
    let mut array = Array::from_shape_vec(shape.set_f(layout == 1), elements).unwrap();
    match layout {
        2 => array.invert_axis(Axis(0)),
        3 => array.invert_axis(last),
        4 => array.slice_axis_inplace(last, Slice::new(1, None, 2)),
        _ => {}
    }
    array
}

pub(crate) fn plane<T: Sample>(p: usize, q: usize, layout: usize) -> Array2<T> {
    laid_out(ndarray::Ix2(p, q), layout)
}

pub(crate) fn cube<T: Sample>(p: usize, q: usize, r: usize, layout: usize) -> Array3<T> {
    laid_out(ndarray::Ix3(p, q, r), layout)
}

pub(crate) struct Arrays<T> {
    pub(crate) scalar: T,
    pub(crate) line: Vec<T>,
    pub(crate) plane: Array2<T>,
    pub(crate) cube: Array3<T>,
}

impl<T: Sample> Arrays<T> {
    fn new(layout: usize) -> Self {
        let (plane, cube) = (plane(124, 124, layout), cube(26, 26, 28, layout));
        Self { scalar: T::at(layout), line: line(LINE), plane, cube }
    }
}

macro_rules! inputs {
    ($($field:ident: $ty:ty),*) => {
        #[allow(dead_code, reason = "a small batch does not read every type")]
        pub(crate) struct Inputs {
            $(pub(crate) $field: Arrays<$ty>,)*
            pub(crate) three: usize,
            pub(crate) shuffled: Vec<usize>,
            /// Where ragged rows start.
            pub(crate) starts: Vec<usize>,
            pub(crate) kinds: Vec<Kind>,
        }

        fn inputs(layout: usize) -> Inputs {
            let kind = |at| match scrambled(at) % 3 {
                0 => Kind::Empty,
                1 => Kind::Scaled(i32::at(at)),
                _ => Kind::Span { low: u8::at(at), high: f64::at(at) },
            };
            Inputs {
                $($field: Arrays::new(layout),)*
                three: 3,
                shuffled: (0..LINE).map(|at| scrambled(at) as usize % LINE).collect(),
                starts: (0..200).map(|row| row / 2 * 90 + row / 2 % 7 * 11).collect(),
                kinds: (0..LINE).map(kind).collect(),
            }
        }
    };
}

inputs!(i8s: i8, u8s: u8, i16s: i16, u16s: u16, i32s: i32, u32s: u32, i64s: i64, u64s: u64,
    isizes: isize, usizes: usize, f32s: f32, f64s: f64);

pub(crate) fn shown(out: &dyn Debug, total: &dyn Debug) -> String {
    format!("{out:#?} {total:?}")
}

pub(crate) fn check(layout: usize, program: &dyn Fn(&Inputs) -> String) {
    static INPUTS: [OnceLock<Inputs>; 5] = [const { OnceLock::new() }; 5];
    let given = INPUTS[layout].get_or_init(|| inputs(layout));
    offload_differential::agree_in_text(&|| program(given));
}
