//! What happens to queued work when a thread or the process ends: a fault that nobody has seen
//! fails the process.

use super::{
    Context,
    fault::{self, Record},
};
use crate::profile;
use std::{
    io::{self, Write},
    sync::{Mutex, Once, PoisonError},
    thread,
};

/// The status with which Rust ends a process that panics.
const PANIC_STATUS: i32 = 101;

/// Held from taking a fault until the process has failed, so that it cannot succeed in between.
static VERDICT: Mutex<()> = Mutex::new(());

struct ThreadEnd;

thread_local! {
    static THREAD_END: ThreadEnd = const { ThreadEnd };
}

/// Checks this thread's fault records when it ends.
pub(super) fn watch_thread() {
    // A thread that is already ending is left to the check at the end of the process.
    _ = THREAD_END.try_with(|_| ());
}

/// Finishes queued work and prints the profile when the process ends.
///
/// Handlers run last to first, so this is called after each driver is loaded, to run before the
/// driver's own.
pub(super) fn watch_process() {
    // SAFETY: the handler takes nothing and does not unwind.
    unsafe { libc::atexit(end_process) };
}

/// Turns the profile and the trace of the process on, if the environment asks for them.
pub(crate) fn watch_profile() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| profile::start_process().then(watch_process).unwrap_or_default());
}

impl Drop for ThreadEnd {
    fn drop(&mut self) {
        for context in Context::remote() {
            let Some((record, is_suspect)) = fault::surrender(context.index) else { continue };
            if is_stuck(context) {
                continue;
            }
            let give_back = move || context.lock().faults.spare.push(record);
            let finish = move || {
                check(context, &[record]);
                give_back();
            };
            if !is_suspect {
                give_back();
            } else if cfg!(windows) {
                // There no thread can start until this one has ended, so waiting for it would deadlock.
                // If the process ends first, it checks this record with all the others.
                _ = thread::Builder::new().spawn(finish);
            } else {
                on_fresh_thread(finish);
            }
        }
    }
}

extern "C" fn end_process() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let contexts: Vec<_> = Context::remote().filter(|context| !is_stuck(context)).collect();
        on_fresh_thread(|| {
            for context in contexts {
                let records = context.lock().faults.all.clone();
                if !records.is_empty() || profile::is_on() {
                    check(context, &records);
                }
            }
            profile::report_process();
        });
    });
}

/// Whether this thread may hold the lock, as it does if a panic hook calls `exit` from under it.
fn is_stuck(context: &Context) -> bool {
    thread::panicking() && context.is_locked()
}

/// Drivers use thread-local storage, and that of an ending thread may be gone.
fn on_fresh_thread(run: impl FnOnce() + Send + 'static) {
    if !thread::Builder::new().spawn(run).is_ok_and(|thread| thread.join().is_ok()) {
        fail("offload: the work that was still queued could not be finished");
    }
}

fn check(context: &Context, records: &[Record]) {
    let _verdict = VERDICT.lock().unwrap_or_else(PoisonError::into_inner);
    let mut state = context.lock();
    state.memory().queue.drain();
    if let Some(message) = records.iter().find_map(|&record| state.read_fault(record)) {
        fail(&format!(
            "offload: a kernel panicked, and its thread never waited for it:\n{message}"
        ));
    }
}

fn fail(message: &str) -> ! {
    _ = writeln!(io::stderr(), "{message}");
    // SAFETY: it only ends the process. `exit` may be running, and must not be called twice.
    unsafe { libc::_exit(PANIC_STATUS) }
}
