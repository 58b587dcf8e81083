//! Bodies with inner loops: which are unrolled, and how many points go through them together.

use super::Chooser;
use crate::{
    analysis::AccessPattern,
    program::{For, Stmt, any_stmt, each_stmt, flow},
    schedule::{
        RegisterTile, Schedule, SharedLoop, Unrolled,
        cost::{is_long, weight},
        register_tiles,
        sharing::steps_at_once,
    },
    target::{SECTOR_BYTES, WARP},
};

/// The most steps of a window along one loop.
pub(super) const WIDEST_WINDOW: u64 = 11;
/// The greatest [`weight`] of a whole window, and of a body for all points of a tile.
pub(super) const MAX_WEIGHT: u64 = 4096;
/// The greatest weight of a step that waits for memory more than it computes.
const LIGHT_STEP: u64 = 64;
/// From this many steps on, loading an operand once for many points is worth their registers.
const MANY_STEPS: u64 = 16;
/// The bytes of variables that the points of a tile may hold together, in a block of up to 256 threads.
pub(super) const TILE_BYTES: u64 = 256;
/// The threads that keep a device busy. Half as many all fit on it, whatever their registers.
pub(super) const MIN_THREADS: u64 = 1 << 16;
/// The steps whose loads a thread issues together where there are few threads.
const DEEP_STEPS: u64 = 32;
/// So few threads have the registers for twice as many.
const FEWEST_THREADS: u64 = 1 << 14;

/// The steps of a batch of gathers in a loop whose length only the data tell. It may be short.
const OPEN_BATCH: u64 = 4;

/// Whether a loop has none inside it, never ends early, and mostly waits for its loads.
fn streams(it: &For) -> bool {
    let is_straight = |stmt: &Stmt| {
        matches!(stmt, Stmt::Let(..) | Stmt::Assign(..) | Stmt::If(..) | Stmt::Comment(_))
    };
    !any_stmt(&it.body, &|stmt| !is_straight(stmt))
        && any_stmt(&it.body, &|stmt| stmt.exprs().iter().any(|expr| expr.loads()))
        && weight(&it.body, &|_| 1) <= LIGHT_STEP
}

impl Chooser<'_> {
    pub(super) fn inner_loops(&self) -> Vec<&For> {
        let mut loops = Vec::new();
        each_stmt(&self.program.nest.body, &mut |stmt| {
            loops.extend(if let Stmt::For(it) = stmt { Some(&**it) } else { None })
        });
        loops
    }

    /// The steps that a loop always makes, or else zero.
    pub(super) fn steps(&self, it: &For) -> u64 {
        self.findings.loops.get(&it.label).and_then(|known| known.steps).unwrap_or(0)
    }

    /// Whether every inner loop always makes the same steps, and several points fit the registers.
    pub(super) fn is_regular(&self) -> bool {
        !any_stmt(&self.program.nest.body, &|stmt| match stmt {
            Stmt::For(it) => {
                let leaves = |stmt: &Stmt| match stmt {
                    Stmt::Break(to) => *to == it.label,
                    other => matches!(other, Stmt::Check(..)),
                };
                self.steps(it) == 0 || any_stmt(&it.body, &leaves)
            }
            Stmt::Let(var, _) => self.program.vars[*var].ty.size() > 128,
            other => matches!(other, Stmt::Loop(..) | Stmt::Atomic { .. }),
        })
    }

    /// Unrolls by `steps` the loops that stream and have at least `fewest`. Says whether there are any.
    fn unroll_streams(&mut self, steps: u64, fewest: u64) -> bool {
        let loops = self.inner_loops().into_iter();
        let chosen = loops.filter(|it| self.steps(it) >= fewest && streams(it));
        self.schedule.unrolled =
            chosen.map(|it| Unrolled { label: it.label, steps, whole: false }).collect();
        !self.schedule.unrolled.is_empty()
    }

    /// With too few threads to hide the latency of memory, has each load for many steps at once.
    pub(super) fn load_far_ahead(&mut self) {
        // Loads along rows would push each other's cache lines out.
        let fastest = self.schedule.order[0];
        let is_coalesced = self.patterns().all(|it| {
            it.trips == 1 || it.byte_steps[fastest].unsigned_abs() <= SECTOR_BYTES.into()
        });
        let loads = self.patterns().filter(|it| it.trips > 1).map(|it| it.size).sum::<usize>();
        let steps = DEEP_STEPS << u32::from(self.cells() <= FEWEST_THREADS && loads <= 16);
        if is_coalesced
            && self.cells() <= MIN_THREADS / 2
            && self.unroll_streams(steps, 8 * DEEP_STEPS)
        {
            (self.schedule.threads, self.schedule.min_blocks) = (64, Some(1));
            self.note(format!("few threads, so each loads for {steps} steps at once"));
        }
    }

    /// Finds the inner loops that check subscripts from data, and only change variables.
    pub(super) fn batch_gathers(&mut self) {
        let Schedule { sharing, refill, interleaved, privatised, unrolled, .. } = &self.schedule;
        let is_rewritten = interleaved.len() + privatised.len() + unrolled.len() > 0;
        if sharing.is_some() || refill.is_some() || is_rewritten {
            return;
        }
        let batches = self.inner_loops().into_iter().filter_map(|it| {
            let facts = self.findings.loops.get(&it.label)?;
            let is_inside = |access: &&AccessPattern| {
                access.loop_steps.last().is_some_and(|own| own.0 == it.label)
            };
            let has_effect = |stmt: &Stmt| stmt.stores() || matches!(stmt, Stmt::Push(..));
            let suits = self.patterns().filter(is_inside).any(|access| access.gathers)
                && it.body.iter().any(|stmt| matches!(stmt, Stmt::Check(..)))
                && !any_stmt(&it.body, &has_effect)
                && flow::exits(&it.body).is_empty();
            let trips = if facts.is_open_ended { OPEN_BATCH } else { facts.trips };
            let steps = steps_at_once(weight(&it.body, &|_| 1), trips, 1);
            // A constant length needs no step that does not exist.
            let whole = it.steps().constant().filter(|&len| len <= steps.into());
            let steps = whole.map_or(steps, |len| len as u32);
            (suits && steps > 1).then_some(SharedLoop { label: it.label, steps })
        });
        let batched: Vec<_> = batches.collect();
        if !batched.is_empty() {
            self.note(format!(
                "the steps of {} check their gathers together",
                self.loop_names(&batched)
            ));
        }
        self.schedule.batched = batched;
    }

    /// Has the steps of the chosen inner loops overlap their divisions and square roots.
    pub(super) fn overlap_divisions(&mut self) {
        let Schedule { coarsen, register_tile, interleaved, privatised, unrolled, .. } =
            &self.schedule;
        let (loops, is_untouched) =
            (&self.choice.speculated, coarsen.is_none() && register_tile.is_none());
        if loops.is_empty()
            || !is_untouched
            || interleaved.len() + privatised.len() + unrolled.len() > 0
        {
            return;
        }
        self.note(format!(
            "the steps of {} overlap their divisions and square roots",
            self.loop_names(loops)
        ));
        // The approximate ones have no branch.
        if self.program.fast_math {
            let each = loops.iter().map(|it| Unrolled {
                label: it.label,
                steps: 2 * u64::from(it.steps),
                whole: false,
            });
            self.schedule.unrolled = each.collect();
        } else {
            self.schedule.speculated = loops.clone();
        }
    }

    /// Unrolls the inner loops if they are a short window over an array, and says whether they are.
    pub(super) fn unroll_window(&mut self) -> bool {
        let slides = |load: &AccessPattern| (0..self.extents.len()).any(|level| load.slides(level));
        let loops = self.inner_loops();
        let is_window = !loops.is_empty()
            && self.is_regular()
            && self.patterns().any(slides)
            && loops.iter().all(|it| self.steps(it) <= WIDEST_WINDOW)
            && weight(&self.program.nest.body, &|it| self.steps(it)) <= MAX_WEIGHT;
        if is_window {
            let whole = |it: &For| Unrolled { label: it.label, steps: self.steps(it), whole: true };
            self.schedule.unrolled = loops.into_iter().map(whole).collect();
            self.note("the inner loops are a window, and are unrolled");
        }
        is_window
    }

    /// Whether a load in an inner loop follows one parallel loop, and is the same all along another.
    fn is_shared(&self, follows: usize, along: usize) -> bool {
        self.patterns().any(|load| {
            !load.stores
                && load.trips >= MANY_STEPS
                && load.steps[follows] != 0
                && load.steps[along] == 0
        })
    }

    /// The points along two loops of the largest tile that leaves registers and threads enough.
    fn tile_shape(&self, [fastest, other]: [usize; 2], held: u64) -> Option<[u64; 2]> {
        // After few steps the stores take most of the time, and those want many threads.
        let steps = self.patterns().map(|it| it.trips).max()?;
        let bytes = TILE_BYTES * 256 / u64::from(self.schedule.threads).max(256);
        let most = (bytes / held.max(1))
            .min(steps / 2)
            .min(self.assumed_cells() / MIN_THREADS)
            .min(MAX_WEIGHT / weight(&self.program.nest.body, &|_| 1).max(1));
        let pads_little = |level: usize, by: u64| {
            self.choice.is_eager
                || self.extents[level].next_multiple_of(by) * 4 <= self.extents[level] * 5
        };
        let fits = |&[across, down]: &[u64; 2]| {
            across * down <= most
                && pads_little(other, down)
                && (across == 1
                    || self.is_shared(other, fastest)
                        && pads_little(fastest, across * u64::from(WARP)))
        };
        [[4, 8], [4, 4], [2, 8], [2, 4], [1, 8], [1, 4]].into_iter().find(fits)
    }

    /// Gives each thread a tile of points if their inner loops share operands and mostly wait for
    /// them. Says whether it did.
    pub(super) fn register_tile(&mut self) -> bool {
        let order = &self.schedule.order;
        let shares = |&&level: &&usize| self.extents[level] >= 4 && self.is_shared(order[0], level);
        let is_even = self.findings.triangles.is_empty() && self.is_regular();
        let Some(&other) = order[1..].iter().find(shares).filter(|_| is_even) else { return false };
        let (levels, program) = ([order[0], other], self.program);
        if let Some(why) = register_tiles::obstacle(program, levels) {
            self.note(format!("the points of a thread cannot share their inner loops: {why}"));
            return false;
        }
        let computes = |stmt: &Stmt| stmt.exprs().iter().any(|expr| expr.any(&is_long));
        if self.inner_loops().iter().any(|it| any_stmt(&it.body, &computes)) {
            return false;
        }
        let Some([across, down]) = self.tile_shape(levels, register_tiles::held_bytes(program))
        else {
            return false;
        };
        if across > 1 {
            self.extents[levels[0]] =
                self.extents[levels[0]].div_ceil(across * u64::from(WARP)) * u64::from(WARP);
        }
        self.extents[other] = self.extents[other].div_ceil(down);
        self.note(format!(
            "{across} points of `{}` by {down} of `{}` a thread, which share the loads of their inner loops",
            self.loop_name(levels[0]),
            self.loop_name(other)
        ));
        self.unroll_streams(4, MANY_STEPS);
        let schedule = &mut self.schedule;
        schedule.register_tile =
            Some(RegisterTile { levels, points: [across, down].map(|it| it as u32) });
        // Left to aim for more blocks, the compiler saves registers by waiting for each load in turn.
        if self.request.block.is_none() {
            schedule.threads = 128;
        }
        schedule.min_blocks = Some((384 / schedule.threads).clamp(1, 12));
        true
    }
}
