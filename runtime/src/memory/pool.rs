//! Device memory, kept for reuse.
//!
//! A released block is handed out again at once. That is safe because its next use names it in its
//! touches, and the queue orders that use after the earlier ones.

use crate::{
    context::State,
    driver::{DevicePtr, Driver},
    profile::Bytes,
    queue::Touch,
};
use std::{cmp::Reverse, collections::BTreeMap, fmt::Display, mem};

/// The alignment of the driver's blocks.
const GRAIN: usize = 256;

/// How much may lie idle beyond twice the most that was ever in use.
const IDLE_ALLOWANCE: usize = 64 << 20;

/// A block of device memory. It goes back through `State::release`.
#[derive(Debug)]
#[must_use]
pub(crate) struct Buffer {
    pub ptr: DevicePtr,
    /// At least what was asked for.
    pub capacity: usize,
}

impl Buffer {
    /// A use of all of it.
    #[inline]
    pub(crate) fn touch(&self, write: bool) -> Touch {
        Touch { start: self.ptr, end: self.ptr + self.capacity as u64, write }
    }
}

pub(crate) struct Pool {
    driver: &'static dyn Driver,
    /// Blocks by capacity.
    idle: BTreeMap<usize, Vec<DevicePtr>>,
    idle_bytes: usize,
    used_bytes: usize,
    peak_bytes: usize,
}

/// `bytes`, rounded up to one of eight sizes for each power of two.
fn size_class(bytes: usize) -> usize {
    let step = (1 << bytes.max(1).ilog2() >> 3).max(GRAIN);
    bytes.max(1).checked_next_multiple_of(step).unwrap_or(bytes)
}

impl Pool {
    pub(crate) fn new(driver: &'static dyn Driver) -> Self {
        Self { driver, idle: BTreeMap::new(), idle_bytes: 0, used_bytes: 0, peak_bytes: 0 }
    }

    fn reuse(&mut self, bytes: usize) -> Option<Buffer> {
        let mut fitting = self.idle.range_mut(bytes..=size_class(bytes));
        let (ptr, capacity) = fitting.find_map(|(&size, blocks)| Some((blocks.pop()?, size)))?;
        self.idle_bytes -= capacity;
        Some(Buffer { ptr, capacity })
    }

    fn fresh(&self, capacity: usize) -> Option<Buffer> {
        Some(Buffer { ptr: self.driver.allocate(capacity)?, capacity })
    }
}

impl State {
    /// Memory of any content, aligned to 256 bytes. If there is too little, the panic says `name`.
    pub(crate) fn allocate(&mut self, bytes: usize, name: impl Display) -> Buffer {
        let buffer = self.remote().pool.reuse(bytes).or_else(|| self.grow(bytes));
        let buffer = buffer.unwrap_or_else(|| self.out_of_memory(bytes, &name));
        let pool = &mut self.remote().pool;
        pool.used_bytes += buffer.capacity;
        pool.peak_bytes = pool.peak_bytes.max(pool.used_bytes);
        buffer
    }

    /// Takes a buffer back, without waiting. Queued launches may still use it.
    pub(crate) fn release(&mut self, buffer: Buffer) {
        let remote = self.remote();
        remote.queue.flush_conflicts(&[buffer.touch(true)]);
        remote.pool.used_bytes -= buffer.capacity;
        remote.pool.idle_bytes += buffer.capacity;
        remote.pool.idle.entry(buffer.capacity).or_default().push(buffer.ptr);
    }

    fn grow(&mut self, bytes: usize) -> Option<Buffer> {
        let pool = &self.remote().pool;
        if pool.idle_bytes > 2 * pool.peak_bytes + IDLE_ALLOWANCE {
            self.trim();
        }
        self.remote().pool.fresh(size_class(bytes)).or_else(|| {
            self.trim();
            self.remote().pool.fresh(bytes.max(1))
        })
    }

    /// Gives all idle blocks back to the driver.
    fn trim(&mut self) {
        let remote = self.remote();
        remote.queue.drain();
        remote.pool.idle_bytes = 0;
        for block in mem::take(&mut remote.pool.idle).into_values().flatten() {
            // SAFETY: the block came from `allocate`, and the device has no work left.
            unsafe { remote.driver.free(block) }
        }
    }

    #[cold]
    fn out_of_memory(&mut self, bytes: usize, name: &dyn Display) -> ! {
        let held = Bytes(self.remote().pool.used_bytes as u64);
        let mappings = self.table.mappings();
        let mut largest: Vec<_> =
            mappings.filter_map(|map| Some((map.buffer.as_ref()?.capacity, map))).collect();
        largest.sort_by_key(|&(capacity, _)| Reverse(capacity));
        let lines = largest.iter().take(5).map(|(capacity, map)| {
            format!("\n  {} for `{}`, mapped at {}", Bytes(*capacity as u64), map.name, map.site)
        });
        panic!(
            "offload: out of device memory: `{name}` needs {} ({bytes} bytes), and this program \
             holds {held}{}\nmap less at once, or work on the array in parts",
            Bytes(bytes as u64),
            lines.collect::<String>(),
        )
    }
}
