//! The shapes of the grid and of its blocks.

use super::{Chooser, LIGHT_WORK, MAX_SCRATCH};
use crate::{
    schedule::{ImplicitArg, Mapping, Privatised, SCAN_CELLS, SCAN_THREADS, Sharing},
    target::{STATIC_SHARED_BYTES, Target, WARP},
};

/// A warp that takes several chunks needs a second accumulator, for which a larger one leaves no memory.
const MAX_STACKED_BYTES: usize = 4096;

/// The shapes of a grid and of its blocks.
type Geometry = ([u32; 3], [u32; 3]);

impl Chooser<'_> {
    /// Passes the extents that take the counters of `levels`, the fastest first, off the number of a cell.
    fn add_extents(&mut self, levels: &[usize]) {
        let is_plain = self.schedule.coarsen.is_none()
            && self.schedule.register_tile.is_none()
            && !matches!(self.schedule.sharing, Some(Sharing::Balanced { .. }));
        for &level in levels.iter().rev().skip(1) {
            let count = self.program.nest.levels[level].count.constant();
            if !is_plain || count != Some(self.extents[level].into()) {
                self.add(ImplicitArg::Extent(level), self.extents[level]);
            }
        }
    }

    /// The blocks of a tree, of which there are at most `most`, and the chunks that each warp then takes.
    fn tree(&mut self, most: u64, is_open_ended: bool) -> u64 {
        let in_a_chunk = u64::from(self.schedule.threads / self.schedule.lanes()) * self.choice.run;
        if self.choice.run > 1 {
            self.add(ImplicitArg::Run, self.choice.run);
        }
        if let Some(refill) = self.schedule.refill {
            return self.cells().div_ceil(in_a_chunk * u64::from(refill.share));
        }
        if is_open_ended {
            self.add(ImplicitArg::Cells, self.cells());
            return most;
        }
        if !self.program.appends.is_empty() {
            self.add(ImplicitArg::Cells, self.cells());
        }
        if self.program.reductions.iter().any(|it| it.ty.size() > MAX_STACKED_BYTES) {
            return self.cells().div_ceil(in_a_chunk);
        }
        let most = if self.choice.is_eager { most.min(3) } else { most };
        let chunks = self.cells().div_ceil(in_a_chunk).div_ceil(most).next_power_of_two();
        self.add(ImplicitArg::Chunks, chunks);
        self.cells().div_ceil(in_a_chunk * chunks)
    }

    /// Lays the cells out in a line.
    pub(super) fn line(&mut self, scratch: u64) -> Geometry {
        let schedule = &mut self.schedule;
        schedule.threads = match schedule.mapping {
            Mapping::Scan => SCAN_THREADS,
            Mapping::Serial => WARP,
            Mapping::Tree { .. } => schedule.threads.max(WARP).next_power_of_two(),
            Mapping::Line if schedule.sharing.is_none() => schedule.threads,
            _ => schedule.threads.next_multiple_of(WARP),
        };
        let (mapping, threads, mut order) =
            (schedule.mapping, u64::from(schedule.threads), schedule.order.clone());
        let needed = (self.cells() * u64::from(self.schedule.lanes())).div_ceil(threads);
        // Heavy iterations differ in length, and rows of points need so many registers that fewer
        // blocks fit. More blocks than fit at once even both out, as they do a tree's uneven count.
        let has_rows = self.schedule.coarsen.as_ref().is_some_and(|it| it.level != order[0]);
        let resident = self.request.target.resident_blocks(threads);
        // In a short launch, though, it shows that each block of a tree waits to hand in its share.
        let is_long_tree = matches!(mapping, Mapping::Tree { .. }) && needed > 8 * resident;
        let is_uneven = self.findings.work > LIGHT_WORK || has_rows || is_long_tree;
        let fixed =
            resident * if is_uneven && scratch == 0 && self.choice.run == 1 { 4 } else { 1 };
        // Each block adds up its copies, and large ones leave room for few blocks.
        let copied: u64 = self.schedule.privatised.iter().map(Privatised::bytes).sum();
        let Target { multiprocessors, shared_bytes } = self.request.target;
        let fitting = u64::from(multiprocessors) * (u64::from(shared_bytes) / copied.max(1)).max(1);
        let fixed =
            fixed.min(if copied > STATIC_SHARED_BYTES { resident.min(fitting) } else { fitting });
        let fixed = fixed.min((MAX_SCRATCH.1 / scratch.max(1) / threads).max(1));
        let blocks = match mapping {
            Mapping::Serial => 1,
            Mapping::Scan => needed.div_ceil(SCAN_CELLS.into()),
            Mapping::Ragged { .. } => fixed,
            Mapping::Looped => needed.min(fixed),
            Mapping::Tree { is_open_ended } => self.tree(fixed, is_open_ended),
            _ => needed,
        };
        order.retain(|&level| level < self.extents.len().min(self.schedule.depth));
        self.add_extents(&order);
        match mapping {
            Mapping::Line if self.program.counts_pushes => {
                self.add(ImplicitArg::Cells, self.cells())
            }
            Mapping::Line | Mapping::Tree { .. } => {}
            // The threads of a block that deals out steps must all make the same rounds.
            Mapping::Looped if self.schedule.sharing.is_some() => {
                self.add(ImplicitArg::Cells, self.cells().next_multiple_of(threads))
            }
            _ => self.add(ImplicitArg::Cells, self.cells()),
        }
        ([blocks as u32, 1, 1], [threads as u32, 1, 1])
    }

    /// Lays the cells out in a grid of two-dimensional blocks, if they fit one, so that no thread divides.
    pub(super) fn grid(&mut self, asked: Option<[u32; 3]>, peel: u64) -> Option<Geometry> {
        let schedule = self.schedule.clone();
        let [across, down, ref rest @ ..] = schedule.order[..] else { return None };
        let (mut width, mut height) = (self.extents[across], self.extents[down]);
        let points = |level| {
            schedule
                .coarsen
                .as_ref()
                .filter(|tile| tile.level == level)
                .map_or(1, |tile| i128::from(tile.points))
        };
        let fold = self
            .findings
            .triangles
            .iter()
            .filter(|it| (it.inner, it.outer) == (across, down) && points(down) == 1 && peel == 0)
            .find_map(|triangle| {
                let pair = 2 * triangle.base
                    + triangle.slope * (i128::from(height) - 1)
                    + 2 * (points(across) - 1);
                let folded =
                    u64::try_from(pair / points(across)).ok()?.max(width).next_multiple_of(32);
                (10 * folded * height.div_ceil(2) <= 7 * width * height && self.assumptions.narrow)
                    .then_some((*triangle, folded))
            });
        if let Some((_, folded)) = fold {
            (width, height) = (folded, height.div_ceil(2));
        }
        let shape = asked.map_or_else(
            || {
                let fits = |x: &u64| {
                    self.choice.is_eager && *x == 32
                        || width.next_multiple_of(*x) * 16 <= width * 17
                };
                // The rows of a squarer block find more of their neighbours in the cache.
                let widest =
                    if matches!(self.reuse(), Some((_, false))) { 64 } else { schedule.threads };
                [128, 64, 32]
                    .into_iter()
                    .filter(|&x| x <= widest.min(schedule.threads).into())
                    .find(fits)
                    .map(|x| [x, u64::from(schedule.threads) / x])
            },
            |[x, y, z]| Some([x, y * z].map(u64::from)),
        );
        let is_forced = asked.is_some() || self.choice.is_eager;
        let [x, y] =
            shape.filter(|[_, y]| is_forced || height.next_multiple_of(*y) * 8 <= height * 9)?;
        let depth: u64 = rest.iter().map(|&level| self.extents[level]).product();
        let third_first =
            matches!((rest, self.reuse()), ([only], Some((level, true))) if *only == level);
        let grid = if third_first {
            [depth, width.div_ceil(x), height.div_ceil(y)]
        } else {
            [width.div_ceil(x), height.div_ceil(y), depth]
        };
        if grid[0] >= 1 << 31 || grid[1].max(grid[2]) > 65535 {
            return None;
        }
        self.schedule.mapping = Mapping::Grid { third_first, folded: fold.is_some() };
        self.add_extents(rest);
        if let Some((triangle, folded)) = fold {
            let values = [self.extents[down], triangle.base as u64, triangle.slope as u64, folded];
            self.implicit.extend(
                [
                    ImplicitArg::FoldRows,
                    ImplicitArg::FoldBase,
                    ImplicitArg::FoldSlope,
                    ImplicitArg::FoldWidth,
                ]
                .into_iter()
                .zip(values),
            );
            self.note(format!(
                "the triangle of `{}` and `{}` is folded into a rectangle",
                self.loop_name(down),
                self.loop_name(across)
            ));
        }
        Some((grid.map(|axis| axis as u32), [x as u32, y as u32, 1]))
    }
}
