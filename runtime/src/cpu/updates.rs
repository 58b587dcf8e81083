//! Appends and atomics on all cores.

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

/// Replaces a number by what `update` makes of it, in one step, and returns the old one.
///
/// # Safety
///
/// `place` must be a live number that the caller may write, and others may only update it so too.
#[inline]
pub unsafe fn update_atomically<T: Copy>(place: *const T, update: impl Fn(T) -> T) -> T {
    let place = place.cast_mut();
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

    static LOCKS: [Mutex<()>; 61] = [const { Mutex::new(()) }; 61];
    let _held =
        LOCKS[place.addr() / 8 % LOCKS.len()].lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: every update of this address holds the same lock.
    unsafe { place.replace(update(place.read())) }
}
