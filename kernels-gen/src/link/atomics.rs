//! Atomic updates. A complex number or a struct is updated one number at a time.

use super::{Linked, Linker, impls::parts, regrouping::Shares, remote::is_half, values::Value};
use crate::{
    ir::{self, Binary, Slot, Trait, covers},
    program::{Expr, Op, Stmt, each_stmt},
    types::Ty,
};

/// Whether `part` lies within something of the type of `whole`, in the same array.
fn is_within(part: &Expr, whole: &Expr) -> bool {
    part.is_projection()
        && (part.args[0].ty == whole.ty && part.access() == whole.access()
            || is_within(&part.args[0], whole))
}

/// The value of the type `ty` to which adding a term gives just that term.
fn neutral(ty: &Ty) -> Expr {
    let parts = match ty {
        Ty::Scalar(scalar) => return Expr::number(-0.0, *scalar),
        Ty::Array(element, _) => return Expr::new(Op::Repeat, vec![neutral(element)], ty.clone()),
        _ => ty.fields().iter().map(|(_, ty, _)| neutral(ty)).collect(),
    };
    Expr::new(Op::Aggregate, parts, ty.clone())
}

fn drop_checks(block: &mut Vec<Stmt>, ids: &[usize]) {
    block.retain_mut(|stmt| {
        stmt.blocks_mut().into_iter().for_each(|inner| drop_checks(inner, ids));
        !matches!(stmt, Stmt::Check(id, ..) if ids.contains(id))
    });
}

impl<'a> Linker<'a> {
    /// Whether an update of `place` by `op` is one that the loop's `atomic` clause covers.
    pub(super) fn is_atomic(&self, op: Binary, place: &Expr) -> bool {
        use Binary::*;
        let Some(access) = place.access().filter(|access| self.program.is_shared(access)) else {
            return false;
        };
        let clause = self.frames[0].instance.unit.clauses.atomic.iter();
        let mut named = clause.chain(self.in_place.iter().map(|it| &it.1));
        matches!(op, Add | Sub | BitAnd | BitOr | BitXor | Min | Max)
            && named.any(|named| covers(named, &self.program.arrays[access.array].name))
    }

    /// Whether `place`, which is spelt without a subscript, is a struct in an array that `atomic` names.
    pub(super) fn updates_atomic_struct(&mut self, op: Binary, place: &'a ir::Expr) -> bool {
        use ir::Kind::{Deref, Field, Local};
        let is_plain = !place.any(&|part| !matches!(part.kind, Local(_) | Field(..) | Deref(_)));
        is_plain
            && !self.frames[0].instance.unit.clauses.atomic.is_empty()
            && matches!(self.apart(|this| this.eval_data(place)), Ok((_, Some(place)))
                if place.ty.impls().is_some() && self.is_atomic(op, &place))
    }

    /// An update in a routine or through a reference, where lowering could not see the array.
    pub(super) fn indirect_atomic(&mut self, op: Binary, place: Expr, value: Expr) -> Linked {
        self.program.indirect_atomics = true;
        self.atomic(op, place, value, false)
    }

    /// The host updates a whole element under a lock, which an update of one field does not take.
    fn note_atomic(&mut self, place: &Expr) {
        self.program.indirect_atomics |=
            self.atomics.iter().any(|other| is_within(place, other) || is_within(other, place));
        self.atomics.push(place.clone());
    }

    /// An update that lowering has found on an `atomic` array.
    pub(super) fn atomic_update(
        &mut self,
        op: Binary,
        operands: &'a [ir::Expr; 2],
        fetch: bool,
        twice: bool,
        callee: Option<Slot>,
    ) -> Linked {
        let first_var = self.program.vars.len();
        let [(finding, place), (computing, _)] = [0, 1]
            .map(|at| {
                if twice {
                    self.apart(|this| this.eval(&operands[at]))
                } else {
                    Ok((Vec::new(), None))
                }
            })
            .map(|linked| linked.unwrap_or_default());
        let moves = |place: &Expr| place.any(&|part| part.as_var().is_some() && !part.stable);
        if self.has_effects(&finding, first_var, &[])
            || self.has_effects(&computing, first_var, &[])
                && place.and_then(|it| it.data()).is_some_and(|it| moves(&it))
        {
            return self.refuse("the two sides of this atomic update may be different elements; find the subscript first, with `let`");
        }
        let (value, place) = self.compound_operands(operands, callee.filter(|_| !twice))?;
        let of = if twice { Trait::Binary(op) } else { Trait::Compound(op) };
        let routine = self.implementation(callee).or(self.by_type(callee, of, &[&place, &value]));
        let place = self.data(&place)?;
        self.note_atomic(&place);
        match routine {
            Some(routine) if !fetch => self.own_atomic(op, routine, place, value),
            _ => self.atomic(op, place, self.data(&value)?, fetch),
        }
    }

    fn atomic(&mut self, op: Binary, place: Expr, value: Expr, fetch: bool) -> Linked {
        if place.ty.any(&Ty::is_wide) {
            return self.refuse("a kernel has no atomic update of 128 bits; use 64");
        }
        self.write(&place)?;
        match (&place.ty, &value.ty, op) {
            (Ty::Scalar(_), Ty::Array(number, _), _)
                if op.is_comparison() && **number == place.ty =>
            {
                let pair = [0, 1].map(|at| self.keep("operand", value.element(&Expr::usize(at))));
                let bound = pair[0].clone();
                let old = self.on_number(
                    op,
                    place,
                    Expr::new(Op::Aggregate, pair.into(), value.ty.clone()),
                    true,
                )?;
                Ok(Value::Data(self.data(&old)?.binary(op, &bound)))
            }
            (Ty::Scalar(_), Ty::Scalar(_), _) => self.on_number(op, place, value, fetch),
            (Ty::Complex(_), Ty::Scalar(_), Binary::Add | Binary::Sub) if !fetch => {
                self.on_number(op, place.field(0), value, false)
            }
            (Ty::Complex(_), Ty::Complex(_), Binary::Add | Binary::Sub) if !fetch => {
                let (place, value) = (self.pin(&place, true), self.keep("update", value));
                self.on_parts(op, &place, &value).map(|()| Value::UNIT)
            }
            _ => self.refuse_atomic(&place.ty),
        }
    }

    fn refuse_atomic(&self, ty: &Ty) -> Linked {
        self.refuse(format!(
            "a `{ty}` cannot be updated atomically in this way; update its fields one by one"
        ))
    }

    /// An update by a marked operator, which must only add a term to each number. The terms are what
    /// it makes of zeros.
    pub(super) fn own_atomic(
        &mut self,
        op: Binary,
        routine: ir::Describe,
        place: Expr,
        value: Value,
    ) -> Linked {
        if !matches!(op, Binary::Add | Binary::Sub) || place.ty.holds_enum() {
            return self.refuse_atomic(&place.ty);
        }
        self.write(&place)?;
        let (place, value) = (self.pin(&place, true), self.settle("update", value)?);
        if is_half(&place.ty) {
            return self.exchange_until_kept(routine, &place, value);
        }
        let terms = self.declare("terms", neutral(&place.ty), true);
        let assigns = self.instance(routine).unit.parameters[0].1 == ir::Passing::Mutable;
        let wrapped_before = self.wrapped.len();
        let (mut stmts, _) = self.apart(|this| {
            let running =
                if assigns { Value::Ref(terms.clone(), true) } else { Value::Data(terms.clone()) };
            let result = this.enter(routine, vec![running, value])?;
            if assigns { Ok(()) } else { this.store(&Value::Data(terms.clone()), result) }
        })?;
        let mut shares =
            Shares::new(&self.program, Binary::Add, terms.as_var().unwrap_or_default());
        // Overflow is checked where the terms meet the element.
        let mut overflows = Vec::new();
        each_stmt(&stmts, &mut |stmt| {
            if let Stmt::Check(id, holds, _) = stmt
                && shares.has_share(holds)
            {
                overflows.push(*id);
            }
            shares.follow(stmt);
        });
        let wraps = self.wrapped[wrapped_before..].iter().any(|it| shares.has_share(it));
        if !shares.is_confined() || wraps && !overflows.is_empty() {
            return self.refuse_atomic(&place.ty);
        }
        drop_checks(&mut stmts, &overflows);
        self.block.extend(stmts);
        let (mut updates, _) = self.apart(|this| this.add_terms(op, &place, &terms))?;
        // An operator that wraps has no overflow to check there either.
        let unchecked = updates.iter().filter_map(|stmt| match stmt {
            Stmt::Check(id, ..) if wraps => Some(*id),
            _ => None,
        });
        let unchecked: Vec<usize> = unchecked.collect();
        drop_checks(&mut updates, &unchecked);
        self.block.extend(updates);
        Ok(Value::UNIT)
    }

    /// Updates a struct of one integer by `routine`, and tries again if another thread came between.
    fn exchange_until_kept(&mut self, routine: ir::Describe, place: &Expr, value: Value) -> Linked {
        // The first try guesses that the element is zero, and learns what it is.
        let (guess, label) =
            (self.declare("guess", Expr::zero(place.ty.clone()), true), self.label());
        let assigns = self.instance(routine).unit.parameters[0].1 == ir::Passing::Mutable;
        let (body, _) = self.apart(|this| {
            let new = this.declare("new", guess.clone(), true);
            let running =
                if assigns { Value::Ref(new.clone(), true) } else { Value::Data(new.clone()) };
            let result = this.enter(routine, vec![running, value])?;
            if !assigns {
                this.store(&Value::Data(new.clone()), result)?;
            }
            let [expected, bits] = [&guess, &new].map(|it| this.keep("bits", it.field(0)));
            let ty = Ty::Array(bits.ty.clone().into(), 2);
            let pair = Expr::new(Op::Aggregate, vec![expected.clone(), bits], ty);
            let seen = this.on_number(Binary::Eq, place.field(0), pair, true)?;
            let seen = this.data(&seen)?;
            this.emit(Stmt::If(
                seen.binary(Binary::Eq, &expected),
                vec![Stmt::Break(label)],
                Vec::new(),
            ));
            this.assign(guess.field(0), seen)
        })?;
        self.emit(Stmt::Loop(label, body));
        Ok(Value::UNIT)
    }

    /// Adds each number of `terms` to that of `place`. After `-=`, an integer's term is negative.
    fn add_terms(&mut self, op: Binary, place: &Expr, terms: &Expr) -> Linked<()> {
        match place.ty {
            Ty::Scalar(scalar) if op == Binary::Sub && scalar.is_integer() => {
                self.on_parts(op, place, &terms.unary(ir::Unary::Neg))
            }
            Ty::Scalar(_) => self.on_parts(Binary::Add, place, terms),
            _ => parts(place)
                .iter()
                .zip(&parts(terms))
                .try_for_each(|(place, term)| self.add_terms(op, place, term)),
        }
    }

    fn on_parts(&mut self, op: Binary, place: &Expr, value: &Expr) -> Linked<()> {
        match place.ty {
            Ty::Scalar(_) => self.on_number(op, place.clone(), value.clone(), false).map(drop),
            _ => parts(place)
                .iter()
                .zip(&parts(value))
                .try_for_each(|(place, part)| self.on_parts(op, place, part)),
        }
    }

    fn on_number(&mut self, op: Binary, place: Expr, value: Expr, fetch: bool) -> Linked {
        let checked = self.checks_overflow()
            && place.scalar().is_integer()
            && matches!(op, Binary::Add | Binary::Sub);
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
