//! Gives each block its own copy, in shared memory, of the small arrays that all its threads update.

use crate::{
    builtins::Intrinsic,
    ir::{Binary, Reduce},
    program::{Axis, Expr, Op, Origin, Primitive, Program, Stmt, flow::expand, rewrite},
    schedule::{Privatised, Variant},
    types::{Scalar, Ty},
};

/// A loop in which the threads of a block share `len` elements.
pub(super) fn across_block(
    program: &mut Program,
    len: u32,
    body: impl FnOnce(&mut Program, &Expr) -> Vec<Stmt>,
) -> Stmt {
    let bounds = [Primitive::ThreadIndex(Axis::X).read(), Expr::u32(len)];
    program.repeat("bin", bounds, body).by(Primitive::BlockSize(Axis::X).read()).into()
}

/// Moves an accumulator itself. `combine_shares` takes it from there.
fn accumulator(program: &mut Program, copy: &Privatised) -> Expr {
    expand(&mut program.nest.body, &mut |stmt, out| match stmt {
        Stmt::Assign(ref place, ref value)
            if let (true, Op::Binary(op)) =
                (place.root().as_var() == Some(copy.var), &value.op) =>
        {
            out.push(Stmt::Atomic {
                op: *op,
                place: place.clone(),
                value: value.args[1].clone(),
                old: None,
            })
        }
        other => out.push(other),
    });
    program.var(copy.var)
}

/// Has the body update a new variable in place of an array, which takes the updates at the end.
fn array(program: &mut Program, copy: &Privatised, identity: &Expr) -> Expr {
    let (name, pointer) =
        (format!("{}_of_block", program.vars[copy.var].name), program.var(copy.var));
    let var =
        program.add_var(&name, Ty::Array(Ty::Scalar(copy.scalar).into(), copy.len as usize), true);
    let own = program.var(var);
    let in_copy = |part: &Expr| {
        (matches!(part.op, Op::Load(_)) && part.args[0] == pointer).then(|| {
            let (subscripts, strides) = part.subscripts_and_strides();
            let terms = subscripts
                .iter()
                .zip(strides)
                .map(|(at, by)| at.cast(Scalar::U32).times(&by.cast(Scalar::U32)));
            own.element(&terms.fold(Expr::u32(0), |sum, term| sum.plus(&term)))
        })
    };
    rewrite(&mut program.nest.body, &|expr| expr.replace(&in_copy));
    let flush = across_block(program, copy.len, |program, bin| {
        // The elements that no iteration reached may lie outside the array.
        let bits = |value: Expr| match copy.scalar.is_float() {
            true => Expr::call(Intrinsic::ToBits, vec![value], Ty::Scalar(copy.scalar.unsigned())),
            false => value,
        };
        let (place, value) = (program.element_at(&pointer, bin), own.element(bin));
        let has_changed = bits(value.clone()).binary(Binary::Ne, &bits(identity.clone()));
        vec![Stmt::when(has_changed, [Stmt::Atomic { op: copy.op, place, value, old: None }])]
    });
    program.nest.finish.push(flush);
    own
}

pub(crate) fn privatise(program: &mut Program, variant: &Variant) {
    let copies = &variant.schedule.privatised;
    if copies.is_empty() {
        return;
    }
    program.nest.finish.push(Primitive::BlockBarrier.run([]));
    for copy in copies {
        let op = Reduce::of_update(copy.op).expect("an atomic update is one of a reduction");
        let identity = Expr::identity(op, &Ty::Scalar(copy.scalar));
        let own = match program.reductions.iter().any(|it| it.accumulator == copy.var) {
            true => accumulator(program, copy),
            false => array(program, copy, &identity),
        };
        let var = own.as_var().expect("the copy is a variable");
        program.vars[var].origin = Origin::Shared;
        let clear = across_block(program, copy.len, |_, bin| {
            vec![Stmt::Assign(own.element(bin), identity)]
        });
        program.nest.setup.extend([Stmt::Let(var, None), clear]);
    }
    program.nest.setup.push(Primitive::BlockBarrier.run([]));
}
