//! What stands before a subscript or a field, after `*`, or as a variant's enum.

use super::{Derived, Operator, Receiver, Slot, op};
use crate::capture::{DeviceCopy, steps, value_ty, with_specimen};
use offload_kernels_gen::{
    ir::{Describe, Fact},
    types::Ty,
};
use std::{any::type_name, marker::PhantomData, ops::Index};

/// A type whose `Index` is marked.
pub trait MarkedIndex {
    /// Whether the copy for all cores runs it through raw pointers.
    const IS_RAW: bool;

    /// The routine, and the type of the subscript.
    fn routine() -> (Describe, Ty);
}

/// A type whose `IndexMut` is marked.
pub trait MarkedIndexMut {
    /// The routine, and the type of the subscript.
    fn routine() -> (Describe, Ty);
}

/// Stands for the type of a place, at one step of the chain.
pub struct Base<T: ?Sized, const STEP: u8 = 0>(PhantomData<fn(&T)>);

steps!(Base<T: ?Sized>: 0 1 2 3);

impl<T: ?Sized> Receiver<T> {
    /// Asks about it as the base of a place.
    pub fn base(self) -> Base<T> {
        Base(PhantomData)
    }

    /// Asks about it as an enum.
    pub fn variants(self) -> Base<T> {
        Base(PhantomData)
    }
}

impl<T> Slot<T> {
    /// The same type.
    pub fn receiver(self) -> Receiver<T> {
        Receiver::NEW
    }
}

impl<T: MarkedIndex + MarkedIndexMut + ?Sized> Base<T, 0> {
    /// Both routines.
    pub fn subscripted(&self) -> Fact {
        let (read, subscript) = <T as MarkedIndex>::routine();
        let write = Some(<T as MarkedIndexMut>::routine().0);
        Fact::Subscripts { read, subscript, write, is_raw: T::IS_RAW }
    }
}

impl<T: MarkedIndex + ?Sized> Base<T, 1> {
    /// The routine that reads.
    pub fn subscripted(&self) -> Fact {
        let (read, subscript) = T::routine();
        Fact::Subscripts { read, subscript, write: None, is_raw: T::IS_RAW }
    }
}

/// A type of the user's with an `Index` that is not marked. Which one does not matter.
pub trait UnmarkedIndex<I> {
    /// Why it cannot be subscripted.
    fn subscripted(&self) -> Fact {
        Fact::Refused(
            "a kernel cannot follow this type's `Index`; mark that impl `#[offload(routine)]`"
                .into(),
        )
    }
}

impl<T: Derived + Index<I> + ?Sized, I> UnmarkedIndex<I> for Base<T, 2> {}

impl<T: Derived + ?Sized> Base<T, 2> {
    /// A `*` on a type of the user's, which the bound makes a build error unless it is marked.
    pub fn dereferenced(&self) -> Fact
    where
        T: Operator<op::Deref, ()>,
    {
        Fact::Named(type_name::<T>())
    }
}

#[allow(missing_docs)]
impl<T: ?Sized> Base<T, 3> {
    pub fn named(&self) -> Fact {
        Fact::Named(type_name::<T>())
    }

    pub fn subscripted(&self) -> Fact {
        self.named()
    }

    pub fn dereferenced(&self) -> Fact {
        self.named()
    }

    /// No value of the type can be made to try `is_variant` on.
    pub fn which(&self, _is_variant: impl Fn(&T) -> bool) -> Fact {
        Fact::Refused("may have been renamed; write its enum's name before it".into())
    }
}

impl<T> Base<Option<T>, 0> {
    /// The name of the variant that `is_variant` accepts.
    pub fn which(&self, is_variant: impl Fn(&Option<()>) -> bool) -> Fact {
        Fact::Named(if is_variant(&None) { "None" } else { "Some" })
    }
}

impl<T, E> Base<Result<T, E>, 0> {
    /// The name of the variant that `is_variant` accepts.
    pub fn which(&self, is_variant: impl Fn(&Result<(), ()>) -> bool) -> Fact {
        Fact::Named(if is_variant(&Ok(())) { "Ok" } else { "Err" })
    }
}

impl<T: DeviceCopy> Base<T, 1> {
    /// The name of the variant that `is_variant` accepts, or that of the struct.
    pub fn which(&self, is_variant: impl Fn(&T) -> bool) -> Fact {
        let Ty::Enum(of) = value_ty::<T>() else { return Fact::Named(short_name::<T>()) };
        // SAFETY: the bytes are those of a variant of this very enum.
        let is_it = |at: &usize| unsafe {
            with_specimen(|bytes| of.write_specimen(*at, bytes), &is_variant)
        };
        Fact::Named((0..of.variants.len()).find(is_it).map_or("", |at| of.variants[at].name))
    }
}

/// A struct that is not `DeviceCopy`, or not known to be.
pub trait Struct {}

impl<T: Struct + ?Sized> Base<T, 2> {
    /// The name of the struct.
    pub fn which(&self, _: impl Fn(&T) -> bool) -> Fact {
        Fact::Named(short_name::<T>())
    }
}

#[cfg(feature = "num-complex")]
impl<T> Struct for num_complex::Complex<T> {}

/// The name of `T` without its path and its arguments.
pub(super) fn short_name<T: ?Sized>() -> &'static str {
    let path = type_name::<T>().split('<').next().unwrap_or_default();
    path.rsplit("::").next().unwrap_or_default()
}
