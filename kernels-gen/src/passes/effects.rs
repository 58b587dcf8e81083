//! What a failed check and a push do, for the passes that lower them.

use crate::{
    ir::Binary,
    program::{Axis, CheckKind, Expr, Label, Primitive, Program, Stmt, flow::expand},
    schedule::{ImplicitArg, PUSH_COUNTERS, Variant},
};

/// Has each check of a block report its failure, and then run `leave`.
pub(super) fn lower_checks(
    program: &Program,
    variant: &Variant,
    block: &mut Vec<Stmt>,
    leave: &[Stmt],
) {
    let record =
        [ImplicitArg::Fault, ImplicitArg::Ticket].map(|arg| variant.find_arg(program, arg));
    expand(block, &mut |stmt, out| {
        let Stmt::Check(id, holds, values) = stmt else { return out.push(stmt) };
        let record = record.iter().flatten().cloned().chain([Expr::u32(id as u32)]);
        let is_ordered = program.checks[id].kind == CheckKind::Ordered;
        let fail = if is_ordered { Primitive::FailInOrder } else { Primitive::Fail };
        let failure = [&[fail.run(record.chain(values).collect::<Vec<_>>())], leave].concat();
        match holds.constant() {
            Some(0) => out.extend(failure),
            _ => out.push(Stmt::when(holds.negated(), failure)),
        }
    });
}

/// Has each check of a block only end the step of `label`, as it will be made again.
pub(super) fn silence_checks(block: &mut Vec<Stmt>, label: Label) {
    expand(block, &mut |stmt, out| match stmt {
        Stmt::Check(_, holds, _) => out.push(Stmt::require(&holds, label)),
        other => out.push(other),
    });
}

/// Has each push of a block fill and mark the slot for its place in the serial order. The iteration is at `position`.
pub(super) fn lower_pushes(
    program: &mut Program,
    variant: &Variant,
    block: &mut Vec<Stmt>,
    position: &Expr,
) {
    let (mut start, [counters, apart, blocks]) = (Vec::new(), PUSH_COUNTERS);
    let counter =
        Primitive::BlockIndex(Axis::X).read().over(blocks).modulo(counters).times_by(apart);
    let next = program.counts_pushes.then(|| {
        let first = program.element_at(&variant.arg(program, ImplicitArg::First), position);
        program.bind_mut(&mut start, "slot", first)
    });
    expand(block, &mut |stmt, out| {
        let Stmt::Push(vector, nth, value) = stmt else { return out.push(stmt) };
        let first = position.times_by(program.appends[vector].pushes as u32);
        let slot = next.clone().unwrap_or(first.plus(&position.constant_like(nth as u32)));
        let element =
            |arg: ImplicitArg, at: &Expr| program.element_at(&variant.arg(program, arg), at);
        let (mark, count) = (
            element(ImplicitArg::Marks(vector), &slot),
            element(ImplicitArg::Pushed(vector), &counter),
        );
        out.extend(
            (value.ty.size() > 0)
                .then(|| Stmt::Assign(element(ImplicitArg::Slots(vector), &slot), value)),
        );
        out.push(Stmt::set(&mark, mark.constant_like(1)));
        out.push(Stmt::Atomic {
            op: Binary::Add,
            value: count.constant_like(1),
            place: count,
            old: None,
        });
        out.extend(next.iter().map(|next| Stmt::set(next, next.plus(&next.constant_like(1)))));
    });
    block.splice(..0, start);
}
