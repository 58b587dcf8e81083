//! The operators and conversions of matrices and vectors.

use super::{Entry, Number};
use nalgebra::{ArrayStorage, SMatrix, SVector};
use num_traits::Zero;
use std::{iter::Sum, ops::*};

crate::remote! {
    impl<T: Number, const R: usize, const C: usize> Add for SMatrix<T, R, C> {
        type Output = Self;
        fn add(self, other: Self) -> Self { Self::from_fn(|row, at| self.data.0[at][row] + other.data.0[at][row]) }
    }

    impl<T: Number, const R: usize, const C: usize> Sub for SMatrix<T, R, C> {
        type Output = Self;
        fn sub(self, other: Self) -> Self { Self::from_fn(|row, at| self.data.0[at][row] - other.data.0[at][row]) }
    }

    impl<T: Entry + Neg<Output = T>, const R: usize, const C: usize> Neg for SMatrix<T, R, C> {
        type Output = Self;
        fn neg(self) -> Self { Self::from_fn(|row, at| -self.data.0[at][row]) }
    }

    impl<T: Number, const R: usize, const C: usize> Mul<T> for SMatrix<T, R, C> {
        type Output = Self;
        fn mul(self, factor: T) -> Self { Self::from_fn(|row, at| self.data.0[at][row] * factor) }
    }

    impl<T: Number, const R: usize, const C: usize> Div<T> for SMatrix<T, R, C> {
        type Output = Self;
        fn div(self, divisor: T) -> Self { Self::from_fn(|row, at| self.data.0[at][row] / divisor) }
    }

    impl<T: Number, const R: usize, const K: usize, const C: usize> Mul<SMatrix<T, K, C>> for SMatrix<T, R, K> {
        type Output = SMatrix<T, R, C>;
        fn mul(self, other: SMatrix<T, K, C>) -> SMatrix<T, R, C> {
            SMatrix::<T, R, C>::from_fn(|row, column| {
                let term = |at: usize| self.data.0[at][row] * other.data.0[column][at];
                if K == 0 { T::zero() } else { (1..K).fold(term(0), |sum, at| sum + term(at)) }
            })
        }
    }

    impl<T: Number, const R: usize, const C: usize> Zero for SMatrix<T, R, C> {
        fn zero() -> Self { Self::zeros() }
        fn is_zero(&self) -> bool { *self == Self::zeros() }
    }

    impl<T: Number, const R: usize, const C: usize> Sum for SMatrix<T, R, C> {
        fn sum(terms: impl Iterator<Item = Self>) -> Self { terms.fold(Self::zeros(), |sum, it| sum + it) }
    }

    impl<'a, T: Number, const R: usize, const C: usize> Sum<&'a Self> for SMatrix<T, R, C> {
        fn sum(terms: impl Iterator<Item = &'a Self>) -> Self { terms.fold(Self::zeros(), |sum, it| sum + *it) }
    }

    impl<T, const R: usize, const C: usize> Index<usize> for SMatrix<T, R, C> {
        type Output = T;
        fn index(&self, at: usize) -> &T {
            if C == 1 { &self.data.0[0][at] } else { &self.data.0[at / R][at % R] }
        }
    }

    impl<T, const R: usize, const C: usize> IndexMut<usize> for SMatrix<T, R, C> {
        fn index_mut(&mut self, at: usize) -> &mut T {
            if C == 1 { &mut self.data.0[0][at] } else { &mut self.data.0[at / R][at % R] }
        }
    }

    impl<T, const R: usize, const C: usize> Index<(usize, usize)> for SMatrix<T, R, C> {
        type Output = T;
        fn index(&self, (row, column): (usize, usize)) -> &T { &self.data.0[column][row] }
    }

    impl<T, const R: usize, const C: usize> IndexMut<(usize, usize)> for SMatrix<T, R, C> {
        fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T { &mut self.data.0[column][row] }
    }

    impl<T: Entry, const N: usize> From<[T; N]> for SVector<T, N> {
        fn from(entries: [T; N]) -> Self { Self::from_array_storage(ArrayStorage([entries])) }
    }

    impl<T: Entry, const N: usize> From<SVector<T, N>> for [T; N] {
        fn from(vector: SVector<T, N>) -> Self { vector.data.0[0] }
    }

    impl<T: Entry, const R: usize, const C: usize> From<[[T; R]; C]> for SMatrix<T, R, C> {
        fn from(columns: [[T; R]; C]) -> Self { Self::from_array_storage(ArrayStorage(columns)) }
    }
}

macro_rules! factors {
    ($($number:ident)*) => {
        crate::remote! {$(
            impl<const R: usize, const C: usize> Mul<SMatrix<$number, R, C>> for $number {
                type Output = SMatrix<$number, R, C>;
                fn mul(self, matrix: SMatrix<$number, R, C>) -> SMatrix<$number, R, C> { matrix * self }
            }
        )*}
    };
}

factors!(f32 f64 i32 i64 u32 usize);
