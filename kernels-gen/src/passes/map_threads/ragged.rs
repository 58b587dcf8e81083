//! Nests whose rows only the device can count: one kernel counts their cells, and another runs them.
//!
//! The first also counts pushes in inner loops. Each iteration is then a row, and each push a cell.

use super::Mapper;
use crate::{
    ir::Binary,
    passes::effects::lower_pushes,
    program::{Axis, Expr, For, Primitive, Stmt, flow::expand},
    schedule::{ImplicitArg, Rows},
    types::{Scalar, Ty},
};

impl Mapper<'_> {
    /// Adds the heads of a row's loops and what its cells share, and returns the counts of its inner loops.
    fn row(
        &mut self,
        rows: usize,
        row: &Expr,
        split: &Rows,
        may_be_empty: bool,
        out: &mut Vec<Stmt>,
    ) -> Vec<Expr> {
        self.counters(&(0..rows).rev().collect::<Vec<_>>(), row.clone(), out);
        let levels = &self.program.nest.levels;
        for level in &levels[..rows] {
            // A row that has cells is in range.
            let in_range = self.program.var(level.counter).below(&level.count);
            out.extend(may_be_empty.then(|| Stmt::require(&in_range, self.label)));
            out.extend(level.inside.iter().cloned());
        }
        for (level, shared) in levels[rows..].iter().zip(&split.of_row) {
            if may_be_empty && !shared.is_empty() {
                out.push(Stmt::require(&level.count.is(0).negated(), self.label));
            }
            out.extend(shared.iter().cloned());
        }
        levels[rows..].iter().map(|level| level.count.clone()).collect()
    }

    pub(super) fn count(&mut self, rows: usize, mut body: Vec<Stmt>) -> Vec<Stmt> {
        let (split, mut out) = (Rows::of(&self.program.nest, rows), Vec::new());
        let (first, all, none) = (
            self.arg(ImplicitArg::First),
            self.arg(ImplicitArg::Cells),
            Expr::integer(0, Scalar::U64),
        );
        let tile = self.take_tile(&none.ty, &mut out);
        out.push(self.each_cell(&tile, |this, row, own| {
            let mut counted = vec![Stmt::require(&row.below(&all), this.label)];
            let counts = this.row(rows, row, &split, true, &mut counted);
            if this.program.counts_pushes {
                let step = Stmt::set(own, own.plus(&own.constant_like(1)));
                expand(&mut body, &mut |it, out| {
                    out.push(if matches!(it, Stmt::Push(..)) { step.clone() } else { it })
                });
                counted
                    .extend(this.program.nest.guard.iter().map(|it| Stmt::require(it, this.label)));
                counted.append(&mut body);
            } else {
                let cells = counts.iter().fold(Expr::usize(1), |cells, count| cells.times(count));
                counted.push(Stmt::set(own, cells));
            }
            vec![Stmt::set(own, none.clone()), Stmt::Block(this.label, counted)]
        }));
        let total = self.program.element_at(&first, &all);
        out.push(self.sum_before(&tile, none, total.clone()));
        let is_last = tile
            .number
            .plus(&all.constant_like(1))
            .binary(Binary::Eq, &self.read(Primitive::GridSize(Axis::X)));
        let hint = Stmt::Assign(
            self.program.element_at(&self.arg(ImplicitArg::Hint), &Expr::u32(0)),
            total,
        );
        out.push(Stmt::when(is_last.and(&Primitive::ThreadIndex(Axis::X).read().is(0)), [hint]));
        out.push(self.each_cell(&tile, |this, row, own| {
            vec![Stmt::when(
                row.below(&all),
                [Stmt::Assign(this.program.element_at(&first, row), own.clone())],
            )]
        }));
        out
    }

    pub(super) fn ragged(&mut self, rows: usize, mut body: Vec<Stmt>) -> Vec<Stmt> {
        let (split, mut out) = (Rows::of(&self.program.nest, rows), Vec::new());
        let (first, all) = (self.arg(ImplicitArg::First), self.arg(ImplicitArg::Cells));
        let (var, cell) = self.program.fresh("cell", Ty::Scalar(Scalar::U64));
        let row = Primitive::RowOf.of([first.clone(), all.clone(), cell.clone()], all.ty.clone());
        let row = self.program.bind(&mut out, "row", row);
        let counts = self.row(rows, &row, &split, false, &mut out);
        let mut within = cell.minus(&self.program.element_at(&first, &row)).cast(Scalar::Usize);
        for (at, count) in counts.iter().enumerate().rev() {
            let counter = self.program.nest.levels[rows + at].counter;
            if at > 0 {
                let rest = self.program.bind(&mut out, "rest", within);
                out.push(Stmt::Let(counter, Some(rest.binary(Binary::Rem, count))));
                within = rest.binary(Binary::Div, count);
            } else {
                out.push(Stmt::Let(counter, Some(within.clone())));
            }
        }
        out.extend(split.of_cell);
        out.extend(self.program.nest.guard.as_ref().map(|guard| Stmt::require(guard, self.label)));
        lower_pushes(self.program, self.variant, &mut body, &cell);
        let [worker, workers] = self.worker().map(|it| it.cast(Scalar::U64));
        let bounds = [worker, self.program.element_at(&first, &all)];
        vec![For::new(self.label, var, bounds, [out, body].concat()).by(workers).into()]
    }
}
