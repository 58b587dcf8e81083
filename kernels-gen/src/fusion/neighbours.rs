//! Computes again what a neighbouring iteration of an earlier loop stores, so that a later loop need not wait for it.

use crate::{
    analysis::AccessPattern,
    ir::Binary,
    program::{Access, Expr, Op, Program, Stmt, each_stmt, rewrite},
};
use std::{cell::RefCell, cmp::Reverse, collections::HashMap};

/// The most nodes of a value that costs less to compute than to load from memory.
const MAX_NODES: usize = 128;
/// The farthest neighbour along any loop.
const MAX_DISTANCE: i128 = 4;

/// What the statement at `at` of the body stores, from nothing but the counters and arrays that no loop writes.
fn formula(program: &Program, at: usize) -> Option<Expr> {
    let nest = &program.nest;
    let (mut values, before) = (HashMap::new(), nest.levels.iter().flat_map(|it| &it.inside));
    let inlined = |values: &HashMap<_, Option<Expr>>, expr: &Expr| {
        let may_change = |part: &Expr| match part.op {
            Op::Var(var) => program.vars[var].mutable || values.get(&var) == Some(&None),
            Op::Load(access) => program.arrays[access.array].written,
            _ => false,
        };
        (!expr.any(&may_change)).then_some(())?;
        let value = expr.replace(&|part| values.get(&part.as_var()?)?.clone());
        Some(value).filter(|it| it.size <= MAX_NODES)
    };
    for stmt in before.chain(&nest.body[..at]) {
        match stmt {
            Stmt::Let(var, value) => {
                let value = value.as_ref().and_then(|it| inlined(&values, it));
                values.insert(*var, value);
            }
            Stmt::Assign(..) | Stmt::Comment(_) => {}
            // The store might not be reached.
            _ => return None,
        }
    }
    let is_costly = |part: &Expr| matches!(part.op, Op::Call(name) if !name.is_cheap());
    inlined(&values, nest.body[at].exprs()[1]).filter(|it| !it.any(&is_costly))
}

/// By how much the counters of the iteration that stores an element differ from those of the one that loads it.
fn distance(store: &AccessPattern, load: &AccessPattern) -> Option<Vec<i128>> {
    let is_plain = |it: &AccessPattern| it.regular && !it.gathers && !it.steps.contains(&0);
    (is_plain(store) && is_plain(load) && store.steps == load.steps).then_some(())?;
    let mut levels: Vec<usize> = (0..store.steps.len()).collect();
    levels.sort_by_key(|&level| Reverse(store.steps[level].abs()));
    let (mut rest, mut apart) = (load.first - store.first, vec![0; levels.len()]);
    for level in levels {
        let step = store.steps[level];
        apart[level] = (-MAX_DISTANCE..=MAX_DISTANCE).min_by_key(|by| (rest - by * step).abs())?;
        rest -= apart[level] * step;
    }
    (rest == 0 && load.first != store.first).then_some(apart)
}

/// `expr` with accesses of its own, whose lines are added to `lines`.
fn renumbered(expr: &Expr, lines: &mut Vec<u32>) -> Expr {
    let args = expr.args.iter().map(|arg| renumbered(arg, lines)).collect();
    let Op::Load(access) = expr.op else { return expr.with_args(args) };
    lines.push(lines[access.id]);
    let op = Op::Load(Access { id: lines.len() - 1, ..access });
    Expr::with_stability(op, args, expr.ty.clone(), expr.stable)
}

/// Rewrites the loads of what neighbours store. Where there is no such neighbour, the load stays.
///
/// Each loop is independent by itself, so a load of an element that another iteration stores is in a later one.
pub(super) fn recompute(program: &mut Program, patterns: &[Option<AccessPattern>]) {
    let pattern = |place: &Expr| match place.op {
        Op::Load(access) if super::is_polynomial(place) => patterns.get(access.id)?.as_ref(),
        _ => None,
    };
    for at in 0..program.nest.body.len() {
        let Stmt::Assign(place, _) = &program.nest.body[at] else { continue };
        let (Some(store), mut stores) = (pattern(place), 0) else { continue };
        each_stmt(&program.nest.body, &mut |stmt| {
            stores += usize::from(stmt.target().is_some_and(|it| it.access() == place.access()))
        });
        let Some(formula) = formula(program, at).filter(|_| stores == 1) else { continue };
        let levels = program.nest.levels.iter();
        let levels: Vec<_> = levels.map(|it| (program.var(it.counter), it.count.clone())).collect();
        let lines = RefCell::new(&mut program.access_lines);
        let again = |load: &Expr| {
            let apart = distance(store, pattern(load).filter(|it| it.array == store.array)?)?;
            let (mut exists, mut shifted) = (Expr::bool(true), Vec::new());
            for ((counter, count), by) in levels.iter().zip(apart).filter(|it| it.1 != 0) {
                let op = if by < 0 { Binary::Sub } else { Binary::Add };
                let own = counter.binary(op, &counter.constant_like(by.abs()));
                exists = exists.and(&own.below(count));
                shifted.push((counter.clone(), own));
            }
            let value = renumbered(&formula.substitute(&shifted), &mut lines.borrow_mut());
            Some(exists.select(&value, load))
        };
        rewrite(&mut program.nest.body[at + 1..], &|expr| expr.replace(&again));
    }
}
