//! Captures whose type has no impl of [`Capture`] where the loop stands.
//!
//! Generic code need not bound its types by ours. Its `&[T]` is then handed over as a
//! `&[Unknown<T>]`, which has the same layout, and looks `T` up at the first launch.

use super::{
    Capture, Collector, DeviceCopy, Leaves, Remote,
    closures::Offered,
    registry::{Alone, Unknown},
    remote::HoldsRemote,
    texts::{LeftText, Text},
    value_ty,
};
use offload_kernels_gen::{
    ir::{Impl, Impls},
    types::{Shape, Ty},
};
use std::{
    any::type_name, marker::PhantomData, mem::transmute_copy, panic::RefUnwindSafe, rc::Rc,
    sync::Arc,
};

/// Links the steps of a type with a last parameter `const STEP: u8` by `Deref`. Of the methods of one
/// name, rustc then takes that of the first step whose bounds hold.
macro_rules! steps {
    ($name:ident<$($parameter:ident $(: ?$sized:ident)?),+>: $last:literal) => {};
    ($name:ident<$($parameter:ident $(: ?$sized:ident)?),+>: $from:literal $to:literal $($rest:literal)*) => {
        impl<$($parameter $(: ?$sized)?),+> std::ops::Deref for $name<$($parameter,)+ $from> {
            type Target = $name<$($parameter,)+ $to>;

            #[inline(always)]
            fn deref(&self) -> &Self::Target {
                &$name(std::marker::PhantomData)
            }
        }

        $crate::capture::steps!($name<$($parameter $(: ?$sized)?),+>: $to $($rest)*);
    };
}
pub(crate) use steps;

/// A type that holds no generic parameter. Nearly all types have this auto trait, and no generic
/// code asks for it.
pub trait Concrete: RefUnwindSafe {}

impl<T: RefUnwindSafe + ?Sized> Concrete for T {}

/// A field that no kernel can hold.
#[repr(transparent)]
pub struct HostOnly<T: ?Sized>(T);

// SAFETY: it is opaque, and has no bytes.
unsafe impl<T: ?Sized> Capture for HostOnly<T> {
    fn shape() -> Shape {
        Shape::Value(Ty::opaque(type_name::<T>()))
    }

    #[inline]
    unsafe fn collect(_: *const Self, leaves: &mut impl Collector) {
        // SAFETY: it is a reference.
        unsafe { leaves.value(&()) }
    }
}

/// An `X` that a kernel writes, so that anything but a plain value is opaque.
#[repr(transparent)]
pub struct Written<X>(X);

// SAFETY: it is described as an `X`, or as having no bytes.
unsafe impl<X: Capture> Capture for Written<X> {
    fn shape() -> Shape {
        if X::VALUE { X::shape() } else { HostOnly::<X>::shape() }
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the caller's promise.
        unsafe { if X::VALUE { X::collect(this.cast(), leaves) } else { leaves.value(&()) } }
    }
}

impl<T, X: Capture> StandIn<T, X> {
    /// The same for a value that a kernel leaves for the host.
    pub fn written(self) -> StandIn<T, Written<X>> {
        StandIn(PhantomData)
    }

    /// The type of one that is pushed to a vector.
    pub fn element(self) -> offload_kernels_gen::ir::Fact {
        offload_kernels_gen::ir::Fact::Type(match X::shape() {
            Shape::Value(ty) if X::VALUE => ty,
            _ => Ty::opaque(type_name::<T>()),
        })
    }
}

/// A generic `DeviceData` type, with a stand-in for each field.
///
/// # Safety
///
/// As for [`Capture`].
pub unsafe trait Parts {
    /// As [`Capture::shape`].
    fn shape() -> Shape;

    /// As [`Capture::collect`].
    ///
    /// # Safety
    ///
    /// `this` must point to a live value.
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector);
}

/// A `T` that is taken apart by [`Parts`].
#[repr(transparent)]
pub struct InParts<T>(T);

// SAFETY: the promise of `Parts`.
unsafe impl<T: Parts> Capture for InParts<T> {
    fn shape() -> Shape {
        T::shape()
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the caller's promise.
        unsafe { T::collect(this.cast(), leaves) }
    }
}

/// A type with values of unknown types inside, at one of four depths: behind a pointer, in an array,
/// in a table of arrays, or in a struct.
///
/// # Safety
///
/// `As` must have its layout.
pub unsafe trait Open<const DEPTH: u8> {
    /// The same with stand-ins.
    type As: Capture + ?Sized;
}

macro_rules! open {
    ($depth:literal: $([$($generics:tt)*] $ty:ty => $stand_in:ty;)*) => {$(
        // SAFETY: both are one container, of types that have one layout.
        unsafe impl<$($generics)*> Open<$depth> for $ty {
            type As = $stand_in;
        }
    )*};
    (pointers at $($depth:literal)*) => {$(
        open! { $depth:
            ['a, T: Open<$depth, As: 'a> + ?Sized] &'a T => &'a T::As;
            ['a, T: Open<$depth, As: 'a> + ?Sized] &'a mut T => &'a mut T::As;
            [T: Open<$depth> + ?Sized] Box<T> => Box<T::As>;
            [T: Open<$depth> + ?Sized] Rc<T> => Rc<T::As>;
            [T: Open<$depth> + ?Sized] Arc<T> => Arc<T::As>;
            [T: Open<$depth, As: Sized>] Option<T> => Option<T::As>;
        }
    )*};
}

open! { 0:
    ['a, T] &'a T => &'a Alone<T>;
    ['a, T] &'a mut T => &'a mut Alone<T>;
    [T] Option<T> => Option<Unknown<T>>;
}

open! { 1:
    [T] [T] => [Unknown<T>];
    [T] Vec<T> => Vec<Unknown<T>>;
    [T, const N: usize] [T; N] => [Unknown<T>; N];
}

#[cfg(feature = "ndarray")]
open! { 1:
    [T, D: ndarray::Dimension] ndarray::ArrayRef<T, D> => ndarray::ArrayRef<Unknown<T>, D>;
    [T, S: ndarray::Data<Elem = T>, D: ndarray::Dimension] ndarray::ArrayBase<S, D, T> => InParts<Self>;
}

open! { 2:
    [T: Open<1, As: Sized>] [T] => [T::As];
    [T: Open<1, As: Sized>] Vec<T> => Vec<T::As>;
    [T: Open<1, As: Sized>, const N: usize] [T; N] => [T::As; N];
}

open! { 3:
    [T: Open<3, As: Sized>] [T] => [T::As];
    [T: Open<3, As: Sized>] Vec<T> => Vec<T::As>;
}

open!(pointers at 1 2 3);

/// A trait object whose trait is a routine, or a pointer to one.
pub trait Object {
    /// A type that has a sibling for each of the trait's methods, and derefs to `Next`.
    type Methods<Next>;

    /// The value behind it.
    fn behind(&self) -> Behind;
}

macro_rules! objects {
    ($($ty:ty),*) => {$(
        impl<T: Object + ?Sized> Object for $ty {
            type Methods<Next> = T::Methods<Next>;

            fn behind(&self) -> Behind {
                T::behind(self)
            }
        }
    )*};
}

objects!(&T, &mut T, Box<T>, Rc<T>, Arc<T>);

/// The value behind a trait object, with its type erased.
pub struct Behind {
    value: *const u8,
    shape: fn() -> Shape,
    collect: unsafe fn(*const u8, &mut Leaves),
}

impl Behind {
    /// One that no kernel can hold.
    pub fn opaque<T: ?Sized>(_: &T) -> Self {
        // SAFETY: an opaque value is never read.
        let collect = |_, leaves: &mut Leaves| unsafe { leaves.value(&()) };
        Self { value: std::ptr::null(), shape: HostOnly::<T>::shape, collect }
    }
}

/// Stands in for a pointer to a trait object.
#[repr(transparent)]
pub struct Dynamic<T: ?Sized>(T);

// SAFETY: `shape_at` and `collect` are those of the value behind it. It is only ever a whole capture.
unsafe impl<T: Object + ?Sized> Capture for Dynamic<T> {
    fn shape() -> Shape {
        HostOnly::<T>::shape()
    }

    unsafe fn shape_at(this: *const Self) -> fn() -> Shape {
        // SAFETY: the caller's promise.
        unsafe { (*this).0.behind().shape }
    }

    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        let mut own = Leaves::default();
        // SAFETY: the object is live, and so is what its leaves point to.
        unsafe {
            let Behind { value, collect, .. } = (*this).0.behind();
            collect(value, &mut own);
            own.replay(leaves);
        }
    }
}

/// The type `T` of a capture or a field, at one step of the search for its stand-in.
///
/// The step that is taken settles `M`, which only for a remote struct is more than `()`.
pub struct Captured<T: ?Sized, M = (), const STEP: u8 = 0>(pub(super) PhantomData<fn(&T, M)>);

// Between these two runs stands `Unusable`.
steps!(Captured<T: ?Sized, M>: 0 1 2 3 4);
steps!(Captured<T: ?Sized, M>: 5 6 7 8);

impl<T: ?Sized> Captured<T> {
    /// The first step.
    #[inline(always)]
    pub fn of<M>() -> Captured<T, M> {
        Captured(PhantomData)
    }

    /// The same, for the type of `place`.
    #[inline(always)]
    pub fn at<M>(_place: *const T) -> Captured<T, M> {
        Self::of()
    }
}

macro_rules! found {
    ($($step:literal $marker:ty: [$($bounds:tt)*] $($method:ident)+ => $stand_in:ty;)*) => {$(
        #[allow(missing_docs)]
        impl<$($bounds)*> Captured<T, $marker, $step> {$(
            #[inline(always)]
            pub fn $method(&self) -> StandIn<T, $stand_in> {
                StandIn(PhantomData)
            }
        )+}
    )*};
}

found! {
    0 (): [T: Capture + ?Sized] capture field clause chosen => T;
    0 (): [T: ?Sized] host_only => HostOnly<T>;
    0 (): [T: ?Sized] closure => Offered<T>;
    1 M: [T: HoldsRemote<M> + ?Sized, M] capture field clause chosen => T::As;
    2 (): [T: Object + ?Sized] capture => Dynamic<T>;
    2 (): [T: Text] chosen => LeftText;
    3 (): [T: Open<3> + ?Sized] capture field => T::As;
    4 (): [T: Concrete + ?Sized] field => HostOnly<T>;
    5 (): [T: Open<2> + ?Sized] capture field => T::As;
    6 (): [T: Open<1> + ?Sized] capture field => T::As;
    7 (): [T: Open<0> + ?Sized] capture field => T::As;
    8 (): [T] capture field => Alone<T>;
    8 (): [T] chosen => Unknown<T>;
}

impl<T: DeviceCopy> Captured<T> {
    /// The type of a field of a value.
    pub fn value(&self) -> Ty {
        value_ty::<T>()
    }
}

impl<T: Remote<M>, M> Captured<T, M, 1> {
    /// The same for a remote struct.
    pub fn value(&self) -> Ty {
        T::ty()
    }
}

/// Says that a `T` is handed over as an `X`.
pub struct StandIn<T: ?Sized, X: ?Sized>(pub(super) PhantomData<fn(&T, &X)>);

impl<T: ?Sized, X: ?Sized> Clone for StandIn<T, X> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized, X: ?Sized> Copy for StandIn<T, X> {}

impl<T: ?Sized, X: ?Sized> StandIn<T, X> {
    /// The same place, as an `X`.
    #[inline(always)]
    pub fn cast(self, place: *const T) -> *const X {
        // SAFETY: both types have one layout, so pointers to them have too.
        unsafe { transmute_copy(&place) }
    }

    /// The same place, as a `T` again.
    #[inline(always)]
    pub fn back(self, place: *mut X) -> *mut T {
        // SAFETY: as for `cast`.
        unsafe { transmute_copy(&place) }
    }

    /// The same for a reference.
    pub fn view(self, value: &T) -> &X {
        // SAFETY: both types have one layout.
        unsafe { &*self.cast(value) }
    }
}

impl<T: ?Sized, X: Capture + ?Sized> StandIn<T, X> {
    /// The shape of an `X`.
    pub fn shape(self) -> Shape {
        X::shape()
    }

    /// Adds the leaves of a place.
    ///
    /// # Safety
    ///
    /// The place must be live.
    #[inline(always)]
    pub unsafe fn collect(self, place: *const T, leaves: &mut impl Collector) {
        // SAFETY: the caller's promise.
        unsafe { X::collect(self.cast(place), leaves) }
    }

    /// `value` as what is behind a trait object, whose methods `F` lists.
    pub fn behind<F: Fn() -> Vec<Impl>>(self, value: &T, _: F) -> Behind
    where
        X: Sized,
    {
        let shape = || {
            let methods = Impls(|| crate::capture::conjure::<F>()());
            let methods = Shape::Value(Ty::marker("", type_name::<T>(), methods));
            Shape::Struct(vec![("object", X::shape()), (Shape::OBJECT, methods)])
        };
        // SAFETY: it is called with `value`, while that is live.
        let collect = |value: *const u8, leaves: &mut Leaves| unsafe {
            X::collect(value.cast(), leaves);
            leaves.value(&());
        };
        Behind { value: self.cast(value).cast(), shape, collect }
    }
}
