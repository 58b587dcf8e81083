//! Appends and atomics on all cores.

use super::privatised::update_privately;
use std::{
    mem::transmute_copy,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed},
    },
};

/// Makes vectors for the pushes of each part.
pub fn empty_like<T>(_: &[T]) -> fn() -> Vec<T> {
    Vec::new
}

/// Replaces a number by what `update` makes of it, in one step, and returns the old one if the loop
/// uses that.
///
/// # Safety
///
/// `place` must be a live number that the caller may write, and others may only update it so too.
#[inline(always)]
pub unsafe fn update_atomically<T: Copy>(place: *const T, update: impl Fn(T) -> T) -> T {
    // SAFETY: the caller's promise.
    unsafe {
        match update_privately(place.cast_mut(), &update) {
            Some(value) => value,
            None => exchange(place.cast_mut(), update),
        }
    }
}

/// The locks for values that no instruction updates, each on a cache line of its own.
#[repr(align(128))]
struct Lock(Mutex<()>);

static LOCKS: [Lock; 1021] = [const { Lock(Mutex::new(())) }; _];

/// Neighbours within so many bytes share a lock, which then stays with the core that works on them.
const LOCKED_BYTES: usize = 256;

/// The same in the array itself.
///
/// # Safety
///
/// As for [`update_atomically`].
#[inline]
pub(super) unsafe fn exchange<T: Copy>(place: *mut T, update: impl Fn(T) -> T) -> T {
    macro_rules! exchange {
        ($($atomic:ty)*) => {$(
            if size_of::<T>() == size_of::<$atomic>() && align_of::<T>() == align_of::<$atomic>() {
                // SAFETY: a number has no padding, and this one has the atomic's layout.
                return unsafe {
                    let step = |old| Some(transmute_copy(&update(transmute_copy(&old))));
                    let (Ok(old) | Err(old)) =
                        <$atomic>::from_ptr(place.cast()).fetch_update(Relaxed, Relaxed, step);
                    transmute_copy(&old)
                };
            }
        )*};
    }
    exchange!(AtomicU8 AtomicU16 AtomicU32 AtomicU64);

    let Lock(lock) = &LOCKS[place.addr() / LOCKED_BYTES % LOCKS.len()];
    let _held = lock.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: every update of this address holds the same lock.
    unsafe { place.replace(update(place.read())) }
}
