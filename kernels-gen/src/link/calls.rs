//! Calls: routines and closures are inlined, and built-ins go to the code for their receiver.

use super::{Closure, Frame, Instance, Linked, Linker, impls::routine, values::Value};
use crate::{
    builtins::{Effect, Method as M, Owner},
    ir::{self, Describe, Fact, Kind, Passing, Slot, Trait},
    program::{Expr, Op, Stmt},
    types::{Scalar, Shape, Ty},
};
use std::sync::Arc;

/// How deep calls can nest.
const DEEPEST_CALLS: usize = 48;

impl<'a> Linker<'a> {
    pub(super) fn inline(
        &mut self,
        describe: Describe,
        args: impl IntoIterator<Item = &'a ir::Expr>,
    ) -> Linked {
        let instance = self.instance(describe);
        let passing: Vec<Passing> =
            instance.unit.parameters.iter().map(|(_, passing)| *passing).collect();
        let args = self.operands(args, &passing)?;
        self.enter(describe, args)
    }

    /// Inlines a routine whose arguments have been evaluated.
    pub(super) fn expand(&mut self, instance: &'a Instance, args: Vec<Value>) -> Linked {
        let unit = &instance.unit;
        if instance.description.is_hidden {
            return self.refuse(format!("an inherent method hides the trait's routine `{}`; mark that one `#[offload(routine)]` too, or rename it", unit.name));
        }
        if self.calls.len() >= DEEPEST_CALLS {
            return self.refuse(format!(
                "calls nest more than {DEEPEST_CALLS} deep at `{}`; merge some of the routines",
                unit.name
            ));
        }
        self.frames.push(Frame { instance, locals: vec![None; unit.locals.len()] });
        let caller = std::mem::replace(&mut self.frame, self.frames.len() - 1);
        self.calls.push(instance);
        let start = self.block.len();
        let value = self.leavable(None, &unit.name, |this| {
            for ((pattern, passing), arg) in unit.parameters.iter().zip(args) {
                // A method that takes `self` by value is also called through a reference.
                let by_value = *passing == Passing::Value && this.name_of(pattern) == "self";
                this.bind(pattern, if by_value { arg.dereferenced() } else { arg })?;
            }
            this.eval(&unit.body)
        });
        if self.block[start..]
            .iter()
            .filter(|stmt| !matches!(stmt, Stmt::Check(..) | Stmt::Lend(..)))
            .count()
            > 2
        {
            self.block.insert(start, Stmt::Comment(unit.name.clone()));
        }
        self.calls.pop();
        self.frame = caller;
        // An operand that a routine made large is named, so that expressions stay readable.
        match value? {
            Value::Data(result) if result.size > 24 => {
                Ok(Value::Data(self.declare(&unit.name, result, false)))
            }
            other => Ok(other),
        }
    }

    pub(super) fn apply(&mut self, closure: &Value, args: Vec<Value>) -> Linked {
        let &Value::Closure(at) = &self.opened(closure)? else {
            return self.refuse(
                "a kernel can call only routines, and closures that are written inside it",
            );
        };
        let Closure { frame, locals, captures, parameters, body } = self.closures[at].clone();
        let outer = std::mem::replace(&mut self.captures, captures);
        let later = std::mem::replace(&mut self.frames[frame].locals, locals);
        let caller = std::mem::replace(&mut self.frame, frame);
        let value = self.leavable(None, "result", |this| {
            parameters.iter().zip(args).try_for_each(|(pattern, arg)| this.bind(pattern, arg))?;
            this.eval(body)
        });
        (self.frame, self.frames[frame].locals, self.captures) = (caller, later, outer);
        value
    }

    pub(super) fn call(
        &mut self,
        name: &'a str,
        method: Option<M>,
        callee: Option<Slot>,
        args: &'a [ir::Expr],
    ) -> Linked {
        let fact = callee.map(|slot| self.fact(slot));
        match (fact, method) {
            (Some(Fact::Routine(describe)), _) => {
                // The copy for all cores cuts a head by the names in it.
                if !self.sharing.is_in_body()
                    && method.is_some_and(|it| it.may(&[Effect::Iterates, Effect::Adapts]))
                {
                    self.program.as_written = Some("its head calls a routine");
                }
                self.inline(*describe, args)
            }
            (Some(Fact::Dynamic(Shape::CLOSURE)), _) => {
                let mut values = self.operands(args, &[])?;
                self.apply(&values.remove(0), values)
            }
            (Some(Fact::Dynamic(name)), _) => self.dynamic_call(name, args),
            (Some(Fact::FromFields(ty)), _) => self.struct_of(name, ty, args),
            (Some(Fact::FirstField { lends }), _) => self.first_field(*lends, args),
            (Some(Fact::Library(function)), _) => self.library_call(*function, args),
            (Some(Fact::Refused(reason)), _) => self.refuse(format!("`{name}` {reason}")),
            (Some(Fact::Constant(..)), _) if let Some(slot) = callee => {
                self.constant(name, slot).map(Value::Data)
            }
            (_, Some(M::NewVector)) if let Some(element) = callee => {
                self.new_vector(self.ty(element)?, args)
            }
            (_, Some(M::SwapVectors)) => self.swap_vectors(args),
            (_, Some(M::Zeros)) if let Some(element) = callee => {
                self.zeros(self.ty(element)?, &args[0])
            }
            (_, Some(M::AssignVector)) => self.assign_vector(args),
            (_, Some(method)) => self.built_in(method, fact, args),
            (_, None) => {
                self.refuse(format!("`{name}` is no routine; mark it `#[offload(routine)]`"))
            }
        }
    }

    /// Evaluates the arguments of a built-in. An array that it works on stays in its place.
    fn built_in_arguments(
        &mut self,
        name: M,
        owner: Option<&str>,
        args: &'a [ir::Expr],
    ) -> Linked<Vec<Value>> {
        let is_iterator = name == M::IntoIter || name.belongs_to(Owner::Iterator);
        let lends_whole = !is_iterator && name.may(&[Effect::Sweeps, Effect::Iterates]);
        let mut changes = name.changes(Effect::ON_ELEMENTS) || name == M::AsMut;
        let passing = [if changes { Passing::Mutable } else { Passing::Shared }];
        let mut args = self.operands(args, if lends_whole { &passing } else { &[] })?;
        let Some(receiver) = args.first_mut() else { return Ok(args) };
        if let Some(owner) = owner {
            *receiver = self.coerced(receiver.clone(), owner, changes)?;
        }
        let is_array = receiver.as_view().is_some();
        if name == M::Reverse || is_array && matches!(name, M::View | M::ViewMut) {
            changes &= is_array;
            self.lend(receiver, changes);
        }
        let in_place = name != M::IntoIter && is_array && name.may(Effect::ON_ELEMENTS);
        if let (true, Value::Data(place)) = (in_place || name == M::AsMut, &receiver) {
            *receiver = Value::Ref(self.pin(&place.clone(), changes), changes);
        }
        Ok(args)
    }

    fn built_in(&mut self, name: M, fact: Option<&'a Fact>, args: &'a [ir::Expr]) -> Linked {
        let (result, owner) = match fact {
            Some(Fact::BuiltIn { result, owner }) => (result.as_ref(), *owner),
            _ => (None, None),
        };
        if let (M::MemSwap | M::MemReplace | M::MemTake, Some(Kind::Borrow(place, _))) =
            (name, args.first().map(|it| &it.kind))
            && self.apart(|this| this.eval(place))?.1.is_some_and(|held| held.is_reference())
        {
            return self.refuse(
                "a kernel cannot exchange references; swap what they refer to, or an index",
            );
        }
        let is_held = |arg: &ir::Expr| matches!(arg.root().kind, Kind::Local(_) | Kind::Capture(_));
        let advances = name.may(&[Effect::Searches]) && args.first().is_some_and(is_held);
        let args = self.built_in_arguments(name, owner, args)?;
        let Some((receiver, rest)) = args.split_first() else {
            return self.own_constant(name, result);
        };
        let ty = receiver.data().map(|data| data.ty.clone());
        let own_next = ty.as_ref().and_then(|ty| routine(ty, Trait::Next));
        match (name, receiver, &ty) {
            (M::FromFn, _, _) if let Some(Fact::Length(len)) = fact => {
                self.tabulate(*len, &mut |this, at| this.apply(receiver, vec![Value::Data(at)]))
            }
            (M::Once | M::Repeat | M::RepeatN, ..) => self.repetition(name, &args),
            _ if name.signatures().iter().any(|it| it.owner == Owner::Vec)
                && name.changes(&[Effect::Sweeps])
                && name != M::AsMutSlice =>
            {
                self.vector_method(name, receiver, rest)
            }
            (M::Next | M::Peek, Value::Iter(iter), _) if advances && iter.position().is_some() => {
                self.advance(name, iter)
            }
            (M::RepeatWith | M::Successors, ..) => self.generator(name, &args),
            (M::ZipExact | M::ZipIndexed, ..) => self.exact_zip(name, args),
            (M::MemSwap, ..) => self.swap(&self.data(receiver)?, &self.data(&rest[0])?),
            (M::MemReplace | M::MemTake, ..) => {
                let old = self.declare("old", self.data(receiver)?, false);
                let new = match rest.first() {
                    Some(new) => self.data(new)?,
                    None => self.default_of(&old.ty)?,
                };
                self.assign(self.data(receiver)?, new).map(|()| Value::Data(old))
            }
            (M::PtrEq, ..) => self.same_element(receiver, &rest[0], fact),
            (M::IntoIter, Value::Iter(_), _) => Ok(receiver.clone()),
            _ if let Some(Fact::Items(passing)) = fact => {
                Ok(Value::Iter(self.items_of(receiver.clone(), *passing)?.into()))
            }
            _ if let Some(value) = self.wide_method(name, &args, result)? => Ok(value),
            (M::TryFrom | M::TryInto, ..) => self.try_from(receiver, result),
            (M::FromLeBytes | M::FromBeBytes | M::FromNeBytes, ..)
                if let Some(Ty::Scalar(to)) = result =>
            {
                Ok(Value::Data(self.number_of_bytes(name, self.data(receiver)?, *to)))
            }
            (M::Cmp | M::PartialCmp | M::TotalCmp, _, Some(_)) => {
                self.ordering(name, self.data(receiver)?, self.data(&rest[0])?)
            }
            (M::Min | M::Max, _, Some(ty)) if ty.scalar().is_none() && !rest.is_empty() => {
                self.extreme(name, self.data(receiver)?, self.data(&rest[0])?)
            }
            (M::Clone, Value::Iter(_), _) => {
                Ok(Value::Iter(self.iterator(receiver.clone())?.into()))
            }
            (M::Clone, Value::Range(..), _) => Ok(receiver.clone()),
            (M::Clone, Value::Struct(_), _) | (M::Clone, _, Some(_)) => {
                self.cloned(receiver.clone())
            }
            (M::From | M::Into, _, Some(ty)) if result == Some(ty) => Ok(receiver.clone()),
            (M::From | M::Into, _, Some(from))
                if let Some(to) = result
                    && [from, to].iter().any(|ty| ty.impls().is_some()) =>
            {
                self.own_conversion(receiver.clone(), from, to)
            }
            (M::IsZero, _, Some(ty)) if let Some(test) = routine(ty, Trait::IsZero) => {
                self.enter(test, args)
            }
            (_, _, Some(ty)) if *ty == Ty::ordering() => {
                self.ordering_method(name, self.data(receiver)?, rest)
            }
            (M::Next, ..) if let Some(next) = own_next => {
                let state = self.borrow(receiver.clone(), true)?;
                self.enter(next, vec![state])
            }
            _ if advances
                && (own_next.is_some()
                    || matches!(receiver, Value::Range(..) | Value::Iter(_))) =>
            {
                self.refuse_to_advance()
            }
            (_, Value::Iter(_) | Value::Range(..), _) => {
                self.iterator_method(name, receiver, rest, result)
            }
            _ if own_next.is_some() && name.belongs_to(Owner::Iterator) => {
                self.iterator_method(name, receiver, rest, result)
            }
            (_, Value::Maybe(..), _) | (_, _, Some(Ty::Option(_))) => {
                self.option_method(name, receiver, rest)
            }
            (_, _, Some(ty)) if ty.is_result() => {
                self.result_method(name, self.data(receiver)?, rest)
            }
            (_, Value::View(_), _) | (_, _, Some(Ty::Array(..))) => {
                self.sequence_method(name, receiver, rest)
            }
            (M::Then | M::ThenSome, _, Some(Ty::Scalar(Scalar::Bool))) => {
                self.option_from_bool(name, receiver, &rest[0])
            }
            (_, _, Some(Ty::Scalar(_) | Ty::Complex(_))) => {
                let args: Vec<Expr> =
                    args.iter().map(|arg| self.data(arg)).collect::<Linked<_>>()?;
                self.number_method(name, args, result)
            }
            _ => self.unknown(name, &ty.map_or("this type".into(), |ty| format!("`{ty}`"))),
        }
    }

    pub(super) fn unknown<T>(&self, name: M, receiver: &str) -> Linked<T> {
        let help = "write it out in a function marked `#[offload(routine)]`";
        self.refuse(format!("a kernel has no `{name}` for {receiver}; {help}"))
    }

    pub(super) fn swap(&mut self, first: &Expr, second: &Expr) -> Linked {
        let held = self.declare("held", first.clone(), false);
        self.assign(first.clone(), second.clone())?;
        self.assign(second.clone(), held).map(|()| Value::UNIT)
    }

    /// The fixed array whose elements `element` gives.
    pub(super) fn tabulate(
        &mut self,
        len: usize,
        element: &mut dyn FnMut(&mut Self, Expr) -> Linked,
    ) -> Linked {
        if (1..=4).contains(&len) {
            let mut items = Vec::new();
            for at in 0..len {
                let item = element(self, Expr::usize(at))?;
                items.push(self.keep("item", self.owned(&item)?));
            }
            let ty = Ty::Array(Arc::new(items[0].ty.clone()), len);
            return Ok(Value::Data(Expr::new(Op::Aggregate, items, ty)));
        }
        let array = self.program.add_var("items", Ty::tuple(Vec::new()), true);
        self.emit(Stmt::Let(array, None));
        self.count_up(&Expr::usize(len), &mut |this, at| {
            let item = element(this, at.clone())?;
            let item = this.owned(&item)?;
            this.program.vars[array].ty = Ty::Array(Arc::new(item.ty.clone()), len);
            this.assign(this.program.var(array).element(&at), item)
        })?;
        Ok(Value::Data(self.program.var(array)))
    }
}
