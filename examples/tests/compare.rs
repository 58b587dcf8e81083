//! The `compare` program, as a user runs it.

use offload_examples::{WORKLOADS, raw_to_digi::Event};
use std::process::{Command, Output};

fn compare(device: &str, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_compare"))
        .env("OFFLOAD_DEVICE", device)
        .args(arguments)
        .output()
        .unwrap()
}

#[track_caller]
fn prints(device: &str, arguments: &[&str]) -> String {
    let output = compare(device, arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn fails(arguments: &[&str]) -> String {
    let output = compare("cpu", arguments);
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && !message.contains("panicked"), "{message}");
    message
}

#[test]
fn with_no_name_it_runs_every_workload() {
    for device in ["cpu", "emulated"] {
        let text = prints(device, &["--small"]);
        assert!(WORKLOADS.iter().all(|workload| text.contains(workload.name)), "{text}");
    }
}

#[test]
fn the_check_reports_nothing() {
    for workload in ["x_irredux", "raw_to_digi", "column_physics", "field_copy"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_compare"));
        let output =
            command.env("OFFLOAD_CHECK", "1").args([workload, "--small"]).output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success() && !errors.contains("offload: check"), "{errors}");
    }
}

#[test]
fn more_blocks_than_fit_are_refused() {
    assert!(
        fails(&["field_copy", "--blocks", "99999999999"]).contains("`--blocks` can be at most")
    );
}

#[test]
fn more_runs_than_could_end_are_refused() {
    assert!(fails(&["--runs", "99999999999999"]).contains("1..=1000000"));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    for argument in ["--info", "--small"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_compare"));
        let output = command.env("OFFLOAD_DEVICE", "cpu").arg(argument).stdout(writer).output();
        assert_eq!(String::from_utf8_lossy(&output.unwrap().stderr), "");
    }
}

#[test]
fn an_unknown_name_lists_the_known_ones() {
    let message = fails(&["x_redux"]);
    assert!(WORKLOADS.iter().all(|workload| message.contains(workload.name)), "{message}");
}

#[test]
fn info_says_what_was_found() {
    let text = prints("Emulated", &["--info"]);
    assert!(text.starts_with("device in use  emulated\n"), "{text}");
    for what in ["GPU", "driver", "NVRTC", "C++ compiler", "kernel cache"] {
        assert!(text.lines().any(|line| line.starts_with(what)), "{text}");
    }
}

#[test]
fn a_wrong_device_is_a_plain_error() {
    for (device, reason) in [("gpu", "is not a device"), ("cuda:50", "is not available")] {
        let output = compare(device, &["--small"]);
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8(output.stderr).unwrap().contains(reason));
        assert!(prints(device, &["--info"]).contains(reason));
    }
}

#[test]
fn each_format_is_all_that_is_printed() {
    let printed = |format| {
        prints("cpu", &["X-Irredux ", "--small", "--mode", "whole,split", "--format", format])
    };
    let json: serde_json::Value = serde_json::from_str(&printed("JSON")).unwrap();
    assert_eq!(json[1]["rows"][4]["name"], "V4");
    assert!(
        roxmltree::Document::parse(&printed("svg")).unwrap().root_element().has_tag_name("svg")
    );
    assert!(
        printed("markdown").lines().all(|line| line.is_empty() || line.starts_with(['#', '|']))
    );
}

#[test]
fn it_shows_how_two_variants_kernels_differ() {
    assert!(prints("cpu", &["x_irredux", "--diff", "v0", "V1"]).starts_with("--- V0\n+++ V1\n"));
    assert!(fails(&["x_irredux", "--diff", "V1", "V9"]).contains("V0, V1, V2, V3, V4"));
}

#[test]
fn it_decodes_a_file_and_refuses_a_bad_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("an event.bin");
    let arguments = ["raw_to_digi", "--small", "--input", path.to_str().unwrap()];
    assert!(fails(&arguments).contains("an event.bin"));
    std::fs::write(&path, "").unwrap();
    assert!(fails(&arguments).contains("empty"));
    std::fs::write(&path, Event::synthetic(21).to_bytes()).unwrap();
    assert!(prints("cpu", &arguments).contains("42 words"));
}

#[test]
fn an_unsupported_option_of_the_physics_is_named() {
    assert!(
        fails(&["column_physics", "--small", "--switch", "do_cldcool"]).contains("`do_cldcool`")
    );
}
