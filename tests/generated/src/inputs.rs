//! The arrays that generated loops read and write. An input is made when a program first asks for it.

use crate::{
    Sizes,
    random::Random,
    routines::Kind,
    samples::{Sample, operands, samples},
};
use ndarray::{Array, Array2, Array3, Axis, Dimension, Ix2, Ix3, ShapeBuilder, Slice};
use std::cell::OnceCell;

/// In C's order, in Fortran's, with the first or the last axis backwards, or with gaps.
fn laid_out<T: Sample, D: Dimension>(mut shape: D, layout: usize, series: usize) -> Array<T, D> {
    let last = Axis(shape.ndim() - 1);
    shape[last.0] *= if layout == 4 { 2 } else { 1 };
    let elements = samples(shape.size(), series);
    let mut array = Array::from_shape_vec(shape.set_f(layout == 1), elements).unwrap();
    match layout {
        2 => array.invert_axis(Axis(0)),
        3 => array.invert_axis(last),
        4 => array.slice_axis_inplace(last, Slice::new(1, None, 2)),
        _ => {}
    }
    array
}

/// The arrays of one type of number.
pub struct Arrays<T> {
    sizes: Sizes,
    lines: [OnceCell<Vec<T>>; 3],
    planes: [OnceCell<Array2<T>>; 2],
    cube: OnceCell<Array3<T>>,
    operands: [OnceCell<Vec<T>>; 3],
}

impl<T: Sample> Arrays<T> {
    fn new(sizes: Sizes) -> Self {
        let (lines, planes, cube, operands) = Default::default();
        Self { sizes, lines, planes, cube, operands }
    }

    /// One number.
    pub fn scalar(&self) -> T {
        T::period()[self.sizes.n % 1000]
    }

    /// A flat input.
    pub fn line(&self) -> &[T] {
        self.lines[0].get_or_init(|| samples(self.sizes.line, 0))
    }

    /// Another flat input.
    pub fn other(&self) -> &[T] {
        self.lines[1].get_or_init(|| samples(self.sizes.line, 1))
    }

    /// An input whose elements are wider than their alignment.
    pub fn quads(&self) -> &[[T; 4]] {
        self.lines[2].get_or_init(|| samples(4 * self.sizes.n, 2)).as_chunks().0
    }

    /// An input of `p` by `q`.
    pub fn plane(&self) -> &Array2<T> {
        let Sizes { p, q, margin, layout, .. } = self.sizes;
        self.planes[0].get_or_init(|| laid_out(Ix2(p + margin, q + margin), layout, 3))
    }

    /// An input of `q` by `p`.
    pub fn turned(&self) -> &Array2<T> {
        let Sizes { p, q, margin, layout, .. } = self.sizes;
        self.planes[1].get_or_init(|| laid_out(Ix2(q + margin, p + margin), layout, 4))
    }

    /// An input of `p` by `q` by `r`.
    pub fn cube(&self) -> &Array3<T> {
        let Sizes { p, q, r, margin, layout, .. } = self.sizes;
        self.cube.get_or_init(|| laid_out(Ix3(p + margin, q + margin, r + margin), layout, 5))
    }

    /// One of three sets of edge values, each with three operands for each of `n` iterations.
    pub fn operands(&self, set: usize) -> &[T] {
        self.operands[set].get_or_init(|| operands(self.sizes.n, set))
    }

    /// A flat output.
    pub fn out_line(&self, len: usize) -> Vec<T> {
        samples(len.saturating_sub(self.sizes.missing), 6)
    }

    /// An output of `p` by `q`.
    pub fn out_plane(&self) -> Array2<T> {
        laid_out(Ix2(self.sizes.p, self.sizes.q), self.sizes.layout, 6)
    }

    /// An output of `p` by `q` by `r`.
    pub fn out_cube(&self) -> Array3<T> {
        laid_out(Ix3(self.sizes.p, self.sizes.q, self.sizes.r), self.sizes.layout, 6)
    }

    /// Each set's operands in one iteration, as a line of text.
    fn operands_at(&self, at: usize) -> String {
        let line = |(set, values): (usize, &OnceCell<Vec<T>>)| {
            let three: Vec<T> = values.get()?[at..].iter().step_by(self.sizes.n).copied().collect();
            Some(format!("\n(a{set}, b{set}, c{set}) = {three:?}"))
        };
        self.operands.iter().enumerate().filter_map(line).collect()
    }
}

macro_rules! case {
    ($($field:ident: $ty:ty),*) => {
        /// All inputs of one run.
        pub struct Case {
            /// What shapes them.
            pub sizes: Sizes,
            $(#[doc = concat!("The arrays of `", stringify!($ty), "`.")] pub $field: Arrays<$ty>,)*
            shuffled: OnceCell<Vec<usize>>,
            starts: OnceCell<Vec<usize>>,
            flags: OnceCell<Vec<bool>>,
            kinds: OnceCell<Vec<Kind>>,
            far: OnceCell<Vec<u8>>,
        }

        impl Case {
            pub(crate) fn new(sizes: Sizes) -> Self {
                let (shuffled, starts, flags, kinds, far) = Default::default();
                Self { sizes, $($field: Arrays::new(sizes),)* shuffled, starts, flags, kinds, far }
            }

            pub(crate) fn operands_at(&self, at: usize) -> String {
                [$(self.$field.operands_at(at)),*].concat()
            }
        }
    };
}

case!(i8s: i8, u8s: u8, i16s: i16, u16s: u16, i32s: i32, u32s: u32, i64s: i64, u64s: u64,
    isizes: isize, usizes: usize, f32s: f32, f64s: f64);

impl Case {
    fn drawn<T>(&self, len: usize, mut draw: impl FnMut(&mut Random) -> T) -> Vec<T> {
        let mut random = Random(self.sizes.n as u64);
        (0..len).map(|_| draw(&mut random)).collect()
    }

    /// `n` subscripts below `n`.
    pub fn shuffled(&self) -> &[usize] {
        let n = self.sizes.n;
        self.shuffled.get_or_init(|| self.drawn(n, |random| random.below(n)))
    }

    /// Where `p` ragged rows of up to `q` cells start, and where the last ends.
    pub fn starts(&self) -> &[usize] {
        let (Sizes { p, q, .. }, mut next) = (self.sizes, 0);
        let start = |random: &mut Random| {
            let (start, any) = (next, random.below(q));
            next += random.pick(&[0, any, any, q]);
            start
        };
        self.starts.get_or_init(|| self.drawn(p + 1, start))
    }

    /// `n` conditions.
    pub fn flags(&self) -> &[bool] {
        self.flags.get_or_init(|| self.drawn(self.sizes.n, |random| random.below(3) > 0))
    }

    /// `n` values of an enum.
    pub fn kinds(&self) -> &[Kind] {
        let kind = |random: &mut Random| match random.below(3) {
            0 => Kind::Empty,
            1 => Kind::Scaled(random.pick(i32::period())),
            _ => Kind::Span { low: random.pick(u8::period()), high: random.pick(f64::period()) },
        };
        self.kinds.get_or_init(|| self.drawn(self.sizes.n, kind))
    }

    /// `n` samples after `f` zeros, whose pages are never written.
    pub fn far(&self) -> &[u8] {
        self.far.get_or_init(|| {
            let Sizes { n, f, .. } = self.sizes;
            let mut far = vec![0; f + n];
            far[f..].copy_from_slice(&samples(n, 7));
            far
        })
    }
}
