//! All that generated code names. Nothing here is a promise.

pub use crate::{
    capture::{
        Behind, BehindPointer, Bytes, Capture, Captured, Collect, Collector, Described, Held,
        HostOnlyField, InParts, Moved, Object, Offer, Open, Parts, Place, Pointer, Registered,
        RegisteredData, Remote, Spot, StackCopy, VariantLayout, array_ty, collect_absent,
        data_shape, derived, enum_ty, holds, local_ty, nearby, plain_data_ty, plain_enum_ty,
        record_like_c, record_ty, register, same_type, specimen, text, ty_or_opaque, value_ty,
        with_drop, within,
    },
    check::Checking,
    choices::{Carry, Chosen, Spare},
    clauses::{Appended, BlockShape, Exclusive, QueueNumber},
    cpu::{
        At, Dereferenced, Indexed, Interleaved, Launched, Own, RawIndex, Skippable, Subscripted,
        Terms, Tiles, ViaDeref, Viewable, add_partials, counted, empty_like, keep, mapped,
        next_batch, on_cores, pairs, reducible, room_for_lanes, scan_of, start_partial, terms_of,
        update_atomically,
    },
    data::{Clause, Holders, MapKind, Region},
    driver::{NvrtcError, compile_with_nvrtc, compile_with_oldest_and_newest},
    foreign::crates,
    launch::{Loop, Options, choose_variant, launch, with_schedule},
    probe::{
        Awaiting, ByReference, ByValue, Callee, Decoy, Derived, Evaluated, Ignored,
        MarkedAsRoutineOrDescribedByRemote, MarkedIndex, MarkedIndexMut, Operands, Operator,
        Probed, Receiver, RemoteOperator, Slot, Struct, Uninferred, add_fact, any, attempt,
        built_in, compared, constant, conversion, decoys, describer, first_field, giving, hides,
        impls, impls_of, is_built_in, is_hidden, is_named, macros, method, never, only_vec, op,
        pointer, primitive, remote_impls_of, same_item, shown, standard, type_of, unrivalled,
        with_numbers,
    },
    site::Site,
};
/// What chains call.
pub mod chains {
    pub use crate::chains::*;
}
/// The companions that a bare name can find.
pub mod companions {
    #[allow(unused_imports, unreachable_pub, reason = "it is empty without the features")]
    pub use crate::foreign::functions::*;
    pub use crate::probe::companions::*;
}
/// The traits that a typed copy has in scope.
pub mod probes {
    #[allow(unused_imports, unreachable_pub, reason = "it is empty without the features")]
    pub use crate::foreign::methods::*;
    pub use crate::probe::probes::*;
}
pub use inventory;
pub use num_traits;
/// What the hooks in host code name.
pub mod hooks {
    pub use crate::data::{
        Argument, Borrows, Call, Callee, Effect, Elements, Entry, Forwarder, Frame, Function,
        Handle, Interposed, Kind, Link, Marked, Named, Origin, Parameter, Settled, Slot, Step,
        Take, Unasked, Untied, Use, Variable, after, again, is_subscript, nothing, then,
    };
    pub use inventory::submit;
}
pub use offload_kernels_gen::{
    ir::{Description, Fact, Impl, Implementation, Profile, Reduce, Trait},
    types,
};
pub use offload_macros::hidden_methods;

/// [`StackCopy::place`] for a clause, whose place generated code has just borrowed.
///
/// It is spanned as the user's clause, where `unsafe` would trip `forbid(unsafe_code)`.
/// A type that no clause can name is reported at `$name`.
#[doc(hidden)]
#[macro_export]
macro_rules! __offload_place {
    ($name:tt = $pointer:expr) => {
        match ($pointer, &mut { $crate::__private::StackCopy::EMPTY }) {
            // SAFETY: the place is live for the statement.
            ($name, room) => unsafe {
                let $name = $crate::__private::Captured::at($name).clause().cast($name);
                $crate::__private::StackCopy::place($name, room)
            },
        }
    };
}
pub use __offload_place as place;
