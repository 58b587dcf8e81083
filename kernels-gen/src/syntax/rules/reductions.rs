//! A reduction's variable is only updated, and only in ways that its operator can regroup.

use super::Review;
use crate::{
    builtins::{Effect, Method},
    ir::{Binary, Expr, Kind, Local, Reduce, Role},
};

#[derive(Clone, Copy, PartialEq)]
enum Variable {
    Accumulator(usize),
    Local(Local),
}

impl Variable {
    fn is_root_of(self, place: &Expr) -> bool {
        match place.root().kind {
            Kind::Accumulator(at) => self == Self::Accumulator(at),
            Kind::Local(local) => self == Self::Local(local),
            _ => false,
        }
    }
}

pub(super) fn check(review: &mut Review) {
    let unit = review.unit;
    for (at, reduction) in unit.clauses.reductions.iter().enumerate() {
        if reduction.scan {
            scan(review, at);
        } else if !unit.clauses.is_selected(at) {
            only_updated(review, &unit.body, Variable::Accumulator(at), reduction.op);
        }
    }
    vector_loops(review, &unit.body);
}

fn vector_loops(review: &mut Review, expr: &Expr) {
    if let Kind::For { role: Role::Vector(reduced), body, .. } = &expr.kind {
        reduced
            .iter()
            .for_each(|&(op, local)| only_updated(review, body, Variable::Local(local), op));
    }
    expr.children().into_iter().for_each(|child| vector_loops(review, child));
}

fn suits(op: Reduce, update: Binary) -> bool {
    use Binary::*;
    matches!(
        (op, update),
        (Reduce::Sum, Add | Sub)
            | (Reduce::Product, Mul)
            | (Reduce::And, BitAnd | And)
            | (Reduce::Or, BitOr | Or)
            | (Reduce::Xor, BitXor)
    )
}

/// The one expression that a block holds, or else the block.
fn sole(block: &Expr) -> &Expr {
    match &block.kind {
        Kind::Block(None, parts) => match &parts[..] {
            [only] | [only, Expr { kind: Kind::Unit, .. }] => only,
            _ => block,
        },
        _ => block,
    }
}

/// Whether `condition` says that a minimum or maximum would pick `winner` over `loser`.
fn prefers(review: &Review, condition: &Expr, winner: &Expr, loser: &Expr, op: Reduce) -> bool {
    let Kind::Binary(relation, sides, _) = &condition.kind else { return false };
    let picked = match (op, relation) {
        (Reduce::Max, Binary::Gt | Binary::Ge) | (Reduce::Min, Binary::Lt | Binary::Le) => 0,
        (Reduce::Max, Binary::Lt | Binary::Le) | (Reduce::Min, Binary::Gt | Binary::Ge) => 1,
        _ => return false,
    };
    review.alike(&sides[picked], winner) && review.alike(&sides[1 - picked], loser)
}

/// If `value` combines `place` with other values by `op`, those values.
fn combined<'a>(
    review: &Review,
    place: &Expr,
    value: &'a Expr,
    op: Reduce,
) -> Option<Vec<&'a Expr>> {
    if review.alike(place, value) {
        return Some(Vec::new());
    }
    let (operands, commutes) = match &value.kind {
        // `if x > m { x } else { m }`
        Kind::If(parts) => {
            let (other, running) = (sole(&parts[1]), sole(&parts[2]));
            return (review.alike(place, running)
                && prefers(review, &parts[0], other, running, op))
            .then(|| vec![other]);
        }
        Kind::Binary(update, operands, _) if suits(op, *update) => {
            (&operands[..], *update != Binary::Sub)
        }
        Kind::Call { method: Some(method), args, .. } => match (op, method) {
            (Reduce::Min, Method::Min)
            | (Reduce::Max, Method::Max)
            | (Reduce::Sum, Method::WrappingAdd)
            | (Reduce::Product, Method::WrappingMul) => (&args[..], true),
            (Reduce::Sum, Method::WrappingSub) => (&args[..], false),
            _ => return None,
        },
        _ => return None,
    };
    let [first, second] = operands else { return None };
    let with = |running, other| {
        combined(review, place, running, op).map(|others| [others, vec![other]].concat())
    };
    with(first, second).or_else(|| with(second, first).filter(|_| commutes))
}

/// If `expr` is an update of `variable` by `op`, the place that it updates and the values it uses.
fn update<'a>(
    review: &Review,
    expr: &'a Expr,
    variable: Variable,
    op: Reduce,
) -> Option<(&'a Expr, Vec<&'a Expr>)> {
    let found = match &expr.kind {
        Kind::Compound(update, parts, _) if suits(op, *update) => (&parts[0], vec![&parts[1]]),
        Kind::Assign(parts) => match (op, &parts[1].kind) {
            (Reduce::Or, Kind::Bool(true)) | (Reduce::And, Kind::Bool(false)) => {
                (&parts[0], Vec::new())
            }
            _ => (&parts[0], combined(review, &parts[0], &parts[1], op)?),
        },
        // `if x > m { m = x }`, perhaps with other conditions before the comparison
        Kind::If(parts) if matches!(parts[2].kind, Kind::Unit) => {
            let Kind::Assign(store) = &sole(&parts[1]).kind else { return None };
            let (first, last) = match &parts[0].kind {
                Kind::Binary(Binary::And, both, _) => (Some(&both[0]), &both[1]),
                _ => (None, &parts[0]),
            };
            prefers(review, last, &store[1], &store[0], op).then_some(())?;
            (&store[0], first.into_iter().chain([&store[1]]).collect())
        }
        _ => return None,
    };
    variable.is_root_of(found.0).then_some(found)
}

/// Whether `body` takes `&mut` to elements of the array that a loop's own clause reduces.
fn lends_elements(body: &Expr, variable: Variable) -> bool {
    let lends = |expr: &Expr| match (&expr.kind, expr.as_call()) {
        (Kind::Borrow(place, true), _) => {
            matches!(place.kind, Kind::Index(_)) && variable.is_root_of(place)
        }
        (_, Some((method, [array, ..]))) => {
            method.changes(&[Effect::Iterates]) && variable.is_root_of(array)
        }
        _ => false,
    };
    matches!(variable, Variable::Accumulator(_)) && body.any(&lends)
}

fn only_updated(review: &mut Review, expr: &Expr, variable: Variable, op: Reduce) {
    if let Some((mut place, mut values)) = update(review, expr, variable, op) {
        while let [base, subscripts @ ..] = &place.children()[..] {
            values.extend(subscripts);
            place = base;
        }
        return values.into_iter().for_each(|value| only_updated(review, value, variable, op));
    }
    let stored = super::assigned(expr).into_iter().find(|place| variable.is_root_of(place));
    if let Some(place) = stored.or(Some(expr).filter(|expr| variable.is_root_of(expr))) {
        let name = review.name(place.root());
        let form = match op {
            Reduce::Sum => format!("{name} += x"),
            Reduce::Product => format!("{name} *= x"),
            Reduce::Min => format!("{name} = {name}.min(x)"),
            Reduce::Max => format!("{name} = {name}.max(x)"),
            Reduce::And => format!("{name} &= x"),
            Reduce::Or => format!("{name} |= x"),
            Reduce::Xor => format!("{name} ^= x"),
            Reduce::Compared(_) => unreachable!("no clause names it"),
        };
        let through_references = format!(
            "to update its elements through references, use `atomic({name})` in place of its `reduction`"
        );
        let (problem, help) = match stored {
            Some(_) => (
                "this is not an update by the operator of its reduction",
                "change the clause or the update",
            ),
            None if matches!(op, Reduce::Min | Reduce::Max) => (
                "it has no value until its reduction ends",
                "to keep its place too, write one `if x < least { least = x; place = i; }`, and use neither elsewhere in the loop",
            ),
            None if op == Reduce::Sum && lends_elements(&review.unit.body, variable) => {
                ("it has no value until its reduction ends", through_references.as_str())
            }
            None if op == Reduce::Sum => {
                ("it has no value until its reduction ends", "for a running total, use `scan`")
            }
            None => ("it has no value until its reduction ends", "read it after the loop"),
        };
        let help = if review.unit.clauses.is_fold {
            "a fold can run at once only if each part of its value is combined by one operator, and used for nothing else"
        } else {
            help
        };
        return review.report(
            place,
            format!("`{name}` can only be updated, as in `{form}`: {problem}"),
            help,
        );
    }
    let measures =
        matches!(expr.as_call(), Some((Method::Len, [array])) if variable.is_root_of(array));
    let clean = review.errors.count();
    for child in expr.children().into_iter().filter(|_| !measures) {
        only_updated(review, child, variable, op);
        // A comparison and the store under it are one mistake.
        if matches!(expr.kind, Kind::If(_)) && review.errors.count() > clean {
            break;
        }
    }
}

fn scan(review: &mut Review, at: usize) {
    fn stores<'a>(expr: &'a Expr, variable: Variable, found: &mut Vec<&'a Expr>) {
        let lent = matches!(&expr.kind, Kind::Borrow(place, true) if variable.is_root_of(place));
        if lent || super::assigned(expr).into_iter().any(|place| variable.is_root_of(place)) {
            found.push(expr);
        }
        expr.children().into_iter().for_each(|child| stores(child, variable, found));
    }
    let (unit, variable, mut found) = (review.unit, Variable::Accumulator(at), Vec::new());
    stores(&unit.body, variable, &mut found);
    let name = &unit.clauses.reductions[at].name;
    for store in found {
        let values = update(review, store, variable, Reduce::Sum).map(|(_, values)| values);
        if values.is_none_or(|values| {
            values.iter().any(|value| value.any(&|part| variable.is_root_of(part)))
        }) {
            let help = format!("write `{name} += x`, where `x` does not depend on `{name}`");
            review.report(store, format!("this is not a step of a prefix sum over `{name}`"), help);
        }
    }
}
