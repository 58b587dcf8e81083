//! What the environment variables do to a whole program.

use offload::__private::{NvrtcError, compile_with_nvrtc, compile_with_oldest_and_newest};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::OsStr,
    fs,
    path::Path,
    process::Command,
};
use tempfile::tempdir;

/// Runs a case on `emulated`, and returns its standard error.
#[track_caller]
fn run(case: &str, settings: &[(&str, &dyn AsRef<OsStr>)]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cases"));
    command.arg(case).env("OFFLOAD_DEVICE", "emulated").envs(settings.iter().copied());
    let ran = command.output().unwrap();
    let errors = String::from_utf8(ran.stderr).unwrap();
    assert!(ran.status.success(), "{errors}");
    errors
}

#[test]
fn the_profile_has_a_row_for_each_line_under_its_region() {
    assert_eq!(run("sched_ping_pong", &[]), "");
    let table = run("sched_ping_pong", &[("OFFLOAD_PROFILE", &" True")]);
    let rows = table.lines().skip_while(|line| !line.starts_with("name")).collect::<Vec<_>>();
    let cells = |at: usize| -> Vec<_> {
        rows[at].split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect()
    };
    let (region, inner) = (cells(1), cells(2));
    assert_eq!((region[0], &region[6..]), ("main (data)", &["2.7 KiB", "-"][..]), "{table}");
    assert!(rows[2].starts_with("  spread") && inner[1].contains("sched_ping_pong.rs:"), "{table}");
    assert_eq!(inner[2..4], ["300", "300"]);
    assert!(inner[4].ends_with('s') && inner[5].parse::<f64>().is_ok(), "{table}");
}

#[test]
fn the_trace_has_each_launch_on_a_named_track() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a trace.json");
    run("sched_ping_pong", &[("OFFLOAD_TRACE", &format!("{} ", path.display()))]);
    let events: Vec<Value> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let named = |name: &'static str| events.iter().filter(move |event| event["name"] == name);
    assert_eq!(named("spread (kernel)").count(), 300);
    for launch in named("spread (kernel)") {
        assert!(launch["ph"] == "X" && launch["ts"].is_f64() && launch["dur"].is_f64());
        assert!(named("thread_name").any(|track| track["tid"] == launch["tid"]));
    }
}

#[test]
fn paths_that_are_set_as_switches_make_no_file_named_0_or_1() {
    let made = |value| {
        let folder = tempdir().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_cases"));
        command.arg("port_infinity").env("OFFLOAD_DEVICE", "emulated").current_dir(&folder);
        command.envs(["OFFLOAD_TRACE", "OFFLOAD_DUMP", "OFFLOAD_CACHE"].map(|name| (name, value)));
        assert!(command.status().unwrap().success());
        let names =
            fs::read_dir(&folder).unwrap().map(|it| it.unwrap().file_name().display().to_string());
        names.collect::<BTreeSet<_>>()
    };
    assert!(made("0").is_empty() && made("Off ").is_empty());
    assert_eq!(Vec::from_iter(made("1")), ["offload-dump", "offload-trace.json"]);
}

#[test]
fn regions_are_nvtx_ranges() {
    let folder = tempdir().unwrap();
    let source = folder.path().join("nvtx.cpp");
    let nvtx = r#"#include <cstdio>
        extern "C" int nvtxRangePushA(const char* name) { return fprintf(stderr, "push %s\n", name); }
        extern "C" int nvtxRangePop() { return fprintf(stderr, "pop\n"); }"#;
    fs::write(&source, nvtx).unwrap();
    let library = folder.path().join("libnvtx3interop.so.1");
    let built =
        Command::new("c++").args(["-shared", "-fPIC", "-o"]).args([library, source]).status();
    assert!(built.unwrap().success());

    let settings: [(_, &dyn AsRef<OsStr>); 2] =
        [("LD_LIBRARY_PATH", &folder.path()), ("OFFLOAD_PROFILE", &"1")];
    let log = run("sched_ping_pong", &settings);
    let ranges: Vec<_> = log.lines().filter_map(|line| line.split(" (").next()).take(4).collect();
    assert_eq!(ranges, ["push main", "pop", "push main", "pop"]);
}

#[test]
fn a_warm_start_compiles_no_kernel() {
    let folder = tempdir().unwrap();
    let (compiler, log) = (folder.path().join("compiler"), folder.path().join("log"));
    let script = "#!/bin/sh\n[ \"$1\" = --version ] || echo >> \"$LOG\"\nexec c++ \"$@\"\n";
    fs::write(&compiler, script).unwrap();
    let (cache, compiler) = (folder.path().join("cache"), format!("sh {}", compiler.display()));
    let compilations = || {
        fs::write(&log, "").unwrap();
        run("sched_alternating", &[("CXX", &compiler), ("LOG", &log), ("OFFLOAD_CACHE", &cache)]);
        fs::read(&log).unwrap().len()
    };
    assert!(compilations() > 0);
    assert_eq!(compilations(), 0);
}

fn files(folder: &Path) -> BTreeMap<String, String> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries
        .map(|it| (it.file_name().display().to_string(), fs::read_to_string(it.path()).unwrap()))
        .collect()
}

#[test]
fn dumps_are_the_same_in_each_run_and_compile_by_themselves() {
    for case in
        ["lang_tables_of_arrays", "port_infinity", "port_names", "real_nbody", "sched_alternating"]
    {
        let [first, second] = [(); 2].map(|()| {
            let folder = tempdir().unwrap();
            let dumps = folder.path().join("not/there/yet");
            run(case, &[("OFFLOAD_DUMP", &dumps)]);
            files(&dumps)
        });
        assert_eq!(first, second);
        for (file, text) in first {
            let name = file.split('.').next().unwrap();
            assert!(file.ends_with(".cu") && text.contains(&format!(" {name}(")), "{file}");
            let cubin = compile_with_nvrtc(&text, false);
            match cubin.and_then(|cubin| compile_with_oldest_and_newest(&text).map(|()| cubin)) {
                Err(NvrtcError::Missing(why)) if env::var_os("CI").is_none() => {
                    eprintln!("skipped compiling {file}: {why}")
                }
                cubin => assert!(cubin.unwrap().starts_with(b"\x7fELF")),
            }
        }
    }
}
