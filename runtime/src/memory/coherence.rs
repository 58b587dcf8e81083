//! Which bytes of an array are stale on which side, and what an access makes of that.

use std::ops::Range;

/// Where an access happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Host,
    Device,
}

/// What is done with an array, on either side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    ReadWrite,
    /// Every element is stored and none is read, so the old values need not travel.
    Write,
}

/// Ranges in rising order that neither overlap nor abut.
#[derive(Clone, Debug, Default)]
struct Ranges(Vec<Range<usize>>);

impl Ranges {
    fn within(&self, bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let first = self.0.partition_point(|range| range.end <= bytes.start);
        let meeting = self.0[first..].iter().take_while(move |range| range.start < bytes.end);
        meeting.map(move |range| range.start.max(bytes.start)..range.end.min(bytes.end))
    }

    fn covers(&self, bytes: &Range<usize>) -> bool {
        self.within(bytes.clone()).next().as_ref() == Some(bytes)
    }

    fn insert(&mut self, bytes: Range<usize>) {
        let first = self.0.partition_point(|range| range.end < bytes.start);
        let end = self.0.partition_point(|range| range.start <= bytes.end);
        let joined = self.0[first..end].iter();
        let joined = joined.fold(bytes, |all, it| all.start.min(it.start)..all.end.max(it.end));
        self.0.splice(first..end, [joined]);
    }

    fn remove(&mut self, bytes: &Range<usize>) {
        let first = self.0.partition_point(|range| range.end <= bytes.start);
        let end = self.0.partition_point(|range| range.start < bytes.end);
        if first < end {
            let rest = [self.0[first].start..bytes.start, bytes.end..self.0[end - 1].end];
            self.0.splice(first..end, rest.into_iter().filter(|range| !range.is_empty()));
        }
    }
}

/// The stale bytes of each side. No byte is stale on both, and no range that is passed in is empty.
#[derive(Clone, Debug)]
pub(crate) struct Freshness([Ranges; 2]);

impl Freshness {
    /// That of an array of so many bytes whose values are all on `side` alone.
    pub(super) fn only_on(side: Side, bytes: usize) -> Self {
        let mut stale = [Ranges::default(), Ranges::default()];
        stale[1 - side as usize].insert(0..bytes);
        Self(stale)
    }

    /// The parts of `bytes` that `side` lacks.
    pub(super) fn stale(
        &self,
        side: Side,
        bytes: Range<usize>,
    ) -> impl Iterator<Item = Range<usize>> {
        self.0[side as usize].within(bytes)
    }

    /// Whether `acquire` would change nothing.
    pub(super) fn is_ready(&self, bytes: Range<usize>, side: Side, access: Access) -> bool {
        match access {
            Access::Read => self.stale(side, bytes).next().is_none(),
            Access::ReadWrite | Access::Write => self.0[1 - side as usize].covers(&bytes),
        }
    }

    /// Notes an access, and returns the ranges that must first be copied to `side`.
    #[must_use]
    pub(super) fn acquire(
        &mut self,
        bytes: Range<usize>,
        side: Side,
        access: Access,
    ) -> Vec<Range<usize>> {
        let due = self.stale(side, bytes.clone()).filter(|_| access != Access::Write).collect();
        self.0[side as usize].remove(&bytes);
        if access != Access::Read {
            self.0[1 - side as usize].insert(bytes);
        }
        due
    }

    /// Takes over the state of a part that has `bytes` bytes and starts at `offset`.
    pub(super) fn absorb(&mut self, part: &Self, offset: usize, bytes: usize) {
        for (own, theirs) in self.0.iter_mut().zip(&part.0) {
            own.remove(&(offset..offset + bytes));
            theirs.0.iter().for_each(|range| own.insert(range.start + offset..range.end + offset));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_reads_the_last_write_and_nothing_fresh_is_copied() {
        const LEN: usize = 24;
        let mut random = fastrand::Rng::with_seed(3);
        let mut freshness = Freshness::only_on(Side::Host, LEN);
        let (mut truth, mut sides) = ([1; LEN], [[1; LEN], [0; LEN]]);
        for step in 2..5000 {
            let start = random.usize(..LEN);
            let bytes = start..random.usize(start + 1..=LEN);
            let side = random.choice([Side::Host, Side::Device]).unwrap();
            let access = random.choice([Access::Read, Access::ReadWrite, Access::Write]).unwrap();
            let was_ready = freshness.is_ready(bytes.clone(), side, access);
            let (due, own) = (freshness.acquire(bytes.clone(), side, access), side as usize);
            assert!(freshness.is_ready(bytes.clone(), side, access));
            assert!(!was_ready || due.is_empty());
            for at in due.into_iter().flatten() {
                assert_ne!(sides[own][at], truth[at]);
                sides[own][at] = sides[1 - own][at];
            }
            if access != Access::Write {
                assert_eq!(sides[own][bytes.clone()], truth[bytes.clone()]);
            }
            if access != Access::Read {
                truth[bytes.clone()].fill(step);
                sides[own][bytes].fill(step);
            }
        }
    }
}
