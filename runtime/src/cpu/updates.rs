//! Appends and atomics on all cores.

use std::{
    mem::transmute_copy,
    ops::AddAssign,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed},
    },
};

/// Adds `value` to an element, and returns what that held before.
///
/// In a loop whose `atomic` clause names the array, the two steps are one.
///
/// ```
/// #[offload::offload(atomic(taken))]
/// fn number(tickets: &mut [u32], taken: &mut [u32]) {
///     for i in 0..tickets.len() {
///         tickets[i] = offload::fetch_add(&mut taken[i % 2], 1);
///     }
/// }
///
/// let (mut tickets, mut taken) = ([0; 6], [0; 2]);
/// number(&mut tickets, &mut taken);
/// assert_eq!((tickets.iter().sum::<u32>(), taken), (6, [3, 3]));
/// ```
#[inline]
pub fn fetch_add<T: Copy + AddAssign>(element: &mut T, value: T) -> T {
    let old = *element;
    *element += value;
    old
}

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
