//! The clauses of a loop, written or implied.

use super::{Expr, Slot};
use nanoserde::{DeBin, SerBin};
use std::cmp::Ordering;

/// What a loop's directive says. Arrays are named by their field path, without subscripts.
#[derive(Debug, Default, SerBin, DeBin)]
pub struct Clauses {
    pub captures: Vec<String>,
    pub present: Vec<String>,
    pub default_present: bool,
    pub independent: Vec<String>,
    pub atomic: Vec<String>,
    pub reductions: Vec<Reduction>,
    /// The vectors of `append`, each with the fact that gives its element type.
    pub appends: Vec<(String, Slot)>,
    pub fast_math: bool,
    pub selections: Vec<Selection>,
    /// Whether an iteration can end the loop without an error, so that no other may have an effect.
    pub searches: bool,
    /// Whether its reductions come from a chain, and not from a clause.
    pub is_fold: bool,
    /// The facts that refuse the loop unless a name in its chain is the library's that it was taken for.
    pub claims: Vec<Slot>,
    /// The field paths that the host's code for a winner may read.
    pub host_reads: Vec<String>,
}

/// Hidden reductions in which the winner of a choice, or the earliest iteration that exits, leaves its values.
#[derive(Debug, SerBin, DeBin)]
pub struct Selection {
    /// The numbers of the reductions: for a `u32` that is 0 while none has won, for the position in
    /// the outermost loop from 1, for the key, or else for the number of the iteration among all, and for the rest.
    pub members: Vec<usize>,
    /// `Min` or `Max`, if it has a key.
    pub op: Option<Reduce>,
    pub last_wins: bool,
}

/// The problem with a store in a loop that [searches](Clauses::searches), and the way out.
pub const EFFECT_IN_SEARCH: (&str, &str) = (
    "a loop that can stop early must write nothing, as the iterations after that point run too",
    "find where it stops in one loop and do the work up to there in another, or leave with `return Err(..)`",
);

/// What a loop says that compares a NaN, and cannot run again as written.
pub const UNORDERED: &str = "threads cannot share a comparison that meets a NaN, in a loop that also writes; filter it out, or compare in a loop of its own";

impl Clauses {
    /// Whether the reduction with this number is a member of a selection.
    pub fn is_selected(&self, reduction: usize) -> bool {
        self.selections.iter().any(|it| it.members.contains(&reduction))
    }
}

/// Whether the field path `name` is `outer` or lies within it.
pub fn covers(outer: &str, name: &str) -> bool {
    name.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

#[derive(Debug, SerBin, DeBin)]
pub struct Reduction {
    pub name: String,
    pub op: Reduce,
    pub scan: bool,
    /// The variable or array element that receives the result.
    pub target: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, SerBin, DeBin)]
pub enum Reduce {
    Sum,
    Product,
    Min,
    Max,
    And,
    Or,
    Xor,
    /// No clause names it: the linker finds it in the place of `Min` or `Max`.
    Compared(Comparison),
}

/// A minimum or maximum of floats that is just what a comparison in the loop makes of two terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, SerBin, DeBin)]
pub struct Comparison {
    pub is_max: bool,
    /// Whether a term replaces an equal one before it, and a NaN before it.
    pub takes_ties: bool,
    pub replaces_nan: bool,
}

impl Comparison {
    /// Whether `term` replaces `running`. `rs::Compared` in the prelude says the same.
    pub fn takes<F: PartialOrd>(self, running: F, term: F) -> bool {
        match term.partial_cmp(&running) {
            Some(Ordering::Equal) => self.takes_ties,
            Some(order) => order.is_gt() == self.is_max,
            None => self.replaces_nan && term.partial_cmp(&term).is_some(),
        }
    }

    /// The number that changes nothing.
    pub fn identity(self) -> f64 {
        match self {
            Self { replaces_nan: true, .. } => f64::NAN,
            Self { is_max: true, .. } => f64::NEG_INFINITY,
            _ => f64::INFINITY,
        }
    }
}

impl Reduce {
    /// Whether counting a value twice changes nothing, so that every thread can start from it.
    pub fn is_idempotent(self) -> bool {
        matches!(self, Self::Min | Self::Max | Self::And | Self::Or)
    }
}
