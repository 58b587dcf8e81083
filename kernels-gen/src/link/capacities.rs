//! How much memory a kernel sets aside for a private vector that grows, or whose length is data.
//!
//! A launch must know that beforehand. Loops whose lengths follow from the launch's own numbers bound
//! the pushes in them; for any other there is a fixed allowance. Outgrowing the memory is a panic.

use super::Linker;
use crate::{
    ir::Binary,
    program::{ArrayId, Expr, Home, Op, Origin, Stmt, VarId, each_stmt, flow},
    types::{Scalar, Ty},
};
use std::collections::HashMap;

/// How many elements a vector can gain in loops of an unknown length.
const ALLOWANCE: usize = 512;
/// How many it can start with, if an array element decides that: in general, and for rows times columns.
const FIRST_ALLOWANCE: (usize, usize) = (1 << 12, 1 << 16);
/// The most bytes that it can gain without `with_capacity`.
const MOST_GAINED_BYTES: usize = 1 << 20;
/// The most nodes of an expression for a number of elements.
const LARGEST_BOUND: usize = 200;

const OUTGROWN: &str = "a private vector needs more than the {} elements that a kernel has for it; make it by `Vec::with_capacity`, of a constant or of a variable from outside the loop, and then fill it";

pub(super) struct Capacity {
    array: ArrayId,
    var: VarId,
    line: u32,
    first_len: Expr,
    grows: bool,
    /// The lengths that it is given at once, or that it reserves.
    lengths: Vec<Expr>,
    /// The checks of those lengths, and those of single pushes.
    checks: [Vec<usize>; 2],
}

/// The values of the immutable variables.
struct Definitions {
    values: HashMap<VarId, Expr>,
    /// For each variable, whether the launch gives it.
    is_given: Vec<bool>,
    /// The capacity for each variable that is the length of a vector.
    capacities: HashMap<VarId, Expr>,
}

impl Definitions {
    /// `expr` in terms of the launch's own numbers, if it follows from those. Each node uses up one of `budget`.
    fn at_launch(&self, expr: &Expr, budget: &mut usize) -> Option<Expr> {
        *budget = budget.checked_sub(1)?;
        match expr.op {
            Op::Var(var) if self.is_given[var] => Some(expr.clone()),
            Op::Var(var) => self.at_launch(self.values.get(&var)?, budget),
            Op::Load(_) => None,
            // The analysis knows no float, and the division may be one that the loop does not reach.
            _ if expr.ty.scalar().is_some_and(Scalar::is_float) => None,
            Op::Binary(Binary::Div | Binary::Rem) if expr.args[1].constant().is_none() => None,
            _ => Some(expr.with_args(
                expr.args.iter().map(|it| self.at_launch(it, budget)).collect::<Option<_>>()?,
            )),
        }
    }

    /// Whether an array element decides `expr`, and nothing else bounds it.
    fn is_data(&self, expr: &Expr, budget: &mut usize) -> bool {
        let Some(left) = budget.checked_sub(1) else { return false };
        *budget = left;
        match expr.op {
            Op::Load(_) => true,
            Op::Var(var) => self.values.get(&var).is_some_and(|it| self.is_data(it, budget)),
            Op::Binary(Binary::Min | Binary::BitAnd) => {
                expr.args.iter().all(|it| self.is_data(it, budget))
            }
            Op::Binary(Binary::Rem) => self.is_data(&expr.args[1], budget),
            Op::Select => expr.args[1..].iter().any(|it| self.is_data(it, budget)),
            _ => expr.args.iter().any(|it| self.is_data(it, budget)),
        }
    }

    /// `expr` with the capacities of other vectors in the place of their lengths, if it depends on any.
    fn at_most(&self, expr: &Expr, budget: &mut usize) -> Option<Expr> {
        *budget = budget.checked_sub(1)?;
        if let Op::Var(var) = expr.op {
            return self
                .capacities
                .get(&var)
                .cloned()
                .or_else(|| self.at_most(self.values.get(&var)?, budget));
        }
        let args: Vec<_> = expr.args.iter().map(|it| self.at_most(it, budget)).collect();
        // These fall as their second operand rises, and never exceed their first.
        if let (Op::Binary(Binary::Sub | Binary::Div | Binary::Rem | Binary::Shr), [first, second]) =
            (&expr.op, &args[..])
            && (second.is_some() || first.is_some() && expr.op == Op::Binary(Binary::Rem))
        {
            return Some(first.clone().unwrap_or(expr.args[0].clone()));
        }
        args.iter().any(Option::is_some).then(|| {
            expr.with_args(
                args.into_iter()
                    .zip(&expr.args)
                    .map(|(new, old)| new.unwrap_or(old.clone()))
                    .collect(),
            )
        })
    }

    /// What stands for the first length of a vector, if the analysis would not know that.
    fn estimate(&self, len: &Expr, most: usize) -> Option<Expr> {
        match self.is_data(len, &mut { LARGEST_BOUND }) {
            true => {
                let product = len.as_var().and_then(|var| self.values.get(&var)).unwrap_or(len);
                let allowance = if product.op == Op::Binary(Binary::Mul)
                    && product.args.iter().all(|it| it.constant().is_none())
                {
                    FIRST_ALLOWANCE.1
                } else {
                    FIRST_ALLOWANCE.0
                };
                Some(Expr::usize(allowance.min(most)))
            }
            false => self.at_most(len, &mut { LARGEST_BOUND }).map(|it| saturated(&it)),
        }
    }

    fn known(&self, expr: &Expr) -> Option<Expr> {
        self.at_launch(expr, &mut { LARGEST_BOUND })
    }

    /// The most of `pushes` that a block makes in loops of known lengths, up to `most`, and whether it has others.
    fn pushes(&self, block: &[Stmt], pushes: &[usize], most: &Expr) -> (Expr, bool) {
        let (mut known, mut has_others) = (Expr::usize(0), false);
        for stmt in block {
            if matches!(stmt, Stmt::Check(check, ..) if pushes.contains(check)) {
                known = known.plus(&Expr::usize(1));
            }
            for inner in stmt.blocks() {
                let (each, others) = self.pushes(inner, pushes, most);
                let trips = match stmt {
                    _ if each.constant() == Some(0) => Some(Expr::usize(1)),
                    Stmt::For(it) => {
                        self.known(&super::iterators::distance(&it.start, &it.end, false))
                    }
                    Stmt::Loop(..) => None,
                    _ => Some(Expr::usize(1)),
                };
                // A loop without an end, such as one over `0..`, bounds nothing.
                let trips = trips.filter(|it| it.constant().is_none_or(|it| it <= u32::MAX.into()));
                has_others |= others || trips.is_none();
                let all = trips
                    .map_or(each.clone(), |trips| trips.binary(Binary::Min, most).times(&each));
                known = known.plus(&if all.size > 3 { all.binary(Binary::Min, most) } else { all });
            }
        }
        (known, has_others)
    }
}

/// A length whose differences do not wrap, as the loop may never reach it with these numbers.
fn saturated(len: &Expr) -> Expr {
    len.replace(&|part| {
        (part.op == Op::Binary(Binary::Sub) && part.ty == Ty::USIZE).then_some(())?;
        let [first, second] = [0, 1].map(|at| saturated(&part.args[at]));
        Some(first.binary(Binary::Max, &second).minus(&second))
    })
}

/// The condition of a check. The host's vectors have no such limit, so no proof may rest on it, and none follows floats.
fn fits(len: &Expr, capacity: &Expr) -> Expr {
    len.cast(Scalar::F64).binary(Binary::Le, &capacity.cast(Scalar::F64))
}

/// What follows the declaration of `var` in its block.
fn scope_of(block: &[Stmt], var: VarId) -> Option<&[Stmt]> {
    block.iter().enumerate().find_map(|(at, stmt)| match stmt {
        Stmt::Let(own, _) if *own == var => Some(&block[at..]),
        _ => stmt.blocks().into_iter().find_map(|inner| scope_of(inner, var)),
    })
}

impl Linker<'_> {
    /// Declares the capacity of `array`, which gets its value once the whole loop is known.
    pub(super) fn open_capacity(
        &mut self,
        array: ArrayId,
        first_len: Expr,
        reserved: Option<Expr>,
        grows: bool,
    ) -> Expr {
        let var = self.program.add_var("capacity", Ty::USIZE, false);
        self.emit(Stmt::Let(var, Some(first_len.clone())));
        self.capacities.push(Capacity {
            array,
            var,
            line: self.line,
            first_len,
            grows,
            lengths: Vec::from_iter(reserved),
            checks: Default::default(),
        });
        self.program.var(var)
    }

    /// Checks that `array` has room for `len` elements, which it gets `at_once` or else by one push.
    pub(super) fn demand(&mut self, array: ArrayId, len: &Expr, at_once: bool) {
        let Some(own) = self.capacities.iter().position(|it| it.array == array) else { return };
        let capacity = self.program.var(self.capacities[own].var);
        self.check(fits(len, &capacity), OUTGROWN, &[&capacity]);
        let own = &mut self.capacities[own];
        own.checks[usize::from(!at_once)].push(self.program.checks.len() - 1);
        own.lengths.extend(at_once.then(|| len.clone()));
    }

    /// Gives each capacity its value, and says whether any may be too small.
    pub(super) fn close_capacities(&mut self) -> bool {
        let (mut values, mut may_fail, vars) = (HashMap::new(), false, &self.program.vars);
        for block in self.program.nest.blocks().filter(|_| !self.capacities.is_empty()) {
            each_stmt(block, &mut |stmt| match stmt {
                Stmt::Let(var, Some(value)) if !vars[*var].mutable => {
                    _ = values.insert(*var, value.clone())
                }
                _ => {}
            });
        }
        let is_given = vars.iter().map(|it| matches!(it.origin, Origin::Parameter(_))).collect();
        let growing = self.vectors.iter().filter(|it| !it.len.stable);
        let capacities = growing.filter_map(|it| match &self.program.arrays[it.array].home {
            Home::Scratch(capacity) => Some((it.len.as_var()?, capacity.clone())),
            _ => None,
        });
        let mut definitions = Definitions { values, is_given, capacities: capacities.collect() };
        for vector in std::mem::take(&mut self.capacities) {
            let most = MOST_GAINED_BYTES / self.program.arrays[vector.array].element.size().max(1);
            let estimate = definitions.estimate(&vector.first_len, most);
            let (is_estimated, first) =
                (estimate.is_some(), estimate.unwrap_or(vector.first_len.clone()));
            let Some((capacity, is_enough)) = self.capacity(&vector, &definitions, first, most)
            else {
                continue;
            };
            let mut declaration = Vec::new();
            if vector.grows || is_estimated {
                let variable = self.program.var(vector.var);
                definitions.values.insert(vector.var, capacity.clone());
                declaration.push(Stmt::Let(vector.var, Some(capacity)));
                self.line = vector.line;
                self.within(&mut declaration, |this| {
                    if is_estimated {
                        this.check(fits(&vector.first_len, &variable), OUTGROWN, &[&variable])
                    }
                });
                self.program.arrays[vector.array].home = Home::Scratch(variable);
            }
            may_fail |= is_estimated || !is_enough;
            for block in self.program.nest.blocks_mut() {
                flow::expand(block, &mut |stmt, out| match stmt {
                    Stmt::Let(var, _) if var == vector.var => out.append(&mut declaration),
                    Stmt::Check(check, ..)
                        if is_enough && vector.checks.iter().any(|it| it.contains(&check)) => {}
                    other => out.push(other),
                });
            }
        }
        may_fail
    }

    /// The capacity of a vector that the loop makes, and whether it is sure to hold all that the vector gains.
    fn capacity(
        &self,
        vector: &Capacity,
        definitions: &Definitions,
        first: Expr,
        most: usize,
    ) -> Option<(Expr, bool)> {
        let Capacity { lengths, checks: [at_once, pushes], .. } = vector;
        let scope = self.program.nest.blocks().find_map(|block| scope_of(block, vector.var))?;
        let (gain, has_others) = definitions.pushes(scope, pushes, &Expr::usize(most));
        let is_exact = |len: &&Expr| definitions.known(len).is_some_and(|it| saturated(&it) == it);
        let exact = lengths.iter().filter(is_exact).count();
        let bounds = lengths
            .iter()
            .map(|it| definitions.at_most(it, &mut { LARGEST_BOUND }).unwrap_or(it.clone()));
        let known: Vec<_> =
            bounds.filter_map(|it| Some(saturated(&definitions.known(&it)?))).collect();
        let is_open = has_others || exact < lengths.len() && !at_once.is_empty();

        let longest = known.iter().fold(first, |longest, it| longest.binary(Binary::Max, it));
        let allowance = Expr::usize(if is_open { ALLOWANCE.min(most) } else { 0 });
        let capacity = longest.plus(&gain.binary(Binary::Min, &Expr::usize(most))).plus(&allowance);
        Some((capacity, !is_open && gain.constant().is_some_and(|gain| gain < most as i128)))
    }
}
