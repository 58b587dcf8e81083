//! The receiver of a method, and what it leads to.

use super::{Written, never};
use crate::capture::{Object, Open, Pointer};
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

    /// The same, giving the slot.
    pub fn tied(self, _: &T) -> Self {
        self
    }
}

impl<P: Pointer> Receiver<P> {
    /// What a pointer leads to.
    pub fn peeled(self) -> Receiver<P::Target> {
        Receiver::NEW
    }
}

impl<T: Open<1> + ?Sized> Receiver<T> {
    /// It is an array, whatever its elements are, so that a loop can borrow it mutably.
    pub fn written(self) {}
}

impl<T: Object + ?Sized> Receiver<T> {
    /// What has the siblings of a trait object's methods.
    pub fn subject<'a>(self) -> &'a mut T::Methods<()> {
        never()
    }
}

/// What [`Receiver`] does where no inherent method applies.
pub trait OffloadReceiver<T: ?Sized>: Sized {
    /// It is no pointer.
    fn peeled(self) -> Self {
        self
    }

    /// Builds only for a struct of arrays.
    fn written(self)
    where
        T: Written,
    {
    }

    /// A place of its type.
    fn subject<'a>(self) -> &'a mut T {
        never()
    }
}

impl<T: ?Sized> OffloadReceiver<T> for Receiver<T> {}
