//! Which of a loop's legal schedules runs: the likely fastest, unless a test or the user names another.

use super::text;
use crate::env::setting;
use offload_kernels_gen::{
    analysis::Findings,
    program::Program,
    schedule::{Plan, Request, candidates},
};
use std::{cell::Cell, sync::LazyLock};

thread_local! {
    /// The rank that `with_schedule` asks for, and the most schedules that a loop has had since.
    static FORCED: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

static ASKED: LazyLock<Option<usize>> = LazyLock::new(|| {
    let asked = setting("OFFLOAD_SCHEDULE")?;
    let rank = asked.to_str().and_then(|it| it.parse().ok());
    if rank.is_none() {
        eprintln!("offload: warning: OFFLOAD_SCHEDULE={asked:?} is ignored; use 0, 1, 2 and so on");
    }
    rank
});

/// The rank among its schedules that each loop is to take, if one is asked for.
#[inline]
pub(super) fn forced_rank() -> Option<usize> {
    FORCED.get().map(|it| it.0).or(*ASKED)
}

/// Whether this thread's launches take a schedule that later ones must not inherit.
pub(super) fn is_forced_for_now() -> bool {
    FORCED.get().is_some()
}

/// Runs `run` with the schedule of this rank for each of this thread's loops, or with its last.
/// Also returns the most schedules that any loop had, of those that had not yet run so.
pub fn with_schedule<R>(rank: usize, run: impl FnOnce() -> R) -> (R, usize) {
    struct Restore(Option<(usize, usize)>);

    impl Drop for Restore {
        fn drop(&mut self) {
            FORCED.set(self.0);
        }
    }

    let (_restore, mut result) = (Restore(FORCED.replace(Some((rank, 0)))), None);
    // While kernels are recorded, no launch takes the short way that would skip the choice.
    text::kernels(|| result = Some(run()));
    (result.expect("`kernels` runs its closure"), FORCED.get().map_or(0, |it| it.1))
}

pub(super) fn plan(
    program: &Program,
    findings: &Findings,
    request: Request,
) -> Result<Plan, String> {
    let rank = forced_rank();
    let all = candidates(program, findings, request, rank.is_some());
    FORCED.set(FORCED.get().map(|(rank, most)| (rank, most.max(all.count()))));
    all.plan(rank.unwrap_or(0).min(all.count() - 1))
}
