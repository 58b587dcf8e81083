//! How the `cpu` device runs a loop that has been proved.

use super::{Launched, Rest, instance::Instance, proof::Proof};
use crate::{
    capture::MAX_NEARBY_BYTES,
    check::is_transcendental,
    cpu::{PRIVATE_BYTES, Scatter, TermLayout, has_wide_vectors},
    profile,
};
use offload_kernels_gen::{
    analysis::{AccessPattern, Findings, is_large_array},
    program::{ArrayId, Home, Program, Stmt, can_overflow, each_stmt},
    schedule::Grouping,
    types::{Shape, Ty},
};

/// With fewer statements than the first, a loop is done before other cores have woken. With fewer
/// than the second it may be, if it vectorises.
const PARALLEL_WORK: (u64, u64) = (1 << 16, 1 << 20);
/// What a statement counts as in a body that calls a function such as `exp`.
const COSTLY_STATEMENT: u64 = 8;
/// What a part spends on each byte of its reductions, in statements, with a margin.
const REDUCED_BYTE: u64 = 16;
/// With fewer statements, a loop on one core gains less from shares of its reductions than they cost.
const SHARES_WORK: u64 = 1 << 9;
/// The optimiser unrolls a loop of this constant length, and then vectorises the one around it.
const UNROLLED_TRIPS: i128 = 32;

/// About how many statements a part runs, at least.
const PART_WORK: u64 = 1 << 13;
/// The parts of a loop that seems small, but may be long.
const TENTATIVE_PARTS: u64 = 32;
/// The most parts of a loop with results to join.
const MAX_PARTS: u64 = 512;
/// A long loop with no results to join has up to this many for each core, as all wait for the last.
const FINE_PARTS: u64 = 256;
/// The most bytes of private arrays with which iterations that run side by side stay in the cache.
const MAX_LANE_BYTES: u64 = 8 << 10;
/// In shorter rows, a loop for each of many arrays costs more than it gains.
const MIN_LANES: u64 = 8;

/// Cores that update fewer elements than this, with fewer statements between, mostly wait for each other.
const CONTENDED: (i64, u64) = (1 << 14, 32);
/// An atomic update takes about as long as this many plain ones, so fewer cores gain nothing by it.
const ATOMIC_COST: usize = 8;
/// The same for an update in a private copy.
const PRIVATE_COST: usize = 4;

/// What holds for every launch of a program.
pub(super) struct CpuTraits {
    /// Why it cannot run on several cores.
    in_order: Option<&'static str>,
    /// Whether the copy for all cores does nothing that one core would not need.
    is_plain: bool,
    /// Whether reductions are all that it would not need.
    only_reduces: bool,
    /// Whether the copy does just what the loop does, if one part runs all of it.
    is_faithful: bool,
    /// The bytes of its reductions.
    reduced: u64,
    /// The arrays that it updates atomically.
    atomics: Vec<ArrayId>,
    /// Which of those updates can go to private copies, and whether all can.
    scatter: (Scatter, bool),
    /// What each of its statements counts as.
    weight: u64,
    /// Whether it has inner loops, and all are short enough to be unrolled.
    is_unrolled: bool,
}

impl CpuTraits {
    pub(super) fn of(program: &Program, shapes: &[Shape]) -> Self {
        let (mut atomics, mut trips, mut is_costly) = (Vec::new(), Vec::new(), false);
        each_stmt(&program.nest.body, &mut |stmt| match stmt {
            Stmt::Atomic { place, .. } => atomics.extend(place.access().map(|access| access.array)),
            Stmt::For(it) => trips.push(it.end.minus(&it.start).constant()),
            _ => {}
        });
        program.nest.each_expr(&mut |expr| is_costly |= expr.any(&is_transcendental));
        let writes = writes_a_variable(program, shapes);
        let is_short = |trips: &Option<i128>| trips.is_some_and(|trips| trips <= UNROLLED_TRIPS);
        let only_reduces = program.appends.is_empty()
            && program.nest.outermost > 0
            && !writes
            && program.as_written.is_none()
            && atomics.is_empty();
        Self {
            in_order: runs_in_order(program)
                .or(writes.then_some("it writes a variable from outside the loop")),
            is_plain: only_reduces && program.reductions.is_empty(),
            only_reduces,
            is_faithful: !writes
                && !program.has_no_copy
                && program.nest.outermost > 0
                && program.reductions.iter().all(|it| {
                    !(program.debug && program.is_ordered(it) && can_overflow(it.op, &it.ty))
                }),
            reduced: program.reductions.iter().map(|it| it.ty.size() as u64).sum(),
            atomics,
            scatter: Scatter::of(program),
            weight: if is_costly { COSTLY_STATEMENT } else { 1 },
            is_unrolled: !trips.is_empty() && trips.iter().all(is_short),
        }
    }
}

fn has_fixed_field(shape: &Shape) -> bool {
    let Shape::Struct(fields) = shape else { return false };
    fields
        .iter()
        .any(|(_, field)| matches!(field, Shape::Value(Ty::Array(..))) || has_fixed_field(field))
}

/// Whether it changes a captured value, or a small struct's fixed array. The copy for all cores may
/// have its own of these.
fn writes_a_variable(program: &Program, shapes: &[Shape]) -> bool {
    let in_struct = shapes.iter().any(has_fixed_field);
    program
        .arrays
        .iter()
        .filter(|array| array.written && array.home == Home::Whole)
        .any(|array| !array.is_array() || in_struct && array.element.size() <= MAX_NEARBY_BYTES)
}

fn runs_in_order(program: &Program) -> Option<&'static str> {
    if program.nest.outermost == 0 {
        return Some("it is a `serial` block");
    }
    if program.as_written.is_some() {
        return program.as_written;
    }
    if program.indirect_atomics {
        return Some(
            "it updates an `atomic` array through a reference, or both whole elements and their fields",
        );
    }
    if program.subscripted_by_routines.iter().any(|&array| program.arrays[array].written) {
        return Some("it writes an array whose elements it subscripts by an `Index` of their own");
    }
    program.reductions.iter().find_map(|reduction| match reduction.op {
        _ if reduction.scan => Some("it is a scan"),
        // A share may overflow where the serial loop's running value does not.
        op if program.debug && can_overflow(op, &reduction.ty) => {
            Some("its integer reduction is checked for overflow")
        }
        _ => None,
    })
}

/// Whether in a nest of two loops, every access reaches each row just where it left the last.
fn is_flat(instance: &Instance, proof: &Proof) -> bool {
    let findings = &proof.findings;
    let runs_on = |pattern: &AccessPattern| match (
        &pattern.steps[..],
        findings.counts.last().copied().flatten().map(i128::from),
    ) {
        (&[row, column], Some(len)) => pattern.regular && column.checked_mul(len) == Some(row),
        _ => false,
    };
    instance.program.indices_only_subscript
        && instance.cpu_traits.is_plain
        && findings.extents.len() == 2
        && findings.patterns.iter().all(|pattern| pattern.as_ref().is_some_and(runs_on))
}

/// Whether neighbouring iterations can run side by side, and inner loops walk memory no better as they are.
fn suits_lanes(program: &Program, proof: &Proof, is_flat: bool) -> bool {
    let findings = &proof.findings;
    let inner = findings.patterns.iter().flatten().filter(|it| !it.regular && it.trips > 1);
    let (mut columns, mut rows) = (0u64, 0u64);
    for pattern in inner {
        match pattern.steps.last().map_or(0, |step| step.unsigned_abs()) {
            0 => {}
            1..=4 => columns = columns.saturating_add(pattern.trips),
            _ => rows = rows.saturating_add(pattern.trips),
        }
    }
    let is_thin = columns == 0
        && !is_flat
        && findings.extents.last().is_some_and(|it| it.is_some_and(|len| len < MIN_LANES));
    if findings.shares_references.is_some() || rows > columns || is_thin {
        return false;
    }
    let arrays = (0..program.vars.len()).filter(|&var| is_large_array(program, var));
    let vectors = program.arrays.iter().zip(&findings.scratch);
    let bytes = arrays
        .map(|var| program.vars[var].ty.size() as u64)
        .chain(vectors.map(|(array, len)| {
            len.unwrap_or(u64::MAX).saturating_mul(array.element.size() as u64)
        }))
        .fold(1, u64::saturating_add);
    bytes <= MAX_LANE_BYTES
}

/// Into how many parts a loop of this cost is cut.
fn parts(instance: &Instance, proof: &Proof, cost: u64, in_lanes: bool) -> u64 {
    let assumed = if cost < PARALLEL_WORK.0 { TENTATIVE_PARTS * PART_WORK } else { cost };
    let wanted = assumed / PART_WORK.max(instance.cpu_traits.reduced * REDUCED_BYTE);
    // A part of few batches would spend its time setting up, and a narrow one leaves cache lines half used.
    let mut motions = proof.findings.patterns.iter().flatten();
    let is_narrow = in_lanes
        && instance.cpu_traits.is_plain
        && motions.any(|it| it.trips > 1 && it.steps.last() == Some(&1));
    let cores = rayon_core::current_num_threads() as u64;
    let batches = proof.findings.iterations().filter(|_| is_narrow);
    let batches = batches.map(|cells| (cells / 1024).max(8 * cores).min(cells / 16));
    let least = if cost < PARALLEL_WORK.1 { 1 } else { 2 };
    let is_fine = instance.cpu_traits.is_plain && !is_narrow;
    let most = MAX_PARTS.max(if is_fine { (wanted / 2).min(FINE_PARTS * cores) } else { 0 });
    wanted.min(batches.unwrap_or(most)).clamp(least, most)
}

/// Why a loop keeps to one core, however long it is.
fn hindrance(instance: &Instance, proof: &Proof) -> Option<&'static str> {
    let (cpu_traits, findings) = (&instance.cpu_traits, &proof.findings);
    if cpu_traits.in_order.is_some() {
        return cpu_traits.in_order;
    }
    let program = &instance.program;
    // The panic of such an iteration is dropped, if it unwinds.
    if proof.may_fault && (program.searches || cfg!(panic = "abort") && program.has_exits) {
        return Some("an iteration after the one that ends it might panic");
    }
    let is_contended = |&array: &ArrayId| {
        let reached = proof.footprints[array].written.map_or(i64::MAX, |(start, end)| end - start);
        let (cores, size) =
            (rayon_core::current_num_threads(), instance.program.arrays[array].element.size());
        match cpu_traits.scatter {
            (_, true) if reached <= (PRIVATE_BYTES / size.max(1)) as i64 => cores < PRIVATE_COST,
            _ => reached < CONTENDED.0 || cores < ATOMIC_COST,
        }
    };
    if findings.shares_references.is_some_and(|apart| apart < instance.program.nest.outermost) {
        return Some("iterations borrow overlapping parts of an array that they write");
    }
    let waits = findings.work.saturating_mul(cpu_traits.weight) < CONTENDED.1
        && cpu_traits.atomics.iter().any(is_contended);
    waits.then_some("cores would wait for each other at its atomic updates")
}

fn term_layout(program: &Program, findings: &Findings) -> Option<TermLayout> {
    let (Grouping { depth, run }, outermost) =
        (Grouping::of(program, findings)?, program.nest.outermost);
    let cells = |from: usize| {
        findings.counts[from.min(depth)..depth]
            .iter()
            .flatten()
            .fold(1u64, |all, &it| all.saturating_mul(it))
    };
    let level = if depth == findings.counts.len() { u8::MAX } else { (depth - outermost) as u8 };
    Some(TermLayout {
        level,
        run: run as u32,
        in_first: cells(outermost),
        in_second: cells(outermost + 1),
    })
}

pub(super) fn decide(instance: &Instance, proof: &Proof) -> Launched {
    let (cpu_traits, findings) = (&instance.cpu_traits, &proof.findings);
    let cost = proof.work.saturating_mul(cpu_traits.weight);
    let is_known = !findings.is_open_ended && findings.iterations().is_some();
    let is_small = is_known && cost < PARALLEL_WORK.0;
    let hindrance = hindrance(instance, proof);
    // Even on one core the copy is faster, as it makes no check that is proved and its sums vectorise.
    let shares_pay =
        cpu_traits.only_reduces && cost >= SHARES_WORK + cpu_traits.reduced * REDUCED_BYTE;
    // Only the copy groups floats as the other devices do.
    let terms = term_layout(&instance.program, &proof.findings);
    let takes_copy = cpu_traits.is_plain
        || terms.is_some() && cpu_traits.is_faithful
        || hindrance.is_none() && (!is_small || shares_pay);
    let hindrance = hindrance.or(is_small.then_some("it is done before other cores would wake"));
    let checked = proof.may_fault || !has_wide_vectors();
    let (is_tentative, is_flat) = (cost < PARALLEL_WORK.1, !checked && is_flat(instance, proof));
    if profile::is_on() {
        let note = match hindrance {
            Some(why) => format!("on one core: {why}"),
            None if is_tentative => "on all cores, unless its first iterations are quick".into(),
            None => "on all cores".into(),
        };
        profile::note(instance.site, note);
        if is_flat {
            profile::note(instance.site, "its rows follow each other, and run as one");
        }
    }
    let in_lanes =
        !checked && !cpu_traits.is_unrolled && suits_lanes(&instance.program, proof, is_flat);
    Launched {
        parts: if hindrance.is_none() {
            parts(instance, proof, cost, in_lanes) as usize
        } else {
            1
        },
        is_tentative,
        in_lanes,
        is_flat,
        terms,
        scatter: cpu_traits.scatter.0,
        rest: if takes_copy { Rest::OnCores } else { Rest::AsWritten },
        checked,
        may_retry: instance.program.may_retry,
        has_exits: instance.program.has_exits,
        divisible: findings.shares_references.is_none_or(|apart| apart > 1),
        timed: None,
    }
}
