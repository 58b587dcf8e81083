//! CachedLaunches of one launch that are independent because one scalar rises, as in a loop over planes.
//!
//! They only gather here, and reach the queue as one piece of work when anything else locks the
//! device. So nothing can see that they were late.

use super::{kernel::Compiled, proof::Use};
use crate::{
    context::State,
    queue::{Kernel, Route, Touch},
};
use std::mem;

/// The launches that have gathered.
#[derive(Default)]
pub(super) struct Streak {
    /// What another must agree in: the number of the loop, that of its repeat, and the route.
    pub of: Option<(usize, usize, Route)>,
    /// The scalar of the last.
    pub position: u64,
    count: usize,
    words: Vec<u64>,
    touches: Vec<Touch>,
}

impl Streak {
    /// Adds a launch of `kernel`, if it lies beyond all others and they have not waited too long.
    #[inline(always)]
    pub(super) fn extend(&mut self, kernel: &Compiled, position: u64, words: &[u64]) -> bool {
        let joins = position > self.position && self.count + 1 < kernel.capacity();
        if joins {
            self.words.extend_from_slice(words);
            (self.position, self.count) = (position, self.count + 1);
        }
        joins
    }

    /// Finds all that lies between the touches of the first launch and those of the last.
    fn cover(&mut self, uses: &[Use]) {
        let last = &self.words[self.words.len() - self.words.len() / self.count..];
        self.touches.clear();
        self.touches.extend(uses.iter().map(|used| {
            let [a, b] = [&self.words, last].map(|words| used.touch(words));
            Touch { start: a.start.min(b.start), end: a.end.max(b.end), ..a }
        }));
    }
}

impl State {
    /// Queues the launches that have gathered. No more can join them.
    #[inline(always)]
    pub(crate) fn end_streak(&mut self) {
        if let Some(of) = self.launches.streak.of.take()
            && self.launches.streak.count > 0
        {
            self.queue_streak(of);
        }
    }

    #[inline(never)]
    fn queue_streak(&mut self, (number, at, route): (usize, usize, Route)) {
        let mut streak = mem::take(&mut self.launches.streak);
        let (kernel, uses) = self.launches.repeats[number].as_ref().expect("it is kept").launch(at);
        streak.cover(uses);
        // SAFETY: each repeats a launch that was sound, and the device has not been locked since. Their
        // scalars keep them apart.
        unsafe { self.submit_all(kernel, &streak.words, streak.count, &streak.touches, route) };
        streak.words.clear();
        self.launches.streak = Streak { count: 0, ..streak };
    }
}
