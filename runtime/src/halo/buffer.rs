//! Message buffers: a device's array for the kernels, and the memory that the transport uses.

use super::Flat;
use crate::{
    DeviceCopy, context::Context, data::Ledger, driver::Rows, host_data, profile::Direction,
    queue::Touch, site::Site, transfer::Pinned,
};
use std::{any::Any, cell::RefCell, ops::Range, ptr};

pub(super) struct Buffer<W> {
    /// Used on `context` alone, so that its one fresh copy stays at `address`.
    pub elements: Flat<W>,
    address: *mut u8,
    context: &'static Context,
    /// What the transport uses in place of a device's memory.
    staging: Option<Pinned>,
    /// The device's work that the transport has to wait for.
    queued: Ledger,
}

impl<W: DeviceCopy> Buffer<W> {
    fn new(len: usize, blank: W, staged: bool) -> Self {
        const { assert!(size_of::<W>() > 0, "a type of no size cannot be exchanged") };
        let (context, mut elements) = (Context::current(), Flat::from_elem(len, blank));
        let address = host_data(&mut elements, |data| data.as_ptr().cast());
        let driver = context.driver.filter(|_| staged);
        let staging = driver.map(|driver| Pinned::new(driver, len * size_of::<W>()));
        let mut buffer = Self { elements, address, context, staging, queued: Ledger::default() };
        buffer.fence();
        buffer
    }

    /// The memory through which the transport sends or receives these elements.
    pub(super) fn bytes(&self, elements: &Range<usize>) -> *mut [u8] {
        assert!(elements.end <= self.elements.len());
        let base = self.staging.as_ref().map_or(self.address, Pinned::as_ptr);
        let first = base.wrapping_add(elements.start * size_of::<W>());
        ptr::slice_from_raw_parts_mut(first, elements.len() * size_of::<W>())
    }

    /// Starts to copy elements between the device and the staging memory, if there is any.
    pub(super) fn stage(&mut self, direction: Direction, elements: Range<usize>) {
        let (Some(driver), Some(_)) = (self.context.driver, &self.staging) else { return };
        let (host, upload) = (self.bytes(&elements), matches!(direction, Direction::ToDevice));
        let (touch, width) = (self.touch(elements, upload), host.len());
        let rows = Rows { width, height: 1, host_pitch: width, device_pitch: width };
        let (site, mut state) = (Site::of_caller("halo"), self.context.lock());
        state.memory().transfer(&[touch], (direction, width), &site, None, |memory, stream| {
            // SAFETY: `bytes` has checked the range. The copy is noted in `queued`, which is waited
            // for before the transport uses the staging memory, and before that is freed.
            unsafe {
                if upload {
                    driver.upload(touch.start, host.cast(), rows, stream);
                } else {
                    driver.download(host.cast(), touch.start, rows, stream);
                }
            }
            self.queued.depart(memory, stream);
        });
    }

    /// Makes `wait` cover the kernels queued so far, if the transport uses the memory that they do.
    pub(super) fn fence(&mut self) {
        if self.context.driver.is_some() && self.staging.is_none() {
            let mut state = self.context.lock();
            let stream =
                state.memory().queue.stream_for(&[self.touch(0..self.elements.len(), true)], None);
            self.queued.depart(state.memory(), stream);
        }
    }

    /// Waits until the transport may use it. Later work on the device goes on.
    pub(super) fn wait(&mut self) {
        self.queued.land(u64::MAX);
        self.context.raise();
    }

    fn touch(&self, elements: Range<usize>, write: bool) -> Touch {
        let at = |element| (self.address.addr() + element * size_of::<W>()) as u64;
        Touch { start: at(elements.start), end: at(elements.end), write }
    }
}

impl<W> Drop for Buffer<W> {
    fn drop(&mut self) {
        self.queued.land(u64::MAX);
    }
}

/// The buffers that no exchange holds. Pinning memory takes far longer than an exchange.
///
/// A buffer comes back while kernels may still use it, and the queue orders its next use after them.
#[derive(Default)]
pub(super) struct Buffers(RefCell<Vec<Box<dyn Any>>>);

impl Buffers {
    /// A buffer of at least `len` elements on this thread's device, if `len` is not zero.
    pub(super) fn take<W: DeviceCopy>(
        &self,
        len: usize,
        blank: W,
        staged: bool,
    ) -> Option<Box<Buffer<W>>> {
        if len == 0 {
            return None;
        }
        let (context, mut idle) = (Context::current(), self.0.borrow_mut());
        let staged = staged && context.driver.is_some();
        let alike = idle.iter().enumerate().filter_map(|(at, buffer)| {
            let buffer = buffer.downcast_ref::<Buffer<W>>()?;
            (buffer.context.index == context.index && buffer.staging.is_some() == staged)
                .then(|| (buffer.elements.len(), at))
        });
        // If all are too short, one is given up, so that short ones do not pile up.
        let closest = alike.min_by_key(|&(capacity, _)| (capacity < len, capacity));
        let found = closest.and_then(|(_, at)| idle.swap_remove(at).downcast::<Buffer<W>>().ok());
        let fitting = found.filter(|buffer| buffer.elements.len() >= len);
        fitting.or_else(|| Some(Box::new(Buffer::new(len, blank, staged))))
    }

    pub(super) fn give_back<W: DeviceCopy>(&self, buffer: Option<Box<Buffer<W>>>) {
        self.0.borrow_mut().extend(buffer.map(|buffer| buffer as Box<dyn Any>));
    }
}
