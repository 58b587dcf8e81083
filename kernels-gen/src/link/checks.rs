//! The checks that become panics.

use super::Linker;
use crate::program::{Check, Expr, Stmt};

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

    pub(super) fn add_check(&mut self, pieces: Vec<String>, values: &[Expr]) -> usize {
        let (file, line) = (self.current().description.file, self.line);
        let values = values.iter().map(Expr::scalar).collect();
        self.program.checks.push(Check { file, line, pieces, values });
        self.program.checks.len() - 1
    }
}
