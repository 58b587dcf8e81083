//! Subscripts, fields and `*`, which are built in or call the `Index` or `Deref` of a user's type.

use super::{Linked, Linker, values::Value};
use crate::{
    ir::{self, Fact, Kind},
    types::{Scalar, Ty},
};
use std::ptr;

/// Whether `place` is `base` with subscripts or fields after it.
fn extends(place: &ir::Expr, base: &ir::Expr) -> bool {
    let inner = match &place.kind {
        Kind::Field(inner, _) | Kind::Deref(inner) => inner,
        Kind::Index(parts) => &parts[0],
        Kind::Tuple(places) => return places.iter().any(|place| extends(place, base)),
        _ => return false,
    };
    ptr::eq(inner, base) || extends(inner, base)
}

impl<'a> Linker<'a> {
    /// Runs `link`, in which `place` is evaluated to be written if `written`.
    pub(super) fn aimed_at<T>(
        &mut self,
        place: &'a ir::Expr,
        written: bool,
        link: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.targets.len();
        self.targets.extend(written.then_some(place));
        let result = link(self);
        self.targets.truncate(outer);
        result
    }

    /// Evaluates what stands before a subscript or a field, or after `*`. Also gives rustc's fact
    /// about it, and whether it leads to a place that is written.
    fn base(&mut self, base: &'a ir::Expr) -> Linked<(Value, Option<&'a Fact>, bool)> {
        let value = self.eval(base)?;
        let slot = self.current().unit.bases.get(base.at).copied().flatten();
        let written = self.targets.last().is_some_and(|place| extends(place, base));
        Ok((value, slot.map(|slot| self.fact(slot)), written))
    }

    pub(super) fn dereference(&mut self, pointer: &'a ir::Expr) -> Linked {
        let (value, fact, written) = self.base(pointer)?;
        let Some(Fact::Named(name)) = fact else { return Ok(value.dereferenced()) };
        let value = self.coerced(value, name, written)?;
        let is_own = |ty: Ty| match ty {
            Ty::Record(record) => record.path == *name,
            _ => !name.starts_with('&') && !name.starts_with("alloc::"),
        };
        let target = if value.own_ty().is_some_and(is_own) {
            self.own_deref(&value, written)?
        } else {
            None
        };
        Ok(target.unwrap_or(value).dereferenced())
    }

    pub(super) fn field(&mut self, base: &'a ir::Expr, name: &str) -> Linked {
        let is_direct = matches!(base.root().kind, Kind::Capture(_));
        let (mut base, fact, written) = self.base(base)?;
        if let Some(Fact::Named(ty)) = fact {
            base = self.coerced(base, ty, written)?;
        }
        let field = loop {
            base = base.dereferenced();
            match self.member(&base, name) {
                Ok(field) => break self.held(field)?,
                Err(stop) => base = self.own_deref(&base, written)?.ok_or(stop)?,
            }
        };
        if let (Value::Struct(_), Value::View(_), false) = (&base, &field, is_direct) {
            self.lend(&field, false);
        }
        Ok(field)
    }

    /// Evaluates a subscript of the type `ty`, which its literals take.
    fn typed_subscript(&mut self, subscript: &'a ir::Expr, ty: &Ty) -> Linked {
        if let (Kind::Tuple(items), Ty::Tuple(tuple)) = (&subscript.kind, ty) {
            let each = items.iter().zip(&tuple.items).map(|(item, ty)| {
                let item = self.typed_subscript(item, ty)?;
                self.settle("at", item)
            });
            return each.collect::<Linked<_>>().map(Value::Tuple);
        }
        let literals = if let Ty::Array(element, _) = ty { element } else { ty };
        let literals = literals.scalar().unwrap_or(Scalar::Usize);
        let outer = std::mem::replace(&mut self.subscript_literals, literals);
        let value = self.eval(subscript);
        self.subscript_literals = outer;
        value
    }

    pub(super) fn subscript(&mut self, [array, subscript]: &'a [ir::Expr; 2]) -> Linked {
        let (mut base, fact, written) = self.base(array)?;
        let Some(Fact::Subscripts(read, ty, write)) = fact.filter(|_| base.as_view().is_none())
        else {
            if let Some(Fact::Named(name)) = fact {
                base = self.coerced(base, name, written)?;
            }
            // rustc derefs what has no `Index` of its own. One that has is no array, and is refused.
            while base.as_view().is_none()
                && !matches!(fact, Some(Fact::Refused(_)))
                && let Some(target) = self.own_deref(&base, written)?
            {
                self.program.as_written =
                    self.program.as_written.or(written.then_some("it writes through a `DerefMut`"));
                base = target;
            }
            if let Some(Fact::Refused(reason)) = fact {
                return self.refuse(reason);
            }
            let view = self.view(base)?;
            let subscript = self.typed_subscript(subscript, &Ty::USIZE)?;
            return self.index(&view, subscript);
        };
        let Some(routine) = (if written { *write } else { Some(*read) }) else {
            return self.refuse("this needs an `IndexMut` that is marked `#[offload(routine)]`");
        };
        let shared = base.data().and_then(|place| place.access());
        self.program.subscripted_by_routines.extend(shared.map(|access| access.array));
        let base = self.borrow(base, written)?;
        let subscript = self.typed_subscript(subscript, ty)?;
        Ok(self.enter(routine, vec![base, subscript])?.dereferenced())
    }
}
