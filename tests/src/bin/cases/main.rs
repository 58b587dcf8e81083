//! Small programs that check themselves. `cases NAME` runs one, and `cases` lists them all.
//!
//! Each runs in a process of its own, as some replace the panic hook or count what was launched.
#![allow(
    clippy::all,
    dead_code,
    reason = "they are written as scientists write, and as faults were reported"
)]

use std::{panic, process::ExitCode, sync::Mutex};

macro_rules! cases {
    ($($name:ident)*) => {
        $(mod $name;)*
        const CASES: &[(&str, fn())] = &[$((stringify!($name), $name::main)),*];
    };
}

include!("list.in");

/// The text of the panic that `run` raises, with its location.
fn failure(run: impl FnOnce()) -> String {
    static SEEN: Mutex<String> = Mutex::new(String::new());
    panic::set_hook(Box::new(|p| *SEEN.lock().unwrap() += &p.to_string()));
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| (run(), offload::wait())));
    drop(panic::take_hook());
    let payload = outcome.expect_err("the loop did not panic");
    let seen = std::mem::take(&mut *SEEN.lock().unwrap());
    seen + payload.downcast_ref::<String>().map_or("", |s| s)
}

/// Runs a program that only `serial` can run. Elsewhere its launch must be refused with this text.
fn refused_at_launch(text: &str, run: impl FnOnce()) {
    if offload::device() == offload::Device::Serial {
        return run();
    }
    let message = failure(run);
    assert!(message.contains(text), "{message}");
}

/// Runs `work`, in which some loop must have a kernel.
fn launched(work: impl FnOnce()) {
    assert!(!offload::kernels(work).is_empty(), "each loop has run as written");
}

/// Runs `work` under each schedule, one of which must have a kernel that holds `text`.
#[track_caller]
fn under_each_schedule(text: &str, work: impl Fn() -> Vec<u64>) {
    let expected = offload::with_device(offload::Device::Serial, &work);
    let (mut rank, mut count, mut is_reached) = (0, 1, false);
    while rank < count {
        let run = || offload::kernels(|| assert!(work() == expected, "schedule {rank} differs"));
        let (launched, schedules) = offload::__private::with_schedule(rank, run);
        is_reached |= launched.iter().any(|it| it.source.contains(text));
        (rank, count) = (rank + 1, count.max(schedules));
    }
    assert!(is_reached || !runs_kernels(), "no kernel holds {text:?}");
}

/// Whether loops run as kernels, in memory of their own.
fn runs_kernels() -> bool {
    !matches!(offload::device(), offload::Device::Serial | offload::Device::Cpu)
}

/// Whether the checking mode is on, which merges no launches and brings appended lists to the host.
fn is_checked() -> bool {
    std::env::var_os("OFFLOAD_CHECK").is_some()
}

fn main() -> ExitCode {
    let Some(wanted) = std::env::args().nth(1) else {
        CASES.iter().for_each(|(name, _)| println!("{name}"));
        return ExitCode::SUCCESS;
    };
    let Some((_, run)) = CASES.iter().find(|(name, _)| *name == wanted) else {
        eprintln!("there is no case {wanted:?}; with no argument, this lists them");
        return ExitCode::FAILURE;
    };
    run();
    ExitCode::SUCCESS
}
