//! The findings for each set of sizes, and the schedule for each alignment, kept for the next launch.

use super::{
    Lists,
    instance::Instance,
    kernel::{Compiled, Kernels, geometry},
    with_deep_stack,
};
use crate::driver::Driver;
use offload_kernels_gen::{
    analysis::Findings,
    emit::Text,
    program::{Array, Home, Origin, Program, VarId},
    schedule::{self, Extra, Schedule},
};
use rustc_hash::FxHashMap;

/// The most proofs that one loop keeps on one device.
const MOST_PROOFS: usize = 1 << 15;
/// The most plans that one proof keeps.
const MOST_PLANS: usize = 64;
/// The cells that are assumed of a loop whose length only the device knows.
const USUAL_CELLS: u64 = 256;

/// What one instance keeps on one device.
#[derive(Default)]
pub(super) struct Memo {
    places: FxHashMap<Box<[u64]>, usize>,
    proofs: Vec<Proof>,
    kernels: Kernels,
}

/// The elements of one array that a launch may use, as offsets from the first up to the last.
#[derive(Clone, Copy, Default)]
pub(super) struct Footprint {
    pub read: Option<(i64, i64)>,
    pub written: Option<(i64, i64)>,
    /// Whether every element is stored and none is read.
    pub overwritten: bool,
}

impl Footprint {
    /// All that is read or written.
    pub(super) fn hull(&self) -> Option<(i64, i64)> {
        [self.read, self.written].into_iter().flatten().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }
}

/// Bytes that a launch uses, counted from the address in one of its words.
pub(super) struct Use {
    pub word: usize,
    pub start: i64,
    pub end: i64,
    pub write: bool,
}

/// What holds for all launches with one set of sizes.
pub(super) struct Proof {
    pub findings: Findings,
    /// For each array that is not in a table.
    pub footprints: Vec<Footprint>,
    pub uses: Vec<Use>,
    /// The most elements that one of those arrays spans.
    pub span: u64,
    /// The bytes that it reads and writes, as far as the footprints tell.
    pub bytes: u64,
    /// About how many statements it runs in all.
    pub work: u64,
    pub may_fault: bool,
    /// The words that hold addresses, and the bits of those that a schedule looks at.
    addresses: (Vec<usize>, u64),
    plans: Vec<Plan>,
    /// On the host, the kernels that a device would run with this `block` clause.
    pub nominal: Option<(Option<[u32; 3]>, Vec<Text>)>,
}

/// One kernel with its launch geometry.
pub(super) struct Step {
    pub schedule: Schedule,
    pub kernel: &'static Compiled,
    /// The words that follow the program's.
    pub tail: Vec<u64>,
    /// Whether any of those must be filled in for each launch.
    pub has_addresses: bool,
}

/// How launches with one proof and one alignment run.
pub(super) struct Plan {
    signature: Vec<u64>,
    pub main: Step,
    /// The kernel that counts the cells of a ragged nest.
    pub counting: Option<Step>,
}

impl Memo {
    /// The proof for the words of a launch, or why there is none.
    #[inline]
    pub(super) fn proof(
        &mut self,
        instance: &Instance,
        Lists { words, key, .. }: &mut Lists,
    ) -> Result<(&mut Proof, &mut Kernels), String> {
        key.clear();
        key.extend(instance.analysis.key.iter().map(|&(word, mask)| words[word] & mask));
        let at = match self.places.get(&key[..]) {
            Some(&at) => at,
            None => self.prove(instance, words, key)?,
        };
        Ok((&mut self.proofs[at], &mut self.kernels))
    }

    #[cold]
    fn prove(&mut self, instance: &Instance, words: &[u64], key: &[u64]) -> Result<usize, String> {
        let findings = with_deep_stack(|| instance.analysis.run(&instance.program, words));
        let findings = findings.map_err(|why| format!("offload: {}: {why}", instance.site))?;
        if self.proofs.len() == MOST_PROOFS {
            self.places.clear();
            self.proofs.clear();
        }
        self.places.insert(key.into(), self.proofs.len());
        self.proofs.push(Proof::new(&instance.program, findings, words));
        Ok(self.proofs.len() - 1)
    }
}

pub(super) fn word_of(program: &Program, var: VarId) -> Option<usize> {
    if let Origin::Parameter(word) = program.vars[var].origin { Some(word) } else { None }
}

/// The number of an array's elements, and the least and the greatest of their offsets.
fn extent(program: &Program, array: &Array, words: &[u64]) -> (u64, i64, i64) {
    let value = |var: &VarId| word_of(program, *var).map_or(0, |word| words[word] as i64);
    let strides = array.strides.iter().map(value).chain([1]);
    array.extents.iter().map(value).zip(strides).fold(
        (1, 0, 0),
        |(len, low, high), (along, stride)| {
            let far = (along - 1).max(0) * stride;
            (len * along as u64, low + far.min(0), high + far.max(0))
        },
    )
}

impl Proof {
    fn new(program: &Program, findings: Findings, words: &[u64]) -> Self {
        let may_fault = findings.unproved.contains(&true);
        let cells = findings.extents.iter().map(|extent| extent.unwrap_or(USUAL_CELLS));
        let cells = cells.fold(1, u64::saturating_mul);
        let mut proof = Self {
            footprints: vec![Footprint::default(); program.arrays.len()],
            uses: Vec::new(),
            span: 0,
            bytes: 0,
            work: cells.saturating_mul(findings.work.max(1)),
            may_fault,
            addresses: (Vec::new(), if cells >= schedule::MANY_ITERATIONS { 127 } else { 15 }),
            plans: Vec::new(),
            nominal: None,
            findings,
        };
        for (id, array) in program.arrays.iter().enumerate() {
            let word = array.pointer.and_then(|var| word_of(program, var));
            let Some(word) = word.filter(|_| array.read && array.home != Home::Table) else {
                continue;
            };
            let (reach, size) = (proof.findings.reach[id], array.element.size() as i64);
            let (len, least, most) = extent(program, array, words);
            let [read, written] = [reach.read, reach.written].map(|offsets| {
                let (low, high) = offsets.map(|(low, high)| (low.max(least), high.min(most)))?;
                (len > 0 && low <= high).then_some((low, high + 1))
            });
            let overwritten = reach.stored == Some(len) && !may_fault;
            proof.footprints[id] = Footprint { read, written, overwritten };
            for (range, write) in [(read, false), (written, true)] {
                let Some((start, end)) = range else { continue };
                proof.bytes += ((end - start) as u64).min(len).min(proof.work) * size as u64;
                if write || written.is_none_or(|(low, high)| start < low || high < end) {
                    proof.uses.push(Use { word, start: start * size, end: end * size, write });
                }
            }
            proof.span = proof.span.max((most - least + 1) as u64);
            let is_wide = array.element.size() > array.element.align();
            proof.addresses.0.extend((is_wide || proof.addresses.1 > 15).then_some(word));
        }
        proof
    }

    /// The plan for the addresses in `words`. `span` is that of the arrays in tables.
    #[inline]
    pub(super) fn plan(
        &mut self,
        (instance, driver): (&'static Instance, &'static dyn Driver),
        kernels: &mut Kernels,
        Lists { words, key, .. }: &mut Lists,
        block: Option<[u32; 3]>,
        span: u64,
    ) -> Result<&Plan, String> {
        let span = self.span.max(span);
        let [x, y, z] = block.unwrap_or_default().map(u64::from);
        key.clear();
        key.push(x | y << 16 | z << 32 | u64::from(span.leading_zeros()) << 48);
        key.extend(self.addresses.0.iter().map(|&word| words[word] & self.addresses.1));
        if let Some(at) = self.plans.iter().position(|plan| plan.signature.iter().eq(key.iter())) {
            return Ok(&self.plans[at]);
        }
        let device = driver.properties();
        let (multiprocessors, shared_bytes) = (device.multiprocessors, device.shared_bytes);
        let request = schedule::Request { words, block, span, multiprocessors, shared_bytes };
        let schedule = self.schedule(instance, &request)?;
        let mut step = |schedule: Schedule| {
            let kernel = kernels.compiled(instance, driver, &schedule)?;
            let values = schedule.extras.iter().map(|&(_, value)| value);
            let tail = values.chain(geometry(schedule.grid, schedule.block)).collect();
            let has_addresses = schedule.extras.iter().any(|(extra, _)| !Extra::is_size(*extra));
            Ok::<_, String>(Step { schedule, kernel, tail, has_addresses })
        };
        let counting = schedule.counting().map(&mut step).transpose()?;
        let plan = Plan { signature: key.clone(), main: step(schedule)?, counting };
        if self.plans.len() == MOST_PLANS {
            self.plans.clear();
        }
        Ok(self.plans.push_mut(plan))
    }

    pub(super) fn schedule(
        &self,
        instance: &Instance,
        request: &schedule::Request,
    ) -> Result<Schedule, String> {
        let chosen =
            with_deep_stack(|| schedule::choose(&instance.program, &self.findings, request));
        chosen.map_err(|why| format!("offload: {}: {why}", instance.site))
    }

    /// Whether no iteration does anything.
    pub(super) fn is_empty(&self) -> bool {
        self.findings.extents.iter().map_while(|extent| *extent).any(|extent| extent == 0)
    }
}
