//! Has a warp deal out the steps of its threads' inner loops evenly, however their lengths differ.
//!
//! The steps of all its threads are numbered in a row, and go by in chunks. Any thread makes the
//! parallel part of a step, with the variables of the thread that owns it, and leaves the terms in
//! shared memory. Each owner then makes the serial part of its own steps, in order.

use super::{
    effects::lower_checks,
    jam::{Steps, room_for_terms, use_terms},
    share_loops::{SERIAL_STEPS, has_checks},
};
use crate::{
    analysis::recurrences::{Split, free_accumulators, split},
    ir::Binary,
    program::{Axis, Expr, For, Primitive, Program, Stmt, VarId, flow, rewrite},
    schedule::{Sharing, Variant, bring_to_top},
    target::WARP,
    types::{Scalar, Ty},
};
use std::collections::HashSet;

/// Moves the declarations of the variables `needed` out of a block, so that they outlive it. Returns those variables.
fn hoist(
    program: &mut Program,
    block: &mut Vec<Stmt>,
    needed: &HashSet<VarId>,
    out: &mut Vec<Stmt>,
) -> Vec<VarId> {
    let mut hoisted = Vec::new();
    for mut stmt in std::mem::take(block) {
        let (var, value) = match &mut stmt {
            Stmt::Let(var, value) if needed.contains(var) => (*var, value.take()),
            Stmt::Atomic { old: Some(old), place, .. } if needed.contains(old) => {
                let (var, fetched) = program.fresh("fetched", place.ty.clone());
                let old = std::mem::replace(old, var);
                block.push(stmt);
                (old, Some(fetched))
            }
            _ => {
                block.push(stmt);
                continue;
            }
        };
        program.vars[var].mutable = true;
        let own = program.var(*hoisted.push_mut(var));
        out.push(Stmt::Let(var, (own.ty.size() <= 128).then(|| Expr::zero(own.ty.clone()))));
        block.extend(value.map(|value| Stmt::Assign(own, value)));
    }
    hoisted
}

/// A thread's own steps among those of its warp.
struct Row {
    /// The numbers of its first step, of the one after its last, and of all the warp's.
    begin: Expr,
    end: Expr,
    total: Expr,
    /// The loop's variable at a step is this plus the step's number.
    origin: Expr,
    /// The variables that differ between the threads.
    own: Vec<VarId>,
}

/// The body of the loop over chunks, for the one that starts at `first`.
fn chunk(
    program: &mut Program,
    variant: &Variant,
    (it, split): (&For, Split),
    row: &Row,
    steps: u32,
    first: &Expr,
) -> Vec<Stmt> {
    let (thread, mut out) = (Primitive::ThreadIndex(Axis::X).read(), Vec::new());
    let (lane, Split { mut parallel, serial, terms, .. }) = (thread.modulo(WARP), split);
    let rooms = room_for_terms(
        program,
        &terms,
        [variant.schedule.threads / WARP, WARP * steps],
        &thread.over(WARP),
    );
    let [from, to, len] =
        [("from", &row.begin), ("to", &row.end), ("len", &row.total)].map(|(name, number)| {
            let slot = number
                .binary(Binary::Max, first)
                .minus(first)
                .binary(Binary::Min, &first.constant_like(WARP * steps));
            program.bind(&mut out, name, slot.cast(Scalar::U32))
        });
    let declare = |origin: &Expr, slot: &Expr| {
        Stmt::Let(
            it.var,
            Some(origin.plus(&first.plus(&slot.cast(Scalar::Usize)).cast(origin.scalar()))),
        )
    };

    let ((step_var, step), mut indices) =
        (program.fresh("step", Ty::Scalar(Scalar::U32)), Vec::new());
    let slot = step.times_by(WARP).plus(&lane);
    let item = program.bind(&mut indices, "item", slot.below(&len).select(&slot, &lane));
    let owner = program.bind(&mut indices, "owner", Primitive::Owner.on([&to, &item]));
    let origin =
        program.bind(&mut indices, "owner_origin", Primitive::FromLane.on([&row.origin, &owner]));
    indices.push(declare(&origin, &item));
    let used = flow::used(&parallel);
    let handed = row.own.iter().filter(|var| used.contains(var)).map(|&var| {
        let (own, name) = (program.var(var), format!("owner_{}", program.vars[var].name));
        (own.clone(), program.bind(&mut indices, &name, Primitive::FromLane.on([&own, &owner])))
    });
    let handed: Vec<_> = handed.collect();
    rewrite(&mut parallel, &|expr| expr.substitute(&handed));
    let steps =
        Steps { count: steps, step: step_var, label: it.label, exists: slot.below(&len), indices };
    let mut parallel = steps.run(program, &parallel, &terms);
    use_terms(&mut parallel, &rooms, &slot);

    let (var, slot) = program.fresh("slot", Ty::Scalar(Scalar::U32));
    let has_serial = !serial.is_empty();
    let mut serial = flow::with_lets([&declare(&row.origin, &slot)], serial);
    use_terms(&mut serial, &rooms, &slot);
    let serial =
        vec![For::new(it.label, var, [from, to], serial).unrolled(SERIAL_STEPS / 2).into()];
    for mut part in [parallel].into_iter().chain(has_serial.then_some(serial)) {
        let failed =
            has_checks(&part).then(|| program.bind_mut(&mut out, "failed", Expr::bool(false)));
        let label = program.fresh_label();
        if let Some(failed) = &failed {
            lower_checks(
                program,
                variant,
                &mut part,
                &[Stmt::set(failed, Expr::bool(true)), Stmt::Break(label)],
            );
        }
        out.extend([Stmt::Block(label, part), Primitive::Barrier(WARP).run([])]);
        if let Some(failed) = failed {
            let any = program.bind(&mut out, "has_failed", Primitive::Any(WARP).on([&failed]));
            out.push(Stmt::when(any, [Stmt::Continue(program.nest.label)]));
        }
    }
    out
}

pub(crate) fn balance_rows(program: &mut Program, variant: &Variant) {
    let Some(Sharing::Balanced(how)) = variant.schedule.sharing else { return };
    let (label, free, mut body) =
        (program.nest.label, free_accumulators(program), program.nest.body.clone());
    // A loop that has turned out to be dead code leaves nothing to do.
    let Some(at) = bring_to_top(&mut body, how.label, label) else { return };
    let Stmt::For(it) = body[at].clone() else { return };
    let Some(split) = split(program, &it, &free, false).filter(|it| it.stores.is_empty()) else {
        return;
    };
    let (after, mut out) = (body.split_off(at), Vec::new());
    let mut before =
        [program.nest.take_heads(program.nest.levels.len(), &program.vars), body].concat();

    // A thread whose iteration ends early has no steps of its own, but helps with those of others.
    let mut own = hoist(program, &mut before, &flow::used(&after), &mut out);
    own.extend(program.nest.levels.iter().map(|level| level.counter));
    let firsts =
        [("is_running", Expr::bool(true)), ("steps", it.steps()), ("start", it.start.clone())];
    let [is_running, count, start] = firsts.map(|(name, value)| {
        let var = program.bind_mut(&mut out, name, Expr::zero(value.ty.clone()));
        before.push(Stmt::set(&var, value));
        var
    });
    out.extend([Stmt::Block(label, before), Primitive::Barrier(WARP).run([])]);
    let end = program.bind(&mut out, "end", Primitive::WarpScan.on([&count]));
    let begin = program.bind(&mut out, "begin", end.minus(&count));
    let total =
        program.bind(&mut out, "total", Primitive::FromLane.on([&end, &Expr::u32(WARP - 1)]));
    let origin = program.bind(&mut out, "origin", start.minus(&begin.cast(start.scalar())));
    let row = Row { begin, end, total: total.clone(), origin, own };
    let chunks = program.repeat("chunk", [Expr::usize(0), total], |program, first| {
        chunk(program, variant, (&it, split), &row, how.steps, first)
    });
    out.push(chunks.by(Expr::usize((WARP * how.steps) as usize)).unrolled(1).into());
    out.push(Stmt::require(&is_running, label));
    out.extend(after.into_iter().skip(1));
    program.nest.body = out;
}
