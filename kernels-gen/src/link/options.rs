//! `Option` and its methods. The `Result` of a conversion is an `Option` too.

use super::{Linked, Linker, values::Value};
use crate::{ir::Binary, program::Expr, types::Ty};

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
        parts.map_or_else(|| self.refuse("a kernel has `?` only for `Option`"), Ok)
    }

    /// The option that `some` gives if `condition` holds, and else `None`.
    fn only_if(&mut self, condition: Expr, some: impl FnOnce(&mut Self) -> Linked) -> Linked {
        // Even if it is never `Some`, the code that follows needs its type.
        if condition.constant() == Some(0) {
            let data = self.apart(some)?.1.and_then(|value| value.data());
            return Ok(data.map_or(Value::none(), |data| Value::Nothing(data.ty.clone())));
        }
        self.branch(condition, some, |_| Ok(Value::none()))
    }

    pub(super) fn option_from_bool(
        &mut self,
        name: &str,
        condition: &Value,
        payload: &Value,
    ) -> Linked {
        let condition = self.data(condition)?;
        match name {
            "then" => self.only_if(condition, |this| Ok(this.apply(payload, Vec::new())?.some())),
            _ => Ok(Value::Maybe(condition, Box::new(payload.clone()))),
        }
    }

    pub(super) fn option_method(&mut self, name: &str, option: &Value, args: &[Value]) -> Linked {
        let (present, payload) = self.option(option)?;
        let present = self.share("is_some", present);
        let mapped = |this: &mut Self| this.apply(&args[args.len() - 1], vec![payload.clone()]);
        let constant = |value| move |_: &mut Self| Ok(Value::Data(Expr::bool(value)));
        let fallback = |this: &mut Self| match name.ends_with("_else") {
            true => this.apply(&args[0], Vec::new()),
            false => Ok(args[0].clone()),
        };
        match name {
            "is_some" | "is_ok" => Ok(Value::Data(present)),
            "is_none" | "is_err" => Ok(Value::Data(present.negated())),
            "is_some_and" => self.branch(present, mapped, constant(false)),
            "is_none_or" => self.branch(present, mapped, constant(true)),
            "copied" | "cloned" => Ok(Value::Maybe(present, Box::new(payload.dereferenced()))),
            "as_ref" | "as_mut" | "ok" => Ok(Value::Maybe(present, Box::new(payload))),
            "unwrap" => {
                self.check(present, "called `Option::unwrap()` on a `None` value", &[]);
                Ok(payload)
            }
            "unwrap_or" | "unwrap_or_else" => {
                self.branch(present, |_| Ok(payload.clone()), fallback)
            }
            "unwrap_or_default" => match self.data(&payload)? {
                number if number.ty.scalar().is_some() => {
                    Ok(Value::Data(present.select(&number, &Expr::zero(number.ty.clone()))))
                }
                other => self.unknown(name, &format!("`Option<{}>`", other.ty)),
            },
            "or" | "or_else" => self.branch(present, |_| Ok(payload.clone().some()), fallback),
            "map_or" | "map_or_else" => self.branch(present, mapped, fallback),
            "map" => self.only_if(present, |this| Ok(mapped(this)?.some())),
            "and_then" => self.only_if(present, mapped),
            "and" => self.only_if(present, fallback),
            "flatten" => self.only_if(present, |_| Ok(payload)),
            "filter" => {
                let kept = self.branch(present, mapped, constant(false))?;
                Ok(Value::Maybe(self.keep("kept", self.data(&kept)?), Box::new(payload)))
            }
            "zip" => {
                let (other, its) = self.option(&args[0])?;
                Ok(Value::Maybe(
                    present.binary(Binary::And, &other),
                    Value::Tuple(vec![payload, its]).into(),
                ))
            }
            "take" | "replace" => {
                let old = self.declare("old", self.data(option)?, false);
                let new = args.first().map_or(Value::none(), |value| value.clone().some());
                self.store(&option.clone().dereferenced(), new).map(|()| Value::Data(old))
            }
            _ => self.unknown(name, "`Option`"),
        }
    }
}
