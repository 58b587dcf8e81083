//! Searches in sorted arrays.

use super::{
    Linked, Linker,
    values::{Value, View},
};
use crate::{
    builtins::{Intrinsic, Method as M},
    ir::Binary,
    program::{Expr, Op, Stmt},
    types::Ty,
};

impl Linker<'_> {
    /// Halves as `std` does, so the steps depend only on the length, and any slice gives the same result.
    /// Returns where the last candidate is, and whether there is one.
    fn halve(
        &mut self,
        view: &View,
        goes_up: impl Fn(&mut Self, Value) -> Linked<Expr>,
    ) -> Linked<(Expr, Expr)> {
        let (low, size) =
            (self.declare("low", Expr::usize(0), true), self.declare("size", view.len(), true));
        let label = self.label();
        let (body, _) = self.apart(|this| {
            this.emit(Stmt::when(size.binary(Binary::Le, &Expr::usize(1)), [Stmt::Break(label)]));
            let half = this.declare("half", size.over(2), false);
            let middle = this.declare("middle", low.plus(&half), false);
            this.emit(Stmt::set(&size, size.minus(&half)));
            let element = this.candidate(view, &middle)?;
            let goes_up = goes_up(this, element)?;
            this.emit(Stmt::when(goes_up, [Stmt::set(&low, middle)]));
            Ok(())
        })?;
        self.emit(Stmt::Loop(label, body));
        Ok((low, size.is(1)))
    }

    /// The element at a place that halving has kept within the view.
    fn candidate(&mut self, view: &View, at: &Expr) -> Linked<Value> {
        let at = Expr::call(Intrinsic::Unfollowed, vec![at.clone(), view.len()], Ty::USIZE);
        self.element_ref(view, &[at], false)
    }

    pub(super) fn partition_point(&mut self, view: &View, below: &Value) -> Linked<Expr> {
        let is_below = |this: &mut Self, element: Value| {
            let is_below = this.apply(below, vec![element])?;
            this.data(&is_below)
        };
        let (low, has_last) = self.halve(view, is_below)?;
        self.when(has_last, |this| {
            let last = this.declare("last", low.clone(), false);
            let element = this.candidate(view, &last)?;
            let is_below = is_below(this, element)?;
            this.emit(Stmt::when(is_below, [Stmt::set(&low, last.plus(&Expr::usize(1)))]));
            Ok(())
        })?;
        Ok(low)
    }

    pub(super) fn binary_search(&mut self, name: M, view: &View, args: &[Value]) -> Linked<Expr> {
        let wanted = &args[0];
        let sign_of = |this: &mut Self, element: Value| {
            let order = match name {
                M::BinarySearch => {
                    this.ordering(M::Cmp, this.data(&element)?, this.data(wanted)?)?
                }
                M::BinarySearchByKey => {
                    let key = this.apply(&args[1], vec![element])?;
                    this.ordering(M::Cmp, this.data(&key)?, this.data(wanted)?)?
                }
                _ => this.apply(wanted, vec![element])?,
            };
            Ok(this.declare("order", this.data(&order)?.tag(), false))
        };
        let is = |sign: &Expr, op| sign.binary(op, &sign.like(0.0));
        let (low, has_last) =
            self.halve(view, |this, element| Ok(is(&sign_of(this, element)?, Binary::Le)))?;
        let found = self.declare("found", Expr::bool(false), true);
        self.when(has_last, |this| {
            let last = this.declare("last", low.clone(), false);
            let element = this.candidate(view, &last)?;
            let sign = sign_of(this, element)?;
            this.emit(Stmt::set(&found, is(&sign, Binary::Eq)));
            let next = Stmt::set(&low, last.plus(&Expr::usize(1)));
            this.emit(Stmt::when(is(&sign, Binary::Lt), [next]));
            Ok(())
        })?;
        let parts = vec![found, low.clone(), low];
        Ok(Expr::new(Op::Aggregate, parts, Ty::result(Ty::USIZE, Ty::USIZE)))
    }
}
