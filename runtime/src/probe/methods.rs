//! Proves that a method call is a built-in, or the routine whose sibling rustc has found.
//!
//! A sibling shows that a built-in or routine of the name exists, but a method that is not marked may
//! still come first. rustc tries `T`, `&T` and `&mut T` as the type of `self`, for each `T` that the
//! receiver derefs to. A *decoy* is a method of the same name at the last of these steps before the
//! built-in's own. If the call finds the decoy, no rival stands in between.

use super::{
    ByReference, ByValue, Derived, Probed, Receiver, Slot, callees::BuiltIn, never,
    operators::Number,
};
use std::{
    marker::PhantomData,
    ops::{self, Add, Deref, Mul, Range, RangeInclusive},
};

/// A type that has the built-in methods of `Owner`. Only rustc's own message can name the method.
#[diagnostic::on_unimplemented(
    label = "this method of `{Self}` is neither built in nor a routine",
    note = "put `#[offload(routine)]` on a method of your own, or on its `impl`",
    note = "describe a method of another crate with `offload::remote!`; the features `glam`, `nalgebra` and `half` of `offload-rs` have the usual ones"
)]
pub trait Is<Owner> {}

/// No type has this. A sibling that is bounded by it gives rustc these words where it finds no other.
#[diagnostic::on_unimplemented(
    message = "this method of `{Self}` is neither built in nor a routine",
    label = "a kernel cannot call it",
    note = "put `#[offload(routine)]` on a method of your own, or on its `impl`",
    note = "describe a method of another crate with `offload::remote!`; the features `glam`, `nalgebra` and `half` of `offload-rs` have the usual ones"
)]
pub trait MarkedAsRoutineOrDescribedByRemote {}

offload_macros::probe_traits!();

macro_rules! owners {
    ($($owner:ident: $([$($generics:tt)*] $ty:ty),+;)*) => {$($(
        impl<$($generics)*> Is<owner::$owner> for $ty {}
    )+)*};
}

owners! {
    Float: [] f32, [] f64;
    SignedInteger: [] i8, [] i16, [] i32, [] i64, [] i128, [] isize;
    UnsignedInteger: [] u8, [] u16, [] u32, [] u64, [] usize;
    Integer: [] i8, [] i16, [] i32, [] i64, [] i128, [] isize, [] u8, [] u16, [] u32, [] u64, [] u128, [] usize;
    Bool: [] bool;
    Option: [T] Option<T>;
    Result: [T, E] Result<T, E>;
    Ordering: [] std::cmp::Ordering;
    Range: [T] Range<T>, [T] RangeInclusive<T>, [T] ops::RangeFrom<T>, [T] ops::RangeTo<T>, [T] ops::RangeToInclusive<T>;
    RangeInclusive: [T] RangeInclusive<T>;
    Vec: [T] Vec<T>;
    FixedArray: [T, const N: usize] [T; N];
    Slice: [T] [T];
    ChunksExact: ['a, T] std::slice::ChunksExact<'a, T>;
    Peekable: [T: Iterator] std::iter::Peekable<T>;
    FloatTrait: [T: num_traits::Float] T;
    PrimInt: [T: num_traits::PrimInt] T;
    Ord: [T: Ord] T;
    PartialOrd: [T: PartialOrd] T;
    Iterator: [T: Iterator] T;
    ToPrimitive: [T: num_traits::ToPrimitive] T;
    Zero: [T: num_traits::Zero] T;
    One: [T: num_traits::One] T;
    AsPrimitive: [T: Copy + 'static] T;
    Signed: [T: num_traits::Signed] T;
    Any: [T: ?Sized] T;
}

#[cfg(feature = "num-complex")]
owners!(Complex: [T] num_complex::Complex<T>;);

#[cfg(feature = "ndarray")]
owners! {
    ArrayHeader: [S: ndarray::RawData, D] ndarray::ArrayBase<S, D>;
    MatrixHeader: [S: ndarray::RawData] ndarray::ArrayBase<S, ndarray::Ix2>;
    Array: [T, D] ndarray::ArrayRef<T, D>;
    Matrix: [T] ndarray::ArrayRef<T, ndarray::Ix2>;
    Factor: [T] ndarray::ArrayRef<T, ndarray::Ix1>, [T] ndarray::ArrayRef<T, ndarray::Ix2>;
}

/// What a decoy gives.
pub struct Decoy;

/// What a call of the method `Name` gives if it has found the decoy.
#[diagnostic::on_unimplemented(
    message = "this `{Name}` is neither the built-in method of that name nor a routine",
    label = "a method that is not marked comes first here",
    note = "put `#[offload(routine)]` on its `impl`, and on its trait if it has one"
)]
pub trait Unrivalled<Name> {}

#[diagnostic::do_not_recommend]
impl<Name> Unrivalled<Name> for Decoy {}

/// Builds only if the call that gives the argument has found the decoy.
pub fn unrivalled<Name, R: Unrivalled<Name>>(_: R) {}

/// Derefs to a receiver, so that there is a step before even its first.
pub struct Before<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Deref for Before<T> {
    type Target = T;

    fn deref(&self) -> &T {
        never()
    }
}

/// A receiver that has a decoy of every name, for the calls that need no proof.
pub struct Sure;

impl<R, T: ?Sized> Probed<R, BuiltIn<T, true>> {
    /// The receiver on which to look for the decoy.
    pub fn rival<X: ?Sized>(&self, _: Receiver<X>) -> Before<X> {
        never()
    }

    /// The receiver on which the built-in's trait must be in scope.
    pub fn witness<W>(&self, witness: W) -> W {
        witness
    }
}

/// The receiver `X` of a routine that takes `&T`. If both are one type, a trait's method that takes
/// `self` by value comes first.
pub struct Outranked<X: ?Sized, T: ?Sized, const STEP: u8 = 0>(PhantomData<fn(&X, &T)>);

crate::capture::steps!(Outranked<X: ?Sized, T: ?Sized>: 0 1 2 3);

impl<R, C, T: ?Sized> Probed<R, C, ByReference<T>> {
    /// The receiver on which to look for the decoy.
    pub fn rival<X: ?Sized>(&self, _: Receiver<X>) -> Outranked<X, T> {
        never()
    }
}

/// Has the methods of `num_traits` only where their traits are in scope. Elsewhere, a method of such
/// a name on a number is someone else's.
#[derive(Clone, Copy)]
pub struct MethodOfNumTraitsOrRoutine;

impl<T: Number> Receiver<T> {
    /// See [`MethodOfNumTraitsOrRoutine`].
    pub fn witness(self) -> MethodOfNumTraitsOrRoutine {
        never()
    }
}

macro_rules! witnessed {
    ($($name:path { $(type $output:ident;)? $(fn $method:ident($($parameters:tt)*) -> $result:ty;)* })*) => {$(
        impl $name for MethodOfNumTraitsOrRoutine {
            $(type $output = Self;)?
            $(fn $method($($parameters)*) -> $result {
                never()
            })*
        }
    )*};
}

witnessed! {
    Add { type Output; fn add(self, _: Self) -> Self; }
    Mul { type Output; fn mul(self, _: Self) -> Self; }
    num_traits::Zero { fn zero() -> Self; fn is_zero(&self) -> bool; }
    num_traits::One { fn one() -> Self; }
    PartialEq { fn eq(&self, _: &Self) -> bool; }
    num_traits::ToPrimitive { fn to_i64(&self) -> Option<i64>; fn to_u64(&self) -> Option<u64>; }
    num_traits::AsPrimitive<f32> { fn as_(self) -> f32; }
}

/// A routine that takes `self` as `S` says, called on an `R` that leads to a `T`.
pub struct Rivals<R: ?Sized, T: ?Sized, S, const STEP: u8 = 0>(PhantomData<fn(&R, &T, S)>);

crate::capture::steps!(Rivals<R: ?Sized, T: ?Sized, S>: 0 1 2 3);

impl<Result, C, S> Slot<Probed<Result, C, S>> {
    /// Asks where a method could stand that comes before this routine.
    pub fn rivals<R: ?Sized, T: ?Sized>(self, _: Receiver<R>, _: Receiver<T>) -> Rivals<R, T, S> {
        never()
    }
}

/// Each gives the type of `self` that such a method would have.
#[allow(missing_docs)]
mod first_rival {
    use super::*;

    impl<T> Rivals<T, T, ByReference<T>, 0> {
        pub fn first(&self) -> T {
            never()
        }
    }

    /// A routine of `T` itself. With one impl of `first` for each way to take `self`, an unmarked method
    /// would get a second error.
    pub trait Of<T: ?Sized> {}

    impl<T: ?Sized> Of<T> for ByReference<T> {}
    impl<T: ?Sized> Of<T> for ByValue<T> {}

    impl<R: ?Sized, T: ?Sized, S: Of<T>> Rivals<R, T, S, 1> {
        pub fn first(&self) -> Sure {
            Sure
        }
    }

    /// The routine belongs to what `T` derefs to.
    impl<R: ?Sized, T: Derived + Deref, S> Rivals<R, T, S, 2> {
        pub fn first(&self) -> &T {
            never()
        }
    }

    impl<R: ?Sized, T: ?Sized, S> Rivals<R, T, S, 3> {
        pub fn first(&self) -> Sure {
            Sure
        }
    }
}

/// The traits that a typed copy and its facts have in scope.
#[allow(missing_docs)]
pub(crate) mod probes {
    pub use super::siblings::*;
    use super::{Probed, Receiver, Sure, never};
    pub use crate::probe::{
        bases::UnmarkedIndex as _, receivers::OffloadReceiver as _, remote::steps::*,
    };

    /// What needs no proof: a routine, or a number of a generic type.
    pub trait OffloadSure {
        fn rival<X: ?Sized>(&self, _: Receiver<X>) -> Sure {
            Sure
        }

        fn witness<W>(&self, _: W) -> Sure {
            Sure
        }
    }

    impl<R, C, S> OffloadSure for Probed<R, C, S> {}

    pub trait OffloadGeneric: Sized {
        fn witness(self) -> Sure {
            Sure
        }
    }

    impl<T: ?Sized> OffloadGeneric for Receiver<T> {}

    pub trait OffloadValue: Sized {
        fn __offload_value() -> Self {
            never()
        }
    }

    impl<T> OffloadValue for T {}
}
