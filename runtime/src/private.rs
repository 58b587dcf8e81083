//! All that generated code names. Nothing here is a promise.

pub use crate::{
    capture::{
        Bytes, Capture, Collect, Collector, Described, Place, Pointer, Spot, StackCopy, enum_ty,
        field_ty, holds, nearby, overloads, record_ty, same_type, value_ty,
    },
    check::{Checking, Lent, Sight, Unwatched, Use, Watched, is_on as is_checked},
    clauses::{Appended, BlockShape, Exclusive, Fallible, QueueNumber},
    cpu::{
        At, Indexed, Interleaved, Own, Skippable, Terms, Tiles, Viewable, add_partials, counted,
        empty_like, keep, mapped, next_batch, on_cores, pairs, room_for_lanes, start_partial,
        terms_of, update_atomically,
    },
    driver::{NvrtcError, compile_with_nvrtc, compile_with_oldest_and_newest},
    launch::{Launched, Loop, Options, choose_variant, launch, with_schedule},
    memory::{Clause, Motion, Region, Site},
    probe::{
        Array, Callee, Derived, Evaluated, MarkedIndex, MarkedIndexMut, Operands, Operator, Probed,
        Receiver, Slot, add_fact, any, built_in, companions, constant, describer, never,
        only_arrays_are_written, op, probes, reducible, routine_or, same_item, shown, standard,
        unwrap,
    },
};
pub use offload_kernels_gen::{
    ir::{Description, Fact, Reduce},
    types,
};

/// [`StackCopy::place`] for a clause, whose place generated code has just borrowed.
///
/// A region's exits are a macro in the user's crate, where `unsafe` would trip `forbid(unsafe_code)`.
/// A type that no clause can name is reported at `$name`.
#[doc(hidden)]
#[macro_export]
macro_rules! __offload_place {
    ($name:tt = $pointer:expr) => {
        match ($pointer, &mut { $crate::__private::StackCopy::EMPTY }) {
            // SAFETY: the place is live for the statement, and exclusive if it is written back.
            ($name, room) => unsafe { $crate::__private::StackCopy::place($name, room) },
        }
    };
}
pub use __offload_place as place;
