//! Launches whose kernel is still being compiled, and those behind them. They go out in their order.

use super::{
    Kernel, Lap, Queue, Route, Touch,
    dispatcher::{Dispatcher, Work},
};
use crate::profile::Scope;
use std::{
    any::Any,
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

/// With more, the host waits for the compiler.
const MAX_WAITING: usize = 4096;

/// `Work` that owns its parts.
struct Waiting {
    kernel: &'static dyn Kernel,
    words: Vec<u64>,
    count: usize,
    route: Route,
    scope: Option<Scope>,
    is_small: bool,
    lap: Option<Lap>,
    touches: Vec<Touch>,
}

#[derive(Default)]
pub(super) struct Backlog {
    waiting: VecDeque<Waiting>,
    /// The panic of a launch that a compiler's thread has sent out. The next to use the queue gets it.
    failure: Option<Box<dyn Any + Send>>,
}

impl Backlog {
    pub(super) fn conflicts(&self, touches: &[Touch]) -> bool {
        let meets = |a: &Touch| {
            touches.iter().any(|b| (a.write || b.write) && a.start < b.end && b.start < a.end)
        };
        self.failure.is_some() || self.waiting.iter().flat_map(|it| &it.touches).any(meets)
    }
}

impl Dispatcher {
    /// Sends out launches that were submitted, or keeps them until their turn and their kernel have come.
    #[inline]
    pub(super) fn issue(&mut self, work: Work, touches: impl Iterator<Item = Touch>) {
        if self.backlog.waiting.is_empty() && work.kernel.is_ready() {
            return self.send(work, touches);
        }
        let Work { kernel, words, count, route, scope, is_small, lap } = work;
        let (words, scope, touches) = (words.to_vec(), scope.cloned(), touches.collect());
        let waiting = Waiting { kernel, words, count, route, scope, is_small, lap, touches };
        self.backlog.waiting.push_back(waiting);
        self.send_waiting(MAX_WAITING);
    }

    /// Sends out what is ready, and waits for compilers until at most `most` are left.
    fn send_waiting(&mut self, most: usize) {
        loop {
            let is_full = self.backlog.waiting.len() > most;
            let next = self.backlog.waiting.pop_front_if(|it| is_full || it.kernel.is_ready());
            let Some(Waiting { kernel, words, count, route, scope, is_small, lap, touches }) = next
            else {
                return;
            };
            let (words, scope) = (&words[..], scope.as_ref());
            self.send(
                Work { kernel, words, count, route, scope, is_small, lap },
                touches.into_iter(),
            );
        }
    }

    /// Sends out the whole backlog.
    #[inline]
    pub(super) fn catch_up(&mut self) {
        if let Some(panic) = self.backlog.failure.take() {
            resume_unwind(panic);
        }
        self.send_waiting(0);
    }
}

impl Queue {
    /// Sends out the launches that no longer wait for a compiler. It never panics.
    pub(crate) fn resume(&mut self) {
        let send = AssertUnwindSafe(|| self.dispatcher.send_waiting(usize::MAX));
        if let Err(panic) = catch_unwind(send) {
            self.dispatcher.backlog.failure.get_or_insert(panic);
        }
    }
}
