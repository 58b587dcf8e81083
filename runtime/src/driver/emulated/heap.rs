//! The emulated device's memory: host allocations that no array of the user's shares.

use crate::{driver::DevicePtr, env::setting};
use std::{
    alloc::{GlobalAlloc, Layout, System},
    collections::BTreeMap,
    ptr::{self, NonNull},
};

const ALIGN: usize = 256;
/// New memory is filled with garbage up to here; the rest is left for the system to commit lazily.
const POISONED_BYTES: usize = 1 << 20;

struct Allocation {
    layout: Layout,
    /// How much of the capacity it takes. Pinned memory takes none.
    charge: usize,
}

pub(super) struct Heap {
    available: usize,
    allocations: BTreeMap<usize, Allocation>,
}

impl Heap {
    pub(super) fn new(capacity: usize) -> Self {
        Self { available: capacity, allocations: BTreeMap::new() }
    }

    pub(super) fn from_environment() -> Result<Self, String> {
        let Some(bytes) = setting("OFFLOAD_EMULATED_MEMORY") else {
            return Ok(Self::new(usize::MAX));
        };
        let bytes = bytes.to_string_lossy();
        bytes.replace('_', "").parse().map(Self::new).map_err(|_| {
            format!("OFFLOAD_EMULATED_MEMORY is `{bytes}`; give a number of bytes, such as 1000000")
        })
    }

    pub(super) fn allocate(&mut self, bytes: usize, charge: usize) -> Option<NonNull<u8>> {
        let left = self.available.checked_sub(charge)?;
        let layout = Layout::from_size_align(bytes.max(1), ALIGN).ok()?;
        // SAFETY: the size is not zero.
        let memory = NonNull::new(unsafe { System.alloc(layout) })?;
        // SAFETY: it lies within the new allocation.
        unsafe { memory.write_bytes(0xa5, bytes.min(POISONED_BYTES)) };
        self.available = left;
        self.allocations.insert(memory.as_ptr().expose_provenance(), Allocation { layout, charge });
        Some(memory)
    }

    /// Safety: nothing uses the memory any more.
    pub(super) unsafe fn free(&mut self, address: usize) {
        let Some(Allocation { layout, charge }) = self.allocations.remove(&address) else {
            panic!("offload: {address:#x} was freed, and is not an allocation of the device");
        };
        self.available += charge;
        // SAFETY: `allocate` made it with this layout.
        unsafe { System.dealloc(ptr::with_exposed_provenance_mut(address), layout) }
    }

    /// The host's pointer to a range of device memory. Like CUDA, it refuses any other range.
    pub(super) fn resolve(&self, at: DevicePtr, bytes: usize) -> *mut u8 {
        let at = at as usize;
        let holder = self.allocations.range(..=at).next_back();
        let inside = holder.is_some_and(|(start, held)| at - start + bytes <= held.layout.size());
        assert!(inside || bytes == 0, "offload: {bytes} bytes at {at:#x} are not device memory");
        ptr::with_exposed_provenance_mut(at)
    }
}

/// Zeroes memory, by handing whole pages back where it is large, so that it stays uncommitted.
///
/// Safety: the range came from `resolve`, and nothing else uses it meanwhile.
pub(super) unsafe fn zero(start: *mut u8, bytes: usize) {
    #[cfg(target_os = "linux")]
    if bytes >= 4 * POISONED_BYTES {
        const LARGEST_PAGE: usize = 1 << 16;
        let head = start.align_offset(LARGEST_PAGE);
        let pages = (bytes - head) / LARGEST_PAGE * LARGEST_PAGE;
        // SAFETY: all three parts lie in the range. The system's allocator hands out private
        // anonymous memory, which reads as zeros after this advice.
        unsafe {
            if libc::madvise(start.add(head).cast(), pages, libc::MADV_DONTNEED) == 0 {
                start.write_bytes(0, head);
                return start.add(head + pages).write_bytes(0, bytes - head - pages);
            }
        }
    }
    // SAFETY: the caller promises it.
    unsafe { start.write_bytes(0, bytes) }
}
