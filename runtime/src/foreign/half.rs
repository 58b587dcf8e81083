//! `half`. Its floats are bits to a kernel, and each operation goes through `f32`.

use crate::offload;
use half::{bf16, f16};
use std::sync::LazyLock;

/// `bits` without its lowest `count`, rounded to the nearest and on a tie to the even.
#[offload(routine)]
fn rounded(bits: u32, count: u32) -> u32 {
    (bits + (1 << (count - 1)) - 1 + ((bits >> count) & 1)) >> count
}

/// What the exponent of an `f32` has more than that of an equal `f16`, where it stands in the `f32`.
const EXPONENT_GAP: u32 = (127 - 15) << 23;
/// How many of the smallest `f16` make one.
const STEPS: f32 = (1 << 24) as f32;

#[offload(routine)]
fn f16_bits(value: f32) -> u16 {
    let (size, sign) = (value.abs(), (value.to_bits() >> 16) & 0x8000);
    let bits = if size.is_nan() {
        0x7e00 | (size.to_bits() >> 13) & 0x3ff
    } else if size >= 65520.0 {
        0x7c00
    } else if size < 1024.0 / STEPS {
        (size * STEPS).round_ties_even() as u32
    } else {
        rounded(size.to_bits() - EXPONENT_GAP, 13)
    };
    (sign | bits) as u16
}

#[offload(routine)]
fn f16_value(bits: u16) -> f32 {
    let (size, sign) = (u32::from(bits & 0x7fff), u32::from(bits & 0x8000) << 16);
    let bits = match size {
        0..0x400 => (size as f32 * (1.0 / STEPS)).to_bits(),
        0x400..0x7c00 => (size << 13) + EXPONENT_GAP,
        0x7c00 => 0x7f80_0000,
        _ => 0x7fc0_0000 | size << 13,
    };
    f32::from_bits(sign | bits)
}

#[offload(routine)]
fn bf16_bits(value: f32) -> u16 {
    (if value.is_nan() { value.to_bits() >> 16 | 0x40 } else { rounded(value.to_bits(), 16) })
        as u16
}

#[offload(routine)]
fn bf16_value(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

/// An `f32` that rounds to fewer bits as `value` does, less its low word if `cuts`. Where none is
/// equal to that, it is the odd one of its neighbours.
#[offload(routine)]
fn narrowed(value: f64, cuts: bool) -> f32 {
    let value =
        if cuts && !value.is_nan() { f64::from_bits(value.to_bits() >> 32 << 32) } else { value };
    let near = value as f32;
    if f64::from(near) == value || value.is_nan() {
        return near;
    }
    f32::from_bits((near.to_bits() - u32::from(f64::from(near).abs() > value.abs())) | 1)
}

/// Whether `from_f64` sees that a number is this far above a tie. That depends on the host's processor.
fn sees(excess: i32) -> bool {
    f16::from_f64(1.0 + 0.5f64.powi(11) + 0.5f64.powi(excess)) > f16::ONE
}

static SEES_LOW_WORD: LazyLock<bool> = LazyLock::new(|| sees(22));
static SEES_BEYOND_F32: LazyLock<bool> = LazyLock::new(|| sees(40));

#[offload(routine)]
fn before_f16(value: f64) -> f32 {
    if *SEES_LOW_WORD && !*SEES_BEYOND_F32 {
        value as f32
    } else {
        narrowed(value, !*SEES_LOW_WORD)
    }
}

#[offload(routine)]
fn before_bf16(value: f64) -> f32 {
    narrowed(value, true)
}

device_copy!([] f16; [] bf16;);

pub(super) mod floats {
    use super::*;
    use std::{
        cmp::Ordering,
        iter::{Product, Sum},
        ops::*,
    };

    macro_rules! float {
        ($half:ident, $bits:ident, $value:ident, $before:ident; $($operator:ident $method:ident $sign:tt)*) => {
            crate::remote! {
                #[derive(Default)]
                #[unsafe(repr(C))]
                struct $half { bits: u16 }

                impl $half {
                    fn from_bits(bits: u16) -> Self;
                    fn to_bits(self) -> u16;
                    fn from_f32(value: f32) -> Self { Self::from_bits($bits(value)) }
                    fn from_f64(value: f64) -> Self { Self::from_f32($before(value)) }
                    fn to_f32(self) -> f32 { $value(self.to_bits()) }
                    fn to_f64(self) -> f64 { self.to_f32() as f64 }
                    fn is_nan(self) -> bool { self.to_f32().is_nan() }
                    fn is_finite(self) -> bool { self.to_f32().is_finite() }
                    fn is_infinite(self) -> bool { self.to_f32().is_infinite() }
                    fn is_sign_negative(self) -> bool { self.to_bits() >= 0x8000 }
                    fn is_sign_positive(self) -> bool { self.to_bits() < 0x8000 }
                    fn signum(self) -> Self { Self::from_f32(self.to_f32().signum()) }
                    fn copysign(self, sign: Self) -> Self {
                        Self::from_bits(self.to_bits() & 0x7fff | sign.to_bits() & 0x8000)
                    }
                    fn min(self, other: Self) -> Self {
                        if other.to_f32() < self.to_f32() || self.is_nan() { other } else { self }
                    }
                    fn max(self, other: Self) -> Self {
                        if other.to_f32() > self.to_f32() || self.is_nan() { other } else { self }
                    }
                    fn clamp(self, low: Self, high: Self) -> Self {
                        assert!(low <= high);
                        if self < low { low } else if self > high { high } else { self }
                    }
                }

                $(impl $operator for $half {
                    type Output = Self;
                    fn $method(self, other: Self) -> Self { Self::from_f32(self.to_f32() $sign other.to_f32()) }
                })*

                impl Neg for $half {
                    type Output = Self;
                    fn neg(self) -> Self { Self::from_bits(self.to_bits() ^ 0x8000) }
                }

                impl PartialEq for $half {
                    fn eq(&self, other: &Self) -> bool { self.to_f32() == other.to_f32() }
                }

                impl PartialOrd for $half {
                    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                        self.to_f32().partial_cmp(&other.to_f32())
                    }
                }

                impl Sum for $half {
                    fn sum(terms: impl Iterator<Item = Self>) -> Self {
                        Self::from_f32(terms.map(|it| it.to_f32()).sum())
                    }
                }

                impl<'a> Sum<&'a Self> for $half {
                    fn sum(terms: impl Iterator<Item = &'a Self>) -> Self {
                        Self::from_f32(terms.map(|it| it.to_f32()).sum())
                    }
                }

                impl Product for $half {
                    fn product(factors: impl Iterator<Item = Self>) -> Self {
                        Self::from_f32(factors.map(|it| it.to_f32()).product())
                    }
                }

                impl From<$half> for f32 { fn from(value: $half) -> f32 { value.to_f32() } }
                impl From<$half> for f64 { fn from(value: $half) -> f64 { value.to_f64() } }
                impl From<u8> for $half { fn from(value: u8) -> Self { Self::from_f32(value as f32) } }
                impl From<i8> for $half { fn from(value: i8) -> Self { Self::from_f32(value as f32) } }
            }
        };
    }

    float!(f16, f16_bits, f16_value, before_f16; Add add + Sub sub - Mul mul * Div div / Rem rem %);
    float!(bf16, bf16_bits, bf16_value, before_bf16; Add add + Sub sub - Mul mul * Div div / Rem rem %);
}
