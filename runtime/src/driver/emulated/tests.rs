//! What only the emulated device promises.

use super::*;
use crate::driver::tests::{Words, source};

fn with_capacity(bytes: usize) -> Emulated {
    Emulated::new(Compiler::find().unwrap(), Cache::of_user(), Heap::new(bytes))
}

fn device() -> Emulated {
    with_capacity(usize::MAX)
}

#[test]
fn independent_threads_run_backwards() {
    let shape = [[2, 1, 1], [3, 1, 1]];
    let order = Words::zeros(&device(), 7).run(&source("arrival", &[0], false), shape, &[]);
    assert_eq!(order, [6, 5, 4, 3, 2, 1, 0]);
}

#[test]
fn a_fibre_holds_large_private_arrays() {
    let source = source("large_frame", &[0, 1], true);
    let out = Words::zeros(&device(), 2).run(&source, [[1; 3], [2, 1, 1]], &[60_000]);
    assert_eq!(out, [59_999, 60_000]);
}

#[test]
#[should_panic(expected = "wait at different barriers")]
fn a_deadlock_is_a_panic() {
    Words::zeros(&device(), 1).run(&source("stranded", &[], true), [[1; 3], [2, 1, 1]], &[]);
}

#[test]
#[should_panic(expected = "is not cooperative")]
fn an_undeclared_barrier_is_a_panic() {
    Words::zeros(&device(), 1).run(&source("stranded", &[], false), [[1; 3]; 2], &[]);
}

#[test]
#[should_panic(expected = "cannot be launched with grid [1, 65536, 1]")]
fn a_shape_that_a_gpu_refuses_is_refused() {
    Words::zeros(&device(), 1).run(&source("stranded", &[], true), [[1, 65_536, 1], [1; 3]], &[]);
}

#[test]
fn memory_is_limited_and_starts_as_garbage() {
    let device = with_capacity(1000);
    let first = device.allocate(600).unwrap();
    assert_eq!(device.allocate(600), None);
    // SAFETY: the byte lies in the allocation, and nothing uses it afterwards.
    unsafe {
        assert_ne!(*device.resolve(first + 599, 1), 0);
        device.free(first);
    }
    assert!(device.allocate(1000).is_some());
}

#[test]
fn a_large_zero_clears_exactly_its_range() {
    let (device, bytes) = (device(), 5 << 20);
    let at = device.allocate(bytes).unwrap();
    // SAFETY: both ranges lie in the allocation.
    let memory = unsafe {
        device.resolve(at, bytes).write_bytes(1, bytes);
        device.zero(at + 3, bytes - 8, Stream(0));
        std::slice::from_raw_parts(device.resolve(at, bytes), bytes)
    };
    assert!(memory == [vec![1; 3], vec![0; bytes - 8], vec![1; 5]].concat());
}

#[test]
fn a_missing_compiler_says_what_to_install() {
    let error = Compiler::named("no-such-compiler".into()).err().unwrap();
    assert!(error.contains("`no-such-compiler`") && error.contains("install g++"), "{error}");
}

#[test]
#[cfg(unix)]
fn a_warm_start_leaves_the_cache_as_it_was_and_a_damaged_one_is_mended() {
    use std::{fs, os::unix::fs::MetadataExt};
    let root = tempfile::tempdir().unwrap();
    let start = || {
        let (cache, heap) = (Cache::under(root.path()), Heap::new(8));
        let device = Emulated::new(Compiler::find().unwrap(), cache, heap);
        let out = Words::zeros(&device, 1).run(&source("relay", &[0], true), [[1; 3]; 2], &[]);
        assert_eq!(out, [1]);
        let entry = fs::read_dir(root.path().join("kernels")).unwrap().next().unwrap().unwrap();
        (entry.path(), entry.metadata().unwrap().ino())
    };
    // Every build replaces the entry's file.
    let cold = start();
    assert_eq!(start(), cold);
    fs::write(&cold.0, &fs::read(&cold.0).unwrap()[..2000]).unwrap();
    assert_ne!(start(), cold);
}
