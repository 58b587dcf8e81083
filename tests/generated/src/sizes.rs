//! The extents, offsets and strides of a run. They are chosen at run time, so one build reaches
//! several schedules.

use crate::{Program, random::Random, samples::EDGES};

/// How large a run is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    /// Fewer cells than a few warps have threads.
    Tiny,
    /// Up to 15,000 cells.
    Small,
    /// Enough for the schedules that give a thread several points.
    Large,
    /// As `Small`, with arrays that end about where the subscripts do. A device must panic just
    /// if `serial` does.
    Cut,
}

impl Size {
    pub(crate) fn named(name: &str) -> Option<Self> {
        let all = [Self::Tiny, Self::Small, Self::Large, Self::Cut];
        all.into_iter().find(|size| format!("{size:?}").eq_ignore_ascii_case(name))
    }
}

/// What a program's loops run over.
#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    /// `n` sets of operands.
    Operands,
    /// `n` cells, or `p` by `q`, with windows of `d` steps.
    Plane,
    /// The same, with inner loops of `d` steps as in a matrix product.
    Product,
    /// `p` by `q` by `r` cells.
    Cube,
}

/// The numbers that a generated program sees, and those that shape its arrays.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// `p * q`.
    pub n: usize,
    /// The first extent.
    pub p: usize,
    /// The second extent.
    pub q: usize,
    /// The third extent.
    pub r: usize,
    /// The distance between the rows of a flat array.
    pub w: usize,
    /// An offset, which moves accesses off their alignment.
    pub s: usize,
    /// The steps of an inner loop.
    pub d: usize,
    /// An offset that takes 64-bit indices in a large run.
    pub f: usize,
    /// Three, as a length that no compiler knows.
    pub three: usize,
    /// The order and the strides of an `ndarray`.
    pub(crate) layout: usize,
    /// The length of a flat input.
    pub(crate) line: usize,
    /// By how much each axis of an `ndarray` input is longer than its loop.
    pub(crate) margin: usize,
    /// By how much a flat output is too short.
    pub(crate) missing: usize,
}

fn extents(random: &mut Random, program: &Program, size: Size) -> [usize; 3] {
    let mut within = |ranges: [(usize, usize); 3]| {
        ranges.map(|(least, most)| least + random.below(most - least + 1))
    };
    match (program.space, size) {
        (Space::Operands, _) => [EDGES, 4 * EDGES, 1],
        (Space::Cube, Size::Tiny) => within([(1, 6), (1, 6), (1, 4)]),
        (Space::Cube, Size::Large) => {
            let mut extents = within([(25, 32), (150, 162), (150, 162)]);
            extents[2] = random.pick(&[extents[2], 160]);
            extents.rotate_left(random.pick(&[0, 0, 1, 2]));
            extents
        }
        (Space::Cube, _) => within([(9, 24); 3]),
        (_, Size::Tiny) => within([(1, 9), (1, 9), (1, 1)]),
        (_, Size::Large) => {
            let [rows, any, thin] = within([(730, 770), (730, 770), (5, 70)]);
            let q = random.pick(&[any, any, any, 736, 768, 768, 770, thin]);
            [program.growth * rows.max(540_000 / (q - 2)), q, 1]
        }
        _ => within([(41, 120), (41, 120), (1, 1)]),
    }
}

impl Sizes {
    pub(crate) fn new(program: &Program, size: Size) -> Self {
        let size = if size == Size::Large && program.growth == 0 { Size::Small } else { size };
        let mut random = Random(!program.seed ^ (size as u64) << 48);
        let [p, q, r] = extents(&mut random, program, size);
        let (n, w) = (p * q, random.pick(&[q, q, q + 1, q + 4, q.next_multiple_of(32)]));
        let d = match (program.space, size) {
            (Space::Product, Size::Large) => 16 * program.growth + random.pick(&[0, 0, 1, 3]),
            (Space::Product, _) => random.below(20),
            _ => random.pick(&[1, 2, 3, 3, 3, 4]),
        };
        let mut sizes = Self {
            n,
            p,
            q,
            r,
            w,
            s: random.pick(&[0, 0, 1, 2, 3, 4, 7, 32]),
            d,
            f: if size == Size::Large { 1 << 30 } else { 5 },
            three: 3,
            layout: random.pick(&[0, 0, 0, 1, 1, 2, 3, 4]),
            line: (p + d + 8) * (w + d + 8) * r.max(2) + 256,
            margin: 8,
            missing: 0,
        };
        if size == Size::Cut && program.space != Space::Operands {
            let ends = [p, n, n + sizes.s, 2 * n - 1, p * w, sizes.line];
            sizes.line = random.pick(&ends) + random.below(3) - 1;
            (sizes.margin, sizes.missing) = (random.below(4), random.pick(&[0, 0, 1]));
        }
        sizes
    }
}
