//! Sets of device addresses, and whether two pieces of work conflict.

use crate::driver::DevicePtr;

/// Device memory from `start` up to `end` that a launch or transfer uses. An atomic is a write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Touch {
    pub start: DevicePtr,
    pub end: DevicePtr,
    pub write: bool,
}

/// Ranges in rising order that neither overlap nor abut.
#[derive(Default)]
struct Ranges(Vec<(DevicePtr, DevicePtr)>);

impl Ranges {
    #[inline(always)]
    fn meets(&self, start: DevicePtr, end: DevicePtr) -> bool {
        let (Some(first), Some(last)) = (self.0.first(), self.0.last()) else { return false };
        if start >= last.1 || end <= first.0 {
            return false;
        }
        self.0[self.first_ending_after(start)].0 < end
    }

    #[inline]
    fn first_ending_after(&self, address: DevicePtr) -> usize {
        match self.0.len() {
            // Most sets hold one range for each array, and a scan is then faster than bisection.
            ..8 => self.0.iter().take_while(|range| range.1 <= address).count(),
            _ => self.0.partition_point(|range| range.1 <= address),
        }
    }

    #[inline(always)]
    fn insert(&mut self, start: DevicePtr, end: DevicePtr) {
        match self.0.last_mut() {
            Some(last) if start < last.0 => {
                let around = self.0[self.first_ending_after(start)];
                if start < around.0 || around.1 < end {
                    self.insert_within(start, end);
                }
            }
            Some(last) if start <= last.1 => last.1 = last.1.max(end),
            _ => self.0.push((start, end)),
        }
    }

    #[inline(never)]
    fn insert_within(&mut self, start: DevicePtr, end: DevicePtr) {
        let at = self.0.partition_point(|range| range.1 < start);
        let joined = self.0[at..].iter().take_while(|range| range.0 <= end).count();
        if joined == 0 {
            return self.0.insert(at, (start, end));
        }
        self.0[at] = (start.min(self.0[at].0), end.max(self.0[at + joined - 1].1));
        if joined > 1 {
            self.0.drain(at + 1..at + joined);
        }
    }

    /// Fills the narrower half of the gaps, if there are more than `limit` ranges.
    fn coarsen(&mut self, limit: usize) {
        if self.0.len() <= limit {
            return;
        }
        let mut gaps: Vec<_> = self.0.windows(2).map(|pair| pair[1].0 - pair[0].1).collect();
        let widest = *gaps.select_nth_unstable(limit / 2).1;
        self.0.dedup_by(|next, kept| {
            let joins = next.0 - kept.1 <= widest;
            if joins {
                kept.1 = next.1;
            }
            joins
        });
    }
}

/// All that some work reads and writes.
#[derive(Default)]
pub(super) struct Accesses {
    reads: Ranges,
    writes: Ranges,
}

impl Accesses {
    /// Whether work with these touches must keep its order against this.
    #[inline]
    pub(super) fn conflicts(&self, touches: &[Touch]) -> bool {
        touches.iter().any(|&Touch { start, end, write }| {
            start < end && (self.writes.meets(start, end) || write && self.reads.meets(start, end))
        })
    }

    #[inline]
    pub(super) fn add(&mut self, touches: &[Touch]) {
        for &Touch { start, end, write } in touches {
            if start < end {
                if write { &mut self.writes } else { &mut self.reads }.insert(start, end);
            }
        }
    }

    pub(super) fn touches(&self) -> impl Iterator<Item = Touch> {
        let reads = self.reads.0.iter().map(|&(start, end)| Touch { start, end, write: false });
        reads.chain(self.writes.0.iter().map(|&(start, end)| Touch { start, end, write: true }))
    }

    /// Bounds its size. It may come to conflict with more than it did, never with less.
    pub(super) fn coarsen(&mut self) {
        const LIMIT: usize = 1024;
        self.reads.coarsen(LIMIT);
        self.writes.coarsen(LIMIT);
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.reads.0.clear();
        self.writes.0.clear();
    }
}
