//! `update_host` and `update_device`, and how the public calls find their arrays.

use super::{DeviceArray, Presence, Request, Site, route_field};
use crate::{
    capture::{DeviceCopy, DeviceData, HostArray, Leaves, Place},
    check,
    context::Context,
};

/// One array of [`DeviceCopy`] elements: a slice, `Vec`, fixed array, `ndarray` array or view, or a
/// pointer to one of these.
///
/// ```
/// fn clear<A: offload::Array<Element = f64> + ?Sized>(array: &mut A) {
///     offload::fill(array, 0.0);
/// }
///
/// let mut heights = vec![1.0; 4];
/// clear(&mut heights[2..]);
/// assert_eq!(heights, [1.0, 1.0, 0.0, 0.0]);
/// ```
pub trait Array: DeviceData {
    /// The type of its elements.
    type Element: DeviceCopy;
}

macro_rules! arrays {
    ($([$($generics:tt)*] $ty:ty => $element:ty;)*) => {$(
        impl<$($generics)*> Array for $ty {
            type Element = $element;
        }
    )*};
}

arrays! {
    [T: DeviceCopy] [T] => T;
    [T: DeviceCopy] Vec<T> => T;
    [T: DeviceCopy, const N: usize] [T; N] => T;
    [A: Array + ?Sized] &A => A::Element;
    [A: Array + ?Sized] &mut A => A::Element;
    [A: Array + ?Sized] Box<A> => A::Element;
}

#[cfg(feature = "ndarray")]
arrays! {
    [T: DeviceCopy, D: ndarray::Dimension] ndarray::Array<T, D> => T;
    [T: DeviceCopy, D: ndarray::Dimension] ndarray::ArrayRef<T, D> => T;
    [T: DeviceCopy, D: ndarray::Dimension] ndarray::ArrayView<'_, T, D> => T;
    [T: DeviceCopy, D: ndarray::Dimension] ndarray::ArrayViewMut<'_, T, D> => T;
}

/// The arrays of `data`.
///
/// # Safety
///
/// `data` must point to a live value.
pub(super) unsafe fn arrays_of<A: DeviceData + ?Sized>(data: *const A) -> Vec<HostArray> {
    let mut leaves = Leaves::default();
    // SAFETY: the caller's promise.
    unsafe { Place::new(&data) }.collect(&mut leaves);
    leaves.0.iter().filter_map(|leaf| leaf.array().copied()).collect()
}

/// The one array of `array`.
///
/// # Safety
///
/// As for `arrays_of`.
pub(super) unsafe fn only_array<A: Array + ?Sized>(array: *const A, site: &Site) -> HostArray {
    // SAFETY: the caller's promise.
    match unsafe { arrays_of(array) }[..] {
        [array] if array.element == typeid::of::<A::Element>() => array,
        _ => panic!("offload: {site}: `{}` takes one array of its `Element` type", site.name),
    }
}

/// An array on a device with its own memory. It holds a reference to the entry, so that a region
/// on another thread cannot free it meanwhile. Dropping it locks the device.
pub(super) struct Located {
    pub context: &'static Context,
    pub copy: DeviceArray,
}

impl Drop for Located {
    fn drop(&mut self) {
        if let Some(slot) = self.copy.slot {
            self.context.lock().unmap(slot);
        }
    }
}

/// The copy of `array`, on whichever device with its own memory holds it.
pub(super) fn locate(array: &HostArray, request: Request, site: &Site) -> Option<Located> {
    let current = Context::current();
    if !array.field.is_null() {
        let (context, copy) = route_field(current, array, request)?;
        return Some(Located { context, copy: DeviceArray { slot: None, ..copy } });
    }
    let context = current.holder(array).unwrap_or(current);
    let mut state = context.lock();
    match state.find(array) {
        Presence::Present(copy) if context.driver.is_some() => {
            if let Some(stand_in) = state.table.stand_in(copy.slot?) {
                stand_in
                    .admits(request, site)
                    .unwrap_or_else(|why| panic!("{why}"))
                    .then_some(())?;
            }
            state.table.retain(copy.slot?);
            Some(Located { context, copy })
        }
        Presence::Present(_) | Presence::Absent => None,
        Presence::Partial => {
            let message = state.partial_message(array, &format!("{}(..)", site.name), site);
            drop(state);
            panic!("{message}")
        }
    }
}

pub(super) fn assert_writable(is_writable: bool, site: &Site) {
    assert!(
        is_writable,
        "offload: {site}: `{}` cannot write through a shared reference or a read-only view; give \
         it the array itself, or a mutable view",
        site.name
    );
}

/// Refreshes the host's copy of a present array, of part of one, or of all the arrays in a struct.
/// It does nothing with an array that is not present.
///
/// Inside a data region, plain host code sees only the host's copy.
///
/// ```
/// let mut cells = vec![0.0; 100];
/// offload::update_host(&mut cells[..10]);
/// ```
///
/// # Panics
///
/// If an array is only partly present, or if a kernel that this thread launched has panicked.
#[track_caller]
pub fn update_host<A: DeviceData + ?Sized>(data: &mut A) {
    let site = Site::of_caller("update_host");
    // SAFETY: it comes from a reference.
    let arrays = unsafe { arrays_of(&raw mut *data) };
    assert_writable(arrays.is_empty() || arrays.iter().any(|array| array.writable), &site);
    let writable = arrays.into_iter().filter(|array| array.writable);
    let found: Vec<_> = writable
        .filter_map(|array| Some((array, locate(&array, Request::UpdateHost, &site)?)))
        .collect();
    for together in found.chunk_by(|a, b| a.1.context.index == b.1.context.index) {
        let context = together[0].1.context;
        let copies: Vec<_> = together.iter().map(|(array, at)| (*array, at.copy)).collect();
        for (array, _) in copies.iter().filter(|_| check::is_on()) {
            // SAFETY: the array is borrowed.
            unsafe {
                check::before_download(&mut context.lock(), array, None, ("`update_host`", &site))
            };
        }
        // SAFETY: the arrays are borrowed exclusively, and the table has matched their types.
        unsafe { context.lock().download(&copies, &site, None) };
        context.raise();
    }
}

/// Refreshes the device's copy of a present array, of part of one, or of all the arrays in a
/// struct. It does nothing with an array that is not present.
///
/// ```
/// let mut weights = vec![1.0; 100];
/// weights[7] = 2.0;
/// offload::update_device(&weights[7..8]);
/// ```
///
/// # Panics
///
/// If an array is only partly present.
#[track_caller]
pub fn update_device<A: DeviceData + ?Sized>(data: &A) {
    let site = Site::of_caller("update_device");
    // SAFETY: it comes from a reference.
    for array in unsafe { arrays_of(data) } {
        if let Some(Located { context, copy }) = &locate(&array, Request::UpdateDevice, &site) {
            if check::is_on() {
                // SAFETY: the array is borrowed.
                unsafe { check::before_upload(&mut context.lock(), &array, &site) };
            }
            // SAFETY: the array is borrowed, and `copy` is where the table has it.
            unsafe { context.lock().upload(copy, &array, &site, None) };
        }
    }
}
