//! Tests that need several layers of the runtime, and what they launch work with.

mod assign;
mod faults;
mod fusion;
mod layers;
mod mock;
mod order;
mod profile;
mod regions;
mod residency;
mod sort;
mod tuning;

use crate::{
    capture::{Capture, HostArray, Leaves},
    context::{Context, Device, with_context},
    data::{Holders, Region},
    memory::Presence,
    offload,
    site::Site,
};
use mock::Mock;
use std::{
    env,
    panic::{AssertUnwindSafe, catch_unwind},
    process::{self, Output},
};

static SITE: Site = Site { file: "model.rs", line: 12, name: "step" };

/// The element at which `add` panics.
const POISON: i64 = -999;

/// Runs `test` on a mock device of its own.
fn on_mock(memory: usize, test: impl FnOnce(&Mock)) {
    let mock = Mock::with_memory(memory);
    with_context(Context::private(mock), || test(mock));
}

/// A region without clauses.
fn bare_region(site: &'static Site, queue: Option<i64>, graph: bool) -> Region {
    Region::enter(site, (&[], Holders::NONE), true, queue, graph)
}

fn host_array<T: Capture + ?Sized>(array: &T) -> HostArray {
    let mut leaves = Leaves::default();
    // SAFETY: it comes from a reference.
    unsafe { T::collect(array, &mut leaves) };
    *leaves.0[0].array().unwrap()
}

fn is_present<T: Capture + ?Sized>(array: &T) -> bool {
    Context::current().lock().present().find(&host_array(array)) == Presence::Present
}

#[offload]
fn add(a: &mut [i64], amount: i64) {
    #[offload]
    for i in 0..a.len() {
        assert!(a[i] != POISON, "poison at {}", i);
        a[i] += amount;
    }
}

fn emulated(test: impl FnOnce()) {
    crate::with_device(Device::Emulated, test);
}

/// The message with which `run` panics.
fn failure(run: impl FnOnce()) -> String {
    *catch_unwind(AssertUnwindSafe(run)).unwrap_err().downcast().unwrap()
}

/// Runs `child` in a process of its own, by running the calling test again there.
fn in_process(variables: &[(&str, &str)], child: impl FnOnce()) -> Output {
    if env::var_os("OFFLOAD_TEST_CHILD").is_some() {
        child();
        process::exit(0);
    }
    process::Command::new(env::current_exe().unwrap())
        .args(["--exact", "--nocapture", std::thread::current().name().unwrap()])
        .env("OFFLOAD_TEST_CHILD", "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap()
}
