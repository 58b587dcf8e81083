//! From a linked program and one of its variants to a kernel's text.

use crate::{
    emit::{Kernel, Parameter, Text, emit},
    passes::*,
    program::Program,
    schedule::Variant,
};

/// A pass rewrites a program as far as the variant asks for it.
type Pass = fn(&mut Program, &Variant);

/// The passes, in their order.
const PASSES: [(&str, Pass); 27] = [
    // These four come first, as the schedule has named loops and levels in the program that they leave.
    ("fold_sizes", |program, variant| program.fold_sizes(&variant.schedule.sizes)),
    ("set_depth", |program, variant| program.set_depth(variant.schedule.depth)),
    ("promote_elements", |program, variant| {
        _ = variant.schedule.promotes && program.promote_elements(None)
    }),
    ("pad_to_box", |program, variant| _ = variant.schedule.padded.map(|_| program.pad_to_box())),
    // While all checks are there, as a proof may rest on a test that the count leaves out.
    ("count_pushes", count_pushes),
    // While the program is the one that the schedule has seen.
    ("split_border", split_border),
    ("specialise", specialise),
    ("unroll", unroll),
    // After the checks have gone, as they keep most temporaries alive.
    ("remove_dead_code", remove_dead_code),
    // Before other passes add branches of their own, which need no such care.
    ("find_merging_loads", find_merging_loads),
    ("declare_implicit_args", declare_implicit_args),
    ("register_tile", register_tile),
    ("shared_tile", shared_tile),
    ("march", march),
    ("stage_stores", stage_stores),
    ("interleave", interleave),
    ("prefetch", prefetch),
    ("speculate", speculate),
    ("batch_gathers", batch_gathers),
    ("share_loops", share_loops),
    ("balance_rows", balance_rows),
    // Before `privatise`, which hides the array that an atomic update is for.
    ("aggregate_atomics", aggregate_atomics),
    ("privatise", privatise),
    // It copies the body, so it follows all that rewrite the body.
    ("coarsen", coarsen),
    ("combine_shares", combine_shares),
    // Checks and pushes are lowered with it: until then, passes can still drop a check's report.
    ("map_threads", map_threads),
    ("separate_loads", separate_loads),
];

/// Runs the passes, and shows `observe` the name of each with what it has left.
pub fn lower(
    program: &Program,
    variant: &Variant,
    observe: &mut dyn FnMut(&str, &Program),
) -> Program {
    let mut program = program.clone();
    program.count_labels();
    for (name, pass) in PASSES {
        pass(&mut program, variant);
        if cfg!(debug_assertions)
            && let Err(fault) = program.verify()
        {
            panic!("offload: after the pass `{name}`, {fault}:\n{program}");
        }
        observe(name, &program);
    }
    program
}

/// The program as it is linked, and after each pass that changes it.
pub fn trace(program: &Program, variant: &Variant) -> String {
    let mut last = program.to_string();
    let mut trace = format!("== link\n{last}");
    lower(program, variant, &mut |name, program| {
        let now = program.to_string();
        if now != std::mem::replace(&mut last, now.clone()) {
            trace += &format!("== {name}\n{now}");
        }
    });
    trace
}

/// The kernel for `variant`. If there are `varying` parameters, it runs a batch of launches that differ in those.
pub fn compile(program: &Program, variant: &Variant, varying: &[Parameter]) -> Text {
    emit(&Kernel { program: lower(program, variant, &mut |_, _| {}), variant, varying })
}
