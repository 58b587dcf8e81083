//! The methods of the integers, with the checks that `std` makes.

use super::{Linked, Linker, numbers::call, values::Value};
use crate::{
    builtins::{Intrinsic, Method as M},
    ir::{
        Binary::{self, *},
        Unary,
    },
    program::Expr,
    types::{Scalar, Ty},
};

fn bit_count(name: Intrinsic, of: &Expr) -> Expr {
    Expr::call(name, vec![of.cast(of.scalar().unsigned())], Ty::Scalar(Scalar::U32))
}

fn pow_fits(x: &Expr, power: &Expr) -> Expr {
    Expr::call(Intrinsic::PowFits, vec![x.clone(), power.clone()], Ty::BOOL)
}

/// What becomes of a result that does not fit.
#[derive(Clone, Copy, PartialEq)]
enum Overflow {
    Wrapping,
    Checked,
    Overflowing,
    Saturating,
}

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Plain(Binary),
    /// With a signed operand beside an unsigned one.
    Signed(Binary),
    Euclidean(Binary),
    Neg,
    Abs,
    Pow,
}

/// The two halves of a name such as `checked_add`.
fn overflowing_form(name: M) -> Option<(Overflow, Operation)> {
    use Operation::*;
    let forms: [(Operation, &[M]); 14] = [
        (Plain(Add), &[M::WrappingAdd, M::CheckedAdd, M::OverflowingAdd, M::SaturatingAdd]),
        (Plain(Sub), &[M::WrappingSub, M::CheckedSub, M::OverflowingSub, M::SaturatingSub]),
        (Plain(Mul), &[M::WrappingMul, M::CheckedMul, M::OverflowingMul, M::SaturatingMul]),
        (Plain(Div), &[M::WrappingDiv, M::CheckedDiv, M::OverflowingDiv, M::SaturatingDiv]),
        (Plain(Rem), &[M::WrappingRem, M::CheckedRem, M::OverflowingRem]),
        (Plain(Shl), &[M::WrappingShl, M::CheckedShl, M::OverflowingShl]),
        (Plain(Shr), &[M::WrappingShr, M::CheckedShr, M::OverflowingShr]),
        (
            Signed(Add),
            &[
                M::WrappingAddSigned,
                M::CheckedAddSigned,
                M::OverflowingAddSigned,
                M::SaturatingAddSigned,
            ],
        ),
        (
            Signed(Sub),
            &[
                M::WrappingSubSigned,
                M::CheckedSubSigned,
                M::OverflowingSubSigned,
                M::SaturatingSubSigned,
            ],
        ),
        (Euclidean(Div), &[M::WrappingDivEuclid, M::CheckedDivEuclid, M::OverflowingDivEuclid]),
        (Euclidean(Rem), &[M::WrappingRemEuclid, M::CheckedRemEuclid, M::OverflowingRemEuclid]),
        (Neg, &[M::WrappingNeg, M::CheckedNeg, M::OverflowingNeg, M::SaturatingNeg]),
        (Abs, &[M::WrappingAbs, M::CheckedAbs, M::OverflowingAbs, M::SaturatingAbs]),
        (Pow, &[M::WrappingPow, M::CheckedPow, M::OverflowingPow, M::SaturatingPow]),
    ];
    let overflows =
        [Overflow::Wrapping, Overflow::Checked, Overflow::Overflowing, Overflow::Saturating];
    forms.into_iter().find_map(|(operation, names)| {
        Some((overflows[names.iter().position(|it| *it == name)?], operation))
    })
}

fn euclidean(op: Binary, x: &Expr, y: &Expr) -> Expr {
    match op {
        _ if !x.scalar().is_signed() => x.binary(op, y),
        Div => call(Intrinsic::DivEuclid, &[x, y]),
        _ => call(Intrinsic::RemEuclid, &[x, y]),
    }
}

impl Linker<'_> {
    fn overflow(&mut self, fits: Expr, verb: &str) {
        if self.checks_overflow() {
            self.check(fits, &format!("attempt to {verb} with overflow"), &[]);
        }
    }

    /// A method such as `checked_add`, whose `family` says what becomes of a result that does not fit.
    fn family(
        &mut self,
        family: Overflow,
        op: Operation,
        x: &Expr,
        args: &[Expr],
    ) -> Option<Value> {
        let (scalar, zero) = (x.scalar(), x.like(0.0));
        let is_negative = |value: &Expr| match value.scalar().is_signed() {
            true => value.binary(Lt, &value.like(0.0)),
            false => Expr::bool(false),
        };
        let (negative, minus) = (is_negative(x), x.unary(Unary::Neg));
        // The wrapped result, whether it is exact, and if not, whether the exact one is too low.
        let (wrapped, fits, low) = match (op, args) {
            (Operation::Plain(Add), [y]) => (x.plus(y), x.fits(Add, y), is_negative(y)),
            (Operation::Plain(Sub), [y]) => (x.minus(y), x.fits(Sub, y), is_negative(y).negated()),
            (Operation::Plain(Mul), [y]) => {
                (x.times(y), x.fits(Mul, y), negative.binary(Ne, &is_negative(y)))
            }
            (Operation::Neg, []) => (minus, zero.fits(Sub, x), Expr::bool(false)),
            (Operation::Abs, []) => {
                (negative.select(&minus, x), zero.fits(Sub, x), Expr::bool(false))
            }
            (Operation::Pow, [y]) => {
                let odd = y.binary(BitAnd, &y.like(1.0)).binary(Eq, &y.like(1.0));
                (call(Intrinsic::WrappingPow, &[x, y]), pow_fits(x, y), negative.and(&odd))
            }
            (Operation::Plain(shift @ (Shl | Shr)), [y]) => {
                let fits = y.binary(Lt, &y.like(scalar.bits().into()));
                (x.binary(shift, y), fits, negative)
            }
            (Operation::Signed(direction), [y]) => {
                let (step, adds) = (y.cast(scalar), direction == Add);
                let [forwards, backwards] = if adds { [Add, Sub] } else { [Sub, Add] };
                let fits = is_negative(y)
                    .select(&x.fits(backwards, &step.unary(Unary::Neg)), &x.fits(forwards, &step));
                (x.binary(forwards, &step), fits, is_negative(y).binary(Eq, &Expr::bool(adds)))
            }
            (Operation::Plain(division) | Operation::Euclidean(division), [y]) => {
                let (x, y) = (self.keep("operand", x.clone()), self.keep("operand", y.clone()));
                let (mut fits, nonzero) = (Self::quotient_fits(&x, &y), y.binary(Ne, &zero));
                match family {
                    Overflow::Checked => fits = nonzero.and(&fits),
                    _ => self.check(nonzero, "attempt to divide by zero", &[]),
                }
                let exact = match op {
                    Operation::Euclidean(_) => euclidean(division, &x, &y),
                    _ => x.binary(division, &y),
                };
                let divides = division == Div;
                (fits.select(&exact, if divides { &x } else { &zero }), fits, Expr::bool(false))
            }
            _ => return None,
        };
        let wrapped = self.wrapping(wrapped);
        let [least, most] =
            [scalar.range().0, scalar.range().1].map(|it| Expr::integer(it, scalar));
        Some(match family {
            Overflow::Wrapping => Value::Data(wrapped),
            Overflow::Checked => Value::Maybe(fits, Value::Data(wrapped).into()),
            Overflow::Overflowing => {
                Value::Tuple([wrapped, fits.negated()].map(Value::Data).into())
            }
            Overflow::Saturating => Value::Data(fits.select(&wrapped, &low.select(&least, &most))),
        })
    }

    pub(super) fn integer_method(
        &mut self,
        name: M,
        x: &Expr,
        args: &[Expr],
    ) -> Linked<Option<Value>> {
        let (scalar, zero, one) = (x.scalar(), x.like(0.0), x.like(1.0));
        let (negative, u32) =
            (x.binary(Lt, &zero), |value: u32| Expr::integer(value.into(), Scalar::U32));
        let magnitude = negative.select(&x.unary(Unary::Neg), x);
        if let Some((family, op)) = overflowing_form(name) {
            return Ok(self.family(family, op, x, args));
        }
        let data = match (name, args) {
            (M::UnsignedAbs, []) => magnitude.cast(scalar.unsigned()),
            (M::Abs, []) => {
                self.overflow(zero.fits(Sub, x), "negate");
                magnitude
            }
            (M::AbsDiff, [y]) => {
                x.binary(Lt, y).select(&y.minus(x), &x.minus(y)).cast(scalar.unsigned())
            }
            (M::Signum, []) => negative.select(&x.like(-1.0), &x.binary(Gt, &zero).cast(scalar)),
            (M::IsNegative, []) => negative,
            (M::IsPositive, []) => x.binary(Gt, &zero),
            (M::CastUnsigned, []) => x.cast(scalar.unsigned()),
            (M::CastSigned, []) => {
                let signed = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64, Scalar::Isize]
                    .into_iter()
                    .find(|it| it.unsigned() == scalar);
                x.cast(signed.unwrap_or(scalar))
            }
            (M::DivEuclid | M::RemEuclid, [y]) => {
                let op = if name == M::DivEuclid { Div } else { Rem };
                self.check_division(op, x, y);
                euclidean(op, x, y)
            }
            (M::DivCeil, [y]) => {
                self.check_division(Div, x, y);
                call(Intrinsic::DivCeil, &[x, y])
            }
            (M::NextMultipleOf, [y]) => {
                let rest = self.arithmetic(Rem, x.clone(), y.clone())?;
                self.arithmetic(
                    Add,
                    x.clone(),
                    rest.binary(Eq, &zero).select(&zero, &y.minus(&rest)),
                )?
            }
            (M::IsMultipleOf, [y]) => {
                y.binary(Eq, &zero).select(x, &x.binary(Rem, y)).binary(Eq, &zero)
            }
            (M::Midpoint, [y]) => {
                let floor = self.keep(
                    "middle",
                    x.binary(BitXor, y).binary(Shr, &u32(1)).plus(&x.binary(BitAnd, y)),
                );
                floor.plus(
                    &floor.binary(Lt, &zero).cast(scalar).binary(BitAnd, &x.binary(BitXor, y)),
                )
            }
            (M::Pow, [y]) => {
                self.overflow(pow_fits(x, y), "multiply");
                if y.constant() == Some(2) {
                    x.times(x)
                } else {
                    call(Intrinsic::WrappingPow, &[x, y])
                }
            }
            (M::Isqrt, []) => {
                self.check(
                    x.binary(Ge, &zero),
                    "argument of integer square root cannot be negative",
                    &[],
                );
                call(Intrinsic::Isqrt, &[x])
            }
            (M::Ilog2 | M::Ilog10, []) => {
                self.check(
                    x.binary(Gt, &zero),
                    "argument of integer logarithm must be positive",
                    &[],
                );
                if name == M::Ilog2 {
                    u32(scalar.bits() - 1).minus(&bit_count(Intrinsic::LeadingZeros, x))
                } else {
                    Expr::call(
                        Intrinsic::Ilog,
                        vec![x.clone(), x.like(10.0)],
                        Ty::Scalar(Scalar::U32),
                    )
                }
            }
            (M::Ilog, [base]) => {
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
                Expr::call(Intrinsic::Ilog, vec![x.clone(), base.clone()], Ty::Scalar(Scalar::U32))
            }
            (M::ToLe | M::FromLe, []) => x.clone(),
            (M::CountOnes, []) => bit_count(Intrinsic::CountOnes, x),
            (M::CountZeros, []) => bit_count(Intrinsic::CountOnes, &x.negated()),
            (M::LeadingZeros, []) => bit_count(Intrinsic::LeadingZeros, x),
            (M::LeadingOnes, []) => bit_count(Intrinsic::LeadingZeros, &x.negated()),
            (M::TrailingZeros, []) => bit_count(Intrinsic::TrailingZeros, x),
            (M::TrailingOnes, []) => bit_count(Intrinsic::TrailingZeros, &x.negated()),
            (M::IsPowerOfTwo, []) => bit_count(Intrinsic::CountOnes, x).binary(Eq, &u32(1)),
            (M::NextPowerOfTwo, []) => {
                let mask = Expr::integer(-1, scalar)
                    .binary(Shr, &bit_count(Intrinsic::LeadingZeros, &x.minus(&one)));
                self.arithmetic(Add, x.binary(Le, &one).select(&zero, &mask), one)?
            }
            (M::RotateLeft, [y]) => {
                call(Intrinsic::RotateLeft, &[&x.cast(scalar.unsigned()), y]).cast(scalar)
            }
            (M::RotateRight, [y]) => {
                call(Intrinsic::RotateLeft, &[&x.cast(scalar.unsigned()), &y.unary(Unary::Neg)])
                    .cast(scalar)
            }
            (M::SwapBytes | M::ToBe | M::FromBe, []) => {
                call(Intrinsic::SwapBytes, &[&x.cast(scalar.unsigned())]).cast(scalar)
            }
            (M::ReverseBits, []) => {
                call(Intrinsic::ReverseBits, &[&x.cast(scalar.unsigned())]).cast(scalar)
            }
            _ => return Ok(None),
        };
        Ok(Some(Value::Data(data)))
    }
}
