//! The types in which values travel between ranks.

use crate::{DeviceCopy, offload};

/// A type that stands for `T` in messages, for [`Exchange::wire`](super::Exchange::wire).
///
/// Every type stands for itself, `f32` for `f64`, and `Complex<f32>` for `Complex<f64>`. An impl of
/// your own is a routine:
///
/// ```
/// use offload::{DeviceCopy, halo::Wire, offload};
///
/// /// The upper half of an `f32`.
/// #[derive(Clone, Copy, DeviceCopy)]
/// struct Truncated(u16);
///
/// #[offload(routine)]
/// impl Wire<f32> for Truncated {
///     fn to_wire(value: f32) -> Self {
///         Truncated((value.to_bits() >> 16) as u16)
///     }
///
///     fn from_wire(wire: Self) -> f32 {
///         f32::from_bits((wire.0 as u32) << 16)
///     }
/// }
///
/// assert_eq!(<Truncated as Wire<f32>>::from_wire(Truncated::to_wire(1.501f32)), 1.5);
/// ```
#[offload(routine)]
pub trait Wire<T>: DeviceCopy {
    /// Converts a value as it is packed.
    fn to_wire(value: T) -> Self;

    /// Converts it back as it is unpacked.
    fn from_wire(wire: Self) -> T;
}

#[offload(routine)]
impl<T: DeviceCopy> Wire<T> for T {
    fn to_wire(value: T) -> Self {
        value
    }

    fn from_wire(wire: Self) -> T {
        wire
    }
}

#[offload(routine)]
impl Wire<f64> for f32 {
    fn to_wire(value: f64) -> Self {
        value as f32
    }

    fn from_wire(wire: Self) -> f64 {
        wire as f64
    }
}

#[cfg(feature = "num-complex")]
#[offload(routine)]
impl Wire<num_complex::Complex64> for num_complex::Complex32 {
    fn to_wire(value: num_complex::Complex64) -> Self {
        num_complex::Complex { re: value.re as f32, im: value.im as f32 }
    }

    fn from_wire(wire: Self) -> num_complex::Complex64 {
        num_complex::Complex { re: wire.re as f64, im: wire.im as f64 }
    }
}
