//! The methods that generic code has from `RealField`. On a float, each is the built-in of its name.

use crate::probe::{BuiltIn, Probed, never};

macro_rules! siblings {
    ($($name:ident)*) => {
        #[allow(missing_docs)]
        pub trait OffloadRealField {$(
            fn $name<R>(&self) -> Probed<R, BuiltIn<Self, false>> {
                never()
            }
        )*}
    };
}

// `abs` and `signum` come with `Signed`.
siblings! {
    acos_as_an_offload_routine asin_as_an_offload_routine atan_as_an_offload_routine
    atan2_as_an_offload_routine cbrt_as_an_offload_routine ceil_as_an_offload_routine
    cos_as_an_offload_routine cosh_as_an_offload_routine exp_as_an_offload_routine
    floor_as_an_offload_routine hypot_as_an_offload_routine is_finite_as_an_offload_routine
    ln_as_an_offload_routine log10_as_an_offload_routine log2_as_an_offload_routine
    max_as_an_offload_routine min_as_an_offload_routine mul_add_as_an_offload_routine
    powf_as_an_offload_routine powi_as_an_offload_routine recip_as_an_offload_routine
    round_as_an_offload_routine sin_as_an_offload_routine sin_cos_as_an_offload_routine
    sinh_as_an_offload_routine sqrt_as_an_offload_routine tan_as_an_offload_routine
    tanh_as_an_offload_routine trunc_as_an_offload_routine
}

impl<T: nalgebra::RealField> OffloadRealField for T {}
