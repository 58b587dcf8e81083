//! The memory that a field shares with its members, and the copies of it that are under way.

use crate::{
    capture::HostArray,
    context::{Context, MAX_CONTEXTS},
    driver::{DevicePtr, Event, Stream},
    memory::{Buffer, Memory, span},
    site::Site,
    transfer::{Pinned, TransferPlan},
};
use std::{
    collections::BTreeMap,
    mem,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

/// Events that no flight uses, each with its context's index. Drivers never destroy one.
static SPARE_EVENTS: Mutex<Vec<(usize, Event)>> = Mutex::new(Vec::new());

/// The span of each field's host memory, and how many fields have that.
static ON_HOST: Mutex<BTreeMap<(usize, usize), usize>> = Mutex::new(BTreeMap::new());

/// Whether an address is in the host's copy of any field.
pub(crate) fn lies_in_field(address: usize) -> bool {
    lock(&ON_HOST).range(..=(address, usize::MAX)).rev().any(|((_, end), _)| address < *end)
}

/// No update under a field's locks can be left half done by a panic.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn context_at(index: usize) -> &'static Context {
    Context::among(1 << index).next().expect("a device that has met a field is open")
}

/// Copies on one stream that may still be using the field's pinned memory.
struct Flight {
    context: usize,
    stream: Stream,
    done: Event,
}

/// Its lock is taken after a device's, never before. It also guards every change of a status.
#[derive(Default)]
pub(crate) struct Ledger {
    buffers: Vec<(usize, Buffer)>,
    flights: Vec<Flight>,
    pub uploads: u64,
    pub downloads: u64,
}

impl Ledger {
    /// Notes that the copy just queued on `stream` uses host memory.
    pub(crate) fn depart(&mut self, memory: &mut Memory, stream: Stream) {
        let (context, driver) = (memory.index, memory.driver);
        let earlier = self.flights.iter().find(|f| (f.context, f.stream) == (context, stream));
        let done = earlier.map(|flight| flight.done).unwrap_or_else(|| {
            let mut spare = lock(&SPARE_EVENTS);
            let at = spare.iter().rposition(|event| event.0 == context);
            let done = at.map_or_else(|| driver.create_event(false), |at| spare.swap_remove(at).1);
            self.flights.push(Flight { context, stream, done });
            done
        });
        driver.record(done, stream);
    }

    /// Waits for the copies on the set `contexts`.
    pub(crate) fn land(&mut self, contexts: u64) {
        for flight in self.flights.extract_if(.., |flight| contexts >> flight.context & 1 == 1) {
            let driver = context_at(flight.context).driver.expect("only a driver has streams");
            driver.synchronize_event(flight.done);
            lock(&SPARE_EVENTS).push((flight.context, flight.done));
        }
    }
}

pub(crate) struct Storage {
    /// Where the field was made. The profile charges its transfers there.
    pub site: Site,
    /// The value of every element until a side is first fresh. Both sides start as zero bytes.
    pub fill: Option<Vec<u8>>,
    /// The host's memory, if it is pinned and the field's own. Only then can a copy outlast a call.
    pub pinned: Option<Pinned>,
    bytes: usize,
    /// Its key in [`ON_HOST`].
    on_host: (usize, usize),
    /// The buffer on each context, or 0. An entry changes only under its context's lock.
    pointers: [AtomicU64; MAX_CONTEXTS],
    ledger: Mutex<Ledger>,
    version: AtomicU64,
}

impl Storage {
    pub(crate) fn new(
        array: &HostArray,
        site: Site,
        fill: Option<Vec<u8>>,
        pinned: Option<Pinned>,
    ) -> Self {
        let pointers = [const { AtomicU64::new(0) }; MAX_CONTEXTS];
        let (bytes, on_host) = (TransferPlan::new(array).bytes(), span(array).unwrap_or_default());
        *lock(&ON_HOST).entry(on_host).or_default() += 1;
        Self {
            site,
            fill,
            pinned,
            bytes,
            on_host,
            pointers,
            ledger: Mutex::default(),
            version: AtomicU64::new(0),
        }
    }

    /// A number for what the devices' copies hold, which no other array has. It is new if they `change`.
    #[inline]
    pub(super) fn version(&self, change: bool) -> u64 {
        // Residents count their versions up from zero.
        static CLOCK: AtomicU64 = AtomicU64::new(1 << 63);
        if change {
            self.version.store(CLOCK.fetch_add(1, Relaxed), Relaxed);
        }
        self.version.load(Relaxed)
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    #[inline]
    pub(super) fn pointer(&self, context: usize) -> DevicePtr {
        self.pointers[context].load(Relaxed)
    }

    /// Gives the device a buffer of zero bytes, unless it has one.
    pub(super) fn allocate(&self, ledger: &mut Ledger, memory: &mut Memory, queue: Option<i64>) {
        if self.pointer(memory.index) == 0 {
            let buffer =
                memory.allocate(self.bytes, format_args!("the Field made at {}", self.site));
            // SAFETY: the buffer is at least this long.
            unsafe { memory.zero(buffer.ptr, self.bytes, queue) };
            self.pointers[memory.index].store(buffer.ptr, Relaxed);
            ledger.buffers.push((memory.index, buffer));
        }
    }

    /// Frees every device's copy. The caller has the whole field to itself, and holds no lock.
    pub(crate) fn release(&self) {
        let mut ledger = self.lock();
        ledger.land(u64::MAX);
        let buffers = mem::take(&mut ledger.buffers);
        drop(ledger);
        for (context, buffer) in buffers {
            let mut state = context_at(context).lock();
            self.pointers[context].store(0, Relaxed);
            state.memory().release(buffer);
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.release();
        let mut all = lock(&ON_HOST);
        if let Some(count @ 2..) = all.remove(&self.on_host) {
            all.insert(self.on_host, count - 1);
        }
    }
}
