//! The built-in values: numbers, complex numbers and tuples.

use super::{Bytes, Capture, Collector, DeviceCopy, holds, value_ty};
use offload_kernels_gen::types::{Layout, Scalar, Shape, Tuple, Ty};
use std::{marker::PhantomData, mem::offset_of, sync::Arc};

/// The type of an expression in a kernel.
#[diagnostic::on_unimplemented(
    message = "a value of type `{Self}` cannot exist in an offloaded loop",
    note = "values are integers, `f32`, `f64`, `bool`, `Complex`, `Option`, `Result`, tuples, fixed arrays, and types of your own that derive `offload::DeviceCopy`, or `offload::DeviceData` if they are not `Copy`",
    note = "the features `glam`, `nalgebra` and `half` of `offload-rs` have those crates' usual types of a fixed size; describe another crate's `Copy` struct with `offload::remote!`"
)]
pub trait Described {
    /// Its description.
    fn ty() -> Ty;
}

macro_rules! value {
    ($([$($generics:tt)*] $ty:ty => $description:expr;)*) => {$(
        impl<$($generics)*> Described for $ty {
            fn ty() -> Ty {
                $description
            }
        }

        // SAFETY: the description has this type's layout, and the one leaf is its address.
        unsafe impl<$($generics)*> Capture for $ty {
            const VALUE: bool = true;
            holds!(Bytes::Values);

            fn shape() -> Shape {
                Shape::Value(Self::ty())
            }

            #[inline]
            unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
                // SAFETY: the caller's promise.
                unsafe { leaves.value(this) }
            }
        }

        impl<$($generics)*> DeviceCopy for $ty {}
    )*};
}
#[cfg(feature = "ndarray")]
pub(super) use value;

value! {
    [] bool => Ty::BOOL;
    [] i8 => Ty::Scalar(Scalar::I8);
    [] i16 => Ty::Scalar(Scalar::I16);
    [] i32 => Ty::Scalar(Scalar::I32);
    [] i64 => Ty::Scalar(Scalar::I64);
    [] isize => Ty::Scalar(Scalar::Isize);
    [] u8 => Ty::Scalar(Scalar::U8);
    [] u16 => Ty::Scalar(Scalar::U16);
    [] u32 => Ty::Scalar(Scalar::U32);
    [] u64 => Ty::Scalar(Scalar::U64);
    [] usize => Ty::USIZE;
    [] i128 => Ty::wide(Scalar::I64, align_of::<i128>());
    [] u128 => Ty::wide(Scalar::U64, align_of::<u128>());
    [] f32 => Ty::Scalar(Scalar::F32);
    [] f64 => Ty::Scalar(Scalar::F64);
    [] () => Ty::tuple(Vec::new());
    [] std::cmp::Ordering => Ty::ordering();
    [T: Send + Sync + 'static] PhantomData<T> => Ty::tuple(Vec::new());
}

#[cfg(feature = "num-complex")]
value! {
    [T: DeviceCopy] num_complex::Complex<T> => match T::ty() {
        Ty::Scalar(part) => Ty::Complex(part),
        other => panic!("offload: the parts of a `Complex` must be built-in numbers, not `{other}`"),
    };
}

impl<T: Described + ?Sized> Described for &T {
    fn ty() -> Ty {
        T::ty()
    }
}

impl<T: Described + ?Sized> Described for &mut T {
    fn ty() -> Ty {
        T::ty()
    }
}

impl<T: Described> Described for Option<T> {
    fn ty() -> Ty {
        Ty::Option(Arc::new(T::ty()))
    }
}

impl<T: Described, E: Described> Described for Result<T, E> {
    fn ty() -> Ty {
        Ty::result(T::ty(), E::ty())
    }
}

macro_rules! errors {
    ($($ty:ty)*) => {$(
        /// All that a kernel keeps of this error is that there was one.
        impl Described for $ty {
            fn ty() -> Ty {
                <()>::ty()
            }
        }
    )*};
}

errors!(std::convert::Infallible std::num::TryFromIntError std::array::TryFromSliceError);

impl<T: Described, const N: usize> Described for [T; N] {
    fn ty() -> Ty {
        Ty::Array(Arc::new(T::ty()), N)
    }
}

macro_rules! tuples {
    ($(($($item:ident $at:tt)+))*) => {$(
        impl<$($item: Described),+> Described for ($($item,)+) {
            fn ty() -> Ty {
                Ty::tuple(vec![$($item::ty()),+])
            }
        }

        // SAFETY: a tuple of values is one value with rustc's layout; any other lists its items.
        unsafe impl<$($item: Capture),+> Capture for ($($item,)+) {
            const VALUE: bool = $($item::VALUE)&&+;
            holds!(Bytes::Headers$(.and($item::BYTES))+);

            fn shape() -> Shape {
                if !Self::VALUE {
                    return Shape::Struct(vec![$((stringify!($at), $item::shape())),+]);
                }
                let offsets = vec![$(offset_of!(Self, $at)),+];
                let layout = Some(Layout { size: size_of::<Self>(), align: align_of::<Self>(), offsets });
                Shape::Value(Ty::Tuple(Arc::new(Tuple { items: vec![$(value_ty::<$item>()),+], layout })))
            }

            #[inline]
            unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
                // SAFETY: the tuple is live, and so are its items.
                unsafe {
                    if Self::VALUE {
                        return leaves.value(this);
                    }
                    $($item::collect(&raw const (*this).$at, leaves);)+
                }
            }
        }

        impl<$($item: DeviceCopy),+> DeviceCopy for ($($item,)+) {}
    )*};
}

tuples! {
    (A 0)
    (A 0 B 1)
    (A 0 B 1 C 2)
    (A 0 B 1 C 2 D 3)
    (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11)
}
