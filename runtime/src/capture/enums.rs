//! Finds how rustc has laid out an enum, from one value of each variant.
//!
//! A tag lies either first, before all fields, or in a *niche*: a `bool` or another enum's tag within
//! one variant, whose spare values stand for the other variants.

use super::{DeviceCopy, copy_frozen, value_ty};
use offload_kernels_gen::{
    ir::{Impl, Impls},
    types::{Enum, Scalar, Ty, Variant},
};
use std::{
    mem::{MaybeUninit, discriminant},
    slice,
    sync::Arc,
};

/// Calls `then` with the `T` whose bytes `write` makes of zeros.
///
/// # Safety
///
/// They must be those of a `T`, as far as `then` reads them.
pub(crate) unsafe fn with_specimen<T, R>(
    write: impl FnOnce(&mut [u8]),
    then: impl FnOnce(&T) -> R,
) -> R {
    let mut value = Box::new(MaybeUninit::<T>::zeroed());
    // SAFETY: all of its bytes are initialised, and the caller promises the rest.
    unsafe {
        value.as_mut_ptr().write_bytes(0, 1);
        write(slice::from_raw_parts_mut(value.as_mut_ptr().cast(), size_of::<T>()));
        then(value.assume_init_ref())
    }
}

/// Some value of the type `T`.
pub fn specimen<T: DeviceCopy>() -> T {
    // SAFETY: the description of `T` knows its valid values.
    unsafe { with_specimen(|bytes| value_ty::<T>().write_specimen(bytes), |value: &T| *value) }
}

/// One variant of the enum `T`.
pub struct VariantLayout<T> {
    /// Its name.
    pub name: &'static str,
    /// Its fields.
    pub fields: Vec<(&'static str, Ty)>,
    /// A value of it.
    pub value: T,
    /// Gives the addresses of the fields of such a value.
    pub addresses: fn(&T) -> Vec<usize>,
}

impl<T> VariantLayout<T> {
    fn bytes(&self) -> Vec<u8> {
        let mut bytes = vec![0; size_of::<T>()];
        // SAFETY: both have that many bytes.
        unsafe { copy_frozen((&raw const self.value).cast(), bytes.as_mut_ptr(), bytes.len()) };
        bytes
    }
}

/// The enum `T`, which has no fields and at least two variants, with these discriminants.
pub fn plain_enum_ty<T>(
    name: &'static str,
    variants: &[(&'static str, i128)],
    default: Option<usize>,
    impls: fn() -> Vec<Impl>,
) -> Ty {
    use Scalar::*;
    let signed = variants.iter().any(|(_, tag)| *tag < 0);
    let tags = if signed { [I8, I16, I32, I64] } else { [U8, U16, U32, U64] };
    let tag = tags.into_iter().find(|tag| tag.size() == size_of::<T>()).unwrap_or_else(|| {
        panic!("offload: the enum `{name}` must have the size of an integer of up to 64 bits")
    });
    Ty::Enum(Arc::new(Enum { default, ..Enum::plain(name, tag, variants, Impls(impls)) }))
}

/// The places in a `ty` at `offset` that have values to spare.
fn niches(ty: &Ty, offset: usize, found: &mut Vec<(usize, Scalar)>) {
    match ty {
        Ty::Scalar(Scalar::Bool) => found.push((offset, Scalar::U8)),
        Ty::Enum(of) if of.tagged().next().is_some() => {
            found.push((offset + of.tag_offset, of.tag))
        }
        Ty::Enum(of) => {
            let only = &of.variants[0];
            only.fields
                .iter()
                .zip(&only.offsets)
                .for_each(|((_, ty), at)| niches(ty, offset + at, found))
        }
        Ty::Array(element, 1..) => niches(element, offset, found),
        _ => ty.fields().iter().for_each(|(_, ty, at)| niches(ty, offset + at, found)),
    }
}

/// Any other enum `T`. Its `repr` may name the type of its tag.
pub fn enum_ty<T>(
    name: &'static str,
    repr: Option<&str>,
    layouts: Vec<VariantLayout<T>>,
    default: Option<usize>,
    impls: fn() -> Vec<Impl>,
) -> Ty {
    let variants = layouts.iter().map(|it| {
        let start = (&raw const it.value).addr();
        let offsets = (it.addresses)(&it.value).into_iter().map(|at| at - start).collect();
        Variant { name: it.name, tag: 0, fields: it.fields.clone(), offsets }
    });
    let tag = repr.and_then(Scalar::named).unwrap_or(if layouts.len() > 256 {
        Scalar::U16
    } else {
        Scalar::U8
    });
    let (size, align, variants, impls) =
        (size_of::<T>(), align_of::<T>(), variants.collect(), Impls(impls));
    let first =
        Enum { name, tag, tag_offset: 0, untagged: None, size, align, variants, default, impls };
    let with_tags = |mut of: Enum| {
        for (variant, layout) in of.variants.iter_mut().zip(&layouts) {
            variant.tag = layout
                .bytes()
                .get(of.tag_offset..)
                .filter(|it| !it.is_empty())
                .map_or(0, |it| of.tag.read(it));
        }
        of
    };
    let starts_with_field = |it: &Variant| {
        it.fields.iter().zip(&it.offsets).any(|((_, ty), &at)| at == 0 && ty.size() > 0)
    };
    if size > 0 && !first.variants.iter().any(starts_with_field) {
        return Ty::Enum(Arc::new(with_tags(first)));
    }
    if layouts.len() == 1 {
        return Ty::Enum(Arc::new(Enum { untagged: Some(0), ..first }));
    }
    let candidates = first.variants.iter().enumerate().flat_map(|(at, variant)| {
        let mut found = Vec::new();
        variant
            .fields
            .iter()
            .zip(&variant.offsets)
            .for_each(|((_, ty), &offset)| niches(ty, offset, &mut found));
        let first = &first;
        found.into_iter().map(move |(tag_offset, tag)| Enum {
            tag,
            tag_offset,
            untagged: Some(at),
            ..first.clone()
        })
    });
    // Over a value of the untagged variant, only the true tag makes another variant.
    let is_true = |of: &Enum| {
        of.tagged().all(|(at, variant)| {
            let write = |bytes: &mut [u8]| {
                of.write_specimen(of.untagged.unwrap_or_default(), bytes);
                let size = of.tag.size();
                bytes[of.tag_offset..][..size].copy_from_slice(&variant.tag.to_le_bytes()[..size]);
            };
            // SAFETY: only the true tag is read, and that is the untagged variant's or this one's.
            unsafe {
                with_specimen(write, |it: &T| discriminant(it) == discriminant(&layouts[at].value))
            }
        })
    };
    let found = candidates.map(with_tags).find(is_true);
    Ty::Enum(Arc::new(found.unwrap_or_else(|| {
        panic!("offload: the layout of the enum `{name}` is not known; add `#[repr(u8)]` to it")
    })))
}
