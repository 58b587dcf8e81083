//! The inner loops whose steps wait for divisions and square roots, and could be made again.

use super::{SharedLoop, cost::weight};
use crate::{
    analysis::Findings,
    builtins::Intrinsic,
    ir::Binary,
    program::{Expr, For, Op, Primitive, Program, Stmt, any_stmt, each_stmt, flow},
    types::Scalar,
};

/// The greatest weight of the steps that are written out together, and the fewest and the most of them.
const WRITTEN_OUT: (u64, u64, u64) = (2560, 4, 16);
/// The most bytes of variables that are saved for a second try.
const MAX_SAVED_BYTES: usize = 64;
/// The steps of a loop that fill enough groups.
const MANY_STEPS: u64 = 128;

/// The form without a branch of an operation that has one.
pub(crate) fn usual_form(part: &Expr) -> Option<Primitive> {
    let is_float = |it: &Expr| it.ty.scalar().is_some_and(Scalar::is_float);
    match part.op {
        _ if !is_float(part) => None,
        Op::Call(Intrinsic::Sqrt) => Some(Primitive::UsualSqrt),
        Op::Binary(Binary::Div) => Some(Primitive::UsualQuotient),
        _ => None,
    }
}

/// Whether a step only changes a few variables, and no wrong float can lead it astray.
fn can_repeat(program: &Program, it: &For) -> bool {
    let leads_astray = |part: &Expr| match part.op {
        Op::Cast => part.args[0].scalar().is_float() && !part.scalar().is_float(),
        _ => part.op == Op::Call(Intrinsic::ToBits),
    };
    let is_unfit = |stmt: &Stmt| {
        let is_plain = match stmt {
            Stmt::For(inner) => inner.steps().constant().is_some_and(|steps| steps <= 8),
            Stmt::Loop(..) | Stmt::Check(..) | Stmt::Push(..) => false,
            _ => !stmt.stores(),
        };
        !is_plain || stmt.exprs().iter().any(|expr| expr.any(&leads_astray))
    };
    let saved: usize = flow::carried(&it.body).iter().map(|&var| program.vars[var].ty.size()).sum();
    !any_stmt(&it.body, &is_unfit)
        && flow::exits(&it.body).iter().all(|&exit| exit == (it.label, false))
        && saved <= MAX_SAVED_BYTES
}

/// Those loops, each with the steps of a group. If it `is_eager`, short ones count too.
pub(super) fn loops(program: &Program, findings: &Findings, is_eager: bool) -> Vec<SharedLoop> {
    let (mut found, mut inside) = (Vec::new(), Vec::new());
    each_stmt(&program.nest.body, &mut |stmt| {
        let Stmt::For(it) = stmt else { return };
        let is_slow = |it: &Expr| usual_form(it).is_some() || it.op == Op::Call(Intrinsic::Rsqrt);
        let waits = |stmt: &Stmt| stmt.exprs().iter().any(|it| it.any(&is_slow));
        let trips = findings.loops.get(&it.label).and_then(|known| known.steps).unwrap_or(0);
        let (most_weight, fewest, most) = WRITTEN_OUT;
        let copies = |inner: &For| inner.steps().constant().unwrap_or(1) as u64;
        let fitting = most_weight / weight(&it.body, &copies).max(1);
        if !inside.contains(&it.label)
            && (is_eager || trips >= MANY_STEPS && fitting >= fewest)
            && any_stmt(&it.body, &waits)
            && can_repeat(program, it)
        {
            let steps = if is_eager { fewest } else { fitting.min(most) };
            found.push(SharedLoop { label: it.label, steps: 1 << steps.ilog2() });
            each_stmt(&it.body, &mut |stmt| inside.extend(stmt.label()));
        }
    });
    found
}
