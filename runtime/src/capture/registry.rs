//! Types that are found by their identity, for generic code that has no bound of ours.

use super::{Bytes, Capture, Collector, Described, Leaves, holds, stand_ins::HostOnly};
use offload_kernels_gen::types::{Shape, Ty};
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

/// A value whose type is looked up.
#[repr(transparent)]
pub struct Unknown<T>(T);

// SAFETY: the registry describes `T` truly. Any other type is opaque, and has no bytes.
unsafe impl<T> Capture for Unknown<T> {
    const VALUE: bool = true;
    holds!(Bytes::Values);

    fn shape() -> Shape {
        if is_known::<T>() { Shape::Value(ty_or_opaque::<T>()) } else { HostOnly::<T>::shape() }
    }

    #[inline]
    fn element() -> Option<TypeId> {
        is_known::<T>().then(typeid::of::<T>)
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the caller's promise.
        unsafe { if is_known::<T>() { leaves.value(this) } else { leaves.value(&()) } }
    }
}

/// A type that derives `DeviceData`.
pub struct RegisteredData {
    id: fn() -> TypeId,
    shape: fn() -> Shape,
    collect: unsafe fn(*const u8, &mut Leaves),
}

impl RegisteredData {
    /// The entry of `T`.
    pub const fn of<T: Capture + 'static>() -> Self {
        // SAFETY: it is called with a live `T`.
        let collect =
            |this: *const u8, leaves: &mut Leaves| unsafe { T::collect(this.cast(), leaves) };
        Self { id: TypeId::of::<T>, shape: T::shape, collect }
    }

    fn find<T>() -> Option<&'static Self> {
        static ALL: LazyLock<FxHashMap<TypeId, &RegisteredData>> = LazyLock::new(|| {
            inventory::iter::<RegisteredData>.into_iter().map(|it| ((it.id)(), it)).collect()
        });
        if is_known::<T>() { None } else { ALL.get(&typeid::of::<T>()).copied() }
    }
}

inventory::collect!(RegisteredData);

/// A value whose type is looked up, and which is no element. So it may hold arrays.
#[repr(transparent)]
pub struct Alone<T>(T);

// SAFETY: it is described as its entry says, or else as an `Unknown`. No sequence holds it.
unsafe impl<T> Capture for Alone<T> {
    const VALUE: bool = true;
    holds!(Bytes::Values);

    fn shape() -> Shape {
        RegisteredData::find::<T>().map_or_else(Unknown::<T>::shape, |it| (it.shape)())
    }

    #[inline]
    fn element() -> Option<TypeId> {
        Unknown::<T>::element()
    }

    #[inline]
    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the caller's promise, and the entry is that of `T`.
        unsafe {
            let Some(entry) = RegisteredData::find::<T>() else {
                return Unknown::<T>::collect(this.cast(), leaves);
            };
            let mut own = Leaves::default();
            (entry.collect)(this.cast(), &mut own);
            own.0.into_iter().for_each(|leaf| leaves.leaf(leaf));
        }
    }
}
