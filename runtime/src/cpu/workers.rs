//! The workers of rayon's pool that help one thread with its loops, and stay awake between them.
//!
//! With a scope for each loop, the caller would sleep until the last worker had woken and finished,
//! and the workers would fall asleep again before it had woken in turn.

use crate::fork;
use std::{
    hint::spin_loop,
    mem::transmute,
    sync::{
        Arc, OnceLock, PoisonError, RwLock,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

/// How long a helper waits for the next loop. The program's own rayon work may wait as long for it.
pub(super) const LINGER: Duration = Duration::from_micros(50);
/// After this long a helper goes back to the pool, where a `join` of the program's may be waiting.
const SHIFT: Duration = Duration::from_millis(10);

/// Does what is left of a loop, on any number of threads.
type Work<'a> = &'a (dyn Fn() + Sync);

#[derive(Default)]
struct Workers {
    /// Helpers hold the read lock while they work.
    work: RwLock<Option<Work<'static>>>,
    /// How many loops have begun.
    round: AtomicUsize,
    /// The helpers that are here or on their way.
    hired: AtomicUsize,
}

thread_local! {
    static WORKERS: Arc<Workers> = Arc::default();
}

/// Repeats `attempt` until it succeeds, for about `patience` at most.
fn poll<T>(patience: Duration, attempt: impl Fn() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let found = (0..64).find_map(|_| {
            spin_loop();
            attempt()
        });
        if found.is_some() || start.elapsed() > patience {
            return found;
        }
        thread::yield_now();
    }
}

impl Workers {
    /// Waits until no helper is at the last work, and replaces it.
    fn post(&self, work: Option<Work<'static>>) {
        let wait = || self.work.write().unwrap_or_else(PoisonError::into_inner);
        *poll(4 * LINGER, || self.work.try_write().ok()).unwrap_or_else(wait) = work;
    }

    fn help(&self) {
        if let Some(work) = *self.work.read().unwrap_or_else(PoisonError::into_inner) {
            work();
        }
    }

    fn serve(&self, shift: Duration) {
        let start = Instant::now();
        let last = loop {
            let round = self.round.load(SeqCst);
            self.help();
            let has_begun = || (self.round.load(SeqCst) != round).then_some(());
            if start.elapsed() >= shift || poll(LINGER, has_begun).is_none() {
                break round;
            }
        };
        self.hired.fetch_sub(1, SeqCst);
        // A loop that began just now has counted on this helper.
        if self.round.load(SeqCst) != last {
            self.help();
        }
    }
}

/// Takes the work back when its borrow ends.
struct Posted<'a>(&'a Workers);

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        self.0.post(None);
    }
}

/// Calls `work` on this thread, and on those of about `helpers` others that come before it returns.
pub(super) fn together(helpers: usize, work: Work) {
    // The pool's threads stay with the parent of a fork, and may have held its locks or ours.
    static POOL_GENERATION: OnceLock<usize> = OnceLock::new();
    if *POOL_GENERATION.get_or_init(fork::generation) != fork::generation() {
        return work();
    }
    let workers = WORKERS.try_with(Arc::clone).unwrap_or_default();
    let _posted = Posted(&workers);
    // SAFETY: helpers use it only under the lock, and `_posted` takes it away before this returns.
    workers.post(Some(unsafe { transmute::<Work, Work<'static>>(work) }));
    workers.round.fetch_add(1, SeqCst);
    // A caller within the pool runs the helpers that nobody took itself, and must not wait there.
    let shift = if rayon_core::current_thread_index().is_some() { Duration::ZERO } else { SHIFT };
    for _ in workers.hired.fetch_max(helpers, SeqCst)..helpers {
        let workers = Arc::clone(&workers);
        rayon_core::spawn(move || workers.serve(shift));
    }
    work();
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::{Barrier, mpsc};

    fn pool(threads: usize) -> rayon_core::ThreadPool {
        rayon_core::ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
    }

    /// Each round ends only once a helper has come, and that helper is the last to finish.
    fn needs_a_helper_each_round() {
        let caller = thread::current().id();
        for round in 0..300 {
            let (came, left) = (AtomicUsize::new(0), AtomicUsize::new(0));
            together(1, &|| {
                if thread::current().id() != caller {
                    came.fetch_add(1, SeqCst);
                    thread::sleep(LINGER * (round % 7));
                    left.fetch_add(1, SeqCst);
                }
                assert!(
                    poll(Duration::from_secs(60), || came.load(SeqCst).checked_sub(1)).is_some()
                );
            });
            assert_eq!(came.into_inner(), left.into_inner());
            let pause = LINGER * (round % 21) / 10;
            poll(pause, || None::<()>);
        }
    }

    #[test]
    fn a_helper_comes_after_any_pause_and_is_waited_for() {
        needs_a_helper_each_round();
        pool(2).install(needs_a_helper_each_round);
    }

    #[test]
    fn a_caller_does_not_wait_for_a_busy_pool() {
        let (pool, barrier, calls) = (pool(2), Barrier::new(2), AtomicUsize::new(0));
        pool.broadcast(|worker| {
            barrier.wait();
            if worker.index() == 0 {
                together(1, &|| _ = calls.fetch_add(1, SeqCst));
            }
            barrier.wait();
        });
        assert_eq!(calls.into_inner(), 1);
    }

    #[test]
    fn endless_loops_leave_every_worker_time_for_the_program() {
        let (sender, receiver) = mpsc::channel();
        together(rayon_core::current_num_threads(), &|| {});
        thread::spawn(move || sender.send(rayon_core::broadcast(|_| ()).len()));
        let served = poll(Duration::from_secs(60), || {
            together(rayon_core::current_num_threads(), &|| {});
            receiver.try_recv().ok()
        });
        assert_eq!(served, Some(rayon_core::current_num_threads()));
    }
}
