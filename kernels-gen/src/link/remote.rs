//! What a struct of another crate has in place of routines that could name its private fields.

use super::{
    Linked, Linker,
    impls::{parts, routine},
    values::Value,
};
use crate::{
    builtins::Intrinsic,
    ir::{self, Implementation, Passing, Trait},
    program::{Expr, Op},
    types::Ty,
};

/// The numbers in `whole`, in the order of its fields.
fn numbers(whole: &Expr) -> Vec<Expr> {
    match whole.ty {
        Ty::Scalar(_) => vec![whole.clone()],
        _ => parts(whole).iter().flat_map(numbers).collect(),
    }
}

/// Whether `ty` is a struct of another crate.
pub(super) fn is_remote(ty: &Ty) -> bool {
    ty.impls().is_some_and(|impls| impls.find(Trait::Remote, [None; 2]).is_some())
}

/// Whether `ty` is a float of the crate `half`, which a kernel holds as its bits.
pub(super) fn is_half(ty: &Ty) -> bool {
    matches!(ty, Ty::Record(it) if it.path.starts_with("half::")) && is_remote(ty)
}

impl Value {
    /// The number that the `Deref` of a remote struct calls `name`.
    pub(super) fn named_number(&self, name: &str) -> Option<Self> {
        let at = self.own_ty()?.impls()?.0().into_iter().find_map(|it| match (it.of, it.by) {
            (Trait::Field(own), Implementation::Number(at)) if own == name => Some(at),
            _ => None,
        })?;
        numbers(&Expr::zero(self.own_ty()?)).get(at)?;
        self.project(&|whole| numbers(whole).swap_remove(at))
    }

    /// Whether it is a remote struct whose `Index` is described.
    pub(super) fn has_remote_index(&self) -> bool {
        let has = |ty: &Ty, pair| routine(ty, Trait::Index { pair, mutable: false }).is_some();
        self.own_ty().is_some_and(|ty| has(&ty, false) || has(&ty, true))
    }
}

impl<'a> Linker<'a> {
    /// A call that makes the struct `ty` of its arguments.
    pub(super) fn struct_of(&mut self, name: &str, ty: &Ty, args: &'a [ir::Expr]) -> Linked {
        let values = self.operands(args, &[])?;
        let fields: Vec<_> = values.iter().map(|it| self.owned(it)).collect::<Linked<_>>()?;
        if !fields.iter().map(|it| &it.ty).eq(ty.fields().iter().map(|(_, ty, _)| ty)) {
            return self.refuse(format!(
                "the arguments of `{name}` are not the fields of `{ty}`; give it a body in `remote!`"
            ));
        }
        Ok(Value::Data(Expr::new(Op::Aggregate, fields, ty.clone())))
    }

    /// A call that gives the first field of its receiver, or a reference to that.
    pub(super) fn first_field(&mut self, lends: bool, args: &'a [ir::Expr]) -> Linked {
        let passing = if lends { Passing::Shared } else { Passing::Value };
        let whole = self.operands(args, &[passing])?.swap_remove(0);
        let whole = if lends { whole } else { whole.dereferenced() };
        let field = whole.project(&|whole| whole.field(0));
        field.map_or_else(|| self.refuse("a kernel cannot reach this field"), Ok)
    }

    /// A call of a function of C's library on one float.
    pub(super) fn library_call(&mut self, function: Intrinsic, args: &'a [ir::Expr]) -> Linked {
        let argument = self.eval_data(&args[0])?;
        let ty = argument.ty.clone();
        Ok(Value::Data(Expr::new(Op::Call(function), vec![argument], ty)))
    }

    /// `base[subscript]`, through the described `Index` or `IndexMut` that takes such a subscript.
    pub(super) fn remote_index(
        &mut self,
        base: Value,
        subscript: &'a ir::Expr,
        mutable: bool,
    ) -> Linked {
        let (ty, base) = (base.own_ty(), self.borrow(base, mutable)?);
        let subscript = self.typed_subscript(subscript, &Ty::USIZE)?;
        let pair = match subscript.data().map(|it| it.ty.clone()) {
            Some(ty) if ty == Ty::USIZE => Some(false),
            Some(ty) if ty == Ty::tuple(vec![Ty::USIZE; 2]) => Some(true),
            _ => None,
        };
        match ty.zip(pair).and_then(|(ty, pair)| routine(&ty, Trait::Index { pair, mutable })) {
            Some(index) => Ok(self.enter(index, vec![base, subscript])?.dereferenced()),
            None => self.refuse(
                "kernels have no description of this subscript; use a `usize`, or describe the `Index` and `IndexMut` with `offload::remote!`",
            ),
        }
    }
}
