//! Under `fast_math`, a division by square roots becomes a product of reciprocal roots.
//!
//! A GPU finds `1 / sqrt(x)` as fast as either the root or the quotient. The CUDA compiler sees only
//! that plain form, and not the `mass / (r * r * r)` of a force law.

use crate::{
    builtins::Intrinsic,
    ir::Binary,
    program::{Expr, Op, Program, Stmt, VarId, each_stmt},
    types::Scalar,
};
use std::collections::HashMap;

/// No divisor is taken further apart, as `let`s can double its factors with each line.
const MAX_FACTORS: usize = 16;

/// The values of the variables that give the same wherever they are computed.
struct Definitions(HashMap<VarId, Expr>);

/// A power of a value, or of its square root.
struct Factor {
    value: Expr,
    is_root: bool,
    power: i128,
}

fn call(name: Intrinsic, of: &Expr) -> Expr {
    Expr::call(name, vec![of.clone()], of.ty.clone())
}

fn raised(base: Expr, power: i128) -> Expr {
    let (ty, exponent) = (base.ty.clone(), Expr::integer(power, Scalar::I32));
    if power == 1 { base } else { Expr::call(Intrinsic::Powi, vec![base, exponent], ty) }
}

impl Definitions {
    fn factors(&self, product: &Expr) -> Option<Vec<Factor>> {
        let (mut open, mut found) = (vec![(product.clone(), 1)], Vec::new());
        for _ in 0..2 * MAX_FACTORS {
            let Some((factor, power)) = open.pop() else { return Some(found) };
            let value = factor.as_var().and_then(|var| self.0.get(&var)).unwrap_or(&factor);
            let root = |of: &Expr, power| Factor { value: of.clone(), is_root: true, power };
            match (&value.op, &value.args[..]) {
                (Op::Binary(Binary::Mul), parts) => {
                    open.extend(parts.iter().map(|part| (part.clone(), power)))
                }
                (Op::Call(Intrinsic::Powi), [base, own])
                    if let (1, Some(own @ 1..=16)) = (power, own.constant()) =>
                {
                    open.push((base.clone(), own))
                }
                (Op::Call(Intrinsic::Sqrt), [radicand]) => found.push(root(radicand, power)),
                (Op::Call(Intrinsic::Pow), [base, own]) if own.float() == Some(1.5) => {
                    found.push(root(base, 3 * power))
                }
                _ => found.push(Factor { value: factor, is_root: false, power }),
            }
        }
        None
    }

    /// The quotient with the first root in its divisor inverted, if it has one.
    fn inverted(&self, dividend: &Expr, divisor: &Expr) -> Option<Expr> {
        let factors = self.factors(divisor)?;
        let radicand = &factors.iter().find(|it| it.is_root)?.value;
        let (own, others): (Vec<_>, Vec<_>) = factors.iter().partition(|it| it.value == *radicand);
        let power = own.iter().map(|it| if it.is_root { it.power } else { 2 * it.power }).sum();
        let product =
            self.rewrite(dividend).times(&raised(call(Intrinsic::Rsqrt, radicand), power));
        let rest = others.into_iter().map(|Factor { value, is_root, power }| {
            raised(if *is_root { call(Intrinsic::Sqrt, value) } else { value.clone() }, *power)
        });
        let rest = rest.reduce(|all, one| all.times(&one));
        Some(rest.map_or(product.clone(), |rest| product.binary(Binary::Div, &rest)))
    }

    fn rewrite(&self, expr: &Expr) -> Expr {
        expr.replace(&|part| match (&part.op, &part.args[..], part.ty.scalar()) {
            (Op::Binary(Binary::Div), [dividend, divisor], Some(it)) if it.is_float() => {
                self.inverted(dividend, divisor)
            }
            _ => None,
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
