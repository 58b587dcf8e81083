//! What a reduction can end in, and the type of one thread's share of it.

use crate::capture::{Alone, Capture, DeviceCopy, Foreign, Remote, Unknown, value_ty};
use offload_kernels_gen::types::Ty;
use std::{mem::MaybeUninit, ptr, slice};

pub(super) type Byte = MaybeUninit<u8>;

/// What a reduction can end in.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot take the result of a reduction",
    note = "reduce into a number, a `DeviceCopy` struct, or a fixed array, `Vec`, slice or `ndarray` of these; to add to the numbers in a `Vec` of `Vec`s, name it in `atomic(..)` instead"
)]
pub trait Reducible: Capture {
    /// What the body updates in its place.
    type Share;

    /// The type that its bytes have.
    fn ty(&self) -> Ty;

    /// Its numbers.
    fn bytes(&self) -> &[Byte];

    /// The same, to be written.
    ///
    /// # Safety
    ///
    /// They must be left as a value of its type.
    unsafe fn bytes_mut(&mut self) -> &mut [Byte];

    /// A share of its shape.
    ///
    /// # Safety
    ///
    /// `bytes` must be a value of its type.
    unsafe fn share(&self, bytes: &[Byte]) -> Self::Share;

    /// The numbers of a share.
    ///
    /// # Safety
    ///
    /// `share` must point to a live one.
    unsafe fn elements(share: *mut ()) -> *mut [Byte] {
        ptr::slice_from_raw_parts_mut(share.cast(), size_of::<Self::Share>())
    }
}

/// Builds only for what a reduction can end in.
#[inline]
pub fn reducible<T: Reducible + ?Sized>(place: *const T) -> *const T {
    place
}

#[inline(always)]
pub(super) fn bytes_of<T: ?Sized>(value: &T) -> &[Byte] {
    // SAFETY: any value can be read as bytes that may be uninitialised.
    unsafe { slice::from_raw_parts(ptr::from_ref(value).cast(), size_of_val(value)) }
}

/// # Safety
///
/// The bytes must be left as a valid `T`.
#[inline(always)]
pub(super) unsafe fn bytes_of_mut<T: ?Sized>(value: &mut T) -> &mut [Byte] {
    let size = size_of_val(value);
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts_mut(ptr::from_mut(value).cast(), size) }
}

/// Implements it for values, given the type that the body knows each by.
macro_rules! values {
    ($([$($generics:tt)*] $ty:ty => $share:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Reducible for $ty {
            type Share = $share;

            fn ty(&self) -> Ty {
                value_ty::<Self>()
            }

            #[inline(always)]
            fn bytes(&self) -> &[Byte] {
                bytes_of(self)
            }

            #[inline(always)]
            unsafe fn bytes_mut(&mut self) -> &mut [Byte] {
                // SAFETY: the caller's promise.
                unsafe { bytes_of_mut(self) }
            }

            #[inline(always)]
            unsafe fn share(&self, bytes: &[Byte]) -> $share {
                // SAFETY: the caller's promise, and both types have one layout.
                unsafe { bytes.as_ptr().cast::<$share>().read_unaligned() }
            }
        }
    )*};
}

values! {
    [T: DeviceCopy] T => T;
    [T: Remote<M>, M] Foreign<T, M> => T;
    [T: Remote<M>, M, const N: usize] [Foreign<T, M>; N] => [T; N];
    [T] Unknown<T> => T;
    [T] Alone<T> => T;
    [T, const N: usize] [Unknown<T>; N] => [T; N];
}

/// Implements it for arrays, given their elements as a slice, the same to be written, and a copy.
macro_rules! arrays {
    ($($([$($generics:tt)*] $ty:ty),+ => $share:ty, |$it:ident| $elements:expr, $mutable:expr, $copy:expr;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Reducible for $ty {
            type Share = $share;

            fn ty(&self) -> Ty {
                Ty::Array(value_ty::<T>().into(), self.len())
            }

            #[inline(always)]
            fn bytes(&self) -> &[Byte] {
                let $it = self;
                bytes_of::<[T]>($elements)
            }

            #[inline(always)]
            unsafe fn bytes_mut(&mut self) -> &mut [Byte] {
                let $it = self;
                // SAFETY: the caller's promise.
                unsafe { bytes_of_mut::<[T]>($mutable) }
            }

            unsafe fn share(&self, bytes: &[Byte]) -> $share {
                let $it = self;
                let mut share = $copy;
                // SAFETY: the caller's promise.
                unsafe { share.bytes_mut().copy_from_slice(bytes) };
                share
            }

            unsafe fn elements(share: *mut ()) -> *mut [Byte] {
                // SAFETY: the caller's promise.
                unsafe { (*share.cast::<$share>()).bytes_mut() }
            }
        }
    )+)*};
}

arrays! {
    [T: DeviceCopy] [T], [T: DeviceCopy] Vec<T>, [T: DeviceCopy] Box<[T]>
        => Box<[T]>, |it| it, it, it.to_vec().into_boxed_slice();
}

#[cfg(feature = "ndarray")]
const IN_ROWS: &str = "a loop that reduces into an array of another layout runs as written";

#[cfg(feature = "ndarray")]
arrays! {
    [T: DeviceCopy, D: ndarray::Dimension + 'static] ndarray::ArrayRef<T, D>,
    [T: DeviceCopy, S: ndarray::DataMut<Elem = T>, D: ndarray::Dimension + 'static] ndarray::ArrayBase<S, D, T>
        => ndarray::Array<T, D>,
    |it| it.as_slice().expect(IN_ROWS), it.as_slice_mut().expect(IN_ROWS), it.to_owned();
}
