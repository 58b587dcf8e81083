//! Each warp takes a whole branch of the tree of pairs, a chunk of neighbouring terms at a time.

use super::Mapper;
use crate::{
    passes::{combine_shares::restart, jam::room_for_terms},
    program::{Axis, Expr, For, Primitive, Reduction, Stmt},
    schedule::ImplicitArg,
    target::WARP,
};

impl Mapper<'_> {
    fn ordered(&self) -> Vec<Reduction> {
        self.program.reductions.iter().filter(|it| self.program.is_ordered(it)).cloned().collect()
    }

    /// What begins the terms of a chunk, and what then leaves the warp's total so far in the accumulators.
    /// That `is_stacked` unless there is one chunk.
    pub(super) fn chunk_totals(
        &mut self,
        chunk: &Expr,
        is_stacked: bool,
        out: &mut Vec<Stmt>,
    ) -> (Vec<Stmt>, Vec<Stmt>) {
        let (mut restarts, mut totals) = (Vec::new(), Vec::new());
        for reduction in &self.ordered() {
            let (own, name) = (
                self.program.var(reduction.accumulator),
                &self.program.vars[reduction.accumulator].name,
            );
            let name = format!("{name}_stack");
            let stack =
                is_stacked.then(|| self.program.bind_mut(out, &name, Expr::zero(own.ty.clone())));
            restarts.extend(restart(self.program, reduction, &own));
            totals.extend(self.program.each_number(&own.ty, &|number| {
                let total = match &stack {
                    Some(stack) => Primitive::ChunkTotal(reduction.op).on([
                        &number(stack),
                        &number(&own),
                        chunk,
                    ]),
                    None => Primitive::GroupTotal(reduction.op, WARP).on([&number(&own)]),
                };
                vec![Stmt::Assign(number(&own), total)]
            }));
        }
        (restarts, totals)
    }

    pub(super) fn tree(&mut self, is_open_ended: bool, body: Vec<Stmt>) -> Vec<Stmt> {
        let (lanes, mut out) = (self.variant.schedule.lanes(), Vec::new());
        let (warp, lane) =
            (self.thread().over(WARP), self.read(Primitive::ThreadIndex(Axis::X)).modulo(WARP));
        let run = self.variant.find_arg(self.program, ImplicitArg::Run);
        let in_a_run = run.clone().unwrap_or(warp.constant_like(1));
        let refill = self.variant.schedule.refill.as_ref();
        let chunks = if let Some(how) = refill {
            warp.constant_like(how.share)
        } else if is_open_ended {
            let cells = self.program.nest.levels[0]
                .count
                .cast(warp.scalar())
                .times(&self.arg(ImplicitArg::Cells));
            let [_, workers] = self.worker();
            self.program.bind(
                &mut out,
                "chunks",
                Primitive::PowerEach.on([&cells, &workers.times(&in_a_run)]),
            )
        } else {
            self.variant
                .find_arg(self.program, ImplicitArg::Chunks)
                .unwrap_or(warp.constant_like(1))
        };
        let ((chunk_var, chunk), (cell_var, cell)) = (
            self.program.fresh("chunk", warp.ty.clone()),
            self.program.fresh("cell", warp.ty.clone()),
        );

        let (restarts, totals) = self.chunk_totals(&chunk, chunks.constant() != Some(1), &mut out);
        let term = warp.times(&chunks).plus(&chunk).times_by(WARP / lanes).plus(&lane.over(lanes));
        let (iteration, mut each) = (self.cell(&cell, body), restarts.clone());
        match (refill, run) {
            // The terms wait in shared memory until all the warp's iterations have ended.
            (Some(how), _) => {
                let (thread, len) = (Primitive::ThreadIndex(Axis::X).read(), how.share * WARP);
                let accumulators: Vec<_> = self.ordered().iter().map(|it| it.accumulator).collect();
                let (sizes, group) =
                    ([self.variant.schedule.threads / WARP, len], thread.over(WARP));
                let rooms = room_for_terms(self.program, &accumulators, sizes, &group);
                let slot = self.program.bind_mut(&mut out, "slot", Expr::u32(0));
                let own = warp.times_by(len).plus(&slot.cast(warp.scalar()));
                let iteration = [each, vec![Stmt::Let(cell_var, Some(own))], iteration].concat();
                let kept =
                    rooms.iter().map(|(own, room)| Stmt::Assign(room.element(&slot), own.clone()));
                out.extend(self.refill(how, &slot, iteration, kept.collect()));
                out.push(Primitive::Barrier(WARP).run([]));
                let slot = chunk.times_by(WARP).plus(&lane);
                each =
                    rooms.iter().map(|(own, room)| Stmt::set(own, room.element(&slot))).collect();
            }
            (None, Some(run)) => {
                let first = self.program.bind(&mut each, "first_cell", term.times(&run));
                each.push(
                    For::new(self.label, cell_var, [first.clone(), first.plus(&run)], iteration)
                        .into(),
                );
            }
            (None, None) => {
                each.extend([Stmt::Let(cell_var, Some(term)), Stmt::Block(self.label, iteration)])
            }
        }
        each.extend(totals);
        out.push(
            For::new(self.program.fresh_label(), chunk_var, [chunk.constant_like(0), chunks], each)
                .into(),
        );
        // Every thread now has its warp's total.
        out.push(Stmt::when(lane.is(0).negated(), restarts));
        out
    }
}
