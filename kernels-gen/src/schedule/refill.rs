//! The inner loop that may end at very different steps, so that threads should not wait for each other.

use super::{Refill, cost::weight};
use crate::{
    analysis::Findings,
    program::{Home, Program, Stmt, flow},
    target::{STATIC_SHARED_BYTES, Target, WARP},
};

/// The threads of a block.
pub(super) const THREADS: u32 = 128;
/// The fewest and the most iterations for each thread of a warp.
const SHARE: (u64, u64) = (4, 16);
/// The weight of the steps that hide the cost of one vote.
const STEPS_WEIGHT: u64 = 160;

/// The loops of a block that lie in no other, and that can end early.
fn open_loops<'a>(block: &'a [Stmt], found: &mut Vec<&'a Stmt>) {
    for stmt in block {
        match stmt {
            Stmt::For(it)
                if flow::exits(&it.body).iter().all(|&exit| exit == (it.label, false)) => {}
            Stmt::For(_) | Stmt::Loop(..) => found.push(stmt),
            _ => stmt.blocks().into_iter().for_each(|inner| open_loops(inner, found)),
        }
    }
}

/// How the threads would refill, and whether that is likely to pay. If it `is_eager`, few iterations do.
pub(super) fn find(
    program: &Program,
    findings: &Findings,
    target: &Target,
    is_eager: bool,
) -> Option<(Refill, bool)> {
    let is_plain = program.nest.outermost > 0
        && !findings.extents.contains(&None)
        && program.appends.is_empty()
        && !program.nest.has_vector_loop()
        && program.reductions.iter().all(|it| !it.scan)
        && program.arrays.iter().all(|it| !matches!(it.home, Home::Scratch(_)));
    let mut loops = Vec::new();
    open_loops(&program.nest.body, &mut loops);
    let step_of = |stmt: &Stmt| weight(stmt.blocks()[0], &|_| 1).max(1);
    let heaviest = loops.into_iter().filter(|_| is_plain).max_by_key(|it| step_of(it))?;
    let step = step_of(heaviest);
    let rest = weight(&program.nest.body, &|_| 1).saturating_sub(step);

    let ordered = program.reductions.iter().filter(|it| program.is_ordered(it));
    let term_bytes: u64 = ordered.map(|it| it.ty.size() as u64).sum();
    let fitting = STATIC_SHARED_BYTES / u64::from(THREADS) / term_bytes.max(1);
    let filling = findings.iterations()? / (target.resident_threads() / 4);
    let share = if is_eager { SHARE.0 } else { filling }.min(fitting).min(SHARE.1);
    let refill = Refill {
        label: heaviest.label()?,
        share: 1 << Some(share).filter(|&it| it >= SHARE.0)?.ilog2(),
        steps: (STEPS_WEIGHT / step).clamp(1, 8) as u32,
        idle: if rest > 2 * step { WARP / 2 } else { WARP / 4 },
    };
    Some((refill, step >= STEPS_WEIGHT && rest <= 2 * step))
}
