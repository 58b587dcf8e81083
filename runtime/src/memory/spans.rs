//! Items that are found by the host addresses that they span. Their spans may overlap.

use std::{mem, ops};

/// The place of an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot(u32);

struct Key {
    low: usize,
    high: usize,
    /// The greatest `high` of this key and all before it.
    reach: usize,
    slot: Slot,
}

pub(super) struct Spans<T> {
    /// Sorted by `low`.
    keys: Vec<Key>,
    /// Each with its `low`.
    items: Vec<Option<(usize, T)>>,
    vacant: Vec<Slot>,
}

impl<T> Default for Spans<T> {
    fn default() -> Self {
        Self { keys: Vec::new(), items: Vec::new(), vacant: Vec::new() }
    }
}

impl<T> Spans<T> {
    pub(super) fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Slot, &T)> {
        self.keys.iter().map(|key| (key.slot, &self[key.slot]))
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.items.iter_mut().flatten().map(|(_, item)| item)
    }

    /// The items that start before `before` and end after `after`.
    #[inline]
    fn spanning(&self, before: usize, after: usize) -> impl Iterator<Item = (Slot, &T)> {
        let keys = &self.keys[..self.keys.partition_point(|key| key.low < before)];
        let reaching = keys.iter().rev().take_while(move |key| key.reach > after);
        reaching.filter(move |key| key.high > after).map(|key| (key.slot, &self[key.slot]))
    }

    /// The items whose spans share an address with this one.
    #[inline]
    pub(super) fn meeting(&self, (low, high): (usize, usize)) -> impl Iterator<Item = (Slot, &T)> {
        self.spanning(high, low)
    }

    /// The items whose spans hold all of this one.
    #[inline]
    pub(super) fn around(&self, (low, high): (usize, usize)) -> impl Iterator<Item = (Slot, &T)> {
        self.spanning(low + 1, high - 1)
    }

    pub(super) fn insert(&mut self, (low, high): (usize, usize), item: T) -> Slot {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.items.push(None);
            Slot(self.items.len() as u32 - 1)
        });
        let at = self.keys.partition_point(|key| key.low <= low);
        self.keys.insert(at, Key { low, high, reach: 0, slot });
        self.update_reach(at);
        self.items[slot.0 as usize] = Some((low, item));
        slot
    }

    pub(super) fn remove(&mut self, slot: Slot) -> T {
        let (low, item) = self.items[slot.0 as usize].take().expect("a slot in use has an item");
        let first = self.keys.partition_point(|key| key.low < low);
        let at = first + self.keys[first..].iter().take_while(|key| key.slot != slot).count();
        self.keys.remove(at);
        self.update_reach(at);
        self.vacant.push(slot);
        item
    }

    /// Follows the coming or going of the key at `from`.
    fn update_reach(&mut self, from: usize) {
        let mut reach = self.keys[..from].last().map_or(0, |key| key.reach);
        for key in &mut self.keys[from..] {
            reach = reach.max(key.high);
            if mem::replace(&mut key.reach, reach) == reach {
                break;
            }
        }
    }
}

impl<T> ops::Index<Slot> for Spans<T> {
    type Output = T;

    #[inline]
    fn index(&self, slot: Slot) -> &T {
        &self.items[slot.0 as usize].as_ref().expect("a slot in use has an item").1
    }
}

impl<T> ops::IndexMut<Slot> for Spans<T> {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut T {
        &mut self.items[slot.0 as usize].as_mut().expect("a slot in use has an item").1
    }
}
