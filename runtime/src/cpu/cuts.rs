//! Where a loop is cut into parts.

use super::{Launched, Part, TermLayout};
use std::sync::atomic::AtomicUsize;

/// How the items of a loop are cut into runs, and the second loop of each run into shares.
///
/// It knows no type of the user's, so it is compiled once and not for each kind of head.
pub(super) struct Cuts<'a> {
    launched: &'a Launched,
    count: usize,
    /// No term of a reduction is cut, so items go by units of its run.
    unit: usize,
    units: usize,
    pub runs: usize,
    pub shares: usize,
    /// The lowest number of a part that has left the loop.
    pub exit: AtomicUsize,
}

impl<'a> Cuts<'a> {
    pub(super) fn new(
        launched: &'a Launched,
        count: usize,
        has_shares: bool,
        is_whole: bool,
    ) -> Self {
        let unit = launched.terms.map_or(1, |it| it.run as usize);
        let (units, wanted) = (count.div_ceil(unit), if is_whole { 1 } else { launched.parts });
        let is_shared = has_shares
            && launched.terms.is_none_or(|it| it.level > 0 && it.run == 1)
            && launched.divisible
            && (1..wanted).contains(&units);
        let shares = if is_shared { (wanted / units).clamp(1, 64) } else { 1 };
        Self {
            launched,
            count,
            unit,
            units,
            runs: wanted.min(units),
            shares,
            exit: AtomicUsize::new(usize::MAX),
        }
    }

    fn first(&self, run: usize) -> usize {
        let Self { count, unit, units, runs, .. } = *self;
        count.min((units / runs * run + run.min(units % runs)) * unit)
    }

    pub(super) fn len(&self, run: usize) -> usize {
        self.first(run + 1) - self.first(run)
    }

    /// The part with this number, without its items, and how many of those it takes.
    pub(super) fn part(&self, number: usize) -> (Part<()>, usize) {
        let Launched { checked, in_lanes, is_flat, terms, .. } = *self.launched;
        let (run, share) = (number / self.shares, (number % self.shares, self.shares));
        let (skipped, is_alone) = (self.first(run), self.runs * self.shares == 1);
        let (left, rows) = if is_flat { (1, self.len(run)) } else { (self.len(run), 1) };
        let first_term = terms.map_or(0, |TermLayout { in_first, in_second, .. }| {
            let in_a_share = (in_first / in_second.max(1)).div_ceil(self.shares as u64) * in_second;
            skipped as u64 * in_first + share.0 as u64 * in_a_share
        });
        let (items, exit) = (None, (number, &raw const self.exit));
        (
            Part {
                items,
                share,
                rows,
                checked,
                in_lanes,
                terms,
                first_term,
                skipped,
                is_alone,
                exit,
            },
            left,
        )
    }
}
