//! The copies of one array at one moment, and what they say of the user's data clauses.

use super::{
    USES,
    values::{Element, Part, show, store, store_changes},
};
use crate::{
    capture::HostArray,
    context::State,
    memory::{DeviceArray, Presence, Slot},
    transfer::TransferPlan,
};
use offload_kernels_gen::types::Ty;
use std::{ops::Range, sync::atomic::Ordering::Relaxed};

/// What is kept beside an entry of the present table, in the layout of the device's copy.
pub(crate) struct Shadow {
    /// The device address of the first byte.
    start: u64,
    /// The host's copy as it was when a transfer or the device last wrote each element. Where the
    /// host's copy differs from it, host code has written since.
    settled: Vec<u8>,
    /// What the host's copy would have held then in an unchecked run. Where it differs from
    /// `settled`, only the device has the result.
    unchecked: Vec<u8>,
    /// Whether `update_host` has fetched some of it since the device last wrote it.
    pub(super) is_updated: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    Settled,
    Unchecked,
}

impl Shadow {
    pub(super) fn new(array: &HostArray, copy: &DeviceArray) -> Self {
        let whole = copy.touch(array, false);
        let blank = vec![0; (whole.end - whole.start) as usize];
        Self { start: whole.start, settled: blank.clone(), unchecked: blank, is_updated: false }
    }

    fn view(&mut self, side: Side, piece: &Piece) -> HostArray {
        let bytes = match side {
            Side::Settled => &mut self.settled,
            Side::Unchecked => &mut self.unchecked,
        };
        let base = bytes[..].as_mut_ptr().wrapping_add((piece.copy.ptr - self.start) as usize);
        HostArray { base, strides: piece.copy.strides, ..piece.host }
    }
}

/// A part of an array that is present.
struct Piece {
    bytes: Range<usize>,
    host: HostArray,
    copy: DeviceArray,
    slot: Slot,
}

/// An array's plain bytes on a device, fetched without a trace in the profile.
///
/// # Safety
///
/// `copy` must be an allocated copy of `array`.
unsafe fn fetch(
    state: &mut State,
    element: &Element,
    array: &HostArray,
    copy: &DeviceArray,
) -> Vec<u8> {
    let dense = TransferPlan::new(array);
    let mut bytes = vec![0; dense.bytes()];
    let base = bytes.as_mut_ptr().wrapping_add(dense.device_origin());
    let staged = HostArray { base, strides: dense.device_strides(), ..*array };
    let stream = state.stream_for(&[copy.touch(array, false)], None);
    let plan = TransferPlan::between(&staged, copy.strides);
    // SAFETY: the staged array is ours and has the shape of the copy.
    unsafe {
        state.remote().engine.download(&[(&plan, base, copy.ptr)], stream);
        element.load(&staged)
    }
}

/// Downloads an array, but writes only what differs, so that other threads can read a host copy
/// that has the values already.
///
/// # Safety
///
/// `copy` must be an allocated copy of `array`, and nothing may use the elements that differ.
pub(crate) unsafe fn mirror(state: &mut State, array: &HostArray, copy: &DeviceArray) {
    if array.len() * array.element_size > 0 {
        let element = Element::of((array.element_ty)());
        // SAFETY: the caller's promise.
        unsafe {
            let device = fetch(state, &element, array, copy);
            store_changes(array, &element.load(array), &device);
        }
    }
}

/// An array, with the plain bytes that the host held when this was made.
pub(super) struct Copies {
    pub name: String,
    pub array: HostArray,
    pub element: Element,
    pub host: Vec<u8>,
    pieces: Vec<Piece>,
}

impl Copies {
    /// For an array of `ty` that is not looked for on any device.
    ///
    /// # Safety
    ///
    /// The array must be live, and nothing may write it meanwhile.
    pub(super) unsafe fn on_host(name: String, array: HostArray, ty: Ty) -> Self {
        let element = Element::of(ty);
        // SAFETY: the caller's promise.
        Self { name, array, host: unsafe { element.load(&array) }, element, pieces: Vec::new() }
    }

    /// For an array that may be present, or a slice of which parts may be.
    ///
    /// # Safety
    ///
    /// As for `on_host`. What is present must stay so while this is used.
    pub(super) unsafe fn new(state: &State, name: String, array: HostArray) -> Self {
        // SAFETY: the caller's promise.
        let mut copies = unsafe { Self::on_host(name, array, (array.element_ty)()) };
        let (size, first) = (array.element_size, array.base.addr());
        let mut parts = vec![(0, array)];
        if matches!(state.find(&array), Presence::Partial) && array.strides[..array.rank] == [1] {
            let overlaps = state.table.mappings().map(|mapping| {
                let low = mapping.host.base.addr();
                let high = low + mapping.host.len() * mapping.host.element_size;
                let [start, end] =
                    [low, high].map(|at| (at.saturating_sub(first) / size).min(array.len()));
                let mut part = HostArray { base: array.base.wrapping_add(start * size), ..array };
                part.shape[0] = end - start;
                (start * size, part)
            });
            parts = overlaps.collect();
        }
        for (start, host) in parts.into_iter().filter(|_| array.field.is_null()) {
            if let Presence::Present(copy @ DeviceArray { slot: Some(slot), .. }) =
                state.find(&host)
            {
                let bytes = start..start + host.len() * size;
                copies.pieces.push(Piece { bytes, host, copy, slot });
            }
        }
        copies
    }

    pub(super) fn is_present(&self) -> bool {
        !self.pieces.is_empty()
    }

    /// The device's copy now, with `elsewhere` for what is not present.
    pub(super) fn device(&self, state: &mut State, mut elsewhere: Vec<u8>) -> Vec<u8> {
        USES.fetch_add(self.is_present().into(), Relaxed);
        for Piece { bytes, host, copy, .. } in &self.pieces {
            // SAFETY: the piece is still present.
            let fetched = unsafe { fetch(state, &self.element, host, copy) };
            elsewhere[bytes.clone()].copy_from_slice(&fetched);
        }
        elsewhere
    }

    pub(super) fn each_shadow(&self, state: &mut State, mut visit: impl FnMut(&mut Shadow)) {
        for piece in &self.pieces {
            state.table.shadow(piece.slot).as_deref_mut().map(&mut visit);
        }
    }

    fn shadow(&self, state: &mut State, side: Side) -> Vec<u8> {
        let mut bytes = self.host.clone();
        for piece in &self.pieces {
            if let Some(shadow) = state.table.shadow(piece.slot) {
                // SAFETY: the shadow covers its entry, in which the piece lies.
                let loaded = unsafe { self.element.load(&shadow.view(side, piece)) };
                bytes[piece.bytes.clone()].copy_from_slice(&loaded);
            }
        }
        bytes
    }

    fn set_shadow(&self, state: &mut State, side: Side, bytes: &[u8]) {
        for piece in &self.pieces {
            if let Some(shadow) = state.table.shadow(piece.slot) {
                // SAFETY: the shadow covers its entry, in which the piece lies.
                unsafe { store(&shadow.view(side, piece), &bytes[piece.bytes.clone()]) };
            }
        }
    }

    /// Notes that a transfer has made both copies hold `bytes`.
    pub(super) fn settle(&self, state: &mut State, bytes: &[u8]) {
        USES.fetch_add(1, Relaxed);
        self.set_shadow(state, Side::Settled, bytes);
        self.set_shadow(state, Side::Unchecked, bytes);
    }

    /// Notes that host code is about to write all of it, perhaps with the values that it has.
    pub(super) fn overwrite(&self, state: &mut State) {
        let settled = self.shadow(state, Side::Settled);
        self.set_shadow(state, Side::Unchecked, &settled);
    }

    /// Gives the host the `written` ranges of the device's bytes, and leaves the rest as it was.
    ///
    /// # Safety
    ///
    /// The array must be live and the caller's to write.
    pub(super) unsafe fn adopt(
        &self,
        state: &mut State,
        device: &[u8],
        written: impl Iterator<Item = Range<usize>>,
    ) {
        let (mut host, was_settled) = (self.host.clone(), self.shadow(state, Side::Settled));
        let (mut settled, mut unchecked) =
            (was_settled.clone(), self.shadow(state, Side::Unchecked));
        for (by_host, _) in self.element.differences(&self.host, &was_settled) {
            unchecked[by_host.clone()].copy_from_slice(&self.host[by_host]);
        }
        for at in written {
            host[at.clone()].copy_from_slice(&device[at.clone()]);
            settled[at.clone()].copy_from_slice(&device[at]);
        }
        self.set_shadow(state, Side::Settled, &settled);
        self.set_shadow(state, Side::Unchecked, &unchecked);
        self.each_shadow(state, |shadow| shadow.is_updated = false);
        // SAFETY: the caller's promise, and each part is a whole value from one copy or the other.
        unsafe { store(&self.array, &host) };
    }

    /// The name of the part at a plain byte.
    pub(super) fn name_at(&self, byte: usize) -> String {
        format!("`{}{}`", self.name, self.element.subscripts(&self.array, byte))
    }

    /// The first part whose result only the device would have in an unchecked run.
    pub(super) fn first_stale(&self, state: &mut State) -> Option<String> {
        let [settled, unchecked] =
            [Side::Settled, Side::Unchecked].map(|side| self.shadow(state, side));
        let mut stale = self.element.differences(&settled, &unchecked);
        let (at, part) = stale.find(|(at, _)| self.host[at.clone()] == settled[at.clone()])?;
        let [device, host] = [&settled, &unchecked].map(|bytes| show(&part.ty, &bytes[at.start..]));
        Some(format!(
            "{} is {device} on the device and still {host} on the host",
            self.name_at(at.start)
        ))
    }

    /// The parts in which the device's copy is not what the serial program has.
    pub(super) fn divergences<'a>(
        &'a self,
        device: &'a [u8],
    ) -> impl Iterator<Item = (Range<usize>, &'a Part)> {
        let differences = self.element.differences(&self.host, device);
        differences.filter(|(at, part)| !part.is_same(&self.host[at.clone()], &device[at.clone()]))
    }

    /// Says how one of the `divergences` came about, and how to mend it.
    pub(super) fn explain(
        &self,
        state: &mut State,
        device: &[u8],
        (at, part): (Range<usize>, &Part),
    ) -> String {
        let piece = self.pieces.iter().find(|piece| piece.bytes.contains(&at.start));
        let mapped = piece.map(|piece| state.table.mapping(piece.slot).site);
        let mapped = mapped.map_or_else(String::new, |site| format!(" at {site}"));
        let [host, there] = [&self.host, device].map(|bytes| show(&part.ty, &bytes[at.start..]));
        let name = self.name_at(at.start);
        if self.shadow(state, Side::Settled)[at.clone()] != self.host[at.clone()] {
            format!(
                "{name}, which the host has set to {host} since it was mapped{mapped}, while the \
                 device has {there}; call `update_device` after the host's write"
            )
        } else if device[at].iter().all(|&byte| byte == 0) {
            format!(
                "{name}, which was never written on the device: `copyout` or `create`{mapped} \
                 started it as {there}, where the host has {host}; write every element, or use \
                 `copy` or `copyin`"
            )
        } else {
            format!(
                "{name}, which has become {there} on the device outside any loop, while the host has \
                 {host}; use a device pointer only inside `host_data`"
            )
        }
    }

    /// Explains the first of the `divergences`.
    pub(super) fn first_divergence(&self, state: &mut State, device: &[u8]) -> Option<String> {
        Some(self.explain(state, device, self.divergences(device).next()?))
    }
}
