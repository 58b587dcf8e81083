//! The calls that report on a program and on its machine.

use crate::{
    context::{self, try_device, wait},
    data, driver,
    profile::Profile,
};

/// Runs `run`, waits for its work, and returns what it launched and moved on this thread.
///
/// Calls may be nested. Each launch is timed, which costs a little, so measure the time of a whole
/// run outside of it. What `run` has brought to a device goes back to the host at the end, and is
/// counted, unless a data region around the call names it.
///
/// ```
/// #[offload::offload(copy(a))]
/// fn double(a: &mut [f32]) {
///     for x in a.iter_mut() {
///         *x *= 2.0;
///     }
/// }
///
/// let mut a = vec![1.0; 100];
/// let profile = offload::profile(|| (0..20).for_each(|_| double(&mut a)));
/// println!("{profile}");
/// assert_eq!(profile.launches(), 20);
/// ```
pub fn profile<R>(run: impl FnOnce() -> R) -> Profile {
    context::watch_profile();
    Profile::of(|| {
        drop(run());
        data::end_profile();
        wait();
    })
}

/// What this machine has for each device, and how to get what it lacks, for a person to read.
///
/// ```
/// assert!(offload::system_report().contains("kernel cache"));
/// ```
pub fn system_report() -> String {
    let chosen = try_device().map_or_else(|reason| reason, |device| device.to_string());
    let lines = [("device in use", chosen)].into_iter().chain(driver::report());
    lines.map(|(what, found)| format!("{what:<15}{found}\n")).collect()
}
