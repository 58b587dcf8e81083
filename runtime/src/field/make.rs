//! Making a field, and taking it apart.

use super::array::{Field, FieldView, FieldViewMut, Memory};
use crate::{
    capture::{DeviceCopy, HostArray, value_ty},
    context::Context,
    data::{FieldState, Storage},
    memory::bytes_of,
    site::Site,
    transfer::{Pinned, TransferPlan},
};
use ndarray::{
    Array, ArrayView, ArrayViewMut, Axis, Dimension, Ix1, RawArrayViewMut, ShapeBuilder,
    StrideShape,
};
use num_traits::Zero;
use std::{
    alloc::{self, Layout},
    marker::PhantomData,
    mem,
    sync::Arc,
};

impl HostArray {
    pub(super) fn of_raw_view<T: DeviceCopy, D: Dimension>(view: &RawArrayViewMut<T, D>) -> Self {
        // SAFETY: a field's view is of live memory, and no element is read.
        Self::of_ndarray(&unsafe { view.clone().deref_into_view() })
    }
}

/// An array of zero bytes, whose pages the system commits when they are first used.
///
/// Safety: zero is a value of `T`, and the shape has `len` elements and no gaps.
unsafe fn zeroed<T: DeviceCopy, D: Dimension>(
    shape: impl Into<StrideShape<D>>,
    len: usize,
) -> Array<T, D> {
    let layout = Layout::array::<T>(len);
    let layout =
        layout.unwrap_or_else(|_| panic!("offload: a field of {len} elements is too large"));
    // SAFETY: the allocation has the vector's layout, and holds values.
    let elements = unsafe {
        if layout.size() == 0 {
            vec![mem::zeroed(); len]
        } else {
            let memory = alloc::alloc_zeroed(layout);
            assert!(
                !memory.is_null(),
                "offload: no host memory for a field of {} bytes",
                layout.size()
            );
            Vec::from_raw_parts(memory.cast(), len, len)
        }
    };
    Array::from_shape_vec(shape, elements)
        .unwrap_or_else(|error| panic!("offload: a field's shape: {error}"))
}

/// A view with strides of either sign.
///
/// Safety: `first` and the strides describe live memory, in which no element comes twice.
unsafe fn view_of<T, D: Dimension>(
    first: *mut T,
    dim: D,
    strides: &[isize],
) -> RawArrayViewMut<T, D> {
    if dim.size() == 0 {
        // SAFETY: an empty view in standard layout never moves its pointer.
        return unsafe { RawArrayViewMut::from_shape_ptr(dim, first) };
    }
    let backwards = || (0..dim.ndim()).filter(|&axis| strides[axis] < 0);
    let lowest: isize = backwards().map(|axis| (dim[axis] - 1) as isize * strides[axis]).sum();
    let mut steps = dim.clone();
    (0..dim.ndim()).for_each(|axis| steps[axis] = strides[axis].unsigned_abs());
    // SAFETY: these are the same elements, from the lowest address.
    let mut view = unsafe {
        RawArrayViewMut::from_shape_ptr(dim.clone().strides(steps), first.offset(lowest))
    };
    backwards().for_each(|axis| view.invert_axis(Axis(axis)));
    view
}

impl<T: DeviceCopy, D: Dimension, S> Field<T, D, S> {
    pub(super) fn assemble(
        state: Arc<FieldState>,
        view: RawArrayViewMut<T, D>,
        memory: Memory<T, D>,
    ) -> Self {
        Self { state, view, memory, owner: PhantomData }
    }

    /// Zeros in the layout of its copy on a device, if zero is a value of `T`.
    fn blank(&self) -> Option<Array<T, D>> {
        let (dim, mut strides) = (self.view.raw_dim(), self.view.raw_dim());
        let dense = TransferPlan::new(&self.state.array).device_strides();
        (0..dim.ndim()).for_each(|axis| strides[axis] = dense[axis] as usize);
        let possible = !self.is_empty() && size_of::<T>() > 0 && value_ty::<T>().zero_is_valid();
        // SAFETY: zero is a value, and a plan leaves no gaps.
        possible.then(|| unsafe { zeroed(dim.strides(strides), self.len()) })
    }
}

/// The state of a whole field over `view`.
#[track_caller]
fn whole<T: DeviceCopy, D: Dimension>(
    view: &RawArrayViewMut<T, D>,
    writable: bool,
    fill: Option<Vec<u8>>,
    pinned: Option<Pinned>,
) -> Arc<FieldState> {
    let array = HostArray { writable, ..HostArray::of_raw_view(view) };
    let storage = Storage::new(&array, Site::of_caller("Field"), fill, pinned);
    FieldState::new(array, storage)
}

impl<T: DeviceCopy, D: Dimension> Field<T, D> {
    /// A field of zeros. Each side gets its memory when it is first used, with no transfer.
    ///
    /// ```
    /// use ndarray::ShapeBuilder;
    ///
    /// let column_major = offload::Field::<f32, _>::zeros((3, 5).f());
    /// assert_eq!(column_major.host().strides(), [1, 3]);
    /// ```
    #[track_caller]
    pub fn zeros(shape: impl ShapeBuilder<Dim = D>) -> Self
    where
        T: Zero,
    {
        Self::from_elem(shape, T::zero())
    }

    /// A field with `value` in every element. The side that first uses it fills it, with no transfer.
    ///
    /// ```
    /// assert_eq!(offload::Field::from_elem(3, 0.5).host().sum(), 1.5);
    /// ```
    #[track_caller]
    pub fn from_elem(shape: impl ShapeBuilder<Dim = D>, value: T) -> Self {
        let shape = shape.into_shape_with_order();
        match shape.raw_dim().size_checked() {
            Some(len) if value_ty::<T>().zero_is_valid() => {
                // SAFETY: zero is a value, and the shape is dense.
                Self::owning(unsafe { zeroed(shape, len) }, Some(bytes_of(&value)))
            }
            _ => Self::owning(Array::from_elem(shape, value), None),
        }
    }

    #[track_caller]
    fn owning(mut array: Array<T, D>, fill: Option<Vec<u8>>) -> Self {
        let view = array.raw_view_mut();
        Self::assemble(whole(&view, true, fill, None), view, Memory::Owned(array))
    }

    /// Moves the host's copy to page-locked memory. Transfers then run at the full speed of the bus,
    /// and the host does not wait for a prefetch. On `cpu` and `serial` it changes nothing.
    ///
    /// Pinning takes much longer than one transfer, so it pays for a field that moves often.
    ///
    /// ```
    /// let samples = offload::Field::from(vec![1.0f32; 1024]).pinned();
    /// assert_eq!(samples[7], 1.0);
    /// ```
    ///
    /// # Panics
    ///
    /// If the system will not pin so much memory.
    #[must_use]
    #[track_caller]
    pub fn pinned(self) -> Self {
        let plan = TransferPlan::new(&self.state.array);
        let needed = plan.bytes() > 0 && self.state.storage.pinned.is_none();
        let Some(driver) = Context::current().driver.filter(|_| needed) else { return self };
        let (pinned, fill) = (Pinned::new(driver, plan.bytes()), self.state.pending_fill());
        let first = pinned.as_ptr().wrapping_add(plan.device_origin()).cast::<T>();
        assert!(
            first.is_aligned(),
            "offload: the elements of a pinned field align to at most 256 bytes"
        );
        // SAFETY: the new memory has the plan's layout. A fill value means that zero is a value.
        let view = unsafe {
            let view = view_of(first, self.view.raw_dim(), &plan.device_strides());
            if fill.is_some() {
                pinned.as_ptr().write_bytes(0, plan.bytes());
            } else {
                self.host()
                    .assign_to(view.clone().cast::<mem::MaybeUninit<T>>().deref_into_view_mut());
            }
            view
        };
        Self::assemble(whole(&view, true, fill, Some(pinned)), view, Memory::Shared)
    }

    /// Brings the data to the host, and frees its memory on every device.
    ///
    /// ```
    /// let mut history = offload::Field::from(vec![1, 2, 3]);
    /// history.prefetch(0);
    /// history.evict();
    /// assert_eq!(history[2], 3);
    /// ```
    pub fn evict(&mut self) {
        self.state.on_host(true);
        self.state.storage.release();
    }

    /// The fresh data, as an `ndarray` array.
    ///
    /// ```
    /// assert_eq!(offload::Field::from(vec![1, 2]).into_inner(), ndarray::array![1, 2]);
    /// ```
    pub fn into_inner(mut self) -> Array<T, D> {
        self.state.on_host(false);
        match mem::replace(&mut self.memory, Memory::Shared) {
            Memory::Owned(array) => array,
            _ => self.host().to_owned(),
        }
    }
}

impl<T: DeviceCopy, D: Dimension> FieldViewMut<'_, T, D> {
    /// Drops a field that wraps a view without bringing back what only a device has. For a member of
    /// a gang it is the same as `drop`.
    ///
    /// ```
    /// let mut scratch = ndarray::Array1::<f64>::zeros(100);
    /// offload::Field::from(scratch.view_mut()).discard();
    /// ```
    pub fn discard(mut self) {
        self.memory = Memory::Shared;
    }
}

/// A field that is fresh only on a device is cloned there. The clone is not pinned.
impl<T: DeviceCopy, D: Dimension> Clone for Field<T, D> {
    #[track_caller]
    fn clone(&self) -> Self {
        let stays_away = !self.state.is_fresh_on_host();
        let Some(blank) = stays_away.then(|| self.blank()).flatten() else {
            return Self::owning(self.host().to_owned(), None);
        };
        let fill = self.state.pending_fill();
        let is_filled = fill.is_some();
        let mut clone = Self::owning(blank, fill);
        if !is_filled {
            crate::data::copy(&mut clone, self);
        }
        clone
    }
}

impl<T: DeviceCopy, D: Dimension> From<Array<T, D>> for Field<T, D> {
    #[track_caller]
    fn from(array: Array<T, D>) -> Self {
        Self::owning(array, None)
    }
}

impl<T: DeviceCopy> From<Vec<T>> for Field<T, Ix1> {
    #[track_caller]
    fn from(elements: Vec<T>) -> Self {
        Self::owning(elements.into(), None)
    }
}

impl<'a, T: DeviceCopy, D: Dimension> From<ArrayViewMut<'a, T, D>> for FieldViewMut<'a, T, D> {
    #[track_caller]
    fn from(mut view: ArrayViewMut<'a, T, D>) -> Self {
        let view = view.raw_view_mut();
        Self::assemble(whole(&view, true, None, None), view, Memory::Wrapped)
    }
}

/// # Panics
///
/// If the view repeats elements, as a broadcast one does.
impl<'a, T: DeviceCopy, D: Dimension> From<ArrayView<'a, T, D>> for FieldView<'a, T, D> {
    #[track_caller]
    fn from(view: ArrayView<'a, T, D>) -> Self {
        let mut axes: Vec<_> = view.axes().filter(|axis| axis.len > 1).collect();
        axes.sort_by_key(|axis| axis.stride.unsigned_abs());
        let reach = axes.iter().try_fold(0, |reach, axis| {
            let step = axis.stride.unsigned_abs();
            (step > reach).then_some(reach + (axis.len - 1) * step)
        });
        assert!(
            reach.is_some() || view.is_empty(),
            "offload: a field cannot wrap a view that repeats elements; wrap the array that it came \
             from, or use the view itself in the loop"
        );
        // SAFETY: it is the same view, and the field never writes through it.
        let view = unsafe { view_of(view.as_ptr().cast_mut(), view.raw_dim(), view.strides()) };
        Self::assemble(whole(&view, false, None, None), view, Memory::Shared)
    }
}
