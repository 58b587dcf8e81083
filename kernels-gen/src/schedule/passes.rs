//! The passes that make one variant's program, in their order.

use super::{Mapping, Unrolled, Variant};
use crate::program::{Expr, For, Level, Nest, Op, Program, Stmt, VarId, any_stmt};
use std::collections::HashSet;

pub(crate) fn specialise(program: &Program, variant: &Variant) -> Program {
    let mut program = program.clone();
    drop_what_is_proved(&mut program.nest, &variant.unproved, &variant.never_read);
    let unit = |part: &Expr| {
        part.as_var().filter(|var| variant.unit_strides.contains(var)).map(|_| part.like(1.0))
    };
    program.nest.rewrite(&|expr| expr.replace(&unit));
    program
        .reductions
        .iter_mut()
        .for_each(|reduction| reduction.start = reduction.start.replace(&unit));
    unroll(&mut program.nest.body, &variant.unrolled);
    // This comes after the checks have gone, as they keep most temporaries alive.
    drop_unused(&mut program);
    variant.patch.iter().for_each(|patch| super::patches::take_together(&mut program, patch));
    match variant.mapping {
        Mapping::Serial => run_in_order(&mut program, 0),
        Mapping::Ragged { rows } | Mapping::Count { rows } => {
            let parallel = super::Rows::countable(&program.nest, rows);
            run_in_order(&mut program, parallel);
        }
        _ => {}
    }
    program
}

/// Keeps the statements of a block, at any depth, that `keep` accepts, and the branches that are not left empty.
pub(super) fn retain(block: &mut Vec<Stmt>, keep: &mut dyn FnMut(&mut Stmt) -> bool) {
    block.retain_mut(|stmt| {
        stmt.blocks_mut().into_iter().for_each(|inner| retain(inner, keep));
        let idle = |inner: &&Vec<Stmt>| inner.iter().all(|stmt| matches!(stmt, Stmt::Comment(_)));
        let empty = matches!(stmt, Stmt::If(..) | Stmt::For(_) | Stmt::Block(..))
            && stmt.blocks().iter().all(idle);
        !empty && keep(stmt)
    });
}

pub(super) fn drop_what_is_proved(nest: &mut Nest, unproved: &[bool], never_read: &[VarId]) {
    for block in nest.blocks_mut() {
        retain(block, &mut |stmt| match stmt {
            Stmt::Check(id, ..) => unproved[*id],
            Stmt::Let(var, value) if never_read.contains(var) => {
                *value = None;
                true
            }
            other => !matches!(other, Stmt::Lend(..)),
        });
    }
}

fn unroll(body: &mut Vec<Stmt>, loops: &[Unrolled]) {
    retain(body, &mut |stmt| {
        if let Stmt::For(it) = stmt
            && let Some(how) = loops.iter().find(|how| how.label == it.label)
        {
            it.unroll = Some(how.steps);
            if how.whole {
                it.end = it.start.plus(&it.start.like(how.steps as f64));
            }
        }
        true
    });
}

pub(super) fn add_vars(expr: &Expr, vars: &mut HashSet<VarId>) {
    expr.each(&mut |part| vars.extend(part.as_var()));
}

/// The variable that a statement defines or changes, if that is all it does.
pub(super) fn defined(stmt: &Stmt) -> Option<VarId> {
    match stmt {
        Stmt::Let(var, _) => Some(*var),
        Stmt::Assign(place, _) => place.root().as_var(),
        _ => None,
    }
}

/// Adds the variables that the needed statements of a block use. Going backwards finds most in one round.
fn spread(block: &[Stmt], needed: &mut HashSet<VarId>) {
    for stmt in block.iter().rev() {
        stmt.blocks().into_iter().for_each(|inner| spread(inner, needed));
        if defined(stmt).is_none_or(|var| needed.contains(&var)) {
            stmt.exprs().into_iter().for_each(|expr| add_vars(expr, needed));
        }
        if let Stmt::For(it) = stmt {
            needed.extend(it.vector.iter().flatten().map(|&(_, var)| var));
        }
    }
}

/// Drops the variables of some blocks that neither their effects nor `needed` depend on.
pub(crate) fn keep_needed(blocks: &mut [&mut Vec<Stmt>], needed: &HashSet<VarId>) {
    let count = |blocks: &[&mut Vec<Stmt>]| {
        let mut count = 0;
        blocks.iter().for_each(|block| crate::program::each_stmt(block, &mut |_| count += 1));
        count
    };
    loop {
        let (mut needed, before) = (needed.clone(), count(blocks));
        loop {
            let known = needed.len();
            blocks.iter().rev().for_each(|block| spread(block, &mut needed));
            if needed.len() == known {
                break;
            }
        }
        blocks.iter_mut().for_each(|block| {
            retain(block, &mut |stmt| defined(stmt).is_none_or(|var| needed.contains(&var)))
        });
        if count(blocks) == before {
            return;
        }
    }
}

fn drop_unused(program: &mut Program) {
    let mut needed: HashSet<VarId> =
        program.reductions.iter().map(|reduction| reduction.accumulator).collect();
    let nest = &mut program.nest;
    let outside = nest
        .levels
        .iter()
        .map(|level| &level.count)
        .chain(&nest.guard)
        .chain(program.reductions.iter().map(|it| &it.start));
    outside.for_each(|expr| add_vars(expr, &mut needed));
    keep_needed(&mut nest.blocks_mut().collect::<Vec<_>>(), &needed);
}

/// Makes the parallel loops from level `first` on ordinary loops of the body.
fn run_in_order(program: &mut Program, first: usize) {
    if first == program.nest.levels.len() {
        return;
    }
    let once = program.add_var("once", crate::types::Ty::USIZE, false);
    let nest = &mut program.nest;
    let mut body = std::mem::take(&mut nest.body);
    if let Some(guard) = nest.guard.take() {
        body = vec![Stmt::If(guard, body, Vec::new())];
    }
    // The linker counts its labels up from 1, so these are free.
    let mut labels = [nest.label].into_iter().chain((0..usize::MAX).rev());
    for (level, label) in nest.levels.drain(first..).rev().zip(&mut labels) {
        let it = For {
            label,
            var: level.counter,
            start: Expr::usize(0),
            end: level.count,
            body: [level.inside, body].concat(),
            vector: None,
            unroll: None,
        };
        body = vec![Stmt::For(Box::new(it))];
    }
    (nest.body, nest.label) = (body, 0);
    if first == 0 {
        nest.levels.push(Level { counter: once, count: Expr::usize(1), inside: Vec::new() });
    }
}

/// Whether a block can end an iteration, or leave itself, early.
pub(super) fn jumps(block: &[Stmt]) -> bool {
    any_stmt(block, &|stmt| matches!(stmt, Stmt::Check(..) | Stmt::Break(_) | Stmt::Continue(_)))
}

/// The variables whose values depend on `sources`, through the statements of some blocks.
pub(super) fn dependents<'a>(
    blocks: impl Iterator<Item = &'a Vec<Stmt>> + Clone,
    sources: HashSet<VarId>,
) -> HashSet<VarId> {
    fn walk(block: &[Stmt], under: bool, found: &mut HashSet<VarId>) {
        for stmt in block {
            let depends = under || uses(stmt, found);
            found.extend(defined(stmt).filter(|_| depends));
            if let (Stmt::For(it), true) = (stmt, depends) {
                found.insert(it.var);
            }
            // A jump that depends on a source decides how much of the block around it runs.
            let decides = depends
                || stmt.blocks().iter().any(|inner| {
                    jumps(inner)
                        && any_stmt(inner, &|it| matches!(it, Stmt::If(..)) && uses(it, found))
                });
            stmt.blocks().into_iter().for_each(|inner| walk(inner, decides, found));
        }
    }
    let mut found = sources;
    loop {
        let known = found.len();
        blocks.clone().for_each(|block| walk(block, false, &mut found));
        if found.len() == known {
            return found;
        }
    }
}

pub(super) fn mentions(expr: &Expr, vars: &HashSet<VarId>) -> bool {
    expr.any(&|part| matches!(part.op, Op::Var(var) if vars.contains(&var)))
}

/// Whether a statement's own expressions use any of `vars`.
pub(super) fn uses(stmt: &Stmt, vars: &HashSet<VarId>) -> bool {
    stmt.exprs().into_iter().any(|expr| mentions(expr, vars))
}
