//! Values that the host works out for a kernel.

use crate::capture::{Capture, Leaf, Leaves, copy_frozen, known_ty, scalars};
use offload_kernels_gen::{
    ir::Fact,
    types::{Rank, Shape, Ty},
};
use std::{any::TypeId, ops::Deref, ptr, sync::Arc};

/// # Safety
///
/// `value` must point to a live value of the type `ty`.
unsafe fn with_bytes(ty: Ty, value: *const u8) -> Fact {
    let mut bytes = vec![0; ty.size()];
    // SAFETY: both sides have that many bytes.
    unsafe { copy_frozen(value, bytes.as_mut_ptr(), bytes.len()) };
    Fact::Constant(ty, bytes)
}

/// The value of a `const` or `static`. A slice becomes a fixed array.
pub fn constant<T: Capture + ?Sized>(value: &T) -> Fact {
    let mut leaves = Leaves::default();
    // SAFETY: the value is borrowed, and its one leaf holds what its shape says.
    unsafe {
        T::collect(value, &mut leaves);
        match (T::shape(), &leaves.0[..]) {
            (Shape::Value(ty), [Leaf::Value(at)]) => with_bytes(ty, *at),
            (Shape::Value(ty), [Leaf::Fixed(array)]) => with_bytes(ty, array.base),
            (Shape::Array { element, rank: Rank::Slice }, [Leaf::Array(array)]) => {
                with_bytes(Ty::Array(Arc::new(element), array.len()), array.base)
            }
            _ => refused(),
        }
    }
}

fn refused() -> Fact {
    Fact::Refused("is no `DeviceCopy` value; bind it to a variable before the loop".into())
}

/// A value such as `T::zero()`, whose type may have no bound of ours.
pub struct Evaluated<T>(Unbounded<T>);

/// What [`Evaluated`] falls back to.
pub struct Unbounded<T>(T);

impl<T> Evaluated<T> {
    /// Holds `value`.
    pub fn of(value: T) -> Self {
        Self(Unbounded(value))
    }
}

impl<T: Capture> Evaluated<T> {
    /// The value.
    pub fn fact(&self) -> Fact {
        constant(&self.0.0)
    }
}

impl<T> Deref for Evaluated<T> {
    type Target = Unbounded<T>;

    fn deref(&self) -> &Unbounded<T> {
        &self.0
    }
}

impl<T> Unbounded<T> {
    /// The value, if a kernel can hold its type.
    pub fn fact(&self) -> Fact {
        match known_ty::<T>() {
            // SAFETY: `T` is that very type.
            Some(ty) => unsafe { with_bytes(ty, ptr::from_ref(&self.0).cast()) },
            _ => refused(),
        }
    }
}

/// A value in the message of a panic, as a kernel shows it.
#[cold]
pub fn shown<T: ?Sized>(value: &T) -> String {
    // SAFETY: the value is borrowed.
    unsafe { shown_by_identity(typeid::of::<T>(), ptr::from_ref(value).cast()) }
}

/// # Safety
///
/// `at` must point to a live value of the type `id`.
unsafe fn shown_by_identity(id: TypeId, at: *const u8) -> String {
    macro_rules! show_each {
        ($($ty:ty),*) => {$(
            if id == typeid::of::<$ty>() {
                // SAFETY: the value has that very type, apart from a lifetime.
                return unsafe { &*at.cast::<$ty>() }.to_string();
            }
        )*};
    }
    macro_rules! show {
        ($($ty:ty)*) => { show_each!($($ty, &$ty, &mut $ty),*) };
    }
    scalars!(show);
    "..".into()
}
