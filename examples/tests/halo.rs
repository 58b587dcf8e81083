//! `offload::halo` as whole programs use it: on threads, and on real MPI ranks on this host.

use std::process::{Command, Output};

const COMPARE: &str = env!("CARGO_BIN_EXE_compare");
const HEAT: &str = env!("CARGO_BIN_EXE_heat");
/// The last boxes along each axis are one cell thick, and so have no interior.
const SMALL_HEAT: [&str; 6] = ["--cells", "13", "--side", "6", "--steps", "5"];

#[track_caller]
fn printed(output: Output) -> String {
    let [out, err] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{out}{err}");
    out
}

#[track_caller]
fn assert_fails(output: Output, expected: &str) {
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && message.contains(expected), "{message}");
}

fn heat_on_threads(device: &str, ranks: &str) -> String {
    let mut heat = Command::new(HEAT);
    heat.env("OFFLOAD_DEVICE", device).args(SMALL_HEAT).args(["--ranks", ranks]);
    printed(heat.output().unwrap())
}

#[test]
fn the_heat_equation_has_the_same_bits_on_any_device_and_number_of_ranks() {
    let serial = heat_on_threads("serial", "1");
    let error: f64 = serial.split(' ').nth(1).unwrap().parse().unwrap();
    assert!(error < 1e-14, "{serial}");
    for (device, ranks) in [("cpu", "4"), ("emulated", "1"), ("emulated", "3"), ("emulated", "30")]
    {
        assert_eq!(heat_on_threads(device, ranks), serial);
    }
}

#[test]
fn compare_refuses_a_bad_case() {
    for (case, expected) in [("8:0:1:1", "CELLS:SIDE"), ("8:4:1:0", "at least one component")] {
        assert_fails(
            Command::new(COMPARE).args(["halo", "--case", case]).output().unwrap(),
            expected,
        );
    }
}

#[cfg(not(feature = "mpi"))]
#[test]
fn a_build_without_mpi_refuses_to_be_a_rank() {
    eprintln!("skipped: the tests on real ranks, which need `--features mpi`");
    let output = Command::new(COMPARE).arg("halo").env("PMIX_RANK", "0").output().unwrap();
    assert_fails(output, "--features mpi");
}

#[cfg(feature = "mpi")]
#[path = "halo/real_ranks.rs"]
mod real_ranks;
