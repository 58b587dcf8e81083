//! Which loop runs along neighbouring threads, and how many points each thread takes.

use super::{Chooser, LIGHT_WORK};
use crate::{
    analysis::AccessPattern,
    program::{Expr, Stmt, any_stmt},
    schedule::{Coarsen, Mapping, Stages},
    target::{PACK_BYTES, SECTOR_BYTES},
};

/// With this many accesses in an inner loop, one point keeps memory busy.
const BUSY_TRIPS: u64 = 8;

/// An access that a thread can make for all its points at once.
type Staged<'a> = (&'a Expr, &'a AccessPattern);

impl Chooser<'_> {
    /// Puts the loop along which most accesses move by one element on neighbouring threads.
    pub(super) fn order_loops(&mut self) {
        let cost = |level: &usize| {
            let each = self.patterns().map(|pattern| {
                let bytes = pattern.byte_steps[*level].unsigned_abs();
                // Neighbours that store to one place do not exist, so a still store is no gain.
                let apart = match bytes {
                    0 if pattern.stores && !pattern.gathers => 128,
                    _ => bytes.min(128),
                };
                apart * u128::from(pattern.trips) * if pattern.stores { 2 } else { 1 }
            });
            let stride = self
                .patterns()
                .filter(|pattern| pattern.stores)
                .map(|pattern| pattern.byte_steps[*level].unsigned_abs())
                .max();
            // A loop that no access follows cannot make one coalesce.
            let followed = self.patterns().any(|pattern| pattern.byte_steps[*level] != 0);
            (!followed, each.sum::<u128>(), stride)
        };
        let mut order = self.schedule.order.clone();
        if self
            .patterns()
            .all(|pattern| pattern.byte_steps.iter().any(|&step| step != 0) || !pattern.stores)
        {
            let fastest = order.iter().copied().min_by_key(cost).unwrap_or_default();
            order.sort_by_key(|level| {
                (*level != fastest, cost(level).2.filter(|&stride| stride > 0))
            });
        }
        self.schedule.order = order;
    }

    /// The position of an access's first element, in elements from address zero.
    fn position(&self, pattern: &AccessPattern) -> Option<i128> {
        let array = &self.program.arrays[pattern.array];
        let (address, size) =
            (i128::from(self.word(array.pointer?)? as u64), array.element.size() as i128);
        (pattern.regular && (size as u64).is_power_of_two() && address % size == 0)
            .then(|| address / size + pattern.first)
    }

    /// How far past a multiple of `unit` elements an access's rows along a loop start, if all agree.
    fn misalignment(&self, pattern: &AccessPattern, along: usize, unit: u64) -> Option<u64> {
        let agree = pattern.steps.iter().enumerate().all(|(level, &step)| {
            if level == along { step == 1 } else { step % i128::from(unit) == 0 }
        });
        self.position(pattern)
            .filter(|_| agree)
            .map(|position| position.rem_euclid(unit.into()) as u64)
    }

    /// The loop, other than the fastest, along which a thread could use most loads again.
    pub(super) fn reuse(&self) -> Option<(usize, bool)> {
        let loads: Vec<&AccessPattern> =
            self.patterns().filter(|pattern| !pattern.stores && pattern.regular).collect();
        let fastest = self.schedule.order[0];
        let is_window = self.schedule.is_window();
        let scored = self.schedule.order[1..]
            .iter()
            .filter(|&&level| self.extents[level] >= 4)
            .map(|&level| {
                let still = loads
                    .iter()
                    .filter(|load| load.steps[level] == 0 && load.steps[fastest] != 0)
                    .count();
                let follows = |load: &&&AccessPattern| {
                    load.steps[level] != 0
                        && loads.iter().any(|next| {
                            (next.array, &next.steps, next.first)
                                == (load.array, &load.steps, load.first + load.steps[level])
                        })
                };
                let slides = self.patterns().filter(|load| is_window && load.slides(level)).count();
                (still + loads.iter().filter(follows).count() + slides, level, still > 0)
            });
        scored.filter(|it| it.0 > 0).max_by_key(|it| it.0).map(|(_, level, still)| (level, still))
    }

    /// Gives each thread several points where that pays, and returns the peel that aligns the warps.
    pub(super) fn share_points(&mut self) -> u64 {
        let (nest, schedule) = (&self.program.nest, &self.schedule);
        let is_plain = |stmt: &Stmt| matches!(stmt, Stmt::Let(_, Some(value)) if !value.loads());
        let header_is_plain = nest
            .levels
            .iter()
            .all(|level| level.inside.iter().all(is_plain) && !level.count.loads());
        let is_light = self.findings.work <= LIGHT_WORK
            && self.patterns().all(|it| it.trips < BUSY_TRIPS || it.steps[schedule.order[0]] == 0)
            && !any_stmt(&nest.body, &|stmt| match stmt {
                Stmt::For(it) => it.end.minus(&it.start).constant().is_none(),
                Stmt::Atomic { place, .. } => !self.is_quick(place),
                other => matches!(other, Stmt::Loop(..)),
            });
        let mapping = schedule.mapping;
        if !header_is_plain {
            self.note("one point a thread: the heads of its loops read data or can panic");
            return 0;
        }
        let is_window = self.unroll_window();
        if let Mapping::Tree { .. } = mapping {
            let points = self.points_of_tree().filter(|_| is_light);
            points.into_iter().for_each(|points| self.coarsen(points, 0));
            return 0;
        }
        if mapping == Mapping::Line && !is_window && self.register_tile() {
            return 0;
        }
        if is_light || is_window && self.reuse().is_some() {
            let Some((points, peel)) = self.best_points() else {
                self.note("one point a thread: no access is contiguous and aligned, and no load is used again");
                return 0;
            };
            self.coarsen(points, peel);
            return peel;
        }
        self.note("one point a thread: the body is long, or has long loops or atomics");
        0
    }

    /// Points along a loop that lets them share loads.
    fn reusing_points(&self) -> Option<Coarsen> {
        let (level, still) = self.reuse()?;
        // Each point holds its neighbours in registers, and beyond 32 fewer threads fit.
        let is_lean = still && self.patterns().count() <= 12;
        let most = if is_lean || self.schedule.is_window() { 8 } else { 5 };
        let waste = |&points: &u32| {
            self.extents[level].next_multiple_of(points.into()) * 64 / self.extents[level]
        };
        let points = [8, 5, 4].into_iter().filter(|&points| points <= most).min_by_key(waste)?;
        Some(Coarsen { level, points, packs: Vec::new() })
    }

    /// Points along a loop whose accesses lie `peel` past a multiple of `points`, in packs if they do.
    fn packed_points(&self, staged: &[Staged], level: usize, points: u64, peel: u64) -> Coarsen {
        let aligned = staged.iter().filter(|(access, pattern)| {
            access.ty.size() as u64 * points <= SECTOR_BYTES
                && self.misalignment(pattern, level, points) == Some(peel)
        });
        let packs = aligned.filter_map(|(access, _)| access.access().map(|it| it.id)).collect();
        Coarsen { level, points: points as u32, packs }
    }

    /// Points along the rows of an array that neighbouring threads read across, as in a transposition.
    fn crossing_points(&self, staged: &[Staged]) -> Option<Coarsen> {
        let (&fastest, others) = self.schedule.order.split_first()?;
        staged.iter().filter(|_| self.findings.triangles.is_empty()).find_map(
            |(access, pattern)| {
                let size = access.ty.size() as u64;
                let is_along =
                    |&&level: &&usize| pattern.steps[level] == 1 && self.extents[level] >= 32;
                let crosses =
                    pattern.steps[fastest].unsigned_abs() * u128::from(size) >= SECTOR_BYTES.into();
                let level =
                    others.iter().find(is_along).filter(|_| crosses && size.is_power_of_two())?;
                (size <= PACK_BYTES)
                    .then(|| self.packed_points(staged, *level, (SECTOR_BYTES / size).min(8), 0))
            },
        )
    }

    fn staged<'s>(&'s self, stages: &'s Stages) -> Vec<Staged<'s>> {
        let pattern = |access: &Expr| self.findings.patterns[access.access()?.id].as_ref();
        let accesses = stages.stores.iter().chain(&stages.loads);
        accesses.filter_map(|it| Some((it, pattern(it)?))).collect()
    }

    /// Neighbouring points that make a whole branch of the tree of a reduction.
    fn points_of_tree(&self) -> Option<Coarsen> {
        let stages = Stages::of_points(self.program, &self.program.nest.body);
        let (staged, level) = (self.staged(&stages), self.schedule.order[0]);
        let moving = staged.iter().filter(|(_, pattern)| pattern.steps[level] == 1);
        let widest = moving.map(|(access, _)| access.ty.size() as u64).max().unwrap_or(8);
        // Stores leave sectors half full unless neighbouring threads fill them in one instruction.
        let stores = self.patterns().any(|it| it.stores);
        let bytes = if stores { PACK_BYTES } else { SECTOR_BYTES };
        let points = 1 << (bytes / widest.max(1)).min(8).checked_ilog2()?;
        let points =
            if level == 0 { points } else { points.min(1 << self.extents[level].trailing_zeros()) };
        let points = self.packed_points(&staged, level, points, 0);
        let held: usize = self.program.reductions.iter().map(|it| it.ty.size()).sum();
        let is_lean = self.choice.run == 1 && held as u64 <= 2 * SECTOR_BYTES;
        (points.points > 1 && is_lean && (!stores || !points.packs.is_empty())).then_some(points)
    }

    /// The best points for a short body, and the peel that aligns its warps or packs.
    fn best_points(&self) -> Option<(Coarsen, u64)> {
        let stages = Stages::of_points(self.program, &self.program.nest.body);
        let (order, is_box) = (&self.schedule.order, self.findings.triangles.is_empty());
        let staged = self.staged(&stages);
        let moving = staged.iter().filter(|(_, pattern)| pattern.steps[order[0]] == 1);
        let widest = moving.clone().map(|(access, _)| access.ty.size() as u64).max();
        let main = moving.clone().next();
        let warp_peel = main.and_then(|(access, pattern)| {
            self.misalignment(pattern, order[0], (128 / access.ty.size() as u64).min(32))
        });
        let in_rows = |tile| (tile, warp_peel.filter(|_| is_box).unwrap_or(0));
        let in_packs = || {
            let width = (PACK_BYTES / widest?).min(8);
            (width > 1 && self.extents[order[0]] >= 8 * width).then_some(())?;
            let peel = self.misalignment(main?.1, order[0], width)?;
            Some((self.packed_points(&staged, order[0], width, peel), peel))
        };
        let loaded_together = || {
            let level = *order.get(1).filter(|&&level| self.extents[level] >= 32)?;
            (is_box && !stages.loads.is_empty()).then(|| Coarsen {
                level,
                points: 4,
                packs: Vec::new(),
            })
        };
        let shared = self.reusing_points().or_else(|| self.crossing_points(&staged)).map(in_rows);
        shared.or_else(in_packs).or_else(|| loaded_together().map(in_rows))
    }

    fn coarsen(&mut self, tile: Coarsen, peel: u64) {
        let how = if tile.packs.is_empty() { "loaded together" } else { "in 16-byte accesses" };
        let (level, points) = (tile.level, tile.points);
        self.note(format!("{points} points of `{}` a thread, {how}", self.loop_name(level)));
        self.extents[self.schedule.order[0]] += peel;
        self.extents[level] = self.extents[level].div_ceil(points.into());
        self.schedule.coarsen = Some(tile);
    }
}
