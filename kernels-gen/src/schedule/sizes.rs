//! Finds what the sizes of a launch decide of its inner loops.

use super::ranges::Ranges;
use crate::{
    analysis::{Analysis, Findings},
    program::{For, Program, Question, Sizes, Stmt, each_stmt, flow},
};

/// The most steps of a loop whose length is worth a kernel of its own.
const MAX_STEPS: u64 = 32;

/// Nothing is decided for a range of sizes. Without `has_constants`, the kernel serves any length.
pub(super) fn find(
    program: &Program,
    findings: &Findings,
    words: &[u64],
    has_constants: bool,
) -> Sizes {
    let counts: Option<Vec<u64>> = findings.counts.iter().copied().collect();
    let Some(counts) = counts.filter(|it| findings.drifts.is_empty() && !it.contains(&0)) else {
        return Sizes::default();
    };
    let (analysis, mut sizes) = (Analysis::of(program), Sizes::default());
    let mut ranges = Ranges::new(program, analysis.relevant(), words);
    ranges.enter(&counts, &vec![[0; 2]; counts.len()]);
    let mut nest = program.nest.clone();
    nest.simplify(&mut |expr| {
        (Question::of(expr) == Some(Question::Operand)).then_some(())?;
        *sizes.operands.push_mut(ranges.lasting_answer(expr))
    });
    if sizes.operands.iter().all(Option::is_none) {
        sizes.operands.clear();
    }

    let steps = |it: &For| {
        let by_ranges = || ranges.of(&it.steps()).filter(|it| it.0 == it.1)?.0.try_into().ok();
        findings.loops.get(&it.label)?.steps.or_else(by_ranges)
    };
    let (mut lets, mut bounds) = (Vec::new(), Vec::new());
    for block in nest.blocks().filter(|_| has_constants) {
        each_stmt(block, &mut |stmt| match stmt {
            Stmt::Let(var, _) if !program.vars[*var].mutable => lets.push(stmt),
            Stmt::For(it) if matches!(steps(it), Some(2..=MAX_STEPS)) => {
                bounds.extend([&it.start, &it.end].map(|bound| Stmt::Run(bound.clone())))
            }
            _ => {}
        });
    }
    let needed = flow::used(&flow::with_lets(lets, bounds));
    let parameters = needed.into_iter().filter(|&var| program.word_of(var).is_some());
    let values = parameters.filter_map(|var| Some((var, ranges.of(&program.var(var))?.0)));
    sizes.constants = values.filter(|it| it.1.unsigned_abs() <= MAX_STEPS.into()).collect();
    sizes.constants.sort_unstable();
    sizes
}
