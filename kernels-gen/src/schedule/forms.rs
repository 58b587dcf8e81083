//! The forms that a nest can take before it is mapped to threads: each has its own number of parallel loops.

use super::{Grouping, Interior, choose::MAX_ITERATIONS, cost::cycles, interior, ranges::Ranges};
use crate::{
    analysis::{Analysis, Findings, MANY_ITERATIONS, Reach},
    program::{Check, CheckKind, Label, Program, Sizes, Stmt, VarId, each_stmt, flow},
    target::Target,
};

/// The most loops that join those that the directive names.
const MAX_COLLAPSED: usize = 4;

/// A nest with one number of parallel loops, without the checks that are proved.
pub(super) struct Form {
    pub(super) program: Program,
    pub(super) findings: Findings,
    /// The inner loops whose steps touch no element that another writes, as far as anyone has asked.
    pub(super) independent: Vec<Label>,
    /// What is folded into it, whether it keeps elements in variables, and the mask of its padding.
    pub(super) sizes: Sizes,
    pub(super) promotes: bool,
    pub(super) padded: Option<VarId>,
    /// The levels whose loops were not the outermost of the body.
    pub(super) interchanged: Vec<usize>,
    /// Where it lies in the whole nest, if it is only that one's interior.
    pub(super) interior: Option<Interior>,
}

fn inner_loops(program: &Program) -> Vec<Label> {
    let mut labels = Vec::new();
    each_stmt(&program.nest.body, &mut |stmt| {
        labels.extend(stmt.label().filter(|_| matches!(stmt, Stmt::For(_))))
    });
    labels
}

/// The least and the greatest offset that is read or written.
fn hull(reach: &Reach) -> (i64, i64) {
    let parts = reach.read.into_iter().chain(reach.written);
    parts.fold((i64::MAX, i64::MIN), |all, it| (all.0.min(it.0), all.1.max(it.1)))
}

impl Form {
    pub(super) fn is_large(&self) -> bool {
        self.findings.iterations().is_some_and(|it| it >= MANY_ITERATIONS)
    }

    pub(super) fn cycles(&self, target: &Target) -> f64 {
        cycles(&self.program, &self.findings, target, 1, &[])
    }

    /// Its interior, if it has a border. Unless it `is_eager`, that must be large, and most of the nest.
    pub(super) fn interior(&self, words: &[u64], is_eager: bool) -> Option<Self> {
        let cells = self.findings.iterations().filter(|_| is_eager || self.is_large())?;
        let interior = interior::find(&self.program, &self.findings, words)?;
        let mut program = self.program.clone();
        program.narrow_to_interior(&interior.margins, &interior.answers);
        let (findings, _) = Analysis::of_form(&program, words, &self.findings, &[]);
        let inner =
            findings.iterations().filter(|&it| it > 0 && findings.counts == findings.extents)?;
        (is_eager || inner >= cells - cells / 4).then(|| Self {
            independent: Vec::new(),
            interior: Some(interior),
            ..self.with(program, findings)
        })
    }

    fn with(&self, program: Program, findings: Findings) -> Self {
        let findings = Findings { unproved: self.findings.unproved.clone(), ..findings };
        let (independent, sizes) = (self.independent.clone(), self.sizes.clone());
        let (promotes, interchanged) = (self.promotes, self.interchanged.clone());
        Self {
            program,
            findings,
            independent,
            sizes,
            promotes,
            padded: None,
            interchanged,
            interior: None,
        }
    }

    /// The form that has this program, with what the analysis finds of that and of its inner loops.
    fn analysed(&self, program: Program, words: &[u64]) -> Self {
        let (findings, independent) =
            Analysis::of_form(&program, words, &self.findings, &inner_loops(&program));
        let mut form = self.with(program, findings);
        form.independent.extend(independent);
        form
    }

    /// Itself with the elements that its inner loops update in variables, if those exist and it reaches no further.
    fn promoted(&self, words: &[u64]) -> Option<Self> {
        let (mut checked, id) = (self.program.clone(), self.program.checks.len());
        checked.promote_elements(Some(id)).then_some(())?;
        let (kind, pieces, values) = (CheckKind::Premise, Vec::new(), Vec::new());
        checked.checks.push(Check { kind, file: "", line: 0, pieces, values });
        let (findings, independent) =
            Analysis::of_form(&checked, words, &self.findings, &inner_loops(&checked));
        (!findings.unproved[id] && self.covers(&findings, true)).then_some(())?;
        let mut program = self.program.clone();
        program.promote_elements(None);
        let mut form = Self { promotes: true, ..self.with(program, findings) };
        form.independent.extend(independent);
        Some(form)
    }

    /// Whether its footprint holds another, in the arrays that are `written` or in the others.
    fn covers(&self, other: &Findings, written: bool) -> bool {
        let [own, other] = [&self.findings, other].map(|it| it.reach.iter().map(hull));
        let mut each =
            own.zip(other).zip(&self.program.arrays).filter(|it| it.1.written == written);
        each.all(|((own, other), _)| own.0 <= other.0 && other.1 <= own.1)
    }

    /// Its triangle as a box, if it has inner loops, and the added iterations cannot fail or reach further.
    fn padded(&self, words: &[u64]) -> Option<Self> {
        let Findings { triangles, loops, drifts, counts, .. } = &self.findings;
        let (last, outer) = counts.split_last()?;
        let is_triangle = triangles.iter().any(|it| it.inner == outer.len());
        (is_triangle && !loops.is_empty() && drifts.is_empty()).then_some(())?;
        let (([_, end], _), mut program) = (self.program.last_range()?, self.program.clone());
        let padded = Some(program.pad_to_box()?);
        let (findings, _) = Analysis::of_form(&program, words, &self.findings, &[]);
        let counts: Vec<u64> = findings.counts.iter().copied().collect::<Option<_>>()?;
        let analysis = Analysis::of(&program);
        let mut ranges = Ranges::new(&program, analysis.relevant(), words);
        ranges.enter(&counts, &vec![[0; 2]; counts.len()]);
        let holds_all = last.is_some() || ranges.of(&end)?.1 <= counts[outer.len()].into();
        (holds_all && !findings.unproved.contains(&true) && self.covers(&findings, false))
            .then(|| Self { padded, ..self.with(program, findings) })
    }

    /// Whether the loop that the body ends with can join the parallel ones.
    fn can_collapse(&self) -> bool {
        let program = &self.program;
        let is_free = |var: &usize| {
            let mut reductions = program.reductions.iter().enumerate();
            reductions.any(|(at, it)| {
                it.accumulator == *var
                    && !program.is_selected(at)
                    && (program.fast_math || !program.is_ordered(it))
            })
        };
        program.nested_loop().is_some_and(|(_, it)| {
            self.independent.contains(&it.label)
                && flow::carried(&it.body).iter().all(is_free)
                && !flow::keeps_order(&it.body)
        })
    }

    /// The form with one more parallel loop, if there is one.
    fn deeper(&self, words: &[u64]) -> Option<Self> {
        let mut program = self.program.clone();
        let is_interchanged = program.bring_loop_to_front();
        let interchanged = is_interchanged.then(|| self.analysed(program.clone(), words));
        interchanged.as_ref().unwrap_or(self).can_collapse().then_some(())?;
        program.collapse_nested_loop();
        let (deeper, _) = Analysis::of_form(&program, words, &self.findings, &[]);
        let is_whole =
            Grouping::of(&program, &deeper).is_none_or(|it| it.depth == deeper.counts.len());
        let proves_as_much =
            deeper.unproved.iter().zip(&self.findings.unproved).all(|(own, other)| own <= other);
        // Without a step, the checks that have moved into the loop would not be made.
        let level = deeper.counts.len() - 1;
        let keeps_checks = !is_interchanged
            || deeper.counts[level].is_some()
            || !self.findings.unproved.contains(&true);
        let has_cells = deeper.iterations().is_some_and(|it| (1..=MAX_ITERATIONS).contains(&it));
        (fills_its_box(&deeper) && is_whole && proves_as_much && keeps_checks && has_cells)
            .then_some(())?;
        let mut form = interchanged.as_ref().unwrap_or(self).with(program, deeper);
        form.interchanged.extend(is_interchanged.then_some(level));
        Some(form)
    }
}

/// Whether the innermost parallel loop fills the box of its extents, or a triangle of it.
fn fills_its_box(findings: &Findings) -> bool {
    let level = findings.counts.len() - 1;
    findings.counts[level].is_some()
        || findings.extents[level].is_some()
            && findings.triangles.iter().any(|it| it.inner == level)
}

/// The nest as the order of its reductions needs it, and if it `looks_inside` each deeper or padded form too.
pub(super) fn forms(
    (program, findings): (&Program, &Findings),
    sizes: Sizes,
    words: &[u64],
    looks_inside: bool,
) -> Vec<Form> {
    let levels = program.nest.levels.len();
    let depth = Grouping::of(program, findings).map_or(levels, |it| it.depth);
    let (mut program, findings) = (program.clone(), findings.clone());
    program.count_labels();
    program.fold_sizes(&sizes);
    // These were parallel, by proof or by the user's claim.
    let independent: Vec<Label> = (depth..levels).map(|_| program.serialise_level()).collect();
    let mut first = Form {
        program,
        findings,
        independent,
        sizes,
        promotes: false,
        padded: None,
        interchanged: Vec::new(),
        interior: None,
    };
    if looks_inside || depth < levels {
        first = first.analysed(first.program.clone(), words);
    }
    let may_deepen = looks_inside && !first.findings.extents.contains(&None) && depth == levels;
    let mut forms = vec![first];
    while may_deepen
        && forms.len() <= MAX_COLLAPSED
        && let Some(deeper) = forms[forms.len() - 1].deeper(words)
    {
        forms.push(deeper);
    }
    for form in &mut forms {
        if let Some(promoted) = looks_inside.then(|| form.promoted(words)).flatten() {
            *form = promoted;
        }
    }
    let padded: Vec<_> =
        forms.iter().filter_map(|it| looks_inside.then(|| it.padded(words))?).collect();
    forms.extend(padded);
    forms.iter_mut().for_each(|it| it.program.nest.drop_proved(&it.findings.unproved, &[]));
    forms
}
