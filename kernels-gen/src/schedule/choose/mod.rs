//! Fills in a schedule from a launch's footprint, once it is settled which loops are parallel.

mod alignment;
mod atomics;
mod geometry;
mod inner;
mod march;
mod pairs;
mod points;
mod report;
mod shared_tile;
mod storage;
mod tiled;

pub(super) use pairs::pairings;
pub(super) use tiled::tilings;

use super::{
    Assumptions, Grouping, ImplicitArg, Mapping, Plan, Refill, Request, Rows, Schedule, SharedLoop,
    Sharing, Variant, addend, forms::Form, refill,
};
use crate::{
    analysis::{AccessPattern, Findings, MANY_ITERATIONS},
    program::{Home, Origin, Program, VarId},
    target::PACK_BYTES,
};

/// Up to this many statements in all, a launch costs less than it takes to start one.
const SMALL_WORK: u64 = 1 << 19;
/// A list of up to so many cells fills too little of a GPU, however long their iterations are.
pub const SMALL_LIST: u64 = 1 << 15;
/// A body of more statements hides the latency of its loads by itself.
const LIGHT_WORK: u64 = 48;
pub(super) const MAX_ITERATIONS: u64 = 1 << 50;
/// The most bytes of private `vec!`s, for one iteration and for all threads.
const MAX_SCRATCH: (u64, u64) = (16 << 20, 1 << 30);

/// What is settled beforehand.
#[derive(Clone)]
pub(super) struct Choice {
    /// How many loops the directive makes parallel.
    pub(super) marked: usize,
    /// The [`Grouping`]'s run.
    pub(super) run: u64,
    pub(super) sharing: Option<Sharing>,
    /// The inner loops whose divisions are to overlap, if nothing else rewrites them.
    pub(super) speculated: Vec<SharedLoop>,
    pub(super) refill: Option<Refill>,
    /// Whether to apply what pays only in a larger launch.
    pub(super) is_eager: bool,
    pub(super) tiling: Option<tiled::Tiling>,
    /// The points that a thread takes through a loop over all partners together.
    pub(super) paired: Option<u32>,
}

struct Chooser<'a> {
    /// The program without the checks that are proved.
    program: &'a Program,
    interchanged: &'a [usize],
    findings: &'a Findings,
    request: &'a Request<'a>,
    choice: &'a Choice,
    /// The threads along each loop.
    extents: Vec<u64>,
    assumptions: Assumptions,
    schedule: Schedule,
    implicit: Vec<(ImplicitArg, u64)>,
    notes: Vec<String>,
}

/// The plan of a launch that has iterations, or the limit that it breaks.
pub(super) fn choose(form: &Form, choice: &Choice, request: &Request) -> Result<Plan, String> {
    let tiled = choice.tiling.and_then(|tiling| chooser(form, choice, request).tiled(tiling));
    tiled.map_or_else(|| chooser(form, choice, request).choose(), |(plan, _)| Ok(plan))
}

fn chooser<'a>(form: &'a Form, choice: &'a Choice, request: &'a Request<'a>) -> Chooser<'a> {
    let Form { program, findings, interior, sizes, promotes, padded, interchanged, .. } = form;
    let depth = program.nest.levels.len();
    Chooser {
        program,
        interchanged,
        findings,
        request,
        choice,
        extents: findings.extents.iter().map_while(|extent| *extent).collect(),
        assumptions: Assumptions::default(),
        schedule: Schedule {
            sizes: sizes.clone(),
            promotes: *promotes,
            padded: *padded,
            depth,
            order: (0..depth).rev().collect(),
            sharing: choice.sharing.clone(),
            refill: choice.refill,
            interior: interior.clone(),
            ..Schedule::default()
        },
        implicit: Vec::new(),
        notes: Vec::new(),
    }
}

impl Chooser<'_> {
    fn patterns(&self) -> impl Iterator<Item = &AccessPattern> {
        self.findings.patterns.iter().flatten()
    }

    /// The word of the launch that a variable holds, if it is a parameter.
    fn word(&self, var: VarId) -> Option<i64> {
        let Origin::Parameter(word) = self.program.vars[var].origin else { return None };
        Some(self.request.words[word] as i64)
    }

    fn var_name(&self, var: VarId) -> &str {
        self.program.vars[var].name.trim_end_matches("_step")
    }

    fn loop_name(&self, level: usize) -> &str {
        self.var_name(self.program.nest.levels[level].counter)
    }

    fn cells(&self) -> u64 {
        self.extents.iter().fold(1, |all, &extent| all.saturating_mul(extent))
    }

    /// The cells that the rules reckon with when they ask whether something pays.
    fn assumed_cells(&self) -> u64 {
        if self.choice.is_eager { self.cells().max(MANY_ITERATIONS << 4) } else { self.cells() }
    }

    fn add(&mut self, arg: ImplicitArg, value: u64) {
        self.implicit.push((arg, value));
    }

    fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Whether 32 bits hold the number of any cell of the border, plus that of all threads.
    fn is_border_narrow(&self) -> bool {
        self.schedule.interior.as_ref().is_none_or(|interior| {
            let each = self.extents.iter().zip(&interior.margins);
            let counts = each.map(|(inner, [before, after])| inner + u64::from(before + after));
            counts.fold(1, u64::saturating_mul) < 1 << 30
        })
    }

    fn assume(&mut self, is_narrow: bool) {
        let arrays = &self.program.arrays;
        let strides = arrays.iter().flat_map(|array| &array.strides);
        let is_aligned = |&id: &usize| {
            let (array, size) = (&arrays[id], arrays[id].element.size() as u64);
            let address =
                array.pointer.and_then(|it| self.word(it)).filter(|_| array.home == Home::Captured);
            size.is_power_of_two()
                && size <= PACK_BYTES
                && size > array.element.align() as u64
                && address.is_some_and(|address| (address as u64).is_multiple_of(size))
        };
        self.assumptions = Assumptions {
            unproved: self.findings.unproved.clone(),
            never_read: self.findings.never_read.clone(),
            narrow: is_narrow && self.request.span < 1 << 30 && self.is_border_narrow(),
            unit_strides: strides.copied().filter(|&var| self.word(var) == Some(1)).collect(),
            aligned: (0..arrays.len()).filter(is_aligned).collect(),
            packed: Vec::new(),
        };
    }

    /// Sets the mapping. A kernel `keeps_threads` if each must clear or set up something first.
    fn map(&mut self, keeps_threads: bool, has_scratch: bool) -> Result<(), String> {
        let (program, rows) = (self.program, self.extents.len());
        let is_ragged = rows < self.findings.extents.len();
        let scans = program.reductions.iter().any(|reduction| reduction.scan);
        let blocks =
            self.cells() * u64::from(self.schedule.lanes()) / u64::from(self.schedule.threads);
        self.schedule.mapping = if scans && (is_ragged || has_scratch || addend(program).is_none())
        {
            self.note("one thread runs the scan, as what it adds depends on the sum or on a store, or its loops on data");
            (self.schedule.depth, self.schedule.sharing) = (0, None);
            Mapping::Serial
        } else if scans && Grouping::of(program, self.findings).is_none() {
            Mapping::Scan
        } else if Grouping::of(program, self.findings).is_some() {
            // A term's place in the tree follows from the counts, whatever a guard leaves of them.
            let inner = self.findings.counts[1..].iter().map(|count| count.unwrap_or(1).max(1));
            self.extents =
                [self.findings.extents[0].unwrap_or(1)].into_iter().chain(inner).collect();
            if scans { Mapping::Scan } else { Mapping::Tree { is_open_ended: rows == 0 } }
        } else if self.schedule.refill.is_some() {
            Mapping::Tree { is_open_ended: false }
        } else if is_ragged {
            self.schedule.depth = Rows::countable(&program.nest, rows);
            Mapping::Ragged { rows }
        } else if keeps_threads || has_scratch || blocks >= 1 << 31 {
            Mapping::Looped
        } else {
            Mapping::Line
        };
        if program.counts_pushes && (is_ragged || scans) {
            return Err("pushes in an inner loop cannot be counted beside a `scan`, or where an array gives the bound of a parallel loop; remove `collapse`, or take the bound with a `let` before the loop".into());
        }
        match program.appends.is_empty() || self.schedule.depth == self.findings.extents.len() {
            true => Ok(()),
            false => {
                Err("the pushes of this nest cannot be counted at launch; split it into two loops"
                    .into())
            }
        }
    }

    fn choose(mut self) -> Result<Plan, String> {
        let (program, work) = (self.program, self.findings.work.max(1));
        if self.cells() > MAX_ITERATIONS {
            return Err(format!(
                "this loop has more than 2^50 iterations ({}); has a bound such as `n - 1` wrapped below zero?",
                self.cells()
            ));
        }
        let (scratch, lanes) = (self.scratch()?, self.schedule.lanes());
        let scans = program.reductions.iter().any(|reduction| reduction.scan);
        let reduces = program.reductions.iter().any(|reduction| !reduction.scan);
        let is_short_list = self.findings.is_over_cells && self.assumed_cells() <= SMALL_LIST;
        let is_small = (is_short_list || self.assumed_cells().saturating_mul(work) <= SMALL_WORK)
            && !self.findings.extents.contains(&None)
            && self.schedule.interior.is_none();
        let is_shared = self.schedule.sharing.is_some();
        self.schedule.threads = match self.request.block {
            Some(block) => block.iter().product(),
            None if self.schedule.refill.is_some() => refill::THREADS,
            None if let Some(sharing) = &self.schedule.sharing => sharing.threads(),
            None if is_small || work > LIGHT_WORK => 128,
            None => 256,
        };
        if self.schedule.sharing.as_ref().is_some_and(Sharing::overlaps_steps) {
            // Left to aim for more blocks, the compiler saves registers by waiting for each load in turn.
            self.schedule.min_blocks = Some((512 / self.schedule.threads).clamp(1, 16));
        }
        if !scans && self.schedule.refill.is_none_or(|_| !reduces) && (reduces || !is_small) {
            self.find_privatised();
        }
        self.map(reduces || !self.schedule.privatised.is_empty(), scratch > 0)?;
        let (mapping, is_large) = (self.schedule.mapping, self.assumed_cells() >= MANY_ITERATIONS);
        let is_open_ended = mapping == Mapping::Tree { is_open_ended: true };
        self.assume(self.cells().saturating_mul(lanes.into()) < 1 << 31 && !is_open_ended);

        let in_order = !program.appends.is_empty();
        let is_box = matches!(mapping, Mapping::Line | Mapping::Looped) && !in_order;
        if is_box && !program.nest.has_vector_loop() {
            self.order_loops();
        }
        let mut peel = 0;
        let is_whole_tree = mapping == Mapping::Tree { is_open_ended: false };
        if !is_shared && !in_order && self.schedule.refill.is_none() && (is_box || is_whole_tree) {
            if let Some(points) = self.choice.paired {
                self.pair(points);
            } else if is_large && scratch == 0 {
                peel = self.share_points();
            }
            let is_free = self.request.block.is_none() && self.choice.paired.is_none();
            if mapping == Mapping::Line && !is_small && is_free {
                self.place_private_arrays();
                if !is_large && self.schedule.interleaved.is_empty() {
                    self.load_far_ahead();
                }
            }
            let Schedule { coarsen, register_tile, privatised, .. } = &self.schedule;
            if !is_small && coarsen.is_none() && register_tile.is_none() && privatised.is_empty() {
                self.stage_structs();
            }
            if !is_small {
                self.find_packed_arrays(is_large, peel > 0);
            }
        }
        self.overlap_divisions();
        self.batch_gathers();
        if !is_small && lanes == 1 && !scans {
            self.find_aggregated();
        }
        if mapping == Mapping::Scan
            && work <= LIGHT_WORK / 4
            && program.reductions.iter().all(|it| it.ty.size() <= 4)
        {
            self.schedule.min_blocks = Some(4);
        }

        let asked = self.request.block.filter(|block| block[1] * block[2] > 1);
        let may_grid =
            mapping == Mapping::Line && !in_order && !is_shared && (is_large || asked.is_some());
        let (grid, block) = may_grid
            .then(|| self.grid(asked, peel))
            .flatten()
            .unwrap_or_else(|| self.line(scratch));
        if peel > 0 {
            self.add(ImplicitArg::Peel, peel);
        }
        self.add_addresses(reduces);
        let shares_nothing =
            scratch == 0 && program.reductions.is_empty() && self.schedule.privatised.is_empty();
        let is_elastic = matches!(mapping, Mapping::Ragged { .. }) && shares_nothing;
        let mergeable = is_small && self.schedule.mapping == Mapping::Line && !in_order;
        self.schedule.starts_early = mergeable;
        let advice = self.report(is_small, mergeable);
        let (implicit, values) = self.implicit.into_iter().unzip();
        Ok(Plan {
            cells_in_a_block: is_elastic.then_some((self.schedule.threads / lanes).into()),
            variant: Variant { assumptions: self.assumptions, schedule: self.schedule, implicit },
            values,
            grid,
            block,
            mergeable,
            notes: self.notes,
            advice,
        })
    }

    fn add_addresses(&mut self, reduces: bool) {
        use ImplicitArg::*;
        let (program, mut addresses) = (self.program, Vec::new());
        if self.findings.unproved.contains(&true) {
            addresses.extend([Fault, Ticket]);
        }
        addresses.extend(reduces.then_some(Partials));
        addresses.extend(
            (0..program.reductions.len())
                .filter(|&at| program.reductions[at].input.is_some())
                .map(Result),
        );
        let is_awaited = program.reductions.iter().any(|it| it.input.is_some());
        addresses
            .extend((is_awaited && program.reductions.iter().all(|it| !it.scan)).then_some(Done));
        addresses
            .extend((0..program.appends.len()).flat_map(|at| [Slots(at), Marks(at), Pushed(at)]));
        match self.schedule.mapping {
            Mapping::Scan => addresses.push(Tiles),
            Mapping::Ragged { .. } => addresses.push(First),
            _ if program.counts_pushes => addresses.push(First),
            _ => {}
        }
        addresses.into_iter().for_each(|arg| self.add(arg, 0));
    }
}
