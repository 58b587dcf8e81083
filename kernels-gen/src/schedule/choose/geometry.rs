//! The shapes of the grid and of its blocks.

use super::{Chooser, LIGHT_WORK, MOST_SCRATCH};
use crate::schedule::{Extra, Mapping, SCAN_CELLS, SCAN_THREADS};

impl Chooser<'_> {
    /// Lays the cells out in a line.
    pub(super) fn line(&mut self, lanes: u64, scratch: u64) {
        let variant = &mut self.schedule.variant;
        let cooperative = lanes > 1 || variant.mapping != Mapping::Line;
        variant.threads = match variant.mapping {
            Mapping::Scan => SCAN_THREADS,
            Mapping::Serial => 32,
            _ if cooperative => variant.threads.next_multiple_of(32),
            _ => variant.threads,
        };
        let (mapping, threads, order) =
            (variant.mapping, u64::from(variant.threads), variant.order.clone());
        let needed = (self.cells() * lanes).div_ceil(threads);
        // Heavy iterations differ in length, and rows of points need so many registers that fewer
        // blocks fit. More blocks than fit at once even both out.
        let has_rows =
            self.schedule.variant.tile.as_ref().is_some_and(|tile| tile.level != order[0]);
        let is_uneven = self.findings.work > LIGHT_WORK || has_rows;
        let resident = u64::from(self.request.multiprocessors) * (2048 / threads).min(32);
        let fixed = resident * if is_uneven && scratch == 0 { 4 } else { 1 };
        let fixed = fixed.min((MOST_SCRATCH.1 / scratch.max(1) / threads).max(1));
        let blocks = match mapping {
            Mapping::Serial => 1,
            Mapping::Scan => needed.div_ceil(SCAN_CELLS.into()),
            Mapping::Ragged { .. } => fixed,
            Mapping::Looped => needed.min(fixed),
            _ => needed,
        };
        (self.schedule.grid[0], self.schedule.block[0]) = (blocks as u32, threads as u32);
        let shares_nothing = scratch == 0
            && self.program.reductions.is_empty()
            && self.schedule.variant.tallies.is_empty();
        self.schedule.cells_in_a_block = (matches!(mapping, Mapping::Ragged { .. })
            && shares_nothing)
            .then_some(threads / lanes);
        let boxed: Vec<usize> =
            order.into_iter().filter(|&level| level < self.extents.len()).collect();
        boxed
            .iter()
            .rev()
            .skip(1)
            .for_each(|&level| self.add(Extra::Extent(level), self.extents[level]));
        if mapping != Mapping::Line {
            self.add(Extra::Cells, self.cells());
        }
    }

    /// Lays the cells out in a grid of two-dimensional blocks, if they fit one, so that no thread divides.
    pub(super) fn grid(&mut self, asked: Option<[u32; 3]>, lead: u64) -> bool {
        let variant = self.schedule.variant.clone();
        let [across, down, ref rest @ ..] = variant.order[..] else { return false };
        let (mut width, mut height) = (self.extents[across], self.extents[down]);
        let points = |level| {
            variant
                .tile
                .as_ref()
                .filter(|tile| tile.level == level)
                .map_or(1, |tile| i128::from(tile.points))
        };
        let fold = self
            .findings
            .triangles
            .iter()
            .filter(|it| (it.inner, it.outer) == (across, down) && points(down) == 1 && lead == 0)
            .find_map(|triangle| {
                let pair = 2 * triangle.base
                    + triangle.slope * (i128::from(height) - 1)
                    + 2 * (points(across) - 1);
                let folded =
                    u64::try_from(pair / points(across)).ok()?.max(width).next_multiple_of(32);
                (10 * folded * height.div_ceil(2) <= 7 * width * height && variant.narrow)
                    .then_some((*triangle, folded))
            });
        if let Some((_, folded)) = fold {
            (width, height) = (folded, height.div_ceil(2));
        }
        let shape = asked.map_or_else(
            || {
                let fits = |x: &u64| width.next_multiple_of(*x) * 16 <= width * 17;
                // The rows of a squarer block find more of their neighbours in the cache.
                let widest =
                    if matches!(self.reuse(), Some((_, false))) { 64 } else { variant.threads };
                [128, 64, 32]
                    .into_iter()
                    .filter(|&x| x <= widest.min(variant.threads).into())
                    .find(fits)
                    .map(|x| [x, u64::from(variant.threads) / x])
            },
            |[x, y, z]| Some([x, y * z].map(u64::from)),
        );
        let Some([x, y]) =
            shape.filter(|[_, y]| asked.is_some() || height.next_multiple_of(*y) * 8 <= height * 9)
        else {
            return false;
        };
        let depth: u64 = rest.iter().map(|&level| self.extents[level]).product();
        let third_first =
            matches!((rest, self.reuse()), ([only], Some((level, true))) if *only == level);
        let grid = if third_first {
            [depth, width.div_ceil(x), height.div_ceil(y)]
        } else {
            [width.div_ceil(x), height.div_ceil(y), depth]
        };
        if grid[0] >= 1 << 31 || grid[1].max(grid[2]) > 65535 {
            return false;
        }
        (self.schedule.grid, self.schedule.block) =
            (grid.map(|axis| axis as u32), [x as u32, y as u32, 1]);
        self.schedule.variant.mapping = Mapping::Grid { third_first, folded: fold.is_some() };
        rest.iter()
            .rev()
            .skip(1)
            .for_each(|&level| self.add(Extra::Extent(level), self.extents[level]));
        if let Some((triangle, folded)) = fold {
            let values = [self.extents[down], triangle.base as u64, triangle.slope as u64, folded];
            self.schedule.extras.extend(
                [Extra::FoldRows, Extra::FoldBase, Extra::FoldSlope, Extra::FoldWidth]
                    .into_iter()
                    .zip(values),
            );
            self.note(format!(
                "the triangle of `{}` and `{}` is folded into a rectangle",
                self.loop_name(down),
                self.loop_name(across)
            ));
        }
        true
    }
}
