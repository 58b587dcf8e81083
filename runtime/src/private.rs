//! All that generated code names. Nothing here is a promise.

pub use crate::capture::{Capture, Collect, Described, Leaves, Place, Pointer, value_ty};
pub use crate::driver::{NvrtcError, compile_with_nvrtc};
pub use crate::memory::{Clause, Motion, Region, Site};
pub use offload_kernels_gen::types;
