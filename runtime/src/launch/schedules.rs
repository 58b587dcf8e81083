//! Which of a loop's legal schedules runs: the likely fastest, unless a test or the user names another.

use super::text;
use crate::env::setting;
use offload_kernels_gen::{
    analysis::Findings,
    program::Program,
    schedule::{Candidates, ImplicitArg, Mapping, Plan, Request, candidates},
};
use std::{cell::Cell, mem::discriminant, sync::LazyLock};

/// The most schedules that are timed beside the model's choice.
const MAX_RIVALS: usize = 3;
/// They are among so many of the likeliest.
const MAX_RANKS: usize = 10;
/// None of them is expected to take more than so many times as long as that.
const MAX_ODDS: f64 = 4.5;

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

/// The plan to start with, and if it `is_tuned`, those that may turn out to be faster.
pub(super) fn plan(
    program: &Program,
    findings: &Findings,
    request: Request,
    is_tuned: bool,
) -> Result<(Plan, Vec<Plan>), String> {
    let rank = forced_rank();
    let all = candidates(program, findings, request, rank.is_some());
    FORCED.set(FORCED.get().map(|(rank, most)| (rank, most.max(all.count()))));
    let own = all.plan(rank.unwrap_or(0).min(all.count() - 1))?;
    // With `fast_math`, each schedule may round in its own way. So may a `vector` loop.
    let is_exact = !program.fast_math && !program.nest.has_vector_loop();
    if !is_tuned || rank.is_some() || !is_exact || !program.appends.is_empty() || !can_race(&own) {
        return Ok((own, Vec::new()));
    }
    let rivals = rivals(program, findings, request, &all, &own);
    Ok((own, rivals))
}

/// Whether a plan is one launch that goes out at once, and needs no memory that may be lacking.
fn can_race(plan: &Plan) -> bool {
    let Plan { variant, mergeable, .. } = plan;
    !mergeable
        && !matches!(
            variant.schedule.mapping,
            Mapping::Ragged { .. } | Mapping::Scan | Mapping::Serial
        )
        && !variant.implicit.iter().any(|it| matches!(it, ImplicitArg::Scratch(_)))
}

fn rivals(
    program: &Program,
    findings: &Findings,
    request: Request,
    all: &Candidates,
    own: &Plan,
) -> Vec<Plan> {
    // Under a `block` clause, no loop loads far ahead and private arrays stay out of shared memory.
    let schedule = &own.variant.schedule;
    let is_bold = !schedule.interleaved.is_empty() || schedule.unrolled.iter().any(|it| !it.whole);
    let plain = (is_bold && request.block.is_none()).then(|| {
        let request = Request { block: Some([schedule.threads, 1, 1]), ..request };
        candidates(program, findings, request, false).plan(0)
    });
    let near = (1..all.count()).take_while(|&rank| all.cycles(rank) <= MAX_ODDS * all.cycles(0));
    let (mut rivals, mut alike): (Vec<Plan>, Vec<Plan>) = Default::default();
    for plan in plain.into_iter().chain(near.take(MAX_RANKS).map(|rank| all.plan(rank))).flatten() {
        let entrants = || rivals.iter().chain([own]);
        if !can_race(&plan) || entrants().any(|it| it.variant == plan.variant) {
            continue;
        }
        // The model errs more between kinds of schedule than within one, so no kind gets over two places.
        let is_full = entrants().filter(|it| kind(it) == kind(&plan)).count() >= 2;
        if is_full { &mut alike } else { &mut rivals }.push(plan);
        if rivals.len() == MAX_RIVALS {
            break;
        }
    }
    rivals.into_iter().chain(alike).take(MAX_RIVALS).collect()
}

/// What tells schedules apart, beside their sizes.
fn kind(plan: &Plan) -> impl PartialEq {
    let it = &plan.variant.schedule;
    let tiles = [it.register_tile.is_some(), it.shared_tile.is_some(), it.march.is_some()];
    (it.depth, it.sharing.as_ref().map(discriminant), tiles)
}
