//! The checks at a region's ends, and at the calls that move or assign a present array.
//!
//! Each takes an array that its caller has borrowed, and does nothing with one that is not present.

use super::{
    copies::{Copies, Shadow},
    fail, warn,
};
use crate::{
    capture::HostArray,
    context::{Context, State},
    memory::{DeviceArray, Site},
};
use std::{fmt::Display, iter};

/// # Safety
///
/// The array must be live, and nothing may write it while the result is used.
unsafe fn present(state: &State, array: &HostArray, name: Option<&dyn Display>) -> Option<Copies> {
    let mapping = state.table.overlapping(array).filter(|_| array.field.is_null())?;
    // A part's subscripts count from its own start.
    let part = if mapping.host.len() == array.len() { "" } else { "[..]" };
    let name = name.map_or_else(|| format!("{}{part}", mapping.name), ToString::to_string);
    // SAFETY: the caller's promise.
    Some(unsafe { Copies::new(state, name, *array) })
}

/// Gives a new entry of the present table its shadow.
///
/// # Safety
///
/// The array must be borrowed.
#[cold]
pub(crate) unsafe fn mapped(state: &mut State, array: &HostArray, copy: &DeviceArray) {
    let Some(slot) = copy.slot else { return };
    *state.table.shadow(slot) = Some(Box::new(Shadow::new(array, copy)));
    // SAFETY: the caller's promise.
    if let Some(copies) = unsafe { present(state, array, None) } {
        copies.settle(state, &copies.host);
    }
}

/// Stops a download that would replace what the serial program has. `by` says who downloads.
///
/// # Safety
///
/// The array must be borrowed.
#[cold]
pub(crate) unsafe fn before_download(
    state: &mut State,
    array: &HostArray,
    name: Option<&dyn Display>,
    (by, site): (&str, &Site),
) {
    // SAFETY: the caller's promise.
    let Some(copies) = (unsafe { present(state, array, name) }) else { return };
    let device = copies.device(state, copies.host.clone());
    if let Some(divergence) = copies.first_divergence(state, &device) {
        fail(site, format_args!("{by} overwrites {divergence}"));
    }
    copies.settle(state, &device);
    copies.each_shadow(state, |shadow| shadow.is_updated = true);
}

/// Warns of an `update_device` that would replace results with older values.
///
/// # Safety
///
/// The array must be borrowed.
#[cold]
pub(crate) unsafe fn before_upload(state: &mut State, array: &HostArray, site: &Site) {
    // SAFETY: the caller's promise.
    let Some(copies) = (unsafe { present(state, array, None) }) else { return };
    // It is not certain, as a function may have stored the very value that the device has.
    if let Some(stale) = copies.first_stale(state) {
        let way_out = "call `update_host` before the host's writes, or upload only what it wrote";
        warn(site, format_args!("`update_device` seems to undo a result: {stale}; {way_out}"));
    }
    copies.settle(state, &copies.host);
}

/// Stops the end of a `copyin` that has results on the device.
///
/// # Safety
///
/// The array must be borrowed.
#[cold]
pub(crate) unsafe fn discarding(
    state: &mut State,
    array: &HostArray,
    name: &dyn Display,
    site: &Site,
) {
    // SAFETY: the caller's promise.
    let copies = unsafe { present(state, array, Some(name)) };
    if let Some(stale) = copies.and_then(|copies| copies.first_stale(state)) {
        let way_out = "use `copy` to keep them, or `create` and `update_device` for scratch space";
        fail(site, format_args!("`copyin` drops the results in `{name}`: {stale}; {way_out}"));
    }
}

/// Stops a `copy` from a device's copy that is not what the serial program has.
///
/// # Safety
///
/// The array must be borrowed.
#[cold]
pub(crate) unsafe fn before_copy(state: &mut State, source: &HostArray, site: &Site) {
    // SAFETY: the caller's promise.
    let Some(copies) = (unsafe { present(state, source, None) }) else { return };
    let device = copies.device(state, copies.host.clone());
    if let Some(divergence) = copies.first_divergence(state, &device) {
        fail(site, format_args!("`copy` reads {divergence}"));
    }
}

/// Follows an assignment to all of an array on its device.
///
/// # Safety
///
/// The array must be borrowed exclusively.
#[cold]
pub(crate) unsafe fn assigned(state: &mut State, array: &HostArray) {
    // SAFETY: the caller's promise.
    unsafe {
        let Some(copies) = present(state, array, None) else { return };
        let device = copies.device(state, copies.host.clone());
        copies.adopt(state, &device, iter::once(0..device.len()));
    }
}

/// Looks at an array that `host_data` is about to lend. What it returns follows the library's writes.
///
/// # Safety
///
/// The array must be borrowed exclusively, and stay present, until that has been called.
#[cold]
pub(crate) unsafe fn lend(
    context: &'static Context,
    array: &HostArray,
    site: &Site,
) -> Option<impl Fn() + use<>> {
    let mut state = context.lock();
    // SAFETY: the caller's promise.
    let copies = unsafe { present(&state, array, None) }?;
    let before = copies.device(&mut state, copies.host.clone());
    let unsent =
        copies.divergences(&before).find(|(at, _)| before[at.clone()].iter().any(|&b| b != 0));
    if let Some(divergence) = unsent {
        let divergence = copies.explain(&mut state, &before, divergence);
        warn(site, format_args!("`host_data` lends {divergence}"));
    }
    copies.array.writable.then_some(move || {
        let mut state = context.lock();
        let after = copies.device(&mut state, copies.host.clone());
        // A library that stores a zero leaves no trace, so no zero counts as never written.
        let blank = copies
            .element
            .differences(&copies.host, &after)
            .filter(|(at, _)| after[at.clone()].iter().all(|&byte| byte == 0));
        let written = copies.element.differences(&before, &after).chain(blank).map(|(at, _)| at);
        // SAFETY: the caller's promise.
        unsafe { copies.adopt(&mut state, &after, written) };
    })
}
