//! Runs each program of `src/bin/cases` on each device that needs no GPU.

use std::process::Command;

const CASES: &str = env!("CARGO_BIN_EXE_cases");

/// These take many seconds under the check, unless the runtime is optimised.
const LONG: [&str; 11] = [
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
];

fn all_pass(settings: &[(&str, &str)]) {
    pass(settings, |_| true);
}

fn pass(settings: &[(&str, &str)], is_wanted: impl Fn(&&str) -> bool) {
    let listed = Command::new(CASES).output().unwrap().stdout;
    let names = String::from_utf8(listed).unwrap();
    assert!(names.lines().count() > 30);
    let failures = names.lines().filter(is_wanted).filter_map(|name| {
        let ran = Command::new(CASES).arg(name).envs(settings.iter().copied()).output().unwrap();
        let errors = String::from_utf8_lossy(&ran.stderr);
        (!ran.status.success() || errors.contains("offload: check"))
            .then(|| format!("{name}: {errors}\n"))
    });
    assert_eq!(failures.collect::<String>(), "");
}

#[test]
fn on_serial() {
    all_pass(&[("OFFLOAD_DEVICE", "serial")]);
}

#[test]
fn on_cpu() {
    all_pass(&[("OFFLOAD_DEVICE", "cpu")]);
}

#[test]
fn on_emulated() {
    all_pass(&[("OFFLOAD_DEVICE", "emulated")]);
}

#[test]
fn under_the_check() {
    let is_short = |name: &&str| !LONG.iter().any(|long| name.starts_with(long));
    pass(&[("OFFLOAD_CHECK", "1")], |name| is_short(name) || !cfg!(debug_assertions));
}
