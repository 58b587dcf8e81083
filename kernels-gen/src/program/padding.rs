//! Pads a triangle of iterations to a box, so that it can be cut into tiles. The added iterations store nothing.
//!
//! They do load from arrays that nothing writes, so the schedule must see that they stay within the footprint.

use super::{Expr, Op, Program, Stmt, VarId, flow};
use crate::{builtins::Intrinsic, ir::Binary, types::Ty};
use std::collections::HashSet;

impl Program {
    /// An expression of the loops' heads, in terms of the counters and of what is the same for all iterations.
    fn inlined(&self, expr: &Expr) -> Expr {
        expr.replace(&|part| {
            let mut heads = self.nest.levels.iter().flat_map(|level| &level.inside);
            heads.find_map(|stmt| match stmt {
                Stmt::Let(var, Some(value)) if Some(*var) == part.as_var() => {
                    Some(self.inlined(value))
                }
                _ => None,
            })
        })
    }

    /// The first index of the innermost loop, the one after its last, and the variable that holds the index.
    pub(crate) fn last_range(&self) -> Option<([Expr; 2], VarId)> {
        let level = self.nest.levels.last()?;
        let (count, counter) = (self.inlined(&level.count), self.var(level.counter));
        let (start, end) = match (&count.op, &count.args[..]) {
            (Op::Call(Intrinsic::Count), [start, end]) => (start.clone(), end.clone()),
            (Op::Call(Intrinsic::CountThrough), [start, last]) => {
                (start.clone(), last.plus(&last.constant_like(1)))
            }
            _ => (Expr::usize(0), count.clone()),
        };
        (start.ty == Ty::USIZE && count.stable && !count.loads()).then_some(())?;
        if start.constant() == Some(0) {
            return Some(([start, end], level.counter));
        }
        let mut uses = 0;
        self.nest.each_expr(&mut |expr| expr.each(&mut |it| uses += usize::from(*it == counter)));
        let index = level.inside.iter().find_map(|stmt| match stmt {
            Stmt::Let(var, Some(value)) if self.inlined(value) == start.plus(&counter) => {
                Some(*var)
            }
            _ => None,
        });
        Some(([start, end], index.filter(|_| uses == 1)?))
    }

    /// Has the innermost loop run from zero to where it ends in the first or the last iteration of the loop
    /// around it. Returns the variable that tells whether an iteration is one of the triangle.
    pub(crate) fn pad_to_box(&mut self) -> Option<VarId> {
        let ([start, end], index) = self.last_range()?;
        let [.., outer, _] = &self.nest.levels[..] else { return None };
        let last = self.inlined(&outer.count).minus(&Expr::usize(1));
        let ends =
            [Expr::usize(0), last].map(|it| end.substitute(&[(self.var(outer.counter), it)]));
        let counters: HashSet<_> = self.nest.levels.iter().map(|it| it.counter).collect();
        let widest = match ends[0] == ends[1] {
            true => ends[0].clone(),
            false => ends[0].binary(Binary::Max, &ends[1]),
        };
        (!flow::mentions(&widest, &counters)).then_some(())?;

        let own = self.var(index);
        let mut holds = start.binary(Binary::Le, &own).and(&own.below(&end));
        holds = self.nest.guard.take().iter().fold(holds, |all, guard| all.and(guard));
        let (mask, is_inside) = self.fresh("in_triangle", Ty::BOOL);
        let level = self.nest.levels.last_mut()?;
        level.inside.retain(|stmt| flow::defined(stmt) != Some(index));
        level.inside.push(Stmt::Let(mask, Some(holds)));
        (level.counter, level.count) = (index, widest);
        let is_written =
            |part: &Expr| part.access().is_some_and(|it| self.arrays[it.array].written);
        flow::retain(&mut self.nest.body, &mut |stmt| !matches!(stmt, Stmt::Lend(..)));
        flow::expand(&mut self.nest.body, &mut |mut stmt, out| {
            let stores = stmt.stores();
            for value in stmt.exprs_mut().into_iter().filter(|it| !stores && it.any(&is_written)) {
                *value = is_inside.select(value, &Expr::zero(value.ty.clone()));
            }
            out.push(if stores { Stmt::when(is_inside.clone(), [stmt]) } else { stmt })
        });
        Some(mask)
    }
}
