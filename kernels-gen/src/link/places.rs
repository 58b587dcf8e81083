//! Subscripts, fields and `*`, which are built in or call the `Index` or `Deref` of a user's type.

use super::{Linked, Linker, Stop, values::Value};
use crate::{
    ir::{self, Fact, Kind},
    program::{Expr, Home, Op, Stmt},
    types::{Scalar, Ty},
};
use std::ptr;

/// The most nodes of a value by which an `IndexMut` is compared with its `Index`.
const LARGEST_SUMMARY: usize = 1000;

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
    /// Whether the copy for all cores reaches `place` through raw pointers, and borrows nothing on the way.
    fn is_raw(&self, place: &ir::Expr) -> bool {
        match place.root().kind {
            Kind::Local(local) => {
                self.raw_frames.contains(&self.frame)
                    && self.current().unit.locals[local].name == "self"
            }
            ref root => matches!(root, Kind::Capture(_)),
        }
    }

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

    /// Evaluates a place and borrows it.
    pub(super) fn borrowed(&mut self, place: &'a ir::Expr, mutable: bool) -> Linked {
        self.lent.push(place);
        let value = self.aimed_at(place, mutable, |this| this.eval(place));
        self.lent.pop();
        self.borrow(value?, mutable)
    }

    /// The `value` of `expr` in a variable of its own, if it is a temporary that is being borrowed or written.
    ///
    /// A result such as that of `a.clone()` is spelt as the place that it was read from.
    pub(super) fn detached(&mut self, expr: &ir::Expr, value: Value) -> Value {
        use Kind::{Attempt, Binary, Block, Call, CallClosure, Cast, If, Match, Try, Unary};
        let is_temporary = matches!(
            expr.kind,
            Call { .. }
                | CallClosure(..)
                | Block(..)
                | If(_)
                | Match(..)
                | Try(..)
                | Attempt(..)
                | Cast(..)
                | Unary(..)
                | Binary(..)
        );
        let holds = |places: &[&ir::Expr]| {
            is_temporary && places.last().is_some_and(|it| ptr::eq(it.root(), expr))
        };
        match value {
            Value::Data(result) if holds(&self.targets) => {
                Value::Data(self.declare("temporary", result, true))
            }
            Value::Data(result) if holds(&self.lent) && result.is_place() && !result.stable => {
                Value::Data(self.declare("temporary", result, false))
            }
            other => other,
        }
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
        let is_direct = self.is_raw(base);
        let (mut base, fact, written) = self.base(base)?;
        if let Some(Fact::Named(ty)) = fact {
            base = self.coerced(base, ty, written)?;
        }
        let field = loop {
            base = base.dereferenced();
            match self.member(&base, name) {
                Ok(field) => break self.held(field)?,
                Err(_) if let Some(number) = base.named_number(name) => break number,
                Err(stop) => base = self.own_deref(&base, written)?.ok_or(stop)?,
            }
        };
        if let (Value::Struct(_), Value::View(_), false) = (&base, &field, is_direct) {
            self.lend(&field, false);
        }
        Ok(field)
    }

    /// Evaluates a subscript of the type `ty`, which its literals take.
    pub(super) fn typed_subscript(&mut self, subscript: &'a ir::Expr, ty: &Ty) -> Linked {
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
        let Some(Fact::Subscripts { read, subscript: ty, write, is_raw }) =
            fact.filter(|_| base.as_view().is_none())
        else {
            if let Some(Fact::Named(name)) = fact {
                base = self.coerced(base, name, written)?;
            }
            // rustc derefs what has no `Index` of its own. One that has is no array, and is refused.
            while base.as_view().is_none()
                && !base.has_remote_index()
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
            if written {
                self.require_stored(&base)?;
            }
            if base.has_remote_index() {
                return self.remote_index(base, subscript, written);
            }
            let view = self.view(base)?;
            let subscript = self.typed_subscript(subscript, &Ty::USIZE)?;
            return self.index(&view, subscript);
        };
        let Some(routine) = (if written { *write } else { Some(*read) }) else {
            return self.refuse("this needs an `IndexMut` that is marked `#[offload(routine)]`");
        };
        let (is_shared, array) = (self.is_raw(array), base.data().and_then(|place| place.access()));
        let is_raw = is_shared && *is_raw;
        let base = match base {
            Value::Data(place) if is_raw => Value::Ref(self.pin(&place, written), written),
            other if is_raw => other,
            other => self.borrow(other, written)?,
        };
        let subscript = self.typed_subscript(subscript, ty)?;
        if !is_raw {
            self.program.subscripted_by_routines.extend(array.map(|access| access.array));
            if is_shared && written {
                self.program.as_written =
                    Some("it writes through an `Index` that does not end in `&self.array[..]`");
            }
            return Ok(self.enter(routine, vec![base, subscript])?.dereferenced());
        }
        let args = vec![base, self.settle("at", subscript)?];
        let call = |this: &mut Self, routine| {
            this.raw_frames.push(this.frames.len());
            this.apart(|this| this.enter(routine, args.clone()))
        };
        let own = call(self, routine)?;
        // The copy for all cores cannot tell a store from a load, and runs `index` for both.
        if written {
            let reading = call(self, *read)?;
            if self.summary(&own).is_none_or(|it| Some(it) != self.summary(&reading)) {
                self.program.as_written =
                    Some("its `IndexMut` is not plainly the same as its `Index`");
            }
        }
        self.block.extend(own.0);
        Ok(own.1.ok_or(Stop::Diverged)?.dereferenced())
    }

    /// `ptr::eq`, whose instance `function` names. Only within one slice do subscripts tell what addresses would.
    pub(super) fn same_element(
        &mut self,
        first: &Value,
        second: &Value,
        function: Option<&Fact>,
    ) -> Linked {
        let element = |value: &Value| {
            let (Value::Data(place) | Value::Ref(place, _)) = value else { return None };
            let (Op::Load(access), [_, at, stride]) = (&place.op, &place.args[..]) else {
                return None;
            };
            let is_in_slice = self.program.arrays[access.array].home == Home::Captured
                && self.program.columns.iter().all(|it| it.array != access.array)
                && stride.constant() == Some(1);
            (is_in_slice && place.ty.size() > 0).then(|| (access.array, at.clone()))
        };
        let compares_references =
            matches!(function, Some(Fact::Named(name)) if name.contains("::eq<&"));
        match element(first).zip(element(second)) {
            Some(((own, at), (other, its))) if own == other && !compares_references => {
                Ok(Value::Data(at.binary(ir::Binary::Eq, &its)))
            }
            _ => Err(self.as_written(
                "a kernel has `ptr::eq` only for two elements of one slice; compare their indices",
            )),
        }
    }

    /// What a call checks, borrows and gives, in terms of what was there before, if it does no more.
    fn summary(&self, (stmts, result): &(Vec<Stmt>, Option<Value>)) -> Option<Vec<Expr>> {
        let (mut named, mut found) = (Vec::new(), Vec::new());
        for stmt in stmts {
            match stmt {
                Stmt::Let(var, Some(value)) => {
                    let value =
                        Some(value.substitute(&named)).filter(|it| it.size <= LARGEST_SUMMARY)?;
                    named.push((self.program.var(*var), value));
                }
                Stmt::Check(_, part, _) | Stmt::Lend(part, _) => found.push(part.clone()),
                Stmt::Comment(_) => {}
                _ => return None,
            }
        }
        // A reference to a slice has been lent, with its array.
        match result.as_ref()? {
            Value::View(view) => found.extend(view.origin.iter().cloned().chain(view.shape())),
            other => found.push(other.data()?),
        }
        Some(found.iter().map(|part| part.substitute(&named)).collect())
    }
}
