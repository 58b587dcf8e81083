//! Finds sequences of small launches that repeat exactly, and replays them as graphs with no clause.
//!
//! Launches go out one by one, and are noted. Once a stretch of them has come twice in a row it gets
//! a graph. From then on, launches that follow that stretch are held back until it is complete.

use super::graph::Tape;
use crate::driver::{Command, Driver, Graph, Stream};
use std::mem;

/// The launches in a row before any is noted or held, so that short bursts cost nothing.
const PATIENCE: usize = 16;
/// The fewest and the most launches of a stretch. It ends where its first launch comes again.
const STRETCH: (usize, usize) = (64, 512);
/// The most graphs that are kept.
const MAX_KNOWN: usize = 8;

#[derive(Default)]
pub(super) struct Cycles {
    /// The lane and the stream of the launches in a row, and their number.
    run: Option<(usize, Stream)>,
    length: usize,
    /// The stretch that is being noted, and the one before it.
    current: Tape,
    previous: Tape,
    /// From the least recently used.
    known: Vec<(Tape, Graph)>,
    /// How many launches are held. They are the first of the last known stretch.
    held: usize,
}

impl Cycles {
    #[inline]
    pub(super) fn lane(&self) -> Option<usize> {
        self.run.map(|it| it.0)
    }

    /// Launches a command, now or by the next `interrupt`. A change of lane needs one of those first.
    ///
    /// # Safety
    ///
    /// As for `Driver::launch`, until then.
    #[inline]
    pub(super) unsafe fn launch(
        &mut self,
        driver: &dyn Driver,
        command: &Command,
        on: (usize, Stream),
    ) {
        (self.run, self.length) = (Some(on), self.length + 1);
        if self.length <= PATIENCE || !self.follow(driver, command, on.1) {
            // SAFETY: the caller's promise.
            unsafe { driver.launch(command, on.1) };
        }
    }

    /// Takes a command that goes on with a known stretch or starts one. Any other is only noted.
    fn follow(&mut self, driver: &dyn Driver, command: &Command, stream: Stream) -> bool {
        let goes_on = |(tape, _): &(Tape, Graph)| tape.has_at(self.held, command);
        if self.held > 0 && !self.known.last().is_some_and(goes_on) {
            self.release(driver, stream);
        }
        if self.held == 0 {
            self.end_stretch_before(driver, command);
            let Some(at) = self.known.iter().rposition(|(tape, _)| tape.has_at(0, command)) else {
                self.current.push(command);
                return false;
            };
            self.known[at..].rotate_left(1);
            self.current.clear();
        }
        self.held += 1;
        if let Some((_, graph)) = self.known.last().filter(|(tape, _)| tape.len() == self.held) {
            self.held = 0;
            // SAFETY: its nodes are the commands that were held, for which `launch` has a promise.
            unsafe { driver.launch_graph(*graph, stream) };
        }
        true
    }

    fn end_stretch_before(&mut self, driver: &dyn Driver, next: &Command) {
        let length = self.current.len();
        if length < STRETCH.0 || length < STRETCH.1 && !self.current.has_at(0, next) {
            return;
        }
        if self.current == self.previous {
            if self.known.len() == MAX_KNOWN {
                driver.destroy_graph(self.known.remove(0).1);
            }
            let graph = driver.create_graph(&self.current.commands().collect::<Vec<_>>());
            self.known.push((mem::take(&mut self.current), graph));
        }
        mem::swap(&mut self.current, &mut self.previous);
        self.current.clear();
    }

    fn release(&mut self, driver: &dyn Driver, stream: Stream) {
        let held = mem::take(&mut self.held);
        for command in self.known.last().into_iter().flat_map(|it| it.0.commands()).take(held) {
            // SAFETY: it equals a command that was held, for which `launch` has a promise.
            unsafe { driver.launch(&command, stream) };
        }
    }

    /// Gives the device what is held, as other work is about to reach a stream.
    #[inline]
    pub(super) fn interrupt(&mut self, driver: &dyn Driver) {
        if let Some((_, stream)) = self.run.take() {
            self.length = 0;
            self.current.clear();
            self.previous.clear();
            self.release(driver, stream);
        }
    }
}
