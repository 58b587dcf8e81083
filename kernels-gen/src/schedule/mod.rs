//! Maps the iterations of a launch to threads.
//!
//! A [`Variant`] is all that the kernel's text depends on, and it holds no size but a short
//! window's: sizes travel as [`Extra`] parameters, so a new one needs no new kernel.
#![allow(missing_docs)]

mod choose;
mod passes;
mod patches;
mod ragged;
mod scan;
mod tiles;

pub use choose::{MANY_ITERATIONS, Request, choose};
pub(crate) use passes::{keep_needed, specialise};
pub(crate) use ragged::Rows;
pub(crate) use scan::addend;
pub(crate) use tiles::{Stages, take_first_checks};

use crate::{
    ir::Binary,
    program::{ArrayId, Label, VarId},
    types::Scalar,
};

/// The threads of a block that scans, and the cells of each.
pub const SCAN_THREADS: u32 = 512;
pub const SCAN_CELLS: u32 = 16;
/// The threads of a warp.
pub(crate) const WARP: u64 = 32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// For each check, whether it stays.
    pub unproved: Vec<bool>,
    /// Private arrays that need no initial value.
    pub never_read: Vec<VarId>,
    /// Whether counters and offsets fit 32 bits.
    pub narrow: bool,
    /// The strides that are 1.
    pub unit_strides: Vec<VarId>,
    /// The arrays whose elements lie at multiples of their size, which allows wider loads.
    pub aligned: Vec<ArrayId>,
    /// The arrays that start at a multiple of 16 bytes, and in which a thread reaches neighbouring numbers.
    pub packed: Vec<ArrayId>,
    pub mapping: Mapping,
    /// The parallel loops, from the one that neighbouring threads differ in.
    pub order: Vec<usize>,
    pub tile: Option<Tile>,
    pub patch: Option<Patch>,
    pub unrolled: Vec<Unrolled>,
    /// Whether the first thread starts before the first iteration, to align the warps.
    pub lead: bool,
    /// Private arrays that live in shared memory.
    pub in_shared: Vec<VarId>,
    /// How many steps of an inner loop load their operands together.
    pub prefetch: u32,
    /// The arrays that a `vector` loop may load from before its checks, at any subscript in range.
    pub readable: Vec<ArrayId>,
    pub tallies: Vec<Tally>,
    pub threads: u32,
    /// How many blocks the registers of a multiprocessor must hold.
    pub resident: Option<u32>,
}

impl Variant {
    /// Whether the inner loops are short, and are written out whole.
    pub(crate) fn is_window(&self) -> bool {
        self.unrolled.iter().any(|it| it.whole)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mapping {
    /// One thread for each cell of a box, in a line.
    Line,
    /// The same cells, shared among a fixed number of threads.
    Looped,
    /// The first two loops of the order are the axes of a block, and the rest share the grid's third.
    Grid {
        /// Whether blocks that differ in the third axis run next to each other, to share cached operands.
        third_first: bool,
        /// Whether each row of a triangle is paired with its complement.
        folded: bool,
    },
    /// Cells in the serial order, with a prefix sum.
    Scan,
    /// The first `rows` loops form a box, and each row has cells that only the device can count.
    Ragged { rows: usize },
    /// The kernel that counts those cells.
    Count { rows: usize },
    /// One thread runs the loops as written.
    Serial,
}

/// Several iterations of one loop for each thread.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    pub level: usize,
    pub points: u32,
    /// The accesses that move all their points in one instruction.
    pub packs: Vec<usize>,
}

/// Iterations of two loops that one thread takes through the inner loops together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Patch {
    /// The fastest loop, along which the points lie a warp apart, and another.
    pub levels: [usize; 2],
    pub points: [u32; 2],
}

/// An inner loop of which several steps are written out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unrolled {
    pub label: Label,
    pub steps: u64,
    /// Whether it always makes just so many.
    pub whole: bool,
}

/// The first `len` elements of an array or of a reduction, of which each block updates a copy in shared memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tally {
    /// The array's address, or the accumulator.
    pub var: VarId,
    pub op: Binary,
    pub scalar: Scalar,
    pub len: u32,
}

/// A parameter that the schedule adds. Each takes one word, after the program's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extra {
    Fault,
    Ticket,
    /// The threads along one loop.
    Extent(usize),
    /// The cells of the box, or the rows of a ragged nest.
    Cells,
    Lead,
    FoldRows,
    FoldBase,
    FoldSlope,
    FoldWidth,
    /// A counter that is zero between launches, and after it room for each block's share of the reductions.
    Partials,
    /// Where a reduction's or scan's result goes for the host to read.
    Result(usize),
    /// The zeroed words through which the blocks of a scan hand on their sums.
    Tiles,
    /// For each row of a ragged nest, the cells before it; then their number.
    First,
    /// Where the host looks for that number, without waiting for it.
    Hint,
    Scratch(ArrayId),
    /// The records of an append, and their counter.
    Records(usize),
    Pushed(usize),
}

impl Extra {
    /// Whether the schedule has its value. The runtime gives all others.
    pub fn is_size(self) -> bool {
        use Extra::*;
        matches!(self, Extent(_) | Cells | Lead | FoldRows | FoldBase | FoldSlope | FoldWidth)
    }
}

/// How one launch runs.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub variant: Variant,
    /// The extra parameters, with the values that are no addresses.
    pub extras: Vec<(Extra, u64)>,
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

impl Schedule {
    pub fn blocks(&self) -> u64 {
        self.grid.iter().map(|&axis| u64::from(axis)).product()
    }

    pub fn extra_kinds(&self) -> Vec<Extra> {
        self.extras.iter().map(|&(extra, _)| extra).collect()
    }

    pub fn value(&self, extra: Extra) -> Option<u64> {
        self.extras.iter().find(|(known, _)| *known == extra).map(|&(_, value)| value)
    }

    /// The schedule that counts the cells of this one's rows, if it is ragged.
    pub fn counting(&self) -> Option<Self> {
        let Mapping::Ragged { rows } = self.variant.mapping else { return None };
        let variant = Variant {
            mapping: Mapping::Count { rows },
            threads: SCAN_THREADS,
            tallies: Vec::new(),
            ..self.variant.clone()
        };
        let tiles = self.value(Extra::Cells)?.div_ceil((SCAN_THREADS * SCAN_CELLS).into());
        let is_used = |extra: Extra| {
            extra.is_size()
                || matches!(extra, Extra::Fault | Extra::Ticket | Extra::First | Extra::Scratch(_))
        };
        let kept = self.extras.iter().copied().filter(|&(extra, _)| is_used(extra));
        let extras = kept.chain([(Extra::Tiles, 0), (Extra::Hint, 0)]).collect();
        Some(Self {
            variant,
            extras,
            grid: [tiles as u32, 1, 1],
            block: [SCAN_THREADS, 1, 1],
            cells_in_a_block: None,
            ..self.clone()
        })
    }
}
