//! The one order in which sums and products of floats are grouped, on every device and under every schedule.
//!
//! The iterations of the first `depth` loops are numbered in the serial order. Each run of them
//! gives a *term*: its updates, in order, from the identity. Terms are combined in aligned pairs,
//! those again in pairs, and so on, and the variable's start value comes last. So any aligned power
//! of two of terms can be left to a thread, a warp, a block or a core, and neighbours meet first.

use crate::{analysis::Findings, program::Program};

/// Accumulators of up to this many bytes cost little to restart and to combine.
const SMALL_BYTES: u64 = 64;

/// It follows from the program and the sizes of a launch, and from nothing else.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grouping {
    /// The outermost loop, and those in it whose count is always the same. Any others run in order within a term.
    pub depth: usize,
    /// The iterations of a term: a power of two, with enough work to pay for a large accumulator.
    pub run: u64,
}

impl Grouping {
    /// That of a launch, if it has a reduction whose order shows.
    ///
    /// A scan brings its own order. So do pushes from loops of varying length, which are not run in order.
    pub fn of(program: &Program, findings: &Findings) -> Option<Self> {
        let ordered = program.reductions.iter().filter(|it| program.is_ordered(it));
        let bytes: u64 = ordered.map(|it| it.ty.size() as u64).sum();
        let depth = 1 + findings.counts.iter().skip(1).take_while(|count| count.is_some()).count();
        let is_whole = depth == findings.counts.len();
        let has_order = bytes > 0
            && program.reductions.iter().all(|it| !it.scan)
            && depth >= program.nest.outermost
            && (is_whole && findings.extents[0].is_some() || program.appends.is_empty());
        let run = match bytes > SMALL_BYTES && is_whole {
            true => (bytes / 8 / findings.work.max(1)).next_power_of_two(),
            false => 1,
        };
        has_order.then_some(Self { depth, run })
    }
}
