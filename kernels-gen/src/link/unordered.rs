//! Minima and maxima in which a NaN replaces the running value, as those of glam's vectors.
//!
//! Their result then depends on the order of the terms. A kernel that meets one fails a check, after
//! which the loop runs as written.

use super::{Linker, regrouping::Shares, remote::is_remote};
use crate::{
    ir::{Binary, Reduce, UNORDERED},
    program::{Program, Stmt, VarId, each_stmt},
};

/// What follows `var`, if it is the minimum or maximum of another crate's type.
fn shares(program: &Program, op: Reduce, var: VarId) -> Option<Shares> {
    let op = match op {
        Reduce::Min => Binary::Min,
        Reduce::Max => Binary::Max,
        _ => return None,
    };
    is_remote(&program.vars[var].ty).then(|| Shares::new(program, op, var))
}

/// Has each thread run all of a `vector` loop with such a reduction.
fn keep_in_order(program: &Program, block: &mut [Stmt]) {
    for stmt in block {
        if let Stmt::For(it) = stmt {
            let mut is_unordered = false;
            for mut shares in
                it.vector.iter().flatten().filter_map(|&(op, var)| shares(program, op, var))
            {
                each_stmt(&it.body, &mut |stmt| {
                    is_unordered |= !shares.unordered_operands(stmt).is_empty();
                    shares.follow(stmt);
                });
            }
            it.vector.take_if(|_| is_unordered);
        }
        stmt.blocks_mut().into_iter().for_each(|inner| keep_in_order(program, inner));
    }
}

impl Linker<'_> {
    /// Adds the checks, and says whether there are any.
    pub(super) fn guard_against_nan(&mut self) -> bool {
        let (mut body, checks) =
            (std::mem::take(&mut self.program.nest.body), self.program.checks.len());
        keep_in_order(&self.program, &mut body);
        for at in 0..self.program.reductions.len() {
            let (program, it) = (&self.program, &self.program.reductions[at]);
            if let Some(mut shares) =
                shares(program, it.op, it.accumulator).filter(|_| !program.is_selected(at))
            {
                self.guard(&mut body, &mut shares);
            }
        }
        self.program.nest.body = body;
        let has_any = self.program.checks.len() > checks;
        if has_any {
            self.program.as_written =
                Some("a NaN would make its `min` or `max` depend on the order");
            self.program.has_no_copy = true;
        }
        has_any
    }

    fn guard(&mut self, block: &mut Vec<Stmt>, shares: &mut Shares) {
        for mut stmt in std::mem::take(block) {
            let each =
                shares.unordered_operands(&stmt).into_iter().map(|it| it.binary(Binary::Eq, &it));
            if let Some(holds) = each.reduce(|all, one| all.and(&one)) {
                block.push(Stmt::Check(
                    self.add_check(vec![UNORDERED.into()], &[]),
                    holds,
                    Vec::new(),
                ));
            }
            shares.follow(&stmt);
            stmt.blocks_mut().into_iter().for_each(|inner| self.guard(inner, shares));
            block.push(stmt);
        }
    }
}
