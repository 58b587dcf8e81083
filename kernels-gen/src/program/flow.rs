//! What flows where: the variables that statements define and need, and the jumps that leave them.

use super::{Expr, Label, Op, Stmt, VarId, any_stmt, each_stmt};
use std::collections::HashSet;

/// Keeps the statements of a block, at any depth, that `keep` accepts, and the branches that are not left empty.
pub(crate) fn retain(block: &mut Vec<Stmt>, keep: &mut dyn FnMut(&mut Stmt) -> bool) {
    block.retain_mut(|stmt| {
        stmt.blocks_mut().into_iter().for_each(|inner| retain(inner, keep));
        let idle = |inner: &&Vec<Stmt>| inner.iter().all(|stmt| matches!(stmt, Stmt::Comment(_)));
        let empty = matches!(stmt, Stmt::If(..) | Stmt::For(_) | Stmt::Block(..))
            && stmt.blocks().iter().all(idle);
        !empty && keep(stmt)
    });
}

/// Replaces each statement of a block, at any depth and the innermost first, by what `with` adds for it.
pub(crate) fn expand(block: &mut Vec<Stmt>, with: &mut dyn FnMut(Stmt, &mut Vec<Stmt>)) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().into_iter().for_each(|inner| expand(inner, with));
        with(stmt, block);
    }
}

/// The variables that the expressions of a block name.
pub(crate) fn used(block: &[Stmt]) -> HashSet<VarId> {
    let mut vars = HashSet::new();
    each_stmt(block, &mut |stmt| stmt.exprs().into_iter().for_each(|it| add_vars(it, &mut vars)));
    vars
}

/// The variables that a block declares, at any depth.
pub(crate) fn declared(block: &[Stmt]) -> HashSet<VarId> {
    let mut vars = HashSet::new();
    each_stmt(block, &mut |stmt| match stmt {
        Stmt::Let(var, _) | Stmt::Atomic { old: Some(var), .. } => _ = vars.insert(*var),
        Stmt::For(it) => _ = vars.insert(it.var),
        _ => {}
    });
    vars
}

/// The variables that some blocks assign to, in order.
pub(crate) fn assigned(blocks: &[&[Stmt]]) -> Vec<VarId> {
    let mut vars = Vec::new();
    for block in blocks {
        each_stmt(block, &mut |stmt| vars.extend(stmt.target().and_then(|it| it.root().as_var())));
    }
    vars.sort_unstable();
    vars.dedup();
    vars
}

/// The variables from outside a block that it assigns to, in order.
pub(crate) fn carried(block: &[Stmt]) -> Vec<VarId> {
    let own = declared(block);
    assigned(&[block]).into_iter().filter(|var| !own.contains(var)).collect()
}

/// The jumps that leave a block: the label of each, and whether it is a `break`.
pub(crate) fn exits(block: &[Stmt]) -> Vec<(Label, bool)> {
    let (mut own, mut exits) = (HashSet::new(), Vec::new());
    each_stmt(block, &mut |stmt| match stmt {
        Stmt::Break(to) | Stmt::Continue(to) if !own.contains(to) => {
            exits.push((*to, matches!(stmt, Stmt::Break(_))))
        }
        _ => own.extend(stmt.label()),
    });
    exits
}

/// Whether the order of a block's effects shows: it pushes, or uses the old value of an atomic update for more than a check.
pub(crate) fn keeps_order(block: &[Stmt]) -> bool {
    let mut fetched = HashSet::new();
    each_stmt(block, &mut |stmt| {
        fetched.extend(if let Stmt::Atomic { old, .. } = stmt { *old } else { None })
    });
    any_stmt(block, &|stmt| {
        matches!(stmt, Stmt::Push(..)) || !matches!(stmt, Stmt::Check(..)) && uses(stmt, &fetched)
    })
}

/// The `let`s among `lets` that the statements `users` need, and then those.
pub(crate) fn with_lets<'a>(
    lets: impl IntoIterator<Item = &'a Stmt>,
    users: Vec<Stmt>,
) -> Vec<Stmt> {
    let lets = lets.into_iter().filter(|stmt| matches!(stmt, Stmt::Let(..)));
    let mut block = lets.cloned().collect();
    keep_needed(&mut [&mut block], &used(&users));
    block.extend(users);
    block
}

pub(crate) fn add_vars(expr: &Expr, vars: &mut HashSet<VarId>) {
    expr.each(&mut |part| vars.extend(part.as_var()));
}

/// The variable that a statement defines or changes, if that is all it does.
pub(crate) fn defined(stmt: &Stmt) -> Option<VarId> {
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
        blocks.iter().for_each(|block| each_stmt(block, &mut |_| count += 1));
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

/// Whether a block can end an iteration, or leave itself, early.
pub(crate) fn jumps(block: &[Stmt]) -> bool {
    any_stmt(block, &|stmt| matches!(stmt, Stmt::Check(..) | Stmt::Break(_) | Stmt::Continue(_)))
}

/// The variables whose values depend on `sources`, through the statements of some blocks.
pub(crate) fn dependents<'a>(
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

pub(crate) fn mentions(expr: &Expr, vars: &HashSet<VarId>) -> bool {
    expr.any(&|part| matches!(part.op, Op::Var(var) if vars.contains(&var)))
}

/// Whether a statement's own expressions use any of `vars`.
pub(crate) fn uses(stmt: &Stmt, vars: &HashSet<VarId>) -> bool {
    stmt.exprs().into_iter().any(|expr| mentions(expr, vars))
}
