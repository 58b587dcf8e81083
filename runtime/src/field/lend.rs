//! Moving a field ahead of time, and lending it to code that knows only views.

use super::{Access, StandIn, array::Field, make::view_of, storage::lock};
use crate::{
    capture::{DeviceCopy, HostArray, value_ty},
    check,
    context::Context,
    memory::{DeviceArray, Mapping, Presence, Site, Slot},
    transfer::TransferPlan,
};
use ndarray::{ArrayView, ArrayViewMut, Dimension, RawArrayViewMut};
use std::sync::Arc;

/// An entry in a present table, for as long as this lives.
struct Listing {
    context: &'static Context,
    slot: Option<Slot>,
}

impl Listing {
    /// Lists `host` with `copy`, or as its own copy where there is none.
    fn new(
        context: &'static Context,
        host: HostArray,
        copy: Option<DeviceArray>,
        stand_in: Option<Arc<StandIn>>,
        site: Site,
    ) -> Self {
        let own = || DeviceArray::unlisted(host.base.addr() as u64, host.strides);
        let DeviceArray { ptr, strides, .. } = copy.unwrap_or_else(own);
        let mut state = context.lock();
        let slot = match state.find(&host) {
            Presence::Absent => {
                let mapping = Mapping { host, ptr, strides, buffer: None, name: "a Field", site };
                let slot = state.table.insert(mapping);
                *state.table.stand_in(slot) = stand_in;
                let slot = Some(slot);
                if let Some(copy) = copy.filter(|_| check::is_on()) {
                    // SAFETY: the field is borrowed.
                    unsafe { check::mapped(&mut state, &host, &DeviceArray { slot, ..copy }) };
                }
                slot
            }
            // Readers may share an entry, even one with a copy of its own: it holds the same values.
            Presence::Present(found) if !host.writable || found.slot.is_none() => {
                found.slot.inspect(|&slot| state.table.retain(slot))
            }
            Presence::Present(_) | Presence::Partial => {
                drop(state);
                panic!(
                    "offload: {site}: `{}` cannot lend a field whose host memory a data region has \
                     mapped; a field needs no region, so take its view out of that region's clauses",
                    site.name
                );
            }
        };
        state.publish();
        Self { context, slot }
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        let mut state = self.context.lock();
        let removed = self.slot.and_then(|slot| state.table.release(slot));
        if let Some(buffer) = removed.and_then(|mapping| mapping.buffer) {
            state.release(buffer);
        }
        state.publish();
    }
}

impl<T: DeviceCopy, D: Dimension, S> Field<T, D, S> {
    /// Starts to move it to this thread's device, on `queue`, unless it is fresh there. Loops that
    /// use it wait for it, on any queue. Only a [`pinned`](Field::pinned) field returns at once.
    ///
    /// ```
    /// let next_input = offload::Field::from(vec![0.5f32; 4096]).pinned();
    /// next_input.prefetch(1);
    /// ```
    pub fn prefetch(&self, queue: usize) {
        let context = Context::current();
        if context.driver.is_some() {
            self.state.lend(context, Access::Read, Some(queue as i64));
        }
    }

    /// Starts to bring it back to the host, on `queue`, after the loops that write it. The host
    /// waits for it when it next looks. Only a [`pinned`](Field::pinned) field returns at once.
    ///
    /// ```
    /// let mut output = offload::Field::<f32, _>::zeros(4096).pinned();
    /// offload::fill(&mut output, 2.0);
    /// output.prefetch_host(1);
    /// assert_eq!(output[9], 2.0);
    /// ```
    pub fn prefetch_host(&self, queue: usize) {
        self.state.start_fetch(queue as i64);
    }

    /// Lends it as a view that is present on this thread's device, for loops written for views or
    /// slices to read. Nothing comes back to the host, so the view is for offloaded loops and for
    /// `copy`; host code reads [`host`](Self::host).
    ///
    /// ```
    /// let (field, mut plain) = (offload::Field::from(vec![1, 2, 3]), [0; 2]);
    /// field.mapped(|view| offload::copy(&mut plain, &view.as_slice().unwrap()[1..]));
    /// assert_eq!(plain, [2, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// When the closure returns, if host code has read the view while only a device had the elements.
    #[track_caller]
    pub fn mapped<R>(&self, run: impl FnOnce(ArrayView<T, D>) -> R) -> R {
        let (context, site) = (Context::current(), Site::of_caller("mapped"));
        let copy = context.driver.map(|_| self.state.lend(context, Access::Read, None));
        // A stale host copy cannot be lent: `host`, here or on another thread, would write it.
        let is_away = copy.is_some() && !self.state.is_fresh_on_host();
        let stand_in = is_away.then(|| self.stand_in()).flatten();
        if is_away && check::is_on() {
            self.state.peek();
        } else if stand_in.is_none() {
            self.state.on_host(false);
        }
        self.list((context, site), copy, stand_in, false, |view| {
            // SAFETY: a stand-in holds zeros, which are values. Otherwise the host's copy has the fresh
            // values, and no download writes those again.
            run(unsafe { view.deref_into_view() })
        })
    }

    /// Lends it as a view that is present on this thread's device, for loops written for views or
    /// slices to write. Afterwards that device's copy is the fresh one.
    ///
    /// Host code in the closure must call `update_host` before it reads or writes the view. From then
    /// on the closure is like a data region, and needs the same updates.
    ///
    /// ```
    /// let mut field = offload::Field::from(vec![1, 2, 3]);
    /// field.mapped_mut(|mut view| offload::fill(&mut view.as_slice_mut().unwrap()[1..], 0));
    /// assert_eq!(field.host(), ndarray::array![1, 0, 0]);
    /// ```
    ///
    /// # Panics
    ///
    /// On a device with its own memory, if host code has used the view before any `update_host`.
    #[track_caller]
    pub fn mapped_mut<R>(&mut self, run: impl FnOnce(ArrayViewMut<T, D>) -> R) -> R
    where
        S: AsMut<[T]>,
    {
        let (context, site) = (Context::current(), Site::of_caller("mapped_mut"));
        let copy = context.driver.map(|_| self.state.lend(context, Access::ReadWrite, None));
        match copy {
            Some(_) if check::is_on() => self.state.peek(),
            Some(_) => self.state.storage.lock().land(u64::MAX),
            None => self.state.on_host(true),
        }
        // Where nothing would notice host code, the real copy at least serves what comes before a loop.
        let stand_in = copy.and_then(|_| self.stand_in()).filter(|it| it.is_watched);
        let result = self.list((context, site), copy, stand_in, true, |view| {
            // SAFETY: the field is borrowed exclusively, no copy is under way, its gang leaves a busy
            // member alone, and a stand-in or a stale host copy holds values too.
            run(unsafe { view.deref_into_view_mut() })
        });
        self.state.set_busy(false);
        result
    }

    /// A stand-in for the host's copy that nobody else has, if zero is a value. `OFFLOAD_CHECK` runs
    /// loops on the host too, so it needs the real one.
    fn stand_in(&self) -> Option<Arc<StandIn>> {
        let spare = lock(&self.stand_in).take();
        spare.or_else(|| {
            (!check::is_on() && value_ty::<T>().zero_is_valid()).then_some(())?;
            StandIn::new(TransferPlan::new(&self.state.array).bytes(), align_of::<T>())
                .map(Arc::new)
        })
    }

    /// Gives `run` a view of the stand-in, or else of the host's copy, that is present meanwhile.
    fn list<R>(
        &self,
        (context, site): (&'static Context, Site),
        copy: Option<DeviceArray>,
        stand_in: Option<Arc<StandIn>>,
        writable: bool,
        run: impl FnOnce(RawArrayViewMut<T, D>) -> R,
    ) -> R {
        let view = stand_in.as_ref().map_or(self.raw_view(), |stand_in| {
            let plan = TransferPlan::new(&self.state.array);
            let first = stand_in.as_ptr().wrapping_add(plan.device_origin()).cast();
            // SAFETY: it has the bytes of this plan.
            unsafe { view_of(first, self.view.raw_dim(), &plan.device_strides()) }
        });
        let host = HostArray { writable, ..HostArray::of_raw_view(&view) };
        let listing = Listing::new(context, host, copy, stand_in.clone(), site);
        let result = run(view);
        drop(listing);
        if let Some(stand_in) = stand_in {
            let is_fresh = stand_in.is_fresh(&site).unwrap_or_else(|why| panic!("{why}"));
            *lock(&self.stand_in) = is_fresh.then_some(stand_in);
        }
        result
    }
}
