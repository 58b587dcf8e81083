//! Typed, pure expressions. Their constructors fold what is constant.

use super::{ArrayId, Primitive, Var, VarId};
use crate::{
    builtins::Intrinsic,
    ir::{Binary, Unary},
    types::{Scalar, Ty},
};
use std::{ops::Deref, sync::Arc};

#[derive(Clone, Debug, PartialEq)]
pub struct Expr(Arc<Node>);

#[derive(Debug, PartialEq)]
pub struct Node {
    pub op: Op,
    pub args: Vec<Expr>,
    pub ty: Ty,
    /// The number of nodes in it.
    pub size: usize,
    /// Whether no statement can change its value.
    pub stable: bool,
}

impl Deref for Expr {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// A number, the bits of a float, or the tag of an enum without fields.
    Const(i128),
    /// The value whose bytes are all zero.
    Zero,
    Var(VarId),
    Unary(Unary),
    /// Integer arithmetic wraps; a shift takes its amount modulo the width.
    Binary(Binary),
    /// Whether the integer operation does not overflow.
    Fits(Binary),
    Cast,
    /// Evaluates only the side that its condition picks.
    Select,
    /// A function of the prelude or of C's library.
    Call(Intrinsic),
    Field(usize),
    Element,
    Aggregate,
    Repeat,
    Tag,
    /// A field of an enum: the variant, and the field within it.
    Payload(usize, usize),
    /// An element in memory. The arguments are the base address, the subscripts of the table
    /// entries that lead to the array, its own subscripts, and its strides.
    Load(Access),
    Primitive(Primitive),
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub id: usize,
    pub array: ArrayId,
    pub entries: usize,
    pub rank: usize,
}

/// Two loads of one element are equal wherever they stand in the source.
impl PartialEq for Access {
    fn eq(&self, other: &Self) -> bool {
        self.array == other.array
    }
}

/// The exact result of an integer operation, before it wraps.
pub fn fold(op: Binary, scalar: Scalar, a: i128, b: i128) -> Option<i128> {
    let amount = || b.rem_euclid(scalar.bits().into()) as u32;
    Some(match op {
        Binary::Add => a.checked_add(b)?,
        Binary::Sub => a.checked_sub(b)?,
        Binary::Mul => a.checked_mul(b)?,
        Binary::Div => a.checked_div(b)?,
        Binary::Rem => a.checked_rem(b)?,
        Binary::BitAnd | Binary::And => a & b,
        Binary::BitOr | Binary::Or => a | b,
        Binary::BitXor => a ^ b,
        Binary::Shl => scalar.wrap(a << amount()),
        Binary::Shr => a >> amount(),
        Binary::Eq => (a == b).into(),
        Binary::Ne => (a != b).into(),
        Binary::Lt => (a < b).into(),
        Binary::Le => (a <= b).into(),
        Binary::Gt => (a > b).into(),
        Binary::Ge => (a >= b).into(),
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
    })
}

impl Expr {
    pub fn new(op: Op, args: Vec<Expr>, ty: Ty) -> Self {
        let stable = !matches!(op, Op::Load(_)) && args.iter().all(|arg| arg.stable);
        Self::with_stability(op, args, ty, stable)
    }

    pub fn with_stability(op: Op, args: Vec<Expr>, ty: Ty, stable: bool) -> Self {
        let size = args.iter().fold(1usize, |size, arg| size.saturating_add(arg.size));
        Self(Arc::new(Node { op, args, ty, size, stable }))
    }

    pub fn var(id: VarId, var: &Var) -> Self {
        Self::with_stability(Op::Var(id), Vec::new(), var.ty.clone(), !var.mutable)
    }

    pub fn integer(value: i128, scalar: Scalar) -> Self {
        Self::new(Op::Const(scalar.wrap(value)), Vec::new(), Ty::Scalar(scalar))
    }

    pub fn usize(value: usize) -> Self {
        Self::integer(value as i128, Scalar::Usize)
    }

    pub fn bool(value: bool) -> Self {
        Self::integer(value.into(), Scalar::Bool)
    }

    /// `value` in a type of either kind.
    pub fn number(value: f64, scalar: Scalar) -> Self {
        match scalar {
            Scalar::F32 => Self::integer((value as f32).to_bits().into(), scalar),
            Scalar::F64 => Self::integer(value.to_bits().into(), scalar),
            _ => Self::integer(value as i128, scalar),
        }
    }

    pub fn zero(ty: Ty) -> Self {
        match ty {
            Ty::Scalar(scalar) => Self::integer(0, scalar),
            _ => Self::new(Op::Zero, Vec::new(), ty),
        }
    }

    pub fn call(name: Intrinsic, args: Vec<Expr>, ty: Ty) -> Self {
        Self::new(Op::Call(name), args, ty)
    }

    /// Its type, which must be a scalar, or that of the parts of a complex number.
    pub fn scalar(&self) -> Scalar {
        match &self.ty {
            Ty::Scalar(scalar) | Ty::Complex(scalar) => *scalar,
            Ty::Enum(of) => of.tag,
            other => unreachable!("`{other}` is not a number"),
        }
    }

    /// Its value, if it is an integer or `bool` constant.
    pub fn constant(&self) -> Option<i128> {
        match (&self.op, &self.ty) {
            (Op::Const(value), Ty::Scalar(scalar)) if !scalar.is_float() => Some(*value),
            _ => None,
        }
    }

    /// Its value, if it is a float constant.
    pub fn float(&self) -> Option<f64> {
        match (&self.op, self.ty.scalar()?) {
            (Op::Const(bits), Scalar::F32) => Some(f32::from_bits(*bits as u32).into()),
            (Op::Const(bits), Scalar::F64) => Some(f64::from_bits(*bits as u64)),
            _ => None,
        }
    }

    pub fn as_var(&self) -> Option<VarId> {
        if let Op::Var(id) = self.op { Some(id) } else { None }
    }

    pub fn binary(&self, op: Binary, other: &Expr) -> Self {
        use Binary::*;
        let (first, second) = (self.constant(), other.constant());
        let ty = match &other.ty {
            _ if op.is_comparison() => Ty::BOOL,
            Ty::Complex(_) => other.ty.clone(),
            _ => self.ty.clone(),
        };
        if let (Some(a), Some(b), Some(scalar)) = (first, second, ty.scalar())
            && let Some(value) = fold(op, self.scalar(), a, b)
        {
            return Self::integer(value, scalar);
        }
        if let (Le, Some(a), Some(b)) = (op, self.float(), other.float()) {
            return Self::bool(a <= b);
        }
        match (op, first, second) {
            (Add | Sub | Shl | Shr | Or, _, Some(0))
            | (Mul | Div | And, _, Some(1))
            | (And, Some(0), _)
            | (Or, Some(1), _) => self.clone(),
            (Add | Or, Some(0), _) | (Mul | And, Some(1), _) => other.clone(),
            _ => Self::new(Op::Binary(op), vec![self.clone(), other.clone()], ty),
        }
    }

    pub fn plus(&self, other: &Expr) -> Self {
        self.binary(Binary::Add, other)
    }

    pub fn minus(&self, other: &Expr) -> Self {
        self.binary(Binary::Sub, other)
    }

    pub fn times(&self, other: &Expr) -> Self {
        self.binary(Binary::Mul, other)
    }

    pub fn and(&self, other: &Expr) -> Self {
        self.binary(Binary::And, other)
    }

    /// A constant of its own type.
    pub fn like(&self, value: f64) -> Self {
        Self::number(value, self.scalar())
    }

    pub fn fits(&self, op: Binary, other: &Expr) -> Self {
        let (least, most) = self.scalar().range();
        match (self.constant(), other.constant()) {
            (Some(a), Some(b)) => Self::bool(
                fold(op, self.scalar(), a, b).is_some_and(|exact| (least..=most).contains(&exact)),
            ),
            _ => Self::new(Op::Fits(op), vec![self.clone(), other.clone()], Ty::BOOL),
        }
    }

    pub fn unary(&self, op: Unary) -> Self {
        use Binary::*;
        match (op, &self.op, self.constant()) {
            (Unary::Neg, _, Some(value)) => Self::integer(-value, self.scalar()),
            (Unary::Not, _, Some(value)) => {
                Self::integer(if self.ty == Ty::BOOL { value ^ 1 } else { !value }, self.scalar())
            }
            (Unary::Not, Op::Unary(Unary::Not), _) => self.args[0].clone(),
            (Unary::Not, Op::Binary(relation), _)
                if relation.is_comparison() && !self.args[0].scalar().is_float() =>
            {
                let pairs = [(Eq, Ne), (Ne, Eq), (Lt, Ge), (Ge, Lt), (Le, Gt), (Gt, Le)];
                let opposite =
                    pairs.into_iter().find(|pair| pair.0 == *relation).map_or(Eq, |pair| pair.1);
                self.args[0].binary(opposite, &self.args[1])
            }
            _ => Self::new(Op::Unary(op), vec![self.clone()], self.ty.clone()),
        }
    }

    pub fn negated(&self) -> Self {
        self.unary(Unary::Not)
    }

    pub fn cast(&self, to: Scalar) -> Self {
        match self.constant() {
            _ if self.ty == Ty::Scalar(to) => self.clone(),
            Some(value) if to == Scalar::F32 => Self::integer((value as f32).to_bits().into(), to),
            Some(value) if to == Scalar::F64 => Self::number(value as f64, to),
            Some(value) => Self::integer(value, to),
            None => Self::new(Op::Cast, vec![self.clone()], Ty::Scalar(to)),
        }
    }

    pub fn select(&self, then: &Expr, otherwise: &Expr) -> Self {
        match (self.constant(), then.constant(), otherwise.constant()) {
            (Some(0), ..) => otherwise.clone(),
            (Some(_), ..) => then.clone(),
            (_, _, Some(0)) if then.ty == Ty::BOOL => self.and(then),
            (_, Some(1), _) if then.ty == Ty::BOOL => self.binary(Binary::Or, otherwise),
            _ => Self::new(
                Op::Select,
                vec![self.clone(), then.clone(), otherwise.clone()],
                then.ty.clone(),
            ),
        }
    }

    pub fn field(&self, at: usize) -> Self {
        let ty = self.ty.fields().swap_remove(at).1;
        match self.op {
            _ if ty.size() == 0 => Self::zero(ty),
            Op::Aggregate => self.args[at].clone(),
            Op::Zero => Self::zero(ty),
            _ => Self::new(Op::Field(at), vec![self.clone()], ty),
        }
    }

    /// An element of a fixed array.
    pub fn element(&self, index: &Expr) -> Self {
        let Ty::Array(element, _) = &self.ty else {
            unreachable!("`{}` is not a fixed array", self.ty)
        };
        match (&self.op, index.constant()) {
            (Op::Aggregate, Some(at)) if (at as usize) < self.args.len() => {
                self.args[at as usize].clone()
            }
            _ => Self::new(Op::Element, vec![self.clone(), index.clone()], Ty::clone(element)),
        }
    }

    pub fn tag(&self) -> Self {
        match self.op {
            Op::Const(tag) => Self::integer(tag, self.scalar()),
            _ => Self::new(Op::Tag, vec![self.clone()], Ty::Scalar(self.scalar())),
        }
    }

    pub fn is_projection(&self) -> bool {
        matches!(self.op, Op::Field(_) | Op::Element | Op::Tag | Op::Payload(..))
    }

    /// What a place is a part of.
    pub fn root(&self) -> &Expr {
        if self.is_projection() { self.args[0].root() } else { self }
    }

    pub fn is_place(&self) -> bool {
        matches!(self.root().op, Op::Var(_) | Op::Load(_))
    }

    /// The access to memory that a place is a part of.
    pub fn access(&self) -> Option<Access> {
        if let Op::Load(access) = self.root().op { Some(access) } else { None }
    }

    /// The subscripts and strides of a load.
    pub fn subscripts_and_strides(&self) -> (&[Expr], &[Expr]) {
        let Op::Load(access) = self.op else { return (&[], &[]) };
        self.args[1 + access.entries..].split_at(access.rank)
    }

    pub fn any(&self, test: &dyn Fn(&Expr) -> bool) -> bool {
        test(self) || self.args.iter().any(|arg| arg.any(test))
    }

    pub fn each<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        self.args.iter().for_each(|arg| arg.each(visit));
    }

    pub fn loads(&self) -> bool {
        self.any(&|part| matches!(part.op, Op::Load(_)))
    }

    /// The same operation on other arguments.
    pub fn with_args(&self, args: Vec<Expr>) -> Self {
        let stable = (self.stable || !matches!(self.op, Op::Load(_) | Op::Var(_)))
            && args.iter().all(|arg| arg.stable);
        Self::with_stability(self.op.clone(), args, self.ty.clone(), stable)
    }

    /// Itself with the outermost parts that `with` gives another for replaced.
    pub fn replace(&self, with: &dyn Fn(&Expr) -> Option<Expr>) -> Self {
        match with(self) {
            Some(other) => other,
            None if self.args.is_empty() => self.clone(),
            None => self.with_args(self.args.iter().map(|arg| arg.replace(with)).collect()),
        }
    }
}
