//! Has a thread take several steps of its own inner loop at once, where each checks a subscript from data.
//!
//! The CUDA compiler moves no load above a check, so each step would wait for the last one's gather.

use super::jam::Steps;
use crate::{
    ir::Binary,
    program::{Expr, For, Program, Stmt, flow},
    schedule::Variant,
    types::{Scalar, Ty},
};

/// The `steps` steps from `first` on, as far as they are below `count`.
fn batch(program: &mut Program, it: &For, steps: u32, [first, count]: [&Expr; 2]) -> Vec<Stmt> {
    let ((var, step), mut out) = (program.fresh("step", Ty::Scalar(Scalar::U32)), Vec::new());
    let (exists, slot) = if count.constant() == Some(steps.into()) {
        (Expr::bool(true), step)
    } else {
        let len = count.minus(first).binary(Binary::Min, &first.constant_like(steps));
        let exists = step.below(&program.bind(&mut out, "len", len.cast(Scalar::U32)));
        (exists.clone(), exists.select(&step, &Expr::u32(0)))
    };
    let indices = vec![it.declare_at(&first.plus(&slot.cast(Scalar::Usize)))];
    out.extend(Steps { count: steps, step: var, label: it.label, exists, indices }.run(
        program,
        &it.body,
        &[],
    ));
    out
}

pub(crate) fn batch_gathers(program: &mut Program, variant: &Variant) {
    for how in &variant.schedule.batched {
        program.edit_body(|program, body| {
            flow::expand(body, &mut |stmt, out| match &stmt {
                Stmt::For(it)
                    if it.label == how.label && Steps::can_overlap_in_order(program, &it.body) =>
                {
                    let (start, width) = (Expr::usize(0), Expr::usize(how.steps as usize));
                    if it.steps() == width {
                        return out.extend(batch(program, it, how.steps, [&start, &width]));
                    }
                    let count = program.bind(out, "steps", it.steps());
                    let batches =
                        program.repeat("batch", [start, count.clone()], |program, first| {
                            batch(program, it, how.steps, [first, &count])
                        });
                    out.push(batches.by(width).unrolled(1).into());
                }
                _ => out.push(stmt),
            })
        });
    }
}
