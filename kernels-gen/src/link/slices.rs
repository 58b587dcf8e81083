//! The methods that compare the ends of a slice, or move its elements about.

use super::{
    Linked, Linker,
    iterators::{Iter, Walk},
    values::{Value, View},
};
use crate::{
    builtins::Method as M,
    ir::Binary::{Div, Le, Min, Rem},
    program::Expr,
};

impl Linker<'_> {
    pub(super) fn slice_method(&mut self, name: M, view: &View, args: &[Value]) -> Linked {
        let (len, zero) = (view.len(), Expr::usize(0));
        match name {
            M::StartsWith | M::EndsWith => {
                let wanted = self.view(args[0].clone())?;
                let count = self.keep("count", wanted.len().binary(Min, &len));
                let start = if name == M::StartsWith { zero } else { len.minus(&count) };
                return self.equal_arrays(&wanted, &view.part(&start, count)).map(Value::Data);
            }
            M::Reverse => self.reverse(view)?,
            M::RotateLeft | M::RotateRight => {
                let by = self.keep("by", self.data(&args[0])?);
                self.check(
                    by.binary(Le, &len),
                    "cannot rotate by {} a slice of length {}",
                    &[&by, &len],
                );
                let middle = if name == M::RotateLeft { by } else { len.minus(&by) };
                self.reverse(&view.part(&zero, middle.clone()))?;
                self.reverse(&view.part(&middle, len.minus(&middle)))?;
                self.reverse(view)?;
            }
            M::CopyWithin if let Value::Range(start, ..) = &args[0] => {
                let source = self.index(view, args[0].clone())?;
                let (count, to) = (self.view(source)?.len(), self.keep("to", self.data(&args[1])?));
                self.check(to.binary(Le, &len.minus(&count)), "dest is out of bounds", &[]);
                self.copy_within(view, [start.as_ref().unwrap_or(&zero), &to], &count)?;
            }
            M::FillWith => {
                return self.fill(view, &mut |this, _| {
                    let value = this.apply(&args[0], Vec::new())?;
                    this.owned(&value)
                });
            }
            _ => return self.unknown(name, "this kind of array"),
        }
        Ok(Value::UNIT)
    }

    fn reverse(&mut self, view: &View) -> Linked<()> {
        let last = view.len().minus(&Expr::usize(1));
        self.count_up(&view.len().binary(Div, &Expr::usize(2)), &mut |this, at| {
            let (first, second) =
                (this.element_data(view, &at)?, this.element_data(view, &last.minus(&at))?);
            this.swap(&first, &second).map(drop)
        })
    }

    /// The elements that `chunks_exact` leaves out.
    pub(super) fn remainder(&mut self, chunks: &Iter) -> Linked {
        match chunks {
            Iter::Skip(chunks, _) => self.remainder(chunks),
            Iter::Over(view, Walk::Chunks(size, true), _) => {
                let count = self.keep("count", view.len().binary(Rem, size));
                self.settle("remainder", Value::View(view.part(&view.len().minus(&count), count)))
            }
            _ => self.unknown(M::Remainder, "this iterator"),
        }
    }
}
