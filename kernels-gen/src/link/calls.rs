//! Calls: routines and closures are inlined, and built-ins go to the code for their receiver.

use super::{Closure, Frame, Linked, Linker, values::Value};
use crate::{
    builtins,
    ir::{self, Describe, Fact, Kind, Passing, Slot},
    program::{Expr, Op, Stmt},
    types::{Scalar, Ty},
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
    pub(super) fn enter(&mut self, describe: Describe, args: Vec<Value>) -> Linked {
        let instance = self.instance(describe);
        let unit = &instance.unit;
        if self.calls.iter().any(|outer| std::ptr::eq(*outer, instance))
            || self.calls.len() >= DEEPEST_CALLS
        {
            return self.refuse(format!("`{}` is recursive, or calls nest more than {DEEPEST_CALLS} deep, and a kernel has no call stack; write it as a loop", unit.name));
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
        let &Value::Closure(at) = closure else {
            return self.refuse(
                "a kernel can call only routines, and closures that are written inside it",
            );
        };
        let Closure { frame, locals, parameters, body } = self.closures[at].clone();
        let later = std::mem::replace(&mut self.frames[frame].locals, locals);
        let caller = std::mem::replace(&mut self.frame, frame);
        let value = self.leavable(None, "result", |this| {
            parameters.iter().zip(args).try_for_each(|(pattern, arg)| this.bind(pattern, arg))?;
            this.eval(body)
        });
        (self.frame, self.frames[frame].locals) = (caller, later);
        value
    }

    pub(super) fn call(
        &mut self,
        name: &'a str,
        callee: Option<Slot>,
        args: &'a [ir::Expr],
    ) -> Linked {
        let fact = callee.map(|slot| self.fact(slot));
        let result = match fact {
            Some(Fact::Routine(describe)) => return self.inline(*describe, args),
            Some(Fact::Refused(reason)) => return self.refuse(format!("`{name}` {reason}")),
            Some(Fact::BuiltIn(result)) => result.as_ref(),
            _ => None,
        };
        if let (true, Some(Kind::Borrow(place, _))) =
            (name.starts_with("mem::"), args.first().map(|it| &it.kind))
            && self.apart(|this| this.eval(place))?.1.is_some_and(|held| held.is_reference())
        {
            return self.refuse(
                "a kernel cannot exchange references; swap what they refer to, or an index",
            );
        }
        let is_held = |arg: &ir::Expr| matches!(arg.root().kind, Kind::Local(_) | Kind::Capture(_));
        let advances = builtins::SEARCHES.contains(&name) && args.first().is_some_and(is_held);
        // These work on their receiver's place, not on a copy.
        let in_place = name != "map"
            && name != "into_iter"
            && [builtins::SEQUENCE, builtins::SOURCES, &["as_mut"]]
                .iter()
                .any(|names| names.contains(&name));
        let changes = name.ends_with("_mut")
            || [
                "as_mut_slice",
                "fill",
                "swap",
                "swap_with_slice",
                "copy_from_slice",
                "clone_from_slice",
            ]
            .contains(&name);
        let lends_whole = in_place
            && !["row", "column", "get", "first", "last", "swap", "reverse"]
                .contains(&name.trim_end_matches("_mut"));
        let passing = [if changes { Passing::Mutable } else { Passing::Shared }];
        let mut args = self.operands(args, if lends_whole { &passing } else { &[] })?;
        let changes = changes || name == "reverse" && args[0].as_view().is_some();
        if name == "reverse" {
            self.lend(&args[0], changes);
        }
        if let (true, Some(Value::Data(place))) = (in_place, args.first()) {
            args[0] = Value::Ref(self.pin(&place.clone(), changes), changes);
        }
        let Some((receiver, rest)) = args.split_first() else { return self.unknown(name, "") };
        let ty = receiver.data().map(|data| data.ty.clone());
        match (name, receiver, &ty) {
            ("from_fn", _, _) if let Some(Fact::Length(len)) = fact => {
                self.tabulate(*len, &mut |this, at| this.apply(receiver, vec![Value::Data(at)]))
            }
            ("mem::swap", ..) => self.swap(&self.data(receiver)?, &self.data(&rest[0])?),
            ("mem::replace", ..) => {
                let old = self.declare("old", self.data(receiver)?, false);
                self.assign(self.data(receiver)?, self.data(&rest[0])?).map(|()| Value::Data(old))
            }
            _ if let Some(Fact::Items(passing)) = fact => {
                Ok(Value::Iter(self.items_of(receiver.clone(), *passing)?.into()))
            }
            ("try_from" | "try_into", ..)
                if let Some(Ty::Option(to)) = result
                    && let Ty::Array(_, len) = **to =>
            {
                let view = self.view(receiver.clone())?;
                let fits = view.len().binary(ir::Binary::Eq, &Expr::usize(len));
                let copy = |this: &mut Self| {
                    Ok(this.tabulate(len, &mut |this, at| Ok(this.element(&view, &[at])))?.some())
                };
                self.branch(fits, copy, |_| Ok(Value::none()))
            }
            ("from_le_bytes" | "from_be_bytes" | "from_ne_bytes", ..)
                if let Some(Ty::Scalar(to)) = result =>
            {
                Ok(Value::Data(self.number_of_bytes(name, self.data(receiver)?, *to)))
            }
            ("cmp" | "partial_cmp" | "total_cmp", _, Some(_)) => {
                self.ordering(name, self.data(receiver)?, self.data(&rest[0])?)
            }
            (_, _, Some(ty)) if *ty == Ty::ordering() && name != "clone" => {
                self.ordering_method(name, self.data(receiver)?, rest)
            }
            (_, Value::Range(..) | Value::Iter(_), _) if advances => self.refuse_to_advance(),
            ("clone", Value::Range(..) | Value::Iter(_), _) => Ok(receiver.clone()),
            ("clone", _, Some(_)) => Ok(receiver.clone().dereferenced()),
            (_, Value::Iter(_) | Value::Range(..), _) => self.iterator_method(name, receiver, rest),
            (_, Value::Maybe(..), _) | (_, _, Some(Ty::Option(_))) => {
                self.option_method(name, receiver, rest)
            }
            (_, Value::View(_), _) | (_, _, Some(Ty::Array(..))) => {
                self.sequence_method(name, receiver, rest)
            }
            (_, _, Some(Ty::Scalar(Scalar::Bool))) if builtins::BOOLEAN.contains(&name) => {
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

    pub(super) fn unknown<T>(&self, name: &str, receiver: &str) -> Linked<T> {
        let help = if builtins::SOURCES.contains(&name) {
            "that name is kept for arrays, so a routine of yours needs another"
        } else {
            "write it out in a function marked `#[offload(routine)]`"
        };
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
