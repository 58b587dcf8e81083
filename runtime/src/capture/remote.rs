//! Structs of other crates, which `remote!` describes.
//!
//! `M` is a marker that belongs to the describing crate, which the orphan rule asks for. rustc infers
//! it, as a type has only one description.

use super::{Bytes, Capture, Collector, holds, record_ty};
use offload_kernels_gen::{
    ir::Impl,
    types::{Layout, Shape, Ty},
};
use std::{
    any::{TypeId, type_name},
    marker::PhantomData,
    rc::Rc,
    sync::Arc,
};

/// A struct that `remote!` has described.
///
/// # Safety
///
/// `ty` must have its layout.
pub unsafe trait Remote<M>: Copy + 'static {
    /// Its description.
    fn ty() -> Ty;
}

/// The struct `T`, whose own fields are private.
///
/// # Safety
///
/// It must hold `fields` where C would put them, and nothing else.
pub unsafe fn record_like_c<T>(
    name: &'static str,
    fields: Vec<(&'static str, Ty)>,
    impls: fn() -> Vec<Impl>,
) -> Ty {
    let Layout { size, align, offsets } = Layout::of_c(fields.iter().map(|(_, ty)| ty));
    let fits = size.next_multiple_of(align_of::<T>()) == size_of::<T>() && align <= align_of::<T>();
    assert!(
        fits || fields.iter().any(|(_, ty)| ty.opaque_part().is_some()),
        "offload: the fields that `remote!` gives `{}` do not fill its {} bytes; correct them",
        type_name::<T>(),
        size_of::<T>(),
    );
    record_ty::<T>(name, fields, offsets, impls)
}

/// The type of a fixed array of `element`s.
pub fn array_ty<T, const N: usize>(_: PhantomData<[T; N]>, element: Ty) -> Ty {
    Ty::Array(Arc::new(element), N)
}

/// Stands in for a remote struct.
#[repr(transparent)]
pub struct Foreign<T, M>(T, PhantomData<fn(M)>);

// SAFETY: the promise of `Remote`, and the one leaf is its address.
unsafe impl<T: Remote<M>, M> Capture for Foreign<T, M> {
    const VALUE: bool = true;
    holds!(Bytes::Values);

    fn shape() -> Shape {
        Shape::Value(T::ty())
    }

    #[inline]
    fn element() -> Option<TypeId> {
        Some(TypeId::of::<T>())
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the caller's promise.
        unsafe { leaves.value(this) }
    }
}

/// A remote struct, or an array of such or a pointer to one. `Path` leads from the outside to its marker.
///
/// # Safety
///
/// `As` must have its layout.
pub unsafe trait HoldsRemote<Path> {
    /// The same with a stand-in.
    type As: Capture + ?Sized;
}

/// Ends a path.
pub struct Itself<M>(M);

macro_rules! holders {
    ($([$($generics:tt)*] $path:ty, $ty:ty => $stand_in:ty;)*) => {$(
        // SAFETY: both are one container, of types that have one layout.
        unsafe impl<$($generics)*, M> HoldsRemote<$path> for $ty {
            type As = $stand_in;
        }
    )*};
}

holders! {
    [T: Remote<M>] Itself<M>, T => Foreign<T, M>;
    ['a, T: HoldsRemote<M, As: 'a> + ?Sized] (M,), &'a T => &'a T::As;
    ['a, T: HoldsRemote<M, As: 'a> + ?Sized] (M,), &'a mut T => &'a mut T::As;
    [T: HoldsRemote<M> + ?Sized] (M,), Box<T> => Box<T::As>;
    [T: HoldsRemote<M> + ?Sized] (M,), Rc<T> => Rc<T::As>;
    [T: HoldsRemote<M> + ?Sized] (M,), Arc<T> => Arc<T::As>;
    [T: HoldsRemote<M, As: Sized>] (M,), Option<T> => Option<T::As>;
    [T: HoldsRemote<M, As: Sized>] (M,), [T] => [T::As];
    [T: HoldsRemote<M, As: Sized>] (M,), Vec<T> => Vec<T::As>;
    [T: HoldsRemote<M, As: Sized>, const N: usize] (M,), [T; N] => [T::As; N];
}
