//! Findings that hold for a whole range of a scalar, such as a time step or the number of a row.
//!
//! A loop whose subscripts depend on such a scalar would be analysed at every launch. Instead the
//! scalar becomes a symbol, over the widest range for which the findings are as good as for one value.

use super::{
    Analysis, Findings, MANY_ITERATIONS,
    space::{Form, Symbol},
    values::Known,
    walk::Walk,
};
use crate::program::{ArrayId, Origin, Program};

/// Offsets within this many elements of zero can be added up without a care for overflow.
const NEAR: i128 = 1 << 52;
/// An access that a scalar moves by a multiple of this many elements keeps its alignment.
const ALIGNED: i128 = 32;

/// The values that the integer in one word of a launch may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ParamRange {
    pub word: usize,
    pub low: u64,
    pub high: u64,
}

/// Offsets that are reached in an array: from `low` to `high`, plus each drift times its slope.
#[derive(Clone, Debug)]
pub struct ParamFootprint {
    pub array: ArrayId,
    pub writes: bool,
    pub low: i64,
    pub high: i64,
    pub slopes: Vec<i64>,
}

impl Walk<'_> {
    /// Makes symbols of the drifting parameters. They come before every counter, so all iterations share them.
    pub(super) fn drift(&mut self, drifts: &[ParamRange]) {
        self.findings.drifts = drifts.into();
        for &ParamRange { word, low, high } in drifts {
            let symbol = self.space.free((low.into(), high.into()), false);
            let value = if low == high { i128::from(low).into() } else { Form::of(symbol) };
            let vars = self.program.vars.iter().zip(&mut self.vars);
            for (_, known) in vars.filter(|(var, _)| var.origin == Origin::Parameter(word)) {
                *known = Known::Integer(value.clone());
            }
            self.drifts.push(symbol);
        }
    }

    /// Whether a term of an offset is a drift that leaves the access aligned as it was.
    pub(super) fn keeps_alignment(&self, (symbol, by): (Symbol, i128)) -> bool {
        self.drifts.contains(&symbol) && by % ALIGNED == 0
    }

    /// Notes an access whose offset lies within `hull` for all values of the drifts.
    pub(super) fn note_trail(
        &mut self,
        (array, writes): (ArrayId, bool),
        offset: Option<&Form>,
        hull: (i64, i64),
    ) {
        let is_near = |(low, high): (i128, i128)| -NEAR < low && high < NEAR;
        let sloped = offset.and_then(|offset| {
            let mut rest = offset.clone();
            let moving = rest.terms.extract_if(.., |term| self.drifts.contains(&term.0));
            let moving: Vec<_> =
                moving.map(|term| Form { constant: 0, terms: vec![term] }).collect();
            let (low, high) = self.space.range_on(&rest, &self.path);
            let slopes = self.drifts.iter().map(|&symbol| offset.coefficient(symbol) as i64);
            (is_near((low, high)) && moving.iter().all(|term| is_near(self.space.range(term))))
                .then(|| (low as i64, high as i64, slopes.collect()))
        });
        let (low, high, slopes) =
            sloped.unwrap_or_else(|| (hull.0, hull.1, vec![0; self.drifts.len()]));
        let trails = &mut self.findings.trails;
        match trails
            .iter_mut()
            .find(|it| (it.array, it.writes, &it.slopes) == (array, writes, &slopes))
        {
            Some(known) => (known.low, known.high) = (known.low.min(low), known.high.max(high)),
            None => trails.push(ParamFootprint { array, writes, low, high, slopes }),
        }
    }
}

impl Findings {
    /// The elements that one launch seems to reach, each counted once for each trail.
    fn breadth(&self) -> u64 {
        self.trails.iter().fold(0, |all, it| all.saturating_add(it.high.abs_diff(it.low)))
    }

    /// Whether a launch with the findings `exact` loses next to nothing by these.
    fn are_as_good_as(&self, exact: &Self, program: &Program) -> bool {
        let cells =
            |of: &Self| of.extents.iter().flatten().fold(1u64, |all, &it| all.saturating_mul(it));
        let regular = |of: &Self| of.patterns.iter().flatten().filter(|it| it.regular).count();
        let is_large = cells(self) >= MANY_ITERATIONS;
        // The bits of a sum of floats follow from the counts, and must not depend on earlier launches.
        let has_size = if program.reductions.is_empty() {
            self.extents.iter().map(Option::is_some).eq(exact.extents.iter().map(Option::is_some))
                && cells(self) <= cells(exact).saturating_add(cells(exact) / 8).max(128)
                && self.work <= exact.work.saturating_mul(2)
        } else {
            (&self.extents, &self.counts, self.work) == (&exact.extents, &exact.counts, exact.work)
                && !is_large
        };
        has_size
            && (&self.unproved, &self.scratch, &self.never_read, self.shares_references)
                == (&exact.unproved, &exact.scratch, &exact.never_read, exact.shares_references)
            && self
                .reach
                .iter()
                .zip(&exact.reach)
                .all(|(a, b)| a.stored.is_some() == b.stored.is_some())
            && (!is_large
                || (regular(self), self.triangles.len()) == (regular(exact), exact.triangles.len()))
    }
}

/// The furthest that `holds` does, up to `most`. It holds at 0.
fn furthest(most: u64, holds: &mut dyn FnMut(u64) -> bool) -> u64 {
    let (mut good, mut step) = (0, 1u64);
    let mut bad = loop {
        let next = step.min(most);
        if next == good {
            return good;
        } else if !holds(next) {
            break next;
        }
        (good, step) = (next, step.saturating_mul(16));
    };
    while bad - good > 1 {
        let middle = good + (bad - good) / 2;
        *if holds(middle) { &mut good } else { &mut bad } = middle;
    }
    good
}

impl Analysis {
    /// The greatest value to which the parameter in `word` can drift, if it is a plain integer.
    pub fn drift_limit(program: &Program, word: usize) -> Option<u64> {
        let id = program.vars.iter().position(|var| var.origin == Origin::Parameter(word))?;
        let lays_out = program.arrays.iter().any(|array| {
            array.pointer == Some(id) || array.extents.contains(&id) || array.strides.contains(&id)
        });
        let scalar = program.vars[id].ty.scalar().filter(|it| it.is_integer() && !lays_out)?;
        Some(scalar.range().1.min(1 << 32) as u64)
    }

    /// Widens each drift, which is one value with the findings `exact`, as far as that costs nothing.
    /// Unless `loosely`, a launch must still seem to reach little more than it does, so that it can be merged.
    /// Returns the findings for all of them, unless none grew, and the number of analyses that it took.
    pub fn widen(
        &self,
        program: &Program,
        words: &[u64],
        exact: &Findings,
        drifts: &mut [ParamRange],
        loosely: bool,
    ) -> (Option<Findings>, usize) {
        let (mut best, mut runs, breadth) =
            (None, 0, exact.breadth().saturating_add(exact.breadth() / 4));
        for (at, upwards) in (0..drifts.len()).flat_map(|at| [(at, true), (at, false)]) {
            let from = drifts[at];
            let limit = Self::drift_limit(program, from.word).unwrap_or(from.high);
            let moved = |by: u64| match upwards {
                true => ParamRange { high: from.high + by, ..from },
                false => ParamRange { low: from.low - by, ..from },
            };
            let room = if upwards { limit.saturating_sub(from.high) } else { from.low };
            let by = furthest(room, &mut |by| {
                (drifts[at], runs) = (moved(by), runs + 1);
                let findings = self.run_over(program, words, drifts).ok();
                let findings = findings.filter(|it| {
                    it.are_as_good_as(exact, program) && (loosely || it.breadth() <= breadth)
                });
                findings.map(|findings| best = Some(findings)).is_some()
            });
            drifts[at] = moved(by);
        }
        (best, runs)
    }
}
