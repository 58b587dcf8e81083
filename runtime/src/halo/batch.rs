//! The tags that one launch covers.
//!
//! The runtime proves a loop once for each value of the integers that reach its bounds and
//! subscripts, and a proof takes far longer than a launch. Messages seldom arrive in the same groups
//! twice, so batches are made to differ in one such integer, their length.

use crate::{DeviceCopy, offload};
use std::ops::Range;

const MAX_RANGES: usize = 16;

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

/// A few ranges of tags. It travels among a kernel's arguments, so a new batch uploads nothing.
#[derive(Clone, Copy, Default, DeviceCopy)]
pub(super) struct Batch {
    len: Unproved,
    ranges: Unproved,
    /// For each range, the tags of those before it.
    before: [Unproved; MAX_RANGES],
    starts: [Unproved; MAX_RANGES],
}

impl Batch {
    /// The number of tags in all the ranges.
    pub(super) fn len(&self) -> u32 {
        self.len.value()
    }

    /// Calls `launch` with as few batches as hold the ranges, joining those that abut.
    pub(super) fn cover(
        ranges: impl IntoIterator<Item = Range<usize>>,
        mut launch: impl FnMut(&Self),
    ) {
        let (mut batch, mut end) = (Self::default(), None);
        for range in ranges.into_iter().filter(|range| !range.is_empty()) {
            if end != Some(range.start) {
                if batch.ranges.value() as usize == MAX_RANGES {
                    launch(&std::mem::take(&mut batch));
                }
                let at = batch.ranges.value() as usize;
                batch.before[at] = batch.len;
                batch.starts[at] = Unproved::new(range.start as u32);
                batch.ranges = Unproved::new(at as u32 + 1);
            }
            batch.len = Unproved::new(batch.len() + range.len() as u32);
            end = Some(range.end);
        }
        if batch.len() > 0 {
            launch(&batch);
        }
    }
}

#[offload(routine)]
impl Batch {
    /// The number of its tag at position `at`.
    pub(super) fn tag(&self, at: u32) -> usize {
        let (mut range, mut left) = (0, self.ranges.value());
        while left > 1 {
            let half = left / 2;
            if self.before[(range + half) as usize].value() <= at {
                range += half;
            }
            left -= half;
        }
        let (before, start) = (self.before[range as usize], self.starts[range as usize]);
        (start.value() + (at - before.value())) as usize
    }
}
