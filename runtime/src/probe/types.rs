//! The type of an expression, also where generic code has no bound that would tell it.

use super::Slot;
use crate::capture::{Captured, Concrete, Described, known_ty, steps, ty_or_opaque};
use offload_kernels_gen::{ir::Fact, types::Ty};
use std::{marker::PhantomData, sync::Arc};

impl<T> Slot<T> {
    /// The type of a value in a kernel.
    #[inline(never)]
    pub fn ty(self) -> Fact
    where
        T: Described,
    {
        Fact::Type(T::ty())
    }

    /// Asks for the type of a value that crosses to the host, with its layout there.
    pub fn captured<M>(self) -> Captured<T, M> {
        Captured::of()
    }

    /// Asks for the type of a struct or variant that the loop makes.
    pub fn made(self) -> TyOf<T> {
        TyOf::NEW
    }
}

impl<T> Slot<Vec<T>> {
    /// Asks for the type of a new vector's elements.
    pub fn element(self) -> TyOf<T> {
        TyOf::NEW
    }
}

#[cfg(feature = "ndarray")]
impl<T, D> Slot<ndarray::Array<T, D>> {
    /// The same for a new `ndarray`.
    pub fn element(self) -> TyOf<T> {
        TyOf::NEW
    }
}

/// Stands for a type, at one step of the chain.
pub struct TyOf<T, const STEP: u8 = 0>(PhantomData<fn() -> T>);

steps!(TyOf<T>: 0 1 2 3 4);

impl<T> TyOf<T> {
    pub(super) const NEW: Self = Self(PhantomData);
}

#[allow(missing_docs)]
impl<T: Described> TyOf<T, 0> {
    pub fn fact(&self) -> Fact {
        Fact::Type(T::ty())
    }

    pub fn ty(&self) -> Option<Ty> {
        Some(T::ty())
    }
}

impl<T> TyOf<Option<T>, 1> {
    /// The payload may be a slice, and then the linker leaves its type open.
    pub fn fact(&self) -> Fact {
        Fact::Type(Ty::Option(Arc::new(known_ty::<T>().unwrap_or_else(<()>::ty))))
    }
}

impl<T: Concrete> TyOf<T, 2> {
    /// A type that is not generic and not described, which the bound makes a build error.
    pub fn fact(&self) -> Fact
    where
        T: Described,
    {
        Fact::Type(T::ty())
    }
}

#[allow(missing_docs)]
impl<T, E> TyOf<Result<T, E>, 3> {
    pub fn fact(&self) -> Fact {
        Fact::Type(Ty::result(ty_or_opaque::<T>(), ty_or_opaque::<E>()))
    }

    pub fn ty(&self) -> Option<Ty> {
        Some(Ty::result(known_ty::<T>()?, known_ty::<E>()?))
    }
}

#[allow(missing_docs)]
impl<T> TyOf<T, 4> {
    pub fn fact(&self) -> Fact {
        Fact::Type(ty_or_opaque::<T>())
    }

    pub fn ty(&self) -> Option<Ty> {
        known_ty::<T>()
    }
}
