//! `update_host` and `update_device`, and how the public calls find their arrays.

use super::{
    FieldState, Frame,
    field_state::{FieldRequest, route_field},
    host, library_function,
};
use crate::{
    capture::{DeviceCopy, DeviceData, HostArray, Leaves, Place},
    context::Context,
    memory::{Access, Borrower, DeviceArray, Holder, Memory, Presence},
    site::Site,
};

/// One array of [`DeviceCopy`] elements: a slice, `Vec`, fixed array, `ndarray` array or view, or a
/// pointer to one of these.
///
/// ```
/// fn clear<A: offload::AnyArray<Element = f64> + ?Sized>(array: &mut A) {
///     offload::fill(array, 0.0);
/// }
///
/// let mut heights = vec![1.0; 4];
/// clear(&mut heights[2..]);
/// assert_eq!(heights, [1.0, 1.0, 0.0, 0.0]);
/// ```
pub trait AnyArray: DeviceData {
    /// The type of its elements.
    type Element: DeviceCopy;
}

macro_rules! arrays {
    ($([$($generics:tt)*] $ty:ty => $element:ty;)*) => {$(
        impl<$($generics)*> AnyArray for $ty {
            type Element = $element;
        }
    )*};
}

arrays! {
    [T: DeviceCopy] [T] => T;
    [T: DeviceCopy] Vec<T> => T;
    [T: DeviceCopy, const N: usize] [T; N] => T;
    [A: AnyArray + ?Sized] &A => A::Element;
    [A: AnyArray + ?Sized] &mut A => A::Element;
    [A: AnyArray + ?Sized] Box<A> => A::Element;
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
pub(crate) unsafe fn only_array<A: AnyArray + ?Sized>(array: *const A, site: &Site) -> HostArray {
    // SAFETY: the caller's promise.
    match unsafe { arrays_of(array) }[..] {
        [array] if array.element == typeid::of::<A::Element>() => array,
        _ => panic!("offload: {site}: `{}` takes one array of its `Element` type", site.name),
    }
}

pub(crate) fn assert_writable(is_writable: bool, site: &Site) {
    assert!(
        is_writable,
        "offload: {site}: `{}` cannot write through a shared reference or a read-only view; give \
         it the array itself, or a mutable view",
        site.name
    );
}

/// An array on a device with its own memory. Its copy stays in place until this is dropped, which
/// locks the device.
pub(super) struct Located {
    pub context: &'static Context,
    pub copy: DeviceArray,
}

impl Located {
    pub(super) fn pinned(
        context: &'static Context,
        memory: &mut Memory,
        copy: DeviceArray,
    ) -> Self {
        copy.slot.into_iter().for_each(|slot| memory.pin(slot));
        Self { context, copy }
    }

    /// The copy of a field that `request` is to work on, unless that is the host's.
    pub(super) fn of_field(
        field: &FieldState,
        array: &HostArray,
        request: FieldRequest,
    ) -> Option<Self> {
        let context = Context::current();
        route_field(context, (field, array), request).map(|copy| Self { context, copy })
    }
}

impl Drop for Located {
    fn drop(&mut self) {
        if let Some(slot) = self.copy.slot {
            self.context.lock().memory().unpin(slot);
        }
    }
}

/// The device that an array belongs on, if that has memory of its own. The others let go of it.
pub(super) fn device_for(
    array: &HostArray,
    access: Access,
    site: &Site,
) -> Option<&'static Context> {
    let current = Context::current();
    let context =
        Some(current.holder(array).unwrap_or(current)).filter(|it| it.driver.is_some())?;
    take_from_others(context, array, access, site);
    Some(context)
}

/// Has all devices but `context` let go of an array, as far as `access` needs.
pub(super) fn take_from_others(context: &Context, array: &HostArray, access: Access, site: &Site) {
    let access = if access == Access::Read { access } else { Access::ReadWrite };
    // SAFETY: it is no `Write`.
    host::on_each(host::holding() & !(1 << context.index), |memory| unsafe {
        memory.acquire_on_host(array, access, site)
    });
}

/// Runs `work` for the array in a place of a frame. If that is not followed, the frame holds it.
pub(super) fn borrowing<T>(
    (frame, place): (&Frame, u16),
    array: &HostArray,
    site: &Site,
    work: impl FnOnce(&Borrower) -> T,
) -> Option<T> {
    let holders: Vec<Holder> = frame.holders_within(place, Some(array));
    let name = format_args!("{}(..)", site.name);
    (!holders.is_empty())
        .then(|| work(&Borrower { name: &name, site, queue: None, holders: &|_| holders.clone() }))
}

/// Brings the results in an array to the host now: in all of it, a part, or all the arrays of a struct.
///
/// No result depends on it, as host code always sees fresh values. It only chooses the moment.
///
/// ```
/// let mut cells = vec![0.0; 100];
/// offload::update_host(&mut cells[..10]);
/// ```
///
/// # Panics
///
/// If a kernel that this thread launched has panicked.
#[track_caller]
pub fn update_host<A: DeviceData + ?Sized>(data: &mut A) {
    library_function!("update_host", 1);
    let (_frame, site) = (Frame::of_library(&FUNCTION), Site::of_caller("update_host"));
    // SAFETY: it comes from a reference.
    let arrays = unsafe { arrays_of(&raw mut *data) };
    assert_writable(arrays.is_empty() || arrays.iter().any(|array| array.writable), &site);
    for array in arrays.iter().filter(|array| array.writable) {
        match FieldState::of(array) {
            Some(field) => field.on_host(false),
            // SAFETY: it is no `Write`.
            None => unsafe { host::acquire(host::holding(), array, Access::Read, &site) },
        }
    }
}

/// Uploads now what the host has changed in a present array, a part of one, or all the arrays of a
/// struct. It does nothing with an array that is not present.
///
/// No result depends on it, as loops always see fresh values. It only chooses the moment.
///
/// ```
/// let mut weights = vec![1.0; 100];
/// weights[7] = 2.0;
/// offload::update_device(&weights[7..8]);
/// ```
#[track_caller]
pub fn update_device<A: DeviceData + ?Sized>(data: &A) {
    library_function!("update_device", 1);
    let (frame, site) = (Frame::of_library(&FUNCTION), Site::of_caller("update_device"));
    // SAFETY: it comes from a reference.
    for array in unsafe { arrays_of(data) } {
        if let Some(field) = FieldState::of(&array) {
            Located::of_field(field, &array, FieldRequest::Upload);
        } else if frame.is_lent(0)
            && let Some(context) = device_for(&array, Access::Read, &site)
        {
            borrowing((&frame, 0), &array, &site, |borrower| {
                let mut state = context.lock();
                let memory = state.memory();
                // SAFETY: the array is borrowed, through these holders.
                unsafe {
                    if memory.present.find(&array) == Presence::Present
                        && let Ok(copy) = host::adopt(memory, &array, borrower)
                    {
                        memory.acquire(&array, &copy, Access::Read, borrower);
                    }
                }
            });
        }
    }
}
