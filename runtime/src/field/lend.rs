//! Moving a field ahead of time, and lending it to code that knows only views.

use super::array::Field;
use crate::{
    capture::{DeviceCopy, HostArray},
    context::Context,
    data::{Callee, FieldState, Frame, library_function},
    memory::{Access, Borrower, DeviceArray, Slot},
    site::Site,
};
use ndarray::{ArrayView, ArrayViewMut, Dimension};

/// The place of a library's frame that stands for the view.
const VIEW: u16 = 2;

/// A field whose view is present, for as long as this lives.
struct Loan<'a> {
    field: &'a FieldState,
    frame: &'a Frame<'a>,
    context: &'static Context,
    host: HostArray,
    site: Site,
    present: Option<Slot>,
    /// The device's copy, which is a resident meanwhile.
    copy: Option<DeviceArray>,
}

impl<'a> Loan<'a> {
    /// Readies a field for `callee`, which must be called next. Only marked code can be given a view
    /// whose values are on the device alone.
    fn new(
        field: &'a FieldState,
        frame: &'a Frame,
        (callee, writable): (Callee, bool),
        site: Site,
    ) -> Self {
        let (context, host) = (Context::current(), HostArray { writable, ..field.array });
        let present = context.lock().enter(&host, "a Field", &site);
        let mut loan = Self { field, frame, context, host, site, present, copy: None };
        let is_marked = frame.is_marked_second(callee);
        if !is_marked && !writable {
            field.on_host(false);
        }
        // A slice has no status with which to say that the host has changed it alone.
        if context.driver.is_some() && (is_marked || !writable) && !field.is_window() {
            let was_on_host = field.is_fresh_on_host();
            let copy =
                field.lend(context, if writable { Access::ReadWrite } else { Access::Read }, None);
            field.storage.lock().land(u64::MAX);
            // SAFETY: the field is borrowed until this is dropped, and the view has these holders.
            let slot = loan.borrowing(|borrower| unsafe {
                context.lock().memory().list_lent((&host, copy), was_on_host, borrower)
            });
            loan.copy = slot.is_some().then_some(DeviceArray { slot, ..copy });
        }
        match loan.copy {
            None => field.on_host(writable),
            Some(_) if is_marked => frame.lend_to_second(callee),
            Some(_) => {}
        }
        loan
    }

    fn borrowing<T>(&self, work: impl FnOnce(&Borrower) -> T) -> T {
        let holders = &|_: &_| self.frame.holders_within(VIEW, None);
        work(&Borrower { name: &"a Field", site: &self.site, queue: None, holders })
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let (mut state, mut is_on_host_alone) = (self.context.lock(), false);
        self.present.into_iter().for_each(|slot| state.leave(slot));
        let Some(copy @ DeviceArray { slot: Some(slot), .. }) = self.copy else { return };
        let memory = state.memory();
        if self.host.writable {
            is_on_host_alone = memory.fresh_sides(slot) == [true, false];
            if !is_on_host_alone {
                // SAFETY: the field is still borrowed.
                self.borrowing(|it| unsafe { memory.acquire(&self.host, &copy, Access::Read, it) });
            }
        }
        memory.unpin(slot);
        drop(state);
        if is_on_host_alone {
            self.field.overwrite_host();
        } else if self.host.writable {
            self.field.set_busy(false);
        }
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
    /// Nothing comes back to the host if `run` is a marked function, or a closure in one.
    ///
    /// ```
    /// let (field, mut plain) = (offload::Field::from(vec![1, 2, 3]), [0; 2]);
    /// field.mapped(|view| offload::copy(&mut plain, &view.as_slice().unwrap()[1..]));
    /// assert_eq!(plain, [2, 3]);
    /// ```
    #[track_caller]
    pub fn mapped<R>(&self, run: impl FnOnce(ArrayView<T, D>) -> R) -> R {
        library_function!("mapped", 2);
        self.lend_view(&Frame::of_library(&FUNCTION), Callee::of(&run), run)
    }

    /// Lends it as a view that is present on this thread's device, for loops written for views or
    /// slices to write.
    ///
    /// It stays on the device if `run` is a marked function, or a closure in one. For any other it
    /// comes back to the host first.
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
        library_function!("mapped_mut", 2);
        self.lend_view_mut(&Frame::of_library(&FUNCTION), Callee::of(&run), run)
    }

    /// As `mapped`, for a `run` that hands the view straight to `callee`.
    #[track_caller]
    pub(crate) fn lend_view<R>(
        &self,
        frame: &Frame,
        callee: Callee,
        run: impl FnOnce(ArrayView<T, D>) -> R,
    ) -> R {
        let _loan = Loan::new(&self.state, frame, (callee, false), Site::of_caller("mapped"));
        // SAFETY: the host's copy holds values, and is fresh wherever host code gets to read it.
        run(unsafe { self.raw_view().deref_into_view() })
    }

    /// The same for `mapped_mut`.
    #[track_caller]
    pub(crate) fn lend_view_mut<R>(
        &mut self,
        frame: &Frame,
        callee: Callee,
        run: impl FnOnce(ArrayViewMut<T, D>) -> R,
    ) -> R {
        let _loan = Loan::new(&self.state, frame, (callee, true), Site::of_caller("mapped_mut"));
        // SAFETY: as above. The field is borrowed exclusively, and its gang leaves a busy member alone.
        run(unsafe { self.raw_view().deref_into_view_mut() })
    }
}
