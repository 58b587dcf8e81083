//! How the built-in types answer the probe of a method.

use super::never;
use crate::capture::Pointer;
use std::marker::PhantomData;

/// Stands for the receiver of a method, which is never moved.
pub struct Receiver<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Receiver<T> {}

impl<T: ?Sized> Receiver<T> {
    /// A slot of a type that is still open.
    pub const NEW: Self = Self(PhantomData);

    /// Gives the slot the type of `receiver`.
    pub fn tie(self, receiver: &T) -> &T {
        receiver
    }
}

impl<P: Pointer> Receiver<P> {
    /// What a pointer leads to.
    pub fn peeled(self) -> Receiver<P::Target> {
        never()
    }
}

impl<T> Receiver<[T]> {
    /// A value with a slice's methods.
    pub fn value(self) -> Vec<T> {
        never()
    }
}

#[cfg(feature = "ndarray")]
impl<T, D> Receiver<ndarray::ArrayRef<T, D>> {
    /// A value with an array's methods.
    pub fn value(self) -> Vec<T> {
        never()
    }
}

/// The traits that a typed copy has in scope.
#[allow(missing_docs)]
pub mod probes {
    use super::{Receiver, never};
    use crate::probe::{BuiltIn, Probed, built_in};

    offload_macros::probe_traits!();

    pub trait OffloadUnpeeled: Sized {
        fn peeled(self) -> Self {
            self
        }
    }

    impl<T: ?Sized> OffloadUnpeeled for Receiver<T> {}

    pub trait OffloadReceiver<T>: Sized {
        fn value(self) -> T {
            never()
        }
    }

    impl<T> OffloadReceiver<T> for Receiver<T> {}

    pub trait OffloadValue: Sized {
        fn __offload_value() -> Self {
            never()
        }
    }

    impl<T> OffloadValue for T {}

    macro_rules! answers {
        ($probes:ident for $($ty:ty)*) => {$(impl $probes for $ty {})*};
    }

    answers!(InherentFloat for f32 f64);
    answers!(InherentInteger for i8 i16 i32 i64 isize u8 u16 u32 u64 usize);
    answers!(InherentBool for bool);
    #[cfg(feature = "num-complex")]
    impl<T> InherentComplex for num_complex::Complex<T> {}
    #[cfg(feature = "num-complex")]
    impl<T> ComplexConstructor for num_complex::Complex<T> {}
    impl<T> InherentOption for Option<T> {}
    impl<T, E> InherentOption for Result<T, E> {}
    impl<T> InherentRange for std::ops::Range<T> {}
    impl<T> InherentRange for std::ops::RangeInclusive<T> {}
    answers!(InherentOrdering for std::cmp::Ordering);
    impl<T> InherentSequence for Vec<T> {}
    impl<T, const N: usize> InherentSequence for [T; N] {}
    #[cfg(feature = "ndarray")]
    impl<S: ndarray::RawData, D> InherentSequence for ndarray::ArrayBase<S, D> {}
    #[cfg(feature = "ndarray")]
    impl<T, D, S> InherentSequence for crate::Field<T, D, S> {}
    impl<T: num_traits::Float> GenericFloat for T {}
    impl<T: num_traits::PrimInt> GenericInteger for T {}
    impl<T: num_traits::Signed> GenericSigned for T {}
    impl<T: Ord> GenericOrdered for T {}
    impl<T: Iterator> GenericIterator for T {}
    impl<T> GenericConversion for T {}
}
