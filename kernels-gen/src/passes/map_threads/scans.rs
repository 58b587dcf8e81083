//! Prefix sums: each block takes a tile of cells, learns their addends, and is told the sum before it.

use super::Mapper;
use crate::{
    ir::Reduce,
    passes::effects::silence_checks,
    program::{Axis, Expr, For, Op, Primitive, Stmt, VarId, flow, rewrite},
    schedule::{ImplicitArg, SCAN_CELLS, addend, rounds},
    target::WARP,
    types::{Scalar, Ty},
};

/// The tile that a block has taken, and its thread's sums.
pub(super) struct Tile {
    pub(super) number: Expr,
    sums: Expr,
    /// The variable that numbers the thread's cells.
    step: VarId,
}

/// Has `sum` hold only what the iteration adds, and all other statements read that plus the sum `before`
/// it. Returns what it starts from.
fn keep_term(iteration: &mut Vec<Stmt>, sum: &Expr, before: &Expr) -> Expr {
    let running = [(sum.clone(), before.plus(sum))];
    flow::expand(iteration, &mut |mut stmt, out| {
        if flow::defined(&stmt) != sum.as_var() {
            stmt.exprs_mut().into_iter().for_each(|expr| *expr = expr.substitute(&running));
        }
        out.push(stmt);
    });
    Expr::identity(Reduce::Sum, &sum.ty)
}

impl Mapper<'_> {
    pub(super) fn take_tile(&mut self, ty: &Ty, out: &mut Vec<Stmt>) -> Tile {
        let next = Primitive::NextTile.on([&self.arg(ImplicitArg::Tiles)]);
        let number = self.program.bind(out, "tile", next).cast(self.variant.index_type());
        let step = self.program.add_var("step", number.ty.clone(), false);
        Tile { number, step, sums: self.program.bind_array(out, "sums", ty, SCAN_CELLS) }
    }

    /// A loop over the thread's cells. `body` gets the number of each, and its sum.
    pub(super) fn each_cell(
        &mut self,
        tile: &Tile,
        body: impl FnOnce(&mut Self, &Expr, &Expr) -> Vec<Stmt>,
    ) -> Stmt {
        let (step, thread) =
            (self.program.var(tile.step), self.read(Primitive::ThreadIndex(Axis::X)));
        let warp = tile
            .number
            .times(&self.read(Primitive::BlockSize(Axis::X)))
            .plus(&thread.over(WARP).times_by(WARP));
        let mut out = Vec::new();
        let cell = self.program.bind(
            &mut out,
            "cell",
            warp.times_by(SCAN_CELLS).plus(&step.times_by(WARP)).plus(&thread.modulo(WARP)),
        );
        out.extend(body(self, &cell, &tile.sums.element(&step)));
        For::new(
            self.program.fresh_label(),
            tile.step,
            [0, SCAN_CELLS].map(|it| step.constant_like(it)),
            out,
        )
        .unrolled(SCAN_CELLS)
        .into()
    }

    /// Turns the thread's addends into the sums before them. The last block leaves the sum of all in `total`.
    pub(super) fn sum_before(&self, tile: &Tile, start: Expr, total: Expr) -> Stmt {
        let (zero, is_exact) = (
            Expr::identity(Reduce::Sum, &start.ty),
            start.ty.scalar().is_some_and(Scalar::is_integer),
        );
        let (tiles, total) =
            (self.arg(ImplicitArg::Tiles), Primitive::Address.of([total], Ty::Scalar(Scalar::U64)));
        Primitive::Scan.run([
            tile.sums.clone(),
            tiles,
            tile.number.clone(),
            start,
            zero,
            Expr::bool(is_exact),
            total,
        ])
    }

    pub(super) fn scan(&mut self, body: Vec<Stmt>) -> Vec<Stmt> {
        let scan = self.program.reductions.iter().cloned().enumerate().find(|(_, it)| it.scan);
        let ((at, scan), dry) =
            scan.zip(addend(self.program)).expect("the schedule has found the addend");
        let (sum, nest, mut out) =
            (self.program.var(scan.accumulator), self.program.nest.clone(), Vec::new());
        let tile = self.take_tile(&scan.ty, &mut out);
        out.push(Stmt::Comment("First without effects, to learn what each iteration adds.".into()));
        out.push(self.each_cell(&tile, |this, cell, own| {
            let mut iteration = this.cell(cell, dry);
            silence_checks(&mut iteration, this.label);
            let zero = Expr::identity(Reduce::Sum, &scan.ty);
            vec![
                Stmt::Let(scan.accumulator, Some(zero)),
                Stmt::Block(this.label, iteration),
                Stmt::set(own, sum.clone()),
            ]
        }));
        self.program.nest = nest;
        let total = self.program.element_at(&self.arg(ImplicitArg::Result(at)), &Expr::u32(0));
        out.push(self.sum_before(&tile, scan.start.clone(), total));
        let (restarts, totals) = self.chunk_totals(&self.program.var(tile.step), true, &mut out);
        out.push(self.each_cell(&tile, |this, cell, own| {
            let mut iteration = this.cell(cell, body);
            let first =
                if rounds(&scan) { keep_term(&mut iteration, &sum, own) } else { own.clone() };
            let run =
                [Stmt::Let(scan.accumulator, Some(first)), Stmt::Block(this.label, iteration)];
            [&restarts, &run[..], &totals].concat()
        }));
        let is_first_lane = Primitive::ThreadIndex(Axis::X).read().modulo(WARP).is(0);
        out.extend((!restarts.is_empty()).then(|| Stmt::when(is_first_lane.negated(), restarts)));
        // Blocks take tiles as they come, so the shares of reductions go by the tile.
        let is_block = |part: &Expr| part.op == Op::Primitive(Primitive::BlockIndex(Axis::X));
        rewrite(&mut self.program.nest.finish, &|expr| {
            expr.replace(&|part| is_block(part).then(|| tile.number.clone()))
        });
        out
    }
}
