//! Operators, with Rust's checks.

use super::{Linked, Linker, numbers::complex, values::Value};
use crate::{
    ir::{self, Binary, Fact, Kind, Slot, Unary},
    program::{Expr, Op},
    types::{Overload, Scalar, Ty},
};

/// The bytes of some values of `ty`. Each differs from the first in one scalar or variant.
fn samples(ty: &Ty) -> Vec<Vec<u8>> {
    let varied = |mut first: Vec<u8>, parts: Vec<(&Ty, usize)>| {
        let parts: Vec<_> =
            parts.into_iter().map(|(ty, at)| (samples(ty), at..at + ty.size())).collect();
        parts.iter().for_each(|(own, range)| first[range.clone()].copy_from_slice(&own[0]));
        let mut all = vec![first];
        for (own, range) in &parts {
            for other in &own[1..] {
                all.push([&all[0][..range.start], other, &all[0][range.end..]].concat());
            }
        }
        all
    };
    let number = |value: i128, size: usize| {
        [&value.to_le_bytes()[..size], &vec![0; ty.size() - size]].concat()
    };
    match ty {
        Ty::Scalar(scalar) => vec![number(0, scalar.size()), number(1, scalar.size())],
        Ty::Array(element, len) => {
            varied(number(0, 0), (0..*len).map(|at| (&**element, at * element.size())).collect())
        }
        Ty::Enum(of) => (of.variants.iter())
            .flat_map(|it| {
                varied(
                    number(it.tag, of.tag.size()),
                    it.fields.iter().map(|field| &field.1).zip(of.offsets(it)).collect(),
                )
            })
            .collect(),
        _ => varied(number(0, 0), ty.fields().iter().map(|(_, ty, at)| (ty, *at)).collect()),
    }
}

/// Whether the host's `==` on `ty` behaves as a derived one, on values that differ in one scalar.
fn compares_field_by_field(ty: &Ty, equal: unsafe fn(*const u8, *const u8) -> bool) -> bool {
    if ty.align() > 16 {
        return false;
    }
    let word =
        |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte));
    let samples: Vec<Vec<u128>> =
        samples(ty).iter().map(|it| it.chunks(16).map(word).collect()).collect();
    let mut pairs =
        samples.iter().take(64).flat_map(|first| samples.iter().map(move |second| (first, second)));
    // SAFETY: each sample is an aligned, valid value of the type that `equal` compares.
    pairs.all(|(first, second)| unsafe { equal(first.as_ptr().cast(), second.as_ptr().cast()) } == (first == second))
}

/// Whether two values of one type are equal, field by field.
pub(super) fn equal(first: &Expr, second: &Expr) -> Expr {
    let all = |each: Vec<Expr>| each.iter().fold(Expr::bool(true), |all, one| all.and(one));
    match &first.ty {
        Ty::Scalar(_) => first.binary(Binary::Eq, second),
        Ty::Enum(of) => {
            let variants = of
                .variants
                .iter()
                .enumerate()
                .filter(|(_, variant)| !variant.fields.is_empty())
                .map(|(at, variant)| {
                    let fields = variant.fields.iter().enumerate().map(|(field, (_, ty))| {
                        let [a, b] = [first, second].map(|whole| {
                            Expr::new(Op::Payload(at, field), vec![whole.clone()], ty.clone())
                        });
                        equal(&a, &b)
                    });
                    first
                        .tag()
                        .binary(Binary::Ne, &Expr::integer(variant.tag, of.tag))
                        .binary(Binary::Or, &all(fields.collect()))
                });
            equal(&first.tag(), &second.tag()).and(&all(variants.collect()))
        }
        Ty::Array(_, len) => all((0..*len)
            .map(Expr::usize)
            .map(|at| equal(&first.element(&at), &second.element(&at)))
            .collect()),
        Ty::Option(_) => {
            let payloads = first
                .field(0)
                .negated()
                .binary(Binary::Or, &equal(&first.field(1), &second.field(1)));
            equal(&first.field(0), &second.field(0)).and(&payloads)
        }
        ty => all((0..ty.fields().len())
            .map(|at| equal(&first.field(at), &second.field(at)))
            .collect()),
    }
}

/// The routine that a struct among these types has for the operator trait `name`.
pub(super) fn overload(name: &str, types: &[Ty]) -> Option<ir::Describe> {
    let own = types.iter().find(|ty| ty.scalar().is_none())?;
    let Ty::Record(record) = own else { return None };
    let is_wanted = |(op, sides, _): &Overload| {
        *op == name
            && types
                .iter()
                .zip(sides)
                .all(|(ty, side)| side.map_or(ty == own, |it| ty.scalar() == Some(it)))
    };
    match record.operators.0?().into_iter().find(is_wanted)? {
        (.., Fact::Routine(describe)) => Some(describe),
        _ => None,
    }
}

impl<'a> Linker<'a> {
    fn implementation(&self, slot: Option<Slot>) -> Option<ir::Describe> {
        if let Some(Fact::Routine(describe)) = slot.map(|slot| self.fact(slot)) {
            Some(*describe)
        } else {
            None
        }
    }

    /// The routine that the types of these operands have for an operator in generic code.
    fn generic(&self, slot: Option<Slot>, name: &str, operands: &[&Value]) -> Option<ir::Describe> {
        matches!(self.fact(slot?), Fact::Generic).then_some(())?;
        let types: Vec<Ty> =
            operands.iter().map(|it| Some(it.data()?.ty.clone())).collect::<Option<_>>()?;
        overload(name, &types)
    }

    fn require_sum(&self, op: Binary, parts: &[ir::Expr; 2]) -> Linked<()> {
        let is_reduced = |part: &ir::Expr| matches!(part.root().kind, Kind::Accumulator(_));
        if !matches!(op, Binary::Add | Binary::Sub) && parts.iter().any(is_reduced) {
            return self.refuse(
                "a struct can only be summed in a `reduction`; reduce its fields one by one",
            );
        }
        Ok(())
    }

    pub(super) fn operator(&mut self, kind: &'a Kind) -> Linked {
        match kind {
            Kind::Unary(_, operand, slot) if let Some(routine) = self.implementation(*slot) => {
                self.inline(routine, [&**operand])
            }
            Kind::Binary(op, parts, slot) | Kind::Compound(op, parts, slot)
                if let Some(routine) = self.implementation(*slot) =>
            {
                self.require_sum(*op, parts)?;
                let value = self.inline(routine, &parts[..])?;
                if *op == Binary::Ne {
                    Ok(Value::Data(self.data(&value)?.negated()))
                } else {
                    Ok(value)
                }
            }
            Kind::Unary(op, operand, slot) => {
                let value = self.eval(operand)?;
                if let Some(routine) = self.generic(*slot, &format!("{op:?}"), &[&value]) {
                    return self.enter(routine, vec![value]);
                }
                let operand = self.data(&value)?;
                self.require_number(&operand, if *op == Unary::Neg { "-" } else { "!" })?;
                Ok(Value::Data(if *op == Unary::Neg {
                    self.negative(operand)
                } else {
                    operand.negated()
                }))
            }
            Kind::Binary(op @ (Binary::And | Binary::Or), parts, _) => {
                let first = self.eval_data(&parts[0])?;
                let (second, decided) = (
                    |this: &mut Self| this.eval(&parts[1]),
                    |_: &mut Self| Ok(Value::Data(Expr::bool(*op == Binary::Or))),
                );
                if *op == Binary::And {
                    self.branch(first, second, decided)
                } else {
                    self.branch(first, decided, second)
                }
            }
            Kind::Binary(op, parts, slot) => {
                let (first, second) = self.pair(&parts[0], &parts[1])?;
                if let Some(routine) = self.generic(*slot, &format!("{op:?}"), &[&first, &second]) {
                    self.require_sum(*op, parts)?;
                    return self.enter(routine, vec![first, second]);
                }
                if let (Binary::Eq | Binary::Ne, None, Some(a), Some(b)) =
                    (op, first.data().and(second.data()), first.as_view(), second.as_view())
                {
                    let equal = self.equal_arrays(&a, &b)?;
                    return Ok(Value::Data(if *op == Binary::Eq {
                        equal
                    } else {
                        equal.negated()
                    }));
                }
                let (first, second) = (self.data(&first)?, self.data(&second)?);
                if matches!(op, Binary::Eq | Binary::Ne) && first.ty.scalar().is_none() {
                    let equal = self.equality(first, second, *slot)?;
                    return Ok(Value::Data(if *op == Binary::Eq {
                        equal
                    } else {
                        equal.negated()
                    }));
                }
                self.arithmetic(*op, first, second).map(Value::Data)
            }
            Kind::Compound(op, parts, slot) => {
                let (value, place) = self.value_and_target(parts)?;
                if let Some(routine) =
                    self.generic(*slot, &format!("{op:?}Assign"), &[&place, &value])
                {
                    self.require_sum(*op, parts)?;
                    let place = self.borrow(place, true)?;
                    return self.enter(routine, vec![place, value]);
                }
                let place = self.data(&place)?;
                if self.is_atomic(*op, &place) {
                    return self.indirect_atomic(*op, place, self.data(&value)?);
                }
                let place = if place.size > 24 && place.is_place() {
                    self.pin(&place, true)
                } else {
                    place
                };
                let value = self.arithmetic(*op, place.clone(), self.data(&value)?)?;
                self.assign(place, value).map(|()| Value::UNIT)
            }
            Kind::Atomic { op, operands, fetch } => {
                let (value, place) = self.value_and_target(operands)?;
                let place = self.data(&place)?;
                self.note_atomic(&place);
                self.atomic(*op, place, self.data(&value)?, *fetch)
            }
            _ => unreachable!("not an operator"),
        }
    }

    fn require_number(&self, operand: &Expr, symbol: &str) -> Linked<()> {
        match operand.ty {
            Ty::Scalar(_) | Ty::Complex(_) => Ok(()),
            _ => self.refuse(format!(
                "a kernel has no `{symbol}` for `{}`; mark the operator's impl `#[offload(routine)]` and use it where the type is not generic, or work with the fields",
                operand.ty
            )),
        }
    }

    pub(super) fn equality(
        &mut self,
        first: Expr,
        second: Expr,
        slot: Option<Slot>,
    ) -> Linked<Expr> {
        let derived = match slot.map(|slot| self.fact(slot)) {
            Some(Fact::Equality(equal)) => compares_field_by_field(&first.ty, *equal),
            _ => false,
        };
        if first.ty != second.ty
            || !derived && first.ty.any(&|ty| matches!(ty, Ty::Record(_) | Ty::Enum(_)))
        {
            return self.refuse(format!("a kernel cannot tell what `==` does on `{}`; use `matches!`, compare the fields, or write the impl and mark it `#[offload(routine)]`", first.ty));
        }
        let [first, second] = [first, second]
            .map(|side| if side.is_place() { side } else { self.keep("side", side) });
        Ok(equal(&first, &second))
    }

    pub(super) fn negative(&mut self, operand: Expr) -> Expr {
        if matches!(operand.ty, Ty::Complex(part) if part.is_integer()) {
            let whole = self.keep("operand", operand);
            return complex(self.negative(whole.field(0)), self.negative(whole.field(1)));
        }
        if !(self.debug() && operand.scalar().is_signed()) {
            return operand.unary(Unary::Neg);
        }
        let operand = self.share("operand", operand);
        self.check(
            operand.like(0.0).fits(Binary::Sub, &operand),
            "attempt to negate with overflow",
            &[],
        );
        operand.unary(Unary::Neg)
    }

    /// Checks a division as Rust does in every profile.
    pub(super) fn check_division(&mut self, op: Binary, dividend: &Expr, divisor: &Expr) {
        let (by_zero, overflow) = match op {
            Binary::Div => ("attempt to divide by zero", "attempt to divide with overflow"),
            _ => (
                "attempt to calculate the remainder with a divisor of zero",
                "attempt to calculate the remainder with overflow",
            ),
        };
        self.check(divisor.binary(Binary::Ne, &divisor.like(0.0)), by_zero, &[]);
        if dividend.scalar().is_signed() {
            self.check(Self::quotient_fits(dividend, divisor), overflow, &[]);
        }
    }

    pub(super) fn quotient_fits(dividend: &Expr, divisor: &Expr) -> Expr {
        let scalar = dividend.scalar();
        if !scalar.is_signed() {
            return Expr::bool(true);
        }
        divisor.binary(Binary::Ne, &divisor.like(-1.0)).binary(
            Binary::Or,
            &dividend.binary(Binary::Ne, &Expr::integer(scalar.range().0, scalar)),
        )
    }

    pub(super) fn arithmetic(&mut self, op: Binary, first: Expr, second: Expr) -> Linked<Expr> {
        use Binary::*;
        if op.is_comparison() && matches!(&first.ty, Ty::Tuple(_)) {
            return self.lexicographic(op, first, second);
        }
        self.require_number(&first, op.symbol())?;
        self.require_number(&second, op.symbol())?;
        let scalar = first.scalar();
        if op == Rem && [&first, &second].iter().any(|side| matches!(side.ty, Ty::Complex(_))) {
            return self.refuse("a kernel has no `%` for complex numbers");
        }
        if scalar.is_integer()
            && [&first, &second].iter().any(|side| matches!(side.ty, Ty::Complex(_)))
        {
            return self.complex_integers(op, first, second);
        }
        // A literal in the subscript of a user's `Index` has the type of what stands beside it.
        if scalar.is_integer() && first.ty != second.ty && !matches!(op, Shl | Shr) {
            let own = if scalar == Scalar::Usize { second.scalar() } else { scalar };
            return self.arithmetic(op, first.cast(own), second.cast(own));
        }
        let checked = scalar.is_integer()
            && (matches!(op, Div | Rem)
                || self.debug() && matches!(op, Add | Sub | Mul | Shl | Shr));
        if !checked {
            return Ok(self.wrapping(first.binary(op, &second)));
        }
        let (first, second) = (self.share("left", first), self.share("right", second));
        let verb = [
            (Add, "add"),
            (Sub, "subtract"),
            (Mul, "multiply"),
            (Shl, "shift left"),
            (Shr, "shift right"),
        ];
        let message = verb
            .iter()
            .find(|pair| pair.0 == op)
            .map(|(_, verb)| format!("attempt to {verb} with overflow"));
        match (op, message) {
            (Shl | Shr, Some(message)) => self.check(
                second
                    .cast(Scalar::U64)
                    .binary(Lt, &Expr::integer(scalar.bits().into(), Scalar::U64)),
                &message,
                &[],
            ),
            (_, Some(message)) => self.check(first.fits(op, &second), &message, &[]),
            (_, None) => self.check_division(op, &first, &second),
        }
        Ok(first.binary(op, &second))
    }

    /// Arithmetic on the parts, each with its own checks.
    fn complex_integers(&mut self, op: Binary, first: Expr, second: Expr) -> Linked<Expr> {
        use Binary::*;
        if op == Div && second.ty.scalar().is_none() {
            return self.refuse("a kernel cannot divide by a complex integer");
        }
        let [[a, b], [c, d]] = [first, second].map(|side| match self.keep("operand", side) {
            real if real.ty.scalar().is_some() => [real.clone(), real.like(0.0)],
            whole => [whole.field(0), whole.field(1)],
        });
        let (re, im) = match op {
            Mul => {
                let [ac, bd, ad, bc] = [(&a, &c), (&b, &d), (&a, &d), (&b, &c)]
                    .map(|(x, y)| self.arithmetic(Mul, x.clone(), y.clone()));
                (self.arithmetic(Sub, ac?, bd?)?, self.arithmetic(Add, ad?, bc?)?)
            }
            _ => (
                self.arithmetic(op, a, c.clone())?,
                self.arithmetic(op, b, if op == Div { c } else { d })?,
            ),
        };
        Ok(complex(re, im))
    }

    fn lexicographic(&mut self, op: Binary, first: Expr, second: Expr) -> Linked<Expr> {
        let (first, second) = (self.keep("left", first), self.keep("right", second));
        (0..first.ty.fields().len()).rev().try_fold(
            Expr::bool(matches!(op, Binary::Le | Binary::Ge)),
            |rest, at| {
                let (a, b) = (first.field(at), second.field(at));
                Ok(equal(&a, &b).select(&rest, &self.arithmetic(op, a, b)?))
            },
        )
    }
}
