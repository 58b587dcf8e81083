//! Waiting for a device.

use super::{Context, fault};
use crate::{
    profile,
    queue::{USED, route_of},
};
use std::{
    sync::atomic::{AtomicU32, Ordering::Acquire},
    time::{Duration, Instant},
};

/// After so long, the few microseconds that a flag saves no longer count. A kernel that has failed
/// may never set it.
const MAX_POLLING: Duration = Duration::from_micros(500);

impl Context {
    /// Waits for the set `lanes`, without keeping other threads from the device meanwhile.
    pub(super) fn synchronize(&self, lanes: u64) {
        let Some(driver) = self.driver else { return };
        let marks = self.lock().memory().queue.marks(lanes);
        marks.iter().for_each(|mark| driver.synchronize(mark.stream));
        fault::finished(self.index, lanes);
        self.lock().memory().queue.reached(marks);
    }

    /// Waits for `queue`, then panics if a kernel of this thread has faulted. The caller must not
    /// hold the lock.
    pub(crate) fn finish(&self, queue: Option<i64>) {
        self.synchronize(1 << route_of(queue).lane);
        self.raise();
    }

    /// Only waits for `queue`, whose last launch may say by a `flag` that it is done.
    pub(crate) fn wait_at(&self, flag: Option<&AtomicU32>, queue: Option<i64>) {
        // A profile reads its events once the streams have been waited for.
        if let Some(flag) = flag.filter(|_| !profile::is_on()) {
            let lanes = 1 << route_of(queue).lane;
            self.lock().memory().queue.flush_lanes(lanes);
            let start = Instant::now();
            while flag.load(Acquire) == 0 && start.elapsed() < MAX_POLLING {
                std::hint::spin_loop();
            }
            if flag.load(Acquire) != 0 {
                return fault::finished(self.index, lanes);
            }
        }
        self.synchronize(1 << route_of(queue).lane);
    }

    /// Waits as `finish` does, and says whether a kernel has faulted, in place of a panic.
    pub(crate) fn has_faulted(&self, queue: Option<i64>) -> bool {
        self.synchronize(1 << route_of(queue).lane);
        self.take_fault().is_some()
    }
}

/// Waits for all queued work.
///
/// It is needed only for timing: a launch returns at once, and transfers and reductions wait by
/// themselves.
///
/// ```
/// let start = std::time::Instant::now();
/// // Offloaded loops go here.
/// offload::wait();
/// println!("{:?}", start.elapsed());
/// ```
///
/// # Panics
///
/// If a kernel that this thread launched has panicked.
pub fn wait() {
    let contexts = USED.get() | 1 << Context::current().index;
    Context::among(contexts).for_each(|context| context.synchronize(u64::MAX));
    Context::among(contexts).for_each(Context::raise);
}
