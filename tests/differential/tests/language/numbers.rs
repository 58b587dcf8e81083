//! Each numeric method of a kernel gives what the host's does, over values at the edges.

use num_complex::Complex;
use num_traits::{Float, FromPrimitive, One, ToPrimitive, Zero};
use offload::offload;
use offload_differential::on_each_device;
use offload_kernels_gen::builtins;
use std::cmp::Ordering;

/// A result as two integers and two floats.
type Parts = ([u64; 2], [f64; 2]);

#[offload(routine)]
trait Outcome {
    fn parts(self) -> Parts;
}

macro_rules! outcomes {
    ($($($ty:ty),*: |$it:ident| $parts:expr;)*) => {$($(
        #[offload(routine)]
        impl Outcome for $ty {
            fn parts(self) -> Parts {
                let $it = self;
                $parts
            }
        }
    )*)*};
}

outcomes! {
    bool, i8, u8, i16, u16, i32, u32, i64, isize, usize, Ordering: |it| ([it as u64, 0], [0.0; 2]);
    u64: |it| ([it, 0], [0.0; 2]);
    f32: |it| f64::from(it).parts();
    f64: |it| ([0; 2], [it, 0.0]);
    Complex<f32>, Complex<f64>: |it| (it.re, it.im).parts();
}

#[offload(routine)]
impl<T: Outcome> Outcome for Option<T> {
    fn parts(self) -> Parts {
        self.map_or(([0, 7], [0.0; 2]), |it| it.parts())
    }
}

#[offload(routine)]
impl<A: Outcome, B: Outcome> Outcome for (A, B) {
    fn parts(self) -> Parts {
        let (first, second) = (self.0.parts(), self.1.parts());
        ([first.0[0], second.0[0]], [first.1[0], second.1[0]])
    }
}

/// Whether two results agree: in every bit, or else within `tolerance` of the larger float.
fn agree(expected: &Parts, found: &Parts, tolerance: f64) -> bool {
    let scale = expected.1.iter().fold(0.0, |most, part| part.abs().max(most));
    let close = |(a, b): (&f64, &f64)| {
        a.to_bits() == b.to_bits()
            || a.is_nan() && b.is_nan()
            || tolerance > 0.0 && (a - b).abs() <= tolerance * scale && scale.is_finite()
    };
    expected.0 == found.0 && expected.1.iter().zip(&found.1).all(close)
}

/// A test for each type, that evaluates the expressions for every pair of its values.
macro_rules! table {
    ($name:ident, [$($test:ident: $ty:ty),*], $values:tt, $tolerance:tt, $rows:tt) => {
        mod $name {
            use super::*;

            pub(super) const TEXT: &str = stringify!($rows);

            $(table!(@test $test, $ty, $values, $tolerance, $rows);)*
        }
    };
    (@test $test:ident, $ty:ty, $values:expr, $tolerance:expr, (|$x:ident, $y:ident| $($row:expr),*)) => {
        #[test]
        #[offload]
        #[allow(deprecated, clippy::all)]
        fn $test() {
            type T = $ty;
            const ROWS: &[&str] = &[$(stringify!($row)),*];
            let values: &[T] = &$values;
            let pairs: Vec<(T, T)> =
                values.iter().flat_map(|&x| values.iter().map(move |&y| (x, y))).collect();
            let evaluate = || {
                let mut results = vec![[Parts::default(); ROWS.len()]; pairs.len()];
                #[offload]
                for (result, &($x, $y)) in results.iter_mut().zip(&pairs) {
                    *result = [$($row.parts()),*];
                }
                results
            };
            on_each_device(evaluate, |device, expected, found| {
                let wrong = ROWS.iter().enumerate().filter_map(|(row, text)| {
                    let at = (0..pairs.len())
                        .find(|&at| !agree(&expected[at][row], &found[at][row], $tolerance))?;
                    let (pair, expected, found) = (pairs[at], expected[at][row], found[at][row]);
                    Some(format!("{text} of {pair:?} is {expected:?}, not {found:?}\n"))
                });
                let wrong: String = wrong.collect();
                assert!(wrong.is_empty(), "on {device:?}:\n{wrong}");
            });
        }
    };
}

table!(
    integers,
    [of_i8: i8, of_u16: u16, of_i32: i32, of_u64: u64],
    [0, 1, 2, 3, 7, 10, 64, 100, !0, !1, !6, T::MIN, T::MIN + 1, T::MAX / 2 + 1, T::MAX - 1, T::MAX],
    0.0,
    (|x, y|
        x.min(y), x.max(y), x.clamp(y.min(3), 3), x.cmp(&y), x.abs_diff(y), x.midpoint(y),
        (x.count_ones(), x.count_zeros()), (x.leading_ones(), x.leading_zeros()),
        (x.trailing_ones(), x.trailing_zeros()), (x.reverse_bits(), x.swap_bytes()),
        (x.rotate_left(y as u32), x.rotate_right(y as u32)),
        (x.to_le(), x.to_be()), (T::from_le(x), T::from_be(x)),
        (T::from_be_bytes(x.to_le_bytes()), T::from_le_bytes(x.to_be_bytes())),
        T::from_ne_bytes(x.to_ne_bytes()),
        x.checked_add(y), x.wrapping_add(y), x.overflowing_add(y), x.saturating_add(y),
        x.checked_sub(y), x.wrapping_sub(y), x.overflowing_sub(y), x.saturating_sub(y),
        x.checked_mul(y), x.wrapping_mul(y), x.overflowing_mul(y), x.saturating_mul(y),
        x.checked_neg(), x.wrapping_neg(), x.overflowing_neg(),
        x.checked_pow(y as u32), x.wrapping_pow(y as u32), x.overflowing_pow(y as u32),
        x.saturating_pow(y as u32), (x % 5).pow(y as u32 % 4),
        x.checked_shl(y as u32), x.wrapping_shl(y as u32), x.overflowing_shl(y as u32),
        x.checked_shr(y as u32), x.wrapping_shr(y as u32), x.overflowing_shr(y as u32),
        (x << (y as u32 % T::BITS), x >> (y as u32 % T::BITS)),
        x.checked_div(y), x.wrapping_div(y | 1), x.overflowing_div(y | 1), x.saturating_div(y | 1),
        x.checked_rem(y), x.wrapping_rem(y | 1), x.overflowing_rem(y | 1),
        x.checked_div_euclid(y), x.wrapping_div_euclid(y | 1), x.overflowing_div_euclid(y | 1),
        x.checked_rem_euclid(y), x.wrapping_rem_euclid(y | 1), x.overflowing_rem_euclid(y | 1),
        x.checked_div(y).map(|_| (x / y, x % y)),
        x.checked_div(y).map(|_| (x.div_euclid(y), x.rem_euclid(y))),
        (x.max(0).isqrt(), x.max(1).ilog(y.max(2))), (x.max(1).ilog2(), x.max(1).ilog10()),
        (x as f32, x as f64), (x as i8, x as u32), (x.is_zero(), x.is_one()),
        u8::try_from(x).ok(), i64::try_from(x).ok(), x.to_i8(), x.to_u32(), x.to_f32()
    )
);

table!(
    signed,
    [of_i16: i16, of_i64: i64],
    [0, 1, 2, 100, -1, -2, -7, T::MIN, T::MIN + 1, T::MAX],
    0.0,
    (|x, y|
        x.max(-T::MAX).abs(), x.unsigned_abs(), x.signum(), (x.is_negative(), x.is_positive()),
        x.checked_abs(), x.wrapping_abs(), x.overflowing_abs(), x.saturating_abs(),
        x.saturating_neg(), x.cast_unsigned(), x.checked_mul(y), x.saturating_mul(y),
        x.checked_pow(y as u32), x.checked_rem_euclid(y), x.midpoint(y), x as f32
    )
);

table!(
    unsigned,
    [of_u8: u8, of_u32: u32, of_usize: usize],
    [0, 1, 2, 3, 64, 100, T::MAX / 2, T::MAX / 2 + 1, T::MAX - 1, T::MAX],
    0.0,
    (|x, y|
        x.div_ceil(y.max(1)), (x / 2).next_multiple_of((y / 2).max(1)), x.is_multiple_of(y),
        x.is_power_of_two(), (x / 2).next_power_of_two(), x.checked_mul(y), x.isqrt(),
        x.checked_add_signed(y.cast_signed()), x.wrapping_add_signed(y.cast_signed()),
        x.overflowing_add_signed(y.cast_signed()), x.saturating_add_signed(y.cast_signed()),
        x.checked_sub_signed(y.cast_signed()), x.wrapping_sub_signed(y.cast_signed()),
        x.overflowing_sub_signed(y.cast_signed()), x.saturating_sub_signed(y.cast_signed())
    )
);

table!(
    bytes,
    [of_u8: u8],
    (*b"\x08\t\x0b\x0c\r\x0e\x1f !/09:@AFGZ[`afgz{~\x7f\x80\xc1"),
    0.0,
    (|x, y|
        (x.is_ascii(), x.is_ascii_digit()), x.is_ascii_alphabetic(), (x.is_ascii_lowercase(), y.is_ascii_uppercase()),
        (x.is_ascii_alphanumeric(), x.is_ascii_control()), (x.is_ascii_graphic(), x.is_ascii_hexdigit()),
        (x.is_ascii_punctuation(), x.is_ascii_whitespace()),
        (x.to_ascii_lowercase(), y.to_ascii_uppercase())
    )
);

// Rust leaves open which zero `min` and `max` give, and adding zero hides it.
table!(
    floats,
    [of_f32: f32, of_f64: f64],
    [
        0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.5, -3.5, 0.1, 255.5, -128.9, 2147483648.0, 1e19, -1e19,
        T::MIN_POSITIVE, T::MIN_POSITIVE / 4.0, T::MAX, T::MIN, T::INFINITY, T::NEG_INFINITY, T::NAN
    ],
    0.0,
    (|x, y|
        (x + y, x - y), (x * y, x / y), x % y, x.mul_add(y, 0.1), x.sqrt(), x.recip(),
        x.powi(y as i32 % 9), (x.min(y) + 0.0, x.max(y) + 0.0), x.clamp(-1.0, 2.0), x.midpoint(y),
        (x.abs(), x.signum()), x.copysign(y), x.abs_sub(y), (x.next_up(), x.next_down()),
        (x.floor(), x.ceil()), (x.round(), x.round_ties_even()), (x.trunc(), x.fract()),
        (x.div_euclid(y), x.rem_euclid(y)), (x.to_degrees(), x.to_radians()),
        (x.is_nan(), x.is_finite()), (x.is_infinite(), x.is_normal()), x.is_subnormal(),
        (x.is_sign_negative(), x.is_sign_positive()), (x.is_zero(), x.is_one()),
        x.partial_cmp(&y), x.total_cmp(&y), x.to_bits(), T::from_bits(x.to_bits() ^ 1),
        (T::from_be_bytes(x.to_le_bytes()), T::from_le_bytes(x.to_be_bytes())),
        T::from_ne_bytes(x.to_ne_bytes()),
        (x as i8, x as u8), (x as i32, x as u32), (x as i64, x as u64), (x as f32, x as f64),
        x.to_u8(), x.to_i32(), x.to_i64(), x.to_usize(), i16::from_f64(x as f64),
        Float::abs_sub(x, y), (Float::to_degrees(x), Float::signum(x))
    )
);

table!(
    transcendental,
    [of_f32: f32, of_f64: f64],
    [0.0, -0.0, 0.5, -0.75, 1.0, -1.0, 2.0, 7.25, -30.0, 1e-9, 1e9, T::INFINITY, T::NEG_INFINITY, T::NAN],
    (8.0 * T::EPSILON as f64),
    (|x, y|
        x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.ln_1p(), x.log(y), x.log2(), x.log10(), x.cbrt(),
        x.powf(y), x.hypot(y), x.sin(), x.cos(), x.tan(), x.sin_cos(), x.asin(), x.acos(), x.atan(),
        x.atan2(y), x.sinh(), x.cosh(), x.tanh(), x.asinh(), x.acosh(), x.atanh()
    )
);

table!(
    complex,
    [of_f64: Complex<f64>],
    ([(0.0, 0.0), (-0.0, 1.0), (-2.0, -0.0), (0.3, -7.0), (1e200, 1e-200), (f64::INFINITY, 1.0), (1.0, f64::NAN)]
        .map(|(re, im)| T::new(re, im))),
    0.0,
    (|x, y|
        x + y, x - y, x * y, x / y, -x, x + y.re, y.re - x, x * y.im, x / y.re, y.re / x, x == y,
        x.conj(), x.inv(), x.norm_sqr(), x.l1_norm(), x.scale(y.re), x.unscale(y.re),
        x.powi(y.im as i32), x.powu(3), (x.is_nan(), x.is_finite()), (x.is_infinite(), x.is_normal()),
        (x.is_zero(), x.is_one())
    )
);

table!(
    complex_transcendental,
    [of_f32: Complex<f32>, of_f64: Complex<f64>],
    ([(0.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -0.5), (-2.0, -0.0), (2.0, 0.0), (0.3, -1.25), (-0.75, 0.5)]
        .map(|(re, im)| T::new(re, im))),
    (64.0 * f64::from(T::ONE.re.next_up() - 1.0)),
    (|x, y|
        x.norm(), x.arg(), x.to_polar(), T::from_polar(x.re, y.im), T::cis(x.im), x.sqrt(), x.cbrt(),
        x.exp(), x.exp2(), x.expf(y.re), x.ln(), x.log(y.re), x.log2(), x.log10(), x.powf(y.re),
        x.powc(y), x.finv(), x.fdiv(y), x.sin(), x.cos(), x.tan(), x.sinh(), x.cosh(), x.tanh(),
        x.asin(), x.acos(), x.atan(), x.asinh(), x.acosh(), x.atanh()
    )
);

#[test]
fn the_tables_hold_every_method() {
    use builtins::{Method, Owner};
    let lists = [
        (Owner::Integer, [integers::TEXT, signed::TEXT, unsigned::TEXT].concat()),
        (Owner::SignedInteger, [integers::TEXT, signed::TEXT].concat()),
        (Owner::UnsignedInteger, [integers::TEXT, unsigned::TEXT, bytes::TEXT].concat()),
        (Owner::Ord, integers::TEXT.into()),
        (Owner::Float, [floats::TEXT, transcendental::TEXT].concat()),
        (Owner::Complex, [complex::TEXT, complex_transcendental::TEXT].concat()),
    ];
    for (owner, text) in lists {
        let is_method =
            |it: &Method| it.belongs_to(owner) && !matches!(it, Method::New | Method::From);
        let names = Method::all().filter(is_method).map(Method::name);
        let words: Vec<&str> = text.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
        let missing: Vec<_> = names.filter(|name| !words.contains(name)).collect();
        assert!(missing.is_empty(), "{missing:?}");
    }
}
