//! Overflow checks for reductions of integers.
//!
//! A thread's share can leave a range that the serial loop stays in, so shares wrap. A second
//! reduction, the witness, takes the same terms in a wider type, and the totals are compared at the end.

use super::{Linker, regrouping::Shares};
use crate::{
    ir::{Binary, Reduce},
    program::{Expr, Op, Reduction, Stmt, Witness, can_overflow, each_stmt},
    types::{Scalar, Ty},
};
use std::collections::HashMap;

/// Replaces the overflow checks that `terms` lists with updates of the witness, or with nothing.
fn replace(block: &mut Vec<Stmt>, terms: &HashMap<usize, (Binary, Expr)>, witness: Option<&Expr>) {
    block.retain_mut(|stmt| {
        stmt.blocks_mut().into_iter().for_each(|inner| replace(inner, terms, witness));
        let Stmt::Check(id, ..) = stmt else { return true };
        let Some((op, term)) = terms.get(id) else { return true };
        let Some(witness) = witness else { return false };
        *stmt = Stmt::Assign(witness.clone(), witness.binary(*op, &term.cast(witness.scalar())));
        true
    });
}

impl Linker<'_> {
    pub(super) fn add_witnesses(&mut self) {
        for of in 0..self.program.reductions.len() {
            let reduction = &self.program.reductions[of];
            if can_overflow(reduction.op, &reduction.ty) && !reduction.scan {
                self.add_witness(of);
            }
        }
    }

    fn add_witness(&mut self, of: usize) {
        let Reduction { name, op, ty, accumulator, .. } = self.program.reductions[of].clone();
        let (keeps, wide, start, [verb, noun]) = match op {
            Reduce::Sum => (Binary::Add, Scalar::I128, 0.0, ["add", "sum"]),
            _ => (Binary::Mul, Scalar::F64, 1.0, ["multiply", "product"]),
        };
        let (mut shares, mut terms) =
            (Shares::new(&self.program, keeps, accumulator), HashMap::new());
        each_stmt(&self.program.nest.body, &mut |stmt| {
            if let Stmt::Check(id, holds, _) = stmt
                && let Op::Fits(op) = holds.op
                && let Some(own) = holds.args.iter().position(|side| shares.has_share(side))
            {
                terms.insert(*id, (op, holds.args[1 - own].clone()));
            }
            shares.follow(stmt);
        });
        let is_whole = shares.is_kept() && !self.wrapped.iter().any(|it| shares.has_share(it));
        let suits = match op {
            Reduce::Sum => !ty.any(&|part| matches!(part, Ty::Complex(it) if it.is_integer())),
            _ => ty.scalar().is_some(),
        };
        if terms.is_empty() || !is_whole || !suits {
            return replace(&mut self.program.nest.body, &terms, None);
        }
        let own_name = format!("{}_exact", self.program.vars[accumulator].name);
        let var = self.program.add_var(&own_name, Ty::Scalar(wide), true);
        let witness = self.program.var(var);
        replace(&mut self.program.nest.body, &terms, Some(&witness));
        let message = format!("attempt to {verb} with overflow, in the {noun} `{name}`");
        let check = self.add_check(vec![message], &[]);
        self.program.reductions.push(Reduction {
            name: own_name,
            op,
            scan: false,
            ty: Ty::Scalar(wide),
            accumulator: var,
            start: Expr::number(start, wide),
            input: None,
            witness: Some(Witness { of, check }),
        });
    }
}
