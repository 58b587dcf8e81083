//! The shares of a reduction on all cores. Floats are grouped as on every device: see [`Grouping`].
//!
//! A part gathers its terms in batches, and combines each batch in pairs. What it hands back are whole
//! branches of the one tree, so the result does not depend on where the parts are cut.
//!
//! A debug build would optimise no copy of the methods of [`Terms`], so it is spared those.
//!
//! [`Grouping`]: offload_kernels_gen::schedule::Grouping

use super::{
    Part,
    shares::{Byte, Reducible, bytes_of, bytes_of_mut},
};
use crate::combine::{BATCH, Combiner};
use offload_kernels_gen::{
    ir::Reduce,
    types::{Scalar, Ty},
};
use std::{any::TypeId, mem::transmute_copy, ptr, slice};

const MAX_BATCHED_BYTES: usize = 64;

/// Where the terms of a loop's reductions begin and end.
#[derive(Clone, Copy)]
pub(crate) struct TermLayout {
    /// The parallel `for`, from 0, of which `run` iterations make a term. Any deeper one means the innermost.
    pub level: u8,
    pub run: u32,
    /// How many of those iterations one of the outermost loop has, and one of the second.
    pub in_first: u64,
    pub in_second: u64,
}

/// Neighbouring branches of the tree, from left to right.
#[derive(Default)]
pub struct Partial {
    /// The number of the term after the last.
    end: u64,
    heights: Vec<u32>,
    values: Vec<Byte>,
    /// Whether its one value has started from the variable's, which it then replaces.
    replaces: bool,
}

impl Partial {
    /// The variable's new value.
    pub(super) fn replacing<T>(value: &T) -> Self {
        Self { end: 1, heights: vec![0], values: bytes_of(value).to_vec(), replaces: true }
    }

    /// Adds a branch at the right, and joins each pair that this completes.
    fn push(&mut self, combiner: &Combiner, mut height: u32, value: &[Byte]) {
        self.values.extend_from_slice(value);
        self.end += 1 << height;
        while self.end >> height & 1 == 0 && self.heights.pop_if(|left| *left == height).is_some() {
            self.join_last(combiner, value.len());
            height += 1;
        }
        self.heights.push(height);
    }

    fn join_last(&mut self, combiner: &Combiner, size: usize) {
        let right = self.values.len() - size;
        let (rest, last) = self.values.split_at_mut(right);
        // SAFETY: both are values of the reduction's type.
        unsafe { combiner.combine(rest[right - size..].as_mut_ptr().cast(), last.as_ptr().cast()) };
        self.values.truncate(right);
    }
}

/// Combines the shares of all parts, in the serial order, into the variable.
///
/// # Safety
///
/// `total` must be live, and the caller's to write. The shares must have been made from a `T`.
#[inline(never)]
pub unsafe fn add_partials<T: Reducible + ?Sized>(
    total: *const T,
    op: Reduce,
    parts: Vec<Partial>,
) {
    // SAFETY: the caller's promise, and only a combination of values is written.
    unsafe { add_to_bytes(&(*total).ty(), (*total.cast_mut()).bytes_mut(), op, parts) }
}

/// The rest of [`add_partials`], which is the same for all types.
///
/// # Safety
///
/// `total` and the shares must be values of the type `ty`.
unsafe fn add_to_bytes(ty: &Ty, total: &mut [Byte], op: Reduce, parts: Vec<Partial>) {
    let (combiner, size, mut all) = (Combiner::new(op, ty), total.len(), Partial::default());
    for part in parts {
        all.replaces = part.replaces;
        let branches = part.heights.iter().zip(part.values.chunks(size.max(1)));
        branches.for_each(|(&height, value)| all.push(&combiner, height, value));
    }
    (1..all.heights.len()).for_each(|_| all.join_last(&combiner, size));
    let (total, value) = (total.as_mut_ptr().cast::<u8>(), all.values.as_ptr().cast());
    // SAFETY: the caller's promise, and one value is left if there was any.
    unsafe {
        match all.heights.is_empty() {
            true => {}
            false if all.replaces => total.copy_from(value, size),
            false => combiner.combine(total, value),
        }
    }
}

/// What one part's share of a reduction starts from.
///
/// # Safety
///
/// `terms` must be those of the reduction into `total`, which must be live.
#[inline(never)]
pub unsafe fn start_partial<T: Reducible + ?Sized>(
    total: *const T,
    _: Reduce,
    terms: &Terms,
) -> T::Share {
    // SAFETY: the caller's promise.
    unsafe { (*total).share(&terms.start) }
}

/// The terms of one part.
///
/// # Safety
///
/// `total` must be live, and nothing may write it meanwhile.
#[inline(never)]
pub unsafe fn terms_of<T: Reducible + ?Sized, I>(
    total: *const T,
    op: Reduce,
    part: &Part<I>,
) -> Terms {
    // SAFETY: the caller's promise.
    let total = unsafe { &*total };
    let Part { terms, first_term, is_alone, .. } = *part;
    // SAFETY: the type, the bytes and the elements are all those of a `T`.
    unsafe {
        new_terms((&total.ty(), total.bytes(), T::elements), op, (terms, first_term, is_alone))
    }
}

/// The rest of [`terms_of`], which is the same for all types.
///
/// # Safety
///
/// `total` must be a value of the type `ty`.
unsafe fn new_terms(
    (ty, total, elements): (&Ty, &[Byte], FindElements),
    op: Reduce,
    (terms, first_term, is_alone): (Option<TermLayout>, u64, bool),
) -> Terms {
    let (combiner, is_float) = (Combiner::new(op, ty), ty.scalar().is_some_and(Scalar::is_float));
    let layout = terms.filter(|_| combiner.is_ordered());
    // A lone part goes on from the variable, so that it overflows just where the serial loop does.
    let replaces = is_alone && layout.is_none() && !is_float;
    let mut start = total.to_vec();
    let size = start.len();
    if !replaces {
        // SAFETY: the caller's promise.
        unsafe { combiner.restart(start.as_mut_ptr().cast()) };
    }
    let (level, run) = layout.map_or((u8::MAX, 1), |it| (it.level, it.run));
    let room = if size <= MAX_BATCHED_BYTES { BATCH } else { 1 };
    let end = layout.map_or(0, |_| first_term / u64::from(run));
    let (has_batches, offset) = (layout.is_some() || is_float, (end % room as u64) as usize);
    Terms {
        elements,
        combiner,
        start,
        batch: Vec::with_capacity(if has_batches { room * size } else { 0 }),
        room,
        first: offset,
        next: offset,
        is_ordered: layout.is_some(),
        level,
        run,
        left_in_run: 0,
        is_open: layout.is_none(),
        done: Partial { end, replaces, ..Partial::default() },
    }
}

#[cfg_attr(debug_assertions, inline)]
#[cfg_attr(not(debug_assertions), inline(always))]
fn is_float<T>() -> bool {
    [TypeId::of::<f32>(), TypeId::of::<f64>()].contains(&typeid::of::<T>())
}

/// Whether a `T` surely holds no float. The optimiser then drops all that has to do with terms.
#[cfg_attr(debug_assertions, inline)]
#[cfg_attr(not(debug_assertions), inline(always))]
fn is_integer<T>() -> bool {
    macro_rules! is_any {
        ($($integer:ty)*) => { $(typeid::of::<T>() == TypeId::of::<$integer>())||* };
    }
    is_any!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize)
}

/// Finds the numbers of a share that owns them.
type FindElements = unsafe fn(*mut ()) -> *mut [Byte];

/// Gathers the terms of one part. The share that the body updates holds the current one.
///
/// Each of its methods must be given that share, whose type is the one that it was made for.
pub struct Terms {
    elements: FindElements,
    combiner: Combiner,
    /// What a term starts from.
    start: Vec<Byte>,
    /// Only its capacity is used: `room` slots, of which those from `first` up to `next` are filled.
    /// A term's slot is its number modulo `room`, so that aligned slots make a branch.
    batch: Vec<Byte>,
    room: usize,
    first: usize,
    next: usize,
    is_ordered: bool,
    level: u8,
    run: u32,
    left_in_run: u32,
    /// Whether the share holds a term.
    is_open: bool,
    done: Partial,
}

/// Slots for the terms of neighbouring iterations. It lives in registers, so that their loop vectorises.
#[derive(Clone, Copy)]
pub struct Slots {
    first: *mut Byte,
    /// What a term starts from, if it is a float.
    start: [u8; 8],
}

impl Terms {
    /// The numbers of the share, whose type generic code may have no bound for.
    #[inline(always)]
    unsafe fn bytes<'a, T>(&self, share: &'a mut T) -> &'a mut [Byte] {
        // SAFETY: it is the share that this was made for, and only an array's owns anything.
        unsafe {
            if std::mem::needs_drop::<T>() {
                &mut *(self.elements)(ptr::from_mut(share).cast())
            } else {
                bytes_of_mut(share)
            }
        }
    }

    /// Moves the filled slots into the tree, each time the longest run that is a whole branch.
    #[inline(never)]
    fn flush(&mut self) {
        let size = self.start.len();
        while self.first < self.next {
            let height = (self.next - self.first).ilog2().min(self.first.trailing_zeros());
            // SAFETY: these slots are filled, and the first then holds their branch.
            unsafe {
                let first = self.batch.as_mut_ptr().add(self.first * size);
                self.combiner.combine_pairs(first.cast(), size, 1 << height);
                self.done.push(&self.combiner, height, slice::from_raw_parts(first, size));
            }
            self.first += 1 << height;
        }
        (self.first, self.next) = (self.next % self.room, self.next % self.room);
    }

    /// Notes that `count` more slots are filled.
    #[inline(always)]
    fn fill(&mut self, count: usize) {
        self.next += count;
        if self.next == self.room {
            self.flush();
        }
    }

    /// Takes the term that the share holds, if it holds one, and starts the share afresh.
    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn close<T>(&mut self, share: &mut T) {
        if std::mem::replace(&mut self.is_open, !self.is_ordered) {
            // SAFETY: a slot is free, as a full batch is flushed, and the caller promises the type.
            unsafe {
                let share = self.bytes(share);
                let slot = self.batch.as_mut_ptr().add(self.next * share.len());
                slot.copy_from_nonoverlapping(share.as_ptr(), share.len());
                share.as_mut_ptr().copy_from_nonoverlapping(self.start.as_ptr(), share.len());
            }
            self.fill(1);
        }
    }

    /// Says that an iteration of the parallel loop at `level` begins.
    ///
    /// # Safety
    ///
    /// `share` must be the one that it was made for.
    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn begin<T>(&mut self, share: &mut T, level: u8, is_innermost: bool) {
        if is_integer::<T>()
            || !self.is_ordered
            || !(level == self.level || is_innermost && level < self.level)
        {
            return;
        }
        if self.left_in_run == 0 {
            // SAFETY: the caller's promise.
            unsafe { self.close(share) };
            (self.is_open, self.left_in_run) = (true, self.run);
        }
        self.left_in_run -= 1;
    }

    /// Whether the share is a float whose terms can fill slots side by side, in the innermost loop at `level`.
    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_slots<T>(&self, _share: &T, level: u8) -> bool {
        is_float::<T>() && self.level >= level && self.run == 1
    }

    /// Whether it keeps the other reductions of its loop from filling slots.
    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn hinders<T>(&self, share: &T, level: u8) -> bool {
        is_float::<T>() && !self.has_slots(share, level)
    }

    /// The free slots, to whose number it cuts `wanted`. A share that is no float ignores them.
    ///
    /// # Safety
    ///
    /// As for [`begin`](Self::begin), and it must not [hinder](Self::hinders). A part that
    /// fills slots must do so for all its iterations.
    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn slots<T>(&mut self, _share: &T, wanted: &mut usize) -> Slots {
        let mut slots = Slots { first: ptr::null_mut(), start: [0; 8] };
        if is_float::<T>() {
            // SAFETY: the caller's promise, a float has at most 8 bytes, and `next` is within the batch.
            unsafe {
                slots.start.as_mut_ptr().copy_from(self.start.as_ptr().cast(), size_of::<T>());
                slots.first = self.batch.as_mut_ptr().add(self.next * size_of::<T>());
            }
            *wanted = (*wanted).min(self.room - self.next);
        }
        slots
    }

    /// Begins an iteration that fills a slot.
    ///
    /// # Safety
    ///
    /// As for [`slots`](Self::slots), which has given them.
    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn enter<T>(&mut self, share: &mut T, slots: Slots, level: u8) {
        // SAFETY: the caller's promise.
        unsafe {
            if is_float::<T>() {
                ptr::write(share, transmute_copy(&slots.start))
            } else {
                self.begin(share, level, true)
            }
        }
    }

    /// Ends it, and leaves the share as it starts.
    ///
    /// # Safety
    ///
    /// As for [`enter`](Self::enter), and the slot must be one of those that are free.
    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn leave<T>(share: &mut T, slots: Slots, slot: usize) {
        if is_float::<T>() {
            // SAFETY: the caller's promise.
            unsafe {
                slots
                    .first
                    .cast::<T>()
                    .add(slot)
                    .write_unaligned(ptr::replace(share, transmute_copy(&slots.start)))
            }
        }
    }

    /// Says that so many iterations have filled their slots.
    ///
    /// # Safety
    ///
    /// They must have.
    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn filled<T>(&mut self, _share: &T, count: usize) {
        if is_float::<T>() {
            self.fill(count);
        }
    }

    /// The whole of a part's share.
    ///
    /// # Safety
    ///
    /// As for [`begin`](Self::begin).
    #[cfg_attr(debug_assertions, inline)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn finish<T>(mut self, share: &mut T) -> Partial {
        if is_integer::<T>() {
            // A copy, as a share whose address escapes would not stay in a register.
            // SAFETY: an integer can be copied.
            self.done.push(&self.combiner, 0, bytes_of(&unsafe { ptr::read(share) }));
        } else if self.is_ordered || is_float::<T>() {
            // SAFETY: the caller's promise.
            unsafe { self.close(share) };
            self.flush();
        } else {
            // SAFETY: the caller's promise.
            self.done.values.extend_from_slice(unsafe { self.bytes(share) });
            self.done.heights.push(0);
        }
        self.done
    }
}
