//! Finds the interior of a box: the iterations for which no clamp, wrap or test of a border does anything.
//!
//! There a stencil is plain, so its points can share their loads. The ranges of integers are enough to tell.

use super::{Interior, cost::weight, ranges::Ranges};
use crate::{
    analysis::{Analysis, Findings},
    program::{Expr, Home, Origin, Program, Stmt, flow},
};
use std::collections::HashSet;

/// The widest border.
const MAX_MARGIN: u64 = 16;
/// The greatest [`weight`] of a body that is worth compiling twice.
const MAX_WEIGHT: u64 = 2048;

/// The answers to the questions of the nest within these margins, in the order in which it asks them.
fn answers(ranges: &mut Ranges, counts: &[u64], margins: &[[u32; 2]]) -> Vec<Option<i8>> {
    let mut answers = Vec::new();
    ranges.enter(counts, margins);
    ranges
        .program
        .nest
        .clone()
        .simplify(&mut |expr| *answers.push_mut(ranges.lasting_answer(expr)));
    answers
}

/// Whether the iterations fill a box, and each can run anywhere and at any time.
fn can_split(program: &Program, findings: &Findings) -> bool {
    let nest = &program.nest;
    let counters = HashSet::from_iter(nest.levels.iter().map(|level| level.counter));
    let moving = flow::dependents(nest.header(), counters);
    let is_fixed = |count: &Expr| count.stable && !flow::mentions(count, &moving);
    let is_plain = |stmt: &Stmt| matches!(stmt, Stmt::Let(var, _) if !program.vars[*var].mutable);
    nest.levels.iter().all(|level| is_fixed(&level.count) && level.inside.iter().all(is_plain))
        && findings.drifts.is_empty()
        && !findings.unproved.contains(&true)
        && program.reductions.is_empty()
        && program.appends.is_empty()
        && program.arrays.iter().all(|it| !matches!(it.home, Home::Scratch(_)))
        && program.vars.iter().all(|it| it.origin != Origin::Local || it.ty.size() <= 512)
        && !nest.has_vector_loop()
        && weight(&nest.body, &|_| 1) <= MAX_WEIGHT
}

/// The largest interior that is as simple as any, if the nest has a border.
pub(super) fn find(program: &Program, findings: &Findings, words: &[u64]) -> Option<Interior> {
    let counts: Vec<u64> = findings.counts.iter().copied().collect::<Option<_>>()?;
    (can_split(program, findings) && !counts.contains(&0)).then_some(())?;
    let analysis = Analysis::of(program);
    let mut ranges = Ranges::new(program, analysis.relevant(), words);
    let widest = |count: &u64| [(count / 4).min(MAX_MARGIN) as u32; 2];
    let mut margins: Vec<_> = counts.iter().map(widest).collect();
    let inmost = answers(&mut ranges, &counts, &margins);
    (inmost != answers(&mut ranges, &counts, &vec![[0; 2]; counts.len()])).then_some(())?;
    for (level, side) in (0..counts.len()).flat_map(|level| [(level, 0), (level, 1)]) {
        let widest = std::mem::take(&mut margins[level][side]);
        while margins[level][side] < widest && answers(&mut ranges, &counts, &margins) != inmost {
            margins[level][side] += 1;
        }
    }
    Some(Interior { margins, answers: inmost })
}
