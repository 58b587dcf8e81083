//! Runs the user's own body on all cores.

mod cuts;
mod exits;
mod heads;
mod lanes;
mod launched;
mod partials;
mod privatised;
mod ranges;
mod scans;
mod scatters;
mod shares;
mod sharing;
mod updates;
mod versions;
mod views;
mod workers;

pub(crate) use heads::Pairs;
pub use heads::{Indexed, Skippable, mapped, pairs};
pub use lanes::{Interleaved, Tiles, keep, next_batch, room_for_lanes};
pub use launched::Launched;
pub(crate) use launched::Rest;
pub(crate) use partials::TermLayout;
pub use partials::{Terms, add_partials, start_partial, terms_of};
pub(crate) use privatised::{PRIVATE_BYTES, Scatter};
pub use ranges::counted;
pub use scans::scan_of;
pub use shares::reducible;
pub(crate) use sharing::in_parallel;
pub use updates::{empty_like, update_atomically};
pub(crate) use versions::has_wide_vectors;
pub use views::{At, Dereferenced, Own, RawIndex, Subscripted, ViaDeref, Viewable};

use cuts::Cuts;
use exits::run_until_exit;
use ranges::{Bounds, Counted};
use std::{
    mem::{ManuallyDrop, needs_drop},
    ptr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};
use versions::{Version, checking, proved};

/// One thread's part of a nest: some items of the outermost loop, or a share of the loop inside one.
pub struct Part<I> {
    items: Option<Items<I>>,
    share: (usize, usize),
    /// How many rows of the nest its second loop runs through.
    rows: usize,
    checked: bool,
    in_lanes: bool,
    /// How the terms of its floats lie, and how many of their iterations come before it.
    terms: Option<TermLayout>,
    first_term: u64,
    /// How many items of the outermost loop come before its own.
    skipped: usize,
    /// Whether it is the whole loop.
    is_alone: bool,
    /// Its number, and the lowest of the parts that have left the loop.
    exit: (usize, *const AtomicUsize),
}

/// A number of items that an iterator is known to have.
pub struct Items<I> {
    iter: ManuallyDrop<I>,
    left: usize,
}

impl<I: Iterator> Iterator for Items<I> {
    type Item = I::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<I::Item> {
        self.left = self.left.checked_sub(1)?;
        // SAFETY: the linker accepts only heads from `std` and `ndarray`, whose lengths are exact.
        Some(unsafe { self.iter.next().unwrap_unchecked() })
    }

    #[inline(always)]
    fn nth(&mut self, skipped: usize) -> Option<I::Item> {
        let left = self.left.saturating_sub(skipped);
        self.left = left.saturating_sub(1);
        if left == 0 { None } else { self.iter.nth(skipped) }
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<I> Part<I> {
    /// Its items of the outermost loop.
    #[inline(always)]
    pub fn items(&mut self) -> Items<I> {
        self.items.take().expect("a part has one outermost loop")
    }

    /// How many items of the outermost loop come before its own.
    #[inline(always)]
    pub fn skipped(&self) -> usize {
        self.skipped
    }

    /// Says that one of its iterations has left the loop.
    #[inline]
    pub fn leave(&self) {
        // SAFETY: a part lives only during the call of the body, and that number outlives it.
        unsafe { &*self.exit.1 }.fetch_min(self.exit.0, Relaxed);
    }

    /// Its share of the second loop.
    #[inline(always)]
    pub fn share<B: Bounds>(&self, range: B) -> Counted<B::Item> {
        counted(range).times(self.rows).share(self.share.0, self.share.1)
    }

    /// Whether neighbouring iterations are to run side by side.
    #[inline(always)]
    pub fn in_lanes(&self) -> bool {
        self.in_lanes
    }

    /// Whether each iteration has its place among the terms of a reduction, so that none can be left out.
    #[inline(always)]
    pub fn has_terms(&self) -> bool {
        self.terms.is_some()
    }

    /// Whether any subscript may be out of range.
    #[inline(always)]
    pub fn checked(&self) -> bool {
        self.checked
    }
}

/// Runs `body` for each part of the loop over `head`, and returns its results in the serial order.
/// `shares` says whether the items are numbers, and the body lets `Part::share` split the second loop.
///
/// # Safety
///
/// `launched` must be this loop's own: its iterations are proved independent, and if it is flat,
/// the second loop may run on into the following rows.
#[inline(always)]
pub unsafe fn on_cores<H: IntoIterator, R, F: Fn(Part<H::IntoIter>) -> R>(
    launched: &Launched,
    head: H,
    shares: bool,
    body: F,
) -> Vec<R> {
    // A `dyn Fn` of the body itself would compile it again for each entry of its vtable.
    let call: Version<_, R> =
        if launched.checked { checking::<_, R, F> } else { proved::<_, R, F> };
    // SAFETY: `body` outlives the loop, and a launch is unchecked only where `proved` can run.
    unsafe { in_parts(launched, head.into_iter(), shares, (&raw const body).cast(), call) }
}

/// The rest of [`on_cores`], which all loops with one kind of head and result share.
///
/// # Safety
///
/// As for `on_cores`, and `call` must be safe to call with `body`.
#[inline(never)]
unsafe fn in_parts<I: Iterator, R>(
    launched: &Launched,
    head: I,
    shares: bool,
    body: *const (),
    call: Version<I, R>,
) -> Vec<R> {
    // An iterator that owns memory may keep its position there, so one part runs all of it.
    let cuts = Cuts::new(launched, head.size_hint().0, shares, needs_drop::<I>());
    let Cuts { runs, shares, .. } = cuts;
    // SAFETY: the copies are never dropped and move nothing out, as all items are references or
    // `Copy`. Each yields items that no other does, unless they share the second loop.
    let start = |starts: &[ManuallyDrop<I>], run: usize| unsafe {
        ManuallyDrop::new(ptr::read(if run == 0 { &head } else { &*starts[run - 1] }))
    };
    // Some iterators skip their items one by one, so all starts are found in one pass.
    let mut starts = Vec::with_capacity(runs.saturating_sub(1));
    for run in 1..runs {
        let mut next = start(&starts, run - 1);
        next.nth(cuts.len(run - 1) - 1);
        starts.push(next);
    }
    let mut results = Vec::<R>::with_capacity(runs * shares);
    let first_result = results.as_mut_ptr();
    let run = |number: usize| {
        let (part, left) = cuts.part(number);
        let Part {
            share, rows, checked, in_lanes, terms, first_term, skipped, is_alone, exit, ..
        } = part;
        let items = Some(Items { iter: start(&starts, number / shares), left });
        let own = Part {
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
        };
        // SAFETY: the caller's promise.
        let result = unsafe { call(body, own) };
        // SAFETY: each part has a place of its own within the capacity.
        unsafe { first_result.add(number).write(result) };
    };
    // SAFETY: that part has written its result, which is not counted below.
    let discard = |part: usize| unsafe { first_result.add(part).drop_in_place() };
    let counted = run_until_exit(runs * shares, launched, &cuts.exit, &run, &discard);
    // SAFETY: each of those parts has written its result.
    unsafe { results.set_len(counted) };
    results
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_is_walked_at_most_twice_however_many_parts_there_are() {
        let steps = AtomicUsize::new(0);
        let head = (0..10_000).inspect(|_| _ = steps.fetch_add(1, Relaxed));
        let mut launched = Launched::DONE;
        launched.parts = 512;
        // SAFETY: the iterations share nothing but an atomic.
        let parts =
            unsafe { on_cores(&launched, head, false, |mut part| Vec::from_iter(part.items())) };
        assert_eq!((parts.len(), parts.concat()), (512, Vec::from_iter(0..10_000)));
        assert!(steps.into_inner() <= 20_000);
    }
}
