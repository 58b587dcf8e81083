//! Reductions: each thread has a share, each block stores one, and the last block combines those.
//!
//! Neighbours always meet first, so under [`Mapping::Tree`] this is the top of the tree of pairs.

use super::privatise::across_block;
use crate::{
    ir::{Binary, Reduce},
    program::{Axis, Expr, Origin, Primitive, Program, Reduction, Selection, Stmt, Witness},
    schedule::{ImplicitArg, Mapping, PARTIALS_OFFSET, Variant},
    types::{Scalar, Ty},
};

/// The threads of the last block take an array of this length an element each, rather than all together.
const LONG_ARRAY: usize = 64;

/// Makes `share` one that changes nothing. It may also be an array of such shares.
pub(super) fn restart(program: &mut Program, reduction: &Reduction, share: &Expr) -> Vec<Stmt> {
    if reduction.op.is_idempotent() {
        return vec![Stmt::set(share, reduction.start.clone())];
    }
    program.each_number(&share.ty, &|number| {
        vec![Stmt::Assign(number(share), Expr::identity(reduction.op, &number(share).ty))]
    })
}

/// A reduction that is no scan.
struct Member {
    /// Its index among the program's reductions, and among the fields of a block's share.
    at: usize,
    field: usize,
    reduction: Reduction,
    /// Where the thread keeps its share.
    own: Expr,
    /// Whether that is one for the whole block.
    is_shared: bool,
}

struct Combiner<'a> {
    program: &'a mut Program,
    variant: &'a Variant,
    members: Vec<Member>,
    /// The address of the blocks' shares.
    shares: Expr,
    out: Vec<Stmt>,
}

/// Takes another share of a selection if it is better. `other` gives each member's, from its index and the own.
fn select(
    program: &mut Program,
    selection: &Selection,
    other: &dyn Fn(&Program, usize, &Expr) -> Expr,
) -> Vec<Stmt> {
    let mut out = Vec::new();
    let pairs = selection.members.iter().map(|&member| {
        let var = program.reductions[member].accumulator;
        let (own, name) = (program.var(var), format!("other_{}", program.vars[var].name));
        let rival = other(program, member, &own);
        (own, program.bind(&mut out, &name, rival))
    });
    let pairs: Vec<_> = pairs.collect();
    let is_better = selection.keys.iter().rev().fold(Expr::bool(false), |later, (own, op)| {
        let (rival, beats) =
            (own.substitute(&pairs), if *op == Reduce::Min { Binary::Lt } else { Binary::Gt });
        rival
            .binary(beats, own)
            .binary(Binary::Or, &own.binary(beats, &rival).negated().and(&later))
    });
    out.push(Stmt::when(
        is_better,
        pairs.into_iter().map(|(own, rival)| Stmt::Assign(own, rival)).collect::<Vec<_>>(),
    ));
    out
}

impl Combiner<'_> {
    fn is_long(member: &Member) -> bool {
        matches!(member.own.ty, Ty::Array(_, len) if len >= LONG_ARRAY)
    }

    /// Combines the shares of a block's threads, for its first.
    fn block_totals(&mut self, is_wanted: impl Fn(&Member) -> bool) {
        for selection in self.program.selections.clone() {
            let rounds = self.variant.schedule.threads.next_power_of_two().ilog2();
            let rounds =
                self.program.repeat("round", [0, rounds].map(Expr::u32), |program, round| {
                    let apart = Expr::u32(1).binary(Binary::Shl, round);
                    select(program, &selection, &|_, _, own| Primitive::FromAbove.on([own, &apart]))
                });
            self.out.push(rounds.into());
        }
        for Member { at, own, reduction, .. } in self.members.iter().filter(|it| is_wanted(it)) {
            if !self.program.is_selected(*at) {
                self.out.extend(self.program.each_number(&own.ty, &|number| {
                    vec![Stmt::Assign(
                        number(own),
                        Primitive::BlockTotal(reduction.op).on([&number(own)]),
                    )]
                }));
            }
        }
    }

    /// Each block stores its share, and all but the last to do so end.
    fn store_shares(&mut self) {
        self.block_totals(|member| !member.is_shared);
        let partials = self.variant.arg(self.program, ImplicitArg::Partials);
        let room = self.program.element_at(&partials, &Expr::usize(PARTIALS_OFFSET / 4));
        let address = Primitive::Address.of([room], self.shares.ty.clone());
        self.out.extend(self.shares.as_var().map(|var| Stmt::Let(var, Some(address))));
        let (share, mut first) = (
            self.program.element_at(&self.shares, &Primitive::BlockIndex(Axis::X).read()),
            Vec::new(),
        );
        for Member { field, own, is_shared, .. } in &self.members {
            match own.ty {
                Ty::Array(_, len) if *is_shared => {
                    let store = |_: &mut Program, bin: &Expr| {
                        vec![Stmt::Assign(share.field(*field).element(bin), own.element(bin))]
                    };
                    self.out.extend([
                        across_block(self.program, len as u32, store),
                        Primitive::BlockBarrier.run([]),
                    ]);
                }
                _ if own.ty.size() == 0 => {}
                _ => first.push(Stmt::Assign(share.field(*field), own.clone())),
            }
        }
        self.out.push(Stmt::when(Primitive::ThreadIndex(Axis::X).read().is(0), first));
        let is_last = self.program.bind(
            &mut self.out,
            "is_last",
            Primitive::IsLastBlock.of([partials], Ty::BOOL),
        );
        self.out.push(Stmt::require(&is_last, self.program.nest.label));
    }

    /// The last block combines all shares, for its first thread.
    fn combine_blocks(&mut self) {
        let [thread, threads, blocks] =
            [Primitive::ThreadIndex, Primitive::BlockSize, Primitive::GridSize]
                .map(|it| it(Axis::X).read());
        let (program, out, shares) = (&mut *self.program, &mut self.out, &self.shares);
        let each = program.bind(out, "each", Primitive::PowerEach.on([&blocks, &threads]));
        let first =
            program.bind(out, "first_block", thread.times(&each).binary(Binary::Min, &blocks));
        let count = program.bind(out, "blocks", each.binary(Binary::Min, &blocks.minus(&first)));
        let (lowest, own_first) =
            (program.element_at(shares, &Expr::u32(0)), program.element_at(shares, &first));
        let mut fetches = Vec::new();
        for member in &mut self.members {
            if member.is_shared {
                let var = program.add_var("total", member.own.ty.clone(), true);
                out.push(Stmt::Let(var, None));
                member.own = program.var(var);
            }
            let (own, op, all) = (&member.own, member.reduction.op, lowest.field(member.field));
            match &own.ty {
                _ if program.is_selected(member.at) => {
                    out.extend(restart(program, &member.reduction, own))
                }
                Ty::Array(element, len) if Self::is_long(member) => {
                    out.push(across_block(program, *len as u32, |program, bin| {
                        program.each_number(element, &|number| {
                            let place = number(&all.element(bin));
                            let identity = if op.is_idempotent() {
                                place.clone()
                            } else {
                                Expr::identity(op, &place.ty)
                            };
                            vec![Stmt::set(
                                &place,
                                Primitive::RunTotal(op).on([&place, &blocks, &identity]),
                            )]
                        })
                    }));
                    out.push(Primitive::BlockBarrier.run([]));
                    fetches.push(Stmt::set(own, all));
                }
                ty => {
                    out.extend(restart(program, &member.reduction, own));
                    out.extend(program.each_number(ty, &|number| {
                        let total = Primitive::RunTotal(op).on([
                            &number(&own_first.field(member.field)),
                            &count,
                            &number(own),
                        ]);
                        vec![Stmt::Assign(number(own), total)]
                    }));
                }
            }
        }
        for selection in program.selections.clone() {
            let run =
                program.repeat("block", [first.clone(), first.plus(&count)], |program, block| {
                    let field =
                        |at: usize| self.members.iter().take_while(|it| it.at != at).count();
                    select(program, &selection, &|program, at, _| {
                        program.element_at(shares, block).field(field(at))
                    })
                });
            out.push(run.into());
        }
        self.block_totals(|member| !Self::is_long(member));
        self.out.push(Stmt::require(&thread.is(0), self.program.nest.label));
        self.out.extend(fetches);
    }

    /// Fails if the result of a reduction is not what its wide twin, whose total is `exact`, has found.
    fn check_overflow(&mut self, witness: Witness, exact: &Expr) -> Vec<Stmt> {
        let Some(Member { own, reduction: Reduction { op, start, .. }, .. }) =
            self.members.iter().find(|it| it.at == witness.of)
        else {
            return Vec::new();
        };
        let mut out = self.program.each_number(&own.ty, &|number| {
            let result = Primitive::Combine(*op).on([&number(start), &number(own)]);
            if result.ty.scalar().is_none_or(Scalar::is_float) {
                return Vec::new();
            }
            let [result, start] = [result, number(start)].map(|it| it.cast(exact.scalar()));
            let lost = if *op == Reduce::Sum {
                exact.minus(&result.minus(&start))
            } else {
                exact.times(&start).minus(&result)
            };
            vec![Stmt::set(exact, lost)]
        });
        let mut narrowest = Scalar::U64;
        own.ty.for_each_scalar(0, &mut |_, it| {
            narrowest = if it.is_integer() && it.size() < narrowest.size() {
                it.unsigned()
            } else {
                narrowest
            }
        });
        // What a result loses by wrapping is a multiple of the size of its type's range.
        let has_wrapped = match op {
            Reduce::Sum => exact
                .binary(Binary::Ne, &exact.like(0.0))
                .and(&exact.cast(Scalar::U64).cast(narrowest).is(0)),
            _ => exact
                .times(exact)
                .binary(Binary::Gt, &exact.like(4f64.powi(narrowest.bits() as i32 - 1))),
        };
        out.push(Stmt::Check(witness.check, has_wrapped.negated(), Vec::new()));
        out
    }

    fn store_results(&mut self) {
        let witnesses =
            self.members.iter().filter_map(|it| Some((it.reduction.witness?, it.own.clone())));
        for (witness, exact) in witnesses.collect::<Vec<_>>() {
            if self.variant.assumptions.unproved[witness.check] {
                let check = self.check_overflow(witness, &exact);
                self.out.extend(check);
            }
        }
        for Member { at, own, reduction: Reduction { op, start, input, witness, .. }, .. } in
            &self.members
        {
            if input.is_some() {
                let result = self.variant.arg(self.program, ImplicitArg::Result(*at));
                self.out.push(Stmt::Assign(
                    self.program.element_at(&result, &Expr::u32(0)),
                    own.clone(),
                ));
            } else if self.program.is_selected(*at) {
                self.out.extend(start.access().map(|_| Stmt::set(start, own.clone())));
            } else if witness.is_none() {
                self.out.extend(self.program.each_number(&own.ty, &|number| {
                    vec![Stmt::Assign(
                        number(start),
                        Primitive::Combine(*op).on([&number(start), &number(own)]),
                    )]
                }));
            }
        }
    }
}

pub(crate) fn combine_shares(program: &mut Program, variant: &Variant) {
    let reductions = program.reductions.iter().enumerate().filter(|(_, it)| !it.scan);
    let members = reductions.enumerate().map(|(field, (at, reduction))| Member {
        at,
        field,
        reduction: reduction.clone(),
        own: program.var(reduction.accumulator),
        is_shared: program.vars[reduction.accumulator].origin == Origin::Shared,
    });
    let members: Vec<_> = members.collect();
    if members.is_empty() || matches!(variant.schedule.mapping, Mapping::Count { .. }) {
        return;
    }
    for Member { reduction, own, .. } in members.iter().filter(|it| !it.is_shared) {
        program.nest.setup.push(Stmt::Let(reduction.accumulator, None));
        let start = restart(program, reduction, own);
        program.nest.setup.extend(start);
    }
    let (pointer, shares) = program.fresh("shares", Ty::Scalar(Scalar::U64));
    program.add_implicit_array(
        pointer,
        Ty::tuple(members.iter().map(|it| it.own.ty.clone()).collect()),
        true,
    );
    let out = std::mem::take(&mut program.nest.finish);
    let mut combiner = Combiner { program, variant, members, shares, out };
    combiner.store_shares();
    combiner.combine_blocks();
    combiner.store_results();
    let mut out = combiner.out;
    let done = variant.find_arg(program, ImplicitArg::Done);
    out.extend(done.map(|done| Primitive::Signal.run([program.element_at(&done, &Expr::u32(0))])));
    program.nest.finish = out;
}
