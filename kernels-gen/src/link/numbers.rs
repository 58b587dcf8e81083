//! The methods of floats, and those that all numbers have.
//!
//! Each follows the definition in `std` or `num_traits`, operation for operation, so that the
//! bits agree.

use super::{Linked, Linker, operators::equal, values::Value};
use crate::{
    builtins::{Effect, Intrinsic, Method as M},
    ir::{Binary::*, Unary},
    program::{Expr, Op},
    types::{Scalar, Ty},
};

/// The function of C's library or of the prelude that a method of floats is, if it is just one.
fn float_function(name: M) -> Option<Intrinsic> {
    Some(match name {
        M::Abs => Intrinsic::FloatAbs,
        M::Acos => Intrinsic::Acos,
        M::Acosh => Intrinsic::Acosh,
        M::Asin => Intrinsic::Asin,
        M::Asinh => Intrinsic::Asinh,
        M::Atan => Intrinsic::Atan,
        M::Atan2 => Intrinsic::Atan2,
        M::Atanh => Intrinsic::Atanh,
        M::Cbrt => Intrinsic::Cbrt,
        M::Ceil => Intrinsic::Ceil,
        M::Copysign => Intrinsic::Copysign,
        M::Cos => Intrinsic::Cos,
        M::Cosh => Intrinsic::Cosh,
        M::DivEuclid => Intrinsic::FloatDivEuclid,
        M::Exp => Intrinsic::Exp,
        M::Exp2 => Intrinsic::Exp2,
        M::ExpM1 => Intrinsic::Expm1,
        M::Floor => Intrinsic::Floor,
        M::Hypot => Intrinsic::Hypot,
        M::Ln => Intrinsic::Log,
        M::Ln1p => Intrinsic::Log1p,
        M::Log10 => Intrinsic::Log10,
        M::Log2 => Intrinsic::Log2,
        M::MulAdd => Intrinsic::Fma,
        M::Powf => Intrinsic::Pow,
        M::Powi => Intrinsic::Powi,
        M::RemEuclid => Intrinsic::FloatRemEuclid,
        M::Round => Intrinsic::Round,
        M::RoundTiesEven => Intrinsic::Rint,
        M::Sin => Intrinsic::Sin,
        M::Sinh => Intrinsic::Sinh,
        M::Sqrt => Intrinsic::Sqrt,
        M::Tan => Intrinsic::Tan,
        M::Tanh => Intrinsic::Tanh,
        M::Trunc => Intrinsic::Trunc,
        _ => return None,
    })
}

/// A call whose result has the type of its first argument.
pub(super) fn call(name: Intrinsic, args: &[&Expr]) -> Expr {
    Expr::call(name, args.iter().map(|&arg| arg.clone()).collect(), args[0].ty.clone())
}

pub(super) fn complex(re: Expr, im: Expr) -> Expr {
    let ty = Ty::Complex(re.scalar());
    Expr::new(Op::Aggregate, vec![re, im], ty)
}

impl Linker<'_> {
    pub(super) fn number_method(
        &mut self,
        name: M,
        args: Vec<Expr>,
        result: Option<&Ty>,
    ) -> Linked {
        let ty = args[0].ty.clone();
        if args.iter().any(|arg| !matches!(arg.ty, Ty::Scalar(_) | Ty::Complex(_))) {
            return self.unknown(name, "these arguments");
        }
        if name.may(&[Effect::Converts]) {
            return self.conversion(name, args[0].clone(), result);
        }
        let direct = match ty {
            Ty::Complex(_) => None,
            _ => float_function(name),
        };
        let once = matches!(name, M::Min | M::Max | M::New | M::Recip | M::Scale | M::Unscale)
            || name == M::Conj && args[0].scalar().is_float()
            || matches!(name, M::WrappingAdd | M::WrappingSub | M::WrappingMul | M::WrappingNeg)
            || matches!(name, M::WrappingShl | M::WrappingShr | M::WrappingAddSigned);
        let value = match (direct, args[0].scalar().is_float()) {
            (Some(function), true) => Some(Value::Data(Expr::call(function, args, ty.clone()))),
            (_, float) => {
                let args: Vec<Expr> = if once {
                    args
                } else {
                    args.into_iter().map(|arg| self.keep("operand", arg)).collect()
                };
                match (name, &args[..]) {
                    (M::New, [re, im]) => Some(Value::Data(complex(re.clone(), im.clone()))),
                    (M::FromBits, [bits]) => result.map(|ty| {
                        Value::Data(Expr::call(Intrinsic::FromBits, vec![bits.clone()], ty.clone()))
                    }),
                    (M::IsZero | M::IsOne, [x]) => {
                        let real = x.like(f64::from(name == M::IsOne));
                        let wanted =
                            if ty.scalar().is_some() { real } else { complex(real, x.like(0.0)) };
                        Some(Value::Data(equal(x, &wanted)))
                    }
                    (_, [z, rest @ ..]) if matches!(ty, Ty::Complex(_)) => {
                        self.complex_method(name, z, rest)?
                    }
                    (M::ToLeBytes | M::ToNeBytes | M::ToBeBytes, [x]) => {
                        Some(Value::Data(bytes(x, name == M::ToBeBytes)))
                    }
                    (M::Min | M::Max, [x, y]) => {
                        // Of two zeros rustc gives the first, unless its optimiser knows the second.
                        let is_known =
                            float && self.profile().optimised && matches!(y.op, Op::Const(_));
                        let (x, y) = if is_known { (y, x) } else { (x, y) };
                        Some(Value::Data(x.binary(if name == M::Min { Min } else { Max }, y)))
                    }
                    (M::Clamp, [x, low, high]) => {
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
                    (_, [x])
                        if ty == Ty::Scalar(Scalar::U8)
                            && let Some(it) = ascii_method(name, x) =>
                    {
                        Some(Value::Data(it))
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
    pub(super) fn number_of_bytes(&mut self, name: M, bytes: Expr, ty: Scalar) -> Expr {
        let (bytes, unsigned) = (self.keep("bytes", bytes), ty.unsigned());
        let bits = (0..ty.size()).fold(Expr::integer(0, unsigned), |bits, at| {
            let byte = bytes.element(&Expr::usize(at)).cast(unsigned);
            bits.binary(BitOr, &byte.binary(Shl, &byte_shift(at, ty, name == M::FromBeBytes)))
        });
        if ty.is_float() {
            Expr::call(Intrinsic::FromBits, vec![bits], Ty::Scalar(ty))
        } else {
            bits.cast(ty)
        }
    }

    fn conversion(&mut self, name: M, value: Expr, result: Option<&Ty>) -> Linked {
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
                    let whole = call(Intrinsic::Trunc, &[&value]);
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

fn ascii_method(name: M, byte: &Expr) -> Option<Expr> {
    let of = |value: u8| Expr::integer(value.into(), Scalar::U8);
    let within = |first, last| byte.binary(Ge, &of(first)).and(&byte.binary(Le, &of(last)));
    let (is_lower, is_upper) = (within(b'a', b'z'), within(b'A', b'Z'));
    let (is_letter, is_digit) = (is_lower.binary(Or, &is_upper), within(b'0', b'9'));
    let (is_alphanumeric, is_graphic) = (is_letter.binary(Or, &is_digit), within(b'!', b'~'));
    let is = |value| byte.binary(Eq, &of(value));
    let other_case = byte.binary(BitXor, &of(b'a' ^ b'A'));
    Some(match name {
        M::IsAscii => byte.binary(Le, &of(127)),
        M::IsAsciiAlphabetic => is_letter,
        M::IsAsciiAlphanumeric => is_alphanumeric,
        M::IsAsciiControl => byte.binary(Lt, &of(b' ')).binary(Or, &is(127)),
        M::IsAsciiDigit => is_digit,
        M::IsAsciiGraphic => is_graphic,
        M::IsAsciiHexdigit => {
            is_digit.binary(Or, &within(b'a', b'f')).binary(Or, &within(b'A', b'F'))
        }
        M::IsAsciiPunctuation => is_graphic.and(&is_alphanumeric.negated()),
        // The vertical tab does not count.
        M::IsAsciiWhitespace => within(b'\t', b'\r').and(&is(0x0b).negated()).binary(Or, &is(b' ')),
        M::IsAsciiLowercase => is_lower,
        M::IsAsciiUppercase => is_upper,
        M::ToAsciiLowercase => is_upper.select(&other_case, byte),
        M::ToAsciiUppercase => is_lower.select(&other_case, byte),
        _ => return None,
    })
}

/// How far up the byte `at` of a number lies.
fn byte_shift(at: usize, ty: Scalar, big_endian: bool) -> Expr {
    Expr::usize(8 * if big_endian { ty.size() - 1 - at } else { at })
}

fn bytes(x: &Expr, big_endian: bool) -> Expr {
    let ty = x.scalar();
    let bits = if ty.is_float() {
        Expr::call(Intrinsic::ToBits, vec![x.clone()], Ty::Scalar(ty.unsigned()))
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
    call(Intrinsic::Fabs, &[x]).binary(Lt, &x.like(f64::INFINITY))
}

pub(super) fn is_infinite(x: &Expr) -> Expr {
    call(Intrinsic::Fabs, &[x]).binary(Eq, &x.like(f64::INFINITY))
}

pub(super) fn float_method(name: M, x: &Expr, args: &[Expr]) -> Option<Value> {
    let single = x.scalar() == Scalar::F32;
    let pick = |of_f32: f32, of_f64: f64| x.like(if single { of_f32.into() } else { of_f64 });
    let (magnitude, least_normal) =
        (call(Intrinsic::Fabs, &[x]), pick(f32::MIN_POSITIVE, f64::MIN_POSITIVE));
    let sign = call(Intrinsic::Copysign, &[&x.like(1.0), x]);
    Some(Value::Data(match (name, args) {
        (M::Recip, []) => x.like(1.0).binary(Div, x),
        (M::Fract, []) => x.minus(&call(Intrinsic::Trunc, &[x])),
        (M::Signum, []) => is_nan(x).select(x, &sign),
        (M::AbsSub, [y]) => x.binary(Le, y).select(&x.like(0.0), &x.minus(y)),
        (M::Log, [base]) => call(Intrinsic::Log, &[x]).binary(Div, &call(Intrinsic::Log, &[base])),
        (M::ToDegrees, []) => x.times(&pick(1f32.to_degrees(), 1f64.to_degrees())),
        (M::ToRadians, []) => x.times(&pick(1f32.to_radians(), 1f64.to_radians())),
        (M::ToBits, []) => {
            Expr::call(Intrinsic::ToBits, vec![x.clone()], Ty::Scalar(x.scalar().unsigned()))
        }
        (M::IsNan, []) => is_nan(x),
        (M::IsFinite, []) => is_finite(x),
        (M::IsInfinite, []) => is_infinite(x),
        (M::IsNormal, []) => is_finite(x).and(&magnitude.binary(Ge, &least_normal)),
        (M::IsSubnormal, []) => {
            magnitude.binary(Lt, &least_normal).and(&x.binary(Ne, &x.like(0.0)))
        }
        (M::IsSignNegative | M::IsNegative, []) => sign.binary(Lt, &x.like(0.0)),
        (M::IsSignPositive | M::IsPositive, []) => sign.binary(Gt, &x.like(0.0)),
        (M::SinCos, []) => {
            return Some(Value::Tuple(
                [Intrinsic::Sin, Intrinsic::Cos].map(|name| Value::Data(call(name, &[x]))).into(),
            ));
        }
        (M::NextUp, []) => call(Intrinsic::NextUp, &[x]),
        (M::NextDown, []) => call(Intrinsic::NextUp, &[&x.unary(Unary::Neg)]).unary(Unary::Neg),
        (M::Midpoint, [y]) => call(Intrinsic::Midpoint, &[x, y]),
        (M::Cis, []) => complex(call(Intrinsic::Cos, &[x]), call(Intrinsic::Sin, &[x])),
        (M::FromPolar, [angle]) => Expr::call(
            Intrinsic::FromPolar,
            vec![x.clone(), angle.clone()],
            Ty::Complex(x.scalar()),
        ),
        _ => return None,
    }))
}
