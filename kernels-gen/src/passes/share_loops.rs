//! Has a group of threads run each iteration: they share the steps of some inner loops, and all run the rest alike.
//!
//! The steps of a shared loop go by in chunks. Each thread makes the parallel part of a few, and
//! leaves their terms in shared memory. Then every thread makes the serial part of all, in order.

use super::{
    effects::lower_checks,
    jam::{Steps, room_for_terms, use_terms},
};
use crate::{
    analysis::{
        extremes::Extreme,
        recurrences::{Split, free_accumulators, split},
    },
    ir::{Binary, Reduce},
    program::{Axis, Expr, For, Primitive, Program, Stmt, VarId, any_stmt, flow},
    schedule::{SharedLoop, Sharing, Variant},
    types::{Scalar, Ty},
};

/// The steps of a serial part that are written out together.
pub(super) const SERIAL_STEPS: u32 = 16;

struct Group<'a> {
    program: &'a mut Program,
    variant: &'a Variant,
    lanes: u32,
    loops: &'a [SharedLoop],
    /// The thread's place in the group.
    lane: Expr,
    free: Vec<VarId>,
}

pub(super) fn has_checks(block: &[Stmt]) -> bool {
    any_stmt(block, &|stmt| matches!(stmt, Stmt::Check(..)))
}

impl Group<'_> {
    fn barrier(&self, out: &mut Vec<Stmt>) {
        let barrier = Primitive::Barrier(self.lanes).run([]);
        if !matches!((out.last(), &barrier), (Some(Stmt::Run(last)), Stmt::Run(own)) if last == own)
        {
            out.push(barrier);
        }
    }

    /// Adds what must happen once for an iteration. Around a store, the group waits.
    fn once(&self, effect: Vec<Stmt>, out: &mut Vec<Stmt>) {
        let stores = any_stmt(&effect, &|stmt| stmt.target().and_then(Expr::access).is_some());
        stores.then(|| self.barrier(out));
        out.push(Stmt::when(self.lane.is(0), effect));
        stores.then(|| self.barrier(out));
    }

    /// Whether a place is one that only one thread may update: memory, or a share of a reduction that counts its terms.
    fn counts_updates(&self, place: &Expr) -> bool {
        place.access().is_some_and(|it| self.program.is_shared(&it))
            || self
                .program
                .reductions
                .iter()
                .any(|it| place.root().as_var() == Some(it.accumulator) && !it.op.is_idempotent())
    }

    /// A block that all threads of the group run alike.
    fn replicated(&mut self, block: Vec<Stmt>) -> Vec<Stmt> {
        let mut out = Vec::new();
        for mut stmt in block {
            match &mut stmt {
                Stmt::For(it)
                    if let Some(how) = self.loops.iter().find(|how| how.label == it.label)
                        && let Some(split) = split(self.program, it, &self.free, true) =>
                {
                    self.shared(it, split, how.steps, &mut out)
                }
                Stmt::Atomic { old: Some(old), place, .. } => {
                    let (fetched_var, fetched) = self.program.fresh("fetched", place.ty.clone());
                    let kept =
                        self.program.bind_mut(&mut out, "kept", Expr::zero(place.ty.clone()));
                    let old = std::mem::replace(old, fetched_var);
                    self.once(vec![stmt, Stmt::set(&kept, fetched)], &mut out);
                    out.push(Stmt::Let(old, Some(Primitive::Broadcast(self.lanes).on([&kept]))));
                }
                Stmt::Assign(place, _) if self.counts_updates(place) => {
                    self.once(vec![stmt], &mut out)
                }
                Stmt::Atomic { .. } | Stmt::Push(..) => self.once(vec![stmt], &mut out),
                _ => {
                    stmt.blocks_mut()
                        .into_iter()
                        .for_each(|inner| *inner = self.replicated(std::mem::take(inner)));
                    out.push(stmt);
                }
            }
        }
        out
    }

    /// Ends the iteration if a check has failed in any thread.
    fn leave_if_any(&mut self, failed: &Expr, out: &mut Vec<Stmt>) {
        let any = self.program.bind(out, "has_failed", Primitive::Any(self.lanes).on([failed]));
        out.push(Stmt::when(any, [Stmt::Continue(self.program.nest.label)]));
    }

    /// The body of the loop over chunks. That of `first` has `len` steps, and each thread takes `steps`.
    fn chunk(
        &mut self,
        it: &For,
        split: Split,
        steps: u32,
        [first, len]: [&Expr; 2],
        failed: Option<&Expr>,
    ) -> Vec<Stmt> {
        let (lanes, Split { parallel, serial, stores, terms, .. }) = (self.lanes, split);
        let group = Primitive::ThreadIndex(Axis::X).read().over(lanes);
        let rooms = room_for_terms(
            self.program,
            &terms,
            [self.variant.schedule.threads / lanes, lanes * steps],
            &group,
        );
        let declare = |slot: &Expr| it.declare_at(&first.plus(&slot.cast(Scalar::Usize)));
        let (step_var, step) = self.program.fresh("step", Ty::Scalar(Scalar::U32));
        let slot = step.times_by(lanes).plus(&self.lane);
        let own_steps = |program: &mut Program, body: &[Stmt]| {
            let indices = vec![declare(&slot.below(len).select(&slot, &self.lane))];
            let steps = Steps {
                count: steps,
                step: step_var,
                label: it.label,
                exists: slot.below(len),
                indices,
            };
            let mut block = steps.run(program, body, &terms);
            use_terms(&mut block, &rooms, &slot);
            block
        };
        let (mut out, last) =
            (own_steps(self.program, &parallel), own_steps(self.program, &stores));
        if let Some(failed) = failed {
            let label = self.program.fresh_label();
            lower_checks(
                self.program,
                self.variant,
                &mut out,
                &[Stmt::set(failed, Expr::bool(true)), Stmt::Break(label)],
            );
            out = vec![Stmt::Block(label, out)];
        }
        if serial.is_empty() {
            return out;
        }
        match failed {
            Some(failed) => self.leave_if_any(failed, &mut out),
            None => self.barrier(&mut out),
        }
        let (var, slot) = self.program.fresh("slot", Ty::Scalar(Scalar::U32));
        // Under a condition each, the steps would wait for their terms one by one.
        let is_first_alone = stores.is_empty()
            && !has_checks(&serial)
            && flow::carried(&serial).iter().all(|&it| self.counts_updates(&self.program.var(it)));
        let serial = if is_first_alone { serial } else { self.replicated(serial) };
        let mut body = flow::with_lets([&declare(&slot)], serial);
        use_terms(&mut body, &rooms, &slot);
        let steps =
            For::new(it.label, var, [Expr::u32(0), len.clone()], body).unrolled(SERIAL_STEPS);
        match is_first_alone {
            true => self.once(vec![steps.into()], &mut out),
            false => out.push(steps.into()),
        }
        self.barrier(&mut out);
        if !stores.is_empty() {
            out.extend(last);
        }
        out
    }

    /// Gives all threads the best that any has seen, and of several that of the step which the serial loop keeps.
    fn elect(&mut self, extreme: &Extreme, out: &mut Vec<Stmt>) {
        let (program, lanes, Extreme { key, op, .. }) = (&mut *self.program, self.lanes, extreme);
        let best = program.bind(out, "best", Primitive::GroupTotal(*op, lanes).on([key]));
        let mut is_best = key.binary(Binary::Eq, &best);
        if key.scalar().is_float() {
            is_best = is_best.binary(Binary::Or, &best.binary(Binary::Ne, &best));
        }
        let (is_best, own) = (program.bind(out, "is_best", is_best), program.var(extreme.position));
        let order = if extreme.takes_last { Reduce::Max } else { Reduce::Min };
        let entered = is_best.select(&own, &Expr::identity(order, &own.ty));
        let kept = program.bind(out, "kept_at", Primitive::GroupTotal(order, lanes).on([&entered]));
        let wins = program.bind(out, "wins", is_best.and(&own.binary(Binary::Eq, &kept)));
        for member in extreme.members.iter().map(|&var| program.var(var)) {
            out.push(Stmt::set(&member, Primitive::Elect(lanes).on([&member, &wins])));
        }
    }

    fn shared(&mut self, it: &For, split: Split, steps: u32, out: &mut Vec<Stmt>) {
        let (reduced, is_parallel, lanes) =
            (split.reduced.clone(), split.serial.is_empty(), self.lanes);
        for &(op, var) in reduced.iter().filter(|(op, _)| !op.is_idempotent()) {
            let own = self.program.var(var);
            let restart = self.program.each_number(&own.ty, &|number| {
                vec![Stmt::Assign(number(&own), Expr::identity(op, &number(&own).ty))]
            });
            out.push(Stmt::when(self.lane.is(0).negated(), restart));
        }
        let extremes = split.extremes.clone();
        out.extend(extremes.iter().map(|it| Stmt::Let(it.position, Some(Expr::usize(0)))));
        let stores = any_stmt(&it.body, &Stmt::stores);
        stores.then(|| self.barrier(out));
        let failed = has_checks(&split.parallel)
            .then(|| self.program.bind_mut(out, "failed", Expr::bool(false)));
        let count = match it.steps() {
            count if count.size > 1 => self.program.bind(out, "steps", count),
            count => count,
        };
        let ((var, first), label) =
            (self.program.fresh("chunk", Ty::USIZE), self.program.fresh_label());
        let (width, mut body) = (Expr::usize((lanes * steps) as usize), Vec::new());
        let len = self.program.bind(
            &mut body,
            "len",
            count.minus(&first).binary(Binary::Min, &width).cast(Scalar::U32),
        );
        body.extend(self.chunk(it, split, steps, [&first, &len], failed.as_ref()));
        let late = failed.filter(|_| is_parallel);
        body.extend(late.clone().map(|failed| Stmt::when(failed, [Stmt::Break(label)])));
        out.push(For::new(label, var, [Expr::usize(0), count], body).by(width).unrolled(1).into());
        stores.then(|| self.barrier(out));
        late.into_iter().for_each(|failed| self.leave_if_any(&failed, out));
        extremes.iter().for_each(|it| self.elect(it, out));
        for (op, var) in reduced {
            let own = self.program.var(var);
            out.extend(self.program.each_number(&own.ty, &|number| {
                vec![Stmt::Assign(
                    number(&own),
                    Primitive::GroupTotal(op, lanes).on([&number(&own)]),
                )]
            }));
        }
    }
}

pub(crate) fn share_loops(program: &mut Program, variant: &Variant) {
    let Some(Sharing::Groups { lanes, loops }) = &variant.schedule.sharing else { return };
    let (mut setup, free) = (Vec::new(), free_accumulators(program));
    let lane =
        program.bind(&mut setup, "lane", Primitive::ThreadIndex(Axis::X).read().modulo(*lanes));
    program.nest.setup.extend(setup);
    program.edit_body(|program, body| {
        *body = Group { program, variant, lanes: *lanes, loops, lane, free }
            .replicated(std::mem::take(body))
    });
}
