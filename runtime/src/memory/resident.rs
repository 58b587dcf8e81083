//! The copy of one host array that a device keeps between loops.

use super::{
    Buffer, Holder, Slot,
    coherence::{Access, Freshness, Side},
    layout::{self, Layout},
};
use crate::{
    capture::HostArray, driver::DevicePtr, queue::Touch, site::Site, transfer::TransferPlan,
};
use offload_kernels_gen::types::MAX_RANK;
use std::ops::Range;

/// An array in device memory. Its shape is that of the host's array.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DeviceArray {
    /// The address of the element whose subscripts are all zero.
    pub ptr: DevicePtr,
    /// In elements.
    pub strides: [isize; MAX_RANK],
    /// Changes whenever its buffer is written. No two buffers ever have the same.
    pub version: u64,
    /// The resident that it lies in, if it does.
    pub slot: Option<Slot>,
}

impl DeviceArray {
    /// An array that lies in no resident.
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

/// A host array, its copy, and which bytes of each are fresh.
///
/// While any byte is fresh on the device, the host's memory is live and marked code owns or borrows
/// it through one of the holders. While any is stale on the host, that borrow is exclusive.
pub(crate) struct Resident {
    pub(super) host: HostArray,
    pub(super) layout: Layout,
    pub(super) copy: DeviceArray,
    /// The memory of the copy, unless a field has lent it.
    pub(super) buffer: Option<Buffer>,
    /// By the distance from the host's lowest address. An array with gaps changes only as a whole.
    pub(super) freshness: Freshness,
    pub holders: Vec<Holder>,
    /// The bytes of every element that the device lacks, if they are known to be all alike.
    pub(super) fill: Option<Vec<u8>>,
    /// Whether its clause asks for no upload, so that it is worth a look whether they are alike.
    pub(super) is_scratch: bool,
    /// How many calls have lent out its address. Meanwhile the copy stays where it is.
    pub(super) pins: usize,
    /// The turn in which it was last used.
    pub(super) used: u64,
    /// How often the host has moved a part since the device last changed it.
    pub(super) small_moves: usize,
    /// The bytes that have travelled either way.
    pub(super) moved: usize,
    /// The innermost call of `profile` in which it was made.
    pub observer: usize,
    pub name: String,
    pub(super) site: Site,
}

impl Resident {
    pub(super) fn new(
        host: HostArray,
        (buffer, copy): (Option<Buffer>, DeviceArray),
        name: String,
        site: Site,
    ) -> Self {
        let layout = Layout::new(&host, &copy.strides).expect("an empty array needs no copy");
        Self {
            host,
            freshness: Freshness::only_on(Side::Host, layout.high - layout.low),
            layout,
            copy,
            buffer,
            holders: Vec::new(),
            fill: None,
            is_scratch: false,
            pins: 0,
            used: 0,
            small_moves: 0,
            moved: 0,
            observer: crate::profile::observer(),
            name,
            site,
        }
    }

    pub(super) fn whole(&self) -> Range<usize> {
        0..self.layout.high - self.layout.low
    }

    pub(crate) fn element(&self) -> std::any::TypeId {
        self.host.element
    }

    /// Whether the device has values that the host lacks.
    pub(crate) fn has_results(&self) -> bool {
        !self.freshness.is_ready(self.whole(), Side::Host, Access::Read)
    }

    /// The least range of `freshness` that holds what it shares with an array of this span.
    #[inline]
    pub(super) fn range_of(&self, (low, high): (usize, usize)) -> Range<usize> {
        if !self.layout.is_dense() {
            return self.whole();
        }
        low.max(self.layout.low) - self.layout.low..high.min(self.layout.high) - self.layout.low
    }

    /// The two sides of a range of `freshness`.
    pub(super) fn sides(&self, bytes: Range<usize>) -> (HostArray, DeviceArray) {
        if !self.layout.is_dense() {
            return (self.host, self.copy);
        }
        let size = self.host.element_size;
        let first = self.host.base.with_addr(self.layout.low + bytes.start);
        let mut host = HostArray::of_slice(first.cast_const(), bytes.len());
        if bytes.start.is_multiple_of(size) && bytes.len().is_multiple_of(size) {
            (host.element_size, host.shape[0]) = (size, bytes.len() / size);
        }
        (host, DeviceArray { ptr: self.address_of(first), strides: host.strides, ..self.copy })
    }

    /// Notes an access on the host, and returns what must first be downloaded.
    pub(super) fn take_home(
        &mut self,
        bytes: Range<usize>,
        access: Access,
    ) -> Vec<(HostArray, DeviceArray)> {
        let due = self.freshness.acquire(bytes, Side::Host, access);
        let due: Vec<_> = due.into_iter().map(|bytes| self.sides(bytes)).collect();
        self.moved += due.iter().map(|(host, _)| host.len() * host.element_size).sum::<usize>();
        due
    }

    /// Where a byte of a dense array lies on the device.
    #[inline]
    fn address_of(&self, host: *const u8) -> DevicePtr {
        self.copy.ptr.wrapping_add(host.addr().wrapping_sub(self.host.base.addr()) as u64)
    }

    /// Where `part`, whose span lies within its own, is in the copy, if a kernel can use it there.
    #[inline]
    pub(super) fn locate(&self, part: &HostArray, span: (usize, usize)) -> Option<DeviceArray> {
        if layout::is_same_array(part, &self.host) {
            return Some(self.copy);
        }
        let (ptr, strides) = if self.layout.is_dense() {
            (self.address_of(part.base), part.strides)
        } else {
            let (offset, strides) = self.layout.locate(part)?;
            (self.copy.ptr.wrapping_add_signed(offset as i64), strides)
        };
        let is_aligned = part.element == self.host.element
            || ptr.is_multiple_of((part.element_ty)().align() as u64);
        // A range that also holds other elements must not be uploaded: host code may be writing them.
        let is_safe = self.layout.is_dense() && layout::is_dense(part)
            || self.freshness.is_ready(self.range_of(span), Side::Device, Access::Read);
        (is_aligned && is_safe).then_some(DeviceArray { ptr, strides, ..self.copy })
    }

    pub(super) fn add_holders(&mut self, holders: impl IntoIterator<Item = Holder>) {
        for holder in holders {
            if !self.holders.contains(&holder) {
                self.holders.push(holder);
            }
        }
    }

    /// The bytes of each element of a part of its host side, if they are all alike.
    ///
    /// # Safety
    ///
    /// The part must be live, and nothing may write it meanwhile.
    pub(super) unsafe fn uniform_value(&self, part: &HostArray) -> Option<Vec<u8>> {
        let size = self.host.element_size;
        if part.element_size != size || self.fill.is_some() {
            return self.fill.clone().filter(|_| part.element_size == size);
        }
        let (bytes, first) = (TransferPlan::new(part).bytes(), part.base);
        // SAFETY: a part of a dense array is one run of bytes. C may compare padding.
        let is_uniform = self.is_scratch
            && self.layout.is_dense()
            && unsafe { libc::memcmp(first.cast(), first.add(size).cast(), bytes - size) } == 0;
        // SAFETY: it has a first element.
        is_uniform.then(|| unsafe { super::assign::first_element(part) })
    }
}
