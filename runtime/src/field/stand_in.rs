//! Addresses to lend in place of a host copy that is stale, or that a loop may make so.
//!
//! Loops find the device's copy by these addresses and never touch them. The pages are fresh from the
//! system, which can therefore tell afterwards whether host code has.

use crate::memory::{Request, Site};
use memmap2::{MmapMut, MmapOptions};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// No system has smaller pages.
const PAGE: usize = 4096;

/// Zero bytes that host code must leave alone.
pub(crate) struct StandIn {
    pages: MmapMut,
    first: *mut u8,
    /// Whether the system tells a page that has been touched from one that has not.
    pub(super) is_watched: bool,
    /// Whether `update_host` has filled some of it. From then on it is a host copy, as in a region.
    is_updated: AtomicBool,
}

// SAFETY: the pointer is to its own pages, which it neither reads nor writes.
unsafe impl Send for StandIn {}
// SAFETY: as for `Send`.
unsafe impl Sync for StandIn {}

impl StandIn {
    pub(super) fn new(bytes: usize, align: usize) -> Option<Self> {
        let wanted = MmapOptions::new().len(bytes).no_reserve_swap().map_anon();
        let mut pages = wanted.ok().filter(|_| bytes > 0 && align <= PAGE)?;
        let (first, is_updated) = (pages.as_mut_ptr(), AtomicBool::new(false));
        let fresh = Self { pages, first, is_watched: true, is_updated };
        Some(Self { is_watched: !fresh.may_be_touched(), ..fresh })
    }

    pub(super) fn as_ptr(&self) -> *mut u8 {
        self.first
    }

    #[cfg(target_os = "linux")]
    fn may_be_touched(&self) -> bool {
        let mut resident = vec![0; self.pages.len().div_ceil(PAGE)];
        // SAFETY: the pages are mapped, and there is a byte for each.
        let status =
            unsafe { libc::mincore(self.first.cast(), self.pages.len(), resident.as_mut_ptr()) };
        status != 0 || resident.chunks(PAGE).any(|some| *some != [0; PAGE][..some.len()])
    }

    #[cfg(not(target_os = "linux"))]
    fn may_be_touched(&self) -> bool {
        true
    }

    /// Whether it is still as it was made. The error is for host code that has used it in vain.
    pub(super) fn is_fresh(&self, site: &Site) -> Result<bool, String> {
        match self.is_updated.load(Relaxed) {
            false if self.is_watched && self.may_be_touched() => Err(format!(
                "offload: {site}: host code has read or written the view that a field lent, whose \
                 elements are on the device; use `host` or `host_mut` outside the closure, or in \
                 `mapped_mut` call `update_host` first and `update_device` after a write"
            )),
            is_updated => Ok(!is_updated),
        }
    }

    /// Whether a request should go ahead. Before an `update_host` there is nothing to upload.
    pub(crate) fn admits(&self, request: Request, site: &Site) -> Result<bool, String> {
        match request {
            Request::UpdateDevice => Ok(!self.is_fresh(site)?),
            Request::UpdateHost => {
                self.is_fresh(site)?;
                self.is_updated.store(true, Relaxed);
                Ok(true)
            }
            _ => Ok(true),
        }
    }
}
