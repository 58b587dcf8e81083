//! What a device keeps of earlier launches: the descriptors of tables, and the rows of ragged nests.

use crate::{
    memory::{Buffer, Memory},
    queue::Touch,
    site::Site,
    transfer::Pinned,
};
use rustc_hash::FxHashMap;
use std::{
    mem,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

/// Beyond this many bytes all is dropped, and made again as it is needed.
const MAX_BYTES: usize = 256 << 20;
/// What is smaller counts as this much, which bounds the number of things kept.
const MIN_BYTES: usize = 32 << 10;
const HINTS: usize = 1 << 16;

/// The rows of a ragged nest.
struct Counting {
    rows: Buffer,
    hint: Hint,
    /// How many hints had been given out with its own.
    hinted: usize,
}

/// A word of pinned memory where a counting kernel leaves its total, for the host to size later grids by.
/// Nothing waits for it, and a stale value only costs time.
#[derive(Clone, Copy)]
pub(super) struct Hint(*mut u64);

impl Hint {
    pub(super) fn address(self) -> u64 {
        self.0.addr() as u64
    }

    fn word(&self) -> &AtomicU64 {
        // SAFETY: the hints of a device are aligned, and never freed.
        unsafe { AtomicU64::from_ptr(self.0) }
    }

    pub(super) fn cells(self) -> Option<u64> {
        Some(self.word().load(Relaxed)).filter(|&cells| cells > 0)
    }
}

#[derive(Default)]
pub(super) struct Descriptors {
    /// By their content.
    tables: FxHashMap<Vec<u64>, Buffer>,
    /// By all that they were counted from.
    countings: FxHashMap<Vec<u64>, Counting>,
    bytes: usize,
    /// Room for hints, and how many have been given out.
    hints: Option<Pinned>,
    hinted: usize,
}

impl Descriptors {
    /// Called between launches, as it may drop what a launch has been given. Says whether it has.
    #[inline]
    pub(super) fn make_room(&mut self, memory: &mut Memory) -> bool {
        let is_full = self.bytes > MAX_BYTES;
        if is_full {
            self.bytes = 0;
            let rows = mem::take(&mut self.countings).into_values().map(|counting| counting.rows);
            mem::take(&mut self.tables)
                .into_values()
                .chain(rows)
                .for_each(|buffer| memory.release(buffer));
        }
        is_full
    }

    /// A read of device memory that holds `words`.
    pub(super) fn table(
        &mut self,
        memory: &mut Memory,
        words: Vec<u64>,
        name: &str,
        site: &Site,
        queue: Option<i64>,
    ) -> Result<Touch, String> {
        if let Some(known) = self.tables.get(&words) {
            return Ok(known.touch(false));
        }
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let buffer = memory.try_allocate(bytes.len(), format_args!("the table of `{name}`"))?;
        // SAFETY: the buffer has room for the bytes.
        unsafe { memory.upload_bytes(buffer.ptr, &bytes, site, queue) };
        let touch = buffer.touch(false);
        self.bytes += buffer.capacity.max(MIN_BYTES);
        self.tables.insert(words, buffer);
        Ok(touch)
    }

    /// The hint that has been out of use the longest, cleared.
    pub(super) fn next_hint(&mut self, memory: &Memory) -> Hint {
        let hints = self.hints.get_or_insert_with(|| Pinned::new(memory.driver, 8 * HINTS));
        self.hinted += 1;
        let hint = Hint(hints.as_ptr().cast::<u64>().wrapping_add(self.hinted % HINTS));
        hint.word().store(0, Relaxed);
        hint
    }

    /// A read of the rows that were counted from `key`, and their hint unless it has gone to others.
    pub(super) fn counting(&self, key: &[u64]) -> Option<(Touch, Option<Hint>)> {
        let Counting { rows, hint, hinted } = self.countings.get(key)?;
        Some((rows.touch(false), (self.hinted - hinted < HINTS).then_some(*hint)))
    }

    pub(super) fn keep_counting(&mut self, key: Vec<u64>, rows: Buffer, hint: Hint) {
        self.bytes += rows.capacity.max(MIN_BYTES);
        self.countings.insert(key, Counting { rows, hint, hinted: self.hinted });
    }
}
