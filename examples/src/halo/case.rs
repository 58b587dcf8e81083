//! The grids on which exchanges are checked and timed.

use crate::splitmix::mix;
use offload::halo::{Box3, BoxArray, Error, Layout, Ranks};
use std::{fmt, str::FromStr};

/// A domain from the origin, cut into cubes, and what each of them stores.
#[derive(Clone, Copy)]
pub struct Case {
    pub(super) size: [usize; 3],
    pub(super) side: usize,
    pub(super) ghosts: usize,
    pub(super) periodic: [bool; 3],
    pub(super) components: usize,
}

impl Case {
    /// 1,664 tags that move 3.3 MB.
    pub const LATENCY: Self = Self::cube(128, 32, 1, 1);
    /// 1,664 tags that move 134 MB.
    pub const TYPICAL: Self = Self::cube(256, 64, 2, 5);
    const MANY_PEERS: Self = Self::cube(256, 32, 4, 3);

    pub(super) const fn cube(cells: usize, side: usize, ghosts: usize, components: usize) -> Self {
        Self { size: [cells; 3], side, ghosts, periodic: [true; 3], components }
    }

    /// The boxes are shuffled and then dealt out in turn, so that most ranks are neighbours.
    pub(super) fn layout(self, ranks: &Ranks) -> Result<Layout, Error> {
        let domain = Box3::of_size(self.size);
        let mut boxes: Vec<_> = domain.split(self.side).map(|region| (region, 0)).collect();
        let mut order: Vec<_> = (0..boxes.len()).collect();
        order.sort_by_cached_key(|&number| mix(number as u64));
        for (number, owner) in order.into_iter().zip((0..ranks.size()).cycle()) {
            boxes[number].1 = owner;
        }
        Layout::new(ranks, domain, self.periodic, boxes)
    }

    pub(super) fn array_on(self, layout: &Layout) -> Result<BoxArray<f64>, Error> {
        BoxArray::new(layout, [self.ghosts; 3], self.components, 0.0)
    }

    /// An array of zeros.
    pub fn array(self, ranks: &Ranks) -> Result<BoxArray<f64>, Error> {
        self.array_on(&self.layout(ranks)?)
    }
}

impl FromStr for Case {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let numbers = typed.split(':').map(|part| part.trim().parse().ok());
        match (
            &*typed.trim().to_lowercase().replace('_', "-"),
            numbers.collect::<Vec<_>>().as_slice(),
        ) {
            ("latency", _) => Ok(Self::LATENCY),
            ("typical", _) => Ok(Self::TYPICAL),
            ("many-peers", _) => Ok(Self::MANY_PEERS),
            (_, &[Some(cells @ 1..=4096), Some(side @ 1..), Some(ghosts), Some(components)]) => {
                Ok(Self::cube(cells, side, ghosts, components))
            }
            _ => Err("give latency, typical, many-peers, or CELLS:SIDE:GHOSTS:COMPONENTS such as \
                      64:16:1:3, with 1 to 4096 cells and a side of at least 1"),
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { size: [x, y, z], side, ghosts, components, .. } = self;
        write!(out, "{x}x{y}x{z} cells, side {side}, ghosts {ghosts}, components {components}")
    }
}
