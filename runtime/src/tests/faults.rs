//! A kernel's fault reaches its thread, once, and is never lost.

use super::{POISON, add, emulated, failure, in_process};
use crate::{Field, offload, update_host, wait};
use std::{mem, process::Output, sync::mpsc, thread};

#[test]
#[offload(data)]
fn a_fault_is_raised_by_a_wait_a_download_or_an_exit() {
    emulated(|| {
        let mut a = vec![0, 0, POISON];
        #[offload(data, copy(a))]
        {
            add(&mut a, 1);
            assert!(failure(wait).contains("poison at 2"));
            add(&mut a[1..], 1);
            assert!(failure(|| update_host(&mut a)).contains("poison at 1"));
            let nested = failure(|| {
                #[offload(data, present(a))]
                add(&mut a[2..], 1);
            });
            assert!(nested.contains("poison at 0"));
            add(&mut a[..2], 1);
        }
        assert_eq!(a, [2, 3, POISON]);
        // Outside a region, no fault outlives the closure that may be there to catch it.
        assert!(failure(|| add(&mut a, 1)).contains("poison at 2"));
        wait();
    });
}

#[test]
#[offload(data)]
fn the_earliest_of_two_faults_is_reported_to_its_own_thread() {
    emulated(|| {
        let (mut a, mut b) = (vec![0, POISON], vec![POISON]);
        add(&mut a, 1);
        add(&mut b, 1);
        thread::spawn(|| emulated(wait)).join().unwrap();
        assert!(failure(|| update_host(&mut b)).contains("poison at 1"));
    });
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// Leaves a launch queued, and its array on the device for ever.
#[offload]
fn abandon(value: i64) {
    emulated(|| {
        let mut a = Field::from(vec![value]);
        #[offload]
        for i in 0..a.len() {
            assert!(a[i] != POISON, "poison at {}", i);
            a[i] += 1;
        }
        mem::forget(a);
    });
}

fn assert_failed(output: &Output) {
    assert_eq!(output.status.code(), Some(101), "{}", stderr(output));
    assert!(stderr(output).split_once("never waited for it:").unwrap().1.contains("poison at 0"));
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

#[offload(data)]
fn panic_after_a_fault(a: &mut [i64]) {
    add(a, 1);
    assert_eq!(a.len(), 2, "the host's own");
}

#[test]
fn unwinding_prints_a_pending_fault_and_clears_it() {
    let output = in_process(&[], || {
        emulated(|| {
            assert!(failure(|| panic_after_a_fault(&mut [POISON])).contains("the host's own"));
            wait();
        });
    });
    assert!(output.status.success(), "{}", stderr(&output));
    assert!(stderr(&output).split_once("before this panic:").unwrap().1.contains("poison at 0"));
}
