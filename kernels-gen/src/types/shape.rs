//! The types of what a loop captures.

use super::Ty;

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

/// A type whose layout is not ours to know crosses as a struct of its parts. A last field, with no
/// bytes and one of these names, says which kind of type it is.
impl Shape {
    /// `Range`: its start and its end.
    pub const RANGE: &str = "..";
    /// `RangeInclusive`: its start and its end.
    pub const RANGE_INCLUSIVE: &str = "..=";
    /// `Option`: whether it is `Some`, and its payload.
    pub const OPTION: &str = "?";
    /// A `DeviceData` struct: its fields. The last field's type has its path and its impls.
    pub const STRUCT: &str = "{}";
    /// A `DeviceData` enum: the number of its variant, and then a struct for each variant. The last
    /// field is as for a struct.
    pub const ENUM: &str = "|";
    /// A trait object: the value behind it. The last field's type has its methods.
    pub const OBJECT: &str = "dyn";
    /// A closure: what it captures. The last field's type has its body, as a method of this name.
    pub const CLOSURE: &str = "||";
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
