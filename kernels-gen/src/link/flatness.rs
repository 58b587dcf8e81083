//! Whether the host's copy of two nested loops could run on from the end of a row into the next.

use super::Instance;
use crate::{
    ir::{Binary, Expr, Fact, Kind, Local, Pat, Role},
    types::Shape,
};

struct Indices<'a> {
    instance: &'a Instance,
    shapes: &'a [Shape],
    /// The indices of the parallel loops, and the variables that are linear in them.
    locals: Vec<Local>,
}

impl Indices<'_> {
    fn is_free(&self, expr: &Expr) -> bool {
        !expr.any(&|part| matches!(part.kind, Kind::Local(it) if self.locals.contains(&it)))
    }

    /// Whether a subscript is linear in the indices, and never falls as they rise.
    fn is_linear(&self, expr: &Expr) -> bool {
        match &expr.kind {
            Kind::Local(_) => true,
            _ if self.is_free(expr) => true,
            Kind::Array(parts) | Kind::Tuple(parts) => parts.iter().all(|it| self.is_linear(it)),
            Kind::Binary(op, operands, slot) => {
                let ([a, b], facts) = (&**operands, &self.instance.description.facts);
                let keeps = match op {
                    Binary::Add => true,
                    Binary::Sub => self.is_free(b),
                    Binary::Mul => self.is_free(a) || self.is_free(b),
                    _ => false,
                };
                let is_built_in = slot.is_none_or(|slot| matches!(facts[slot], Fact::Primitive));
                keeps && is_built_in && self.is_linear(a) && self.is_linear(b)
            }
            _ => false,
        }
    }

    fn only_subscript(&mut self, expr: &Expr) -> bool {
        match &expr.kind {
            Kind::Local(_) => self.is_free(expr),
            Kind::For { role: Role::Parallel, pattern, head, body, .. } => {
                let is_range = matches!(head.kind, Kind::Range { end: Some(_), .. });
                is_range && self.is_free(head) && self.binds(pattern) && self.only_subscript(body)
            }
            Kind::Let { pattern, value: Some(value), diverge: None }
                if !self.is_free(value) && self.is_linear(value) =>
            {
                self.binds(pattern)
            }
            Kind::Index(parts) if let Kind::Capture(at) = parts[0].kind => {
                matches!(self.shapes[at], Shape::Array { .. }) && self.is_linear(&parts[1])
            }
            _ => expr.children().into_iter().all(|part| self.only_subscript(part)),
        }
    }

    fn binds(&mut self, pattern: &Pat) -> bool {
        let Pat::Bind(local, _, within) = pattern else { return false };
        self.locals.push(*local);
        matches!(**within, Pat::Wild) && !self.instance.unit.locals[*local].mutable
    }
}

/// Whether the parallel loops run over ranges whose indices serve only in linear subscripts of
/// captured arrays. The host makes no check of its own for those, and they all show in the footprint.
pub(super) fn indices_only_subscript(instance: &Instance, shapes: &[Shape]) -> bool {
    Indices { instance, shapes, locals: Vec::new() }.only_subscript(&instance.unit.body)
}
