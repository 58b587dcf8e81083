//! An iterator in a mutable variable, which `next` advances.
//!
//! It is a `skip` whose count is a variable. Any other use takes that as it is then.

use super::{Linked, Linker, iterators::Iter, values::Value};
use crate::{builtins::Method as M, program::Expr};

impl Iter {
    /// The variable that counts the items which it has given, if it is such an iterator.
    pub(super) fn position(&self) -> Option<&Expr> {
        if let Self::Skip(_, given) = self { Some(given).filter(|it| !it.stable) } else { None }
    }
}

impl Linker<'_> {
    /// `iter` as the mutable variable `name`.
    pub(super) fn cursor(&mut self, name: &str, iter: Box<Iter>) -> Linked {
        let unit = &self.current().unit;
        let is_advanced = unit.body.any(&|expr| {
            matches!(expr.as_call(), Some((M::Next | M::Peek, [receiver]))
                if matches!(receiver.kind, crate::ir::Kind::Local(local) if unit.locals[local].name == name))
        });
        let iter = self.iterator(Value::Iter(iter))?;
        if !is_advanced || self.has_effectful_items(&iter)? {
            return Ok(Value::Iter(iter.into()));
        }
        Ok(Value::Iter(Iter::Skip(iter.into(), self.declare(name, Expr::usize(0), true)).into()))
    }

    /// `next` or `peek`.
    pub(super) fn advance(&mut self, name: M, cursor: &Iter) -> Linked {
        let Iter::Skip(items, position) = cursor else { return self.refuse_to_advance() };
        // What a closure gives at the `peek`, it need not give again at the `next`.
        if name == M::Peek && items.maps() {
            return self.refuse("a kernel cannot `peek` after `map`; map the item that it gives");
        }
        let at = self.keep("at", position.clone());
        let has_more = self.keep("has_more", at.below(&self.count(items)?));
        if name == M::Next {
            self.assign(position.clone(), at.plus(&has_more.cast(at.scalar())))?;
        }
        self.only_if(has_more, |this| {
            let item = this.item(items, &at)?;
            Ok(this.settle("item", item)?.some())
        })
    }
}
