//! The one order in which sums and products of floats are grouped, on every device and under every schedule.
//!
//! The iterations of the first `depth` loops are numbered in the serial order. Each run of them
//! gives a *term*: its updates, in order, from the identity. Terms are combined in aligned pairs,
//! those again in pairs, and so on, and the variable's start value comes last. So any aligned power
//! of two of terms can be left to a thread, a warp, a block or a core, and neighbours meet first.
//!
//! A scan has the same terms. A *row* of 32 is scanned as Kogge and Stone do, a *strip* of 16 rows in
//! order, a *tile* of 16 strips as a row is, and the tiles in order from the start value.

use super::scan;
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
    /// That of a launch, if it has a reduction or a scan whose order shows.
    ///
    /// One thread's scan has the serial order. Pushes from loops of varying length are not run in order.
    pub fn of(program: &Program, findings: &Findings) -> Option<Self> {
        let ordered =
            program.reductions.iter().filter(|it| program.is_ordered(it) || scan::rounds(it));
        let bytes: u64 = ordered.map(|it| it.ty.size() as u64).sum();
        let scans = program.reductions.iter().any(|it| it.scan);
        let depth = 1 + findings.counts.iter().skip(1).take_while(|count| count.is_some()).count();
        let is_whole = depth == findings.counts.len();
        let has_order = bytes > 0
            && depth >= program.nest.outermost
            && (!scans || scan::is_parallel(program, findings, depth))
            && (is_whole && findings.extents[0].is_some() || program.appends.is_empty());
        let run = match bytes > SMALL_BYTES && is_whole && !scans {
            true => (bytes / 8 / findings.work.max(1)).next_power_of_two(),
            false => 1,
        };
        has_order.then_some(Self { depth, run })
    }
}
