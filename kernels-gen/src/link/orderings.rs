//! `std::cmp::Ordering` and the comparisons that give one.

use super::{Linked, Linker, operators::equal, values::Value};
use crate::{
    ir::Binary::*,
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
    let bits = Expr::call("to_bits", vec![float.clone()], Ty::Scalar(unsigned));
    let sign = Expr::integer(1 << (unsigned.bits() - 1), unsigned);
    bits.binary(Lt, &sign).select(&bits.binary(BitOr, &sign), &bits.negated())
}

impl Linker<'_> {
    pub(super) fn ordering(&mut self, name: &str, first: Expr, second: Expr) -> Linked {
        let [first, second] = [first, second].map(|side| {
            let side = self.keep("operand", side);
            if name == "total_cmp" { self.keep("key", total_order(&side)) } else { side }
        });
        let less = self.arithmetic(Lt, first.clone(), second.clone())?;
        let greater = self.arithmetic(Gt, first.clone(), second.clone())?;
        let order = Value::Data(by_sign(&less, &greater));
        let ordered = less.binary(Or, &greater).binary(Or, &equal(&first, &second));
        Ok(if name == "partial_cmp" { Value::Maybe(ordered, order.into()) } else { order })
    }

    pub(super) fn ordering_method(&mut self, name: &str, order: Expr, args: &[Value]) -> Linked {
        let order = self.keep("order", order);
        let is = |relation| order.tag().binary(relation, &Expr::integer(0, Scalar::I8));
        let own = |_: &mut Self| Ok(Value::Data(order.clone()));
        Ok(Value::Data(match name {
            "is_lt" => is(Lt),
            "is_le" => is(Le),
            "is_eq" => is(Eq),
            "is_ne" => is(Ne),
            "is_ge" => is(Ge),
            "is_gt" => is(Gt),
            "reverse" => by_sign(&is(Gt), &is(Lt)),
            "then" => return self.branch(is(Ne), own, |_| Ok(args[0].clone())),
            "then_with" => {
                return self.branch(is(Ne), own, |this| this.apply(&args[0], Vec::new()));
            }
            _ => return self.unknown(name, "`Ordering`"),
        }))
    }
}
