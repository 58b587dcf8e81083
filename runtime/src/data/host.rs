//! What holds for an array on all devices at once: the host's right to use it, and its move to one.

use super::blanks;
use crate::{
    capture::HostArray,
    context::Context,
    memory::{Access, Borrower, DeviceArray, HOLDING, Leaving, Memory, Resident},
    profile,
    site::Site,
};
use std::sync::atomic::Ordering::Acquire;

/// Whether no device has a resident, and no array is known to be blank.
#[inline]
pub(super) fn is_all_home() -> bool {
    HOLDING.load(Acquire) == 0
}

/// The devices that have residents.
#[inline]
pub(super) fn holding() -> u64 {
    HOLDING.load(Acquire) & !blanks::BIT
}

/// Runs `work` on each of the set `contexts`, locked. If it says that it has downloaded anything, a
/// kernel's panic is raised.
pub(super) fn on_each(contexts: u64, mut work: impl FnMut(&mut Memory) -> bool) {
    for context in Context::remote().filter(|context| contexts >> context.index & 1 == 1) {
        let has_downloaded = work(context.lock().memory());
        if has_downloaded {
            context.raise();
        }
    }
}

/// Hands the residents of the set `contexts` for which `choose` has an answer over to the host.
pub(super) fn send_home(contexts: u64, site: &Site, choose: impl Fn(&Resident) -> Option<Leaving>) {
    on_each(contexts, |memory| {
        let chosen = memory.choose(&choose);
        memory.send_home(&chosen, site)
    });
}

/// Readies an array for host code, on the set `contexts`. No device may be locked.
///
/// # Safety
///
/// A `Write` must follow at once, and store all of the array.
pub(super) unsafe fn acquire(contexts: u64, array: &HostArray, access: Access, site: &Site) {
    if access != Access::Read {
        blanks::take(array);
    }
    // SAFETY: the caller's promise.
    on_each(contexts, |memory| unsafe { memory.acquire_on_host(array, access, site) });
}

/// Takes an array off all devices. No device may be locked.
pub(crate) fn hand_over(array: &HostArray, site: &Site) {
    // SAFETY: it is no `Write`.
    unsafe { acquire(holding(), array, Access::ReadWrite, site) }
}

/// Where `array` is on this device, once it has been given a copy there if need be.
///
/// # Safety
///
/// The array must be live, the borrower's holders must reach it, and no other device may have
/// results in it.
pub(crate) unsafe fn adopt(
    memory: &mut Memory,
    array: &HostArray,
    borrower: &Borrower,
) -> Result<DeviceArray, String> {
    // SAFETY: the caller's promise, and a blank that is taken holds the array.
    memory
        .find(array)
        .map_or_else(|| unsafe { memory.adopt(array, blanks::take(array), borrower) }, Ok)
}

/// Evicts what the call of `profile` that is ending has brought to a device, so that it counts the
/// whole cost of that.
#[track_caller]
pub(crate) fn end_profile() {
    let (site, observer) = (Site::of_caller("profile"), profile::observer());
    on_each(holding(), |memory| {
        let is_due = |it: &Resident| it.observer == observer && memory.is_only_kept(it);
        let chosen = memory.choose(|it| is_due(it).then_some(Leaving::Evicted));
        memory.send_home(&chosen, &site)
    });
}
