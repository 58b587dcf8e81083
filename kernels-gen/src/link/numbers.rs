//! The methods of the built-in numbers.
//!
//! Each follows the definition in `std` or `num_complex`, operation for operation, so that the
//! bits agree.

use super::{Linked, Linker, values::Value};
use crate::{
    builtins,
    ir::{
        Binary::{self, *},
        Unary,
    },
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

/// Methods of `Complex` that are one function of the prelude and give a `Complex`.
const COMPLEX_FUNCTIONS: [(&str, &str); 12] = [
    ("conj", "conj"),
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

fn function(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    table.iter().find(|(method, _)| *method == name).map(|(_, function)| *function)
}

/// A call whose result has the type of its first argument.
fn call(name: &'static str, args: &[&Expr]) -> Expr {
    Expr::call(name, args.iter().map(|&arg| arg.clone()).collect(), args[0].ty.clone())
}

fn bit_count(name: &'static str, of: &Expr) -> Expr {
    Expr::call(name, vec![of.cast(of.scalar().unsigned())], Ty::Scalar(Scalar::U32))
}

fn complex(re: Expr, im: Expr) -> Expr {
    let ty = Ty::Complex(re.scalar());
    Expr::new(Op::Aggregate, vec![re, im], ty)
}

fn operation(name: &str) -> Option<Binary> {
    [
        ("add", Add),
        ("sub", Sub),
        ("mul", Mul),
        ("div", Div),
        ("rem", Rem),
        ("shl", Shl),
        ("shr", Shr),
    ]
    .into_iter()
    .find_map(|(known, op)| (known == name).then_some(op))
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
        if builtins::CONVERSIONS.contains(&name) {
            return self.conversion(name, args[0].clone(), result);
        }
        let direct = match ty {
            Ty::Complex(_) => function(&COMPLEX_FUNCTIONS, name),
            _ => function(&FLOAT_FUNCTIONS, name),
        };
        let once = matches!(name, "min" | "max" | "new" | "recip")
            || name.starts_with("wrapping_") && !name.ends_with("abs");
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
                    (_, [x, ..]) if matches!(ty, Ty::Complex(_)) => {
                        complex_method(name, x, &args[1..]).filter(|_| float)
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

    fn overflow(&mut self, fits: Expr, verb: &str) {
        if self.debug() {
            self.check(fits, &format!("attempt to {verb} with overflow"), &[]);
        }
    }

    fn integer_method(&mut self, name: &str, x: &Expr, args: &[Expr]) -> Linked<Option<Value>> {
        let (scalar, zero, one) = (x.scalar(), x.like(0.0), x.like(1.0));
        let (negative, u32) =
            (x.binary(Lt, &zero), |value: u32| Expr::integer(value.into(), Scalar::U32));
        let magnitude = negative.select(&x.unary(Unary::Neg), x);
        let maybe = |present: Expr, value: Expr| {
            Ok(Some(Value::Maybe(present, Box::new(Value::Data(value)))))
        };
        let (family, op) =
            name.split_once('_').map_or(("", None), |(family, op)| (family, operation(op)));
        let data = match (family, op, name, args) {
            ("wrapping", Some(op @ (Div | Rem)), _, [y]) => {
                let (x, y) = (self.keep("operand", x.clone()), self.keep("operand", y.clone()));
                self.check(y.binary(Ne, &zero), "attempt to divide by zero", &[]);
                Self::quotient_fits(&x, &y)
                    .select(&x.binary(op, &y), if op == Div { &x } else { &zero })
            }
            ("wrapping", Some(op), _, [y]) => x.binary(op, y),
            ("checked", Some(op @ (Div | Rem)), _, [y]) => {
                return maybe(y.binary(Ne, &zero).and(&Self::quotient_fits(x, y)), x.binary(op, y));
            }
            ("checked", Some(op), _, [y]) => return maybe(x.fits(op, y), x.binary(op, y)),
            ("overflowing", Some(op), _, [y]) => {
                return Ok(Some(Value::Tuple(
                    [x.binary(op, y), x.fits(op, y).negated()].map(Value::Data).into(),
                )));
            }
            ("saturating", Some(op), _, [y]) => {
                let [least, most] =
                    [scalar.range().0, scalar.range().1].map(|limit| Expr::integer(limit, scalar));
                let limit = match op {
                    _ if !scalar.is_signed() => {
                        if op == Sub {
                            least
                        } else {
                            most
                        }
                    }
                    Mul => negative.binary(Ne, &y.binary(Lt, &zero)).select(&least, &most),
                    _ => negative.select(&least, &most),
                };
                x.fits(op, y).select(&x.binary(op, y), &limit)
            }
            (.., "wrapping_add_signed", [y]) => x.plus(&y.cast(scalar)),
            (.., "checked_add_signed" | "saturating_add_signed", [y]) => {
                let (step, down) = (y.cast(scalar), y.binary(Lt, &y.like(0.0)));
                let fits = down.select(&x.fits(Sub, &step.unary(Unary::Neg)), &x.fits(Add, &step));
                if name.starts_with("checked") {
                    return maybe(fits, x.plus(&step));
                }
                fits.select(&x.plus(&step), &down.select(&zero, &Expr::integer(-1, scalar)))
            }
            (.., "wrapping_neg", []) => x.unary(Unary::Neg),
            (.., "checked_neg", []) => return maybe(zero.fits(Sub, x), x.unary(Unary::Neg)),
            (.., "wrapping_abs", []) => magnitude,
            (.., "unsigned_abs", []) => magnitude.cast(scalar.unsigned()),
            (.., "abs", []) => {
                self.overflow(zero.fits(Sub, x), "negate");
                magnitude
            }
            (.., "abs_diff", [y]) => {
                x.binary(Lt, y).select(&y.minus(x), &x.minus(y)).cast(scalar.unsigned())
            }
            (.., "signum", []) => negative.select(&x.like(-1.0), &x.binary(Gt, &zero).cast(scalar)),
            (.., "is_negative", []) => negative,
            (.., "is_positive", []) => x.binary(Gt, &zero),
            (.., "cast_unsigned", []) => x.cast(scalar.unsigned()),
            (.., "cast_signed", []) => {
                let signed = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64, Scalar::Isize]
                    .into_iter()
                    .find(|it| it.unsigned() == scalar);
                x.cast(signed.unwrap_or(scalar))
            }
            (.., "div_euclid" | "rem_euclid", [y]) => {
                let op = if name == "div_euclid" { Div } else { Rem };
                self.check_division(op, x, y);
                if scalar.is_signed() {
                    call(if op == Div { "div_euclid" } else { "rem_euclid" }, &[x, y])
                } else {
                    x.binary(op, y)
                }
            }
            (.., "div_ceil", [y]) => {
                self.check_division(Div, x, y);
                call("div_ceil", &[x, y])
            }
            (.., "next_multiple_of", [y]) => {
                let rest = self.arithmetic(Rem, x.clone(), y.clone())?;
                self.arithmetic(
                    Add,
                    x.clone(),
                    rest.binary(Eq, &zero).select(&zero, &y.minus(&rest)),
                )?
            }
            (.., "is_multiple_of", [y]) => {
                y.binary(Eq, &zero).select(x, &x.binary(Rem, y)).binary(Eq, &zero)
            }
            (.., "midpoint", [y]) => {
                let floor = self.keep(
                    "middle",
                    x.binary(BitXor, y).binary(Shr, &u32(1)).plus(&x.binary(BitAnd, y)),
                );
                floor.plus(
                    &floor.binary(Lt, &zero).cast(scalar).binary(BitAnd, &x.binary(BitXor, y)),
                )
            }
            (.., "pow" | "wrapping_pow", [y]) => {
                if name == "pow" {
                    self.overflow(
                        Expr::call("pow_fits", vec![x.clone(), y.clone()], Ty::BOOL),
                        "multiply",
                    );
                }
                if y.constant() == Some(2) { x.times(x) } else { call("wrapping_pow", &[x, y]) }
            }
            (.., "isqrt", []) => {
                self.check(
                    x.binary(Ge, &zero),
                    "argument of integer square root cannot be negative",
                    &[],
                );
                call("isqrt", &[x])
            }
            (.., "ilog2" | "ilog10", []) => {
                self.check(
                    x.binary(Gt, &zero),
                    "argument of integer logarithm must be positive",
                    &[],
                );
                if name == "ilog2" {
                    u32(scalar.bits() - 1).minus(&bit_count("leading_zeros", x))
                } else {
                    bit_count("ilog10", x)
                }
            }
            (.., "count_ones", []) => bit_count("count_ones", x),
            (.., "count_zeros", []) => bit_count("count_ones", &x.negated()),
            (.., "leading_zeros", []) => bit_count("leading_zeros", x),
            (.., "leading_ones", []) => bit_count("leading_zeros", &x.negated()),
            (.., "trailing_zeros", []) => bit_count("trailing_zeros", x),
            (.., "trailing_ones", []) => bit_count("trailing_zeros", &x.negated()),
            (.., "is_power_of_two", []) => bit_count("count_ones", x).binary(Eq, &u32(1)),
            (.., "next_power_of_two", []) => {
                let mask = Expr::integer(-1, scalar)
                    .binary(Shr, &bit_count("leading_zeros", &x.minus(&one)));
                self.arithmetic(Add, x.binary(Le, &one).select(&zero, &mask), one)?
            }
            (.., "rotate_left", [y]) => {
                call("rotate_left", &[&x.cast(scalar.unsigned()), y]).cast(scalar)
            }
            (.., "rotate_right", [y]) => {
                call("rotate_left", &[&x.cast(scalar.unsigned()), &y.unary(Unary::Neg)])
                    .cast(scalar)
            }
            (.., "swap_bytes", []) => {
                call("swap_bytes", &[&x.cast(scalar.unsigned())]).cast(scalar)
            }
            (.., "reverse_bits", []) => {
                call("reverse_bits", &[&x.cast(scalar.unsigned())]).cast(scalar)
            }
            _ => return Ok(None),
        };
        Ok(Some(Value::Data(data)))
    }
}

fn is_nan(x: &Expr) -> Expr {
    x.binary(Ne, x)
}

fn is_finite(x: &Expr) -> Expr {
    call("fabs", &[x]).binary(Lt, &x.like(f64::INFINITY))
}

fn is_infinite(x: &Expr) -> Expr {
    call("fabs", &[x]).binary(Eq, &x.like(f64::INFINITY))
}

fn float_method(name: &str, x: &Expr, args: &[Expr]) -> Option<Value> {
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
        ("is_sign_negative", []) => sign.binary(Lt, &x.like(0.0)),
        ("is_sign_positive", []) => sign.binary(Gt, &x.like(0.0)),
        ("sin_cos", []) => {
            return Some(Value::Tuple(
                ["sin", "cos"].map(|name| Value::Data(call(name, &[x]))).into(),
            ));
        }
        ("cis", []) => complex(call("cos", &[x]), call("sin", &[x])),
        ("from_polar", [angle]) => {
            Expr::call("from_polar", vec![x.clone(), angle.clone()], Ty::Complex(x.scalar()))
        }
        _ => return None,
    }))
}

fn complex_method(name: &str, z: &Expr, args: &[Expr]) -> Option<Value> {
    let (re, im) = (z.field(0), z.field(1));
    let (norm, arg) = (call("hypot", &[&re, &im]), call("atan2", &[&im, &re]));
    let nan = is_nan(&re).binary(Or, &is_nan(&im));
    Some(Value::Data(match (name, args) {
        ("norm", []) => norm,
        ("arg", []) => arg,
        ("norm_sqr", []) => re.times(&re).plus(&im.times(&im)),
        ("l1_norm", []) => call("fabs", &[&re]).plus(&call("fabs", &[&im])),
        ("scale", [by]) => z.times(by),
        ("unscale", [by]) => z.binary(Div, by),
        ("is_nan", []) => nan,
        ("is_finite", []) => is_finite(&re).and(&is_finite(&im)),
        ("is_infinite", []) => nan.negated().and(&is_infinite(&re).binary(Or, &is_infinite(&im))),
        ("to_polar", []) => return Some(Value::Tuple(vec![Value::Data(norm), Value::Data(arg)])),
        _ => return None,
    }))
}
