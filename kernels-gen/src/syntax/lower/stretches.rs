//! Cuts a body into stretches that can each run for many iterations before the next, and finds the
//! variables that cross from one to another.

use crate::{
    builtins::{Effect, Method},
    ir::{self, Binary, Binding, Kind, Local, Passing, Pat},
};
use std::{collections::BTreeSet, ops::Range};

/// A body that stores to more arrays than this has too many for the optimiser to tell apart.
const MOST_STORES: usize = 6;

/// A variable that is declared in one stretch and used in a later one.
pub(super) struct Kept {
    pub(super) local: Local,
    pub(super) stretch: usize,
    pub(super) statement: usize,
    /// An array is reached in place, interleaved with those of the other lanes, and anything else is copied out and back.
    pub(super) in_place: bool,
    /// Whether it is an array of a literal.
    pub(super) is_constant: bool,
}

/// Some statements of a body, and whether they are a loop that goes outside that over the lanes.
pub(super) type FissionGroup = (Range<usize>, bool);

pub(super) fn is_local(expr: &ir::Expr, local: Local) -> bool {
    matches!(expr.kind, Kind::Local(own) if own == local)
}

pub(super) fn count(expr: &ir::Expr, test: &dyn Fn(&ir::Expr) -> bool) -> usize {
    usize::from(test(expr)) + expr.children().iter().map(|part| count(part, test)).sum::<usize>()
}

fn mentions(expr: &ir::Expr, locals: &BTreeSet<Local>) -> bool {
    expr.any(&|part| matches!(part.kind, Kind::Local(local) if locals.contains(&local)))
}

/// The capture that a statement assigns to an element of.
fn stored_array(statement: &ir::Expr) -> Option<usize> {
    let (Kind::Assign(parts) | Kind::Compound(_, parts, _)) = &statement.kind else { return None };
    if let Kind::Capture(array) = parts[0].root().kind { Some(array) } else { None }
}

/// Whether a value borrows no variable, and is `Copy` unless a routine or `vec!` made it.
fn is_plain(value: &ir::Expr) -> bool {
    !value.any(&|part| match &part.kind {
        Kind::Call { method, .. } => method.is_some_and(|it| it.may(Effect::ON_ELEMENTS)),
        Kind::Borrow(..) | Kind::Closure(..) | Kind::Range { .. } => true,
        _ => false,
    })
}

/// Adds the variables that are computed from `locals` without a load.
fn spread(expr: &ir::Expr, locals: &mut BTreeSet<Local>) {
    if let Kind::Let { pattern, value: Some(value), .. } = &expr.kind
        && mentions(value, locals)
        && !value.any(&|part| matches!(part.kind, Kind::Index(_)))
    {
        pattern.for_each_local(&mut |local| _ = locals.insert(local));
    }
    expr.children().into_iter().for_each(|part| spread(part, locals));
}

/// Whether a statement is a loop with the same steps in every iteration of that over `counter`.
fn is_uniform_loop(statement: &ir::Expr, counter: Local) -> bool {
    let Kind::For { label, pattern, head, body, .. } = &statement.kind else {
        return false;
    };
    let mut range = &**head;
    while let Some((Method::Rev | Method::StepBy, [receiver, ..])) = range.as_call() {
        range = receiver;
    }
    let varies = |part: &ir::Expr| match part.kind {
        Kind::Local(local) => local >= counter,
        _ => matches!(part.kind, Kind::Index(_) | Kind::Borrow(..)),
    };
    // A guard at the top may have become a bound of the head.
    let bounds = |part: &ir::Expr| matches!((&part.kind, pattern), (&Kind::Local(local), &Pat::Bind(own, ..)) if (counter..own).contains(&local));
    let guard = body
        .children()
        .first()
        .and_then(|first| if let Kind::If(parts) = &first.kind { Some(&parts[0]) } else { None });
    matches!(range.kind, Kind::Range { end: Some(_), .. })
        && !guard.is_some_and(|guard| guard.any(&bounds))
        && !head.any(&varies)
        && !body.any(&|part| matches!(part.kind, Kind::Break(to, _) if to == *label))
}

/// Whether a subscript in `inner` follows both its index and one of `across`.
fn walks_a_column(inner: &ir::Expr, across: &BTreeSet<Local>) -> bool {
    let Kind::For { pattern: Pat::Bind(step, ..), .. } = &inner.kind else { return false };
    let mut along = BTreeSet::from([*step]);
    spread(inner, &mut along);
    inner.any(&|part| {
        matches!(part.kind, Kind::Index(_))
            && matches!(part.root().kind, Kind::Capture(_))
            && mentions(part, across)
            && mentions(part, &along)
    })
}

/// Whether a value has its type however it is used, if it is cheap arithmetic that loads nothing.
fn has_own_type(value: &ir::Expr) -> Option<bool> {
    match &value.kind {
        Kind::Local(_) | Kind::Capture(_) => Some(true),
        Kind::Integer(..) | Kind::Constant(..) => Some(false),
        Kind::Cast(from, _) => has_own_type(from).map(|_| true),
        Kind::Binary(Binary::Add | Binary::Sub | Binary::Mul, parts, _) => {
            Some(has_own_type(&parts[0])? | has_own_type(&parts[1])?)
        }
        _ => None,
    }
}

/// How many of the first statements are like `let at = k * n + i`. Each stretch repeats them, as the
/// optimiser would not see that a kept subscript rises by one.
pub(super) fn repeatable(statements: &[ir::Expr], locals: &[Binding]) -> usize {
    let is_repeatable = |statement: &&ir::Expr| match &statement.kind {
        Kind::Let { pattern: pattern @ Pat::Bind(local, ..), value: Some(value), .. } => {
            !locals[*local].mutable
                && binds_by_value(pattern)
                && matches!(value.kind, Kind::Binary(..) | Kind::Cast(..))
                && has_own_type(value) == Some(true)
        }
        _ => false,
    };
    statements.iter().take_while(is_repeatable).count()
}

/// Cuts the statements of a body into stretches, if that can pay.
pub(super) fn stretches(
    body: &ir::Expr,
    statements: &[ir::Expr],
    counter: Local,
) -> Option<Vec<FissionGroup>> {
    let mut across = BTreeSet::from([counter]);
    spread(body, &mut across);
    let is_outer = |it: &ir::Expr| is_uniform_loop(it, counter) && walks_a_column(it, &across);
    let splits =
        statements.iter().filter_map(stored_array).collect::<BTreeSet<_>>().len() > MOST_STORES;
    let (mut found, mut is_open) = (Vec::<FissionGroup>::new(), false);
    for (at, statement) in statements.iter().enumerate() {
        let outer = is_outer(statement);
        match found.last_mut().filter(|_| is_open && !outer) {
            Some((open, _)) => open.end += 1,
            None => found.push((at..at + 1, outer)),
        }
        is_open = !(outer || splits && stored_array(statement).is_some());
    }
    (splits || found.iter().any(|(_, outer)| *outer)).then_some(found)
}

/// Whether a value is surely `Copy`, as it is computed or taken out of an array.
fn is_copied(value: &ir::Expr) -> bool {
    use Kind::*;
    match value.kind {
        Bool(_) | Integer(..) | Float(..) | Index(_) | Binary(..) | Unary(..) | Cast(..) => true,
        Tuple(_) | Array(_) | Construct { .. } | Field(..) | If(_) | Block(..) => {
            value.children().into_iter().all(is_copied)
        }
        _ => false,
    }
}

fn binds_by_value(pattern: &Pat) -> bool {
    match pattern {
        Pat::Bind(_, passing, inner) => matches!(passing, Passing::Value) && binds_by_value(inner),
        Pat::Items(_, items, None) => items.iter().all(binds_by_value),
        Pat::Fields(_, fields) => fields.iter().all(|(_, field)| binds_by_value(field)),
        other => matches!(other, Pat::Wild),
    }
}

fn repeats_a_literal(value: &ir::Expr) -> bool {
    use Kind::*;
    matches!(&value.kind, Repeat(it) | Scratch(it) if matches!(it[0].kind, Bool(_) | Integer(..) | Float(..)))
}

/// How a variable with this first value can be kept, if its type surely allows it.
fn is_kept_in_place(local: Local, value: &ir::Expr, body: &ir::Expr) -> Option<bool> {
    let through = |part: &ir::Expr| match &part.kind {
        Kind::Index(parts) => is_local(&parts[0], local),
        Kind::Call { name, args, .. } => name == "len" && args.iter().any(|it| is_local(it, local)),
        _ => false,
    };
    if let Kind::Repeat(_) | Kind::Scratch(_) = value.kind {
        let is_range = |part: &ir::Expr| matches!(part.kind, Kind::Range { .. });
        let slices = |part: &ir::Expr| match &part.kind {
            Kind::Index(parts) => is_local(&parts[0], local) && parts[1].any(&is_range),
            Kind::Let { value: Some(value), .. } => is_range(value),
            _ => false,
        };
        let is_subscripted = count(body, &through) == count(body, &|part| is_local(part, local));
        return (is_subscripted && !body.any(&slices)).then_some(true);
    }
    let computes = |part: &ir::Expr| {
        let is_arithmetic = match part.kind {
            Kind::Binary(op, ..) => !matches!(op, Binary::Eq | Binary::Ne),
            _ => matches!(part.kind, Kind::Compound(..) | Kind::Cast(..)),
        };
        is_arithmetic && part.children().iter().any(|it| is_local(it, local))
    };
    let borrows_later = |part: &ir::Expr| matches!(&part.kind, Kind::Assign(it) if is_local(&it[0], local) && !is_plain(&it[1]));
    let is_number = body.any(&computes);
    // What is written through an element may be a mutable reference.
    let is_written_through = |part: &ir::Expr| match &part.kind {
        Kind::Assign(it) | Kind::Compound(_, it, _) => {
            matches!(it[0].kind, Kind::Index(_) | Kind::Deref(_)) && is_local(it[0].root(), local)
        }
        _ => false,
    };
    let may_borrow = body.any(&borrows_later)
        || matches!(value.kind, Kind::Index(_)) && body.any(&is_written_through);
    (is_number || is_copied(value) && !may_borrow).then_some(false)
}

/// The variables that outlive their stretch, if all can be kept.
pub(super) fn kept(
    body: &ir::Expr,
    statements: &[ir::Expr],
    stretches: &[FissionGroup],
) -> Option<Vec<Kept>> {
    let mut kept = Vec::new();
    for (stretch, (own, _)) in stretches.iter().enumerate() {
        for statement in own.clone() {
            let Kind::Let { pattern, value, .. } = &statements[statement].kind else { continue };
            let value =
                value.as_ref().filter(|value| is_plain(value) && binds_by_value(pattern))?;
            let mut locals = Vec::new();
            let parts = match (pattern, &value.kind) {
                (Pat::Items(None, patterns, None), Kind::Tuple(values)) => {
                    patterns.iter().zip(values).collect()
                }
                _ => vec![(pattern, &**value)],
            };
            for (pattern, value) in parts {
                let is_whole = matches!(pattern, Pat::Bind(..));
                pattern.for_each_local(&mut |local| locals.push((local, value)));
                (is_whole || !matches!(value.kind, Kind::Repeat(_))).then_some(())?;
            }
            for (local, value) in locals {
                if statements[own.end..].iter().any(|later| later.any(&|it| is_local(it, local))) {
                    kept.push(Kept {
                        local,
                        stretch,
                        statement,
                        in_place: is_kept_in_place(local, value, body)?,
                        is_constant: repeats_a_literal(value),
                    });
                }
            }
        }
    }
    Some(kept)
}
