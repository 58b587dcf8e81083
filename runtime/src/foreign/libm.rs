//! `libm`, whose functions become those of the device's own library.

/// The companions of the functions.
pub mod functions {
    use crate::probe::{Callee, Probed, never};
    use libm::*;
    use offload_kernels_gen::{builtins::Intrinsic, ir::Fact};
    use std::any::{type_name, type_name_of_val};

    macro_rules! described {
        ($($double:ident $single:ident($($name:ident),+) $body:block)*) => {
            crate::remote! {$(
                fn $double($($name: f64),+) -> f64 $body
                fn $single($($name: f32),+) -> f32 $body
            )*}
        };
    }

    described! {
        acos acosf(x) { x.acos() }
        acosh acoshf(x) { x.acosh() }
        asin asinf(x) { x.asin() }
        asinh asinhf(x) { x.asinh() }
        atan atanf(x) { x.atan() }
        atan2 atan2f(y, x) { y.atan2(x) }
        atanh atanhf(x) { x.atanh() }
        cbrt cbrtf(x) { x.cbrt() }
        ceil ceilf(x) { x.ceil() }
        copysign copysignf(x, sign) { x.copysign(sign) }
        cos cosf(x) { x.cos() }
        cosh coshf(x) { x.cosh() }
        exp expf(x) { x.exp() }
        exp2 exp2f(x) { x.exp2() }
        expm1 expm1f(x) { x.exp_m1() }
        fabs fabsf(x) { x.abs() }
        floor floorf(x) { x.floor() }
        fma fmaf(x, factor, term) { x.mul_add(factor, term) }
        fmax fmaxf(x, y) { if x < y || x.is_nan() { y } else { x } }
        fmin fminf(x, y) { if x < y || y.is_nan() { x } else { y } }
        fmod fmodf(x, y) { x % y }
        hypot hypotf(x, y) { x.hypot(y) }
        log logf(x) { x.ln() }
        log10 log10f(x) { x.log10() }
        log1p log1pf(x) { x.ln_1p() }
        log2 log2f(x) { x.log2() }
        pow powf(x, power) { x.powf(power) }
        rint rintf(x) { x.round_ties_even() }
        round roundf(x) { x.round() }
        sin sinf(x) { x.sin() }
        sinh sinhf(x) { x.sinh() }
        sqrt sqrtf(x) { x.sqrt() }
        tan tanf(x) { x.tan() }
        tanh tanhf(x) { x.tanh() }
        trunc truncf(x) { x.trunc() }
    }

    crate::remote! {
        fn exp10(x: f64) -> f64 { 10f64.powf(x) }
        fn exp10f(x: f32) -> f32 { 10f32.powf(x) }
        fn sincos(x: f64) -> (f64, f64) { x.sin_cos() }
        fn sincosf(x: f32) -> (f32, f32) { x.sin_cos() }
    }

    /// Rust has no method for these, so their companions name the device's function.
    macro_rules! special {
        ($($name:ident: $float:ty => $function:ident;)*) => {$(
            #[allow(missing_docs, non_camel_case_types)]
            pub enum $name {}

            #[allow(missing_docs)]
            impl $name {
                pub fn call_as_an_offload_routine<F>(_: F, _: $float) -> Probed<$float, (Self, F)> {
                    never()
                }
            }

            impl<F> Callee for ($name, F) {
                fn fact<R>() -> Fact {
                    match type_name::<F>() == type_name_of_val(&libm::$name) {
                        true => Fact::Library(Intrinsic::$function),
                        false => Fact::Refused("is no routine; mark it `#[offload(routine)]`".into()),
                    }
                }
            }
        )*};
    }

    special! {
        erf: f64 => Erf;
        erff: f32 => Erf;
        erfc: f64 => Erfc;
        erfcf: f32 => Erfc;
        lgamma: f64 => Lgamma;
        lgammaf: f32 => Lgamma;
        tgamma: f64 => Tgamma;
        tgammaf: f32 => Tgamma;
    }
}
