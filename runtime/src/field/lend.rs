//! Moving a field ahead of time, and lending it to code that knows only views.

use super::{Access, array::Field};
use crate::{
    capture::{DeviceCopy, HostArray},
    check,
    context::Context,
    memory::{DeviceArray, Mapping, Presence, Site, Slot},
};
use ndarray::{ArrayView, ArrayViewMut, Dimension};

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
        site: Site,
    ) -> Self {
        let own = || DeviceArray::unlisted(host.base.addr() as u64, host.strides);
        let DeviceArray { ptr, strides, .. } = copy.unwrap_or_else(own);
        let mut state = context.lock();
        let slot = match state.find(&host) {
            Presence::Absent => {
                let mapping = Mapping { host, ptr, strides, buffer: None, name: "a Field", site };
                let slot = Some(state.table.insert(mapping));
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
    /// slices to read.
    ///
    /// The closure is like a data region: the view is for offloaded loops and for `copy`. What plain host
    /// code reads through it is unspecified, and [`host`](Self::host) is the way to read there.
    ///
    /// ```
    /// let (field, mut plain) = (offload::Field::from(vec![1, 2, 3]), [0; 2]);
    /// field.mapped(|view| offload::copy(&mut plain, &view.as_slice().unwrap()[1..]));
    /// assert_eq!(plain, [2, 3]);
    /// ```
    #[track_caller]
    pub fn mapped<R>(&self, run: impl FnOnce(ArrayView<T, D>) -> R) -> R {
        let (context, site) = (Context::current(), Site::of_caller("mapped"));
        let copy = context.driver.map(|_| self.state.lend(context, Access::Read, None));
        // A stale host copy cannot be lent: `host`, here or on another thread, would write it.
        let stand_in = (copy.is_some() && !self.state.is_fresh_on_host()).then(|| {
            self.stand_in
                .get()
                .or_else(|| self.blank().map(|blank| self.stand_in.get_or_init(|| blank)))
        });
        let view = match stand_in.flatten() {
            Some(_) if check::is_on() => {
                self.state.peek();
                // SAFETY: it has the fresh values now, and under the check a download skips those.
                unsafe { self.raw_view().deref_into_view() }
            }
            Some(array) => array.view(),
            None => self.host(),
        };
        let host = HostArray { writable: false, ..HostArray::of_ndarray(&view) };
        let _listing = Listing::new(context, host, copy, site);
        run(view)
    }

    /// Lends it as a view that is present on this thread's device, for loops written for views or
    /// slices to write. Afterwards that device's copy is the fresh one.
    ///
    /// The closure is like a data region: plain host code in it needs `update_host` before it reads the
    /// view, and `update_device` after it writes.
    ///
    /// ```
    /// let mut field = offload::Field::from(vec![1, 2, 3]);
    /// field.mapped_mut(|mut view| offload::fill(&mut view.as_slice_mut().unwrap()[1..], 0));
    /// assert_eq!(field.host(), ndarray::array![1, 0, 0]);
    /// ```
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
        let _listing = Listing::new(context, self.state.array, copy, site);
        // SAFETY: the field is borrowed exclusively, no copy is under way, its gang leaves a busy
        // member alone, and even a stale host copy holds values.
        let result = run(unsafe { self.raw_view().deref_into_view_mut() });
        self.state.set_busy(false);
        result
    }
}
