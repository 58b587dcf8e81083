//! How arrays come to a device, stay there, and leave.

use super::{
    DeviceArray, Holder, Memory, Presence, Resident, Slot,
    coherence::{Access, Side},
    layout::{self, Layout},
};
use crate::{capture::HostArray, profile, site::Site};
use std::{
    mem,
    sync::atomic::{AtomicU64, Ordering},
};

/// The contexts that have residents. Bit 0, which is that of `cpu`, stands for blanks.
pub(crate) static HOLDING: AtomicU64 = AtomicU64::new(0);

static EPOCH: AtomicU64 = AtomicU64::new(1);

/// A number that changes whenever the host may have lost the right to use some array unasked.
#[inline]
pub(crate) fn epoch() -> u64 {
    EPOCH.load(Ordering::Acquire)
}

pub(crate) fn new_epoch() {
    EPOCH.fetch_add(1, Ordering::Release);
}

/// After so many moves of a part, each of which waits for the device, the host takes the whole array.
const MAX_SMALL_MOVES: usize = 32;

/// How many times its own size an array may grow by joining those that it overlaps. Without a limit a
/// window that slides along an array would copy all that it has passed, at every step.
const MAX_GROWTH: usize = 4;

/// Who wants an array on the device.
pub(crate) struct Borrower<'a> {
    /// The array's name there.
    pub name: &'a dyn std::fmt::Display,
    pub site: &'a Site,
    pub queue: Option<i64>,
    /// All that can reach the array. It is asked only when the copy changes, and gives at least one.
    /// It is given the whole resident that they are for.
    pub holders: &'a dyn Fn(&HostArray) -> Vec<Holder>,
}

/// A host array whose elements are all alike, and that no device has yet.
pub(crate) struct Blank {
    pub host: HostArray,
    pub value: Vec<u8>,
    pub holders: Vec<Holder>,
}

// SAFETY: its pointer is only compared, or else used as that of a resident is.
unsafe impl Send for Blank {}

/// What happens to a resident when host code uses one of its holders.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Leaving {
    /// Its results go to the host, and it stays fresh.
    Shared,
    /// Its results go to the host, and its memory to the pool.
    Evicted,
    /// Its memory goes to the pool, as nothing can read the array again.
    Discarded,
}

impl Memory {
    /// Where a kernel can use `array`, if a resident holds all of it. It may be stale there.
    #[inline]
    pub(crate) fn find(&mut self, array: &HostArray) -> Option<DeviceArray> {
        let Some(span) = layout::span(array) else {
            return Some(DeviceArray::unlisted(0, array.strides));
        };
        let (slot, copy) = self
            .residents
            .around(span)
            .find_map(|(slot, it)| Some((slot, it.locate(array, span)?)))?;
        self.residents[slot].used = self.turn;
        Some(DeviceArray { slot: Some(slot), ..copy })
    }

    /// The residents that share a byte with `array`.
    fn overlapping(&self, array: &HostArray) -> Vec<Slot> {
        let Some(span) = layout::span(array) else { return Vec::new() };
        let mut residents = self.residents.meeting(span).peekable();
        let Some(own) = residents.peek().and_then(|_| Layout::new(array, &array.strides)) else {
            return Vec::new();
        };
        residents.filter(|(_, it)| it.layout.meets(&own)).map(|(slot, _)| slot).collect()
    }

    pub(crate) fn overlaps(&self, array: &HostArray) -> bool {
        !self.overlapping(array).is_empty()
    }

    /// Whether no resident has results in `array`.
    pub(crate) fn is_ready_on_host(&self, array: &HostArray) -> bool {
        layout::span(array).is_none_or(|span| {
            let mut residents = self.residents.meeting(span);
            residents
                .all(|(_, it)| it.freshness.is_ready(it.range_of(span), Side::Host, Access::Read))
        })
    }

    /// Whether one resident spans all of `array`, whose elements are then plain values.
    pub(crate) fn spans(&self, array: &HostArray) -> bool {
        layout::span(array).is_some_and(|span| self.residents.around(span).next().is_some())
    }

    /// Whether an access to `array`, which lies in `copy`, needs no call of `acquire`.
    #[inline]
    pub(crate) fn is_ready(&self, array: &HostArray, copy: &DeviceArray, access: Access) -> bool {
        copy.slot.zip(layout::span(array)).is_none_or(|(slot, span)| {
            let resident = &self.residents[slot];
            resident.freshness.is_ready(resident.range_of(span), Side::Device, access)
        })
    }

    /// Gives a copy to an array that `find` has none for. Nothing is uploaded. The error says why
    /// there is none still: memory has run out, or a part of the array is lent.
    ///
    /// # Safety
    ///
    /// The array must be live, and the borrower's holders must reach it. A blank must hold it.
    pub(crate) unsafe fn adopt(
        &mut self,
        array: &HostArray,
        blank: Option<Blank>,
        borrower: &Borrower,
    ) -> Result<DeviceArray, String> {
        // An array with gaps can lie only in a copy that is fresh already.
        let blank = blank.filter(|_| layout::is_dense(array));
        let mut whole = blank.as_ref().map_or(*array, |blank| blank.host);
        let mut parts = self.overlapping(&whole);
        if parts.iter().any(|&part| self.residents[part].pins > 0) {
            let (site, name) = (borrower.site, borrower.name);
            return Err(format!(
                "offload: {site}: a part of `{name}` is lent out by `host_data` or `mapped`, so the \
                 rest cannot join it on the device; lend the whole array"
            ));
        }
        parts.iter().for_each(|&part| self.residents[part].used = self.turn);
        let joined = self
            .union(&whole, &parts)
            .and_then(|union| Some((union, self.try_allocate_for(&union, borrower.name).ok()?)));
        let (buffer, copy) = match joined {
            Some((union, allocated)) => {
                whole = union;
                allocated
            }
            None => {
                let evicted: Vec<_> = parts.drain(..).map(|it| (it, Leaving::Evicted)).collect();
                self.send_home(&evicted, borrower.site);
                self.try_allocate_for(&whole, borrower.name)?
            }
        };
        let name = borrower.name.to_string();
        let mut resident = Resident::new(whole, (Some(buffer), copy), name, *borrower.site);
        resident.add_holders((borrower.holders)(&resident.host));
        if let Some(blank) = blank {
            resident.fill = parts.is_empty().then_some(blank.value);
            resident.add_holders(blank.holders);
        }
        parts.into_iter().for_each(|part| self.absorb(&mut resident, part, borrower.queue));
        self.list(resident);
        self.find(array).ok_or_else(|| unreachable!("a new copy holds the array that it is for"))
    }

    /// One slice that holds `array` and the residents that it overlaps, if they are worth joining.
    fn union(&self, array: &HostArray, parts: &[Slot]) -> Option<HostArray> {
        let (mut low, mut high) = layout::span(array).filter(|_| layout::is_dense(array))?;
        let (own, size) = (high - low, array.element_size);
        for resident in parts.iter().map(|&part| &self.residents[part]) {
            let is_alike = resident.layout.is_dense()
                && resident.host.element == array.element
                && resident.layout.low.abs_diff(low).is_multiple_of(size);
            is_alike.then_some(())?;
            (low, high) = (low.min(resident.layout.low), high.max(resident.layout.high));
        }
        let slice =
            HostArray::of_slice(array.base.with_addr(low).cast_const(), (high - low) / size);
        let (base, shape, strides) = (slice.base, slice.shape, slice.strides);
        (!parts.is_empty() && high - low <= MAX_GROWTH * own).then_some(HostArray {
            base,
            shape,
            strides,
            rank: 1,
            ..*array
        })
    }

    /// Moves a dense resident into a new one that spans it, on the device.
    fn absorb(&mut self, whole: &mut Resident, part: Slot, queue: Option<i64>) {
        let mut part = self.unlist(part);
        let (offset, bytes) = (part.layout.low - whole.layout.low, part.whole().len());
        let ((host, from), (_, to)) = (part.sides(0..bytes), whole.sides(offset..offset + bytes));
        let stream =
            self.queue.stream_for(&[from.touch(&host, false), to.touch(&host, true)], queue);
        // SAFETY: both are allocated, and the pool orders the next use of the part's memory.
        unsafe { self.driver.copy(to.ptr, from.ptr, bytes, stream) };
        whole.freshness.absorb(&part.freshness, offset, bytes);
        whole.add_holders(mem::take(&mut part.holders));
        part.buffer.into_iter().for_each(|buffer| self.release(buffer));
    }

    pub(super) fn list(&mut self, mut resident: Resident) -> Slot {
        self.clock += 1;
        (resident.copy.version, resident.used) = (self.clock, self.turn);
        self.generation += 1;
        HOLDING.fetch_or(1 << self.index, Ordering::Release);
        new_epoch();
        self.residents.insert((resident.layout.low, resident.layout.high), resident)
    }

    pub(super) fn unlist(&mut self, slot: Slot) -> Resident {
        let resident = self.residents.remove(slot);
        self.generation += 1;
        if self.residents.is_empty() {
            HOLDING.fetch_and(!(1 << self.index), Ordering::Release);
        }
        resident
    }

    /// Readies `array`, which lies in `copy`, for an access on the device.
    ///
    /// # Safety
    ///
    /// The array must be live, the borrower's holders must reach it, and they must have the right to
    /// write it unless it is only read. A `Write` must already be queued.
    pub(crate) unsafe fn acquire(
        &mut self,
        array: &HostArray,
        copy: &DeviceArray,
        access: Access,
        borrower: &Borrower,
    ) {
        let Some((slot, span)) = copy.slot.zip(layout::span(array)) else { return };
        if access != Access::Read {
            self.mark_written(slot);
        }
        if self.is_ready(array, copy, access) {
            return;
        }
        let resident = &mut self.residents[slot];
        resident.add_holders((borrower.holders)(&resident.host));
        resident.small_moves = 0;
        // An address that was only borrowed to read gives no right to store the results.
        if access != Access::Read {
            resident.host.base = array.base.with_addr(resident.host.base.addr());
        }
        let due = resident.freshness.acquire(resident.range_of(span), Side::Device, access);
        self.generation += 1;
        new_epoch();
        for bytes in due {
            let (from, to) = self.residents[slot].sides(bytes);
            self.mark_written(slot);
            // SAFETY: these bytes are the borrower's, and `to` is their place in the copy.
            unsafe {
                if let Some(value) = self.residents[slot].uniform_value(&from) {
                    self.fill_unseen(&from, &to, &value, borrower);
                    continue;
                }
                self.upload(&to, &from, borrower.site, borrower.queue);
            }
            let bytes = from.len() * from.element_size;
            self.residents[slot].moved += bytes;
            if profile::is_on() {
                profile::implicit_copy(borrower.site, &borrower.name.to_string(), bytes as u64);
            }
        }
    }

    /// Gives a resident a new version.
    #[inline]
    pub(crate) fn mark_written(&mut self, slot: Slot) {
        self.clock += 1;
        self.residents[slot].copy.version = self.clock;
    }

    /// Says whether a clause wants the array's values uploaded, or only wants them where needed.
    pub(crate) fn set_scratch(&mut self, slot: Slot, is_scratch: bool) {
        let resident = &mut self.residents[slot];
        resident.is_scratch = is_scratch;
        resident.fill.take_if(|_| !is_scratch);
    }

    /// Readies `array` for an access on the host, and says whether anything was downloaded. The
    /// caller then unlocks the device and calls `Context::raise`.
    ///
    /// # Safety
    ///
    /// A `Write` must follow at once, and store all of the array.
    pub(crate) unsafe fn acquire_on_host(
        &mut self,
        array: &HostArray,
        access: Access,
        site: &Site,
    ) -> bool {
        let Some(span) = layout::span(array) else { return false };
        let (mut due, mut emptied) = (Vec::new(), Vec::new());
        for slot in self.overlapping(array) {
            let resident = &mut self.residents[slot];
            let mut bytes = resident.range_of(span);
            if access != Access::Read {
                resident.fill = None;
            }
            if resident.freshness.is_ready(bytes.clone(), Side::Host, access) {
                continue;
            }
            let mut is_exact = layout::is_same_array(array, &resident.host)
                || resident.layout.is_dense() && layout::is_dense(array);
            resident.small_moves += 1;
            if resident.small_moves > MAX_SMALL_MOVES {
                (bytes, is_exact) = (resident.whole(), false);
            }
            let access =
                if access == Access::Write && !is_exact { Access::ReadWrite } else { access };
            due.extend(resident.take_home(bytes, access));
            if resident.freshness.is_ready(resident.whole(), Side::Host, Access::Write) {
                emptied.push((slot, Leaving::Evicted));
            }
            self.generation += 1;
        }
        // SAFETY: what a resident has stale on the host is live, and nothing else is using it.
        unsafe { self.download(&due, site, None) };
        self.send_home(&emptied, site);
        !due.is_empty()
    }

    /// The residents for which `choose` says what is to happen.
    pub(crate) fn choose(
        &self,
        choose: impl Fn(&Resident) -> Option<Leaving>,
    ) -> Vec<(Slot, Leaving)> {
        self.residents.iter().filter_map(|(slot, it)| Some((slot, choose(it)?))).collect()
    }

    /// Hands residents over to the host with one wait, and says whether anything was downloaded. The
    /// caller then unlocks the device and calls `Context::raise`.
    pub(crate) fn send_home(&mut self, chosen: &[(Slot, Leaving)], site: &Site) -> bool {
        let mut due = Vec::new();
        for &(slot, leaving) in chosen {
            let resident = &mut self.residents[slot];
            let access = match leaving {
                Leaving::Shared => Access::Read,
                Leaving::Evicted => Access::ReadWrite,
                Leaving::Discarded => Access::Write,
            };
            self.generation += u64::from(access != Access::Read || resident.has_results());
            due.extend(resident.take_home(resident.whole(), access));
        }
        // SAFETY: what a resident has stale on the host is live, and nothing else is using it.
        unsafe { self.download(&due, site, None) };
        for &(slot, _) in chosen.iter().filter(|(_, leaving)| *leaving != Leaving::Shared) {
            let resident = &mut self.residents[slot];
            resident.fill = None;
            resident.holders.clear();
            if resident.pins == 0 {
                self.unlist(slot).buffer.into_iter().for_each(|buffer| self.release(buffer));
            }
        }
        !due.is_empty()
    }

    /// Evicts all that shares a byte with `array`.
    pub(crate) fn evict(&mut self, array: &HostArray, site: &Site) {
        let chosen = self.overlapping(array).into_iter().map(|slot| (slot, Leaving::Evicted));
        self.send_home(&chosen.collect::<Vec<_>>(), site);
    }

    /// Whether it is only kept for later: no region names it, and nothing has its address.
    pub(crate) fn is_only_kept(&self, resident: &Resident) -> bool {
        resident.pins == 0 && self.present.find(&resident.host) == Presence::Absent
    }

    /// Evicts the longest unused of the arrays that are only kept for later, if there is one.
    pub(super) fn evict_oldest(&mut self) -> bool {
        let idle = self.residents.iter().filter(|(_, it)| it.used < self.turn);
        let oldest = idle.filter(|(_, it)| self.is_only_kept(it)).min_by_key(|(_, it)| it.used);
        let Some((slot, site)) = oldest.map(|(slot, it)| (slot, it.site)) else { return false };
        self.send_home(&[(slot, Leaving::Evicted)], &site);
        true
    }

    /// The bytes that a resident will have moved once it has left, and its name.
    pub(crate) fn traffic(&self, slot: Slot) -> (usize, String) {
        let resident = &self.residents[slot];
        let due = resident.freshness.stale(Side::Host, resident.whole());
        let due = due.map(|bytes| resident.sides(bytes).0).map(|it| it.len() * it.element_size);
        (resident.moved + due.sum::<usize>(), resident.name.clone())
    }

    pub(crate) fn change_holders(&mut self, change: impl Fn(&mut Vec<Holder>)) {
        self.residents.iter_mut().for_each(|resident| change(&mut resident.holders));
    }

    /// Gives the host the results in `array` for `OFFLOAD_CHECK`, and changes no state or count.
    pub(crate) fn peek(&mut self, array: &HostArray) {
        let Some(span) = layout::span(array) else { return };
        for slot in self.overlapping(array) {
            let resident = &self.residents[slot];
            let stale = resident.freshness.stale(Side::Host, resident.range_of(span));
            for (host, copy) in stale.map(|bytes| resident.sides(bytes)).collect::<Vec<_>>() {
                // SAFETY: what a resident has stale on the host is live, and nothing else is using it.
                unsafe { self.download_unseen(&host, &copy) };
            }
        }
    }

    /// Whether the host has all the values of a resident, and whether the device has.
    pub(crate) fn fresh_sides(&self, slot: Slot) -> [bool; 2] {
        let resident = &self.residents[slot];
        [Side::Host, Side::Device]
            .map(|it| resident.freshness.is_ready(resident.whole(), it, Access::Read))
    }
}
