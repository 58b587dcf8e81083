//! Takes a patch of iterations through the inner loops together, as in a matrix product.
//!
//! Each step of an inner loop then loads one row's and one column's operands for all points.

use super::{Patch, WARP, passes};
use crate::{
    ir::Binary,
    program::{Expr, For, Label, Op, Program, Stmt, VarId, any_stmt, each_stmt, rewrite},
    types::Ty,
};
use std::collections::HashSet;

/// The label of the loops over a patch's points, which nothing jumps to.
const POINTS: Label = Label::MAX / 2;

/// The variables that may differ between iterations that differ in these two loops.
fn varying(program: &Program, levels: [usize; 2]) -> HashSet<VarId> {
    let mut sources = HashSet::from(levels.map(|level| program.nest.levels[level].counter));
    each_stmt(&program.nest.body, &mut |stmt| match stmt {
        Stmt::Let(_, Some(value)) if !value.stable => sources.extend(passes::defined(stmt)),
        Stmt::Let(var, value) if value.is_none() || program.vars[*var].mutable => {
            sources.insert(*var);
        }
        _ => {}
    });
    passes::dependents(program.nest.blocks(), sources)
}

/// Collects the elements that a loop surely assigns to, if it and the loops in it make a step.
fn sure_stores(it: &For, places: &mut Vec<Expr>) {
    for stmt in &it.body {
        match stmt {
            Stmt::For(inner) => sure_stores(inner, places),
            Stmt::Assign(place, _) if matches!(place.op, Op::Load(_)) => places.push(place.clone()),
            _ => {}
        }
    }
}

/// Keeps an element that an inner loop updates, as in `c[[i, j]] += ..`, in a variable meanwhile.
///
/// Every inner loop must make a step, or the element may not exist.
pub(super) fn hold_updated_elements(program: &mut Program) {
    for stmt in std::mem::take(&mut program.nest.body) {
        let (mut places, mut own, mut stores) = (Vec::new(), HashSet::new(), Vec::new());
        if let Stmt::For(it) = &stmt {
            sure_stores(it, &mut places);
        }
        let mut whole = [stmt];
        each_stmt(&whole, &mut |inner| match inner {
            Stmt::For(it) => own.extend([it.var]),
            _ => own.extend(passes::defined(inner)),
        });
        for place in places {
            let is_other = |part: &Expr| {
                matches!(part.op, Op::Load(_)) && part.access() == place.access() && *part != place
            };
            let has_other = |inner: &Stmt| inner.exprs().iter().any(|it| it.any(&is_other));
            if !place.args.iter().all(|arg| arg.stable)
                || passes::mentions(&place, &own)
                || any_stmt(&whole, &has_other)
                || stores.iter().any(|store: &Stmt| store.target() == Some(&place))
            {
                continue;
            }
            let var = program.add_var(&program.name_after(&place, "held"), place.ty.clone(), true);
            let held = program.var(var);
            rewrite(&mut whole, &|it| it.replace(&|part| (*part == place).then(|| held.clone())));
            program.nest.body.push(Stmt::Let(var, Some(place.clone())));
            stores.push(Stmt::Assign(place, held));
        }
        program.nest.body.extend(whole.into_iter().chain(stores));
    }
}

/// Why the iterations of these two loops cannot take each step together, if they cannot.
pub(super) fn obstacle(program: &Program, levels: [usize; 2]) -> Option<&'static str> {
    let (nest, varying) = (&program.nest, varying(program, levels));
    let differs = |bound: &Expr| !bound.stable || passes::mentions(bound, &varying);
    let any_loop = |test: &dyn Fn(&For) -> bool| {
        any_stmt(&nest.body, &|stmt| matches!(stmt, Stmt::For(it) if test(it)))
    };
    let is_changed = |stmt: &Stmt| matches!(stmt, Stmt::Let(var, _) if program.vars[*var].mutable);
    let hides_a_loop = |stmt: &Stmt| {
        let is_loop = |stmt: &Stmt| matches!(stmt, Stmt::For(_));
        !is_loop(stmt) && stmt.blocks().iter().any(|inner| any_stmt(inner, &is_loop))
    };
    if nest.header().any(|block| any_stmt(block, &is_changed)) {
        Some("a variable of a loop's head is mutable")
    } else if any_stmt(&nest.body, &hides_a_loop) {
        Some("they run under a condition")
    } else if nest.guard.is_some() || nest.levels.iter().any(|level| differs(&level.count)) {
        Some("the nest is no box")
    } else if any_loop(&|it| differs(&it.start) || differs(&it.end)) {
        Some("their bounds differ")
    } else if any_stmt(&nest.body, &|stmt| matches!(stmt, Stmt::Check(..) | Stmt::Continue(_))) {
        Some("an iteration can end early")
    } else if any_loop(&|it| any_stmt(&it.body, &Stmt::stores)) {
        Some("they store to an array")
    } else {
        None
    }
}

struct Together<'a> {
    program: &'a mut Program,
    varying: HashSet<VarId>,
    points: usize,
    point: VarId,
    /// What declares the indices of one point.
    indices: Vec<Stmt>,
    /// Whether a point is an iteration. One that is not repeats another's work, without its stores.
    inside: Expr,
}

impl Together<'_> {
    fn each_point(&self, mut run: Vec<Stmt>) -> Stmt {
        passes::retain(&mut run, &mut |stmt| {
            if stmt.stores() {
                *stmt = Stmt::If(self.inside.clone(), vec![stmt.clone()], Vec::new());
            }
            true
        });
        let (mut indices, mut needed) = (self.indices.clone(), HashSet::new());
        each_stmt(&run, &mut |stmt| {
            stmt.exprs().into_iter().for_each(|expr| passes::add_vars(expr, &mut needed))
        });
        passes::keep_needed(&mut [&mut indices], &needed);
        Stmt::For(Box::new(For {
            label: POINTS,
            var: self.point,
            start: Expr::usize(0),
            end: Expr::usize(self.points),
            body: [indices, run].concat(),
            vector: None,
            unroll: Some(self.points as u64),
        }))
    }

    /// Declares an array for each variable of the first `len` statements that the later ones use.
    fn spread(&mut self, block: &mut [Stmt], len: usize, out: &mut Vec<Stmt>) {
        for at in 0..len {
            let Stmt::Let(var, value) = block[at].clone() else { continue };
            let only = HashSet::from([var]);
            if !any_stmt(&block[len..], &|stmt| passes::uses(stmt, &only)) {
                continue;
            }
            let own = self.program.vars[var].clone();
            let all = self.program.add_var(&own.name, Ty::Array(own.ty.into(), self.points), true);
            let element = self.program.var(all).element(&self.program.var(self.point));
            out.push(Stmt::Let(all, None));
            let first = value.unwrap_or_else(|| Expr::zero(element.ty.clone()));
            block[at] = Stmt::Assign(element.clone(), first);
            let with = |part: &Expr| (part.as_var() == Some(var)).then(|| element.clone());
            rewrite(block, &|expr| expr.replace(&with));
        }
    }

    /// The block for all points: its loops once, and what lies between them for each point.
    fn block(&mut self, mut block: Vec<Stmt>) -> Vec<Stmt> {
        let is_same =
            |stmt: &mut Stmt| matches!(stmt, Stmt::Let(var, _) if !self.varying.contains(var));
        let mut out: Vec<Stmt> = block.extract_if(.., is_same).collect();
        while !block.is_empty() {
            let ends =
                |at: usize| matches!(block[at], Stmt::For(_)) || at > 0 && block[at].stores();
            let len = (0..block.len()).take_while(|&at| !ends(at)).count();
            if len > 0 {
                self.spread(&mut block, len, &mut out);
                out.push(self.each_point(block.drain(..len).collect()));
            } else if let Stmt::For(mut it) = block.remove(0) {
                it.body = self.block(it.body);
                out.push(Stmt::For(it));
            }
        }
        out
    }
}

/// Gives what a store takes from memory a statement of its own, so that no point's load waits for
/// another's store.
fn load_before_stores(program: &mut Program) {
    for mut stmt in std::mem::take(&mut program.nest.body) {
        if let Stmt::Assign(place, value) = &mut stmt
            && place.access().is_some()
            && value.loads()
        {
            let var = program.add_var(&program.name_after(place, "new"), place.ty.clone(), false);
            let loaded = std::mem::replace(value, program.var(var));
            program.nest.body.push(Stmt::Let(var, Some(loaded)));
        }
        program.nest.body.push(stmt);
    }
}

/// Makes the body that of a whole patch, of which the counters name the first point.
pub(super) fn take_together(program: &mut Program, patch: &Patch) {
    hold_updated_elements(program);
    load_before_stores(program);
    let varying = varying(program, patch.levels);
    let point = program.add_var("point", Ty::USIZE, false);
    let [across, down] = patch.points.map(|points| points as usize);
    let (at, width) = (program.var(point), Expr::usize(across));
    let offsets = [
        at.binary(Binary::Rem, &width).times(&Expr::usize(WARP as usize)),
        at.binary(Binary::Div, &width),
    ];
    let (mut firsts, mut indices, mut inside) = (Vec::new(), Vec::new(), Expr::bool(true));
    for (level, offset) in patch.levels.into_iter().zip(offsets).skip(usize::from(across == 1)) {
        let level = program.nest.levels[level].clone();
        let name = program.vars[level.counter].name.clone();
        let [first, own] =
            ["first", "own"].map(|it| program.add_var(&format!("{it}_{name}"), Ty::USIZE, false));
        firsts.push(Stmt::Let(first, Some(program.var(level.counter))));
        indices.push(Stmt::Let(own, Some(program.var(first).plus(&offset))));
        let in_range = program.var(own).binary(Binary::Lt, &level.count);
        let counter = in_range.select(&program.var(own), &program.var(first));
        indices.push(Stmt::Let(level.counter, Some(counter)));
        inside = inside.and(&in_range);
    }
    let header = program.nest.levels.iter().flat_map(|level| &level.inside);
    let differs = |stmt: &&Stmt| passes::defined(stmt).is_some_and(|var| varying.contains(&var));
    indices.extend(header.filter(differs).cloned());
    let body = std::mem::take(&mut program.nest.body);
    let body =
        Together { program, varying, points: across * down, point, indices, inside }.block(body);
    program.nest.body = [firsts, body].concat();
}
