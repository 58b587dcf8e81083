//! What a scan must run of the body to learn each iteration's addend.

use crate::program::flow::{defined, dependents, keep_needed, retain, uses};
use crate::{
    analysis::Findings,
    program::{Home, Op, Program, Reduction, Stmt, any_stmt, each_stmt},
    types::Ty,
};
use std::collections::HashSet;

/// Whether a reduction is a scan of floats.
pub(crate) fn rounds(reduction: &Reduction) -> bool {
    reduction.scan && matches!(reduction.ty, Ty::Scalar(it) | Ty::Complex(it) if it.is_float())
}

/// Whether threads can share a scan, with this many of its loops parallel.
pub(super) fn is_parallel(program: &Program, findings: &Findings, depth: usize) -> bool {
    let mut program = program.clone();
    program.count_labels();
    program.set_depth(depth);
    program.nest.drop_proved(&findings.unproved, &[]);
    findings.extents[0].is_some()
        && program.arrays.iter().all(|it| !matches!(it.home, Home::Scratch(_)))
        && addend(&program).is_some()
}

/// The body without its effects, which leaves the addend in the scan's variable if that starts at zero.
///
/// There is none if the addend depends on the running sum or on a store of the same iteration.
pub(crate) fn addend(program: &Program) -> Option<Vec<Stmt>> {
    let scan = program.reductions.iter().find(|reduction| reduction.scan)?;
    let (sum, mut body) = (scan.accumulator, program.nest.body.clone());
    let is_other_result = |stmt: &Stmt| {
        program
            .reductions
            .iter()
            .any(|other| !other.scan && defined(stmt) == Some(other.accumulator))
    };
    let is_effect = |stmt: &Stmt| {
        matches!(stmt, Stmt::Push(..))
            || stmt
                .target()
                .and_then(|place| place.access())
                .is_some_and(|access| program.is_shared(&access))
    };
    let after_sum = dependents([&body].into_iter(), HashSet::from([sum]));
    let mut fetched = HashSet::new();
    retain(&mut body, &mut |stmt| {
        if let Stmt::Atomic { old, .. } = stmt {
            fetched.extend(*old);
        }
        !(is_effect(stmt)
            || is_other_result(stmt)
            || matches!(stmt, Stmt::Check(..)) && (uses(stmt, &after_sum) || uses(stmt, &fetched)))
    });
    keep_needed(&mut [&mut body], &HashSet::from([sum]));

    let mut unknown = after_sum;
    unknown.remove(&sum);
    unknown.extend(fetched);
    let reads_sum = |stmt: &Stmt| {
        uses(stmt, &unknown) || defined(stmt) != Some(sum) && uses(stmt, &HashSet::from([sum]))
    };
    let mut needed = HashSet::new();
    each_stmt(&body, &mut |stmt| {
        stmt.exprs()
            .into_iter()
            .for_each(|expr| expr.each(&mut |part| needed.extend(part.access().map(|it| it.id))))
    });
    let (mut stored, mut reads_store) = (HashSet::new(), false);
    each_stmt(&program.nest.body, &mut |stmt| {
        // In a loop, a store also comes before the loads that stand above it.
        if matches!(stmt, Stmt::For(_) | Stmt::Loop(..)) {
            each_stmt(stmt.blocks()[0], &mut |inner| {
                stored.extend(
                    inner
                        .target()
                        .filter(|_| is_effect(inner))
                        .and_then(|it| it.access())
                        .map(|it| it.array),
                )
            });
        }
        reads_store |= stmt.exprs().iter().any(|expr| expr.any(&|part| matches!(part.op, Op::Load(it) if needed.contains(&it.id) && stored.contains(&it.array))));
        stored.extend(
            stmt.target()
                .filter(|_| is_effect(stmt))
                .and_then(|place| place.access())
                .map(|access| access.array),
        );
    });
    (matches!(scan.ty, Ty::Scalar(_) | Ty::Complex(_))
        && !reads_store
        && !any_stmt(&body, &reads_sum))
    .then_some(body)
}
