//! Lists the legal ways to run a launch, the likely fastest first. All give the same results.

use super::{
    Grouping, Interior, Plan, Sharing,
    choose::{Choice, choose, pairings, tilings},
    cost::{LAUNCH_CYCLES, cycles},
    interior, refill,
    sharing::{Finder, as_directed},
    speculation,
};
use crate::{
    analysis::{Analysis, Findings, MANY_ITERATIONS},
    program::{Home, Label, Program, Stmt, each_stmt, flow},
    target::Target,
};

/// By how much the model must favour more parallel loops than the user has asked for, and shared ones.
const MARGIN: f64 = 1.2;
const SHARING_MARGIN: f64 = 1.4;
/// By about how much a thread beats the model if its points share their loads, or it loads far ahead.
const REUSE_GAIN: f64 = 4.0;
/// By about how much steps gain from overlapping their divisions, where threads are too few to hide them.
const SPECULATION_GAIN: f64 = 1.6;
/// By how much threads that refill are taken to gain, where they are likely to. Only the data tell.
const REFILL_GAIN: f64 = 1.5;
/// By about how much the interior of a stencil gains from being plain.
const INTERIOR_GAIN: f64 = 1.3;
/// A stencil of more arrays waits for memory either way, and several points of it leave too few registers.
const FEW_ARRAYS: usize = 6;
/// The most loops that join those that the directive names.
const MAX_COLLAPSED: usize = 4;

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
    pub target: Target,
}

/// A nest with one number of parallel loops, without the checks that are proved.
pub(super) struct Form {
    pub(super) program: Program,
    pub(super) findings: Findings,
    /// The inner loops whose steps touch no element that another writes, as far as anyone has asked.
    independent: Vec<Label>,
    /// Where it lies in the whole nest, if it is only that one's interior.
    pub(super) interior: Option<Interior>,
}

/// The ways to run one launch.
pub struct Candidates<'a> {
    request: Request<'a>,
    forms: Vec<Form>,
    /// Each with the index of its form, and its cycles.
    choices: Vec<(usize, Choice, f64)>,
}

impl Form {
    fn new(mut program: Program, findings: Findings, independent: Vec<Label>) -> Self {
        program.nest.drop_proved(&findings.unproved, &[]);
        Self { program, findings, independent, interior: None }
    }

    /// Its interior, if it has a border. Unless it `is_eager`, that must be large, and most of the nest.
    fn interior(&self, words: &[u64], is_eager: bool) -> Option<Self> {
        let cells = self.findings.iterations().filter(|_| is_eager || is_large(self))?;
        let interior = interior::find(&self.program, &self.findings, words)?;
        let mut program = self.program.clone();
        program.narrow_to_interior(&interior.margins, &interior.answers);
        let (findings, _) = Analysis::of_form(&program, words, &self.findings, &[]);
        let inner =
            findings.iterations().filter(|&it| it > 0 && findings.counts == findings.extents)?;
        (is_eager || inner >= cells - cells / 4).then(|| Self {
            program,
            findings,
            independent: Vec::new(),
            interior: Some(interior),
        })
    }

    fn cycles(&self, target: &Target) -> f64 {
        cycles(&self.program, &self.findings, target, 1, &[])
    }
}

fn is_large(form: &Form) -> bool {
    form.findings.iterations().is_some_and(|it| it >= MANY_ITERATIONS)
}

fn inner_loops(program: &Program) -> Vec<Label> {
    let mut labels = Vec::new();
    each_stmt(&program.nest.body, &mut |stmt| {
        labels.extend(stmt.label().filter(|_| matches!(stmt, Stmt::For(_))))
    });
    labels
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

/// Whether the loop that the body ends with can join the parallel ones.
fn can_collapse(program: &Program, independent: &[Label]) -> bool {
    let is_free = |var: &usize| {
        let mut reductions = program.reductions.iter().enumerate();
        reductions.any(|(at, it)| {
            it.accumulator == *var
                && !program.is_selected(at)
                && (program.fast_math || !program.is_ordered(it))
        })
    };
    program.nested_loop().is_some_and(|(_, it)| {
        independent.contains(&it.label)
            && flow::carried(&it.body).iter().all(is_free)
            && !flow::keeps_order(&it.body)
    })
}

/// Whether the innermost parallel loop fills the box of its extents, or a triangle of it.
fn fills_its_box(findings: &Findings) -> bool {
    let level = findings.counts.len() - 1;
    findings.counts[level].is_some()
        || findings.extents[level].is_some()
            && findings.triangles.iter().any(|it| it.inner == level)
}

/// The nest as the order of its reductions needs it, and if it `looks_inside` each deeper form too.
fn forms(
    program: &Program,
    findings: &Findings,
    request: &Request,
    looks_inside: bool,
) -> Vec<Form> {
    let (mut program, mut findings) = (program.clone(), findings.clone());
    let levels = program.nest.levels.len();
    program.count_labels();
    let depth = Grouping::of(&program, &findings).map_or(levels, |it| it.depth);
    // These were parallel, by proof or by the user's claim.
    let serialised: Vec<Label> = (depth..levels).map(|_| program.serialise_level()).collect();
    let mut independent = Vec::new();
    if looks_inside || depth < levels {
        let (own, found) =
            Analysis::of_form(&program, request.words, &findings, &inner_loops(&program));
        findings = Findings { unproved: findings.unproved, ..own };
        independent = [found, serialised].concat();
    }
    let mut forms = vec![Form::new(program.clone(), findings.clone(), independent.clone())];
    let is_box = !findings.extents.contains(&None);
    while looks_inside
        && is_box
        && depth == levels
        && forms.len() <= MAX_COLLAPSED
        && can_collapse(&program, &independent)
    {
        program.collapse_nested_loop();
        let (deeper, _) = Analysis::of_form(&program, request.words, &findings, &[]);
        let is_whole =
            Grouping::of(&program, &deeper).is_none_or(|it| it.depth == deeper.counts.len());
        if !fills_its_box(&deeper)
            || !is_whole
            || deeper.unproved != findings.unproved
            || deeper.iterations().is_none_or(|it| it == 0 || it > super::choose::MAX_ITERATIONS)
        {
            break;
        }
        forms.push(Form::new(program.clone(), deeper, independent.clone()));
    }
    forms
}

/// The ways to run a launch that has iterations. With `all`, also those that only a larger launch would
/// take. The last of them has the parallel loops that the directive names.
pub fn candidates<'a>(
    program: &Program,
    findings: &Findings,
    request: Request<'a>,
    all: bool,
) -> Candidates<'a> {
    let (target, run) = (&request.target, Grouping::of(program, findings).map_or(1, |it| it.run));
    let is_deep = !findings.loops.is_empty() || findings.counts.iter().skip(1).any(Option::is_none);
    let is_long = || {
        findings.is_open_ended || cycles(program, findings, target, 1, &[]) > MARGIN * LAUNCH_CYCLES
    };
    let looks_inside = is_deep && admits_inner_parallelism(program) && (all || is_long());
    let mut forms = forms(program, findings, &request, looks_inside);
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
        if looks_inside {
            let schedule = choose(form, &plain, &request).map(|plan| plan.variant.schedule);
            if schedule.is_ok_and(|it| it.register_tile.is_some() || !it.unrolled.is_empty()) {
                alone /= REUSE_GAIN;
            }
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
        if let Some(inner) = form.interior(request.words, all) {
            let (at, is_small) = (forms.len() + interiors.len(), !is_large(form));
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
