//! Operators, with Rust's checks.

use super::{Linked, Linker, values::Value};
use crate::{
    ir::{self, Binary, Fact, Kind, Slot, Unary},
    program::{Expr, Op, Stmt},
    types::{Scalar, Ty},
};

/// Whether the host's `==` on `ty` behaves as a derived one, on values that differ in one scalar.
fn compares_field_by_field(ty: &Ty, equal: unsafe fn(*const u8, *const u8) -> bool) -> bool {
    let blank = vec![0u128; ty.size().div_ceil(16)];
    let with = |offset: usize, size: usize, value: i128| {
        let mut bytes: Vec<u8> = blank.iter().flat_map(|word| word.to_le_bytes()).collect();
        bytes[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]);
        bytes
            .chunks(16)
            .map(|word| u128::from_le_bytes(word.try_into().unwrap_or_default()))
            .collect::<Vec<_>>()
    };
    let mut samples = Vec::new();
    match ty {
        Ty::Enum(of) if of.is_plain() => {
            samples.extend(of.variants.iter().map(|variant| with(0, of.size, variant.tag)))
        }
        _ if ty.zero_is_valid() && ty.align() <= 16 && !ty.holds_enum() => {
            samples.push(blank.clone());
            ty.for_each_scalar(0, &mut |offset, scalar| {
                samples.push(with(offset, scalar.size(), 1))
            });
        }
        _ => return false,
    }
    let pairs =
        samples.iter().take(64).flat_map(|first| samples.iter().map(move |second| (first, second)));
    // SAFETY: each sample is an aligned, valid value of the type that `equal` compares.
    pairs.into_iter().all(|(first, second)| unsafe { equal(first.as_ptr().cast(), second.as_ptr().cast()) } == (first == second))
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

impl<'a> Linker<'a> {
    fn implementation(&self, slot: Option<Slot>) -> Option<ir::Describe> {
        if let Some(Fact::Routine(describe)) = slot.map(|slot| self.fact(slot)) {
            Some(*describe)
        } else {
            None
        }
    }

    pub(super) fn operator(&mut self, kind: &'a Kind) -> Linked {
        match kind {
            Kind::Unary(_, operand, slot) if let Some(routine) = self.implementation(*slot) => {
                self.inline(routine, [&**operand])
            }
            Kind::Binary(op, parts, slot) | Kind::Compound(op, parts, slot)
                if let Some(routine) = self.implementation(*slot) =>
            {
                if !matches!(op, Binary::Add | Binary::Sub)
                    && parts.iter().any(|part| matches!(part.root().kind, Kind::Accumulator(_)))
                {
                    return self.refuse("a struct can only be summed in a `reduction`; reduce its fields one by one");
                }
                let value = self.inline(routine, &parts[..])?;
                if *op == Binary::Ne {
                    Ok(Value::Data(self.data(&value)?.negated()))
                } else {
                    Ok(value)
                }
            }
            Kind::Unary(op, operand, _) => {
                let operand = self.eval_data(operand)?;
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
            Kind::Compound(op, parts, _) => {
                let (value, place) = self.pair(&parts[1], &parts[0])?;
                let place = self.data(&place)?;
                let place = if place.size > 24 { self.pin(&place, true) } else { place };
                let value = self.arithmetic(*op, place.clone(), self.data(&value)?)?;
                self.assign(place, value).map(|()| Value::UNIT)
            }
            Kind::Atomic { op, operands, fetch } => {
                let (value, place) = self.pair(&operands[1], &operands[0])?;
                self.atomic(*op, self.data(&place)?, self.data(&value)?, *fetch)
            }
            _ => unreachable!("not an operator"),
        }
    }

    fn require_number(&self, operand: &Expr, symbol: &str) -> Linked<()> {
        match operand.ty {
            Ty::Scalar(_) | Ty::Complex(Scalar::F32 | Scalar::F64) => Ok(()),
            _ => self.refuse(format!(
                "a kernel has no `{symbol}` for `{}`; mark the operator's impl `#[offload(routine)]` and use it where the type is not generic, or work with the fields",
                operand.ty
            )),
        }
    }

    fn equality(&mut self, first: Expr, second: Expr, slot: Option<Slot>) -> Linked<Expr> {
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
        if [scalar, second.scalar()].contains(&Scalar::I128) {
            return Ok(first.cast(Scalar::I128).binary(op, &second.cast(Scalar::I128)));
        }
        // A partial result may leave the range that the serial loop stays in.
        let partial = (scalar.is_signed() || op == Sub)
            && [&first, &second].iter().any(|side| self.is_partial(side));
        let checked = scalar.is_integer()
            && (matches!(op, Div | Rem)
                || self.debug() && !partial && matches!(op, Add | Sub | Mul | Shl | Shr));
        if !checked {
            return Ok(first.binary(op, &second));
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

    fn atomic(&mut self, op: Binary, place: Expr, value: Expr, fetch: bool) -> Linked {
        self.write(&place)?;
        if let (Ty::Complex(_), true, false) = (&place.ty, value.ty == place.ty, fetch) {
            let (place, value) = (self.pin(&place, true), self.keep("update", value));
            (0..2).try_for_each(|part| {
                self.atomic(op, place.field(part), value.field(part), false).map(drop)
            })?;
            return Ok(Value::UNIT);
        }
        let Some(scalar) = place.ty.scalar() else {
            return self.refuse(format!(
                "a `{}` cannot be updated atomically; update its fields one by one",
                place.ty
            ));
        };
        let checked =
            self.debug() && scalar.is_integer() && matches!(op, Binary::Add | Binary::Sub);
        let value = if checked { self.keep("update", value) } else { value };
        let old = (fetch || checked).then(|| self.program.add_var("old", place.ty.clone(), false));
        self.emit(Stmt::Atomic { op, place, value: value.clone(), old });
        let old = old.map(|old| self.program.var(old));
        if let Some(old) = old.as_ref().filter(|_| checked) {
            let verb = if op == Binary::Add { "add" } else { "subtract" };
            self.check(old.fits(op, &value), &format!("attempt to {verb} with overflow"), &[]);
        }
        Ok(old.filter(|_| fetch).map_or(Value::UNIT, Value::Data))
    }
}
