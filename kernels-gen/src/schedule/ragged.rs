//! Splits a ragged nest's header into what belongs to a row and what belongs to a cell.

use crate::program::flow::{defined, dependents, mentions, uses};
use crate::program::{Nest, Stmt, VarId, any_stmt};
use std::collections::HashSet;

/// The statements between a ragged nest's inner loops.
pub(crate) struct Rows {
    /// For each inner loop, those after its head that are the same for all cells of a row.
    pub(crate) of_row: Vec<Vec<Stmt>>,
    pub(crate) of_cell: Vec<Stmt>,
}

fn varying(nest: &Nest, rows: usize) -> HashSet<VarId> {
    let inner = &nest.levels[rows..];
    dependents(
        inner.iter().map(|level| &level.inside),
        inner.iter().map(|level| level.counter).collect(),
    )
}

impl Rows {
    /// How many loops can be parallel: a row must be a box, whose counts follow from the row alone.
    pub(crate) fn countable(nest: &Nest, rows: usize) -> usize {
        let varying = varying(nest, rows);
        (rows + 1..nest.levels.len())
            .find(|&level| mentions(&nest.levels[level].count, &varying))
            .unwrap_or(nest.levels.len())
    }

    pub(crate) fn of(nest: &Nest, rows: usize) -> Self {
        let (varying, mut of_cell) = (varying(nest, rows), Vec::new());
        let varies = |stmt: &Stmt| {
            uses(stmt, &varying) || defined(stmt).is_some_and(|var| varying.contains(&var))
        };
        let split = nest.levels[rows..].iter().map(|level| {
            let (own, shared): (Vec<_>, Vec<_>) = level
                .inside
                .iter()
                .cloned()
                .partition(|stmt| any_stmt(std::slice::from_ref(stmt), &varies));
            of_cell.extend(own);
            shared
        });
        Self { of_row: split.collect(), of_cell }
    }
}
