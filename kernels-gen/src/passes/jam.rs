//! Runs several independent steps of a loop a statement at a time, for the passes that share or batch them.
//!
//! The CUDA compiler moves no load above a check or a store, so in the usual order each step would
//! wait for memory by itself. Here the loads of all steps are issued before any is used.

use crate::{
    ir::{Binary, Reduce},
    program::{Expr, For, Label, Op, Origin, Program, Stmt, VarId, any_stmt, flow, rewrite},
    target::PACK_BYTES,
    types::Ty,
};
use std::collections::{HashMap, HashSet};

/// A step with a larger variable leaves no registers for another.
const MAX_VARIABLE_BYTES: usize = 64;

/// The steps that a thread takes at once.
pub(super) struct Steps {
    pub(super) count: u32,
    /// The variable that numbers them, a `u32`.
    pub(super) step: VarId,
    /// The loop's label, which `continue` names.
    pub(super) label: Label,
    /// Whether a step exists. None does if the first does not.
    pub(super) exists: Expr,
    /// The `let`s that tell a step from the others. For one that does not exist, they give what they do for the first.
    pub(super) indices: Vec<Stmt>,
}

/// What a statement waits for, or holds up.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// It loads, or only computes.
    Load,
    Check,
    Effect,
}

/// Declares, for each term, room in shared memory for `len` steps of each of a block's `groups`.
/// Returns each term with the room of `group`.
pub(super) fn room_for_terms(
    program: &mut Program,
    terms: &[VarId],
    [groups, len]: [u32; 2],
    group: &Expr,
) -> Vec<(Expr, Expr)> {
    let each = terms.iter().map(|&term| {
        let declared = program.vars[term].clone();
        // The padding puts the rows of a warp's groups in different banks.
        let padded = len as usize + (PACK_BYTES as usize).div_ceil(declared.ty.size().max(1));
        let row = Ty::Array(declared.ty.into(), padded);
        let room = program.add_var(&declared.name, Ty::Array(row.into(), groups as usize), true);
        program.vars[room].origin = Origin::Shared;
        program.nest.setup.push(Stmt::Let(room, None));
        (program.var(term), program.var(room).element(group))
    });
    each.collect()
}

/// Has a block use the terms of the step at `slot`.
pub(super) fn use_terms(block: &mut [Stmt], rooms: &[(Expr, Expr)], slot: &Expr) {
    let pairs: Vec<_> =
        rooms.iter().map(|(term, room)| (term.clone(), room.element(slot))).collect();
    rewrite(block, &|expr| expr.substitute(&pairs));
}

/// The outermost values in memory that evaluating `expr` surely loads.
fn sure_loads(expr: &Expr) -> Vec<&Expr> {
    let is_lazy = matches!(expr.op, Op::Select | Op::Binary(Binary::And | Binary::Or));
    match expr.access() {
        Some(_) => vec![expr],
        None => expr
            .args
            .iter()
            .take(if is_lazy { 1 } else { usize::MAX })
            .flat_map(sure_loads)
            .collect(),
    }
}

/// Whether the effects only change variables, and can wait until the other statements have run.
fn can_defer_effects(staged: &[(Stage, Stmt)]) -> bool {
    let (mut read, mut changed) = (HashSet::new(), HashSet::new());
    staged.iter().all(|(stage, stmt)| {
        let whole = std::slice::from_ref(stmt);
        if *stage != Stage::Effect {
            return flow::used(whole).is_disjoint(&changed)
                && flow::carried(whole).iter().all(|var| !read.contains(var));
        }
        read.extend(flow::used(whole));
        changed.extend(flow::carried(whole));
        !any_stmt(whole, &|it| it.stores() || matches!(it, Stmt::Push(..) | Stmt::Check(..)))
    })
}

impl Steps {
    /// In a gather such as `values[k] * x[columns[k]]`, loads `values[k]` together with `columns[k]`.
    ///
    /// Unless that load has a condition, the compiler moves it back behind the check of the column.
    fn load_with_subscripts(&self, program: &mut Program, staged: &mut Vec<(Stage, Stmt)>) {
        let Some(last) = staged.iter().rposition(|it| it.0 != Stage::Effect) else { return };
        let [.., (_, Stmt::Check(_, holds, _)), (Stage::Load, _), (Stage::Check, _), (_, term)] =
            &mut staged[..=last]
        else {
            return;
        };
        let (Stmt::Let(_, Some(value)) | Stmt::Assign(_, value)) = term else { return };
        let is_checked = |load: &Expr| {
            let Op::Load(access) = &load.op else { return false };
            let array = &program.arrays[access.array];
            let ([at], [len]) = (load.subscripts_and_strides().0, &array.extents[..]) else {
                return false;
            };
            !array.written && at.stable && at.below(&program.var(*len)) == *holds
        };
        // A step that does not exist gets a zero, which no operation on floats can fail for.
        if !matches!((&value.op, &value.ty), (Op::Binary(_), Ty::Scalar(it)) if it.is_float()) {
            return;
        }
        let Some(at) = value.args.iter().position(is_checked) else { return };
        let mut args = value.args.clone();
        let (var, early) = program.fresh(&program.name_after(&args[at], "in"), args[at].ty.clone());
        let load = std::mem::replace(&mut args[at], early);
        *value = value.with_args(args);
        let value = self.exists.select(&load, &Expr::zero(load.ty.clone()));
        staged.insert(last - 2, (Stage::Load, Stmt::Let(var, Some(value))));
    }

    fn each(&self, body: Vec<Stmt>) -> Stmt {
        For::new(self.label, self.step, [0, self.count].map(Expr::u32), body)
            .unrolled(self.count)
            .into()
    }

    /// Gives each variable that these statements declare an element for each step, in them and in `users`.
    fn spread(
        &self,
        program: &mut Program,
        block: &mut Vec<Stmt>,
        users: &mut [Stmt],
        out: &mut Vec<Stmt>,
    ) {
        let (mut elements, needed) = (HashMap::new(), flow::used(users));
        block.retain_mut(|stmt| {
            let Stmt::Let(var, value) = stmt else { return true };
            if !needed.contains(var) {
                return true;
            }
            let declared = program.vars[*var].clone();
            let own = program
                .bind_array(out, &declared.name, &declared.ty, self.count)
                .element(&program.var(self.step));
            elements.insert(*var, own.clone());
            value.take().map(|value| *stmt = Stmt::Assign(own, value)).is_some()
        });
        for block in [&mut block[..], users] {
            rewrite(block, &|expr| expr.replace(&|part| elements.get(&part.as_var()?).cloned()));
        }
    }

    /// The stage of each statement, if a step that does not exist can repeat the first without its effects.
    fn stages(program: &mut Program, body: &[Stmt], terms: &[VarId]) -> Option<Vec<(Stage, Stmt)>> {
        let outer: HashSet<VarId> =
            flow::carried(body).into_iter().filter(|var| !terms.contains(var)).collect();
        let is_effect = |stmt: &Stmt| {
            stmt.stores()
                || matches!(stmt, Stmt::Push(..))
                || flow::defined(stmt).is_some_and(|var| outer.contains(&var))
        };
        let is_large = |stmt: &Stmt| match stmt {
            Stmt::Let(var, _) => program.vars[*var].ty.size() > MAX_VARIABLE_BYTES,
            other => matches!(other, Stmt::Atomic { old: Some(_), .. }),
        };
        (flow::exits(body).is_empty() && !any_stmt(body, &is_large)).then_some(())?;
        let mut staged = Vec::new();
        for mut stmt in body.iter().cloned() {
            let whole = std::slice::from_ref(&stmt);
            if !any_stmt(whole, &is_effect) {
                flow::used(whole).is_disjoint(&outer).then_some(())?;
                if let Stmt::Check(_, holds, _) = &stmt {
                    let (mut lets, mut pairs) = (Vec::new(), Vec::new());
                    for load in sure_loads(holds) {
                        pairs.push((
                            load.clone(),
                            program.bind(&mut lets, &program.name_after(load, "in"), load.clone()),
                        ));
                    }
                    stmt.exprs_mut().into_iter().for_each(|expr| *expr = expr.substitute(&pairs));
                    staged.extend(lets.into_iter().map(|it| (Stage::Load, it)));
                }
                let whole = std::slice::from_ref(&stmt);
                let checks = any_stmt(whole, &|it| matches!(it, Stmt::Check(..)));
                staged.push((if checks { Stage::Check } else { Stage::Load }, stmt));
                continue;
            }
            flow::carried(whole)
                .iter()
                .all(|var| outer.contains(var) || terms.contains(var))
                .then_some(())?;
            if let Stmt::Assign(_, value) | Stmt::Atomic { value, .. } = &mut stmt {
                let is_free = |part: &Expr| part.loads() && !flow::mentions(part, &outer);
                let operand = match (&value.op, &value.args[..]) {
                    _ if is_free(value) => Some(value.clone()),
                    (Op::Binary(op), [_, second]) if Reduce::of_update(*op).is_some() => {
                        Some(second.clone()).filter(is_free)
                    }
                    _ => None,
                };
                if let Some(operand) = operand.filter(|it| it.ty.size() <= MAX_VARIABLE_BYTES) {
                    let (var, loaded) = program.fresh("loaded", operand.ty.clone());
                    *value = value.substitute(&[(operand.clone(), loaded)]);
                    staged.push((Stage::Load, Stmt::Let(var, Some(operand))));
                }
            }
            staged.push((Stage::Effect, stmt));
        }
        if can_defer_effects(&staged) {
            staged.sort_by_key(|it| it.0 == Stage::Effect);
        }
        Some(staged)
    }

    /// Whether the loads of several steps can be issued together, though the steps depend on each other.
    /// A step must then have all its effects before the next has any.
    pub(super) fn can_overlap_in_order(program: &mut Program, body: &[Stmt]) -> bool {
        Self::stages(program, body, &[])
            .is_some_and(|staged| staged.is_sorted_by_key(|it| it.0 == Stage::Effect))
    }

    /// The statements that run `body` for each step that exists. It may assign `terms` even for one that does not.
    pub(super) fn run(
        mut self,
        program: &mut Program,
        body: &[Stmt],
        terms: &[VarId],
    ) -> Vec<Stmt> {
        let mut staged = Self::stages(program, body, terms).filter(|_| self.count > 1);
        staged.iter_mut().for_each(|staged| self.load_with_subscripts(program, staged));
        let (mut out, is_staged) = (Vec::new(), staged.is_some());
        let staged =
            staged.unwrap_or_else(|| vec![(Stage::Load, Stmt::when(self.exists.clone(), body))]);
        let runs = staged.chunk_by(|a, b| a.0 == b.0 && a.0 != Stage::Check);
        let lengths: Vec<usize> = runs.map(<[_]>::len).collect();
        let each = staged.into_iter().map(|(stage, stmt)| match stage {
            Stage::Effect if self.exists.constant().is_none() => {
                Stmt::when(self.exists.clone(), [stmt])
            }
            _ => stmt,
        });
        let (mut rest, mut indices): (Vec<Stmt>, _) =
            (each.collect(), std::mem::take(&mut self.indices));
        self.spread(program, &mut indices, &mut rest, &mut out);
        out.push(self.each(indices));
        let mut loops = Vec::new();
        for len in lengths {
            let mut own = rest.drain(..len).collect();
            self.spread(program, &mut own, &mut rest, &mut loops);
            let [Stmt::Check(_, holds, _)] = &own[..] else {
                loops.push(self.each(own));
                continue;
            };
            // Behind a branch for each step, the compiler would load for each only once the last has passed.
            let all = program.bind_mut(&mut loops, "all_hold", Expr::bool(true));
            loops.push(self.each(vec![Stmt::set(&all, all.binary(Binary::BitAnd, holds))]));
            loops.push(Stmt::when(all.negated(), [self.each(own)]));
        }
        let has_first = self.exists.substitute(&[(program.var(self.step), Expr::u32(0))]);
        if is_staged && self.exists.constant().is_none() {
            out.push(Stmt::when(has_first, loops))
        } else {
            out.extend(loops)
        }
        out
    }
}
