//! The methods of `Complex`, in the operations that `num_complex` uses, so that the bits agree.

use super::{
    Linked, Linker,
    numbers::{call, complex, float_method, function, is_finite, is_infinite, is_nan},
    operators::equal,
    values::Value,
};
use crate::{
    ir::{Binary::*, Unary},
    program::Expr,
};
use std::f64::consts::{LN_2, LN_10};

/// The methods that are one function of the prelude.
const FUNCTIONS: [(&str, &str); 12] = [
    ("cbrt", "complex_cbrt"),
    ("cos", "complex_cos"),
    ("cosh", "complex_cosh"),
    ("exp", "complex_exp"),
    ("inv", "inv"),
    ("ln", "complex_ln"),
    ("powf", "complex_powf"),
    ("powi", "complex_powi"),
    ("powu", "complex_powu"),
    ("sin", "complex_sin"),
    ("sinh", "complex_sinh"),
    ("sqrt", "complex_sqrt"),
];

impl Linker<'_> {
    pub(super) fn complex_method(
        &mut self,
        name: &str,
        z: &Expr,
        args: &[Expr],
    ) -> Linked<Option<Value>> {
        let (re, im) = (z.field(0), z.field(1));
        Ok(Some(Value::Data(match (name, args) {
            ("conj", []) if z.scalar().is_float() => call("conj", &[z]),
            ("conj", []) => complex(re, self.negative(im)),
            ("scale", [by]) => self.arithmetic(Mul, z.clone(), by.clone())?,
            ("unscale", [by]) => self.arithmetic(Div, z.clone(), by.clone())?,
            ("norm_sqr", []) => {
                let [re, im] = [re, im].map(|part| self.arithmetic(Mul, part.clone(), part));
                self.arithmetic(Add, re?, im?)?
            }
            _ if z.scalar().is_float() => return Ok(of_floats(name, z, args)),
            _ => return Ok(None),
        })))
    }
}

fn of_floats(name: &str, z: &Expr, args: &[Expr]) -> Option<Value> {
    if let Some(function) = function(&FUNCTIONS, name) {
        return Some(Value::Data(call(function, &[z].into_iter().chain(args).collect::<Vec<_>>())));
    }
    let (re, im) = (z.field(0), z.field(1));
    let (norm, arg) = (call("hypot", &[&re, &im]), call("atan2", &[&im, &re]));
    let nan = is_nan(&re).binary(Or, &is_nan(&im));
    let constant = |re, im| complex(z.like(re), z.like(im));
    let (one, two, i) = (constant(1.0, 0.0), constant(2.0, 0.0), constant(0.0, 1.0));
    let (ln, sqrt) = (|z: Expr| call("complex_ln", &[&z]), |z: Expr| call("complex_sqrt", &[&z]));
    let polar = |r: Expr, angle: Expr| Expr::call("from_polar", vec![r, angle], z.ty.clone());
    let inverse = |z: &Expr| {
        let norm = call("hypot", &[&z.field(0), &z.field(1)]);
        call("conj", &[z]).binary(Div, &norm).binary(Div, &norm)
    };
    // At `pole` and at minus that, the result is `limit` and minus that.
    let singular = |pole: &Expr, limit: &dyn Fn(f64) -> Expr, regular: Expr| {
        let other = equal(z, &pole.unary(Unary::Neg)).select(&limit(f64::NEG_INFINITY), &regular);
        equal(z, pole).select(&limit(f64::INFINITY), &other)
    };
    let (re2, im2) = (re.plus(&re), im.plus(&im));
    Some(Value::Data(match (name, args) {
        ("norm", []) => norm,
        ("arg", []) => arg,
        ("l1_norm", []) => call("fabs", &[&re]).plus(&call("fabs", &[&im])),
        ("is_nan", []) => nan,
        ("is_finite", []) => is_finite(&re).and(&is_finite(&im)),
        ("is_infinite", []) => nan.negated().and(&is_infinite(&re).binary(Or, &is_infinite(&im))),
        ("is_normal", []) => {
            float_method(name, &re, &[])?.data()?.and(&float_method(name, &im, &[])?.data()?)
        }
        ("to_polar", []) => return Some(Value::Tuple(vec![Value::Data(norm), Value::Data(arg)])),
        ("finv", []) => inverse(z),
        ("fdiv", [by]) => z.times(&inverse(by)),
        ("exp2", []) => polar(call("exp2", &[&re]), im.times(&z.like(LN_2))),
        ("expf", [base]) => polar(call("pow", &[base, &re]), im.times(&call("log", &[base]))),
        ("log", [base]) => ln(z.clone()).binary(Div, &call("log", &[base])),
        ("log2", []) => ln(z.clone()).binary(Div, &z.like(LN_2)),
        ("log10", []) => ln(z.clone()).binary(Div, &z.like(LN_10)),
        ("powc", [power]) => equal(power, &constant(0.0, 0.0))
            .select(&one, &call("complex_exp", &[&power.times(&ln(z.clone()))])),
        ("tan", []) => complex(call("sin", &[&re2]), call("sinh", &[&im2]))
            .binary(Div, &call("cos", &[&re2]).plus(&call("cosh", &[&im2]))),
        ("tanh", []) => complex(call("sinh", &[&re2]), call("sin", &[&im2]))
            .binary(Div, &call("cosh", &[&re2]).plus(&call("cos", &[&im2]))),
        ("asin", []) => {
            i.unary(Unary::Neg).times(&ln(sqrt(one.minus(&z.times(z))).plus(&i.times(z))))
        }
        ("acos", []) => {
            i.unary(Unary::Neg).times(&ln(i.times(&sqrt(one.minus(&z.times(z)))).plus(z)))
        }
        ("asinh", []) => ln(z.plus(&sqrt(one.plus(&z.times(z))))),
        ("acosh", []) => {
            let [above, below] = [z.plus(&one), z.minus(&one)].map(|it| sqrt(it.binary(Div, &two)));
            two.times(&ln(above.plus(&below)))
        }
        ("atan", []) => {
            let difference = ln(one.plus(&i.times(z))).minus(&ln(one.minus(&i.times(z))));
            singular(&i, &|limit| constant(0.0, limit), difference.binary(Div, &two.times(&i)))
        }
        ("atanh", []) => {
            let difference = ln(one.plus(z)).minus(&ln(one.minus(z)));
            singular(&one, &|limit| constant(limit, 0.0), difference.binary(Div, &two))
        }
        _ => return None,
    }))
}
