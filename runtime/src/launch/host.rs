//! How the `cpu` device runs a loop that has been proved.

use super::{Launched, Rest, instance::Instance, proof::Proof};
use crate::profile;
use offload_kernels_gen::{
    ir::Reduce,
    program::{Program, Stmt, any_stmt},
    types::{Scalar, Ty},
};

/// With fewer statements than this, a loop is done before other cores have woken.
const PARALLEL_WORK: u64 = 1 << 16;

/// What holds for every launch of a program.
pub(super) struct Habits {
    /// Why it cannot run on several cores.
    in_order: Option<&'static str>,
    /// Whether the copy for all cores does nothing that one core would not need.
    is_plain: bool,
}

impl Habits {
    pub(super) fn of(program: &Program) -> Self {
        let is_plain = program.reductions.is_empty()
            && program.appends.is_empty()
            && program.nest.outermost > 0
            && !any_stmt(&program.nest.body, &|stmt| matches!(stmt, Stmt::Atomic { .. }));
        Self { in_order: runs_in_order(program), is_plain }
    }
}

fn runs_in_order(program: &Program) -> Option<&'static str> {
    let has_integer = |ty: &Ty| ty.any(&|part| part.scalar().is_some_and(Scalar::is_integer));
    if program.nest.outermost == 0 {
        return Some("it is a `serial` block");
    }
    program.reductions.iter().find_map(|reduction| match reduction.op {
        _ if reduction.scan => Some("it is a scan"),
        // A share may overflow where the serial loop's running value does not.
        Reduce::Sum | Reduce::Product if program.debug && has_integer(&reduction.ty) => {
            Some("its integer reduction is checked for overflow")
        }
        _ => None,
    })
}

pub(super) fn decide(instance: &Instance, proof: &Proof) -> Launched {
    let apart = proof.findings.shares_references.unwrap_or(usize::MAX);
    let hindrance = instance.habits.in_order.or(match () {
        _ if apart < instance.program.nest.outermost => {
            Some("iterations borrow overlapping parts of an array that they write")
        }
        _ => (proof.work < PARALLEL_WORK).then_some("it is done before other cores would wake"),
    });
    if profile::is_on() {
        let note = hindrance.map_or("on all cores".into(), |why| format!("on one core: {why}"));
        profile::note(instance.site, note);
    }
    Launched {
        // Even on one core the copy is faster, as it makes no check that is proved.
        rest: if hindrance.is_none() || instance.habits.is_plain {
            Rest::OnCores
        } else {
            Rest::AsWritten
        },
        checked: proof.may_fault,
        divisible: apart > 1,
        work: hindrance.is_none().then_some(proof.work),
        timed: None,
    }
}
