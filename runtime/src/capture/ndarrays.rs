//! Arrays and views of `ndarray`.

use super::{
    Capture, Described, DeviceCopy, DeviceData, HostArray, Leaf, Leaves, record_ty, value_ty,
};
use ndarray::{Array, ArrayRef, ArrayView, ArrayViewMut, Dimension};
use offload_kernels_gen::types::{MAX_RANK, Rank, Shape, Ty};

impl HostArray {
    #[inline(always)]
    pub(crate) fn of_ndarray<T: DeviceCopy, D: Dimension>(array: &ArrayRef<T, D>) -> Self {
        let rank = array.ndim();
        assert!(
            rank <= MAX_RANK,
            "offload: an array has {rank} dimensions, and the limit is {MAX_RANK}; merge some axes"
        );
        let mut host = Self::of_slice(array.as_ptr(), 1);
        (host.rank, host.strides[0]) = (rank, 0);
        host.shape[..rank].copy_from_slice(array.shape());
        host.strides[..rank].copy_from_slice(array.strides());
        host
    }
}

macro_rules! arrays {
    ($($ty:ty, writable: $writable:literal;)*) => {$(
        // SAFETY: the leaf holds the array's own pointer, extents and strides.
        unsafe impl<T: DeviceCopy, D: Dimension> Capture for $ty {
            fn shape() -> Shape {
                let rank = D::NDIM.map_or(Rank::Dynamic, Rank::Strided);
                Shape::Array { element: value_ty::<T>(), rank }
            }

            #[inline]
            unsafe fn collect(this: *const Self, leaves: &mut Leaves) {
                // SAFETY: the array is live, and this refers to its header alone.
                let array = HostArray::of_ndarray(unsafe { &*this });
                leaves.0.push(Leaf::Array(HostArray { writable: $writable, ..array }));
            }
        }

        impl<T: DeviceCopy, D: Dimension> DeviceData for $ty {}
    )*};
}

// `ArcArray` and `CowArray` are left out: a write to either may first move its elements.
arrays! {
    Array<T, D>, writable: true;
    ArrayRef<T, D>, writable: true;
    ArrayViewMut<'_, T, D>, writable: true;
    ArrayView<'_, T, D>, writable: false;
}

impl Described for ndarray::Axis {
    fn ty() -> Ty {
        record_ty::<Self>("Axis", vec![("0", Ty::USIZE)], vec![0], Vec::new)
    }
}
