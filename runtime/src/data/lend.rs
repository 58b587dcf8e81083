//! Lending device memory to other libraries.

use super::{
    AnyArray, FieldState, Frame,
    field_state::FieldRequest,
    host, library_function,
    update::{Located, borrowing, device_for, only_array},
};
use crate::{
    capture::HostArray,
    context::Device,
    memory::{Access, DeviceArray},
    site::Site,
};
use std::{ffi::c_void, fmt, marker::PhantomData, ptr};

/// An array as its device has it, lent by [`host_data`].
///
/// ```
/// # offload::with_device(offload::Device::Cpu, || {
/// let mut samples = vec![0.0f32; 64];
/// offload::host_data(&mut samples, |data| {
///     assert_eq!((data.len(), data.shape(), data.strides()), (64, &[64][..], &[1][..]));
///     assert!(!data.is_empty() && !data.as_ptr().is_null() && data.stream().is_null());
/// });
/// # });
/// ```
#[derive(Clone, Copy)]
pub struct RawArray<'a, T> {
    host: &'a HostArray,
    copy: &'a DeviceArray,
    stream: usize,
    element: PhantomData<*mut T>,
}

impl<T> RawArray<'_, T> {
    /// The address of the element whose subscripts are all zero. Host code cannot read it on a GPU.
    ///
    /// ```
    /// let mut field = offload::Field::from(vec![1.0; 8]);
    /// offload::host_data(&mut field, |data| assert!(!data.as_ptr().is_null()));
    /// ```
    pub fn as_ptr(&self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.copy.ptr as usize)
    }

    /// The number of elements.
    ///
    /// ```
    /// let mut field = offload::Field::from_elem((2, 3), 1.0);
    /// offload::host_data(&mut field, |data| assert_eq!(data.len(), 6));
    /// ```
    pub fn len(&self) -> usize {
        self.host.len()
    }

    /// Whether it has no elements.
    ///
    /// ```
    /// let mut field = offload::Field::from(vec![1.0; 8]);
    /// offload::host_data(&mut field, |data| assert!(!data.is_empty()));
    /// ```
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The extent of each axis.
    ///
    /// ```
    /// let mut field = offload::Field::from_elem((2, 3), 1.0);
    /// offload::host_data(&mut field, |data| assert_eq!(data.shape(), [2, 3]));
    /// ```
    pub fn shape(&self) -> &[usize] {
        &self.host.shape[..self.host.rank]
    }

    /// The stride of each axis in elements. The device's copy of a view has no gaps, so these may
    /// differ from the host's.
    ///
    /// ```
    /// let mut field = offload::Field::from_elem((2, 3), 1.0);
    /// offload::host_data(&mut field, |data| assert_eq!(data.strides(), [3, 1]));
    /// ```
    pub fn strides(&self) -> &[isize] {
        &self.copy.strides[..self.host.rank]
    }

    /// The `CUstream` that work on the array must be given to, or null where there is no GPU.
    ///
    /// ```
    /// let mut field = offload::Field::from(vec![1.0; 8]);
    /// let stream = offload::host_data(&mut field, |data| data.stream());
    /// assert_eq!(stream.is_null(), !matches!(offload::device(), offload::Device::Cuda(_)));
    /// ```
    pub fn stream(&self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.stream)
    }
}

impl<T> fmt::Debug for RawArray<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("RawArray")
            .field("ptr", &self.as_ptr())
            .field("shape", &self.shape())
            .field("strides", &self.strides())
            .field("stream", &self.stream())
            .finish()
    }
}

/// Lends the device's copy of an array, to call cuBLAS, cuFFT or MPI.
///
/// Work that `call` gives to [`RawArray::stream`] runs after the loops before it and before those
/// after it. For a library that takes no stream, call [`wait`](crate::wait) first. On `cpu` and
/// `serial` the pointer is the host's, and on `emulated` host code can use it too.
///
/// ```
/// # offload::with_device(offload::Device::Cpu, || {
/// let mut counts = vec![0u32; 8];
/// // SAFETY: on `cpu` the pointer is the host's, and the array has a first element.
/// offload::host_data(&mut counts, |data| unsafe { data.as_ptr().write(7) });
/// assert_eq!(counts[0], 7);
/// # });
/// ```
///
/// # Panics
///
/// If the device has no room for the array.
#[track_caller]
pub fn host_data<A: AnyArray + ?Sized, R>(
    array: &mut A,
    call: impl FnOnce(RawArray<A::Element>) -> R,
) -> R {
    library_function!("host_data", 2);
    let (frame, site) = (Frame::of_library(&FUNCTION), Site::of_caller("host_data"));
    // SAFETY: it comes from a reference.
    let host = unsafe { only_array(&raw mut *array, &site) };
    let lend = |copy: &DeviceArray, stream| {
        call(RawArray { host: &host, copy, stream, element: PhantomData })
    };
    let located = locate(&frame, &host, &site);
    let Some(Located { context, copy }) = located else {
        return lend(&DeviceArray::unlisted(host.base.expose_provenance() as u64, host.strides), 0);
    };
    let _displaced = context.driver.and_then(|driver| driver.make_current());
    let order = || {
        let mut state = context.lock();
        copy.slot.into_iter().for_each(|slot| state.memory().mark_written(slot));
        state.memory().queue.stream_for(&[copy.touch(&host, true)], None)
    };
    let mut stream = order().0;
    if !matches!(context.device, Device::Cuda(_)) {
        context.finish(None);
        stream = 0;
    }
    // The use is noted again afterwards, because an event may meanwhile have been recorded on the
    // stream, ahead of the library's work.
    let _afterwards = OnDrop(|| _ = order());
    lend(&copy, stream)
}

/// Readies an array for another library, and gives its copy unless that is the host's.
fn locate(frame: &Frame, array: &HostArray, site: &Site) -> Option<Located> {
    if let Some(field) = FieldState::of(array) {
        return Located::of_field(field, array, FieldRequest::Lend);
    }
    let access = if array.writable { Access::ReadWrite } else { Access::Read };
    let Some(context) =
        device_for(array, access, site).filter(|_| array.len() * array.element_size > 0)
    else {
        // SAFETY: it is no `Write`.
        unsafe { host::acquire(host::holding(), array, access, site) };
        return None;
    };
    borrowing((frame, 0), array, site, |borrower| {
        let mut state = context.lock();
        let memory = state.memory();
        // SAFETY: the array is borrowed through these holders, and exclusively if it is writable.
        unsafe {
            let copy = host::adopt(memory, array, borrower).unwrap_or_else(|why| panic!("{why}"));
            memory.acquire(array, &copy, access, borrower);
            Located::pinned(context, memory, copy)
        }
    })
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
