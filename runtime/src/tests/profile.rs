use super::{SITE, add, bare_region, emulated, in_process};
use crate::{
    offload,
    profile::{advise, call, host_run, implicit_copy, is_on, note},
    site::Site,
    tools::profile,
    update_host, wait,
};
use std::{fs, thread, time::Duration};

static ADD_SITE: Site = Site { file: "model.rs", line: 30, name: "add" };

/// The cells of the row that starts with `start`.
fn row<'a>(table: &'a str, start: &str) -> Vec<&'a str> {
    let line = table.lines().find(|line| line.starts_with(start)).expect(table);
    line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect()
}

#[test]
#[offload(data)]
fn profiles_nest_and_belong_to_their_thread() {
    emulated(|| {
        let mut a = vec![1i64; 128];
        #[offload(data, copy(a))]
        {
            let outer = profile(|| {
                add(&mut a[..1], 1);
                assert_eq!(profile(|| add(&mut a[1..], 1)).launches(), 1);
                thread::spawn(|| emulated(|| (add(&mut [0], 1), wait(), assert!(!is_on())).0))
                    .join()
                    .unwrap();
                update_host(&mut a);
            });
            assert_eq!(
                (outer.launches(), outer.bytes_to_device(), outer.bytes_to_host()),
                (2, 0, 1024)
            );
        }
    });
}

#[test]
fn lines_stand_under_their_regions() {
    let table = profile(|| {
        let _region = bare_region(&SITE, None, false);
        for _ in 0..3 {
            call(&ADD_SITE, 4_000_000);
            host_run(&ADD_SITE, Duration::from_millis(2));
            note(&ADD_SITE, "32-bit indices");
            advise(&ADD_SITE, "collapse it");
        }
    })
    .to_string();
    assert_eq!(
        row(&table, "step"),
        ["step (data)", "model.rs:12", "1", "3", "6.00ms", "2.0", "-", "-"]
    );
    assert_eq!(row(&table, "  add"), ["add", "model.rs:30", "3", "3", "6.00ms", "2.0", "-", "-"]);
    assert!(table.ends_with(
        "\n\nschedules:\n  model.rs:30 (add): 32-bit indices\n\nadvice:\n  model.rs:30 (add): collapse it"
    ));
}

#[test]
fn an_array_copied_at_every_call_earns_advice() {
    let run = |calls| {
        let each = |_| {
            call(&ADD_SITE, 0);
            implicit_copy(&ADD_SITE, "u", 512);
            implicit_copy(&ADD_SITE, "u", 512);
        };
        profile(|| (0..calls).for_each(each)).to_string()
    };
    assert!(run(20).contains("this loop copies `u` at 20 of its 20 calls, 20.0 KiB in all"));
    assert!(!run(6).contains("advice"));
}

#[offload]
fn step(a: &mut [i64], calls: usize) {
    #[offload(data, copy(a))]
    (0..calls).for_each(|_| add(a, 1));
}

#[offload(data)]
fn steps(a: &mut [i64]) {
    (0..20).for_each(|_| step(a, 1));
}

#[test]
fn a_region_in_a_hot_loop_earns_advice_unless_that_loop_is_marked() {
    emulated(|| {
        let mut a = vec![0i64; 64];
        let table = profile(|| (0..20).for_each(|_| step(&mut a, 1))).to_string();
        assert!(table.contains("region copies `a` at 20 of its 20 entries, 10.0 KiB"), "{table}");
        let table = profile(|| steps(&mut a)).to_string();
        assert!(!table.contains("copies"), "{table}");
    });
}

#[test]
fn the_environment_turns_on_the_table_and_the_trace() {
    static ODD: Site = Site { file: "a\\b.rs", line: 1, name: "say \"when\"\n" };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    let variables = [
        ("OFFLOAD_DEVICE", "Emulated "),
        ("OFFLOAD_PROFILE", "1"),
        ("OFFLOAD_TRACE", path.to_str().unwrap()),
    ];
    let output = in_process(&variables, || {
        step(&mut [0; 128], 5);
        drop(bare_region(&ODD, None, false));
    });
    let table = String::from_utf8(output.stderr).unwrap();
    assert!(row(&table, "total").ends_with(&["1.0 KiB", "1.0 KiB"]), "{table}");
    assert_eq!(row(&table, "  add")[2..4], ["5", "5"]);

    let trace: Vec<serde_json::Value> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let count = |name: &str| trace.iter().filter(|event| event["name"] == name).count();
    let names = ["add (kernel)", "step (to device)", "step (to host)", "say \"when\"\n (region)"];
    assert_eq!(names.map(count), [5, 1, 1, 1]);
}

#[test]
fn an_unknown_device_is_an_error_and_an_unwritable_trace_a_warning() {
    let output = in_process(&[("OFFLOAD_DEVICE", "gpu"), ("OFFLOAD_TRACE", "/")], || {
        profile(|| ());
    });
    let text = String::from_utf8(output.stderr).unwrap();
    assert!(text.contains("offload: warning: cannot write OFFLOAD_TRACE=/"), "{text}");
    assert!(text.contains("offload: OFFLOAD_DEVICE: \"gpu\" is not a device"), "{text}");
}
