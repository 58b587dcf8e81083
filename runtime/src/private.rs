//! All that generated code names. Nothing here is a promise.

pub use crate::{
    capture::{
        Behind, Bytes, Capture, Captured, Collect, Collector, Described, Held, HostOnlyField,
        InParts, Object, Open, Parts, Place, Pointer, Registered, Spot, StackCopy, VariantLayout,
        collect_absent, data_shape, derived, enum_ty, field_ty, holds, nearby, plain_enum_ty,
        record_ty, register, same_type, specimen, value_ty, within,
    },
    check::{Checking, Lent, Sight, Unwatched, Use, Watched, is_on as is_checked},
    clauses::{Appended, BlockShape, Exclusive, Fallible, QueueNumber},
    cpu::{
        At, Dereferenced, Indexed, Interleaved, Own, RawIndex, Skippable, Subscripted, Terms,
        Tiles, ViaDeref, Viewable, add_partials, counted, empty_like, keep, mapped, next_batch,
        on_cores, pairs, room_for_lanes, start_partial, terms_of, update_atomically,
    },
    driver::{NvrtcError, compile_with_nvrtc, compile_with_oldest_and_newest},
    launch::{Launched, Loop, Options, choose_variant, launch, with_schedule},
    memory::{Clause, Motion, Region, Site},
    probe::{
        ByReference, ByValue, Callee, Decoy, Derived, Evaluated, MarkedIndex, MarkedIndexMut,
        Operands, Operator, Probed, Receiver, Slot, Struct, add_fact, any, attempt, built_in,
        companions, constant, conversion, decoys, describer, giving, hides, impls, impls_of,
        is_built_in, is_hidden, macros, method, never, only_arrays_are_written, op, pointer,
        primitive, probes, reducible, same_item, shown, standard, unrivalled,
    },
};
pub use inventory;
pub use num_traits;
pub use offload_kernels_gen::{
    ir::{Description, Fact, Impl, Implementation, Profile, Reduce, Trait},
    types,
};
pub use offload_macros::hidden_methods;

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
