//! `OFFLOAD_CHECK=1`: finds false `unsafe` claims, and kernels that differ from their serial loops.
//!
//! Every loop runs on the device, and then as written in host memory, which afterwards takes the
//! device's results. The transfers that this needs are not counted, and make no copy fresh.

mod exactness;
mod marks;
mod rerun;
mod snapshot;
mod values;

pub(crate) use exactness::is_transcendental;
pub(crate) use marks::instrumented;
pub use rerun::Checking;
pub(crate) use rerun::Rerun;

use crate::site::Site;
use std::{
    collections::HashSet,
    fmt::Display,
    sync::{LazyLock, Mutex, PoisonError},
};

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
