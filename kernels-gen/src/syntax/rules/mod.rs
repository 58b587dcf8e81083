//! The rules that a lowered unit must keep, as far as they can be checked without types.

mod index_lists;
mod races;
mod reductions;
mod subscripts;
mod writes;

use super::Errors;
use crate::ir::{Expr, Kind, Unit};
use proc_macro2::Span;
use std::fmt::Display;

/// What the source says at one position, beyond what the IR keeps.
pub(super) struct Source {
    pub(super) spans: (Span, Span),
    /// The whole path of a constant or a function, or the like.
    pub(super) spelling: String,
}

/// A unit under review.
struct Review<'a> {
    unit: &'a Unit,
    sources: &'a [Source],
    errors: &'a mut Errors,
}

impl Review<'_> {
    fn report(&mut self, expr: &Expr, problem: impl Display, help: impl Display) {
        self.errors.between(self.sources[expr.at].spans, problem, help);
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

impl Review<'_> {
    /// Whether two expressions surely have one value, if neither has a side effect. The linker sees to that.
    fn alike(&self, first: &Expr, second: &Expr) -> bool {
        use Kind::*;
        let is_spelt_alike = || self.sources[first.at].spelling == self.sources[second.at].spelling;
        let heads = match (&first.kind, &second.kind) {
            (Local(a), Local(b)) | (Capture(a), Capture(b)) | (Accumulator(a), Accumulator(b)) => {
                a == b
            }
            (CallClosure(a, _), CallClosure(b, _)) => a == b,
            (Bool(a), Bool(b)) => a == b,
            (Integer(a, _), Integer(b, _)) => a == b && is_spelt_alike(),
            (Float(a, _), Float(b, _)) | (Call { name: a, .. }, Call { name: b, .. }) => {
                a == b && is_spelt_alike()
            }
            (Constant(..), Constant(..)) | (Cast(..), Cast(..)) => is_spelt_alike(),
            (Construct { fields: a, .. }, Construct { fields: b, .. }) => {
                is_spelt_alike() && a.iter().map(|it| &it.0).eq(b.iter().map(|it| &it.0))
            }
            (Field(_, a), Field(_, b)) => a == b,
            (Binary(a, ..), Binary(b, ..)) => a == b,
            (Unary(a, ..), Unary(b, ..)) => a == b,
            (Range { start: a, inclusive: c, .. }, Range { start: b, inclusive: d, .. }) => {
                a.is_some() == b.is_some() && c == d
            }
            (Unit, Unit)
            | (Deref(_), Deref(_))
            | (Borrow(..), Borrow(..))
            | (Index(_), Index(_)) => true,
            (Tuple(_), Tuple(_)) | (Array(_), Array(_)) | (If(_), If(_)) => true,
            (Block(None, _), Block(None, _)) => true,
            _ => false,
        };
        let (first, second) = (first.children(), second.children());
        heads
            && first.len() == second.len()
            && first.iter().zip(second).all(|(a, b)| self.alike(a, b))
    }
}

/// Checks a loop. One that is not `whole` lacks what could not be lowered, perhaps a subscript.
pub(super) fn check_loop(unit: &Unit, sources: &[Source], whole: bool, errors: &mut Errors) {
    let mut review = Review { unit, sources, errors };
    writes::check(&mut review);
    reductions::check(&mut review);
    if whole {
        races::check(&mut review);
    }
}

pub(super) fn check_routine(unit: &Unit, sources: &[Source], errors: &mut Errors) {
    let mut review = Review { unit, sources, errors };
    writes::check(&mut review);
    reductions::check(&mut review);
}
