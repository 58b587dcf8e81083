//! Whether a contraction's operands go through shared memory, and in tiles of what shape.

use super::Chooser;
use crate::{
    analysis::MANY_ITERATIONS,
    program::{Stmt, any_stmt, each_stmt},
    schedule::{
        SharedTile,
        cost::{is_long, weight},
        operands::{only_adds_products, operands},
        register_tiles::obstacle,
    },
    target::{MAX_STATIC_BYTES, PACK_BYTES},
};

/// The most bytes of variables for all points of a thread, and for all of a block.
const MAX_HELD_BYTES: (u32, u32) = (512, 128 << 10);
/// With up to so many, a multiprocessor holds 512 threads. Only tensor cores are busy with fewer.
const LEAN_BYTES: u32 = 256;
/// The greatest [`weight`] of the body for all points of a thread.
const MAX_WEIGHT: u64 = 8192;
/// The fewest steps that fill a tile, and the fewest that repay the start and the scattered stores.
const MIN_STEPS: u64 = 8;
const PAYING_STEPS: u64 = 128;

impl Chooser<'_> {
    /// The sides of a block, which are powers of two. Its threads hold so many bytes each.
    fn tile_threads(&self, held: u32) -> Option<[u32; 2]> {
        let threads = match self.request.block {
            None => [16, if held > LEAN_BYTES { 8 } else { 16 }],
            Some([all, 1, 1]) => [16, if all % 16 == 0 { all / 16 } else { 0 }],
            Some([x, y, z]) => [x, y * z],
        };
        threads.iter().all(|it| it.is_power_of_two()).then_some(threads)
    }

    /// Sets the tile. Returns the shape of a block, and about the time over that of register tiles.
    pub(super) fn shared_tile(&mut self, points: [u32; 2]) -> Option<([u32; 2], f64)> {
        let label = {
            let trips = |label| self.findings.loops.get(&label).map(|it| it.trips * it.entries);
            let loops = self.inner_loops().into_iter().filter(|it| {
                let is_slow = |stmt: &Stmt| {
                    matches!(stmt, Stmt::For(_)) || stmt.exprs().iter().any(|it| it.any(&is_long))
                };
                self.steps(it) >= MIN_STEPS && !any_stmt(&it.body, &is_slow)
            });
            loops.map(|it| it.label).max_by_key(|&label| trips(label))?
        };
        let program = self.program;
        let (mut found, mut held) = (None, 0);
        each_stmt(&program.nest.body, &mut |stmt| match stmt {
            Stmt::For(it) if it.label == label => found = Some(it),
            Stmt::Let(var, _) if program.vars[*var].mutable => {
                held += program.vars[*var].ty.size() as u32 * points[0] * points[1]
            }
            _ => {}
        });
        let (it, fastest) = (found?, self.schedule.order[0]);
        let legal = self.schedule.order[1..].iter().filter_map(|&other| {
            let levels = [fastest, other];
            let (operands, are_all) = operands(program, levels, it);
            let has_both = (0..2).all(|side| operands.iter().any(|it| it.side == side));
            (are_all && has_both && obstacle(program, levels).is_none())
                .then_some((levels, operands))
        });
        let (levels, operands) = legal.max_by_key(|(levels, _)| self.extents[levels[1]])?;

        let threads = self.tile_threads(held)?;
        let on_tensor_cores = program.fast_math
            && threads[0] >= 4
            && threads[1] >= 8
            && only_adds_products(program, it, &operands);
        let (all, lens) = (threads[0] * threads[1], [0, 1].map(|at| threads[at] * points[at]));
        let sizes = operands.iter().map(|it| (it.load.ty.size() as u32, lens[it.side]));
        let step_bytes: u32 = sizes
            .clone()
            .map(|(size, len)| size * len + SharedTile::padding(on_tensor_cores))
            .sum();
        let steps = [16, 8].into_iter().find(|&steps| {
            u64::from(2 * steps * step_bytes) <= MAX_STATIC_BYTES
                && u64::from(steps) <= self.steps(it)
                && lens.iter().all(|len| steps * len >= all)
        })?;
        let code = weight(&program.nest.body, &|_| 1) * u64::from(points[0] * points[1]);
        if held > MAX_HELD_BYTES.0 || held * all > MAX_HELD_BYTES.1 || code > MAX_WEIGHT {
            return None;
        }
        let along_steps = operands.iter().filter_map(|operand| {
            let id = operand.load.access()?.id;
            let pattern = self.findings.patterns[id].as_ref()?;
            let step = pattern.loop_steps.iter().find(|it| it.0 == label)?.1;
            (step.abs() < pattern.byte_steps[levels[operand.side]].abs()).then_some(id)
        });
        let along_steps = along_steps.collect();
        let run = PACK_BYTES as u32 / sizes.map(|it| it.0).max()?;

        let cells = self.cells();
        for side in 0..2 {
            let extent = &mut self.extents[levels[side]];
            *extent = extent.div_ceil(lens[side].into()) * u64::from(threads[side]);
        }
        // The last wave of blocks takes as long as a full one, and padding as long as iterations.
        let multiprocessors = self.request.target.multiprocessors.into();
        let blocks = (self.cells() / u64::from(all)).next_multiple_of(multiprocessors);
        let waste = blocks as f64 * f64::from(lens[0] * lens[1]) / cells as f64;
        // The values that a step takes from shared memory, for each of its points.
        let loads = f64::from(points[0] + points[1]) / f64::from(points[0] * points[1]);
        let rate = match held {
            _ if on_tensor_cores => 0.25,
            ..=LEAN_BYTES => 0.55,
            _ => 0.7,
        };
        // A smaller loop gets no register tiles to compare with.
        let gain = if cells < MANY_ITERATIONS { 2.0 } else { 1.0 };
        let time = rate * (1.0 + loads) * waste / gain;
        let pays = self.steps(it) >= PAYING_STEPS && time < 1.5;

        self.note(format!(
            "tiles of {} of `{}` by {} of `{}` by {steps} steps of `{}` in shared memory, with {} by {} points a thread",
            lens[0],
            self.loop_name(levels[0]),
            lens[1],
            self.loop_name(levels[1]),
            self.var_name(it.var),
            points[0],
            points[1]
        ));
        if on_tensor_cores {
            self.note(
                "`fast_math` lets tensor cores make the product, where the GPU has them for `f64`",
            );
        }
        let schedule = &mut self.schedule;
        schedule.order.sort_by_key(|level| (*level != levels[0], *level != levels[1]));
        schedule.min_blocks = Some(((if held > LEAN_BYTES { 256 } else { 512 }) / all).clamp(1, 8));
        schedule.shared_tile = Some(SharedTile {
            levels,
            threads,
            points,
            run,
            label,
            steps,
            along_steps,
            on_tensor_cores,
        });
        Some((threads, if pays { time } else { f64::INFINITY }))
    }
}
