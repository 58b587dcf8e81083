//! Variants: which one a value is, and how one is made.

use super::{Linked, Linker, results::result_of, values::Value};
use crate::{
    ir::{self, Binary, Fact, Slot},
    program::{Expr, Op, Stmt},
    types::{Enum, Ty},
};

fn described(ty: &Ty) -> &Enum {
    let Ty::Enum(of) = ty else { unreachable!("`{ty}` has no variants") };
    of
}

/// Whether the enum `whole` is its variant `at`.
pub(super) fn is_variant(whole: &Expr, at: usize) -> Expr {
    let of = described(&whole.ty);
    let test = |relation, tag| whole.tag().binary(relation, &Expr::integer(tag, of.tag));
    if of.untagged != Some(at) {
        return test(Binary::Eq, of.variants[at].tag);
    }
    of.tagged().fold(Expr::bool(true), |all, (_, other)| all.and(&test(Binary::Ne, other.tag)))
}

/// The fields that the enum `whole` has as its variant `at`.
pub(super) fn payloads(whole: &Expr, at: usize) -> Vec<Expr> {
    let fields = described(&whole.ty).variants[at].fields.iter().enumerate();
    fields
        .map(|(field, (_, ty))| Expr::new(Op::Payload(at, field), vec![whole.clone()], ty.clone()))
        .collect()
}

impl<'a> Linker<'a> {
    /// The name that its enum gives to the variant at `path`.
    pub(super) fn variant_name(&self, path: &'a ir::Path) -> Linked<&'a str> {
        match path.resolved.map(|slot| self.fact(slot)) {
            Some(Fact::Named(name)) => Ok(name),
            Some(Fact::Refused(reason)) => self.refuse(format!("`{}` {reason}", path.name)),
            _ => Ok(&path.name),
        }
    }

    /// The number of the variant `name` of `of`.
    pub(super) fn variant_number(&self, of: &Enum, name: &str) -> Linked<usize> {
        match of.variants.iter().position(|variant| variant.name == name) {
            Some(at) => Ok(at),
            None => self.refuse(format!(
                "`{name}` is not a variant of `{}`; write a constant's name in capitals",
                of.name
            )),
        }
    }

    /// The value of a struct expression, or of a call of a tuple struct or variant.
    pub(super) fn construct(
        &mut self,
        ty: Slot,
        path: &'a ir::Path,
        fields: &'a [(String, ir::Expr)],
        rest: Option<&'a ir::Expr>,
    ) -> Linked {
        let (ty, name) = (self.ty(ty)?, self.variant_name(path)?);
        let mut values = self.operands(fields.iter().map(|(_, value)| value).chain(rest), &[])?;
        if let Ty::Option(_) = ty {
            return Ok(values.pop().map_or(Value::Nothing(ty), Value::some));
        }
        let values: Vec<Expr> =
            values.iter().map(|value| self.owned(value)).collect::<Linked<_>>()?;
        let given = |name: &str| {
            fields.iter().position(|(field, _)| field == name).map(|at| values[at].clone())
        };
        Ok(Value::Data(match &ty {
            _ if ty.is_result() => result_of(&ty, name == "Ok", values[0].clone()),
            Ty::Enum(of) => {
                let at = self.variant_number(of, name)?;
                let values = of.variants[at].fields.iter().filter_map(|(field, _)| given(field));
                self.variant(&ty, at, values.collect())
            }
            _ => {
                let rest = values.get(fields.len()).map(|rest| self.keep("rest", rest.clone()));
                let all = ty.fields().into_iter().enumerate().filter_map(|(at, (field, ..))| {
                    given(&field).or(rest.as_ref().map(|rest| rest.field(at)))
                });
                Expr::new(Op::Aggregate, all.collect(), ty.clone())
            }
        }))
    }

    /// The variant `at` of the enum `ty`, with these fields.
    pub(super) fn variant(&mut self, ty: &Ty, at: usize, fields: Vec<Expr>) -> Expr {
        let of = described(ty);
        let variant = &of.variants[at];
        if of.is_plain() {
            return Expr::new(Op::Const(variant.tag), Vec::new(), ty.clone());
        }
        let whole = self.declare(&variant.name.to_lowercase(), Expr::zero(ty.clone()), true);
        if of.untagged != Some(at) {
            self.emit(Stmt::Assign(whole.tag(), Expr::integer(variant.tag, of.tag)));
        }
        let stored = payloads(&whole, at).into_iter().zip(fields).filter(|it| it.1.ty.size() > 0);
        stored.for_each(|(place, value)| self.emit(Stmt::Assign(place, value)));
        whole
    }
}
