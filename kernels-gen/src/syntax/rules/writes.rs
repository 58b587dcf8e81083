//! Variables that iterations share are not assigned, and atomics and appends are used as such.

use super::{Review, assigned};
use crate::{
    builtins::{Effect, Method},
    ir::{Binary, Expr, Kind, Local, Pat, Role},
};

fn is_subscripted(place: &Expr) -> bool {
    match &place.kind {
        Kind::Field(base, _) | Kind::Deref(base) => is_subscripted(base),
        kind => matches!(kind, Kind::Index(_)),
    }
}

#[derive(Clone, Default)]
struct Within<'a> {
    /// The locals that are private to an iteration of the innermost parallel or `vector` loop.
    private_from: Local,
    vector: Option<&'a [(crate::ir::Reduce, Local)]>,
}

pub(super) fn check(review: &mut Review) {
    let unit = review.unit;
    walk(review, &unit.body, &Within::default());
    if unit.clauses.searches {
        no_effects(review, &unit.body);
    }
    let mut updated = Vec::new();
    atomic_places(review, &unit.body, &mut updated);
    plain_reads(review, &unit.body, &updated);
}

/// Reports the first effect of a loop that can end early without an error.
fn no_effects(review: &mut Review, expr: &Expr) -> Option<()> {
    let is_shared = |place: &Expr| match place.root().kind {
        Kind::Accumulator(at) => !review.unit.clauses.is_selected(at),
        ref other => matches!(other, Kind::Capture(_)),
    };
    let has_effect = matches!(expr.kind, Kind::Atomic { .. } | Kind::Push(..) | Kind::Choice(..))
        || assigned(expr).into_iter().any(is_shared);
    if has_effect {
        review.report(expr, crate::ir::EFFECT_IN_SEARCH.0, crate::ir::EFFECT_IN_SEARCH.1);
        return None;
    }
    expr.children().into_iter().try_for_each(|child| no_effects(review, child))
}

/// The first local that `expr` declares.
fn first_local(expr: &Expr) -> Option<Local> {
    let mut first = None;
    if let Kind::Let { pattern, .. } | Kind::For { pattern, .. } | Kind::Matches(pattern, _) =
        &expr.kind
    {
        pattern.for_each_local(&mut |local| _ = first.get_or_insert(local));
    }
    if let Kind::Match(_, arms) = &expr.kind {
        arms.iter().for_each(|arm| {
            arm.pattern.for_each_local(&mut |local| _ = first.get_or_insert(local))
        });
    }
    expr.children().into_iter().filter_map(first_local).chain(first).min()
}

/// Whether `local` is declared as an array that is written out, such as `[0.0; 3]`.
fn is_private_array(body: &Expr, local: Local) -> bool {
    body.any(&|expr| {
        matches!(&expr.kind, Kind::Let { pattern: Pat::Bind(bound, ..), value: Some(value), .. }
            if *bound == local && matches!(value.kind, Kind::Array(_) | Kind::Repeat(_) | Kind::Scratch(_)))
    })
}

/// The operator of the reduction that an assignment looks like.
fn likely_operator(assignment: &Expr) -> &str {
    use Binary::*;
    match &assignment.kind {
        Kind::Assign(parts) => likely_operator(&parts[1]),
        Kind::Compound(op, ..) | Kind::Binary(op, ..)
            if matches!(op, Mul | BitAnd | BitOr | BitXor | And | Or) =>
        {
            op.symbol()
        }
        Kind::Call { method: Some(method @ (Method::Min | Method::Max)), .. } => method.name(),
        Kind::Bool(true) => "||",
        Kind::Bool(false) => "&&",
        _ => "+",
    }
}

/// Whether an assignment to `place` builds on its value, or sets a flag.
fn is_update(review: &Review, assignment: &Expr, place: &Expr) -> bool {
    let Kind::Assign(parts) = &assignment.kind else { return true };
    matches!(parts[1].kind, Kind::Bool(_)) || parts[1].any(&|part| review.alike(part, place))
}

fn walk<'a>(review: &mut Review, expr: &'a Expr, within: &Within<'a>) {
    for place in assigned(expr) {
        let (name, op) = (review.name(place), likely_operator(expr));
        match place.root().kind {
            Kind::Capture(_) if !is_subscripted(place) => review.report(
                place,
                format!("`{name}` is declared outside this loop, so its iterations would race to write it"),
                if is_update(review, expr, place) {
                    format!("combine the values with a clause such as `reduction({op}: {name})`, or declare it with `let` inside the loop")
                } else {
                    "declare it with `let` inside the loop; or, to keep an extreme or its place, add `reduction(max: top)` and write one `if x > top { top = x; place = i; }` without `else`".into()
                },
            ),
            Kind::Local(local) if local < within.private_from && review.unit.locals[local].mutable => match within.vector {
                Some(reduced) if is_subscripted(place) || reduced.iter().any(|(_, it)| *it == local) => {}
                Some(_) => review.report(
                    place,
                    format!("the threads of this `vector` loop would race to write `{name}`"),
                    format!("add a clause such as `reduction({op}: {name})` to its directive"),
                ),
                // It may be a view of a shared array, which the linker can tell.
                None if is_subscripted(place) && !is_private_array(&review.unit.body, local) => {}
                None => review.report(
                    place,
                    format!("`{name}` is declared between collapsed loops, so the inner loop's iterations would race to write it"),
                    "lower `collapse`, so that the inner loop runs in order",
                ),
            },
            _ => {}
        }
    }
    let mut inside = within.clone();
    match &expr.kind {
        Kind::Push(..) if within.vector.is_some() => {
            review.report(
                expr,
                "the threads of a `vector` loop cannot push in order",
                "remove `vector`",
            );
        }
        Kind::For { role: Role::Sequential, .. } => {}
        Kind::For { role, head, body, .. } => {
            inside.private_from = first_local(expr).unwrap_or(Local::MAX);
            if let Role::Vector(reduced) = role {
                if within.vector.is_some() {
                    review.report(
                        expr,
                        "a `vector` loop cannot hold another",
                        "remove one of the directives",
                    );
                }
                inside.vector = Some(&reduced[..]);
            }
            walk(review, head, within);
            return walk(review, body, &inside);
        }
        _ => {}
    }
    expr.children().into_iter().for_each(|child| walk(review, child, &inside));
}

fn atomic_places(review: &Review, expr: &Expr, names: &mut Vec<String>) {
    if let Kind::Atomic { operands, .. } = &expr.kind {
        names.push(review.name(&operands[0]));
    }
    expr.children().into_iter().for_each(|child| atomic_places(review, child, names));
}

fn plain_reads(review: &mut Review, expr: &Expr, updated: &[String]) {
    fn subscripts<'a>(place: &'a Expr, found: &mut Vec<&'a Expr>) {
        match &place.kind {
            Kind::Index(parts) => {
                found.push(&parts[1]);
                subscripts(&parts[0], found);
            }
            Kind::Field(base, _) | Kind::Deref(base) => subscripts(base, found),
            _ => {}
        }
    }
    let mut inside = Vec::new();
    match &expr.kind {
        _ if updated.is_empty() => {}
        Kind::Atomic { operands, .. } => {
            inside.push(&operands[1]);
            subscripts(&operands[0], &mut inside);
        }
        Kind::Call { method: Some(method), args, .. }
            if method.may(&[Effect::Measures]) && !args.is_empty() =>
        {
            subscripts(&args[0], &mut inside);
        }
        _ if matches!(expr.root().kind, Kind::Capture(_))
            && updated.contains(&review.name(expr)) =>
        {
            let problem = format!(
                "`{}` is updated atomically, so what this would see depends on the order of the iterations",
                review.name(expr)
            );
            review.report(
                expr,
                problem,
                "read it in a later loop; `offload::fetch_add` gives the value before an update",
            );
        }
        _ => inside = expr.children(),
    }
    inside.into_iter().for_each(|child| plain_reads(review, child, updated));
}
