//! `Option` and its methods.

use super::{Linked, Linker, values::Value};
use crate::{builtins::Method as M, ir::Binary, program::Expr, types::Ty};

impl Value {
    /// Whether it is `Some`, and its payload, if it is an option.
    pub(super) fn as_option(&self) -> Option<(Expr, Self)> {
        if let Self::Maybe(present, payload) = self {
            return Some((present.clone(), Self::clone(payload)));
        }
        let whole = self.data().filter(|whole| matches!(whole.ty, Ty::Option(_)))?;
        Some((whole.field(0), self.project(&|whole| whole.field(1))?))
    }
}

impl Linker<'_> {
    /// Whether an option is `Some`, and its payload.
    pub(super) fn option(&mut self, value: &Value) -> Linked<(Expr, Value)> {
        let parts = match value {
            Value::Data(whole) if !whole.is_place() => {
                Value::Data(self.keep("option", whole.clone())).as_option()
            }
            other => other.as_option(),
        };
        parts.map_or_else(|| self.refuse("a kernel needs an `Option` here"), Ok)
    }

    /// The option that `some` gives if `condition` holds, and else `None`.
    pub(super) fn only_if(
        &mut self,
        condition: Expr,
        some: impl FnOnce(&mut Self) -> Linked,
    ) -> Linked {
        // Even if it is never `Some`, the code that follows needs its type.
        if condition.constant() == Some(0) {
            let data = self.apart(some)?.1.and_then(|value| value.data());
            return Ok(data.map_or(Value::none(), |data| Value::Nothing(data.ty.clone())));
        }
        self.branch(condition, some, |_| Ok(Value::none()))
    }

    pub(super) fn option_from_bool(
        &mut self,
        name: M,
        condition: &Value,
        payload: &Value,
    ) -> Linked {
        let condition = self.data(condition)?;
        match name {
            M::Then => self.only_if(condition, |this| Ok(this.apply(payload, Vec::new())?.some())),
            _ => Ok(Value::Maybe(condition, Box::new(payload.clone()))),
        }
    }

    pub(super) fn option_method(&mut self, name: M, option: &Value, args: &[Value]) -> Linked {
        let (present, payload) = self.option(option)?;
        let present = self.share("is_some", present);
        let mapped = |this: &mut Self| this.apply(&args[args.len() - 1], vec![payload.clone()]);
        let constant = |value| move |_: &mut Self| Ok(Value::Data(Expr::bool(value)));
        let fallback = |this: &mut Self| match matches!(
            name,
            M::UnwrapOrElse | M::OrElse | M::MapOrElse | M::OkOrElse
        ) {
            true => this.apply(&args[0], Vec::new()),
            false => Ok(args[0].clone()),
        };
        match name {
            M::IsSome => Ok(Value::Data(present)),
            M::IsNone => Ok(Value::Data(present.negated())),
            M::IsSomeAnd => self.branch(present, mapped, constant(false)),
            M::IsNoneOr => self.branch(present, mapped, constant(true)),
            M::Copied => Ok(Value::Maybe(present, Box::new(payload.dereferenced()))),
            M::Cloned => self.only_if(present, |this| Ok(this.cloned(payload)?.some())),
            M::OkOr | M::OkOrElse => self.either_result(present, |_| Ok(payload.clone()), fallback),
            M::AsRef | M::AsMut => Ok(Value::Maybe(present, Box::new(payload))),
            M::AsDeref | M::AsDerefMut if matches!(payload, Value::View(_)) => {
                Ok(Value::Maybe(present, Box::new(payload)))
            }
            M::Unwrap | M::Expect => {
                self.check(present, "called `Option::unwrap()` on a `None` value", &[]);
                Ok(payload)
            }
            M::UnwrapOr | M::UnwrapOrElse => {
                self.branch(present, |_| Ok(payload.clone()), fallback)
            }
            M::UnwrapOrDefault => {
                let ty = self.data(&payload)?.ty.clone();
                self.branch(
                    present,
                    |_| Ok(payload.clone()),
                    |this| this.default_of(&ty).map(Value::Data),
                )
            }
            M::Or | M::OrElse => self.branch(present, |_| Ok(payload.clone().some()), fallback),
            M::MapOr | M::MapOrElse => self.branch(present, mapped, fallback),
            M::Map => self.only_if(present, |this| Ok(mapped(this)?.some())),
            M::AndThen => self.only_if(present, mapped),
            M::And => self.only_if(present, fallback),
            M::Flatten => self.only_if(present, |_| Ok(payload)),
            M::Filter => {
                let kept = self.branch(present, mapped, constant(false))?;
                Ok(Value::Maybe(self.keep("kept", self.data(&kept)?), Box::new(payload)))
            }
            M::Zip => {
                let (other, its) = self.option(&args[0])?;
                Ok(Value::Maybe(
                    present.binary(Binary::And, &other),
                    Value::Tuple(vec![payload, its]).into(),
                ))
            }
            M::GetOrInsert | M::GetOrInsertWith => {
                let Value::Data(place) = option.clone().dereferenced() else {
                    return self.unknown(name, "this `Option`");
                };
                let (place, given) =
                    (self.pin(&place, true), self.settle("given", args[0].clone())?);
                self.when(present.negated(), |this| {
                    let value = if name == M::GetOrInsert {
                        given
                    } else {
                        this.apply(&given, Vec::new())?
                    };
                    this.store(&Value::Data(place.clone()), value.some())
                })?;
                Ok(Value::Ref(place.field(1), true))
            }
            M::Take | M::Replace => {
                let old = self.declare("old", self.data(option)?, false);
                let new = args.first().map_or(Value::none(), |value| value.clone().some());
                self.store(&option.clone().dereferenced(), new).map(|()| Value::Data(old))
            }
            _ => self.unknown(name, "`Option`"),
        }
    }
}
