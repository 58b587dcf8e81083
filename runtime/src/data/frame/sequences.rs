//! The sequences of `std` and `ndarray`, whatever their elements, and the parts that subscripts pick.

use super::kind::{Answer, Class, Kind, Sequence, answers::Nested};
use crate::capture::HostArray;
use std::{
    any::TypeId,
    mem::needs_drop,
    ops::{
        Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
    },
};

/// An array of any type. Only its addresses and its element's identity are true.
#[inline]
fn untyped<T>(first: *const T, len: usize) -> HostArray {
    let bytes = HostArray::of_slice(first.cast::<u8>(), len);
    HostArray { element: typeid::of::<T>(), element_size: size_of::<T>(), ..bytes }
}

#[inline]
fn listing<S: ?Sized, T>() -> Kind {
    let class = if needs_drop::<T>() { Class::Table } else { Class::Flat };
    Kind { element: Some(typeid::of::<T>()), is_owner: true, ..Kind::of::<S>(class) }
}

/// # Safety
///
/// As for [`Sequence::unfilled`].
unsafe fn unfilled<T>(len: usize) -> Vec<T> {
    // SAFETY: the caller's promise.
    unsafe { Box::new_uninit_slice(len).assume_init() }.into_vec()
}

macro_rules! slices {
    ($([$($generics:tt)*] $ty:ty { $($field:ident)* } $({ $more:item })?)*) => {$(
        impl<T, $($generics)*> Sequence for $ty {
            #[inline]
            fn kind() -> Kind {
                Kind { $($field: true,)* ..listing::<Self, T>() }
            }

            #[inline]
            fn elements(&self) -> Option<HostArray> {
                Some(untyped(self.as_ptr(), self.len()))
            }

            $($more)?
        }
    )*};
}

slices! {
    [] [T] { is_direct }
    [] Vec<T> { has_header } {
        unsafe fn unfilled(like: &HostArray) -> Option<Box<Self>> {
            // SAFETY: the caller's promise.
            (like.rank == 1).then(|| Box::new(unsafe { unfilled(like.len()) }))
        }
    }
    [const N: usize] [T; N] { is_inline }
}

/// A `Vec` or a fixed array whose elements are sequences.
pub trait OfSequences: Sequence {
    /// The type of those.
    type Entry: Sequence;
}

impl<S: Sequence> OfSequences for Vec<S> {
    type Entry = S;
}

impl<S: Sequence, const N: usize> OfSequences for [S; N] {
    type Entry = S;
}

impl<T: OfSequences> Answer<T> for Nested {
    #[inline]
    fn kind() -> Kind {
        let (own, entry) = (T::kind(), T::Entry::kind());
        if !entry.has_header || !entry.is_owner {
            return own;
        }
        let is_nested = entry.class != Class::Table || entry.is_nested;
        Kind { element: entry.element, is_inline: false, is_nested, ..own }
    }

    #[inline]
    fn elements(this: &T) -> Option<HostArray> {
        this.elements()
    }

    unsafe fn unfilled(like: &HostArray) -> Option<Box<T>> {
        // SAFETY: the caller's promise.
        unsafe { T::unfilled(like) }
    }
}

#[cfg(feature = "ndarray")]
mod strided {
    use super::*;
    use ndarray::{ArrayBase, ArrayRef, Dimension, OwnedRepr, ShapeBuilder, ViewRepr};
    use offload_kernels_gen::types::MAX_RANK;

    /// One whose elements have a drop may hold other arrays, which its methods can reach.
    #[inline]
    fn listing<S: ?Sized, T>() -> Kind {
        let class = if needs_drop::<T>() { Class::Pointer } else { Class::Strided };
        Kind { element: Some(typeid::of::<T>()), has_header: true, ..Kind::of::<S>(class) }
    }

    impl<T, D: Dimension> Sequence for ArrayRef<T, D> {
        #[inline]
        fn kind() -> Kind {
            Kind { is_direct: true, ..listing::<Self, T>() }
        }

        #[inline]
        fn elements(&self) -> Option<HostArray> {
            let rank = Some(self.ndim()).filter(|&rank| rank <= MAX_RANK)?;
            let mut host = HostArray { rank, strides: [0; _], ..untyped(self.as_ptr(), 1) };
            host.shape[..rank].copy_from_slice(self.shape());
            host.strides[..rank].copy_from_slice(self.strides());
            Some(host)
        }
    }

    macro_rules! arrays {
        ($($storage:ty { $($field:ident)* } $({ $more:item })?)*) => {$(
            impl<T, D: Dimension> Sequence for ArrayBase<$storage, D, T> {
                #[inline]
                fn kind() -> Kind {
                    Kind { $($field: true,)* ..listing::<Self, T>() }
                }

                #[inline]
                fn elements(&self) -> Option<HostArray> {
                    <ArrayRef<T, D>>::elements(self)
                }

                $($more)?
            }
        )*};
    }

    arrays! {
        OwnedRepr<T> { is_owner } {
            unsafe fn unfilled(like: &HostArray) -> Option<Box<Self>> {
                let mut shape = D::zeros(D::NDIM.filter(|&rank| rank == like.rank)?);
                shape.slice_mut().copy_from_slice(&like.shape[..like.rank]);
                let shape = shape.set_f(like.strides[0] < like.strides[like.rank - 1]);
                // SAFETY: the caller's promise.
                let array = Self::from_shape_vec(shape, unsafe { unfilled(like.len()) }).ok()?;
                (array.strides() == &like.strides[..like.rank]).then(|| Box::new(array))
            }
        }
        ViewRepr<&T> { is_borrow is_shared }
        ViewRepr<&mut T> { is_borrow }
    }
}

/// What a subscript picks.
#[derive(Clone, Copy)]
pub(super) enum Pick {
    /// One element, by so many numbers.
    Element([usize; 4], usize),
    Range(Bound<usize>, Bound<usize>),
    /// Its type is none of the usual ones, so the user's own `Index` may be at work.
    Unknown,
}

impl Pick {
    #[inline]
    pub(super) fn of<I>(subscript: &I) -> Self {
        // SAFETY: it is a value of that type.
        unsafe { Self::of_type(typeid::of::<I>(), std::ptr::from_ref(subscript).cast()) }
    }

    /// # Safety
    ///
    /// `subscript` must point to a value of the type `ty`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn of_type(ty: TypeId, subscript: *const ()) -> Self {
        macro_rules! known {
            ($($ty:ty, $pattern:pat => $pick:expr;)*) => {
                $(if ty == TypeId::of::<$ty>() {
                    // SAFETY: the caller's promise, and the type has no lifetimes.
                    let $pattern = unsafe { &*subscript.cast::<$ty>() };
                    return $pick;
                })*
            };
        }
        let range =
            |range: (Bound<&usize>, Bound<&usize>)| Self::Range(range.0.cloned(), range.1.cloned());
        known! {
            usize, &i => Self::Element([i, 0, 0, 0], 1);
            [usize; 1], &[i] => Self::Element([i, 0, 0, 0], 1);
            [usize; 2], &[i, j] => Self::Element([i, j, 0, 0], 2);
            (usize, usize), &(i, j) => Self::Element([i, j, 0, 0], 2);
            [usize; 3], &[i, j, k] => Self::Element([i, j, k, 0], 3);
            (usize, usize, usize), &(i, j, k) => Self::Element([i, j, k, 0], 3);
            [usize; 4], &all => Self::Element(all, 4);
            Range<usize>, it => range((it.start_bound(), it.end_bound()));
            RangeFrom<usize>, it => range((it.start_bound(), it.end_bound()));
            RangeTo<usize>, it => range((it.start_bound(), it.end_bound()));
            RangeInclusive<usize>, it => range((it.start_bound(), it.end_bound()));
            RangeToInclusive<usize>, it => range((it.start_bound(), it.end_bound()));
            RangeFull, _ => Self::Range(Bound::Unbounded, Bound::Unbounded);
        }
        Self::Unknown
    }

    /// The first or the last element of an array.
    pub(super) fn end(array: &HostArray, is_last: bool) -> Self {
        let at = |axis: usize| if is_last { array.shape[axis].saturating_sub(1) } else { 0 };
        if array.rank <= 4 {
            Self::Element(std::array::from_fn(at), array.rank)
        } else {
            Self::Unknown
        }
    }

    /// The part of `array` that it picks, unless that is out of bounds.
    pub(super) fn part(self, array: &HostArray) -> Option<HostArray> {
        let (offset, len) = match self {
            Self::Element(at, rank) => {
                let fits = rank == array.rank && (0..rank).all(|axis| at[axis] < array.shape[axis]);
                fits.then_some(())?;
                ((0..rank).map(|axis| at[axis] as isize * array.strides[axis]).sum(), 1)
            }
            Self::Range(start, end) => {
                let start = if let Bound::Included(start) = start { start } else { 0 };
                let end = match end {
                    Bound::Included(last) => last.checked_add(1)?,
                    Bound::Excluded(end) => end,
                    Bound::Unbounded => array.shape[0],
                };
                let fits = array.strides[..array.rank] == [1] && end <= array.shape[0];
                (start as isize, end.checked_sub(start).filter(|_| fits)?)
            }
            Self::Unknown => return None,
        };
        let first = array.base.wrapping_offset(offset * array.element_size as isize);
        let HostArray { element, element_size, .. } = *array;
        Some(HostArray { element, element_size, ..HostArray::of_slice(first.cast_const(), len) })
    }
}

/// Whether [`again`] can copy it.
#[inline]
pub fn is_subscript<I>(value: &I) -> bool {
    super::kind::is_number(typeid::of::<I>()) || !matches!(Pick::of(value), Pick::Unknown)
}

/// A copy of a number or a range, for a second evaluation of a subscript.
#[inline]
pub fn again<I>(value: &I) -> I {
    assert!(is_subscript(value), "generated code asks first");
    // SAFETY: these types are plain numbers.
    unsafe { std::ptr::read(value) }
}
