//! How the iterations of a launch map to threads, as data.
//!
//! A [`Variant`] is all that the kernel's text depends on, and it holds no size but that of a
//! short loop: sizes travel as [`ImplicitArg`]s, so a new one needs no new kernel.
#![allow(missing_docs)]

mod candidates;
mod choose;
mod cost;
mod forms;
mod grouping;
mod interior;
pub(crate) mod operands;
mod plan;
mod ragged;
mod ranges;
mod refill;
pub(crate) mod register_tiles;
mod scan;
mod sharing;
mod sizes;
pub(crate) mod speculation;
mod stages;
pub(crate) mod stencil;

pub use candidates::{Candidates, Request, candidates};
pub use choose::SMALL_LIST;
pub use grouping::Grouping;
pub use plan::{ImplicitArg, PARTIALS_OFFSET, PUSH_COUNTERS, Plan};
pub(crate) use ragged::Rows;
pub(crate) use scan::{addend, rounds};
pub(crate) use sharing::bring_to_top;
pub(crate) use stages::{Stages, certain_loads, take_first_checks};

use crate::{
    ir::Binary,
    program::{ArrayId, Label, Sizes, VarId},
    types::Scalar,
};

/// The threads of a block that scans, and the cells of each.
pub const SCAN_THREADS: u32 = 512;
pub const SCAN_CELLS: u32 = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub assumptions: Assumptions,
    pub schedule: Schedule,
    /// The parameters that follow the program's, a word each.
    pub implicit: Vec<ImplicitArg>,
}

/// What a kernel takes for granted of its launches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Assumptions {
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
}

/// The choices that decide a kernel's speed. Each of the later fields drives one pass.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Schedule {
    pub sizes: Sizes,
    /// Whether the elements that inner loops update stay in variables meanwhile.
    pub promotes: bool,
    /// If a triangle is padded to a box, the variable that tells its own iterations.
    pub padded: Option<VarId>,
    /// How many loops are parallel, which may be more or fewer than the directive names.
    pub depth: usize,
    pub mapping: Mapping,
    /// The parallel loops, from the one that neighbouring threads differ in.
    pub order: Vec<usize>,
    /// The threads of a block.
    pub threads: u32,
    /// How many blocks the registers of a multiprocessor must hold.
    pub min_blocks: Option<u32>,
    /// Whether its blocks may be set up while the kernel before still runs, and then wait for that.
    pub starts_early: bool,
    /// The later fields are about the interior alone, if there is one.
    pub interior: Option<Interior>,
    pub unrolled: Vec<Unrolled>,
    pub register_tile: Option<RegisterTile>,
    pub shared_tile: Option<SharedTile>,
    pub march: Option<March>,
    pub sharing: Option<Sharing>,
    /// The inner loops that take their operands to be of a usual size, and repeat the steps in which one is not.
    pub speculated: Vec<SharedLoop>,
    /// Those of which one thread checks the subscripts of several steps together.
    pub batched: Vec<SharedLoop>,
    pub refill: Option<Refill>,
    /// The accesses whose atomic additions neighbouring threads combine first.
    pub aggregated: Vec<usize>,
    /// The arrays of large structs that warps store through shared memory.
    pub staged: Vec<ArrayId>,
    /// Private arrays that live in shared memory. Their inner loops load ahead.
    pub interleaved: Vec<VarId>,
    pub privatised: Vec<Privatised>,
    pub coarsen: Option<Coarsen>,
}

impl Schedule {
    /// Whether the inner loops are short, and are written out whole.
    pub(crate) fn is_window(&self) -> bool {
        self.unrolled.iter().any(|it| it.whole)
    }

    /// The threads that run each iteration.
    pub(crate) fn lanes(&self) -> u32 {
        if let Some(Sharing::Groups { lanes, .. }) = self.sharing { lanes } else { 1 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mapping {
    /// One thread for each cell of a box, in a line.
    #[default]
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
    /// Cells in the serial order. Each warp takes a whole branch of the [`Grouping`]'s tree, a chunk at a time.
    Tree {
        /// Whether only the device knows the count of the outermost loop.
        is_open_ended: bool,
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

/// The iterations of a box for which no clamp, wrap or test of its border does anything.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Interior {
    /// For each parallel loop, the iterations of the border at its start and at its end.
    pub margins: Vec<[u32; 2]>,
    /// The outcome there of each comparison, minimum and remainder of integers, in turn, if it has just one.
    pub answers: Vec<Option<i8>>,
}

/// Several iterations of one loop for each thread.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Coarsen {
    pub level: usize,
    pub points: u32,
    /// The accesses that move all their points in one instruction.
    pub packs: Vec<usize>,
}

/// Iterations of two loops that one thread takes through the inner loops together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RegisterTile {
    /// The fastest loop, along which the points lie a warp apart, and another. For all pairs, it is the same.
    pub levels: [usize; 2],
    pub points: [u32; 2],
}

/// Iterations of two loops for which a block loads the operands of an inner loop into shared memory.
/// All its sizes are powers of two.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SharedTile {
    /// The loops along the two axes of a block, and along each its threads and their points.
    pub levels: [usize; 2],
    pub threads: [u32; 2],
    pub points: [u32; 2],
    /// The most points whose operands one access to shared memory moves.
    pub run: u32,
    /// The inner loop, and its steps in a tile.
    pub label: Label,
    pub steps: u32,
    /// The accesses whose elements are neighbours along that loop, rather than along a parallel one.
    pub along_steps: Vec<usize>,
    /// Whether the loop is a plain product, which warps make together on tensor cores.
    pub on_tensor_cores: bool,
}

impl SharedTile {
    /// The bytes after each step of a tile, which put the steps of one iteration in different banks.
    pub(crate) fn padding(on_tensor_cores: bool) -> u32 {
        if on_tensor_cores { 32 } else { 16 }
    }
}

/// Neighbouring points of a stencil, which one thread takes through several iterations of another loop.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct March {
    /// The fastest loop and the slowest.
    pub levels: [usize; 2],
    /// Every row of every array that the stencil follows starts at a multiple of so many elements.
    pub points: u32,
    /// By how much the first thread starts before the first iteration, to align its packs.
    pub peel: u32,
    pub steps: u32,
}

/// An inner loop of which several steps are written out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unrolled {
    pub label: Label,
    pub steps: u64,
    /// Whether it always makes just so many.
    pub whole: bool,
}

/// How threads share the steps of inner loops.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    /// A group of threads runs each iteration, and shares these loops. All run the rest alike.
    Groups { lanes: u32, loops: Vec<SharedLoop> },
    /// Each thread has an iteration, and a block deals out the steps of all its threads evenly.
    Balanced { threads: u32, inner: SharedLoop },
}

impl Sharing {
    /// The threads of a block.
    pub(crate) fn threads(&self) -> u32 {
        match *self {
            Self::Groups { lanes, .. } => lanes.max(sharing::SHARING_THREADS),
            Self::Balanced { threads, .. } => threads,
        }
    }

    /// Whether a thread takes more than two steps of some loop at once. Two need few registers.
    pub(crate) fn overlaps_steps(&self) -> bool {
        match self {
            Self::Groups { loops, .. } => loops.iter().any(|it| it.steps > 2),
            Self::Balanced { inner, .. } => inner.steps > 2,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SharedLoop {
    pub label: Label,
    /// The steps that a thread takes at once, so that their loads overlap.
    pub steps: u32,
}

/// An inner loop of uneven length. Under [`Mapping::Tree`], threads that have left it take other iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Refill {
    pub label: Label,
    /// The iterations of a warp for each of its threads, a power of two.
    pub share: u32,
    /// The steps between two counts of the idle threads, and how many of those end a run of steps.
    pub steps: u32,
    pub idle: u32,
}

/// The first `len` elements of an array or of a reduction, of which each block updates a copy in shared memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Privatised {
    /// The array's address, or the accumulator.
    pub var: VarId,
    pub op: Binary,
    pub scalar: Scalar,
    pub len: u32,
}

impl Privatised {
    pub(crate) fn bytes(&self) -> u64 {
        u64::from(self.len) * self.scalar.size() as u64
    }
}
