//! What iterations need to run side by side: batches of indices, and private arrays that lie interleaved.

use super::ranges::Counted;
use crate::clauses::Integer;
use std::ops::{Index, IndexMut};

/// The most iterations that run side by side.
const LANES: usize = 128;
/// The elements in a row. The padding keeps the rows out of one set of the cache.
const STRIDE: usize = LANES + 8;

/// A tile ends once it has this many iterations. Memory takes a few long runs of stores faster than many short ones.
const TILE: usize = 512;
/// It goes on up to here if few rows are left, as they would be such short runs.
const LAST_TILE: usize = 2 * TILE;

/// Neighbouring integers of a range.
#[derive(Clone, Copy)]
pub struct Batch<T> {
    first: T,
    len: usize,
    /// The lanes that come before it in its tile.
    before: usize,
}

/// Takes an integer for each lane from an iterator over a range, as far as it has any.
#[inline(always)]
pub fn next_batch<I: Iterator<Item: Integer>>(range: &mut I) -> Option<Batch<I::Item>> {
    let first = range.next()?;
    let more = range.size_hint().0.min(LANES - 1);
    if let Some(last) = more.checked_sub(1) {
        range.nth(last);
    }
    Some(Batch { first, len: 1 + more, before: 0 })
}

impl<T: Integer> Batch<T> {
    /// Each with its lane.
    #[inline(always)]
    pub fn each(&self) -> impl Iterator<Item = (usize, T)> + use<T> {
        let Self { first, len, before } = *self;
        Counted { next: first, left: len as u64 }
            .enumerate()
            .map(move |(lane, item)| (before + lane, item))
    }
}

/// A row, and neighbouring columns in it.
type RowBatch<R, C> = (R, Batch<<C as Iterator>::Item>);

/// Cuts two nested loops over ranges into tiles.
///
/// It holds neither head: as its address escapes, the optimiser would load what they capture again
/// after every store.
pub struct Tiles<R, C: Iterator> {
    /// The row that the last tile ended in, with the rest of its columns.
    open: Option<(R, C)>,
    tile: Vec<RowBatch<R, C>>,
}

impl<R, C: Iterator> Default for Tiles<R, C> {
    #[inline(always)]
    fn default() -> Self {
        Self { open: None, tile: Vec::with_capacity(64) }
    }
}

impl<R: Integer, C: Iterator<Item: Integer>> Tiles<R, C> {
    /// The batches of the next tile, each with its row.
    #[inline(always)]
    pub fn next_tile(
        &mut self,
        rows: &mut impl Iterator<Item = R>,
        columns_of: impl Fn(R) -> C,
    ) -> Option<&[RowBatch<R, C>]> {
        self.tile.clear();
        let (mut open, mut before) = (self.open.take(), 0);
        while before < TILE || before < LAST_TILE && rows.size_hint().0 <= self.tile.len() / 2 {
            if let Some((row, columns)) = &mut open
                && let Some(batch) = next_batch(columns)
            {
                self.tile.push((*row, Batch { before, ..batch }));
                before += batch.len;
            } else if let Some(row) = rows.next() {
                open = Some((row, columns_of(row)));
            } else {
                break;
            }
        }
        self.open = open;
        (before > 0).then_some(&self.tile)
    }
}

/// An empty vector with room for one variable of each lane in a batch or tile.
#[inline(always)]
pub fn room_for_lanes<T>() -> Vec<T> {
    Vec::with_capacity(LAST_TILE + LANES)
}

/// Stores the variable of a lane. Unlike a `push`, this vectorises.
///
/// # Safety
///
/// `first` must point to what [`room_for_lanes`] gave, and `lane` come from a batch.
#[inline(always)]
pub unsafe fn keep<T>(first: *mut T, lane: usize, value: T) {
    // SAFETY: a tile ends with the batch that fills it, so the lane is within the capacity.
    unsafe { first.add(lane).write(value) }
}

/// One private array for each lane, with the same element of all in one row.
pub struct Interleaved<T> {
    /// Only its capacity is used.
    rows: Vec<T>,
    lens: Vec<usize>,
    /// The greatest of `lens`.
    filled: usize,
}

/// The array of one lane, or those of all.
#[derive(Clone, Copy)]
pub struct Lane<T> {
    first: *mut T,
    len: *const usize,
}

impl<T> Default for Interleaved<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), lens: Vec::new(), filled: 0 }
    }
}

impl<T: Copy> Interleaved<T> {
    /// Forgets all lanes.
    #[inline(always)]
    pub fn clear(&mut self) {
        self.lens.clear();
        self.filled = 0;
    }

    /// Adds a lane for an array whose elements are all alike. If they are `constant`, so are those of
    /// the rest of the batch, and whole rows are filled at once.
    ///
    /// # Safety
    ///
    /// No subscript of the result may be out of range, and it is valid until the next call.
    #[inline(always)]
    pub unsafe fn add<I>(&mut self, array: &[T], batch: &Batch<I>, constant: bool) -> Lane<T> {
        let needed = array.len().saturating_mul(STRIDE);
        if needed > self.rows.capacity() {
            let mut larger = Vec::<T>::with_capacity(needed);
            // SAFETY: both have this capacity, and a copy of bytes needs none to be initialised.
            unsafe { larger.as_mut_ptr().copy_from(self.rows.as_ptr(), self.rows.capacity()) };
            self.rows = larger;
        }
        let lane = self.lens.len();
        assert!(lane < batch.len);
        let (first_row, end) = if constant { (self.filled, batch.len) } else { (0, lane + 1) };
        for row in first_row..array.len() {
            for at in lane..end {
                // SAFETY: a batch is no wider than a row, and the rows are allocated.
                unsafe { self.rows.as_mut_ptr().add(row * STRIDE + at).write(array[0]) };
            }
        }
        self.filled = self.filled.max(array.len());
        self.lens.push(array.len());
        // SAFETY: the lane has just been added, and the caller promises the rest.
        unsafe { self.as_mut_ptr().at(lane) }
    }

    /// All lanes, until the next `add`.
    #[inline(always)]
    pub fn as_mut_ptr(&mut self) -> Lane<T> {
        Lane { first: self.rows.as_mut_ptr(), len: self.lens.as_ptr() }
    }
}

#[allow(clippy::len_without_is_empty)]
impl<T> Lane<T> {
    /// The array of one lane.
    ///
    /// # Safety
    ///
    /// The lane must have been added, and no subscript of the result may be out of range.
    #[inline(always)]
    pub unsafe fn at(self, lane: usize) -> Self {
        Self { first: self.first.wrapping_add(lane), len: self.len.wrapping_add(lane) }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        // SAFETY: generated code uses only what `at` gives, which was promised that the lane exists.
        unsafe { *self.len }
    }
}

impl<T> Index<usize> for Lane<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, at: usize) -> &T {
        // SAFETY: `at` was promised that the subscript is in range.
        unsafe { &*self.first.add(at * STRIDE) }
    }
}

impl<T> IndexMut<usize> for Lane<T> {
    #[inline(always)]
    fn index_mut(&mut self, at: usize) -> &mut T {
        // SAFETY: as for `index`. It stands for one variable, which rustc has borrow-checked.
        unsafe { &mut *self.first.add(at * STRIDE) }
    }
}
