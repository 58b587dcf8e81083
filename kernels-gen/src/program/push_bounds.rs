//! Bounds how often an iteration pushes, where it does so in inner loops.
//!
//! A kernel of its own finds the bounds before the loop runs. It has only what decides the pushes, and
//! changes nothing. So it cannot know what the loop reads from the arrays that it writes. Where that
//! decides, it counts the pushes of every branch.

use super::{Expr, For, Home, Op, Program, Stmt, VarId, any_stmt, each_stmt, flow};
use std::{collections::HashSet, ptr, slice};

/// A loop that the count cannot end early is counted whole only if it has at most so many steps.
const SHORT: i128 = 64;

fn pushes(stmt: &Stmt) -> bool {
    any_stmt(slice::from_ref(stmt), &|it| matches!(it, Stmt::Push(..)))
}

struct Slicer<'a> {
    program: &'a Program,
    /// The variables whose values the count cannot know.
    unknown: HashSet<VarId>,
    /// The jumps of which it cannot know whether they are taken.
    doubtful: HashSet<*const Stmt>,
    /// Whether a loop with pushes has turned out to be of unknown length.
    is_unbounded: bool,
}

impl Slicer<'_> {
    fn is_unknown(&self, expr: &Expr) -> bool {
        expr.any(&|part| match part.op {
            Op::Var(var) => self.unknown.contains(&var),
            Op::Load(access) => {
                let array = &self.program.arrays[access.array];
                array.written || matches!(array.home, Home::Scratch(_))
            }
            _ => false,
        })
    }

    /// Whether a doubtful jump leaves `stmt`, and whether one ends it if it is a loop.
    fn doubts(&self, stmt: &Stmt) -> (bool, bool) {
        let (mut own, mut leaves, mut ends) = (HashSet::new(), false, false);
        each_stmt(slice::from_ref(stmt), &mut |inner| match inner {
            Stmt::Break(to) | Stmt::Continue(to)
                if self.doubtful.contains(&ptr::from_ref(inner)) =>
            {
                leaves |= !own.contains(to);
                ends |= matches!(inner, Stmt::Break(_)) && stmt.label() == Some(*to);
            }
            _ => own.extend(inner.label()),
        });
        (leaves, leaves || ends)
    }

    /// What the count keeps of a block. Of one that may or may not run, that is only the pushes.
    fn block(&mut self, block: &[Stmt], mut is_doubtful: bool) -> Vec<Stmt> {
        let mut out = Vec::new();
        for stmt in block {
            let is_unknown = is_doubtful || stmt.exprs().iter().any(|it| self.is_unknown(it));
            let (leaves, ends) = self.doubts(stmt);
            match stmt {
                Stmt::Push(vector, nth, _) => out.push(Stmt::Push(*vector, *nth, Expr::bool(true))),
                Stmt::Let(..) | Stmt::Assign(..) => match flow::defined(stmt) {
                    Some(var) if is_unknown => _ = self.unknown.insert(var),
                    Some(var) if !self.unknown.contains(&var) => out.push(stmt.clone()),
                    _ => {}
                },
                Stmt::Atomic { old, .. } => self.unknown.extend(*old),
                Stmt::Break(_) | Stmt::Continue(_) if is_doubtful => _ = self.doubtful.insert(stmt),
                Stmt::Break(_) | Stmt::Continue(_) | Stmt::Check(..) if !is_unknown => {
                    out.push(stmt.clone())
                }
                Stmt::If(condition, then, otherwise) => {
                    let [then, otherwise] = [then, otherwise].map(|it| self.block(it, is_unknown));
                    match is_unknown {
                        true => out.extend(then.into_iter().chain(otherwise)),
                        false => out.push(Stmt::If(condition.clone(), then, otherwise)),
                    }
                }
                Stmt::For(it) => {
                    // Any other bound might be one that a guard was to keep from being computed.
                    let is_plain = |bound: &Expr| bound.args.is_empty() && !self.is_unknown(bound);
                    let is_counted = !is_unknown || is_plain(&it.start) && is_plain(&it.end);
                    let steps = it.end.constant().zip(it.start.constant()).map(|it| it.0 - it.1);
                    let is_tight = is_counted && (!ends || steps.is_some_and(|it| it <= SHORT));
                    self.is_unbounded |= !is_tight && pushes(stmt);
                    let (bounds, body) = (
                        [it.start.clone(), it.end.clone()],
                        self.block(&it.body, is_unknown || ends),
                    );
                    out.extend(is_counted.then(|| For::new(it.label, it.var, bounds, body).into()));
                }
                Stmt::Loop(label, body) => {
                    let (is_counted, body) =
                        (!is_doubtful && !ends, self.block(body, is_doubtful || ends));
                    self.is_unbounded |= !is_counted && pushes(stmt);
                    out.extend(is_counted.then_some(Stmt::Loop(*label, body)));
                }
                Stmt::Block(label, body) => {
                    out.push(Stmt::Block(*label, self.block(body, is_doubtful)))
                }
                _ => {}
            }
            is_doubtful |= leaves;
        }
        out
    }
}

/// Whether a statement has a part in the count, if these variables have. A check guards what uses its values.
fn matters(program: &Program, stmt: &Stmt, needed: &HashSet<VarId>) -> bool {
    let alone = slice::from_ref(stmt);
    if let Stmt::Check(_, holds, _) = stmt {
        let is_local = |var: VarId| program.vars[var].origin == super::Origin::Local;
        let names = |test: &dyn Fn(VarId) -> bool| holds.any(&|it| it.as_var().is_some_and(test));
        return !names(&is_local) || names(&|var| is_local(var) && needed.contains(&var));
    }
    pushes(stmt)
        || !flow::exits(alone).is_empty()
        || any_stmt(alone, &|it| flow::defined(it).is_some_and(|var| needed.contains(&var)))
}

/// Drops from a block what does not matter, and adds the variables that the rest uses.
fn sift(program: &Program, block: &mut Vec<Stmt>, needed: &mut HashSet<VarId>) {
    block.reverse();
    block.retain_mut(|stmt| {
        let is_kept = matters(program, stmt, needed);
        if is_kept {
            stmt.exprs().into_iter().for_each(|it| flow::add_vars(it, needed));
            stmt.blocks_mut().into_iter().for_each(|inner| sift(program, inner, needed));
        }
        is_kept
    });
    block.reverse();
}

impl Program {
    /// Whether the body pushes inside a loop.
    pub(crate) fn pushes_in_a_loop(&self) -> bool {
        any_stmt(&self.nest.body, &|it| matches!(it, Stmt::For(_) | Stmt::Loop(..)) && pushes(it))
    }

    /// A body without effects that reaches at least as many pushes as the real one, if there is one.
    pub(crate) fn counting_body(&self) -> Option<Vec<Stmt>> {
        let unknown = self.reductions.iter().map(|it| it.accumulator).collect();
        let mut slicer =
            Slicer { program: self, unknown, doubtful: HashSet::new(), is_unbounded: false };
        let known = loop {
            let before = (slicer.unknown.len(), slicer.doubtful.len());
            let body = slicer.block(&self.nest.body, false);
            if before == (slicer.unknown.len(), slicer.doubtful.len()) {
                break body;
            }
        };
        let mut needed = HashSet::new();
        loop {
            let (before, mut body) = (needed.len(), known.clone());
            sift(self, &mut body, &mut needed);
            if before == needed.len() {
                return (!slicer.is_unbounded).then_some(body);
            }
        }
    }
}
