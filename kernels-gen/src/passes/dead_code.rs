//! Drops the variables that no effect and no result depends on.

use crate::{
    program::{
        Program,
        flow::{add_vars, keep_needed},
    },
    schedule::Variant,
};

pub(crate) fn remove_dead_code(program: &mut Program, _: &Variant) {
    let Program { nest, reductions, .. } = program;
    let mut needed = reductions.iter().map(|reduction| reduction.accumulator).collect();
    let heads = nest.levels.iter().map(|level| &level.count).chain(&nest.guard);
    heads.chain(reductions.iter().map(|it| &it.start)).for_each(|expr| add_vars(expr, &mut needed));
    keep_needed(&mut nest.blocks_mut().collect::<Vec<_>>(), &needed);
}
