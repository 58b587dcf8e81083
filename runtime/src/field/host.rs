//! A field as the host sees it: always fresh.

use super::array::Field;
use crate::capture::DeviceCopy;
use ndarray::{
    ArrayView, ArrayViewMut, Axis, Dimension, NdIndex, RemoveAxis,
    iter::{AxisIter, AxisIterMut, Iter, IterMut},
};
use std::{
    fmt,
    ops::{Index, IndexMut},
};

impl<T: DeviceCopy, D: Dimension, S> Field<T, D, S> {
    /// The host's copy, brought up to date. Copies on devices stay fresh.
    ///
    /// ```
    /// assert_eq!(offload::Field::from(vec![1, 2]).host().sum(), 3);
    /// ```
    pub fn host(&self) -> ArrayView<'_, T, D> {
        self.state.on_host(false);
        // SAFETY: a fresh copy is not written while the field is borrowed.
        unsafe { self.raw_view().deref_into_view() }
    }

    /// The elements of [`host`](Self::host), with the last axis fastest.
    ///
    /// ```
    /// assert_eq!(offload::Field::from(vec![4, 9]).iter().max(), Some(&9));
    /// ```
    pub fn iter(&self) -> Iter<'_, T, D> {
        self.host().into_iter()
    }

    /// The blocks of [`host`](Self::host): its views at each index of the first axis.
    ///
    /// ```
    /// let blocks = offload::Field::from_elem((3, 8), 1);
    /// assert!(blocks.outer_iter().all(|block| block.sum() == 8));
    /// ```
    pub fn outer_iter(&self) -> AxisIter<'_, T, D::Smaller>
    where
        D: RemoveAxis,
    {
        self.host().into_axis_iter(Axis(0))
    }

    #[inline]
    #[track_caller]
    fn element(&self, index: impl NdIndex<D>) -> *const T {
        let Some(element) = self.view.get_ptr(index) else {
            panic!("offload: index out of bounds for a field of shape {:?}", self.shape())
        };
        element
    }
}

impl<T: DeviceCopy, D: Dimension, S: AsMut<[T]>> Field<T, D, S> {
    /// The host's copy, brought up to date, to write. Copies on devices become stale.
    ///
    /// ```
    /// let mut levels = offload::Field::from(vec![1, 2]);
    /// levels.host_mut().swap(0, 1);
    /// assert_eq!(levels[0], 2);
    /// ```
    pub fn host_mut(&mut self) -> ArrayViewMut<'_, T, D> {
        self.state.on_host(true);
        // SAFETY: the field is borrowed exclusively, and its gang leaves a busy member alone.
        unsafe { self.raw_view().deref_into_view_mut() }
    }

    /// The elements of [`host_mut`](Self::host_mut), with the last axis fastest.
    ///
    /// ```
    /// let mut levels = offload::Field::from(vec![1, 2]);
    /// levels.iter_mut().for_each(|level| *level *= 10);
    /// assert_eq!(levels[1], 20);
    /// ```
    pub fn iter_mut(&mut self) -> IterMut<'_, T, D> {
        self.host_mut().into_iter()
    }

    /// The blocks of [`host_mut`](Self::host_mut), which threads can share out.
    ///
    /// ```
    /// let mut blocks = offload::Field::<usize, _>::zeros((3, 8));
    /// std::thread::scope(|scope| {
    ///     for (number, mut block) in blocks.outer_iter_mut().enumerate() {
    ///         scope.spawn(move || block.fill(number));
    ///     }
    /// });
    /// assert_eq!(blocks[[2, 7]], 2);
    /// ```
    pub fn outer_iter_mut(&mut self) -> AxisIterMut<'_, T, D::Smaller>
    where
        D: RemoveAxis,
    {
        self.host_mut().into_axis_iter_mut(Axis(0))
    }
}

impl<T: DeviceCopy, D: Dimension, S, I: NdIndex<D>> Index<I> for Field<T, D, S> {
    type Output = T;

    #[inline]
    fn index(&self, index: I) -> &T {
        self.state.on_host(false);
        // SAFETY: as for `host`.
        unsafe { &*self.element(index) }
    }
}

impl<T: DeviceCopy, D: Dimension, S: AsMut<[T]>, I: NdIndex<D>> IndexMut<I> for Field<T, D, S> {
    #[inline]
    fn index_mut(&mut self, index: I) -> &mut T {
        self.state.on_host(true);
        // SAFETY: as for `host_mut`.
        unsafe { &mut *self.element(index).cast_mut() }
    }
}

impl<T: DeviceCopy + fmt::Debug, D: Dimension, S> fmt::Debug for Field<T, D, S> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.host().fmt(out)
    }
}
