//! Runs each program of `src/bin/cases` on each device that needs no GPU.

use std::process::Command;

const CASES: &str = env!("CARGO_BIN_EXE_cases");

fn all_pass(settings: &[(&str, &str)]) {
    let listed = Command::new(CASES).output().unwrap().stdout;
    let names = String::from_utf8(listed).unwrap();
    assert!(names.lines().count() > 30);
    let failures = names.lines().filter_map(|name| {
        let ran = Command::new(CASES).arg(name).envs(settings.iter().copied()).output().unwrap();
        let errors = String::from_utf8_lossy(&ran.stderr);
        (!ran.status.success()).then(|| format!("{name}: {errors}\n"))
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
