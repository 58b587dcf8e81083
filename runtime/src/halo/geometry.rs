//! Boxes of integer cells.

use crate::DeviceCopy;
use std::{array::from_fn, fmt};

/// The cells from `lo` to `hi` inclusive, as `[x, y, z]`. It is empty if `hi` is below `lo` on an axis.
///
/// ```
/// let slab = offload::halo::Box3 { lo: [-2, 0, 0], hi: [1, 7, 0] };
/// assert_eq!(slab.to_string(), "[-2, 0, 0]..=[1, 7, 0]");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, DeviceCopy)]
pub struct Box3 {
    /// The lowest cell.
    pub lo: [i64; 3],
    /// The highest cell.
    pub hi: [i64; 3],
}

impl Box3 {
    /// The box with so many cells along each axis, from the origin.
    ///
    /// ```
    /// assert_eq!(offload::halo::Box3::of_size([4, 2, 1]).hi, [3, 1, 0]);
    /// ```
    pub fn of_size(size: [usize; 3]) -> Self {
        Self { lo: [0; 3], hi: size.map(|cells| (-1i64).saturating_add_unsigned(cells as u64)) }
    }

    /// The number of cells along each axis.
    ///
    /// ```
    /// assert_eq!(offload::halo::Box3 { lo: [-1; 3], hi: [1, 0, -5] }.size(), [3, 2, 0]);
    /// ```
    pub fn size(self) -> [usize; 3] {
        from_fn(|axis| {
            self.hi[axis].saturating_sub(self.lo[axis]).saturating_add(1).max(0) as usize
        })
    }

    /// Whether the cell lies in it.
    ///
    /// ```
    /// assert!(!offload::halo::Box3::of_size([4; 3]).contains([0, 4, 0]));
    /// ```
    pub fn contains(self, cell: [i64; 3]) -> bool {
        (0..3).all(|axis| (self.lo[axis]..=self.hi[axis]).contains(&cell[axis]))
    }

    /// Its cells in storage order, with x fastest.
    ///
    /// ```
    /// let mut cells = offload::halo::Box3::of_size([2, 2, 1]).cells();
    /// assert_eq!(cells.nth(2), Some([0, 1, 0]));
    /// ```
    pub fn cells(self) -> impl Iterator<Item = [i64; 3]> {
        self.every(1)
    }

    /// Cuts it into cubes of this side, from the low corner and with x fastest. The last along each
    /// axis may be shorter.
    ///
    /// ```
    /// let boxes: Vec<_> = offload::halo::Box3::of_size([20, 8, 8]).split(8).collect();
    /// assert_eq!((boxes.len(), boxes[2].size()), (3, [4, 8, 8]));
    /// ```
    ///
    /// # Panics
    ///
    /// If `side` is zero.
    pub fn split(self, side: usize) -> impl Iterator<Item = Self> {
        assert!(side > 0, "offload: the side of a box must be at least 1");
        let last = move |first: i64| first.saturating_add_unsigned(side as u64 - 1);
        self.every(side).map(move |lo| Self { lo, hi: lo.map(last) }.intersection(self))
    }

    fn every(self, step: usize) -> impl Iterator<Item = [i64; 3]> {
        let along = move |axis: usize| (self.lo[axis]..=self.hi[axis]).step_by(step);
        along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])))
    }

    /// The number of cells, or `usize::MAX` if there are more.
    pub(super) fn len(self) -> usize {
        self.size().into_iter().fold(1, usize::saturating_mul)
    }

    pub(super) fn is_empty(self) -> bool {
        (0..3).any(|axis| self.hi[axis] < self.lo[axis])
    }

    pub(super) fn grown(self, layers: [usize; 3]) -> Self {
        Self {
            lo: from_fn(|axis| self.lo[axis].saturating_sub_unsigned(layers[axis] as u64)),
            hi: from_fn(|axis| self.hi[axis].saturating_add_unsigned(layers[axis] as u64)),
        }
    }

    pub(super) fn shifted(self, by: [i64; 3]) -> Self {
        let shift = |cell: [i64; 3]| from_fn(|axis| cell[axis] + by[axis]);
        Self { lo: shift(self.lo), hi: shift(self.hi) }
    }

    pub(super) fn intersection(self, other: Self) -> Self {
        Self {
            lo: from_fn(|axis| self.lo[axis].max(other.lo[axis])),
            hi: from_fn(|axis| self.hi[axis].min(other.hi[axis])),
        }
    }

    pub(super) fn meets(self, other: Self) -> bool {
        !self.intersection(other).is_empty()
    }

    /// The least box that holds both.
    pub(super) fn hull(self, other: Self) -> Self {
        Self {
            lo: from_fn(|axis| self.lo[axis].min(other.lo[axis])),
            hi: from_fn(|axis| self.hi[axis].max(other.hi[axis])),
        }
    }
}

impl fmt::Display for Box3 {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:?}..={:?}", self.lo, self.hi)
    }
}
