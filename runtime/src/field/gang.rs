//! Fields that share one allocation, and so one transfer.

use super::array::{Field, FieldViewMut, Memory};
use crate::capture::{DeviceCopy, HostArray};
use ndarray::{Axis, Dimension, RawArrayViewMut, RemoveAxis};
use offload_kernels_gen::types::MAX_RANK;

impl<T: DeviceCopy, D: Dimension, S: AsMut<[T]>> Field<T, D, S> {
    /// Treats the field as a gang, and gives its members: a field for each index of `axis`.
    ///
    /// A member that needs to move takes the whole gang along in one transfer, as long as all are
    /// fresh in the same places and none has been written on the host since this call. Otherwise it
    /// moves alone.
    ///
    /// ```
    /// let mut state = offload::Field::<f64, _>::zeros((10, 2, 128));
    /// let [mut heat, humidity] = state.members(ndarray::Axis(1)).try_into().unwrap();
    /// heat[[3, 0]] = humidity[[3, 0]] + 280.0;
    /// # drop((heat, humidity));
    /// ```
    ///
    /// # Panics
    ///
    /// If the field has no such axis, or is a slice of another.
    #[track_caller]
    pub fn members(&mut self, axis: Axis) -> Vec<FieldViewMut<'_, T, D::Smaller>>
    where
        D: RemoveAxis,
    {
        let extent = self.extent(axis);
        let mut strides = self.state.device_strides();
        strides[axis.0..].rotate_left(1);
        strides[MAX_RANK - 1] = 0;
        let parts = (0..extent).map(|at| (self.raw_view().index_axis_move(axis, at), at)).collect();
        self.split(axis, strides, parts)
    }

    /// Splits the field into two [`members`](Self::members), before and from `index` along `axis`.
    ///
    /// ```
    /// let mut tendencies = offload::Field::<f64, _>::zeros((10, 8, 128));
    /// let (scalars, species) = tendencies.split_at(ndarray::Axis(1), 3);
    /// assert_eq!((scalars.dim(), species.dim()), ((10, 3, 128), (10, 5, 128)));
    /// ```
    ///
    /// # Panics
    ///
    /// If the field has no such axis or is a slice of another, or if `index` is beyond its end.
    #[track_caller]
    pub fn split_at(
        &mut self,
        axis: Axis,
        index: usize,
    ) -> (FieldViewMut<'_, T, D>, FieldViewMut<'_, T, D>) {
        let extent = self.extent(axis);
        assert!(index <= extent, "offload: cannot split an axis of extent {extent} at {index}");
        let (before, after) = self.raw_view().split_at(axis, index);
        let mut halves =
            self.split(axis, self.state.device_strides(), vec![(before, 0), (after, index)]);
        (halves.remove(0), halves.remove(0))
    }

    #[track_caller]
    fn extent(&self, Axis(axis): Axis) -> usize {
        assert!(
            !self.state.is_window(),
            "offload: a slice of a field has no members; split the field, and slice those"
        );
        let shape = self.shape();
        assert!(axis < shape.len(), "offload: a field of shape {shape:?} has no axis {axis}");
        shape[axis]
    }

    /// Makes members of views that tile the field, each given with its first index along `axis`.
    fn split<E: Dimension>(
        &mut self,
        axis: Axis,
        device_strides: [isize; MAX_RANK],
        parts: Vec<(RawArrayViewMut<T, E>, usize)>,
    ) -> Vec<FieldViewMut<'_, T, E>> {
        let step = self.state.device_strides()[axis.0];
        let states = self.state.split(parts.iter().map(|(view, first)| {
            (HostArray::of_raw_view(view), device_strides, step.wrapping_mul(*first as isize))
        }));
        let members = states.into_iter().zip(parts);
        members.map(|(state, (view, _))| Field::assemble(state, view, Memory::Shared)).collect()
    }
}
