//! Lists the legal ways to run a launch, the likely fastest first. All give the same results.

use super::{
    Grouping, Plan, Sharing,
    choose::{Choice, choose, pairings, tilings},
    cost::{LAUNCH_CYCLES, cycles},
    forms::{Form, forms},
    refill,
    sharing::{Finder, as_directed},
    sizes, speculation,
};
use crate::{
    analysis::Findings,
    program::{Home, Program, Sizes},
    target::Target,
};

/// By how much the model must favour more parallel loops than the user has asked for, and shared ones.
const MARGIN: f64 = 1.2;
const SHARING_MARGIN: f64 = 1.4;
/// By about how much a thread beats the model if its points share their loads, or it loads far ahead.
const REUSE_GAIN: f64 = 4.0;
/// The same if its warp stores large structs together.
const STAGING_GAIN: f64 = 2.0;
/// By about how much steps gain from overlapping their divisions, where threads are too few to hide them.
const SPECULATION_GAIN: f64 = 1.6;
/// By how much threads that refill are taken to gain, where they are likely to. Only the data tell.
const REFILL_GAIN: f64 = 1.5;
/// By about how much the interior of a stencil gains from being plain.
const INTERIOR_GAIN: f64 = 1.3;
/// About the share of a box's tiles that its triangle meets.
const TRIANGLE: f64 = 0.6;
/// A stencil of more arrays waits for memory either way, and several points of it leave too few registers.
const FEW_ARRAYS: usize = 6;
/// From so many statements on, a launch is worth a kernel for the lengths of its short loops.
const SPECIALISED_WORK: u64 = 1 << 24;

/// What a schedule depends on beside the footprint.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub words: &'a [u64],
    /// The `block` clause.
    pub block: Option<[u32; 3]>,
    /// The most elements that any one array spans.
    pub span: u64,
    /// Whether every array in a table starts at a multiple of the widest access.
    pub has_packed_tables: bool,
    /// Whether the loop has had so many kernels for particular sizes that it gets no more.
    pub is_general: bool,
    pub target: Target,
}

/// The ways to run one launch.
pub struct Candidates<'a> {
    request: Request<'a>,
    forms: Vec<Form>,
    /// Each with the index of its form, and its cycles.
    choices: Vec<(usize, Choice, f64)>,
}

/// Whether inner loops can be parallel at all. Each thread of a scan, with private vectors or with pushes
/// in such loops needs whole iterations.
fn admits_inner_parallelism(program: &Program) -> bool {
    program.nest.outermost > 0
        && !program.counts_pushes
        && !program.nest.has_vector_loop()
        && program.reductions.iter().all(|it| !it.scan)
        && program.arrays.iter().all(|it| !matches!(it.home, Home::Scratch(_)))
}

/// The ways to run a launch that has iterations. With `all`, also those that only a larger launch would
/// take. The last of them has the parallel loops that the directive names.
pub fn candidates<'a>(
    program: &Program,
    findings: &Findings,
    request: Request<'a>,
    all: bool,
) -> Candidates<'a> {
    let is_deep = !findings.loops.is_empty() || findings.counts.iter().skip(1).any(Option::is_none);
    let is_long = || {
        findings.is_open_ended
            || cycles(program, findings, &request.target, 1, &[]) > MARGIN * LAUNCH_CYCLES
    };
    let looks_inside = is_deep && admits_inner_parallelism(program) && (all || is_long());
    let work = findings.iterations().map_or(0, |cells| cells.saturating_mul(findings.work));
    let pays = work >= SPECIALISED_WORK && !request.is_general;
    let sizes = |has_constants| match looks_inside {
        true => sizes::find(program, findings, request.words, has_constants),
        false => Sizes::default(),
    };
    let with = |sizes| priced(program, findings, request, sizes, [looks_inside, all]);
    let mut own = with(sizes(pays));
    if let Some(sizes) = (all && !pays).then(|| sizes(true)).filter(|it| !it.constants.is_empty()) {
        let Candidates { mut forms, mut choices, .. } = with(sizes);
        let (form, choice, _) = choices.swap_remove(0);
        own.choices.insert(1, (own.forms.len(), choice, own.choices[0].2));
        own.forms.push(forms.swap_remove(form));
    }
    own
}

/// The same, where these sizes are taken for granted.
fn priced<'a>(
    program: &Program,
    findings: &Findings,
    request: Request<'a>,
    sizes: Sizes,
    [looks_inside, all]: [bool; 2],
) -> Candidates<'a> {
    let (target, run) = (&request.target, Grouping::of(program, findings).map_or(1, |it| it.run));
    let mut forms = forms((program, findings), sizes, request.words, looks_inside);
    let marked = program.nest.levels.len();
    let (mut priced, mut interiors) = (Vec::new(), Vec::new());
    for (at, form) in forms.iter().enumerate() {
        let directed =
            form.program.nest.has_vector_loop().then(|| as_directed(&form.program, &form.findings));
        let (sharing, speculated) = (directed, Vec::new());
        let plain = Choice {
            marked,
            run,
            sharing,
            speculated,
            refill: None,
            is_eager: false,
            tiling: None,
            paired: None,
        };
        let mut alone = form.cycles(target);
        if form.padded.is_some() {
            // Only blocks with a shared tile skip the padding.
            let each = tilings(form, &plain, &request, all)
                .into_iter()
                .filter(|it| it.0.has_shared_tile());
            let time = |time: f64| (alone * time * TRIANGLE / REUSE_GAIN).min(f32::MAX.into());
            priced.extend(each.map(|(choice, own)| (at, choice, time(own))));
            continue;
        }
        if looks_inside {
            let schedule = choose(form, &plain, &request).map(|plan| plan.variant.schedule);
            alone /= match schedule {
                Ok(it) if it.register_tile.is_some() || !it.unrolled.is_empty() => REUSE_GAIN,
                Ok(it) if !it.staged.is_empty() => STAGING_GAIN,
                _ => 1.0,
            };
        }
        // A `block` clause says how many threads the user wants for what.
        if looks_inside && request.block.is_none() && run == 1 {
            let Form { program, findings, independent, .. } = form;
            let options = Finder { program, findings, target, independent }.options(alone);
            let choice = |sharing: Sharing| Choice { sharing: Some(sharing), ..plain.clone() };
            priced.extend(
                options
                    .into_iter()
                    .map(|(sharing, cycles)| (at, choice(sharing), cycles * SHARING_MARGIN)),
            );
        }
        if all && plain.sharing.is_none() {
            priced.push((
                at,
                Choice { is_eager: true, ..plain.clone() },
                f64::MAX / (at + 1) as f64,
            ));
        }
        let alone = alone * if at > 0 { MARGIN } else { 1.0 };
        let speculated = speculation::loops(&form.program, &form.findings, all);
        if looks_inside && !speculated.is_empty() {
            let is_few =
                form.findings.iterations().is_some_and(|it| it <= target.resident_threads());
            let time = if is_few { alone / SPECULATION_GAIN } else { alone * MARGIN };
            priced.push((at, Choice { speculated, ..plain.clone() }, time));
        }
        let refill = refill::find(&form.program, &form.findings, target, all);
        if let Some((refill, pays)) = refill.filter(|_| request.block.is_none() && run == 1) {
            let time = if pays { alone / REFILL_GAIN } else { alone * MARGIN };
            priced.push((at, Choice { refill: Some(refill), ..plain.clone() }, time));
        }
        // Those that do not pay still come before the eager choices, which are the last.
        let tiled = |form: &Form, at: usize, alone: f64| {
            let each = [tilings, pairings].map(|list| list(form, &plain, &request, all));
            each.into_iter()
                .flatten()
                .map(move |(choice, time)| (at, choice, (alone * time).min(f32::MAX.into())))
        };
        priced.extend(tiled(form, at, alone));
        if let Some(inner) = form.interior(request.words, all).filter(|_| !request.is_general) {
            let (at, is_small) = (forms.len() + interiors.len(), !form.is_large());
            let time = match program.arrays.iter().filter(|it| it.read).count() {
                _ if is_small => f32::MAX.into(),
                ..=FEW_ARRAYS => alone / INTERIOR_GAIN,
                _ => alone * INTERIOR_GAIN,
            };
            let choice = Choice { is_eager: is_small, ..plain.clone() };
            // It pays only if a thread then takes several points.
            let schedule = choose(&inner, &choice, &request).map(|plan| plan.variant.schedule);
            let pays = schedule.is_ok_and(|it| it.coarsen.is_some() || it.register_tile.is_some());
            priced.extend(
                (pays || all).then(|| (at, choice, if pays { time } else { f32::MAX.into() })),
            );
            priced.extend(tiled(&inner, at, time));
            interiors.push(inner);
        }
        priced.push((at, plain, alone));
    }
    forms.extend(interiors);
    priced.sort_by(|a, b| a.2.total_cmp(&b.2));
    Candidates { request, forms, choices: priced }
}

impl Candidates<'_> {
    /// How many there are, which is at least one.
    pub fn count(&self) -> usize {
        self.choices.len()
    }

    /// The cycles that the model expects of the one with this rank.
    pub fn cycles(&self, rank: usize) -> f64 {
        self.choices[rank].2
    }

    /// The plan with this rank, or the limit that the launch breaks.
    pub fn plan(&self, rank: usize) -> Result<Plan, String> {
        let (form, choice, _) = &self.choices[rank];
        choose(&self.forms[*form], choice, &self.request)
    }
}
