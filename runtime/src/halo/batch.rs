//! The warps that one launch covers.
//!
//! The runtime proves a loop once for each value of the integers that reach its bounds and
//! subscripts, and a proof takes far longer than a launch. Messages seldom arrive in the same groups
//! twice, so batches are made to differ in few integers.

use crate::{DeviceCopy, offload};
use std::ops::Range;

const MOST_RANGES: usize = 16;

/// An integer in the bits of a float, on which no proof depends. The kernel checks what it leads to.
#[derive(Clone, Copy, Default, DeviceCopy)]
struct Unproved(f32);

impl Unproved {
    fn new(value: u32) -> Self {
        Self(f32::from_bits(value))
    }
}

#[offload(routine)]
impl Unproved {
    fn value(self) -> u32 {
        self.0.to_bits()
    }
}

/// A few ranges of warps. It travels among a kernel's arguments, so a new batch uploads nothing.
#[derive(Clone, Copy, Default, DeviceCopy)]
pub(super) struct Batch {
    /// The warps to launch: those of the ranges, rounded up to a power of two or to the whole list.
    pub launched: u32,
    warps: Unproved,
    ranges: Unproved,
    /// For each range, the warps of those before it.
    before: [Unproved; MOST_RANGES],
    starts: [Unproved; MOST_RANGES],
}

impl Batch {
    /// Calls `launch` with as few batches as hold the ranges, joining those that abut. The
    /// list has `all` warps.
    pub(super) fn cover(
        ranges: impl IntoIterator<Item = Range<u32>>,
        all: u32,
        mut launch: impl FnMut(&Self),
    ) {
        let (mut batch, mut end) = (Self::default(), None);
        for range in ranges.into_iter().filter(|range| !range.is_empty()) {
            if end != Some(range.start) {
                if batch.ranges.value() as usize == MOST_RANGES {
                    launch(&std::mem::take(&mut batch));
                }
                let at = batch.ranges.value() as usize;
                (batch.before[at], batch.starts[at]) = (batch.warps, Unproved::new(range.start));
                batch.ranges = Unproved::new(at as u32 + 1);
            }
            let warps = batch.warps.value() + range.len() as u32;
            batch.warps = Unproved::new(warps);
            batch.launched = warps.next_power_of_two().min(all);
            end = Some(range.end);
        }
        if batch.launched > 0 {
            launch(&batch);
        }
    }
}

#[offload(routine)]
impl Batch {
    /// Its warp at position `at`, unless that is past its end.
    pub(super) fn warp(&self, at: u32) -> Option<usize> {
        let (mut range, mut left) = (0, self.ranges.value());
        while left > 1 {
            let half = left / 2;
            if self.before[(range + half) as usize].value() <= at {
                range += half;
            }
            left -= half;
        }
        let (before, start) = (self.before[range as usize], self.starts[range as usize]);
        let warp = start.value() + (at - before.value());
        if at < self.warps.value() { Some(warp as usize) } else { None }
    }
}
