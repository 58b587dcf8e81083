//! The parts of a loop that can be left. Those after the one that leaves do not count, even if they panic.

use super::{Launched, sharing::run_parts};
use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

/// Runs the parts, of which one that leaves lowers `exit` to its number. Returns how many count. Those
/// have all finished, and `discard` is called with each other part that has.
pub(super) fn run_until_exit(
    parts: usize,
    launched: &Launched,
    exit: &AtomicUsize,
    run: &dyn Fn(usize),
    discard: &dyn Fn(usize),
) -> usize {
    if !launched.has_exits || parts < 2 {
        run_parts(parts, launched, run);
        return parts;
    }
    let finished: Vec<_> = (0..parts).map(|_| AtomicBool::new(false)).collect();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        run_parts(parts, launched, &|part| {
            if part < exit.load(Relaxed) {
                run(part);
                finished[part].store(true, Relaxed);
            }
        })
    }));
    let (counted, has_finished) =
        (exit.load(Relaxed).min(parts - 1) + 1, |&part: &usize| finished[part].load(Relaxed));
    match outcome {
        Err(panic) if !(0..counted).all(|part| has_finished(&part)) => {
            (0..parts).filter(has_finished).for_each(discard);
            resume_unwind(panic)
        }
        _ => (counted..parts).filter(has_finished).for_each(discard),
    }
    counted
}
