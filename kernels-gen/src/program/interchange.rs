//! Makes one loop of those that store along the same range, and moves it around the rest of the body.
//!
//! The `i, k, j` order of a matrix product so becomes `i, j, k`. Only statements of different steps change
//! their order, so the body does the same if the steps of the new loop are independent.

use super::{Expr, For, Label, Program, Stmt, any_stmt, each_stmt, flow};
use std::collections::HashSet;

/// Whether a loop's variable moves one of its stores.
fn moves_a_store(it: &For) -> bool {
    let moving = flow::dependents([&it.body].into_iter(), HashSet::from([it.var]));
    any_stmt(&it.body, &|stmt| {
        stmt.stores() && stmt.target().is_some_and(|place| flow::mentions(place, &moving))
    })
}

/// Collects the outermost such loops, and says whether nothing else has an effect.
fn storing_loops<'a>(block: &'a [Stmt], found: &mut Vec<&'a For>) -> bool {
    block.iter().all(|stmt| match stmt {
        Stmt::For(it) if moves_a_store(it) => {
            found.push(it);
            true
        }
        _ if stmt.stores() || matches!(stmt, Stmt::Atomic { .. } | Stmt::Push(..)) => false,
        _ => stmt.blocks().into_iter().all(|inner| storing_loops(inner, found)),
    })
}

impl Program {
    /// The loops that can become one, and how many statements then stay before that.
    fn interchangeable(&self) -> Option<(Vec<&For>, usize)> {
        let (body, mut loops) = (&self.nest.body, Vec::new());
        storing_loops(body, &mut loops).then_some(())?;
        let first = *loops.first()?;
        let stays = |stmt: &&Stmt| {
            self.can_stand_between_loops(stmt)
                && flow::defined(stmt).is_none_or(|var| !self.vars[var].mutable)
        };
        let before = body.iter().take_while(stays).count();
        let rest = &body[before..];
        let (own, moved) = (flow::declared(body), flow::declared(rest));
        let joins = |it: &&For| {
            (&it.start, &it.end) == (&first.start, &first.end)
                && it.vector.is_none()
                && flow::exits(&it.body).iter().all(|&exit| exit == (it.label, false))
                && flow::carried(&it.body).iter().all(|var| !own.contains(var))
        };
        let is_fixed = |bound: &Expr| bound.stable && !flow::mentions(bound, &moved);
        // Each step would repeat an update of a reduction that stands outside these loops.
        let (mut updates, mut in_loops) = (0, 0);
        let count = |block: &[Stmt], count: &mut usize| {
            each_stmt(block, &mut |stmt| {
                *count += usize::from(flow::defined(stmt).is_some_and(|it| !moved.contains(&it)))
            })
        };
        count(rest, &mut updates);
        loops.iter().for_each(|it| count(&it.body, &mut in_loops));
        (loops.iter().all(joins)
            && is_fixed(&first.start)
            && is_fixed(&first.end)
            && updates == in_loops
            && flow::exits(rest).iter().all(|&exit| exit == (self.nest.label, false)))
        .then_some((loops, before))
    }

    /// Has the body end with such a loop, unless it has a [`nested_loop`](Self::nested_loop) that moves a
    /// store. Says whether it has changed anything.
    pub(crate) fn bring_loop_to_front(&mut self) -> bool {
        let is_done = self.nested_loop().is_some_and(|(_, it)| moves_a_store(it));
        let Some((loops, before)) = self.interchangeable().filter(|_| !is_done) else {
            return false;
        };
        let labels: Vec<Label> = loops.iter().map(|it| it.label).collect();
        let (bounds, name) = (
            [&loops[0].start, &loops[0].end].map(Expr::clone),
            self.vars[loops[0].var].name.clone(),
        );
        let ((var, index), label) = (self.fresh(&name, bounds[0].ty.clone()), self.fresh_label());
        let mut rest = self.nest.body.split_off(before);
        flow::expand(&mut rest, &mut |stmt, out| match stmt {
            Stmt::Continue(to) if to == self.nest.label => out.push(Stmt::Continue(label)),
            Stmt::Continue(to) if labels.contains(&to) => out.push(Stmt::Break(to)),
            Stmt::For(mut it) if labels.contains(&it.label) => {
                let own = [(self.var(it.var), index.clone())];
                super::rewrite(&mut it.body, &|expr| expr.substitute(&own));
                match flow::exits(&it.body).is_empty() {
                    true => out.extend(it.body),
                    false => out.push(Stmt::Block(it.label, it.body)),
                }
            }
            other => out.push(other),
        });
        self.nest.body.push(For::new(label, var, bounds, rest).into());
        true
    }
}
