//! `OFFLOAD_CHECK=1`: runs the serial program beside the offloaded one, and reports where they part.
//!
//! Every loop runs on the device, and then as written in host memory, which afterwards takes the
//! device's results. So the host's copy of a present array always holds what it would with the
//! directives deleted, and an array that a loop only reads is never written. What an unchecked run
//! would have left in host memory is kept in a [`Shadow`].

mod copies;
mod exactness;
mod host;
mod marks;
mod motion;
mod rerun;
mod values;

pub(crate) use copies::{Shadow, mirror};
pub(crate) use exactness::is_transcendental;
pub use host::{Lent, Sight, Unwatched, Use, Watched};
pub(crate) use marks::instrumented;
pub(crate) use motion::{
    assigned, before_copy, before_download, before_upload, discarding, lend, mapped,
};
pub use rerun::Checking;
pub(crate) use rerun::{Rerun, is_rerunning};

use crate::{env::switch, memory::Site};
use std::{
    collections::HashSet,
    fmt::Display,
    sync::{
        LazyLock, Mutex, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

static IS_KNOWN_OFF: AtomicBool = AtomicBool::new(false);

/// Counts the loops and calls that have used a present array.
static USES: AtomicU64 = AtomicU64::new(0);

/// Whether `OFFLOAD_CHECK` is on. If it is not, this is one load and one branch.
#[inline]
pub fn is_on() -> bool {
    !IS_KNOWN_OFF.load(Relaxed) && is_asked_for()
}

#[cold]
fn is_asked_for() -> bool {
    static IS_ON: LazyLock<bool> = LazyLock::new(|| {
        let is_on = switch("OFFLOAD_CHECK");
        IS_KNOWN_OFF.store(!is_on, Relaxed);
        is_on
    });
    *IS_ON
}

/// Stops at a certain mistake.
fn fail(site: &Site, mistake: impl Display) -> ! {
    panic!("offload: check: {site}: {mistake}")
}

/// Prints a likely mistake, once for each line.
fn warn(site: &Site, doubt: impl Display) {
    static WARNED: LazyLock<Mutex<HashSet<Site>>> = LazyLock::new(Mutex::default);
    if WARNED.lock().unwrap_or_else(PoisonError::into_inner).insert(*site) {
        eprintln!("offload: check: warning: {site}: {doubt}");
    }
}
