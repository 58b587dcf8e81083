//! The hidden variables in which one iteration of a loop leaves values for the host's code.

use crate::capture::steps;
use std::{
    marker::PhantomData,
    mem::{ManuallyDrop, MaybeUninit, needs_drop},
    ptr,
};

/// A value that the winner of a choice leaves. Until then it is zeros, which need be no `T`.
pub struct Chosen<T>(MaybeUninit<T>);

impl<T> Chosen<T> {
    /// One that no iteration has left yet.
    pub const NEW: Self = Self(MaybeUninit::zeroed());

    /// Its address, with the right to write.
    #[inline(always)]
    pub fn __offload_exclusive(&mut self) -> *const T {
        self.0.as_mut_ptr()
    }

    /// Leaves `value`.
    #[inline(always)]
    pub fn put(&mut self, value: T) {
        self.0.write(value);
    }
}

impl Chosen<u32> {
    /// The number of the winner's code, or 0.
    #[inline(always)]
    pub fn outcome(&self) -> u32 {
        // SAFETY: zeros are a `u32`.
        unsafe { self.0.assume_init() }
    }
}

impl Chosen<usize> {
    /// How many iterations of the outermost loop come before the winner's.
    pub fn skipped(&self) -> usize {
        // SAFETY: zeros are a `usize`.
        unsafe { self.0.assume_init() - 1 }
    }
}

impl<K: PartialOrd> Chosen<K> {
    /// Whether `key`, which comes later, beats the one that it holds. If so, it holds `key`.
    ///
    /// # Safety
    ///
    /// It must hold a key if `outcome` is not 0.
    #[inline(always)]
    pub unsafe fn compete(
        &mut self,
        key: K,
        outcome: &Chosen<u32>,
        is_max: bool,
        last_wins: bool,
    ) -> bool {
        let wins = outcome.outcome() == 0 || {
            // SAFETY: the caller's promise.
            let held = unsafe { self.0.assume_init_ref() };
            let (less, greater) = if is_max { (held, &key) } else { (&key, held) };
            if last_wins { less <= greater } else { less < greater }
        };
        if wins {
            self.put(key);
        }
        wins
    }

    /// The same for the winner of a later part.
    ///
    /// # Safety
    ///
    /// As for [`compete`](Self::compete), and `rival` must hold a key.
    pub unsafe fn meet(
        &mut self,
        rival: &Self,
        outcome: &Chosen<u32>,
        is_max: bool,
        last_wins: bool,
    ) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.compete(rival.0.assume_init_read(), outcome, is_max, last_wins) }
    }
}

/// The type `L` of a loop's variable, at one step of the search for the value that it is or refers to.
///
/// Its methods copy that value's bytes, which is safe for what a kernel can hold.
pub struct Carry<L: ?Sized, const STEP: u8 = 0>(PhantomData<fn(&L)>);

steps!(Carry<L: ?Sized>: 0 1 2 3 4);

impl<L: ?Sized> Clone for Carry<L> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<L: ?Sized> Copy for Carry<L> {}

impl<L: ?Sized> Carry<L> {
    /// That of a type that is still open.
    pub const NEW: Self = Self(PhantomData);

    /// That of `variable`.
    #[inline(always)]
    pub fn of(_variable: &L) -> Self {
        Self::NEW
    }

    /// Gives it the type of `variable`.
    pub fn tied(self, _variable: &L) -> Self {
        self
    }
}

macro_rules! carried {
    ($($step:literal: $variable:ty => $lent:ty = |$held:ident| $lend:expr;)*) => {$(
        impl<T> Carry<$variable, $step> {
            /// The value.
            ///
            /// # Safety
            ///
            /// The linker must have accepted the loop.
            #[inline(always)]
            pub unsafe fn value(&self, variable: &$variable) -> T {
                let value: &T = variable;
                // SAFETY: what a kernel can hold is plain data.
                unsafe { ptr::read(value) }
            }

            /// What stands for the variable in the host's code.
            ///
            /// # Safety
            ///
            /// The same, and `chosen` must hold a value.
            #[allow(clippy::needless_lifetimes, reason = "all but the last step need it")]
            pub unsafe fn lend<'a>(&self, chosen: &'a Chosen<T>) -> $lent {
                let $held = &chosen.0;
                // SAFETY: the caller's promise.
                unsafe { $lend }
            }
        }
    )*};
}

carried! {
    0: &&&T => &'a T = |held| held.assume_init_ref();
    1: &&T => &'a T = |held| held.assume_init_ref();
    2: &T => &'a T = |held| held.assume_init_ref();
    3: &mut T => &'a T = |held| held.assume_init_ref();
    4: T => T = |held| held.assume_init_read();
}

/// A copy of a loop's head that all cores run through, while the head itself is kept for the host's code.
pub struct Spare<I>(ManuallyDrop<I>);

impl<I: Iterator> Spare<I> {
    /// # Safety
    ///
    /// `head` must own nothing, and give no item until those of the copy are done with.
    #[inline(always)]
    pub unsafe fn of(head: &I) -> Self {
        debug_assert!(!needs_drop::<I>());
        // SAFETY: the caller's promise.
        Self(ManuallyDrop::new(unsafe { ptr::read(head) }))
    }
}

impl<I: Iterator> IntoIterator for Spare<I> {
    type Item = I::Item;
    type IntoIter = I;

    #[inline(always)]
    fn into_iter(self) -> I {
        ManuallyDrop::into_inner(self.0)
    }
}
