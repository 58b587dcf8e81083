//! Copies of array headers and values, which stand in for the user's variables.
//!
//! Once the address of a slice variable has escaped, the optimiser reloads its pointer and length after
//! every store, and a loop runs up to ten times slower. So the runtime sees only copies, and each
//! thread of `cpu` makes its own again.

use super::{Capture, Place};
use std::mem::MaybeUninit;

/// The most that a thread of `cpu` copies of one capture.
pub(crate) const MAX_NEARBY_BYTES: usize = 512;

/// What a type holds in its own bytes. A copy can stand in for an earlier kind in more places.
#[derive(Clone, Copy)]
pub enum Bytes {
    /// Pointers and extents, which no loop writes.
    Headers,
    /// Also values, and fixed arrays as fields. A loop that writes one does not run on all cores.
    Values,
    /// The elements of a fixed array.
    Elements,
    /// Anything else.
    Other,
}

impl Bytes {
    /// What a struct holds that has one more field.
    pub const fn and(self, field: Self) -> Self {
        let field = if let Self::Elements = field { Self::Values } else { field };
        if self as u8 > field as u8 { self } else { field }
    }
}

/// What is left of a [`StackCopy`].
pub struct Spot<'a> {
    words: &'a mut [MaybeUninit<usize>],
    /// Where the first pointer goes, if not into `words`. The optimiser keeps a variable out of
    /// registers once it holds its own address.
    apart: Option<&'a mut StackCopy<2>>,
    /// The last kind that may be copied.
    most: Bytes,
}

/// Stack space for the copies of one place. By default, a reference to an array of any rank fits.
pub struct StackCopy<const WORDS: usize = 20>([MaybeUninit<usize>; WORDS]);

impl<const WORDS: usize> StackCopy<WORDS> {
    /// One that holds nothing.
    pub const EMPTY: Self = Self([MaybeUninit::uninit(); _]);
}

impl StackCopy {
    /// An address at which the runtime finds the same arrays and values as at `place`.
    ///
    /// # Safety
    ///
    /// The place must be live, and the loop must not write it if it `is_only_read`. The result is
    /// valid while the room is, and the place is unchanged.
    #[inline]
    pub unsafe fn detach<T: Capture + ?Sized>(
        place: *const T,
        room: &mut Self,
        is_only_read: bool,
    ) -> *const T {
        let most = if is_only_read && T::VALUE { Bytes::Values } else { Bytes::Headers };
        // SAFETY: the caller's promise.
        unsafe { T::detach(place, Spot { words: &mut room.0, apart: None, most }) }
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
        let (own, words) = room.0.split_at_mut(size_of::<*const T>() / size_of::<usize>());
        let own = own.as_mut_ptr().cast::<*const T>();
        // SAFETY: `own` has the size and alignment of a pointer, and stays borrowed. The caller
        // promises the rest.
        unsafe {
            own.write(T::detach(place, Spot { words, apart: None, most: Bytes::Headers }));
            Place::new(&*own)
        }
    }
}

/// The capture of a loop that runs on all cores, or a copy that the optimiser can see no store to.
///
/// # Safety
///
/// The capture must be live, and the result must not outlive the rooms.
#[cfg_attr(debug_assertions, inline)]
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn nearby<T: Capture + ?Sized>(
    capture: *const T,
    room: &mut StackCopy<{ MAX_NEARBY_BYTES / 8 }>,
    apart: &mut StackCopy<2>,
) -> *mut T {
    let spot = Spot { words: &mut room.0, apart: Some(apart), most: Bytes::Values };
    // SAFETY: the caller's promise, and such a loop writes no value.
    unsafe { T::detach(capture, spot) }.cast_mut()
}

impl Spot<'_> {
    /// A copy of `this`, or else itself if it may be written or does not fit.
    ///
    /// # Safety
    ///
    /// `this` must be live, and nothing may drop the result.
    #[inline(always)]
    pub unsafe fn copy<T: Capture>(self, this: *const T) -> *const T {
        let fits =
            size_of::<T>() <= size_of_val(self.words) && align_of::<T>() <= align_of::<usize>();
        if !fits || T::BYTES as u8 > self.most as u8 {
            return this;
        }
        let copy = self.words.as_mut_ptr().cast::<T>();
        // SAFETY: it fits. A copy of bytes makes no reference, so it takes no right from the original.
        unsafe { copy.copy_from_nonoverlapping(this, 1) };
        copy
    }

    /// A copy of a reference or box, which leads to its detached target.
    ///
    /// # Safety
    ///
    /// As for [`copy`](Self::copy), and a `P` must have the layout of a `*const T`.
    #[inline(always)]
    pub(super) unsafe fn redirect<P, T: Capture + ?Sized>(
        self,
        pointer: *const P,
        writable: bool,
    ) -> *const P {
        let split = match self.apart {
            Some(apart) => Some((&mut apart.0[..], self.words)),
            None => self.words.split_at_mut_checked(size_of::<P>() / size_of::<usize>()),
        };
        let Some((own, words)) = split else { return pointer };
        // Only the runtime needs the address of a fixed array, to find whether it is present.
        let most = match self.most {
            Bytes::Values if !writable => Bytes::Elements,
            most => most,
        };
        let own = own.as_mut_ptr().cast::<*const T>();
        let spot = Spot { words, apart: None, most };
        // SAFETY: `own` has room for a pointer, which is two words at most, and the target of a live
        // pointer is live.
        unsafe { own.write(T::detach(*pointer.cast::<*const T>(), spot)) };
        own.cast()
    }
}

/// The part of an impl of [`Capture`] for a sized type that holds these [`Bytes`].
#[doc(hidden)]
#[macro_export]
macro_rules! __offload_holds {
    ($bytes:expr) => {
        const BYTES: $crate::__private::Bytes = $bytes;

        #[inline(always)]
        unsafe fn detach(this: *const Self, spot: $crate::__private::Spot) -> *const Self {
            // SAFETY: the caller's promise.
            unsafe { spot.copy(this) }
        }
    };
}
pub use __offload_holds as holds;
