//! All that generated code names. Nothing here is a promise.

pub use crate::capture::{Capture, Collect, Described, Leaves, Place, Pointer, value_ty};
pub use offload_kernels_gen::types;
