//! Runs each program of `src/bin/cases` on each device that needs no GPU.

use std::process::Command;

const CASES: &str = env!("CARGO_BIN_EXE_cases");

/// These take many seconds under the check, unless the runtime is optimised.
const LONG: [&str; 12] = [
    "core_thin_grids",
    "core_triangles",
    "data_transfer_counts",
    "lang_reduce_bits",
    "port_new_sizes",
    "real_",
    "safe_limits",
    "safe_panic_kinds",
    "safe_threads",
    "sched_alternating",
    "sched_drift",
    "wild_choices",
];

/// Runs a program with these settings, and with a kernel cache apart from the user's.
fn passes(program: &str, arguments: &[&str], setting: (&str, &str)) {
    let mut command = Command::new(program);
    command.env("OFFLOAD_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/kernels"));
    let ran = command.args(arguments).envs([setting]).output().unwrap();
    let errors = String::from_utf8_lossy(&ran.stderr);
    assert!(
        ran.status.success() && !errors.contains("offload: check"),
        "with {setting:?}: {errors}"
    );
}

fn passes_everywhere(name: &str) {
    for device in ["serial", "cpu", "emulated"] {
        passes(CASES, &[name], ("OFFLOAD_DEVICE", device));
    }
    if !(cfg!(debug_assertions) && LONG.iter().any(|long| name.starts_with(long))) {
        passes(CASES, &[name], ("OFFLOAD_CHECK", "1"));
    }
}

macro_rules! cases {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            passes_everywhere(stringify!($name));
        }
    )*};
}

include!("../src/bin/cases/list.in");

#[test]
fn app_lulesh() {
    for device in ["cpu", "emulated"] {
        passes(env!("CARGO_BIN_EXE_app_lulesh"), &[], ("OFFLOAD_DEVICE", device));
    }
}
