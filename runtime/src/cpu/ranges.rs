//! Ranges as loops with one counter, which the optimiser can vectorise even if they are inclusive.

use crate::clauses::Integer;
use std::ops::{Range, RangeInclusive};

/// A range of integers.
pub trait Bounds {
    /// The type of the integers.
    type Item: Integer;

    /// The first, and the last unless there is none.
    fn ends(self) -> (Self::Item, Option<Self::Item>);
}

impl<T: Integer> Bounds for Range<T> {
    type Item = T;

    #[inline(always)]
    fn ends(self) -> (T, Option<T>) {
        (self.start, (self.start < self.end).then(|| self.end - T::one()))
    }
}

impl<T: Integer> Bounds for RangeInclusive<T> {
    type Item = T;

    #[inline(always)]
    fn ends(self) -> (T, Option<T>) {
        let (start, end) = self.into_inner();
        (start, (start <= end).then_some(end))
    }
}

/// So many integers from `next` on.
pub struct Counted<T> {
    pub(super) next: T,
    pub(super) left: u64,
}

/// The integers of `range`.
#[inline(always)]
pub fn counted<B: Bounds>(range: B) -> Counted<B::Item> {
    let (next, last) = range.ends();
    let left = last.map_or(0, |last| ((wide(last) - wide(next)) as u64).saturating_add(1));
    Counted { next, left }
}

#[inline(always)]
fn wide(value: impl Integer) -> i128 {
    value.to_i128().unwrap_or_default()
}

impl<T: Integer> Counted<T> {
    /// Those that are less than `limit`, or equal to it unless `strictly`.
    #[inline(always)]
    pub fn below(self, limit: T, strictly: bool) -> Self {
        let room = wide(limit) - wide(self.next) + i128::from(!strictly);
        Self { left: room.clamp(0, self.left.into()) as u64, ..self }
    }

    /// Those that are greater than `limit`, or equal to it unless `strictly`.
    #[inline(always)]
    pub fn above(self, limit: T, strictly: bool) -> Self {
        let skipped = wide(limit) - wide(self.next) + i128::from(strictly);
        self.without_first(skipped.clamp(0, self.left.into()) as u64)
    }

    #[inline(always)]
    fn without_first(&self, skipped: u64) -> Self {
        let next = T::from(wide(self.next) + i128::from(skipped)).unwrap_or(self.next);
        Self { next, left: self.left.saturating_sub(skipped) }
    }

    /// From the same start, so many times as many.
    #[inline(always)]
    pub(super) fn times(self, factor: usize) -> Self {
        Self { left: self.left.wrapping_mul(factor as u64), ..self }
    }

    /// One of `shares` runs of about equal length.
    #[inline(always)]
    pub(super) fn share(self, share: usize, shares: usize) -> Self {
        if shares == 1 {
            return self;
        }
        let each = self.left.div_ceil(shares as u64);
        let rest = self.without_first(each * share as u64);
        Self { left: each.min(rest.left), ..rest }
    }
}

impl<T: Integer> Iterator for Counted<T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        self.left = self.left.checked_sub(1)?;
        let item = self.next;
        self.next = item.wrapping_add(&T::one());
        Some(item)
    }

    #[inline(always)]
    fn nth(&mut self, skipped: usize) -> Option<T> {
        *self = self.without_first(skipped as u64);
        self.next()
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left as usize, None)
    }
}
