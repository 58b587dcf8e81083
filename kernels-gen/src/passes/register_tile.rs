//! Takes a tile of iterations through the inner loops together, as in a matrix product.
//!
//! Each step of an inner loop then loads one row's and one column's operands for all points.

use crate::{
    program::{Expr, For, Program, Stmt, VarId, any_stmt, flow, rewrite},
    schedule::{Variant, register_tiles::varying},
    target::WARP,
    types::Ty,
};
use std::collections::HashSet;

pub(super) struct Together<'a> {
    pub(super) program: &'a mut Program,
    pub(super) varying: HashSet<VarId>,
    pub(super) points: usize,
    pub(super) point: VarId,
    /// What declares the indices of one point.
    pub(super) indices: Vec<Stmt>,
    /// Whether a point is an iteration. One that is not repeats another's work, without its stores.
    pub(super) inside: Expr,
}

impl Together<'_> {
    fn each_point(&mut self, mut run: Vec<Stmt>) -> Stmt {
        flow::retain(&mut run, &mut |stmt| {
            if stmt.stores() {
                *stmt = Stmt::If(self.inside.clone(), vec![stmt.clone()], Vec::new());
            }
            true
        });
        let (body, points) = (flow::with_lets(&self.indices, run), self.points);
        let all =
            For::new(self.program.fresh_label(), self.point, [0, points].map(Expr::usize), body);
        all.unrolled(points as u32).into()
    }

    /// Declares an array for each variable of the first `len` statements that the later ones use.
    fn spread(&mut self, block: &mut [Stmt], len: usize, out: &mut Vec<Stmt>) {
        for at in 0..len {
            let Stmt::Let(var, value) = block[at].clone() else { continue };
            let only = HashSet::from([var]);
            if !any_stmt(&block[len..], &|stmt| flow::uses(stmt, &only)) {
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
    pub(super) fn block(&mut self, mut block: Vec<Stmt>) -> Vec<Stmt> {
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
pub(super) fn load_before_stores(program: &mut Program) {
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

/// Makes the body that of a whole tile, of which the counters name the first point.
pub(crate) fn register_tile(program: &mut Program, variant: &Variant) {
    let Some(tile) = &variant.schedule.register_tile else { return };
    load_before_stores(program);
    let varying = varying(program, tile.levels);
    let point = program.add_var("point", Ty::USIZE, false);
    let [across, down] = tile.points.map(|points| points as usize);
    let (at, width) = (program.var(point), across as u32);
    let offsets = [at.modulo(width).times_by(WARP), at.over(width)];
    let (mut firsts, mut indices, mut inside) = (Vec::new(), Vec::new(), Expr::bool(true));
    let sides = tile.levels.into_iter().zip(offsets).zip(tile.points);
    for ((level, offset), _) in sides.filter(|it| it.1 > 1) {
        let level = program.nest.levels[level].clone();
        let name = program.vars[level.counter].name.clone();
        let [first, own] =
            ["first", "own"].map(|it| program.add_var(&format!("{it}_{name}"), Ty::USIZE, false));
        firsts.push(Stmt::Let(first, Some(program.var(level.counter))));
        indices.push(Stmt::Let(own, Some(program.var(first).plus(&offset))));
        let in_range = program.var(own).below(&level.count);
        let counter = in_range.select(&program.var(own), &program.var(first));
        indices.push(Stmt::Let(level.counter, Some(counter)));
        inside = inside.and(&in_range);
    }
    let header = program.nest.levels.iter().flat_map(|level| &level.inside);
    let differs = |stmt: &&Stmt| flow::defined(stmt).is_some_and(|var| varying.contains(&var));
    indices.extend(header.filter(differs).cloned());
    let body = std::mem::take(&mut program.nest.body);
    let body =
        Together { program, varying, points: across * down, point, indices, inside }.block(body);
    program.nest.body = [firsts, body].concat();
}
