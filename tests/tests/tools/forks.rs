//! A child of `fork` works, or says why it cannot. The ignored tests are the parents.

use crate::mocks;
use offload::{Device, offload, with_device};
use std::{
    env,
    panic::catch_unwind,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

/// Large enough for several threads to copy it, and to run it.
#[offload]
fn large_loop() {
    let mut cells = vec![1.0_f64; 1 << 20];
    #[offload]
    for i in 0..cells.len() {
        cells[i] *= 2.0;
    }
    assert!(matches!(offload::device(), Device::Cuda(_)) || cells[1 << 19] == 2.0);
}

/// The status with which a child exits after `work`. It fails if the child hangs.
fn status_of_child(work: fn()) -> i32 {
    // SAFETY: the child runs only `work`, and the pointer is valid.
    unsafe {
        let (child, mut status) = (libc::fork(), 0);
        if child == 0 {
            libc::alarm(60);
            libc::exit(if catch_unwind(work).is_ok() { 0 } else { 7 });
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
        assert!(libc::WIFEXITED(status), "the child got signal {}", libc::WTERMSIG(status));
        libc::WEXITSTATUS(status)
    }
}

#[test]
#[ignore = "run by another test"]
fn after_a_loop() {
    large_loop();
    assert_eq!(status_of_child(large_loop), 0);
    large_loop();
}

#[test]
fn a_child_runs_loops_on_cpu_and_emulated() {
    let path = format!("PATH={}", env::var("PATH").unwrap());
    for device in ["OFFLOAD_DEVICE=cpu", "OFFLOAD_DEVICE=emulated"] {
        mocks::run("forks::after_a_loop", &["driver"], &[device, &path]).unwrap();
    }
}

#[test]
#[ignore = "run by another test"]
fn after_a_loop_on_the_gpu() {
    large_loop();
    assert_eq!(status_of_child(|| ()), 0);
    assert_eq!(status_of_child(|| with_device(Device::Cpu, large_loop)), 0);
    assert_eq!(status_of_child(large_loop), 7);
    large_loop();
}

#[test]
fn a_child_is_refused_its_parents_gpu() {
    let printed = mocks::run("forks::after_a_loop_on_the_gpu", &["driver", "13.0"], &[]).unwrap();
    assert!(printed.contains("forked when its parent had opened `cuda:0`"), "{printed}");
}

#[test]
#[ignore = "run by another test"]
fn while_another_thread_runs_loops() {
    static IS_OVER: AtomicBool = AtomicBool::new(false);
    large_loop();
    let other = thread::spawn(|| {
        while !IS_OVER.load(Relaxed) {
            large_loop();
        }
    });
    for _ in 0..5 {
        thread::sleep(std::time::Duration::from_millis(7));
        assert!([0, 7].contains(&status_of_child(large_loop)));
    }
    IS_OVER.store(true, Relaxed);
    other.join().unwrap();
}

#[test]
fn a_child_does_not_wait_for_a_lock_of_its_parents() {
    let settings = ["OFFLOAD_DEVICE=emulated", &format!("PATH={}", env::var("PATH").unwrap())];
    let printed = mocks::run("forks::while_another_thread_runs_loops", &["driver"], &settings);
    let printed = printed.unwrap();
    assert_eq!(printed.matches("panicked").count(), printed.matches("was forked when").count());
}
