//! Where the time and the bytes went: `profile`, `OFFLOAD_PROFILE` and `OFFLOAD_TRACE`.

mod ledger;
mod nvtx;
mod report;
mod scope;
mod timer;
mod trace;

pub(crate) use report::Bytes;
pub(crate) use scope::{Scope, Visit, is_on, observer, visit};
pub(crate) use timer::Timer;

use crate::{env::switch, site::Site};
use ledger::{Ledger, Row, Shared};
use std::{
    fmt,
    io::{self, Write},
    sync::OnceLock,
    time::{Duration, Instant},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Direction {
    ToDevice,
    ToHost,
}

/// What one thread's offloaded code did during a call of [`profile`](crate::profile()).
///
/// It prints as a table with a row for each source line, followed by advice.
///
/// ```
/// let profile = offload::profile(|| ());
/// assert_eq!((profile.launches(), profile.bytes_to_device(), profile.bytes_to_host()), (0, 0, 0));
/// println!("{profile}");
/// ```
#[derive(Clone)]
pub struct Profile(Ledger);

impl Profile {
    /// The number of kernel launches, after merging. On `cpu` and `serial`, of loops run.
    ///
    /// ```
    /// #[offload::offload(copy(a))]
    /// fn double(a: &mut [f32]) {
    ///     for x in a.iter_mut() {
    ///         *x *= 2.0;
    ///     }
    /// }
    ///
    /// assert_eq!(offload::profile(|| double(&mut [1.0; 100])).launches(), 1);
    /// ```
    pub fn launches(&self) -> u64 {
        self.0.total().launches
    }

    /// The bytes copied to a device.
    ///
    /// ```
    /// let field = offload::Field::from(vec![1u8; 100]);
    /// let upload = || offload::profile(|| offload::update_device(&field));
    /// assert_eq!(offload::with_device(offload::Device::Emulated, upload).bytes_to_device(), 100);
    /// ```
    pub fn bytes_to_device(&self) -> u64 {
        self.0.total().to_device
    }

    /// The bytes copied from a device.
    ///
    /// ```
    /// let mut field = offload::Field::from(vec![1u8; 100]);
    /// offload::with_device(offload::Device::Emulated, || offload::fill(&mut field, 2));
    /// assert_eq!(offload::profile(|| field.host().sum()).bytes_to_host(), 100);
    /// ```
    pub fn bytes_to_host(&self) -> u64 {
        self.0.total().to_host
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Profile")
            .field("launches", &self.launches())
            .field("bytes_to_device", &self.bytes_to_device())
            .field("bytes_to_host", &self.bytes_to_host())
            .finish_non_exhaustive()
    }
}

impl Profile {
    /// What this thread launches and moves during `run`, which must wait for its work.
    pub(crate) fn of(run: impl FnOnce()) -> Self {
        let ledger = Shared::default();
        let watch = scope::watch(ledger.clone());
        run();
        drop(watch);
        Self(ledger.lock().clone())
    }
}

/// The ledger of the whole process, if `OFFLOAD_PROFILE` asks for it.
static PROCESS: OnceLock<Shared> = OnceLock::new();

/// Turns the profile and the trace of the process on if the environment asks for them, and says
/// whether it does. It is called once.
pub(crate) fn start_process() -> bool {
    if switch("OFFLOAD_PROFILE") {
        _ = PROCESS.set(Shared::default());
    }
    let is_watched = trace::start() | PROCESS.get().is_some();
    if is_watched {
        scope::watch_process();
    }
    is_watched
}

/// Prints the table and writes the trace, once the devices have finished.
pub(crate) fn report_process() {
    if let Some(ledger) = PROCESS.get() {
        _ = writeln!(io::stderr(), "\noffload: profile\n{}", *ledger.lock());
    }
    trace::finish();
}

#[inline]
fn record(site: &Site, change: impl Fn(&mut Row)) {
    if let Some(scope) = Scope::current() {
        scope.record(site, &change);
    }
}

/// Counts one run of a loop, which reads and writes this many bytes.
#[inline]
pub(crate) fn call(site: &Site, bytes_touched: u64) {
    record(site, |row| {
        row.calls += 1;
        row.counts.touched = row.counts.touched.saturating_add(bytes_touched);
    });
}

/// Counts a loop that has just run on the host as one launch. `call` is called for it too.
pub(crate) fn host_run(site: &Site, time: Duration) {
    record(site, |row| {
        row.counts.launches += 1;
        row.counts.kernel_time += time;
    });
    trace::on_host(site, "loop", Instant::now() - time, time);
}

/// Notes that a loop or region uploads an array. This feeds
/// the advice alone: the transfer counts its own bytes.
pub(crate) fn implicit_copy(site: &Site, name: &str, bytes: u64) {
    record(site, |row| row.copied(name, bytes));
}

/// Says which schedule was applied to a loop, or why one was not. Each text is shown once.
pub(crate) fn note(site: &Site, text: impl AsRef<str>) {
    record(site, |row| row.notes.add(text.as_ref()));
}

/// Says how a loop could be made faster. Each text is shown once.
pub(crate) fn advise(site: &Site, text: impl AsRef<str>) {
    record(site, |row| row.advice.add(text.as_ref()));
}
