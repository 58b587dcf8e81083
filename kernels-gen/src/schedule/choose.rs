//! Picks a launch's schedule from its footprint.

use super::{
    Extra, Mapping, Rows, SCAN_CELLS, SCAN_THREADS, Schedule, Stages, Tile, Variant, addend, passes,
};
use crate::{
    analysis::{Findings, Motion, is_large_array},
    program::{Expr, Home, Op, Origin, Program, Stmt, VarId, any_stmt, each_stmt},
};

/// Up to this many statements in all, a launch costs less than it takes to start one.
const SMALL_WORK: u64 = 1 << 19;
/// From this many iterations on, a device has enough threads to give each several.
pub const MANY_ITERATIONS: u64 = 1 << 19;
/// A body of more statements hides the latency of its loads by itself.
const LIGHT_WORK: u64 = 48;
const MOST_ITERATIONS: u64 = 1 << 50;
/// The most bytes of private `vec!`s, for one iteration and for all threads.
const MOST_SCRATCH: (u64, u64) = (16 << 20, 1 << 30);
/// The bytes that one instruction can move.
const PACK: u64 = 16;

/// What a schedule depends on beside the footprint.
pub struct Request<'a> {
    pub words: &'a [u64],
    /// The `block` clause.
    pub block: Option<[u32; 3]>,
    /// The most elements that any one array spans.
    pub span: u64,
    pub multiprocessors: u32,
    pub shared_bytes: u32,
}

struct Chooser<'a> {
    /// The program without the checks that are proved.
    program: Program,
    findings: &'a Findings,
    request: &'a Request<'a>,
    /// The threads along each loop.
    extents: Vec<u64>,
    schedule: Schedule,
}

/// The schedule of a launch that has iterations, or the limit that it breaks.
pub fn choose(
    program: &Program,
    findings: &Findings,
    request: &Request,
) -> Result<Schedule, String> {
    let mut program = program.clone();
    passes::drop_what_is_proved(&mut program.nest, &findings.unproved, &[]);
    let word = |var: &VarId| {
        if let Origin::Parameter(word) = program.vars[*var].origin {
            Some(request.words[word])
        } else {
            None
        }
    };
    let variant = Variant {
        unproved: findings.unproved.clone(),
        never_read: findings.never_read.clone(),
        narrow: false,
        unit_strides: program
            .arrays
            .iter()
            .flat_map(|array| &array.strides)
            .filter(|var| word(var) == Some(1))
            .copied()
            .collect(),
        aligned: (0..program.arrays.len())
            .filter(|&array| {
                let (array, size) =
                    (&program.arrays[array], program.arrays[array].element.size() as u64);
                let address =
                    array.pointer.as_ref().and_then(word).filter(|_| array.home == Home::Captured);
                size.is_power_of_two()
                    && size <= PACK
                    && size > array.element.align() as u64
                    && address.is_some_and(|address| address % size == 0)
            })
            .collect(),
        mapping: Mapping::Line,
        order: (0..program.nest.levels.len()).rev().collect(),
        tile: None,
        lead: false,
        in_shared: Vec::new(),
        prefetch: 0,
        threads: 256,
    };
    let schedule = Schedule {
        variant,
        extras: Vec::new(),
        grid: [1; 3],
        block: [1; 3],
        mergeable: false,
        notes: Vec::new(),
        advice: Vec::new(),
    };
    let extents = findings.extents.iter().map_while(|extent| *extent).collect();
    let mut chooser = Chooser { program, findings, request, extents, schedule };
    chooser.choose()?;
    Ok(chooser.schedule)
}

impl Chooser<'_> {
    fn motions(&self) -> impl Iterator<Item = &Motion> {
        self.findings.motions.iter().flatten()
    }

    fn loop_name(&self, level: usize) -> &str {
        self.program.vars[self.program.nest.levels[level].counter].name.trim_end_matches("_step")
    }

    fn cells(&self) -> u64 {
        self.extents.iter().fold(1, |all, &extent| all.saturating_mul(extent))
    }

    fn add(&mut self, extra: Extra, value: u64) {
        self.schedule.extras.push((extra, value));
    }

    fn note(&mut self, note: impl Into<String>) {
        self.schedule.notes.push(note.into());
    }

    /// The bytes of private `vec!`s that one thread needs.
    fn scratch(&mut self) -> Result<u64, String> {
        let mut bytes = 0u64;
        for (id, array) in self
            .program
            .arrays
            .iter()
            .enumerate()
            .filter(|(_, array)| matches!(array.home, Home::Scratch(_)))
        {
            let Some(len) = self.findings.scratch[id] else {
                return Err(format!(
                    "the length of the private vector `{}` is not known at launch; give it the greatest length, and use a slice of it",
                    array.name
                ));
            };
            bytes = bytes.saturating_add(len.saturating_mul(array.element.size() as u64)).max(1);
            self.schedule.extras.push((Extra::Scratch(id), len));
        }
        if bytes > MOST_SCRATCH.0 {
            return Err(format!(
                "the private vectors of one iteration take {bytes} bytes, and the limit is {}; use rows of an array from outside the loop",
                MOST_SCRATCH.0
            ));
        }
        Ok(bytes)
    }

    fn choose(&mut self) -> Result<(), String> {
        let (iterations, work) = (self.cells(), self.findings.work.max(1));
        if iterations > MOST_ITERATIONS {
            return Err(format!(
                "this loop has more than 2^50 iterations ({iterations}); has a bound such as `n - 1` wrapped below zero?"
            ));
        }
        let scratch = self.scratch()?;
        let (ragged, vector) =
            (self.extents.len() < self.findings.extents.len(), self.program.nest.has_vector_loop());
        let scans = self.program.reductions.iter().any(|reduction| reduction.scan);
        let reduces = self.program.reductions.iter().any(|reduction| !reduction.scan);
        let lanes = if vector { 32 } else { 1 };
        let small = iterations.saturating_mul(work) <= SMALL_WORK && !ragged;
        self.schedule.variant.narrow = self.request.span < 1 << 30 && iterations * lanes < 1 << 31;
        self.schedule.variant.threads = match self.request.block {
            Some(block) => block.iter().product(),
            None if small || work > LIGHT_WORK => 128,
            None => 256,
        };
        let mapping = match () {
            _ if scans && (ragged || scratch > 0 || addend(&self.program).is_none()) => {
                self.note("one thread runs the scan, as what it adds depends on the sum or on a store, or its loops on data");
                Mapping::Serial
            }
            _ if scans => Mapping::Scan,
            _ if ragged => Mapping::Ragged { rows: self.extents.len() },
            _ if reduces
                || scratch > 0
                || iterations * lanes / u64::from(self.schedule.variant.threads) >= 1 << 31 =>
            {
                Mapping::Looped
            }
            _ => Mapping::Line,
        };
        self.schedule.variant.mapping = mapping;
        let in_order = !self.program.appends.is_empty();
        if let (Mapping::Serial, true) | (Mapping::Ragged { .. }, true) = (mapping, in_order)
            && (scans
                || Rows::countable(&self.program.nest, self.extents.len())
                    < self.findings.extents.len())
        {
            return Err(
                "the pushes of this nest cannot be counted at launch; split it into two loops"
                    .into(),
            );
        }
        let mut lead = 0;
        if matches!(mapping, Mapping::Line | Mapping::Looped) && !in_order && !vector {
            self.order_loops();
            if iterations >= MANY_ITERATIONS && scratch == 0 {
                lead = self.tile();
            }
            if mapping == Mapping::Line && !small && self.request.block.is_none() {
                self.place_private_arrays();
            }
        }
        self.schedule.variant.prefetch = if small || vector { 0 } else { 8 };
        let block = self.request.block.filter(|block| block[1] * block[2] > 1);
        let gridded = mapping == Mapping::Line
            && !in_order
            && !vector
            && (iterations >= MANY_ITERATIONS || block.is_some())
            && self.grid(block, lead);
        if !gridded {
            self.line(lanes, scratch);
        }
        if let Some(counted) =
            self.schedule.variant.tile.as_ref().filter(|_| lead > 0).map(|_| lead)
        {
            self.add(Extra::Lead, counted);
        }
        self.schedule.mergeable =
            small && self.schedule.variant.mapping == Mapping::Line && !in_order;
        self.add_addresses(reduces);
        self.report(small);
        Ok(())
    }

    fn add_addresses(&mut self, reduces: bool) {
        let mut addresses = Vec::new();
        addresses.extend(
            self.findings
                .unproved
                .contains(&true)
                .then_some([Extra::Fault, Extra::Ticket])
                .into_iter()
                .flatten(),
        );
        addresses.extend(reduces.then_some(Extra::Partials));
        addresses.extend(
            (0..self.program.reductions.len())
                .filter(|&at| self.program.reductions[at].input.is_some())
                .map(Extra::Result),
        );
        addresses.extend(
            (0..self.program.appends.len()).flat_map(|at| [Extra::Records(at), Extra::Pushed(at)]),
        );
        match self.schedule.variant.mapping {
            Mapping::Scan => addresses.push(Extra::Tiles),
            Mapping::Ragged { .. } => addresses.push(Extra::First),
            _ => {}
        }
        addresses.into_iter().for_each(|extra| self.add(extra, 0));
    }

    /// Puts the loop along which most accesses move by one element on neighbouring threads.
    fn order_loops(&mut self) {
        let cost = |level: &usize| {
            let each = self.motions().map(|motion| {
                let bytes = motion.steps[*level]
                    .unsigned_abs()
                    .saturating_mul(self.program.arrays[motion.array].element.size() as u128);
                // Neighbours that store to one place do not exist, so a still store is no gain.
                let apart = if bytes == 0 && motion.stores { 128 } else { bytes.min(128) };
                apart * u128::from(motion.trips) * if motion.stores { 2 } else { 1 }
            });
            let stride = self
                .motions()
                .filter(|motion| motion.stores)
                .map(|motion| motion.steps[*level].unsigned_abs())
                .max();
            // A loop that no access follows cannot make one coalesce.
            let followed = self.motions().any(|motion| motion.steps[*level] != 0);
            (!followed, each.sum::<u128>(), stride)
        };
        let mut order = self.schedule.variant.order.clone();
        if self.motions().all(|motion| motion.steps.iter().any(|&step| step != 0) || !motion.stores)
        {
            let fastest = order.iter().copied().min_by_key(cost).unwrap_or_default();
            order.sort_by_key(|level| {
                (*level != fastest, cost(level).2.filter(|&stride| stride > 0))
            });
        }
        self.schedule.variant.order = order;
    }

    /// The position of an access's first element, in elements from address zero.
    fn position(&self, motion: &Motion) -> Option<i128> {
        let array = &self.program.arrays[motion.array];
        let Origin::Parameter(word) = self.program.vars[array.pointer?].origin else { return None };
        let (address, size) = (i128::from(self.request.words[word]), array.element.size() as i128);
        (motion.regular && (size as u64).is_power_of_two() && address % size == 0)
            .then(|| address / size + motion.first)
    }

    /// How far past a multiple of `unit` elements every row of an access starts, if they all agree.
    fn misalignment(&self, motion: &Motion, unit: u64) -> Option<u64> {
        let fastest = self.schedule.variant.order[0];
        let agree = motion.steps.iter().enumerate().all(|(level, &step)| {
            if level == fastest { step == 1 } else { step % i128::from(unit) == 0 }
        });
        self.position(motion)
            .filter(|_| agree)
            .map(|position| position.rem_euclid(unit.into()) as u64)
    }

    /// The loop, other than the fastest, along which a thread could use most loads again.
    fn reuse(&self) -> Option<(usize, bool)> {
        let loads: Vec<&Motion> =
            self.motions().filter(|motion| !motion.stores && motion.regular).collect();
        let fastest = self.schedule.variant.order[0];
        let scored = self.schedule.variant.order[1..]
            .iter()
            .filter(|&&level| self.extents[level] >= 4)
            .map(|&level| {
                let still = loads
                    .iter()
                    .filter(|load| load.steps[level] == 0 && load.steps[fastest] != 0)
                    .count();
                let follows = |load: &&&Motion| {
                    load.steps[level] != 0
                        && loads.iter().any(|next| {
                            (next.array, &next.steps, next.first)
                                == (load.array, &load.steps, load.first + load.steps[level])
                        })
                };
                (still + loads.iter().filter(follows).count(), level, still > 0)
            });
        scored.filter(|it| it.0 > 0).max_by_key(|it| it.0).map(|(_, level, still)| (level, still))
    }

    /// Gives each thread several points where that pays, and returns the lead that aligns the warps.
    fn tile(&mut self) -> u64 {
        let nest = &self.program.nest;
        let is_plain = |stmt: &Stmt| matches!(stmt, Stmt::Let(_, Some(value)) if !value.loads());
        let header_is_plain = nest
            .levels
            .iter()
            .all(|level| level.inside.iter().all(is_plain) && !level.count.loads());
        if self.findings.work > LIGHT_WORK
            || !header_is_plain
            || any_stmt(&nest.body, &|stmt| {
                matches!(stmt, Stmt::For(_) | Stmt::Loop(..) | Stmt::Atomic { .. })
            })
        {
            self.note("one point a thread: the body is long, or has loops or atomics, or its loops' heads read data");
            return 0;
        }
        let (stages, order) =
            (Stages::of(&self.program, &nest.body), self.schedule.variant.order.clone());
        let motion = |access: &Expr| self.findings.motions[access.access()?.id].as_ref();
        let staged: Vec<(&Expr, &Motion)> = stages
            .stores
            .iter()
            .chain(&stages.loads)
            .filter_map(|access| Some((access, motion(access)?)))
            .collect();
        let moving = staged.iter().filter(|(_, motion)| motion.steps[order[0]] == 1);
        let widest =
            moving.clone().map(|(access, _)| access.ty.size() as u64).max().unwrap_or(PACK);
        let main = moving.clone().next();
        let warp_lead = main
            .and_then(|(access, motion)| {
                self.misalignment(motion, (128 / access.ty.size() as u64).min(32))
            })
            .unwrap_or(0);
        let width = (PACK / widest).min(8);
        let pack_lead = main
            .and_then(|(_, motion)| self.misalignment(motion, width))
            .filter(|_| width > 1 && self.extents[order[0]] >= 8 * width);
        let (level, points, packs, lead) = match (self.reuse(), pack_lead) {
            (Some((level, _)), _) => {
                let most = if self.motions().count() <= 12 { 8 } else { 4 };
                let waste = |points: &u64| {
                    self.extents[level].next_multiple_of(*points) * 64 / self.extents[level]
                };
                (
                    level,
                    [8, 6, 4]
                        .into_iter()
                        .filter(|&points| points <= most)
                        .min_by_key(waste)
                        .unwrap_or(4),
                    Vec::new(),
                    warp_lead,
                )
            }
            (None, Some(lead)) => {
                let aligned =
                    moving.filter(|(_, motion)| self.misalignment(motion, width) == Some(lead));
                (
                    order[0],
                    width,
                    aligned.filter_map(|(access, _)| access.access().map(|it| it.id)).collect(),
                    lead,
                )
            }
            (None, None)
                if order.len() > 1
                    && self.extents[order[1]] >= 32
                    && !stages.loads.is_empty()
                    && self.findings.triangles.is_empty() =>
            {
                (order[1], 4, Vec::new(), warp_lead)
            }
            (None, None) => {
                self.note("one point a thread: no access is contiguous and aligned, and no load is used again");
                return 0;
            }
        };
        let how = if packs.is_empty() { "loaded together" } else { "in 16-byte accesses" };
        self.note(format!("{points} points of `{}` a thread, {how}", self.loop_name(level)));
        let lead = if self.findings.triangles.is_empty() || !packs.is_empty() { lead } else { 0 };
        self.extents[order[0]] += lead;
        self.extents[level] = self.extents[level].div_ceil(points);
        (self.schedule.variant.tile, self.schedule.variant.lead) =
            (Some(Tile { level, points: points as u32, packs }), lead > 0);
        lead
    }

    /// Moves private arrays out of local memory, which at this size spills past the caches.
    fn place_private_arrays(&mut self) {
        let program = &self.program;
        let mut declared = Vec::new();
        each_stmt(&program.nest.body, &mut |stmt| {
            declared.extend(if let Stmt::Let(var, value) = stmt {
                Some((*var, value.as_ref()))
            } else {
                None
            })
        });
        let (mut uses, mut subscripted) =
            (vec![0; program.vars.len()], vec![0; program.vars.len()]);
        program.nest.each_expr(&mut |expr| {
            expr.each(&mut |part| match part.op {
                Op::Var(var) => uses[var] += 1,
                Op::Element => {
                    part.args[0].as_var().into_iter().for_each(|var| subscripted[var] += 1)
                }
                _ => {}
            });
        });
        let movable = |&(var, value): &(VarId, Option<&Expr>)| {
            is_large_array(program, var)
                && program.vars[var].ty.size() > 256
                && program.vars[var].ty.align() <= 8
                && uses[var] == subscripted[var]
                && value.is_none_or(|value| matches!(value.op, Op::Zero | Op::Repeat))
        };
        let arrays: Vec<VarId> = declared.into_iter().filter(movable).map(|(var, _)| var).collect();
        let bytes: usize =
            arrays.iter().map(|&var| program.vars[var].ty.size().next_multiple_of(8)).sum();
        if bytes == 0 {
        } else if bytes * 128 <= self.request.shared_bytes as usize {
            (self.schedule.variant.in_shared, self.schedule.variant.threads) = (arrays, 32);
            self.note(format!("{bytes} bytes of private arrays a thread in shared memory"));
        } else {
            self.note(format!("private arrays in local memory: {bytes} bytes a thread leave too few threads for shared memory"));
        }
    }

    /// Lays the cells out in a line.
    fn line(&mut self, lanes: u64, scratch: u64) {
        let variant = &mut self.schedule.variant;
        let cooperative = lanes > 1 || variant.mapping != Mapping::Line;
        variant.threads = match variant.mapping {
            Mapping::Scan => SCAN_THREADS,
            Mapping::Serial => 32,
            _ if cooperative => variant.threads.next_multiple_of(32),
            _ => variant.threads,
        };
        let (mapping, threads, order) =
            (variant.mapping, u64::from(variant.threads), variant.order.clone());
        let needed = (self.cells() * lanes).div_ceil(threads);
        // Heavy iterations differ in length, and more blocks than fit at once even that out.
        let resident = u64::from(self.request.multiprocessors) * (2048 / threads).min(32);
        let fixed = resident * if self.findings.work > LIGHT_WORK && scratch == 0 { 4 } else { 1 };
        let fixed = fixed.min((MOST_SCRATCH.1 / scratch.max(1) / threads).max(1));
        let blocks = match mapping {
            Mapping::Serial => 1,
            Mapping::Scan => needed.div_ceil(SCAN_CELLS.into()),
            Mapping::Ragged { .. } => fixed,
            Mapping::Looped => needed.min(fixed),
            _ => needed,
        };
        (self.schedule.grid[0], self.schedule.block[0]) = (blocks as u32, threads as u32);
        let boxed: Vec<usize> =
            order.into_iter().filter(|&level| level < self.extents.len()).collect();
        boxed
            .iter()
            .rev()
            .skip(1)
            .for_each(|&level| self.add(Extra::Extent(level), self.extents[level]));
        if mapping != Mapping::Line {
            self.add(Extra::Cells, self.cells());
        }
    }

    /// Lays the cells out in a grid of two-dimensional blocks, if they fit one, so that no thread divides.
    fn grid(&mut self, asked: Option<[u32; 3]>, lead: u64) -> bool {
        let variant = self.schedule.variant.clone();
        let [across, down, ref rest @ ..] = variant.order[..] else { return false };
        let (mut width, mut height) = (self.extents[across], self.extents[down]);
        let points = |level| {
            variant
                .tile
                .as_ref()
                .filter(|tile| tile.level == level)
                .map_or(1, |tile| i128::from(tile.points))
        };
        let fold = self
            .findings
            .triangles
            .iter()
            .filter(|it| (it.inner, it.outer) == (across, down) && points(down) == 1 && lead == 0)
            .find_map(|triangle| {
                let pair = 2 * triangle.base
                    + triangle.slope * (i128::from(height) - 1)
                    + 2 * (points(across) - 1);
                let folded =
                    u64::try_from(pair / points(across)).ok()?.max(width).next_multiple_of(32);
                (10 * folded * height.div_ceil(2) <= 7 * width * height && variant.narrow)
                    .then_some((*triangle, folded))
            });
        if let Some((_, folded)) = fold {
            (width, height) = (folded, height.div_ceil(2));
        }
        let shape = asked.map_or_else(
            || {
                let fits = |x: &u64| width.next_multiple_of(*x) * 16 <= width * 17;
                [128, 64, 32]
                    .into_iter()
                    .filter(|&x| x <= variant.threads.into())
                    .find(fits)
                    .map(|x| [x, u64::from(variant.threads) / x])
            },
            |[x, y, z]| Some([x, y * z].map(u64::from)),
        );
        let Some([x, y]) =
            shape.filter(|[_, y]| asked.is_some() || height.next_multiple_of(*y) * 8 <= height * 9)
        else {
            return false;
        };
        let depth: u64 = rest.iter().map(|&level| self.extents[level]).product();
        let third_first =
            matches!((rest, self.reuse()), ([only], Some((level, true))) if *only == level);
        let grid = if third_first {
            [depth, width.div_ceil(x), height.div_ceil(y)]
        } else {
            [width.div_ceil(x), height.div_ceil(y), depth]
        };
        if grid[0] >= 1 << 31 || grid[1].max(grid[2]) > 65535 {
            return false;
        }
        (self.schedule.grid, self.schedule.block) =
            (grid.map(|axis| axis as u32), [x as u32, y as u32, 1]);
        self.schedule.variant.mapping = Mapping::Grid { third_first, folded: fold.is_some() };
        rest.iter()
            .rev()
            .skip(1)
            .for_each(|&level| self.add(Extra::Extent(level), self.extents[level]));
        if let Some((triangle, folded)) = fold {
            let values = [self.extents[down], triangle.base as u64, triangle.slope as u64, folded];
            self.schedule.extras.extend(
                [Extra::FoldRows, Extra::FoldBase, Extra::FoldSlope, Extra::FoldWidth]
                    .into_iter()
                    .zip(values),
            );
            self.note(format!(
                "the triangle of `{}` and `{}` is folded into a rectangle",
                self.loop_name(down),
                self.loop_name(across)
            ));
        }
        true
    }

    fn report(&mut self, small: bool) {
        let Variant { mapping, narrow, ref order, .. } = self.schedule.variant;
        let (fastest, checks) =
            (order[0], self.findings.unproved.iter().filter(|&&unproved| unproved).count());
        let mut notes = vec![format!(
            "`{}` runs along neighbouring threads, with {}-bit indices and {checks} of {} checks left in the kernel",
            self.loop_name(fastest),
            if narrow { 32 } else { 64 },
            self.findings.unproved.len()
        )];
        notes.push(match mapping {
            _ if self.schedule.mergeable => "independent launches are merged".into(),
            Mapping::Ragged { .. } => "ragged: the rows are counted on the device, and each thread finds its cell by bisection".into(),
            _ if small => "not merged: it reduces, appends, has private vectors or a block shape".into(),
            _ => "not merged: it is large enough to start at once".into(),
        });
        self.schedule.notes.extend(notes);
        let scattered = |motion: &&Motion| {
            motion.steps[fastest].unsigned_abs()
                * self.program.arrays[motion.array].element.size() as u128
                >= 128
                && motion.steps[fastest].abs() > 1
        };
        let idle = self.cells() < u64::from(self.request.multiprocessors) * 128
            && !matches!(mapping, Mapping::Ragged { .. });
        let mut advice = Vec::new();
        if self.program.nest.has_vector_loop() {
        } else if idle
            && self.findings.work >= 32
            && matches!(self.program.nest.body.last(), Some(Stmt::For(_)))
        {
            advice.push("few threads run a long inner loop: if its iterations are independent, join it with `collapse`, or share it with `vector`".into());
        } else if let Some(motion) = self.motions().find(scattered) {
            let name = &self.program.arrays[motion.array].name;
            advice.push(format!("uncoalesced: neighbouring threads reach `{name}` {} elements apart; change its order in memory, or collapse the loop along its rows", motion.steps[fastest].abs()));
        }
        self.schedule.advice = advice;
    }
}
