//! Prefix sums: each block takes a tile of cells, learns their addends, and is told the sum before it.

use super::Mapper;
use crate::{
    ir::Reduce,
    passes::effects::silence_checks,
    program::{Axis, Expr, For, Op, Primitive, Stmt, rewrite},
    schedule::{ImplicitArg, SCAN_CELLS, addend},
    target::WARP,
    types::{Scalar, Ty},
};

/// The tile that a block has taken, and its thread's sums.
pub(super) struct Tile {
    pub(super) number: Expr,
    sums: Expr,
}

impl Mapper<'_> {
    pub(super) fn take_tile(&mut self, ty: &Ty, out: &mut Vec<Stmt>) -> Tile {
        let next = Primitive::NextTile.on([&self.arg(ImplicitArg::Tiles)]);
        let number = self.program.bind(out, "tile", next).cast(self.variant.index_type());
        Tile { number, sums: self.program.bind_array(out, "sums", ty, SCAN_CELLS) }
    }

    /// A loop over the thread's cells. `body` gets the number of each, and its sum.
    pub(super) fn each_cell(
        &mut self,
        tile: &Tile,
        body: impl FnOnce(&mut Self, &Expr, &Expr) -> Vec<Stmt>,
    ) -> Stmt {
        let ((var, step), thread) = (
            self.program.fresh("step", tile.number.ty.clone()),
            self.read(Primitive::ThreadIndex(Axis::X)),
        );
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
            var,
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
                Stmt::set(own, sum),
            ]
        }));
        self.program.nest = nest;
        let total = self.program.element_at(&self.arg(ImplicitArg::Result(at)), &Expr::u32(0));
        out.push(self.sum_before(&tile, scan.start.clone(), total));
        out.push(self.each_cell(&tile, |this, cell, own| {
            vec![
                Stmt::Let(scan.accumulator, Some(own.clone())),
                Stmt::Block(this.label, this.cell(cell, body)),
            ]
        }));
        // Blocks take tiles as they come, so the shares of reductions go by the tile.
        let is_block = |part: &Expr| part.op == Op::Primitive(Primitive::BlockIndex(Axis::X));
        rewrite(&mut self.program.nest.finish, &|expr| {
            expr.replace(&|part| is_block(part).then(|| tile.number.clone()))
        });
        out
    }
}
