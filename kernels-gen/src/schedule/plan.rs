//! A variant with the sizes of one launch.

use super::{Mapping, SCAN_CELLS, SCAN_THREADS, Schedule, Variant};
use crate::program::ArrayId;

/// Where the blocks' shares start in [`ImplicitArg::Partials`], in bytes.
pub const PARTIALS_OFFSET: usize = 256;

/// How many counters share the count of an append's pushes, so that few blocks meet at each, the words
/// from one to the next, and the blocks in a row that take the same.
pub const PUSH_COUNTERS: [u32; 3] = [128, 16, 4];

/// A parameter that the schedule adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImplicitArg {
    Fault,
    Ticket,
    /// The threads along one loop, unless its count is a constant that says so.
    Extent(usize),
    /// The cells of the box, or the rows of a ragged nest. In an open-ended tree, the cells of one outermost iteration.
    Cells,
    /// By how much the first thread starts before the first iteration, to align the warps.
    Peel,
    /// The chunks of cells that each warp of a tree takes, unless that is always one.
    Chunks,
    /// The [`Grouping`](super::Grouping)'s run.
    Run,
    FoldRows,
    FoldBase,
    FoldSlope,
    FoldWidth,
    /// A counter that is zero between launches, and after it room for each block's share of the reductions.
    Partials,
    /// Where a reduction's or scan's result goes for the host to read.
    Result(usize),
    /// A flag, by which the host sees those results sooner than the driver would tell it.
    Done,
    /// The zeroed words through which the blocks of a scan hand on their sums.
    Tiles,
    /// For each row of a ragged nest, the cells before it; then their number. Or the same for the slots
    /// of each iteration's pushes.
    First,
    /// Where the host looks for that number, without waiting for it.
    Hint,
    Scratch(ArrayId),
    /// For an append: a slot for each push that can be made, a zeroed byte that marks each, and the
    /// zeroed [`PUSH_COUNTERS`].
    Slots(usize),
    Marks(usize),
    Pushed(usize),
}

impl ImplicitArg {
    /// Whether the plan has its value. The runtime gives all others.
    pub fn is_size(self) -> bool {
        use ImplicitArg::*;
        matches!(
            self,
            Extent(_) | Cells | Peel | Chunks | Run | FoldRows | FoldBase | FoldSlope | FoldWidth
        )
    }
}

/// How one launch runs.
#[derive(Clone, Debug)]
pub struct Plan {
    pub variant: Variant,
    /// For each implicit argument its value, if it is no address.
    pub values: Vec<u64>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// If it is ragged and any grid gives the same result, the cells that one block takes at a time.
    pub cells_in_a_block: Option<u64>,
    /// Whether it is small enough to wait for others to merge with.
    pub mergeable: bool,
    /// What was applied, and why something was not.
    pub notes: Vec<String>,
    /// How the user could make the loop faster.
    pub advice: Vec<String>,
}

impl Plan {
    pub fn blocks(&self) -> u64 {
        self.grid.iter().map(|&axis| u64::from(axis)).product()
    }

    pub fn threads(&self) -> u64 {
        self.blocks() * u64::from(self.variant.schedule.threads)
    }

    /// Each implicit argument with its value.
    pub fn implicit(&self) -> impl Iterator<Item = (ImplicitArg, u64)> + Clone {
        self.variant.implicit.iter().copied().zip(self.values.iter().copied())
    }

    pub fn value(&self, arg: ImplicitArg) -> Option<u64> {
        self.implicit().find(|it| it.0 == arg).map(|it| it.1)
    }

    /// The plan that counts the cells of this one's rows if it is ragged, or else its pushes if that is needed.
    pub fn counting(&self) -> Option<Self> {
        use ImplicitArg::*;
        self.value(First)?;
        let Schedule { mapping, depth, ref order, .. } = self.variant.schedule;
        let rows = if let Mapping::Ragged { rows } = mapping { rows } else { depth };
        let (mapping, order, threads) = (Mapping::Count { rows }, order.clone(), SCAN_THREADS);
        let schedule = Schedule { depth, mapping, order, threads, ..Schedule::default() };
        let tiles = self.value(Cells)?.div_ceil((SCAN_THREADS * SCAN_CELLS).into());
        let kept = self
            .implicit()
            .filter(|(it, _)| it.is_size() || matches!(it, Fault | Ticket | First | Scratch(_)))
            // A count of pushes leaves private vectors alone.
            .map(|(arg, value)| {
                (arg, if matches!(arg, Scratch(_)) && rows == depth { 0 } else { value })
            });
        let (implicit, values) = kept.chain([(Tiles, 0), (Hint, 0)]).unzip();
        Some(Self {
            variant: Variant { assumptions: self.variant.assumptions.clone(), schedule, implicit },
            values,
            grid: [tiles as u32, 1, 1],
            block: [SCAN_THREADS, 1, 1],
            cells_in_a_block: None,
            ..self.clone()
        })
    }
}
