//! The checks that become panics.

use super::Linker;
use crate::program::{Check, CheckKind, Expr, Stmt};

impl Linker<'_> {
    /// Panics with `message` unless `holds`. Each `{}` in it stands for one of `values`.
    pub(super) fn check(&mut self, holds: Expr, message: &str, values: &[&Expr]) {
        let pieces = message.split("{}").map(String::from).collect();
        self.check_with(holds, pieces, values.iter().map(|&value| value.clone()).collect());
    }

    pub(super) fn check_with(&mut self, holds: Expr, pieces: Vec<String>, values: Vec<Expr>) {
        if holds.constant() != Some(1) {
            let check = self.add_check(pieces, &values);
            self.emit(Stmt::Check(check, holds, values));
        }
    }

    /// The statement that has a launch run as written, for this reason, unless it proves that `holds`.
    pub(super) fn premise(&mut self, holds: Expr, reason: &str) -> Option<Stmt> {
        (holds.constant() != Some(1)).then(|| {
            let check = self.add_check(Vec::new(), &[]);
            self.make_premise(check, reason);
            Stmt::Check(check, holds, Vec::new())
        })
    }

    pub(super) fn make_premise(&mut self, check: usize, reason: &str) {
        let check = &mut self.program.checks[check];
        let warning = super::refusals::warning(check.file, check.line, reason);
        (check.kind, check.pieces) = (CheckKind::Premise, vec![warning]);
    }

    pub(super) fn add_check(&mut self, pieces: Vec<String>, values: &[Expr]) -> usize {
        let (file, line) = (self.current().description.file, self.line);
        let values = values.iter().map(Expr::scalar).collect();
        self.program.checks.push(Check { kind: CheckKind::Panic, file, line, pieces, values });
        self.program.checks.len() - 1
    }
}
