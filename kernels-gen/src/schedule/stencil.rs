//! A stencil's body in a straight line, with each address as a polynomial.
//!
//! The polynomials tell, for any sizes, which loads of neighbouring points are of one element.

use super::{Assumptions, stages::certain_loads};
use crate::{
    ir::{Binary, Unary},
    program::{Expr, For, Home, Op, Program, Stmt, VarId, any_stmt, flow, rewrite},
    types::Ty,
};
use std::collections::{BTreeMap, HashMap, HashSet};

/// The most nodes of an integer that is written out where it is used, and the most terms of an address.
const MAX_NODES: usize = 96;
const MAX_TERMS: usize = 64;

/// A sum of products of [`Stencil::atoms`], each with its factor. It wraps as an offset does.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Polynomial(pub(crate) BTreeMap<Vec<usize>, i64>);

impl Polynomial {
    pub(crate) fn number(value: i64) -> Self {
        Self::of([(Vec::new(), value)])
    }

    fn of(terms: impl IntoIterator<Item = (Vec<usize>, i64)>) -> Self {
        let mut sum = BTreeMap::<_, i64>::new();
        for (mut atoms, factor) in terms {
            atoms.sort_unstable();
            let all = sum.entry(atoms).or_default();
            *all = all.wrapping_add(factor);
        }
        sum.retain(|_, factor| *factor != 0);
        Self(sum)
    }

    pub(crate) fn plus(&self, other: &Self) -> Self {
        Self::of(self.0.clone().into_iter().chain(other.0.clone()))
    }

    fn times(&self, other: &Self) -> Self {
        Self::of(self.0.iter().flat_map(|(a, x)| {
            other.0.iter().map(move |(b, y)| ([&a[..], &b[..]].concat(), x.wrapping_mul(*y)))
        }))
    }

    pub(crate) fn constant_term(&self) -> i64 {
        self.0.get(&[][..]).copied().unwrap_or(0)
    }

    /// What it grows by when an atom grows by 1, if it is linear in that.
    fn slope(&self, atom: usize) -> Option<Self> {
        let terms = self.0.iter().filter(|it| it.0.contains(&atom)).map(|(atoms, &factor)| {
            let others: Vec<usize> = atoms.iter().copied().filter(|&it| it != atom).collect();
            (others.len() + 1 == atoms.len()).then_some((others, factor))
        });
        terms.collect::<Option<Vec<_>>>().map(Self::of)
    }
}

/// An access that every iteration makes, and that moves by one element along the fastest loop.
pub(crate) struct Tap {
    /// Its subscripts name nothing that the body declares.
    pub(crate) place: Expr,
    pub(crate) offset: Polynomial,
    /// What each iteration of the slowest loop adds to the offset.
    pub(crate) slope: Polynomial,
}

pub(crate) struct Stencil {
    /// The body, after the heads' `let`s. It loads from no array that it has stored to.
    pub(crate) body: Vec<Stmt>,
    pub(crate) loads: Vec<Tap>,
    /// One for each statement of the body that stores, in order.
    pub(crate) stores: Vec<Tap>,
    /// The counters of the fastest and the slowest loop, and then what does not change with them.
    pub(crate) atoms: Vec<Expr>,
    /// The bytes of an offset. Two that agree in these are of one element.
    offset_bytes: usize,
}

struct Flattener<'a> {
    program: &'a mut Program,
    steps: &'a dyn Fn(&For) -> u64,
    values: HashMap<VarId, Expr>,
    out: Vec<Stmt>,
}

impl Flattener<'_> {
    fn value(&self, expr: &Expr) -> Expr {
        expr.replace(&|part| self.values.get(&part.as_var()?).cloned())
    }

    /// Has the uses of an integer that follows from the counters name its value. Says whether it is one.
    fn inline(&mut self, stmt: &Stmt) -> bool {
        let Stmt::Let(var, Some(value)) = stmt else { return false };
        let (value, declared) = (self.value(value), &self.program.vars[*var]);
        let is_index = matches!(value.ty, Ty::Scalar(it) if it.is_integer())
            && value.ty == declared.ty
            && !declared.mutable
            && self.program.arrays.iter().all(|it| it.pointer != Some(*var))
            && value.stable
            && !value.loads()
            && value.size <= MAX_NODES;
        self.values.extend(is_index.then_some((*var, value)));
        is_index
    }

    fn block(&mut self, block: &[Stmt]) {
        for stmt in block {
            match stmt {
                _ if self.inline(stmt) => {}
                Stmt::For(it) if !flow::jumps(&it.body) => {
                    for step in 0..(self.steps)(it) {
                        let value = self.value(&it.start).plus(&it.start.constant_like(step));
                        self.block(&[Stmt::Let(it.var, Some(value))]);
                        self.block(&it.body);
                    }
                }
                Stmt::Let(var, value) => {
                    let value = value.as_ref().map(|it| self.value(it));
                    let copy = self.program.vars.len();
                    self.program.vars.push(self.program.vars[*var].clone());
                    self.values.insert(*var, self.program.var(copy));
                    self.out.push(Stmt::Let(copy, value));
                }
                other => {
                    let mut own = [other.clone()];
                    rewrite(&mut own, &|expr| self.value(expr));
                    self.out.extend(own);
                }
            }
        }
    }
}

impl Stencil {
    /// The stencil along `levels`, the fastest and the slowest loop. Its inner loops always make `steps`.
    pub(crate) fn of(
        program: &mut Program,
        levels: [usize; 2],
        Assumptions { unit_strides, narrow, .. }: &Assumptions,
        steps: &dyn Fn(&For) -> u64,
    ) -> Option<Self> {
        let nest = program.nest.clone();
        let values = unit_strides.iter().map(|&it| (it, program.var(it).like(1.0))).collect();
        let mut flattener = Flattener { program, steps, values, out: Vec::new() };
        nest.setup.iter().for_each(|stmt| _ = flattener.inline(stmt));
        nest.levels.iter().for_each(|level| flattener.block(&level.inside));
        flattener.block(&nest.body);
        let body = flattener.out;
        let atoms = levels.map(|level| program.var(nest.levels[level].counter)).into();
        let ((loads, stores), offset_bytes) = (Default::default(), if *narrow { 4 } else { 8 });
        let mut stencil = Self { body: Vec::new(), loads, stores, atoms, offset_bytes };
        let (own, mut stored) = (flow::declared(&body), HashSet::new());
        for stmt in &body {
            let is_stale = |part: &Expr| part.access().is_some_and(|it| stored.contains(&it.array));
            let (whole, read) = (std::slice::from_ref(stmt), usize::from(stmt.stores()));
            let is_unfit = |inner: &Stmt| {
                matches!(inner, Stmt::For(_))
                    || inner.exprs()[read..].iter().any(|it| it.any(&is_stale))
            };
            if any_stmt(whole, &is_unfit)
                || stmt.blocks().iter().any(|inner| any_stmt(inner, &Stmt::stores))
            {
                return None;
            }
            for expr in &stmt.exprs()[read..] {
                certain_loads(expr, &mut |load| {
                    if stencil.loads.iter().all(|it| it.place != *load) {
                        let tap = stencil.tap(program, load, &own);
                        stencil.loads.extend(tap);
                    }
                });
            }
            if let Some(place) = stmt.target().filter(|_| stmt.stores()) {
                let tap = stencil.tap(program, place, &own)?;
                stencil.stores.push(tap);
                stored.insert(place.access()?.array);
            }
        }
        Some(Self { body, ..stencil })
    }

    fn tap(&mut self, program: &Program, place: &Expr, own: &HashSet<VarId>) -> Option<Tap> {
        let Op::Load(access) = place.op else { return None };
        (program.arrays[access.array].home == Home::Captured
            && matches!(place.ty, Ty::Scalar(_) | Ty::Complex(_))
            && place.args.iter().all(|it| it.stable && !it.loads())
            && !flow::mentions(place, own))
        .then_some(())?;
        let (mut offset, (subscripts, strides)) =
            (Polynomial::default(), place.subscripts_and_strides());
        for (subscript, stride) in subscripts.iter().zip(strides) {
            offset = offset.plus(&self.polynomial(subscript)?.times(&self.polynomial(stride)?));
        }
        (offset.slope(0)? == Polynomial::number(1)).then_some(())?;
        Some(Tap { place: place.clone(), slope: offset.slope(1)?, offset })
    }

    /// An integer's value in the bytes of an offset, unless it follows the two counters in another way.
    fn polynomial(&mut self, expr: &Expr) -> Option<Polynomial> {
        let is_integer = |it: &Expr| {
            matches!(it.ty, Ty::Scalar(scalar) if scalar.is_integer()) && it.ty.size() <= 8
        };
        let is_exact = is_integer(expr) && expr.args.iter().all(is_integer);
        let (minus, mut arg) =
            (Polynomial::number(-1), |at: usize| self.polynomial(&expr.args[at]));
        let exact = match expr.op {
            _ if !is_exact => None,
            Op::Const(value) => Some(Polynomial::number(value as i64)),
            Op::Cast => Some(arg(0)?),
            Op::Unary(Unary::Neg) => Some(arg(0)?.times(&minus)),
            Op::Binary(Binary::Add) => Some(arg(0)?.plus(&arg(1)?)),
            Op::Binary(Binary::Sub) => Some(arg(0)?.plus(&arg(1)?.times(&minus))),
            Op::Binary(Binary::Mul) => Some(arg(0)?.times(&arg(1)?)),
            _ => None,
        };
        match exact {
            Some(it) if expr.ty.size() >= self.offset_bytes => {
                return (it.0.len() <= MAX_TERMS).then_some(it);
            }
            // A narrower type wraps sooner, which only a constant shows.
            Some(it) if it.0.keys().all(Vec::is_empty) => {
                let value = expr.scalar().wrap(it.constant_term().into());
                return Some(Polynomial::number(value as i64));
            }
            _ => {}
        }
        let known = self.atoms.iter().position(|it| it == expr);
        if known.is_none() {
            (!expr.any(&|part| self.atoms[..2].contains(part))).then_some(())?;
            self.atoms.push(expr.clone());
        }
        Some(Polynomial::of([(vec![known.unwrap_or(self.atoms.len() - 1)], 1)]))
    }
}
