//! Subscripts through raw pointers, so that threads never hold overlapping references to an array.

use crate::capture::Pointer;
use std::{
    cell::{Ref, RefMut},
    ops::{
        Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
    },
    panic::Location,
    ptr::slice_from_raw_parts_mut,
    rc::Rc,
    sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard},
};

/// An array.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be indexed in an offloaded loop",
    label = "it is no array, and has no marked `Index`",
    note = "arrays are slices, `Vec`, `Box<[T]>`, fixed arrays, `ndarray` arrays and views, and `offload::Field`"
)]
pub trait Viewable {
    /// Its address and extents.
    type View: Copy;

    /// Whether the view only holds its address, so that each subscript reads its fields again.
    const IS_LAZY: bool = false;

    /// # Safety
    ///
    /// `this` must point to a live array, whose host copy is fresh.
    unsafe fn view(this: *const Self) -> Self::View;
}

/// A type whose marked `Deref` leads to an array, or a pointer to one.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be indexed in an offloaded loop",
    label = "it is no array, and has no marked `Index`",
    note = "arrays are slices, `Vec`, `Box<[T]>`, fixed arrays, `ndarray` arrays and views, and `offload::Field`",
    note = "a type of your own needs `#[offload(routine)]` on its `impl` of `Index` or `Deref`"
)]
pub trait ViaDeref {
    /// The view of that array.
    type View: Copy;

    /// As for [`Viewable`].
    const IS_LAZY: bool = false;

    /// # Safety
    ///
    /// As for [`Viewable::view`], and the loop must not write the array.
    unsafe fn view(this: *const Self) -> Self::View;
}

/// What a loop subscripts.
pub struct Subscripted<T: ?Sized>(pub *const T);

impl<T: Viewable + ?Sized> Subscripted<T> {
    /// Takes a thread's own `copy` for a lazy view, as no store can be thought to change that.
    #[inline(always)]
    pub fn or_copy(self, copy: *mut T) -> Self {
        if T::IS_LAZY { Self(copy) } else { self }
    }

    /// # Safety
    ///
    /// As for [`Viewable::view`].
    #[inline(always)]
    pub unsafe fn view(self) -> T::View {
        // SAFETY: the caller's promise.
        unsafe { T::view(self.0) }
    }
}

/// What [`Subscripted`] falls back to.
pub trait Dereferenced<T: ?Sized>: Sized {
    /// Itself.
    #[inline(always)]
    fn or_copy(self, _: *mut T) -> Self {
        self
    }

    /// # Safety
    ///
    /// As for [`ViaDeref::view`].
    unsafe fn view(self) -> T::View
    where
        T: ViaDeref;
}

impl<T: ?Sized> Dereferenced<T> for Subscripted<T> {
    #[inline(always)]
    unsafe fn view(self) -> T::View
    where
        T: ViaDeref,
    {
        // SAFETY: the caller's promise.
        unsafe { T::view(self.0) }
    }
}

/// A view that takes an `I` as its subscript.
#[diagnostic::on_unimplemented(
    message = "a subscript in an offloaded loop cannot be a `{I}`",
    note = "use `usize`, as in `a[i as usize]`; an `ndarray` takes `[j, i]` or `(j, i)`, and a slice also a range"
)]
pub trait At<I> {
    /// An element or a slice.
    type Output: ?Sized;

    /// # Safety
    ///
    /// The array must be live. Unless the subscript is `checked`, it must lead to an element: it is
    /// in range, or it has run on past the end of a row to where a later iteration's would lead.
    unsafe fn at(self, subscript: I, checked: bool) -> *mut Self::Output;
}

#[cold]
#[track_caller]
fn fail(problem: std::fmt::Arguments) -> ! {
    let at = Location::caller();
    panic!("offload: panicked at {}:{}: {problem}", at.file(), at.line())
}

#[cold]
#[track_caller]
fn out_of_bounds(index: usize, len: usize) -> ! {
    fail(format_args!("index out of bounds: the len is {len} but the index is {index}"))
}

/// A view of a slice.
pub struct Run<T>(*mut T, usize);

impl<T> Clone for Run<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Run<T> {}

#[allow(clippy::len_without_is_empty)]
impl<T> Run<T> {
    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.1
    }
}

impl<T> Viewable for [T] {
    type View = Run<T>;

    #[inline(always)]
    unsafe fn view(this: *const Self) -> Run<T> {
        Run(this.cast_mut().cast(), this.len())
    }
}

impl<T, const N: usize> Viewable for [T; N] {
    type View = Run<T>;

    #[inline(always)]
    unsafe fn view(this: *const Self) -> Run<T> {
        Run(this.cast_mut().cast(), N)
    }
}

impl<T> Viewable for Vec<T> {
    type View = Run<T>;

    #[inline(always)]
    unsafe fn view(this: *const Self) -> Run<T> {
        // SAFETY: the vector is live. `as_ptr` makes no reference to its elements.
        let vector = unsafe { &*this };
        Run(vector.as_ptr().cast_mut(), vector.len())
    }
}

macro_rules! pointers {
    ($viewable:ident: $($ty:ty),*) => {$(
        impl<T: $viewable + ?Sized> $viewable for $ty {
            type View = T::View;
            const IS_LAZY: bool = T::IS_LAZY;

            #[inline(always)]
            unsafe fn view(this: *const Self) -> T::View {
                // SAFETY: the target of a live pointer is live.
                unsafe { T::view(Pointer::target(this)) }
            }
        }
    )*};
    ($($ty:ty),*) => {
        pointers!(Viewable: $($ty),*);
        pointers!(ViaDeref: $($ty),*);
    };
}

pointers!(&T, &mut T, Box<T>, Rc<T>, Arc<T>, Ref<'_, T>, RefMut<'_, T>);
pointers!(MutexGuard<'_, T>, RwLockReadGuard<'_, T>, RwLockWriteGuard<'_, T>);

impl<T> At<usize> for Run<T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    unsafe fn at(self, index: usize, checked: bool) -> *mut T {
        if checked && index >= self.1 {
            out_of_bounds(index, self.1);
        }
        // SAFETY: the index is in range.
        unsafe { self.0.add(index) }
    }
}

impl<T> Run<T> {
    #[inline(always)]
    #[track_caller]
    fn part(self, range: impl RangeBounds<usize>) -> *mut [T] {
        let (len, start) =
            (self.1, if let Bound::Included(&at) = range.start_bound() { at } else { 0 });
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => len,
        };
        if end > len {
            fail(format_args!(
                "range end index {} out of range for slice of length {}",
                { end },
                { len }
            ));
        } else if start > end {
            fail(format_args!("slice index starts at {} but ends at {}", { start }, { end }));
        }
        slice_from_raw_parts_mut(self.0.wrapping_add(start), end - start)
    }
}

macro_rules! ranges {
    ($($ty:ty),*) => {$(
        impl<T> At<$ty> for Run<T> {
            type Output = [T];

            #[inline(always)]
            #[track_caller]
            unsafe fn at(self, range: $ty, _: bool) -> *mut [T] {
                self.part(range)
            }
        }
    )*};
}

ranges!(Range<usize>, RangeInclusive<usize>, RangeFrom<usize>, RangeTo<usize>);
ranges!(RangeToInclusive<usize>, RangeFull);

/// A marked `Index`.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot take a `{I}` as its subscript in an offloaded loop",
    note = "that needs `#[offload(routine)]` on its `impl` of `Index<{I}>`"
)]
pub trait RawIndex<I>: std::ops::Index<I> {
    /// The address of what `index` gives. Only if this is overridden may it be written.
    ///
    /// # Safety
    ///
    /// As for [`At::at`].
    #[inline(always)]
    unsafe fn locate(this: *const Self, subscript: I, _checked: bool) -> *mut Self::Output {
        // SAFETY: the value is live, and the linker has seen this borrow.
        std::ptr::from_ref(unsafe { &*this }.index(subscript)).cast_mut()
    }
}

/// A view of a type with an `Index` of its own.
pub struct Own<T>(*const T);

impl<T> Own<T> {
    /// # Safety
    ///
    /// The value must stay live as long as the view is used.
    pub unsafe fn new(value: *const T) -> Self {
        Self(value)
    }
}

impl<T> Clone for Own<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Own<T> {}

impl<T> std::ops::Deref for Own<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the promise made to `new`.
        unsafe { &*self.0 }
    }
}

impl<T: RawIndex<I>, I> At<I> for Own<T> {
    type Output = T::Output;

    #[inline(always)]
    unsafe fn at(self, subscript: I, checked: bool) -> *mut T::Output {
        // SAFETY: the caller's promise.
        unsafe { T::locate(self.0, subscript, checked) }
    }
}

#[cfg(feature = "ndarray")]
pub(super) mod strided {
    use super::{At, Viewable, out_of_bounds};
    use crate::{DeviceCopy, Field, capture::HostArray};
    use ndarray::{ArrayBase, ArrayRef, Data, Dimension};
    use offload_kernels_gen::types::MAX_RANK;

    /// A view of an array of any rank.
    pub struct Strided<T> {
        pub(crate) base: *mut T,
        pub(crate) rank: usize,
        pub(crate) shape: [usize; MAX_RANK],
        pub(crate) strides: [isize; MAX_RANK],
    }

    impl<T> Clone for Strided<T> {
        fn clone(&self) -> Self {
            *self
        }
    }

    impl<T> Copy for Strided<T> {}

    #[allow(clippy::len_without_is_empty)]
    impl<T> Strided<T> {
        #[inline(always)]
        fn of_ndarray<D: Dimension>(array: &ArrayRef<T, D>) -> Self {
            let (base, rank) = (array.as_ptr().cast_mut(), array.ndim());
            let mut view = Self { base, rank, shape: [1; MAX_RANK], strides: [0; MAX_RANK] };
            view.shape[..rank].copy_from_slice(array.shape());
            view.strides[..rank].copy_from_slice(array.strides());
            view
        }

        #[inline(always)]
        fn of(array: HostArray) -> Self {
            let HostArray { base, rank, shape, strides, .. } = array;
            Self { base: base.cast(), rank, shape, strides }
        }

        /// The number of elements.
        #[inline(always)]
        pub fn len(self) -> usize {
            self.shape.iter().product()
        }
    }

    macro_rules! arrays {
        ($($ty:ty $(where $storage:ident)?),*) => {$(
            impl<T, $($storage: Data<Elem = T>,)? D: Dimension> Viewable for $ty {
                type View = Strided<T>;

                #[inline(always)]
                unsafe fn view(this: *const Self) -> Strided<T> {
                    // SAFETY: the array is live, and this refers to its header alone.
                    Strided::of_ndarray(unsafe { &*this })
                }
            }
        )*};
    }

    arrays!(ArrayRef<T, D>, ArrayBase<S, D, T> where S);

    impl<T: DeviceCopy, D: Dimension, S> Viewable for Field<T, D, S> {
        type View = Strided<T>;

        #[inline(always)]
        unsafe fn view(this: *const Self) -> Strided<T> {
            // SAFETY: the field is live, and this refers to its header alone.
            Strided::of(unsafe { &*this }.host_array())
        }
    }

    impl<T, const N: usize> At<[usize; N]> for Strided<T> {
        type Output = T;

        #[inline(always)]
        #[track_caller]
        unsafe fn at(self, subscripts: [usize; N], checked: bool) -> *mut T {
            let (mut offset, mut axis) = (0isize, 0);
            while axis < N {
                if checked && subscripts[axis] >= self.shape[axis] {
                    out_of_bounds(subscripts[axis], self.shape[axis]);
                }
                offset += subscripts[axis] as isize * self.strides[axis];
                axis += 1;
            }
            // SAFETY: the linker has seen that the rank is `N`, and the subscripts lead to an element.
            unsafe { self.base.offset(offset) }
        }
    }

    macro_rules! subscripts {
        ($($ty:ty => |$given:ident| $array:expr;)*) => {$(
            impl<T> At<$ty> for Strided<T> {
                type Output = T;

                #[inline(always)]
                #[track_caller]
                unsafe fn at(self, $given: $ty, checked: bool) -> *mut T {
                    // SAFETY: the caller's promise.
                    unsafe { self.at($array, checked) }
                }
            }
        )*};
    }

    subscripts! {
        usize => |at| [at];
        (usize, usize) => |at| <[usize; 2]>::from(at);
        (usize, usize, usize) => |at| <[usize; 3]>::from(at);
        (usize, usize, usize, usize) => |at| <[usize; 4]>::from(at);
        (usize, usize, usize, usize, usize) => |at| <[usize; 5]>::from(at);
        (usize, usize, usize, usize, usize, usize) => |at| <[usize; 6]>::from(at);
    }
}
