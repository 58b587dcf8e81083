//! Finds where an inner loop keeps a least or a greatest value, perhaps with its place.
//!
//! Threads can each keep the best of their own steps. If each also notes at which step it took that,
//! the best of all is the one that the serial loop ends with, even among equal values.

use crate::{
    ir::{Binary, Reduce},
    program::{Expr, For, Op, Program, Stmt, VarId, each_stmt, flow},
    types::{Scalar, Ty},
};
use std::collections::HashSet;

/// The most bytes of a variable that goes with the best value.
const MAX_MEMBER_BYTES: usize = 64;

/// Some variables that only `if value < key { key = value; .. }` or the like uses.
#[derive(Clone)]
pub(crate) struct Extreme {
    /// The place of the best value, in one of the members.
    pub(crate) key: Expr,
    /// `Min` or `Max`.
    pub(crate) op: Reduce,
    /// Whether a later step wins a tie.
    pub(crate) takes_last: bool,
    pub(crate) members: Vec<VarId>,
    /// The step that last changed them, from 1. Nothing declares it, and it must start as 0.
    pub(crate) position: VarId,
}

/// One statement that keeps an extreme.
struct Update {
    key: Expr,
    value: Expr,
    op: Reduce,
    takes_last: bool,
    holds: Expr,
    /// Places with their new values.
    assignments: Vec<(Expr, Expr)>,
    /// How often the statement names the variables of those places.
    mentions: usize,
}

fn conjuncts(holds: &Expr) -> Vec<&Expr> {
    match holds.op {
        Op::Binary(Binary::And) => holds.args.iter().flat_map(conjuncts).collect(),
        _ => vec![holds],
    }
}

/// What a branch assigns, without its own constants, if it does nothing else.
fn assignments(branch: &[Stmt]) -> Option<Vec<(Expr, Expr)>> {
    let (mut constants, mut found) = (Vec::new(), Vec::new());
    for stmt in branch {
        match stmt {
            Stmt::Let(var, Some(value)) => constants.push((*var, value.clone())),
            Stmt::Assign(place, value) => found.push((place.clone(), value.clone())),
            Stmt::Comment(_) => {}
            _ => return None,
        }
    }
    for (var, constant) in constants.iter().rev() {
        let inlined = |part: &Expr| (part.as_var() == Some(*var)).then(|| constant.clone());
        found.iter_mut().for_each(|(_, value)| *value = value.replace(&inlined));
    }
    let is_fixed = |place: &Expr| !place.any(&|it| !matches!(it.op, Op::Var(_) | Op::Field(_)));
    found.iter().all(|(place, _)| is_fixed(place)).then_some(found)
}

/// `key = key.max(value)` on floats. It skips a NaN, and of two zeros gives its first operand.
fn of_method(key: &Expr, new: &Expr) -> Option<Update> {
    let (op, beats) = match new.op {
        Op::Binary(Binary::Min) => (Reduce::Min, Binary::Lt),
        Op::Binary(Binary::Max) => (Reduce::Max, Binary::Gt),
        _ => return None,
    };
    key.as_var().filter(|_| key.scalar().is_float())?;
    let own = new.args.iter().position(|arg| arg == key)?;
    let [first, second] = [&new.args[0], &new.args[1]];
    let takes_second =
        second.binary(beats, first).binary(Binary::Or, &first.binary(Binary::Ne, first));
    let (value, takes_last) = (new.args[1 - own].clone(), own == 1);
    let holds = if takes_last { takes_second.negated() } else { takes_second };
    let assignments = vec![(key.clone(), value.clone())];
    Some(Update { key: key.clone(), value, op, takes_last, holds, assignments, mentions: 2 })
}

/// `if value < key { key = value; .. }`, where other conditions may stand beside the comparison.
fn of_branch(holds: &Expr, branch: &[Stmt]) -> Option<Update> {
    let assignments = assignments(branch)?;
    // What the last assignment that may cover a place leaves there.
    let new_value = |key: &Expr| {
        let (place, value) = assignments.iter().rfind(|(place, _)| {
            place.root() == key.root() && (place.size < key.size || place == key)
        })?;
        match key.op {
            _ if place == key => Some(value.clone()),
            Op::Field(at) if key.args[0] == *place => Some(value.field(at)),
            _ => None,
        }
    };
    let (key, value, op, takes_last) = conjuncts(holds).into_iter().find_map(|test| {
        let Op::Binary(relation @ (Binary::Lt | Binary::Le | Binary::Gt | Binary::Ge)) = test.op
        else {
            return None;
        };
        let own =
            (0..2).find(|&at| new_value(&test.args[at]).as_ref() == Some(&test.args[1 - at]))?;
        let is_less = matches!(relation, Binary::Lt | Binary::Le) == (own == 1);
        let op = if is_less { Reduce::Min } else { Reduce::Max };
        let takes_last = matches!(relation, Binary::Le | Binary::Ge);
        Some((test.args[own].clone(), test.args[1 - own].clone(), op, takes_last))
    })?;
    let (holds, mentions) = (holds.clone(), assignments.len() + 1);
    Some(Update { key, value, op, takes_last, holds, assignments, mentions })
}

fn count_mentions(block: &[Stmt], vars: &HashSet<VarId>) -> usize {
    let mut count = 0;
    each_stmt(block, &mut |stmt| {
        for expr in stmt.exprs() {
            expr.each(&mut |part| {
                count += usize::from(part.as_var().is_some_and(|it| vars.contains(&it)))
            });
        }
    });
    count
}

/// Finds the extremes among the variables `carried`, and returns the loop's body with their positions noted.
pub(super) fn find(
    program: &mut Program,
    it: &For,
    carried: &[VarId],
) -> (Vec<Extreme>, Vec<Stmt>) {
    let (mut found, mut body) = (Vec::new(), it.body.clone());
    flow::expand(&mut body, &mut |stmt, out| {
        let update = match &stmt {
            Stmt::Assign(key, new) => of_method(key, new),
            Stmt::If(holds, then, otherwise) if otherwise.is_empty() => of_branch(holds, then),
            _ => None,
        };
        let members = |update: &Update| -> HashSet<VarId> {
            update.assignments.iter().filter_map(|(place, _)| place.root().as_var()).collect()
        };
        let is_alone = |update: &Update| {
            let members = members(update);
            let is_small = |var: &VarId| program.vars[*var].ty.size() <= MAX_MEMBER_BYTES;
            update.key.ty.scalar().is_some_and(|it| !matches!(it, Scalar::Bool | Scalar::I128))
                && members.iter().all(|var| carried.contains(var) && is_small(var))
                && count_mentions(&it.body, &members) == update.mentions
        };
        let Some(update) = update.filter(is_alone) else { return out.push(stmt) };
        let mut members = Vec::from_iter(members(&update));
        members.sort_unstable();
        let Update { key, value, op, takes_last, holds, assignments, .. } = update;
        // In a statement of its own, its load can be issued with those of other steps.
        let is_certain = conjuncts(&holds).len() == 1 && value.as_var().is_none();
        let bound = is_certain.then(|| (value.clone(), program.bind(out, "candidate", value)));
        let position = program.add_var("taken_at", Ty::USIZE, true);
        let [step, start] = [&program.var(it.var), &it.start].map(|it| it.cast(Scalar::Usize));
        let noted = (program.var(position), step.minus(&start).plus(&Expr::usize(1)));
        let branch = assignments.into_iter().chain([noted]);
        let branch =
            branch.map(|(place, new)| Stmt::Assign(place, new.substitute(bound.as_slice())));
        out.push(Stmt::when(holds.substitute(bound.as_slice()), branch.collect::<Vec<_>>()));
        found.push(Extreme { key, op, takes_last, members, position });
    });
    (found, body)
}
