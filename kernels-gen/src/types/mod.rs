//! The type model: what rustc tells the compiler about values and captured data.

mod enums;
mod scalar;
mod shape;

pub use enums::{Enum, Variant};
pub use scalar::Scalar;
pub use shape::{MAX_RANK, Rank, Shape};

use crate::ir::Impls;
use std::{fmt, sync::Arc};

/// The type of a value in a kernel. References leave no trace in it.
#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    /// A built-in number or `bool`.
    Scalar(Scalar),
    /// `num_complex::Complex`.
    Complex(Scalar),
    /// `[T; N]`.
    Array(Arc<Ty>, usize),
    /// A tuple, `()` included.
    Tuple(Arc<Tuple>),
    /// `Option`, which lives only inside kernels: its layout is ours.
    Option(Arc<Ty>),
    /// A `DeviceCopy` struct.
    Record(Arc<Record>),
    /// A `DeviceCopy` enum.
    Enum(Arc<Enum>),
}

/// Where rustc put the fields of a struct or tuple.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// The size in bytes.
    pub size: usize,
    /// The alignment in bytes.
    pub align: usize,
    /// The offset of each field, in the order of declaration.
    pub offsets: Vec<usize>,
}

impl Layout {
    /// The layout that C gives `fields`.
    pub fn of_c<'a>(fields: impl IntoIterator<Item = &'a Ty>) -> Self {
        let mut layout = Self { size: 0, align: 1, offsets: Vec::new() };
        for field in fields {
            let offset = layout.size.next_multiple_of(field.align());
            layout.offsets.push(offset);
            layout.size = offset + field.size();
            layout.align = layout.align.max(field.align());
        }
        layout.size = layout.size.next_multiple_of(layout.align);
        layout
    }
}

/// A tuple. Two are one type if their items are, whether or not both know their layout.
#[derive(Clone, Debug)]
pub struct Tuple {
    /// The types of its items.
    pub items: Vec<Ty>,
    /// Known for a tuple that also exists in host memory.
    pub layout: Option<Layout>,
}

impl PartialEq for Tuple {
    fn eq(&self, other: &Self) -> bool {
        self.items == other.items
    }
}

/// A struct.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Its name, without path or generic arguments.
    pub name: &'static str,
    /// Its path, which tells two structs of one name apart. It never reaches kernel text.
    pub path: &'static str,
    /// Its fields in the order of declaration; those of a tuple struct are `0`, `1` and so on.
    pub fields: Vec<(&'static str, Ty)>,
    /// Where they lie.
    pub layout: Layout,
    /// The traits of `std` that kernels can use on it.
    pub impls: Impls,
}

impl Record {
    /// The name of a type that no kernel can hold. Its path is that of the real type.
    const OPAQUE: &str = "<opaque>";
    const RESULT: &str = "core::result::Result";
}

impl Ty {
    /// `bool`.
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);
    /// `usize`.
    pub const USIZE: Self = Self::Scalar(Scalar::Usize);

    /// A tuple whose layout is left open.
    pub fn tuple(items: Vec<Ty>) -> Self {
        Self::Tuple(Arc::new(Tuple { items, layout: None }))
    }

    /// `std::cmp::Ordering`.
    pub fn ordering() -> Self {
        let variants = [("Less", -1), ("Equal", 0), ("Greater", 1)];
        Self::Enum(Arc::new(Enum::plain("Ordering", Scalar::I8, &variants, Impls::DERIVED)))
    }

    /// `i128` or `u128`, as a struct of two words, of which `high` has its sign.
    pub fn wide(high: Scalar, align: usize) -> Self {
        let (name, path) = if high.is_signed() { ("I128", "i128") } else { ("U128", "u128") };
        let fields = vec![("high", Self::Scalar(high)), ("low", Self::Scalar(Scalar::U64))];
        let layout = Layout { size: 16, align, offsets: vec![8, 0] };
        Self::Record(Arc::new(Record { name, path, fields, layout, impls: Impls::DERIVED }))
    }

    /// Whether it is `i128` or `u128`.
    pub fn is_wide(&self) -> bool {
        matches!(self, Self::Record(record) if matches!(record.path, "i128" | "u128"))
    }

    /// A string literal: its distance from a fixed address in the host's program, and its length.
    pub fn text() -> Self {
        let fields = vec![("offset", Self::USIZE), ("len", Self::USIZE)];
        let layout = Layout::of_c(fields.iter().map(|it| &it.1));
        Self::Record(Arc::new(Record {
            name: "Text",
            path: "str",
            fields,
            layout,
            impls: Impls::NONE,
        }))
    }

    /// A struct without bytes, which only carries the path and the impls of a type.
    pub fn marker(name: &'static str, path: &'static str, impls: Impls) -> Self {
        let layout = Layout::of_c([]);
        Self::Record(Arc::new(Record { name, path, fields: Vec::new(), layout, impls }))
    }

    /// Stands for the type at `path`, which no kernel can hold.
    pub fn opaque(path: &'static str) -> Self {
        Self::marker(Record::OPAQUE, path, Impls::NONE)
    }

    /// The path of the type that it stands for, or that one in it does, if that is opaque.
    pub fn opaque_part(&self) -> Option<&'static str> {
        match self {
            Self::Scalar(_) | Self::Complex(_) => None,
            Self::Record(record) if record.name == Record::OPAQUE => Some(record.path),
            Self::Record(record) => record.fields.iter().find_map(|(_, ty)| ty.opaque_part()),
            Self::Array(inner, _) | Self::Option(inner) => inner.opaque_part(),
            Self::Tuple(tuple) => tuple.items.iter().find_map(Self::opaque_part),
            Self::Enum(of) => {
                of.variants.iter().flat_map(|it| &it.fields).find_map(|it| it.1.opaque_part())
            }
        }
    }

    /// `Result`, which lives only inside kernels, as a struct of a flag and both payloads.
    pub fn result(value: Ty, error: Ty) -> Self {
        let fields = vec![("is_ok", Self::BOOL), ("value", value), ("error", error)];
        let layout = Layout::of_c(fields.iter().map(|(_, ty)| ty).filter(|ty| ty.size() > 0));
        let mut stored = layout.offsets.iter().copied();
        let offset = |(_, ty): &(_, Ty)| if ty.size() > 0 { stored.next() } else { Some(0) };
        let layout = Layout { offsets: fields.iter().filter_map(offset).collect(), ..layout };
        let (path, impls) = (Record::RESULT, Impls::NONE);
        Self::Record(Arc::new(Record { name: "Result", path, fields, layout, impls }))
    }

    /// Whether it is a `Result`.
    pub fn is_result(&self) -> bool {
        matches!(self, Self::Record(record) if record.path == Record::RESULT)
    }

    /// The traits that kernels can use on it, if it is a type of the user's.
    pub fn impls(&self) -> Option<Impls> {
        match self {
            Self::Record(record) if !self.is_result() => Some(record.impls),
            Self::Enum(of) => Some(of.impls),
            _ => None,
        }
    }

    /// Writes some valid value of this type to the start of `bytes`, which hold zeros.
    pub fn write_specimen(&self, bytes: &mut [u8]) {
        match self {
            Self::Enum(of) => of.write_specimen(0, bytes),
            Self::Array(element, len) if element.holds_enum() => {
                (0..*len).for_each(|at| element.write_specimen(&mut bytes[at * element.size()..]))
            }
            _ => self.fields().iter().for_each(|(_, ty, at)| ty.write_specimen(&mut bytes[*at..])),
        }
    }

    /// The scalar that this is, if it is one.
    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) => Some(*scalar),
            _ => None,
        }
    }

    /// The named parts of a complex number, tuple, `Option` or struct, with their offsets.
    pub fn fields(&self) -> Vec<(String, Ty, usize)> {
        let named: Vec<(String, Ty)> = match self {
            Self::Complex(part) => {
                ["re", "im"].map(|name| (name.into(), Self::Scalar(*part))).into()
            }
            Self::Option(inner) => {
                vec![("is_some".into(), Self::BOOL), ("value".into(), Ty::clone(inner))]
            }
            Self::Tuple(tuple) => tuple
                .items
                .iter()
                .enumerate()
                .map(|(at, ty)| (at.to_string(), ty.clone()))
                .collect(),
            Self::Record(record) => {
                record.fields.iter().map(|(name, ty)| (name.to_string(), ty.clone())).collect()
            }
            Self::Scalar(_) | Self::Array(..) | Self::Enum(_) => Vec::new(),
        };
        let offsets = match self.host_layout() {
            Some(layout) => layout.offsets.clone(),
            None => Layout::of_c(named.iter().map(|(_, ty)| ty)).offsets,
        };
        named.into_iter().zip(offsets).map(|((name, ty), offset)| (name, ty, offset)).collect()
    }

    /// The layout that rustc chose, for the types where it has a choice.
    pub fn host_layout(&self) -> Option<&Layout> {
        match self {
            Self::Tuple(tuple) => tuple.layout.as_ref(),
            Self::Record(record) => Some(&record.layout),
            _ => None,
        }
    }

    fn size_and_align(&self) -> (usize, usize) {
        match (self, self.host_layout()) {
            (_, Some(layout)) => (layout.size, layout.align),
            (Self::Scalar(scalar), _) => (scalar.size(), scalar.size()),
            (Self::Complex(part), _) => (2 * part.size(), part.size()),
            (Self::Array(element, len), _) => {
                (element.size().saturating_mul(*len), element.align())
            }
            (Self::Enum(of), _) => (of.size, of.align),
            _ => {
                let layout = Layout::of_c(self.fields().iter().map(|(_, ty, _)| ty));
                (layout.size, layout.align)
            }
        }
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size_and_align().0
    }

    /// Its alignment in bytes.
    pub fn align(&self) -> usize {
        self.size_and_align().1
    }

    /// Whether `test` holds for it or for any type inside it.
    pub fn any(&self, test: &dyn Fn(&Ty) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(element, _) => element.any(test),
                Self::Enum(of) => {
                    of.variants.iter().flat_map(|it| &it.fields).any(|(_, ty)| ty.any(test))
                }
                _ => self.fields().iter().any(|(_, ty, _)| ty.any(test)),
            }
    }

    /// Whether it is or holds an enum.
    pub fn holds_enum(&self) -> bool {
        self.any(&|ty| matches!(ty, Self::Enum(_)))
    }

    /// Whether bytes that are all zero are a value of this type.
    pub fn zero_is_valid(&self) -> bool {
        match self {
            Self::Array(element, _) => element.zero_is_valid(),
            Self::Enum(of) => of
                .variant_with_tag(0)
                .is_some_and(|at| of.variants[at].fields.iter().all(|(_, ty)| ty.zero_is_valid())),
            _ => self.fields().iter().all(|(_, ty, _)| ty.zero_is_valid()),
        }
    }

    /// Calls `visit` with the offset and type of each scalar in it. Of an enum, that is its tag.
    pub fn for_each_scalar(&self, offset: usize, visit: &mut dyn FnMut(usize, Scalar)) {
        match self {
            Self::Scalar(scalar) => visit(offset, *scalar),
            Self::Enum(of) if of.size == 0 => {}
            Self::Enum(of) => visit(offset + of.tag_offset, of.tag),
            Self::Array(element, len) => {
                let size = element.size();
                (0..*len).for_each(|at| element.for_each_scalar(offset + at * size, visit));
            }
            _ => {
                for (_, ty, at) in self.fields() {
                    ty.for_each_scalar(offset + at, visit);
                }
            }
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => out.write_str(scalar.name()),
            Self::Complex(part) => write!(out, "Complex<{}>", part.name()),
            Self::Array(element, len) => write!(out, "[{element}; {len}]"),
            Self::Tuple(tuple) => {
                let items: Vec<_> = tuple.items.iter().map(Ty::to_string).collect();
                write!(out, "({})", items.join(", "))
            }
            Self::Option(inner) => write!(out, "Option<{inner}>"),
            Self::Record(record) => out.write_str(record.name),
            Self::Enum(of) => out.write_str(of.name),
        }
    }
}
