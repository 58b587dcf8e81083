//! What the runtime keeps for each device, shared by all threads and never dropped.

mod device;
mod exit;
pub(crate) mod fault;
mod wait;

#[cfg(feature = "mpi")]
pub(crate) use device::set_local_rank;
#[cfg(any(test, feature = "ndarray"))]
pub(crate) use device::with_context;
pub use device::{Device, device, try_device, with_device};
pub(crate) use exit::watch_profile;
pub use wait::wait;

use crate::{
    capture::HostArray,
    driver::{self, Driver},
    fork,
    memory::{Memory, Presence, PresentTable, Slot},
    queue::{Launch, members},
    site::Site,
};
use std::{
    any::Any,
    fmt,
    sync::{
        Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

/// The most contexts: a set of them is one word.
pub(crate) const MAX_CONTEXTS: usize = 64;

static CONTEXTS: [OnceLock<Result<&'static Context, Unavailable>>; MAX_CONTEXTS] =
    [const { OnceLock::new() }; MAX_CONTEXTS];

/// The contexts that have a driver.
static REMOTE: AtomicU64 = AtomicU64::new(0);

/// The contexts that have a driver and whose present table is not empty.
static HOLDERS: AtomicU64 = AtomicU64::new(0);

/// The contexts that this process has inherited through `fork`, and cannot use.
static LOST: AtomicU64 = AtomicU64::new(0);

/// Why a device cannot be used.
pub(crate) struct Unavailable {
    device: Device,
    reason: String,
    /// Whether the machine seems to have a GPU, though it cannot be used.
    pub has_gpu: bool,
}

impl fmt::Display for Unavailable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the device `{}` is not available: {}", self.device, self.reason)
    }
}

/// One device.
pub(crate) struct Context {
    pub device: Device,
    /// `None` on `cpu` and `serial`, which work in host memory.
    pub driver: Option<&'static dyn Driver>,
    /// Below `MAX_CONTEXTS`, and different for each context.
    pub index: usize,
    state: Mutex<State>,
}

/// All that a device's one lock guards. User code never runs while it is held.
pub(crate) struct State {
    /// `None` on `cpu` and `serial`.
    pub memory: Option<Memory>,
    /// What the launches on this device keep. Only they know its type.
    pub launches: Option<Box<dyn Any>>,
    pub index: usize,
    /// The present table of `cpu`. Any other is in `memory`.
    present_on_host: PresentTable,
    faults: fault::Records,
}

// SAFETY: its raw pointers are pinned memory that it owns, and arrays of `Send` elements that
// marked code has left in its care.
unsafe impl Send for State {}

impl Context {
    /// The context of `device`, which is opened on the first call.
    pub(crate) fn open(device: Device) -> Result<&'static Self, &'static Unavailable> {
        let index = match device {
            Device::Cpu => 0,
            Device::Serial => 1,
            Device::Emulated => 2,
            Device::Cuda(ordinal) => ordinal.saturating_add(3),
        };
        let missing = |reason, has_gpu| Unavailable { device, reason, has_gpu };
        let Some(cell) = CONTEXTS.get(index) else {
            let reason = format!("GPUs are numbered from 0 to at most {}", MAX_CONTEXTS - 4);
            return Err(Box::leak(Box::new(missing(reason, false))));
        };
        let opened = cell.get_or_init(|| {
            let driver = match device {
                Device::Cpu | Device::Serial => None,
                Device::Emulated => Some(driver::emulated().map_err(|why| missing(why, false))?),
                Device::Cuda(ordinal) => {
                    Some(driver::cuda(ordinal).map_err(|why| missing(why.reason, why.has_gpu))?)
                }
            };
            Ok(Self::leak(device, index, driver.map(|driver| &*Box::leak(driver))))
        });
        opened.as_ref().copied()
    }

    /// As `open`, but a missing device is a panic.
    pub(crate) fn of(device: Device) -> &'static Self {
        Self::open(device).unwrap_or_else(|unavailable| panic!("offload: {unavailable}"))
    }

    /// A context of its own around `driver`, for a test that must not share one.
    #[cfg(test)]
    pub(crate) fn private(driver: &'static dyn Driver) -> &'static Self {
        use std::sync::atomic::AtomicUsize;
        static NEXT: AtomicUsize = AtomicUsize::new(MAX_CONTEXTS - 1);
        let index = NEXT.fetch_sub(1, Relaxed);
        let context = Self::leak(Device::Emulated, index, Some(driver));
        assert!(CONTEXTS[index].set(Ok(context)).is_ok());
        context
    }

    fn leak(device: Device, index: usize, driver: Option<&'static dyn Driver>) -> &'static Self {
        watch_profile();
        fork::watch(Self::after_fork);
        if driver.is_some() {
            REMOTE.fetch_or(1 << index, Relaxed);
            exit::watch_process();
        }
        let state = Mutex::new(State {
            memory: driver.map(|driver| Memory::new(driver, index)),
            launches: None,
            index,
            present_on_host: PresentTable::default(),
            faults: fault::Records::default(),
        });
        Box::leak(Box::new(Self { device, driver, index, state }))
    }

    /// CUDA does not work in a child, and nothing would release a lock that another thread held.
    fn after_fork() {
        let is_lost = |it: &&Self| matches!(it.device, Device::Cuda(_)) || it.is_locked();
        for context in Self::among(u64::MAX).filter(is_lost) {
            LOST.fetch_or(1 << context.index, Relaxed);
            REMOTE.fetch_and(!(1 << context.index), Relaxed);
            HOLDERS.fetch_and(!(1 << context.index), Relaxed);
        }
    }

    #[cold]
    fn refuse_if_lost(&self) {
        let user = match self.device {
            Device::Cuda(_) => "its parent had opened",
            _ => "another thread of its parent was using",
        };
        assert!(
            LOST.load(Relaxed) & 1 << self.index == 0,
            "offload: this process was forked when {user} `{}`, and so cannot use it; fork before \
             the first loop, or start the child with `std::process::Command`",
            self.device
        );
    }

    /// The open contexts whose indices are in `set`.
    pub(crate) fn among(set: u64) -> impl Iterator<Item = &'static Self> {
        members(set).filter_map(|index| CONTEXTS[index].get()?.as_ref().ok().copied())
    }

    /// The open contexts that have memory of their own.
    pub(crate) fn remote() -> impl Iterator<Item = &'static Self> {
        Self::among(REMOTE.load(Relaxed))
    }

    /// Locks the device. A panic leaves the state whole, so it poisons nothing.
    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.lock_within_streak();
        state.begin_turn();
        state
    }

    /// The same for a launch, which either joins the streak or ends it.
    #[inline(always)]
    pub(crate) fn lock_within_streak(&self) -> MutexGuard<'_, State> {
        if LOST.load(Relaxed) != 0 {
            self.refuse_if_lost();
        }
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a thread holds the lock now.
    pub(crate) fn is_locked(&self) -> bool {
        matches!(self.state.try_lock(), Err(std::sync::TryLockError::WouldBlock))
    }

    /// Whether any other device with memory of its own has a region open: one relaxed load.
    #[inline]
    pub(crate) fn others_have_regions(&self) -> bool {
        HOLDERS.load(Relaxed) & !(1 << self.index) != 0
    }

    /// The other device with memory of its own on which `array` is present, or part of it is, unless it
    /// is on this one too. The caller must hold no device's lock.
    #[inline]
    pub(crate) fn holder(&self, array: &HostArray) -> Option<&'static Self> {
        if self.others_have_regions() { self.search_holders(array) } else { None }
    }

    fn search_holders(&self, array: &HostArray) -> Option<&'static Self> {
        let holds =
            |context: &Self| !matches!(context.lock().present().find(array), Presence::Absent);
        if holds(self) {
            return None;
        }
        Self::among(HOLDERS.load(Relaxed) & !(1 << self.index)).find(|other| holds(other))
    }
}

impl State {
    #[inline]
    pub(crate) fn memory(&mut self) -> &mut Memory {
        self.memory.as_mut().expect("only a device with its own memory is given work")
    }

    /// Begins any work under the lock but a launch that joins a streak.
    #[inline]
    pub(crate) fn begin_turn(&mut self) {
        self.memory.iter_mut().for_each(Memory::begin_turn);
    }

    #[inline]
    pub(crate) fn present(&self) -> &PresentTable {
        self.memory.as_ref().map_or(&self.present_on_host, |memory| &memory.present)
    }

    /// Makes an array present until `leave` is given the result.
    pub(crate) fn enter(
        &mut self,
        array: &HostArray,
        name: &'static str,
        site: &Site,
    ) -> Option<Slot> {
        let Some(memory) = &mut self.memory else {
            return self.present_on_host.enter(array, name, site);
        };
        let was_empty = memory.present.is_empty();
        let slot = memory.present.enter(array, name, site)?;
        if was_empty {
            HOLDERS.fetch_or(1 << self.index, Relaxed);
        }
        Some(slot)
    }

    pub(crate) fn leave(&mut self, slot: Slot) {
        let Some(memory) = &mut self.memory else { return self.present_on_host.leave(slot) };
        memory.present.leave(slot);
        if memory.present.is_empty() {
            HOLDERS.fetch_and(!(1 << self.index), Relaxed);
        }
    }

    /// Queues a launch of a loop, whose fault this thread will get.
    ///
    /// # Safety
    ///
    /// As for `Queue::submit`.
    #[inline]
    pub(crate) unsafe fn submit(&mut self, launch: Launch) {
        // SAFETY: the caller's promise.
        let lane = unsafe { self.memory().queue.submit(launch) };
        if launch.may_fault {
            fault::expect(self.index, lane);
        }
    }
}
