//! The rules that a lowered unit must keep, as far as they can be checked without types.

mod races;
mod reductions;
mod subscripts;
mod writes;

use super::Errors;
use crate::ir::{Expr, Kind, Typed, Unit};
use proc_macro2::Span;
use std::fmt::Display;

/// A unit under review.
struct Review<'a> {
    unit: &'a Unit,
    spans: &'a [(Span, Span)],
    errors: &'a mut Errors,
}

impl Review<'_> {
    fn report(&mut self, expr: &Expr, problem: impl Display, help: impl Display) {
        self.errors.between(self.spans[expr.at], problem, help);
    }

    /// The field path of a place, without subscripts.
    fn name(&self, place: &Expr) -> String {
        match &place.kind {
            Kind::Capture(at) => self.unit.clauses.captures[*at].clone(),
            Kind::Accumulator(at) => self.unit.clauses.reductions[*at].name.clone(),
            Kind::Local(local) => self.unit.locals[*local].name.clone(),
            Kind::Field(base, field) => format!("{}.{field}", self.name(base)),
            Kind::Deref(base) => self.name(base),
            Kind::Index(parts) => self.name(&parts[0]),
            _ => String::new(),
        }
    }
}

/// The places that `expr` itself assigns to.
fn assigned(expr: &Expr) -> Vec<&Expr> {
    fn destructured(place: &Expr) -> Vec<&Expr> {
        match &place.kind {
            Kind::Tuple(places) | Kind::Array(places) => {
                places.iter().flat_map(destructured).collect()
            }
            _ => vec![place],
        }
    }
    match &expr.kind {
        Kind::Assign(parts) | Kind::Compound(_, parts, _) => destructured(&parts[0]),
        _ => Vec::new(),
    }
}

/// Whether two expressions are written alike.
fn alike(first: &Expr, second: &Expr) -> bool {
    let heads = match (&first.kind, &second.kind) {
        (Kind::Local(a), Kind::Local(b))
        | (Kind::Capture(a), Kind::Capture(b))
        | (Kind::Accumulator(a), Kind::Accumulator(b)) => a == b,
        (Kind::CallClosure(a, _), Kind::CallClosure(b, _)) => a == b,
        (Kind::Bool(a), Kind::Bool(b)) => a == b,
        (Kind::Cast(_, Typed::Known(a)), Kind::Cast(_, Typed::Known(b))) => a == b,
        (Kind::Integer(a, _), Kind::Integer(b, _)) => a == b,
        (Kind::Float(a, _), Kind::Float(b, _))
        | (Kind::Constant(a, _), Kind::Constant(b, _))
        | (Kind::Field(_, a), Kind::Field(_, b))
        | (Kind::Call { name: a, .. }, Kind::Call { name: b, .. }) => a == b,
        (Kind::Binary(a, ..), Kind::Binary(b, ..)) => a == b,
        (Kind::Unary(a, ..), Kind::Unary(b, ..)) => a == b,
        (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
    };
    let (first, second) = (first.children(), second.children());
    heads && first.len() == second.len() && first.iter().zip(second).all(|(a, b)| alike(a, b))
}

/// Checks a loop. One that is not `whole` lacks what could not be lowered, perhaps a subscript.
pub(super) fn check_loop(unit: &Unit, spans: &[(Span, Span)], whole: bool, errors: &mut Errors) {
    let mut review = Review { unit, spans, errors };
    writes::check(&mut review);
    reductions::check(&mut review);
    if whole {
        races::check(&mut review);
    }
}

pub(super) fn check_routine(unit: &Unit, spans: &[(Span, Span)], errors: &mut Errors) {
    let mut review = Review { unit, spans, errors };
    writes::check(&mut review);
    reductions::check(&mut review);
}
