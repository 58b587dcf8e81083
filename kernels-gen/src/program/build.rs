//! Short ways for the passes to write expressions and statements.

use super::{Access, Array, ArrayId, Expr, For, Home, Label, Op, Program, Stmt, VarId, each_stmt};
use crate::{
    builtins::Intrinsic,
    ir::{Binary, Reduce},
    types::{Scalar, Ty},
};

impl Expr {
    pub(crate) fn u32(value: u32) -> Self {
        Self::integer(value.into(), Scalar::U32)
    }

    /// An integer constant of its own type.
    pub(crate) fn constant_like(&self, value: impl Into<i128>) -> Self {
        Self::integer(value.into(), self.scalar())
    }

    pub(crate) fn times_by(&self, factor: u32) -> Self {
        self.times(&self.constant_like(factor))
    }

    pub(crate) fn over(&self, divisor: u32) -> Self {
        self.binary(Binary::Div, &self.constant_like(divisor))
    }

    pub(crate) fn modulo(&self, divisor: u32) -> Self {
        self.binary(Binary::Rem, &self.constant_like(divisor))
    }

    pub(crate) fn below(&self, other: &Expr) -> Self {
        self.binary(Binary::Lt, other)
    }

    pub(crate) fn is(&self, value: u32) -> Self {
        self.binary(Binary::Eq, &self.constant_like(value))
    }

    /// Itself with each of the first expressions of `pairs` replaced by the second.
    pub(crate) fn substitute(&self, pairs: &[(Expr, Expr)]) -> Self {
        // A variable is the same whether or not a pass has since made it mutable.
        let is_same = |a: &Expr, b: &Expr| (&a.op, &a.args, &a.ty) == (&b.op, &b.args, &b.ty);
        self.replace(&|part| pairs.iter().find(|it| is_same(&it.0, part)).map(|it| it.1.clone()))
    }

    /// The number that changes nothing in a reduction by `op`. For a sum of floats that is negative zero.
    pub(crate) fn identity(op: Reduce, number: &Ty) -> Self {
        let parts = if op == Reduce::Product { [1.0, 0.0] } else { [-0.0; 2] };
        match (number, op) {
            (Ty::Complex(part), _) => Self::new(
                Op::Aggregate,
                parts.map(|it| Self::number(it, *part)).into(),
                number.clone(),
            ),
            (Ty::Scalar(it), Reduce::Min) if it.is_integer() => Self::integer(it.range().1, *it),
            (Ty::Scalar(it), Reduce::Max) if it.is_integer() => Self::integer(it.range().0, *it),
            (Ty::Scalar(it), Reduce::And) => {
                Self::integer(if *it == Scalar::Bool { 1 } else { -1 }, *it)
            }
            (Ty::Scalar(it), Reduce::Compared(rule)) => Self::number(rule.identity(), *it),
            (Ty::Scalar(it), Reduce::Min) => Self::number(f64::INFINITY, *it),
            (Ty::Scalar(it), Reduce::Max) => Self::number(f64::NEG_INFINITY, *it),
            (Ty::Scalar(it), _) => Self::number(parts[0], *it),
            (other, _) => unreachable!("`{other}` is not a number"),
        }
    }
}

impl Reduce {
    /// The reduction that updates by this operator make, if they make one.
    pub(crate) fn of_update(op: Binary) -> Option<Self> {
        Some(match op {
            Binary::Add | Binary::Sub => Self::Sum,
            Binary::Mul => Self::Product,
            Binary::Min => Self::Min,
            Binary::Max => Self::Max,
            Binary::BitAnd => Self::And,
            Binary::BitOr => Self::Or,
            Binary::BitXor => Self::Xor,
            _ => return None,
        })
    }
}

impl Stmt {
    /// `if holds { then }`.
    pub(crate) fn when(holds: Expr, then: impl Into<Vec<Stmt>>) -> Self {
        Self::If(holds, then.into(), Vec::new())
    }

    /// Goes on with the next step of `label`, unless `holds`.
    pub(crate) fn require(holds: &Expr, label: Label) -> Self {
        Self::when(holds.negated(), [Self::Continue(label)])
    }

    pub(crate) fn set(place: &Expr, value: Expr) -> Self {
        Self::Assign(place.clone(), value)
    }
}

impl For {
    /// A loop in steps of 1 that one thread runs.
    pub fn new(label: Label, var: VarId, [start, end]: [Expr; 2], body: Vec<Stmt>) -> Self {
        Self { label, var, start, end, step: None, body, vector: None, unroll: None }
    }

    /// How many steps it makes, as a `usize`.
    pub(crate) fn steps(&self) -> Expr {
        match (self.start.constant(), self.end.constant()) {
            (Some(start), Some(end)) => Expr::integer((end - start).max(0), Scalar::Usize),
            (Some(0), _) if !self.end.scalar().is_signed() => self.end.cast(Scalar::Usize),
            _ => {
                Expr::call(Intrinsic::Count, vec![self.start.clone(), self.end.clone()], Ty::USIZE)
            }
        }
    }

    /// Declares its variable for the step with this number.
    pub(crate) fn declare_at(&self, step: &Expr) -> Stmt {
        Stmt::Let(self.var, Some(self.start.plus(&step.cast(self.start.scalar()))))
    }

    pub(crate) fn by(self, step: Expr) -> Self {
        Self { step: Some(step), ..self }
    }

    pub(crate) fn unrolled(self, steps: u32) -> Self {
        Self { unroll: Some(steps.into()), ..self }
    }
}

impl From<For> for Stmt {
    fn from(it: For) -> Self {
        Self::For(Box::new(it))
    }
}

impl Program {
    /// Finds the highest label, so that [`Self::fresh_label`] can go on from there.
    pub(crate) fn count_labels(&mut self) {
        self.last_label = self.nest.label;
        for block in self.nest.blocks() {
            each_stmt(block, &mut |stmt| {
                self.last_label = self.last_label.max(stmt.label().unwrap_or(0))
            });
        }
    }

    /// A label that nothing has yet.
    pub(crate) fn fresh_label(&mut self) -> Label {
        self.last_label += 1;
        self.last_label
    }

    /// Lets `edit` change the body and the rest of the program side by side.
    pub(crate) fn edit_body(&mut self, edit: impl FnOnce(&mut Self, &mut Vec<Stmt>)) {
        let mut body = std::mem::take(&mut self.nest.body);
        edit(self, &mut body);
        self.nest.body = body;
    }

    /// A new variable that nothing declares yet.
    pub(crate) fn fresh(&mut self, name: &str, ty: Ty) -> (VarId, Expr) {
        let var = self.add_var(name, ty, false);
        (var, self.var(var))
    }

    /// Declares a constant at the end of `out`.
    pub(crate) fn bind(&mut self, out: &mut Vec<Stmt>, name: &str, value: Expr) -> Expr {
        let var = self.add_var(name, value.ty.clone(), false);
        out.push(Stmt::Let(var, Some(value)));
        self.var(var)
    }

    /// Declares a variable at the end of `out`.
    pub(crate) fn bind_mut(&mut self, out: &mut Vec<Stmt>, name: &str, value: Expr) -> Expr {
        let var = self.add_var(name, value.ty.clone(), true);
        out.push(Stmt::Let(var, Some(value)));
        self.var(var)
    }

    /// Declares an array with no initial value at the end of `out`.
    pub(crate) fn bind_array(
        &mut self,
        out: &mut Vec<Stmt>,
        name: &str,
        element: &Ty,
        len: u32,
    ) -> Expr {
        let var = self.add_var(name, Ty::Array(element.clone().into(), len as usize), true);
        out.push(Stmt::Let(var, None));
        self.var(var)
    }

    /// A loop with a new variable, around what `body` makes of that.
    pub(crate) fn repeat(
        &mut self,
        name: &str,
        bounds: [Expr; 2],
        body: impl FnOnce(&mut Self, &Expr) -> Vec<Stmt>,
    ) -> For {
        let (var, index) = self.fresh(name, bounds[0].ty.clone());
        let body = body(self, &index);
        For::new(self.fresh_label(), var, bounds, body)
    }

    /// What `body` gives for each number in a value of type `ty`. It is told how to reach that number in any such value.
    pub(crate) fn each_number(&mut self, ty: &Ty, body: &NumberVisitor) -> Vec<Stmt> {
        match ty {
            Ty::Scalar(_) | Ty::Complex(_) => body(&Expr::clone),
            Ty::Array(element, len) => {
                let mut it = self.repeat("at", [0, *len as u32].map(Expr::u32), |program, at| {
                    program.each_number(element, &|part| body(&|whole| part(&whole.element(at))))
                });
                // So many fit no registers, and unrolling would only slow the compiler.
                it.unroll = (*len > 32).then_some(1);
                vec![it.into()]
            }
            _ => {
                let fields = ty.fields().into_iter().enumerate().filter(|(_, it)| it.1.size() > 0);
                let each = fields.map(|(at, (_, ty, _))| {
                    self.each_number(&ty, &|part| body(&|whole| part(&whole.field(at))))
                });
                each.flatten().collect()
            }
        }
    }

    /// Adds an array that the schedule brings, whose address is in `pointer`.
    pub(crate) fn add_implicit_array(
        &mut self,
        pointer: VarId,
        element: Ty,
        written: bool,
    ) -> ArrayId {
        self.arrays.push(Array {
            name: self.vars[pointer].name.clone(),
            element,
            home: Home::Implicit,
            pointer: Some(pointer),
            extents: Vec::new(),
            strides: Vec::new(),
            read: true,
            in_header: false,
            written,
            independent: false,
            required: false,
        });
        self.arrays.len() - 1
    }

    /// The element at an offset from the address of an array, which is in the variable `pointer`.
    pub(crate) fn element_at(&self, pointer: &Expr, offset: &Expr) -> Expr {
        let array = self.arrays.iter().position(|it| it.pointer == pointer.as_var());
        let array = array.expect("the variable holds an array's address");
        let access = Access { id: usize::MAX, array, entries: 0, rank: 1 };
        let args = vec![pointer.clone(), offset.clone(), Expr::usize(1)];
        Expr::new(Op::Load(access), args, self.arrays[array].element.clone())
    }
}

/// Makes the statements for one number, given the way from a whole value to that number.
pub(crate) type NumberVisitor<'a> = dyn Fn(&dyn Fn(&Expr) -> Expr) -> Vec<Stmt> + 'a;
