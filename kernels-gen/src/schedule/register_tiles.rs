//! Whether a thread can take a tile of iterations through the inner loops together, as in a matrix product.

use crate::program::{Expr, For, Op, Program, Stmt, VarId, any_stmt, each_stmt, flow, rewrite};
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

/// Collects the elements that a loop surely assigns to, if it and the loops in it make a step.
fn sure_stores(it: &For, places: &mut Vec<Expr>) {
    for stmt in &it.body {
        match stmt {
            Stmt::For(inner) => sure_stores(inner, places),
            Stmt::Assign(place, _) if matches!(place.op, Op::Load(_)) => places.push(place.clone()),
            _ => {}
        }
    }
}

/// Keeps an element that an inner loop updates, as in `c[[i, j]] += ..`, in a variable meanwhile.
///
/// Every inner loop must make a step, or the element may not exist.
pub(crate) fn hold_updated_elements(program: &mut Program) {
    for stmt in std::mem::take(&mut program.nest.body) {
        let (mut places, mut own, mut stores) = (Vec::new(), HashSet::new(), Vec::new());
        if let Stmt::For(it) = &stmt {
            sure_stores(it, &mut places);
        }
        let mut whole = [stmt];
        each_stmt(&whole, &mut |inner| match inner {
            Stmt::For(it) => own.extend([it.var]),
            _ => own.extend(flow::defined(inner)),
        });
        for place in places {
            let is_other = |part: &Expr| {
                matches!(part.op, Op::Load(_)) && part.access() == place.access() && *part != place
            };
            let has_other = |inner: &Stmt| inner.exprs().iter().any(|it| it.any(&is_other));
            if !place.args.iter().all(|arg| arg.stable)
                || flow::mentions(&place, &own)
                || any_stmt(&whole, &has_other)
                || stores.iter().any(|store: &Stmt| store.target() == Some(&place))
            {
                continue;
            }
            let var = program.add_var(&program.name_after(&place, "held"), place.ty.clone(), true);
            let held = program.var(var);
            rewrite(&mut whole, &|it| it.replace(&|part| (*part == place).then(|| held.clone())));
            program.nest.body.push(Stmt::Let(var, Some(place.clone())));
            stores.push(Stmt::Assign(place, held));
        }
        program.nest.body.extend(whole.into_iter().chain(stores));
    }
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
