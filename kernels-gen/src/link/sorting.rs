//! Sorting within one iteration, by insertion.

use super::{
    Linked, Linker,
    iterators::Iter,
    streams::UNNAMED,
    values::{Value, View},
};
use crate::{
    builtins::Method as M,
    ir::{Binary, Trait},
    program::{Expr, Stmt},
    types::Scalar,
};

/// `std` sorts up to so many elements by insertion too, so its unstable sorts keep equal ones in order.
const LONGEST_STABLE: i128 = 20;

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
        if !is_settled {
            let stable = name.name().replace("_unstable", "");
            return self.refuse(format!(
                "a kernel cannot leave equal elements where `{name}` would; use `{stable}`"
            ));
        }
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
        Ok(Value::UNIT)
    }
}
