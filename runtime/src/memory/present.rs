//! The present table: the arrays that open data regions and lent fields name.
//!
//! It answers `present` clauses and keeps those arrays from being evicted. It says nothing of where
//! their values are, and it only compares host addresses.

use super::{
    layout::{self, Layout},
    spans::{Slot, Spans},
};
use crate::{capture::HostArray, site::Site};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Presence {
    Present,
    /// It shares memory with an entry, and none holds all of it.
    Partial,
    Absent,
}

struct Entry {
    host: HostArray,
    layout: Layout,
    name: &'static str,
    site: Site,
    references: usize,
}

#[derive(Default)]
pub(crate) struct PresentTable {
    entries: Spans<Entry>,
    /// Changes whenever an entry goes or comes.
    generation: u64,
}

impl PresentTable {
    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub(crate) fn generation(&self) -> u64 {
        self.generation
    }

    #[inline]
    fn holding(&self, array: &HostArray, span: (usize, usize)) -> Option<Slot> {
        let holds = |entry: &Entry| {
            entry.layout.is_dense()
                || layout::is_same_array(array, &entry.host)
                || entry.layout.locate(array).is_some()
        };
        self.entries.around(span).find(|(_, entry)| holds(entry)).map(|(slot, _)| slot)
    }

    fn overlapping(&self, array: &HostArray) -> Option<&Entry> {
        let mut entries = self.entries.meeting(layout::span(array)?).peekable();
        let layout = entries.peek().and_then(|_| Layout::new(array, &array.strides))?;
        entries.map(|(_, entry)| entry).find(|entry| entry.layout.meets(&layout))
    }

    /// An empty array is always present.
    #[inline]
    pub(crate) fn find(&self, array: &HostArray) -> Presence {
        if layout::span(array).is_none_or(|span| self.holding(array, span).is_some()) {
            Presence::Present
        } else if self.overlapping(array).is_some() {
            Presence::Partial
        } else {
            Presence::Absent
        }
    }

    /// Makes an array present until `leave` is given the result. An empty one needs no entry.
    pub(crate) fn enter(
        &mut self,
        array: &HostArray,
        name: &'static str,
        site: &Site,
    ) -> Option<Slot> {
        let span = layout::span(array)?;
        if let Some(slot) = self.holding(array, span) {
            self.entries[slot].references += 1;
            return Some(slot);
        }
        let layout = Layout::new(array, &array.strides)?;
        self.generation += 1;
        Some(
            self.entries
                .insert(span, Entry { host: *array, layout, name, site: *site, references: 1 }),
        )
    }

    pub(crate) fn leave(&mut self, slot: Slot) {
        self.entries[slot].references -= 1;
        if self.entries[slot].references == 0 {
            self.entries.remove(slot);
            self.generation += 1;
        }
    }

    /// Why `array`, which had to be present, is not.
    #[cold]
    pub(crate) fn refusal(&self, array: &HostArray, name: &str, site: &Site) -> String {
        let Some(other) = self.overlapping(array) else { return absent_message(name, site) };
        format!(
            "offload: {site}: `{name}` is only partly present: it overlaps `{}`, mapped at {}, \
             without lying inside it; map the whole array in the outer region, and do not \
             reallocate it there",
            other.name, other.site
        )
    }
}

/// Why an array that had to be present cannot be used.
#[cold]
pub(crate) fn absent_message(name: &str, site: &Site) -> String {
    format!(
        "offload: {site}: `{name}` is not present on the device; map it in an enclosing region, \
         such as `#[offload(data, copy(..))]`, or remove the `present` clause"
    )
}
