//! `Option` and its methods.

use super::{Linked, Linker, values::Value};
use crate::{program::Expr, types::Ty};

impl Linker<'_> {
    /// Whether an option is `Some`, and its payload.
    pub(super) fn option(&mut self, value: &Value) -> Linked<(Expr, Value)> {
        let value = match value {
            Value::Maybe(present, payload) => return Ok((present.clone(), Value::clone(payload))),
            Value::Data(whole) if !whole.is_place() => {
                Value::Data(self.keep("option", whole.clone()))
            }
            other => other.clone(),
        };
        match (
            value.data(),
            value.project(|whole| {
                if matches!(whole.ty, Ty::Option(_)) { whole.field(1) } else { whole.clone() }
            }),
        ) {
            (Some(whole), Some(payload)) if matches!(whole.ty, Ty::Option(_)) => {
                Ok((whole.field(0), payload))
            }
            _ => self.refuse("a kernel has `?` only for `Option`"),
        }
    }

    /// The option that `some` gives if `condition` holds, and else `None`.
    fn only_if(&mut self, condition: Expr, some: impl FnOnce(&mut Self) -> Linked) -> Linked {
        let (stmts, value) = self.apart(some)?;
        let none = match value.as_ref().and_then(Value::data) {
            Some(data) => Value::Nothing(data.ty.clone()),
            None => Value::Nothing(Ty::Option(Ty::BOOL.into())),
        };
        let some = |this: &mut Self| {
            this.block.extend(stmts);
            value.ok_or(super::Stop::Diverged)
        };
        self.branch(condition, some, |_| Ok(none))
    }

    pub(super) fn option_from_bool(
        &mut self,
        name: &str,
        condition: &Value,
        payload: &Value,
    ) -> Linked {
        let condition = self.data(condition)?;
        match name {
            "then" => self.only_if(condition, |this| {
                Ok(Value::Maybe(Expr::bool(true), Box::new(this.apply(payload, Vec::new())?)))
            }),
            _ => Ok(Value::Maybe(condition, Box::new(payload.clone()))),
        }
    }

    pub(super) fn option_method(&mut self, name: &str, option: &Value, args: &[Value]) -> Linked {
        let (present, payload) = self.option(option)?;
        let present = self.share("is_some", present);
        let mapped = |this: &mut Self| this.apply(&args[args.len() - 1], vec![payload.clone()]);
        let constant = |value| move |_: &mut Self| Ok(Value::Data(Expr::bool(value)));
        match name {
            "is_some" => Ok(Value::Data(present)),
            "is_none" => Ok(Value::Data(present.negated())),
            "is_some_and" => self.branch(present, mapped, constant(false)),
            "is_none_or" => self.branch(present, mapped, constant(true)),
            "copied" | "cloned" => Ok(Value::Maybe(present, Box::new(payload.dereferenced()))),
            "unwrap" => {
                self.check(present, "called `Option::unwrap()` on a `None` value", &[]);
                Ok(payload)
            }
            "unwrap_or" => self.branch(present, |_| Ok(payload.clone()), |_| Ok(args[0].clone())),
            "unwrap_or_else" => self.branch(
                present,
                |_| Ok(payload.clone()),
                |this| this.apply(&args[0], Vec::new()),
            ),
            "unwrap_or_default" => match self.data(&payload)? {
                number if number.ty.scalar().is_some() => {
                    Ok(Value::Data(present.select(&number, &Expr::zero(number.ty.clone()))))
                }
                other => self.unknown(name, &format!("`Option<{}>`", other.ty)),
            },
            "or" => self.branch(present, |_| Ok(option.clone()), |_| Ok(args[0].clone())),
            "map_or" => self.branch(present, mapped, |_| Ok(args[0].clone())),
            "map" => self.only_if(present, |this| {
                Ok(Value::Maybe(Expr::bool(true), Box::new(mapped(this)?)))
            }),
            "and_then" => self.only_if(present, mapped),
            "filter" => {
                let kept = self.branch(present, mapped, constant(false))?;
                Ok(Value::Maybe(self.keep("kept", self.data(&kept)?), Box::new(payload)))
            }
            _ => self.unknown(name, "`Option`"),
        }
    }
}
