//! The descriptions that the derive macros put together.

use super::{Bytes, Capture, Collector, HostArray, Leaf};
use offload_kernels_gen::{
    ir::{Fact, Impl, Implementation, Impls, Trait},
    types::{Layout, Rank, Record, Shape, Ty},
};
use std::{
    any::type_name,
    marker::PhantomData,
    ptr::NonNull,
    sync::{Arc, Mutex, PoisonError},
};

/// The struct `T`.
pub fn record_ty<T>(
    name: &'static str,
    fields: Vec<(&'static str, Ty)>,
    offsets: Vec<usize>,
    impls: fn() -> Vec<Impl>,
) -> Ty {
    let layout = Layout { size: size_of::<T>(), align: align_of::<T>(), offsets };
    Ty::Record(Arc::new(Record {
        name,
        path: type_name::<T>(),
        fields,
        layout,
        impls: Impls(impls),
    }))
}

/// The fact about a trait that is derived, unless an inherent method of the type hides it.
pub fn derived(is_hidden: bool) -> Fact {
    if is_hidden {
        Fact::Refused("is hidden by a method of the type that is no routine".into())
    } else {
        Fact::ByType
    }
}

/// A pointer to `field` with the rights of `whole`, in which it lies.
#[inline(always)]
pub fn within<W, F>(whole: *const W, field: &F) -> *const F {
    whole.cast::<F>().with_addr(std::ptr::from_ref(field).addr())
}

/// The shape of the `DeviceData` type `T`, whose `kind` is `Shape::STRUCT` or `Shape::ENUM`.
pub fn data_shape<T>(
    name: &'static str,
    kind: &'static str,
    mut parts: Vec<(&'static str, Shape)>,
    impls: fn() -> Vec<Impl>,
) -> Shape {
    parts.push((kind, Shape::Value(Ty::marker(name, type_name::<T>(), Impls(impls)))));
    Shape::Struct(parts)
}

/// `impls`, with the mark of a `T` that owns memory.
pub fn with_drop<T>(mut impls: Vec<Impl>) -> Vec<Impl> {
    let mark = Impl { of: Trait::Drop, sides: [None; 2], by: Implementation::Unmarked };
    impls.extend(std::mem::needs_drop::<T>().then_some(mark));
    impls
}

/// The `DeviceData` struct `T` as a value, given the shapes of its fields.
pub fn plain_data_ty<T: Capture>(
    name: &'static str,
    fields: Vec<(&'static str, Shape)>,
    offsets: Vec<usize>,
    impls: fn() -> Vec<Impl>,
) -> Ty {
    let values = fields.into_iter().map(|(name, shape)| match shape {
        Shape::Value(ty) if T::VALUE => Some((name, ty)),
        _ => None,
    });
    let fields = values.collect::<Option<_>>().filter(|_| T::VALUE);
    fields
        .map_or(Ty::opaque(type_name::<T>()), |fields| record_ty::<T>(name, fields, offsets, impls))
}

/// The struct `T` within a kernel, where it holds copies of the values that it borrows. It never crosses to the host so.
pub fn local_ty<T>(
    name: &'static str,
    fields: Vec<(&'static str, Ty)>,
    impls: fn() -> Vec<Impl>,
) -> Ty {
    let layout = Layout::of_c(fields.iter().map(|it| &it.1));
    Ty::Record(Arc::new(Record {
        name,
        path: type_name::<T>(),
        fields,
        layout,
        impls: Impls(impls),
    }))
}

/// So many zeros, which stay for good.
fn zeros(bytes: usize) -> *const u8 {
    static ZEROS: Mutex<&[u8]> = Mutex::new(&[]);
    let mut zeros = ZEROS.lock().unwrap_or_else(PoisonError::into_inner);
    if zeros.len() < bytes {
        *zeros = vec![0; bytes.next_power_of_two()].leak();
    }
    zeros.as_ptr()
}

/// Adds the leaves of a variant that a value is not: zeros and empty arrays, which no kernel uses.
pub fn collect_absent(shape: &Shape, leaves: &mut impl Collector) {
    let leaf = match shape {
        Shape::Struct(fields) => {
            return fields.iter().for_each(|(_, it)| collect_absent(it, leaves));
        }
        Shape::Value(ty) => Leaf::Value(zeros(ty.size())),
        Shape::Table(_) => Leaf::Table(0),
        Shape::Array { rank, .. } => {
            let rank = if let Rank::Strided(rank) = rank { *rank } else { 1 };
            Leaf::Array(HostArray {
                rank,
                ..HostArray::of_slice(NonNull::<u8>::dangling().as_ptr(), 0)
            })
        }
    };
    // SAFETY: a value's zeros are live.
    unsafe { leaves.leaf(leaf) }
}

/// The type of a field of a `DeviceData` type.
pub struct Held<T: ?Sized>(PhantomData<T>);

impl<T: Capture + ?Sized> Held<T> {
    /// What it holds in its own bytes.
    pub const BYTES: Bytes = T::BYTES;
    /// Whether it is a value.
    pub const VALUE: bool = T::VALUE;
}

/// What [`Held`] falls back to.
pub trait HostOnlyField {
    /// It may change behind a shared reference.
    const BYTES: Bytes = Bytes::Other;
    /// It is no value.
    const VALUE: bool = false;
}

impl<T: ?Sized> HostOnlyField for Held<T> {}

/// Whether both are one type.
pub fn same_type<A, B>() -> bool {
    typeid::of::<A>() == typeid::of::<B>()
}
