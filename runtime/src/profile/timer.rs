//! Device time, measured by a pair of events around each piece of work.

use super::{Direction, Scope, trace};
use crate::{
    driver::{Driver, Event, Stream},
    site::Site,
};
use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

/// How many spans may wait to be read before finished ones are looked for.
const BACKLOG: usize = 256;

/// Times between events are `f32` milliseconds, so an old anchor is imprecise.
const ANCHOR_LIFE: Duration = Duration::from_secs(1);

/// Work between two events.
pub(crate) struct Span {
    scope: Scope,
    site: Site,
    /// `None` for kernels.
    transfer: Option<Direction>,
    stream: Stream,
    start: Event,
}

/// An event whose time on the host's clock is known, which places spans in the trace.
struct Anchor {
    /// It has no other work, so an event on it is done at once.
    stream: Stream,
    event: Event,
    time: Instant,
}

pub(crate) struct Timer {
    driver: &'static dyn Driver,
    /// Each with the event at its end.
    pending: VecDeque<(Span, Event)>,
    spare_events: Vec<Event>,
    anchor: Option<Anchor>,
}

impl Timer {
    pub(crate) fn new(driver: &'static dyn Driver) -> Self {
        Self { driver, pending: VecDeque::new(), spare_events: Vec::new(), anchor: None }
    }

    fn mark(&mut self, stream: Stream) -> Event {
        let event = self.spare_events.pop().unwrap_or_else(|| self.driver.create_event(true));
        self.driver.record(event, stream);
        event
    }

    fn renew_anchor(&mut self) {
        if self.anchor.as_ref().is_some_and(|anchor| anchor.time.elapsed() < ANCHOR_LIFE) {
            return;
        }
        let old = self.anchor.take().inspect(|old| self.spare_events.push(old.event));
        let stream = old.map_or_else(|| self.driver.create_stream(), |old| old.stream);
        let event = self.mark(stream);
        self.driver.synchronize_event(event);
        self.anchor = Some(Anchor { stream, event, time: Instant::now() });
    }

    /// Starts to time kernels.
    pub(crate) fn start(&mut self, scope: &Scope, site: &Site, stream: Stream) -> Span {
        if trace::is_on() {
            self.renew_anchor();
        }
        Span { scope: scope.clone(), site: *site, transfer: None, stream, start: self.mark(stream) }
    }

    pub(crate) fn start_transfer(
        &mut self,
        scope: &Scope,
        site: &Site,
        direction: Direction,
        stream: Stream,
    ) -> Span {
        Span { transfer: Some(direction), ..self.start(scope, site, stream) }
    }

    #[inline]
    pub(crate) fn stop(&mut self, span: Option<Span>) {
        if let Some(span) = span {
            let end = self.mark(span.stream);
            self.pending.push_back((span, end));
            if self.pending.len().is_multiple_of(BACKLOG) {
                self.collect();
            }
        }
    }

    /// Adds the times of finished spans to their ledgers.
    pub(crate) fn collect(&mut self) {
        let mut busy = Vec::new();
        for _ in 0..self.pending.len() {
            let Some((span, end)) = self.pending.pop_front() else { break };
            if !busy.contains(&span.stream) && self.driver.is_done(end) {
                self.book(&span, end);
                self.spare_events.extend([span.start, end]);
            } else {
                if !busy.contains(&span.stream) {
                    busy.push(span.stream);
                }
                self.pending.push_back((span, end));
            }
        }
    }

    fn book(&self, span: &Span, end: Event) {
        let seconds = |from, to| f64::from(self.driver.milliseconds_between(from, to)) / 1e3;
        let time = Duration::try_from_secs_f64(seconds(span.start, end)).unwrap_or_default();
        span.scope.record(&span.site, &|row| match span.transfer {
            Some(_) => row.counts.transfer_time += time,
            None => row.counts.kernel_time += time,
        });
        if let Some(anchor) = &self.anchor {
            let kind = match span.transfer {
                Some(Direction::ToDevice) => "to device",
                Some(Direction::ToHost) => "to host",
                None => "kernel",
            };
            let start = (anchor.time, seconds(anchor.event, span.start));
            trace::on_stream(&span.site, kind, span.stream, start, time);
        }
    }
}
