//! Marks the inner loops that the CUDA compiler is to write out, and fixes the length of windows.

use crate::{
    program::{Program, Stmt, flow::retain},
    schedule::Variant,
};

pub(crate) fn unroll(program: &mut Program, variant: &Variant) {
    retain(&mut program.nest.body, &mut |stmt| {
        if let Stmt::For(it) = stmt
            && let Some(how) = variant.schedule.unrolled.iter().find(|how| how.label == it.label)
        {
            it.unroll = Some(how.steps);
            if how.whole {
                it.end = it.start.plus(&it.start.constant_like(how.steps));
            }
        }
        true
    });
}
