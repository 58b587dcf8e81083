//! Leaves the kernel that counts pushes only what decides how many an iteration can make.

use super::effects::silence_checks;
use crate::{
    program::Program,
    schedule::{Mapping, Variant},
};

pub(crate) fn count_pushes(program: &mut Program, variant: &Variant) {
    if program.counts_pushes && matches!(variant.schedule.mapping, Mapping::Count { .. }) {
        program.nest.body = program.counting_body().expect("the linker has found the bounds");
        silence_checks(&mut program.nest.body, program.nest.label);
    }
}
