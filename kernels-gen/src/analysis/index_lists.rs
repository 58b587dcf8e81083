//! Stores through a list of indices, which are independent if no index repeats.
//!
//! The analysis assumes that only where it can prove nothing without. The launch must then check it.

use super::{
    accesses::{Touch, Visit},
    space::{Form, Symbol},
    values::Known,
    walk::Walk,
};
use crate::program::{ArrayId, Expr, Home, Op, Program, Stmt, each_stmt};

/// Elements of an array of one dimension, of which each iteration of the outermost loop reads its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IndexList {
    pub array: ArrayId,
    /// The lowest subscript, how far apart they are, and their number.
    pub first: usize,
    pub step: usize,
    pub count: usize,
}

impl IndexList {
    /// The indices must also be below this and not negative, so that no multiple of one wraps.
    pub const LIMIT: usize = 1 << 40;
}

/// Whether a subscript of a store that nothing claims to be independent comes from an array.
pub(super) fn stores_through_data(program: &Program) -> bool {
    let (mut from_data, mut found) = (vec![false; program.vars.len()], false);
    for block in program.nest.blocks() {
        each_stmt(block, &mut |stmt| {
            let is_data = |expr: &Expr| {
                expr.any(&|part| match part.op {
                    Op::Load(access) => program.arrays[access.array].home == Home::Captured,
                    Op::Var(var) => from_data[var],
                    _ => false,
                })
            };
            match stmt {
                Stmt::Let(var, Some(value)) => from_data[*var] = is_data(value),
                Stmt::Assign(place, _) if let Some(access) = place.access() => {
                    let chain = std::iter::successors(Some(place), |it| it.args.first());
                    let mut subscripts = chain.flat_map(|it| it.args.iter().skip(1));
                    found |= program.is_shared(&access)
                        && !program.arrays[access.array].independent
                        && subscripts.any(is_data);
                }
                _ => {}
            }
        });
    }
    found
}

impl Walk<'_> {
    /// The list that a load at these subscripts goes through, as far as that lies within its array.
    pub(super) fn index_list(&self, place: &Expr, subscripts: &[Form]) -> Option<IndexList> {
        let (Op::Load(access), [at]) = (&place.op, subscripts) else { return None };
        let (array, &counter) = (&self.program.arrays[access.array], self.counters.first()?);
        let (&[(symbol, by)], &[extent]) = (&at.terms[..], &array.extents[..]) else { return None };
        let Known::Integer(len) = &self.vars[extent] else { return None };
        (symbol == counter && array.home == Home::Captured).then_some(())?;
        let ((low, high), step) = (self.space.range(at), by.abs());
        let first = low.max(0) + (at.constant - low.max(0)).rem_euclid(step);
        let count = (high.min(len.value()? - 1) - first).div_euclid(step) + 1;
        let [first, step, count] = [first, step, count.max(0)].map(usize::try_from);
        Some(IndexList {
            array: access.array,
            first: first.ok()?,
            step: step.ok()?,
            count: count.ok()?,
        })
    }

    /// The lists whose elements enter the subscripts of a store.
    pub(super) fn lists_in_stores(&self) -> Vec<IndexList> {
        let is_in_doubt = |visit: &&Visit| {
            visit.touch == Touch::Write && !self.program.arrays[visit.array].independent
        };
        let forms = self.visits.iter().filter(is_in_doubt).flat_map(|visit| &visit.subscripts);
        let is_used = self.space.inputs_of(forms);
        let mut lists = Vec::new();
        for &(symbol, list) in &self.indices {
            if is_used[symbol] && !lists.contains(&list) {
                lists.push(list);
            }
        }
        lists
    }

    /// Whether launches over lists that share no index are independent of each other.
    pub(super) fn is_over_cells(&self) -> bool {
        let [list] = self.findings.lists[..] else { return false };
        let is_index = |symbol: Symbol| self.indices.contains(&(symbol, list));
        self.visits.iter().all(|visit| {
            self.program.arrays[visit.array].home == Home::Captured
                && visit.subscripts.first().is_some_and(|cell| {
                    cell.constant == 0
                        && matches!(cell.terms[..], [(symbol, 1)] if is_index(symbol))
                })
                && !visit.run
        })
    }

    /// An index that both visits have read from a list without repeats, if `counter` tells them apart.
    pub(super) fn shared_index(&self, visits: [&Visit; 2], counter: Symbol) -> Option<Symbol> {
        let is_read = |symbol: Symbol| {
            visits.iter().all(|it| it.subscripts.iter().any(|form| form.coefficient(symbol) != 0))
        };
        let mut assumed = self.indices.iter().filter(|it| self.findings.lists.contains(&it.1));
        assumed.find(|it| self.counters.first() == Some(&counter) && is_read(it.0)).map(|it| it.0)
    }
}
