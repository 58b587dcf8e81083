//! What is merged, and what keeps its order.

use super::{SITE, bare_region, mock::Mock, on_mock};
use crate::{
    context::Context,
    driver::{Command, Function},
    profile,
    queue::{Kernel, Launch, Touch},
    site::Site,
    wait,
};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A kernel whose one word is the number of its job.
struct Job {
    function: usize,
    capacity: usize,
}

static KERNELS: [Job; 4] = [
    Job { function: 0, capacity: 1000 },
    Job { function: 1, capacity: 1000 },
    Job { function: 2, capacity: 3 },
    Job { function: 3, capacity: 1 },
];

impl Kernel for Job {
    fn site(&self) -> &'static Site {
        &SITE
    }

    fn capacity(&self) -> usize {
        self.capacity
    }

    fn commands(&self, words: &[u64], count: usize, issue: &mut dyn FnMut(&Command)) {
        assert!(words.len() == count && count <= self.capacity);
        issue(&Command { function: Function(self.function), grid: [1; 3], block: [1; 3], words });
    }
}

fn submit(kernel: usize, job: u64, touches: &[Touch], hold: bool, queue: Option<i64>) {
    let (kernel, words) = (&KERNELS[kernel], &[job]);
    let launch = Launch { kernel, words, touches, hold, queue, may_fault: false };
    // SAFETY: the mock runs nothing.
    unsafe { Context::current().lock().submit(launch) }
}

fn plane(at: u64, write: bool) -> Touch {
    Touch { start: 100 * at, end: 100 * at + 90, write }
}

fn conflict(a: &[Touch], b: &[Touch]) -> bool {
    let meet = |a: &Touch, b: &Touch| a.start.max(b.start) < a.end.min(b.end);
    a.iter().any(|a| b.iter().any(|b| (a.write || b.write) && meet(a, b)))
}

fn random_program(mock: &Mock, random: &mut fastrand::Rng, has_queues: bool) {
    let (memory, mut jobs, mut regions) = (random.u64(10..600), Vec::new(), Vec::new());
    let queue = |random: &mut fastrand::Rng| {
        (has_queues && random.bool()).then(|| [-1, 0, 1, 2, 32][random.usize(..5)])
    };
    mock.log().steps.clear();
    for _ in 0..150 {
        let job = jobs.len() as u64;
        let touches: Vec<_> = (0..random.usize(1..4))
            .map(|_| {
                let start = random.u64(..memory);
                Touch { start, end: start + random.u64(..8), write: random.bool() }
            })
            .collect();
        match random.u32(..100) {
            0..4 => regions.push(bare_region(&SITE, queue(random), random.bool())),
            4..8 => drop(regions.pop()),
            8 => Context::current().finish(queue(random)),
            9..16 => {
                let stream =
                    Context::current().lock().memory().queue.stream_for(&touches, queue(random));
                mock.log().run(&[job], stream);
                jobs.push(touches);
            }
            kind => {
                submit(random.usize(..4), job, &touches, kind >= 26, queue(random));
                jobs.push(touches);
            }
        }
    }
    regions.into_iter().rev().for_each(drop);
    wait();
    let log = mock.log();
    for (later, touches) in (0..).zip(&jobs) {
        assert!(log.has_waited_for(later));
        for earlier in (0..later).filter(|&at| conflict(&jobs[at as usize], touches)) {
            assert!(log.steps[&earlier].precedes(&log.steps[&later]), "{later} passed {earlier}");
        }
    }
}

#[test]
fn merging_queues_and_graphs_keep_every_conflicting_order() {
    on_mock(0, |mock| {
        for seed in 0..400 {
            println!("seed {seed}");
            random_program(mock, &mut fastrand::Rng::with_seed(seed), seed >= 100);
            assert!(seed >= 100 || mock.log().events() == 0, "one queue needs no events");
        }
        assert!(mock.log().replays > 100 && mock.log().graphs_alive() <= 64);
    });
}

#[test]
fn the_first_use_of_a_queue_waits_for_the_default_one() {
    on_mock(0, |mock| {
        submit(0, 0, &[plane(0, true)], false, None);
        submit(0, 1, &[plane(0, false)], false, Some(4));
        let log = mock.log();
        assert!(log.steps[&0].precedes(&log.steps[&1]));
    });
}

#[test]
fn a_queue_remembers_more_ranges_than_it_keeps_apart() {
    on_mock(0, |mock| {
        (0..5000).for_each(|w| submit(0, w, &[plane(w * w, true)], false, Some(1)));
        for (queue, w) in (2..).zip([0, 700, 4999]) {
            submit(0, 5000 + w, &[plane(w * w, false)], false, Some(queue));
            let log = mock.log();
            assert!(log.steps[&w].precedes(&log.steps[&(5000 + w)]));
        }
    });
}

#[test]
fn alternating_kernels_merge_into_two_launches() {
    on_mock(0, |_| {
        let counted = profile(|| {
            for w in 1..500 {
                submit(0, 2 * w, &[plane(w, true), plane(0, false)], true, None);
                submit(1, 2 * w + 1, &[plane(w, true), plane(0, false)], true, None);
            }
        });
        assert_eq!(counted.launches(), 2);
        assert!(counted.to_string().contains("4.00ms"), "{counted}");
    });
}

#[test]
fn a_transfer_flushes_and_awaits_only_what_it_conflicts_with() {
    on_mock(0, |mock| {
        submit(0, 0, &[plane(0, true)], false, Some(1));
        submit(0, 1, &[plane(1, true)], true, Some(2));
        submit(1, 2, &[plane(2, true)], true, Some(3));
        // SAFETY: the mock copies nothing.
        unsafe {
            Context::current().lock().memory().download_bytes(&mut [0; 8], 100, &SITE, Some(3))
        };
        let log = mock.log();
        assert!(log.has_waited_for(1) && !log.has_waited_for(0) && !log.steps.contains_key(&2));
    });
}

#[test]
fn a_graph_is_reused_then_updated_then_rebuilt() {
    on_mock(0, |mock| {
        let run = |kernels: &[usize], last: u64| {
            let region = bare_region(&SITE, None, true);
            for (job, &kernel) in (0..).zip(kernels) {
                submit(kernel, if job == 2 { last } else { job }, &[plane(0, true)], true, None);
            }
            drop(region);
            let log = mock.log();
            assert!(log.steps.contains_key(&last));
            (log.graphs_built(), log.updates, log.replays)
        };
        assert_eq!(run(&[0, 1, 0], 10), (1, 0, 1));
        assert_eq!(run(&[0, 1, 0], 10), (1, 0, 2));
        assert_eq!(run(&[0, 1, 0], 11), (2, 0, 3));
        assert_eq!(run(&[0, 1, 0], 10), (2, 0, 4));
        assert_eq!(run(&[0, 1, 0], 12), (2, 1, 5));
        assert_eq!(run(&[0, 1, 1], 13), (3, 1, 6));
    });
}

#[test]
fn a_queue_remembers_work_from_before_its_oldest_event() {
    on_mock(0, |mock| {
        for w in 0..30 {
            submit(0, w, &[plane(w, true)], false, Some(1));
            submit(0, 100 + w, &[plane(w, false)], false, Some(2));
        }
        submit(0, 200, &[plane(0, false)], false, Some(3));
        let log = mock.log();
        assert!(log.steps[&0].precedes(&log.steps[&200]) && log.events() < 15);
    });
}

#[test]
fn small_launches_that_repeat_become_a_graph_and_none_is_lost() {
    on_mock(0, |mock| {
        let run = |launches: u64, job: fn(u64) -> u64| {
            let before = mock.log().commands;
            (0..launches).for_each(|at| submit(0, job(at), &[plane(0, true)], true, None));
            submit(1, 9999, &[plane(0, true)], false, None);
            let log = mock.log();
            assert_eq!((log.commands - before) as u64, launches + 1);
            assert!(log.steps[&job(launches - 2)].precedes(&log.steps[&job(launches - 1)]));
            assert!(log.steps[&job(launches - 1)].precedes(&log.steps[&9999]));
            (log.graphs_built(), log.replays)
        };
        // A stretch is 66 launches. The first 16 and two stretches go out singly.
        assert_eq!(run(1000, |at| at % 3), (1, 12));
        assert_eq!(run(1000, |at| at % 3), (1, 26));
        assert_eq!(run(101, |at| if at == 100 { 7 } else { at % 3 }), (1, 27));
        // Words that keep changing update the nodes.
        assert_eq!(run(16 + 10 * 66, |at| 100 + at), (1, 37));
    });
}

/// A kernel that says whether it has been compiled.
struct Late(AtomicBool);

impl Kernel for Late {
    fn site(&self) -> &'static Site {
        &SITE
    }

    fn capacity(&self) -> usize {
        1
    }

    fn is_ready(&self) -> bool {
        self.0.load(Relaxed)
    }

    fn commands(&self, words: &[u64], count: usize, issue: &mut dyn FnMut(&Command)) {
        KERNELS[3].commands(words, count, issue);
    }
}

#[test]
fn launches_wait_in_order_for_a_compiler_and_only_conflicting_transfers_wait_for_them() {
    static LATE: Late = Late(AtomicBool::new(false));
    on_mock(0, |mock| {
        let submit_late = |job| {
            let (words, touches) = (&[job], &[plane(0, true)]);
            let launch = Launch {
                kernel: &LATE,
                words,
                touches,
                hold: false,
                queue: None,
                may_fault: false,
            };
            // SAFETY: the mock runs nothing.
            unsafe { Context::current().lock().submit(launch) }
        };
        let read = |at| {
            Context::current().lock().memory().queue.stream_for(&[plane(at, false)], None);
            mock.log().commands
        };
        submit_late(0);
        submit(0, 1, &[plane(0, true)], false, None);
        assert_eq!((read(5), read(0)), (0, 2));
        submit_late(2);
        LATE.0.store(true, Relaxed);
        Context::current().lock().memory().queue.resume();
        let log = mock.log();
        assert!(log.steps[&0].precedes(&log.steps[&1]) && log.steps[&1].precedes(&log.steps[&2]));
    });
}
