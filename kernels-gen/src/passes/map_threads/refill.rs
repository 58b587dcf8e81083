//! A thread whose iteration has ended takes the next of its warp's, while the others go on with theirs.
//!
//! The iteration is cut at its inner loop into a start, steps and an end. The warp makes steps until
//! enough of its threads are idle, and those then end their iterations and start others together.

use super::Mapper;
use crate::{
    builtins::Intrinsic,
    ir::Binary,
    passes::hoist::hoist,
    program::{Axis, Expr, For, Label, Primitive, Program, Stmt, VarId, any_stmt, flow},
    schedule::Refill,
    target::WARP,
    types::{Scalar, Ty},
};
use std::collections::HashSet;

/// The jumps out of the inner loop. The first is its own `break`.
type Exits = Vec<(Label, bool)>;

fn holds(block: &[Stmt], label: Label) -> bool {
    any_stmt(block, &|stmt| stmt.label() == Some(label))
}

fn jump((label, breaks): (Label, bool)) -> Stmt {
    if breaks { Stmt::Break(label) } else { Stmt::Continue(label) }
}

/// What runs of a block from the loop `label` on, with `instead` in its place. Also gives the loop.
fn end_of(
    block: &[Stmt],
    label: Label,
    instead: &dyn Fn(&Stmt) -> Vec<Stmt>,
) -> Option<(Vec<Stmt>, Stmt)> {
    let at = block.chunks(1).position(|stmt| holds(stmt, label))?;
    let (own, found) = match &block[at] {
        stmt if stmt.label() == Some(label) => (instead(stmt), stmt.clone()),
        stmt => {
            let (inner, found) =
                stmt.blocks().into_iter().find_map(|it| end_of(it, label, instead))?;
            (stmt.label().map_or(inner.clone(), |own| vec![Stmt::Block(own, inner)]), found)
        }
    };
    Some(([&own, &block[at + 1..]].concat(), found))
}

/// Puts `instead` in the place of the loop `label`, and moves the declarations that are `needed` before it to `out`.
fn start_of(
    program: &mut Program,
    block: &mut Vec<Stmt>,
    (label, instead): (Label, &[Stmt]),
    needed: &HashSet<VarId>,
    out: &mut Vec<Stmt>,
) {
    let Some(at) = block.chunks(1).position(|stmt| holds(stmt, label)) else { return };
    let mut rest = block.split_off(at);
    hoist(program, block, needed, out);
    if rest[0].label() == Some(label) {
        return block.extend_from_slice(instead);
    }
    for inner in rest[0].blocks_mut() {
        start_of(program, inner, (label, instead), needed, out);
    }
    block.extend(rest);
}

fn exits_of(inner: &Stmt, label: Label) -> Exits {
    let mut exits = vec![(label, true)];
    for exit in flow::exits(std::slice::from_ref(inner)) {
        exits.extend((!exits.contains(&exit)).then_some(exit));
    }
    exits
}

impl Mapper<'_> {
    /// The start, a few steps and the end of an iteration. Each leaves `is_running` true if steps are to follow.
    fn cut(
        &mut self,
        how: &Refill,
        mut start: Vec<Stmt>,
        is_running: &Expr,
        out: &mut Vec<Stmt>,
    ) -> [Vec<Stmt>; 3] {
        let (program, label) = (&mut *self.program, self.label);
        // It counts from 1, so that an iteration which fails a check has no end.
        let exit = program.bind_mut(out, "exit", Expr::u32(0));
        let resume = |inner: &Stmt| {
            let each = (1..).zip(exits_of(inner, how.label)).skip(1);
            each.map(|(number, to)| Stmt::when(exit.is(number), [jump(to)])).collect()
        };
        // A loop that has turned out to be dead code leaves only a start.
        let Some((end, inner)) = end_of(&start, how.label, &resume) else {
            return [vec![Stmt::Block(label, start)], Vec::new(), Vec::new()];
        };
        let (exits, mut step, mut enter) =
            (exits_of(&inner, how.label), inner.blocks()[0].clone(), Vec::new());
        if let Stmt::For(it) = &inner {
            let [next, last] = [("next", &it.start), ("end", &it.end)].map(|(name, value)| {
                let var = program.bind_mut(out, name, Expr::zero(value.ty.clone()));
                enter.push(Stmt::set(&var, value.clone()));
                var
            });
            let head = [
                Stmt::when(next.below(&last).negated(), [Stmt::Break(how.label)]),
                Stmt::Let(it.var, Some(next.clone())),
                Stmt::set(&next, next.plus(&next.constant_like(1))),
            ];
            step.splice(..0, head);
        }
        enter.extend([Stmt::set(is_running, Expr::bool(true)), Stmt::Continue(label)]);
        let needed = &flow::used(&step) | &flow::used(&end);
        start_of(program, &mut start, (how.label, &enter), &needed, out);
        start.insert(0, Stmt::set(&exit, Expr::u32(0)));

        flow::expand(&mut step, &mut |stmt, out| {
            let own = match stmt {
                Stmt::Break(to) | Stmt::Continue(to) => (to, matches!(stmt, Stmt::Break(_))),
                _ => return out.push(stmt),
            };
            match exits.iter().position(|&it| it == own) {
                Some(at) => {
                    out.extend([Stmt::set(&exit, Expr::u32(at as u32 + 1)), Stmt::Continue(label)])
                }
                None => out.push(stmt),
            }
        });
        let (var, _) = program.fresh("step", Ty::Scalar(Scalar::U32));
        let steps =
            For::new(how.label, var, [0, how.steps].map(Expr::u32), step).unrolled(how.steps);
        let [stop, go_on] = [false, true].map(|it| Stmt::set(is_running, Expr::bool(it)));
        [
            vec![Stmt::Block(label, start)],
            vec![stop, Stmt::Block(label, vec![steps.into(), go_on])],
            vec![Stmt::when(exit.is(0).negated(), [Stmt::Block(label, end)])],
        ]
    }

    /// Runs a warp's iterations. `iteration` is the one at `slot`, which `finish` follows however it ends.
    pub(super) fn refill(
        &mut self,
        how: &Refill,
        slot: &Expr,
        iteration: Vec<Stmt>,
        finish: Vec<Stmt>,
    ) -> Vec<Stmt> {
        let (mut out, mut round, mut run) = (Vec::new(), Vec::new(), Vec::new());
        let [is_running, has_begun] = ["is_running", "has_begun"]
            .map(|name| self.program.bind_mut(&mut out, name, Expr::bool(false)));
        let [start, steps, end] = self.cut(how, iteration, &is_running, &mut out);
        let (program, len) = (&mut *self.program, Expr::u32(how.share * WARP));
        let count = |lanes: Expr| Expr::call(Intrinsic::CountOnes, vec![lanes], len.ty.clone());
        let taken = program.bind_mut(&mut out, "taken", Expr::u32(0));
        let idle = program.bind_mut(&mut out, "idle", Expr::u32(u32::MAX));
        let lane = Primitive::ThreadIndex(Axis::X).read().modulo(WARP);
        let lower = Expr::u32(1).binary(Binary::Shl, &lane).minus(&Expr::u32(1));
        let take = [
            Stmt::set(slot, taken.plus(&count(idle.binary(Binary::BitAnd, &lower)))),
            Stmt::set(&has_begun, slot.below(&len)),
            Stmt::when(has_begun.clone(), start),
        ];
        round.push(Stmt::when(is_running.negated(), take));
        round.push(Stmt::set(&taken, taken.plus(&count(idle.clone()))));
        let enough = taken.below(&len).select(&Expr::u32(how.idle), &Expr::u32(WARP));
        let enough = program.bind(&mut round, "enough", enough);

        let [rounds, runs] = [(); 2].map(|()| program.fresh_label());
        run.push(Stmt::when(is_running.clone(), steps));
        run.push(Stmt::set(&idle, Primitive::Ballot.of([is_running.negated()], len.ty.clone())));
        run.push(Stmt::when(count(idle.clone()).below(&enough).negated(), [Stmt::Break(runs)]));
        round.push(Stmt::Loop(runs, run));
        round.push(Stmt::when(has_begun.and(&is_running.negated()), [end, finish].concat()));
        round.push(Stmt::when(taken.below(&len).negated(), [Stmt::Break(rounds)]));
        out.push(Stmt::Loop(rounds, round));
        out
    }
}
