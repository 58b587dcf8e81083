//! `std::cmp::Ordering` and the comparisons that give one.

use super::{Linked, Linker, values::Value};
use crate::{
    builtins::{Intrinsic, Method as M},
    ir::{Binary::*, Trait},
    program::{Expr, Op},
    types::{Scalar, Ty},
};

fn by_sign(less: &Expr, greater: &Expr) -> Expr {
    let variant = |tag| Expr::new(Op::Const(tag), Vec::new(), Ty::ordering());
    less.select(&variant(-1), &greater.select(&variant(1), &variant(0)))
}

/// An integer that is ordered as `total_cmp` orders the float.
fn total_order(float: &Expr) -> Expr {
    let unsigned = float.scalar().unsigned();
    let bits = Expr::call(Intrinsic::ToBits, vec![float.clone()], Ty::Scalar(unsigned));
    let sign = Expr::integer(1 << (unsigned.bits() - 1), unsigned);
    bits.binary(Lt, &sign).select(&bits.binary(BitOr, &sign), &bits.negated())
}

impl Linker<'_> {
    pub(super) fn ordering(&mut self, name: M, first: Expr, second: Expr) -> Linked {
        let [first, second] = [first, second].map(|side| {
            let side = self.keep("operand", side);
            if name == M::TotalCmp { self.keep("key", total_order(&side)) } else { side }
        });
        let of = if name == M::PartialCmp { Trait::PartialCmp } else { Trait::Cmp };
        let [less, equal, greater] = self.compare(of, &first, &second)?;
        let order = Value::Data(by_sign(&less, &greater));
        let ordered = less.binary(Or, &greater).binary(Or, &equal);
        Ok(if name == M::PartialCmp { Value::Maybe(ordered, order.into()) } else { order })
    }

    pub(super) fn ordering_method(&mut self, name: M, order: Expr, args: &[Value]) -> Linked {
        let order = self.keep("order", order);
        let is = |relation| order.tag().binary(relation, &Expr::integer(0, Scalar::I8));
        let own = |_: &mut Self| Ok(Value::Data(order.clone()));
        Ok(Value::Data(match name {
            M::IsLt => is(Lt),
            M::IsLe => is(Le),
            M::IsEq => is(Eq),
            M::IsNe => is(Ne),
            M::IsGe => is(Ge),
            M::IsGt => is(Gt),
            M::Reverse => by_sign(&is(Gt), &is(Lt)),
            M::Then => return self.branch(is(Ne), own, |_| Ok(args[0].clone())),
            M::ThenWith => {
                return self.branch(is(Ne), own, |this| this.apply(&args[0], Vec::new()));
            }
            _ => return self.unknown(name, "`Ordering`"),
        }))
    }
}
