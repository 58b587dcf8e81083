//! Stores that certainly race, or that no launch could prove apart.
//!
//! This errs towards acceptance: whatever passes here is still proved at launch.

use super::{Review, alike, assigned};
use crate::ir::{Binary, Expr, Kind, Local, Pat, Role};
use std::collections::HashMap;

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

struct Access<'a> {
    place: &'a Expr,
    subscripts: Vec<&'a Expr>,
    store: bool,
}

#[derive(Default)]
struct Search<'a> {
    varies: HashMap<Local, Varies>,
    levels: Vec<Level>,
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

/// The subscripts of a place in a capture, outermost first.
fn subscripts(place: &Expr) -> Option<Vec<&Expr>> {
    match &place.kind {
        Kind::Capture(_) => Some(Vec::new()),
        Kind::Field(base, _) | Kind::Deref(base) => subscripts(base),
        Kind::Index(parts) => {
            let mut all = subscripts(&parts[0])?;
            match &parts[1].kind {
                Kind::Array(each) | Kind::Tuple(each) => all.extend(each),
                _ => all.push(&parts[1]),
            }
            Some(all)
        }
        _ => None,
    }
}

/// `index + offset` taken apart.
fn shifted(subscript: &Expr) -> Option<(Local, i128)> {
    match &subscript.kind {
        Kind::Local(index) => Some((*index, 0)),
        Kind::Binary(op @ (Binary::Add | Binary::Sub), parts, _) => {
            let (Kind::Integer(by, _), (index, offset)) = (&parts[1].kind, shifted(&parts[0])?)
            else {
                return None;
            };
            Some((
                index,
                if *op == Binary::Add {
                    offset.checked_add(*by)?
                } else {
                    offset.checked_sub(*by)?
                },
            ))
        }
        _ => None,
    }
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
            (Kind::Call { name, args, .. }, Some(items)) if name == "enumerate" => {
                self.bind(&items[0], own);
                self.bind_items(&items[1], &args[0], own);
            }
            (Kind::Call { name, args, .. }, Some(items)) if name == "zip" => {
                items.iter().zip(args).for_each(|(item, side)| self.bind_items(item, side, own));
            }
            (Kind::Call { name, args, .. }, _)
                if ["iter", "copied", "cloned"].contains(&name.as_str()) && !args.is_empty() =>
            {
                if name == "iter" {
                    self.bind(pattern, data | self.of(head))
                } else {
                    self.bind_items(pattern, &args[0], own)
                }
            }
            // Where a range starts at a value from data, so do its items.
            (Kind::Range { start: Some(start), .. }, _) if self.of(start).data => {
                self.bind(pattern, self.of(start))
            }
            _ => self.bind(pattern, own | self.of(head)),
        }
    }

    fn walk(&mut self, review: &mut Review, expr: &'a Expr) {
        let stores = assigned(expr);
        for &place in &stores {
            match place.root().kind {
                Kind::Local(local) => {
                    let guard =
                        Varies { levels: if self.guarded { u32::MAX } else { 0 }, data: false };
                    let varies = self.of(expr) | guard;
                    self.varies.insert(local, varies);
                }
                _ => self.store(review, place),
            }
        }
        let before = (self.guarded, self.conditional);
        match &expr.kind {
            Kind::Index(_) if !self.conditional => {
                self.certain.extend(subscripts(expr).map(|subscripts| Access {
                    place: expr,
                    subscripts,
                    store: false,
                }));
            }
            Kind::Let { pattern, value: Some(value), .. } | Kind::Matches(pattern, value) => {
                self.bind(pattern, self.of(value))
            }
            Kind::For { role, pattern, head, .. } => {
                let mut own = Varies::default();
                if let Role::Parallel = role {
                    own.levels = 1 << self.levels.len();
                    self.levels.push(level(pattern, head));
                } else {
                    self.guarded |= self.of(head).at_all();
                    self.conditional = true;
                }
                self.bind_items(pattern, head, own);
            }
            Kind::Closure(parameters, _) => {
                parameters.iter().for_each(|parameter| {
                    self.bind(parameter, Varies { levels: u32::MAX, data: false })
                });
                (self.guarded, self.conditional) = (true, true);
            }
            Kind::Match(value, arms) => {
                arms.iter().for_each(|arm| self.bind(&arm.pattern, self.of(value)))
            }
            _ => {}
        }
        let branches = matches!(
            expr.kind,
            Kind::If(_)
                | Kind::Match(..)
                | Kind::While(..)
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

    fn store(&mut self, review: &mut Review, place: &'a Expr) {
        let Some(subscripts) = subscripts(place).filter(|subscripts| !subscripts.is_empty()) else {
            return;
        };
        let name = review.name(place);
        if is_claimed(review, &name) {
            return;
        }
        let varies =
            subscripts.iter().fold(Varies::default(), |all, subscript| all | self.of(subscript));
        let count = |at: usize| self.levels[at].count;
        let missed = |at: usize| varies.levels & 1 << at == 0;
        let single = (0..self.levels.len()).all(|at| count(at).is_some_and(|count| count <= 1));
        let repeats =
            (0..self.levels.len()).any(|at| missed(at) && count(at).is_some_and(|count| count > 1));
        let problem = format!("iterations of this loop can store to the same element of `{name}`");
        if single || self.guarded && !varies.data {
            return;
        }
        if varies.levels == 0 && varies.data {
            let help = format!(
                "add `atomic({name})` for an update, or `unsafe(independent({name}))` if the subscript never repeats a value"
            );
            review.report(place, problem, help);
        } else if varies.levels == 0 || repeats && !varies.data && !self.conditional {
            let help = format!(
                "add `atomic({name})` or a `reduction`, or make the subscript depend on every parallel index"
            );
            review.report(place, problem, help);
        } else if !self.conditional {
            self.certain.push(Access { place, subscripts, store: true });
        }
    }

    /// Finds the likes of `a[i] = a[i - 1]`.
    fn shifted_copies(&self, review: &mut Review) {
        for store in self.certain.iter().filter(|access| access.store) {
            let name = review.name(store.place);
            let collides = |other: &&Access| {
                other.subscripts.len() == store.subscripts.len()
                    && review.name(other.place) == name
                    && self.meet(store, other)
            };
            if let Some(other) = self.certain.iter().find(collides) {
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

    /// Whether two accesses differ only by a small shift of one parallel index.
    fn meet(&self, first: &Access, second: &Access) -> bool {
        let pairs = first.subscripts.iter().zip(&second.subscripts);
        let differing: Vec<_> = pairs.filter(|(a, b)| !alike(a, b)).collect();
        let [(a, b)] = differing[..] else { return false };
        let (Some((index, here)), Some((other, there))) = (shifted(a), shifted(b)) else {
            return false;
        };
        let mentions = |subscript: &&&Expr| {
            subscript.any(&|part| matches!(part.kind, Kind::Local(local) if local == index))
        };
        let reach = |level: &Level| {
            level.count.unwrap_or(3) > here.abs_diff(there).min(i128::MAX as u128) as i128
        };
        index == other
            && here != there
            && first.subscripts.iter().filter(mentions).count() == 1
            && self.levels.iter().any(|level| level.index == Some(index) && reach(level))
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
