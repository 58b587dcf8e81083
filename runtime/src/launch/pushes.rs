//! Brings what a kernel has pushed to a vector into the serial order, on the device.
//!
//! Each push that an iteration can make has a slot. A second kernel closes the gaps between those
//! that were filled, and the result goes straight into the vector's spare capacity.

use super::{Launches, arguments::Arguments};
use crate::{
    clauses::Appended,
    driver::{Command, DevicePtr, Driver, Function, Source},
    queue::{Kernel, Launch},
    site::Site,
};
use offload_kernels_gen::{
    emit::compacting_kernel,
    schedule::{SCAN_CELLS, SCAN_THREADS},
};

/// The pushes to one vector.
#[derive(Default)]
pub(super) struct Pushes {
    /// The number of slots, and the addresses of their values, their marks and the count of those that are filled.
    pub slots: u64,
    pub values: DevicePtr,
    pub marks: DevicePtr,
    pub counter: DevicePtr,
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
    /// Waits for the launch, and leaves its pushes of `size` bytes each beyond the end of `vector`.
    ///
    /// # Safety
    ///
    /// It must be the vector that the kernel pushed to.
    pub(super) unsafe fn fetch(
        &mut self,
        pushes: &mut Pushes,
        size: usize,
        vector: &mut dyn Appended,
    ) -> Result<(), String> {
        let (site, queue, mut count) = (self.request.instance.site, self.request.queue, [0; 8]);
        // SAFETY: the counter is one of the launch's temporaries.
        unsafe { self.state.memory().download_bytes(&mut count, pushes.counter, site, queue) };
        pushes.fetched = u64::from_le_bytes(count) as usize;
        let bytes = pushes.fetched * size;
        if bytes == 0 {
            return Ok(());
        }
        let packed = self.temporary(bytes as u64, false, "the pushes")?;
        let sums =
            self.temporary(8 * (1 + 2 * tiles(pushes.slots)), true, "the tiles of a scan")?;
        let (launches, memory) = Launches::with_memory(self.state);
        let kernel = *launches.compact.get_or_insert_with(|| Compact::new(memory.driver));
        let words = &[pushes.marks, pushes.values, packed, sums, pushes.slots, size as u64];
        let launch = Launch {
            kernel,
            words,
            touches: &self.lists.touches,
            hold: false,
            queue,
            may_fault: false,
        };
        let room = vector.__offload_reserve(pushes.fetched);
        // SAFETY: as many slots are marked as the counter says, and both sides have room for that many values.
        unsafe {
            self.state.submit(launch);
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
        // SAFETY: the values are in place already, and each is one that the kernel pushed.
        unsafe { vector.__offload_extend(self.fetched, &|_| {}) }
    }
}
