//! Enums, as rustc lays them out.

use super::{Scalar, Ty};
use crate::ir::Impls;

/// A `DeviceCopy` enum. One number in it, the tag, tells its variant.
#[derive(Clone, Debug, PartialEq)]
pub struct Enum {
    /// Its name, without path or generic arguments.
    pub name: &'static str,
    /// The type of the tag. If the host's is wider, its other bytes are zero.
    pub tag: Scalar,
    /// Where the tag lies.
    pub tag_offset: usize,
    /// The variant that has no tag of its own. One of its fields lies there, and the other variants'
    /// tags are values which that field cannot have.
    pub untagged: Option<usize>,
    /// The size in bytes.
    pub size: usize,
    /// The alignment in bytes.
    pub align: usize,
    /// Its variants.
    pub variants: Vec<Variant>,
    /// The variant that is marked `#[default]`.
    pub default: Option<usize>,
    /// The traits of `std` that kernels can use on it.
    pub impls: Impls,
}

/// One variant of an enum.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// Its name.
    pub name: &'static str,
    /// Its tag. In an enum without fields, that is its discriminant.
    pub tag: i128,
    /// Its fields.
    pub fields: Vec<(&'static str, Ty)>,
    /// Where each lies.
    pub offsets: Vec<usize>,
}

impl Enum {
    /// An enum that is nothing but its discriminant.
    pub fn plain(
        name: &'static str,
        tag: Scalar,
        variants: &[(&'static str, i128)],
        impls: Impls,
    ) -> Self {
        let variant = |&(name, tag)| Variant { name, tag, fields: Vec::new(), offsets: Vec::new() };
        let (size, variants) = (tag.size(), variants.iter().map(variant).collect());
        Self {
            name,
            tag,
            tag_offset: 0,
            untagged: None,
            size,
            align: size,
            variants,
            default: None,
            impls,
        }
    }

    /// Whether it is nothing but its tag.
    pub fn is_plain(&self) -> bool {
        self.untagged.is_none()
            && self.size == self.tag.size()
            && self.variants.iter().all(|variant| variant.fields.is_empty())
    }

    /// The variants that have a tag, each with its number.
    pub fn tagged(&self) -> impl Iterator<Item = (usize, &Variant)> {
        self.variants.iter().enumerate().filter(|(at, _)| self.untagged != Some(*at))
    }

    /// The variant of a value that has this number where the tag lies.
    pub fn variant_with_tag(&self, tag: i128) -> Option<usize> {
        self.tagged().find(|(_, variant)| variant.tag == tag).map(|(at, _)| at).or(self.untagged)
    }

    /// The variant of the value at the start of `bytes`.
    pub fn variant_of(&self, bytes: &[u8]) -> Option<usize> {
        match self.tagged().next() {
            Some(_) => self.variant_with_tag(self.tag.read(&bytes[self.tag_offset..])),
            None => self.untagged,
        }
    }

    /// Writes some valid value of the variant `at` to the start of `bytes`, which hold zeros.
    pub fn write_specimen(&self, at: usize, bytes: &mut [u8]) {
        let variant = &self.variants[at];
        for ((_, ty), &offset) in variant.fields.iter().zip(&variant.offsets) {
            ty.write_specimen(&mut bytes[offset..]);
        }
        if self.untagged != Some(at) {
            let size = self.tag.size();
            bytes[self.tag_offset..][..size].copy_from_slice(&variant.tag.to_le_bytes()[..size]);
        }
    }
}
