//! The terms of a chain's `sum` and `product`, which its loop combines by `+` and `*`.

use super::{Linked, Linker, impls::routine, values::Value};
use crate::{
    builtins::Method,
    ir::{self, Binary, Kind, Passing, Pat, Reduce, Trait},
    program::Expr,
    types::Ty,
};

/// `expr` without the blocks, `*`s and copies around it.
fn core(expr: &ir::Expr) -> &ir::Expr {
    match (&expr.kind, expr.as_call()) {
        (Kind::Block(None, parts), _) if let [only] = &parts[..] => core(only),
        (Kind::Deref(inner), _) => core(inner),
        (_, Some((Method::Copied | Method::Cloned, [inner]))) => core(inner),
        _ => expr,
    }
}

/// Whether `expr` is the variable that `pattern` binds.
fn is_bound(expr: &ir::Expr, pattern: &Pat) -> bool {
    match pattern {
        Pat::Deref(inner) => is_bound(expr, inner),
        Pat::Bind(local, ..) => matches!(core(expr).kind, Kind::Local(own) if own == *local),
        _ => false,
    }
}

/// Whether the routine `unit` does nothing but combine each of its items with a start value by `op`.
fn is_plain_fold(unit: &ir::Unit, op: Binary) -> bool {
    let [(items, _)] = &unit.parameters[..] else { return false };
    let combines = |step: &ir::Expr, [total, item]: [&Pat; 2]| matches!(&core(step).kind, Kind::Binary(own, sides, _) if *own == op && is_bound(&sides[0], total) && is_bound(&sides[1], item));
    match (core(&unit.body).as_call(), &unit.body.kind) {
        (Some((Method::Fold, [over, _, step])), _)
            if let Kind::Closure(parameters, step) = &step.kind =>
        {
            is_bound(over, items)
                && matches!(&parameters[..], [total, item] if combines(step, [total, item]))
        }
        // `let mut total = start; for item in items { total = total + item } total`
        (_, Kind::Block(None, parts)) if let [first, each, last] = &parts[..] => {
            let (Kind::Let { pattern: total, .. }, Kind::For { pattern: item, head, body, .. }) =
                (&first.kind, &each.kind)
            else {
                return false;
            };
            let steps: Vec<_> =
                body.children().into_iter().filter(|it| !matches!(it.kind, Kind::Unit)).collect();
            let is_step = |step: &ir::Expr| matches!(&step.kind, Kind::Assign(it) if is_bound(&it[0], total) && combines(&it[1], [total, item]));
            matches!(head.as_call(), Some((Method::IntoIter, [over])) if is_bound(over, items))
                && matches!(steps[..], [only] if is_step(only))
                && is_bound(last, total)
        }
        _ => false,
    }
}

impl<'a> Linker<'a> {
    /// The value that `operand` is or refers to. As a term, its type's `Sum` or `Product` must be what the loop does.
    pub(super) fn term(&mut self, operand: &'a ir::Expr, op: Option<Reduce>) -> Linked<Expr> {
        let value = self.eval(operand)?;
        let term = self.data(&value)?;
        let Some(op) = op.filter(|_| !matches!(term.ty, Ty::Scalar(_) | Ty::Complex(_))) else {
            return Ok(term);
        };
        let passing =
            if matches!(value, Value::Ref(..)) { Passing::Shared } else { Passing::Value };
        let (of, op, name) = if op == Reduce::Sum {
            (Trait::Sum(passing), Binary::Add, "Sum")
        } else {
            (Trait::Product(passing), Binary::Mul, "Product")
        };
        if routine(&term.ty, of).is_some_and(|it| is_plain_fold(&self.instance(it).unit, op)) {
            return Ok(term);
        }
        let (ty, symbol) = (&term.ty, op.symbol());
        Err(self.as_written(&format!(
            "the `{name}` of `{ty}` is not known to be its `{symbol}`; mark that impl `#[offload(routine)]` and write it as `items.fold(start, |a, b| a {symbol} b)`, or use such a `fold` here"
        )))
    }
}
