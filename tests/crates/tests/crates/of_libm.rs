use crate::compare::{inputs, number};
use libm::{erfcf, expf, sqrtf};

/// It has the name of one of `libm`'s.
#[offload::offload(routine)]
fn log(x: f32) -> f32 {
    x + 1.0
}

#[test]
fn functions_agree() {
    type Input = (f64, f64, f32);
    let all: Vec<Input> = inputs(|random| (number(random), number(random), number(random) as f32));
    check!(exact, all, |(x, y, z)| -> f64 [
        libm::sqrt(x), libm::fabs(x), libm::floor(x), libm::ceil(x), libm::round(x), libm::rint(x),
        libm::trunc(x), libm::fmod(x, y), libm::fmin(x, y), libm::fmax(x, y), libm::fma(x, y, x),
        libm::copysign(x, y), sqrtf(z) as f64, log(z) as f64,
    ]);
    check!(close, all, |(x, y, z)| -> f64 [
        libm::sin(x), libm::cos(x), libm::tan(x), libm::asin(x), libm::acos(x), libm::atan(x), libm::atan2(x, y),
        libm::sinh(x), libm::cosh(x), libm::tanh(x), libm::asinh(x), libm::acosh(x), libm::atanh(x),
        libm::exp(x), libm::exp2(x), libm::exp10(x), libm::expm1(x), libm::log(x), libm::log2(x), libm::log10(x),
        libm::log1p(x), libm::pow(x, y), libm::cbrt(x), libm::hypot(x, y), libm::sincos(x).1,
        libm::erf(x), libm::erfc(x), libm::tgamma(x), libm::lgamma(x), (expf(z) * erfcf(z)) as f64,
    ]);
}
