//! Picks a launch's schedule from its footprint.

mod alignment;
mod geometry;
mod inner;
mod points;
mod report;
mod storage;
mod tallies;

use super::{Extra, Mapping, Rows, Schedule, Variant, addend, passes};
use crate::{
    analysis::{Findings, Motion},
    program::{Home, Origin, Program, VarId},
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
        packed: Vec::new(),
        mapping: Mapping::Line,
        order: (0..program.nest.levels.len()).rev().collect(),
        tile: None,
        patch: None,
        unrolled: Vec::new(),
        lead: false,
        in_shared: Vec::new(),
        prefetch: 0,
        readable: Vec::new(),
        tallies: Vec::new(),
        resident: None,
        threads: 256,
    };
    let schedule = Schedule {
        variant,
        extras: Vec::new(),
        grid: [1; 3],
        block: [1; 3],
        cells_in_a_block: None,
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

    /// The word of the launch that a variable holds, if it is a parameter.
    fn word(&self, var: VarId) -> Option<i64> {
        let Origin::Parameter(word) = self.program.vars[var].origin else { return None };
        Some(self.request.words[word] as i64)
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
            None if small || vector || work > LIGHT_WORK => 128,
            None => 256,
        };
        if !(scans || vector) && (reduces || !small) {
            self.find_tallies();
        }
        let mapping = match () {
            _ if scans && (ragged || scratch > 0 || addend(&self.program).is_none()) => {
                self.note("one thread runs the scan, as what it adds depends on the sum or on a store, or its loops on data");
                Mapping::Serial
            }
            _ if scans => Mapping::Scan,
            _ if ragged => Mapping::Ragged { rows: self.extents.len() },
            _ if reduces
                || !self.schedule.variant.tallies.is_empty()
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
                lead = self.share_points();
            }
            if mapping == Mapping::Line && !small && self.request.block.is_none() {
                self.place_private_arrays();
                if iterations < MANY_ITERATIONS && self.schedule.variant.in_shared.is_empty() {
                    self.load_far_ahead();
                }
            }
            if !small {
                self.find_packed_arrays(iterations >= MANY_ITERATIONS);
            }
        }
        self.schedule.variant.prefetch = if small || vector { 0 } else { 8 };
        if vector && !small {
            self.find_readable_arrays();
        }
        let is_light =
            work <= LIGHT_WORK / 4 && self.program.reductions.iter().all(|it| it.ty.size() <= 4);
        if mapping == Mapping::Scan && is_light {
            self.schedule.variant.resident = Some(4);
        }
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
}
