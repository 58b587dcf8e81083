//! `fill` and `copy`: whole-array assignment, done where the data is.

use super::{
    AnyArray, FieldState, Frame,
    field_state::FieldRequest,
    host, library_function,
    update::{Located, arrays_of, assert_writable, borrowing, device_for, only_array},
};
use crate::{
    capture::{DeviceData, HostArray},
    memory::{
        Access, Assigned, Buffer, DeviceArray, Memory, Presence, bytes_of, copy_on_host,
        fill_on_host, first_element,
    },
    site::Site,
};
use std::mem::MaybeUninit;

/// The place of a frame that an array lies in.
type Within<'a> = (&'a Frame<'a>, u16);

/// Runs `write`, which stores all of `to` on its device, if the array is there, a region has asked for
/// that, or it `must_go`. It says whether it has.
///
/// # Safety
///
/// The array must lie in that place, and be the caller's to write.
unsafe fn overwrite_on_device(
    within: Within,
    (to, must_go): (&HostArray, bool),
    site: &Site,
    write: impl FnOnce(&Located),
) -> bool {
    let Some(context) = device_for(to, Access::Write, site) else { return false };
    let done = borrowing(within, to, site, |borrower| {
        let mut state = context.lock();
        let memory = state.memory();
        let is_present = within.0.is_lent(within.1) && memory.present.find(to) == Presence::Present;
        (must_go || is_present || memory.spans(to)).then_some(())?;
        // SAFETY: the caller's promise.
        let copy = unsafe { host::adopt(memory, to, borrower) }.ok()?;
        let target = Located::pinned(context, memory, copy);
        drop(state);
        write(&target);
        // SAFETY: the caller's promise, and the write is queued.
        unsafe { context.lock().memory().acquire(to, &copy, Access::Write, borrower) };
        Some(())
    });
    done.flatten().is_some()
}

/// Fills an array that is on a device there, or else says that it has not.
///
/// # Safety
///
/// The array must lie in that place and be the caller's to write, and `value` must be an element.
pub(super) unsafe fn fill_resident(
    within: Within,
    to: &HostArray,
    value: *const u8,
    site: &Site,
) -> bool {
    // SAFETY: the caller's promise.
    to.len() * to.element_size > 0
        && unsafe {
            overwrite_on_device(within, (to, false), site, |Located { context, copy }| {
                let value = first_element(&HostArray { base: value.cast_mut(), ..*to });
                context.lock().memory().fill(to, copy, &value, site);
            })
        }
}

/// Sets every element of an array: on the device if it is there, without waiting, and otherwise on
/// the host.
///
/// ```
/// let mut residual = vec![1.0f32; 6];
/// offload::fill(&mut residual[..3], 0.0);
/// assert_eq!(residual, [0.0, 0.0, 0.0, 1.0, 1.0, 1.0]);
/// ```
///
/// # Panics
///
/// If the array is read-only.
#[track_caller]
pub fn fill<A: AnyArray + ?Sized>(array: &mut A, value: A::Element) {
    library_function!("fill", 2);
    let (frame, site) = (Frame::of_library(&FUNCTION), Site::of_caller("fill"));
    // SAFETY: it comes from a reference.
    let array = unsafe { only_array(&raw mut *array, &site) };
    assert_writable(array.writable, &site);
    if array.len() * array.element_size == 0 {
        return;
    }
    let (field, value) = (FieldState::of(&array), bytes_of(&value));
    // SAFETY: the array is borrowed exclusively, and the value is one element.
    unsafe {
        match field.map(|field| Located::of_field(field, &array, FieldRequest::Overwrite)) {
            Some(Some(at)) => at.context.lock().memory().fill(&array, &at.copy, &value, &site),
            Some(None) => fill_on_host(&array, value.as_ptr()),
            None if fill_resident((&frame, 0), &array, value.as_ptr(), &site) => {}
            None => {
                host::acquire(host::holding(), &array, Access::Write, &site);
                fill_on_host(&array, value.as_ptr());
                if frame.is_lent(0) {
                    frame.note_blank(0, &array);
                }
            }
        }
    }
}

/// Assigns an array to another of the same shape, or each array of a struct to its counterpart.
///
/// It is done on the device if the source is there, and otherwise on the host. The fields of a struct
/// that are not arrays are left alone.
///
/// ```
/// let (mut old, new) = (vec![0; 3], [1, 2, 3]);
/// offload::copy(&mut old, &new);
/// assert_eq!(old, new);
/// ```
///
/// # Panics
///
/// If the shapes or element types differ, or if `to` is read-only.
#[track_caller]
pub fn copy<A: DeviceData + ?Sized, B: DeviceData + ?Sized>(to: &mut A, from: &B) {
    library_function!("copy", 2);
    let (frame, site) = (Frame::of_library(&FUNCTION), Site::of_caller("copy"));
    // SAFETY: both come from references.
    let (targets, sources) = unsafe { (arrays_of(&raw mut *to), arrays_of(from)) };
    assert!(
        targets.len() == sources.len(),
        "offload: {site}: `copy` was given {} arrays to assign to {}; they must be as many",
        sources.len(),
        targets.len(),
    );
    for (to, from) in targets.iter().zip(&sources) {
        assert_writable(to.writable, &site);
        let describe = |array: &HostArray| {
            format!("{:?} of `{}`", &array.shape[..array.rank], (array.element_ty)())
        };
        assert!(
            to.element == from.element && to.shape[..to.rank] == from.shape[..from.rank],
            "offload: {site}: `copy` cannot assign an array {} to an array {}; shapes and element \
             types must be equal",
            describe(from),
            describe(to),
        );
    }
    for (to, from) in targets.iter().zip(&sources).filter(|(to, _)| to.len() * to.element_size > 0)
    {
        // SAFETY: the borrows keep the two apart and live, and they are alike.
        unsafe { copy_anywhere((&frame, 0), (to, false), from, &site) };
    }
}

/// Copies one array to another if either is on a device, or else says that it has not.
///
/// # Safety
///
/// Both must be live and apart, and `to` must lie in that place and be the caller's to write.
pub(super) unsafe fn copy_resident(
    within: Within,
    to: &HostArray,
    from: &HostArray,
    site: &Site,
) -> bool {
    let mut is_resident = false;
    if to.element == from.element && to.shape[..to.rank] == from.shape[..from.rank] {
        host::on_each(host::holding(), |memory| {
            is_resident |= memory.spans(to) || memory.spans(from);
            false
        });
    }
    if is_resident {
        // SAFETY: the caller's promise, and the elements of a resident are plain values.
        unsafe { copy_anywhere(within, (to, false), from, site) };
    }
    is_resident
}

/// Where a device has all of `array` fresh, and whether only that device has.
fn source(array: &HostArray, site: &Site) -> Option<(Located, bool)> {
    if let Some(field) = FieldState::of(array) {
        return Located::of_field(field, array, FieldRequest::Read).map(|at| (at, true));
    }
    let context = device_for(array, Access::Read, site)?;
    let mut state = context.lock();
    let memory = state.memory();
    let copy = memory.find(array).filter(|copy| memory.is_ready(array, copy, Access::Read))?;
    let has_results = !memory.fresh_sides(copy.slot?)[0];
    Some((Located::pinned(context, memory, copy), has_results))
}

/// An array that `is_new` goes to the device that has `from`, even if the host has that too.
///
/// # Safety
///
/// The arrays must be live, alike and apart. `to` must lie in that place and be the caller's to write.
pub(super) unsafe fn copy_anywhere(
    within: Within,
    (to, is_new): (&HostArray, bool),
    from: &HostArray,
    site: &Site,
) {
    let source = source(from, site);
    let (source, has_results) = source.as_ref().map_or((None, false), |(at, has)| (Some(at), *has));
    // SAFETY: the caller's promise, and the host's `Write` is the copy that follows it.
    unsafe {
        if source.is_none() && FieldState::of(from).is_none() {
            host::acquire(host::holding(), from, Access::Read, site);
        }
        if let Some(field) = FieldState::of(to) {
            let target = Located::of_field(field, to, FieldRequest::Overwrite);
            return copy_array((to, target.as_ref()), (from, source), site);
        }
        let on_device = |target: &Located| copy_array((to, Some(target)), (from, source), site);
        if source.is_none()
            || !overwrite_on_device(within, (to, has_results || is_new), site, on_device)
        {
            host::acquire(host::holding(), to, Access::Write, site);
            copy_array((to, None), (from, source.filter(|_| has_results)), site);
        }
    }
}

/// An array, and the device that holds it.
type Side<'a> = (&'a HostArray, Option<&'a Located>);

/// # Safety
///
/// The arrays must be live, alike and apart, and the first must be the caller's to write.
unsafe fn copy_array((to, target): Side, (from, source): Side, site: &Site) {
    // SAFETY: the caller's promise, and each temporary is made in the shape of the arrays.
    unsafe {
        match (target, source) {
            (None, None) => copy_on_host(to, from),
            (Some(target), Some(source)) if target.context.index == source.context.index => {
                target.context.lock().memory().assign(
                    to,
                    &target.copy,
                    Assigned::Array(&source.copy),
                );
            }
            (Some(&Located { context, copy: target }), None) => {
                let mut state = context.lock();
                let memory = state.memory();
                let (buffer, staged) = staging(memory, from);
                memory.upload(&staged, from, site, None);
                memory.assign(to, &target, Assigned::Array(&staged));
                memory.release(buffer);
            }
            (None, Some(&Located { context, copy: source })) => {
                let mut state = context.lock();
                let memory = state.memory();
                let (buffer, staged) = staging(memory, to);
                memory.assign(to, &staged, Assigned::Array(&source));
                memory.download(&[(*to, staged)], site, None);
                memory.release(buffer);
                drop(state);
                context.raise();
            }
            (Some(_), Some(_)) => {
                let mut bytes = Vec::<MaybeUninit<u8>>::with_capacity(to.len() * to.element_size);
                let mut staged = HostArray { base: bytes.as_mut_ptr().cast(), ..*to };
                let mut stride = 1;
                for at in (0..to.rank).rev() {
                    staged.strides[at] = stride;
                    stride *= to.shape[at] as isize;
                }
                copy_array((&staged, None), (from, source), site);
                copy_array((to, target), (&staged, None), site);
            }
        }
    }
}

fn staging(memory: &mut Memory, array: &HostArray) -> (Buffer, DeviceArray) {
    let allocated = memory.try_allocate_for(array, "one side of copy(..)");
    allocated.unwrap_or_else(|message| panic!("{message}"))
}
