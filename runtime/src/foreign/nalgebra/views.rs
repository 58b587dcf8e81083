//! Subscripts of a matrix in the copy for all cores, which borrows no shared element whole.

use crate::cpu::{At, Viewable};
use nalgebra::{Point, SMatrix, Scalar};

/// A view of `R` rows and `C` columns.
#[derive(Clone, Copy)]
pub struct Columns<T, const R: usize, const C: usize>(*mut T);

#[allow(clippy::len_without_is_empty)]
impl<T, const R: usize, const C: usize> Columns<T, R, C> {
    /// The number of entries.
    pub fn len(self) -> usize {
        R * C
    }
}

impl<T: Copy, const R: usize, const C: usize> Viewable for SMatrix<T, R, C> {
    type View = Columns<T, R, C>;

    #[inline(always)]
    unsafe fn view(this: *const Self) -> Self::View {
        Columns(this.cast_mut().cast())
    }
}

impl<T: Scalar + Copy, const N: usize> Viewable for Point<T, N> {
    type View = Columns<T, N, 1>;

    #[inline(always)]
    unsafe fn view(this: *const Self) -> Self::View {
        Columns(this.cast_mut().cast())
    }
}

impl<T, const R: usize, const C: usize> At<usize> for Columns<T, R, C> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    unsafe fn at(self, at: usize, _: bool) -> *mut T {
        assert!(at < R * C, "index out of bounds");
        // SAFETY: the matrix is live, and has this entry.
        unsafe { self.0.add(at) }
    }
}

impl<T, const R: usize, const C: usize> At<(usize, usize)> for Columns<T, R, C> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    unsafe fn at(self, (row, column): (usize, usize), _: bool) -> *mut T {
        assert!(row < R && column < C, "index out of bounds");
        // SAFETY: the matrix is live, and has this entry.
        unsafe { self.0.add(column * R + row) }
    }
}
