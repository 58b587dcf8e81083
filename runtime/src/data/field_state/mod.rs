//! Which copies of a field are fresh, and the transfers that make another so.
//!
//! A gang's members share its storage, and each has a status of its own: one may be borrowed on the
//! host while a loop writes another. They move as a whole whenever their statuses agree.

#![cfg_attr(not(feature = "ndarray"), allow(dead_code, reason = "only a `Field` makes one"))]

mod members;
mod request;
mod storage;
mod windows;

pub(super) use request::{FieldRequest, route_field};
pub(crate) use storage::{Ledger, Storage, lies_in_field};

use crate::{
    capture::HostArray,
    context::{Context, State},
    memory::{Access, DeviceArray, Memory, fill_on_host},
    profile,
    transfer::{Direction, TransferPlan},
};
use std::cell::Cell;
use std::sync::{
    Arc, Mutex, MutexGuard, Weak,
    atomic::{
        AtomicBool, AtomicU64,
        Ordering::{Acquire, Relaxed, Release},
    },
};
use storage::{context_at, lock};

// A status has a bit for each context whose copy is fresh. The two contexts that work in host memory
// give their bits to these. With no fresh copy at all, every element is the fill value.

const HOST: u64 = 1;
/// Its owner may be writing the fresh copy with no lock held, so no other member may move it.
const BUSY: u64 = 2;

thread_local! {
    static IS_RERUNNING: Cell<bool> = const { Cell::new(false) };
}

/// Says whether this thread is in the serial run of `OFFLOAD_CHECK`, for which the host's copies have
/// been readied, and returns whether it was.
pub(crate) fn set_rerunning(is_rerunning: bool) -> bool {
    IS_RERUNNING.replace(is_rerunning)
}

/// The part of a `Field` that loops reach. A request to write needs exclusive use of the field.
pub(crate) struct FieldState {
    /// `BUSY` alone while it has members. It changes only under the ledger's lock.
    status: AtomicU64,
    /// Whether a download is under way that will make the host fresh. It is `BUSY` meanwhile.
    arriving: AtomicBool,
    /// The host's copy, which holds valid values at all times.
    pub array: HostArray,
    plan: TransferPlan,
    /// Where the element whose subscripts are all zero lies in a device's buffer.
    offset: usize,
    pub storage: Arc<Storage>,
    this: Weak<Self>,
    gang: Weak<Self>,
    /// Members borrow their gang, so any request of the gang's own shows that they are gone.
    members: Mutex<Vec<Arc<Self>>>,
    /// The field that it is a slice of, which has the status of both.
    whole: Option<Arc<Self>>,
}

// SAFETY: the host's memory is written only where it is stale or exclusively borrowed, under the
// ledger's lock, and its elements are `Send` and `Sync`.
unsafe impl Send for FieldState {}
// SAFETY: as for `Send`.
unsafe impl Sync for FieldState {}

impl FieldState {
    /// The state of the `Field` that an array is, if it is one.
    #[inline]
    pub(crate) fn of(array: &HostArray) -> Option<&Self> {
        // SAFETY: an array is looked at only while the place that it came from is live.
        unsafe { array.field.cast::<Self>().as_ref() }
    }

    /// The state of a whole field, fresh on the host unless its storage has a fill value.
    pub(crate) fn new(array: HostArray, storage: Storage) -> Arc<Self> {
        let whole = TransferPlan::new(&array);
        Arc::new_cyclic(|this| Self {
            status: AtomicU64::new(if storage.fill.is_some() { 0 } else { HOST }),
            arriving: AtomicBool::new(false),
            array,
            plan: TransferPlan::between(&array, whole.device_strides()),
            offset: whole.device_origin(),
            storage: Arc::new(storage),
            this: this.clone(),
            gang: Weak::new(),
            members: Mutex::default(),
            whole: None,
        })
    }

    /// Readies the locked device's copy. The caller queues its work before it unlocks the device.
    #[inline]
    pub(crate) fn on_device(
        &self,
        memory: &mut Memory,
        access: Access,
        queue: Option<i64>,
    ) -> DeviceArray {
        if self.is_window() {
            return self.window_on_device(memory, access, queue);
        }
        let (status, bit) = (self.status.load(Acquire), 1 << memory.index);
        let ready = if access == Access::Read { status & bit != 0 } else { status == bit };
        if !ready {
            self.claim_device(memory, access, queue);
        }
        // What a launch that writes is told is stale at once, so it never stands for two contents.
        let version = self.storage.version(!ready);
        self.storage.version(access != Access::Read);
        DeviceArray { version, ..self.copy_on(memory.index) }
    }

    /// Readies the host's copy, and panics if the kernel that wrote it did. No device may be locked.
    #[inline]
    pub(crate) fn on_host(&self, write: bool) {
        let owner = self.owner();
        let status = owner.status.load(Acquire);
        let ready = if write { status == HOST | BUSY } else { status & HOST != 0 };
        if !ready {
            owner.claim_host(write);
        }
    }

    /// Brings the data home if only a device other than `context` has it. No device may be locked.
    ///
    /// `on_device` would do it too, but with two devices locked, which deadlocks if another thread
    /// moves a field the other way at that moment.
    #[inline]
    pub(crate) fn approach(&self, context: &Context) {
        if self.owner().status.load(Acquire) & (HOST | 1 << context.index) == 0 {
            self.owner().leave_other_devices(1 << context.index);
        }
    }

    /// Whether the context needs no transfer to read it.
    pub(crate) fn is_ready_on(&self, context: &Context) -> bool {
        let status = self.owner().status.load(Acquire);
        status == 0 || status >> context.index & 1 == 1
    }

    pub(crate) fn is_fresh_on_host(&self) -> bool {
        self.owner().status.load(Acquire) & HOST != 0
    }

    /// The fill value, if nothing has used the field yet.
    pub(crate) fn pending_fill(&self) -> Option<Vec<u8>> {
        self.storage.fill.clone().filter(|_| self.owner().status.load(Acquire) == 0)
    }

    /// Keeps other members from moving it while its owner writes the copy that it has just claimed.
    pub(crate) fn set_busy(&self, busy: bool) {
        let _ledger = self.storage.lock();
        let owner = self.owner();
        owner.status.store(owner.fresh() | if busy { BUSY } else { 0 }, Release);
    }

    /// Makes the host's copy the only fresh one, whatever it holds.
    pub(crate) fn overwrite_host(&self) {
        if let Some(whole) = &self.whole {
            return whole.on_host(true);
        }
        let mut ledger = self.storage.lock();
        ledger.land(u64::MAX);
        self.reset(HOST | BUSY);
    }

    #[inline]
    fn copy_on(&self, context: usize) -> DeviceArray {
        let ptr = self.storage.pointer(context).wrapping_add(self.offset as u64);
        DeviceArray::unlisted(ptr, self.plan.device_strides())
    }

    fn fresh(&self) -> u64 {
        self.status.load(Relaxed) & !BUSY
    }

    fn is_only_on_devices(&self) -> bool {
        self.fresh() != 0 && self.fresh() & HOST == 0
    }

    fn reset(&self, status: u64) {
        lock(&self.members).clear();
        self.arriving.store(false, Relaxed);
        self.status.store(status, Release);
    }

    #[cold]
    fn claim_device(&self, memory: &mut Memory, access: Access, queue: Option<i64>) {
        let bit = 1 << memory.index;
        // A kernel that panics leaves elements unwritten, and they must be values all the same.
        let discards = access == Access::Write
            && (self.fresh() & bit != 0 || (self.array.element_ty)().zero_is_valid());
        let mut ledger = self.storage.lock();
        self.storage.allocate(&mut ledger, memory, queue);
        while let Some(stale) = self.next_stale(bit).filter(|_| !discards) {
            if stale.is_only_on_devices() {
                drop(ledger);
                stale.fetch();
                ledger = self.storage.lock();
                continue;
            }
            let moved = stale.widest();
            if stale.fresh() != 0 {
                moved.transfer(Direction::Upload, &mut ledger, memory, queue);
            } else if let Some(value) = self.storage.fill.as_ref().filter(|value| is_nonzero(value))
            {
                let copy = moved.copy_on(memory.index);
                // SAFETY: the copy is allocated, and the value is an element.
                unsafe { memory.fill(&moved.array, &copy, value, &self.storage.site) };
            }
            moved.for_each_leaf(&mut |leaf| leaf.gain(bit));
        }
        if access != Access::Read {
            self.reset(bit);
        }
    }

    #[cold]
    fn claim_host(&self, write: bool) {
        if IS_RERUNNING.get() {
            return;
        }
        Context::among(self.fetch()).for_each(Context::raise);
        if write {
            self.overwrite_host();
        }
    }

    #[cold]
    fn leave_other_devices(&self, bit: u64) {
        let (ledger, mut elsewhere) = (self.storage.lock(), false);
        self.for_each_leaf(&mut |leaf| {
            elsewhere |= leaf.is_only_on_devices() && leaf.fresh() & bit == 0
        });
        drop(ledger);
        if elsewhere {
            self.claim_host(false);
        }
    }

    /// Makes the host's copy fresh, and returns the set of contexts that it came from.
    pub(crate) fn fetch(&self) -> u64 {
        if let Some(whole) = &self.whole {
            return whole.fetch();
        }
        let (mut locked, mut sources) = (None, 0);
        loop {
            let mut ledger = self.storage.lock();
            let Some(stale) = self.next_stale(HOST) else { return sources };
            let (fresh, mut moved) = (stale.fresh(), stale.widest());
            if fresh == 0 {
                if let Some(value) = self.storage.fill.as_ref().filter(|value| is_nonzero(value)) {
                    // SAFETY: nothing borrows a host copy that is stale, and the value is an element.
                    unsafe { fill_on_host(&moved.array, value.as_ptr()) };
                }
            } else if stale.arriving.load(Relaxed) {
                moved = stale;
            } else if let Some(memory) = holder_among(&mut locked, fresh) {
                moved.transfer(Direction::Download, &mut ledger, memory, None);
            } else {
                drop(ledger);
                lock_one_of(&mut locked, fresh);
                continue;
            }
            ledger.land(fresh);
            sources |= fresh;
            moved.for_each_leaf(&mut |leaf| leaf.gain(HOST));
        }
    }

    /// Gives the host's copy the fresh values for `OFFLOAD_CHECK`, and changes no status or count. No
    /// device may be locked.
    pub(crate) fn peek(&self) {
        if let Some(whole) = &self.whole {
            return whole.peek();
        }
        let mut leaves = Vec::new();
        let mut ledger = self.storage.lock();
        ledger.land(u64::MAX);
        self.for_each_leaf(&mut |leaf| match (leaf.fresh(), &self.storage.fill) {
            // SAFETY: nothing has used the field yet, and the value is an element.
            (0, Some(value)) => unsafe { fill_on_host(&leaf.array, value.as_ptr()) },
            _ => leaves.extend(leaf.is_only_on_devices().then(|| (leaf.shared(), leaf.fresh()))),
        });
        drop(ledger);
        for (leaf, fresh) in leaves {
            let mut state = context_at(fresh.trailing_zeros() as usize).lock();
            let (_ledger, copy) = (self.storage.lock(), leaf.copy_on(state.index));
            // SAFETY: the copy is fresh, and a host copy that differs from it is not borrowed.
            unsafe { state.memory().download_unseen(&leaf.array, &copy) };
        }
    }

    /// Starts to make the host's copy fresh, on `queue`. No device may be locked.
    pub(crate) fn start_fetch(&self, queue: i64) {
        if let Some(whole) = &self.whole {
            return whole.start_fetch(queue);
        }
        let mut locked = None;
        loop {
            let mut ledger = self.storage.lock();
            let mut due = None;
            self.rejoin(HOST);
            self.for_each_leaf(&mut |leaf| {
                if leaf.is_only_on_devices() && !leaf.arriving.load(Relaxed) {
                    due = Some(leaf.shared());
                }
            });
            let Some(due) = due else { return };
            let (fresh, moved) = (due.fresh(), due.widest());
            let Some(memory) = holder_among(&mut locked, fresh) else {
                drop(ledger);
                lock_one_of(&mut locked, fresh);
                continue;
            };
            moved.transfer(Direction::Download, &mut ledger, memory, Some(queue));
            moved.for_each_leaf(&mut |leaf| {
                leaf.arriving.store(true, Relaxed);
                leaf.status.fetch_or(BUSY, Release);
            });
        }
    }

    /// Moves all of it. From or to its own pinned memory, the copy may still be under way afterwards.
    fn transfer(
        &self,
        direction: Direction,
        ledger: &mut Ledger,
        memory: &mut Memory,
        queue: Option<i64>,
    ) {
        let (plan, host, copy) = (&self.plan, self.array.base, self.copy_on(memory.index));
        if plan.bytes() == 0 {
            return;
        }
        // The queue orders this copy after those of the same device.
        ledger.land(!(1 << memory.index));
        let upload = direction == Direction::Upload;
        let counted =
            if upload { profile::Direction::ToDevice } else { profile::Direction::ToHost };
        let (touches, site) = ([copy.touch(&self.array, upload)], &self.storage.site);
        memory.transfer(&touches, (counted, plan.bytes()), site, queue, |memory, stream| {
            let engine = &mut memory.engine;
            // SAFETY: both sides have the plan's layout. The side that is written is stale, so
            // nothing borrows it, and a flight lands before the host's memory is written or freed.
            unsafe {
                if self.storage.pinned.is_some()
                    && engine.start_direct(direction, plan, host, copy.ptr, stream)
                {
                    ledger.depart(memory, stream);
                } else if upload {
                    engine.upload(plan, host, copy.ptr, stream);
                } else {
                    engine.download(&[(plan, host, copy.ptr)], stream);
                }
            }
        });
        *if upload { &mut ledger.uploads } else { &mut ledger.downloads } += 1;
    }

    fn gain(&self, bit: u64) {
        self.arriving.store(false, Relaxed);
        self.status.store(self.fresh() | bit, Release);
    }
}

type Locked = Option<MutexGuard<'static, State>>;

/// The device that is locked, if it is one of the set `contexts`.
fn holder_among(locked: &mut Locked, contexts: u64) -> Option<&mut Memory> {
    locked.as_deref_mut().filter(|it| contexts >> it.index & 1 == 1).map(State::memory)
}

/// Trades the lock that is held for that of one of the set `contexts`.
fn lock_one_of(locked: &mut Locked, contexts: u64) {
    *locked = None;
    *locked = Some(context_at(contexts.trailing_zeros() as usize).lock());
}

fn is_nonzero(value: &[u8]) -> bool {
    value.iter().any(|&byte| byte != 0)
}
