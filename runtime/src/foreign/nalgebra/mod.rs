//! `nalgebra`'s matrices, vectors and points of a fixed size.
//!
//! The bounds are those that generic code has already, and none of ours.

pub(super) mod constructors;
pub(super) mod matrices;
mod operators;
pub(super) mod points;
pub(super) mod real_fields;
pub(super) mod rotations;
pub(super) mod sized;
mod views;

use crate::{DeviceCopy, capture::Registered};
use nalgebra::{
    ArrayStorage, ClosedAddAssign, ClosedDivAssign, ClosedMulAssign, ClosedSubAssign, Point,
    RealField, SMatrix, SVector, Scalar, Unit,
};
use num_traits::{One, Zero};
use std::{array::from_fn, sync::LazyLock};

/// A number that a matrix can hold.
pub trait Entry: Scalar + Copy {}

impl<T: Scalar + Copy> Entry for T {}

/// One with arithmetic.
pub trait Number:
    Entry
    + Zero
    + One
    + PartialOrd
    + ClosedAddAssign
    + ClosedSubAssign
    + ClosedMulAssign
    + ClosedDivAssign
{
}

impl<T> Number for T where
    T: Entry
        + Zero
        + One
        + PartialOrd
        + ClosedAddAssign
        + ClosedSubAssign
        + ClosedMulAssign
        + ClosedDivAssign
{
}

/// A float.
pub trait Real: RealField + Copy {}

impl<T: RealField + Copy> Real for T {}

type UnitVector<T, const N: usize> = Unit<SVector<T, N>>;

/// The fields that a matrix of this size derefs to, column by column.
fn coordinates(rows: usize, columns: usize) -> &'static [&'static str] {
    /// Those of six columns, for each number of rows.
    static ENTRIES: LazyLock<[Vec<&str>; 7]> = LazyLock::new(|| {
        let name = |row, column| &*format!("m{}{}", row + 1, column + 1).leak();
        from_fn(|rows| (0..6 * rows).map(|at| name(at % rows, at / rows)).collect())
    });
    match (rows, columns) {
        (len @ ..=6, 1) | (1, len @ ..=6) => &["x", "y", "z", "w", "a", "b"][..len],
        (2..=6, 2..=6) => &ENTRIES[rows][..rows * columns],
        _ => &[],
    }
}

crate::remote! {
    #[derive(PartialEq, Default)]
    struct ArrayStorage<T, const R: usize, const C: usize>([[T; R]; C]);

    // It is `repr(C)`, and its other field has no bytes.
    #[derive(PartialEq, Default)]
    #[unsafe(repr(C))]
    #[numbers = coordinates(R, C)]
    struct SMatrix<T, const R: usize, const C: usize> { data: ArrayStorage<T, R, C> }

    #[derive(PartialEq, Default)]
    #[numbers = coordinates(N, 1)]
    struct Point<T: Scalar, const N: usize> { coords: SVector<T, N> }

    // It is `repr(transparent)`.
    #[derive(PartialEq)]
    #[unsafe(repr(C))]
    struct UnitVector<T, const N: usize> { value: SVector<T, N> }
}

device_copy! {
    [T: DeviceCopy, const R: usize, const C: usize] SMatrix<T, R, C>;
    [T: DeviceCopy + Scalar, const N: usize] Point<T, N>;
    [T: DeviceCopy, const N: usize] UnitVector<T, N>;
}

/// Lets code whose parameter is a whole vector or matrix find the usual ones.
macro_rules! registered {
    ($($size:literal)*) => {$(
        registered!(f32: $size);
        registered!(f64: $size);
    )*};
    ($float:ty: $size:literal) => {
        inventory::submit!(Registered::of::<SVector<$float, $size>>());
        inventory::submit!(Registered::of::<SMatrix<$float, $size, $size>>());
        inventory::submit!(Registered::of::<Point<$float, $size>>());
    };
}

registered!(2 3);

/// The companions of the functions on points.
pub mod functions {
    use super::Real;
    use nalgebra::{Point, center, clamp, distance, distance_squared};

    crate::remote! {
        fn center<T: Real, const N: usize>(from: &Point<T, N>, to: &Point<T, N>) -> Point<T, N> {
            Point { coords: (from.coords + to.coords) * (T::one() / (T::one() + T::one())) }
        }

        fn clamp<T: PartialOrd + Copy>(value: T, low: T, high: T) -> T {
            if value > low && value < high { value } else if value > low { high } else { low }
        }

        fn distance<T: Real, const N: usize>(from: &Point<T, N>, to: &Point<T, N>) -> T {
            (to.coords - from.coords).norm()
        }

        fn distance_squared<T: Real, const N: usize>(from: &Point<T, N>, to: &Point<T, N>) -> T {
            (to.coords - from.coords).norm_squared()
        }
    }
}
