//! Has the threads of a warp that add to one element add up first, and make one atomic addition.
//!
//! Additions to neighbouring numbers of one element, such as those of a vector, are made together.

use crate::{
    ir::{Binary, Unary},
    program::{Expr, Op, Primitive, Program, Stmt, flow::expand},
    schedule::Variant,
    types::Ty,
};

/// The most numbers that are added together.
const MAX_NUMBERS: usize = 4;

/// Where a place lies in its element, in bytes, if that is always the same.
fn offset_of(place: &Expr) -> Option<usize> {
    let own = match place.op {
        Op::Load(_) => return Some(0),
        Op::Field(at) => place.args[0].ty.fields()[at].2,
        Op::Element => place.args[1].constant()? as usize * place.ty.size(),
        _ => return None,
    };
    Some(offset_of(&place.args[0])? + own)
}

/// The place and the addends of `last`, if it ends just before `place`.
fn run_before(last: &Stmt, place: &Expr) -> Option<(Expr, Vec<Expr>)> {
    let Stmt::Run(call) = last else { return None };
    let ([first, addends], Op::Primitive(Primitive::AddTogether)) = (&call.args[..], &call.op)
    else {
        return None;
    };
    let addends = if addends.ty == first.ty { vec![addends.clone()] } else { addends.args.clone() };
    let follows = offset_of(first)? + addends.len() * first.ty.size() == offset_of(place)?;
    let is_alike = first.ty == place.ty && first.root().args == place.root().args;
    (follows && is_alike && addends.len() < MAX_NUMBERS).then(|| (first.clone(), addends))
}

pub(crate) fn aggregate_atomics(program: &mut Program, variant: &Variant) {
    let accesses = &variant.schedule.aggregated;
    if accesses.is_empty() {
        return;
    }
    expand(&mut program.nest.body, &mut |stmt, out| match stmt {
        Stmt::Atomic { op: op @ (Binary::Add | Binary::Sub), place, value, old: None }
            if place.access().is_some_and(|it| accesses.contains(&it.id)) =>
        {
            let addend = if op == Binary::Sub { value.unary(Unary::Neg) } else { value };
            let Some((first, mut addends)) = out.last().and_then(|last| run_before(last, &place))
            else {
                return out.push(Primitive::AddTogether.run([place, addend]));
            };
            addends.push(addend);
            let ty = Ty::Array(place.ty.clone().into(), addends.len());
            out.pop();
            out.push(Primitive::AddTogether.run([first, Expr::new(Op::Aggregate, addends, ty)]));
        }
        other => out.push(other),
    });
}
