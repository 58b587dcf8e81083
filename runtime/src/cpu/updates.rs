//! Reductions, appends and atomics on all cores.

use crate::{
    capture::value_ty,
    combine::{combine, joined, restart},
    probe::Reducible,
};
use offload_kernels_gen::ir::Reduce;
use std::{
    any::Any,
    mem::{MaybeUninit, transmute_copy},
    ops::AddAssign,
    ptr, slice,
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

/// What one part's share of a reduction starts from.
///
/// # Safety
///
/// `total` must be live, and nothing may write it meanwhile.
#[inline(never)]
pub unsafe fn start_partial<T: Reducible>(total: *const T, op: Reduce) -> T {
    // SAFETY: the caller's promise, and the linker has seen that `T` holds only numbers.
    unsafe {
        let mut partial = total.read();
        restart(op, &value_ty::<T>(), (&raw mut partial).cast());
        partial
    }
}

/// The bytes of a part's finished share, on the heap unless they are few.
///
/// Unoptimised code takes stack for each move of a value, and a share can be an array of 256 KiB.
pub struct Partial {
    few: [MaybeUninit<u8>; 64],
    many: Box<[MaybeUninit<u8>]>,
}

impl Partial {
    #[inline(always)]
    fn of<T>(share: &T) -> Self {
        let mut few = [MaybeUninit::uninit(); _];
        // SAFETY: any value can be read as bytes that may be uninitialised.
        let bytes = unsafe { slice::from_raw_parts(ptr::from_ref(share).cast(), size_of::<T>()) };
        let Some(room) = few.get_mut(..bytes.len()) else {
            return Self { few, many: bytes.into() };
        };
        room.copy_from_slice(bytes);
        Self { few, many: Box::default() }
    }
}

/// Combines one part's share into the total.
///
/// # Safety
///
/// `total` must be live, and the caller's to write. `partial` must have been made from a `T`.
#[inline(never)]
pub unsafe fn add_partial<T: Reducible>(total: *const T, op: Reduce, partial: Partial) {
    let bytes = if partial.many.is_empty() { &partial.few[..] } else { &partial.many };
    // SAFETY: the caller's promise, and `combine` needs no alignment.
    unsafe { combine(op, &value_ty::<T>(), total.cast_mut().cast(), bytes.as_ptr().cast()) }
}

/// Further shares of a floating-point sum or extreme, so that one update need not wait for the last.
pub struct Spare([f32; Spare::LANES], [f64; Spare::LANES]);

impl Spare {
    /// The number of shares.
    pub const LANES: usize = 8;

    /// Each starts as the part's own share does.
    #[inline(always)]
    pub fn like(partial: &impl Any) -> Self {
        let any: &dyn Any = partial;
        Self([*any.downcast_ref().unwrap_or(&0.0); _], [*any.downcast_ref().unwrap_or(&0.0); _])
    }

    /// Whether a reduction is of a float, and `items` surely has one for each lane.
    #[inline(always)]
    pub fn suits(partial: &impl Any, items: &impl Iterator) -> bool {
        let any: &dyn Any = partial;
        (any.is::<f32>() || any.is::<f64>()) && items.size_hint().0 >= Self::LANES
    }

    /// Exchanges a part's share for that of a lane.
    #[inline(always)]
    pub fn exchange(&mut self, partial: &mut impl Any, lane: usize) {
        let partial: &mut dyn Any = partial;
        if let Some(partial) = partial.downcast_mut() {
            (*partial, self.0[lane]) = (self.0[lane], *partial);
        } else if let Some(partial) = partial.downcast_mut() {
            (*partial, self.1[lane]) = (self.1[lane], *partial);
        }
    }

    /// The whole of a part's share.
    #[inline(always)]
    pub fn added_to(self, partial: &mut impl Any, op: Reduce) -> Partial {
        let any: &mut dyn Any = partial;
        if let Some(partial) = any.downcast_mut() {
            *partial = self.0.into_iter().fold(*partial, |all, lane| joined(op, all, lane));
        } else if let Some(partial) = any.downcast_mut() {
            *partial = self.1.into_iter().fold(*partial, |all, lane| joined(op, all, lane));
        }
        Partial::of(partial)
    }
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
