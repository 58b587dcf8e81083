//! Brings what a kernel has pushed to a vector into the serial order, on the device.
//!
//! Each push that an iteration can make has a slot. A second kernel closes the gaps between those
//! that were filled, and the result becomes the device's copy of the vector's new elements. If marked
//! code does not follow the vector, it goes straight into its spare capacity.

use super::{Launches, arguments::Arguments};
use crate::{
    capture::{HostArray, Leaf},
    clauses::Appended,
    data,
    driver::{Command, DevicePtr, Driver, Function, Source},
    env::is_checked,
    memory::{Access, Borrower, DeviceArray},
    queue::{Kernel, Launch},
    site::Site,
};
use offload_kernels_gen::{
    emit::compacting_kernel,
    program::Append,
    schedule::{PUSH_COUNTERS, SCAN_CELLS, SCAN_THREADS},
};

/// A list of fewer bytes is on the host as soon as its length is.
const MIN_KEPT_BYTES: usize = 1 << 10;

/// The pushes to one vector.
pub(super) struct Pushes {
    /// The number of slots, and the addresses of their values, their marks, and the counts of those that are filled.
    slots: u64,
    pub values: DevicePtr,
    pub marks: DevicePtr,
    pub counters: DevicePtr,
    /// The words that the counters of this launch span.
    counter_words: usize,
    /// That of the words through which the blocks of the second kernel hand on their sums.
    sums: DevicePtr,
    /// How many elements wait beyond the end of the vector.
    fetched: usize,
    /// Why they could not be fetched. It is no error of the launch, which must not be tried again.
    pub failure: Option<String>,
}

/// The kernel whose words are the prelude's `Compaction`.
pub(super) struct Compact(Function);

fn tiles(slots: u64) -> u64 {
    slots.div_ceil((SCAN_THREADS * SCAN_CELLS).into())
}

impl Compact {
    fn new(driver: &dyn Driver) -> &'static Self {
        let name = "offload_compact";
        let text = &compacting_kernel(name);
        let source = Source {
            name,
            text,
            parameters: &[0],
            fast_math: false,
            cooperative: true,
            starts_early: false,
            shared_bytes: 0,
        };
        let function = driver.compile(&source).unwrap_or_else(|log| {
            panic!("offload: the kernel for `append` does not compile:\n{log}")
        });
        Box::leak(Box::new(Self(function)))
    }
}

impl Kernel for Compact {
    fn site(&self) -> &'static Site {
        &Site { file: "", line: 0, name: "append" }
    }

    fn capacity(&self) -> usize {
        1
    }

    fn commands(&self, words: &[u64], _count: usize, issue: &mut dyn FnMut(&Command)) {
        let (grid, block) = ([tiles(words[4]) as u32, 1, 1], [SCAN_THREADS, 1, 1]);
        issue(&Command { function: self.0, grid, block, words });
    }
}

impl Arguments<'_> {
    pub(super) fn room_for_pushes(
        &mut self,
        slots: u64,
        blocks: u64,
        to: &Append,
    ) -> Result<Pushes, String> {
        let [most, apart, in_a_row] = PUSH_COUNTERS.map(u64::from);
        let words = blocks.div_ceil(in_a_row).min(most) * apart;
        let values =
            self.temporary(slots.saturating_mul(to.element.size() as u64), false, &to.name)?;
        let before_marks = 8 * words + 8 * (1 + 2 * tiles(slots));
        let counters = self.temporary(slots.saturating_add(before_marks), true, &to.name)?;
        let (sums, marks) = (counters + 8 * words, counters + before_marks);
        Ok(Pushes {
            slots,
            values,
            marks,
            counters,
            counter_words: words as usize,
            sums,
            fetched: 0,
            failure: None,
        })
    }

    /// Queues the kernel that copies the pushes of `size` bytes each to follow each other.
    ///
    /// # Safety
    ///
    /// The launch's touches must include room for all of them at `to`.
    unsafe fn compact(&mut self, pushes: &Pushes, size: usize, to: DevicePtr) {
        let (launches, memory) = Launches::with_memory(self.state);
        let kernel = *launches.compact.get_or_insert_with(|| Compact::new(memory.driver));
        let words = &[pushes.marks, pushes.values, to, pushes.sums, pushes.slots, size as u64];
        let (touches, queue) = (&self.lists.touches, self.request.queue);
        let launch = Launch { kernel, words, touches, hold: false, queue, may_fault: false };
        // SAFETY: as many slots are marked as the counters say, and the caller promises the rest.
        unsafe { self.state.submit(launch) };
    }

    /// Waits for the launch, and leaves its pushes to the vector with this index beyond the end of that.
    ///
    /// # Safety
    ///
    /// It must be the vector that the kernel pushed to.
    pub(super) unsafe fn fetch(
        &mut self,
        pushes: &mut Pushes,
        index: usize,
        vector: &mut dyn Appended,
    ) -> Result<(), String> {
        let (request, mut counts) = (self.request, vec![0u64; pushes.counter_words]);
        let (site, queue, options) = (request.instance.site, request.queue, request.call.options);
        let to = HostArray::of_slice(counts.as_mut_ptr().cast_const(), counts.len());
        let from = DeviceArray::unlisted(pushes.counters, to.strides);
        // SAFETY: the counters are among the launch's temporaries, and `counts` is as long.
        unsafe { self.state.memory().download_unseen(&to, &from) };
        pushes.fetched = counts.iter().sum::<u64>() as usize;
        let size = request.instance.program.appends[index].element.size();
        let bytes = pushes.fetched * size;
        if bytes == 0 {
            return Ok(());
        }
        let room = vector.__offload_reserve(pushes.fetched);
        let list = HostArray::of_slice(room.cast_const(), pushes.fetched);
        let list = HostArray { element: vector.__offload_element(), element_size: size, ..list };
        let name = options.lists.get(index).filter(|_| bytes >= MIN_KEPT_BYTES && !is_checked());
        let holders =
            name.map_or(Vec::new(), |name| options.holders.of(name, &Leaf::Array(list), None));
        if let Some(name) = name.filter(|_| !holders.is_empty()) {
            let borrower = &Borrower { name, site, queue, holders: &|_| holders.clone() };
            // SAFETY: the room is the vector's, which these hold and may write. Its copy is written
            // whole, so the host's bytes are read only once they have been downloaded.
            unsafe {
                if let Ok(copy) = data::adopt(self.state.memory(), &list, borrower) {
                    self.lists.touches.push(copy.touch(&list, true));
                    self.compact(pushes, size, copy.ptr);
                    self.state.memory().acquire(&list, &copy, Access::Write, borrower);
                    return Ok(());
                }
            }
        }
        let packed = self.temporary(bytes as u64, false, "the pushes")?;
        // SAFETY: both sides have room for the pushes.
        unsafe {
            self.compact(pushes, size, packed);
            self.state.memory().download_to(room, bytes, packed, site, queue);
        }
        Ok(())
    }
}

impl Pushes {
    /// # Safety
    ///
    /// They must have been fetched for this vector, which has not changed since.
    pub(super) unsafe fn deliver(&self, vector: &mut dyn Appended) {
        if let Some(message) = &self.failure {
            panic!("{message}");
        }
        // SAFETY: each value is one that the kernel pushed, and is in place before the host reads it.
        unsafe { vector.__offload_extend(self.fetched, &|_| {}) }
    }
}
