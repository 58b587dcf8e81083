//! Which loop runs along neighbouring threads, and how many points each thread takes.

use super::{Chooser, LIGHT_WORK, PACK};
use crate::{
    analysis::Motion,
    program::{Expr, Stmt, any_stmt},
    schedule::{Mapping, Stages, Tile},
};

/// The least bytes that memory hands to a thread.
const SECTOR: u64 = 32;
/// With this many accesses in an inner loop, one point keeps memory busy.
const BUSY_TRIPS: u64 = 8;

/// An access that a thread can make for all its points at once.
type Staged<'a> = (&'a Expr, &'a Motion);

impl Chooser<'_> {
    /// Puts the loop along which most accesses move by one element on neighbouring threads.
    pub(super) fn order_loops(&mut self) {
        let cost = |level: &usize| {
            let each = self.motions().map(|motion| {
                let bytes = motion.steps[*level]
                    .unsigned_abs()
                    .saturating_mul(self.program.arrays[motion.array].element.size() as u128);
                // Neighbours that store to one place do not exist, so a still store is no gain.
                let apart = if bytes == 0 && motion.stores { 128 } else { bytes.min(128) };
                apart * u128::from(motion.trips) * if motion.stores { 2 } else { 1 }
            });
            let stride = self
                .motions()
                .filter(|motion| motion.stores)
                .map(|motion| motion.steps[*level].unsigned_abs())
                .max();
            // A loop that no access follows cannot make one coalesce.
            let followed = self.motions().any(|motion| motion.steps[*level] != 0);
            (!followed, each.sum::<u128>(), stride)
        };
        let mut order = self.schedule.variant.order.clone();
        if self.motions().all(|motion| motion.steps.iter().any(|&step| step != 0) || !motion.stores)
        {
            let fastest = order.iter().copied().min_by_key(cost).unwrap_or_default();
            order.sort_by_key(|level| {
                (*level != fastest, cost(level).2.filter(|&stride| stride > 0))
            });
        }
        self.schedule.variant.order = order;
    }

    /// The position of an access's first element, in elements from address zero.
    fn position(&self, motion: &Motion) -> Option<i128> {
        let array = &self.program.arrays[motion.array];
        let (address, size) =
            (i128::from(self.word(array.pointer?)? as u64), array.element.size() as i128);
        (motion.regular && (size as u64).is_power_of_two() && address % size == 0)
            .then(|| address / size + motion.first)
    }

    /// How far past a multiple of `unit` elements an access's rows along a loop start, if all agree.
    fn misalignment(&self, motion: &Motion, along: usize, unit: u64) -> Option<u64> {
        let agree = motion.steps.iter().enumerate().all(|(level, &step)| {
            if level == along { step == 1 } else { step % i128::from(unit) == 0 }
        });
        self.position(motion)
            .filter(|_| agree)
            .map(|position| position.rem_euclid(unit.into()) as u64)
    }

    /// The loop, other than the fastest, along which a thread could use most loads again.
    pub(super) fn reuse(&self) -> Option<(usize, bool)> {
        let loads: Vec<&Motion> =
            self.motions().filter(|motion| !motion.stores && motion.regular).collect();
        let fastest = self.schedule.variant.order[0];
        let is_window = self.schedule.variant.is_window();
        let scored = self.schedule.variant.order[1..]
            .iter()
            .filter(|&&level| self.extents[level] >= 4)
            .map(|&level| {
                let still = loads
                    .iter()
                    .filter(|load| load.steps[level] == 0 && load.steps[fastest] != 0)
                    .count();
                let follows = |load: &&&Motion| {
                    load.steps[level] != 0
                        && loads.iter().any(|next| {
                            (next.array, &next.steps, next.first)
                                == (load.array, &load.steps, load.first + load.steps[level])
                        })
                };
                let slides = self.motions().filter(|load| is_window && load.slides(level)).count();
                (still + loads.iter().filter(follows).count() + slides, level, still > 0)
            });
        scored.filter(|it| it.0 > 0).max_by_key(|it| it.0).map(|(_, level, still)| (level, still))
    }

    /// Gives each thread several points where that pays, and returns the lead that aligns the warps.
    pub(super) fn share_points(&mut self) -> u64 {
        let (nest, variant) = (&self.program.nest, &self.schedule.variant);
        let is_plain = |stmt: &Stmt| matches!(stmt, Stmt::Let(_, Some(value)) if !value.loads());
        let header_is_plain = nest
            .levels
            .iter()
            .all(|level| level.inside.iter().all(is_plain) && !level.count.loads());
        let is_light = self.findings.work <= LIGHT_WORK
            && self.motions().all(|it| it.trips < BUSY_TRIPS || it.steps[variant.order[0]] == 0)
            && !any_stmt(&nest.body, &|stmt| match stmt {
                Stmt::For(it) => it.end.minus(&it.start).constant().is_none(),
                other => matches!(other, Stmt::Loop(..) | Stmt::Atomic { .. }),
            });
        let may_patch = variant.mapping == Mapping::Line && self.request.block.is_none();
        if !header_is_plain {
            self.note("one point a thread: the heads of its loops read data or can panic");
            return 0;
        }
        let is_window = self.unroll_window();
        if may_patch && !is_window && self.patch() {
            return 0;
        }
        if is_light || is_window && self.reuse().is_some() {
            return self.tile();
        }
        self.note("one point a thread: the body is long, or has long loops or atomics");
        0
    }

    /// Points along a loop that lets them share loads.
    fn reusing_tile(&self) -> Option<Tile> {
        let (level, still) = self.reuse()?;
        // Each point holds its neighbours in registers, and beyond 32 fewer threads fit.
        let is_lean = still && self.motions().count() <= 12;
        let most = if is_lean || self.schedule.variant.is_window() { 8 } else { 5 };
        let waste = |&points: &u32| {
            self.extents[level].next_multiple_of(points.into()) * 64 / self.extents[level]
        };
        let points = [8, 5, 4].into_iter().filter(|&points| points <= most).min_by_key(waste)?;
        Some(Tile { level, points, packs: Vec::new() })
    }

    /// Points along a loop whose accesses lie `lead` past a multiple of `points`, in packs if they do.
    fn packed_tile(&self, staged: &[Staged], level: usize, points: u64, lead: u64) -> Tile {
        let aligned = staged.iter().filter(|(access, motion)| {
            access.ty.size() as u64 * points <= SECTOR
                && self.misalignment(motion, level, points) == Some(lead)
        });
        let packs = aligned.filter_map(|(access, _)| access.access().map(|it| it.id)).collect();
        Tile { level, points: points as u32, packs }
    }

    /// Points along the rows of an array that neighbouring threads read across, as in a transposition.
    fn crossing_tile(&self, staged: &[Staged]) -> Option<Tile> {
        let (&fastest, others) = self.schedule.variant.order.split_first()?;
        staged.iter().filter(|_| self.findings.triangles.is_empty()).find_map(|(access, motion)| {
            let size = access.ty.size() as u64;
            let is_along = |&&level: &&usize| motion.steps[level] == 1 && self.extents[level] >= 32;
            let crosses = motion.steps[fastest].unsigned_abs() * u128::from(size) >= SECTOR.into();
            let level =
                others.iter().find(is_along).filter(|_| crosses && size.is_power_of_two())?;
            (size <= PACK).then(|| self.packed_tile(staged, *level, (SECTOR / size).min(8), 0))
        })
    }

    /// The best tile for a short body, and the lead that aligns its warps or packs.
    fn best_tile(&self) -> Option<(Tile, u64)> {
        let stages = Stages::of_tile(&self.program, &self.program.nest.body);
        let (order, is_box) = (&self.schedule.variant.order, self.findings.triangles.is_empty());
        let motion = |access: &Expr| self.findings.motions[access.access()?.id].as_ref();
        let accesses = stages.stores.iter().chain(&stages.loads);
        let staged: Vec<Staged> = accesses.filter_map(|it| Some((it, motion(it)?))).collect();
        let moving = staged.iter().filter(|(_, motion)| motion.steps[order[0]] == 1);
        let widest = moving.clone().map(|(access, _)| access.ty.size() as u64).max();
        let main = moving.clone().next();
        let warp_lead = main.and_then(|(access, motion)| {
            self.misalignment(motion, order[0], (128 / access.ty.size() as u64).min(32))
        });
        let in_rows = |tile| (tile, warp_lead.filter(|_| is_box).unwrap_or(0));
        let in_packs = || {
            let width = (PACK / widest?).min(8);
            (width > 1 && self.extents[order[0]] >= 8 * width).then_some(())?;
            let lead = self.misalignment(main?.1, order[0], width)?;
            Some((self.packed_tile(&staged, order[0], width, lead), lead))
        };
        let loaded_together = || {
            let level = *order.get(1).filter(|&&level| self.extents[level] >= 32)?;
            (is_box && !stages.loads.is_empty()).then(|| Tile {
                level,
                points: 4,
                packs: Vec::new(),
            })
        };
        let shared = self.reusing_tile().or_else(|| self.crossing_tile(&staged)).map(in_rows);
        shared.or_else(in_packs).or_else(|| loaded_together().map(in_rows))
    }

    fn tile(&mut self) -> u64 {
        let Some((tile, lead)) = self.best_tile() else {
            self.note("one point a thread: no access is contiguous and aligned, and no load is used again");
            return 0;
        };
        let how = if tile.packs.is_empty() { "loaded together" } else { "in 16-byte accesses" };
        let (level, points) = (tile.level, tile.points);
        self.note(format!("{points} points of `{}` a thread, {how}", self.loop_name(level)));
        self.extents[self.schedule.variant.order[0]] += lead;
        self.extents[level] = self.extents[level].div_ceil(points.into());
        (self.schedule.variant.tile, self.schedule.variant.lead) = (Some(tile), lead > 0);
        lead
    }
}
