//! Minima and maxima of floats that are updated by a comparison, as in `if x > top { top = x }`.
//!
//! The two zeros are equal, so the order of the terms decides which one such a reduction ends with.
//! It becomes a [`Comparison`], whose terms are combined in order as those of a sum are. Rust's own `min`
//! and `max` may return either zero, so they need no order.

use super::{Linked, Linker, regrouping::Shares};
use crate::{
    builtins::Intrinsic,
    ir::{Binary, Comparison, Reduce},
    program::{Expr, Op, Program, Stmt, VarId, each_stmt},
    types::Scalar,
};
use std::collections::HashSet;

/// The variables that never hold a negative number or a negative zero.
fn unsigned_variables(program: &Program) -> HashSet<VarId> {
    let mut found = HashSet::new();
    each_stmt(&program.nest.body, &mut |stmt| {
        if let Stmt::Let(var, Some(value)) = stmt
            && !program.vars[*var].mutable
            && is_unsigned(value, &found)
        {
            found.insert(*var);
        }
    });
    found
}

fn is_unsigned(value: &Expr, unsigned: &HashSet<VarId>) -> bool {
    use Intrinsic::*;
    let are_unsigned = |parts: &[Expr]| parts.iter().all(|it| is_unsigned(it, unsigned));
    match (&value.op, &value.args[..]) {
        _ if !value.ty.scalar().is_some_and(Scalar::is_float) => false,
        (Op::Const(_), _) => value.float().is_some_and(f64::is_sign_positive),
        (Op::Var(var), _) => unsigned.contains(var),
        (Op::Call(FloatAbs | Fabs | Exp | Exp2 | Hypot), _) => true,
        (Op::Binary(Binary::Mul), [left, right]) if left == right => true,
        (
            Op::Binary(Binary::Add | Binary::Mul | Binary::Div | Binary::Min | Binary::Max),
            parts,
        )
        | (Op::Call(Sqrt) | Op::Cast, parts)
        | (Op::Select, [_, parts @ ..]) => are_unsigned(parts),
        _ => false,
    }
}

/// How a reduction decides between equal terms.
enum Ties {
    /// They have the same bits, or either may win.
    Open,
    Decided(Comparison),
    /// Its updates do not all decide alike.
    Mixed,
}

fn ties(program: &Program, (op, var): (Reduce, VarId), block: &[Stmt]) -> Ties {
    let method = match op {
        Reduce::Min if !program.fast_math => Binary::Min,
        Reduce::Max if !program.fast_math => Binary::Max,
        _ => return Ties::Open,
    };
    let (is_max, unsigned) = (op == Reduce::Max, unsigned_variables(program));
    let (mut shares, mut comparisons) = (Shares::new(program, method, var), HashSet::new());
    let (mut has_method, mut can_tie) = (false, false);
    each_stmt(block, &mut |stmt| {
        let mut visit = |part: &Expr| {
            let (Op::Binary(relation), [left, right]) = (&part.op, &part.args[..]) else { return };
            if !left.ty.scalar().is_some_and(Scalar::is_float) || !shares.has_share(part) {
                return;
            }
            let (is_strict, is_greater) = match relation {
                Binary::Lt | Binary::Le => (*relation == Binary::Lt, false),
                Binary::Gt | Binary::Ge => (*relation == Binary::Gt, true),
                _ => return has_method |= *relation == method,
            };
            let term_is_left = shares.has_share(right);
            // Whether the comparison holds where the running value stays.
            let keeps = (is_greater == is_max) != term_is_left;
            let takes_ties = is_strict == keeps;
            can_tie |=
                takes_ties || !is_unsigned(if term_is_left { left } else { right }, &unsigned);
            comparisons.insert(Comparison { is_max, takes_ties, replaces_nan: keeps });
        };
        stmt.exprs().into_iter().for_each(|expr| expr.each(&mut visit));
        shares.follow(stmt);
    });
    let has_integer = program.vars[var].ty.any(&|it| it.scalar().is_some_and(|it| !it.is_float()));
    match Vec::from_iter(comparisons)[..] {
        _ if !can_tie => Ties::Open,
        [only] if !has_method && !has_integer => Ties::Decided(only),
        _ => Ties::Mixed,
    }
}

/// Leaves it to the schedule to share a `vector` loop with such a reduction, as that keeps the order.
fn unmark_vector_loops(program: &Program, block: &mut [Stmt]) {
    for stmt in block {
        if let Stmt::For(it) = stmt {
            let needs_order = |&own: &_| !matches!(ties(program, own, &it.body), Ties::Open);
            if it.vector.iter().flatten().any(needs_order) {
                it.vector = None;
            }
        }
        stmt.blocks_mut().into_iter().for_each(|inner| unmark_vector_loops(program, inner));
    }
}

impl Linker<'_> {
    pub(super) fn order_ties(&mut self) -> Linked<()> {
        if self.program.nest.has_vector_loop() {
            let mut body = self.program.nest.body.clone();
            unmark_vector_loops(&self.program, &mut body);
            self.program.nest.body = body;
        }
        for at in 0..self.program.reductions.len() {
            let (program, it) = (&self.program, &self.program.reductions[at]);
            if it.scan || program.is_selected(at) {
                continue;
            }
            let has_tree = program.reductions.iter().all(|it| !it.scan)
                && (program.appends.is_empty() || program.nest.levels.len() == 1);
            match ties(program, (it.op, it.accumulator), &program.nest.body) {
                Ties::Open => {}
                Ties::Decided(rule) if has_tree => {
                    self.program.reductions[at].op = Reduce::Compared(rule);
                    // Cores combine their shares by the clause's operator, for which the first wins.
                    if rule.takes_ties {
                        self.program.as_written = Some("the last of equal values wins");
                        self.program.has_no_copy = true;
                    }
                }
                _ => return Err(self.as_written(&format!("the order of its comparisons decides which zero `{}` keeps; update it with `min` or `max` alone", it.name))),
            }
        }
        Ok(())
    }
}
