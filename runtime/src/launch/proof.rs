//! The findings for each set of sizes, and the schedule for each alignment, kept for the next launch.

use super::{
    LaunchRequest, Lists,
    arguments::Tables,
    instance::Instance,
    kernel::{Compiled, Kernels, geometry, target_of},
    schedules, text,
    tuning::{self, Tuning},
    with_deep_stack,
};
use crate::{env::is_checked, queue::Touch};
use offload_kernels_gen::{
    analysis::{Findings, MANY_ITERATIONS, ParamFootprint, ParamRange},
    emit::Text,
    program::{Array, Home, Program, VarId},
    schedule::{Plan, Request},
};

/// The most plans that one proof keeps.
const MAX_PLANS: usize = 64;
const MAX_TUNED_ARRAYS: usize = 512;
/// The cells that are assumed of a loop whose length only the device knows.
const USUAL_CELLS: u64 = 256;

/// The elements of one array that a launch may use, as offsets from the first up to the last.
#[derive(Clone, Copy, Default)]
pub(super) struct Footprint {
    pub read: Option<(i64, i64)>,
    pub written: Option<(i64, i64)>,
    /// Whether every element is stored and none is read, and whether that is so from the first that
    /// is written to the last.
    pub overwritten: bool,
    pub is_solid: bool,
}

impl Footprint {
    /// All that is read or written.
    pub(super) fn hull(&self) -> Option<(i64, i64)> {
        [self.read, self.written].into_iter().flatten().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }
}

/// Elements that a launch uses of the array whose address is in one of its words.
#[derive(Clone)]
pub(super) struct Use {
    pub word: usize,
    size: i64,
    /// The first and the last offset, before drifts move them, and those of the whole array.
    offsets: (i64, i64),
    bounds: (i64, i64),
    /// The word and the mask of each drift that moves them, and by how much.
    slopes: Vec<(usize, u64, i64)>,
    write: bool,
}

impl Use {
    pub(super) fn moves(&self) -> bool {
        !self.slopes.is_empty()
    }

    #[inline(always)]
    pub(super) fn touch(&self, words: &[u64]) -> Touch {
        let mut shift = 0;
        for &(word, mask, by) in &self.slopes {
            shift += (words[word] & mask) as i64 * by;
        }
        let first = (self.offsets.0 + shift).max(self.bounds.0);
        let end = ((self.offsets.1 + shift).min(self.bounds.1) + 1).max(first);
        let at = |offset: i64| words[self.word].wrapping_add_signed(offset.wrapping_mul(self.size));
        Touch { start: at(first), end: at(end), write: self.write }
    }
}

/// The word and the mask of a scalar such that launches with `words` that differ in it are
/// independent, whatever their other scalars. No other scalar moves any of their `uses`.
pub(super) fn separating_scalar(uses: &[Use], words: &[u64]) -> Option<(usize, u64)> {
    let &(word, mask, _) = uses.iter().find(|used| used.write)?.slopes.first()?;
    let whole = |used: &Use| {
        let Touch { start, end, .. } =
            Use { offsets: used.bounds, slopes: Vec::new(), ..*used }.touch(words);
        start..end
    };
    let is_alone = |used: &Use| {
        let own = whole(used);
        uses.iter().map(whole).filter(|it| it.start < own.end && own.start < it.end).count() == 1
    };
    let is_separated = |used: &Use| match used.slopes[..] {
        [] => !used.write,
        [(own, _, by)] if own == word => {
            let width = used.offsets.1.abs_diff(used.offsets.0);
            !used.write || by.unsigned_abs() > width && is_alone(used)
        }
        _ => false,
    };
    uses.iter().all(is_separated).then_some((word, mask))
}

/// The values that the bits `mask` of a word may have.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub word: usize,
    mask: u64,
    low: u64,
    width: u64,
}

impl Limit {
    #[inline(always)]
    pub(super) fn admits(&self, words: &[u64]) -> bool {
        (words[self.word] & self.mask).wrapping_sub(self.low) <= self.width
    }
}

/// What holds for all launches with one set of sizes.
pub(super) struct Proof {
    pub findings: Findings,
    /// The launches that it holds for.
    pub limits: Vec<Limit>,
    /// For each array that is not in a table, over all those launches.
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
    plans: Vec<LaunchPlan>,
    /// On the host, the kernels that a device would run with this `block` clause.
    pub nominal: Option<(Option<[u32; 3]>, Vec<Text>)>,
}

/// One kernel with its launch geometry.
pub(super) struct Step {
    pub plan: Plan,
    pub kernel: &'static Compiled,
    /// The words that follow the program's.
    pub tail: Vec<u64>,
    /// Whether any of those must be filled in for each launch.
    pub has_addresses: bool,
}

impl Step {
    pub(super) fn new(
        request: &LaunchRequest,
        kernels: &mut Kernels,
        plan: Plan,
    ) -> Result<Self, String> {
        let kernel = kernels.compiled(request, &plan.variant)?;
        let tail = plan.values.iter().copied().chain(geometry(plan.grid, plan.block)).collect();
        let has_addresses = plan.variant.implicit.iter().any(|arg| !arg.is_size());
        Ok(Self { plan, kernel, tail, has_addresses })
    }
}

/// How launches with one proof and one alignment run.
pub(super) struct LaunchPlan {
    signature: Vec<u64>,
    pub main: Step,
    /// The kernel that counts the cells of a ragged nest.
    pub counting: Option<Step>,
    /// The search for a faster schedule than `main`, if there may be one.
    pub tuning: Option<Box<Tuning>>,
}

/// The number of an array's elements, and the least and the greatest of their offsets.
fn extent(program: &Program, array: &Array, words: &[u64]) -> (u64, i64, i64) {
    let value = |var: &VarId| program.word_of(*var).map_or(0, |word| words[word] as i64);
    let strides = array.strides.iter().map(value).chain([1]);
    array.extents.iter().map(value).zip(strides).fold(
        (1, 0, 0),
        |(len, low, high), (along, stride)| {
            let far = (along - 1).max(0) * stride;
            (len * along as u64, low + far.min(0), high + far.max(0))
        },
    )
}

/// How many offsets some trails reach. Those that drift alike and overlap count what they share once.
fn distinct_elements<'a>(trails: impl Iterator<Item = &'a ParamFootprint>) -> u64 {
    let mut trails: Vec<_> = trails.collect();
    trails.sort_by_key(|trail| (&trail.slopes, trail.low));
    let each = trails.chunk_by(|a, b| a.slopes == b.slopes).map(|alike| {
        let (mut count, mut next) = (0, i128::MIN);
        for trail in alike {
            let (start, end) = (next.max(trail.low.into()), i128::from(trail.high) + 1);
            (count, next) = (count + (end - start).max(0), next.max(end));
        }
        count
    });
    each.sum::<i128>().try_into().unwrap_or(u64::MAX)
}

impl Proof {
    pub(super) fn new(
        instance: &Instance,
        findings: Findings,
        words: &[u64],
        drifts: &[ParamRange],
    ) -> Self {
        let (program, key) = (&instance.program, &instance.analysis.key);
        let limits = key.iter().map(|&(word, mask)| {
            let drift = drifts.iter().find(|drift| drift.word == word);
            let (low, width) =
                drift.map_or((words[word] & mask, 0), |it| (it.low, it.high - it.low));
            Limit { word, mask, low, width }
        });
        let may_fault = findings.unproved.contains(&true);
        let cells = findings.extents.iter().map(|extent| extent.unwrap_or(USUAL_CELLS));
        let cells = cells.fold(1, u64::saturating_mul);
        // Inner loops may join the parallel ones, and so make a large loop of one with few cells.
        let may_be_large = cells.saturating_mul(findings.work.max(1)) >= MANY_ITERATIONS;
        let mut proof = Self {
            footprints: vec![Footprint::default(); program.arrays.len()],
            limits: limits.collect(),
            uses: Vec::new(),
            span: 0,
            bytes: 0,
            work: cells.saturating_mul(findings.work.max(1)),
            may_fault,
            addresses: (Vec::new(), if may_be_large { 127 } else { 15 }),
            plans: Vec::new(),
            nominal: None,
            findings,
        };
        for (id, array) in program.arrays.iter().enumerate() {
            let word = array.pointer.and_then(|var| program.word_of(var));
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
            let is_solid =
                written.is_some_and(|(low, high)| reach.stored == Some((high - low) as u64));
            let is_solid = is_solid && !may_fault && drifts.is_empty();
            proof.footprints[id] = Footprint { read, written, overwritten, is_solid };
            let trails = proof.findings.trails.iter().filter(|trail| trail.array == id && len > 0);
            for writes in [false, true] {
                let own = trails.clone().filter(|trail| trail.writes == writes);
                proof.bytes += distinct_elements(own).min(len).min(proof.work) * size as u64;
            }
            for trail @ &ParamFootprint { low, high, writes, .. } in trails.clone() {
                let covers = |it: &ParamFootprint| {
                    it.slopes == trail.slopes && it.low <= low && high <= it.high
                };
                if !writes && trails.clone().any(|other| other.writes && covers(other)) {
                    continue;
                }
                let slopes = drifts.iter().zip(&trail.slopes).filter(|(_, by)| **by != 0);
                let slopes = slopes.filter_map(|(drift, &by)| {
                    key.iter().find(|it| it.0 == drift.word).map(|&(word, mask)| (word, mask, by))
                });
                let (offsets, bounds, slopes) = ((low, high), (least, most), slopes.collect());
                proof.uses.push(Use { word, size, offsets, bounds, slopes, write: writes });
            }
            proof.span = proof.span.max((most - least + 1) as u64);
            let is_wide = array.element.size() > array.element.align();
            proof.addresses.0.extend((is_wide || proof.addresses.1 > 15).then_some(word));
        }
        proof
    }

    /// The plan for the addresses in `words`.
    #[inline]
    pub(super) fn plan(
        &mut self,
        launch: &LaunchRequest,
        kernels: &mut Kernels,
        Lists { words, key, bound, .. }: &mut Lists,
        tables: Tables,
    ) -> Result<&mut LaunchPlan, String> {
        let &LaunchRequest { instance, context, block, .. } = launch;
        let (span, has_packed_tables) = (self.span.max(tables.span), !tables.are_unaligned);
        let [x, y, z] = block.unwrap_or_default().map(u64::from);
        key.clear();
        key.push(
            x | y << 16
                | z << 32
                | u64::from(span.leading_zeros()) << 48
                | u64::from(has_packed_tables) << 56,
        );
        if let Some(rank) = schedules::forced_rank() {
            // A forced schedule may rely on the alignment of any array, however small the loop is.
            let pointers = instance.program.arrays.iter().filter_map(|array| array.pointer);
            let pointers = pointers.filter_map(|var| instance.program.word_of(var));
            key.extend(pointers.map(|word| words[word] & 127).chain([rank as u64]));
        }
        key.extend(self.addresses.0.iter().map(|&word| words[word] & self.addresses.1));
        if let Some(at) = self.plans.iter().position(|plan| plan.signature.iter().eq(key.iter())) {
            return Ok(&mut self.plans[at]);
        }
        let target = target_of(context.driver.expect("a device has a driver"));
        let is_general = kernels.are_many() && schedules::forced_rank().is_none();
        let request = Request { words, block, span, has_packed_tables, is_general, target };
        // Until the search is over each launch looks up all its arrays, which for so many outlasts any schedule.
        let is_tuned = tuning::is_on(context)
            && !is_checked()
            && !text::is_dumped()
            && bound.len() <= MAX_TUNED_ARRAYS;
        let (main, rivals) = self.schedule(instance, request, is_tuned)?;
        let counting = main.counting().map(|it| Step::new(launch, kernels, it)).transpose()?;
        let main = Step::new(launch, kernels, main)?;
        let tuning = (!rivals.is_empty())
            .then(|| Box::new(Tuning::new(launch, kernels, &main, rivals, self.work)));
        let plan = LaunchPlan { signature: key.clone(), main, counting, tuning };
        if self.plans.len() == MAX_PLANS {
            self.plans.clear();
        }
        Ok(self.plans.push_mut(plan))
    }

    pub(super) fn schedule(
        &self,
        instance: &Instance,
        request: Request,
        is_tuned: bool,
    ) -> Result<(Plan, Vec<Plan>), String> {
        let chosen = with_deep_stack(|| {
            schedules::plan(&instance.program, &self.findings, request, is_tuned)
        });
        chosen.map_err(|why| format!("offload: {}: {why}", instance.site))
    }

    /// Whether no iteration does anything.
    pub(super) fn is_empty(&self) -> bool {
        self.findings.extents.iter().map_while(|extent| *extent).any(|extent| extent == 0)
    }
}
