//! Drops the checks that are proved, and folds the strides that are 1.

use crate::{
    program::{Expr, Program},
    schedule::Variant,
};

pub(crate) fn specialise(program: &mut Program, Variant { assumptions, .. }: &Variant) {
    program.nest.drop_proved(&assumptions.unproved, &assumptions.never_read);
    let unit = |part: &Expr| {
        part.as_var().filter(|var| assumptions.unit_strides.contains(var)).map(|_| part.like(1.0))
    };
    program.nest.rewrite(&|expr| expr.replace(&unit));
    for reduction in &mut program.reductions {
        reduction.start = reduction.start.replace(&unit);
    }
}
