//! Has the threads of a warp that add to one element add up first, and make one atomic addition.

use crate::{
    ir::{Binary, Unary},
    program::{Primitive, Program, Stmt, flow::expand},
    schedule::Variant,
};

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
            out.push(Primitive::AddTogether.run([place, addend]))
        }
        other => out.push(other),
    });
}
