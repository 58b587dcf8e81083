//! Repeats of one launch that are independent because one scalar rises, as in a loop over planes.
//!
//! They only gather here, and join a batch as one piece of work when anything else locks the device.
//! So nothing can see that they were late.

use super::{Kernel, Kind, Queue, Route, Touch};
use std::{mem, sync::Arc};

/// What the launches of a streak agree in: two numbers of their maker's choice, and the route.
pub(crate) type StreakKey = (usize, usize, Route);

/// Given the words of the first launch and of the last, adds all that lies between their touches.
pub(crate) type Cover = Arc<dyn Fn(&[u64], &[u64], &mut Vec<Touch>)>;

#[derive(Default)]
pub(super) struct Streak {
    key: Option<StreakKey>,
    /// The scalar of the last launch.
    position: u64,
    /// Set once a launch has joined.
    kernel: Option<(&'static dyn Kernel, Cover)>,
    /// How many have joined, and how many may.
    count: usize,
    capacity: usize,
    words: Vec<u64>,
    touches: Vec<Touch>,
}

impl Queue {
    /// Lets repeats of the launch that has just been submitted join it.
    #[inline(always)]
    pub(crate) fn begin_streak(&mut self, key: StreakKey, position: u64) {
        (self.streak.key, self.streak.position) = (Some(key), position);
    }

    #[inline(always)]
    pub(crate) fn streak(&self) -> Option<StreakKey> {
        self.streak.key
    }

    /// Adds a launch, if it lies beyond all others and they have not waited too long.
    ///
    /// # Safety
    ///
    /// It must be as sound as the launch that began the streak, unable to fault, and independent of
    /// every launch with a lower position.
    #[inline(always)]
    pub(crate) unsafe fn extend_streak(
        &mut self,
        (kernel, cover): (&'static dyn Kernel, &Cover),
        position: u64,
        words: &[u64],
    ) -> bool {
        let streak = &mut self.streak;
        if position <= streak.position {
            return false;
        }
        if streak.kernel.is_none() {
            (streak.kernel, streak.capacity) = (Some((kernel, cover.clone())), kernel.capacity());
        }
        let joins = streak.count + 1 < streak.capacity;
        if joins {
            streak.words.extend_from_slice(words);
            (streak.position, streak.count) = (position, streak.count + 1);
        }
        joins
    }

    /// Queues the launches that have gathered. No more can join them.
    #[inline(always)]
    pub(crate) fn end_streak(&mut self) {
        if let Some((.., route)) = self.streak.key.take()
            && self.streak.kernel.is_some()
        {
            self.hold_streak(route);
        }
    }

    #[inline(never)]
    fn hold_streak(&mut self, route: Route) {
        let Streak { kernel, count, mut words, mut touches, .. } = mem::take(&mut self.streak);
        if let Some((kernel, cover)) = kernel.filter(|_| count > 0) {
            let words_each = words.len() / count;
            cover(&words[..words_each], &words[words.len() - words_each..], &mut touches);
            self.hold(Kind { kernel, route, observer: None, words_each }, &words, count, &touches);
        }
        words.clear();
        touches.clear();
        self.streak = Streak { words, touches, ..Streak::default() };
    }
}
