//! A kernel's fault reaches its thread, once, and is never lost.

use super::{POISON, SITE, add, clauses, emulated, failure, in_process, is_present, region};
use crate::{memory::Region, update_host, wait};
use std::{mem, process::Output, sync::mpsc, thread};

#[test]
fn a_fault_is_raised_by_a_wait_a_download_or_an_exit() {
    emulated(|| {
        let mut a = vec![0, 0, POISON];
        region!(Copy(a) => {
            add(&a, 1);
            assert_eq!(failure(wait), "check 7 failed at 2");
            add(&a[1..], 1);
            assert_eq!(failure(|| update_host(&mut a)), "check 7 failed at 1");
            let nested = failure(|| region!(Present(a) => add(&a[2..], 1)));
            assert_eq!(nested, "check 7 failed at 0");
            add(&a[..2], 1);
        });
        assert_eq!(a, [2, 3, POISON]);
        assert_eq!(failure(|| region!(Copy(a) => add(&a, 1))), "check 7 failed at 2");
        assert!(!is_present(&a));
        wait();
    });
}

#[test]
fn the_earliest_of_two_faults_is_reported() {
    emulated(|| {
        let (mut a, mut b) = (vec![0, POISON], vec![POISON]);
        region!(CopyIn(a), CopyIn(b) => {
            add(&a, 1);
            add(&b, 1);
            assert_eq!(failure(|| update_host(&mut b)), "check 7 failed at 1");
        });
    });
}

#[test]
fn a_fault_stays_with_its_thread() {
    emulated(|| {
        let mut a = vec![POISON];
        region!(CopyIn(a) => {
            add(&a, 1);
            thread::spawn(|| emulated(wait)).join().unwrap();
            assert_eq!(failure(wait), "check 7 failed at 0");
        });
    });
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// Leaves a launch queued, and its array mapped for ever.
fn abandon(value: i64) {
    emulated(|| {
        let a = vec![value].leak();
        mem::forget(Region::enter(&SITE, clauses!(CopyIn(*a)), true, None, false));
        add(a, 1);
    });
}

fn assert_failed(output: &Output) {
    assert_eq!(output.status.code(), Some(101), "{}", stderr(output));
    assert!(stderr(output).contains("never waited for it:\ncheck 7 failed at 0"));
}

#[test]
fn a_thread_that_ends_with_a_fault_fails_the_process() {
    assert_failed(&in_process(&[], || thread::spawn(|| abandon(POISON)).join().unwrap()));
}

#[test]
fn an_exit_with_a_fault_fails_the_process() {
    assert_failed(&in_process(&[], || abandon(POISON)));
}

#[test]
fn the_fault_of_a_thread_that_still_runs_fails_the_process() {
    assert_failed(&in_process(&[], || {
        let (done, is_done) = mpsc::channel();
        thread::spawn(move || {
            abandon(POISON);
            done.send(()).unwrap();
            loop {
                thread::park();
            }
        });
        is_done.recv().unwrap();
    }));
}

#[test]
fn an_exit_with_sound_work_queued_succeeds() {
    let output = in_process(&[], || {
        thread::spawn(|| abandon(1)).join().unwrap();
        abandon(1);
    });
    assert!(output.status.success(), "{}", stderr(&output));
}

#[test]
fn unwinding_prints_a_pending_fault_and_clears_it() {
    let output = in_process(&[], || {
        emulated(|| {
            let mut a = vec![POISON];
            let message = failure(|| {
                region!(Copy(a) => {
                    add(&a, 1);
                    assert_eq!(a.len(), 2, "the host's own")
                })
            });
            assert!(message.contains("the host's own") && !is_present(&a));
            wait();
        });
    });
    assert!(output.status.success(), "{}", stderr(&output));
    assert!(stderr(&output).contains("before this panic:\ncheck 7 failed at 0"));
}
