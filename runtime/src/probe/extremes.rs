//! Asks whether an element of an `atomic` array has an atomic `min` and `max`.

use super::never;
use std::{marker::PhantomData, ops::Deref};

/// An element whose `min` or `max` a loop takes atomically.
pub struct Compared<T>(PhantomData<T>);

/// The same, if it is no float of the crate `half`.
pub struct NoHalf<T>(PhantomData<T>);

/// Starts the question.
pub fn compared<T>(_: T) -> Compared<T> {
    never()
}

/// A float of the crate `half`.
pub trait Half {}

#[cfg(feature = "half")]
impl Half for half::f16 {}
#[cfg(feature = "half")]
impl Half for half::bf16 {}

/// No type has this.
#[diagnostic::on_unimplemented(
    message = "under `atomic`, a `{Self}` takes only `+=` and `-=`",
    label = "it has no atomic `min` or `max`",
    note = "keep the extremes in an array of `f32`, and convert them in a later loop"
)]
pub trait AtomicExtremes {}

impl<T: Half> Compared<T> {
    /// The bound makes it a build error, and the result keeps that the only one.
    pub fn number(&self) -> u8
    where
        T: AtomicExtremes,
    {
        never()
    }
}

impl<T> Deref for Compared<T> {
    type Target = NoHalf<T>;

    fn deref(&self) -> &NoHalf<T> {
        never()
    }
}

impl<T> NoHalf<T> {
    /// The element.
    pub fn number(&self) -> T {
        never()
    }
}
