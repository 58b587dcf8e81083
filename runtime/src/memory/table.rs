//! The present table: which host arrays have a copy on a device, and where.
//!
//! It compares host addresses and never reads or writes through them.

use super::{
    Buffer, Site,
    layout::{self, Layout},
};
use crate::{
    capture::HostArray, check::Shadow, driver::DevicePtr, field::StandIn, queue::Touch,
    transfer::TransferPlan,
};
use offload_kernels_gen::types::{MAX_RANK, Ty};
use std::{any::TypeId, cell::Cell, mem, sync::Arc};

/// The place of an entry in its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(u32);

/// An array in device memory. Its shape is that of the host's array.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DeviceArray {
    /// The address of the element whose subscripts are all zero.
    pub ptr: DevicePtr,
    /// In elements.
    pub strides: [isize; MAX_RANK],
    /// Changes whenever its buffer is written. No two entries ever have the same.
    pub version: u64,
    /// `None` for an array that is empty or not in the table.
    pub slot: Option<Slot>,
}

impl DeviceArray {
    /// An array that is not in the table.
    #[inline]
    pub(crate) fn unlisted(ptr: DevicePtr, strides: [isize; MAX_RANK]) -> Self {
        Self { ptr, strides, version: 0, slot: None }
    }

    /// A use of all of it, if `host` is the array that it is a copy of.
    #[inline]
    pub(crate) fn touch(&self, host: &HostArray, write: bool) -> Touch {
        let (low, high) = layout::reach(host, &self.strides).unwrap_or_default();
        let (start, end) = (self.ptr.wrapping_add_signed(low as i64), high as i64);
        Touch { start, end: self.ptr.wrapping_add_signed(end), write }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Presence {
    Present(DeviceArray),
    /// It shares memory with an entry that does not hold all of it.
    Partial,
    Absent,
}

/// A host array and its copy.
pub(crate) struct Mapping {
    pub host: HostArray,
    pub ptr: DevicePtr,
    pub strides: [isize; MAX_RANK],
    /// The memory of the copy, unless it is lent or is the host's own.
    pub buffer: Option<Buffer>,
    pub name: &'static str,
    pub site: Site,
}

struct Entry {
    mapping: Mapping,
    layout: Layout,
    /// How all of it travels, if it has memory of its own.
    plan: Option<Box<TransferPlan>>,
    version: u64,
    /// Whether a launch or an assignment has written it.
    has_results: bool,
    /// The last other element type that was found to tile its own.
    alias: Cell<Option<TypeId>>,
    /// Only under `OFFLOAD_CHECK`.
    shadow: Option<Box<Shadow>>,
    /// The host's side, if a field has lent that in place of its own.
    stand_in: Option<Arc<StandIn>>,
}

/// An entry's place in the order of addresses.
struct Key {
    low: usize,
    high: usize,
    /// The greatest `high` of this key and all before it.
    reach: usize,
    slot: Slot,
    /// What finding part of a dense entry needs, so that a launch does not wait for the entry's
    /// cache line: its element, and the distance from each host address to the device's.
    is_dense: bool,
    element: TypeId,
    shift: u64,
}

#[derive(Default)]
pub(crate) struct Table {
    /// Sorted by `low`. Entries share no byte, but the spans of interleaved ones overlap.
    keys: Vec<Key>,
    entries: Vec<Option<Entry>>,
    references: Vec<usize>,
    vacant: Vec<Slot>,
    clock: u64,
    generation: u64,
}

impl Table {
    pub(crate) fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Changes whenever `find` may give another address or slot.
    #[inline]
    pub(crate) fn generation(&self) -> u64 {
        self.generation
    }

    #[inline]
    fn entry(&self, slot: Slot) -> &Entry {
        self.entries[slot.0 as usize].as_ref().expect("a slot in use has an entry")
    }

    fn entry_mut(&mut self, slot: Slot) -> &mut Entry {
        self.entries[slot.0 as usize].as_mut().expect("a slot in use has an entry")
    }

    /// How `array` travels to and from its copy. Only a part of an entry needs a new plan.
    pub(super) fn plan(&self, array: &HostArray, copy: &DeviceArray) -> TransferPlan {
        let entry = copy.slot.and_then(|slot| self.entries[slot.0 as usize].as_ref());
        let whole = entry.filter(|it| {
            is_same_array(array, &it.mapping.host) && it.mapping.strides == copy.strides
        });
        whole
            .and_then(|it| it.plan.as_deref().copied())
            .unwrap_or_else(|| TransferPlan::between(array, copy.strides))
    }

    pub(crate) fn mapping(&self, slot: Slot) -> &Mapping {
        &self.entry(slot).mapping
    }

    pub(crate) fn shadow(&mut self, slot: Slot) -> &mut Option<Box<Shadow>> {
        &mut self.entry_mut(slot).shadow
    }

    pub(crate) fn stand_in(&mut self, slot: Slot) -> &mut Option<Arc<StandIn>> {
        &mut self.entry_mut(slot).stand_in
    }

    pub(crate) fn mappings(&self) -> impl Iterator<Item = &Mapping> {
        self.keys.iter().map(|key| self.mapping(key.slot))
    }

    #[inline]
    pub(crate) fn version(&self, slot: Slot) -> u64 {
        self.entries[slot.0 as usize].as_ref().map_or(0, |entry| entry.version)
    }

    #[inline(always)]
    pub(crate) fn find(&self, array: &HostArray) -> Presence {
        let Some((low, high)) = layout::span(array) else {
            return Presence::Present(DeviceArray::unlisted(0, array.strides));
        };
        let after = self.keys.partition_point(|key| key.low <= low);
        if let Some(key) = self.keys[..after].last()
            && high <= key.high
            && key.is_dense
            && key.element == array.element
            && is_multiple(low - key.low, array.element_size)
        {
            let ptr = key.shift.wrapping_add(array.base.addr() as u64);
            let (version, slot) = (self.version(key.slot), Some(key.slot));
            return Presence::Present(DeviceArray { ptr, strides: array.strides, version, slot });
        }
        let before = self.keys[..after].last().is_some_and(|key| key.reach > low);
        if before || self.keys.get(after).is_some_and(|key| key.low < high) {
            return self.search(array, low, high);
        }
        Presence::Absent
    }

    /// The keys that start before `before` and end after `after`.
    fn spanning(&self, before: usize, after: usize) -> impl Iterator<Item = &Key> {
        let keys = &self.keys[..self.keys.partition_point(|key| key.low < before)];
        let reaching = keys.iter().rev().take_while(move |key| key.reach > after);
        reaching.filter(move |key| key.high > after)
    }

    #[inline(never)]
    fn search(&self, array: &HostArray, low: usize, high: usize) -> Presence {
        for &Key { slot, .. } in self.spanning(low + 1, high - 1) {
            let entry = self.entry(slot);
            if let Some((offset, strides)) = entry.locate(array) {
                let ptr = entry.mapping.ptr.wrapping_add_signed(offset as i64);
                let version = entry.version;
                return Presence::Present(DeviceArray { ptr, strides, version, slot: Some(slot) });
            }
        }
        if self.overlapping(array).is_some() { Presence::Partial } else { Presence::Absent }
    }

    /// An entry that shares a byte with `array`.
    pub(crate) fn overlapping(&self, array: &HostArray) -> Option<&Mapping> {
        let (low, high) = layout::span(array)?;
        let mut entries = self.spanning(high, low).map(|key| self.entry(key.slot)).peekable();
        let layout = entries.peek().and_then(|_| Layout::new(array, &array.strides))?;
        entries.find(|entry| entry.layout.meets(&layout)).map(|entry| &entry.mapping)
    }

    /// Enters an array that is absent, with one reference.
    pub(crate) fn insert(&mut self, mapping: Mapping) -> Slot {
        let layout =
            Layout::new(&mapping.host, &mapping.strides).expect("an empty array is never absent");
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.references.push(0);
            Slot(self.entries.len() as u32 - 1)
        });
        let at = self.keys.partition_point(|key| key.low <= layout.low);
        let (low, high, is_dense) = (layout.low, layout.high, layout.is_dense());
        let shift = mapping.ptr.wrapping_sub(mapping.host.base.addr() as u64);
        let element = mapping.host.element;
        let plan = mapping
            .buffer
            .is_some()
            .then(|| Box::new(TransferPlan::between(&mapping.host, mapping.strides)));
        self.keys.insert(at, Key { low, high, reach: 0, slot, is_dense, element, shift });
        self.update_reach(at);
        self.clock += 1;
        let (version, alias) = (self.clock, Cell::new(None));
        self.entries[slot.0 as usize] = Some(Entry {
            mapping,
            layout,
            plan,
            version,
            has_results: false,
            alias,
            shadow: None,
            stand_in: None,
        });
        self.references[slot.0 as usize] = 1;
        slot
    }

    pub(crate) fn retain(&mut self, slot: Slot) {
        self.references[slot.0 as usize] += 1;
    }

    pub(super) fn references(&self, slot: Slot) -> usize {
        self.references[slot.0 as usize]
    }

    /// Drops a reference, and with the last removes the entry and returns it.
    pub(crate) fn release(&mut self, slot: Slot) -> Option<Mapping> {
        self.references[slot.0 as usize] -= 1;
        if self.references(slot) > 0 {
            return None;
        }
        let at = self.position(slot);
        self.keys.remove(at);
        self.update_reach(at);
        self.vacant.push(slot);
        self.entries[slot.0 as usize].take().map(|entry| entry.mapping)
    }

    /// Makes the references to each of two entries refer to the other.
    pub(super) fn exchange(&mut self, a: Slot, b: Slot) {
        let (at_a, at_b) = (self.position(a), self.position(b));
        (self.keys[at_a].slot, self.keys[at_b].slot) = (b, a);
        self.entries.swap(a.0 as usize, b.0 as usize);
        self.generation += 1;
    }

    fn position(&self, slot: Slot) -> usize {
        let low = self.entry(slot).layout.low;
        self.keys.partition_point(|key| key.low < low)
    }

    /// Follows the coming or going of the key at `from`.
    fn update_reach(&mut self, from: usize) {
        self.generation += 1;
        let mut reach = self.keys[..from].last().map_or(0, |key| key.reach);
        for key in &mut self.keys[from..] {
            reach = reach.max(key.high);
            if mem::replace(&mut key.reach, reach) == reach {
                break;
            }
        }
    }

    /// Gives the entry a new version. `is_result` is false for a copy of what the host has.
    #[inline]
    pub(crate) fn mark_written(&mut self, slot: Option<Slot>, is_result: bool) {
        if let Some(entry) = slot.and_then(|slot| self.entries[slot.0 as usize].as_mut()) {
            self.clock += 1;
            entry.version = self.clock;
            entry.has_results |= is_result;
        }
    }

    pub(super) fn has_results(&self, slot: Slot) -> bool {
        self.entry(slot).has_results
    }
}

/// Whether two descriptions are of the same elements under the same subscripts.
#[inline]
pub(super) fn is_same_array(a: &HostArray, b: &HostArray) -> bool {
    a.base == b.base && a.element == b.element && a.shape == b.shape && a.strides == b.strides
}

#[inline]
fn is_multiple(offset: usize, size: usize) -> bool {
    if size.is_power_of_two() { offset & (size - 1) == 0 } else { offset.is_multiple_of(size) }
}

impl Entry {
    fn locate(&self, array: &HostArray) -> Option<(isize, [isize; MAX_RANK])> {
        if is_same_array(array, &self.mapping.host) {
            return Some((0, self.mapping.strides));
        }
        self.layout.locate(array).filter(|_| self.holds_values_of(array))
    }

    /// Whether the bytes of `array`, which are all among its own, are values of that array's type.
    /// They are not if the address has been given to another array since.
    fn holds_values_of(&self, array: &HostArray) -> bool {
        let host = &self.mapping.host;
        let offset = array.base.addr() - self.layout.low;
        let is_known = host.element == array.element || self.alias.get() == Some(array.element);
        let is_aligned = is_multiple(offset, array.element_size.min(host.element_size));
        if is_known && is_aligned {
            return true;
        }
        let (own, unit) = ((host.element_ty)(), innermost((array.element_ty)()));
        if innermost(own.clone()) == unit {
            self.alias.set(Some(array.element));
            return is_multiple(offset, unit.size());
        }
        let Some((low, high)) = layout::span(array) else { return true };
        has_run(&own, (low - self.layout.low) % host.element_size, high - low, &unit)
    }
}

/// What `ty` is a run of.
fn innermost(ty: Ty) -> Ty {
    match ty {
        Ty::Array(element, _) => innermost(Ty::clone(&element)),
        Ty::Complex(part) => Ty::Scalar(part),
        other => other,
    }
}

/// Whether these bytes of a `ty` lie in one field that is a run of `unit`.
fn has_run(ty: &Ty, offset: usize, bytes: usize, unit: &Ty) -> bool {
    let inner = innermost(ty.clone());
    if offset + bytes > ty.size() {
        return false;
    }
    let offset = offset % inner.size();
    if inner == *unit {
        return offset == 0;
    }
    let mut fields = inner.fields().into_iter();
    fields.any(|(_, field, at)| at <= offset && has_run(&field, offset - at, bytes, unit))
}
