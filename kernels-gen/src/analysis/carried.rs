//! Inner loops. Each is walked once, with what holds on every trip of the variables that it assigns.

use super::{
    InnerLoop,
    space::Form,
    values::{Known, integer},
    walk::Walk,
};
use crate::{
    ir::Binary,
    program::{Expr, For, Op, Origin, Stmt, VarId, any_stmt, flow::assigned},
    types::Scalar,
};
use std::collections::BTreeMap;

/// The trips that are assumed of a loop whose length only the device knows.
const USUAL_TRIPS: u64 = 16;

/// How the body of a loop changes an integer.
#[derive(Clone, Copy, PartialEq)]
enum Habit {
    /// It only adds `by`: at most `times` in a trip, if that is known, and just so often if `surely`.
    Steps {
        by: i128,
        times: Option<i128>,
        surely: bool,
    },
    /// It only assigns the loop's index, as a search for the best does.
    Marks,
    Other,
}

impl Habit {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (
                Self::Steps { by, times, surely },
                Self::Steps { by: same, times: more, surely: also },
            ) if by == same => Self::Steps {
                by,
                times: times.zip(more).map(|(a, b)| a + b),
                surely: surely && also,
            },
            (Self::Marks, Self::Marks) => self,
            _ => Self::Other,
        }
    }
}

/// An integer that a loop changes in a way that is followed.
struct Carried {
    var: VarId,
    scalar: Scalar,
    habit: Habit,
    first: Form,
}

impl Walk<'_> {
    /// What assigning `value` adds to `var`, if that is one number for the whole launch.
    fn step(&mut self, var: VarId, value: &Expr) -> Option<i128> {
        let (Op::Binary(op @ (Binary::Add | Binary::Sub)), [own, by]) =
            (&value.op, &value.args[..])
        else {
            return None;
        };
        let is_parameter =
            by.as_var().is_some_and(|it| self.program.vars[it].origin != Origin::Local);
        (own.as_var() == Some(var) && (is_parameter || by.constant().is_some())).then_some(())?;
        integer(&by.ty)?;
        let by = self.integer(by).value().filter(|by| (1..1 << 40).contains(&by.abs()))?;
        Some(if *op == Binary::Add { by } else { -by })
    }

    /// Notes the habits of a block, which runs at most `times` in a trip of the loop over `index`.
    fn habits(
        &mut self,
        block: &[Stmt],
        (index, times, surely): (Option<VarId>, Option<i128>, bool),
        found: &mut BTreeMap<VarId, Habit>,
    ) {
        for stmt in block {
            let change = match stmt {
                Stmt::Let(var, _) => Some((*var, Habit::Other)),
                Stmt::Assign(place, value) => {
                    place.as_var().map(|var| match self.step(var, value) {
                        Some(by) => (var, Habit::Steps { by, times, surely }),
                        None if index.is_some() && value.as_var() == index => (var, Habit::Marks),
                        None => (var, Habit::Other),
                    })
                }
                _ => None,
            };
            if let Some((var, habit)) = change {
                found.entry(var).and_modify(|known| *known = known.and(habit)).or_insert(habit);
            }
            let times = times.filter(|_| !matches!(stmt, Stmt::For(_) | Stmt::Loop(..)));
            stmt.blocks()
                .into_iter()
                .for_each(|inner| self.habits(inner, (index, times, false), found));
        }
    }

    fn carried(&mut self, body: &[Stmt], of: Option<&For>) -> Vec<Carried> {
        let mut habits = BTreeMap::new();
        match of {
            None => self.habits(body, (None, None, false), &mut habits),
            // Each thread of a warp makes only some of the trips.
            Some(it) if it.vector.is_some() => {}
            Some(it) => {
                let skips =
                    any_stmt(body, &|stmt| matches!(stmt, Stmt::Continue(to) if *to == it.label));
                self.habits(body, (Some(it.var), Some(1), !skips), &mut habits)
            }
        }
        habits.retain(|&var, habit| *habit != Habit::Other && self.relevant[var]);
        let each = habits.into_iter().filter_map(|(var, habit)| {
            let (scalar, known) = (integer(&self.program.vars[var].ty)?, self.vars[var].clone());
            Some(Carried { var, scalar, habit, first: self.exact(&known, scalar) })
        });
        each.collect()
    }

    /// The value of `it` after `made` trips, or unless `exactly` at most so many, of a loop over `indices`.
    fn after(
        &mut self,
        it: &Carried,
        made: &Form,
        exactly: bool,
        indices: (i128, i128),
    ) -> Option<Known> {
        let (by, times, surely) = match it.habit {
            Habit::Steps { by, times, surely } => (by, times, surely && exactly),
            _ => {
                let marked = Known::Integer(Form::of(self.space.free(indices, true)));
                let first = Known::Integer(it.first.clone());
                return Some(
                    self.merge(&self.program.vars[it.var].ty, &[(&first, &[]), (&marked, &[])]),
                );
            }
        };
        let (least, most) = it.scalar.range();
        let steps = match times {
            Some(times) if surely => made.times(times)?,
            Some(times) => {
                let limit = made.times(times)?;
                let steps = Form::of(self.space.free((0, self.space.range(&limit).1.max(0)), true));
                self.space.symbols.last_mut()?.facts.push(limit.minus(&steps));
                steps
            }
            None if self.wrapping.contains(&it.var) => return None,
            None => {
                let steps = Form::of(self.space.free((0, (most - least) / by.abs()), true));
                let value = it.first.plus(&steps.times(by)?);
                self.space.symbols.last_mut()?.facts =
                    vec![value.offset(-least), value.negated().offset(most)];
                steps
            }
        };
        Some(Known::Integer(it.first.plus(&steps.times(by)?)))
    }

    /// Tests the assumption that `var` never wraps, if a loop around this assignment makes it.
    pub(super) fn watch(&mut self, var: VarId) {
        let Some(&(_, by, scalar)) = self.watched.iter().find(|it| it.0 == var) else { return };
        let (now, (least, most)) = (self.vars[var].clone(), scalar.range());
        let next = self.exact(&now, scalar).offset(by);
        let beyond = if by > 0 { Form::from(most).below(&next) } else { next.below(&least.into()) };
        if self.space.possible(&self.path, &[beyond]) && !self.wrapping.contains(&var) {
            self.wrapping.push(var);
        }
    }

    /// Walks a `loop`, or the loop that `of` is.
    ///
    /// An integer with any number of steps is assumed not to wrap. If the walk finds that it may, the
    /// loop is walked again without that; what the first walk found is then only too little.
    pub(super) fn repeated(&mut self, body: &[Stmt], of: Option<&For>) {
        let [start, end] = of.map_or_else(Default::default, |it| {
            [&it.start, &it.end].map(|bound| self.integer(bound))
        });
        let most = self.greatest(&end.minus(&start)).max(0);
        let is_known = of.is_some() && !self.space.is_opaque(&end.minus(&start));
        let trips = if is_known { most.min(1 << 40) as u64 } else { USUAL_TRIPS };
        self.findings.is_open_ended |= !is_known;
        let indices = (
            self.space.range(&start).0,
            (self.space.range(&end).1 - 1).max(self.space.range(&start).0),
        );
        let (vars, carried) = (assigned(&[body]), self.carried(body, of));
        let before =
            (self.path.len(), self.trips, self.lane, self.watched.len(), self.findings.work);
        let set = |this: &mut Self, made: &Form, exactly| {
            vars.iter().for_each(|&var| this.vars[var] = Known::Nothing);
            for it in &carried {
                this.vars[it.var] =
                    this.after(it, made, exactly, indices).unwrap_or(Known::Nothing);
            }
        };
        loop {
            let wrapping = self.wrapping.len();
            self.watched.extend(carried.iter().filter_map(|it| match it.habit {
                Habit::Steps { by, times: None, .. } => Some((it.var, by, it.scalar)),
                _ => None,
            }));
            self.trips = before.1.saturating_mul(trips);
            let made = of.map_or(Some(Form::default()), |it| {
                let counter = self.enter_loop(it.var, &start, &end)?;
                self.lane = it.vector.as_ref().map(|_| counter).or(self.lane);
                self.around.push((it.label, counter));
                Some(Form::of(counter).minus(&start))
            });
            if let Some(made) = made {
                let first = self.visits.len();
                set(self, &made, true);
                self.block(body);
                let left = of.and_then(|_| self.around.pop());
                self.walked.extend(left.map(|it| (it.0, it.1, first..self.visits.len())));
            }
            self.path.truncate(before.0);
            self.watched.truncate(before.3);
            (self.trips, self.lane) = (before.1, before.2);
            if !carried.iter().any(|it| self.wrapping[wrapping..].contains(&it.var)) {
                break;
            }
            self.findings.work = before.4;
        }
        set(self, &most.into(), false);
        if let Some(it) = of {
            let mut steps = end.minus(&start).value().and_then(|steps| u64::try_from(steps).ok());
            // A loop around it may be walked twice.
            steps.take_if(|now| {
                self.findings.loops.get(&it.label).is_some_and(|it| it.steps != Some(*now))
            });
            let (entries, work) = (before.1, self.findings.work - before.4);
            let found = InnerLoop { steps, trips, is_open_ended: !is_known, entries, work };
            self.findings.loops.insert(it.label, found);
        }
    }
}
