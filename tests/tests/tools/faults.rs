//! What a whole process does when memory, the cache or a device lets it down.
//!
//! The ignored tests are those processes: the others run them in an environment of their own.

use offload::{Device, offload, with_device};
use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    process::Command,
    thread,
};
use tempfile::tempdir;

/// Runs an ignored test on `emulated`. It fails with what it printed.
fn process(name: &str, settings: &[(&str, &str)]) -> Result<(), String> {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--ignored", "--nocapture", "--exact", &format!("faults::{name}")]);
    let ran = command.env("OFFLOAD_DEVICE", "emulated").envs(settings.iter().copied()).output();
    let ran = ran.unwrap();
    assert!(String::from_utf8_lossy(&ran.stdout).contains("running 1 test"));
    if ran.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&ran.stderr).into()) }
}

#[offload]
fn gather(out: &mut [usize], table: &[usize]) {
    #[offload]
    for i in 0..out.len() {
        out[i] = table[out[i]];
    }
}

#[test]
#[ignore = "run by other tests"]
fn one_loop() {
    let mut out = vec![2, 0];
    gather(&mut out, &[5, 6, 7]);
    assert_eq!(out, [7, 5]);
}

#[test]
fn an_unknown_or_absent_device_says_what_to_do() {
    let error = |device| process("one_loop", &[("OFFLOAD_DEVICE", device)]).unwrap_err();
    assert!(error("gpu").contains("\"gpu\" is not a device; use `cuda`"));
    let absent = error("CUDA:40 ");
    let remedies = ["install", "nvidia-smi", "cuda:0"];
    assert!(
        absent.contains("cuda:40") && remedies.iter().any(|it| absent.contains(it)),
        "{absent}"
    );
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn a_contended_damaged_or_unwritable_cache_fails_nothing() {
    let folder = tempdir().unwrap();
    let run =
        |cache: &Path| process("one_loop", &[("OFFLOAD_CACHE", cache.to_str().unwrap())]).unwrap();
    let cache = folder.path().join("cache");
    thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(|| run(&cache))));
    let entries = files(&cache);
    assert!(!entries.is_empty());
    for entry in &entries {
        assert_eq!(fs::metadata(entry).unwrap().permissions().mode() & 0o022, 0);
        let bytes = fs::read(entry).unwrap();
        fs::write(entry, &bytes[..bytes.len() / 2]).unwrap();
    }
    run(&cache);
    // Not even root can make a folder inside a file.
    run(&entries[0].join("cache"));
}

#[test]
#[ignore = "run by another test"]
#[offload]
fn too_much_at_once() {
    let (held, mut wanted) = (vec![0usize; 75_000], vec![0usize; 100_000]);
    #[offload(data, copyin(held))]
    {
        let payload = catch_unwind(AssertUnwindSafe(|| gather(&mut wanted, &held))).unwrap_err();
        let message = payload.downcast::<String>().unwrap();
        for part in ["out of device memory", "`out`", "800000 bytes", "for `held`", "map less"] {
            assert!(message.contains(part), "no {part} in: {message}");
        }
    }
    // This fits only if the pool gives back what the region held.
    gather(&mut wanted, &[3]);
    assert_eq!(wanted[99_999], 3);
}

#[test]
fn running_out_of_device_memory_names_the_arrays_and_can_be_survived() {
    process("too_much_at_once", &[("OFFLOAD_EMULATED_MEMORY", "1_000_000")]).unwrap();
}

#[test]
#[ignore = "run by another test"]
fn exit_with_work_queued() {
    #[offload]
    fn launch(
        out: &mut offload::Field<usize, ndarray::Ix1>,
        table: &offload::Field<usize, ndarray::Ix1>,
    ) {
        #[offload]
        for i in 0..out.len() {
            out[i] = table[out[i]];
        }
    }
    let subscript = env::var("SUBSCRIPT").unwrap().parse().unwrap();
    let (mut out, table) = (vec![subscript].into(), vec![0; 5].into());
    launch(&mut out, &table);
    std::process::exit(0);
}

#[test]
fn an_exit_with_work_queued_fails_only_if_that_work_panics() {
    process("exit_with_work_queued", &[("SUBSCRIPT", "4")]).unwrap();
    let error = process("exit_with_work_queued", &[("SUBSCRIPT", "9")]).unwrap_err();
    assert!(
        error.contains(file!()) && error.contains("the len is 5 but the index is 9"),
        "{error}"
    );
}

#[offload]
fn regions(count: usize) {
    let (mut out, table) = (vec![0; 64], vec![0; 8]);
    for at in 0..count {
        let out = &mut out[at % 32..][..1 + at % 7];
        #[offload(data, copy(out), copyin(table))]
        gather(out, &table);
    }
}

#[test]
#[ignore = "run by another test"]
fn many_regions() {
    for device in [Device::Cpu, Device::Emulated] {
        let cost = |count| allocation_counter::measure(|| with_device(device, || regions(count)));
        let [_, early, all, late] = [1000, 1000, 100_000, 1000].map(cost);
        assert!(all.bytes_current < 10_000 && all.bytes_max < early.bytes_max + 10_000, "{all:?}");
        assert!(late.count_total <= early.count_total + 10, "{early:?} became {late:?}");
    }
}

#[test]
fn allocations_and_memory_stay_flat_over_100_000_regions() {
    process("many_regions", &[("OFFLOAD_EMULATED_MEMORY", "100_000")]).unwrap();
}
