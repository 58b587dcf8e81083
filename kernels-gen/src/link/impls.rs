//! What a type of the user's does for `==`, `<`, `clone`, `default`, `sum` and `*`.
//!
//! Each is what `std` derives or a routine, as the type's [`Impls`](ir::Impls) say. Anything else is refused.

use super::{Linked, Linker, enums, iterators::Iter, operators::equal, values::Value};
use crate::{
    builtins::Method as M,
    ir::{self, Binary, Describe, Implementation, Passing, Trait},
    program::{Expr, Op},
    types::{Shape, Ty},
};

fn implementation(ty: &Ty, of: Trait) -> Option<Implementation> {
    ty.impls()?.find(of, [None; 2])
}

/// The routine by which `ty` implements `of`.
pub(super) fn routine(ty: &Ty, of: Trait) -> Option<Describe> {
    if let Implementation::Routine(it) = implementation(ty, of)? { Some(it) } else { None }
}

/// The routine that a type of the user's among `operands` has for an operator.
pub(super) fn overload(of: Trait, operands: &[Ty]) -> Option<Describe> {
    let own = operands.iter().find(|ty| ty.scalar().is_none())?;
    operands.iter().all(|ty| ty == own || ty.scalar().is_some()).then_some(())?;
    let side = |at: usize| operands.get(at).and_then(Ty::scalar);
    let found = own.impls()?.find(of, [side(0), side(1)])?;
    if let Implementation::Routine(it) = found { Some(it) } else { None }
}

/// Whether `ty` and all types in it implement `of` as `std` does.
pub(super) fn is_derived(ty: &Ty, of: Trait) -> bool {
    !ty.any(&|part| {
        part.impls().is_some() && !matches!(implementation(part, of), Some(Implementation::Derived))
    })
}

/// The parts of a fixed array, tuple or struct, in their order.
pub(super) fn parts(whole: &Expr) -> Vec<Expr> {
    match whole.ty {
        Ty::Array(_, len) => (0..len).map(|at| whole.element(&Expr::usize(at))).collect(),
        _ => (0..whole.ty.fields().len()).map(|at| whole.field(at)).collect(),
    }
}

/// Whether the `type_name` of a place, which may be a pointer, leads to the type at `path`.
fn names(name: &str, path: &str) -> bool {
    let name = name.trim_start_matches("&mut ").trim_start_matches(['&', ' ']);
    let is_pointer =
        ["alloc::boxed::", "alloc::rc::", "alloc::sync::", "core::cell::", "std::sync::"];
    name == path
        || name.strip_prefix("mut ").is_some_and(|rest| names(rest, path))
        || is_pointer.iter().any(|it| name.starts_with(it)) && name.contains(path)
}

impl Value {
    /// Its type, if that is a struct or enum of the user's.
    pub(super) fn own_ty(&self) -> Option<Ty> {
        match self {
            Self::Struct(fields) => match fields.last()? {
                (Shape::STRUCT | Shape::ENUM, marker) => marker.own_ty(),
                _ => None,
            },
            Self::Data(data) | Self::Ref(data, _) => data.ty.impls().map(|_| data.ty.clone()),
            Self::Either(_, sides) => sides[0].own_ty(),
            _ => None,
        }
    }
}

impl<'a> Linker<'a> {
    fn unmarked<T>(&self, ty: &Ty, what: &str, name: &str) -> Linked<T> {
        self.refuse(format!(
            "a kernel cannot tell what {what} does on `{ty}`; derive `{name}` beside `DeviceCopy`, or mark its impl `#[offload(routine)]`"
        ))
    }

    fn by_reference(&mut self, routine: Describe, args: &[&Expr]) -> Linked {
        let args = args.iter().map(|&arg| self.borrow(Value::Data(arg.clone()), false));
        let args = args.collect::<Linked<_>>()?;
        self.enter(routine, args)
    }

    /// `first == second`.
    pub(super) fn equality(&mut self, first: Expr, second: Expr) -> Linked<Expr> {
        let (ty, of) = (first.ty.clone(), Trait::Binary(Binary::Eq));
        if ty != second.ty {
            return self.unmarked(&ty, &format!("`==` with a `{}`", second.ty), "PartialEq");
        }
        let [first, second] =
            [first, second].map(|it| if it.is_place() { it } else { self.keep("side", it) });
        if is_derived(&ty, of) {
            return Ok(equal(&first, &second));
        }
        // A tuple, an array or a derived `==` stops at the first parts that differ.
        let all = |this: &mut Self, start: Expr, a: Vec<Expr>, b: Vec<Expr>| {
            a.into_iter().zip(b).try_fold(start, |so_far, (a, b)| {
                let next = |this: &mut Self| this.equality(a, b).map(Value::Data);
                let holds = this.branch(so_far, next, |_| Ok(Value::Data(Expr::bool(false))))?;
                this.data(&holds)
            })
        };
        match (implementation(&ty, of), &ty) {
            (Some(Implementation::Routine(eq)), _) => {
                let holds = self.by_reference(eq, &[&first, &second])?;
                self.data(&holds)
            }
            (Some(Implementation::Derived), Ty::Enum(of)) => {
                (0..of.variants.len()).try_fold(Expr::bool(false), |any, at| {
                    let both = enums::is_variant(&first, at).and(&enums::is_variant(&second, at));
                    let holds =
                        all(self, both, enums::payloads(&first, at), enums::payloads(&second, at))?;
                    Ok(any.binary(Binary::Or, &holds))
                })
            }
            (None, Ty::Option(_)) => {
                let both = first.field(0).and(&second.field(0));
                let holds = all(self, both, vec![first.field(1)], vec![second.field(1)])?;
                Ok(first
                    .field(0)
                    .binary(Binary::Or, &second.field(0))
                    .negated()
                    .binary(Binary::Or, &holds))
            }
            (Some(Implementation::Derived), _) | (None, Ty::Array(..) | Ty::Tuple(_)) => {
                all(self, Expr::bool(true), parts(&first), parts(&second))
            }
            _ => self.unmarked(&ty, "`==`", "PartialEq"),
        }
    }

    /// Whether `first` is less than `second`, equal to it, or greater, by `partial_cmp` or `cmp`.
    pub(super) fn compare(&mut self, of: Trait, first: &Expr, second: &Expr) -> Linked<[Expr; 3]> {
        use Binary::*;
        let (ty, name) = (&first.ty, if of == Trait::Cmp { "Ord" } else { "PartialOrd" });
        match (implementation(ty, of), ty) {
            _ if *ty != second.ty => {
                self.unmarked(ty, &format!("`<` with a `{}`", second.ty), name)
            }
            (_, Ty::Scalar(_)) => Ok([Lt, Eq, Gt].map(|relation| first.binary(relation, second))),
            (Some(Implementation::Routine(routine)), _) => {
                let order = self.by_reference(routine, &[first, second])?;
                let order = if of == Trait::Cmp { order.some() } else { order };
                let order = self.settle("order", order)?;
                let (is_ordered, order) = self.option(&order)?;
                let sign = self.data(&order)?.tag();
                Ok([Lt, Eq, Gt].map(|it| is_ordered.and(&sign.binary(it, &sign.like(0.0)))))
            }
            (Some(Implementation::Derived), Ty::Enum(it)) if it.is_plain() => {
                self.compare(of, &first.tag(), &second.tag())
            }
            (None, Ty::Option(_)) if is_derived(ty, of) => {
                let [less, equal, greater] = self.compare(of, &first.field(1), &second.field(1))?;
                let both = first.field(0).and(&second.field(0));
                let flags = self.compare(of, &first.field(0), &second.field(0))?;
                Ok([(less, 0), (equal, 1), (greater, 2)]
                    .map(|(it, at)| both.select(&it, &flags[at])))
            }
            (Some(Implementation::Derived), Ty::Record(_))
            | (None, Ty::Array(..) | Ty::Tuple(_)) => {
                let [first, second] = [first, second].map(|it| self.keep("side", it.clone()));
                let mut so_far = [false, true, false].map(Expr::bool);
                for (a, b) in parts(&first).iter().zip(&parts(&second)) {
                    let [less, equal, greater] = so_far;
                    let equal = self.share("equal", equal);
                    let next = self.branch(
                        equal,
                        |this| Ok(Value::Tuple(this.compare(of, a, b)?.map(Value::Data).into())),
                        |_| {
                            Ok(Value::Tuple(
                                [less, Expr::bool(false), greater].map(Value::Data).into(),
                            ))
                        },
                    )?;
                    let next = self.data(&next)?;
                    let next =
                        if next.op == Op::Aggregate { next } else { self.keep("order", next) };
                    so_far = [0, 1, 2].map(|at| next.field(at));
                }
                Ok(so_far)
            }
            _ => self.unmarked(ty, "`<` or `cmp`", name),
        }
    }

    /// `Ord::min` or `Ord::max` of two values that are no numbers.
    pub(super) fn extreme(&mut self, name: M, first: Expr, second: Expr) -> Linked {
        // On a type of the user's, a method of its own could hide these.
        if first.ty.impls().is_some() {
            return self.refuse(format!(
                "a kernel has no `{name}` for `{}`; choose with `if` and `<`, or write it in a routine", first.ty
            ));
        }
        let [first, second] = [first, second].map(|it| self.keep("side", it));
        let [is_less, ..] = self.compare(Trait::PartialCmp, &second, &first)?;
        let [then, otherwise] = if name == M::Min { [second, first] } else { [first, second] };
        Ok(Value::Data(is_less.select(&then, &otherwise)))
    }

    /// Refuses a `ty` whose `clone` may do more than copy it.
    pub(super) fn require_plain_clone(&self, ty: &Ty) -> Linked<()> {
        if is_derived(ty, Trait::Clone) {
            return Ok(());
        }
        self.refuse(format!(
            "this calls `clone` on a `{ty}`, which is not derived; derive `Clone` beside `DeviceCopy`, or copy the value with `*` or `copied`"
        ))
    }

    /// The clone of what `value` is or refers to.
    pub(super) fn cloned(&mut self, value: Value) -> Linked {
        let data = self.data(&value)?;
        match routine(&data.ty, Trait::Clone) {
            Some(clone) => self.by_reference(clone, &[&data]),
            None => self.require_plain_clone(&data.ty).map(|()| value.dereferenced()),
        }
    }

    pub(super) fn default_of(&mut self, ty: &Ty) -> Linked<Expr> {
        match (implementation(ty, Trait::Default), ty) {
            (Some(Implementation::Routine(default)), _) => {
                let value = self.enter(default, Vec::new())?;
                self.owned(&value)
            }
            (Some(Implementation::Derived), Ty::Enum(of)) if let Some(at) = of.default => {
                Ok(self.variant(ty, at, Vec::new()))
            }
            (None, Ty::Option(_)) => Ok(Expr::zero(ty.clone())),
            _ if !ty.any(&|part| part.impls().is_some()) => Ok(Expr::zero(ty.clone())),
            (Some(Implementation::Derived), Ty::Record(_))
            | (None, Ty::Array(..) | Ty::Tuple(_)) => {
                let each = parts(&Expr::zero(ty.clone())).into_iter();
                let each = each.map(|part| self.default_of(&part.ty)).collect::<Linked<_>>()?;
                Ok(Expr::new(Op::Aggregate, each, ty.clone()))
            }
            _ => self.unmarked(ty, "`default`", "Default"),
        }
    }

    /// A function such as `default` or `zero`, which has no arguments and gives no number.
    pub(super) fn own_constant(&mut self, name: M, result: Option<&Ty>) -> Linked {
        let of = if name == M::Zero { Trait::Zero } else { Trait::One };
        match (name, result) {
            (M::Default, Some(ty)) => self.default_of(ty).map(Value::Data),
            (M::Zero | M::One, Some(ty)) if let Some(it) = routine(ty, of) => self.enter(it, Vec::new()),
            _ => self.refuse(format!(
                "a kernel cannot tell what `{name}` gives here; mark its impl `#[offload(routine)]`, or call it before the loop"
            )),
        }
    }

    /// `value` as a `to`, where rustc has not named the `From`, as in generic code.
    pub(super) fn own_conversion(&mut self, value: Value, from: &Ty, to: &Ty) -> Linked {
        let has_number = from.scalar().or(to.scalar()).is_some() && !value.is_reference();
        match overload(Trait::From, &[to.clone(), from.clone()]).filter(|_| has_number) {
  Some(convert) => self.enter(convert, vec![value]),
  None => Err(self.as_written(&format!("no kernel can tell how a `{from}` becomes a `{to}`; mark that `impl From` with `#[offload(routine)]`, and use it where the types are not generic"))),
 }
    }

    /// The sum or product of `iter` as a `result`, which is no number.
    pub(super) fn own_sum(&mut self, name: M, iter: Iter, result: Option<&Ty>) -> Linked {
        let of = if name == M::Sum { Trait::Sum } else { Trait::Product };
        let mut item = None;
        self.apart(|this| {
            this.each(&iter, "", super::streams::UNNAMED, None, &mut |_, it, _| {
                item = Some(it);
                Ok(())
            })
        })?;
        let passing =
            if matches!(item, Some(Value::Ref(..))) { Passing::Shared } else { Passing::Value };
        let own = result.filter(|ty| item.and_then(|it| it.data()).is_some_and(|it| it.ty == **ty));
        match own.and_then(|ty| routine(ty, of(passing))) {
            Some(sum) => self.enter(sum, vec![Value::Iter(iter.into())]),
            None => self.refuse(format!(
                "a kernel has `{name}` for numbers, and for a type whose impl over its own values is marked `#[offload(routine)]`; else use `fold`"
            )),
        }
    }

    /// The reference that `value`'s own `Deref` gives, if it has one.
    pub(super) fn own_deref(&mut self, value: &Value, mutable: bool) -> Linked<Option<Value>> {
        let Some(ty) = value.own_ty() else { return Ok(None) };
        let (of, name) =
            if mutable { (Trait::DerefMut, "DerefMut") } else { (Trait::Deref, "Deref") };
        match implementation(&ty, of) {
            Some(Implementation::Routine(deref)) => {
                let this = self.borrow(value.clone(), mutable)?;
                self.enter(deref, vec![this]).map(Some)
            }
            _ if implementation(&ty, Trait::Deref).is_none() => Ok(None),
            _ => self.refuse(format!(
                "this goes through the `{name}` of `{ty}`; mark that impl `#[offload(routine)]`, or name the field that it gives"
            )),
        }
    }

    /// `value` where rustc has a place of the type `name`. If the two differ, rustc has put a `Deref` between.
    pub(super) fn coerced(&mut self, value: Value, name: &str, mutable: bool) -> Linked {
        let is_other = |ty: Ty| matches!(ty, Ty::Record(it) if !names(name, it.path));
        if let Value::Either(first, sides) = &value
            && sides[0].own_ty() != sides[1].own_ty()
        {
            let [then, otherwise] = (**sides).clone();
            let side = |value| move |this: &mut Self| this.coerced(value, name, mutable);
            return self.branch(first.clone(), side(then), side(otherwise));
        }
        if !value.own_ty().is_some_and(is_other) {
            return Ok(value);
        }
        match self.own_deref(&value, mutable)? {
            Some(target) => self.coerced(target, name, mutable),
            None => Ok(value),
        }
    }

    /// Calls a method of a trait object, whose own type the captures have told.
    pub(super) fn dynamic_call(&mut self, name: &'static str, args: &'a [ir::Expr]) -> Linked {
        let object = self.eval(&args[0])?;
        let Value::Struct(parts) = &object else { return self.refuse_object(name) };
        let [(_, this), (Shape::OBJECT, methods)] = &parts[..] else {
            return self.refuse_object(name);
        };
        let Some(method) = methods.own_ty().and_then(|ty| routine(&ty, Trait::Method(name))) else {
            return self.refuse_object(name);
        };
        let this = self.held(this.clone())?;
        let passing: Vec<_> = self.instance(method).unit.parameters.iter().map(|it| it.1).collect();
        let mut values = vec![self.borrow(this, passing[0] == Passing::Mutable)?];
        values.extend(self.operands(&args[1..], &passing[1..])?);
        self.enter(method, values)
    }

    fn refuse_object(&self, name: &str) -> Linked {
        Err(self.as_written(&format!("a kernel can call `{name}` only on a trait object that is made before the loop; take a generic parameter in the place of `dyn`")))
    }
}
