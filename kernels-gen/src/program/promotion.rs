//! Keeps an element that an inner loop updates, as in `y[i] += ..`, in a variable while that runs.
//!
//! The loop is then a recurrence like any other, which threads can share or take many points through.
//! The element is loaded even if no step reaches it, so the schedule must see that it lies in the footprint.

use super::{Expr, For, Home, Op, Program, Stmt, any_stmt, each_stmt, flow, rewrite};
use crate::{builtins::Intrinsic, ir::Binary, types::Ty};

/// A larger element would not stay in registers.
const MAX_BYTES: usize = 128;
/// The CUDA compiler writes out a loop of so many steps, and then needs no help.
const UNROLLED_STEPS: i128 = 8;

/// Collects the places in memory that an expression names, each with all its projections.
fn places<'a>(expr: &'a Expr, found: &mut Vec<&'a Expr>) {
    let mut part = expr;
    found.extend(expr.access().map(|_| expr));
    while expr.access().is_some() && part.is_projection() {
        part.args[1..].iter().for_each(|arg| places(arg, found));
        part = &part.args[0];
    }
    part.args.iter().for_each(|arg| places(arg, found));
}

/// A place, and each that it is a part of.
fn ancestors(place: &Expr) -> impl Iterator<Item = &Expr> {
    std::iter::successors(Some(place), |it| it.is_projection().then(|| &it.args[0]))
}

/// Whether each step assigns to just this place, if it ends at all.
fn surely_assigns(it: &For, place: &Expr) -> bool {
    let mut reached = it.body.chunks(1).take_while(|stmt| flow::exits(stmt).is_empty());
    reached.any(|stmt| matches!(&stmt[0], Stmt::Assign(own, _) if own == place))
}

/// A place whose subscripts within its element are in range, whether or not any step has checked them.
fn clamped(place: &Expr) -> Expr {
    match (&place.op, &place.args[..]) {
        (Op::Element, [whole, at]) if let Ty::Array(_, len) = &whole.ty => {
            let last = at.constant_like(len.saturating_sub(1) as u64);
            clamped(whole).element(&at.binary(Binary::Min, &last))
        }
        (Op::Field(_), [whole]) => place.with_args(vec![clamped(whole)]),
        _ => place.clone(),
    }
}

impl Program {
    /// The places that a loop stores to and never moves, if it also reads one of them.
    fn promotable(&self, it: &For) -> Vec<Expr> {
        let (mut all, mut stored, mut own) = (Vec::new(), Vec::new(), flow::declared(&it.body));
        own.insert(it.var);
        each_stmt(&it.body, &mut |stmt| {
            if !matches!(stmt, Stmt::Lend(..)) {
                stmt.exprs().into_iter().for_each(|expr| places(expr, &mut all));
                stored.extend(stmt.target().filter(|_| stmt.stores()));
            }
        });
        let is_fixed = |part: &Expr| {
            let subscripts = &part.args[usize::from(part.is_projection())..];
            matches!(part.op, Op::Load(_) | Op::Field(_) | Op::Element)
                && subscripts.iter().all(|it| it.stable && !flow::mentions(it, &own))
        };
        let (mut found, mut is_read) = (Vec::<Expr>::new(), false);
        for (place, access) in stored.iter().filter_map(|it| Some((it, it.access()?))) {
            let is_alike = |other: &&&Expr| other.access() == Some(access);
            let is_atomic = |stmt: &Stmt| matches!(stmt, Stmt::Atomic { place, .. } if place.access() == Some(access));
            if self.arrays[access.array].home != Home::Captured
                || found.iter().any(|it| it.access() == Some(access))
                || any_stmt(&it.body, &is_atomic)
            {
                continue;
            }
            let holds_all = |whole: &&Expr| {
                ancestors(whole).all(is_fixed)
                    && all.iter().filter(is_alike).all(|it| ancestors(it).any(|it| it == *whole))
            };
            let is_odd = |ty: &Ty| matches!(ty, Ty::Enum(_) | Ty::Complex(_));
            let suits = |whole: &&Expr| {
                (1..=MAX_BYTES).contains(&whole.ty.size())
                    && (surely_assigns(it, whole) || !whole.ty.any(&is_odd))
            };
            let Some(whole) = ancestors(place).find(holds_all).filter(suits) else { continue };
            is_read |= all.iter().filter(is_alike).count() > stored.iter().filter(is_alike).count();
            found.push(whole.clone());
        }
        let runs_to_its_end = flow::exits(&it.body).iter().all(|exit| exit.0 == it.label);
        if is_read && runs_to_its_end { found } else { Vec::new() }
    }

    fn exists(&self, place: &Expr) -> Expr {
        let extents = place.access().map_or(&[][..], |it| &self.arrays[it.array].extents);
        let each = place.root().subscripts_and_strides().0.iter().zip(extents);
        each.fold(Expr::bool(true), |all, (at, &len)| all.and(&at.below(&self.var(len))))
    }

    /// Has a loop use a variable for `place`. Adds its load to `before`, and returns its store.
    fn promote(&mut self, it: &mut For, place: &Expr, before: &mut Vec<Stmt>) -> Vec<Stmt> {
        let (name, is_sure) = (self.name_after(place, "held"), surely_assigns(it, place));
        let mut first = clamped(place);
        if !is_sure {
            first = self.bind(before, &self.name_after(place, "first"), first);
        }
        let held = self.bind_mut(before, &name, first.clone());
        flow::retain(&mut it.body, &mut |stmt| !matches!(stmt, Stmt::Lend(..)));
        rewrite(&mut it.body, &|expr| expr.replace(&|part| (part == place).then(|| held.clone())));
        if is_sure {
            return vec![Stmt::when(it.start.below(&it.end), [Stmt::set(place, held)])];
        }
        // A number that no step has reached may be another iteration's.
        let bits = |number: Expr| match number.scalar() {
            it if it.is_float() => {
                Expr::call(Intrinsic::ToBits, vec![number], Ty::Scalar(it.unsigned()))
            }
            _ => number,
        };
        self.each_number(&place.ty, &|number| {
            let has_changed = bits(number(&held)).binary(Binary::Ne, &bits(number(&first)));
            vec![Stmt::when(has_changed, [Stmt::Assign(number(place), number(&held))])]
        })
    }

    fn promote_in(&mut self, block: &mut Vec<Stmt>, check: Option<usize>) -> bool {
        let mut has_any = false;
        for mut stmt in std::mem::take(block) {
            let mut stores = Vec::new();
            if let Stmt::For(it) = &mut stmt
                && it.start.stable
                && it.end.stable
                && it.steps().constant().is_none_or(|steps| steps > UNROLLED_STEPS)
            {
                for place in self.promotable(it) {
                    block.extend(check.map(|id| Stmt::Check(id, self.exists(&place), Vec::new())));
                    stores.extend(self.promote(it, &place, block));
                }
            }
            for inner in stmt.blocks_mut() {
                has_any |= self.promote_in(inner, check);
            }
            has_any |= !stores.is_empty();
            block.push(stmt);
            block.extend(stores);
        }
        has_any
    }

    /// Promotes all elements that it can, and says whether there are any. With a `check`, that says of each
    /// that it lies in its array.
    pub(crate) fn promote_elements(&mut self, check: Option<usize>) -> bool {
        let mut has_any = false;
        self.edit_body(|program, body| has_any = program.promote_in(body, check));
        has_any
    }
}
