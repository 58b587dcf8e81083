//! When the queue holds launches back to fuse them, and when it gives that up.

use super::{SITE, mock::Mock, on_mock};
use crate::{
    context::Context,
    driver::{Command, Function},
    queue::{Fused, Kernel, Launch, Member, Touch},
    site::Site,
    wait,
};

/// A kernel whose words are the numbers of its jobs. Those of the first two loops can be fused.
struct Loop(usize);

static LOOPS: [Loop; 4] = [Loop(0), Loop(1), Loop(2), Loop(3)];

impl Kernel for Loop {
    fn site(&self) -> &'static Site {
        &SITE
    }

    fn capacity(&self) -> usize {
        1
    }

    fn can_fuse(&self) -> bool {
        true
    }

    fn fuse(&self, run: &[Member], _: bool) -> Option<(usize, &'static dyn Fused)> {
        (self.0 == 0 && std::ptr::addr_eq(run[1].0, &LOOPS[1])).then_some((2, &LOOPS[3]))
    }

    fn commands(&self, words: &[u64], _: usize, issue: &mut dyn FnMut(&Command)) {
        issue(&Command { function: Function(self.0), grid: [1; 3], block: [1; 3], words });
    }
}

impl Fused for Loop {
    fn is_usable(&self) -> bool {
        true
    }

    fn words(&self, members: &[Member]) -> Option<Vec<u64>> {
        Some(members.iter().map(|it| it.1[0]).collect())
    }
}

/// Launches these loops, which all conflict. Returns the commands that the device has before a wait, and after.
fn commands(mock: &Mock, loops: &[usize]) -> [usize; 2] {
    mock.log().steps.clear();
    let before = mock.log().commands;
    for (job, &at) in loops.iter().enumerate() {
        let (words, touches) = (&[job as u64], &[Touch { start: 0, end: 8, write: true }]);
        let launch = Launch {
            kernel: &LOOPS[at],
            words,
            touches,
            hold: false,
            queue: None,
            may_fault: false,
        };
        // SAFETY: the mock runs nothing.
        unsafe { Context::current().lock().submit(launch) }
    }
    let sent = mock.log().commands - before;
    wait();
    let log = mock.log();
    assert_eq!(log.steps.len(), loops.len());
    assert!((1..loops.len() as u64).all(|job| !log.steps[&job].precedes(&log.steps[&(job - 1)])));
    [sent, log.commands - before]
}

#[test]
fn a_run_that_repeats_is_fused_and_keeps_its_order() {
    on_mock(0, |mock| {
        let counts = [(); 4].map(|()| commands(mock, &[2, 0, 1]));
        assert_eq!(counts, [[3, 3], [3, 3], [3, 3], [2, 2]]);
        assert_eq!(commands(mock, &[0, 2, 1, 0, 1]), [4, 4]);
    });
}

#[test]
fn a_launch_is_no_longer_held_for_one_that_has_stopped_coming() {
    on_mock(0, |mock| {
        (0..3).for_each(|_| _ = commands(mock, &[0, 1]));
        let counts = [(); 9].map(|()| commands(mock, &[0]));
        assert_eq!((counts[0], counts[8]), ([0, 1], [1, 1]));
    });
}
