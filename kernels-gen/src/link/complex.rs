//! The methods of `Complex`, in the operations that `num_complex` uses, so that the bits agree.

use super::{
    Linked, Linker,
    numbers::{call, complex, float_method, is_finite, is_infinite, is_nan},
    operators::equal,
    values::Value,
};
use crate::{
    builtins::{Intrinsic, Method as M},
    ir::{Binary::*, Unary},
    program::Expr,
};
use std::f64::consts::{LN_2, LN_10};

/// The function of the prelude that a method is, if it is just one.
fn function(name: M) -> Option<Intrinsic> {
    Some(match name {
        M::Cbrt => Intrinsic::ComplexCbrt,
        M::Cos => Intrinsic::ComplexCos,
        M::Cosh => Intrinsic::ComplexCosh,
        M::Exp => Intrinsic::ComplexExp,
        M::Inv => Intrinsic::Inv,
        M::Ln => Intrinsic::ComplexLn,
        M::Powf => Intrinsic::ComplexPowf,
        M::Powi => Intrinsic::ComplexPowi,
        M::Powu => Intrinsic::ComplexPowu,
        M::Sin => Intrinsic::ComplexSin,
        M::Sinh => Intrinsic::ComplexSinh,
        M::Sqrt => Intrinsic::ComplexSqrt,
        _ => return None,
    })
}

impl Linker<'_> {
    pub(super) fn complex_method(
        &mut self,
        name: M,
        z: &Expr,
        args: &[Expr],
    ) -> Linked<Option<Value>> {
        let (re, im) = (z.field(0), z.field(1));
        Ok(Some(Value::Data(match (name, args) {
            (M::Conj, []) if z.scalar().is_float() => call(Intrinsic::Conj, &[z]),
            (M::Conj, []) => complex(re, self.negative(im)),
            (M::Scale, [by]) => self.arithmetic(Mul, z.clone(), by.clone())?,
            (M::Unscale, [by]) => self.arithmetic(Div, z.clone(), by.clone())?,
            (M::NormSqr, []) => {
                let [re, im] = [re, im].map(|part| self.arithmetic(Mul, part.clone(), part));
                self.arithmetic(Add, re?, im?)?
            }
            _ if z.scalar().is_float() => return Ok(of_floats(name, z, args)),
            _ => return Ok(None),
        })))
    }
}

fn of_floats(name: M, z: &Expr, args: &[Expr]) -> Option<Value> {
    if let Some(function) = function(name) {
        return Some(Value::Data(call(function, &[z].into_iter().chain(args).collect::<Vec<_>>())));
    }
    let (re, im) = (z.field(0), z.field(1));
    let (norm, arg) = (call(Intrinsic::Hypot, &[&re, &im]), call(Intrinsic::Atan2, &[&im, &re]));
    let nan = is_nan(&re).binary(Or, &is_nan(&im));
    let constant = |re, im| complex(z.like(re), z.like(im));
    let (one, two, i) = (constant(1.0, 0.0), constant(2.0, 0.0), constant(0.0, 1.0));
    let (ln, sqrt) = (
        |z: Expr| call(Intrinsic::ComplexLn, &[&z]),
        |z: Expr| call(Intrinsic::ComplexSqrt, &[&z]),
    );
    let polar =
        |r: Expr, angle: Expr| Expr::call(Intrinsic::FromPolar, vec![r, angle], z.ty.clone());
    let inverse = |z: &Expr| {
        let norm = call(Intrinsic::Hypot, &[&z.field(0), &z.field(1)]);
        call(Intrinsic::Conj, &[z]).binary(Div, &norm).binary(Div, &norm)
    };
    // At `pole` and at minus that, the result is `limit` and minus that.
    let singular = |pole: &Expr, limit: &dyn Fn(f64) -> Expr, regular: Expr| {
        let other = equal(z, &pole.unary(Unary::Neg)).select(&limit(f64::NEG_INFINITY), &regular);
        equal(z, pole).select(&limit(f64::INFINITY), &other)
    };
    let (re2, im2) = (re.plus(&re), im.plus(&im));
    Some(Value::Data(match (name, args) {
        (M::Norm, []) => norm,
        (M::Arg, []) => arg,
        (M::L1Norm, []) => call(Intrinsic::Fabs, &[&re]).plus(&call(Intrinsic::Fabs, &[&im])),
        (M::IsNan, []) => nan,
        (M::IsFinite, []) => is_finite(&re).and(&is_finite(&im)),
        (M::IsInfinite, []) => nan.negated().and(&is_infinite(&re).binary(Or, &is_infinite(&im))),
        (M::IsNormal, []) => {
            float_method(name, &re, &[])?.data()?.and(&float_method(name, &im, &[])?.data()?)
        }
        (M::ToPolar, []) => return Some(Value::Tuple(vec![Value::Data(norm), Value::Data(arg)])),
        (M::Finv, []) => inverse(z),
        (M::Fdiv, [by]) => z.times(&inverse(by)),
        (M::Exp2, []) => polar(call(Intrinsic::Exp2, &[&re]), im.times(&z.like(LN_2))),
        (M::Expf, [base]) => {
            polar(call(Intrinsic::Pow, &[base, &re]), im.times(&call(Intrinsic::Log, &[base])))
        }
        (M::Log, [base]) => ln(z.clone()).binary(Div, &call(Intrinsic::Log, &[base])),
        (M::Log2, []) => ln(z.clone()).binary(Div, &z.like(LN_2)),
        (M::Log10, []) => ln(z.clone()).binary(Div, &z.like(LN_10)),
        (M::Powc, [power]) => equal(power, &constant(0.0, 0.0))
            .select(&one, &call(Intrinsic::ComplexExp, &[&power.times(&ln(z.clone()))])),
        (M::Tan, []) => complex(call(Intrinsic::Sin, &[&re2]), call(Intrinsic::Sinh, &[&im2]))
            .binary(Div, &call(Intrinsic::Cos, &[&re2]).plus(&call(Intrinsic::Cosh, &[&im2]))),
        (M::Tanh, []) => complex(call(Intrinsic::Sinh, &[&re2]), call(Intrinsic::Sin, &[&im2]))
            .binary(Div, &call(Intrinsic::Cosh, &[&re2]).plus(&call(Intrinsic::Cos, &[&im2]))),
        (M::Asin, []) => {
            i.unary(Unary::Neg).times(&ln(sqrt(one.minus(&z.times(z))).plus(&i.times(z))))
        }
        (M::Acos, []) => {
            i.unary(Unary::Neg).times(&ln(i.times(&sqrt(one.minus(&z.times(z)))).plus(z)))
        }
        (M::Asinh, []) => ln(z.plus(&sqrt(one.plus(&z.times(z))))),
        (M::Acosh, []) => {
            let [above, below] = [z.plus(&one), z.minus(&one)].map(|it| sqrt(it.binary(Div, &two)));
            two.times(&ln(above.plus(&below)))
        }
        (M::Atan, []) => {
            let difference = ln(one.plus(&i.times(z))).minus(&ln(one.minus(&i.times(z))));
            singular(&i, &|limit| constant(0.0, limit), difference.binary(Div, &two.times(&i)))
        }
        (M::Atanh, []) => {
            let difference = ln(one.plus(z)).minus(&ln(one.minus(z)));
            singular(&one, &|limit| constant(limit, 0.0), difference.binary(Div, &two))
        }
        _ => return None,
    }))
}
