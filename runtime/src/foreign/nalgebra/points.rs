//! Points, and vectors of unit length.

use super::{Entry, Number, Real, UnitVector};
use nalgebra::{Point, SMatrix, SVector, Scalar};
use std::ops::*;

crate::remote! {
    impl<T: Number, const N: usize> Point<T, N> {
        fn origin() -> Self { Point { coords: SVector::<T, N>::zeros() } }
        fn lerp(&self, end: &Self, share: T) -> Self { Point { coords: self.coords.lerp(&end.coords, share) } }
    }

    impl<T: Number + nalgebra::SimdPartialOrd, const N: usize> Point<T, N> {
        fn inf(&self, other: &Self) -> Self { Point { coords: self.coords.inf(&other.coords) } }
        fn sup(&self, other: &Self) -> Self { Point { coords: self.coords.sup(&other.coords) } }
    }

    impl<T: Entry, const N: usize> Point<T, N> {
        fn iter(&self) -> impl Iterator<Item = &T> { self.coords.data.0[0].iter() }
        fn map<U: Entry>(&self, change: impl FnMut(T) -> U) -> Point<U, N> { Point { coords: self.coords.map(change) } }
    }

    impl<T: Entry, const N: usize> From<SVector<T, N>> for Point<T, N> {
        fn from(coords: SVector<T, N>) -> Self { Point { coords } }
    }

    impl<T: Entry, const N: usize> From<[T; N]> for Point<T, N> {
        fn from(coords: [T; N]) -> Self { Point { coords: SVector::<T, N>::from(coords) } }
    }

    impl<T: Entry, const N: usize> From<Point<T, N>> for [T; N] {
        fn from(point: Point<T, N>) -> Self { point.coords.data.0[0] }
    }

    impl<T: Number, const N: usize> Add<SVector<T, N>> for Point<T, N> {
        type Output = Self;
        fn add(self, shift: SVector<T, N>) -> Self { Point { coords: self.coords + shift } }
    }

    impl<T: Number, const N: usize> Sub<SVector<T, N>> for Point<T, N> {
        type Output = Self;
        fn sub(self, shift: SVector<T, N>) -> Self { Point { coords: self.coords - shift } }
    }

    impl<T: Number, const N: usize> Sub for Point<T, N> {
        type Output = SVector<T, N>;
        fn sub(self, other: Self) -> SVector<T, N> { self.coords - other.coords }
    }

    impl<T: Entry + Neg<Output = T>, const N: usize> Neg for Point<T, N> {
        type Output = Self;
        fn neg(self) -> Self { Point { coords: -self.coords } }
    }

    impl<T: Number, const N: usize> Mul<T> for Point<T, N> {
        type Output = Self;
        fn mul(self, factor: T) -> Self { Point { coords: self.coords * factor } }
    }

    impl<const N: usize> Mul<Point<f32, N>> for f32 {
        type Output = Point<f32, N>;
        fn mul(self, point: Point<f32, N>) -> Point<f32, N> { point * self }
    }

    impl<const N: usize> Mul<Point<f64, N>> for f64 {
        type Output = Point<f64, N>;
        fn mul(self, point: Point<f64, N>) -> Point<f64, N> { point * self }
    }

    impl<T: Number, const N: usize> Div<T> for Point<T, N> {
        type Output = Self;
        fn div(self, divisor: T) -> Self { Point { coords: self.coords / divisor } }
    }

    impl<T: Number, const R: usize, const N: usize> Mul<Point<T, N>> for SMatrix<T, R, N> {
        type Output = Point<T, R>;
        fn mul(self, point: Point<T, N>) -> Point<T, R> { Point { coords: self * point.coords } }
    }

    impl<T: Scalar, const N: usize> Index<usize> for Point<T, N> {
        type Output = T;
        fn index(&self, at: usize) -> &T { &self.coords.data.0[0][at] }
    }

    impl<T: Scalar, const N: usize> IndexMut<usize> for Point<T, N> {
        fn index_mut(&mut self, at: usize) -> &mut T { &mut self.coords.data.0[0][at] }
    }

    impl<T: Copy + 'static, const N: usize> UnitVector<T, N> {
        fn new_unchecked(value: SVector<T, N>) -> Self;
        fn into_inner(self) -> SVector<T, N>;
        fn as_ref(&self) -> &SVector<T, N>;
    }

    impl<T: Real, const N: usize> UnitVector<T, N> {
        fn new_normalize(vector: SVector<T, N>) -> Self { Self::new_unchecked(vector.normalize()) }
        fn new_and_get(vector: SVector<T, N>) -> (Self, T) { (Self::new_normalize(vector), vector.norm()) }
        fn try_new(vector: SVector<T, N>, least: T) -> Option<Self> {
            if vector.norm_squared() > least * least { Some(Self::new_normalize(vector)) } else { None }
        }
    }

    impl<T: Copy + 'static, const N: usize> Deref for UnitVector<T, N> {
        type Target = SVector<T, N>;
        fn deref(&self) -> &SVector<T, N> { self.as_ref() }
    }

    impl<T: Entry + Neg<Output = T>, const N: usize> Neg for UnitVector<T, N> {
        type Output = Self;
        fn neg(self) -> Self { Self::new_unchecked(-self.into_inner()) }
    }
}
