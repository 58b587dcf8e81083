//! Which ledgers count a thread's work, and inside which regions it is.

use super::{
    Direction, PROCESS,
    ledger::{Row, Shared},
    nvtx, trace,
};
use crate::site::Site;
use std::{
    cell::{Cell, RefCell},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

static IS_PROCESS_WATCHED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static OBSERVER: Cell<usize> = const { Cell::new(0) };
    static CURRENT: RefCell<Option<Scope>> = const { RefCell::new(None) };
}

pub(super) fn watch_process() {
    IS_PROCESS_WATCHED.store(true, Relaxed);
}

/// Whether anything counts this thread's work.
#[inline]
pub(crate) fn is_on() -> bool {
    observer() != 0 || IS_PROCESS_WATCHED.load(Relaxed)
}

/// A number for the innermost call of `profile` on this thread, or 0.
#[inline]
pub(crate) fn observer() -> usize {
    OBSERVER.get()
}

#[derive(Clone, Default)]
struct Position {
    /// Each with the number of regions that were already open when it began.
    ledgers: Vec<(Shared, usize)>,
    /// The open regions, from the outermost.
    regions: Vec<Site>,
}

/// Where work is counted. It travels with the work, which any thread may send out or see finish.
#[derive(Clone)]
pub(crate) struct Scope(Arc<Position>);

impl Scope {
    /// This thread's, if its work is counted.
    #[inline]
    pub(crate) fn current() -> Option<Self> {
        is_on().then(Self::of_thread)
    }

    fn of_thread() -> Self {
        let outermost = || {
            let ledgers = PROCESS.get().map(|ledger| (ledger.clone(), 0)).into_iter().collect();
            Self(Arc::new(Position { ledgers, regions: Vec::new() }))
        };
        CURRENT
            .try_with(|current| current.borrow_mut().get_or_insert_with(outermost).clone())
            .unwrap_or_else(|_| outermost())
    }

    fn make_current(self) {
        _ = CURRENT.try_with(|current| current.replace(Some(self)));
    }

    /// Changes the row of `site` in each ledger. That of an open region is the region's own.
    pub(super) fn record(&self, site: &Site, change: &dyn Fn(&mut Row)) {
        for (ledger, outside) in &self.0.ledgers {
            let above = self.0.regions[*outside..].iter().take_while(|region| *region != site);
            change(ledger.lock().row(above.chain([site])));
        }
    }

    pub(crate) fn launched(&self, site: &Site, launches: u64) {
        self.record(site, &|row| row.counts.launches += launches);
    }

    pub(crate) fn moved(&self, site: &Site, direction: Direction, bytes: u64) {
        self.record(site, &|row| {
            row.transfers += 1;
            match direction {
                Direction::ToDevice => row.counts.to_device += bytes,
                Direction::ToHost => row.counts.to_host += bytes,
            }
        });
    }
}

/// Makes a changed copy of this thread's scope current, and returns the old one.
fn push(change: impl FnOnce(&mut Position)) -> Scope {
    let outer = Scope::of_thread();
    let mut inner = Position::clone(&outer.0);
    change(&mut inner);
    Scope(Arc::new(inner)).make_current();
    outer
}

/// A ledger that counts this thread's work until this is dropped.
pub(super) struct Watch {
    outer: Scope,
    outer_observer: usize,
}

pub(super) fn watch(ledger: Shared) -> Watch {
    let outer_observer = OBSERVER.replace(ledger.address());
    let outer = push(|position| position.ledgers.push((ledger, position.regions.len())));
    Watch { outer, outer_observer }
}

impl Drop for Watch {
    fn drop(&mut self) {
        OBSERVER.set(self.outer_observer);
        self.outer.clone().make_current();
    }
}

/// A stay in a region, until this is dropped.
pub(crate) struct Visit {
    site: &'static Site,
    outer: Scope,
    start: Instant,
}

#[inline]
pub(crate) fn visit(site: &'static Site) -> Option<Visit> {
    Scope::current()?.record(site, &|row| row.visits += 1);
    nvtx::push(site);
    let outer = push(|position| position.regions.push(*site));
    Some(Visit { site, outer, start: Instant::now() })
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.outer.clone().make_current();
        nvtx::pop();
        trace::on_host(self.site, "region", self.start, self.start.elapsed());
    }
}
