//! How the `cpu` device runs a loop that has been proved.

use super::{Launched, Rest, instance::Instance, proof::Proof};
use crate::profile;
use offload_kernels_gen::{
    analysis::is_large_array,
    program::{ArrayId, Program, Stmt, can_overflow, each_stmt},
    types::Ty,
};

/// With fewer statements than this, a loop is done before other cores have woken.
const PARALLEL_WORK: u64 = 1 << 16;

/// About how many statements a part runs, at least.
const PART_WORK: u64 = 1 << 13;
/// The parts of a loop that seems small, but may be long.
const TENTATIVE_PARTS: u64 = 32;
/// The most parts. They do not depend on the number of cores, so neither do the bits of a sum.
const MOST_PARTS: u64 = 512;
/// The most bytes of private arrays with which iterations that run side by side stay in the cache.
const MOST_LANE_BYTES: u64 = 8 << 10;

/// Cores that update fewer elements than this, with fewer statements between, mostly wait for each other.
const CONTENDED: (i64, u64) = (1 << 14, 32);
/// An atomic update takes about as long as this many plain ones, so fewer cores gain nothing by it.
const ATOMIC_COST: usize = 8;

/// What holds for every launch of a program.
pub(super) struct Habits {
    /// Why it cannot run on several cores.
    in_order: Option<&'static str>,
    /// Whether the copy for all cores does nothing that one core would not need.
    is_plain: bool,
    /// The arrays that it updates atomically.
    atomics: Vec<ArrayId>,
}

impl Habits {
    pub(super) fn of(program: &Program) -> Self {
        let mut atomics = Vec::new();
        each_stmt(&program.nest.body, &mut |stmt| {
            if let Stmt::Atomic { place, .. } = stmt {
                atomics.extend(place.access().map(|access| access.array));
            }
        });
        let is_plain = program.reductions.is_empty()
            && program.appends.is_empty()
            && program.nest.outermost > 0
            && !writes_a_variable(program)
            && atomics.is_empty();
        Self { in_order: runs_in_order(program), is_plain, atomics }
    }
}

/// Whether a routine changes a captured value, of which the copy for all cores may have its own.
fn writes_a_variable(program: &Program) -> bool {
    program.arrays.iter().any(|array| array.written && !array.is_array())
}

fn runs_in_order(program: &Program) -> Option<&'static str> {
    if program.nest.outermost == 0 {
        return Some("it is a `serial` block");
    }
    if writes_a_variable(program) {
        return Some("it writes a variable from outside the loop");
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

/// Whether neighbouring iterations can run side by side, and inner loops walk memory no better as they are.
fn suits_lanes(program: &Program, proof: &Proof) -> bool {
    let findings = &proof.findings;
    let inner = findings.motions.iter().flatten().filter(|it| it.trips > 1);
    let is_number =
        |array: ArrayId| matches!(program.arrays[array].element, Ty::Scalar(_) | Ty::Complex(_));
    let (mut columns, mut rows) = (0u64, 0u64);
    for motion in inner {
        match motion.steps.last().map_or(0, |step| step.unsigned_abs()) {
            0 => {}
            // The inner loop walks the parts of one element.
            _ if motion.regular && !is_number(motion.array) => {
                rows = rows.saturating_add(motion.trips)
            }
            _ if motion.regular => {}
            1..=4 => columns = columns.saturating_add(motion.trips),
            _ => rows = rows.saturating_add(motion.trips),
        }
    }
    if proof.may_fault || findings.shares_references.is_some() || rows > columns {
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
    bytes <= MOST_LANE_BYTES
}

pub(super) fn decide(instance: &Instance, proof: &Proof) -> Launched {
    let apart = proof.findings.shares_references.unwrap_or(usize::MAX);
    let is_contended = |&array: &ArrayId| {
        proof.footprints[array].written.is_some_and(|(start, end)| end - start < CONTENDED.0)
            || rayon::current_num_threads() < ATOMIC_COST
    };
    let is_small = proof.work < PARALLEL_WORK;
    let hindrance = instance.habits.in_order.or(match () {
        _ if apart < instance.program.nest.outermost => {
            Some("iterations borrow overlapping parts of an array that they write")
        }
        _ if proof.findings.work < CONTENDED.1
            && instance.habits.atomics.iter().any(is_contended) =>
        {
            Some("cores would wait for each other at its atomic updates")
        }
        _ => (is_small && !proof.findings.is_open_ended)
            .then_some("it is done before other cores would wake"),
    });
    if profile::is_on() {
        let all = if is_small {
            "on all cores, if its first iterations take long"
        } else {
            "on all cores"
        };
        let note = hindrance.map_or(all.into(), |why| format!("on one core: {why}"));
        profile::note(instance.site, note);
    }
    let in_lanes = suits_lanes(&instance.program, proof);
    // A part that is narrower than a batch would leave cache lines half used.
    let is_narrow = in_lanes
        && instance.habits.is_plain
        && proof
            .findings
            .motions
            .iter()
            .flatten()
            .any(|it| it.trips > 1 && it.steps.last() == Some(&1));
    let batches = proof.findings.iterations().filter(|_| is_narrow).map(|cells| cells / 16);
    let wanted = if is_small { TENTATIVE_PARTS } else { proof.work / PART_WORK };
    let parts = wanted.min(batches.unwrap_or(MOST_PARTS)).clamp(2, MOST_PARTS);
    Launched {
        parts: if hindrance.is_none() { parts as usize } else { 1 },
        is_tentative: is_small,
        in_lanes,
        // Even on one core the copy is faster, as it makes no check that is proved.
        rest: if hindrance.is_none() || instance.habits.is_plain {
            Rest::OnCores
        } else {
            Rest::AsWritten
        },
        checked: proof.may_fault,
        divisible: apart > 1,
        timed: None,
    }
}
