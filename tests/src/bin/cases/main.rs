//! Small programs that check themselves. `cases NAME` runs one, and `cases` lists them all.
//!
//! Each runs in a process of its own, as some replace the panic hook or count what was launched.
#![allow(clippy::all, reason = "they are written as scientists write, and as faults were reported")]

use std::{panic, process::ExitCode, sync::Mutex};

macro_rules! cases {
    ($($name:ident)*) => {
        $(mod $name;)*
        const CASES: &[(&str, fn())] = &[$((stringify!($name), $name::main)),*];
    };
}

cases! {
    coherent_clauses
    coherent_exits
    coherent_field_over_present
    coherent_host_reads
    coherent_host_writes
    coherent_mapped_enum
    coherent_mapped_in_pieces
    coherent_methods
    coherent_no_clauses
    coherent_overlapping_inputs
    coherent_scalar_reference
    coherent_temporaries
    coherent_unfollowed_owners
    coherent_whole_arrays
    core_early_exit
    core_no_contraction
    core_partial_writes
    core_stale_bound
    core_thin_grids
    core_triangles
    data_async
    data_field
    data_field_copy
    data_field_mapped
    data_interleaved_views
    data_reallocate
    data_transfer_counts
    exact_assign_order
    exact_cfg_statement
    exact_effect_count
    exact_field_named_as_type
    exact_frozen_default
    exact_gpu_choice_after_store
    exact_gpu_negate_i16
    exact_gpu_negated_max
    exact_gpu_saturating_abs
    exact_gpu_signed_zeros
    exact_gpu_vector_reload
    exact_hidden_method
    exact_inverse_hyperbolics
    exact_macro_label
    exact_macro_operand
    exact_move_closure
    exact_open_range
    exact_or_pattern_guard
    exact_own_clone
    exact_reduce_own_max
    exact_renamed_variant
    exact_scoped_const
    exact_short_circuit
    exact_signed_index
    exact_variant_none
    fast_argmin_rows
    fast_band
    lang_append
    lang_atomics
    lang_casts
    lang_generics
    lang_iterator_heads
    lang_range_limits
    lang_reduce_bits
    lang_reduce_mixed
    lang_reduce_start
    lang_routines_scratch
    lang_scan_serial
    lang_tables_of_arrays
    lang_vector
    order_product
    order_same_bits
    port_aligned_values
    port_big_array_sum
    port_infinity
    port_names
    port_new_sizes
    real_lbm
    real_nbody
    real_sor
    safe_bad_index
    safe_failed_proof
    safe_guards
    safe_independent_strides
    safe_limits
    safe_overflow
    safe_panic_kinds
    safe_patterns
    safe_present
    safe_reductions
    safe_threads
    safe_unwinding
    sched_alternating
    sched_columns
    sched_cores
    sched_drift
    sched_graph_scalars
    sched_guards
    sched_in_place
    sched_independent
    sched_ping_pong
    sched_ragged
    sched_random_sequences
    sched_streaks
    sched_tallies
    wild_argmax
    wild_assignment
    wild_bound
    wild_chains
    wild_choices
    wild_closure
    wild_dyn
    wild_enum_of_arrays
    wild_errors
    wild_field_slices
    wild_for_each
    wild_globals
    wild_host_only_field
    wild_index_list
    wild_inner_bound
    wild_ndarray
    wild_own_grid
    wild_repr
    wild_sized_sum
    wild_unsafe
    wild_value
    wild_zip
}

/// The text of the panic that `run` raises, with its location.
fn failure(run: impl FnOnce()) -> String {
    static SEEN: Mutex<String> = Mutex::new(String::new());
    panic::set_hook(Box::new(|p| *SEEN.lock().unwrap() += &p.to_string()));
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| (run(), offload::wait())));
    drop(panic::take_hook());
    let payload = outcome.expect_err("the loop did not panic");
    let seen = std::mem::take(&mut *SEEN.lock().unwrap());
    seen + payload.downcast_ref::<String>().map_or("", |s| s)
}

/// Runs a program that only `serial` can run. Elsewhere its launch must be refused with this text.
fn refused_at_launch(text: &str, run: impl FnOnce()) {
    if offload::device() == offload::Device::Serial {
        return run();
    }
    let message = failure(run);
    assert!(message.contains(text), "{message}");
}

/// Runs `work`, which must launch a kernel on a device that has kernels.
fn launched(work: impl FnOnce()) {
    let launches = offload::profile(work).launches();
    assert!(
        launches > 0 || matches!(offload::device(), offload::Device::Serial | offload::Device::Cpu)
    );
}

fn main() -> ExitCode {
    let Some(wanted) = std::env::args().nth(1) else {
        CASES.iter().for_each(|(name, _)| println!("{name}"));
        return ExitCode::SUCCESS;
    };
    let Some((_, run)) = CASES.iter().find(|(name, _)| *name == wanted) else {
        eprintln!("there is no case {wanted:?}; with no argument, this lists them");
        return ExitCode::FAILURE;
    };
    run();
    ExitCode::SUCCESS
}
