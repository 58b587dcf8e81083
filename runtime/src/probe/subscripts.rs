//! Whether a subscript is built in, or a type's own `Index`. As for operators, the first step of a
//! chain of `Deref`s whose bounds hold gives the answer.

use offload_kernels_gen::{
    ir::{Describe, Fact},
    types::Ty,
};
use std::{marker::PhantomData, ops::Deref};

/// A type whose `Index` is marked.
pub trait MarkedIndex {
    /// The routine, and the type of the subscript.
    fn routine() -> (Describe, Ty);
}

/// A type whose `IndexMut` is marked.
pub trait MarkedIndexMut {
    /// The routine, and the type of the subscript.
    fn routine() -> (Describe, Ty);
}

macro_rules! pointers {
    ($marked:ident: $($ty:ty),*) => {$(
        impl<T: $marked + ?Sized> $marked for $ty {
            fn routine() -> (Describe, Ty) {
                T::routine()
            }
        }
    )*};
}

pointers!(MarkedIndex: &T, &mut T, Box<T>);
pointers!(MarkedIndexMut: &mut T, Box<T>);

/// Stands for the type of something that is subscripted.
pub struct Array<T: ?Sized, const STEP: u8 = 0>(PhantomData<fn(&T)>);

impl<T: ?Sized> Clone for Array<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Array<T> {}

impl<T: ?Sized> Array<T, 0> {
    /// A slot of a type that is still open.
    pub const NEW: Self = Self(PhantomData);

    /// Gives the slot the type of `array`.
    pub fn tie(self, array: &T) -> &T {
        array
    }
}

impl<T: MarkedIndex + MarkedIndexMut + ?Sized> Array<T, 0> {
    /// Both routines.
    pub fn fact(&self) -> Fact {
        let (read, subscript) = <T as MarkedIndex>::routine();
        Fact::Subscripts(read, subscript, Some(<T as MarkedIndexMut>::routine().0))
    }
}

impl<T: ?Sized> Deref for Array<T, 0> {
    type Target = Array<T, 1>;

    fn deref(&self) -> &Self::Target {
        &Array(PhantomData)
    }
}

impl<T: MarkedIndex + ?Sized> Array<T, 1> {
    /// The routine that reads.
    pub fn fact(&self) -> Fact {
        let (read, subscript) = T::routine();
        Fact::Subscripts(read, subscript, None)
    }
}

impl<T: ?Sized> Deref for Array<T, 1> {
    type Target = Plain;

    fn deref(&self) -> &Plain {
        &Plain
    }
}

/// The last step.
pub struct Plain;

impl Plain {
    /// A subscript that the linker accepts only on arrays.
    pub fn fact(&self) -> Fact {
        Fact::BuiltIn(None)
    }
}
