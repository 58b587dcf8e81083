//! Tests with ranks that are threads. Those with real MPI ranks are in the examples' crate.

mod arrival;
mod errors;
mod oracle;
mod planning;
mod results;

use super::{Box3, Layout, Ranks};
use crate::{Device, with_device};

fn on_both_devices(test: impl Fn()) {
    [Device::Cpu, Device::Emulated].into_iter().for_each(|device| with_device(device, &test));
}

/// A domain that is cut into cubes, which are dealt out to the ranks in turn.
#[derive(Clone, Copy)]
struct Grid {
    size: [usize; 3],
    side: usize,
    periodic: [bool; 3],
}

impl Grid {
    const SMALL: Self = Self { size: [8; 3], side: 4, periodic: [true; 3] };
    /// The grids of `compare halo`'s oracle, with their ghost layers and components.
    const KNOWN: [(Self, usize, usize); 3] = [
        (Self { size: [16; 3], side: 8, periodic: [true; 3] }, 2, 2),
        (Self { size: [20, 12, 9], side: 8, periodic: [true, false, true] }, 2, 3),
        (Self { size: [4, 4, 2], side: 4, periodic: [true; 3] }, 3, 1),
    ];

    fn domain(self) -> Box3 {
        Box3::of_size(self.size)
    }

    fn layout(self, ranks: &Ranks) -> Layout {
        let dealt = self.domain().split(self.side).zip((0..ranks.size()).cycle());
        Layout::new(ranks, self.domain(), self.periodic, dealt).unwrap()
    }
}
