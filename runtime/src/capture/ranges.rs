//! Ranges and options, which cross to a kernel in parts.

use super::{Capture, DeviceCopy, Leaves};
use offload_kernels_gen::types::Shape;
use std::ops::{Range, RangeInclusive};

fn marked<A: Capture, B: Capture>([first, second]: [&'static str; 2], mark: &'static str) -> Shape {
    Shape::Struct(vec![(first, A::shape()), (second, B::shape()), (mark, <()>::shape())])
}

// SAFETY: the leaves are its two fields and the mark.
unsafe impl<T: DeviceCopy> Capture for Range<T> {
    fn shape() -> Shape {
        marked::<T, T>(["start", "end"], Shape::RANGE)
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut Leaves) {
        // SAFETY: the fields of a live range are live.
        unsafe {
            T::collect(&raw const (*this).start, leaves);
            T::collect(&raw const (*this).end, leaves);
        }
        leaves.value(this);
    }
}

macro_rules! inclusive {
    ($($ty:ty)*) => {$(
        // SAFETY: the leaves are two live integers and the mark.
        unsafe impl Capture for RangeInclusive<$ty> {
            fn shape() -> Shape {
                marked::<$ty, $ty>(["start", "end"], Shape::RANGE_INCLUSIVE)
            }

            #[inline]
            unsafe fn collect(this: *const Self, leaves: &mut Leaves) {
                // SAFETY: the range is live.
                let range = unsafe { &*this };
                // One that has given its last item still has that as both of its bounds.
                let spent = range.is_empty() && range.start() <= range.end();
                let bounds = if spent { [&1, &0] } else { [range.start(), range.end()] };
                bounds.into_iter().for_each(|bound| leaves.value::<$ty>(bound));
                leaves.value(this);
            }
        }
    )*};
}

inclusive!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

// SAFETY: the leaves are a `bool`, the payload and the mark. A `None` lends its own bytes as the
// payload: there are enough of them, they are copied frozen, and no kernel takes them for a value.
unsafe impl<T: DeviceCopy> Capture for Option<T> {
    fn shape() -> Shape {
        marked::<bool, T>(["is_some", "value"], Shape::OPTION)
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut Leaves) {
        // SAFETY: the option is live.
        let payload = unsafe { &*this }.as_ref();
        leaves.value::<bool>(if payload.is_some() { &true } else { &false });
        let first = leaves.0.len();
        // SAFETY: a value's `collect` only notes its address.
        unsafe { T::collect(payload.map_or(this.cast(), std::ptr::from_ref), leaves) };
        leaves.freeze_from(first);
        leaves.value(this);
    }
}
