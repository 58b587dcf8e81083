//! One analysis with many uses: the footprint of a launch.
//!
//! With the sizes and integer scalars of a launch in hand, every subscript is an affine form over
//! the loop counters and other symbols. That proves bounds and independence, and tells the
//! schedule how each access moves through memory. The runtime keeps the findings under the few
//! words that they depend on, so a repeated launch does none of this.
#![allow(missing_docs)]

mod accesses;
mod arithmetic;
mod carried;
pub(crate) mod coverage;
mod drift;
pub(crate) mod extremes;
mod index_lists;
mod initialisation;
mod questions;
mod races;
pub(crate) mod recurrences;
mod separation;
mod solver;
mod space;
mod values;
mod walk;

pub use drift::{ParamFootprint, ParamRange};
pub use index_lists::IndexList;
pub use initialisation::is_large_array;

use crate::{
    builtins::Intrinsic,
    program::{ArrayId, Expr, Label, Op, Origin, Program, Stmt, Var, VarId, each_stmt},
    types::Ty,
};
use std::collections::BTreeMap;

/// From this many iterations on, a device has enough threads to give each several.
pub const MANY_ITERATIONS: u64 = 1 << 19;

#[derive(Clone, Debug)]
pub struct Findings {
    /// The ranges of scalars for which they hold.
    pub drifts: Vec<ParamRange>,
    /// For each check, whether the kernel must make it.
    pub unproved: Vec<bool>,
    /// For each parallel loop, the most iterations that do anything, if the host can know.
    pub extents: Vec<Option<u64>>,
    /// For each parallel loop, its iterations, if it always has as many.
    pub counts: Vec<Option<u64>>,
    pub triangles: Vec<Triangle>,
    /// For each access, how it moves.
    pub patterns: Vec<Option<AccessPattern>>,
    /// For each array, what is reached of it.
    pub reach: Vec<Reach>,
    /// The same, as it follows the drifts.
    pub trails: Vec<ParamFootprint>,
    /// For each private `vec!`, by its array, the greatest length, if the host can know.
    pub scratch: Vec<Option<u64>>,
    /// Private arrays whose initial value is never read.
    pub never_read: Vec<VarId>,
    /// The inner loops that are reached.
    pub loops: BTreeMap<Label, InnerLoop>,
    /// About how many statements one iteration runs.
    pub work: u64,
    /// Whether that is a guess, as only the data tell the length of an inner loop.
    pub is_open_ended: bool,
    /// The first level whose iterations hold overlapping references to an array, one of them mutable.
    pub shares_references: Option<usize>,
    /// They hold only if no index repeats within any of these lists.
    pub lists: Vec<IndexList>,
    /// Whether there is one such list, whose index is the first subscript wherever a written array is reached.
    pub is_over_cells: bool,
}

/// A `for` loop inside the parallel ones.
#[derive(Clone, Copy, Debug)]
pub struct InnerLoop {
    /// Its number of steps, if that is always the same.
    pub steps: Option<u64>,
    /// The most steps that it makes, or a guess if only the data tell.
    pub trips: u64,
    pub is_open_ended: bool,
    /// How often one iteration enters it.
    pub entries: u64,
    /// Its part of the work of an iteration.
    pub work: u64,
}

/// Only counters of `inner` below `base + slope * (counter of outer)` do anything.
#[derive(Clone, Copy, Debug)]
pub struct Triangle {
    pub inner: usize,
    pub outer: usize,
    pub base: i128,
    pub slope: i128,
}

/// An access's offset in elements: `first`, plus a step for each count of each parallel loop.
#[derive(Clone, Debug)]
pub struct AccessPattern {
    pub array: ArrayId,
    pub first: i128,
    pub steps: Vec<i128>,
    /// Its steps along inner loops, and along whatever else the host can follow.
    pub inner: Vec<i128>,
    /// The same in bytes, with the subscripts inside an element: for each parallel loop, and for
    /// each inner loop around it. Along one of those, a subscript from data counts as a far step.
    pub byte_steps: Vec<i128>,
    pub loop_steps: Vec<(Label, i128)>,
    /// The bytes that it moves.
    pub size: usize,
    /// Whether data enter the offset.
    pub gathers: bool,
    /// Whether nothing else enters the offset.
    pub regular: bool,
    pub stores: bool,
    /// How often one iteration makes it.
    pub trips: u64,
}

impl AccessPattern {
    /// Whether it is a load that reaches in its inner loops what its neighbours along a loop do.
    pub(crate) fn slides(&self, level: usize) -> bool {
        !self.stores && self.inner.iter().any(|by| by.abs() == self.steps[level].abs())
    }
}

/// The least and greatest offsets, in elements, that may be read and written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    pub read: Option<(i64, i64)>,
    pub written: Option<(i64, i64)>,
    /// If nothing is read, how many different elements are surely stored.
    pub stored: Option<u64>,
}

impl Findings {
    fn empty(program: &Program) -> Self {
        Self {
            unproved: vec![false; program.checks.len()],
            extents: Vec::new(),
            counts: Vec::new(),
            drifts: Vec::new(),
            triangles: Vec::new(),
            patterns: vec![None; program.access_lines.len()],
            reach: vec![Reach::default(); program.arrays.len()],
            trails: Vec::new(),
            scratch: vec![Some(0); program.arrays.len()],
            never_read: Vec::new(),
            loops: BTreeMap::new(),
            work: 0,
            is_open_ended: false,
            shares_references: None,
            lists: Vec::new(),
            is_over_cells: false,
        }
    }

    /// The number of iterations, at most, if the host can know it.
    pub fn iterations(&self) -> Option<u64> {
        if self.extents.first() == Some(&Some(0)) {
            return Some(0);
        }
        self.extents.iter().try_fold(1u64, |all, extent| Some(all.saturating_mul((*extent)?)))
    }
}

/// Analyses the launches of one program.
pub struct Analysis {
    relevant: Vec<bool>,
    /// The words of a launch that the findings depend on, each with the bits that matter.
    pub key: Vec<(usize, u64)>,
    /// Whether findings may rest on lists of indices.
    pub may_need_lists: bool,
}

/// Adds the variables whose values `expr` hands on exactly. Loads and floats hand on none.
fn sources(expr: &Expr, found: &mut Vec<VarId>) {
    match expr.op {
        _ if matches!(&expr.ty, Ty::Scalar(scalar) | Ty::Complex(scalar) if scalar.is_float()) => {}
        Op::Load(_) => {}
        Op::Call(Intrinsic::Unfollowed) => expr.args[1..].iter().for_each(|it| sources(it, found)),
        Op::Var(var) => found.push(var),
        _ => expr.args.iter().for_each(|arg| sources(arg, found)),
    }
}

fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Analysis {
    /// Finds the variables that can reach a subscript, a bound, a condition or a check.
    ///
    /// Overflow checks do not count, or every integer would, and no finding could be used twice.
    pub fn of(program: &Program) -> Self {
        let (mut open, mut made_of) = (Vec::new(), vec![Vec::new(); program.vars.len()]);
        let nest = &program.nest;
        nest.levels
            .iter()
            .map(|level| &level.count)
            .chain(&nest.guard)
            .for_each(|expr| sources(expr, &mut open));
        let mut subscripts = |expr: &Expr| {
            expr.each(&mut |part| match part.op {
                Op::Load(_) | Op::Element => {
                    part.args[1..].iter().for_each(|subscript| sources(subscript, &mut open))
                }
                Op::Select => sources(&part.args[0], &mut open),
                _ => {}
            });
        };
        nest.each_expr(&mut subscripts);
        program.reductions.iter().for_each(|reduction| subscripts(&reduction.start));
        for block in nest.blocks() {
            each_stmt(block, &mut |stmt| match stmt {
                Stmt::Let(var, Some(value)) => sources(value, &mut made_of[*var]),
                Stmt::Assign(place, value) => place
                    .root()
                    .as_var()
                    .into_iter()
                    .for_each(|var| sources(value, &mut made_of[var])),
                Stmt::Check(_, holds, _) if !matches!(holds.op, Op::Fits(_)) => {
                    sources(holds, &mut open)
                }
                Stmt::If(..) | Stmt::For(_) => {
                    stmt.exprs().into_iter().for_each(|expr| sources(expr, &mut open))
                }
                _ => {}
            });
        }
        let laid_out = |var: &VarId| program.vars[*var].origin != Origin::Local;
        open.extend(
            program
                .arrays
                .iter()
                .flat_map(|array| array.extents.iter().chain(&array.strides))
                .copied()
                .filter(laid_out),
        );
        let mut relevant = vec![false; program.vars.len()];
        while let Some(var) = open.pop() {
            if !std::mem::replace(&mut relevant[var], true) {
                open.append(&mut made_of[var]);
            }
        }
        let mut masks = vec![0u64; program.words];
        for (var, _) in program.vars.iter().zip(&relevant).filter(|(_, relevant)| **relevant) {
            let Origin::Parameter(word) = var.origin else { continue };
            var.ty.for_each_scalar(8 * word, &mut |offset, scalar| {
                masks[offset / 8] |= if scalar.is_float() {
                    0
                } else {
                    u64::MAX >> (64 - scalar.bits()) << (offset % 8 * 8)
                };
            });
        }
        Self {
            relevant,
            may_need_lists: index_lists::stores_through_data(program),
            key: masks.into_iter().enumerate().filter(|(_, mask)| *mask != 0).collect(),
        }
    }

    /// For each variable, whether the findings may depend on it.
    pub(crate) fn relevant(&self) -> &[bool] {
        &self.relevant
    }

    /// The findings for a launch with these words, or why its iterations may race.
    pub fn run(&self, program: &Program, words: &[u64]) -> Result<Findings, String> {
        self.run_over(program, words, &[])
    }

    /// The same for all launches that differ from it only in these drifts.
    pub fn run_over(
        &self,
        program: &Program,
        words: &[u64],
        drifts: &[ParamRange],
    ) -> Result<Findings, String> {
        let bytes = bytes_of(words);
        let mut walk = self.walk(program, &bytes, drifts, Vec::new());
        if let Err(why) = walk.prove_independence() {
            let lists = walk.lists_in_stores();
            if lists.is_empty() || !self.may_need_lists || !drifts.is_empty() {
                return Err(why);
            }
            walk = self.walk(program, &bytes, drifts, lists);
            walk.prove_independence()?;
        }
        let is_fixed = |var: &Var| drifts.iter().all(|it| var.origin != Origin::Parameter(it.word));
        let known = program.vars.iter().zip(&self.relevant).map(|(var, &it)| it && is_fixed(var));
        Ok(Findings {
            is_over_cells: walk.is_over_cells(),
            never_read: initialisation::never_read(program, &known.collect::<Vec<_>>(), &bytes),
            ..walk.findings
        })
    }

    fn walk<'a>(
        &'a self,
        program: &'a Program,
        bytes: &[u8],
        drifts: &[ParamRange],
        lists: Vec<IndexList>,
    ) -> walk::Walk<'a> {
        let mut walk = walk::Walk::new(program, &self.relevant, bytes);
        walk.findings.lists = lists;
        walk.drift(drifts);
        walk.nest();
        walk
    }

    /// The findings for another form of a program that has `proved`, with more or fewer parallel
    /// loops. With them come those of the inner loops `asked` whose steps touch no element that another writes.
    pub(crate) fn of_form(
        form: &Program,
        words: &[u64],
        proved: &Findings,
        asked: &[Label],
    ) -> (Findings, Vec<Label>) {
        let analysis = Self::of(form);
        let walk = analysis.walk(form, &bytes_of(words), &proved.drifts, proved.lists.clone());
        let independent = walk.independent_loops(asked);
        let (never_read, is_over_cells) = (proved.never_read.clone(), proved.is_over_cells);
        (Findings { never_read, is_over_cells, ..walk.findings }, independent)
    }
}
