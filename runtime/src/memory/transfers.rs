//! Transfers, ordered against queued launches and counted in the profile.
//!
//! Each takes the site that the profile charges, and a queue, where `None` is that of the enclosing
//! `async` region or else the default. A transfer is done with host memory when it returns.

use super::{Buffer, DeviceArray, Memory};
use crate::{
    capture::HostArray,
    driver::{DevicePtr, Stream},
    profile::{Direction, Scope},
    queue::Touch,
    site::Site,
    transfer::TransferPlan,
};
use std::fmt::Display;

impl Memory {
    /// Memory for a private copy of `array`, and where the array lies in it. Nothing is copied.
    pub(crate) fn try_allocate_for(
        &mut self,
        array: &HostArray,
        name: impl Display,
    ) -> Result<(Buffer, DeviceArray), String> {
        let plan = TransferPlan::new(array);
        let buffer = self.try_allocate(plan.bytes(), name)?;
        let ptr = buffer.ptr + plan.device_origin() as u64;
        Ok((buffer, DeviceArray::unlisted(ptr, plan.device_strides())))
    }

    /// Runs `run` on a stream that is ordered for `touches`, and counts `bytes` in the profile.
    pub(crate) fn transfer(
        &mut self,
        touches: &[Touch],
        (direction, bytes): (Direction, usize),
        site: &Site,
        queue: Option<i64>,
        run: impl FnOnce(&mut Self, Stream),
    ) {
        let stream = self.queue.stream_for(touches, queue);
        let span = Scope::current().map(|scope| {
            scope.moved(site, direction, bytes as u64);
            self.queue.timer().start_transfer(&scope, site, direction, stream)
        });
        run(self, stream);
        self.queue.timer().stop(span);
    }

    /// Copies an array to the device.
    ///
    /// # Safety
    ///
    /// `from` must be live, and `to` must be an allocated array of its shape.
    pub(crate) unsafe fn upload(
        &mut self,
        to: &DeviceArray,
        from: &HostArray,
        site: &Site,
        queue: Option<i64>,
    ) {
        if from.len() * from.element_size == 0 {
            return;
        }
        let plan = TransferPlan::between(from, to.strides);
        let moved = (Direction::ToDevice, plan.bytes());
        self.transfer(&[to.touch(from, true)], moved, site, queue, |memory, stream| {
            // SAFETY: the caller's promise.
            unsafe { memory.engine.upload(&plan, from.base, to.ptr, stream) }
        });
    }

    /// Copies arrays to the host, with one wait. The caller then unlocks the device and calls
    /// `Context::raise`.
    ///
    /// # Safety
    ///
    /// Each host array must be live, the caller's to write and apart from the others, and each device array must be
    /// allocated and hold valid values in that shape.
    pub(crate) unsafe fn download(
        &mut self,
        arrays: &[(HostArray, DeviceArray)],
        site: &Site,
        queue: Option<i64>,
    ) {
        let arrays = || arrays.iter().filter(|(to, _)| to.len() * to.element_size > 0);
        let plans: Vec<_> =
            arrays().map(|(to, from)| TransferPlan::between(to, from.strides)).collect();
        if plans.is_empty() {
            return;
        }
        let touches: Vec<_> = arrays().map(|(to, from)| from.touch(to, false)).collect();
        let copies: Vec<_> = plans
            .iter()
            .zip(arrays())
            .map(|(plan, (to, from))| (plan, to.base, from.ptr))
            .collect();
        let moved = (Direction::ToHost, plans.iter().map(TransferPlan::bytes).sum());
        self.transfer(&touches, moved, site, queue, |memory, stream| {
            // SAFETY: the caller's promise.
            unsafe { memory.engine.download(&copies, stream) }
        });
    }

    /// Copies an array to the host for the runtime's own use, without a trace in the profile.
    ///
    /// # Safety
    ///
    /// As for `download`.
    pub(crate) unsafe fn download_unseen(&mut self, to: &HostArray, from: &DeviceArray) {
        let plan = TransferPlan::between(to, from.strides);
        if plan.bytes() > 0 {
            let stream = self.queue.stream_for(&[from.touch(to, false)], None);
            // SAFETY: the caller's promise.
            unsafe { self.engine.download(&[(&plan, to.base, from.ptr)], stream) }
        }
    }

    /// Copies bytes to the device.
    ///
    /// # Safety
    ///
    /// As many bytes must be allocated at `to`.
    pub(crate) unsafe fn upload_bytes(
        &mut self,
        to: DevicePtr,
        from: &[u8],
        site: &Site,
        queue: Option<i64>,
    ) {
        let from = HostArray::of_slice(from.as_ptr(), from.len());
        // SAFETY: the slice is live, and the caller promises the rest.
        unsafe { self.upload(&DeviceArray::unlisted(to, from.strides), &from, site, queue) }
    }

    /// Copies bytes to the host, and waits. `Context::raise` follows, as for `download`.
    ///
    /// # Safety
    ///
    /// As many bytes must be allocated at `from`.
    pub(crate) unsafe fn download_bytes(
        &mut self,
        to: &mut [u8],
        from: DevicePtr,
        site: &Site,
        queue: Option<i64>,
    ) {
        // SAFETY: the slice is ours to write, any byte is a `u8`, and the caller promises the rest.
        unsafe { self.download_to(to.as_mut_ptr(), to.len(), from, site, queue) }
    }

    /// The same into memory that need not be initialised.
    ///
    /// # Safety
    ///
    /// Both sides must have so many bytes, and the host's must be the caller's to write.
    pub(crate) unsafe fn download_to(
        &mut self,
        to: *mut u8,
        bytes: usize,
        from: DevicePtr,
        site: &Site,
        queue: Option<i64>,
    ) {
        let to = HostArray::of_slice(to, bytes);
        // SAFETY: the caller's promise.
        unsafe { self.download(&[(to, DeviceArray::unlisted(from, to.strides))], site, queue) }
    }

    /// Zeroes device memory, without waiting.
    ///
    /// # Safety
    ///
    /// The memory must be allocated.
    pub(crate) unsafe fn zero(&mut self, to: DevicePtr, bytes: usize, queue: Option<i64>) {
        if bytes > 0 {
            let touch = Touch { start: to, end: to + bytes as u64, write: true };
            let stream = self.queue.stream_for(&[touch], queue);
            // SAFETY: memory goes back to the driver only once the device has no work left.
            unsafe { self.driver.zero(to, bytes, stream) }
        }
    }
}
