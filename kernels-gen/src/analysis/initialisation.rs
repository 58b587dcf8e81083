//! Finds private arrays whose initial value is never read, by running the index arithmetic.
//!
//! `let mut work = [0.0; 96];` would otherwise double the stores of a kernel that then fills it.

use crate::{
    builtins::Intrinsic,
    ir::Unary,
    program::{Expr, Op, Origin, Program, Stmt, VarId, any_stmt, flow::assigned, fold},
    types::Ty,
};
use std::collections::{BTreeMap, BTreeSet};

/// Smaller arrays live in registers, where the compiler finds this itself.
const SMALLEST_BYTES: usize = 128;
const MAX_STEPS: usize = 100_000;

struct Run {
    values: Vec<Option<i128>>,
    /// For each array, the elements that have surely been stored.
    stored: BTreeMap<VarId, Vec<bool>>,
    needed: BTreeSet<VarId>,
    steps: usize,
}

/// Whether a variable is a private array too large for registers.
pub fn is_large_array(program: &Program, var: VarId) -> bool {
    let var = &program.vars[var];
    var.origin == Origin::Local
        && var.mutable
        && matches!(var.ty, Ty::Array(..))
        && var.ty.size() >= SMALLEST_BYTES
}

pub(super) fn never_read(program: &Program, relevant: &[bool], bytes: &[u8]) -> Vec<VarId> {
    let arrays = (0..program.vars.len()).filter(|&var| {
        is_large_array(program, var) && !program.reductions.iter().any(|it| it.accumulator == var)
    });
    let stored: BTreeMap<_, _> = arrays.map(|var| (var, Vec::new())).collect();
    if stored.is_empty() {
        return Vec::new();
    }
    let values = program.vars.iter().zip(relevant).map(|(var, &relevant)| {
        match (&var.origin, var.ty.scalar()) {
            (Origin::Parameter(word), Some(scalar)) if relevant && !scalar.is_float() => {
                Some(scalar.read(&bytes[8 * word..]))
            }
            _ => None,
        }
    });
    let mut run = Run { values: values.collect(), stored, needed: BTreeSet::new(), steps: 0 };
    program.nest.blocks().for_each(|block| run.block(block));
    let in_header = |var: &VarId| {
        !any_stmt(
            &program.nest.body,
            &|stmt| matches!(stmt, Stmt::Let(own, Some(value)) if own == var && matches!(value.op, Op::Zero | Op::Repeat)),
        )
    };
    run.stored
        .into_keys()
        .filter(|var| run.steps <= MAX_STEPS && !run.needed.contains(var) && !in_header(var))
        .collect()
}

impl Run {
    fn value(&mut self, expr: &Expr) -> Option<i128> {
        let whole = if expr.op == Op::Element { &expr.args[0] } else { expr };
        if let Some(array) = whole.as_var().filter(|var| self.stored.contains_key(var)) {
            let at = expr.args.get(1).and_then(|at| self.value(at));
            let stored = &self.stored[&array];
            if !at.map_or_else(
                || !stored.contains(&false),
                |at| stored.get(at as usize) != Some(&false),
            ) {
                self.needed.insert(array);
            }
            return None;
        }
        if expr.op == Op::Select
            && let Some(condition) = self.value(&expr.args[0])
        {
            return self.value(&expr.args[if condition != 0 { 1 } else { 2 }]);
        }
        let mut args = [None; 2];
        for (at, arg) in expr.args.iter().enumerate().skip((expr.op == Op::Select).into()) {
            args[at % 2] = self.value(arg);
        }
        let scalar = expr.ty.scalar().filter(|scalar| !scalar.is_float())?;
        let exact = match expr.op {
            Op::Const(value) => value,
            Op::Var(var) => self.values[var]?,
            Op::Cast => args[0]?,
            Op::Unary(Unary::Not) if expr.ty == Ty::BOOL => args[0]? ^ 1,
            Op::Binary(op) => fold(op, expr.args[0].ty.scalar()?, args[0]?, args[1]?)?,
            Op::Call(Intrinsic::Count) => (args[1]? - args[0]?).max(0),
            Op::Call(Intrinsic::CountThrough) => (args[1]? - args[0]? + 1).max(0),
            _ => return None,
        };
        Some(scalar.wrap(exact))
    }

    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    /// Runs a block that may stop early, repeat or be skipped, so that its stores count only inside it.
    fn uncertain(&mut self, block: &[Stmt]) -> BTreeMap<VarId, Vec<bool>> {
        let (before, vars) = (self.stored.clone(), assigned(&[block]));
        vars.iter().for_each(|&var| self.values[var] = None);
        self.block(block);
        vars.iter().for_each(|&var| self.values[var] = None);
        std::mem::replace(&mut self.stored, before)
    }

    fn stmt(&mut self, stmt: &Stmt) {
        self.steps += 1;
        let jumps = |block: &[Stmt]| {
            any_stmt(block, &|stmt| matches!(stmt, Stmt::Break(_) | Stmt::Continue(_)))
        };
        match stmt {
            _ if self.steps > MAX_STEPS => {}
            Stmt::Let(var, value) => {
                self.values[*var] = value.as_ref().and_then(|value| self.value(value));
                if let (Some(stored), Some(Ty::Array(_, len))) =
                    (self.stored.get_mut(var), value.as_ref().map(|value| &value.ty))
                {
                    *stored = vec![false; *len];
                }
            }
            Stmt::Assign(place, value) => {
                let value = self.value(value);
                match (
                    &place.op,
                    place
                        .args
                        .first()
                        .and_then(Expr::as_var)
                        .filter(|var| self.stored.contains_key(var)),
                ) {
                    (Op::Var(var), _) => self.values[*var] = value,
                    (Op::Element, Some(array)) => {
                        let at = self.value(&place.args[1]);
                        at.and_then(|at| self.stored.get_mut(&array)?.get_mut(at as usize))
                            .into_iter()
                            .for_each(|stored| *stored = true);
                    }
                    _ => _ = self.value(place),
                }
            }
            Stmt::If(condition, then, otherwise) => match self.value(condition) {
                Some(holds) => self.block(if holds != 0 { then } else { otherwise }),
                None => {
                    let (first, second) = (self.uncertain(then), self.uncertain(otherwise));
                    for (array, stored) in &mut self.stored {
                        stored
                            .iter_mut()
                            .zip(first[array].iter().zip(&second[array]))
                            .for_each(|(stored, (a, b))| *stored = *a && *b);
                    }
                }
            },
            Stmt::For(it) => match (self.value(&it.start), self.value(&it.end)) {
                (Some(start), Some(end)) if !jumps(&it.body) && it.vector.is_none() => {
                    for step in (start..end).take(MAX_STEPS + 1) {
                        (self.values[it.var], self.steps) = (Some(step), self.steps + 1);
                        self.block(&it.body);
                    }
                }
                _ => {
                    self.values[it.var] = None;
                    self.uncertain(&it.body);
                }
            },
            Stmt::Loop(_, body) | Stmt::Block(_, body) => _ = self.uncertain(body),
            _ => stmt.exprs().into_iter().for_each(|expr| _ = self.value(expr)),
        }
    }
}
