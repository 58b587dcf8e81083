//! Splits an inner loop into what its steps can do side by side, and what each hands to the next.
//!
//! In `sum += a[j] * x[j]`, threads can compute the products together, and they are then added in
//! order. The same holds for any recurrence in variables whose operands do not depend on it.

use super::extremes::{self, Extreme};
use crate::{
    ir::{Binary, Reduce},
    program::{Expr, For, Home, Op, Program, Stmt, VarId, any_stmt, each_stmt, flow, rewrite},
};
use std::collections::{HashMap, HashSet};

/// The most bytes that one step hands to the serial part.
const MAX_TERM_BYTES: usize = 64;
/// The longest loop inside a step that is written out, so that each of its steps has terms of its own.
const MAX_UNROLLED: i128 = 8;

/// One step of a loop, in three parts. The first and the last name no variable that steps share.
#[derive(Default)]
pub(crate) struct Split {
    /// Does all that needs no earlier step, and assigns the terms.
    pub(crate) parallel: Vec<Stmt>,
    /// Reads the terms, and no memory.
    pub(crate) serial: Vec<Stmt>,
    /// Stores what the serial part has left in terms.
    pub(crate) stores: Vec<Stmt>,
    /// Variables that nothing declares. Each step needs its own.
    pub(crate) terms: Vec<VarId>,
    /// The variables of which each thread can keep a share. The parallel part updates them.
    pub(crate) reduced: Vec<(Reduce, VarId)>,
    /// Those of which each thread keeps the best that it has seen, likewise.
    pub(crate) extremes: Vec<Extreme>,
}

/// For each variable that a block only updates, as in `var = var + term`, the reduction that this makes.
fn reductions_in(block: &[Stmt]) -> HashMap<VarId, Option<Reduce>> {
    let mut found = HashMap::new();
    each_stmt(block, &mut |stmt| {
        let mut others = stmt.exprs();
        if let Stmt::Assign(place, value) = stmt
            && let (Some(var), Op::Binary(op)) = (place.as_var(), &value.op)
            && let Some(own) = value.args.iter().position(|arg| arg == place)
            && (own == 0 || *op != Binary::Sub)
        {
            let op = Reduce::of_update(*op);
            let known = found.entry(var).or_insert(op);
            *known = known.filter(|_| *known == op);
            others = vec![&value.args[1 - own]];
        }
        for expr in others {
            expr.each(&mut |part| found.extend(part.as_var().map(|var| (var, None))));
        }
    });
    found
}

/// The accumulators of the parallel loops that any thread can update at any time, with the same result.
pub(crate) fn free_accumulators(program: &Program) -> Vec<VarId> {
    let updates = reductions_in(&program.nest.body);
    let free = program.reductions.iter().enumerate().filter(|&(at, it)| {
        updates.get(&it.accumulator) == Some(&Some(it.op))
            && !program.is_selected(at)
            && (program.fast_math || !program.is_ordered(it))
    });
    free.map(|(_, it)| it.accumulator).collect()
}

struct Splitter<'a> {
    program: &'a mut Program,
    /// The variables whose values depend on earlier steps.
    serial: HashSet<VarId>,
    /// Those that the body declares.
    own: HashSet<VarId>,
    /// What the terms in scope hold.
    known: Vec<(Expr, Expr)>,
    split: Split,
    /// How many conditions or blocks are around the current statement.
    depth: usize,
}

impl Splitter<'_> {
    fn new_term(&mut self, value: &Expr) -> Expr {
        let name = match value.as_var() {
            Some(var) => format!("{}_terms", self.program.vars[var].name),
            None => "terms".into(),
        };
        let var = self.program.add_var(&name, value.ty.clone(), true);
        self.split.terms.push(var);
        self.program.var(var)
    }

    /// `expr` as the serial part has it. Unless it is `surely` evaluated, nothing in it is loaded early.
    fn operand(&mut self, expr: &Expr, surely: bool, out: &mut Vec<Stmt>) -> Option<Expr> {
        if !flow::mentions(expr, &self.serial) {
            if let Some((_, term)) = self.known.iter().find(|it| it.0 == *expr) {
                return Some(term.clone());
            }
            let is_at_hand = !expr.loads() && !flow::mentions(expr, &self.own);
            if is_at_hand && (!surely || expr.size <= 2 || expr.is_place()) {
                return Some(expr.clone());
            }
            if surely || expr.as_var().is_some() {
                let term = self.new_term(expr);
                out.push(Stmt::set(&term, expr.clone()));
                return Some(self.known.push_mut((expr.clone(), term)).1.clone());
            }
        }
        let is_lazy = matches!(expr.op, Op::Select | Op::Binary(Binary::And | Binary::Or));
        match expr.op {
            Op::Load(_) => None,
            _ if expr.args.is_empty() => Some(expr.clone()),
            _ => {
                let args = expr.args.iter().enumerate();
                let args =
                    args.map(|(at, arg)| self.operand(arg, surely && (at == 0 || !is_lazy), out));
                Some(expr.with_args(args.collect::<Option<_>>()?))
            }
        }
    }

    fn is_serial(&self, stmt: &Stmt) -> bool {
        flow::uses(stmt, &self.serial)
            || flow::defined(stmt).is_some_and(|it| self.serial.contains(&it))
    }

    /// A statement that runs wholly in the serial part.
    fn serial(&mut self, mut stmt: Stmt, surely: bool, out: &mut Vec<Stmt>) -> Option<Stmt> {
        if stmt.stores() || matches!(stmt, Stmt::Atomic { .. } | Stmt::Push(..) | Stmt::Loop(..)) {
            return None;
        }
        for expr in stmt.exprs_mut() {
            *expr = self.operand(expr, surely, out)?;
        }
        for inner in stmt.blocks_mut() {
            let each = std::mem::take(inner).into_iter().map(|it| self.serial(it, false, out));
            *inner = each.collect::<Option<_>>()?;
        }
        Some(stmt)
    }

    /// Has the serial part leave what it would store in a term, and the last part store that.
    fn store(&mut self, place: &Expr, value: &Expr, out: &mut [Vec<Stmt>; 2]) -> Option<()> {
        let Op::Load(_) = place.op else { return None };
        (self.depth == 0 && !flow::mentions(place, &self.serial)).then_some(())?;
        let args =
            place.args.iter().map(|arg| match arg.loads() || flow::mentions(arg, &self.own) {
                true => self.operand(arg, true, &mut out[0]),
                false => Some(arg.clone()),
            });
        let place = place.with_args(args.collect::<Option<_>>()?);
        let (value, result) = (self.operand(value, true, &mut out[0])?, self.new_term(value));
        out[1].push(Stmt::set(&result, value));
        self.split.stores.push(Stmt::Assign(place, result));
        Some(())
    }

    /// Forgets the terms whose expressions a statement of the parallel part may change.
    fn forget(&mut self, stmt: &Stmt) {
        each_stmt(std::slice::from_ref(stmt), &mut |stmt| {
            let Some(changed) = stmt.target().map(Expr::root) else { return };
            let is_changed = |part: &Expr| part.op == changed.op;
            self.known.retain(|(value, _)| !value.any(&is_changed));
        });
    }

    /// The parallel and the serial part of a block inside a statement.
    fn inner(&mut self, block: &[Stmt]) -> Option<[Vec<Stmt>; 2]> {
        let before = self.known.clone();
        self.depth += 1;
        let parts = self.block(block);
        self.depth -= 1;
        self.known.retain(|it| before.contains(it));
        parts
    }

    fn block(&mut self, block: &[Stmt]) -> Option<[Vec<Stmt>; 2]> {
        let mut out: [Vec<Stmt>; 2] = Default::default();
        for stmt in block {
            let whole = std::slice::from_ref(stmt);
            let leaves = !flow::exits(whole).is_empty();
            let is_deferred = |part: &Expr| {
                part.access().is_some()
                    && self.split.stores.iter().any(|it| it.exprs()[0].access() == part.access())
            };
            if any_stmt(whole, &|it| it.exprs().iter().any(|expr| expr.any(&is_deferred))) {
                return None;
            }
            match stmt {
                Stmt::Assign(place, value) if stmt.stores() && self.is_serial(stmt) => {
                    self.store(place, value, &mut out)?
                }
                _ if self.is_serial(stmt) => {
                    let serial =
                        self.serial(stmt.clone(), true, &mut out[0]).filter(|_| !leaves)?;
                    out[1].push(serial);
                }
                _ if !leaves && !any_stmt(whole, &|it| self.is_serial(it)) => {
                    self.forget(stmt);
                    out[0].push(stmt.clone());
                }
                Stmt::If(holds, then, otherwise) => {
                    let holds = self.program.bind(&mut out[0], "holds", holds.clone());
                    self.own.extend(holds.as_var());
                    let term = self.operand(&holds, true, &mut out[0])?;
                    let ([a, b], [c, d]) = (self.inner(then)?, self.inner(otherwise)?);
                    out[0].push(Stmt::If(holds, a, c));
                    out[1].push(Stmt::If(term, b, d));
                }
                Stmt::Block(label, body) => {
                    let parts = out.iter_mut().zip(self.inner(body)?);
                    parts.for_each(|(out, part)| out.push(Stmt::Block(*label, part)));
                }
                Stmt::For(it) if flow::exits(&it.body).is_empty() => {
                    let (start, end) = (it.start.constant()?, it.end.constant()?);
                    for step in (end - start <= MAX_UNROLLED).then_some(start..end)? {
                        let (mut body, pair) = (
                            it.body.clone(),
                            (self.program.var(it.var), it.start.constant_like(step)),
                        );
                        rewrite(&mut body, &|expr| expr.substitute(std::slice::from_ref(&pair)));
                        let parts = out.iter_mut().zip(self.inner(&body)?);
                        parts.for_each(|(out, part)| out.push(Stmt::Block(it.label, part)));
                    }
                }
                Stmt::Break(_) | Stmt::Continue(_) => {
                    out.iter_mut().for_each(|it| it.push(stmt.clone()))
                }
                _ => return None,
            }
        }
        Some(out)
    }
}

/// Splits a loop whose steps touch no element that another writes, if that can be done.
///
/// The accumulators `free` stay in the parallel part. If it `may_regroup`, so do the variables that
/// it only reduces, where the order cannot show or the user has allowed it, and its extremes.
pub(crate) fn split(
    program: &mut Program,
    it: &For,
    free: &[VarId],
    may_regroup: bool,
) -> Option<Split> {
    if let Some(reduced) = &it.vector {
        return Some(Split {
            parallel: it.body.clone(),
            reduced: reduced.clone(),
            ..Split::default()
        });
    }
    let is_private = |place: &Expr| {
        place.access().is_some_and(|it| matches!(program.arrays[it.array].home, Home::Scratch(_)))
    };
    let is_ordered = flow::keeps_order(&it.body)
        || any_stmt(&it.body, &|stmt| stmt.target().is_some_and(is_private));
    let exits = flow::exits(&it.body);
    if exits.iter().any(|&exit| exit != (it.label, false)) || is_ordered {
        return None;
    }
    let (mut carried, updates) = (flow::carried(&it.body), reductions_in(&it.body));
    carried.retain(|var| !free.contains(var));
    let is_local = |var: &VarId| program.reductions.iter().all(|it| it.accumulator != *var);
    let (mut reduced, mut candidates) = (Vec::new(), carried.clone());
    candidates.retain(|var| {
        let is_exact =
            program.vars[*var].ty.scalar().is_some_and(|it| !it.is_float() || program.fast_math);
        let may_move = may_regroup && is_local(var);
        let op = updates.get(var).copied().flatten().filter(|_| may_move && is_exact);
        reduced.extend(op.map(|op| (op, *var)));
        may_move && op.is_none()
    });
    let (extremes, body) = extremes::find(program, it, &candidates);
    let members = extremes.iter().flat_map(|it| it.members.iter().chain([&it.position]));
    let shares: Vec<_> = reduced.iter().map(|it| it.1).chain(members.copied()).collect();
    carried.retain(|var| !shares.contains(var));
    if carried.is_empty() {
        return Some(Split { parallel: body, reduced, extremes, ..Split::default() });
    }
    let serial = flow::dependents([&body].into_iter(), carried.into_iter().collect());
    // A share that the serial part updates would be counted by every thread.
    if shares.iter().chain(free).any(|var| serial.contains(var)) {
        return if may_regroup || !free.is_empty() { split(program, it, &[], false) } else { None };
    }
    let own = flow::declared(&body);
    let mut splitter =
        Splitter { program, serial, own, known: Vec::new(), split: Split::default(), depth: 0 };
    let [parallel, mut serial] = splitter.block(&body)?;
    flow::retain(&mut serial, &mut |_| true);
    let split = Split { parallel, serial, reduced, extremes, ..splitter.split };
    (split.term_bytes(program) <= MAX_TERM_BYTES && (exits.is_empty() || split.stores.is_empty()))
        .then_some(split)
}

impl Split {
    /// The bytes of one step's terms.
    pub(crate) fn term_bytes(&self, program: &Program) -> usize {
        self.terms.iter().map(|&var| program.vars[var].ty.size()).sum()
    }
}
