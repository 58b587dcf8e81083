//! The launch queue. It holds small launches back to merge them, and keeps the order of any two
//! pieces of work that conflict. Work that does not conflict may pass other work.

mod backlog;
mod cycles;
mod dispatcher;
mod fusion;
mod graph;
mod laps;
mod ranges;
mod streak;
mod streams;

pub(crate) use dispatcher::Route;
pub(crate) use fusion::{Fused, Member};
pub(crate) use laps::Lap;
pub(crate) use ranges::Touch;
pub(crate) use streak::Cover;
pub(crate) use streams::members;

use crate::{
    driver::{Command, Driver, Stream},
    profile::{self, Scope, Timer},
    site::Site,
};
use dispatcher::{Dispatcher, Work};
use ranges::Accesses;
use std::{any::Any, cell::Cell, ptr};
use streams::{Mark, lane_of};

/// The most batches that are open at once.
const OPEN_BATCHES: usize = 16;

/// A compiled loop, as the queue sees it. Its methods are called with the device locked.
pub(crate) trait Kernel: Any + Sync {
    fn site(&self) -> &'static Site;

    /// The most launches in one batch.
    fn capacity(&self) -> usize;

    /// Whether it has been compiled.
    fn is_ready(&self) -> bool {
        true
    }

    /// Waits for its compiler, and panics if that fails.
    fn wait_until_ready(&self) {}

    /// Whether its launches may be fused with others.
    fn can_fuse(&self) -> bool {
        false
    }

    /// How many of these launches, of which the first is its own, can run as one, and their kernel.
    /// If it `is_early`, that compiles beside theirs, and is worth waiting for.
    fn fuse(&self, _: &[Member], _is_early: bool) -> Option<(usize, &'static dyn Fused)> {
        None
    }

    /// Issues the commands that run `count` independent launches, whose words lie back to back and
    /// are all equally many.
    fn commands(&self, words: &[u64], count: usize, issue: &mut dyn FnMut(&Command));
}

/// One run of a kernel.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub kernel: &'static dyn Kernel,
    pub words: &'a [u64],
    /// All the device memory that it uses, temporaries included, apart from the fault record.
    pub touches: &'a [Touch],
    /// Whether it may be held back, to go out with others.
    pub hold: bool,
    /// `None` is the queue of the enclosing `async` region, or else the default.
    pub queue: Option<i64>,
    pub may_fault: bool,
}

/// What tells launches over lists of cells apart, though they write the same arrays.
pub(crate) struct Cells {
    /// The lists of one family share no cell.
    pub family: u64,
    pub list: u64,
    /// The words that describe the other arrays.
    pub arrays: Vec<u64>,
}

/// What the regions that a thread is in say about its launches.
#[derive(Clone, Copy)]
pub(crate) struct Defaults {
    pub queue: Option<i64>,
    pub graph: Option<&'static Site>,
}

thread_local! {
    pub(crate) static DEFAULTS: Cell<Defaults> =
        const { Cell::new(Defaults { queue: None, graph: None }) };

    /// The contexts that this thread has given work to.
    pub(crate) static USED: Cell<u64> = const { Cell::new(0) };
}

#[inline]
pub(crate) fn route_of(queue: Option<i64>) -> Route {
    let defaults = DEFAULTS.get();
    Route { lane: lane_of(queue.or(defaults.queue)), graph: defaults.graph }
}

/// The same, for work that this thread is about to give to the context with this index.
#[inline]
pub(crate) fn route_to(context: usize, queue: Option<i64>) -> Route {
    USED.set(USED.get() | 1 << context);
    route_of(queue)
}

/// What the launches of a batch agree in.
#[derive(Clone, Copy)]
struct Kind {
    kernel: &'static dyn Kernel,
    route: Route,
    /// The profile that counts them, if any does.
    observer: Option<usize>,
    words_each: usize,
}

impl PartialEq for Kind {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        ptr::addr_eq(self.kernel, other.kernel)
            && self.route == other.route
            && self.observer == other.observer
            && self.words_each == other.words_each
    }
}

/// Launches of one kernel that do not conflict with each other.
struct Batch {
    kind: Kind,
    scope: Option<Scope>,
    count: usize,
    capacity: usize,
    words: Vec<u64>,
    accesses: Accesses,
    /// Those of the launches that run over lists of cells.
    cells: Vec<Cells>,
}

impl Batch {
    /// Whether a launch over these cells touches no element that the batch does.
    fn is_apart_from(&self, own: &Cells) -> bool {
        let is_apart =
            |it: &Cells| it.family == own.family && it.list != own.list && it.arrays == own.arrays;
        self.cells.len() == self.count && self.cells.iter().all(is_apart)
    }

    #[inline]
    fn empty_into(&mut self, dispatcher: &mut Dispatcher) {
        let (Kind { kernel, route, .. }, scope) = (self.kind, self.scope.as_ref());
        let (words, count) = (&self.words[..], self.count);
        let work = Work { kernel, words, count, route, scope, is_small: true, lap: None };
        dispatcher.issue(work, self.accesses.touches());
        self.count = 0;
        self.words.clear();
        self.accesses.clear();
        self.cells.clear();
    }
}

pub(crate) struct Queue {
    /// In the order in which they will go out.
    open: Vec<Batch>,
    /// The storage of batches that have gone out.
    spare: Vec<(Vec<u64>, Accesses)>,
    dispatcher: Dispatcher,
    streak: streak::Streak,
    /// Where the time of the next launch that is not held goes.
    lap: Option<Lap>,
    /// Those of the next launch that is held.
    cells: Option<Cells>,
    fusions: fusion::Fusions,
    /// That of its context.
    index: usize,
}

impl Queue {
    pub(crate) fn new(driver: &'static dyn Driver, index: usize) -> Self {
        let (dispatcher, streak) = (Dispatcher::new(driver), streak::Streak::default());
        let (open, spare, lap, cells, fusions) = Default::default();
        Self { open, spare, dispatcher, streak, lap, cells, fusions, index }
    }

    /// Holds `count` independent launches, whose words lie back to back.
    #[inline]
    fn hold(&mut self, kind: Kind, words: &[u64], count: usize, touches: &[Touch]) {
        self.end_run();
        let own = self.open.iter().rposition(|batch| batch.kind == kind);
        // Joining a batch passes all those behind it.
        let can_join = |at: usize| {
            let is_apart = self.cells.as_ref().is_some_and(|it| self.open[at].is_apart_from(it));
            !self.open[at + usize::from(is_apart)..].iter().any(|it| it.accesses.conflicts(touches))
        };
        let at = match own {
            Some(at) if can_join(at) => at,
            _ => self.reopen(own, kind),
        };
        let batch = &mut self.open[at];
        if let Some(cells) = self.cells.take() {
            batch.cells.push(cells);
        }
        batch.words.extend_from_slice(words);
        batch.accesses.add(touches);
        batch.count += count;
        if batch.count >= batch.capacity {
            self.flush_first(at + 1);
        }
    }

    /// Sends out the kernel's batch `own`, and opens another behind all others.
    #[inline(never)]
    fn reopen(&mut self, own: Option<usize>, kind: Kind) -> usize {
        let scope = kind.observer.and_then(|_| Scope::current());
        if let (Some(0), [only]) = (own, &mut self.open[..]) {
            only.empty_into(&mut self.dispatcher);
            only.scope = scope;
            return 0;
        }
        self.flush_first(own.map_or(usize::from(self.open.len() == OPEN_BATCHES), |at| at + 1));
        let ((words, accesses), capacity) =
            (self.spare.pop().unwrap_or_default(), kind.kernel.capacity());
        self.open.push(Batch {
            kind,
            scope,
            count: 0,
            capacity,
            words,
            accesses,
            cells: Vec::new(),
        });
        self.open.len() - 1
    }

    fn send(&mut self, launch: &Launch, route: Route) {
        // A profile times each loop by itself.
        if !launch.kernel.can_fuse() || self.lap.is_some() || profile::is_on() {
            self.flush_conflicts(launch.touches);
        } else if self.hold_for_fusion(launch, route) {
            return;
        }
        let (Launch { kernel, words, .. }, scope, lap) =
            (*launch, Scope::current(), self.lap.take());
        let work =
            Work { kernel, words, count: 1, route, scope: scope.as_ref(), is_small: false, lap };
        self.dispatcher.issue(work, launch.touches.iter().copied());
    }

    /// Has the next launch timed, which must not be held.
    pub(crate) fn time_next(&mut self, lap: Option<Lap>) {
        self.lap = lap;
    }

    /// Tells the cells of the next launch, which must be held.
    pub(crate) fn locate_next(&mut self, cells: Cells) {
        self.cells = Some(cells);
    }

    /// Finishes the laps whose launches have run.
    pub(crate) fn read_laps(&mut self) {
        self.dispatcher.read_laps();
    }

    fn flush_first(&mut self, batches: usize) {
        for _ in 0..batches {
            let mut batch = self.open.remove(0);
            batch.empty_into(&mut self.dispatcher);
            self.spare.push((batch.words, batch.accesses));
        }
    }

    /// Sends out the last batch that `is_due`, and those before it.
    fn flush_through(&mut self, is_due: impl Fn(&Batch) -> bool) {
        self.flush_first(self.open.iter().rposition(is_due).map_or(0, |at| at + 1));
    }

    /// Sends out the held launches that conflict with `touches`.
    pub(crate) fn flush_conflicts(&mut self, touches: &[Touch]) {
        self.end_run();
        self.flush_held_conflicts(touches);
    }

    /// The same for those that wait to be merged.
    fn flush_held_conflicts(&mut self, touches: &[Touch]) {
        self.flush_through(|batch| batch.accesses.conflicts(touches));
    }

    /// Gives the device all work of the set `lanes` that was held or recorded.
    pub(crate) fn flush_lanes(&mut self, lanes: u64) {
        self.end_run();
        self.flush_through(|batch| lanes & 1 << batch.kind.route.lane != 0);
        self.dispatcher.catch_up();
        self.dispatcher.replay();
    }

    /// Gives the device all work of `graph` regions.
    pub(crate) fn flush_graphs(&mut self) {
        self.end_run();
        self.flush_through(|batch| batch.kind.route.graph.is_some());
        self.dispatcher.catch_up();
        self.dispatcher.replay();
    }

    /// Waits, with the device locked, until it has nothing left to do.
    pub(crate) fn drain(&mut self) {
        // The process may be ending, and must then start no compiler.
        self.fusions.forget_run();
        self.flush_lanes(u64::MAX);
        self.dispatcher.synchronize();
    }

    pub(crate) fn timer(&mut self) -> &mut Timer {
        &mut self.dispatcher.timer
    }

    /// Queues a launch, and returns the lane that it takes.
    ///
    /// # Safety
    ///
    /// The words must fit the kernel, and it must use no memory outside its touches, which are
    /// allocated now.
    #[inline]
    pub(crate) unsafe fn submit(&mut self, launch: Launch) -> usize {
        let Launch { kernel, words, touches, .. } = launch;
        let route = route_to(self.index, launch.queue);
        if launch.hold {
            let observer = profile::is_on().then(profile::observer);
            self.hold(Kind { kernel, route, observer, words_each: words.len() }, words, 1, touches);
        } else {
            self.send(&launch, route);
        }
        route.lane
    }

    /// The stream of `queue`, ordered after all earlier work that conflicts with `touches`. The
    /// caller gives it work with those touches before it unlocks the device.
    pub(crate) fn stream_for(&mut self, touches: &[Touch], queue: Option<i64>) -> Stream {
        let lane = route_to(self.index, queue).lane;
        self.flush_conflicts(touches);
        if self.dispatcher.backlog.conflicts(touches) {
            self.dispatcher.catch_up();
        }
        self.dispatcher.replay();
        self.dispatcher.streams.enter(lane, touches.iter().copied())
    }

    /// Gives the device all work of the set `lanes`, and returns where their streams then stand.
    pub(crate) fn marks(&mut self, lanes: u64) -> Vec<Mark> {
        self.flush_lanes(lanes);
        self.dispatcher.streams.marks(lanes).collect()
    }

    /// Notes that the streams have reached these marks.
    pub(crate) fn reached(&mut self, marks: Vec<Mark>) {
        marks.into_iter().for_each(|mark| self.dispatcher.streams.reached(mark));
        self.dispatcher.timer.collect();
    }
}
