//! Copies of array headers, which the runtime gets in place of the user's variables.
//!
//! Once the address of a slice variable has escaped, the optimiser reloads its pointer and length after
//! every store in the function. Plain loops beside a directive would then run ten times slower.

use super::{Capture, Place};
use std::mem::MaybeUninit;

/// What is left of a [`Room`].
pub(super) type Words = [MaybeUninit<usize>];

/// Stack space for the headers of one place. It holds a reference to an array of the highest rank.
pub struct Room([MaybeUninit<usize>; 20]);

impl Room {
    /// One that holds nothing.
    pub const EMPTY: Self = Self([MaybeUninit::uninit(); _]);

    /// An address at which the runtime finds the same leaves as at `place`.
    ///
    /// # Safety
    ///
    /// The place must be live. The result is valid while the room is, and the place is unchanged.
    #[inline]
    pub unsafe fn detach<T: Capture + ?Sized>(place: *const T, room: &mut Self) -> *const T {
        // SAFETY: the caller's promise.
        unsafe { T::detach(place, &mut room.0) }
    }

    /// The detached place, with its type erased.
    ///
    /// # Safety
    ///
    /// As for [`Place::new`].
    #[inline]
    pub unsafe fn place<'a, T: Capture + ?Sized + 'a>(
        place: *const T,
        room: &'a mut Self,
    ) -> Place<'a> {
        let (own, rest) = room.0.split_at_mut(size_of::<*const T>() / size_of::<usize>());
        let own = own.as_mut_ptr().cast::<*const T>();
        // SAFETY: `own` has the size and alignment of a pointer, and stays borrowed. The caller
        // promises the rest.
        unsafe {
            own.write(T::detach(place, rest));
            Place::new(&*own)
        }
    }
}

/// A copy of a header in `room`, or the header itself if it does not fit.
///
/// # Safety
///
/// `header` must be live, and nothing may write or drop the result.
#[inline]
pub(super) unsafe fn copied<T>(header: *const T, room: &mut Words) -> *const T {
    if size_of::<T>() > size_of_val(room) || align_of::<T>() > align_of::<usize>() {
        return header;
    }
    let copy = room.as_mut_ptr().cast::<T>();
    // SAFETY: it fits. A copy of bytes makes no reference, so it takes no right from the header.
    unsafe { copy.copy_from_nonoverlapping(header, 1) };
    copy
}

/// A copy in `room` of a reference or box, which leads to its detached target.
///
/// # Safety
///
/// As for [`copied`], and a `P` must have the layout of a `*const T`.
#[inline]
pub(super) unsafe fn redirected<P, T>(pointer: *const P, room: &mut Words) -> *const P
where
    T: Capture + ?Sized,
{
    let Some((own, rest)) = room.split_at_mut_checked(size_of::<P>() / size_of::<usize>()) else {
        return pointer;
    };
    let own = own.as_mut_ptr().cast::<*const T>();
    // SAFETY: `own` has the pointer's size and alignment, and the target of a live pointer is live.
    unsafe { own.write(T::detach(*pointer.cast::<*const T>(), rest)) };
    own.cast()
}
