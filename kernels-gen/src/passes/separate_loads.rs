//! Keeps loads from written arrays apart from those that may use the read-only cache.
//!
//! NVRTC can merge the two where paths meet; `rs::fresh` in `emit/cuda/workarounds.cuh` has the details.

use crate::{
    ir::Binary,
    program::{
        Expr, Home, Op, Primitive, Program, Separation, Stmt, any_stmt, each_stmt, flow::expand,
    },
    schedule::Variant,
};

/// The largest value that is worth passing through registers to keep its load apart.
const MAX_FRESH_BYTES: usize = 128;

/// Whether a place lies in an array of the user's that the kernel writes.
fn is_written(program: &Program, place: &Expr) -> bool {
    place.access().map(|it| &program.arrays[it.array]).is_some_and(|array| match array.home {
        Home::Implicit => false,
        Home::Scratch(_) => true,
        _ => array.written,
    })
}

/// Passes each value that `expr` loads from a written array through `with`. If it `is_place`, it is not loaded itself.
fn map_loads(
    program: &Program,
    expr: &Expr,
    is_place: bool,
    with: &mut dyn FnMut(Expr) -> Expr,
) -> Expr {
    if expr.args.is_empty() {
        return expr.clone();
    }
    let takes_place = match expr.op {
        Op::Primitive(it) => it.takes_place(),
        _ => expr.is_projection() && expr.access().is_some(),
    };
    let args = expr
        .args
        .iter()
        .enumerate()
        .map(|(at, arg)| map_loads(program, arg, at == 0 && takes_place, with));
    let mapped = expr.with_args(args.collect());
    let loaded = if expr.op == Op::Primitive(Primitive::LoadPack) { &expr.args[0] } else { expr };
    if !is_place && is_written(program, loaded) && expr.ty.size() > 0 {
        with(mapped)
    } else {
        mapped
    }
}

/// Notes whether the program has loads that could be merged, and how they are to be kept apart.
pub(crate) fn find_merging_loads(program: &mut Program, _: &Variant) {
    let chooses =
        |part: &Expr| matches!(part.op, Op::Select | Op::Binary(Binary::And | Binary::Or));
    let branches =
        |stmt: &Stmt| !stmt.blocks().is_empty() || stmt.exprs().iter().any(|it| it.any(&chooses));
    let has_paths = !program.reductions.is_empty()
        || program.nest.blocks().any(|block| any_stmt(block, &branches));
    if !has_paths || program.arrays.iter().all(|it| !it.read || it.written) {
        return;
    }
    let mut largest = 0;
    let mut measure = |expr: &Expr, is_place: bool| {
        map_loads(program, expr, is_place, &mut |value| {
            largest = largest.max(value.ty.size());
            value
        });
    };
    program.reductions.iter().for_each(|it| measure(&it.start, false));
    for block in program.nest.blocks() {
        each_stmt(block, &mut |stmt| {
            stmt.exprs()
                .into_iter()
                .enumerate()
                .for_each(|(at, it)| measure(it, at == 0 && stmt.target().is_some()))
        });
    }
    program.separation = match largest {
        0 => Separation::Needless,
        1..=MAX_FRESH_BYTES => Separation::Fresh,
        _ => Separation::Uncached,
    };
}

pub(crate) fn separate_loads(program: &mut Program, _: &Variant) {
    if program.separation != Separation::Fresh {
        return;
    }
    program.edit_body(|program, body| {
        expand(body, &mut |mut stmt, out| {
            let has_target = stmt.target().is_some();
            for (at, expr) in stmt.exprs_mut().into_iter().enumerate() {
                *expr = map_loads(program, expr, at == 0 && has_target, &mut |value| {
                    Primitive::Fresh.on([&value])
                });
            }
            out.push(stmt);
        })
    });
}
