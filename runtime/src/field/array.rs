//! The `Field` type, and how loops see it.

use crate::{
    capture::{Capture, Collector, DeviceCopy, DeviceData, HostArray, Leaf},
    context::Context,
    data::{FieldState, KeepsItselfFresh},
    probe::{Is, owner},
};
use ndarray::{Array, Dimension, Ix2, RawArrayViewMut};
use offload_kernels_gen::types::Shape;
use std::{marker::PhantomData, sync::Arc, thread};

/// An array that knows which of its copies are fresh, and so needs no clauses and no updates.
///
/// Loops and routines index it like an `ndarray` array of dimension `D`. It moves to a device when a
/// loop there needs it, and back when the host looks at it, but only if the other side has changed it.
/// `S` says who owns the host's memory: the field itself, or as in [`FieldView`] and [`FieldViewMut`].
///
/// ```
/// use ndarray::Ix2;
/// use offload::Field;
///
/// let mut heat: Field<f64, Ix2> = Field::zeros((4, 6));
/// offload::fill(&mut heat, 20.0);
/// heat[[1, 2]] += 5.0;
/// assert_eq!(heat.host().sum(), 485.0);
/// ```
///
/// Any call that looks at the host's copy panics if it waits for a kernel that has panicked.
pub struct Field<T, D, S = Vec<T>> {
    /// Declared before `memory`, which must outlive it.
    pub(super) state: Arc<FieldState>,
    /// The host's copy. It is written only if `state.array` is writable.
    pub(super) view: RawArrayViewMut<T, D>,
    pub(super) memory: Memory<T, D>,
    pub(super) owner: PhantomData<S>,
}

/// A [`Field`] over a view that it only reads.
///
/// ```
/// let grid = ndarray::array![[1, 2], [3, 4]];
/// let column: offload::FieldView<_, _> = grid.column(1).into();
/// assert_eq!(column[1], 4);
/// ```
pub type FieldView<'a, T, D> = Field<T, D, &'a [T]>;

/// A [`Field`] over a mutable view, which holds the results once the field is dropped, or over part
/// of another field.
///
/// ```
/// let mut grid = ndarray::array![[1, 2], [3, 4]];
/// let mut column: offload::FieldViewMut<_, _> = grid.column_mut(1).into();
/// offload::fill(&mut column, 0);
/// drop(column);
/// assert_eq!(grid, ndarray::array![[1, 0], [3, 0]]);
/// ```
pub type FieldViewMut<'a, T, D> = Field<T, D, &'a mut [T]>;

/// Whose the host's memory is.
pub(super) enum Memory<T, D> {
    Owned(Array<T, D>),
    /// The storage's, which is pinned, or a gang's, or that of a caller who wants nothing back.
    Shared,
    /// The caller's, who gets the results back.
    Wrapped,
}

// SAFETY: it owns or borrows its elements as `S` does, and the state orders all else.
unsafe impl<T: DeviceCopy, D: Dimension, S: Send> Send for Field<T, D, S> {}
// SAFETY: through a shared reference only a stale copy is written, which nothing borrows.
unsafe impl<T: DeviceCopy, D: Dimension, S: Sync> Sync for Field<T, D, S> {}

impl<T, D, S> Drop for Field<T, D, S> {
    fn drop(&mut self) {
        if let Memory::Wrapped = self.memory {
            let sources = self.state.fetch();
            if !thread::panicking() {
                Context::among(sources).for_each(Context::raise);
            }
        }
    }
}

// SAFETY: the leaf holds the host copy's pointer, extents and strides, and the state that guards it.
unsafe impl<T: DeviceCopy, D: Dimension, S> Capture for Field<T, D, S> {
    fn shape() -> Shape {
        <Array<T, D> as Capture>::shape()
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the field is live, and this refers to its header alone.
        unsafe {
            let state = &(*this).state;
            leaves.leaf(Leaf::Array(HostArray { field: Arc::as_ptr(state).cast(), ..state.array }));
        }
    }
}

impl<T, D, S> KeepsItselfFresh for Field<T, D, S> {}

impl<T, D, S> Is<owner::Array> for Field<T, D, S> {}

impl<T, S> Is<owner::Matrix> for Field<T, ndarray::Ix2, S> {}

#[diagnostic::do_not_recommend]
impl<T: DeviceCopy, D: Dimension, S> DeviceData for Field<T, D, S> {}

impl<T: DeviceCopy, D: Dimension, S> crate::data::AnyArray for Field<T, D, S> {
    type Element = T;
}

/// None of these moves any data.
impl<T: DeviceCopy, D: Dimension, S> Field<T, D, S> {
    /// The number of elements.
    ///
    /// ```
    /// assert_eq!(offload::Field::<u8, _>::zeros((2, 3)).len(), 6);
    /// ```
    pub fn len(&self) -> usize {
        self.view.len()
    }

    /// Whether it has no elements.
    ///
    /// ```
    /// assert!(offload::Field::<u8, _>::zeros((2, 0)).is_empty());
    /// ```
    pub fn is_empty(&self) -> bool {
        self.view.is_empty()
    }

    /// The extents, as a number or a tuple.
    ///
    /// ```
    /// assert_eq!(offload::Field::<u8, _>::zeros((2, 3)).dim(), (2, 3));
    /// ```
    pub fn dim(&self) -> D::Pattern {
        self.view.dim()
    }

    /// The extents, as a slice.
    ///
    /// ```
    /// assert_eq!(offload::Field::<u8, _>::zeros((2, 3)).shape(), [2, 3]);
    /// ```
    pub fn shape(&self) -> &[usize] {
        self.view.shape()
    }

    /// How many transfers have taken it to a device. A gang and its members share the count.
    ///
    /// ```
    /// assert_eq!(offload::Field::from(vec![1, 2]).uploads(), 0);
    /// ```
    pub fn uploads(&self) -> u64 {
        self.state.storage.lock().uploads
    }

    /// How many transfers have brought it back. A gang and its members share the count.
    ///
    /// ```
    /// assert_eq!(offload::Field::from(vec![1, 2]).downloads(), 0);
    /// ```
    pub fn downloads(&self) -> u64 {
        self.state.storage.lock().downloads
    }

    /// The host's copy as the runtime describes arrays, fresh or not.
    #[inline]
    pub(crate) fn host_array(&self) -> HostArray {
        self.state.array
    }

    /// The host's copy, fresh or not.
    #[inline]
    pub(crate) fn raw_view(&self) -> RawArrayViewMut<T, D> {
        self.view.clone()
    }
}

impl<T: DeviceCopy, S> Field<T, Ix2, S> {
    /// The extent of the first axis.
    ///
    /// ```
    /// assert_eq!(offload::Field::<u8, _>::zeros((2, 3)).nrows(), 2);
    /// ```
    pub fn nrows(&self) -> usize {
        self.shape()[0]
    }

    /// The extent of the second axis.
    ///
    /// ```
    /// assert_eq!(offload::Field::<u8, _>::zeros((2, 3)).ncols(), 3);
    /// ```
    pub fn ncols(&self) -> usize {
        self.shape()[1]
    }
}
