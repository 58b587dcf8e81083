//! Where kernels need the work-arounds of `workarounds.cuh`.

use crate::{
    ir::{Binary, Unary},
    program::{Expr, Op, Program, Stmt, any_stmt},
    types::Scalar,
};

/// The largest value that is worth passing through registers for `rs::fresh`.
const MAX_FRESH_BYTES: usize = 128;

/// How loads from written arrays are kept apart from those that may use the read-only cache.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separation {
    /// The compiler has no two such loads to merge.
    Needless,
    /// Each load from a written array goes through `rs::fresh`.
    Fresh,
    /// No array is declared read-only and `__restrict__`.
    Uncached,
}

/// Whether a place lies in an array that the kernel writes.
pub(super) fn is_written(program: &Program, place: &Expr) -> bool {
    place.access().is_some_and(|it| program.arrays[it.array].written || !program.is_shared(&it))
}

/// The size of the largest value that an expression, or a place if `is_target`, loads from a written array.
fn largest_load(program: &Program, expr: &Expr, is_target: bool) -> usize {
    let own = if !is_target && is_written(program, expr) { expr.ty.size() } else { 0 };
    let args = expr.args.iter().enumerate();
    let is_inner_place = |at| at == 0 && expr.is_projection() && expr.access().is_some();
    args.map(|(at, arg)| largest_load(program, arg, is_inner_place(at))).fold(own, usize::max)
}

pub(super) fn separation(program: &Program) -> Separation {
    let (nest, mut largest) = (&program.nest, 0);
    for block in nest.blocks() {
        crate::program::each_stmt(block, &mut |stmt| {
            for (at, expr) in stmt.exprs().into_iter().enumerate() {
                let is_target = at == 0 && stmt.target().is_some();
                largest = largest.max(largest_load(program, expr, is_target));
            }
        });
    }
    let starts = program.reductions.iter().map(|it| largest_load(program, &it.start, false));
    largest = starts.fold(largest, usize::max);
    let chooses =
        |part: &Expr| matches!(part.op, Op::Select | Op::Binary(Binary::And | Binary::Or));
    let branches =
        |stmt: &Stmt| !stmt.blocks().is_empty() || stmt.exprs().iter().any(|it| it.any(&chooses));
    let has_paths =
        !program.reductions.is_empty() || nest.blocks().any(|block| any_stmt(block, &branches));
    let has_read_only = program.arrays.iter().any(|it| it.read && !it.written);
    match largest {
        _ if !has_paths || !has_read_only => Separation::Needless,
        0 => Separation::Needless,
        1..=MAX_FRESH_BYTES => Separation::Fresh,
        _ => Separation::Uncached,
    }
}

/// The integer that `expr` negates, in whichever way it says so.
pub(super) fn negated(expr: &Expr) -> Option<&Expr> {
    let scalar = expr.ty.scalar().filter(|it| it.is_integer() && *it != Scalar::I128)?;
    let is = |arg: &Expr, value| arg.constant() == Some(scalar.wrap(value));
    match (&expr.op, &expr.args[..]) {
        (Op::Unary(Unary::Neg), [operand]) => Some(operand),
        (Op::Binary(Binary::Sub), [zero, operand]) if is(zero, 0) => Some(operand),
        (Op::Binary(Binary::Mul), [factor, operand] | [operand, factor]) if is(factor, -1) => {
            Some(operand)
        }
        (Op::Binary(Binary::Div), [operand, by]) if scalar.is_signed() && is(by, -1) => {
            Some(operand)
        }
        _ => None,
    }
}
