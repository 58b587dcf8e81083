//! Has inner loops load for their next steps while they work on the last.
//!
//! Few threads fit beside private arrays in shared memory, so each must have many loads in flight.

use crate::{
    program::{Expr, For, Program, Stmt, any_stmt, flow},
    schedule::{Stages, Variant},
    types::Ty,
};

/// The steps whose loads are issued together.
const STEPS: u32 = 8;

/// Adds the loop in groups of steps to `out`, unless it has no loads that can move.
fn in_groups(program: &mut Program, it: &For, out: &mut Vec<Stmt>) -> Option<()> {
    let is_nested = any_stmt(&it.body, &|stmt| matches!(stmt, Stmt::For(_) | Stmt::Loop(..)));
    (!is_nested && !flow::jumps(&it.body) && it.start.ty == Ty::USIZE).then_some(())?;
    let stages = Stages::of(program, &it.body);
    let mut loads = stages.loads.clone();
    loads.retain(|load| load.access().is_some_and(|access| !program.arrays[access.array].written));
    loads.first()?;

    let (step_var, step) = program.fresh("step", Ty::USIZE);
    let each_step = |program: &mut Program, first: &Expr, body: &[Stmt]| -> Stmt {
        let in_range = program.var(it.var).below(&it.end);
        let body = vec![Stmt::Let(it.var, Some(first.plus(&step))), Stmt::when(in_range, body)];
        For::new(program.fresh_label(), step_var, [0, STEPS as usize].map(Expr::usize), body)
            .unrolled(STEPS)
            .into()
    };
    let registers =
        |load: &Expr| program.bind_array(out, &program.name_after(load, "next"), &load.ty, STEPS);
    let next: Vec<Expr> = loads.iter().map(registers).collect();
    let fetch =
        loads.iter().zip(&next).map(|(load, next)| Stmt::Assign(next.element(&step), load.clone()));
    let fetch = flow::with_lets(&it.body, fetch.collect());
    out.push(each_step(program, &it.start, &fetch));
    let groups = program.repeat("group", [it.start.clone(), it.end.clone()], |program, group| {
        let mut body = Vec::new();
        let now = loads.iter().zip(&next).map(|(load, next)| {
            (
                load.clone(),
                program
                    .bind(&mut body, &program.name_after(load, "now"), next.clone())
                    .element(&step),
            )
        });
        let now: Vec<_> = now.collect();
        body.push(each_step(program, &group.plus(&group.constant_like(STEPS)), &fetch));
        let work = stages.with_loads(program, &it.body, &now);
        body.push(each_step(program, group, &work));
        body
    });
    out.push(groups.by(Expr::usize(STEPS as usize)).into());
    Some(())
}

pub(crate) fn prefetch(program: &mut Program, variant: &Variant) {
    if variant.schedule.interleaved.is_empty() {
        return;
    }
    program.edit_body(|program, body| {
        flow::expand(body, &mut |stmt, out| match &stmt {
            Stmt::For(it) if in_groups(program, it, out).is_some() => {}
            _ => out.push(stmt),
        })
    });
}
