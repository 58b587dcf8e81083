//! Atomic updates. A complex number or a struct is updated one number at a time.

use super::{Linked, Linker, operators::overload, regrouping::is_kept, values::Value};
use crate::{
    ir::{Binary, covers},
    program::{Expr, Stmt},
    types::Ty,
};

/// Whether `part` lies within something of the type of `whole`, in the same array.
fn is_within(part: &Expr, whole: &Expr) -> bool {
    part.is_projection()
        && (part.args[0].ty == whole.ty && part.access() == whole.access()
            || is_within(&part.args[0], whole))
}

impl Linker<'_> {
    /// Whether an update of `place` by `op` is one that the loop's `atomic` clause covers.
    pub(super) fn is_atomic(&self, op: Binary, place: &Expr) -> bool {
        use Binary::*;
        let Some(access) = place.access().filter(|access| self.program.is_shared(access)) else {
            return false;
        };
        let mut named = self.frames[0].instance.unit.clauses.atomic.iter();
        matches!(op, Add | Sub | BitAnd | BitOr | BitXor | Min | Max)
            && named.any(|named| covers(named, &self.program.arrays[access.array].name))
    }

    /// An update in a routine or through a reference, where lowering could not see the array.
    pub(super) fn indirect_atomic(&mut self, op: Binary, place: Expr, value: Expr) -> Linked {
        self.program.indirect_atomics = true;
        self.atomic(op, place, value, false)
    }

    /// The host updates a whole element under a lock, which an update of one field does not take.
    pub(super) fn note_atomic(&mut self, place: &Expr) {
        self.program.indirect_atomics |=
            self.atomics.iter().any(|other| is_within(place, other) || is_within(other, place));
        self.atomics.push(place.clone());
    }

    pub(super) fn atomic(&mut self, op: Binary, place: Expr, value: Expr, fetch: bool) -> Linked {
        self.write(&place)?;
        let in_parts = match (&place.ty, op) {
            (Ty::Scalar(_), _) => return self.on_number(op, place, value, fetch),
            (Ty::Complex(_), Binary::Add | Binary::Sub)
                if value.ty.scalar().is_some() && !fetch =>
            {
                return self.on_number(op, place.field(0), value, false);
            }
            (Ty::Complex(_), Binary::Add | Binary::Sub) => true,
            (Ty::Record(_), Binary::Add | Binary::Sub) => {
                !place.ty.holds_enum() && self.works_on_each_number(op, &place.ty)?
            }
            _ => false,
        };
        if !in_parts || fetch || value.ty != place.ty {
            return self.refuse(format!(
                "a `{}` cannot be updated atomically in this way; update its fields one by one",
                place.ty
            ));
        }
        let (place, value) = (self.pin(&place, true), self.keep("update", value));
        self.on_parts(op, &place, &value).map(|()| Value::UNIT)
    }

    /// Whether a struct's marked `+=` or `-=` does no more than that to each of its numbers.
    fn works_on_each_number(&mut self, op: Binary, ty: &Ty) -> Linked<bool> {
        let Some(routine) = overload(&format!("{op:?}Assign"), &[ty.clone(), ty.clone()]) else {
            return Ok(false);
        };
        let [running, other] =
            ["running", "other"].map(|name| self.program.add_var(name, ty.clone(), true));
        let args =
            vec![Value::Ref(self.program.var(running), true), Value::Data(self.program.var(other))];
        let (stmts, _) = self.apart(|this| this.enter(routine, args))?;
        Ok(is_kept(&self.program, Binary::Add, running, &stmts))
    }

    fn on_parts(&mut self, op: Binary, place: &Expr, value: &Expr) -> Linked<()> {
        match place.ty {
            Ty::Scalar(_) => self.on_number(op, place.clone(), value.clone(), false).map(drop),
            Ty::Array(_, len) => (0..len)
                .map(Expr::usize)
                .try_for_each(|at| self.on_parts(op, &place.element(&at), &value.element(&at))),
            _ => (0..place.ty.fields().len())
                .try_for_each(|at| self.on_parts(op, &place.field(at), &value.field(at))),
        }
    }

    fn on_number(&mut self, op: Binary, place: Expr, value: Expr, fetch: bool) -> Linked {
        let checked =
            self.debug() && place.scalar().is_integer() && matches!(op, Binary::Add | Binary::Sub);
        let value = if checked { self.keep("update", value) } else { value };
        let old = (fetch || checked).then(|| self.program.add_var("old", place.ty.clone(), false));
        self.emit(Stmt::Atomic { op, place, value: value.clone(), old });
        let old = old.map(|old| self.program.var(old));
        if let Some(old) = old.as_ref().filter(|_| checked) {
            let verb = if op == Binary::Add { "add" } else { "subtract" };
            self.check(old.fits(op, &value), &format!("attempt to {verb} with overflow"), &[]);
        }
        Ok(old.filter(|_| fetch).map_or(Value::UNIT, Value::Data))
    }
}
