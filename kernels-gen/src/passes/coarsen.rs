//! Gives each thread several points: all their loads first, and at an edge one point at a time.

use super::{combine_shares::restart, effects::silence_checks};
use crate::{
    ir::Binary,
    program::{
        Expr, For, Label, Primitive, Program, Reduction, Stmt, VarId, flow::with_lets, rewrite,
    },
    schedule::{Coarsen, Mapping, Stages, Variant, take_first_checks},
    types::{Scalar, Ty},
};

struct Points<'a> {
    program: &'a mut Program,
    how: &'a Coarsen,
    label: Label,
    /// The loop's counter, and that of the thread's first point.
    counter: VarId,
    first: Expr,
    point: VarId,
    /// The heads of all loops.
    heads: Vec<Stmt>,
}

impl Points<'_> {
    fn point(&self) -> Expr {
        self.program.var(self.point)
    }

    /// A loop over the points, which `continue` of the nest goes on with.
    fn each(&self, body: Vec<Stmt>) -> For {
        let counter = self.first.plus(&self.point().cast(self.first.scalar())).cast(Scalar::Usize);
        let body = [vec![Stmt::Let(self.counter, Some(counter))], body].concat();
        For::new(self.label, self.point, [0, self.how.points].map(Expr::u32), body)
            .unrolled(self.how.points)
    }

    fn is_packed(&self, access: &Expr) -> bool {
        access.access().is_some_and(|access| self.how.packs.contains(&access.id))
    }

    /// Declares the registers that hold each access's elements. Returns each access with its point's register.
    fn registers(
        &mut self,
        accesses: Vec<&Expr>,
        role: &str,
        out: &mut Vec<Stmt>,
    ) -> Vec<(Expr, Expr)> {
        let each = accesses.into_iter().map(|access| {
            let name = self.program.name_after(access, role);
            (
                access.clone(),
                self.program
                    .bind_array(out, &name, &access.ty, self.how.points)
                    .element(&self.point()),
            )
        });
        each.collect()
    }

    /// Statements that move packs, at the address of the first point.
    fn at_first_point(&mut self, body: &[Stmt], moves: Vec<Stmt>) -> Option<Stmt> {
        let counter = Stmt::Let(self.counter, Some(self.first.cast(Scalar::Usize)));
        moves.first()?;
        let moves = with_lets([&counter].into_iter().chain(&self.heads).chain(body), moves);
        Some(Stmt::Block(self.program.fresh_label(), moves))
    }

    /// The body for points that are all in range. If they can fail a check, it counts `inside` down to zero unless one does.
    fn all_inside(&mut self, body: &[Stmt], inside: &Expr) -> (Vec<Stmt>, bool) {
        let (stages, mut out) = (Stages::of_points(self.program, body), Vec::new());
        // The compiler itself moves the loads of an array that nothing writes, and shares those that repeat.
        let is_written = |load: &Expr| {
            load.access().is_some_and(|access| self.program.arrays[access.array].written)
        };
        let loads =
            stages.loads.iter().filter(|load| self.is_packed(load) || is_written(load)).collect();
        let stores = stages.stores.iter().filter(|store| self.is_packed(store)).collect();
        let (loads, stores) =
            (self.registers(loads, "in", &mut out), self.registers(stores, "out", &mut out));

        let (packed, single): (Vec<_>, Vec<_>) =
            loads.iter().partition(|(load, _)| self.is_packed(load));
        let packed = packed.into_iter().map(|(load, to)| {
            Stmt::set(to.root(), Primitive::LoadPack.of([load.clone()], to.root().ty.clone()))
        });
        out.extend(self.at_first_point(body, packed.collect()));
        if !single.is_empty() {
            let single = single.into_iter().map(|(load, to)| Stmt::set(to, load.clone()));
            out.push(self.each(with_lets(self.heads.iter().chain(body), single.collect())).into());
        }

        let mut work = stages.with_loads(self.program, body, &loads);
        let mut checks = take_first_checks(&mut work);
        for (store, register) in &stores {
            let is_own = |stmt: &Stmt| matches!(stmt, Stmt::Assign(place, _) if place == store);
            let Some(last) = work.iter().rposition(is_own) else { continue };
            *work[last].exprs_mut()[0] = register.clone();
            let held = [(store.clone(), register.clone())];
            rewrite(&mut work[last + 1..], &|expr| expr.substitute(&held));
        }
        let mut finish = vec![self.each(with_lets(&self.heads, work)).into()];
        let stores = stores
            .iter()
            .map(|(store, from)| Primitive::StorePack.run([store.clone(), from.root().clone()]));
        finish.extend(self.at_first_point(body, stores.collect()));
        if checks.is_empty() {
            return ([out, finish].concat(), false);
        }
        silence_checks(&mut checks, self.label);
        checks.push(Stmt::set(inside, inside.minus(&Expr::u32(1))));
        out.push(Stmt::Comment(
            "If any point fails a check, the loop at the end runs them all, and reports it.".into(),
        ));
        out.push(self.each(with_lets(&self.heads, checks)).into());
        out.push(Stmt::when(inside.is(0), finish));
        (out, true)
    }

    /// Gives each point a term of its own in a reduction. Returns what then combines them in pairs.
    fn separate_terms(
        &mut self,
        reduction: &Reduction,
        body: &mut [Stmt],
        out: &mut Vec<Stmt>,
    ) -> Vec<Stmt> {
        let (total, name) = (
            self.program.var(reduction.accumulator),
            &self.program.vars[reduction.accumulator].name,
        );
        let terms =
            self.program.bind_array(out, &format!("{name}_terms"), &total.ty, self.how.points);
        out.extend(restart(self.program, reduction, &terms));
        let own = [(total.clone(), terms.element(&self.point()))];
        rewrite(body, &|expr| expr.substitute(&own));
        self.program.each_number(&total.ty, &|number| {
            let mut level: Vec<Expr> =
                (0..self.how.points).map(|at| number(&terms.element(&Expr::u32(at)))).collect();
            while level.len() > 1 {
                level = level
                    .chunks(2)
                    .map(|pair| Primitive::Combine(reduction.op).on([&pair[0], &pair[1]]))
                    .collect();
            }
            vec![Stmt::Assign(number(&total), level.remove(0))]
        })
    }
}

pub(crate) fn coarsen(program: &mut Program, variant: &Variant) {
    let Some(how) = &variant.schedule.coarsen else { return };
    let heads = program.nest.take_heads(program.nest.levels.len(), &program.vars);
    let (counter, label) = (program.nest.levels[how.level].counter, program.nest.label);
    // With a peel the sum must wrap. Elsewhere that would hide which loads the points share.
    let scalar =
        if how.level == variant.schedule.order[0] { variant.index_type() } else { Scalar::Usize };
    let (first_var, first) =
        program.fresh(&format!("first_{}", program.vars[counter].name), Ty::Scalar(scalar));
    program.nest.levels[how.level].counter = first_var;
    let point = program.add_var("point", Ty::Scalar(Scalar::U32), false);
    let is_tree = matches!(variant.schedule.mapping, Mapping::Tree { .. });
    let ordered: Vec<_> =
        program.reductions.iter().filter(|it| is_tree && program.is_ordered(it)).cloned().collect();

    program.edit_body(|program, out| {
        let (mut body, mut points) =
            (std::mem::take(out), Points { program, how, label, counter, first, point, heads });
        let combined: Vec<_> =
            ordered.iter().flat_map(|it| points.separate_terms(it, &mut body, out)).collect();
        let inside = points.program.bind_mut(out, "inside", Expr::u32(0));
        let counted = Stmt::set(&inside, inside.plus(&Expr::u32(1)));
        out.push(points.each([points.heads.clone(), vec![counted]].concat()).into());
        let (whole, may_fail) = points.all_inside(&body, &inside);
        // Terms stay in registers only if every subscript of theirs is a constant.
        let edge = points.each([points.heads.clone(), body].concat()).unrolled(if is_tree {
            how.points
        } else {
            1
        });
        let edge = Stmt::when(inside.binary(Binary::Gt, &Expr::u32(0)), [edge.into()]);
        match may_fail {
            true => out.extend([Stmt::when(inside.is(how.points), whole), edge]),
            false => out.push(Stmt::If(inside.is(how.points), whole, vec![edge])),
        }
        out.extend(combined);
    });
}
