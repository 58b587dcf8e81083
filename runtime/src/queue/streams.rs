//! The streams behind `async(q)`, and the events that order conflicting work on different ones.

use super::ranges::{Accesses, Touch};
use crate::driver::{DevicePtr, Driver, Event, Stream};
use std::{collections::VecDeque, iter, mem};

/// The default queue's lane, and 31 that all other queues share by their remainder.
const LANES: usize = 32;

/// How many closed stretches a lane tells apart.
const STRETCHES: usize = 8;

/// The positions of the bits that are set, from the lowest.
pub(crate) fn members(mut set: u64) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(member)
    })
}

#[inline]
pub(super) fn lane_of(queue: Option<i64>) -> usize {
    queue.map_or(0, |queue| 1 + queue.rem_euclid(LANES as i64 - 1) as usize)
}

/// Consecutive work of one lane, which ends at an event.
struct FissionGroup {
    accesses: Accesses,
    end: Event,
    /// The lanes that already wait for it.
    awaited_by: u64,
}

struct Lane {
    stream: Stream,
    /// Work that may still be running, oldest first.
    closed: VecDeque<FissionGroup>,
    /// The work after the last of `closed`.
    open: Accesses,
    /// How often work was added.
    issued: u64,
}

/// A lane's stream, and how much work it had been given when someone began to wait for it.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub stream: Stream,
    lane: usize,
    issued: u64,
}

pub(super) struct Streams {
    driver: &'static dyn Driver,
    lanes: [Option<Lane>; LANES],
    /// The lanes that exist. While that is the default alone, nothing is tracked.
    used: u64,
    spare_events: Vec<Event>,
}

impl Streams {
    pub(super) fn new(driver: &'static dyn Driver) -> Self {
        let mut lanes =
            Self { driver, lanes: [const { None }; LANES], used: 0, spare_events: Vec::new() };
        lanes.create(0);
        lanes
    }

    fn create(&mut self, lane: usize) {
        if self.used == 1 {
            // What the default lane has done so far is unknown, so it may have written anything.
            self.lane(0).open.add(&[Touch { start: 0, end: DevicePtr::MAX, write: true }]);
            self.lane(0).issued += 1;
            self.close(0);
        }
        let stream = self.driver.create_stream();
        self.lanes[lane] =
            Some(Lane { stream, closed: VecDeque::new(), open: Accesses::default(), issued: 0 });
        self.used |= 1 << lane;
    }

    #[inline]
    fn lane(&mut self, lane: usize) -> &mut Lane {
        self.lanes[lane].as_mut().expect("a lane is created before it is used")
    }

    /// Makes `lane` wait for conflicting work elsewhere, and returns its stream. The caller gives
    /// the stream its work before any other lane is entered.
    #[inline]
    pub(super) fn enter(&mut self, lane: usize, touches: impl Iterator<Item = Touch>) -> Stream {
        if self.used | 1 << lane != 1 {
            self.order(lane, touches);
        }
        self.lane(lane).stream
    }

    fn order(&mut self, lane: usize, touches: impl Iterator<Item = Touch>) {
        if self.used & 1 << lane == 0 {
            self.create(lane);
        }
        for touch in touches {
            for other in members(self.used & !(1 << lane)) {
                self.await_conflict(lane, other, touch);
            }
            self.lane(lane).open.add(&[touch]);
        }
        self.lane(lane).open.coarsen();
        self.lane(lane).issued += 1;
    }

    fn await_conflict(&mut self, lane: usize, other: usize, touch: Touch) {
        if self.lane(other).open.conflicts(&[touch]) {
            self.close(other);
        }
        let (driver, stream) = (self.driver, self.lane(lane).stream);
        let closed = &mut self.lane(other).closed;
        let latest = closed.iter().rposition(|stretch| {
            stretch.awaited_by & 1 << lane == 0 && stretch.accesses.conflicts(&[touch])
        });
        if let Some(latest) = latest {
            driver.wait_event(stream, closed[latest].end);
            closed.range_mut(..=latest).for_each(|stretch| stretch.awaited_by |= 1 << lane);
        }
    }

    /// Ends the open stretch of `lane` with an event.
    fn close(&mut self, lane: usize) {
        let end = self.spare_events.pop().unwrap_or_else(|| self.driver.create_event(false));
        let Some(Lane { stream, closed, open, .. }) = &mut self.lanes[lane] else { return };
        self.driver.record(end, *stream);
        closed.push_back(FissionGroup { accesses: mem::take(open), end, awaited_by: 0 });
        if closed.len() > STRETCHES
            && let Some(oldest) = closed.pop_front()
        {
            if !self.driver.is_done(oldest.end) {
                oldest.accesses.touches().for_each(|touch| closed[0].accesses.add(&[touch]));
                closed[0].accesses.coarsen();
            }
            self.spare_events.push(oldest.end);
        }
    }

    /// Where those of the set `lanes` that exist now stand.
    pub(super) fn marks(&self, lanes: u64) -> impl Iterator<Item = Mark> {
        members(self.used & lanes).filter_map(|lane| {
            let Lane { stream, issued, .. } = *self.lanes[lane].as_ref()?;
            Some(Mark { stream, lane, issued })
        })
    }

    /// Forgets the work of a lane that has reached `mark`, unless it has been given more since.
    pub(super) fn reached(&mut self, mark: Mark) {
        if let Some(lane) = &mut self.lanes[mark.lane]
            && lane.issued == mark.issued
        {
            lane.open.clear();
            self.spare_events.extend(lane.closed.drain(..).map(|stretch| stretch.end));
        }
    }
}
