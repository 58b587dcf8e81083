//! The descriptions that the derive macros put together.

use super::{DeviceCopy, value_ty};
use offload_kernels_gen::ir::Fact;
use offload_kernels_gen::types::{Enum, Layout, Operators, Overload, Record, Scalar, Ty, Variant};
use std::{
    any::{TypeId, type_name},
    sync::Arc,
};

/// The type of a field of a `DeviceCopy` type.
pub fn field_ty<T: DeviceCopy>() -> Ty {
    value_ty::<T>()
}

/// The struct `T`.
pub fn record_ty<T>(
    name: &'static str,
    fields: Vec<(&'static str, Ty)>,
    offsets: Vec<usize>,
    operators: fn() -> Vec<Overload>,
) -> Ty {
    let layout = Layout { size: size_of::<T>(), align: align_of::<T>(), offsets };
    Ty::Record(Arc::new(Record {
        name,
        path: type_name::<T>(),
        fields,
        layout,
        operators: Operators(Some(operators)),
    }))
}

/// The enum `T`. Without fields it is its discriminant; with them, that is a byte.
pub fn enum_ty<T>(name: &'static str, variants: Vec<Variant>) -> Ty {
    use Scalar::*;
    let mut described =
        Enum { name, tag: U8, size: size_of::<T>(), align: align_of::<T>(), variants };
    if described.is_plain() {
        let signed = described.variants.iter().any(|variant| variant.tag < 0);
        let tags = if signed { [I8, I16, I32, I64] } else { [U8, U16, U32, U64] };
        described.tag =
            tags.into_iter().find(|tag| tag.size() == size_of::<T>()).unwrap_or_else(|| {
                panic!(
                    "offload: the enum `{name}` must have the size of an integer of up to 64 bits"
                )
            });
    }
    Ty::Enum(Arc::new(described))
}

/// The operators that are marked, of those that a derive asks about. It names a number, or else the struct by `""`.
pub fn overloads(asked: Vec<(&'static str, [&str; 2], Option<Fact>)>) -> Vec<Overload> {
    asked
        .into_iter()
        .filter_map(|(op, sides, fact)| Some((op, sides.map(Scalar::named), fact?)))
        .collect()
}

/// Whether both are one type.
pub fn same_type<A: 'static, B: 'static>() -> bool {
    TypeId::of::<A>() == TypeId::of::<B>()
}
