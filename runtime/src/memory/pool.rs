//! Device memory, kept for reuse.
//!
//! A released block is handed out again at once. That is safe because its next use names it in its
//! touches, and the queue orders that use after the earlier ones.

use super::Memory;
use crate::{driver::DevicePtr, profile::Bytes, queue::Touch};
use std::{cmp::Reverse, collections::BTreeMap, fmt::Display, mem};

/// The alignment of the driver's blocks.
const GRAIN: usize = 256;

/// How much may lie idle beyond twice the most that was ever in use.
const IDLE_ALLOWANCE: usize = 64 << 20;

/// A block of device memory. It goes back through `Memory::release`.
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

#[derive(Default)]
pub(super) struct Pool {
    /// Blocks by capacity.
    idle: BTreeMap<usize, Vec<DevicePtr>>,
    idle_bytes: usize,
    used_bytes: usize,
    peak_bytes: usize,
    shortages: usize,
}

/// `bytes`, rounded up to one of eight sizes for each power of two.
fn size_class(bytes: usize) -> usize {
    let step = (1 << bytes.max(1).ilog2() >> 3).max(GRAIN);
    bytes.max(1).checked_next_multiple_of(step).unwrap_or(bytes)
}

impl Pool {
    fn reuse(&mut self, bytes: usize) -> Option<Buffer> {
        let mut fitting = self.idle.range_mut(bytes..=size_class(bytes));
        let (ptr, capacity) = fitting.find_map(|(&size, blocks)| Some((blocks.pop()?, size)))?;
        self.idle_bytes -= capacity;
        Some(Buffer { ptr, capacity })
    }
}

impl Memory {
    /// Memory of any content, aligned to 256 bytes. If there is too little, arrays that are only kept
    /// for later go back to the host, and if that does not help, the error says `name`.
    pub(crate) fn try_allocate(
        &mut self,
        bytes: usize,
        name: impl Display,
    ) -> Result<Buffer, String> {
        let buffer = loop {
            if let Some(buffer) = self.pool.reuse(bytes).or_else(|| self.grow(bytes)) {
                break buffer;
            }
            if !self.evict_oldest() {
                return Err(self.out_of_memory(bytes, &name));
            }
        };
        self.pool.used_bytes += buffer.capacity;
        self.pool.peak_bytes = self.pool.peak_bytes.max(self.pool.used_bytes);
        Ok(buffer)
    }

    /// As `try_allocate`, but the error is a panic.
    pub(crate) fn allocate(&mut self, bytes: usize, name: impl Display) -> Buffer {
        self.try_allocate(bytes, name).unwrap_or_else(|message| panic!("{message}"))
    }

    /// How many allocations have failed.
    pub(crate) fn shortages(&self) -> usize {
        self.pool.shortages
    }

    /// Takes a buffer back, without waiting. Queued launches may still use it.
    pub(crate) fn release(&mut self, buffer: Buffer) {
        self.queue.flush_conflicts(&[buffer.touch(true)]);
        self.pool.used_bytes -= buffer.capacity;
        self.pool.idle_bytes += buffer.capacity;
        self.pool.idle.entry(buffer.capacity).or_default().push(buffer.ptr);
    }

    fn fresh(&self, capacity: usize) -> Option<Buffer> {
        Some(Buffer { ptr: self.driver.allocate(capacity)?, capacity })
    }

    fn grow(&mut self, bytes: usize) -> Option<Buffer> {
        if self.pool.idle_bytes > 2 * self.pool.peak_bytes + IDLE_ALLOWANCE {
            self.trim();
        }
        self.fresh(size_class(bytes)).or_else(|| {
            self.trim();
            self.fresh(bytes.max(1))
        })
    }

    /// Gives all idle blocks back to the driver.
    fn trim(&mut self) {
        self.queue.drain();
        self.pool.idle_bytes = 0;
        for block in mem::take(&mut self.pool.idle).into_values().flatten() {
            // SAFETY: the block came from `allocate`, and the device has no work left.
            unsafe { self.driver.free(block) }
        }
    }

    #[cold]
    fn out_of_memory(&mut self, bytes: usize, name: &dyn Display) -> String {
        self.pool.shortages += 1;
        let held = Bytes(self.pool.used_bytes as u64);
        let residents = self.residents.iter();
        let mut largest: Vec<_> =
            residents.filter_map(|(_, it)| Some((it.buffer.as_ref()?.capacity, it))).collect();
        largest.sort_by_key(|&(capacity, _)| Reverse(capacity));
        let lines = largest.iter().take(5).map(|(capacity, it)| {
            format!("\n  {} for `{}`, mapped at {}", Bytes(*capacity as u64), it.name, it.site)
        });
        format!(
            "offload: out of device memory: `{name}` needs {} ({bytes} bytes), and this program \
             holds {held}{}\nmap less at once, or work on the array in parts",
            Bytes(bytes as u64),
            lines.collect::<String>(),
        )
    }
}
