//! Subscripts, which are built in or call the `Index` of a user's type.

use super::{Linked, Linker, values::Value};
use crate::{
    ir::{self, Fact, Kind},
    program::{Expr, Op},
    types::Ty,
};
use std::ptr;

/// Whether `place` is `base` with subscripts or fields after it.
fn extends(place: &ir::Expr, base: &ir::Expr) -> bool {
    let inner = match &place.kind {
        Kind::Field(inner, _) | Kind::Deref(inner) => inner,
        Kind::Index(parts) => &parts[0],
        Kind::Tuple(places) => return places.iter().any(|place| extends(place, base)),
        _ => return false,
    };
    ptr::eq(inner, base) || extends(inner, base)
}

/// `subscript` as a `ty`. Lowering took its literals for `usize`s.
fn retyped(subscript: &Expr, ty: &Ty) -> Expr {
    let types = match (ty, &subscript.op) {
        (Ty::Scalar(scalar), _) => return subscript.cast(*scalar),
        (Ty::Array(element, len), Op::Aggregate) => vec![Ty::clone(element); *len],
        (Ty::Tuple(tuple), Op::Aggregate) => tuple.items.clone(),
        _ => return subscript.clone(),
    };
    let parts = subscript.args.iter().zip(&types).map(|(part, ty)| retyped(part, ty));
    Expr::new(Op::Aggregate, parts.collect(), ty.clone())
}

impl<'a> Linker<'a> {
    /// Runs `link`, in which `place` is evaluated to be written if `written`.
    pub(super) fn aimed_at<T>(
        &mut self,
        place: &'a ir::Expr,
        written: bool,
        link: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.targets.len();
        self.targets.extend(written.then_some(place));
        let result = link(self);
        self.targets.truncate(outer);
        result
    }

    pub(super) fn subscript(&mut self, [array, subscript]: &'a [ir::Expr; 2]) -> Linked {
        let base = self.eval(array)?;
        let mut asked = self.current().unit.subscripted.iter();
        let own = base.as_view().is_none().then(|| asked.find(|(at, _)| *at == array.at)).flatten();
        let Some(Fact::Subscripts(read, ty, write)) = own.map(|(_, slot)| self.fact(*slot)) else {
            let view = self.view(base)?;
            let subscript = self.eval(subscript)?;
            return self.index(&view, subscript);
        };
        let written = self.targets.last().is_some_and(|place| extends(place, array));
        let Some(routine) = (if written { *write } else { Some(*read) }) else {
            return self.refuse("this needs an `IndexMut` that is marked `#[offload(routine)]`");
        };
        let shared = base.data().and_then(|place| place.access());
        self.program.subscripted_by_routines.extend(shared.map(|access| access.array));
        let base = self.borrow(base, written)?;
        let subscript = retyped(&self.eval_data(subscript)?, ty);
        Ok(self.enter(routine, vec![base, Value::Data(subscript)])?.dereferenced())
    }
}
