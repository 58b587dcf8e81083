//! Whether the threads of a stencil march along the slowest loop, and with how many points each.

use super::Chooser;
use crate::{
    analysis::MANY_ITERATIONS,
    program::{For, flow},
    schedule::{
        March, Unrolled,
        cost::weight,
        stencil::{Stencil, Tap},
    },
    target::{PACK_BYTES, WARP},
};
use std::collections::HashSet;

/// The greatest [`weight`] of a point, and the most bytes that it loads.
const MAX_WEIGHT: u64 = 4096;
const MAX_BYTES: usize = 256;
/// From this many loads a point on, the cache is slower than memory.
const MANY_LOADS: usize = 7;
/// The fewest of those that the column must spare.
const MANY_CARRIED: usize = 2;
/// The packs of more arrays leave too few registers.
const FEW_ARRAYS: usize = 4;

impl Chooser<'_> {
    /// Whether all but the constant and the fastest counter move an access by whole packs of `points`.
    fn keeps_alignment(&self, stencil: &Stencil, tap: &Tap, points: u32) -> bool {
        let value = |atom: &usize| {
            let atom = &stencil.atoms[*atom];
            atom.as_var().filter(|_| atom.ty.size() == 8).and_then(|it| self.word(it)).unwrap_or(1)
        };
        let pointer = tap.place.access().and_then(|it| self.program.arrays[it.array].pointer);
        let bytes = tap.place.ty.size() as i64 * i64::from(points);
        pointer.and_then(|it| self.word(it)).is_some_and(|address| address % bytes == 0)
            && tap.offset.0.iter().all(|(atoms, &factor)| {
                let multiple = atoms.iter().map(value).fold(factor, i64::wrapping_mul);
                matches!(atoms[..], [] | [0]) || multiple % i64::from(points) == 0
            })
    }

    /// Sets the march. Returns the shape of a block, and about the time over that without it.
    pub(super) fn march(&mut self, steps: u32) -> Option<([u32; 2], f64)> {
        let (nest, order) = (&self.program.nest, &self.schedule.order);
        let levels = [order[0], *order.last()?];
        let moving = HashSet::from(levels.map(|level| nest.levels[level].counter));
        let moving = flow::dependents(nest.blocks(), moving);
        // A size that drifts can change while the plan stays, and the alignment with it.
        if !self.findings.drifts.is_empty()
            || self.patterns().filter(|it| !it.stores).map(|it| it.trips).sum::<u64>() < 3
            || weight(&nest.body, &|it| self.steps(it)) > MAX_WEIGHT
            || nest.levels.iter().any(|level| flow::mentions(&level.count, &moving))
        {
            return None;
        }
        let mut program = self.program.clone();
        let stencil = Stencil::of(&mut program, levels, &self.assumptions, &|it| self.steps(it))?;
        let is_carried = |tap: &&Tap| {
            let ahead = tap.offset.plus(&tap.slope);
            let is_ahead = |it: &Tap| it.place.access() == tap.place.access() && it.offset == ahead;
            ahead != tap.offset && stencil.loads.iter().any(is_ahead)
        };
        let carried = stencil.loads.iter().filter(is_carried).count();
        let bytes: usize = stencil.loads.iter().map(|it| it.place.ty.size()).sum();
        (carried > 0 && bytes <= MAX_BYTES).then_some(())?;

        let taps = || stencil.loads.iter().chain(&stencil.stores);
        let widest = taps().map(|it| it.place.ty.size() as u64).max()?;
        let points = [4, 2, 1].into_iter().find(|&points| {
            widest * u64::from(points) <= PACK_BYTES
                && taps().all(|tap| self.keeps_alignment(&stencil, tap, points))
        })?;
        let peel = stencil.stores.first()?.offset.constant_term().rem_euclid(points.into()) as u32;
        let threads = match self.request.block {
            Some([x, y, z]) => [x, y * z],
            None if order.len() == 2 => [128, 1],
            None => [WARP, 4],
        };

        let whole = |it: &For| Unrolled { label: it.label, steps: self.steps(it), whole: true };
        self.schedule.unrolled = self.inner_loops().into_iter().map(whole).collect();
        // The launches of a smaller loop share a schedule, wherever their arrays lie.
        let is_large = self.cells() >= MANY_ITERATIONS;
        let across = (self.extents[levels[0]] + u64::from(peel)).div_ceil(points.into());
        self.extents[levels[0]] = across;
        self.extents[levels[1]] = self.extents[levels[1]].div_ceil(steps.into());
        let waste = across.next_multiple_of(threads[0].into()) as f64 / across as f64;
        let fills = is_large && self.cells() >= self.request.target.resident_threads() / 2;
        let arrays: HashSet<_> = taps().filter_map(|it| Some(it.place.access()?.array)).collect();
        let surely_pays = points == 4
            && carried >= MANY_CARRIED
            && stencil.loads.len() >= MANY_LOADS
            && arrays.len() <= FEW_ARRAYS;
        // Each march starts by loading the whole column.
        let time = if surely_pays { 0.6 } else { 1.1 } * waste * (1.0 + 0.5 / f64::from(steps));
        self.note(format!(
            "each thread marches through {steps} of `{}` with {points} of `{}`, and keeps its column in registers",
            self.loop_name(levels[1]),
            self.loop_name(levels[0])
        ));
        self.schedule.min_blocks = Some((512 / (threads[0] * threads[1])).clamp(1, 8));
        self.schedule.march = Some(March { levels, points, peel, steps });
        Some((threads, if fills && points > 1 { time } else { f64::INFINITY }))
    }
}
