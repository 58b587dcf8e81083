//! Compiling a kernel on a thread of its own, while the host goes on queueing.

use super::text;
use crate::{
    context::Context,
    driver::{Driver, Function, Source},
    fork,
};
use offload_kernels_gen::emit::Text;
use std::{
    cell::Cell,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, Once, OnceLock, PoisonError},
    thread,
};

/// NVRTC recurses as deeply as a kernel's expressions nest.
const STACK_BYTES: usize = 256 << 20;

/// The most compilers that run at once. Each can take hundreds of megabytes.
static MAX_RUNNING: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(16));

/// The compilations that have been started and have not ended, and those of them that have a core.
struct Jobs {
    open: usize,
    running: usize,
}

static JOBS: Mutex<Jobs> = Mutex::new(Jobs { open: 0, running: 0 });
static JOB_ENDED: Condvar = Condvar::new();

fn jobs() -> MutexGuard<'static, Jobs> {
    JOBS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How many more compilers could run, with half of the cores left for those of later loops.
pub(super) fn idle_cores() -> usize {
    (*MAX_RUNNING / 2).max(MAX_RUNNING.min(4)).saturating_sub(jobs().open)
}

fn jobs_when(holds: impl Fn(&Jobs) -> bool) -> MutexGuard<'static, Jobs> {
    JOB_ENDED.wait_while(jobs(), |jobs| !holds(jobs)).unwrap_or_else(PoisonError::into_inner)
}

/// NVRTC crashes if the process runs its destructors while it compiles.
extern "C" fn wait_for_jobs() {
    // A forked child has none of the threads. Windows stops them before any destructor runs.
    if fork::generation() == 0 && !cfg!(windows) {
        drop(jobs_when(|jobs| jobs.open == 0));
    }
}

/// Waits when its thread ends. On the thread that calls `exit`, that is before any exit handler runs,
/// also before those that NVRTC registers as it goes.
struct ThreadEnd(Cell<bool>);

impl Drop for ThreadEnd {
    fn drop(&mut self) {
        if self.0.get() {
            wait_for_jobs();
        }
    }
}

thread_local! {
    static THREAD_END: ThreadEnd = const { ThreadEnd(Cell::new(false)) };
}

fn wait_at_exit() {
    // SAFETY: the handler takes nothing and does not unwind.
    unsafe { libc::atexit(wait_for_jobs) };
}

/// A kernel that is compiled, or will be. The error is the compiler's log, or a limit.
#[derive(Clone)]
pub(super) struct Compilation(Arc<OnceLock<Result<Function, String>>>);

fn with_source<T>(text: &Text, fast_math: bool, then: impl FnOnce(&Source) -> T) -> T {
    let parameters: Vec<_> = text.parameters.iter().map(|parameter| parameter.word).collect();
    then(&Source {
        name: &text.name,
        text: &text.source,
        parameters: &parameters,
        fast_math,
        cooperative: text.cooperative,
        starts_early: text.starts_early,
        shared_bytes: text.shared_bytes,
    })
}

impl Compilation {
    /// Compiles on this thread.
    pub(super) fn now(driver: &dyn Driver, text: &Text, fast_math: bool) -> Result<Self, String> {
        text::dump(text);
        let function = with_source(text, fast_math, |source| driver.compile(source))?;
        Ok(Self(Arc::new(Ok(function).into())))
    }

    /// Compiles on another thread, which then sends out the launches that have waited for it.
    pub(super) fn start(
        context: &'static Context,
        driver: &'static dyn Driver,
        text: &Text,
        fast_math: bool,
    ) -> Result<Self, String> {
        if fork::generation() > 0 {
            return Self::now(driver, text, fast_math);
        }
        text::dump(text);
        with_source(text, fast_math, |source| source.check_limits(driver.properties()))?;
        static WATCH: [Once; 2] = [const { Once::new() }; 2];
        WATCH[0].call_once(wait_at_exit);
        _ = THREAD_END.try_with(|end| end.0.set(true));
        let compilation = Self(Arc::default());
        let (result, own) = (compilation.0.clone(), text.clone());
        let job = move || {
            jobs_when(|jobs| jobs.running < *MAX_RUNNING).running += 1;
            let compile = || with_source(&own, fast_math, |source| driver.compile(source));
            let compiled = catch_unwind(AssertUnwindSafe(compile));
            _ = result.set(compiled.unwrap_or_else(|_| Err("its compilation panicked".into())));
            // Handlers run last to first, and NVRTC has now registered its own.
            WATCH[1].call_once(wait_at_exit);
            let mut jobs = jobs();
            (jobs.open, jobs.running) = (jobs.open - 1, jobs.running - 1);
            drop(jobs);
            JOB_ENDED.notify_all();
            context.lock().memory().queue.resume();
        };
        jobs().open += 1;
        let builder = thread::Builder::new().name("offload-compile".into());
        if builder.stack_size(STACK_BYTES).spawn(job).is_err() {
            jobs().open -= 1;
            JOB_ENDED.notify_all();
            return Self::now(driver, text, fast_math);
        }
        Ok(compilation)
    }

    /// The result, if there is one yet.
    #[inline]
    pub(super) fn result(&self) -> Option<&Result<Function, String>> {
        self.0.get()
    }

    #[inline]
    pub(super) fn wait(&self) -> &Result<Function, String> {
        self.0.wait()
    }

    /// A number that no other compilation has.
    pub(super) fn id(&self) -> u64 {
        Arc::as_ptr(&self.0).addr() as u64
    }
}
