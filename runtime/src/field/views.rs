//! Parts of a field, under the names that `ndarray` has for them.

use super::array::{Field, FieldView, FieldViewMut, Memory};
use crate::capture::{DeviceCopy, HostArray};
use ndarray::{
    ArrayView, ArrayViewMut, Axis, Dimension, Ix1, Ix2, RemoveAxis, SliceArg, SliceInfoElem,
    iter::{AxisIter, AxisIterMut, IndexedIter, IndexedIterMut, Lanes, LanesMut},
};
use num_traits::Zero;
use offload_kernels_gen::types::MAX_RANK;
use std::mem::transmute;

impl<T: DeviceCopy, D: Dimension, S> Field<T, D, S> {
    /// A part of it that is a field too, for loops, [`copy`](crate::copy) and [`fill`](crate::fill).
    /// This moves no data. When the part must move, the whole field does.
    ///
    /// ```
    /// use ndarray::s;
    ///
    /// let (mut edge, line) = (offload::Field::from(vec![0; 2]), offload::Field::from(vec![1, 2, 3]));
    /// offload::copy(&mut edge, &line.slice(s![..;-2]));
    /// assert_eq!(edge.host(), ndarray::array![3, 1]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the part is out of bounds.
    #[track_caller]
    pub fn slice<I: SliceArg<D>>(&self, part: I) -> FieldView<'_, T, I::OutDim> {
        self.window(part, false)
    }

    #[track_caller]
    fn window<I: SliceArg<D>, O>(&self, part: I, writable: bool) -> Field<T, I::OutDim, O> {
        let parts = part.as_ref().to_vec();
        let view = self.raw_view().slice_move(part);
        let array = HostArray { writable, ..HostArray::of_raw_view(&view) };
        // The same part of a device's copy.
        let (mut strides, mut distance) = ([0; MAX_RANK], 0);
        let (mut old, mut new) =
            (self.shape().iter().zip(self.state.device_strides()), strides.iter_mut());
        for part in parts {
            let (first, step) = match part {
                SliceInfoElem::NewAxis => {
                    new.next();
                    continue;
                }
                SliceInfoElem::Index(at) => (Some(at), None),
                SliceInfoElem::Slice { start, step: step @ 1.., .. } => (Some(start), Some(step)),
                SliceInfoElem::Slice { end, step, .. } => (end, Some(step)),
            };
            let (&len, stride) = old.next().expect("`slice_move` has seen a part for each axis");
            let first =
                first.map_or(len as isize, |at| if at < 0 { len as isize + at } else { at });
            distance += (first - isize::from(step.is_some_and(|step| step < 0))) * stride;
            if let Some(step) = step {
                *new.next().expect("the array has this axis") = stride.wrapping_mul(step);
            }
        }
        let state = self.state.window(array, strides, if view.is_empty() { 0 } else { distance });
        Field::assemble(state, view, Memory::Shared)
    }

    /// The sum of the elements of [`host`](Self::host).
    ///
    /// ```
    /// assert_eq!(offload::Field::from(vec![1, 2]).sum(), 3);
    /// ```
    pub fn sum(&self) -> T
    where
        T: Zero,
    {
        self.host().sum()
    }

    /// The extent of an axis. This moves no data.
    ///
    /// ```
    /// assert_eq!(offload::Field::<u8, _>::zeros((2, 3)).len_of(ndarray::Axis(1)), 3);
    /// ```
    #[track_caller]
    pub fn len_of(&self, axis: Axis) -> usize {
        self.view.len_of(axis)
    }
}

impl<T: DeviceCopy, D: Dimension, S: AsMut<[T]>> Field<T, D, S> {
    /// A [`slice`](Self::slice) to write.
    ///
    /// ```
    /// let mut line = offload::Field::from(vec![1, 2, 3]);
    /// offload::fill(&mut line.slice_mut(ndarray::s![1..]), 0);
    /// assert_eq!(line.sum(), 1);
    /// ```
    #[track_caller]
    pub fn slice_mut<I: SliceArg<D>>(&mut self, part: I) -> FieldViewMut<'_, T, I::OutDim> {
        self.window(part, true)
    }
}

/// Gives a field methods of its host's copy, each with a form that writes.
macro_rules! of_the_host {
    ($([$($generics:tt)*] $dim:ty {$(
        $name:ident $name_mut:ident($($arg:ident: $ty:ty),*) -> $result:ident $result_mut:ident<$of:ty>;
    )*})*) => {$(
        impl<T: DeviceCopy, S, $($generics)*> Field<T, $dim, S> {$(
            #[doc = concat!("`ndarray`'s `", stringify!($name), "`. Outside a loop, it gives that of [`host`](Self::host).")]
            #[track_caller]
            pub fn $name<'a>(&'a self, $($arg: $ty),*) -> $result<'a, T, $of> {
                // SAFETY: the result holds its own copy of the view's address and extents, and the
                // elements stay borrowed with the field.
                unsafe { transmute::<$result<'_, T, $of>, $result<'a, T, $of>>(self.host().$name($($arg),*)) }
            }

            #[doc = concat!("`ndarray`'s `", stringify!($name_mut), "`. Outside a loop, it gives that of [`host_mut`](Self::host_mut).")]
            #[track_caller]
            pub fn $name_mut<'a>(&'a mut self, $($arg: $ty),*) -> $result_mut<'a, T, $of>
            where
                S: AsMut<[T]>,
            {
                // SAFETY: as above.
                unsafe { transmute::<$result_mut<'_, T, $of>, $result_mut<'a, T, $of>>(self.host_mut().$name_mut($($arg),*)) }
            }
        )*}
    )*};
}

of_the_host! {
    [D: Dimension] D {
        view view_mut() -> ArrayView ArrayViewMut<D>;
        indexed_iter indexed_iter_mut() -> IndexedIter IndexedIterMut<D>;
        rows rows_mut() -> Lanes LanesMut<D::Smaller>;
        columns columns_mut() -> Lanes LanesMut<D::Smaller>;
        lanes lanes_mut(axis: Axis) -> Lanes LanesMut<D::Smaller>;
    }
    [D: RemoveAxis] D {
        axis_iter axis_iter_mut(axis: Axis) -> AxisIter AxisIterMut<D::Smaller>;
        index_axis index_axis_mut(axis: Axis, at: usize) -> ArrayView ArrayViewMut<D::Smaller>;
    }
    [] Ix2 {
        row row_mut(at: usize) -> ArrayView ArrayViewMut<Ix1>;
        column column_mut(at: usize) -> ArrayView ArrayViewMut<Ix1>;
    }
}
