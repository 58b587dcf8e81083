//! The methods of floats, and those that all numbers have.
//!
//! Each follows the definition in `std` or `num_traits`, operation for operation, so that the
//! bits agree.

use super::{Linked, Linker, operators::equal, values::Value};
use crate::{
    builtins,
    ir::{Binary::*, Unary},
    program::{Expr, Op},
    types::{Scalar, Ty},
};

/// Float methods that are one function of C's library or of the prelude.
const FLOAT_FUNCTIONS: [(&str, &str); 35] = [
    ("abs", "fabs"),
    ("acos", "acos"),
    ("acosh", "acosh"),
    ("asin", "asin"),
    ("asinh", "asinh"),
    ("atan", "atan"),
    ("atan2", "atan2"),
    ("atanh", "atanh"),
    ("cbrt", "cbrt"),
    ("ceil", "ceil"),
    ("copysign", "copysign"),
    ("cos", "cos"),
    ("cosh", "cosh"),
    ("div_euclid", "float_div_euclid"),
    ("exp", "exp"),
    ("exp2", "exp2"),
    ("exp_m1", "expm1"),
    ("floor", "floor"),
    ("hypot", "hypot"),
    ("ln", "log"),
    ("ln_1p", "log1p"),
    ("log10", "log10"),
    ("log2", "log2"),
    ("mul_add", "fma"),
    ("powf", "pow"),
    ("powi", "powi"),
    ("rem_euclid", "float_rem_euclid"),
    ("round", "round"),
    ("round_ties_even", "rint"),
    ("sin", "sin"),
    ("sinh", "sinh"),
    ("sqrt", "sqrt"),
    ("tan", "tan"),
    ("tanh", "tanh"),
    ("trunc", "trunc"),
];

pub(super) fn function(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    table.iter().find(|(method, _)| *method == name).map(|(_, function)| *function)
}

/// A call whose result has the type of its first argument.
pub(super) fn call(name: &'static str, args: &[&Expr]) -> Expr {
    Expr::call(name, args.iter().map(|&arg| arg.clone()).collect(), args[0].ty.clone())
}

pub(super) fn complex(re: Expr, im: Expr) -> Expr {
    let ty = Ty::Complex(re.scalar());
    Expr::new(Op::Aggregate, vec![re, im], ty)
}

impl Linker<'_> {
    pub(super) fn number_method(
        &mut self,
        name: &str,
        args: Vec<Expr>,
        result: Option<&Ty>,
    ) -> Linked {
        let ty = args[0].ty.clone();
        if args.iter().any(|arg| !matches!(arg.ty, Ty::Scalar(_) | Ty::Complex(_))) {
            return self.unknown(name, "these arguments");
        }
        if builtins::CONVERSIONS.contains(&name) || name.starts_with("try_") {
            return self.conversion(name, args[0].clone(), result);
        }
        let direct = match ty {
            Ty::Complex(_) => None,
            _ => function(&FLOAT_FUNCTIONS, name),
        };
        let once = matches!(name, "min" | "max" | "new" | "recip" | "scale" | "unscale")
            || name == "conj" && args[0].scalar().is_float()
            || matches!(
                name.strip_prefix("wrapping_"),
                Some("add" | "sub" | "mul" | "neg" | "shl" | "shr" | "add_signed")
            );
        let value = match (direct, args[0].scalar().is_float()) {
            (Some(function), true) => Some(Value::Data(Expr::call(function, args, ty.clone()))),
            (_, float) => {
                let args: Vec<Expr> = if once {
                    args
                } else {
                    args.into_iter().map(|arg| self.keep("operand", arg)).collect()
                };
                match (name, &args[..]) {
                    ("new", [re, im]) => Some(Value::Data(complex(re.clone(), im.clone()))),
                    ("from_bits", [bits]) => result.map(|ty| {
                        Value::Data(Expr::call("from_bits", vec![bits.clone()], ty.clone()))
                    }),
                    ("is_zero" | "is_one", [x]) => {
                        let real = x.like(f64::from(name == "is_one"));
                        let wanted =
                            if ty.scalar().is_some() { real } else { complex(real, x.like(0.0)) };
                        Some(Value::Data(equal(x, &wanted)))
                    }
                    (_, [z, rest @ ..]) if matches!(ty, Ty::Complex(_)) => {
                        self.complex_method(name, z, rest)?
                    }
                    ("to_le_bytes" | "to_ne_bytes" | "to_be_bytes", [x]) => {
                        Some(Value::Data(bytes(x, name == "to_be_bytes")))
                    }
                    ("min" | "max", [x, y]) => {
                        Some(Value::Data(x.binary(if name == "min" { Min } else { Max }, y)))
                    }
                    ("clamp", [x, low, high]) => {
                        self.check(
                            low.binary(Le, high),
                            "clamp needs min <= max, but min = {} and max = {}",
                            &[low, high],
                        );
                        let clamped = if float {
                            x.binary(Lt, low).select(low, &x.binary(Gt, high).select(high, x))
                        } else {
                            x.binary(Max, low).binary(Min, high)
                        };
                        Some(Value::Data(clamped))
                    }
                    (_, [x, rest @ ..]) if float => float_method(name, x, rest),
                    (_, [x, rest @ ..]) => self.integer_method(name, x, rest)?,
                    _ => None,
                }
            }
        };
        value.map_or_else(|| self.unknown(name, &format!("`{ty}`")), Ok)
    }

    /// The number that `from_le_bytes` or its like makes.
    pub(super) fn number_of_bytes(&mut self, name: &str, bytes: Expr, ty: Scalar) -> Expr {
        let (bytes, unsigned) = (self.keep("bytes", bytes), ty.unsigned());
        let bits = (0..ty.size()).fold(Expr::integer(0, unsigned), |bits, at| {
            let byte = bytes.element(&Expr::usize(at)).cast(unsigned);
            bits.binary(BitOr, &byte.binary(Shl, &byte_shift(at, ty, name == "from_be_bytes")))
        });
        if ty.is_float() {
            Expr::call("from_bits", vec![bits], Ty::Scalar(ty))
        } else {
            bits.cast(ty)
        }
    }

    fn conversion(&mut self, name: &str, value: Expr, result: Option<&Ty>) -> Linked {
        Ok(match (&value.ty, result) {
            (_, Some(ty)) if *ty == value.ty => Value::Data(value),
            (Ty::Scalar(_), Some(Ty::Scalar(to))) => Value::Data(value.cast(*to)),
            (Ty::Scalar(_), Some(Ty::Complex(part))) => {
                Value::Data(complex(value.cast(*part), Expr::number(0.0, *part)))
            }
            (&Ty::Scalar(from), Some(Ty::Option(to))) if let Some(to) = to.scalar() => {
                let value = if to.is_float() { value } else { self.keep("value", value) };
                let (least, most) = to.range();
                let fits = if to.is_float() {
                    Expr::bool(true)
                } else if from.is_float() {
                    let whole = call("trunc", &[&value]);
                    whole
                        .binary(Ge, &value.like(least as f64))
                        .and(&whole.binary(Lt, &value.like((most + 1) as f64)))
                } else {
                    let (low, high) = (least.max(from.range().0), most.min(from.range().1));
                    value
                        .binary(Ge, &Expr::integer(low, from))
                        .and(&value.binary(Le, &Expr::integer(high, from)))
                };
                Value::Maybe(fits, Box::new(Value::Data(value.cast(to))))
            }
            (from, _) => return self.unknown(name, &format!("`{from}` and this result")),
        })
    }
}

/// How far up the byte `at` of a number lies.
fn byte_shift(at: usize, ty: Scalar, big_endian: bool) -> Expr {
    Expr::usize(8 * if big_endian { ty.size() - 1 - at } else { at })
}

fn bytes(x: &Expr, big_endian: bool) -> Expr {
    let ty = x.scalar();
    let bits = if ty.is_float() {
        Expr::call("to_bits", vec![x.clone()], Ty::Scalar(ty.unsigned()))
    } else {
        x.clone()
    };
    let each =
        (0..ty.size()).map(|at| bits.binary(Shr, &byte_shift(at, ty, big_endian)).cast(Scalar::U8));
    Expr::new(Op::Aggregate, each.collect(), Ty::Array(Ty::Scalar(Scalar::U8).into(), ty.size()))
}

pub(super) fn is_nan(x: &Expr) -> Expr {
    x.binary(Ne, x)
}

pub(super) fn is_finite(x: &Expr) -> Expr {
    call("fabs", &[x]).binary(Lt, &x.like(f64::INFINITY))
}

pub(super) fn is_infinite(x: &Expr) -> Expr {
    call("fabs", &[x]).binary(Eq, &x.like(f64::INFINITY))
}

pub(super) fn float_method(name: &str, x: &Expr, args: &[Expr]) -> Option<Value> {
    let single = x.scalar() == Scalar::F32;
    let pick = |of_f32: f32, of_f64: f64| x.like(if single { of_f32.into() } else { of_f64 });
    let (magnitude, least_normal) =
        (call("fabs", &[x]), pick(f32::MIN_POSITIVE, f64::MIN_POSITIVE));
    let sign = call("copysign", &[&x.like(1.0), x]);
    Some(Value::Data(match (name, args) {
        ("recip", []) => x.like(1.0).binary(Div, x),
        ("fract", []) => x.minus(&call("trunc", &[x])),
        ("signum", []) => is_nan(x).select(x, &sign),
        ("abs_sub", [y]) => x.binary(Le, y).select(&x.like(0.0), &x.minus(y)),
        ("log", [base]) => call("log", &[x]).binary(Div, &call("log", &[base])),
        ("to_degrees", []) => x.times(&pick(1f32.to_degrees(), 1f64.to_degrees())),
        ("to_radians", []) => x.times(&pick(1f32.to_radians(), 1f64.to_radians())),
        ("to_bits", []) => {
            Expr::call("to_bits", vec![x.clone()], Ty::Scalar(x.scalar().unsigned()))
        }
        ("is_nan", []) => is_nan(x),
        ("is_finite", []) => is_finite(x),
        ("is_infinite", []) => is_infinite(x),
        ("is_normal", []) => is_finite(x).and(&magnitude.binary(Ge, &least_normal)),
        ("is_subnormal", []) => {
            magnitude.binary(Lt, &least_normal).and(&x.binary(Ne, &x.like(0.0)))
        }
        ("is_sign_negative" | "is_negative", []) => sign.binary(Lt, &x.like(0.0)),
        ("is_sign_positive" | "is_positive", []) => sign.binary(Gt, &x.like(0.0)),
        ("sin_cos", []) => {
            return Some(Value::Tuple(
                ["sin", "cos"].map(|name| Value::Data(call(name, &[x]))).into(),
            ));
        }
        ("next_up", []) => call("next_up", &[x]),
        ("next_down", []) => call("next_up", &[&x.unary(Unary::Neg)]).unary(Unary::Neg),
        ("midpoint", [y]) => call("midpoint", &[x, y]),
        ("cis", []) => complex(call("cos", &[x]), call("sin", &[x])),
        ("from_polar", [angle]) => {
            Expr::call("from_polar", vec![x.clone(), angle.clone()], Ty::Complex(x.scalar()))
        }
        _ => return None,
    }))
}
