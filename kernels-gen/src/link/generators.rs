//! Iterators whose items a closure makes from a state: `repeat_with`, `successors` and `scan`.

use super::{
    Linked, Linker,
    iterators::{Iter, Visit},
    values::Value,
};
use crate::{
    builtins::Method as M,
    ir,
    program::{Expr, Stmt},
};

impl Iter {
    /// Whether `test` accepts it, or an iterator that it adapts.
    pub(super) fn holds(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        match self {
            _ if test(self) => true,
            Self::Range { .. }
            | Self::From(_)
            | Self::Own(..)
            | Self::Over(..)
            | Self::Repeat
            | Self::Same(..)
            | Self::Successors(..) => false,
            Self::Zip(first, second) | Self::Exact(first, second) | Self::Chain(first, second) => {
                first.holds(test) || second.holds(test)
            }
            Self::Cycle(inner)
            | Self::Enumerate(inner)
            | Self::Rev(inner)
            | Self::StepBy(inner, _)
            | Self::Skip(inner, _)
            | Self::Take(inner, _)
            | Self::Copied(inner)
            | Self::Cloned(inner)
            | Self::Map(inner, _)
            | Self::Scan(inner, ..)
            | Self::Sifted(inner, ..)
            | Self::Flatten(inner) => inner.holds(test),
        }
    }
}

impl Linker<'_> {
    /// `iter::repeat_with` or `iter::successors`.
    pub(super) fn generator(&mut self, name: M, args: &[Value]) -> Linked {
        if !self.sharing.is_in_body() {
            return self
                .refuse(format!("`{name}` gives its items only in turn; loop over a range"));
        }
        Ok(Value::Iter(Box::new(match name {
            M::RepeatWith => Iter::Map(Box::new(Iter::Repeat), args[0].clone()),
            _ => Iter::Successors(self.first_state(&args[0])?, args[1].clone()),
        })))
    }

    /// `iter::once`, `iter::repeat` or `iter::repeat_n`.
    pub(super) fn repetition(&mut self, name: M, args: &[Value]) -> Linked {
        if !self.sharing.is_in_body() {
            return self.refuse(format!(
                "`{name}` cannot stand in the head of a parallel loop; use its value in the body"
            ));
        }
        let item = self.settle("item", args[0].clone())?;
        if name != M::Once && !item.is_reference() {
            self.require_plain_clone(&self.owned(&item)?.ty)?;
        }
        let count = match name {
            M::RepeatN => self.keep("count", self.data(&args[1])?),
            _ => Expr::usize(if name == M::Once { 1 } else { usize::MAX }),
        };
        if name == M::RepeatN && count == Expr::usize(usize::MAX) {
            return self.refuse("a kernel takes so many items for no end; use `repeat`");
        }
        // Each clone of a vector would need memory of its own.
        if name != M::Once && !item.is_plain() {
            return self.refuse("a kernel can repeat only values; repeat an index");
        }
        Ok(Value::Iter(Iter::Same(item, count).into()))
    }

    /// A copy of `value` as it is now.
    pub(super) fn first_state(&mut self, value: &Value) -> Linked<Expr> {
        Ok(self.keep("first", self.owned(value)?))
    }

    /// The loop over `successors`. As in `std`, the next item is made before this one is given.
    pub(super) fn successors_loop(
        &mut self,
        first: &Expr,
        successor: &Value,
        source: Option<ir::Label>,
        visit: Visit<Self>,
    ) -> Linked<()> {
        let next = self.declare("next", first.clone(), true);
        let (exit, (body, _)) = self.with_exit(source, |this, label| {
            this.apart(|this| {
                this.stop_unless(&next.field(0), label);
                let item = this.declare("item", next.field(1), false);
                let after = this.apply(successor, vec![Value::Ref(item.clone(), false)])?;
                this.store(&Value::Data(next.clone()), after)?;
                visit(this, Value::Data(item), label)
            })
        })?;
        self.emit(Stmt::Loop(exit.label, body));
        Ok(())
    }

    /// The loop over a `scan` of `inner`, which ends when `step` gives `None`.
    pub(super) fn scan_loop(
        &mut self,
        (inner, first, step): (&Iter, &Expr, &Value),
        name: &str,
        source: Option<ir::Label>,
        visit: Visit<Self>,
    ) -> Linked<()> {
        let state = self.declare("state", first.clone(), true);
        self.each(inner, name, source, None, &mut |this, item, label| {
            let item = this.settle("item", item)?;
            let given = this.apply(step, vec![Value::Ref(state.clone(), true), item])?;
            let (present, item) = this.option(&given)?;
            this.stop_unless(&present, label);
            visit(this, item, label)
        })
    }
}
