//! Times single launches for those who ask, without making anyone wait.

use crate::driver::{Driver, Event, Stream};
use std::sync::{Arc, OnceLock};

/// The time of one launch, which is known some while after the device has run it.
#[derive(Clone, Default)]
pub(crate) struct Lap(Arc<OnceLock<f32>>);

impl Lap {
    pub(crate) fn milliseconds(&self) -> Option<f32> {
        self.0.get().copied()
    }

    pub(crate) fn finish(&self, milliseconds: f32) {
        _ = self.0.set(milliseconds);
    }
}

#[derive(Default)]
pub(super) struct Laps {
    /// Each with the events before and after its launch.
    running: Vec<(Lap, [Event; 2])>,
    spare_events: Vec<[Event; 2]>,
}

impl Laps {
    /// Times what `launch` gives to `stream`.
    pub(super) fn time(
        &mut self,
        driver: &dyn Driver,
        stream: Stream,
        lap: Lap,
        launch: impl FnOnce(),
    ) {
        self.read(driver);
        let events =
            self.spare_events.pop().unwrap_or_else(|| [(); 2].map(|()| driver.create_event(true)));
        driver.record(events[0], stream);
        launch();
        driver.record(events[1], stream);
        self.running.push((lap, events));
    }

    /// Finishes the laps whose launches have run.
    pub(super) fn read(&mut self, driver: &dyn Driver) {
        for (lap, [start, end]) in self.running.extract_if(.., |it| driver.is_done(it.1[1])) {
            lap.finish(driver.milliseconds_between(start, end));
            self.spare_events.push([start, end]);
        }
    }
}
