//! Finds sequences of small launches that repeat, and replays them as graphs with no clause.
//!
//! Launches go out one by one, and are noted. Once the kernels of a stretch have come twice in a row it
//! gets a graph. From then on, launches of those kernels are held back until the stretch is complete.
//! Those whose words have changed, as with a time step, then update their nodes.

use super::graph::Tape;
use crate::driver::{Command, Driver, Graph, Stream};
use std::mem;

/// The launches in a row before any is noted or held, so that short bursts cost nothing.
const PATIENCE: usize = 16;
/// The fewest and the most launches of a stretch. It ends where its first launch comes again, or else
/// its first kernel after a multiple of the usual numbers of buffers that rotate.
const STRETCH: (usize, usize) = (64, 512);
const ROTATIONS: usize = 12;
/// The most graphs that are kept, and the most times in a row that a kernel alone starts one in vain.
const MAX_KNOWN: usize = 8;
const MAX_MISSES: usize = 4;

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
    /// How often the kernel that began the current stretch has come in it.
    rounds: usize,
    /// Whether the first launch of a stretch of this run has never come again.
    keeps_changing: bool,
    /// The launches that are held. Their kernels are the first of the last known stretch.
    held: Tape,
    /// How often in a row launches were held for nothing.
    misses: usize,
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
        let goes_on = |(tape, _): &(Tape, Graph)| tape.has_function_at(self.held.len(), command);
        if self.held.len() > 0 && !self.known.last().is_some_and(goes_on) {
            self.release(driver, stream);
        }
        if self.held.len() == 0 {
            self.end_stretch_before(driver, command);
            let Some(at) = self.start_of(command) else {
                self.rounds = if self.current.len() == 0 { 0 } else { self.rounds };
                self.current.push(command);
                self.rounds += usize::from(self.current.has_function_at(0, command));
                return false;
            };
            self.known[at..].rotate_left(1);
            self.current.clear();
        }
        self.held.push(command);
        if let Some((tape, graph)) =
            self.known.last_mut().filter(|it| it.0.len() == self.held.len())
        {
            tape.update(&mut self.held, driver, *graph);
            self.held.clear();
            self.misses = 0;
            // SAFETY: its nodes are the commands that were held, for which `launch` has a promise.
            unsafe { driver.launch_graph(*graph, stream) };
        }
        true
    }

    /// The known stretch that a command may start. One that has failed to come whole must have its very words.
    fn start_of(&self, command: &Command) -> Option<usize> {
        let same = self.known.iter().rposition(|(tape, _)| tape.has_at(0, command));
        let last = self.known.len().checked_sub(1).filter(|_| self.misses < MAX_MISSES);
        same.or(last.filter(|&last| self.known[last].0.has_function_at(0, command)))
    }

    fn end_stretch_before(&mut self, driver: &dyn Driver, next: &Command) {
        let (current, length) = (&self.current, self.current.len());
        self.keeps_changing |= length >= STRETCH.1;
        let has_rotated = self.keeps_changing && self.rounds.is_multiple_of(ROTATIONS);
        let comes_again =
            current.has_at(0, next) || has_rotated && current.has_function_at(0, next);
        if length < STRETCH.0 || length < STRETCH.1 && !comes_again {
            return;
        }
        if current.has_functions_of(&self.previous) {
            if self.known.len() == MAX_KNOWN {
                driver.destroy_graph(self.known.remove(0).1);
            }
            let graph = driver.create_graph(&self.current.commands().collect::<Vec<_>>());
            self.known.push((mem::take(&mut self.current), graph));
            self.misses = 0;
        }
        mem::swap(&mut self.current, &mut self.previous);
        self.current.clear();
    }

    fn release(&mut self, driver: &dyn Driver, stream: Stream) {
        self.misses += usize::from(self.held.len() > 0);
        // SAFETY: they are the commands that were held, for which `launch` has a promise.
        self.held.commands().for_each(|command| unsafe { driver.launch(&command, stream) });
        self.held.clear();
    }

    /// Gives the device what is held, as other work is about to reach a stream.
    #[inline]
    pub(super) fn interrupt(&mut self, driver: &dyn Driver) {
        if let Some((_, stream)) = self.run.take() {
            (self.length, self.keeps_changing) = (0, false);
            self.current.clear();
            self.previous.clear();
            self.release(driver, stream);
        }
    }
}
