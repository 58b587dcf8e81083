//! The hooks that assign all of an array where it is: `fill`, `assign`, `clone` and their kin.

use super::{
    Answer, Frame, Handle, Slot, host,
    kind::{Class, is_number},
    meet,
};
use crate::{capture::HostArray, data::assign, memory::Leaving};
use std::mem::ManuallyDrop;

impl<T: ?Sized, A: Answer<T>> Slot<T, A> {
    /// A clone of `from` that is about to become the value of this place, if it can be made on a device.
    /// The place's old value has then been ended. `R` is `T` with lifetimes of its own.
    ///
    /// # Safety
    ///
    /// `from` must be live, and a clone of one of its elements must be a copy.
    #[inline]
    pub unsafe fn cloned<R>(
        self,
        handle: Handle,
        at: (u16, u32),
        from: Option<HostArray>,
    ) -> Option<R> {
        let (Some(frame), Some(from)) = (handle.frame(), from) else { return None };
        let is_alike =
            typeid::of::<R>() == typeid::of::<T>() && A::kind().element == Some(from.element);
        if !is_alike || !frame.may_clone_into(at.0, &from) {
            return None;
        }
        // SAFETY: the elements of a resident are plain values, and the copy writes them all. A panic
        // leaks the clone, as a device may know of it by then. The two types are the same.
        unsafe {
            let clone = ManuallyDrop::new(A::unfilled(&from)?);
            frame.clone_into(at, &A::elements(&clone)?, &from);
            Some(*Box::from_raw(Box::into_raw(ManuallyDrop::into_inner(clone)).cast::<R>()))
        }
    }

    /// Whether a clone of one of its elements is a copy, given the types that have a `Clone` of their own.
    #[inline]
    pub fn clones_by_copy(self, own: &[&str]) -> bool {
        let kind = A::kind();
        kind.element.is_some_and(is_number) || !own.contains(&"*") && !kind.mentions(own)
    }

    /// Whether a method that is called on it is the one of `std` or `ndarray`, given what the same call
    /// returns with [`Interposed`] in scope.
    #[inline]
    pub fn is_standard<R, B>(self, _: Slot<R, B>) -> bool {
        let kind = A::kind();
        matches!(kind.class, Class::Flat | Class::Strided)
            && !kind.is_shared
            && (kind.is_direct || typeid::of::<R>() == typeid::of::<Standard>())
    }

    /// Whether `clone_from` on it assigns its elements, if the shapes agree.
    #[inline]
    pub fn clones_elements(self) -> bool {
        let kind = A::kind();
        matches!(kind.class, Class::Flat | Class::Strided) && !kind.is_shared
    }
}

impl Handle<'_> {
    /// Fills an array on its device, or else says that it has not. `place` is where it lies.
    ///
    /// # Safety
    ///
    /// The array must be the caller's to write.
    #[inline]
    pub unsafe fn fill<V>(
        self,
        (place, line): (u16, u32),
        to: Option<HostArray>,
        value: &V,
    ) -> bool {
        let to = to.filter(|to| to.element == typeid::of::<V>() && host::holding() != 0);
        // SAFETY: the caller's promise, and the value is an element.
        self.frame().zip(to).is_some_and(|(frame, to)| unsafe {
            let site = frame.function.site_at(line);
            assign::fill_resident((frame, place), &to, std::ptr::from_ref(value).cast(), &site)
        })
    }

    /// Copies an array on its device, or else says that it has not.
    ///
    /// # Safety
    ///
    /// `to` must be the caller's to write, and `from` must be live.
    #[inline]
    pub unsafe fn copy(
        self,
        (place, line): (u16, u32),
        to: Option<HostArray>,
        from: Option<HostArray>,
    ) -> bool {
        // SAFETY: the caller's promise.
        self.frame().zip(to.zip(from)).is_some_and(|(frame, (to, from))| unsafe {
            assign::copy_resident((frame, place), &to, &from, &frame.function.site_at(line))
        })
    }

    /// The same for `clone_from`, which would also give `to` the layout of `from`.
    ///
    /// # Safety
    ///
    /// As for [`Self::copy`].
    #[inline]
    pub unsafe fn copy_alike(
        self,
        at: (u16, u32),
        to: Option<HostArray>,
        from: Option<HostArray>,
    ) -> bool {
        // SAFETY: the caller's promise.
        to.map(|it| it.strides) == from.map(|it| it.strides) && unsafe { self.copy(at, to, from) }
    }
}

impl Frame<'_> {
    /// Whether a device has an array, and keeps it when the value in a place ends.
    fn may_clone_into(&self, place: u16, from: &HostArray) -> bool {
        let (mut is_resident, mut is_lost) = (false, false);
        let targets = self.tagged_targets(place);
        host::on_each(host::holding(), |memory| {
            let Some(slot) = memory.find(from).and_then(|copy| copy.slot) else { return false };
            let lost = memory.choose(|it| meet(&it.holders, &targets).then_some(Leaving::Evicted));
            is_resident = true;
            is_lost |= lost.iter().any(|it| it.0 == slot);
            false
        });
        is_resident && !is_lost
    }

    /// # Safety
    ///
    /// The arrays must be live and alike, and `to` must be new.
    unsafe fn clone_into(&self, (place, line): (u16, u32), to: &HostArray, from: &HostArray) {
        let site = self.function.site_at(line);
        self.overwrite(place, &site);
        // SAFETY: the caller's promise.
        unsafe { assign::copy_anywhere((self, place), (to, true), from, &site) }
    }
}

/// What a method of `std` or `ndarray` returns that assigns an array. `R` must be `()`.
#[inline]
pub fn nothing<R>() -> R {
    assert!(typeid::of::<R>() == typeid::of::<()>(), "only a standard method is left out");
    // SAFETY: it is `()`.
    unsafe { std::mem::transmute_copy(&()) }
}

/// What the methods of [`Interposed`] return.
pub struct Standard;

/// Methods that lookup finds just before those of the same names on slices and `ndarray` arrays, and
/// after any that the user has given to `Vec` or `Array`. Only unreachable code calls them.
#[allow(missing_docs)]
pub trait Interposed {
    fn fill<A>(&self, _: A) -> Standard {
        Standard
    }
    fn assign<A>(&self, _: A) -> Standard {
        Standard
    }
    fn copy_from_slice<A>(&self, _: A) -> Standard {
        Standard
    }
    fn clone_from_slice<A>(&self, _: A) -> Standard {
        Standard
    }
}

impl<T> Interposed for [T] {}
#[cfg(feature = "ndarray")]
impl<T, D> Interposed for ndarray::ArrayRef<T, D> {}
