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
