//! Where launches leave the queue: to a stream, or to the tape of a `graph` region.

use super::{
    Kernel, Touch,
    backlog::Backlog,
    cycles::Cycles,
    graph::{Graphs, Tape},
    laps::{Lap, Laps},
    streams::Streams,
};
use crate::{
    driver::{Driver, Stream},
    profile::{Scope, Timer},
    site::Site,
};
use std::{mem, ptr};

/// The way that a launch takes to the device.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub lane: usize,
    /// The `graph` region that records it.
    pub graph: Option<&'static Site>,
}

impl PartialEq for Route {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.lane == other.lane && self.graph.map(ptr::from_ref) == other.graph.map(ptr::from_ref)
    }
}

/// `count` independent launches of one kernel, whose words lie back to back.
pub(super) struct Work<'a> {
    pub kernel: &'static dyn Kernel,
    pub words: &'a [u64],
    pub count: usize,
    pub route: Route,
    pub scope: Option<&'a Scope>,
    /// Whether they may be held back, to go out with others.
    pub is_small: bool,
    pub lap: Option<Lap>,
}

/// Whose commands the tape holds.
struct Recording {
    site: &'static Site,
    lane: usize,
    stream: Stream,
    scope: Option<Scope>,
}

/// The tape is replayed before anything else reaches a stream, so recording changes no order.
pub(super) struct Dispatcher {
    driver: &'static dyn Driver,
    pub streams: Streams,
    pub timer: Timer,
    pub backlog: Backlog,
    laps: Laps,
    cycles: Cycles,
    recording: Option<Recording>,
    tape: Tape,
    graphs: Graphs,
}

impl Dispatcher {
    pub(super) fn new(driver: &'static dyn Driver) -> Self {
        Self {
            driver,
            streams: Streams::new(driver),
            timer: Timer::new(driver),
            backlog: Backlog::default(),
            laps: Laps::default(),
            cycles: Cycles::default(),
            recording: None,
            tape: Tape::default(),
            graphs: Graphs::default(),
        }
    }

    /// Sends out launches that were submitted, and whose memory is still allocated.
    pub(super) fn send(&mut self, work: Work, touches: impl Iterator<Item = Touch>) {
        let Work { kernel, words, count, route, scope, is_small, lap } = work;
        // A profile times each launch by itself.
        let may_cycle = is_small && route.graph.is_none() && scope.is_none();
        if !may_cycle || self.cycles.lane() != Some(route.lane) {
            self.cycles.interrupt(self.driver);
        }
        if let Some(Recording { site, lane, .. }) = self.recording
            && (Route { lane, graph: Some(site) }) != route
        {
            self.replay();
        }
        let stream = self.streams.enter(route.lane, touches);
        let mut commands = 0;
        if let Some(site) = route.graph {
            self.recording.get_or_insert_with(|| Recording {
                site,
                lane: route.lane,
                stream,
                scope: scope.cloned(),
            });
            kernel.commands(words, count, &mut |command| {
                commands += 1;
                self.tape.push(command);
            });
            if self.tape.len() >= Tape::LIMIT {
                self.replay();
            }
        } else {
            // The wait for a compiler is no part of a kernel's time.
            kernel.wait_until_ready();
            let span = scope.map(|scope| self.timer.start(scope, kernel.site(), stream));
            let mut launch = || {
                kernel.commands(words, count, &mut |command| {
                    commands += 1;
                    // SAFETY: `submit` was promised that the words fit, and memory goes back to the
                    // driver only after `Queue::drain`.
                    unsafe {
                        match may_cycle {
                            true => self.cycles.launch(self.driver, command, (route.lane, stream)),
                            false => self.driver.launch(command, stream),
                        }
                    }
                })
            };
            match lap {
                Some(lap) => self.laps.time(self.driver, stream, lap, launch),
                None => launch(),
            }
            self.timer.stop(span);
        }
        if let Some(scope) = scope {
            scope.launched(kernel.site(), commands);
        }
    }

    /// Gives the device what has been recorded.
    #[inline]
    pub(super) fn replay(&mut self) {
        self.cycles.interrupt(self.driver);
        let Some(Recording { site, stream, scope, .. }) = self.recording.take() else { return };
        let mut tape = mem::take(&mut self.tape);
        let span = scope.map(|scope| self.timer.start(&scope, site, stream));
        // SAFETY: as for a launch in `issue`.
        unsafe { self.graphs.replay(self.driver, site, &mut tape, stream) };
        self.timer.stop(span);
        tape.clear();
        self.tape = tape;
    }

    pub(super) fn read_laps(&mut self) {
        self.laps.read(self.driver);
    }

    /// Waits for every stream.
    pub(super) fn synchronize(&mut self) {
        for mark in self.streams.marks(u64::MAX).collect::<Vec<_>>() {
            self.driver.synchronize(mark.stream);
            self.streams.reached(mark);
        }
        self.timer.collect();
    }
}
