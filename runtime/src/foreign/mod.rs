//! Descriptions of other crates, each but `std` behind the feature of its name.
//!
//! They are made with [`remote!`](crate::remote), as a user's would be. The order of the operations in
//! each body is the crate's, so that the results have the same bits.

/// Gives a remote struct the traits that only this crate can implement for it.
macro_rules! device_copy {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<$($generics)*> crate::capture::Described for $ty {
            fn ty() -> offload_kernels_gen::types::Ty {
                <Self as crate::capture::Remote<_>>::ty()
            }
        }

        // SAFETY: the description has this type's layout, and the one leaf is its address.
        unsafe impl<$($generics)*> crate::capture::Capture for $ty {
            const VALUE: bool = true;
            crate::capture::holds!(crate::capture::Bytes::Values);

            fn shape() -> offload_kernels_gen::types::Shape {
                offload_kernels_gen::types::Shape::Value(<Self as crate::capture::Described>::ty())
            }

            #[inline]
            unsafe fn collect(this: *const Self, leaves: &mut impl crate::capture::Collector) {
                // SAFETY: the caller's promise.
                unsafe { leaves.value(this) }
            }
        }

        impl<$($generics)*> crate::DeviceCopy for $ty {}
    )*};
}

#[cfg(feature = "glam")]
mod glam;
#[cfg(feature = "half")]
mod half;
#[cfg(feature = "libm")]
mod libm;
#[cfg(feature = "nalgebra")]
mod nalgebra;
mod wrapping;

/// The traits that hold the siblings of their methods.
pub(crate) mod methods {
    #[cfg(feature = "glam")]
    pub use super::glam::{
        aligned::*, floats::*, integers::*, masks::*, matrices::*, rotations::*,
    };
    #[cfg(feature = "half")]
    pub use super::half::floats::*;
    #[cfg(feature = "nalgebra")]
    pub use super::nalgebra::{
        constructors::*, matrices::*, points::*, real_fields::*, rotations::*, sized::*,
    };
}

/// The companions of their free functions, by crate.
pub mod crates {
    #[cfg(feature = "glam")]
    pub use super::glam::functions as glam;
    #[cfg(feature = "libm")]
    pub use super::libm::functions as libm;
    #[cfg(feature = "nalgebra")]
    pub use super::nalgebra::functions as nalgebra;
}

/// The same, for calls by a bare name.
pub(crate) mod functions {
    #[cfg(feature = "glam")]
    pub use super::crates::glam::*;
    #[cfg(feature = "libm")]
    pub use super::crates::libm::*;
    #[cfg(feature = "nalgebra")]
    pub use super::crates::nalgebra::*;
}
