//! From a thread's position to the counters of its iterations. It leaves the whole kernel in the body.

mod ragged;
mod refill;
mod scans;
mod tree;

use super::effects::{lower_checks, lower_pushes};
use crate::{
    ir::Binary,
    program::{Axis, Expr, For, Home, Label, Primitive, Program, Stmt},
    schedule::{ImplicitArg, Mapping, RegisterTile, Variant},
    target::WARP,
    types::Scalar,
};

struct Mapper<'a> {
    program: &'a mut Program,
    variant: &'a Variant,
    /// The label that ends an iteration.
    label: Label,
}

impl Mapper<'_> {
    fn arg(&self, arg: ImplicitArg) -> Expr {
        self.variant.arg(self.program, arg)
    }

    /// A position or a size of the launch, in the type of a thread's number.
    fn read(&self, what: Primitive) -> Expr {
        what.read().cast(self.variant.index_type())
    }

    /// The thread's position along an axis of its block, which lies along `of_grid`.
    fn thread_along(&self, axis: Axis, of_grid: Axis) -> Expr {
        let before =
            self.read(Primitive::BlockIndex(of_grid)).times(&self.read(Primitive::BlockSize(axis)));
        before.plus(&self.read(Primitive::ThreadIndex(axis)))
    }

    fn thread(&self) -> Expr {
        self.thread_along(Axis::X, Axis::X)
    }

    fn threads(&self) -> Expr {
        self.read(Primitive::GridSize(Axis::X)).times(&self.read(Primitive::BlockSize(Axis::X)))
    }

    /// The number of this thread and of all, or of groups if each runs an iteration.
    fn worker(&self) -> [Expr; 2] {
        [self.thread(), self.threads()].map(|it| it.over(self.variant.schedule.lanes()))
    }

    /// Declares a loop's counter, which names the first of a thread's points if it has several.
    fn counter(&mut self, level: usize, position: Expr, out: &mut Vec<Stmt>) {
        let schedule = &self.variant.schedule;
        let mut value = match (&schedule.coarsen, &schedule.register_tile) {
            (Some(it), _) if it.level == level => position.times_by(it.points),
            // Its points lie a warp apart, so that each access coalesces.
            (_, Some(RegisterTile { levels: [own, _], points: [across @ (2..), _] }))
                if *own == level =>
            {
                let thread = self.program.bind(out, "thread", position);
                thread.over(WARP).times_by(WARP * across).plus(&thread.modulo(WARP))
            }
            (_, Some(RegisterTile { levels: [_, own], points: [_, down] })) if *own == level => {
                position.times_by(*down)
            }
            _ => position,
        };
        if let Some(peel) = self
            .variant
            .find_arg(self.program, ImplicitArg::Peel)
            .filter(|_| level == schedule.order[0])
        {
            value = value.minus(&peel);
        }
        let counter = self.program.nest.levels[level].counter;
        out.push(Stmt::Let(counter, Some(value.cast(self.program.var(counter).scalar()))));
    }

    /// Declares the counters of `levels`, the fastest first, from the number of a cell.
    fn counters(&mut self, levels: &[usize], mut cell: Expr, out: &mut Vec<Stmt>) {
        let Some((&slowest, faster)) = levels.split_last() else { return };
        for &level in faster {
            let extent = self.variant.find_arg(self.program, ImplicitArg::Extent(level));
            let extent =
                extent.unwrap_or_else(|| self.program.nest.levels[level].count.cast(cell.scalar()));
            let rest = if cell.size > 1 { self.program.bind(out, "rest", cell) } else { cell };
            self.counter(level, rest.binary(Binary::Rem, &extent), out);
            cell = rest.binary(Binary::Div, &extent);
        }
        self.counter(slowest, cell, out);
    }

    /// The heads of the loops, and then `body`. It takes the heads, so it comes after [`Self::counters`].
    fn iteration(&mut self, body: Vec<Stmt>) -> Vec<Stmt> {
        [self.program.nest.take_heads(self.program.nest.levels.len(), &self.program.vars), body]
            .concat()
    }

    /// The iteration that has the number `cell` in the schedule's order.
    fn cell(&mut self, cell: &Expr, mut body: Vec<Stmt>) -> Vec<Stmt> {
        let mut out = Vec::new();
        self.counters(&self.variant.schedule.order, cell.clone(), &mut out);
        lower_pushes(self.program, self.variant, &mut body, &cell.cast(Scalar::U64));
        [out, self.iteration(body)].concat()
    }

    /// Declares where the thread's share of each private vector lies.
    fn private_vectors(&self) -> Vec<Stmt> {
        let vectors = self
            .program
            .arrays
            .iter()
            .enumerate()
            .filter(|(_, it)| matches!(it.home, Home::Scratch(_)));
        let each = vectors.filter_map(|(id, array)| {
            let (base, stride) =
                (self.program.var(array.pointer?), self.program.var(array.strides[0]));
            let first =
                self.program.element_at(&self.arg(ImplicitArg::Scratch(id)), &self.thread());
            let values = [
                Primitive::Address.of([first], base.ty.clone()),
                self.threads().cast(stride.scalar()),
            ];
            Some(
                [array.pointer?, array.strides[0]]
                    .into_iter()
                    .zip(values)
                    .map(|(var, it)| Stmt::Let(var, Some(it))),
            )
        });
        each.flatten().collect()
    }

    /// Past the end of its row, a thread takes the triangle's complementary row, backwards.
    fn fold(&mut self, [across, down]: [Expr; 2], out: &mut Vec<Stmt>) -> [Expr; 2] {
        use ImplicitArg::*;
        let [rows, base, slope, width] =
            [FoldRows, FoldBase, FoldSlope, FoldWidth].map(|arg| self.arg(arg));
        let schedule = &self.variant.schedule;
        let points = schedule
            .coarsen
            .as_ref()
            .filter(|it| it.level == schedule.order[0])
            .map_or(1, |it| it.points);
        out.push(Stmt::Comment(
            "Past the end of its row, a thread takes the triangle's complementary row, backwards."
                .into(),
        ));
        let [x, y] =
            [("across", across), ("down", down)].map(|(name, it)| self.program.bind(out, name, it));
        let row_end = base.plus(&slope.times(&y)).cast(Scalar::I32);
        let mirrored = self.program.bind(
            out,
            "mirrored",
            x.times_by(points).cast(Scalar::I32).binary(Binary::Ge, &row_end),
        );
        out.push(Stmt::require(&x.below(&width), self.label));
        out.push(Stmt::require(
            &y.times_by(2).plus(&mirrored.cast(y.scalar())).below(&rows),
            self.label,
        ));
        [(width, x), (rows, y)]
            .map(|(len, at)| mirrored.select(&len.minus(&len.constant_like(1)).minus(&at), &at))
    }

    fn grid(&mut self, [x, y, z]: [Axis; 3], is_folded: bool, body: Vec<Stmt>) -> Vec<Stmt> {
        let (order, mut out) = (&self.variant.schedule.order, Vec::new());
        let position = [self.thread_along(Axis::X, x), self.thread_along(Axis::Y, y)];
        let [across, down] = if is_folded { self.fold(position, &mut out) } else { position };
        self.counter(order[0], across, &mut out);
        self.counter(order[1], down, &mut out);
        self.counters(&order[2..], self.read(Primitive::BlockIndex(z)), &mut out);
        [out, self.iteration(body)].concat()
    }

    fn looped(&mut self, body: Vec<Stmt>) -> Vec<Stmt> {
        let [worker, workers] = self.worker();
        let (var, cell) = self.program.fresh("cell", worker.ty.clone());
        let bounds = [worker, self.arg(ImplicitArg::Cells)];
        vec![For::new(self.label, var, bounds, self.cell(&cell, body)).by(workers).into()]
    }

    fn serial(&mut self, body: Vec<Stmt>) -> Vec<Stmt> {
        let scans = self.program.reductions.iter().enumerate().filter(|(_, it)| it.scan);
        let each = scans.map(|(at, scan)| {
            let result = self.program.element_at(&self.arg(ImplicitArg::Result(at)), &Expr::u32(0));
            (
                Stmt::Let(scan.accumulator, Some(scan.start.clone())),
                Stmt::Assign(result, self.program.var(scan.accumulator)),
            )
        });
        let (starts, results): (Vec<_>, Vec<_>) = each.unzip();
        let run = [starts, vec![Stmt::Block(self.label, body)], results].concat();
        vec![Stmt::when(Primitive::ThreadIndex(Axis::X).read().is(0), run)]
    }
}

pub(crate) fn map_threads(program: &mut Program, variant: &Variant) {
    let (label, body) = (program.nest.label, program.nest.body.clone());
    let mut mapper = Mapper { program, variant, label };
    let iterations = match variant.schedule.mapping {
        Mapping::Line => mapper.cell(&mapper.worker()[0], body),
        Mapping::Looped => mapper.looped(body),
        Mapping::Grid { third_first: true, folded } => {
            mapper.grid([Axis::Y, Axis::Z, Axis::X], folded, body)
        }
        Mapping::Grid { folded, .. } => mapper.grid([Axis::X, Axis::Y, Axis::Z], folded, body),
        Mapping::Tree { is_open_ended } => mapper.tree(is_open_ended, body),
        Mapping::Scan => mapper.scan(body),
        Mapping::Ragged { rows } => mapper.ragged(rows, body),
        Mapping::Count { rows } => mapper.count(rows, body),
        Mapping::Serial => mapper.serial(body),
    };
    let (vectors, nest) = (mapper.private_vectors(), std::mem::take(&mut program.nest));
    let mut body = [vectors, nest.setup, iterations, nest.finish].concat();
    lower_checks(program, variant, &mut body, &[Stmt::Continue(label)]);
    (program.nest.body, program.nest.label) = (body, label);
}
