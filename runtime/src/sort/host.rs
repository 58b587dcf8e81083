//! Sorting on `cpu` and `serial`: a radix sort of pairs, in which each core moves its own part.

use super::SortKey;
use crate::{capture::HostArray, cpu::in_parallel};
use std::{cell::Cell, marker::PhantomData, ops::Range};

/// Fewer pairs than this are sorted by comparing them.
const FEW_PAIRS: usize = 256;
/// The fewest pairs that are worth another core.
const PART_PAIRS: usize = 1 << 14;

/// An array of one axis.
pub(super) struct Column<'a, T>(&'a HostArray, PhantomData<T>);

impl<'a, T: Copy> Column<'a, T> {
    /// # Safety
    ///
    /// The array must be live and fresh on the host, and its elements must be of the type `T`.
    pub(super) unsafe fn new(array: &'a HostArray) -> Self {
        Self(array, PhantomData)
    }

    fn at(&self, index: usize) -> *mut T {
        assert!(index < self.0.shape[0]);
        self.0.base.cast::<T>().wrapping_offset(index as isize * self.0.strides[0])
    }

    pub(super) fn get(&self, index: usize) -> T {
        // SAFETY: the promise made to `new`, and the index is in range.
        unsafe { self.at(index).read() }
    }

    /// # Safety
    ///
    /// The array must be the caller's to write, and no other thread may use this element.
    pub(super) unsafe fn set(&self, index: usize, value: T) {
        // SAFETY: the caller's promise.
        unsafe { self.at(index).write(value) }
    }
}

/// A cut of some positions into parts, one for each core.
#[derive(Clone, Copy)]
pub(super) struct Parts {
    len: usize,
    count: usize,
}

impl Parts {
    pub(super) fn new(len: usize, is_parallel: bool) -> Self {
        let wanted = if is_parallel { len / PART_PAIRS } else { 1 };
        Self {
            len,
            count: if wanted < 2 { 1 } else { wanted.min(rayon_core::current_num_threads()) },
        }
    }

    /// Calls `run` with the number and the positions of each part, on several threads at once. So it
    /// must write nothing that another part uses.
    fn each(self, run: impl Fn(usize, Range<usize>)) {
        let first = |part: usize| (part * self.len.div_ceil(self.count)).min(self.len);
        in_parallel(self.count, &|part| run(part, first(part)..first(part + 1)));
    }

    /// The items that `item` makes of the positions.
    pub(super) fn collect<T: Copy>(self, item: impl Fn(usize) -> T) -> Vec<T> {
        let mut all = Vec::<T>::with_capacity(self.len);
        let first = all.as_mut_ptr();
        // SAFETY: each position is within the capacity, and in one part.
        self.each(|_, own| own.for_each(|at| unsafe { first.add(at).write(item(at)) }));
        // SAFETY: the parts cover all positions.
        unsafe { all.set_len(self.len) };
        all
    }

    /// Sorts the pairs that `read` gives, and then calls `write` once for each position.
    pub(super) fn sort<K: SortKey, V: Copy>(
        self,
        read: impl Fn(usize) -> (K, V),
        write: impl Fn(usize, (K, V)),
    ) {
        let mut pairs = self.collect(read);
        if self.len < FEW_PAIRS {
            pairs.sort_by_key(|pair| pair.0.rank());
        } else {
            let (mut spare, differing) = (Vec::new(), self.differing_bits(&pairs));
            for shift in (0..64).step_by(8).filter(|shift| (differing >> shift) as u8 != 0) {
                self.sweep(&pairs, &mut spare, |pair| (pair.0.rank() >> shift) as u8);
                std::mem::swap(&mut pairs, &mut spare);
            }
        }
        self.each(|_, own| own.for_each(|at| write(at, pairs[at])));
    }

    fn differing_bits<K: SortKey, V>(self, pairs: &[(K, V)]) -> u64 {
        let (all, first) = (vec![Cell::new(0); self.count], pairs[0].0.rank());
        self.each(|part, own| {
            all[part].set(pairs[own].iter().fold(0, |bits, it| bits | (it.0.rank() ^ first)))
        });
        all.iter().fold(0, |bits, it| bits | it.get())
    }

    /// Fills `to` with `from` in the order of a digit, and else in the order that it has.
    fn sweep<T: Copy>(self, from: &[T], to: &mut Vec<T>, digit: impl Fn(&T) -> u8) {
        // For each part and digit, first how many it has, and then the place of the first.
        let mut places = vec![Cell::new([0; 256]); self.count];
        self.each(|part, own| {
            let mut counts = [0usize; 256];
            from[own].iter().for_each(|item| counts[usize::from(digit(item))] += 1);
            places[part].set(counts);
        });
        let mut next = 0;
        for digit in 0..256 {
            for part in &mut places {
                next += std::mem::replace(&mut part.get_mut()[digit], next);
            }
        }
        to.clear();
        to.reserve_exact(self.len);
        let first = to.as_mut_ptr();
        self.each(|part, own| {
            let mut places = places[part].get();
            for item in &from[own] {
                let place = &mut places[usize::from(digit(item))];
                // SAFETY: the counts give each item a place of its own below the length.
                unsafe { first.add(*place).write(*item) };
                *place += 1;
            }
        });
        // SAFETY: every place has been written.
        unsafe { to.set_len(self.len) };
    }
}
