//! A block's own copies of the small arrays that all its threads update.

use super::Emitter;
use crate::{
    ir::Binary,
    program::{Expr, VarId},
    schedule::Tally,
};

impl Tally {
    fn identity(&self) -> Expr {
        let (least, most) = if self.scalar.is_float() { (0, 0) } else { self.scalar.range() };
        match self.op {
            _ if self.scalar.is_float() => Expr::number(-0.0, self.scalar),
            Binary::Min => Expr::integer(most, self.scalar),
            Binary::Max => Expr::integer(least, self.scalar),
            Binary::BitAnd => Expr::integer(self.scalar.wrap(-1), self.scalar),
            _ => Expr::integer(0, self.scalar),
        }
    }
}

impl Emitter {
    pub(super) fn is_tallied(&self, var: VarId) -> bool {
        self.variant.tallies.iter().any(|tally| tally.var == var)
    }

    /// The head of a loop in which the threads of a block share the elements of a tally, and its counter.
    pub(super) fn over_tally(&mut self, tally: &Tally) -> (String, String) {
        let at = self.names.fresh("bin");
        (format!("for (u32 {at} = threadIdx.x; {at} < {}; {at} += blockDim.x)", tally.len), at)
    }

    /// Has what `write` writes update the tallies, and then adds those of arrays to their arrays.
    /// Returns the name of each.
    pub(super) fn tallying(&mut self, write: impl FnOnce(&mut Self)) -> Vec<String> {
        let tallies = self.variant.tallies.clone();
        let mut wholes = Vec::new();
        for tally in &tallies {
            let whole = self.var(tally.var);
            let (own, identity) =
                (self.names.fresh(&format!("{whole}_of_block")), self.expr(&tally.identity()));
            self.line(format!("__shared__ {} {own}[{}];", tally.scalar.name(), tally.len));
            let (head, at) = self.over_tally(tally);
            self.line(format!("{head} {own}[{at}] = {identity};"));
            self.var_names[tally.var] = Some(own);
            wholes.push(whole);
        }
        let barrier = (!tallies.is_empty()).then(|| "__syncthreads();".to_owned());
        self.lines.extend(barrier.clone());
        write(self);
        self.lines.extend(barrier);
        let each = tallies.iter().zip(wholes).map(|(tally, whole)| {
            let own = self.var_names[tally.var].replace(whole.clone()).unwrap_or_default();
            if self.program.reductions.iter().all(|it| it.accumulator != tally.var) {
                // The elements that no iteration reached may lie outside the array.
                let ((head, at), identity) = (self.over_tally(tally), self.expr(&tally.identity()));
                let update = self.atomic_call(
                    tally.op,
                    tally.scalar,
                    &format!("{whole}[{at}]"),
                    &format!("{own}[{at}]"),
                );
                let changed = match tally.scalar.is_float() {
                    true => format!("rs::to_bits({own}[{at}]) != rs::to_bits({identity})"),
                    false => format!("{own}[{at}] != {identity}"),
                };
                self.braces(head, |this| this.line(format!("if ({changed}) {update};")));
            }
            own
        });
        each.collect()
    }
}
