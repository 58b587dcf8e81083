//! What a child of `fork` cannot inherit: the parent's other threads, the locks that they held, and
//! its GPUs.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static GENERATION: AtomicUsize = AtomicUsize::new(0);

/// How many forks lie between this process and the one that first opened a device. Threads that were
/// started in an earlier generation are gone.
#[inline]
pub(crate) fn generation() -> usize {
    GENERATION.load(Relaxed)
}

/// Has `in_child` called in the child of each later fork. The first call counts.
///
/// It must not allocate or wait, as other threads may have held any lock.
#[cfg(unix)]
pub(crate) fn watch(in_child: fn()) {
    static IN_CHILD: std::sync::OnceLock<fn()> = std::sync::OnceLock::new();
    extern "C" fn handler() {
        GENERATION.fetch_add(1, Relaxed);
        IN_CHILD.get().into_iter().for_each(|in_child| in_child());
    }
    if IN_CHILD.set(in_child).is_ok() {
        // SAFETY: the handler takes nothing, and does only what is allowed straight after a fork.
        unsafe { libc::pthread_atfork(None, None, Some(handler)) };
    }
}

#[cfg(not(unix))]
pub(crate) fn watch(_: fn()) {}
