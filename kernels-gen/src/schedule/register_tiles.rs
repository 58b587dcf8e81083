//! Whether a thread can take a tile of iterations through the inner loops together, as in a matrix product.

use crate::program::{Expr, For, Program, Stmt, VarId, any_stmt, each_stmt, flow};
use std::collections::HashSet;

/// The variables that may differ between iterations that differ in these two loops.
pub(crate) fn varying(program: &Program, levels: [usize; 2]) -> HashSet<VarId> {
    let mut sources = HashSet::from(levels.map(|level| program.nest.levels[level].counter));
    each_stmt(&program.nest.body, &mut |stmt| match stmt {
        Stmt::Let(_, Some(value)) if !value.stable => sources.extend(flow::defined(stmt)),
        Stmt::Let(var, value) if value.is_none() || program.vars[*var].mutable => {
            sources.insert(*var);
        }
        _ => {}
    });
    flow::dependents(program.nest.blocks(), sources)
}

/// The bytes of the variables that each point changes.
pub(super) fn held_bytes(program: &Program) -> u64 {
    let mut held = 0;
    each_stmt(&program.nest.body, &mut |stmt| match stmt {
        Stmt::Let(var, _) if program.vars[*var].mutable => held += program.vars[*var].ty.size(),
        _ => {}
    });
    held as u64
}

/// Why the iterations of these two loops cannot take each step together, if they cannot.
pub(super) fn obstacle(program: &Program, levels: [usize; 2]) -> Option<&'static str> {
    let (nest, varying) = (&program.nest, varying(program, levels));
    let differs = |bound: &Expr| !bound.stable || flow::mentions(bound, &varying);
    let any_loop = |test: &dyn Fn(&For) -> bool| {
        any_stmt(&nest.body, &|stmt| matches!(stmt, Stmt::For(it) if test(it)))
    };
    let is_changed = |stmt: &Stmt| matches!(stmt, Stmt::Let(var, _) if program.vars[*var].mutable);
    let hides_a_loop = |stmt: &Stmt| {
        let is_loop = |stmt: &Stmt| matches!(stmt, Stmt::For(_));
        !is_loop(stmt) && stmt.blocks().iter().any(|inner| any_stmt(inner, &is_loop))
    };
    if nest.header().any(|block| any_stmt(block, &is_changed)) {
        Some("a variable of a loop's head is mutable")
    } else if any_stmt(&nest.body, &hides_a_loop) {
        Some("they run under a condition")
    } else if nest.guard.is_some() || nest.levels.iter().any(|level| differs(&level.count)) {
        Some("the nest is no box")
    } else if any_loop(&|it| differs(&it.start) || differs(&it.end)) {
        Some("their bounds differ")
    } else if any_stmt(&nest.body, &|stmt| matches!(stmt, Stmt::Check(..) | Stmt::Continue(_))) {
        Some("an iteration can end early")
    } else if any_loop(&|it| any_stmt(&it.body, &Stmt::stores)) {
        Some("they store to an array")
    } else {
        None
    }
}
