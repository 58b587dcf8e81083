//! The step of the search for a stand-in at which a type is found to have none.
//!
//! Each bound here fails, and is a public trait, so that rustc's error names only what users know.

use super::{
    DeviceCopy, DeviceData,
    stand_ins::{Captured, Concrete, HostOnly, StandIn},
    value_ty,
};
use offload_kernels_gen::types::Ty;
use std::{marker::PhantomData, ops::Deref};

/// A type that no earlier step has taken.
pub struct Unusable<T: ?Sized, M = ()>(PhantomData<fn(&T, M)>);

impl<T: ?Sized, M> Deref for Captured<T, M, 4> {
    type Target = Unusable<T, M>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &Unusable(PhantomData)
    }
}

impl<T: ?Sized, M> Deref for Unusable<T, M> {
    type Target = Captured<T, M, 5>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &Captured(PhantomData)
    }
}

impl<T: ?Sized> Unusable<T> {
    /// As a field of a value.
    pub fn value(&self) -> Ty
    where
        T: DeviceCopy,
    {
        value_ty::<T>()
    }

    /// In a clause.
    pub fn clause(&self) -> StandIn<T, HostOnly<T>>
    where
        T: DeviceData,
    {
        StandIn(PhantomData)
    }
}

impl<T: Concrete + ?Sized> Unusable<T> {
    /// In a loop, if no instance could make it fit a kernel.
    pub fn capture(&self) -> StandIn<T, HostOnly<T>>
    where
        T: DeviceData,
    {
        StandIn(PhantomData)
    }
}
