//! Changes how many of a nest's loops are parallel.

use super::{Expr, For, Label, Level, Program, Stmt, flow};
use crate::types::Ty;

/// Whether a statement leaves no trace in a kernel.
fn is_remark(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Lend(..) | Stmt::Comment(_))
}

impl Program {
    /// Whether each iteration of a loop inside can evaluate a statement's own expressions again.
    fn can_repeat(&self, stmt: &Stmt) -> bool {
        let is_written =
            |part: &Expr| part.access().is_some_and(|it| self.arrays[it.array].written);
        !stmt.exprs().iter().any(|expr| expr.any(&is_written))
    }

    pub(super) fn can_stand_between_loops(&self, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Let(var, _) if self.vars[*var].ty.size() > 64 => false,
            Stmt::Let(_, Some(_)) | Stmt::Check(..) => self.can_repeat(stmt),
            other => is_remark(other),
        }
    }

    /// The loop that the body ends with, and what stands before it, if that could stand between parallel loops.
    pub(crate) fn nested_loop(&self) -> Option<(&[Stmt], &For)> {
        let body = &self.nest.body;
        let at = body.iter().rposition(|stmt| !is_remark(stmt))?;
        let Stmt::For(it) = &body[at] else { return None };
        let is_perfect = body[..at].iter().all(|stmt| self.can_stand_between_loops(stmt))
            && self.can_repeat(&body[at])
            && flow::exits(&it.body).iter().all(|&exit| exit == (it.label, false));
        (is_perfect && self.nest.guard.is_none() && it.vector.is_none())
            .then_some((&body[..at], it))
    }

    /// Makes the [`nested_loop`](Self::nested_loop) a parallel one. Its steps must be independent.
    pub(crate) fn collapse_nested_loop(&mut self) {
        let (before, it) = self.nested_loop().expect("the schedule has found the loop");
        let (mut before, it) = (before.to_vec(), it.clone());
        let name = self.vars[it.var].name.trim_end_matches("_step").to_owned();
        let count = match it.steps() {
            count if count.size > 3 => self.bind(&mut before, &format!("{name}_count"), count),
            count => count,
        };
        let (counter, mut inside) = (it.var, Vec::new());
        let counter = if it.start == Expr::usize(0) {
            counter
        } else {
            let (counter, step) = self.fresh(&format!("{name}_step"), Ty::USIZE);
            inside.push(it.declare_at(&step));
            counter
        };
        let nest = &mut self.nest;
        nest.levels.last_mut().map_or(&mut nest.setup, |level| &mut level.inside).extend(before);
        nest.levels.push(Level { counter, count, inside });
        (nest.body, nest.label) = (it.body, it.label);
    }

    /// Makes the innermost parallel loop an ordinary loop of the body, and returns its label.
    pub(crate) fn serialise_level(&mut self) -> Label {
        let outer = self.fresh_label();
        let nest = &mut self.nest;
        let (label, heads) = (std::mem::replace(&mut nest.label, outer), nest.guard.take());
        let Level { counter, count, mut inside } = nest.levels.pop().expect("a nest has a loop");
        let body = std::mem::take(&mut nest.body);
        match heads {
            Some(guard) => inside.push(Stmt::when(guard, body)),
            None => inside.extend(body),
        }
        nest.body = vec![For::new(label, counter, [Expr::usize(0), count], inside).into()];
        label
    }

    /// Gives it this many parallel loops. With none, it has one of a single iteration.
    pub(crate) fn set_depth(&mut self, depth: usize) {
        for _ in self.nest.levels.len()..depth {
            self.bring_loop_to_front();
            self.collapse_nested_loop();
        }
        (depth..self.nest.levels.len()).for_each(|_| _ = self.serialise_level());
        if depth == 0 {
            let counter = self.add_var("once", Ty::USIZE, false);
            self.nest.levels.push(Level { counter, count: Expr::usize(1), inside: Vec::new() });
        }
    }
}
