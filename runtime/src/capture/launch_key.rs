//! The captures of a launch in as few words as tell it from an earlier one.

use super::{Collector, HostArray, Leaf, copy_frozen};
use std::mem::MaybeUninit;

/// More than the parameters of a kernel take.
const MAX_WORDS: usize = 640;

/// A list of words on the stack. Once it is given too many, it has lost them all.
struct Words {
    len: usize,
    words: [MaybeUninit<u64>; MAX_WORDS],
}

impl Words {
    const LOST: usize = MAX_WORDS + 1;

    /// Room for `count` more, which the caller must fill.
    #[inline(always)]
    fn grow(&mut self, count: usize) -> Option<&mut [MaybeUninit<u64>]> {
        let first = self.len;
        self.len += count;
        // SAFETY: the range has just been found to be within the array.
        (self.len <= MAX_WORDS).then(|| unsafe { self.words.get_unchecked_mut(first..self.len) })
    }

    #[inline(always)]
    fn get(&self) -> Option<&[u64]> {
        // SAFETY: each caller of `grow` has filled what it was given.
        self.words.get(..self.len).map(|words| unsafe { words.assume_init_ref() })
    }
}

/// What the short way of a launch looks at. Fields have no key.
pub struct LaunchKey {
    key: Words,
    values: Words,
    entries: Vec<u64>,
    is_in_table: bool,
}

/// The words of a key.
#[derive(Clone, Copy)]
pub(crate) struct KeyWords<'a> {
    /// The types, and where the arrays lie.
    pub key: &'a [u64],
    /// The bytes of the values and fixed arrays, each in whole words.
    pub values: &'a [u64],
    /// All that the entries of tables hold.
    pub entries: &'a [u64],
}

impl LaunchKey {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        let empty = || Words { len: 0, words: [const { MaybeUninit::uninit() }; _] };
        Self { key: empty(), values: empty(), entries: Vec::new(), is_in_table: false }
    }

    /// Adds to the key.
    #[inline(always)]
    pub(crate) fn note<const N: usize>(&mut self, words: [u64; N]) {
        if self.is_in_table {
            self.entries.extend(words);
        } else if let Some(room) = self.key.grow(N) {
            room.write_copy_of_slice(&words);
        }
    }

    /// Its words, if the captures have a key.
    #[inline(always)]
    pub(crate) fn words(&self) -> Option<KeyWords<'_>> {
        Some(KeyWords { key: self.key.get()?, values: self.values.get()?, entries: &self.entries })
    }

    /// # Safety
    ///
    /// The bytes must be live.
    #[inline(always)]
    unsafe fn copy(&mut self, from: *const u8, bytes: usize) {
        if self.is_in_table {
            let first = self.entries.len();
            self.entries.resize(first + bytes.div_ceil(8), 0);
            // SAFETY: the caller's promise, and there is room for them.
            unsafe { copy_frozen(from, self.entries[first..].as_mut_ptr().cast(), bytes) }
        } else if let Some(room @ [.., _]) = self.values.grow(bytes.div_ceil(8)) {
            room[room.len() - 1].write(0);
            // SAFETY: the caller's promise, and there is room for them.
            unsafe { copy_frozen(from, room.as_mut_ptr().cast(), bytes) }
        }
    }

    #[inline(always)]
    fn array(&mut self, &HostArray { base, rank, shape, strides, .. }: &HostArray) {
        if self.is_in_table {
            self.entries.push(base.addr() as u64);
            (0..rank)
                .for_each(|axis| self.entries.extend([shape[axis] as u64, strides[axis] as u64]));
        } else if let Some([address, dimensions, axes @ ..]) = self.key.grow(2 + 2 * rank) {
            address.write(base.addr() as u64);
            dimensions.write(rank as u64);
            for axis in 0..rank {
                axes[axis].write(shape[axis] as u64);
                axes[rank + axis].write(strides[axis] as u64);
            }
        }
    }
}

impl Collector for LaunchKey {
    #[inline(always)]
    unsafe fn value<T>(&mut self, value: *const T) {
        // SAFETY: the caller's promise.
        unsafe { self.copy(value.cast(), size_of::<T>()) }
    }

    #[inline(always)]
    unsafe fn leaf(&mut self, leaf: Leaf) {
        match leaf {
            Leaf::Array(array) if array.field.is_null() => self.array(&array),
            // Its address decides whether it is present.
            Leaf::Fixed(array) => {
                self.note([array.base.addr() as u64]);
                // SAFETY: the caller's promise.
                unsafe { self.copy(array.base, array.shape[0] * array.element_size) }
            }
            _ => self.key.len = Words::LOST,
        }
    }

    #[inline(always)]
    fn table(&mut self, len: usize, collect: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.is_in_table, true);
        self.entries.reserve(3 * len);
        self.note([len as u64]);
        collect(self);
        self.is_in_table = outer;
    }

    #[inline(always)]
    fn read_only(&mut self, collect: impl FnOnce(&mut Self)) {
        collect(self);
    }
}
