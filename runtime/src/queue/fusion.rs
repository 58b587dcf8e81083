//! Finds large launches that follow each other again and again, and sends them out as one.
//!
//! Launches go out one by one, and are noted. Those of a run that can be fused become a group. From
//! then on, a launch that starts a group is held back until the others have come, or anything else does.

use super::{Kernel, Launch, Queue, Route, Touch, dispatcher::Work};
use rustc_hash::FxHashMap;
use std::{
    mem, ptr,
    time::{Duration, Instant},
};

/// The most launches of a run, and the most runs that are counted.
const MAX_RUN: usize = 8;
const MAX_COUNTED: usize = 1024;
/// How often a run must come to be worth a kernel, unless that can compile beside those of its loops.
const PATIENCE: u32 = 3;
/// A group is given up after so many launches in a row were held for nothing.
const MAX_MISSES: u32 = 8;
/// If the host takes longer to queue a group, it has work of its own to do while the device runs.
const MAX_DELAY: Duration = Duration::from_micros(500);

/// A launch that may be fused: its kernel and its words.
pub(crate) type Member = (&'static dyn Kernel, Vec<u64>);

/// The kernel that runs a group.
pub(crate) trait Fused: Kernel {
    /// Whether it can run now. It may wait for its compiler.
    fn is_usable(&self) -> bool;

    /// Its words, if it does what these launches of its loops would.
    fn words(&self, members: &[Member]) -> Option<Vec<u64>>;
}

struct Group {
    kernels: Vec<&'static dyn Kernel>,
    fused: &'static dyn Fused,
    misses: u32,
}

#[derive(Default)]
pub(super) struct Fusions {
    /// That of the launches in a row. It is `None` if there are none.
    route: Option<Route>,
    /// Those of them that have gone out, and those that are held, with all that the latter touch.
    noted: Vec<Member>,
    held: Vec<Member>,
    touches: Vec<Touch>,
    /// The group that the held ones start, and since when.
    awaited: Option<(usize, Instant)>,
    groups: Vec<Group>,
    /// How often each run has come, by the addresses of its kernels.
    counts: FxHashMap<Vec<usize>, u32>,
}

impl Fusions {
    pub(super) fn forget_run(&mut self) {
        self.noted.clear();
    }

    fn has(&self, kernel: &dyn Kernel) -> bool {
        self.groups.iter().flat_map(|it| &it.kernels).any(|it| ptr::addr_eq(*it, kernel))
    }

    /// Ends the run of noted launches, and makes its groups if it is time.
    fn learn(&mut self) {
        let run = mem::take(&mut self.noted);
        if run.len() < 2 || self.counts.len() == MAX_COUNTED {
            return;
        }
        let kernels = run.iter().map(|it| ptr::from_ref(it.0).addr());
        let count = self.counts.entry(kernels.collect()).or_default();
        let is_early = run.iter().any(|it| !it.0.is_ready());
        let is_due = *count < PATIENCE && (is_early || *count + 1 == PATIENCE);
        *count = if is_due { PATIENCE } else { count.saturating_add(1) };
        let mut rest = &run[..if is_due { run.len() } else { 0 }];
        while let [(first, _), _, ..] = rest {
            let found = (!self.has(*first)).then(|| first.fuse(rest, is_early)).flatten();
            self.groups.extend(found.map(|(len, fused)| Group {
                kernels: rest[..len].iter().map(|it| it.0).collect(),
                fused,
                misses: 0,
            }));
            rest = &rest[found.map_or(1, |it| it.0)..];
        }
    }
}

impl Queue {
    /// Whether the kernel that is about to be launched goes out as part of a group.
    pub(crate) fn fuses(&mut self, kernel: &dyn Kernel) -> bool {
        if self.fusions.noted.iter().any(|it| ptr::addr_eq(it.0, kernel)) {
            self.end_run();
        }
        self.fusions.has(kernel)
    }

    /// Takes a launch that goes on with a group or starts one. Any other is only noted.
    pub(super) fn hold_for_fusion(&mut self, launch: &Launch, route: Route) -> bool {
        let is_own = |it: &&'static dyn Kernel| ptr::addr_eq(*it, launch.kernel);
        let Fusions { held, awaited, groups, noted, .. } = &self.fusions;
        let is_over = match awaited {
            Some((at, _)) => !is_own(&groups[*at].kernels[held.len()]),
            None => noted.len() == MAX_RUN || noted.iter().any(|it| is_own(&it.0)),
        };
        if is_over || self.fusions.route != Some(route) {
            self.end_run();
        }
        self.flush_held_conflicts(launch.touches);
        let (fusions, member) = (&mut self.fusions, (launch.kernel, launch.words.to_vec()));
        fusions.route = Some(route);
        let starts = |it: &Group| is_own(&it.kernels[0]) && it.fused.is_usable();
        fusions.awaited = fusions
            .awaited
            .or_else(|| Some((fusions.groups.iter().position(starts)?, Instant::now())));
        let Some((at, _)) = fusions.awaited else {
            fusions.noted.push(member);
            return false;
        };
        fusions.held.push(member);
        fusions.touches.extend(launch.touches);
        if fusions.held.len() == fusions.groups[at].kernels.len() {
            self.end_run();
        }
        true
    }

    /// Sends out what is held, as one launch if that is a whole group.
    #[inline]
    pub(super) fn end_run(&mut self) {
        if let Some(route) = self.fusions.route.take() {
            self.fusions.learn();
            self.release_group(route);
        }
    }

    #[inline(never)]
    fn release_group(&mut self, route: Route) {
        let Some((at, since)) = self.fusions.awaited.take() else { return };
        let Fusions { held, touches, groups, .. } = &mut self.fusions;
        let (mut held, touches, group) = (mem::take(held), mem::take(touches), &mut groups[at]);
        let words = (held.len() == group.kernels.len()).then(|| group.fused.words(&held)).flatten();
        group.misses =
            if words.is_some() && since.elapsed() < MAX_DELAY { 0 } else { group.misses + 1 };
        if let Some(words) = words {
            held = vec![(group.fused, words)];
        }
        groups.retain(|it| it.misses < MAX_MISSES);
        for (kernel, words) in held {
            let work = Work {
                kernel,
                words: &words,
                count: 1,
                route,
                scope: None,
                is_small: false,
                lap: None,
            };
            self.dispatcher.issue(work, touches.iter().copied());
        }
    }
}
