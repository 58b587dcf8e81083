//! Has a block deal out the steps of its threads' inner loops evenly, however their lengths differ.
//!
//! The steps of all its threads are numbered in a row, and go by in chunks. Any thread makes the
//! parallel part of a step, with the variables of the thread that owns it, and leaves the terms in
//! shared memory. Each owner then makes the serial part of its own steps, in order.

use super::{
    effects::lower_checks,
    hoist::hoist,
    jam::{Steps, room_for_terms, use_terms},
    share_loops::{SERIAL_STEPS, has_checks},
};
use crate::{
    analysis::recurrences::{Split, free_accumulators, split},
    ir::Binary,
    program::{Axis, Expr, For, Op, Origin, Primitive, Program, Stmt, VarId, flow, rewrite},
    schedule::{Sharing, Variant, bring_to_top},
    target::WARP,
    types::{Scalar, Ty},
};

/// From so many terms on, a warp helps to add up one thread's.
const LONG_RUN: u32 = 96;

/// Has each thread leave a value in shared memory, and returns the array of all.
fn publish(
    program: &mut Program,
    threads: u32,
    name: &str,
    value: &Expr,
    out: &mut Vec<Stmt>,
) -> Expr {
    let var = program.add_var(name, Ty::Array(value.ty.clone().into(), threads as usize), true);
    program.vars[var].origin = Origin::Shared;
    program.nest.setup.push(Stmt::Let(var, None));
    let all = program.var(var);
    out.push(Stmt::set(&all.element(&Primitive::ThreadIndex(Axis::X).read()), value.clone()));
    all
}

/// Each sum with its term, if a serial part only adds one to each.
fn plain_sums(serial: &[Stmt], terms: &[VarId]) -> Option<Vec<(Expr, Expr)>> {
    let mut sums: Vec<(Expr, Expr)> = Vec::new();
    for stmt in serial {
        match stmt {
            Stmt::Block(_, inner) => sums.extend(plain_sums(inner, terms)?),
            Stmt::Comment(_) => {}
            Stmt::Assign(sum, value) if value.op == Op::Binary(Binary::Add) => {
                let term = &value.args[1 - value.args.iter().position(|arg| arg == sum)?];
                let is_fixed =
                    !sum.any(&|it| it.op == Op::Element && it.args[1].constant().is_none());
                let is_number = sum.ty.scalar().is_some_and(|it| (4..=8).contains(&it.size()));
                (is_fixed && is_number && terms.contains(&term.as_var()?)).then_some(())?;
                sums.push((sum.clone(), term.clone()));
            }
            _ => return None,
        }
    }
    let is_repeated = |at: usize| sums[..at].iter().any(|it| it.0 == sums[at].0);
    (!(0..sums.len()).any(is_repeated)).then_some(sums)
}

/// A thread's own steps among those of its block.
struct Rows<'a> {
    program: &'a mut Program,
    variant: &'a Variant,
    it: &'a For,
    /// The steps that a thread takes at once.
    steps: u32,
    /// The numbers of its first step, of the one after its last, and of all the block's.
    begin: Expr,
    end: Expr,
    total: Expr,
    /// The loop's variable at a step is this plus the step's number.
    origin: Expr,
    /// The ends and the origins of all threads.
    ends: Expr,
    origins: Expr,
    /// Each variable that differs between the threads and that the parallel part uses, with the values of all.
    handed: Vec<(Expr, Expr)>,
    /// Whether it matters which thread owns a step.
    needs_owners: Expr,
}

impl Rows<'_> {
    fn declare(&self, origin: &Expr, number: &Expr) -> Stmt {
        Stmt::Let(self.it.var, Some(origin.plus(&number.cast(origin.scalar()))))
    }

    /// Any thread's part of the `len` steps from `first` on.
    fn parallel(
        &mut self,
        mut body: Vec<Stmt>,
        rooms: &[(Expr, Expr)],
        [first, len]: [&Expr; 2],
    ) -> Vec<Stmt> {
        let (thread, threads) =
            (Primitive::ThreadIndex(Axis::X).read(), self.variant.schedule.threads);
        let (program, mut out) = (&mut *self.program, Vec::new());
        let (step_var, step) = program.fresh("step", Ty::Scalar(Scalar::U32));
        let slot = step.times_by(threads).plus(&thread);
        let number = first.plus(&slot.below(len).select(&slot, &thread).cast(Scalar::Usize));
        let owners = Expr::zero(Ty::Array(step.ty.clone().into(), self.steps as usize));
        let owner = program.bind_mut(&mut out, "owners", owners).element(&step);
        let found = Primitive::Owner.of([self.ends.clone(), number.clone()], step.ty.clone());
        let bounds = [0, self.steps].map(Expr::u32);
        let search =
            For::new(program.fresh_label(), step_var, bounds, vec![Stmt::set(&owner, found)]);
        out.push(Stmt::when(self.needs_owners.clone(), [search.unrolled(self.steps).into()]));

        let mut indices = Vec::new();
        let handed = self.handed.iter().map(|(own, all)| {
            let name = own.as_var().map_or("", |var| &program.vars[var].name);
            (own.clone(), program.bind(&mut indices, &format!("owner_{name}"), all.element(&owner)))
        });
        let handed: Vec<_> = handed.collect();
        rewrite(&mut body, &|expr| expr.substitute(&handed));
        indices.push(self.declare(&self.origins.element(&owner), &number));
        let (count, label, exists) = (self.steps, self.it.label, slot.below(len));
        let terms: Vec<_> = rooms.iter().filter_map(|(term, _)| term.as_var()).collect();
        out.extend(Steps { count, step: step_var, label, exists, indices }.run(
            self.program,
            &body,
            &terms,
        ));
        use_terms(&mut out, rooms, &slot);
        out
    }

    /// The owner's part of the steps between two slots of the chunk that starts at `first`.
    fn serial(
        &mut self,
        body: Vec<Stmt>,
        rooms: &[(Expr, Expr)],
        first: &Expr,
        [from, to]: [Expr; 2],
    ) -> Vec<Stmt> {
        let terms: Vec<_> = rooms.iter().filter_map(|(term, _)| term.as_var()).collect();
        let (sums, mut out) = (plain_sums(&body, &terms), Vec::new());
        let (var, slot) = self.program.fresh("slot", Ty::Scalar(Scalar::U32));
        let declaration = self.declare(&self.origin, &first.plus(&slot.cast(Scalar::Usize)));
        let mut body = flow::with_lets([&declaration], body);
        use_terms(&mut body, rooms, &slot);
        let alone = For::new(self.it.label, var, [from.clone(), to.clone()], body);
        let alone = vec![alone.unrolled(SERIAL_STEPS / 2).into()];
        let Some(sums) = sums else { return alone };
        let is_long = to.minus(&from).below(&Expr::u32(LONG_RUN)).negated();
        let has_long =
            self.program.bind(&mut out, "has_long_run", Primitive::Any(WARP).on([&is_long]));
        let together = sums.iter().map(|(sum, term)| {
            let keeps_order = sum.scalar().is_float() && !self.program.fast_math;
            let add = Primitive::AddRuns { keeps_order, long: LONG_RUN };
            Stmt::set(sum, add.on([sum, &term.substitute(rooms), &from, &to]))
        });
        out.push(Stmt::If(has_long, together.collect(), alone));
        out
    }

    /// The body of the loop over chunks, for the one that starts at `first`.
    fn chunk(&mut self, Split { parallel, serial, terms, .. }: Split, first: &Expr) -> Vec<Stmt> {
        let (threads, mut out) = (self.variant.schedule.threads, Vec::new());
        let width = threads * self.steps;
        let rooms = room_for_terms(self.program, &terms, [1, width], &Expr::u32(0));
        let [from, to, len] = [("from", &self.begin), ("to", &self.end), ("len", &self.total)].map(
            |(name, number)| {
                let slot = number.binary(Binary::Max, first).minus(first);
                let slot = slot.binary(Binary::Min, &first.constant_like(width));
                self.program.bind(&mut out, name, slot.cast(Scalar::U32))
            },
        );
        let parallel = self.parallel(parallel, &rooms, [first, &len]);
        let serial = (!serial.is_empty()).then(|| self.serial(serial, &rooms, first, [from, to]));
        for mut part in [parallel].into_iter().chain(serial) {
            let program = &mut *self.program;
            if !has_checks(&part) {
                out.extend(part.into_iter().chain([Primitive::BlockBarrier.run([])]));
                continue;
            }
            let (failed, end) =
                (program.bind_mut(&mut out, "failed", Expr::bool(false)), program.fresh_label());
            let leave = [Stmt::set(&failed, Expr::bool(true)), Stmt::Break(end)];
            lower_checks(program, self.variant, &mut part, &leave);
            out.push(Stmt::Block(end, part));
            let any = program.bind(&mut out, "has_failed", Primitive::Any(threads).on([&failed]));
            out.push(Stmt::when(any, [Stmt::Continue(program.nest.label)]));
        }
        out
    }
}

pub(crate) fn balance_rows(program: &mut Program, variant: &Variant) {
    let Some(Sharing::Balanced { inner: how, .. }) = variant.schedule.sharing else { return };
    let (label, free, mut body) =
        (program.nest.label, free_accumulators(program), program.nest.body.clone());
    // A loop that has turned out to be dead code leaves nothing to do.
    let Some(at) = bring_to_top(&mut body, how.label, label) else { return };
    let Stmt::For(it) = body[at].clone() else { return };
    let Some(split) = split(program, &it, &free, false).filter(|it| it.stores.is_empty()) else {
        return;
    };
    let (after, mut out) = (body.split_off(at), Vec::new());
    let mut before =
        [program.nest.take_heads(program.nest.levels.len(), &program.vars), body].concat();

    // A thread whose iteration ends early has no steps of its own, but helps with those of others.
    let mut own = hoist(program, &mut before, &flow::used(&after), &mut out);
    own.extend(program.nest.levels.iter().map(|level| level.counter));
    let firsts =
        [("is_running", Expr::bool(true)), ("steps", it.steps()), ("start", it.start.clone())];
    let [is_running, count, start] = firsts.map(|(name, value)| {
        let var = program.bind_mut(&mut out, name, Expr::zero(value.ty.clone()));
        before.push(Stmt::set(&var, value));
        var
    });
    out.push(Stmt::Block(label, before));
    let threads = variant.schedule.threads;
    let end = program.bind(&mut out, "end", Primitive::BlockScan.on([&count]));
    let begin = program.bind(&mut out, "begin", end.minus(&count));
    let origin = program.bind(&mut out, "origin", start.minus(&begin.cast(start.scalar())));
    let [ends, origins] = [("ends", &end), ("origins", &origin)]
        .map(|(name, value)| publish(program, threads, name, value, &mut out));
    let used = flow::used(&split.parallel);
    let handed = own.into_iter().filter(|var| used.contains(var)).map(|var| {
        let (own, name) = (program.var(var), format!("each_{}", program.vars[var].name));
        (own.clone(), publish(program, threads, &name, &own, &mut out))
    });
    let handed: Vec<_> = handed.collect();
    out.push(Primitive::BlockBarrier.run([]));
    let total = program.bind(&mut out, "total", ends.element(&Expr::u32(threads - 1)));
    // Rows that follow each other, as in a sparse matrix, all have the first thread's origin.
    let differs =
        count.is(0).negated().and(&origin.binary(Binary::Ne, &origins.element(&Expr::u32(0))));
    let needs_owners = match handed.is_empty() {
        true => program.bind(&mut out, "has_gaps", Primitive::Any(threads).on([&differs])),
        false => Expr::bool(true),
    };
    let (it, steps, bounds) = (&*it, how.steps, [Expr::usize(0), total.clone()]);
    let chunks = program.repeat("chunk", bounds, |program, first| {
        Rows {
            program,
            variant,
            it,
            steps,
            begin,
            end,
            total,
            origin,
            ends,
            origins,
            handed,
            needs_owners,
        }
        .chunk(split, first)
    });
    out.push(chunks.by(Expr::usize((threads * steps) as usize)).unrolled(1).into());
    out.push(Stmt::require(&is_running, label));
    out.extend(after.into_iter().skip(1));
    program.nest.body = out;
}
