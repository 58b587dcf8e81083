//! What a device keeps of earlier launches: the descriptors of tables, and the rows of ragged nests.

use crate::{
    context::State,
    memory::{Buffer, Site},
    queue::Touch,
};
use rustc_hash::FxHashMap;

/// Beyond this many bytes all is dropped, and made again as it is needed.
const MOST_BYTES: usize = 256 << 20;
/// The most countings that are kept. Those of bounds that have changed since are of no use.
const MOST_COUNTINGS: usize = 64;

#[derive(Default)]
pub(super) struct Descriptors {
    /// By their content.
    tables: FxHashMap<Vec<u64>, Buffer>,
    /// By all that they were counted from, the most recently used last.
    countings: Vec<(Vec<u64>, Buffer)>,
    bytes: usize,
}

impl State {
    /// Called between launches, as it may drop what a launch has been given.
    #[inline]
    pub(super) fn make_room_for_descriptors(&mut self) {
        if self.launches.descriptors.bytes > MOST_BYTES {
            let all = std::mem::take(&mut self.launches.descriptors);
            all.tables
                .into_iter()
                .chain(all.countings)
                .for_each(|(_, buffer)| self.release(buffer));
        }
    }

    /// A read of device memory that holds `words`.
    pub(super) fn descriptors(
        &mut self,
        words: Vec<u64>,
        name: &str,
        site: &Site,
        queue: Option<i64>,
    ) -> Touch {
        if let Some(known) = self.launches.descriptors.tables.get(&words) {
            return known.touch(false);
        }
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let buffer = self.allocate(bytes.len(), format_args!("the table of `{name}`"));
        // SAFETY: the buffer has room for the bytes.
        unsafe { self.upload_bytes(buffer.ptr, &bytes, site, queue) };
        let (touch, kept) = (buffer.touch(false), &mut self.launches.descriptors);
        // Small tables count as large, which bounds their number too.
        kept.bytes += buffer.capacity.max(32 << 10);
        kept.tables.insert(words, buffer);
        touch
    }

    /// A read of the rows that were counted from `key`.
    pub(super) fn counting(&mut self, key: &[u64]) -> Option<Touch> {
        let countings = &mut self.launches.descriptors.countings;
        let at = countings.iter().rposition(|(known, _)| known == key)?;
        countings[at..].rotate_left(1);
        countings.last().map(|(_, rows)| rows.touch(false))
    }

    pub(super) fn keep_counting(&mut self, key: Vec<u64>, rows: Buffer) {
        let kept = &mut self.launches.descriptors;
        kept.bytes += rows.capacity;
        kept.countings.push((key, rows));
        if kept.countings.len() > MOST_COUNTINGS {
            let (_, oldest) = kept.countings.remove(0);
            kept.bytes -= oldest.capacity;
            self.release(oldest);
        }
    }
}
