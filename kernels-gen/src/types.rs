//! The type model: what rustc tells the compiler about values and captured data.

use nanoserde::{DeBin, SerBin};
use std::{fmt, sync::Arc};

/// A built-in number or `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, SerBin, DeBin)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    Isize,
    U8,
    U16,
    U32,
    U64,
    Usize,
    F32,
    F64,
    /// Only the witness of an integer sum that is checked for overflow.
    I128,
}

impl Scalar {
    /// The scalar that Rust spells `name`.
    pub fn named(name: &str) -> Option<Self> {
        use Scalar::*;
        [Bool, I8, I16, I32, I64, Isize, U8, U16, U32, U64, Usize, F32, F64]
            .into_iter()
            .find(|scalar| scalar.name() == name)
    }

    /// Its name in Rust, which kernels use too.
    pub fn name(self) -> &'static str {
        const NAMES: [&str; 14] = [
            "bool", "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize", "f32",
            "f64", "i128",
        ];
        NAMES[self as usize]
    }

    /// Its size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::Isize | Self::Usize | Self::F64 => 8,
            Self::I128 => 16,
        }
    }

    /// Its size in bits.
    pub fn bits(self) -> u32 {
        8 * self.size() as u32
    }

    /// Whether it is `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether it is an integer of either sign.
    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Bool
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Isize | Self::I128)
    }

    /// The unsigned integer of the same size.
    pub fn unsigned(self) -> Self {
        match self {
            Self::I8 => Self::U8,
            Self::I16 => Self::U16,
            Self::I32 | Self::F32 => Self::U32,
            Self::I64 | Self::F64 => Self::U64,
            Self::Isize => Self::Usize,
            other => other,
        }
    }

    /// The least and the greatest value of an integer or `bool`.
    pub fn range(self) -> (i128, i128) {
        match self {
            Self::Bool => (0, 1),
            Self::I128 => (i128::MIN, i128::MAX),
            _ if self.is_signed() => (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }

    /// `value` as an `as` cast to this type leaves it. A float keeps its low bits.
    pub fn wrap(self, value: i128) -> i128 {
        let spare = 128 - self.bits();
        if self.is_signed() {
            value << spare >> spare
        } else {
            ((value as u128) << spare >> spare) as i128
        }
    }

    /// Reads the value at the start of `bytes`; of a float, its bits.
    pub fn read(self, bytes: &[u8]) -> i128 {
        let mut wide = [0; 16];
        wide[..self.size()].copy_from_slice(&bytes[..self.size()]);
        self.wrap(i128::from_le_bytes(wide))
    }
}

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
    /// The operators that generic code can use on it.
    pub operators: Operators,
}

/// An operator trait's name, the number that stands on each side if the struct does not, and its impl.
pub type Overload = (&'static str, [Option<Scalar>; 2], crate::ir::Fact);

/// Lists the marked operators of a struct. They are no part of its identity.
#[derive(Clone, Copy, Debug)]
pub struct Operators(pub Option<fn() -> Vec<Overload>>);

impl PartialEq for Operators {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// An enum without fields, or with `repr(u8)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Enum {
    /// Its name, without path or generic arguments.
    pub name: &'static str,
    /// The type of the discriminant, which lies first.
    pub tag: Scalar,
    /// The size in bytes.
    pub size: usize,
    /// The alignment in bytes.
    pub align: usize,
    /// Its variants.
    pub variants: Vec<Variant>,
}

/// One variant of an enum.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// Its name.
    pub name: &'static str,
    /// Its discriminant.
    pub tag: i128,
    /// Its fields, which follow the discriminant as in a C struct.
    pub fields: Vec<(&'static str, Ty)>,
}

impl Enum {
    /// Whether no variant has a field.
    pub fn is_plain(&self) -> bool {
        self.variants.iter().all(|variant| variant.fields.is_empty())
    }

    /// The offsets of the fields of `variant`.
    pub fn offsets(&self, variant: &Variant) -> Vec<usize> {
        let tag = Ty::Scalar(self.tag);
        let fields = variant.fields.iter().map(|(_, ty)| ty);
        Layout::of_c([&tag].into_iter().chain(fields)).offsets.split_off(1)
    }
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
        let variants = [("Less", -1), ("Equal", 0), ("Greater", 1)].map(|(name, tag)| Variant {
            name,
            tag,
            fields: Vec::new(),
        });
        Self::Enum(Arc::new(Enum {
            name: "Ordering",
            tag: Scalar::I8,
            size: 1,
            align: 1,
            variants: variants.into(),
        }))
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
            Self::Enum(of) => of.variants.iter().any(|variant| {
                variant.tag == 0 && variant.fields.iter().all(|(_, ty)| ty.zero_is_valid())
            }),
            _ => self.fields().iter().all(|(_, ty, _)| ty.zero_is_valid()),
        }
    }

    /// Calls `visit` with the offset and type of each scalar in it. Of an enum, that is its tag.
    pub fn for_each_scalar(&self, offset: usize, visit: &mut dyn FnMut(usize, Scalar)) {
        match self {
            Self::Scalar(scalar) => visit(offset, *scalar),
            Self::Enum(of) => visit(offset, of.tag),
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

/// The most dimensions that an array can have.
pub const MAX_RANK: usize = 6;

/// The type of something that a loop captures or a clause names.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A `DeviceCopy` value.
    Value(Ty),
    /// An array of values.
    Array {
        /// The type of its elements.
        element: Ty,
        /// How it is indexed.
        rank: Rank,
    },
    /// A struct or tuple that holds arrays.
    Struct(Vec<(&'static str, Shape)>),
    /// A run-time number of arrays, or of structs that hold them.
    Table(Box<Shape>),
}

/// The types of `std` whose layout is not ours to know cross as a struct of two fields. A third,
/// with no bytes and one of these names, says which type it is.
impl Shape {
    /// `Range`: its start and its end.
    pub const RANGE: &str = "..";
    /// `RangeInclusive`: its start and its end.
    pub const RANGE_INCLUSIVE: &str = "..=";
    /// `Option`: whether it is `Some`, and its payload.
    pub const OPTION: &str = "?";
}

/// The dimensions of an array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rank {
    /// One dimension with a stride of 1.
    Slice,
    /// This many dimensions, with any strides.
    Strided(usize),
    /// As many dimensions as the value turns out to have.
    Dynamic,
}
