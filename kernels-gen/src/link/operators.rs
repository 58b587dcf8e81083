//! Operators, with Rust's checks.

use super::{Linked, Linker, enums, impls::overload, numbers::complex, values::Value, wide};
use crate::{
    ir::{self, Binary, Fact, Kind, Slot, Trait, Unary},
    program::Expr,
    types::{Scalar, Ty},
};

/// Whether two values of one type are equal, field by field.
pub(super) fn equal(first: &Expr, second: &Expr) -> Expr {
    let all = |each: Vec<Expr>| each.iter().fold(Expr::bool(true), |all, one| all.and(one));
    match &first.ty {
        Ty::Scalar(_) => first.binary(Binary::Eq, second),
        Ty::Enum(of) if of.is_plain() => equal(&first.tag(), &second.tag()),
        Ty::Enum(of) => (0..of.variants.len()).fold(Expr::bool(false), |any, at| {
            let both = enums::is_variant(first, at).and(&enums::is_variant(second, at));
            let fields = enums::payloads(first, at).into_iter().zip(enums::payloads(second, at));
            any.binary(Binary::Or, &both.and(&all(fields.map(|(a, b)| equal(&a, &b)).collect())))
        }),
        ty if ty.is_result() => {
            let [value, error] = [1, 2].map(|at| equal(&first.field(at), &second.field(at)));
            equal(&first.field(0), &second.field(0)).and(&first.field(0).select(&value, &error))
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

/// The panics of a division by zero, and of one that overflows.
pub(super) fn division_faults(op: Binary) -> [&'static str; 2] {
    match op {
        Binary::Div => ["attempt to divide by zero", "attempt to divide with overflow"],
        _ => [
            "attempt to calculate the remainder with a divisor of zero",
            "attempt to calculate the remainder with overflow",
        ],
    }
}

/// The panic of another operator that overflows.
pub(super) fn overflow_fault(op: Binary) -> Option<String> {
    use Binary::*;
    let verbs = [
        (Add, "add"),
        (Sub, "subtract"),
        (Mul, "multiply"),
        (Shl, "shift left"),
        (Shr, "shift right"),
    ];
    verbs.iter().find(|it| it.0 == op).map(|(_, verb)| format!("attempt to {verb} with overflow"))
}

impl<'a> Linker<'a> {
    pub(super) fn implementation(&self, slot: Option<Slot>) -> Option<ir::Describe> {
        if let Some(Fact::Routine(describe)) = slot.map(|slot| self.fact(slot)) {
            Some(*describe)
        } else {
            None
        }
    }

    fn is_by_type(&self, slot: Option<Slot>) -> bool {
        slot.is_none_or(|slot| matches!(self.fact(slot), Fact::ByType))
    }

    /// The routine that the types of these operands have for an operator that rustc could not resolve.
    pub(super) fn by_type(
        &self,
        slot: Option<Slot>,
        of: Trait,
        operands: &[&Value],
    ) -> Option<ir::Describe> {
        let borrows = slot.is_none() && operands.iter().any(|it| it.is_reference());
        (self.is_by_type(slot) && !borrows).then_some(())?;
        let types: Vec<Ty> =
            operands.iter().map(|it| Some(it.data()?.ty.clone())).collect::<Option<_>>()?;
        overload(of, &types)
    }

    fn comparison(
        &mut self,
        op: Binary,
        first: Value,
        second: Value,
        slot: Option<Slot>,
    ) -> Linked<Expr> {
        use Binary::*;
        let negated_if_ne = |equal: Expr| if op == Eq { equal } else { equal.negated() };
        if let (Eq | Ne, None, Some(a), Some(b)) =
            (op, first.data().and(second.data()), first.as_view(), second.as_view())
        {
            return self.equal_arrays(&a, &b).map(negated_if_ne);
        }
        let (first, second) = (self.data(&first)?, self.data(&second)?);
        let has_own =
            |test: &dyn Fn(&Ty) -> bool| first.ty.any(&|ty| ty.impls().is_some() && test(ty));
        if first.ty.scalar().is_some() && first.ty == second.ty {
            return Ok(first.binary(op, &second));
        }
        if !self.is_by_type(slot) && has_own(&|ty| !ty.is_wide())
            || op == Ne
                && has_own(&|ty| overload(Trait::Binary(Ne), std::slice::from_ref(ty)).is_some())
        {
            return self.refuse(format!(
                "a kernel cannot tell what `{}` does here; compare two `{}`s, or their fields",
                op.symbol(),
                first.ty
            ));
        }
        if matches!(op, Eq | Ne) {
            return self.equality(first, second).map(negated_if_ne);
        }
        let [less, equal, greater] = self.compare(Trait::PartialCmp, &first, &second)?;
        let strictly = if matches!(op, Lt | Le) { less } else { greater };
        Ok(if matches!(op, Le | Ge) { strictly.binary(Or, &equal) } else { strictly })
    }

    fn require_sum(&self, op: Binary, parts: &[ir::Expr; 2]) -> Linked<()> {
        let is_reduced = |part: &ir::Expr| matches!(part.root().kind, Kind::Accumulator(_));
        if !matches!(op, Binary::Add | Binary::Sub | Binary::Mul)
            && !op.is_comparison()
            && parts.iter().any(is_reduced)
        {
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
            Kind::Compound(op, parts, slot) if self.updates_atomic_struct(*op, &parts[0]) => {
                self.program.indirect_atomics = true;
                self.atomic_update(*op, parts, false, false, *slot)
            }
            Kind::Binary(op, parts, slot) | Kind::Compound(op, parts, slot)
                if let Some(routine) = self.implementation(*slot) =>
            {
                self.require_sum(*op, parts)?;
                let value = self.inline(routine, &parts[..])?;
                self.answer_of(*op, routine, value)
            }
            Kind::Unary(op, operand, slot) => {
                let value = self.eval(operand)?;
                if let Some(routine) = self.by_type(*slot, Trait::Unary(*op), &[&value]) {
                    return self.enter(routine, vec![value]);
                }
                if let Value::View(array) = &value {
                    return self.array_unary(*op, array);
                }
                let operand = self.data(&value)?;
                if operand.ty.is_wide() {
                    // `!x` is `-1 - x`.
                    let (from, is_checked) =
                        if *op == Unary::Neg { (0, self.checks_overflow()) } else { (-1, false) };
                    return self
                        .wide_arithmetic(
                            Binary::Sub,
                            wide::constant(from, &operand.ty),
                            operand,
                            is_checked,
                        )
                        .map(Value::Data);
                }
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
                if let Some(routine) = self.by_type(*slot, Trait::Binary(*op), &[&first, &second])
                    && *op != Binary::Eq
                {
                    self.require_sum(*op, parts)?;
                    return self.enter(routine, vec![first, second]);
                }
                if op.is_comparison() {
                    return self.comparison(*op, first, second, *slot).map(Value::Data);
                }
                if [&first, &second].iter().any(|side| matches!(side, Value::View(_))) {
                    return self.array_binary(*op, [first, second], *slot);
                }
                self.arithmetic(*op, self.data(&first)?, self.data(&second)?).map(Value::Data)
            }
            Kind::Compound(op, parts, slot) => {
                let (value, place) = self.compound_operands(parts, *slot)?;
                if let Some(routine) = self.by_type(*slot, Trait::Compound(*op), &[&place, &value])
                {
                    self.require_sum(*op, parts)?;
                    let place = self.borrow(place, true)?;
                    return self.enter(routine, vec![place, value]);
                }
                if let Value::View(array) = &place {
                    return self.array_compound(*op, array, &value);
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
            Kind::Atomic { op, operands, fetch, twice, callee } => {
                self.atomic_update(*op, operands, *fetch, *twice, *callee)
            }
            _ => unreachable!("not an operator"),
        }
    }

    /// What a comparison gives whose routine gave `value`. Only `==` and an `ne` are routines of their own.
    fn answer_of(&mut self, op: Binary, routine: ir::Describe, value: Value) -> Linked {
        use Binary::*;
        Ok(match op {
            Ne if self.instance(routine).unit.name == "eq" => {
                Value::Data(self.data(&value)?.negated())
            }
            Lt | Le | Gt | Ge => {
                let order = self.settle("order", value)?;
                let (is_ordered, order) = self.option(&order)?;
                let sign = self.data(&order)?.tag();
                Value::Data(is_ordered.and(&sign.binary(op, &sign.like(0.0))))
            }
            _ => value,
        })
    }

    pub(super) fn require_number(&self, operand: &Expr, symbol: &str) -> Linked<()> {
        match operand.ty {
            Ty::Scalar(_) | Ty::Complex(_) => Ok(()),
            _ => self.refuse(format!(
                "a kernel has no `{symbol}` for `{}`; mark the operator's impl `#[offload(routine)]` and use it where the type is not generic, or work with the fields",
                operand.ty
            )),
        }
    }

    pub(super) fn negative(&mut self, operand: Expr) -> Expr {
        if matches!(operand.ty, Ty::Complex(part) if part.is_integer()) {
            let whole = self.keep("operand", operand);
            return complex(self.negative(whole.field(0)), self.negative(whole.field(1)));
        }
        if !(self.checks_overflow() && operand.scalar().is_signed()) {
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
        let [by_zero, overflow] = division_faults(op);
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
        if first.ty.is_wide() || second.ty.is_wide() {
            return self.wide_arithmetic(op, first, second, self.checks_overflow());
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
        let checked = scalar.is_integer()
            && (matches!(op, Div | Rem)
                || self.checks_overflow() && matches!(op, Add | Sub | Mul | Shl | Shr));
        if !checked {
            return Ok(self.wrapping(first.binary(op, &second)));
        }
        let (first, second) = (self.share("left", first), self.share("right", second));
        match (op, overflow_fault(op)) {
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
}
