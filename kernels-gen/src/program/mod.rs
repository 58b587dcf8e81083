//! The typed program: one loop nest with its routines inlined and its references resolved.
//!
//! Expressions are pure and cannot fail. Whatever can panic is a [`Stmt::Check`] of its own, which
//! the analysis removes if it proves it.
#![allow(missing_docs)]

mod build;
mod check;
mod depth;
mod expr;
pub(crate) mod flow;
mod interchange;
mod interior;
mod nest;
mod padding;
mod primitive;
mod print;
mod promotion;
mod push_bounds;
mod sizes;
mod verify;

pub use check::{Check, CheckKind};
pub use expr::{Access, Expr, Node, Op, fold};
pub(crate) use interior::Question;
pub use nest::{Level, Nest};
pub use primitive::{Axis, Primitive};
pub use sizes::Sizes;

use crate::{
    ir::{Binary, Reduce},
    types::{Scalar, Ty},
};

pub type VarId = usize;
pub type ArrayId = usize;
pub type Label = usize;

#[derive(Clone, Debug)]
pub struct Var {
    pub name: String,
    pub ty: Ty,
    pub mutable: bool,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Local,
    /// A kernel parameter, whose bytes start at this word of a launch.
    Parameter(usize),
    /// A table that is part of the kernel's text.
    Constant(Expr),
    /// One variable for all threads of a block.
    Shared,
    /// A private array in the block's dynamic shared memory, after this many words for each thread.
    Interleaved(usize),
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Let(VarId, Option<Expr>),
    Assign(Expr, Expr),
    /// Reports this check with these values, and ends the iteration, unless the condition holds.
    Check(usize, Expr, Vec<Expr>),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    For(Box<For>),
    Loop(Label, Vec<Stmt>),
    Block(Label, Vec<Stmt>),
    Break(Label),
    Continue(Label),
    /// An update by an operator. By a comparison, the value is a pair: if the old value compares so with
    /// the first, the second is stored.
    Atomic {
        op: Binary,
        place: Expr,
        value: Expr,
        old: Option<VarId>,
    },
    /// A push to this vector, and which of the body's pushes to it this is.
    Push(usize, usize, Expr),
    /// The user's code holds a reference, mutable or not, to the place. Only the host cares.
    Lend(Expr, bool),
    Comment(String),
    /// Evaluates a [`Primitive`] for its effect.
    Run(Expr),
}

/// A loop from `start` up to `end`. Neither bound changes while it runs.
#[derive(Clone, Debug)]
pub struct For {
    pub label: Label,
    pub var: VarId,
    pub start: Expr,
    pub end: Expr,
    /// What each step adds, unless that is 1. Only the passes write such loops.
    pub step: Option<Expr>,
    pub body: Vec<Stmt>,
    /// If the threads of a warp share it, the variables that they reduce.
    pub vector: Option<Vec<(Reduce, VarId)>>,
    /// How many of its steps the CUDA compiler is to write out, unless that is left to it.
    pub unroll: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Array {
    /// Its field path in the user's code, without subscripts.
    pub name: String,
    pub element: Ty,
    pub home: Home,
    /// The variables of its address, extents and strides, unless it is in a table.
    pub pointer: Option<VarId>,
    pub extents: Vec<VarId>,
    pub strides: Vec<VarId>,
    /// Whether any of its elements is reached, and whether that happens outside the body.
    pub read: bool,
    pub in_header: bool,
    pub written: bool,
    pub independent: bool,
    /// Whether a `present` clause names it.
    pub required: bool,
}

impl Array {
    /// Whether it is an array to the user, and not a value that is passed in memory.
    pub fn is_array(&self) -> bool {
        self.home != Home::Whole || self.written && matches!(self.element, Ty::Array(..))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Home {
    Captured,
    /// A value or fixed array that is passed in memory, as an array of one element.
    Whole,
    /// The descriptors of a table's entries.
    Table,
    /// One array for each entry of a table.
    InTable,
    /// A private `vec!`: each thread has this many elements, interleaved with its neighbours'.
    Scratch(Expr),
    /// Memory that the schedule brings, such as the blocks' shares of a reduction.
    Implicit,
}

/// One leaf of the captures, in the order in which the runtime collects them.
///
/// An array's words are its address, its extents and, unless it is a slice, its strides. A table's
/// are the address and the number of its descriptors.
#[derive(Clone, Debug)]
pub struct Input {
    pub kind: InputKind,
    /// Where its words start, in a launch or a descriptor. Nothing if the kernel does not use it.
    pub word: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum InputKind {
    /// A value of this many bytes.
    Value(usize),
    Array {
        array: ArrayId,
        rank: usize,
        strided: bool,
        /// Whether the strides of the host's copy follow those of the device's.
        host_strides: bool,
    },
    Whole(ArrayId),
    Table {
        array: ArrayId,
        entry: Vec<Input>,
    },
}

/// One value of each entry of a table.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// The table's number among the inputs, and the value's among those of an entry.
    pub table: usize,
    pub input: usize,
    pub array: ArrayId,
}

#[derive(Clone, Debug)]
pub struct Reduction {
    pub name: String,
    pub op: Reduce,
    pub scan: bool,
    pub ty: Ty,
    pub accumulator: VarId,
    /// The start value: a parameter, or the element that also takes the result.
    pub start: Expr,
    /// The input that takes the result, if it returns to the host.
    pub input: Option<usize>,
    pub witness: Option<Witness>,
}

impl Program {
    /// Whether the result of a reduction depends on how its terms are grouped, as floats round and zeros tie.
    pub fn is_ordered(&self, reduction: &Reduction) -> bool {
        matches!(reduction.op, Reduce::Sum | Reduce::Product | Reduce::Compared(_))
            && !reduction.scan
            && reduction.witness.is_none()
            && reduction.ty.any(&|part| part.scalar().is_some_and(Scalar::is_float))
    }

    /// Whether the reduction with this index is a member of a selection.
    pub fn is_selected(&self, reduction: usize) -> bool {
        self.selections.iter().any(|it| it.members.contains(&reduction))
    }
}

/// Marks a reduction that has no result, and only tells whether another has overflowed.
#[derive(Clone, Copy, Debug)]
pub struct Witness {
    /// The other reduction.
    pub of: usize,
    pub check: usize,
}

/// Reductions whose shares are combined whole, as the least value and its place are.
///
/// Each thread's accumulators start from their `start`, and the body updates them itself. Of two
/// shares, the one whose keys are lexicographically better wins, and the left one if neither is.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Indices into the reductions. One with no `input` and a constant `start` has no result.
    pub members: Vec<usize>,
    /// Scalar places in the members' accumulators, each with `Min` or `Max`.
    pub keys: Vec<(Expr, Reduce)>,
}

/// Whether a reduction of a `ty` by `op` adds or multiplies integers.
pub fn can_overflow(op: Reduce, ty: &Ty) -> bool {
    matches!(op, Reduce::Sum | Reduce::Product)
        && ty.any(&|part| matches!(part, Ty::Scalar(it) | Ty::Complex(it) if it.is_integer()))
}

#[derive(Clone, Debug)]
pub struct Append {
    pub name: String,
    pub element: Ty,
    /// The most pushes that one iteration can make, unless they are counted.
    pub pushes: usize,
}

/// How a kernel keeps loads from written arrays apart from those that may use the read-only cache.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Separation {
    /// It has no two such loads that the CUDA compiler could merge.
    #[default]
    Needless,
    /// Each load from a written array goes through [`Primitive::Fresh`].
    Fresh,
    /// No load uses that cache.
    Uncached,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub name: String,
    pub vars: Vec<Var>,
    pub arrays: Vec<Array>,
    pub inputs: Vec<Input>,
    /// How many words the inputs take.
    pub words: usize,
    pub nest: Nest,
    pub reductions: Vec<Reduction>,
    pub selections: Vec<Selection>,
    pub appends: Vec<Append>,
    /// Whether it pushes in inner loops, so that a kernel must first count each iteration's pushes.
    pub counts_pushes: bool,
    pub checks: Vec<Check>,
    /// The source line of each access to an array.
    pub access_lines: Vec<u32>,
    /// Types as the host lays them out, from which the kernel's tuples take their layout.
    pub host_types: Vec<Ty>,
    pub separation: Separation,
    /// The highest label, once the schedule or the pipeline has counted them.
    pub last_label: Label,
    /// The arrays whose elements are subscripted by an `Index` of the user's.
    pub subscripted_by_routines: Vec<ArrayId>,
    /// Why the host's copy for all cores would not do what the loop does, if that is so.
    pub as_written: Option<&'static str>,
    /// Whether that copy would not even do so on one core.
    pub has_no_copy: bool,
    /// The values in the entries of tables that it writes. Each is an array of its own, and those are the last inputs.
    pub columns: Vec<Column>,
    /// Whether it only looks for an iteration at which to stop. A fault may then lie beyond that one.
    pub searches: bool,
    /// Whether it writes nothing, and runs code that the serial loop may skip. After a fault it can run as written.
    pub may_retry: bool,
    /// Whether an iteration can leave it.
    pub has_exits: bool,
    /// If it has ordered checks, the reduction that gives the number of the iteration that leaves, or 0.
    pub exit_order: Option<usize>,
    /// Whether its reductions come from a chain, and not from a clause.
    pub is_fold: bool,
    /// Whether it has atomic updates that the host's copy of the loop would not make atomic.
    pub indirect_atomics: bool,
    /// Whether the host's copy uses the parallel loops' indices only in linear subscripts.
    pub indices_only_subscript: bool,
    pub fast_math: bool,
    pub default_present: bool,
    /// Whether the loop's crate checks integer overflow.
    pub debug: bool,
}

impl Program {
    pub fn var(&self, id: VarId) -> Expr {
        Expr::var(id, &self.vars[id])
    }

    pub fn add_var(&mut self, name: &str, ty: Ty, mutable: bool) -> VarId {
        self.vars.push(Var { name: name.into(), ty, mutable, origin: Origin::Local });
        self.vars.len() - 1
    }

    /// The first word of a launch that a variable holds, if it is a parameter.
    pub fn word_of(&self, var: VarId) -> Option<usize> {
        if let Origin::Parameter(word) = self.vars[var].origin { Some(word) } else { None }
    }

    /// A name for a variable that has this role for a place in an array.
    pub(crate) fn name_after(&self, place: &Expr, role: &str) -> String {
        let array = place.access().map_or("", |access| &self.arrays[access.array].name);
        format!("{}_{role}", array.rsplit('.').next().unwrap_or_default())
    }

    /// Whether an access is to memory that threads share.
    pub fn is_shared(&self, access: &Access) -> bool {
        !matches!(self.arrays[access.array].home, Home::Scratch(_))
    }
}

impl Stmt {
    /// Its own expressions, places included.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Let(_, value) => value.iter().collect(),
            Self::Assign(place, value) | Self::Atomic { place, value, .. } => vec![place, value],
            Self::Check(_, holds, values) => [holds].into_iter().chain(values).collect(),
            Self::If(one, ..) | Self::Push(_, _, one) | Self::Lend(one, _) | Self::Run(one) => {
                vec![one]
            }
            Self::For(it) => [&it.start, &it.end].into_iter().chain(&it.step).collect(),
            _ => Vec::new(),
        }
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Let(_, value) => value.iter_mut().collect(),
            Self::Assign(place, value) | Self::Atomic { place, value, .. } => vec![place, value],
            Self::Check(_, holds, values) => [holds].into_iter().chain(values).collect(),
            Self::If(one, ..) | Self::Push(_, _, one) | Self::Lend(one, _) | Self::Run(one) => {
                vec![one]
            }
            Self::For(it) => [&mut it.start, &mut it.end].into_iter().chain(&mut it.step).collect(),
            _ => Vec::new(),
        }
    }

    /// The blocks directly inside it.
    pub fn blocks(&self) -> Vec<&Vec<Stmt>> {
        match self {
            Self::If(_, then, otherwise) => vec![then, otherwise],
            Self::For(it) => vec![&it.body],
            Self::Loop(_, body) | Self::Block(_, body) => vec![body],
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Vec<Stmt>> {
        match self {
            Self::If(_, then, otherwise) => vec![then, otherwise],
            Self::For(it) => vec![&mut it.body],
            Self::Loop(_, body) | Self::Block(_, body) => vec![body],
            _ => Vec::new(),
        }
    }

    /// The label by which jumps inside it name it.
    pub(crate) fn label(&self) -> Option<Label> {
        match self {
            Self::For(it) => Some(it.label),
            Self::Loop(label, _) | Self::Block(label, _) => Some(*label),
            _ => None,
        }
    }

    /// Whether it changes an element in memory.
    pub(crate) fn stores(&self) -> bool {
        self.target().is_some_and(|place| place.access().is_some())
    }

    /// The place that it changes.
    pub fn target(&self) -> Option<&Expr> {
        match self {
            Self::Assign(place, _) | Self::Atomic { place, .. } => Some(place),
            _ => None,
        }
    }
}

/// Calls `visit` with every statement of a block, at any depth, in order.
pub fn each_stmt<'a>(block: &'a [Stmt], visit: &mut dyn FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.blocks().into_iter().for_each(|inner| each_stmt(inner, visit));
    }
}

/// Whether `test` holds for any statement of a block, at any depth.
pub fn any_stmt(block: &[Stmt], test: &dyn Fn(&Stmt) -> bool) -> bool {
    block
        .iter()
        .any(|stmt| test(stmt) || stmt.blocks().into_iter().any(|inner| any_stmt(inner, test)))
}

/// Replaces every expression of a block that is not part of another.
pub fn rewrite(block: &mut [Stmt], with: &dyn Fn(&Expr) -> Expr) {
    for stmt in block {
        stmt.exprs_mut().into_iter().for_each(|expr| *expr = with(expr));
        stmt.blocks_mut().into_iter().for_each(|inner| rewrite(inner, with));
    }
}
