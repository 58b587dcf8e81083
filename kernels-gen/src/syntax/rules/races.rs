//! Stores that certainly race, or that no launch could prove apart.
//!
//! This errs towards acceptance: whatever passes here is still proved at launch.

use super::{
    Review, assigned,
    index_lists::{Lists, is_count},
    subscripts::{Factor, Polynomial, shift},
};
use crate::{
    builtins::{Effect, Method},
    ir::{Binary, Expr, Kind, Local, Passing, Pat, Role},
};
use std::collections::HashMap;

/// How many accesses on either side a store is compared with, which keeps a long body quick to build.
const NEIGHBOURS: usize = 16;

/// What a value varies with.
#[derive(Clone, Copy, Default)]
struct Varies {
    /// The parallel loops whose index enters it other than through an array, as bits.
    levels: u32,
    /// Whether it holds a value that was read from an array at a place that varies.
    data: bool,
}

impl std::ops::BitOr for Varies {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { levels: self.levels | other.levels, data: self.data | other.data }
    }
}

impl Varies {
    /// What is assumed of a value that this search cannot follow.
    const UNKNOWN: Self = Self { levels: u32::MAX, data: false };

    fn at_all(self) -> bool {
        self.levels != 0 || self.data
    }
}

struct Level {
    /// Its index, if it runs over a plain range.
    index: Option<Local>,
    /// Its number of iterations, if the source spells it out.
    count: Option<i128>,
}

/// One step from a capture to a place in it.
#[derive(PartialEq)]
enum Step<'a, S> {
    Field(&'a str),
    Subscript(S),
}

struct Access<'a> {
    place: &'a Expr,
    capture: usize,
    steps: Vec<Step<'a, Polynomial>>,
    store: bool,
}

#[derive(Default)]
struct Search<'a> {
    varies: HashMap<Local, Varies>,
    /// The values of the variables that never change.
    values: HashMap<Local, Polynomial>,
    levels: Vec<Level>,
    lists: Lists,
    /// Whether a condition that varies may keep iterations from the current statement.
    guarded: bool,
    /// The accesses that every iteration makes.
    certain: Vec<Access<'a>>,
    /// Whether any condition may keep the current statement from running.
    conditional: bool,
}

pub(super) fn check(review: &mut Review) {
    let unit = review.unit;
    if matches!(unit.body.kind, Kind::For { role: Role::Parallel, .. }) {
        let mut search = Search::default();
        search.walk(review, &unit.body);
        search.shifted_copies(review);
    }
}

/// The capture that a place is in, and the way from there.
fn steps(place: &Expr) -> Option<(usize, Vec<Step<'_, &Expr>>)> {
    let (base, own) = match &place.kind {
        Kind::Capture(at) => return Some((*at, Vec::new())),
        Kind::Deref(base) => return steps(base),
        Kind::Field(base, field) => (&**base, vec![Step::Field(field)]),
        Kind::Index(parts) => match &parts[1].kind {
            Kind::Array(each) | Kind::Tuple(each) => {
                (&parts[0], each.iter().map(Step::Subscript).collect())
            }
            _ => (&parts[0], vec![Step::Subscript(&parts[1])]),
        },
        _ => return None,
    };
    let (capture, mut all) = steps(base)?;
    all.extend(own);
    Some((capture, all))
}

/// The subscripts of a place in a capture, if it has any.
fn subscripts(place: &Expr) -> Option<Vec<&Expr>> {
    let each = steps(place)?.1.into_iter().filter_map(|step| match step {
        Step::Subscript(subscript) => Some(subscript),
        Step::Field(_) => None,
    });
    Some(each.collect::<Vec<_>>()).filter(|all| !all.is_empty())
}

fn is_claimed(review: &Review, name: &str) -> bool {
    review.unit.clauses.independent.iter().any(|claim| crate::ir::covers(claim, name))
}

impl<'a> Search<'a> {
    fn of(&self, expr: &Expr) -> Varies {
        let inner =
            expr.children().into_iter().fold(Varies::default(), |all, child| all | self.of(child));
        match &expr.kind {
            Kind::Local(local) => self.varies.get(local).copied().unwrap_or_default(),
            Kind::CallClosure(closure, _) => {
                inner | self.varies.get(closure).copied().unwrap_or_default()
            }
            Kind::Accumulator(_) | Kind::Atomic { .. } => Varies { levels: 0, data: true },
            Kind::Index(parts) if matches!(parts[0].root().kind, Kind::Capture(_)) => {
                Varies { levels: 0, data: inner.at_all() }
            }
            _ => inner,
        }
    }

    fn bind(&mut self, pattern: &Pat, varies: Varies) {
        pattern.for_each_local(&mut |local| _ = self.varies.insert(local, varies));
    }

    /// Binds the pattern of a loop, whose own index varies as `own`.
    fn bind_items(&mut self, pattern: &Pat, head: &Expr, own: Varies) {
        let items = match pattern {
            Pat::Items(None, items, None) if items.len() == 2 => Some(items),
            _ => None,
        };
        let data = Varies { levels: 0, data: own.at_all() };
        match (&head.kind, items) {
            _ if let Some((Method::IntoIter, [from])) = head.as_call() => {
                self.bind_items(pattern, from, own)
            }
            (_, Some(items)) if let Some((Method::Enumerate, [from])) = head.as_call() => {
                self.bind(&items[0], own);
                self.bind_items(&items[1], from, own);
            }
            (_, Some(items)) if let Some((Method::Zip, sides)) = head.as_call() => {
                items.iter().zip(sides).for_each(|(item, side)| self.bind_items(item, side, own));
            }
            _ if let Some((method, [from, counts @ ..])) = head.as_call()
                && method.may(&[Effect::Adapts])
                && !matches!(method, Method::Enumerate | Method::Zip | Method::Map)
                && counts.iter().all(|count| !self.of(count).at_all()) =>
            {
                self.bind_items(pattern, from, own)
            }
            _ if let Some((Method::Iter, _)) = head.as_call() => {
                self.bind(pattern, data | self.of(head))
            }
            (Kind::Capture(_), _) if matches!(pattern, Pat::Deref(_)) => self.bind(pattern, data),
            (Kind::Borrow(array, false), _) if matches!(array.kind, Kind::Capture(_)) => {
                self.bind(pattern, data)
            }
            // Where a range starts at a value from data, so do its items.
            (Kind::Range { start: Some(start), .. }, _) if self.of(start).data => {
                self.bind(pattern, self.of(start))
            }
            _ => self.bind(pattern, own | self.of(head)),
        }
    }

    /// Notes the value of a variable that never changes. Without one, it stands for itself.
    fn define(&mut self, review: &Review, pattern: &Pat, value: Option<&Expr>) {
        if let Pat::Bind(local, Passing::Value, _) = *pattern
            && !review.unit.locals[local].mutable
        {
            let value = value.and_then(|value| Polynomial::of(value, &self.values));
            self.values.insert(local, value.unwrap_or(Polynomial::single(Factor::Local(local))));
        }
    }

    /// Notes that code which this search does not see may change `place`.
    fn lend(&mut self, review: &Review, place: &Expr) {
        if let Kind::Local(local) = place.root().kind
            && review.unit.locals[local].mutable
        {
            self.varies.insert(local, Varies::UNKNOWN);
        }
    }

    /// Notes an access, if every iteration makes it.
    fn access(&mut self, place: &'a Expr, store: bool) -> Option<()> {
        let (capture, steps) = steps(place).filter(|_| !self.conditional)?;
        let steps = steps.into_iter().map(|step| match step {
            Step::Field(name) => Some(Step::Field(name)),
            Step::Subscript(it) => Polynomial::of(it, &self.values).map(Step::Subscript),
        });
        self.certain.push(Access { place, capture, steps: steps.collect::<Option<_>>()?, store });
        Some(())
    }

    fn walk(&mut self, review: &mut Review, expr: &'a Expr) {
        let stores = assigned(expr);
        for &place in &stores {
            match place.root().kind {
                Kind::Local(local) => {
                    let guard = if self.guarded { Varies::UNKNOWN } else { Varies::default() };
                    self.varies.insert(local, self.of(expr) | guard);
                }
                _ if self.is_listed(place) && !is_count(expr) => {}
                _ => self.store(review, place),
            }
        }
        if let Some(subscripts) = subscripts(expr) {
            self.access(expr, false);
            return subscripts.into_iter().for_each(|subscript| self.walk(review, subscript));
        }
        let before = (self.guarded, self.conditional);
        match &expr.kind {
            Kind::Let { pattern, value: Some(value), .. } | Kind::Matches(pattern, value) => {
                self.bind(pattern, self.of(value));
                self.define(review, pattern, Some(value));
                let mut lists = std::mem::take(&mut self.lists);
                lists.define(pattern, value, &|it| self.of(it).data);
                self.lists = lists;
            }
            Kind::Borrow(place, true) => self.lend(review, place),
            Kind::Call { method, args, .. }
                if method.is_none_or(|it| it.may(&[Effect::Picks, Effect::Sweeps])) =>
            {
                args.first().into_iter().for_each(|receiver| self.lend(review, receiver))
            }
            Kind::For { role, pattern, head, .. } => {
                let mut own = Varies::default();
                if let Role::Parallel = role {
                    if self.levels.is_empty() {
                        self.lists.walk(review.unit, pattern, head);
                    }
                    own.levels = 1 << self.levels.len();
                    self.levels.push(level(pattern, head));
                    self.conditional |= self.of(head).at_all();
                } else {
                    let varies = self.of(head).at_all();
                    self.guarded |= varies;
                    self.conditional |= varies || !matches!(head.kind, Kind::Range { .. });
                }
                self.bind_items(pattern, head, own);
                self.define(review, pattern, None);
            }
            Kind::Closure(parameters, _) => {
                parameters.iter().for_each(|parameter| self.bind(parameter, Varies::UNKNOWN));
                (self.guarded, self.conditional) = (true, true);
            }
            Kind::Match(value, arms) => {
                arms.iter().for_each(|arm| self.bind(&arm.pattern, self.of(value)));
                let mut guards = arms.iter().filter_map(|arm| arm.guard.as_ref());
                self.guarded |= guards.any(|guard| self.of(guard).levels != 0);
            }
            _ => {}
        }
        let branches = matches!(
            expr.kind,
            Kind::If(_)
                | Kind::Match(..)
                | Kind::While(..)
                | Kind::Let { diverge: Some(_), .. }
                | Kind::Binary(Binary::And | Binary::Or, ..)
        );
        for (at, child) in expr.children().into_iter().enumerate() {
            if at > 0 || stores.is_empty() {
                self.walk(review, child);
            }
            if at == 0 && branches {
                // A condition on data lets no launch prove anything that it could not without.
                self.guarded |= self.of(child).levels != 0;
                self.conditional = true;
            }
        }
        let jumps = |part: &Expr| {
            matches!(part.kind, Kind::Continue(_) | Kind::Break(..) | Kind::Assert { .. })
        };
        if !expr.any(&jumps) {
            (self.guarded, self.conditional) = before;
        }
    }

    /// Whether a list that the loop walks chooses the place.
    fn is_listed(&self, place: &Expr) -> bool {
        let is_data = |expr: &Expr| self.of(expr).data;
        let mut subscripts = subscripts(place).into_iter().flatten();
        subscripts.any(|it| is_data(it) && self.lists.holds_item(it, &is_data))
    }

    fn store(&mut self, review: &mut Review, place: &'a Expr) {
        let Some(subscripts) = subscripts(place) else { return };
        let name = review.name(place);
        if is_claimed(review, &name) {
            return;
        }
        let varies =
            subscripts.iter().fold(Varies::default(), |all, subscript| all | self.of(subscript));
        let count = |at: usize| self.levels[at].count;
        let missed = |at: usize| varies.levels & 1 << at == 0;
        let single = (0..self.levels.len()).all(|at| count(at).is_some_and(|count| count <= 1));
        let repeats = (0..self.levels.len()).any(|at| {
            let period = if missed(at) { Some(1) } else { self.period(&subscripts, at) };
            count(at).zip(period).is_some_and(|(count, period)| count > period)
        });
        let problem = format!("iterations of this loop can store to the same element of `{name}`");
        if single || self.guarded && !varies.data {
            return;
        }
        if varies.levels == 0 && varies.data {
            let help = format!(
                "add `atomic({name})` for an update; if the subscript never repeats a value, loop over its list, as in `for &at in &list`, or add `unsafe(independent({name}))`"
            );
            review.report(place, problem, help);
        } else if varies.levels == 0 || repeats && !varies.data && !self.conditional {
            let help = format!(
                "add `atomic({name})` or a `reduction`, or make the subscript depend on every parallel index"
            );
            review.report(place, problem, help);
        } else {
            self.access(place, true);
        }
    }

    /// Whether a factor can differ between two iterations of the loop at `level`.
    fn moves(&self, factor: &Factor, level: usize) -> bool {
        let varies = factor.local().and_then(|local| self.varies.get(&local));
        varies.is_some_and(|varies| varies.data || varies.levels & 1 << level != 0)
    }

    /// The iterations of `level` after which the likes of `a[i % 4]` and `a[i / 2]` must repeat.
    fn period(&self, subscripts: &[&Expr], level: usize) -> Option<i128> {
        let forms = subscripts.iter().map(|subscript| Polynomial::of(subscript, &self.values));
        let forms: Vec<_> = forms.collect::<Option<_>>()?;
        let mut moving =
            forms.iter().flat_map(|it| it.factors()).filter(|it| self.moves(it, level));
        let only = moving.next().filter(|it| it.local() == self.levels[level].index)?;
        match *only {
            _ if moving.any(|other| other != only) => None,
            Factor::Remainder(_, modulus) => Some(modulus),
            Factor::Quotient(_, 2..) => Some(2),
            _ => None,
        }
    }

    /// Finds the likes of `a[i] = a[i - 1]`.
    fn shifted_copies(&self, review: &mut Review) {
        for (at, store) in self.certain.iter().enumerate().filter(|(_, access)| access.store) {
            let mut near =
                self.certain[at.saturating_sub(NEIGHBOURS)..].iter().take(2 * NEIGHBOURS);
            if let Some(other) = near.find(|other| self.meet(store, other)) {
                let name = review.name(store.place);
                let verb = if other.store { "writes" } else { "reads" };
                let problem = format!(
                    "one iteration of this loop writes an element of `{name}` that another {verb}"
                );
                review.report(
                    store.place,
                    problem,
                    "write to a second array, or offload a loop that does not carry the dependence",
                );
            }
        }
    }

    /// Whether `other` lies in what `store` writes a few iterations of one parallel loop away.
    fn meet(&self, store: &Access, other: &Access) -> bool {
        if store.capture != other.capture
            || store.steps.len() > other.steps.len()
            || store.steps == other.steps
        {
            return false;
        }
        let mut pairs = Vec::new();
        for steps in store.steps.iter().zip(&other.steps) {
            match steps {
                (Step::Subscript(first), Step::Subscript(second)) => pairs.push((first, second)),
                (first, second) if first == second => {}
                _ => return false,
            }
        }
        self.levels.iter().enumerate().any(|(at, level)| {
            let Some(index) = level.index else { return false };
            let mut factors = pairs.iter().flat_map(|(first, _)| first.factors());
            let reach = level.count.unwrap_or(3).max(0).unsigned_abs();
            factors.all(|factor| *factor == Factor::Local(index) || !self.moves(factor, at))
                && shift(&pairs, index).is_some_and(|by| (1..reach).contains(&by.unsigned_abs()))
        })
    }
}

fn level(pattern: &Pat, head: &Expr) -> Level {
    let Kind::Range { start: Some(start), end: Some(end), inclusive } = &head.kind else {
        return Level { index: None, count: None };
    };
    Level {
        index: if let Pat::Bind(index, ..) = pattern { Some(*index) } else { None },
        count: match (&start.kind, &end.kind) {
            (Kind::Integer(start, _), Kind::Integer(end, _)) => {
                Some(end.saturating_sub(*start).saturating_add((*inclusive).into()))
            }
            _ => None,
        },
    }
}
