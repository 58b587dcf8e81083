//! Where launches leave the queue: to a stream, or to the tape of a `graph` region.

use super::{
    Kernel, Touch,
    graph::{Graphs, Tape},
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
            recording: None,
            tape: Tape::default(),
            graphs: Graphs::default(),
        }
    }

    /// Sends out `count` launches that were submitted, and whose memory is still allocated.
    pub(super) fn issue(
        &mut self,
        kernel: &dyn Kernel,
        words: &[u64],
        count: usize,
        touches: impl Iterator<Item = Touch>,
        route: Route,
        scope: Option<&Scope>,
    ) {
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
            let span = scope.map(|scope| self.timer.start(scope, kernel.site(), stream));
            kernel.commands(words, count, &mut |command| {
                commands += 1;
                // SAFETY: `submit` was promised that the words fit, and memory goes back to the
                // driver only after `Queue::drain`.
                unsafe { self.driver.launch(command, stream) }
            });
            self.timer.stop(span);
        }
        if let Some(scope) = scope {
            scope.launched(kernel.site(), commands);
        }
    }

    /// Gives the device what has been recorded.
    #[inline]
    pub(super) fn replay(&mut self) {
        let Some(Recording { site, stream, scope, .. }) = self.recording.take() else { return };
        let mut tape = mem::take(&mut self.tape);
        let span = scope.map(|scope| self.timer.start(&scope, site, stream));
        // SAFETY: as for a launch in `issue`.
        unsafe { self.graphs.replay(self.driver, site, &mut tape, stream) };
        self.timer.stop(span);
        tape.clear();
        self.tape = tape;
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
