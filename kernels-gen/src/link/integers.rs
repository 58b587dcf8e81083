//! The methods of the integers, with the checks that `std` makes.

use super::{Linked, Linker, numbers::call, values::Value};
use crate::{
    ir::{Binary::*, Unary},
    program::Expr,
    types::{Scalar, Ty},
};

fn bit_count(name: &'static str, of: &Expr) -> Expr {
    Expr::call(name, vec![of.cast(of.scalar().unsigned())], Ty::Scalar(Scalar::U32))
}

fn pow_fits(x: &Expr, power: &Expr) -> Expr {
    Expr::call("pow_fits", vec![x.clone(), power.clone()], Ty::BOOL)
}

impl Linker<'_> {
    fn overflow(&mut self, fits: Expr, verb: &str) {
        if self.debug() {
            self.check(fits, &format!("attempt to {verb} with overflow"), &[]);
        }
    }

    /// A method such as `checked_add`, whose `family` says what becomes of a result that does not fit.
    fn family(&mut self, family: &str, op: &str, x: &Expr, args: &[Expr]) -> Option<Value> {
        let (scalar, zero) = (x.scalar(), x.like(0.0));
        let is_negative = |value: &Expr| match value.scalar().is_signed() {
            true => value.binary(Lt, &value.like(0.0)),
            false => Expr::bool(false),
        };
        let (negative, minus) = (is_negative(x), x.unary(Unary::Neg));
        // The wrapped result, whether it is exact, and if not, whether the exact one is too low.
        let (wrapped, fits, low) = match (op, args) {
            ("add", [y]) => (x.plus(y), x.fits(Add, y), is_negative(y)),
            ("sub", [y]) => (x.minus(y), x.fits(Sub, y), is_negative(y).negated()),
            ("mul", [y]) => (x.times(y), x.fits(Mul, y), negative.binary(Ne, &is_negative(y))),
            ("neg", []) => (minus, zero.fits(Sub, x), Expr::bool(false)),
            ("abs", []) => (negative.select(&minus, x), zero.fits(Sub, x), Expr::bool(false)),
            ("pow", [y]) => {
                let odd = y.binary(BitAnd, &y.like(1.0)).binary(Eq, &y.like(1.0));
                (call("wrapping_pow", &[x, y]), pow_fits(x, y), negative.and(&odd))
            }
            ("shl" | "shr", [y]) => {
                let fits = y.binary(Lt, &y.like(scalar.bits().into()));
                (x.binary(if op == "shl" { Shl } else { Shr }, y), fits, negative)
            }
            ("add_signed" | "sub_signed", [y]) => {
                let (step, adds) = (y.cast(scalar), op == "add_signed");
                let [forwards, backwards] = if adds { [Add, Sub] } else { [Sub, Add] };
                let fits = is_negative(y)
                    .select(&x.fits(backwards, &step.unary(Unary::Neg)), &x.fits(forwards, &step));
                (x.binary(forwards, &step), fits, is_negative(y).binary(Eq, &Expr::bool(adds)))
            }
            ("div" | "rem" | "div_euclid" | "rem_euclid", [y]) => {
                let (x, y) = (self.keep("operand", x.clone()), self.keep("operand", y.clone()));
                let (mut fits, nonzero) = (Self::quotient_fits(&x, &y), y.binary(Ne, &zero));
                match family {
                    "checked" => fits = nonzero.and(&fits),
                    _ => self.check(nonzero, "attempt to divide by zero", &[]),
                }
                let divides = op.starts_with("div");
                let exact = match op.ends_with("euclid") && scalar.is_signed() {
                    true => call(if divides { "div_euclid" } else { "rem_euclid" }, &[&x, &y]),
                    false => x.binary(if divides { Div } else { Rem }, &y),
                };
                (fits.select(&exact, if divides { &x } else { &zero }), fits, Expr::bool(false))
            }
            _ => return None,
        };
        let wrapped = self.wrapping(wrapped);
        let [least, most] =
            [scalar.range().0, scalar.range().1].map(|it| Expr::integer(it, scalar));
        Some(match family {
            "wrapping" => Value::Data(wrapped),
            "checked" => Value::Maybe(fits, Value::Data(wrapped).into()),
            "overflowing" => Value::Tuple([wrapped, fits.negated()].map(Value::Data).into()),
            _ => Value::Data(fits.select(&wrapped, &low.select(&least, &most))),
        })
    }

    pub(super) fn integer_method(
        &mut self,
        name: &str,
        x: &Expr,
        args: &[Expr],
    ) -> Linked<Option<Value>> {
        let (scalar, zero, one) = (x.scalar(), x.like(0.0), x.like(1.0));
        let (negative, u32) =
            (x.binary(Lt, &zero), |value: u32| Expr::integer(value.into(), Scalar::U32));
        let magnitude = negative.select(&x.unary(Unary::Neg), x);
        if let Some((family @ ("wrapping" | "checked" | "overflowing" | "saturating"), op)) =
            name.split_once('_')
        {
            return Ok(self.family(family, op, x, args));
        }
        let data = match (name, args) {
            ("unsigned_abs", []) => magnitude.cast(scalar.unsigned()),
            ("abs", []) => {
                self.overflow(zero.fits(Sub, x), "negate");
                magnitude
            }
            ("abs_diff", [y]) => {
                x.binary(Lt, y).select(&y.minus(x), &x.minus(y)).cast(scalar.unsigned())
            }
            ("signum", []) => negative.select(&x.like(-1.0), &x.binary(Gt, &zero).cast(scalar)),
            ("is_negative", []) => negative,
            ("is_positive", []) => x.binary(Gt, &zero),
            ("cast_unsigned", []) => x.cast(scalar.unsigned()),
            ("cast_signed", []) => {
                let signed = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64, Scalar::Isize]
                    .into_iter()
                    .find(|it| it.unsigned() == scalar);
                x.cast(signed.unwrap_or(scalar))
            }
            ("div_euclid" | "rem_euclid", [y]) => {
                let op = if name == "div_euclid" { Div } else { Rem };
                self.check_division(op, x, y);
                if scalar.is_signed() {
                    call(if op == Div { "div_euclid" } else { "rem_euclid" }, &[x, y])
                } else {
                    x.binary(op, y)
                }
            }
            ("div_ceil", [y]) => {
                self.check_division(Div, x, y);
                call("div_ceil", &[x, y])
            }
            ("next_multiple_of", [y]) => {
                let rest = self.arithmetic(Rem, x.clone(), y.clone())?;
                self.arithmetic(
                    Add,
                    x.clone(),
                    rest.binary(Eq, &zero).select(&zero, &y.minus(&rest)),
                )?
            }
            ("is_multiple_of", [y]) => {
                y.binary(Eq, &zero).select(x, &x.binary(Rem, y)).binary(Eq, &zero)
            }
            ("midpoint", [y]) => {
                let floor = self.keep(
                    "middle",
                    x.binary(BitXor, y).binary(Shr, &u32(1)).plus(&x.binary(BitAnd, y)),
                );
                floor.plus(
                    &floor.binary(Lt, &zero).cast(scalar).binary(BitAnd, &x.binary(BitXor, y)),
                )
            }
            ("pow", [y]) => {
                self.overflow(pow_fits(x, y), "multiply");
                if y.constant() == Some(2) { x.times(x) } else { call("wrapping_pow", &[x, y]) }
            }
            ("isqrt", []) => {
                self.check(
                    x.binary(Ge, &zero),
                    "argument of integer square root cannot be negative",
                    &[],
                );
                call("isqrt", &[x])
            }
            ("ilog2" | "ilog10", []) => {
                self.check(
                    x.binary(Gt, &zero),
                    "argument of integer logarithm must be positive",
                    &[],
                );
                if name == "ilog2" {
                    u32(scalar.bits() - 1).minus(&bit_count("leading_zeros", x))
                } else {
                    Expr::call("ilog", vec![x.clone(), x.like(10.0)], Ty::Scalar(Scalar::U32))
                }
            }
            ("ilog", [base]) => {
                self.check(
                    x.binary(Gt, &zero),
                    "argument of integer logarithm must be positive",
                    &[],
                );
                self.check(
                    base.binary(Gt, &one),
                    "base of integer logarithm must be at least 2",
                    &[],
                );
                Expr::call("ilog", vec![x.clone(), base.clone()], Ty::Scalar(Scalar::U32))
            }
            ("to_le" | "from_le", []) => x.clone(),
            ("count_ones", []) => bit_count("count_ones", x),
            ("count_zeros", []) => bit_count("count_ones", &x.negated()),
            ("leading_zeros", []) => bit_count("leading_zeros", x),
            ("leading_ones", []) => bit_count("leading_zeros", &x.negated()),
            ("trailing_zeros", []) => bit_count("trailing_zeros", x),
            ("trailing_ones", []) => bit_count("trailing_zeros", &x.negated()),
            ("is_power_of_two", []) => bit_count("count_ones", x).binary(Eq, &u32(1)),
            ("next_power_of_two", []) => {
                let mask = Expr::integer(-1, scalar)
                    .binary(Shr, &bit_count("leading_zeros", &x.minus(&one)));
                self.arithmetic(Add, x.binary(Le, &one).select(&zero, &mask), one)?
            }
            ("rotate_left", [y]) => {
                call("rotate_left", &[&x.cast(scalar.unsigned()), y]).cast(scalar)
            }
            ("rotate_right", [y]) => {
                call("rotate_left", &[&x.cast(scalar.unsigned()), &y.unary(Unary::Neg)])
                    .cast(scalar)
            }
            ("swap_bytes" | "to_be" | "from_be", []) => {
                call("swap_bytes", &[&x.cast(scalar.unsigned())]).cast(scalar)
            }
            ("reverse_bits", []) => {
                call("reverse_bits", &[&x.cast(scalar.unsigned())]).cast(scalar)
            }
            _ => return Ok(None),
        };
        Ok(Some(Value::Data(data)))
    }
}
