//! Under `fast_math`, a division by square roots becomes a product of reciprocal roots.
//!
//! A GPU finds `1 / sqrt(x)` as fast as either the root or the quotient. The CUDA compiler sees only
//! that plain form, and not the `mass / (r * r * r)` of a force law.

use crate::{
    builtins::Intrinsic,
    ir::Binary,
    program::{Expr, Op, Program, Stmt, VarId, each_stmt},
    types::{Scalar, Ty},
};
use std::collections::HashMap;

/// No divisor is taken further apart, as `let`s can double its factors with each line.
const MAX_FACTORS: usize = 16;

/// The values of the variables that give the same wherever they are computed.
struct Definitions(HashMap<VarId, Expr>);

impl Definitions {
    /// A product as a power of the square root of one value, if it is that.
    ///
    /// With any other factor, a part of the product could leave the range of floats where the whole does not.
    fn power_of_root(&self, product: &Expr) -> Option<(Expr, i128)> {
        let (mut open, mut found, mut radicand) = (vec![(product, 1)], Vec::new(), None);
        for _ in 0..2 * MAX_FACTORS {
            let Some((factor, power)) = open.pop() else { break };
            let value = factor.as_var().and_then(|var| self.0.get(&var)).unwrap_or(factor);
            match (&value.op, &value.args[..]) {
                (Op::Binary(Binary::Mul), parts) => open.extend(parts.iter().map(|it| (it, power))),
                (Op::Call(Intrinsic::Powi), [base, own])
                    if let (1, Some(own @ 1..=16)) = (power, own.constant()) =>
                {
                    open.push((base, own))
                }
                (Op::Call(Intrinsic::Sqrt), [of]) => found.push((*radicand.insert(of), power)),
                (Op::Call(Intrinsic::Pow), [of, own]) if own.float() == Some(1.5) => {
                    found.push((*radicand.insert(of), 3 * power))
                }
                _ => found.push((factor, 2 * power)),
            }
        }
        let radicand =
            radicand.filter(|&it| open.is_empty() && found.iter().all(|own| own.0 == it))?;
        Some((radicand.clone(), found.iter().map(|it| it.1).sum()))
    }

    fn rewrite(&self, expr: &Expr) -> Expr {
        expr.replace(&|part| {
            let (Op::Binary(Binary::Div), Ty::Scalar(_)) = (&part.op, &part.ty) else {
                return None;
            };
            let (radicand, power) = self.power_of_root(&part.args[1])?;
            let root = Expr::call(Intrinsic::Rsqrt, vec![radicand], part.ty.clone());
            let args = vec![root.clone(), Expr::integer(power, Scalar::I32)];
            let raised = Expr::call(Intrinsic::Powi, args, part.ty.clone());
            Some(self.rewrite(&part.args[0]).times(if power == 1 { &root } else { &raised }))
        })
    }
}

pub(super) fn invert_roots(program: &mut Program) {
    let mut definitions = Definitions(HashMap::new());
    each_stmt(&program.nest.body, &mut |stmt| {
        if let Stmt::Let(var, Some(value)) = stmt
            && value.stable
            && !program.vars[*var].mutable
        {
            let named = value.as_var().and_then(|other| definitions.0.get(&other));
            definitions.0.insert(*var, named.unwrap_or(value).clone());
        }
    });
    program.nest.rewrite(&|expr| definitions.rewrite(expr));
}
