//! The ways in which threads could share a nest's inner loops.

use super::{
    SharedLoop, Sharing,
    cost::{Shareable, cycles, weight},
};
use crate::{
    analysis::{
        Findings,
        recurrences::{free_accumulators, split},
    },
    program::{For, Label, Program, Stmt, any_stmt, each_stmt, flow},
    target::{SECTOR_BYTES, STATIC_SHARED_BYTES, Target, WARP},
};

/// The threads of a block whose warps share inner loops.
pub(super) const SHARING_THREADS: u32 = 128;
/// The sizes of group that are tried. The last two are whole blocks.
const GROUPS: [u32; 6] = [4, 8, 16, WARP, 256, 1024];
/// The greatest weight of all the steps that a thread takes at once, and the most steps.
const JAMMED: (u64, u32) = (400, 8);
/// The most bytes that a thread hands to the one that makes its step.
const MAX_HANDED_BYTES: usize = 80;
/// The threads of a block that deals out steps. The more, the sooner a very long row is done.
const BALANCING_THREADS: [u32; 2] = [256, 128];
/// With fewer iterations, a thread for each leaves too few warps to deal out their steps.
const MIN_BALANCED_CELLS: u64 = 1 << 15;
/// No model can price a loop whose length only the data tell. These stand for a gain and a loss.
const GUESSED: (f64, f64) = (0.5, 2.0);

/// Unnests the conditions that a body ends with, until the loop `wanted` is one of its own statements.
/// Returns its position, if that can be done.
pub(crate) fn bring_to_top(body: &mut Vec<Stmt>, wanted: Label, iteration: Label) -> Option<usize> {
    loop {
        if let Some(at) = body.iter().position(|stmt| stmt.label() == Some(wanted)) {
            return Some(at);
        }
        let is_branch =
            |stmt: &mut Stmt| matches!(stmt, Stmt::If(_, _, otherwise) if otherwise.is_empty());
        let Stmt::If(holds, then, _) = body.pop_if(is_branch)? else { return None };
        body.push(Stmt::require(&holds, iteration));
        body.extend(then);
    }
}

/// The steps of this weight that a thread takes at once, where `lanes` share `trips`.
pub(super) fn steps_at_once(weight: u64, trips: u64, lanes: u32) -> u32 {
    let most = (JAMMED.0 / weight.max(1)).min(trips.div_ceil(lanes.into()).next_power_of_two());
    1 << most.clamp(1, JAMMED.1.into()).ilog2()
}

/// The sharing that `vector` directives ask for.
pub(super) fn as_directed(program: &Program, findings: &Findings) -> Sharing {
    let mut loops = Vec::new();
    each_stmt(&program.nest.body, &mut |stmt| {
        if let Stmt::For(it) = stmt
            && it.vector.is_some()
        {
            let known = findings.loops.get(&it.label).filter(|it| !it.is_open_ended);
            let trips = known.map_or(2 * u64::from(WARP), |it| it.trips);
            let steps = steps_at_once(weight(&it.body, &|_| 1), trips, WARP);
            loops.push(SharedLoop { label: it.label, steps });
        }
    });
    Sharing::Groups { lanes: WARP, loops }
}

/// A nest without its proved checks, and what is known of it.
pub(super) struct Finder<'a> {
    pub(super) program: &'a Program,
    pub(super) findings: &'a Findings,
    pub(super) target: &'a Target,
    /// The inner loops whose steps touch no element that another writes.
    pub(super) independent: &'a [Label],
}

impl Finder<'_> {
    /// The loops that can be split. `scratch` is a copy of the program, which takes their terms.
    fn shareable(&self, scratch: &mut Program, may_regroup: bool) -> Vec<Shareable> {
        let (free, mut found) = (free_accumulators(self.program), Vec::new());
        let trips = |it: &For| self.findings.loops.get(&it.label).map_or(0, |it| it.trips);
        each_stmt(&self.program.nest.body, &mut |stmt| {
            if let Stmt::For(it) = stmt
                && self.independent.contains(&it.label)
                && trips(it) >= GROUPS[0].into()
                && let Some(split) = split(scratch, it, &free, may_regroup)
                && (may_regroup || split.stores.is_empty())
            {
                found.push(Shareable {
                    label: it.label,
                    parallel: weight(&split.parallel, &trips) + weight(&split.stores, &trips),
                    serial: weight(&split.serial, &trips),
                    term_bytes: split.term_bytes(scratch) as u64,
                    steps: 1,
                });
            }
        });
        found
    }

    /// Adds those of `all` in a block that lie in no other, or if not `outermost` that hold no other.
    fn select(all: &[Shareable], block: &[Stmt], outermost: bool, chosen: &mut Vec<Shareable>) {
        for stmt in block {
            let (own, before) =
                (all.iter().find(|it| Some(it.label) == stmt.label()), chosen.len());
            if own.is_none() || !outermost {
                stmt.blocks()
                    .into_iter()
                    .for_each(|inner| Self::select(all, inner, outermost, chosen));
            }
            chosen.extend(own.filter(|_| chosen.len() == before));
        }
    }

    /// Gives each loop its steps, unless even one does not fit the shared memory.
    fn sized(&self, loops: &[Shareable], lanes: u32) -> Option<Vec<Shareable>> {
        let with_terms = loops.iter().filter(|it| it.term_bytes > 0).count().max(1) as u64;
        let room = STATIC_SHARED_BYTES / with_terms / u64::from(lanes.max(SHARING_THREADS));
        let each = loops.iter().map(|it| {
            let facts = &self.findings.loops[&it.label];
            let trips = if facts.is_open_ended { 4 * u64::from(lanes) } else { facts.trips };
            let fitting = 1 << (room / it.term_bytes.max(1)).checked_ilog2()?;
            let steps = steps_at_once(it.parallel, trips, lanes);
            // No load is in flight during the serial part, so few threads make up for it with more.
            let is_deep = it.term_bytes > 0
                && lanes < WARP
                && steps == JAMMED.1
                && trips >= u64::from(32 * steps * lanes);
            Some(Shareable { steps: (steps << u32::from(is_deep)).min(fitting), ..*it })
        });
        each.collect()
    }

    /// Whether a loop whose length only the data tell walks along rows, rather than down columns.
    fn walks_rows(&self, label: Label) -> bool {
        let is_near = |step: i128| (1..=2 * SECTOR_BYTES as u128).contains(&step.unsigned_abs());
        let (mut rows, mut columns) = (0, 0);
        for access in self.findings.patterns.iter().flatten() {
            let Some(&(_, step)) = access.loop_steps.iter().find(|it| it.0 == label) else {
                continue;
            };
            rows += usize::from(is_near(step));
            columns += usize::from(
                step != 0 && !is_near(step) && access.byte_steps.iter().any(|&it| is_near(it)),
            );
        }
        self.findings.loops[&label].is_open_ended && rows > columns
    }

    /// The heaviest loop over uneven rows whose steps a block can deal out.
    fn balanced(&self, scratch: &mut Program) -> Option<SharedLoop> {
        let (nest, mut loops) = (&self.program.nest, self.shareable(scratch, false));
        loops.retain(|it| self.walks_rows(it.label));
        loops.sort_by_key(|it| std::cmp::Reverse(self.findings.loops[&it.label].work));
        let found = loops.into_iter().find(|it| {
            let mut body = nest.body.clone();
            let Some(at) = bring_to_top(&mut body, it.label, nest.label) else { return false };
            let mut own = flow::declared(&body[..at]);
            own.extend(
                nest.levels
                    .iter()
                    .flat_map(|it| flow::declared(&it.inside).into_iter().chain([it.counter])),
            );
            let handed =
                flow::used(body[at].blocks()[0]).into_iter().filter(|var| own.contains(var));
            handed.map(|var| self.program.vars[var].ty.size()).sum::<usize>() <= MAX_HANDED_BYTES
                && !any_stmt(
                    &body[..at],
                    &|stmt| matches!(stmt, Stmt::Break(to) if *to == nest.label),
                )
        })?;
        let room =
            STATIC_SHARED_BYTES / 2 / u64::from(BALANCING_THREADS[0]) / found.term_bytes.max(1);
        let steps =
            steps_at_once(found.parallel, u64::MAX >> 1, WARP).min(1 << room.checked_ilog2()?);
        Some(SharedLoop { label: found.label, steps })
    }

    /// Each way to share, with its cycles. Without any, the launch takes `alone`.
    pub(super) fn options(&self, alone: f64) -> Vec<(Sharing, f64)> {
        let (program, findings) = (self.program, self.findings);
        let mut scratch = program.clone();
        let all = self.shareable(&mut scratch, true);
        let mut sets = [true, false]
            .map(|outermost| {
                let mut chosen = Vec::new();
                Self::select(&all, &program.nest.body, outermost, &mut chosen);
                chosen
            })
            .to_vec();
        sets.dedup_by(|a, b| a.iter().map(|it| it.label).eq(b.iter().map(|it| it.label)));
        sets.retain(|set| !set.is_empty());

        let cells = findings.iterations().unwrap_or(self.target.resident_threads());
        let is_ragged = findings.extents.contains(&None);
        let balanced = self.balanced(&mut scratch).filter(|_| !is_ragged);
        let filling = (self.target.resident_threads() / 2 / cells.max(1))
            .next_power_of_two()
            .min(WARP.into());
        let guess = |gains: bool| alone * if gains { GUESSED.0 } else { GUESSED.1 };
        // A step that searches waits for its own loads, whichever thread makes it.
        let searches = |label: Label| {
            let is_search = |stmt: &Stmt| matches!(stmt, Stmt::Loop(..));
            any_stmt(&program.nest.body, &|stmt| {
                stmt.label() == Some(label) && any_stmt(std::slice::from_ref(stmt), &is_search)
            })
        };
        let mut options = Vec::new();
        if let Some(inner) = balanced {
            let cycles = guess(cells >= MIN_BALANCED_CELLS && !searches(inner.label));
            options.extend(
                BALANCING_THREADS.map(|threads| (Sharing::Balanced { threads, inner }, cycles)),
            );
        }
        // A tree combines the terms of a warp at a time.
        let is_ordered = program.reductions.iter().any(|it| program.is_ordered(it));
        for (set, lanes) in sets.iter().flat_map(|set| GROUPS.map(|lanes| (set, lanes))) {
            let Some(set) = self.sized(set, lanes).filter(|_| lanes <= WARP || !is_ordered) else {
                continue;
            };
            let cycles = match set.iter().any(|it| findings.loops[&it.label].is_open_ended) {
                true => guess(cells < MIN_BALANCED_CELLS && u64::from(lanes) == filling),
                false => cycles(program, findings, self.target, lanes, &set),
            };
            let loops =
                set.iter().map(|it| SharedLoop { label: it.label, steps: it.steps }).collect();
            options.push((Sharing::Groups { lanes, loops }, cycles));
        }
        options
    }
}
