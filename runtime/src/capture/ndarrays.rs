//! Arrays and views of `ndarray`.

use super::{
    Bytes, Capture, Collector, Described, DeviceCopy, DeviceData, HostArray, Leaf, Parts, Unknown,
    holds, record_ty, value_ty, values::value,
};
use ndarray::{ArrayBase, ArrayRef, Data, Dimension, OwnedRepr, ViewRepr};
use offload_kernels_gen::types::{MAX_RANK, Rank, Shape, Ty};

/// What an `ndarray` can hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to a device",
    note = "add `#[derive(Clone, Copy, offload::DeviceCopy)]` to it"
)]
pub trait Element: Capture {}

#[diagnostic::do_not_recommend]
impl<T: DeviceCopy> Element for T {}
impl<T> Element for Unknown<T> {}

/// The leaf of an array whose elements are handed over as `X`s.
///
/// # Safety
///
/// The array must be live, and an `X` must have the layout of a `T`.
#[inline(always)]
unsafe fn leaf<T, X: Capture, S: Data<Elem = T>, D: Dimension>(
    this: *const ArrayBase<S, D, T>,
) -> Leaf {
    let storage = typeid::of::<S>();
    let writable =
        storage == typeid::of::<OwnedRepr<T>>() || storage == typeid::of::<ViewRepr<&mut T>>();
    assert!(
        writable || storage == typeid::of::<ViewRepr<&T>>(),
        "offload: a write to an `ArcArray` or `CowArray` may move its elements; pass its `view()` or `view_mut()`"
    );
    // SAFETY: the caller's promise, and this refers to the array's header alone.
    let array: &ArrayRef<X, D> =
        unsafe { std::mem::transmute_copy::<&ArrayRef<T, D>, _>(&&**this) };
    Leaf::Array(HostArray { writable, ..HostArray::of_ndarray(array) })
}

// SAFETY: as for `Capture`, with a stand-in for the elements.
unsafe impl<T, S: Data<Elem = T>, D: Dimension> Parts for ArrayBase<S, D, T> {
    fn shape() -> Shape {
        <ArrayRef<Unknown<T>, D>>::shape()
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the caller's promise.
        unsafe { leaves.leaf(leaf::<T, Unknown<T>, S, D>(this)) }
    }
}

impl HostArray {
    #[inline(always)]
    pub(crate) fn of_ndarray<T: Capture, D: Dimension>(array: &ArrayRef<T, D>) -> Self {
        let rank = array.ndim();
        assert!(
            rank <= MAX_RANK,
            "offload: an array has {rank} dimensions, and the limit is {MAX_RANK}; merge some axes"
        );
        let mut host = Self::of_slice(array.as_ptr(), 1);
        (host.rank, host.strides[0]) = (rank, 0);
        host.shape[..rank].copy_from_slice(array.shape());
        host.strides[..rank].copy_from_slice(array.strides());
        if T::element().is_none() {
            host.shape = [0; MAX_RANK];
        }
        host
    }
}

// SAFETY: the leaf holds the array's own pointer, extents and strides.
unsafe impl<T: Element, D: Dimension> Capture for ArrayRef<T, D> {
    fn shape() -> Shape {
        Shape::Array {
            element: value_ty::<T>(),
            rank: D::NDIM.map_or(Rank::Dynamic, Rank::Strided),
        }
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the array is live, and this refers to its header alone.
        unsafe { leaves.leaf(Leaf::Array(HostArray::of_ndarray(&*this))) }
    }
}

// SAFETY: as for the `ArrayRef` that it derefs to. Only storage that never moves its elements passes.
unsafe impl<T: DeviceCopy, S: Data<Elem = T>, D: Dimension> Capture for ArrayBase<S, D, T> {
    holds!(Bytes::Headers);

    fn shape() -> Shape {
        <ArrayRef<T, D>>::shape()
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the caller's promise.
        unsafe { leaves.leaf(leaf::<T, T, S, D>(this)) }
    }
}

#[diagnostic::do_not_recommend]
impl<T: DeviceCopy, D: Dimension> DeviceData for ArrayRef<T, D> {}
#[diagnostic::do_not_recommend]
impl<T: DeviceCopy, S: Data<Elem = T>, D: Dimension> DeviceData for ArrayBase<S, D, T> {}

value! {
    [] ndarray::Axis => record_ty::<Self>("Axis", vec![("0", Ty::USIZE)], vec![0], Vec::new);
}
