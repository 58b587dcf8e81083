//! The untyped IR: a loop or routine as the macro saw it, with names resolved.
//!
//! It is stored in the user's binary. Whatever needs a type refers to a [`Fact`] by number.
#![allow(missing_docs)]

mod clauses;
mod facts;

pub use clauses::{
    Clauses, Comparison, EFFECT_IN_SEARCH, Reduce, Reduction, Selection, UNORDERED, covers,
};
pub use facts::{Describe, Description, Fact, Impl, Implementation, Impls, Profile, Trait};

use crate::{builtins::Method, types::Scalar};
use nanoserde::{DeBin, SerBin};

/// The number of a [`Fact`].
pub type Slot = usize;
/// An index into [`Unit::locals`].
pub type Local = usize;
/// Names a loop or block that `break` can leave.
pub type Label = usize;

/// A loop nest, a `serial` block or a routine.
#[derive(Debug, Default, SerBin, DeBin)]
pub struct Unit {
    pub name: String,
    pub locals: Vec<Binding>,
    /// The source line of each [`Expr::at`].
    pub lines: Vec<u32>,
    /// A routine's parameters.
    pub parameters: Vec<(Pat, Passing)>,
    /// For a routine that may call itself, the fact that may give the type of its result.
    pub result: Option<Slot>,
    /// For each position that is subscripted, dereferenced or has a field taken, the fact that gives
    /// its type. The type decides whether that calls a routine.
    pub bases: Vec<Option<Slot>>,
    pub body: Expr,
    pub clauses: Clauses,
}

#[derive(Debug, SerBin, DeBin)]
pub struct Binding {
    pub name: String,
    pub mutable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, SerBin, DeBin)]
pub enum Passing {
    Value,
    Shared,
    Mutable,
}

#[derive(Debug, Default, SerBin, DeBin)]
pub struct Expr {
    pub kind: Kind,
    /// Its position: an index into [`Unit::lines`], and at build time into a table of spans.
    pub at: usize,
}

/// A scalar type that the source spells out, or that rustc is asked for.
#[derive(Clone, Copy, Debug, SerBin, DeBin)]
pub enum Typed {
    Known(Scalar),
    Asked(Slot),
    /// That of the subscript in which it stands.
    Subscript,
}

/// The path of a struct or variant.
#[derive(Debug, SerBin, DeBin)]
pub struct Path {
    /// Its last segment.
    pub name: String,
    /// The fact that gives the variant's own name, where a `use` may have renamed it.
    pub resolved: Option<Slot>,
}

#[derive(Debug, Default, SerBin, DeBin)]
pub enum Kind {
    #[default]
    Unit,
    Bool(bool),
    Integer(i128, Typed),
    /// Its decimal digits, which are rounded once, to the type.
    Float(String, Typed),
    DebugAssertions,
    Constant(String, Slot),
    Local(Local),
    Capture(usize),
    /// The running value of a reduction or scan.
    Accumulator(usize),
    /// Operators carry the fact that says whether a routine implements them.
    Unary(Unary, Box<Expr>, Option<Slot>),
    Binary(Binary, Box<[Expr; 2]>, Option<Slot>),
    Assign(Box<[Expr; 2]>),
    Compound(Binary, Box<[Expr; 2]>, Option<Slot>),
    /// An update of a place by a value, which gives the old value if `fetch`. By a comparison, it is a
    /// test and a store: the value is the pair of the bound and what is stored, and it gives the test's result.
    Atomic {
        op: Binary,
        operands: Box<[Expr; 2]>,
        fetch: bool,
        /// Whether the source spells the place twice, as in `h[k] = h[k] + x`.
        twice: bool,
        /// As for an operator.
        callee: Option<Slot>,
    },
    Push(usize, Box<Expr>),
    Cast(Box<Expr>, Typed),
    Borrow(Box<Expr>, bool),
    Deref(Box<Expr>),
    Field(Box<Expr>, String),
    Index(Box<[Expr; 2]>),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        inclusive: bool,
    },
    Tuple(Vec<Expr>),
    Array(Vec<Expr>),
    /// `[value; len]`.
    Repeat(Box<[Expr; 2]>),
    /// `vec![value; len]`.
    Scratch(Box<[Expr; 2]>),
    /// `value?`, with the type that the function returns and the `From` of its error.
    Try(Box<Expr>, [Slot; 2]),
    /// `value?` in a loop: the value, and the exit that is taken with its error in the local.
    Attempt(Box<[Expr; 2]>, Local),
    /// What its operand is or refers to. With an operator, it is a term of a chain's `sum` or `product`.
    Value(Box<Expr>, Option<Reduce>),
    /// Code that takes part in a selection, and may have no other effect.
    Choice(usize, Box<Expr>),
    /// The code before it in its block makes an item, and the serial chain may run it for items that the loop has not.
    /// Those are the items of this part of the head: from the outside in, `0` is an adaptor's receiver and `1` its argument.
    PassedOver(String),
    /// This variable stands for a state that rayon hands from item to item.
    State(Box<Expr>),
    /// Whether this iteration, with this key, is now the best of a selection.
    Compete(usize, Box<Expr>),
    Construct {
        ty: Slot,
        path: Path,
        fields: Vec<(String, Expr)>,
        rest: Option<Box<Expr>>,
    },
    /// A function or method; a receiver is the first argument. With no fact, the build has proved
    /// that it is a built-in.
    Call {
        name: String,
        /// The built-in that it is, unless its fact says otherwise.
        method: Option<Method>,
        callee: Option<Slot>,
        args: Vec<Expr>,
    },
    Closure(Vec<Pat>, Box<Expr>),
    /// The closure inside is a `move` closure.
    Moved(Box<Expr>),
    CallClosure(Local, Vec<Expr>),
    Block(Option<Label>, Vec<Expr>),
    /// A statement: `let pattern = value else diverge;`.
    Let {
        pattern: Pat,
        value: Option<Box<Expr>>,
        diverge: Option<Box<Expr>>,
    },
    /// `let pattern = value` in a condition.
    Matches(Pat, Box<Expr>),
    If(Box<[Expr; 3]>),
    Match(Box<Expr>, Vec<Arm>),
    For {
        label: Label,
        role: Role,
        pattern: Pat,
        head: Box<Expr>,
        body: Box<Expr>,
    },
    /// `while`; a `loop` has the condition `true`.
    While(Label, Box<[Expr; 2]>),
    Break(Label, Box<Expr>),
    Continue(Label),
    Return(Box<Expr>),
    /// Panics unless the condition holds. The arguments go between the pieces of the message.
    Assert {
        condition: Box<Expr>,
        pieces: Vec<String>,
        args: Vec<Expr>,
    },
}

#[derive(Debug, SerBin, DeBin)]
pub enum Role {
    Sequential,
    Parallel,
    Vector(Vec<(Reduce, Local)>),
}

#[derive(Debug, SerBin, DeBin)]
pub struct Arm {
    pub pattern: Pat,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Debug, SerBin, DeBin)]
pub enum Pat {
    Wild,
    Bind(Local, Passing, Box<Pat>),
    Deref(Box<Pat>),
    /// A number, whose type is that of the value it is matched against, or a constant.
    Equals(Box<Expr>),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        inclusive: bool,
    },
    /// A tuple, array, tuple struct or variant; the second list follows a `..`.
    Items(Option<Path>, Vec<Pat>, Option<Vec<Pat>>),
    /// The items of a slice, and the name of what its `..` stands for.
    WithRest(Box<Pat>, Box<Pat>),
    Fields(Path, Vec<(String, Pat)>),
    Or(Vec<Pat>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, SerBin, DeBin)]
pub enum Unary {
    Neg,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, SerBin, DeBin)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
    /// These two occur only in atomic updates.
    Min,
    Max,
}

impl Binary {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    /// How Rust and C++ both spell it.
    pub fn symbol(self) -> &'static str {
        const SYMBOLS: [&str; 20] = [
            "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=", ">", ">=",
            "&&", "||", "min", "max",
        ];
        SYMBOLS[self as usize]
    }
}

impl Unit {
    pub fn encode(&self) -> Vec<u8> {
        self.serialize_bin()
    }

    pub fn decode(bytes: &[u8]) -> Self {
        Self::deserialize_bin(bytes).expect("the macros and the runtime are of one version")
    }
}

impl Expr {
    /// The expressions directly inside it, in the order of evaluation.
    pub fn children(&self) -> Vec<&Expr> {
        use Kind::*;
        match &self.kind {
            Unit | Bool(_) | Integer(..) | Float(..) | DebugAssertions | Constant(..)
            | Local(_) | Capture(_) | Accumulator(_) | PassedOver(_) | Continue(_) => Vec::new(),
            Unary(_, one, _)
            | Push(_, one)
            | Cast(one, _)
            | Borrow(one, _)
            | Deref(one)
            | Field(one, _)
            | Moved(one)
            | State(one)
            | Value(one, _)
            | Choice(_, one)
            | Compete(_, one)
            | Try(one, _)
            | Closure(_, one)
            | Matches(_, one)
            | Break(_, one)
            | Return(one) => vec![one],
            Binary(_, two, _)
            | Assign(two)
            | Compound(_, two, _)
            | Atomic { operands: two, .. }
            | Index(two)
            | Attempt(two, _)
            | Repeat(two)
            | Scratch(two)
            | While(_, two) => two.iter().collect(),
            If(three) => three.iter().collect(),
            Tuple(many)
            | Array(many)
            | Call { args: many, .. }
            | CallClosure(_, many)
            | Block(_, many) => many.iter().collect(),
            Range { start: first, end: second, .. } | Let { value: first, diverge: second, .. } => {
                first.iter().chain(second).map(|one| &**one).collect()
            }
            Construct { fields, rest, .. } => {
                fields.iter().map(|(_, value)| value).chain(rest.as_deref()).collect()
            }
            Match(value, arms) => {
                let arms = arms.iter().flat_map(|arm| arm.guard.iter().chain([&arm.body]));
                [&**value].into_iter().chain(arms).collect()
            }
            For { head, body, .. } => vec![head, body],
            Assert { condition, args, .. } => [&**condition].into_iter().chain(args).collect(),
        }
    }

    /// Whether `test` holds for it or anything inside it.
    pub fn any(&self, test: &dyn Fn(&Expr) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// The built-in that it may call, and the arguments.
    pub fn as_call(&self) -> Option<(Method, &[Expr])> {
        match &self.kind {
            Kind::Call { method, args, .. } => method.zip(Some(&args[..])),
            _ => None,
        }
    }

    /// What a place starts from: `a` for `a[i].x`.
    pub fn root(&self) -> &Expr {
        match &self.kind {
            Kind::Field(base, _) | Kind::Deref(base) => base.root(),
            Kind::Index(parts) => parts[0].root(),
            _ => self,
        }
    }
}

impl Pat {
    /// Calls `visit` with each variable that it binds.
    pub fn for_each_local(&self, visit: &mut dyn FnMut(Local)) {
        match self {
            Self::Wild | Self::Equals(_) | Self::Range { .. } => {}
            Self::Bind(local, _, inner) => {
                visit(*local);
                inner.for_each_local(visit);
            }
            Self::Deref(inner) => inner.for_each_local(visit),
            Self::WithRest(items, rest) => {
                items.for_each_local(visit);
                rest.for_each_local(visit);
            }
            Self::Items(_, front, back) => {
                front
                    .iter()
                    .chain(back.iter().flatten())
                    .for_each(|item| item.for_each_local(visit));
            }
            Self::Fields(_, fields) => {
                fields.iter().for_each(|(_, item)| item.for_each_local(visit))
            }
            Self::Or(cases) => cases.iter().for_each(|case| case.for_each_local(visit)),
        }
    }
}
