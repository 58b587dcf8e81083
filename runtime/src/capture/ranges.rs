//! Ranges and options, which cross to a kernel in parts.

use super::{Capture, Collector, DeviceCopy, DeviceData, collect_absent};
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
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the fields of a live range are live.
        unsafe {
            T::collect(&raw const (*this).start, leaves);
            T::collect(&raw const (*this).end, leaves);
            leaves.value(&());
        }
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
            unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
                // SAFETY: the range is live.
                let range = unsafe { &*this };
                // One that has given its last item still has that as both of its bounds.
                let spent = range.is_empty() && range.start() <= range.end();
                let bounds = if spent { [&1, &0] } else { [range.start(), range.end()] };
                // SAFETY: all three are references.
                unsafe {
                    bounds.into_iter().for_each(|bound| leaves.value::<$ty>(bound));
                    leaves.value(&());
                }
            }
        }
    )*};
}

inclusive!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

// SAFETY: the leaves are a `bool`, the payload and the mark. A `None` lends its own bytes as a
// value: there are enough of them, they are copied frozen, and no kernel takes them for a value.
unsafe impl<T: Capture> Capture for Option<T> {
    fn shape() -> Shape {
        marked::<bool, T>(["is_some", "value"], Shape::OPTION)
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the option is live, and a value's `collect` looks at none of its bytes.
        unsafe {
            let payload = (*this).as_ref();
            leaves.value::<bool>(if payload.is_some() { &true } else { &false });
            match payload.map(std::ptr::from_ref) {
                payload if T::VALUE => {
                    leaves.read_only(|it| T::collect(payload.unwrap_or(this.cast()), it))
                }
                Some(arrays) => T::collect(arrays, leaves),
                None => collect_absent(&T::shape(), leaves),
            }
            leaves.value(&());
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: DeviceData> DeviceData for Option<T> {}
