//! Pinned memory that small uploads leave from, so that they need not wait.

use super::Pinned;
use crate::driver::{Driver, Event, Stream};

const SEGMENTS: usize = 4;
pub(super) const SEGMENT_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Segment {
    memory: Option<Pinned>,
    /// The streams that copy out of it.
    streams: Vec<Stream>,
    /// One for each of the streams, recorded when the segment was left, and some spares.
    events: Vec<Event>,
}

/// Segments that are filled in turn. Events are recorded for each segment, not for each upload.
pub(super) struct Ring {
    driver: &'static dyn Driver,
    segments: [Segment; SEGMENTS],
    current: usize,
    used: usize,
}

impl Ring {
    pub(super) fn new(driver: &'static dyn Driver) -> Self {
        Self { driver, segments: Default::default(), current: 0, used: 0 }
    }

    /// Room for at most a segment's bytes. It is not handed out again until `stream` has done the
    /// work that is queued on it before the next call.
    pub(super) fn reserve(&mut self, bytes: usize, stream: Stream) -> *mut u8 {
        assert!(bytes <= SEGMENT_BYTES);
        if self.used + bytes > SEGMENT_BYTES {
            self.advance();
        }
        let segment = &mut self.segments[self.current];
        if !segment.streams.contains(&stream) {
            segment.streams.push(stream);
        }
        let memory = segment.memory.get_or_insert_with(|| Pinned::new(self.driver, SEGMENT_BYTES));
        let room = memory.as_ptr().wrapping_add(self.used);
        self.used += bytes.next_multiple_of(64);
        room
    }

    fn advance(&mut self) {
        let Segment { streams, events, .. } = &mut self.segments[self.current];
        events.resize_with(events.len().max(streams.len()), || self.driver.create_event(false));
        for (&stream, &event) in streams.iter().zip(&*events) {
            self.driver.record(event, stream);
        }
        (self.current, self.used) = ((self.current + 1) % SEGMENTS, 0);
        let Segment { streams, events, .. } = &mut self.segments[self.current];
        for (_, &event) in streams.drain(..).zip(&*events) {
            self.driver.synchronize_event(event);
        }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        (0..SEGMENTS).for_each(|_| self.advance());
    }
}
