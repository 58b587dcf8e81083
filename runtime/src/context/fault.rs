//! How a panic in a kernel becomes a panic on the thread that launched it.

use super::{Context, MAX_CONTEXTS, State, exit};
use crate::{
    driver::{DevicePtr, Rows},
    queue::Touch,
};
use std::{
    cell::Cell,
    panic::{AssertUnwindSafe, catch_unwind},
    ptr::NonNull,
    sync::{
        PoisonError, RwLock,
        atomic::{AtomicU32, Ordering},
    },
};

/// The low bits of a ticket, which hold its reporter.
const REPORTER_BITS: u32 = 24;

/// The earliest failed check of one host thread's launches, in device memory.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Fault {
    /// `u64::MAX` when empty; kernels keep the lowest.
    pub ticket: u64,
    /// The thread, or the iteration if the loop can be left. `u64::MAX` when empty.
    pub thread: u64,
    pub lock: u32,
    pub check: u32,
    pub values: [u64; 4],
    /// In pinned memory. A faulting kernel stores 1 there.
    pub flag: *mut u32,
}

impl Fault {
    fn reporter(&self) -> u32 {
        self.ticket as u32 & ((1 << REPORTER_BITS) - 1)
    }
}

/// The host's side of a record.
#[repr(C)]
struct Pinned {
    flag: AtomicU32,
    staged: Fault,
}

/// A `Fault` and its flag. Neither is ever freed: a thread that ends hands them on.
#[derive(Clone, Copy)]
pub(super) struct Record {
    device: DevicePtr,
    pinned: NonNull<Pinned>,
}

// SAFETY: the flag is atomic, and the staged copy is used only with the device locked.
unsafe impl Send for Record {}

impl Record {
    fn flag(&self) -> &AtomicU32 {
        // SAFETY: the pinned memory is never freed, and the flag was initialised with it.
        unsafe { &(*self.pinned.as_ptr()).flag }
    }

    fn is_raised(&self) -> bool {
        self.flag().load(Ordering::Acquire) != 0
    }
}

/// The records of one device.
#[derive(Default)]
pub(super) struct Records {
    pub(super) all: Vec<Record>,
    pub(super) spare: Vec<Record>,
}

/// Turns the number and the values of a failed check into the panic's message.
pub(crate) type Reporter = Box<dyn Fn(u32, [u64; 4]) -> String + Send + Sync>;

static REPORTERS: RwLock<Vec<Reporter>> = RwLock::new(Vec::new());

struct Thread {
    sequence: Cell<u64>,
    records: [Cell<Option<Record>>; MAX_CONTEXTS],
    /// For each context, the lanes with launches that may fault and have not been waited for.
    unchecked_lanes: [Cell<u64>; MAX_CONTEXTS],
    /// The contexts that have such lanes.
    unchecked: Cell<u64>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread {
            sequence: Cell::new(0),
            records: [const { Cell::new(None) }; MAX_CONTEXTS],
            unchecked_lanes: [const { Cell::new(0) }; MAX_CONTEXTS],
            unchecked: Cell::new(0),
        }
    };
}

/// Registers how one kernel's faults read, and returns the number for `next_ticket`.
pub(crate) fn register_reporter(reporter: Reporter) -> u32 {
    let mut reporters = REPORTERS.write().unwrap_or_else(PoisonError::into_inner);
    assert!(reporters.len() < 1 << REPORTER_BITS, "offload: a program has too many kernels");
    reporters.push(reporter);
    reporters.len() as u32 - 1
}

/// A number above that of every earlier launch of this thread, which names `reporter`.
#[inline]
pub(crate) fn next_ticket(reporter: u32) -> u64 {
    let sequence = THREAD.with(|thread| thread.sequence.replace(thread.sequence.get() + 1));
    sequence << REPORTER_BITS | u64::from(reporter)
}

/// Notes that this thread has queued a launch that may fault.
#[inline]
pub(super) fn expect(context: usize, lane: usize) {
    THREAD.with(|thread| {
        thread.unchecked_lanes[context].update(|lanes| lanes | 1 << lane);
        thread.unchecked.update(|contexts| contexts | 1 << context);
    });
}

/// Notes that this thread's launches on the set `lanes` have run.
pub(super) fn finished(context: usize, lanes: u64) {
    THREAD.with(|thread| {
        thread.unchecked_lanes[context].update(|unchecked| unchecked & !lanes);
        if thread.unchecked_lanes[context].get() == 0 {
            thread.unchecked.update(|contexts| contexts & !(1 << context));
        }
    });
}

/// Waits for this thread's launches that may fault, and takes the message of the first that did.
/// The caller must hold no device's lock.
fn settle() -> Option<String> {
    Context::among(THREAD.with(|thread| thread.unchecked.get())).find_map(|context| {
        context.synchronize(THREAD.with(|thread| thread.unchecked_lanes[context.index].get()));
        context.take_fault()
    })
}

/// Runs `cleanup` in a destructor, waits for this thread's launches that may fault if it says so, and
/// panics with the first fault. During another panic it only prints that.
pub(crate) fn finish_scope(cleanup: impl FnOnce() -> bool) {
    let run = || cleanup().then(settle).flatten();
    if !std::thread::panicking() {
        if let Some(message) = run() {
            panic!("{message}");
        }
        return;
    }
    // A device that has failed for good panics again here, which must not abort.
    if let Ok(Some(message)) = catch_unwind(AssertUnwindSafe(run)) {
        eprintln!("offload: a kernel had panicked before this panic:\n{message}");
    }
}

/// Takes this thread's record on a context from it, and says whether it may hold a fault.
pub(super) fn surrender(context: usize) -> Option<(Record, bool)> {
    THREAD.with(|thread| {
        let record = thread.records[context].take()?;
        Some((record, thread.unchecked_lanes[context].get() != 0 || record.is_raised()))
    })
}

impl State {
    /// The address of this thread's `Fault` on this device.
    #[inline]
    pub(crate) fn fault_record(&mut self) -> DevicePtr {
        let record = THREAD.with(|thread| thread.records[self.index].get());
        record.unwrap_or_else(|| self.adopt_record()).device
    }

    #[cold]
    fn adopt_record(&mut self) -> Record {
        let record = self.faults.spare.pop().unwrap_or_else(|| self.create_record());
        THREAD.with(|thread| thread.records[self.index].set(Some(record)));
        exit::watch_thread();
        record
    }

    fn create_record(&mut self) -> Record {
        let device = self.memory().allocate(size_of::<Fault>(), "the record of kernel panics").ptr;
        let pinned = self.memory().driver.allocate_pinned(size_of::<Pinned>());
        let pinned = pinned.expect("offload: out of page-locked host memory").cast::<Pinned>();
        // SAFETY: the memory is fresh and large enough.
        unsafe { (&raw mut (*pinned.as_ptr()).flag).write(AtomicU32::new(0)) };
        let record = Record { device, pinned };
        self.reset(record);
        self.faults.all.push(record);
        record
    }

    /// Moves a record between the device and its staged copy, and waits for that.
    fn stage(&mut self, record: Record, write: bool) {
        let (start, width) = (record.device, size_of::<Fault>());
        let stream = self
            .memory()
            .queue
            .stream_for(&[Touch { start, end: start + width as u64, write }], None);
        let rows = Rows { width, height: 1, host_pitch: width, device_pitch: width };
        let driver = self.memory().driver;
        // SAFETY: both sides hold a `Fault` for ever, and the lock keeps others from the staged one.
        unsafe {
            let staged = (&raw mut (*record.pinned.as_ptr()).staged).cast();
            if write {
                driver.upload(start, staged, rows, stream);
            } else {
                driver.download(staged, start, rows, stream);
            }
        }
        driver.synchronize(stream);
    }

    fn reset(&mut self, record: Record) {
        let (ticket, thread, flag) = (u64::MAX, u64::MAX, record.flag().as_ptr());
        let empty = Fault { ticket, thread, lock: 0, check: 0, values: [0; 4], flag };
        // SAFETY: the lock keeps others from the staged copy.
        unsafe { (&raw mut (*record.pinned.as_ptr()).staged).write(empty) };
        self.stage(record, true);
        record.flag().store(0, Ordering::Release);
    }

    /// The record's fault, if its flag is up.
    fn peek_fault(&mut self, record: Record) -> Option<Fault> {
        if !record.is_raised() {
            return None;
        }
        // An earlier launch that is still held, or on another queue, may fault too, and comes first.
        self.memory().queue.drain();
        self.stage(record, false);
        // SAFETY: the download is done, and the lock keeps others from the staged copy.
        Some(unsafe { (*record.pinned.as_ptr()).staged })
    }

    /// If the record's flag is up, empties it and returns the message of its fault.
    pub(super) fn read_fault(&mut self, record: Record) -> Option<String> {
        let fault = self.peek_fault(record)?;
        self.reset(record);
        let reporters = REPORTERS.read().unwrap_or_else(PoisonError::into_inner);
        Some(match reporters.get(fault.reporter() as usize) {
            Some(reporter) => reporter(fault.check, fault.values),
            None => "offload: a kernel panicked, and its record was overwritten".to_owned(),
        })
    }
}

impl Context {
    pub(super) fn take_fault(&self) -> Option<String> {
        let record = THREAD.with(|thread| thread.records[self.index].get())?;
        let message = record.is_raised().then(|| self.lock().read_fault(record))??;
        finished(self.index, u64::MAX);
        Some(message)
    }

    /// Forgets a fault of the last launch, which has this reporter, if the serial loop leaves before it:
    /// in the iteration `exit`, unless that is 0.
    pub(crate) fn drop_fault_after(&self, reporter: u32, exit: u64) {
        let record = THREAD.with(|thread| thread.records[self.index].get());
        let Some(record) = record.filter(|it| exit != 0 && it.is_raised()) else { return };
        let mut state = self.lock();
        if state.peek_fault(record).is_some_and(|it| it.reporter() == reporter && it.thread > exit)
        {
            state.reset(record);
        }
    }

    /// Panics if a kernel of this thread is known to have faulted. Otherwise it reads one flag and
    /// does not wait. It follows every download, once the lock is released.
    pub(crate) fn raise(&self) {
        if let Some(message) = self.take_fault() {
            panic!("{message}");
        }
    }
}
