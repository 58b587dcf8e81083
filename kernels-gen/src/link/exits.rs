//! A panic in a loop that can also be left: the earlier in the serial order is what happens.
//!
//! A loop that writes nothing runs again as written after a panic. In any other, failed checks and
//! exits give their iteration's number, and the host compares them.

use super::Linker;
use crate::program::{CheckKind, Expr, Stmt, flow};

const UNNUMBERED: &str = "this may panic after an earlier iteration has left the loop, and a kernel could not tell; lower `collapse`";

impl Linker<'_> {
    /// The number of this iteration among all, from 1, unless an inner loop's length varies.
    pub(super) fn serial_order(&self) -> Option<Expr> {
        let (program, nest) = (&self.program, &self.program.nest);
        let counters = nest.levels.iter().map(|it| it.counter).collect();
        let varying = flow::dependents(nest.header(), counters);
        let before = nest.levels.iter().try_fold(Expr::usize(0), |sum, it| {
            (!flow::mentions(&it.count, &varying))
                .then(|| sum.times(&it.count).plus(&program.var(it.counter)))
        })?;
        Some(before.plus(&Expr::usize(1)))
    }

    /// Gives each check of an iteration that number.
    pub(super) fn order_checks(&mut self) {
        let selections = &self.current().unit.clauses.selections;
        let Some(exits) = selections.iter().find(|it| it.op.is_none()) else { return };
        self.program.has_exits = true;
        if self.program.may_retry {
            return;
        }
        self.program.exit_order = self.reduction_number(exits.members[2]);
        let order = self.serial_order();
        let mut nest = std::mem::take(&mut self.program.nest);
        let innermost = nest.levels.len();
        // A check in the setup fails in every iteration, so that none leaves.
        for (depth, block) in nest.blocks_mut().enumerate().skip(1) {
            flow::retain(block, &mut |stmt| {
                if let Stmt::Check(check, _, values) = stmt
                    && self.program.checks[*check].kind != CheckKind::Premise
                {
                    match order.as_ref().filter(|_| depth >= innermost) {
                        Some(order) => {
                            values.insert(0, order.clone());
                            self.program.checks[*check].kind = CheckKind::Ordered;
                        }
                        None => self.make_premise(*check, UNNUMBERED),
                    }
                }
                true
            });
        }
        self.program.nest = nest;
    }
}
