//! Has a block load the operands of a contraction into shared memory, a tile of steps at a time.
//!
//! Each thread takes its points through the steps in their serial order, so no sum is regrouped.
//! There are two buffers: the next tile is on its way from memory while this one is used. No thread
//! leaves before its block, as all must reach the barriers.

use super::register_tile::{Together, load_before_stores};
use crate::{
    ir::Binary,
    program::{Axis, Expr, For, Origin, Primitive, Program, Stmt, VarId, each_stmt, flow, rewrite},
    schedule::{
        SharedTile, Variant,
        operands::{Operand, all_lets, operands},
        register_tiles::varying,
    },
    target::WARP,
    types::{Scalar, Ty},
};

/// One of the two parallel loops.
struct Side {
    counter: VarId,
    count: Expr,
    /// The block's first iteration.
    first: Expr,
    /// The thread's position in the block.
    thread: Expr,
    threads: u32,
    points: u32,
    /// How many of a thread's points are neighbours.
    run: u32,
}

impl Side {
    /// The iterations of a block.
    fn len(&self) -> u32 {
        self.threads * self.points
    }

    /// Where a thread's point lies among them. Neighbouring threads have neighbouring runs.
    fn offset(&self, point: &Expr) -> Expr {
        let run = point.over(self.run).times_by(self.threads).plus(&self.thread);
        run.times_by(self.run).plus(&point.modulo(self.run))
    }

    fn exists(&self, offset: &Expr) -> Expr {
        self.first.plus(&offset.cast(Scalar::Usize)).below(&self.count)
    }

    /// Declares the counter. Past the end it names the last iteration, so that loads stay in range.
    fn declare(&self, offset: &Expr) -> Stmt {
        let (own, last) =
            (self.first.plus(&offset.cast(Scalar::Usize)), self.count.minus(&Expr::usize(1)));
        Stmt::Let(self.counter, Some(self.exists(offset).select(&own, &last)))
    }
}

/// An operand with the places that it passes through.
struct Staged {
    operand: Operand,
    /// The thread's share of the next tile.
    next: Expr,
    /// By buffer, step and iteration.
    tile: Expr,
    /// One step's values for the thread's points, in runs.
    own: Expr,
}

struct Tiler<'a> {
    how: &'a SharedTile,
    sides: [Side; 2],
    staged: Vec<Staged>,
    /// What the addresses of the operands may need.
    lets: Vec<Stmt>,
}

fn unrolled(program: &mut Program, count: u32, body: impl FnOnce(&Expr) -> Vec<Stmt>) -> Stmt {
    program.repeat("at", [0, count].map(Expr::u32), |_, at| body(at)).unrolled(count).into()
}

fn thread_number(how: &SharedTile) -> Expr {
    let [x, y] = [Axis::X, Axis::Y].map(|axis| Primitive::ThreadIndex(axis).read());
    y.times_by(how.threads[0]).plus(&x)
}

/// A thread's position among those of its block. Tensor cores need warps of 4 threads by 8.
fn thread_position(how: &SharedTile) -> [Expr; 2] {
    if !how.on_tensor_cores {
        return [Axis::X, Axis::Y].map(|axis| Primitive::ThreadIndex(axis).read());
    }
    let (number, in_a_row) = (thread_number(how), how.threads[0] / 4);
    let (warp, lane) = (number.over(WARP), number.modulo(WARP));
    [
        warp.modulo(in_a_row).times_by(4).plus(&lane.modulo(4)),
        warp.over(in_a_row).times_by(8).plus(&lane.over(4)),
    ]
}

impl Tiler<'_> {
    fn threads(&self) -> u32 {
        self.sides[0].threads * self.sides[1].threads
    }

    /// How many elements of an operand's tile each thread moves.
    fn share(&self, operand: &Operand) -> u32 {
        self.how.steps * self.sides[operand.side].len() / self.threads()
    }

    fn stage(&mut self, program: &mut Program, operand: Operand, out: &mut Vec<Stmt>) {
        let (side, ty) = (&self.sides[operand.side], &operand.load.ty);
        let array = |of: Ty, len: u32| Ty::Array(of.into(), len as usize);
        let [next, tile, own] =
            ["next", "tile", "own"].map(|role| program.name_after(&operand.load, role));
        let padding = SharedTile::padding(self.how.on_tensor_cores);
        let row = array(ty.clone(), side.len() + padding / ty.size() as u32);
        let tile = program.add_var(&tile, array(array(row, self.how.steps), 2), true);
        program.vars[tile].origin = Origin::Shared;
        program.nest.setup.push(Stmt::Let(tile, None));
        let next = program.bind_array(out, &next, ty, self.share(&operand));
        let own =
            program.bind_array(out, &own, &array(ty.clone(), side.run), side.points / side.run);
        self.staged.push(Staged { operand, next, tile: program.var(tile), own });
    }

    /// The step and the iteration, within a tile, of an element of the thread's share.
    fn position(&self, operand: &Operand, at: &Expr) -> [Expr; 2] {
        let (thread, before) = (thread_number(self.how), at.times_by(self.threads()));
        // All sizes are powers of two, so nothing carries from the remainders.
        let split = |len: u32| {
            [thread.over(len).plus(&before.over(len)), thread.modulo(len).plus(&before.modulo(len))]
        };
        if operand.load.access().is_some_and(|it| self.how.along_steps.contains(&it.id)) {
            let [iteration, step] = split(self.how.steps);
            [step, iteration]
        } else {
            split(self.sides[operand.side].len())
        }
    }

    /// Assigns to `place` an operand's value for one iteration of the block, after `step`.
    fn load(&self, operand: &Operand, offset: &Expr, step: Option<Stmt>, to: Expr) -> Vec<Stmt> {
        let counter = self.sides[operand.side].declare(offset);
        let lets = [&counter].into_iter().chain(&step).chain(&self.lets);
        flow::with_lets(lets, vec![Stmt::Assign(to, operand.load.clone())])
    }

    /// Loads the thread's share of the tile that starts at the step `first`.
    fn fetch(&self, program: &mut Program, it: &For, first: &Expr) -> Vec<Stmt> {
        let each = self.staged.iter().map(|Staged { operand, next, .. }| {
            unrolled(program, self.share(operand), |at| {
                let [step, offset] = self.position(operand, at);
                let step = it.declare_at(&first.plus(&step.cast(Scalar::Usize)));
                self.load(operand, &offset, Some(step), next.element(at))
            })
        });
        each.collect()
    }

    /// Puts that share into a buffer.
    fn put(&self, program: &mut Program, buffer: &Expr) -> Vec<Stmt> {
        let each = self.staged.iter().map(|Staged { operand, next, tile, .. }| {
            unrolled(program, self.share(operand), |at| {
                let [step, offset] = self.position(operand, at);
                let place = tile.element(buffer).element(&step).element(&offset);
                vec![Stmt::Assign(place, next.element(at))]
            })
        });
        each.collect()
    }

    /// Takes the thread's points through the steps of the tile in a buffer.
    fn consume(&self, program: &mut Program, it: &For, first: &Expr, buffer: &Expr) -> Stmt {
        if self.how.on_tensor_cores {
            let mut args = vec![program.var(flow::carried(&it.body)[0])];
            for side in 0..2 {
                let own = self.staged.iter().filter(|it| it.operand.side == side);
                args.extend(own.map(|it| it.tile.element(buffer)));
            }
            args.extend(self.sides.iter().map(|side| side.thread.clone()));
            return Primitive::TileProduct(self.how.threads).run(args);
        }
        let steps = program.repeat("step", [0, self.how.steps].map(Expr::u32), |program, step| {
            let mut body = vec![it.declare_at(&first.plus(&step.cast(Scalar::Usize)))];
            for Staged { operand, tile, own, .. } in &self.staged {
                let side = &self.sides[operand.side];
                body.push(unrolled(program, side.points / side.run, |at| {
                    let (run, offset) = (own.element(at), side.offset(&at.times_by(side.run)));
                    let place = tile.element(buffer).element(step).element(&offset);
                    vec![Stmt::set(&run, Primitive::LoadPack.of([place], run.ty.clone()))]
                }));
            }
            [body, it.body.clone()].concat()
        });
        steps.unrolled(self.how.steps).into()
    }

    /// Replaces the loop, whose body is already that of all points.
    fn tiled(&self, program: &mut Program, mut it: For, out: &mut Vec<Stmt>) {
        let (steps, barrier) = (self.how.steps, Primitive::BlockBarrier.run([]));
        let tiles = program.bind(out, "tiles", it.steps().over(steps));
        let zero = Expr::usize(0);
        let first = [self.fetch(program, &it, &zero), self.put(program, &Expr::u32(0))].concat();
        out.extend([Stmt::when(zero.below(&tiles), first), barrier.clone()]);
        let whole = program.repeat("tile", [zero.clone(), tiles.clone()], |program, tile| {
            let next = tile.plus(&Expr::usize(1));
            let [this_buffer, next_buffer] = [tile, &next].map(|it| it.cast(Scalar::U32).modulo(2));
            vec![
                Stmt::when(next.below(&tiles), self.fetch(program, &it, &next.times_by(steps))),
                self.consume(program, &it, &tile.times_by(steps), &this_buffer),
                Stmt::when(next.below(&tiles), self.put(program, &next_buffer)),
                barrier,
            ]
        });
        out.push(whole.unrolled(1).into());
        out.push(Stmt::Comment("The steps that fill no tile load straight from memory.".into()));
        let loads = self.staged.iter().map(|Staged { operand, own, .. }| {
            let side = &self.sides[operand.side];
            unrolled(program, side.points, |at| {
                let place = own.element(&at.over(side.run)).element(&at.modulo(side.run));
                self.load(operand, &side.offset(at), None, place)
            })
        });
        it.body.splice(..0, loads.collect::<Vec<_>>());
        it.start = it.start.plus(&tiles.times_by(steps).cast(it.start.scalar()));
        out.push(it.unrolled(1).into());
    }
}

pub(crate) fn shared_tile(program: &mut Program, variant: &Variant) {
    let Some(how) = &variant.schedule.shared_tile else { return };
    load_before_stores(program);
    let (varying, lets, mut found) = (varying(program, how.levels), all_lets(program), Vec::new());
    each_stmt(&program.nest.body, &mut |stmt| match stmt {
        Stmt::For(it) if it.label == how.label => found = operands(program, how.levels, it).0,
        _ => {}
    });

    let mut out = Vec::new();
    let sides = [0, 1].map(|side| {
        let (level, points) = (how.levels[side], how.points[side]);
        let name = program.vars[program.nest.levels[level].counter].name.clone();
        let (var, position) = program.fresh(&format!("thread_{name}"), Ty::USIZE);
        let counter = std::mem::replace(&mut program.nest.levels[level].counter, var);
        let count = program.nest.take_count(level);
        let thread = Primitive::ThreadIndex([Axis::X, Axis::Y][side]).read();
        let first = position.minus(&thread.cast(Scalar::Usize)).times_by(points);
        let first = program.bind(&mut out, &format!("first_{name}"), first);
        let thread = program.bind(&mut out, "position", thread_position(how)[side].clone());
        let (threads, run) = (how.threads[side], how.run.min(points));
        Side { counter, count, first, thread, threads, points, run }
    });
    let mut tiler = Tiler { how, sides, staged: Vec::new(), lets };
    found.into_iter().for_each(|operand| tiler.stage(program, operand, &mut out));

    let point = program.add_var("point", Ty::USIZE, false);
    let at = program.var(point).cast(Scalar::U32);
    let along = [at.modulo(how.points[0]), at.over(how.points[0])];
    let offsets = [0, 1].map(|side| tiler.sides[side].offset(&along[side]));
    let inside = tiler.sides[0].exists(&offsets[0]).and(&tiler.sides[1].exists(&offsets[1]));
    let mut indices = [0, 1].map(|side| tiler.sides[side].declare(&offsets[side])).to_vec();
    for level in &mut program.nest.levels {
        let differs = |stmt: &mut Stmt| flow::defined(stmt).is_some_and(|it| varying.contains(&it));
        indices.extend(level.inside.extract_if(.., differs));
    }
    if let Some(mask) = variant.schedule.padded.filter(|_| tiler.threads() > WARP) {
        let has_any = program.bind_mut(&mut out, "has_any", Expr::bool(false));
        let own = Stmt::set(&has_any, has_any.binary(Binary::BitOr, &program.var(mask)));
        let points = [0, (how.points[0] * how.points[1]) as usize];
        let each = flow::with_lets(&indices, vec![own]);
        out.push(For::new(program.fresh_label(), point, points.map(Expr::usize), each).into());
        let is_needed = Primitive::Any(tiler.threads()).on([&has_any]);
        let is_needed = program.bind(&mut out, "is_needed", is_needed);
        out.push(Stmt::require(&is_needed, program.nest.label));
    }
    let registers = tiler.staged.iter().map(|Staged { operand, own, .. }| {
        let (at, run) = (&along[operand.side], tiler.sides[operand.side].run);
        (operand.load.clone(), own.element(&at.over(run)).element(&at.modulo(run)))
    });
    let registers: Vec<_> = registers.collect();
    let mut body = std::mem::take(&mut program.nest.body);
    flow::retain(&mut body, &mut |stmt| {
        if let Stmt::For(it) = stmt
            && it.label == how.label
        {
            rewrite(&mut it.body, &|expr| expr.substitute(&registers));
        }
        true
    });
    let points = (how.points[0] * how.points[1]) as usize;
    let mut body = Together { program, varying, points, point, indices, inside }.block(body);
    flow::expand(&mut body, &mut |stmt, out| match stmt {
        Stmt::For(it) if it.label == how.label => tiler.tiled(program, *it, out),
        other => out.push(other),
    });
    program.nest.body = [out, body].concat();
}
