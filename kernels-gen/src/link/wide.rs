//! `u128` and `i128`, as arithmetic on two words.

use super::{Linked, Linker, operators::equal, values::Value};
use crate::{
    builtins::Method as M,
    ir::{
        Binary::{self, *},
        Fact, Trait, Typed,
    },
    program::{Expr, Op},
    types::{Scalar, Ty},
};

/// The high and the low word, both as `u64`.
type Words = [Expr; 2];

fn word(value: u64) -> Expr {
    Expr::integer(value.into(), Scalar::U64)
}

fn whole([high, low]: Words, ty: &Ty) -> Expr {
    let high = high.cast(if is_signed(ty) { Scalar::I64 } else { Scalar::U64 });
    Expr::new(Op::Aggregate, vec![high, low], ty.clone())
}

fn is_signed(ty: &Ty) -> bool {
    ty.fields()[0].1 == Ty::Scalar(Scalar::I64)
}

pub(super) fn constant(value: i128, ty: &Ty) -> Expr {
    whole([word((value >> 64) as u64), word(value as u64)], ty)
}

fn chosen(condition: &Expr, then: &Words, otherwise: &Words) -> Words {
    [0, 1].map(|at| condition.select(&then[at], &otherwise[at]))
}

fn is_below([a, b]: &Words, [c, d]: &Words) -> Expr {
    a.below(c).binary(Or, &a.binary(Eq, c).and(&b.below(d)))
}

fn has_top_bit([high, _]: &Words) -> Expr {
    high.binary(Ge, &word(1 << 63))
}

impl Linker<'_> {
    /// The type of a literal or a cast, if it has 128 bits.
    pub(super) fn wide_ty(&self, typed: Typed) -> Option<Ty> {
        let Typed::Asked(slot) = typed else { return None };
        if let Fact::Type(ty) = self.fact(slot) { ty.is_wide().then(|| ty.clone()) } else { None }
    }

    fn keep_words(&mut self, words: Words) -> Words {
        words.map(|it| self.keep("word", it))
    }

    fn words(&mut self, value: Expr) -> Words {
        let value = if value.op == Op::Aggregate { value } else { self.keep("wide", value) };
        self.keep_words([0, 1].map(|at| value.field(at).cast(Scalar::U64)))
    }

    /// `value as ty`.
    pub(super) fn widened(&mut self, value: Expr, ty: &Ty) -> Linked<Expr> {
        if value.ty.is_wide() {
            return Ok(whole(self.words(value), ty));
        }
        let value = if matches!(value.ty, Ty::Enum(_)) { value.tag() } else { value };
        let Some(from) = value.ty.scalar().filter(|it| !it.is_float()) else {
            return self.refuse("a kernel can cast only integers to 128 bits");
        };
        let low = self.keep("low", value.cast(Scalar::U64));
        let high =
            if from.is_signed() { word(0).minus(&low.binary(Shr, &word(63))) } else { word(0) };
        Ok(whole([high, low], ty))
    }

    /// `value as to`.
    pub(super) fn narrowed(&mut self, value: Expr, to: Scalar) -> Linked<Expr> {
        if !to.is_float() {
            return Ok(self.words(value)[1].cast(to));
        }
        let (words, is_negative) = self.magnitude(value);
        // The top word is rounded, with a last bit that stands for all those below it.
        let zeros = self.leading_zeros(&words[0])?;
        let [top, rest] = self.shifted(Shl, &words, &zeros, false);
        let top = top.binary(BitOr, &rest.binary(Ne, &word(0)).cast(Scalar::U64)).cast(to);
        let half_scale =
            word(1).binary(Shl, &word(63).minus(&zeros).binary(BitAnd, &word(63))).cast(to);
        let size = words[0]
            .is(0)
            .select(&words[1].cast(to), &top.times(&half_scale).times(&top.like(2.0)));
        let size = self.keep("size", size);
        Ok(is_negative.select(&size.like(0.0).minus(&size), &size))
    }

    fn leading_zeros(&mut self, of: &Expr) -> Linked<Expr> {
        let zeros = self.number_method(M::LeadingZeros, vec![of.clone()], None)?;
        Ok(self.keep("zeros", self.data(&zeros)?.cast(Scalar::U64)))
    }

    /// Its absolute value, and whether it is negative.
    fn magnitude(&mut self, value: Expr) -> (Words, Expr) {
        let (signed, words) = (is_signed(&value.ty), self.words(value));
        let is_negative =
            if signed { self.keep("is_negative", has_top_bit(&words)) } else { Expr::bool(false) };
        (self.negated_if(&is_negative, words), is_negative)
    }

    fn negated_if(&mut self, condition: &Expr, words: Words) -> Words {
        let negated = self.difference(&[word(0), word(0)], &words);
        self.keep_words(chosen(condition, &negated, &words))
    }

    fn sum(&mut self, [a, b]: &Words, [c, d]: &Words) -> Words {
        let low = self.keep("low", b.plus(d));
        self.keep_words([a.plus(c).plus(&low.below(b).cast(Scalar::U64)), low])
    }

    fn difference(&mut self, [a, b]: &Words, [c, d]: &Words) -> Words {
        self.keep_words([a.minus(c).minus(&b.below(d).cast(Scalar::U64)), b.minus(d)])
    }

    /// The whole product of two words, from those of their halves.
    fn long_product(&mut self, first: &Expr, second: &Expr) -> Words {
        if [first, second].iter().any(|it| it.constant() == Some(0)) {
            return [word(0), word(0)];
        }
        let halves =
            |it: &Expr| [it.binary(Shr, &word(32)), it.binary(BitAnd, &word(u32::MAX.into()))];
        let ([a, b], [c, d]) = (self.keep_words(halves(first)), self.keep_words(halves(second)));
        let middle = self.keep("middle", a.times(&d).plus(&halves(&b.times(&d))[0]));
        let [carry, rest] = halves(&middle);
        let high = a.times(&c).plus(&carry).plus(&halves(&b.times(&c).plus(&rest))[0]);
        self.keep_words([high, first.times(second)])
    }

    /// The low 128 bits of a product, and whether there are more.
    fn product(&mut self, [a, b]: &Words, [c, d]: &Words) -> (Words, Expr) {
        let [high, low] = self.long_product(b, d);
        let crosses = [self.long_product(a, d), self.long_product(b, c)];
        let [carry, high] = crosses.iter().fold([word(0), high], |sum, it| {
            self.sum(&sum, &[it[0].binary(Min, &word(1)), it[1].clone()])
        });
        ([high, low], a.is(0).binary(Or, &c.is(0)).and(&carry.is(0)).negated())
    }

    /// A shift by the low 7 bits of `count`.
    fn shifted(&mut self, op: Binary, [high, low]: &Words, count: &Expr, signed: bool) -> Words {
        let bits = self.keep("bits", count.binary(BitAnd, &word(63)));
        let crossing =
            |from: &Expr, op| from.binary(op, &word(1)).binary(op, &word(63).minus(&bits));
        let down = |by: &Expr| {
            if signed {
                high.cast(Scalar::I64).binary(Shr, by).cast(Scalar::U64)
            } else {
                high.binary(Shr, by)
            }
        };
        let (near, far) = if op == Shl {
            let moved = low.binary(Shl, &bits);
            (
                [high.binary(Shl, &bits).binary(BitOr, &crossing(low, Shr)), moved.clone()],
                [moved, word(0)],
            )
        } else {
            let sign = if signed { down(&word(63)) } else { word(0) };
            (
                [down(&bits), low.binary(Shr, &bits).binary(BitOr, &crossing(high, Shl))],
                [sign, down(&bits)],
            )
        };
        self.keep_words(chosen(&count.binary(BitAnd, &word(64)).is(0), &near, &far))
    }

    /// The quotient and the remainder of a division by one word: long division with digits of 32 bits.
    fn short_division(&mut self, [high, low]: &Words, divisor: &Expr) -> Linked<[Words; 2]> {
        let (zeros, half, base) = (self.leading_zeros(divisor)?, word(32), word(1 << 32));
        let rest = self.keep("rest", high.binary(Rem, divisor));
        let [mut rest, digits] = self.shifted(Shl, &[rest, low.clone()], &zeros, false);
        let scaled = self.keep("divisor", divisor.binary(Shl, &zeros));
        let halves = |it: &Expr| [it.binary(Shr, &half), it.binary(BitAnd, &word(u32::MAX.into()))];
        let ([leading, trailing], mut quotient) = (self.keep_words(halves(&scaled)), word(0));
        for next in halves(&digits) {
            // The guess from the leading digits is too large by 2 at most.
            let mut digit = self.keep("digit", rest.binary(Div, &leading));
            for _ in 0..2 {
                let left = self.keep("left", rest.minus(&digit.times(&leading)));
                let exceeds = left
                    .below(&base)
                    .and(&left.binary(Shl, &half).plus(&next).below(&digit.times(&trailing)));
                let is_large = digit.binary(Ge, &base).binary(Or, &exceeds);
                digit = self.keep("digit", digit.minus(&is_large.cast(Scalar::U64)));
            }
            rest =
                self.keep("rest", rest.binary(Shl, &half).plus(&next).minus(&digit.times(&scaled)));
            quotient = quotient.binary(Shl, &half).plus(&digit);
        }
        Ok([[high.binary(Div, divisor), quotient], [word(0), rest.binary(Shr, &zeros)]])
    }

    /// The same for a divisor of two words, bit by bit.
    fn long_division(&mut self, dividend: &Words, divisor: &Words) -> Linked<[Words; 2]> {
        let quotient = self.declare("quotient", word(0), true);
        let rest = [word(0), dividend[0].clone()].map(|it| self.declare("rest", it, true));
        self.count_up(&Expr::usize(64), &mut |this, step| {
            let before = this.keep_words(rest.clone());
            let [high, low] = this.shifted(Shl, &before, &word(1), false);
            let bit = dividend[1]
                .binary(Shr, &word(63).minus(&step.cast(Scalar::U64)))
                .binary(BitAnd, &word(1));
            let doubled = this.keep_words([high, low.binary(BitOr, &bit)]);
            let fits = this.keep(
                "fits",
                has_top_bit(&before).binary(Or, &is_below(&doubled, divisor).negated()),
            );
            let less = this.difference(&doubled, divisor);
            this.assign(
                quotient.clone(),
                quotient.binary(Shl, &word(1)).binary(BitOr, &fits.cast(Scalar::U64)),
            )?;
            rest.iter()
                .zip(chosen(&fits, &less, &doubled))
                .try_for_each(|(place, value)| this.assign(place.clone(), value))
        })?;
        Ok([[word(0), quotient], rest])
    }

    fn division(&mut self, op: Binary, first: Expr, second: Expr) -> Linked<Words> {
        let (ty, at) = (first.ty.clone(), usize::from(op == Rem));
        let [by_zero, overflow] = super::operators::division_faults(op);
        self.check(equal(&second, &constant(0, &ty)).negated(), by_zero, &[]);
        if is_signed(&ty) {
            self.check(
                equal(&first, &constant(i128::MIN, &ty))
                    .and(&equal(&second, &constant(-1, &ty)))
                    .negated(),
                overflow,
                &[],
            );
        }
        let ((dividend, is_negative), (divisor, flips)) =
            (self.magnitude(first), self.magnitude(second));
        let result = |both: [Words; 2]| Value::Data(whole(both[at].clone(), &ty));
        let result = self.branch(
            divisor[0].is(0),
            |this| this.short_division(&dividend, &divisor[1]).map(result),
            |this| this.long_division(&dividend, &divisor).map(result),
        )?;
        let words = self.words(self.data(&result)?);
        Ok(self.negated_if(
            &if op == Rem { is_negative } else { is_negative.binary(Ne, &flips) },
            words,
        ))
    }

    /// `first op second`, with the checks for overflow if it `is_checked`.
    pub(super) fn wide_arithmetic(
        &mut self,
        op: Binary,
        first: Expr,
        second: Expr,
        is_checked: bool,
    ) -> Linked<Expr> {
        let (ty, is_shift) = (first.ty.clone(), matches!(op, Shl | Shr));
        if !ty.is_wide() || second.ty != ty && !(is_shift && second.ty.scalar().is_some()) {
            return self.refuse(format!(
                "a kernel has no `{ty} {} {}`; cast one side",
                op.symbol(),
                second.ty
            ));
        }
        let second = self.widened(second, &ty)?;
        let (signed, a, b) = (is_signed(&ty), self.words(first), self.words(second));
        let [first, second] = [&a, &b].map(|it| whole(it.clone(), &ty));
        let (result, overflows) = match op {
            Div | Rem => return Ok(whole(self.division(op, first, second)?, &ty)),
            Add | Sub => {
                let result = if op == Add { self.sum(&a, &b) } else { self.difference(&a, &b) };
                let may_overflow =
                    has_top_bit(&a).binary(if op == Add { Eq } else { Ne }, &has_top_bit(&b));
                let overflows = match op {
                    _ if signed => {
                        may_overflow.and(&has_top_bit(&a).binary(Ne, &has_top_bit(&result)))
                    }
                    Add => is_below(&result, &a),
                    _ => is_below(&a, &b),
                };
                (result, overflows)
            }
            Mul if signed && is_checked => {
                let ((a, is_negative), (b, flips)) =
                    (self.magnitude(first), self.magnitude(second));
                let ((size, overflows), is_negative) =
                    (self.product(&a, &b), is_negative.binary(Ne, &flips));
                let limit = [word(1 << 63), is_negative.cast(Scalar::U64)];
                let overflows = overflows.binary(Or, &is_below(&size, &limit).negated());
                (self.negated_if(&is_negative, size), overflows)
            }
            Mul => self.product(&a, &b),
            Shl | Shr => {
                (self.shifted(op, &a, &b[1], signed), is_below(&b, &[word(0), word(128)]).negated())
            }
            _ => return Ok(whole([0, 1].map(|at| a[at].binary(op, &b[at])), &ty)),
        };
        if let Some(message) = super::operators::overflow_fault(op).filter(|_| is_checked) {
            self.check(overflows.negated(), &message, &[]);
        }
        Ok(whole(result, &ty))
    }

    /// The built-in `name`, if it works on such an integer or makes one.
    pub(super) fn wide_method(
        &mut self,
        name: M,
        args: &[Value],
        result: Option<&Ty>,
    ) -> Linked<Option<Value>> {
        let Some(data) = args.iter().map(Value::data).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let (x, makes_one) = (data[0].clone(), result.filter(|it| it.is_wide()));
        let (ty, other) = (x.ty.clone(), data.get(1).cloned());
        let zero = ty.is_wide().then(|| constant(0, &ty));
        let value = match (name, other, zero) {
            (M::From | M::Into, ..)
                if let Some(to) = makes_one
                    && ty.scalar().is_some() =>
            {
                self.widened(x, to)?
            }
            (_, _, None) | (M::Clone | M::Cmp | M::PartialCmp | M::From | M::Into, ..) => {
                return Ok(None);
            }
            (M::WrappingAdd, Some(y), _) => self.wide_arithmetic(Add, x, y, false)?,
            (M::WrappingSub, Some(y), _) => self.wide_arithmetic(Sub, x, y, false)?,
            (M::WrappingMul, Some(y), _) => self.wide_arithmetic(Mul, x, y, false)?,
            (M::WrappingShl, Some(y), _) => self.wide_arithmetic(Shl, x, y, false)?,
            (M::WrappingShr, Some(y), _) => self.wide_arithmetic(Shr, x, y, false)?,
            (M::WrappingNeg, _, Some(zero)) => self.wide_arithmetic(Sub, zero, x, false)?,
            (M::Min | M::Max, Some(y), _) => {
                let [x, y] = [x, y].map(|it| self.keep("side", it));
                let [is_less, ..] = self.compare(Trait::Cmp, &x, &y)?;
                if name == M::Min { is_less.select(&x, &y) } else { is_less.select(&y, &x) }
            }
            _ => return self.unknown(name, "128 bits"),
        };
        Ok(Some(Value::Data(value)))
    }
}
