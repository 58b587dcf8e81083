//! The numbers that can be keys, and those that can hold positions.

use crate::capture::DeviceCopy;
use offload_kernels_gen::types::Scalar;

/// A number that arrays can be sorted by: an integer of up to 64 bits, or a float in the order of `total_cmp`.
///
/// ```
/// fn median<K: offload::SortKey>(samples: &mut [K]) -> K {
///     offload::sort(samples);
///     samples[samples.len() / 2]
/// }
///
/// assert_eq!(median(&mut [2.5, -1.0, 0.5]), 0.5);
/// ```
#[diagnostic::on_unimplemented(
    message = "arrays cannot be sorted by keys of the type `{Self}`",
    note = "a key is an integer of up to 64 bits or a float; fill an array with such keys in a loop, and give both arrays to `offload::sort_by_key`"
)]
pub trait SortKey: DeviceCopy + Ranked {}

/// An integer of 32 or 64 bits, which [`argsort`](crate::argsort) can write positions to.
///
/// ```
/// fn order_of<I: offload::SortIndex + Default>(keys: &[f32]) -> Vec<I> {
///     let mut order = vec![I::default(); keys.len()];
///     offload::argsort(keys, &mut order);
///     order
/// }
///
/// assert_eq!(order_of::<u32>(&[2.0, 1.0]), [1, 0]);
/// ```
#[diagnostic::on_unimplemented(
    message = "`argsort` cannot write positions of the type `{Self}`",
    note = "use an array of `u32`, `usize` or another integer of 32 or 64 bits"
)]
pub trait SortIndex: DeviceCopy + Position {}

/// What the sorts need of a key. Other crates cannot name it, so they cannot add keys.
#[allow(unreachable_pub)]
pub trait Ranked: Copy {
    const SCALAR: Scalar;

    /// An unsigned number of the key's size that is in the same order.
    fn rank(self) -> u64;
}

/// What the sorts need of a position.
#[allow(unreachable_pub)]
pub trait Position: Copy {
    const MAX: u64;

    fn of(position: usize) -> Self;
}

macro_rules! keys {
    ($($($ty:ty: $scalar:ident),+ => |$key:ident| $rank:expr;)*) => {$($(
        impl SortKey for $ty {}

        impl Ranked for $ty {
            const SCALAR: Scalar = Scalar::$scalar;

            #[inline]
            fn rank(self) -> u64 {
                let $key = self;
                let rank = $rank;
                rank as u64
            }
        }
    )+)*};
}

keys! {
    u8: U8, u16: U16, u32: U32, u64: U64, usize: Usize => |key| key;
    i8: I8, i16: I16, i32: I32, i64: I64, isize: Isize => |key| key.abs_diff(Self::MIN);
    f32: F32, f64: F64 => |key| if key.is_sign_negative() { !key.to_bits() } else { (-key).to_bits() };
}

macro_rules! positions {
    ($($ty:ty),*) => {$(
        impl SortIndex for $ty {}

        impl Position for $ty {
            const MAX: u64 = <$ty>::MAX as u64;

            #[inline]
            fn of(position: usize) -> Self {
                position as Self
            }
        }
    )*};
}

positions!(u32, i32, u64, i64, usize, isize);
