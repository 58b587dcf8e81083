//! Sorting within one iteration, by insertion.

use super::{
    Linked, Linker,
    impls::parts,
    iterators::Iter,
    layouts::all,
    operators::equal,
    streams::UNNAMED,
    values::{Value, View},
};
use crate::{
    builtins::{Intrinsic, Method as M},
    ir::{Binary, Trait},
    program::{Expr, Stmt},
    types::{Scalar, Ty},
};

/// `std` sorts up to so many elements by insertion too, so its unstable sorts keep equal ones in order.
const LONGEST_STABLE: i128 = 20;

/// Whether two values are sure to have the same bits.
fn is_identical(first: &Expr, second: &Expr) -> Expr {
    match &first.ty {
        Ty::Scalar(float) if float.is_float() => {
            let bits = |it: &Expr| {
                Expr::call(Intrinsic::ToBits, vec![it.clone()], Ty::Scalar(float.unsigned()))
            };
            equal(&bits(first), &bits(second))
        }
        Ty::Scalar(_) => equal(first, second),
        Ty::Enum(of) => {
            if of.is_plain() {
                equal(first, second)
            } else {
                Expr::bool(false)
            }
        }
        _ => all(parts(first).iter().zip(&parts(second)).map(|(a, b)| is_identical(a, b))),
    }
}

impl Linker<'_> {
    /// Whether the sort `name` puts `first` before `second`.
    fn precedes(&mut self, name: M, [first, second]: [&Expr; 2], args: &[Value]) -> Linked<Expr> {
        let [lent, other] = [first, second].map(|it| Value::Ref(it.clone(), false));
        match name {
            M::Sort | M::SortUnstable => {
                Ok(self.compare(Trait::PartialCmp, first, second)?[0].clone())
            }
            M::SortBy | M::SortUnstableBy => {
                let order = self.apply(&args[0], vec![lent, other])?;
                let sign = self.data(&order)?.tag();
                Ok(sign.binary(Binary::Lt, &sign.like(0.0)))
            }
            _ => {
                let [first, second] = [lent, other].map(|element| {
                    let key = self.apply(&args[0], vec![element])?;
                    Ok(self.keep("key", self.data(&key)?))
                });
                Ok(self.compare(Trait::PartialCmp, &first?, &second?)?[0].clone())
            }
        }
    }

    pub(super) fn sort(&mut self, name: M, view: &View, args: &[Value]) -> Linked {
        let (len, one) = (view.len(), Expr::usize(1));
        let element = self.apart(|this| this.element_data(view, &Expr::usize(0)))?.1;
        let are_ties_alike =
            element.is_some_and(|it| it.ty.scalar().is_some_and(Scalar::is_integer));
        let is_settled = matches!(name, M::Sort | M::SortBy | M::SortByKey)
            || name == M::SortUnstable && are_ties_alike
            || len.constant().is_some_and(|len| len <= LONGEST_STABLE);
        self.count_up(&len, &mut |this, next| {
            let steps = Iter::Range { start: Expr::usize(0), end: next.clone(), inclusive: false };
            this.each(&steps, "back", UNNAMED, None, &mut |this, back, done| {
                let at = next.minus(&this.data(&back)?);
                let (own, before) =
                    (this.element_data(view, &at)?, this.element_data(view, &at.minus(&one))?);
                let moves = this.precedes(name, [&own, &before], args)?;
                this.emit(Stmt::when(moves.negated(), [Stmt::Break(done)]));
                this.swap(&own, &before).map(drop)
            })
        })?;
        if !is_settled {
            self.require_alike_ties(name, view, args)?;
        }
        Ok(Value::UNIT)
    }

    /// Checks that a sorted array has only one such order, unless it is short.
    fn require_alike_ties(&mut self, name: M, view: &View, args: &[Value]) -> Linked<()> {
        let (len, one, stable) = (view.len(), Expr::usize(1), name.name().replace("_unstable", ""));
        let message =
            format!("a kernel cannot leave equal elements where `{name}` would; use `{stable}`");
        self.may_stop_short = true;
        self.when(Expr::usize(LONGEST_STABLE as usize).below(&len), |this| {
            this.count_up(&len.minus(&one), &mut |this, at| {
                let (own, next) =
                    (this.element_data(view, &at)?, this.element_data(view, &at.plus(&one))?);
                let rises = this.precedes(name, [&own, &next], args)?;
                this.check(rises.binary(Binary::Or, &is_identical(&own, &next)), &message, &[]);
                Ok(())
            })
        })
    }
}
