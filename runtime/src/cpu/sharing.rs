//! Which thread runs which part of a loop.

use super::{
    Launched, Scatter,
    privatised::Privatised,
    workers::{LINGER, together},
};
use std::{
    cell::Cell,
    iter,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

/// The least work that is worth sharing with cores that are asleep, and with cores that are awake.
const WORTH_SHARING: (Duration, Duration) = (Duration::from_micros(50), Duration::from_micros(15));

thread_local! {
    /// When this thread's last loop of several parts ended.
    static ENDED: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// What crosses threads under the proof that the iterations are independent.
struct Proved<T>(T);

// SAFETY: a loop's captures are numbers and arrays of them, and no two parts touch an element that
// either writes.
unsafe impl<T> Sync for Proved<T> {}

/// The parts that are left of one thread's share, on cache lines of their own.
#[repr(align(128))]
struct Share {
    next: AtomicUsize,
    end: usize,
}

impl Share {
    /// Takes parts in runs, which get shorter so that all `threads` end together.
    fn take(&self, threads: usize) -> impl Iterator<Item = usize> {
        let run = move || {
            let left = self.end.checked_sub(self.next.load(Relaxed)).filter(|&left| left > 0)?;
            let len = left.div_ceil(2 * threads);
            let first = self.next.fetch_add(len, Relaxed);
            Some(first..self.end.min(first + len))
        };
        iter::from_fn(run).flatten()
    }
}

/// Calls `run` with the first numbers below `parts`, until the rest seem worth sharing. Returns how
/// many are done.
fn while_quick(parts: usize, run: &dyn Fn(usize)) -> usize {
    let start = Instant::now();
    // Where loops follow closely, helpers are awake, or will stay so once they are woken.
    let follows = ENDED.get().is_some_and(|ended| start - ended < LINGER);
    let least = if follows { WORTH_SHARING.1 } else { WORTH_SHARING.0 };
    let is_quick = |&done: &usize| {
        !done.is_power_of_two() || start.elapsed() * (parts - done) as u32 <= least * done as u32
    };
    (0..parts).take_while(is_quick).map(run).count()
}

/// Calls `run` with each number below `parts`, on all cores. The panic of the lowest goes on.
pub(crate) fn in_parallel(parts: usize, run: &dyn Fn(usize)) {
    scatter_in_parallel(parts, &Scatter::NONE, run);
}

/// The same, with private copies for the updates of `scatter`.
fn scatter_in_parallel(parts: usize, scatter: &Scatter, run: &dyn Fn(usize)) {
    if parts < 2 {
        return (0..parts).for_each(run);
    }
    let threads = rayon_core::current_num_threads().min(parts);
    let first_of = |thread: usize| thread * parts / threads;
    let share = |thread| Share { next: first_of(thread).into(), end: first_of(thread + 1) };
    let shares: Vec<_> = (0..threads).map(share).collect();
    let (run, failed, panic) = (&Proved(run), AtomicUsize::new(usize::MAX), Mutex::new(None));
    together(threads - 1, &|| {
        let _copies = Privatised::open(scatter);
        // Each thread starts where it did in the last loop, whose data its cache may hold, and then helps the others.
        let home = rayon_core::current_thread_index().unwrap_or(threads - 1);
        for share in shares.iter().cycle().skip(home).take(threads) {
            for part in share.take(threads).take_while(|&part| part < failed.load(Relaxed)) {
                if let Err(payload) = catch_unwind(AssertUnwindSafe(|| ({ run }.0)(part))) {
                    let mut panic = panic.lock().unwrap_or_else(PoisonError::into_inner);
                    if part < failed.fetch_min(part, Relaxed) {
                        *panic = Some(payload);
                    }
                }
            }
        }
    });
    if let Some(panic) = panic.into_inner().unwrap_or_else(PoisonError::into_inner) {
        resume_unwind(panic);
    }
}

/// Calls `run` with each number below `parts`. If the loop is tentative, all may be done by this thread.
pub(super) fn run_parts(parts: usize, launched: &Launched, run: &dyn Fn(usize)) {
    if parts < 2 {
        return (0..parts).for_each(run);
    }
    let mut done = 0;
    if launched.is_tentative {
        let _copies = Privatised::open(&launched.scatter);
        done = while_quick(parts, run);
    }
    scatter_in_parallel(parts - done, &launched.scatter, &|part| run(done + part));
    ENDED.set(Some(Instant::now()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_calling_thread_stops_after_a_slow_part() {
        assert_eq!(while_quick(32, &|_| std::thread::sleep(WORTH_SHARING.0)), 1);
    }

    #[test]
    fn each_part_runs_once_and_the_lowest_panic_goes_on() {
        let pool = rayon_core::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
        for parts in [2, 7, 64, 4099] {
            let runs: Vec<_> = (0..parts).map(|_| AtomicUsize::new(0)).collect();
            pool.install(|| in_parallel(parts, &|part| _ = runs[part].fetch_add(1, Relaxed)));
            assert!(runs.into_iter().all(|runs| runs.into_inner() == 1));

            let fail = |part| {
                if part >= parts / 3 {
                    resume_unwind(Box::new(part));
                }
            };
            let panic = pool.install(|| catch_unwind(|| in_parallel(parts, &fail))).unwrap_err();
            assert_eq!(panic.downcast_ref(), Some(&(parts / 3)));
        }
    }
}
