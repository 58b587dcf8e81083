//! Tests of the queue, and what the tests of regions and profiles launch work with.

mod faults;
pub(crate) mod mock;
mod order;

use super::{Kernel, Launch, fault};
use crate::{
    capture::{Capture, Leaves, Place},
    context::Context,
    device::{Device, with_context},
    driver::{Command, Function, Source},
    memory::{Presence, Site},
    profile,
};
use mock::Mock;
use std::{
    env,
    panic::{AssertUnwindSafe, catch_unwind},
    process::{self, Output},
    sync::LazyLock,
};

pub(crate) static SITE: Site = Site { file: "model.rs", line: 12, name: "step" };
pub(crate) static ADD_SITE: Site = Site { file: "model.rs", line: 30, name: "add" };

/// The element at which `add` faults.
pub(crate) const POISON: i64 = -999;

/// Runs `test` on a mock device of its own.
pub(crate) fn on_mock(memory: usize, test: impl FnOnce(&Mock)) {
    let mock = Mock::with_memory(memory);
    with_context(Context::private(mock), || test(mock));
}

/// Runs `$body` in a data region, as generated code does.
macro_rules! region {
    ($($motion:ident($place:expr)),* => $body:expr) => {{
        let site = &$crate::queue::tests::SITE;
        let mut region = $crate::memory::Region::enter(
            site, $crate::queue::tests::clauses!($($motion($place)),*), true, None, false);
        let () = $body;
        region.exit($crate::queue::tests::clauses!($($motion($place)),*));
    }};
}

macro_rules! clauses {
    ($($motion:ident($place:expr)),*) => {
        &[$($crate::queue::tests::clause(
            $crate::memory::Motion::$motion,
            stringify!($place),
            &(&raw mut $place).cast_const(),
        )),*]
    };
}

pub(crate) use {clauses, region};

pub(crate) fn clause<'a, T: Capture + ?Sized>(
    motion: crate::memory::Motion,
    name: &'static str,
    place: &'a *const T,
) -> crate::memory::Clause<'a> {
    // SAFETY: `clauses!` takes the pointer in the statement that uses it.
    crate::memory::Clause { motion, name, place: unsafe { Place::new(place) } }
}

/// The kernel of `add.cu`.
struct Add {
    function: Function,
    reporter: u32,
}

static ADD: LazyLock<Add> = LazyLock::new(|| {
    let source = Source {
        name: "add",
        text: include_str!("add.cu"),
        parameters: &[0, 1, 2, 3, 4, 5, 6],
        fast_math: false,
        cooperative: false,
        shared_bytes: 0,
    };
    Add {
        function: Context::of(Device::Emulated).driver.unwrap().compile(&source).unwrap(),
        reporter: fault::register_reporter(Box::new(|check, values| {
            format!("check {check} failed at {}", values[0])
        })),
    }
});

impl Kernel for Add {
    fn site(&self) -> &'static Site {
        &ADD_SITE
    }

    fn capacity(&self) -> usize {
        100
    }

    fn commands(&self, words: &[u64], count: usize, issue: &mut dyn FnMut(&Command)) {
        for words in words.chunks(words.len() / count) {
            issue(&Command { function: self.function, grid: [1; 3], block: [1; 3], words });
        }
    }
}

pub(crate) fn host_array<T: Capture + ?Sized>(array: &T) -> crate::capture::HostArray {
    let mut leaves = Leaves::default();
    // SAFETY: it comes from a reference.
    unsafe { T::collect(array, &mut leaves) };
    *leaves.0[0].array().unwrap()
}

pub(crate) fn is_present<T: Capture + ?Sized>(array: &T) -> bool {
    matches!(Context::current().lock().find(&host_array(array)), Presence::Present(_))
}

/// Queues `a[i] += amount` on a one-dimensional array of `i64` that is present on `emulated`.
pub(crate) fn add<T: Capture + ?Sized>(array: &T, amount: i64) {
    let (host, kernel) = (host_array(array), &*ADD);
    profile::call(&ADD_SITE, 16 * host.len() as u64);
    let mut state = Context::of(Device::Emulated).lock();
    let Presence::Present(copy) = state.find(&host) else { panic!("not present") };
    state.mark_written(&copy);
    let (stride, len) = (copy.strides[0] as u64, host.len() as u64);
    let (record, ticket) = (state.fault_record(), fault::next_ticket(kernel.reporter));
    let words = &[copy.ptr, stride, len, amount as u64, POISON as u64, record, ticket];
    let touches = &[copy.touch(&host, true)];
    let launch = Launch { kernel, words, touches, hold: true, queue: None, may_fault: true };
    // SAFETY: the words are the kernel's parameters, and it stays within the array.
    unsafe { state.submit(launch) }
}

pub(crate) fn emulated(test: impl FnOnce()) {
    crate::with_device(Device::Emulated, test);
}

/// The message with which `run` panics.
pub(crate) fn failure(run: impl FnOnce()) -> String {
    *catch_unwind(AssertUnwindSafe(run)).unwrap_err().downcast().unwrap()
}

/// Runs `child` in a process of its own, by running the calling test again there.
pub(crate) fn in_process(variables: &[(&str, &str)], child: impl FnOnce()) -> Output {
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
