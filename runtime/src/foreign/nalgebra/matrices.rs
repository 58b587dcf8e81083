//! The methods of matrices and vectors of any fixed size.

use super::{Entry, Number, Real};
use crate::offload;
use nalgebra::{ArrayStorage, SMatrix, SVector};
use num_traits::AsPrimitive;
use simba::scalar::SupersetOf;
use std::array::from_fn;

/// Adds the products of two columns to `sum`. Eight running sums share the whole blocks of eight.
#[offload(routine)]
fn add_products<T: Number, const N: usize>(mut sum: T, first: &[T; N], second: &[T; N]) -> T {
    if N >= 8 {
        let mut lanes = [T::zero(); 8];
        for at in 0..N - N % 8 {
            lanes[at % 8] += first[at] * second[at];
        }
        for lane in 0..4 {
            sum += lanes[lane] + lanes[lane + 4];
        }
    }
    for at in N - N % 8..N {
        sum += first[at] * second[at];
    }
    sum
}

/// The inner product of two columns.
#[offload(routine)]
fn inner<T: Number, const N: usize>(first: &[T; N], second: &[T; N]) -> T {
    let term = |at: usize| first[at] * second[at];
    if N == 2 {
        term(0) + term(1)
    } else if N == 3 {
        term(0) + term(1) + term(2)
    } else if N == 4 {
        (term(0) + term(2)) + (term(1) + term(3))
    } else {
        add_products(T::zero(), first, second)
    }
}

crate::remote! {
    impl<T: Entry, const R: usize, const C: usize> SMatrix<T, R, C> {
        fn from_array_storage(data: ArrayStorage<T, R, C>) -> Self;
        fn from_fn(mut entry: impl FnMut(usize, usize) -> T) -> Self {
            Self::from_array_storage(ArrayStorage(from_fn(|column| from_fn(|row| entry(row, column)))))
        }
        fn repeat(value: T) -> Self { Self::from_fn(|_, _| value) }
        fn from_element(value: T) -> Self { Self::repeat(value) }
        fn from_column_slice(entries: &[T]) -> Self {
            assert!(entries.len() == R * C, "the slice must have one number for each entry");
            Self::from_fn(|row, column| entries[column * R + row])
        }
        fn from_row_slice(entries: &[T]) -> Self {
            assert!(entries.len() == R * C, "the slice must have one number for each entry");
            Self::from_fn(|row, column| entries[row * C + column])
        }
        fn from_columns(columns: &[SVector<T, R>]) -> Self {
            assert!(columns.len() == C, "the slice must have one vector for each column");
            Self::from_fn(|row, column| columns[column][row])
        }
        fn nrows(&self) -> usize { R }
        fn ncols(&self) -> usize { C }
        fn len(&self) -> usize { R * C }
        fn into_owned(self) -> Self { self }
        fn clone_owned(&self) -> Self { *self }
        fn fill(&mut self, value: T) { *self = Self::repeat(value); }
        fn copy_from(&mut self, other: &Self) { *self = *other; }
        fn transpose(&self) -> SMatrix<T, C, R> { SMatrix::<T, C, R>::from_fn(|row, column| self.data.0[row][column]) }
        fn map<U: Entry>(&self, mut change: impl FnMut(T) -> U) -> SMatrix<U, R, C> {
            SMatrix::<U, R, C>::from_fn(|row, column| change(self.data.0[column][row]))
        }
        fn zip_map<U: Entry, V: Entry>(
            &self,
            other: &SMatrix<U, R, C>,
            mut join: impl FnMut(T, U) -> V,
        ) -> SMatrix<V, R, C> {
            SMatrix::<V, R, C>::from_fn(|row, column| join(self.data.0[column][row], other.data.0[column][row]))
        }
        fn cast<U: Entry + SupersetOf<T>>(self) -> SMatrix<U, R, C> where T: AsPrimitive<U> { self.map(|it| it.as_()) }
        fn set_column(&mut self, at: usize, column: &SVector<T, R>) { self.data.0[at] = column.data.0[0]; }
        fn apply(&mut self, mut change: impl FnMut(&mut T)) {
            for column in 0..C {
                for row in 0..R {
                    change(&mut self.data.0[column][row]);
                }
            }
        }
        fn fold<A>(&self, start: A, mut step: impl FnMut(A, T) -> A) -> A {
            let mut all = start;
            for column in 0..C {
                for row in 0..R {
                    all = step(all, self.data.0[column][row]);
                }
            }
            all
        }
    }

    impl<T: Entry, const N: usize> SVector<T, N> {
        fn iter(&self) -> impl Iterator<Item = &T> { self.data.0[0].iter() }
        fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> { self.data.0[0].iter_mut() }
        fn as_slice(&self) -> &[T] { &self.data.0[0] }
    }

    impl<T: Number, const R: usize, const C: usize> SMatrix<T, R, C> {
        fn zeros() -> Self { Self::repeat(T::zero()) }
        fn identity() -> Self { Self::from_diagonal_element(T::one()) }
        fn from_diagonal_element(value: T) -> Self {
            Self::from_fn(|row, column| if row == column { value } else { T::zero() })
        }
        fn add_scalar(&self, term: T) -> Self { self.map(|it| it + term) }
        fn component_mul(&self, other: &Self) -> Self { self.zip_map(other, |a, b| a * b) }
        fn component_div(&self, other: &Self) -> Self { self.zip_map(other, |a, b| a / b) }
        fn component_mul_assign(&mut self, other: &Self) { *self = self.component_mul(other); }
        fn component_div_assign(&mut self, other: &Self) { *self = self.component_div(other); }
        fn add_scalar_mut(&mut self, term: T) { *self = self.add_scalar(term); }
        fn sum(&self) -> T { self.fold(T::zero(), |sum, it| sum + it) }
        fn product(&self) -> T { self.fold(T::one(), |product, it| product * it) }
        fn dot(&self, other: &Self) -> T {
            if C == 1 {
                return inner(&self.data.0[0], &other.data.0[0]);
            }
            (0..C).fold(T::zero(), |sum, at| add_products(sum, &self.data.0[at], &other.data.0[at]))
        }
    }

    impl<T: Number + nalgebra::SimdPartialOrd, const R: usize, const C: usize> SMatrix<T, R, C> {
        fn inf(&self, other: &Self) -> Self { self.zip_map(other, |a, b| if a <= b { a } else { b }) }
        fn sup(&self, other: &Self) -> Self { self.zip_map(other, |a, b| if a >= b { a } else { b }) }
        fn min(&self) -> T { self.fold(self.data.0[0][0], |a, b| if a <= b { a } else { b }) }
        fn max(&self) -> T { self.fold(self.data.0[0][0], |a, b| if a >= b { a } else { b }) }
    }

    impl<T: Number + num_traits::Signed, const R: usize, const C: usize> SMatrix<T, R, C> {
        fn abs(&self) -> Self { self.map(|it| it.abs()) }
    }

    impl<T: Real, const R: usize, const C: usize> SMatrix<T, R, C> {
        fn norm_squared(&self) -> T {
            // A sum of squares is no negative zero, so there is no need to add it to zero.
            let square = |at: usize| inner(&self.data.0[at], &self.data.0[at]);
            if C == 1 { square(0) } else { (0..C).fold(T::zero(), |sum, at| sum + square(at)) }
        }
        fn norm(&self) -> T { self.norm_squared().sqrt() }
        fn magnitude(&self) -> T { self.norm() }
        fn magnitude_squared(&self) -> T { self.norm_squared() }
        fn metric_distance(&self, other: &Self) -> T {
            self.zip_map(other, |a, b| (a - b) * (a - b)).sum().sqrt()
        }
        fn scale(&self, factor: T) -> Self { self.map(|it| it * factor) }
        fn unscale(&self, divisor: T) -> Self { self.map(|it| it / divisor) }
        fn scale_mut(&mut self, factor: T) { *self = self.scale(factor); }
        fn normalize(&self) -> Self { self.unscale(self.norm()) }
        fn normalize_mut(&mut self) -> T {
            let norm = self.norm();
            *self = self.unscale(norm);
            norm
        }
        fn try_normalize(&self, least: T) -> Option<Self> {
            let norm = self.norm();
            if norm <= least { None } else { Some(self.unscale(norm)) }
        }
        fn cap_magnitude(&self, most: T) -> Self {
            let norm = self.norm();
            if norm > most { self.scale(most / norm) } else { *self }
        }
        fn angle(&self, other: &Self) -> T {
            let (one, first, second) = (T::one(), self.norm(), other.norm());
            if first == T::zero() || second == T::zero() {
                return T::zero();
            }
            let cosine = self.dot(other) / (first * second);
            (if cosine < -one { -one } else if cosine > one { one } else { cosine }).acos()
        }
        fn amin(&self) -> T { self.abs().min() }
        fn amax(&self) -> T { self.abs().max() }
    }

    impl<T: Number, const N: usize> SVector<T, N> {
        fn imin(&self) -> usize { (1..N).fold(0, |best, at| if self[at] < self[best] { at } else { best }) }
        fn imax(&self) -> usize { (1..N).fold(0, |best, at| if self[at] > self[best] { at } else { best }) }
        fn lerp(&self, end: &Self, share: T) -> Self {
            let rest = T::one() - share;
            self.zip_map(end, |from, to| if rest == T::zero() { share * to } else { share * to + rest * from })
        }
    }

    impl<T: Number, const N: usize> SMatrix<T, N, N> {
        fn trace(&self) -> T { self.diagonal().sum() }
        fn diagonal(&self) -> SVector<T, N> { SVector::<T, N>::from_fn(|at, _| self.data.0[at][at]) }
        fn from_diagonal(diagonal: &SVector<T, N>) -> Self {
            Self::from_fn(|row, column| if row == column { diagonal[row] } else { T::zero() })
        }
    }
}
