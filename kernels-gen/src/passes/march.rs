//! Has each thread of a stencil march along the slowest loop, with a few neighbouring points.
//!
//! The points share their loads, in packs. What a step has loaded ahead stays in registers for the
//! later ones. At the end of a row, a thread loads only the packs of which a point that exists needs
//! an element. The rest of such a pack may lie outside the array, but a pack is aligned to its size,
//! so it is in the same page, and nothing uses it.

use crate::{
    ir::Binary,
    program::{Expr, For, Primitive, Program, Stmt, flow, rewrite},
    schedule::{
        March, Variant,
        stencil::{Polynomial, Stencil, Tap},
    },
    types::Ty,
};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// An element that a step needs.
struct Element<'a> {
    /// Its offset, from the counters of the thread's first point.
    offset: Polynomial,
    /// The loads that reach it, each with its point.
    users: Vec<(&'a Tap, u32)>,
    register: Expr,
}

impl Element<'_> {
    fn tap(&self) -> &Tap {
        self.users[0].0
    }
}

struct Marcher<'a> {
    how: &'a March,
    /// The counter of the fastest loop, and its value for the thread's first point.
    counter: Expr,
    first: Expr,
    /// For each point, whether it is an iteration.
    exists: Vec<Expr>,
    elements: Vec<Element<'a>>,
}

impl<'a> Marcher<'a> {
    fn at_point(&self, expr: &Expr, point: u32) -> Expr {
        expr.substitute(&[(self.counter.clone(), self.first.plus(&Expr::usize(point as usize)))])
    }

    fn find(&self, tap: &Tap, offset: &Polynomial) -> Option<usize> {
        let is_it =
            |it: &Element| it.tap().place.access() == tap.place.access() && it.offset == *offset;
        self.elements.iter().position(is_it)
    }

    /// Notes that a point makes a load, and returns its register.
    fn need(&mut self, program: &mut Program, user: (&'a Tap, u32), out: &mut Vec<Stmt>) -> Expr {
        let (place, offset) =
            (&user.0.place, user.0.offset.plus(&Polynomial::number(user.1.into())));
        let at = self.find(user.0, &offset).unwrap_or_else(|| {
            let name = program.name_after(place, "in");
            let register = program.bind_mut(out, &name, Expr::zero(place.ty.clone()));
            self.elements.push(Element { offset, users: Vec::new(), register });
            self.elements.len() - 1
        });
        self.elements[at].users.push(user);
        self.elements[at].register.clone()
    }

    /// The elements of the pack that holds this one, or just this one if the step needs no whole pack.
    fn pack(&self, at: usize) -> Vec<usize> {
        let (element, points) = (&self.elements[at], i64::from(self.how.points));
        let before =
            (element.offset.constant_term().wrapping_sub(self.how.peel.into())).rem_euclid(points);
        let member = |by: i64| element.offset.plus(&Polynomial::number(by - before));
        let members = (0..points).map(|by| self.find(element.tap(), &member(by)));
        members.collect::<Option<_>>().unwrap_or(vec![at])
    }

    /// The points of which one must exist for an element to be loaded.
    fn loaded_for(&self, at: usize) -> BTreeSet<u32> {
        let users = self.pack(at).into_iter().flat_map(|member| &self.elements[member].users);
        users.map(|it| it.1).collect()
    }

    /// The element whose register will hold what this one needs in the next step.
    fn ahead(&self, program: &Program, at: usize) -> Option<usize> {
        let (element, tap) = (&self.elements[at], self.elements[at].tap());
        let ahead = self.find(tap, &element.offset.plus(&tap.slope))?;
        let stays = !program.arrays[tap.place.access()?.array].written;
        (stays && self.loaded_for(ahead).is_superset(&self.loaded_for(at))).then_some(ahead)
    }

    fn starts_pack(&self, offset: &Polynomial) -> bool {
        let March { points, peel, .. } = *self.how;
        points > 1 && offset.constant_term().rem_euclid(points.into()) == peel.into()
    }

    fn place(&self, element: &Element) -> Expr {
        self.at_point(&element.tap().place, element.users[0].1)
    }

    /// Loads these elements: in packs, where they fill them.
    fn load(&self, program: &mut Program, wanted: &[usize]) -> Vec<Stmt> {
        let mut by_points = BTreeMap::<_, Vec<Stmt>>::new();
        for &at in wanted {
            let (out, members) = (by_points.entry(self.loaded_for(at)).or_default(), self.pack(at));
            let place = self.place(&self.elements[at]);
            if members.len() == 1 || !members.iter().all(|it| wanted.contains(it)) {
                out.push(Stmt::set(&self.elements[at].register, place));
            } else if members[0] == at {
                let (name, ty) = (program.name_after(&place, "pack"), place.ty.clone());
                let pack = Primitive::LoadPack.of([place], Ty::Array(ty.into(), members.len()));
                let pack = program.bind(out, &name, pack);
                out.extend(members.into_iter().enumerate().map(|(by, member)| {
                    Stmt::set(&self.elements[member].register, pack.element(&Expr::usize(by)))
                }));
            }
        }
        let each = by_points.into_iter().flat_map(|(points, loads)| {
            let exist = points.iter().map(|&point| &self.exists[point as usize]);
            let any = exist.fold(Expr::bool(false), |any, it| any.binary(Binary::Or, it));
            // A thread with no point at all has ended.
            if points.len() == self.exists.len() { loads } else { vec![Stmt::when(any, loads)] }
        });
        each.collect()
    }

    /// Hands each element that the next step needs again to its register there.
    fn advance(&self, program: &mut Program, carried: &[usize], out: &mut Vec<Stmt>) {
        let mut moves = Vec::new();
        for &at in carried {
            let Some(ahead) = self.ahead(program, at) else { continue };
            let value = program.bind(out, "ahead", self.elements[ahead].register.clone());
            moves.push(Stmt::set(&self.elements[at].register, value));
        }
        out.extend(moves);
    }

    fn store(&self, tap: &Tap, results: &Expr, is_whole: &Expr) -> Vec<Stmt> {
        let single = (0..self.how.points).map(|point| {
            let store =
                Stmt::Assign(self.at_point(&tap.place, point), results.element(&Expr::u32(point)));
            Stmt::when(self.exists[point as usize].clone(), [store])
        });
        if !self.starts_pack(&tap.offset) {
            return single.collect();
        }
        let pack = Primitive::StorePack.run([self.at_point(&tap.place, 0), results.clone()]);
        vec![Stmt::If(is_whole.clone(), vec![pack], single.collect())]
    }
}

pub(crate) fn march(program: &mut Program, variant: &Variant) {
    let Some(how) = &variant.schedule.march else { return };
    let stencil =
        Stencil::of(program, how.levels, &variant.assumptions, &|it| it.unroll.unwrap_or(0))
            .expect("the schedule has found a stencil");
    let counters = how.levels.map(|level| program.nest.levels[level].counter);
    let moving = flow::dependents(program.nest.blocks(), HashSet::from(counters));
    for level in &mut program.nest.levels {
        level.inside.retain(|stmt| flow::defined(stmt).is_none_or(|var| !moving.contains(&var)));
    }
    let [(across, width), (along, length)] = how.levels.map(|level| {
        let (var, position) = program.fresh("thread", Ty::USIZE);
        program.nest.levels[level].counter = var;
        (position, program.nest.take_count(level))
    });
    let mut out = Vec::new();
    let first = across.times_by(how.points).minus(&Expr::usize(how.peel as usize));
    let first = program.bind(&mut out, "first", first);
    let exists: Vec<Expr> = (0..how.points as usize)
        .map(|point| {
            program.bind(&mut out, "exists", first.plus(&Expr::usize(point)).below(&width))
        })
        .collect();
    let [is_whole, any] = [Binary::And, Binary::Or]
        .map(|op| exists[1..].iter().fold(exists[0].clone(), |all, it| all.binary(op, it)));
    let is_whole = program.bind(&mut out, "is_whole", is_whole);
    let start = program.bind(&mut out, "start", along.times_by(how.steps));
    out.push(Stmt::require(&any.and(&start.below(&length)), program.nest.label));
    let end = start.plus(&Expr::usize(how.steps as usize)).binary(Binary::Min, &length);
    let end = program.bind(&mut out, "end", end);

    let counter = program.var(counters[0]);
    let mut marcher = Marcher { how, counter, first, exists, elements: Vec::new() };
    let mut work = Vec::new();
    let results = stencil.stores.iter().map(|Tap { place, .. }| {
        program.bind_array(&mut work, &program.name_after(place, "out"), &place.ty, how.points)
    });
    let results: Vec<Expr> = results.collect();
    for point in 0..how.points {
        let mut body = stencil.body.clone();
        for (store, results) in body.iter_mut().filter(|it| it.stores()).zip(&results) {
            *store.exprs_mut()[0] = results.element(&Expr::u32(point));
        }
        let registers = stencil.loads.iter();
        let registers: Vec<_> = registers
            .map(|tap| (tap.place.clone(), marcher.need(program, (tap, point), &mut out)))
            .collect();
        rewrite(&mut body, &|expr| marcher.at_point(&expr.substitute(&registers), point));
        work.push(Stmt::when(marcher.exists[point as usize].clone(), body));
    }
    let (carried, fresh): (Vec<usize>, Vec<usize>) =
        (0..marcher.elements.len()).partition(|&at| marcher.ahead(program, at).is_some());
    let column =
        [vec![Stmt::Let(counters[1], Some(start.clone()))], marcher.load(program, &carried)];
    out.push(Stmt::Block(program.fresh_label(), column.concat()));

    let mut step = marcher.load(program, &fresh);
    step.extend(work);
    for (tap, results) in stencil.stores.iter().zip(&results) {
        step.extend(marcher.store(tap, results, &is_whole));
    }
    marcher.advance(program, &carried, &mut step);
    out.push(For::new(program.fresh_label(), counters[1], [start, end], step).unrolled(1).into());
    program.nest.body = out;
}
