//! Walks a program once with the sizes of a launch, and collects its footprint.

use super::{
    Findings, IndexList, Triangle,
    accesses::{Touch, Visit},
    space::{Form, Space, Symbol},
    values::{Cases, Known},
};
use crate::{
    program::{Expr, Label, Op, Origin, Program, Stmt, VarId, any_stmt, flow::assigned},
    types::Scalar,
};
use std::ops::Range;

/// The most constraints that one block's checks and guards leave on the path, and of those on data.
const FACTS_OF_A_BLOCK: usize = 64;
const FACTS_ON_DATA: usize = 16;
/// A count that varies by less is not worth a search for its bound.
const NARROW_RANGE: i128 = 16;

/// Where several paths meet: the variables that they assign, and what each has made of them.
struct Meeting {
    label: Option<Label>,
    vars: Vec<VarId>,
    path_len: usize,
    arrivals: Vec<(Vec<Known>, Vec<Form>)>,
}

pub(super) struct Walk<'a> {
    pub(super) program: &'a Program,
    pub(super) relevant: &'a [bool],
    pub(super) space: Space,
    pub(super) vars: Vec<Known>,
    /// The constraints that hold at the current statement.
    pub(super) path: Vec<Form>,
    /// Counts that equal the second form wherever they are not zero.
    pub(super) counts: Vec<(Form, Form)>,
    pub(super) counters: Vec<Symbol>,
    pub(super) drifts: Vec<Symbol>,
    pub(super) visits: Vec<Visit>,
    pub(super) findings: Findings,
    /// The loads that go through a list, each with the symbol of its value.
    pub(super) indices: Vec<(Symbol, IndexList)>,
    /// The variables that are assumed not to wrap, each with its step, and those that were found to.
    pub(super) watched: Vec<(VarId, i128, Scalar)>,
    pub(super) wrapping: Vec<VarId>,
    meetings: Vec<Meeting>,
    pub(super) lane: Option<Symbol>,
    /// The inner loops around the current statement, each with its counter.
    pub(super) around: Vec<(Label, Symbol)>,
    /// Each walk through an inner loop: its label, its counter and its visits.
    pub(super) walked: Vec<(Label, Symbol, Range<usize>)>,
    /// How often one iteration runs the current statement.
    pub(super) trips: u64,
    /// Set while the subscripts of a mere reference are evaluated.
    pub(super) lending: bool,
}

impl<'a> Walk<'a> {
    pub(super) fn new(program: &'a Program, relevant: &'a [bool], bytes: &[u8]) -> Self {
        let findings = Findings::empty(program);
        let mut walk = Self {
            program,
            space: Space::default(),
            vars: vec![Known::Nothing; program.vars.len()],
            path: Vec::new(),
            counts: Vec::new(),
            counters: Vec::new(),
            drifts: Vec::new(),
            visits: Vec::new(),
            findings,
            indices: Vec::new(),
            relevant,
            watched: Vec::new(),
            wrapping: Vec::new(),
            meetings: Vec::new(),
            lane: None,
            around: Vec::new(),
            walked: Vec::new(),
            trips: 1,
            lending: false,
        };
        for (id, var) in program.vars.iter().enumerate().filter(|(id, _)| relevant[*id]) {
            walk.vars[id] = match &var.origin {
                Origin::Parameter(word) => Known::read(&var.ty, &bytes[8 * word..]),
                Origin::Constant(table) => walk.value(table),
                _ => continue,
            };
        }
        walk
    }

    /// Adds what follows from `cases` to the path, or says that none can hold.
    pub(super) fn assume(&mut self, cases: &Cases) -> bool {
        let mut possible = cases.iter().filter(|case| self.space.possible(&self.path, case));
        match (possible.next(), possible.next()) {
            (Some(only), None) => self.path.extend(
                only.iter().filter(|constraint| self.space.range(constraint).0 < 0).cloned(),
            ),
            (Some(first), Some(second)) => {
                let cases: Cases = [first, second].into_iter().chain(possible).cloned().collect();
                self.path.extend(self.space.one_of(cases));
            }
            (None, _) => return false,
        }
        true
    }

    /// Declares the counter of a loop and assumes that it runs, or says that it never does.
    pub(super) fn enter_loop(&mut self, var: VarId, start: &Form, end: &Form) -> Option<Symbol> {
        let (low, high) =
            (self.space.range_on(start, &self.path).0, self.space.range_on(end, &self.path).1);
        let counter = (low < high).then(|| self.space.free((low, high - 1), false))?;
        self.vars[var] = Known::Integer(Form::of(counter));
        self.assume(&vec![vec![Form::of(counter).minus(start), Form::of(counter).below(end)]])
            .then_some(())?;
        for (count, distance) in std::mem::take(&mut self.counts) {
            if !self.space.possible(&self.path, &[count.negated()]) {
                self.path.push(distance.minus(&count));
            }
        }
        Some(counter)
    }

    /// A bound on a loop's count. That of a band, as in `i..n.min(i + 8)`, takes the solver to find.
    pub(super) fn greatest(&self, count: &Form) -> i128 {
        let (least, mut most) = self.space.range_on(count, &self.path);
        let exceeds = |bound: i128| self.space.possible(&self.path, &[count.offset(-bound - 1)]);
        if most - least > NARROW_RANGE && !self.space.is_opaque(count) && !exceeds(most / 2) {
            let mut low = 0;
            while low < most {
                let middle = low + (most - low) / 2;
                if exceeds(middle) { low = middle + 1 } else { most = middle }
            }
        }
        most
    }

    pub(super) fn nest(&mut self) {
        let nest = &self.program.nest;
        let (mut live, mut cells) = (self.block(&nest.setup), Some(1u64));
        for reduction in self
            .program
            .reductions
            .iter()
            .filter(|reduction| live && reduction.start.access().is_some())
        {
            self.access(&reduction.start, Touch::Result);
        }
        for level in &nest.levels {
            let count = if live { self.integer(&level.count) } else { 0.into() };
            let most = self.greatest(&count).clamp(0, u64::MAX.into()) as u64;
            self.findings.counts.push(count.value().map(|_| most));
            cells = count.value().and_then(|_| cells?.checked_mul(most));
            self.findings.extents.push(Some(most).filter(|_| !self.space.is_opaque(&count)));
            let counter = live.then(|| self.enter_loop(level.counter, &0.into(), &count)).flatten();
            self.counters.extend(counter);
            live = counter.is_some() && self.block(&level.inside);
        }
        if let Some(guard) = nest.guard.as_ref().filter(|_| live) {
            let cases = self.value(guard).cases();
            live = self.assume(&cases[0]);
        }
        // A check in the header must be reached even if the loops inside it are empty.
        if self.findings.unproved.contains(&true) {
            self.findings
                .extents
                .iter_mut()
                .flatten()
                .for_each(|extent| *extent = (*extent).max(1));
        } else if live {
            self.narrow_extents();
        } else if !self.findings.extents.contains(&None) {
            self.findings.extents[0] = Some(0);
        }
        if live {
            self.block(&nest.body);
            for witness in self.program.reductions.iter().filter_map(|it| it.witness) {
                self.findings.unproved[witness.check] = true;
            }
            self.note_sure_stores(cells.filter(|_| nest.guard.is_none()));
        }
    }

    /// Notes the arrays that nothing reads, and of which each of the `cells` stores an element of its own.
    fn note_sure_stores(&mut self, cells: Option<u64>) {
        let program = self.program;
        let jumps = |stmt: &Stmt| matches!(stmt, Stmt::Continue(to) if *to == program.nest.label);
        let updates = |array| {
            self.visits
                .iter()
                .any(|it| it.array == array && matches!(it.touch, Touch::Atomic | Touch::Result))
        };
        for stmt in program
            .nest
            .body
            .iter()
            .take_while(|stmt| !any_stmt(std::slice::from_ref(stmt), &jumps))
        {
            if let Stmt::Assign(place, _) = stmt
                && let Op::Load(access) = place.op
                && !program.arrays[access.array].independent
                && self.findings.reach[access.array].read.is_none()
                && !updates(access.array)
            {
                self.findings.reach[access.array].stored = cells;
            }
        }
    }

    /// Makes bounds of the constraints on the counters, whether a head or a guard gave them.
    fn narrow_extents(&mut self) {
        for (inner, &counter) in self.counters.iter().enumerate() {
            let most = self.space.range_on(&Form::of(counter), &self.path).1;
            self.findings.extents[inner]
                .iter_mut()
                .for_each(|extent| *extent = (*extent).min((most + 1) as u64));
            for constraint in
                self.path.iter().filter(|it| it.terms.len() == 2 && it.coefficient(counter) == -1)
            {
                let slopes =
                    self.counters.iter().map(|&other| constraint.coefficient(other)).enumerate();
                let outer = slopes.filter(|&(outer, slope)| outer != inner && slope.abs() == 1);
                self.findings.triangles.extend(outer.map(|(outer, slope)| Triangle {
                    inner,
                    outer,
                    base: constraint.constant + 1,
                    slope,
                }));
            }
        }
    }

    /// Walks a block, and says whether its end can be reached.
    pub(super) fn block(&mut self, block: &[Stmt]) -> bool {
        let start = self.path.len();
        block.iter().all(|stmt| {
            let goes_on = self.stmt(stmt);
            self.forget(start);
            goes_on
        })
    }

    /// Bounds what a block adds to the path from `start` on. Its first guards and latest checks stay.
    fn forget(&mut self, start: usize) {
        let on_data = |form: &Form| self.space.is_opaque(form);
        let count = self.path[start..].iter().filter(|form| on_data(form)).count();
        let stale = self.path.extract_if(start.., |form| on_data(form));
        stale.take(count.saturating_sub(FACTS_ON_DATA)).for_each(drop);
        let excess = (self.path.len() - start).saturating_sub(FACTS_OF_A_BLOCK);
        if excess > 0 {
            let middle = start + FACTS_OF_A_BLOCK / 2;
            self.path.drain(middle..middle + excess);
        }
    }

    fn stmt(&mut self, stmt: &Stmt) -> bool {
        self.findings.work = self.findings.work.saturating_add(match stmt {
            Stmt::Let(..) | Stmt::Assign(..) | Stmt::Atomic { .. } | Stmt::Push(..) => self.trips,
            _ => 0,
        });
        match stmt {
            Stmt::Let(var, value) => {
                self.vars[*var] = value.as_ref().map_or(Known::Nothing, |value| self.value(value));
            }
            Stmt::Assign(place, value) => {
                let value = self.value(value);
                place.as_var().into_iter().for_each(|var| self.watch(var));
                self.assign(place, value);
            }
            Stmt::Check(id, holds, _) => {
                let cases = self.value(holds).cases();
                if cases[1].iter().any(|case| self.space.possible(&self.path, case)) {
                    self.findings.unproved[*id] = true;
                    stmt.exprs()[1..].iter().for_each(|reported| _ = self.value(reported));
                    return self.assume(&cases[0]);
                }
            }
            Stmt::If(condition, then, otherwise) => {
                let cases = self.value(condition).cases();
                self.open(None, &[then, otherwise]);
                let at = self.meetings.len() - 1;
                let before: Vec<Known> =
                    self.meetings[at].vars.iter().map(|&var| self.vars[var].clone()).collect();
                for (case, branch) in cases.iter().zip([then, otherwise]) {
                    if self.assume(case) && self.block(branch) {
                        self.arrive(at);
                    }
                    self.path.truncate(self.meetings[at].path_len);
                    self.meetings[at]
                        .vars
                        .iter()
                        .zip(&before)
                        .for_each(|(&var, known)| self.vars[var] = known.clone());
                }
                return self.close();
            }
            Stmt::Block(label, body) => {
                self.open(Some(*label), &[body]);
                if self.block(body) {
                    self.arrive(self.meetings.len() - 1);
                }
                return self.close();
            }
            Stmt::For(it) => self.repeated(&it.body, Some(it)),
            Stmt::Loop(_, body) => self.repeated(body, None),
            Stmt::Break(label) => {
                self.meetings
                    .iter()
                    .rposition(|meeting| meeting.label == Some(*label))
                    .into_iter()
                    .for_each(|at| self.arrive(at));
                return false;
            }
            Stmt::Continue(_) => return false,
            Stmt::Atomic { place, value, old, .. } => {
                self.value(value);
                self.access(place, Touch::Atomic);
                old.iter().for_each(|&old| self.vars[old] = Known::Nothing);
            }
            Stmt::Push(_, _, value) => _ = self.value(value),
            // What the outermost head borrows, the calling thread holds alone.
            Stmt::Lend(place, mutable)
                if !self.counters.is_empty()
                    && place.access().is_some_and(|it| self.program.arrays[it.array].written) =>
            {
                self.lending = true;
                self.access(place, Touch::Lent { mutable: *mutable });
                self.lending = false;
            }
            Stmt::Lend(..) | Stmt::Comment(_) | Stmt::Run(_) => {}
        }
        true
    }

    fn open(&mut self, label: Option<Label>, blocks: &[&[Stmt]]) {
        self.meetings.push(Meeting {
            label,
            vars: assigned(blocks),
            path_len: self.path.len(),
            arrivals: Vec::new(),
        });
    }

    fn arrive(&mut self, at: usize) {
        let meeting = &mut self.meetings[at];
        meeting.arrivals.push((
            meeting.vars.iter().map(|&var| self.vars[var].clone()).collect(),
            self.path[meeting.path_len..].to_vec(),
        ));
    }

    fn close(&mut self) -> bool {
        let Some(Meeting { vars, path_len, arrivals, .. }) = self.meetings.pop() else {
            return false;
        };
        self.path.truncate(path_len);
        for (at, var) in vars.into_iter().enumerate() {
            let values: Vec<_> =
                arrivals.iter().map(|(values, path)| (&values[at], &path[..])).collect();
            self.vars[var] = self.merge(&self.program.vars[var].ty, &values);
        }
        if let [(_, only)] = &arrivals[..] {
            self.path.extend_from_slice(only);
        }
        !arrivals.is_empty()
    }

    fn assign(&mut self, place: &Expr, value: Known) {
        match place.op {
            _ if place.access().is_some() => _ = self.access(place, Touch::Write),
            Op::Var(var) => self.vars[var] = value,
            _ => {
                let at = match place.op {
                    Op::Field(at) => Some(at),
                    Op::Element => {
                        self.integer(&place.args[1]).value().and_then(|at| usize::try_from(at).ok())
                    }
                    _ => None,
                };
                let whole = match (self.value(&place.args[0]), at) {
                    (Known::Parts(parts), Some(at)) if at < parts.len() => {
                        Known::Parts([&parts[..at], &[value], &parts[at + 1..]].concat().into())
                    }
                    _ => Known::Nothing,
                };
                self.assign(&place.args[0], whole);
            }
        }
    }
}
