//! Large transfers of ordinary memory. Several threads each fill or empty one pinned buffer while
//! their other one is on the bus.

use super::{Direction, Pinned, Transfer};
use crate::{
    driver::{Driver, Event, Stream},
    fork,
};
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use std::{
    mem,
    num::NonZero,
    ops::Range,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
};

/// Threads take turns at the driver's calls, and with smaller pieces those leave the bus idle.
const SHARED_PIECE: usize = 1 << 20;
/// One thread by itself does better to start the bus early.
const LONE_PIECE: usize = 256 << 10;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tuning {
    pub threads: usize,
    /// The size of each buffer.
    pub piece: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            threads: thread::available_parallelism().map_or(1, NonZero::get).min(16),
            piece: 2 << 20,
        }
    }
}

struct Buffer {
    driver: &'static dyn Driver,
    memory: Pinned,
    /// Recorded after the last copy that uses the memory.
    idle: Event,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.driver.synchronize_event(self.idle);
    }
}

/// A thread's buffers, the one to use next first.
type Pair = [Buffer; 2];

/// Transfers cut into pieces, which threads take in turn.
struct Job {
    driver: &'static dyn Driver,
    direction: Direction,
    stream: Stream,
    transfers: Vec<Transfer>,
    pieces: Vec<(usize, Range<usize>)>,
    next: AtomicUsize,
}

// SAFETY: the host pointers are used only until `Staging::run` returns. Each piece goes to one thread,
// an upload only reads the host's memory, and the pieces of a download share none of it.
unsafe impl Send for Job {}
// SAFETY: as for `Send`.
unsafe impl Sync for Job {}

impl Job {
    fn take_piece(&self) -> Option<(&Transfer, Range<usize>)> {
        let (transfer, range) = self.pieces.get(self.next.fetch_add(1, Relaxed))?;
        Some((&self.transfers[*transfer], range.clone()))
    }

    /// Safety: the transfers are valid, and each piece fits a buffer.
    unsafe fn work(&self, [this, other]: &mut Pair) {
        let (driver, stream) = (self.driver, self.stream);
        let mut arriving = None;
        loop {
            let piece = self.take_piece();
            if let Some((transfer, range)) = piece.clone() {
                driver.synchronize_event(this.idle);
                // SAFETY: the buffer is idle, and its event keeps it from reuse until the copy is done.
                unsafe {
                    transfer.start_staged(
                        self.direction,
                        range,
                        this.memory.as_ptr(),
                        driver,
                        stream,
                    )
                };
                driver.record(this.idle, stream);
            }
            if let Some((&Transfer { plan, host, .. }, range)) = arriving.take() {
                driver.synchronize_event(other.idle);
                // SAFETY: the piece has arrived in the other buffer.
                unsafe { plan.host.scatter(range, host, other.memory.as_ptr()) };
            }
            if piece.is_none() {
                return;
            }
            arriving = piece.filter(|_| self.direction == Direction::Download);
            mem::swap(this, other);
        }
    }
}

pub(super) struct Staging {
    driver: &'static dyn Driver,
    tuning: Tuning,
    pairs: Vec<Pair>,
    /// Not rayon's global pool, whose threads may all be waiting for the lock that the caller holds.
    helpers: Option<ThreadPool>,
    /// The `fork::generation` in which the helpers run.
    generation: usize,
}

impl Staging {
    pub(super) fn new(driver: &'static dyn Driver, tuning: Tuning) -> Self {
        Self { driver, tuning, pairs: Vec::new(), helpers: None, generation: 0 }
    }

    fn take_pair(&mut self) -> Pair {
        let driver = self.driver;
        let buffer = |_| {
            let memory = Pinned::new(driver, self.tuning.piece);
            Buffer { driver, memory, idle: driver.create_event(false) }
        };
        self.pairs.pop().unwrap_or_else(|| std::array::from_fn(buffer))
    }

    /// Returns when it is done with host memory.
    ///
    /// Safety: the transfers are valid, and no two of a download share host memory.
    pub(super) unsafe fn run(
        &mut self,
        direction: Direction,
        transfers: Vec<Transfer>,
        stream: Stream,
    ) {
        let Tuning { threads, piece: largest } = self.tuning;
        let bytes: usize = transfers.iter().map(|transfer| transfer.plan.bytes()).sum();
        let threads = threads.min(bytes / SHARED_PIECE).max(1);
        // Scattered elements fill a core's cache with their gaps, and leave less for its buffers.
        let dense = transfers.iter().all(|transfer| transfer.plan.host.axes().is_empty());
        let largest = if dense { largest } else { largest / 2 };
        let smallest = if threads > 1 { SHARED_PIECE } else { LONE_PIECE };
        // Several pieces for each thread, so that the bus starts early.
        let piece = (bytes / (8 * threads)).next_power_of_two().max(smallest).min(largest);
        let mut pieces = Vec::new();
        for (index, transfer) in transfers.iter().enumerate() {
            let bytes = transfer.plan.bytes();
            pieces.extend((0..bytes).step_by(piece).map(|at| (index, at..bytes.min(at + piece))));
        }
        if mem::replace(&mut self.generation, fork::generation()) != self.generation {
            // Its threads stayed with the parent, and may have held its locks.
            mem::forget(self.helpers.take());
        }
        if threads > 1 && self.helpers.is_none() {
            let pool = ThreadPoolBuilder::new().thread_name(|at| format!("offload-copy-{at}"));
            self.helpers = pool.num_threads(self.tuning.threads - 1).build().ok();
        }
        let mut own = self.take_pair();
        let lent: Vec<_> = (1..threads).map(|_| self.take_pair()).collect();

        let (driver, next) = (self.driver, AtomicUsize::new(0));
        let job = Arc::new(Job { driver, direction, stream, transfers, pieces, next });
        let work = |job: &Job, pair: &mut Pair| {
            // SAFETY: no piece is larger than a buffer. The transfers stay valid until every helper has
            // dropped its sender, which this waits for: no panic in `work` can cut that short.
            panic::catch_unwind(AssertUnwindSafe(|| unsafe { job.work(pair) }))
        };
        // A channel and not a scope: a thread of rayon's that waits on a scope runs other jobs.
        let (sender, receiver) = mpsc::channel();
        for (mut pair, pool) in lent.into_iter().zip(self.helpers.iter().cycle()) {
            let (job, sender) = (Arc::clone(&job), sender.clone());
            pool.spawn(move || _ = sender.send((work(&job, &mut pair), pair)));
        }
        drop(sender);
        let mut outcome = work(&job, &mut own);
        for (helped, pair) in receiver {
            outcome = outcome.and(helped);
            self.pairs.push(pair);
        }
        self.pairs.push(own);
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
    }
}
