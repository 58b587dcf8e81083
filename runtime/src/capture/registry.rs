//! Types that are found by their identity, for generic code that has no bound of ours.

use super::Described;
use offload_kernels_gen::types::Ty;
use rustc_hash::FxHashMap;
use std::{
    any::{TypeId, type_name},
    sync::LazyLock,
};

/// Calls the macro `each` with every built-in scalar.
macro_rules! scalars {
    ($each:ident) => {
        $each!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64)
    };
}
pub(crate) use scalars;

/// A type that kernels can hold.
pub struct Registered {
    id: fn() -> TypeId,
    ty: fn() -> Ty,
}

impl Registered {
    /// The entry of `T`.
    pub const fn of<T: super::DeviceCopy>() -> Self {
        Self { id: TypeId::of::<T>, ty: super::value_ty::<T> }
    }

    /// The entry of a struct of another crate.
    pub const fn remote<T: super::Remote<M>, M>() -> Self {
        Self { id: TypeId::of::<T>, ty: T::ty }
    }
}

inventory::collect!(Registered);

/// Lets generic code find the type `$ty`.
#[doc(hidden)]
#[macro_export]
macro_rules! __offload_register {
    ($ty:ty) => {
        $crate::__private::inventory::submit!($crate::__private::Registered::of::<$ty>());
    };
}
pub use __offload_register as register;

static KNOWN: LazyLock<FxHashMap<TypeId, fn() -> Ty>> = LazyLock::new(|| {
    let mut known: FxHashMap<_, _> =
        inventory::iter::<Registered>.into_iter().map(|it| ((it.id)(), it.ty)).collect();
    macro_rules! inside_kernels {
        ($($ty:ty)*) => {$(known.insert(TypeId::of::<$ty>(), <$ty>::ty);)*};
    }
    macro_rules! with_options {
        ($($ty:ty)*) => {inside_kernels!($($ty Option<$ty>)*)};
    }
    macro_rules! of_floats {
        ($($ty:ty),*) => {$(known.insert(TypeId::of::<$ty>(), super::value_ty::<$ty>);)*};
    }
    scalars!(with_options);
    inside_kernels!(() std::cmp::Ordering std::convert::Infallible std::num::TryFromIntError);
    of_floats!(
        [f32; 2],
        [f32; 3],
        [f32; 4],
        (f32, f32),
        (f32, f32, f32),
        (usize, f32),
        (f32, usize)
    );
    of_floats!(
        [f64; 2],
        [f64; 3],
        [f64; 4],
        (f64, f64),
        (f64, f64, f64),
        (usize, f64),
        (f64, usize)
    );
    #[cfg(feature = "num-complex")]
    of_floats!(num_complex::Complex32, num_complex::Complex64);
    known
});

/// Whether [`known_ty`] knows `T`, and its layout on the host. For a float that is decided when the code is compiled.
#[inline(always)]
pub(crate) fn is_known<T: ?Sized>() -> bool {
    let id = typeid::of::<T>();
    id == TypeId::of::<f32>()
        || id == TypeId::of::<f64>()
        || KNOWN.contains_key(&id) && !type_name::<T>().starts_with("core::option::")
}

/// The type `T` in a kernel, if it is a built-in or derives `DeviceCopy`.
pub(crate) fn known_ty<T: ?Sized>() -> Option<Ty> {
    KNOWN.get(&typeid::of::<T>()).map(|ty| ty())
}

/// The same, or else what makes a loop that uses a `T` run as written.
pub fn ty_or_opaque<T: ?Sized>() -> Ty {
    known_ty::<T>().unwrap_or_else(|| Ty::opaque(type_name::<T>()))
}
