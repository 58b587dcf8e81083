//! Sequences and pointers of the standard library.
//!
//! Each is listed by name, never through `Deref`: a type with an `Index` of its own must not pass
//! as the slice that it derefs to.

use super::{Bytes, Capture, Collector, DeviceCopy, DeviceData, HostArray, Leaf, Spot, holds};
use offload_kernels_gen::types::{Rank, Shape, Ty};
use std::{
    cell::{Ref, RefMut},
    ops::Deref,
    ptr::slice_from_raw_parts,
    rc::Rc,
    sync::{Arc, LazyLock, MutexGuard, RwLockReadGuard, RwLockWriteGuard},
};

// SAFETY: a slice of values is an array; any other is a table that lists each entry.
unsafe impl<T: Capture> Capture for [T] {
    fn shape() -> Shape {
        match T::shape() {
            Shape::Value(element) if T::VALUE => Shape::Array { element, rank: Rank::Slice },
            entry => Shape::Table(Box::new(entry)),
        }
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        let first = this.cast::<T>();
        // SAFETY: the slice is live, and so are its entries.
        unsafe {
            if T::VALUE {
                return leaves.leaf(Leaf::Array(HostArray::of_slice(first, this.len())));
            }
            let len = this.len();
            leaves.table(len, |leaves| (0..len).for_each(|at| T::collect(first.add(at), leaves)));
        }
    }
}

// SAFETY: it is described as the slice that it holds.
unsafe impl<T: Capture> Capture for Vec<T> {
    holds!(Bytes::Headers);

    fn shape() -> Shape {
        <[T]>::shape()
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the vector is live. `as_ptr` makes no reference to its elements.
        unsafe {
            let vector = &*this;
            <[T]>::collect(slice_from_raw_parts(vector.as_ptr(), vector.len()), leaves);
        }
    }
}

// SAFETY: an array of values is a value whose elements lie as a slice's; any other is a table.
unsafe impl<T: Capture, const N: usize> Capture for [T; N] {
    const VALUE: bool = T::VALUE;
    // A loop on all cores can write the values in a table, so no copy may stand in for one that holds any.
    holds!(match T::BYTES {
        _ if T::VALUE => Bytes::Elements,
        Bytes::Headers => Bytes::Headers,
        _ => Bytes::Other,
    });

    fn shape() -> Shape {
        match <[T]>::shape() {
            Shape::Array { element, .. } => Shape::Value(Ty::Array(Arc::new(element), N)),
            table => table,
        }
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the array is live.
        unsafe {
            if T::VALUE {
                return leaves.leaf(Leaf::Fixed(HostArray::of_slice(this.cast::<T>(), N)));
            }
            <[T]>::collect(this, leaves)
        }
    }
}

impl<T: DeviceCopy, const N: usize> DeviceCopy for [T; N] {}
#[diagnostic::do_not_recommend]
impl<T: Capture, const N: usize> DeviceData for [T; N] {}
#[diagnostic::do_not_recommend]
impl<T: Capture> DeviceData for [T] {}
#[diagnostic::do_not_recommend]
impl<T: Capture> DeviceData for Vec<T> {}

/// A pointer whose target can be reached without making a reference to it, where that matters.
#[diagnostic::on_unimplemented(
    message = "a field path from outside the loop cannot go through `*` on a `{Self}`",
    note = "bind what its `Deref` gives to a variable before the loop"
)]
pub trait Pointer {
    /// What it points to.
    type Target: ?Sized;

    /// The address of the target.
    ///
    /// # Safety
    ///
    /// `this` must point to a live value.
    unsafe fn target(this: *const Self) -> *const Self::Target;
}

macro_rules! pointers {
    ($($ty:ty, writable: $writable:literal, bare: $bare:literal, |$this:ident| $target:expr;)*) => {$(
        impl<T: ?Sized> Pointer for $ty {
            type Target = T;

            #[inline]
            unsafe fn target($this: *const Self) -> *const T {
                // SAFETY: the pointer is live. References and boxes have the layout of a raw pointer.
                unsafe { $target }
            }
        }

        // SAFETY: it is described as its target.
        unsafe impl<T: Capture + ?Sized> Capture for $ty {
            const BYTES: Bytes = Bytes::Headers;

            fn shape() -> Shape {
                T::shape()
            }

            #[inline]
            unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
                // SAFETY: the target of a live pointer is live.
                let collect = |leaves: &mut _| unsafe { T::collect(Self::target(this), leaves) };
                if $writable { collect(leaves) } else { leaves.read_only(collect) }
            }

            #[inline(always)]
            unsafe fn detach(this: *const Self, spot: Spot) -> *const Self {
                // SAFETY: the pointer is live, and a bare one has the layout of a raw pointer.
                unsafe { if $bare { spot.redirect::<_, T>(this, $writable) } else { spot.copy(this) } }
            }
        }

        impl<T: DeviceData + ?Sized> DeviceData for $ty {}
    )*};
}

pointers! {
    &T, writable: false, bare: true, |this| *this;
    &mut T, writable: true, bare: true, |this| *this.cast::<*const T>();
    Box<T>, writable: true, bare: true, |this| *this.cast::<*const T>();
    Rc<T>, writable: false, bare: false, |this| Rc::as_ptr(&*this);
    Arc<T>, writable: false, bare: false, |this| Arc::as_ptr(&*this);
    Ref<'_, T>, writable: false, bare: false, |this| Deref::deref(&*this);
    RwLockReadGuard<'_, T>, writable: false, bare: false, |this| Deref::deref(&*this);
    RefMut<'_, T>, writable: true, bare: false, |this| Deref::deref(&*this);
    MutexGuard<'_, T>, writable: true, bare: false, |this| Deref::deref(&*this);
    RwLockWriteGuard<'_, T>, writable: true, bare: false, |this| Deref::deref(&*this);
}

impl<T, F: FnOnce() -> T> Pointer for LazyLock<T, F> {
    type Target = T;

    unsafe fn target(this: *const Self) -> *const T {
        // SAFETY: the caller's promise.
        unsafe { LazyLock::force(&*this) }
    }
}

// SAFETY: it is described as its target.
unsafe impl<T: Capture, F: FnOnce() -> T> Capture for LazyLock<T, F> {
    fn shape() -> Shape {
        T::shape()
    }

    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the target of a live pointer is live.
        leaves.read_only(|leaves| unsafe { T::collect(Self::target(this), leaves) })
    }
}
