//! Page-locked host memory, which a device copies at the full speed of the bus.

use crate::driver::Driver;
use std::{
    collections::BTreeMap,
    ptr::NonNull,
    sync::{Mutex, MutexGuard, PoisonError},
};

/// The start and length of each live `Pinned`, so that a view of one is known for pinned too.
fn ranges() -> MutexGuard<'static, BTreeMap<usize, usize>> {
    static RANGES: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());
    RANGES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether the address lies in a `Pinned`.
pub(super) fn is_pinned(address: *const u8) -> bool {
    let at = address.addr();
    ranges().range(..=at).next_back().is_some_and(|(start, bytes)| at - start < *bytes)
}

/// An allocation, aligned to 256 bytes. Its owner drops it only when no queued copy uses it.
pub(crate) struct Pinned {
    driver: &'static dyn Driver,
    memory: NonNull<u8>,
    bytes: usize,
}

// SAFETY: it owns its memory, and a driver may be called on any thread.
unsafe impl Send for Pinned {}
// SAFETY: it only hands out its address.
unsafe impl Sync for Pinned {}

impl Pinned {
    pub(crate) fn new(driver: &'static dyn Driver, bytes: usize) -> Self {
        let memory = driver.allocate_pinned(bytes).unwrap_or_else(|| {
            panic!("offload: the system would not pin {bytes} bytes of host memory; free some, or pin less")
        });
        ranges().insert(memory.addr().get(), bytes);
        Self { driver, memory, bytes }
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes
    }

    pub(crate) fn as_ptr(&self) -> *mut u8 {
        self.memory.as_ptr()
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        ranges().remove(&self.memory.addr().get());
        // SAFETY: it came from `allocate_pinned`, and the owner has waited for its copies.
        unsafe { self.driver.free_pinned(self.memory) }
    }
}
