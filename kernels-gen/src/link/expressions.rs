//! Evaluates an expression of the IR.

use super::{
    Linked, Linker, REPORTED_VALUES, Stop,
    values::{Store, Value, View},
    wide,
};
use crate::{
    ir::{self, Fact, Kind, Passing, Typed},
    program::{Expr, Op, Origin, Stmt, any_stmt},
    types::{Scalar, Ty},
};
use std::sync::Arc;

/// The most bytes of one `const`, which becomes part of the kernel's text.
const LARGEST_CONSTANT: usize = 1 << 20;

impl<'a> Linker<'a> {
    pub(super) fn eval(&mut self, expr: &'a ir::Expr) -> Linked {
        let line = self
            .current()
            .unit
            .lines
            .get(expr.at)
            .copied()
            .filter(|_| !matches!(expr.kind, Kind::Unit));
        let outer = std::mem::replace(&mut self.line, line.unwrap_or_default());
        let value = match self.updated_reduction(expr) {
            Some(reduced) => self.regroupable(expr, reduced),
            None => self.kind(&expr.kind),
        };
        self.line = outer;
        Ok(self.detached(expr, value?))
    }

    pub(super) fn eval_data(&mut self, expr: &'a ir::Expr) -> Linked<Expr> {
        let value = self.eval(expr)?;
        self.data(&value)
    }

    /// Evaluates from left to right, so that a store in a later operand leaves earlier ones alone.
    pub(super) fn operands(
        &mut self,
        exprs: impl IntoIterator<Item = &'a ir::Expr>,
        passing: &[Passing],
    ) -> Linked<Vec<Value>> {
        let mut values: Vec<Value> = Vec::new();
        for (at, expr) in exprs.into_iter().enumerate() {
            let (stmts, value) = self.apart(|this| match passing.get(at) {
                None | Some(Passing::Value) => this.eval(expr),
                Some(passing) => this.borrowed(expr, *passing == Passing::Mutable),
            })?;
            if any_stmt(&stmts, &|stmt| {
                stmt.target().is_some_and(|place| !self.is_declared_in(place, &stmts))
            }) {
                values = values
                    .into_iter()
                    .map(|value| self.settle("before", value))
                    .collect::<Linked<_>>()?;
            }
            self.block.extend(stmts);
            values.push(value.ok_or(Stop::Diverged)?);
        }
        Ok(values)
    }

    fn is_declared_in(&self, place: &Expr, stmts: &[Stmt]) -> bool {
        let first = stmts
            .iter()
            .find_map(|stmt| if let Stmt::Let(var, _) = stmt { Some(*var) } else { None });
        place.root().as_var().zip(first).is_some_and(|(var, first)| var >= first)
    }

    pub(super) fn pair(
        &mut self,
        first: &'a ir::Expr,
        second: &'a ir::Expr,
    ) -> Linked<(Value, Value)> {
        let mut values = self.operands([first, second], &[])?;
        let second = values.remove(1);
        Ok((values.remove(0), second))
    }

    /// Evaluates both sides of `place op= value`. Only between built-in scalars does the right come first.
    pub(super) fn compound_operands(
        &mut self,
        parts @ [place, value]: &'a [ir::Expr; 2],
        callee: Option<ir::Slot>,
    ) -> Linked<(Value, Value)> {
        if callee.is_none_or(|slot| matches!(self.fact(slot), Fact::Primitive)) {
            return self.value_and_target(parts);
        }
        let mut place = self.aimed_at(place, true, |this| this.eval(place))?;
        let first_var = self.program.vars.len();
        let (stmts, value) = self.apart(|this| this.eval(value))?;
        if let (true, Value::Data(it)) = (self.has_effects(&stmts, first_var, &[]), &place) {
            place = Value::Data(self.pin(it, true));
        }
        self.block.extend(stmts);
        Ok((value.ok_or(Stop::Diverged)?, place))
    }

    /// Evaluates the right side of an assignment, and then its left.
    pub(super) fn value_and_target(
        &mut self,
        [place, value]: &'a [ir::Expr; 2],
    ) -> Linked<(Value, Value)> {
        self.aimed_at(place, true, |this| this.pair(value, place))
    }

    fn scalar(&self, typed: Typed) -> Linked<Scalar> {
        match typed {
            Typed::Known(scalar) => Ok(scalar),
            Typed::Subscript => Ok(self.subscript_literals),
            Typed::Asked(slot) => self
                .ty(slot)?
                .scalar()
                .map_or_else(|| self.refuse("a kernel can cast only to a number"), Ok),
        }
    }

    pub(super) fn float(&self, digits: &str, scalar: Scalar) -> Linked<Expr> {
        let bits = match scalar {
            Scalar::F32 => digits.parse::<f32>().map(|value| value.to_bits().into()),
            _ => digits.parse::<f64>().map(f64::to_bits),
        };
        let scalar = if scalar.is_float() { scalar } else { Scalar::F64 };
        bits.map_or_else(
            |_| self.refuse(format!("`{digits}` is not a number")),
            |bits| Ok(Expr::integer(bits.into(), scalar)),
        )
    }

    pub(super) fn kind(&mut self, kind: &'a Kind) -> Linked {
        let data = match kind {
            Kind::Unit => return Ok(Value::UNIT),
            Kind::Bool(value) => Expr::bool(*value),
            Kind::DebugAssertions => Expr::bool(self.profile().debug_assertions),
            Kind::Integer(value, typed) if let Some(ty) = self.wide_ty(*typed) => {
                wide::constant(*value, &ty)
            }
            Kind::Integer(value, typed) => Expr::integer(
                *value,
                Some(self.scalar(*typed)?).filter(|it| !it.is_float()).unwrap_or(Scalar::I32),
            ),
            Kind::Float(digits, typed) => self.float(digits, self.scalar(*typed)?)?,
            Kind::Constant(name, slot) => self.constant(name, *slot)?,
            Kind::Local(local) => match &self.frames[self.frame].locals[*local] {
                Some(Value::Deferred(var)) if self.program.vars[*var].ty.size() > 0 => {
                    self.program.var(*var)
                }
                Some(value) => return Ok(value.clone()),
                None => return self.refuse("this variable has no value here"),
            },
            Kind::Capture(at) => return self.held(self.captures[*at].clone()),
            Kind::Accumulator(at) => return Ok(self.accumulator(*at)),
            Kind::Unary(..) | Kind::Binary(..) | Kind::Compound(..) | Kind::Atomic { .. } => {
                return self.operator(kind);
            }
            Kind::Assign(parts) if self.adds_in_place(parts) => {
                return self.add_in_place(&parts[1]);
            }
            Kind::Assign(parts) => {
                let (value, place) = self.value_and_target(parts)?;
                return self.store(&place, value).map(|()| Value::UNIT);
            }
            Kind::Push(at, value) => {
                let value = self.eval_data(value)?;
                self.emit(Stmt::Push(*at, self.program.appends[*at].pushes, value));
                self.program.appends[*at].pushes += 1;
                return Ok(Value::UNIT);
            }
            Kind::Cast(value, to) => match self.eval_data(value)? {
                value if let Some(ty) = self.wide_ty(*to) => self.widened(value, &ty)?,
                value if value.ty.is_wide() => self.narrowed(value, self.scalar(*to)?)?,
                value if matches!(value.ty, Ty::Enum(_)) => value.tag().cast(self.scalar(*to)?),
                value if value.ty.scalar().is_some() => value.cast(self.scalar(*to)?),
                value => return self.refuse(format!("a kernel cannot cast a `{}`", value.ty)),
            },
            Kind::Borrow(place, mutable) => return self.borrowed(place, *mutable),
            Kind::Deref(pointer) => return self.dereference(pointer),
            Kind::Field(base, name) => return self.field(base, name),
            Kind::Index(parts) => return self.subscript(parts),
            Kind::Range { start, end, inclusive } => {
                let bounds = self.operands(start.iter().chain(end).map(|bound| &**bound), &[])?;
                let mut bounds = bounds.iter().map(|bound| self.data(bound));
                let start = start.as_ref().and_then(|_| bounds.next()).transpose()?;
                let end = bounds.next().transpose()?;
                if start.iter().chain(&end).any(|it| it.ty.is_wide()) {
                    return self.refuse("a kernel has ranges only of up to 64 bits");
                }
                return Ok(Value::Range(start, end, *inclusive));
            }
            Kind::Tuple(items) => return Ok(Value::Tuple(self.operands(items, &[])?)),
            Kind::Array(items) => {
                let items = self.operands(items, &[])?;
                if items.is_empty() || !items.iter().all(Value::is_plain) {
                    let len = Expr::usize(items.len());
                    let items = items.into_iter().map(|item| self.settle("item", item));
                    return Ok(Value::View(View::of(
                        Store::List(items.collect::<Linked<_>>()?),
                        len,
                    )));
                }
                let items: Vec<Expr> =
                    items.iter().map(|item| self.data(item)).collect::<Linked<_>>()?;
                let ty = Ty::Array(Arc::new(items[0].ty.clone()), items.len());
                Expr::new(Op::Aggregate, items, ty)
            }
            Kind::Repeat(parts) => {
                let (value, len) = (self.eval_data(&parts[0])?, self.eval_data(&parts[1])?);
                let ty = Ty::Array(
                    Arc::new(value.ty.clone()),
                    len.constant().unwrap_or_default() as usize,
                );
                if value.op == Op::Const(0) || value.op == Op::Zero {
                    Expr::zero(ty)
                } else {
                    Expr::new(Op::Repeat, vec![value], ty)
                }
            }
            Kind::Scratch(parts) => {
                let (value, len) = self.pair(&parts[0], &parts[1])?;
                return self.scratch(&value, &len);
            }
            Kind::Construct { ty, path, fields, rest } => {
                return self.construct(*ty, path, fields, rest.as_deref());
            }
            Kind::Call { name, method, callee, args } => {
                return self.call(name, *method, *callee, args);
            }
            Kind::Closure(parameters, body) => return Ok(self.closure(parameters, body)),
            Kind::Value(operand, op) => self.term(operand, *op)?,
            Kind::Attempt(parts, error) => return self.attempt(parts, *error),
            Kind::Choice(of, code) => return self.choice(*of, code),
            Kind::PassedOver(path) => return self.passed_over(path),
            Kind::State(state) => {
                let state = self.eval(state)?.data().and_then(|it| it.as_var());
                self.states.extend(state);
                return Ok(Value::UNIT);
            }
            Kind::Compete(of, key) => return self.compete(*of, key),
            Kind::Moved(closure) => return self.moving_closure(closure),
            Kind::CallClosure(local, args) => {
                let (closure, args) =
                    (self.frames[self.frame].locals[*local].clone(), self.operands(args, &[])?);
                return self.apply(&closure.unwrap_or(Value::UNIT), args);
            }
            Kind::Assert { condition, pieces, args } => {
                return self.assert(condition, pieces, args);
            }
            _ => return self.control(kind),
        };
        Ok(Value::Data(data))
    }

    pub(super) fn member(&self, base: &Value, name: &str) -> Linked {
        let found = match base {
            Value::Struct(fields) => {
                fields.iter().find(|(field, _)| *field == name).map(|(_, value)| value.clone())
            }
            Value::Tuple(items) => name.parse().ok().and_then(|at: usize| items.get(at).cloned()),
            Value::Range(start, end, _) => {
                if name == "start" { start.clone() } else { end.clone() }.map(Value::Data)
            }
            _ => {
                let at = self.data(base)?.ty.fields().iter().position(|(field, ..)| field == name);
                at.and_then(|at| base.project(&|whole| whole.field(at)))
            }
        };
        found.map_or_else(|| self.refuse(format!("a kernel cannot reach the field `{name}`")), Ok)
    }

    /// The value whose bytes on the host these are.
    fn decode(&mut self, ty: &Ty, bytes: &[u8]) -> Expr {
        let parts = match ty {
            Ty::Scalar(scalar) => return Expr::integer(scalar.read(bytes), *scalar),
            Ty::Enum(of) => {
                let at = of.variant_of(bytes).unwrap_or_default();
                let fields = of.variants[at].fields.iter().zip(of.variants[at].offsets.clone());
                let fields =
                    fields.map(|((_, ty), offset)| self.decode(ty, &bytes[offset..])).collect();
                return self.variant(ty, at, fields);
            }
            Ty::Array(element, len) => {
                (0..*len).map(|at| self.decode(element, &bytes[at * element.size()..])).collect()
            }
            _ => ty
                .fields()
                .iter()
                .map(|(_, ty, offset)| self.decode(ty, &bytes[*offset..]))
                .collect(),
        };
        Expr::new(Op::Aggregate, parts, ty.clone())
    }

    pub(super) fn constant(&mut self, name: &str, slot: ir::Slot) -> Linked<Expr> {
        let (ty, bytes) = match self.fact(slot) {
            Fact::Constant(ty, bytes) if bytes.len() <= LARGEST_CONSTANT => (ty, bytes),
            Fact::Refused(reason) => return self.refuse(format!("`{name}` {reason}")),
            _ => return self.refuse(format!("`{name}` has more than {LARGEST_CONSTANT} bytes; bind it to a variable before the loop, which is then copied like any array")),
        };
        let value = self.decode(ty, bytes);
        if !matches!(ty, Ty::Array(_, 1..))
            || ty.any(&|ty| matches!(ty, Ty::Enum(of) if !of.is_plain()))
        {
            return Ok(value);
        }
        let origin = Origin::Constant(value);
        let var = self.program.vars.iter().position(|known| known.origin == origin).unwrap_or_else(
            || {
                let var = self.program.add_var(name, ty.clone(), false);
                self.program.vars[var].origin = origin;
                var
            },
        );
        Ok(self.program.var(var))
    }

    fn assert(
        &mut self,
        condition: &'a ir::Expr,
        written: &[String],
        args: &'a [ir::Expr],
    ) -> Linked {
        let holds = self.eval_data(condition)?;
        let (mut pieces, mut values) = (vec![written[0].clone()], Vec::new());
        // The arguments are evaluated only on failure.
        let (mut failure, _) =
            self.apart(|this| {
                for (arg, piece) in args.iter().zip(&written[1..]) {
                    match this.eval(arg)?.data().filter(|value| {
                        value.ty.scalar().is_some() && values.len() < REPORTED_VALUES
                    }) {
                        Some(value) => {
                            values.push(value);
                            pieces.push(piece.clone());
                        }
                        None => pieces
                            .last_mut()
                            .into_iter()
                            .for_each(|last| *last += &format!("..{piece}")),
                    }
                }
                Ok(())
            })?;
        if failure.is_empty() {
            self.check_with(holds.clone(), pieces, values);
        } else {
            self.within(&mut failure, |this| this.check_with(Expr::bool(false), pieces, values));
            self.emit(Stmt::If(holds.negated(), failure, Vec::new()));
        }
        if holds.constant() == Some(0) { Err(Stop::Diverged) } else { Ok(Value::UNIT) }
    }
}
