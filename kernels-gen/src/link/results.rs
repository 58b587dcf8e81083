//! `Result` and its methods, and `?`.

use super::{Linked, Linker, iterators::Iter, streams::UNNAMED, values::Value};
use crate::{
    builtins::Method as M,
    ir::{self, Binary, Fact, Slot},
    program::{Expr, Op, Stmt},
    types::Ty,
};

/// The `Result` of this type that is `Ok` or `Err` with `payload`.
pub(super) fn result_of(ty: &Ty, is_ok: bool, payload: Expr) -> Expr {
    let zero = Expr::zero(ty.clone());
    let sides = if is_ok { [payload, zero.field(2)] } else { [zero.field(1), payload] };
    Expr::new(Op::Aggregate, [Expr::bool(is_ok)].into_iter().chain(sides).collect(), ty.clone())
}

fn side(payload: Expr) -> Value {
    if payload.ty == Ty::tuple(Vec::new()) { Value::UNIT } else { Value::Data(payload) }
}

impl<'a> Linker<'a> {
    /// The `Result` that holds what `value` gives if `is_ok`, and else what `error` does.
    pub(super) fn either_result(
        &mut self,
        is_ok: Expr,
        value: impl FnOnce(&mut Self) -> Linked,
        error: impl FnOnce(&mut Self) -> Linked,
    ) -> Linked {
        let is_ok = self.keep("is_ok", is_ok);
        let value = self.only_when(&is_ok, "value", value)?;
        let error = self.only_when(&is_ok.negated(), "error", error)?;
        let ty = Ty::result(value.ty.clone(), error.ty.clone());
        Ok(Value::Data(Expr::new(Op::Aggregate, vec![is_ok, value, error], ty)))
    }

    /// `try_fold`, whose closure gives an `Option` or a `Result`.
    pub(super) fn try_fold(&mut self, iter: &Iter, args: &[Value]) -> Linked {
        let folded = self.declare("folded", self.owned(&args[0])?, true);
        let (outcome, mut steps) =
            (self.program.add_var("outcome", Ty::tuple(Vec::new()), true), Vec::new());
        self.within(&mut steps, |this| {
            this.each(iter, "", UNNAMED, None, &mut |this, item, done| {
                let next = this.apply(&args[1], vec![Value::Data(folded.clone()), item])?;
                let next = this.owned(&next)?;
                this.program.vars[outcome].ty = next.ty.clone();
                // Both types begin with whether they are a success, and its value.
                let outcome = this.program.var(outcome);
                this.assign(outcome.clone(), next)?;
                this.stop_unless(&outcome.field(0), done);
                this.assign(folded.clone(), outcome.field(1))
            })
        })?;
        let ty = self.program.vars[outcome].ty.clone();
        let first = match &ty {
            Ty::Option(value) if **value == folded.ty => {
                Expr::new(Op::Aggregate, vec![Expr::bool(true), folded], ty)
            }
            _ if ty.is_result() => result_of(&ty, true, folded),
            _ => return self.unknown(M::TryFold, "this result"),
        };
        self.emit(Stmt::Let(outcome, Some(first)));
        self.block.extend(steps);
        Ok(Value::Data(self.program.var(outcome)))
    }

    /// What `link` gives if `holds`, and else zeros.
    fn only_when(
        &mut self,
        holds: &Expr,
        name: &str,
        link: impl FnOnce(&mut Self) -> Linked,
    ) -> Linked<Expr> {
        let (mut stmts, value) = self.apart(link)?;
        let value = self.owned(&value.unwrap_or(Value::UNIT))?;
        let zero = Expr::zero(value.ty.clone());
        if stmts.is_empty() {
            return Ok(if value.stable && value.size == 1 {
                value
            } else {
                holds.select(&value, &zero)
            });
        }
        let held = self.declare(name, zero, true);
        stmts.extend((value.ty.size() > 0).then(|| Stmt::Assign(held.clone(), value)));
        self.emit(Stmt::If(holds.clone(), stmts, Vec::new()));
        Ok(held)
    }

    /// Whether a result is `Ok`, and both of its payloads.
    pub(super) fn result(&mut self, whole: Expr) -> (Expr, Value, Value) {
        let is_apart = whole.is_place() || whole.op == Op::Aggregate;
        let whole = if is_apart { whole } else { self.keep("result", whole) };
        (whole.field(0), side(whole.field(1)), side(whole.field(2)))
    }

    pub(super) fn result_method(&mut self, name: M, whole: Expr, args: &[Value]) -> Linked {
        let (is_ok, value, error) = self.result(whole);
        let is_ok = self.share("is_ok", is_ok);
        let same = |payload: &Value| {
            let payload = payload.clone();
            move |_: &mut Self| Ok(payload)
        };
        let mapped = |at: usize, payload: &Value| {
            let payload = payload.clone();
            move |this: &mut Self| this.apply(&args[at], vec![payload])
        };
        let as_option = Value::Maybe(is_ok.clone(), value.clone().into());
        match name {
            M::IsOk => Ok(Value::Data(is_ok)),
            M::IsErr => Ok(Value::Data(is_ok.negated())),
            M::Ok => Ok(as_option),
            M::Err => Ok(Value::Maybe(is_ok.negated(), error.into())),
            M::IsOkAnd => self.option_method(M::IsSomeAnd, &as_option, args),
            M::IsErrAnd => {
                self.option_method(M::IsSomeAnd, &Value::Maybe(is_ok.negated(), error.into()), args)
            }
            M::UnwrapOr | M::UnwrapOrDefault | M::MapOr => {
                self.option_method(name, &as_option, args)
            }
            M::Unwrap | M::Expect => {
                self.check(is_ok, "called `Result::unwrap()` on an `Err` value", &[]);
                Ok(value)
            }
            M::UnwrapOrElse => self.branch(is_ok, same(&value), mapped(0, &error)),
            M::MapOrElse => self.branch(is_ok, mapped(1, &value), mapped(0, &error)),
            M::Map => self.either_result(is_ok, mapped(0, &value), same(&error)),
            M::MapErr => self.either_result(is_ok, same(&value), mapped(0, &error)),
            M::AsRef | M::Copied => self.either_result(is_ok, same(&value), same(&error)),
            M::And | M::AndThen | M::Or | M::OrElse => {
                let on_ok = matches!(name, M::And | M::AndThen);
                let (goes_on, given, kept) =
                    if on_ok { (is_ok, value, error) } else { (is_ok.negated(), error, value) };
                let goes_on = self.keep("goes_on", goes_on);
                let next = self.only_when(&goes_on, "next", |this| match name {
                    M::And | M::Or => Ok(args[0].clone()),
                    _ => this.apply(&args[0], vec![given]),
                })?;
                let kept = result_of(&next.ty, !on_ok, self.owned(&kept)?);
                Ok(Value::Data(goes_on.select(&next, &kept)))
            }
            _ => self.unknown(name, "`Result`"),
        }
    }

    /// A conversion that can fail, between integers or from a slice to a fixed array.
    pub(super) fn try_from(&mut self, from: &Value, result: Option<&Ty>) -> Linked {
        let Some(result) = result.filter(|ty| ty.is_result()) else {
            return self.unknown(M::TryFrom, "this result");
        };
        let to = result.fields().swap_remove(1).1;
        let converted = match to {
            Ty::Array(_, len) => {
                let view = self.view(from.clone())?;
                let fits = view.len().binary(Binary::Eq, &Expr::usize(len));
                let copy = |this: &mut Self| {
                    Ok(this.tabulate(len, &mut |this, at| Ok(this.element(&view, &[at])))?.some())
                };
                self.branch(fits, copy, |_| Ok(Value::Nothing(Ty::Option(to.clone().into()))))?
            }
            _ => self.number_method(
                M::TryFrom,
                vec![self.data(from)?],
                Some(&Ty::Option(to.into())),
            )?,
        };
        let (fits, value) = self.option(&converted)?;
        let (value, error) = (self.owned(&value)?, Expr::zero(result.clone()).field(2));
        Ok(Value::Data(Expr::new(Op::Aggregate, vec![fits, value, error], result.clone())))
    }

    /// `value?`.
    pub(super) fn question_mark(
        &mut self,
        value: &'a ir::Expr,
        [returns, from]: [Slot; 2],
    ) -> Linked {
        let value = self.eval(value)?;
        let Some(whole) = value.data().filter(|whole| whole.ty.is_result()) else {
            let (present, payload) = self.option(&value)?;
            self.leave_with_none_unless(&present);
            return Ok(payload);
        };
        let (is_ok, payload, error) = self.result(whole);
        let returns = self.ty(returns)?;
        self.when(is_ok.negated(), |this| {
            let error =
                match this.fact(from) {
                    Fact::Routine(convert) => this.enter(*convert, vec![error])?,
                    Fact::Primitive => match returns.fields().swap_remove(2).1 {
                        Ty::Scalar(wider) => Value::Data(this.data(&error)?.cast(wider)),
                        _ => error,
                    },
                    _ => return this.refuse(
                        "`?` converts this error; mark that `impl From` with `#[offload(routine)]`",
                    ),
                };
            let failure = result_of(&returns, false, this.owned(&error)?);
            this.leave(None, Value::Data(failure)).map(drop)
        })?;
        Ok(payload)
    }
}
