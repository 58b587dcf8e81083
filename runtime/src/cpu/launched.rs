//! What a launch leaves for the host to run.

use super::{Scatter, TermLayout};
use crate::{profile, site::Site};
use std::time::Instant;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rest {
    Nothing,
    AsWritten,
    OnCores,
}

/// What is left for the generated code to do.
#[derive(Clone, Copy)]
pub struct Launched {
    pub(crate) rest: Rest,
    /// Whether any check is unproved, or this processor cannot run the body that makes none.
    pub(crate) checked: bool,
    /// Whether it writes nothing, so that it can still run as written after a try on all cores.
    pub(crate) may_retry: bool,
    /// Whether an iteration can leave it.
    pub(crate) has_exits: bool,
    /// Whether threads may share the second loop.
    pub(crate) divisible: bool,
    /// Into how many parts it is cut, if it has as many iterations.
    pub(crate) parts: usize,
    /// Whether the first parts are timed, to see if the others are worth more cores.
    pub(crate) is_tentative: bool,
    /// Whether neighbouring iterations run side by side, if the body allows it.
    pub(crate) in_lanes: bool,
    /// Whether the second loop, run on past its end, does just what the following rows would.
    pub(crate) is_flat: bool,
    /// How the terms of its sums and products of floats lie, if it has such.
    pub(crate) terms: Option<TermLayout>,
    /// The atomic updates that threads can make in private copies.
    pub(crate) scatter: Scatter,
    pub(crate) timed: Option<(&'static Site, Instant)>,
}

impl Launched {
    pub(crate) const DONE: Self = Self {
        rest: Rest::Nothing,
        checked: true,
        may_retry: false,
        has_exits: false,
        divisible: false,
        parts: 1,
        is_tentative: false,
        in_lanes: false,
        is_flat: false,
        terms: None,
        scatter: Scatter::NONE,
        timed: None,
    };

    #[inline]
    pub(crate) fn leaving(rest: Rest, site: &'static Site) -> Self {
        Self { rest, timed: profile::is_on().then(|| (site, Instant::now())), ..Self::DONE }
    }

    /// Whether the loop is to run as it was written.
    #[inline]
    pub fn as_written(&self) -> bool {
        self.rest == Rest::AsWritten
    }

    /// Whether it is to run on all cores.
    #[inline]
    pub fn on_cores(&self) -> bool {
        self.rest == Rest::OnCores
    }

    /// Says that it has run.
    #[inline]
    pub fn finish(self) {
        if let Some((site, start)) = self.timed {
            end_timing(site, start);
        }
    }
}

#[cold]
#[inline(never)]
fn end_timing(site: &Site, start: Instant) {
    profile::host_run(site, start.elapsed());
}
