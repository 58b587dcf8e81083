//! Moves arrays between host and device, for regions, updates and fields alike.

mod layout;
mod pinned;
mod plan;
mod ring;
mod staging;
#[cfg(test)]
mod tests;

pub(crate) use pinned::Pinned;
pub(crate) use plan::TransferPlan;

use crate::driver::{DevicePtr, Driver, Stream};
use plan::Method;
use ring::Ring;
use staging::{Staging, Tuning};
use std::ops::Range;

/// Up to this size the calling thread packs an array by itself, in one piece.
const SMALL_BYTES: usize = ring::SEGMENT_BYTES / 2;
/// How many bytes of small arrays come back for one wait.
const INBOX_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Direction {
    Upload,
    Download,
}

/// A plan with its two sides. It is *valid* if both have the plan's layout, the host's side may be
/// read or written as the direction needs, and the device's outlives the stream's copy.
#[derive(Clone, Copy)]
struct Transfer {
    plan: TransferPlan,
    host: *mut u8,
    device: DevicePtr,
}

impl Transfer {
    /// Queues the copy of a range of the packed bytes through `buffer`, packing it first to upload.
    ///
    /// Safety: it is valid, and the buffer holds the range and is left alone until the copy is done.
    unsafe fn start_staged(
        &self,
        direction: Direction,
        range: Range<usize>,
        buffer: *mut u8,
        driver: &dyn Driver,
        stream: Stream,
    ) {
        // SAFETY: the caller promises it.
        unsafe {
            if direction == Direction::Upload {
                self.plan.host.pack(range.clone(), self.host, buffer);
            }
            self.plan.for_each_staged_copy(
                range,
                self.device,
                |at, device, rows| match direction {
                    Direction::Upload => driver.upload(device, buffer.add(at), rows, stream),
                    Direction::Download => driver.download(buffer.add(at), device, rows, stream),
                },
            );
        }
    }
}

/// A device's pinned buffers and copying threads. Each is made when it is first needed.
pub(crate) struct Engine {
    driver: &'static dyn Driver,
    ring: Ring,
    inbox: Option<Pinned>,
    staging: Staging,
}

impl Engine {
    pub(crate) fn new(driver: &'static dyn Driver) -> Self {
        Self::tuned(driver, Tuning::default())
    }

    fn tuned(driver: &'static dyn Driver, tuning: Tuning) -> Self {
        Self { driver, ring: Ring::new(driver), inbox: None, staging: Staging::new(driver, tuning) }
    }

    /// Copies an array to the device, in the stream's order. It is done with host memory when it
    /// returns, and the device may still be receiving.
    ///
    /// Safety: both sides have the plan's layout, and the device's outlives the stream's copy.
    pub(crate) unsafe fn upload(
        &mut self,
        plan: &TransferPlan,
        host: *const u8,
        device: DevicePtr,
        stream: Stream,
    ) {
        let (transfer, bytes) =
            (Transfer { plan: *plan, host: host.cast_mut(), device }, plan.bytes());
        // SAFETY: the caller promises that the transfer is valid, and an upload only reads `host`.
        unsafe {
            if bytes <= SMALL_BYTES {
                let buffer = self.ring.reserve(bytes, stream);
                transfer.start_staged(Direction::Upload, 0..bytes, buffer, self.driver, stream);
            } else if self.start_direct(Direction::Upload, plan, transfer.host, device, stream) {
                self.driver.synchronize(stream);
            } else {
                self.staging.run(Direction::Upload, vec![transfer], stream);
            }
        }
    }

    /// Copies arrays to the host, in the stream's order, and returns with the data in place.
    ///
    /// Safety: both sides of each have its plan's layout, and nothing else uses the host's meanwhile,
    /// not even another of them.
    pub(crate) unsafe fn download(
        &mut self,
        arrays: &[(&TransferPlan, *mut u8, DevicePtr)],
        stream: Stream,
    ) {
        let (driver, mut large, mut rest) = (self.driver, Vec::new(), arrays);
        while !rest.is_empty() {
            let inbox = self.inbox.get_or_insert_with(|| Pinned::new(driver, INBOX_BYTES)).as_ptr();
            let (batch, later) = rest.split_at(inbox_places(rest).count());
            for (at, &(&plan, host, device)) in inbox_places(batch) {
                let (transfer, range) = (Transfer { plan, host, device }, 0..plan.bytes());
                // SAFETY: the transfer is valid, it has its own place, and the stream is awaited below.
                unsafe {
                    if let Some(at) = at {
                        transfer.start_staged(
                            Direction::Download,
                            range,
                            inbox.add(at),
                            driver,
                            stream,
                        );
                    } else if !self.start_direct(Direction::Download, &plan, host, device, stream) {
                        large.push(transfer);
                    }
                }
            }
            if later.is_empty() && !large.is_empty() {
                // SAFETY: the transfers are valid.
                unsafe {
                    self.staging.run(Direction::Download, std::mem::take(&mut large), stream)
                };
            }
            driver.synchronize(stream);
            for (at, &(plan, host, _)) in inbox_places(batch) {
                if let Some(at) = at {
                    // SAFETY: the array has arrived at its place.
                    unsafe { plan.host.scatter(0..plan.bytes(), host, inbox.add(at)) };
                }
            }
            rest = later;
        }
    }

    /// Queues a transfer and returns at once, if the host's side is pinned and the device can reach
    /// it well. Otherwise it does nothing and returns false.
    ///
    /// Safety: both sides have the plan's layout, and are left alone until the stream has done it.
    pub(crate) unsafe fn start_direct(
        &self,
        direction: Direction,
        plan: &TransferPlan,
        host: *mut u8,
        device: DevicePtr,
        stream: Stream,
    ) -> bool {
        let direct = plan.method != Method::Packed && pinned::is_pinned(host);
        if direct {
            // SAFETY: the caller promises it.
            plan.for_each_direct_copy(device, |at, device, rows| unsafe {
                match direction {
                    Direction::Upload => self.driver.upload(device, host.offset(at), rows, stream),
                    Direction::Download => {
                        self.driver.download(host.offset(at), device, rows, stream)
                    }
                }
            });
        }
        direct
    }
}

/// The leading arrays whose small ones fit the inbox together, each small one with its place there.
fn inbox_places<'a, 'p>(
    arrays: &'a [(&'p TransferPlan, *mut u8, DevicePtr)],
) -> impl Iterator<Item = (Option<usize>, &'a (&'p TransferPlan, *mut u8, DevicePtr))> {
    arrays.iter().scan(0, |used, array| {
        let place = (array.0.bytes() <= SMALL_BYTES).then_some(*used);
        *used += place.map_or(0, |_| array.0.bytes().next_multiple_of(64));
        (*used <= INBOX_BYTES).then_some((place, array))
    })
}
