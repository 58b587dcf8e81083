//! The loads of an inner loop that whole rows or columns of iterations share, as in a matrix product.

use super::stages::certain_loads;
use crate::{
    ir::Binary,
    program::{Expr, For, Home, Op, Program, Stmt, each_stmt, flow},
    target::PACK_BYTES,
    types::{Scalar, Ty},
};
use std::collections::HashSet;

/// A load that each step surely makes, and that follows just one of two parallel loops.
pub(crate) struct Operand {
    pub(crate) load: Expr,
    /// Which of the two.
    pub(crate) side: usize,
}

/// The `let`s of the loops' heads and of the body, at any depth, in order.
pub(crate) fn all_lets(program: &Program) -> Vec<Stmt> {
    let mut lets = Vec::new();
    for block in program.nest.levels.iter().map(|it| &it.inside).chain([&program.nest.body]) {
        each_stmt(block, &mut |it| lets.extend(matches!(it, Stmt::Let(..)).then(|| it.clone())));
    }
    lets
}

/// The operands of a loop, and whether they are all of its loads that move with it and with `levels`.
pub(crate) fn operands(program: &Program, levels: [usize; 2], it: &For) -> (Vec<Operand>, bool) {
    let following = |var| flow::dependents(program.nest.blocks(), HashSet::from([var]));
    let sides = levels.map(|level| following(program.nest.levels[level].counter));
    let (stepping, lets) = (following(it.var), all_lets(program));
    // Another thread will make the load, and knows nothing but the counters.
    let is_plain = |expr: &Expr| expr.stable && !expr.loads();
    let is_computed = |load: &Expr| {
        let needed = flow::with_lets(&lets, vec![Stmt::Run(load.clone())]);
        load.args.iter().all(is_plain)
            && needed.iter().all(|stmt| match stmt {
                Stmt::Let(var, value) => {
                    !program.vars[*var].mutable && value.as_ref().is_some_and(is_plain)
                }
                _ => true,
            })
    };
    let mut found: Vec<Operand> = Vec::new();
    let mut visit = |load: &Expr| {
        let follows = sides.each_ref().map(|vars| flow::mentions(load, vars));
        let array = load.access().map(|access| &program.arrays[access.array]);
        if follows[0] != follows[1]
            && flow::mentions(load, &stepping)
            && array.is_some_and(|it| !it.written && it.home == Home::Captured)
            && matches!(load.ty, Ty::Scalar(_) | Ty::Complex(_))
            && load.ty.size() as u64 <= PACK_BYTES
            && found.iter().all(|it| it.load != *load)
            && is_computed(load)
        {
            found.push(Operand { load: load.clone(), side: usize::from(follows[1]) });
        }
    };
    for expr in it.body.iter().flat_map(Stmt::exprs) {
        certain_loads(expr, &mut visit);
    }
    let is_left = |part: &Expr| {
        matches!(part.op, Op::Load(_))
            && flow::mentions(part, &stepping)
            && sides.iter().any(|vars| flow::mentions(part, vars))
            && found.iter().all(|it| it.load != *part)
    };
    let mut are_all = true;
    each_stmt(&it.body, &mut |stmt| are_all &= !stmt.exprs().iter().any(|it| it.any(&is_left)));
    (found, are_all)
}

/// Whether all that a loop does is to add the product of its two operands to one `f64`.
pub(crate) fn only_adds_products(program: &Program, it: &For, operands: &[Operand]) -> bool {
    let ([first, second], [lets @ .., Stmt::Assign(sum, value)]) = (operands, &it.body[..]) else {
        return false;
    };
    let mut values = Vec::new();
    for stmt in lets {
        match stmt {
            Stmt::Let(var, Some(value)) => values.push((program.var(*var), value)),
            Stmt::Comment(_) => {}
            _ => return false,
        }
    }
    let resolved = |expr: &Expr| {
        let value_of = |expr: &&Expr| values.iter().find(|it| it.0 == **expr).map(|it| it.1);
        std::iter::successors(Some(expr), value_of).last().unwrap_or(expr).clone()
    };
    let sides = |expr: &Expr, op: Binary| {
        let expr = resolved(expr);
        let [a, b] =
            (expr.op == Op::Binary(op)).then(|| [0, 1].map(|at| resolved(&expr.args[at])))?;
        Some([[a.clone(), b.clone()], [b, a]])
    };
    let factors = [first.load.clone(), second.load.clone()];
    let is_update = |[old, term]: &[Expr; 2]| {
        old == sum && sides(term, Binary::Mul).is_some_and(|orders| orders.contains(&factors))
    };
    sum.ty == Ty::Scalar(Scalar::F64)
        && sum.as_var().is_some_and(|var| flow::carried(&it.body) == [var])
        && sides(value, Binary::Add).is_some_and(|orders| orders.iter().any(is_update))
}
