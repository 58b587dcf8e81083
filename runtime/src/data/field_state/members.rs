//! The tree of a gang's members. It is read and changed under the ledger's lock.

use super::{BUSY, FieldState, storage::lock};
use crate::{capture::HostArray, transfer::TransferPlan};
use offload_kernels_gen::types::MAX_RANK;
use std::sync::{
    Arc, Mutex, Weak,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

impl FieldState {
    /// Gives it members that hold each of its elements once. Each is given as the host's array, the
    /// strides on a device, and the first element's distance from its own there, in elements.
    pub(crate) fn split(
        &self,
        parts: impl Iterator<Item = (HostArray, [isize; MAX_RANK], isize)>,
    ) -> Vec<Arc<Self>> {
        let mut ledger = self.storage.lock();
        if !self.rejoin(u64::MAX) {
            // The last members left their parts in different places, and the host can hold them all.
            drop(ledger);
            self.on_host(false);
            ledger = self.storage.lock();
        }
        let arriving = self.arriving.load(Relaxed);
        let status = self.fresh() | if arriving { BUSY } else { 0 };
        let member = |part| {
            Arc::new_cyclic(|this| Self {
                status: AtomicU64::new(status),
                arriving: AtomicBool::new(arriving),
                gang: self.this.clone(),
                ..self.part(this, part)
            })
        };
        let members: Vec<_> = parts.map(member).collect();
        if !members.is_empty() {
            self.reset(BUSY);
            lock(&self.members).clone_from(&members);
        }
        drop(ledger);
        members
    }

    /// A state for some of its elements, in the same storage, that is fresh nowhere yet.
    pub(super) fn part(
        &self,
        this: &Weak<Self>,
        (array, strides, distance): (HostArray, [isize; MAX_RANK], isize),
    ) -> Self {
        let bytes = distance.wrapping_mul(array.element_size as isize);
        Self {
            status: 0.into(),
            arriving: false.into(),
            array,
            plan: TransferPlan::between(&array, strides),
            offset: self.offset.wrapping_add_signed(bytes),
            storage: Arc::clone(&self.storage),
            this: this.clone(),
            gang: Weak::new(),
            members: Mutex::default(),
            whole: None,
        }
    }

    pub(crate) fn device_strides(&self) -> [isize; MAX_RANK] {
        self.plan.device_strides()
    }

    pub(super) fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("a state lives in its `Arc`")
    }

    pub(super) fn for_each_leaf(&self, visit: &mut dyn FnMut(&Self)) {
        let members = lock(&self.members);
        if members.is_empty() {
            drop(members);
            return visit(self);
        }
        members.iter().for_each(|member| member.for_each_leaf(visit));
    }

    /// Takes its status back from its members, if they are all fresh on one of the set `sides`.
    /// Says whether it is without members now.
    pub(super) fn rejoin(&self, sides: u64) -> bool {
        if lock(&self.members).is_empty() {
            return true;
        }
        let (mut all, mut any, mut arriving) = (u64::MAX, 0, true);
        self.for_each_leaf(&mut |leaf| {
            (all, any) = (all & leaf.fresh(), any | leaf.fresh());
            arriving &= leaf.arriving.load(Relaxed);
        });
        let rejoins = all == any || all & sides != 0;
        if rejoins {
            self.reset(all | if arriving { BUSY } else { 0 });
            self.arriving.store(arriving, Relaxed);
        }
        rejoins
    }

    /// A part of it, without members, that is not fresh on the side `bit`.
    pub(super) fn next_stale(&self, bit: u64) -> Option<Arc<Self>> {
        if self.rejoin(bit) {
            return (self.fresh() & bit == 0).then(|| self.shared());
        }
        lock(&self.members).iter().find_map(|member| member.next_stale(bit))
    }

    /// The largest gang around it whose other members are all idle and fresh just where it is.
    pub(super) fn widest(&self) -> Arc<Self> {
        let mut widest = self.shared();
        while let Some(gang) = widest.gang.upgrade() {
            let mut agree = true;
            gang.for_each_leaf(&mut |leaf| {
                agree &= std::ptr::eq(leaf, self) || leaf.status.load(Relaxed) == self.fresh();
            });
            if !agree {
                break;
            }
            widest = gang;
        }
        widest
    }
}
