//! Integer operations on affine forms. What is not affine becomes a symbol with facts of its own.

use super::{
    space::Form,
    values::{Known, integer},
    walk::Walk,
};
use crate::{
    builtins::Intrinsic,
    ir::{Binary, Unary},
    program::{Expr, Op, fold},
    types::Scalar,
};

/// A mask with more runs of ones is not followed.
const MAX_RUNS: u32 = 2;

impl Walk<'_> {
    /// The value of `expr`, whose operands are integers that are `known`, the first a `scalar`.
    pub(super) fn on_integers(
        &mut self,
        expr: &Expr,
        scalar: Scalar,
        known: &[Known],
    ) -> Option<Known> {
        let congruent = |this: &mut Self, at: usize| match &known[at] {
            Known::Integer(form) => form.clone(),
            unknown => this.exact(unknown, expr.args[at].scalar()),
        };
        let exact = |this: &mut Self, at: usize| this.exact(&known[at], expr.args[at].scalar());
        let form = match &expr.op {
            Op::Cast if integer(&expr.ty)?.size() <= scalar.size() => congruent(self, 0),
            Op::Cast => exact(self, 0),
            Op::Unary(op) => congruent(self, 0).negated().offset(-i128::from(*op == Unary::Not)),
            Op::Binary(Binary::Add) => congruent(self, 0).plus(&congruent(self, 1)),
            Op::Binary(Binary::Sub) => congruent(self, 0).minus(&congruent(self, 1)),
            Op::Binary(Binary::Mul) => {
                let (a, b) = (congruent(self, 0), congruent(self, 1));
                self.product(a, b)?
            }
            Op::Binary(op) if op.is_comparison() => return Some(self.compare(*op, scalar, known)),
            Op::Binary(op) => {
                let (a, b) = (exact(self, 0), exact(self, 1));
                self.nonlinear(*op, scalar, a, b)?
            }
            Op::Fits(op) => {
                let (a, b, (least, most)) = (exact(self, 0), exact(self, 1), scalar.range());
                let result = match op {
                    Binary::Add => a.plus(&b),
                    Binary::Sub => a.minus(&b),
                    _ => self.product(a, b)?,
                };
                let outside =
                    vec![vec![result.below(&least.into())], vec![Form::from(most).below(&result)]];
                return Some(Known::truth(
                    vec![vec![result.offset(-least), result.negated().offset(most)]],
                    outside,
                ));
            }
            Op::Call(name) => {
                let forms: Vec<Form> = (0..known.len()).map(|at| exact(self, at)).collect();
                self.function(*name, integer(&expr.ty)?, forms)?
            }
            _ => return None,
        };
        // Small magnitudes keep `i + usize::MAX` recognisable as `i - 1`.
        let modulus = 1i128 << integer(&expr.ty)?.bits();
        let reduce = |value: i128| (value + modulus / 2).rem_euclid(modulus) - modulus / 2;
        let terms = form.terms.iter().map(|&(symbol, by)| {
            (
                symbol,
                if by.abs() < modulus / 2 || modulus < 1 << 64 && by.abs() < modulus {
                    by
                } else {
                    reduce(by)
                },
            )
        });
        let terms: Vec<_> = terms.filter(|term| term.1 != 0).collect();
        let constant = if terms.is_empty() {
            integer(&expr.ty)?.wrap(form.constant)
        } else if modulus < 1 << 64 && form.constant.abs() < modulus {
            form.constant
        } else {
            reduce(form.constant)
        };
        Some(Known::Integer(Form { constant, terms }))
    }

    fn compare(&mut self, op: Binary, scalar: Scalar, known: &[Known]) -> Known {
        let second = self.exact(&known[1], scalar);
        // A subscript that wraps below zero is beyond any length, so it needs no proof that it does not.
        if let (Binary::Lt, Scalar::Usize, Known::Integer(first)) = (op, scalar, &known[0])
            && matches!(self.space.range(first), (low, high) if low >= -1 << 63 && high < 1 << 64)
            && self.space.range(&second).1 < 1 << 63
        {
            return Known::truth(
                vec![vec![first.clone(), first.below(&second)]],
                vec![vec![first.below(&0.into())], vec![first.minus(&second)]],
            );
        }
        let first = self.exact(&known[0], scalar);
        let (less, greater) = (first.below(&second), second.below(&first));
        let (yes, no) = match op {
            Binary::Eq | Binary::Ne => {
                // At the end of a range only one side is left, so tests for many edges stay one case.
                let sides = [less, greater].into_iter().filter(|it| self.space.range(it).1 >= 0);
                (vec![first.equals(&second)], sides.map(|side| vec![side]).collect())
            }
            Binary::Lt | Binary::Ge => (vec![vec![less]], vec![vec![first.minus(&second)]]),
            _ => (vec![vec![greater]], vec![vec![second.minus(&first)]]),
        };
        if matches!(op, Binary::Eq | Binary::Lt | Binary::Gt) {
            Known::truth(yes, no)
        } else {
            Known::truth(no, yes)
        }
    }

    fn product(&mut self, a: Form, b: Form) -> Option<Form> {
        match (a.value(), b.value()) {
            (Some(factor), _) => b.times(factor),
            (_, Some(factor)) => a.times(factor),
            _ => {
                let ((a_low, a_high), (b_low, b_high)) =
                    (self.space.range(&a), self.space.range(&b));
                let corners = [
                    a_low.checked_mul(b_low)?,
                    a_low.checked_mul(b_high)?,
                    a_high.checked_mul(b_low)?,
                    a_high.checked_mul(b_high)?,
                ];
                let range = (*corners.iter().min()?, *corners.iter().max()?);
                (range.0 > -1 << 99 && range.1 < 1 << 99)
                    .then(|| self.space.function(("product", 0, vec![a, b]), range, |_, _| {}))
            }
        }
    }

    /// The quotient by a positive number, rounded down.
    fn floor(&mut self, dividend: &Form, divisor: i128) -> Option<Form> {
        if dividend.terms.iter().all(|term| term.1 % divisor == 0) {
            let terms = dividend.terms.iter().map(|&(symbol, by)| (symbol, by / divisor)).collect();
            return Some(Form { constant: dividend.constant.div_euclid(divisor), terms });
        }
        let (low, high) = self.space.range(dividend);
        if low.div_euclid(divisor) == high.div_euclid(divisor) {
            return Some(low.div_euclid(divisor).into());
        }
        let key = ("floor", 0, vec![dividend.clone(), divisor.into()]);
        Some(self.space.function(
            key,
            (low.div_euclid(divisor), high.div_euclid(divisor)),
            |quotient, definition| {
                if let Some(rest) = quotient.times(divisor).map(|whole| dividend.minus(&whole)) {
                    definition.facts = vec![rest.below(&divisor.into()), rest];
                }
            },
        ))
    }

    /// The remainder that goes with `floor`, as a symbol whose own range is tight.
    fn modulo(&mut self, dividend: &Form, divisor: i128) -> Option<Form> {
        if matches!(self.space.range(dividend), (0.., high) if high < divisor) {
            return Some(dividend.clone());
        }
        let rest = dividend.minus(&self.floor(dividend, divisor)?.times(divisor)?);
        if rest.value().is_some() || rest.terms == dividend.terms {
            return Some(rest);
        }
        let key = ("modulo", 0, vec![dividend.clone(), divisor.into()]);
        Some(self.space.function(key, (0, divisor - 1), |own, definition| {
            definition.facts = own.equals(&rest)
        }))
    }

    /// `value & mask`, as the sum over the mask's runs of ones.
    fn masked(&mut self, value: &Form, mut mask: i128) -> Option<Form> {
        let mut sum = Form::default();
        while mask != 0 {
            let lowest = 1 << mask.trailing_zeros();
            let period = 1 << (mask / lowest).trailing_ones();
            let above = self.floor(value, lowest)?;
            sum = sum.plus(&self.modulo(&above, period)?.times(lowest)?);
            mask -= (period - 1) * lowest;
        }
        Some(sum)
    }

    fn nonlinear(&mut self, op: Binary, scalar: Scalar, a: Form, b: Form) -> Option<Form> {
        if let (Some(a), Some(b)) = (a.value(), b.value()) {
            return fold(op, scalar, a, b).map(Form::from);
        }
        let natural =
            |this: &Self, form: &Form| !this.space.possible(&this.path, &[form.below(&0.into())]);
        let (a_range, b_range) = (self.space.range(&a), self.space.range(&b));
        let power = |amount: i128| 1 << amount.rem_euclid(scalar.bits().into());
        // As in `row << 4 | column`.
        let fits_below = |high: &Form, (least, most): (i128, i128)| {
            let bits = high.terms.iter().fold(high.constant, |bits, term| bits | term.1);
            least >= 0 && most < bits & -bits
        };
        let (range, below_second) = match (op, b.value()) {
            (Binary::BitOr | Binary::BitXor, _)
                if fits_below(&a, b_range) || fits_below(&b, a_range) =>
            {
                return Some(a.plus(&b));
            }
            (Binary::Shl, Some(amount)) => return a.times(power(amount)),
            (Binary::Shr, Some(amount)) => return self.floor(&a, power(amount)),
            (Binary::Div, Some(divisor @ 1..)) if natural(self, &a) => {
                return self.floor(&a, divisor);
            }
            (Binary::Rem, Some(divisor @ 1..)) if natural(self, &a) => {
                return self.modulo(&a, divisor);
            }
            (Binary::BitAnd | Binary::BitOr | Binary::BitXor, Some(mask @ 0..))
                if (mask & !(mask << 1)).count_ones() <= MAX_RUNS =>
            {
                let (both, sum) = (self.masked(&a, mask)?, a.offset(mask));
                return Some(match op {
                    Binary::BitAnd => both,
                    Binary::BitOr => sum.minus(&both),
                    _ => sum.minus(&both.times(2)?),
                });
            }
            (Binary::BitAnd | Binary::BitOr | Binary::BitXor, None) if a.value().is_some() => {
                return self.nonlinear(op, scalar, b, a);
            }
            (Binary::Min | Binary::Max, _) => {
                let sign = if op == Binary::Min { 1 } else { -1 };
                let range = if op == Binary::Min {
                    (a_range.0.min(b_range.0), a_range.1.min(b_range.1))
                } else {
                    (a_range.0.max(b_range.0), a_range.1.max(b_range.1))
                };
                return Some(self.space.function(
                    (op.symbol(), 0, vec![a.clone(), b.clone()]),
                    range,
                    |own, definition| {
                        definition.facts = [&a, &b]
                            .iter()
                            .filter_map(|side| side.minus(own).times(sign))
                            .collect();
                        definition.cases = vec![own.equals(&a), own.equals(&b)];
                    },
                ));
            }
            (Binary::Rem, _) if a_range.0 >= 0 && b_range.0 >= 0 => {
                ((0, a_range.1.min(b_range.1)), !self.space.possible(&self.path, &[b.negated()]))
            }
            (Binary::Div | Binary::Shr, _) if a_range.0 >= 0 && b_range.0 >= 0 => {
                ((0, a_range.1), false)
            }
            (Binary::BitAnd, _) if b_range.0 >= 0 => ((0, b_range.1), false),
            (Binary::BitOr | Binary::BitXor, _) if a_range.0 >= 0 && b_range.0 >= 0 => {
                ((0, (a_range.1.max(b_range.1) as u128 + 1).next_power_of_two() as i128 - 1), false)
            }
            _ => (scalar.range(), false),
        };
        let result = self.space.function(
            (op.symbol(), scalar as usize, vec![a, b.clone()]),
            range,
            |_, _| {},
        );
        self.path.extend(below_second.then(|| result.below(&b)));
        Some(result)
    }

    fn function(&mut self, name: Intrinsic, result: Scalar, args: Vec<Form>) -> Option<Form> {
        match (name, &args[..], args.get(1).and_then(Form::value)) {
            (Intrinsic::Count | Intrinsic::CountThrough, [start, end], _) => {
                let distance = end.minus(start).offset((name == Intrinsic::CountThrough).into());
                let ((low, high), most) = (self.space.range(&distance), u64::MAX.into());
                if low == high {
                    return Some(low.clamp(0, most).into());
                }
                if high <= most && !self.space.possible(&self.path, &[distance.below(&0.into())]) {
                    return Some(distance);
                }
                let count = self.space.function(
                    ("count", 0, vec![distance.clone()]),
                    (0, high.clamp(0, most)),
                    |own, definition| {
                        definition.facts.extend((high <= most).then(|| own.minus(&distance)));
                    },
                );
                self.counts.push((count.clone(), distance));
                Some(count)
            }
            (Intrinsic::DivCeil, [a, _], Some(divisor @ 1..)) => {
                self.floor(&a.offset(divisor - 1), divisor)
            }
            (Intrinsic::DivEuclid, [a, _], Some(divisor @ 1..)) => self.floor(a, divisor),
            (Intrinsic::RemEuclid, [a, _], Some(divisor @ 1..)) => self.modulo(a, divisor),
            (Intrinsic::AnyBelow, [len], _) => {
                let any =
                    Form::of(self.space.free((0, (self.space.range(len).1 - 1).max(0)), false));
                self.space.symbols.last_mut()?.facts.push(any.below(len));
                Some(any)
            }
            (Intrinsic::WrappingPow, [base, _], Some(exponent))
                if let Some(base) = base.value() =>
            {
                Some(result.wrap(base.wrapping_pow(exponent as u32)).into())
            }
            (Intrinsic::Isqrt, [square], _) if let Some(square @ 0..) = square.value() => {
                Some(square.isqrt().into())
            }
            _ => {
                let counts_bits = matches!(
                    name,
                    Intrinsic::CountOnes | Intrinsic::LeadingZeros | Intrinsic::TrailingZeros
                );
                Some(self.space.function(
                    (name.name(), self.space.symbols.len(), args),
                    if counts_bits { (0, 64) } else { result.range() },
                    |_, definition| definition.opaque |= !counts_bits,
                ))
            }
        }
    }
}
