//! About how long a launch takes, in cycles, for the choice among ways to make it parallel.
//!
//! It is the longest of three: the instructions that all warps issue, their accesses to memory, and
//! the time that one thread waits. Only the ratios between a loop's candidates matter.

use crate::{
    analysis::{AccessPattern, Findings},
    ir::Binary,
    program::{Expr, For, Label, Op, Program, Stmt},
    target::{LINE_BYTES, SECTOR_BYTES, Target, WARP},
    types::Scalar,
};

/// What any launch takes.
pub(super) const LAUNCH_CYCLES: f64 = 4000.0;
/// The instructions that a multiprocessor issues in a cycle, and the warps that it holds, in practice.
const ISSUE_RATE: f64 = 3.0;
const RESIDENT_WARPS: f64 = 48.0;
/// What a thread waits for an instruction, for a load, and for one that all its warp makes.
const INSTRUCTION_CYCLES: f64 = 5.0;
const LOAD_CYCLES: f64 = 400.0;
const BROADCAST_CYCLES: f64 = 40.0;
/// What each cache line adds to an access, beside its bytes.
const LINE_CYCLES: f64 = 1.5;
/// The loads that the CUDA compiler keeps in flight by itself.
const USUAL_OVERLAP: u32 = 4;
/// The weight of finding a step's index in a shared loop, and of entering and leaving one.
const STEP_WEIGHT: u64 = 16;
const ENTRY_WEIGHT: u64 = 80;
/// The weight of finding a thread's counter along one loop.
const LEVEL_WEIGHT: u64 = 24;

/// Whether an operation on floats takes many instructions.
pub(super) fn is_long(part: &Expr) -> bool {
    part.ty.scalar().is_none_or(Scalar::is_float)
        && match part.op {
            Op::Call(name) => !name.is_cheap(),
            Op::Binary(op) => matches!(op, Binary::Div | Binary::Rem),
            _ => false,
        }
}

/// About twice the instructions of a block, if each inner loop counts as often as `copies` says.
pub(super) fn weight(block: &[Stmt], copies: &dyn Fn(&For) -> u64) -> u64 {
    let of = |stmt: &Stmt| {
        let mut own = 0u64;
        for expr in stmt.exprs() {
            expr.each(&mut |part| own += if is_long(part) { 32 } else { 1 });
        }
        let times = if let Stmt::For(it) = stmt { copies(it) } else { 1 };
        let inner = stmt.blocks().into_iter().map(|it| weight(it, copies).saturating_mul(times));
        inner.fold(own, u64::saturating_add)
    };
    block.iter().map(of).fold(0, u64::saturating_add)
}

/// An inner loop that threads could share.
#[derive(Clone, Copy)]
pub(super) struct Shareable {
    pub(super) label: Label,
    /// The weights of the parallel and the serial part of a step.
    pub(super) parallel: u64,
    pub(super) serial: u64,
    pub(super) term_bytes: u64,
    /// The steps that a thread takes at once.
    pub(super) steps: u32,
}

/// The cycles of one access by a warp, whose threads lie in a rectangle: so many, so far apart, along each side.
fn access_cycles(access: &AccessPattern, sides: [(u32, i128); 2]) -> f64 {
    let size = access.size as f64;
    let touched = |unit: f64| {
        let along = sides.map(|(threads, step)| {
            (1.0 + f64::from(threads - 1) * (step.unsigned_abs() as f64 / unit).min(1.0), step)
        });
        let is_dense = along.iter().all(|it| (it.1.unsigned_abs() as f64) < unit);
        let starts = if is_dense { along[0].0 + along[1].0 - 1.0 } else { along[0].0 * along[1].0 };
        starts * (size / unit).max(1.0)
    };
    // A store goes through the cache a sector at a time.
    let sectors = if access.stores { touched(SECTOR_BYTES as f64) } else { 0.0 };
    sectors
        + LINE_CYCLES * touched(LINE_BYTES as f64)
        + touched(size.max(1.0)) * size / SECTOR_BYTES as f64
}

/// The cycles of a launch in which `lanes` threads run each iteration, and share the loops `shared`.
pub(super) fn cycles(
    program: &Program,
    findings: &Findings,
    target: &Target,
    lanes: u32,
    shared: &[Shareable],
) -> f64 {
    let is_shared = |label: Label| shared.iter().find(|it| it.label == label);
    let trips = |it: &For| {
        findings
            .loops
            .get(&it.label)
            .filter(|_| is_shared(it.label).is_none())
            .map_or(0, |it| it.trips)
    };
    // The steps of a shared loop that each thread makes, idle ones too.
    let own_steps = |it: &Shareable| {
        (findings.loops[&it.label].trips.div_ceil((lanes * it.steps).into()) * u64::from(it.steps))
            as f64
    };
    let header: u64 = program.nest.header().map(|block| LEVEL_WEIGHT + weight(block, &trips)).sum();
    let in_loops = shared.iter().map(|it| {
        let facts = &findings.loops[&it.label];
        let entry = ENTRY_WEIGHT * if lanes > WARP { 3 } else { 1 };
        let steps = own_steps(it) * (it.parallel + STEP_WEIGHT) as f64;
        facts.entries as f64 * (entry as f64 + steps + facts.trips as f64 * it.serial as f64)
    });
    let instructions =
        (header as f64 + weight(&program.nest.body, &trips) as f64 + in_loops.sum::<f64>()) / 2.0;

    let (across, down) = (lanes.min(WARP), WARP / lanes.min(WARP));
    let along_level = |level: usize| {
        let (mut memory, mut waits) = (0.0, 0.0);
        for access in findings.patterns.iter().flatten() {
            let inner =
                access.loop_steps.iter().find_map(|&(label, step)| Some((is_shared(label)?, step)));
            let step = if access.gathers { LINE_BYTES.into() } else { access.byte_steps[level] };
            // A thread that walks through one sector by itself wastes none of it.
            let is_packed = inner.is_none()
                && access.trips > 1
                && (1..=SECTOR_BYTES as i128).contains(&step.abs());
            let step = if is_packed { access.size as i128 } else { step };
            let sides = [inner.map_or((1, 0), |it| (across, it.1)), (down, step)];
            let part = inner.map_or(1.0, |it| {
                own_steps(it.0) / findings.loops[&it.0.label].trips.max(1) as f64
            });
            // The compiler takes a load out of the loops that do not move it.
            let still = access
                .loop_steps
                .iter()
                .rev()
                .take_while(|it| it.1 == 0 && !access.stores && is_shared(it.0).is_none());
            let repeats: f64 = still.map(|it| findings.loops[&it.0].trips.max(1) as f64).product();
            let is_hoisted = !access.stores && access.loop_steps.iter().all(|it| it.1 == 0);
            let count = if is_hoisted { 1.0 } else { access.trips as f64 * part / repeats };
            memory += count * access_cycles(access, sides);
            let latency =
                if sides.iter().all(|it| it.1 == 0) { BROADCAST_CYCLES } else { LOAD_CYCLES };
            let overlap = inner.map_or(USUAL_OVERLAP, |it| it.0.steps.max(USUAL_OVERLAP));
            waits += if access.stores { 0.0 } else { count * latency / f64::from(overlap) };
        }
        (memory, waits)
    };
    let levels = 0..findings.extents.len();
    let (memory, waits) =
        levels.map(along_level).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();

    let cells = findings.extents.iter().map(|it| it.unwrap_or(target.resident_threads()) as f64);
    let warps = cells.product::<f64>() * f64::from(lanes) / f64::from(WARP);
    // A block stays on one multiprocessor.
    let warps_each =
        (warps / f64::from(target.multiprocessors)).max(f64::from(lanes.div_ceil(WARP)));
    let bounds = [
        warps_each * instructions / ISSUE_RATE,
        warps_each * memory,
        (warps_each / RESIDENT_WARPS).max(1.0) * (instructions * INSTRUCTION_CYCLES + waits),
    ];
    // They overlap, but not fully.
    LAUNCH_CYCLES + 0.7 * bounds.into_iter().fold(0.0, f64::max) + 0.3 * bounds.iter().sum::<f64>()
}
