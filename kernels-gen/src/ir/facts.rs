//! What rustc answers about one instance of a unit, and about the types that it uses.

use super::{Binary, Passing, Unary};
use crate::{
    builtins::Intrinsic,
    types::{Scalar, Ty},
};

/// What rustc answered to one question about a unit.
pub enum Fact {
    Type(Ty),
    Constant(Ty, Vec<u8>),
    /// The name of a type, as `type_name` gives it, or that of a variant.
    Named(&'static str),
    /// The length of a fixed array.
    Length(usize),
    /// How an iterator hands out its items.
    Items(Passing),
    /// An operator between two built-in scalars, which is no call.
    Primitive,
    /// An operator that the types of its operands resolve, through their [`Impls`] if they have any.
    ByType,
    /// An operator of other types, and which of its operands are references.
    Borrows([bool; 2]),
    /// A call that is built in.
    BuiltIn {
        /// The type of its result, if a kernel can hold that.
        result: Option<Ty>,
        /// The name of the type whose method it is, if that is known. The receiver may deref to it.
        owner: Option<&'static str>,
    },
    Routine(Describe),
    /// A method of a trait object, which the [`Impls`] of the object's own type resolve.
    Dynamic(&'static str),
    /// A marked `Index`, the type of its subscript, and the `IndexMut` beside it.
    Subscripts {
        read: Describe,
        subscript: Ty,
        write: Option<Describe>,
        /// Whether the copy for all cores has a form of `read` that goes through raw pointers.
        is_raw: bool,
    },
    /// A call that makes this struct of its arguments.
    FromFields(Ty),
    /// A call that gives the first field of its receiver, or a reference to that.
    FirstField {
        lends: bool,
    },
    /// A call of a function of C's library on one float.
    Library(Intrinsic),
    /// A call that no kernel can make, and why.
    Refused(String),
}

/// Describes one instance of a unit. Its address tells instances apart.
pub type Describe = fn() -> Description;

/// A unit and the facts about one instance of it.
pub struct Description {
    /// The encoded [`Unit`](super::Unit).
    pub ir: &'static [u8],
    pub file: &'static str,
    pub profile: Profile,
    pub facts: Vec<Fact>,
    /// Whether it is a trait's method, and its type has an unmarked method of the same name.
    pub is_hidden: bool,
}

/// The settings of a unit's crate that its results depend on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Profile {
    pub debug_assertions: bool,
    pub overflow_checks: bool,
    pub optimised: bool,
}

/// A function of a trait that syntax or a built-in calls on a type of the user's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trait {
    Unary(Unary),
    /// An operator, `==` and `!=` included.
    Binary(Binary),
    Compound(Binary),
    PartialCmp,
    Cmp,
    Clone,
    Default,
    /// Of a number, or into one.
    From,
    Zero,
    IsZero,
    One,
    Deref,
    DerefMut,
    /// `Sum` and `Product`, of values or of references.
    Sum(Passing),
    Product(Passing),
    Next,
    /// `Index` or `IndexMut` of a remote struct, by a `usize` or by a pair of them.
    Index {
        pair: bool,
        mutable: bool,
    },
    /// No function: it marks a `DeviceData` type that owns memory, and so is not `Copy`.
    Drop,
    /// No trait: it marks a struct of another crate.
    Remote,
    /// A field that the `Deref` of a remote struct leads to.
    Field(&'static str),
    /// A method of a trait that is marked as a routine.
    Method(&'static str),
}

/// How a type implements a [`Trait`].
#[derive(Clone, Copy)]
pub enum Implementation {
    /// As `std`'s derive does.
    Derived,
    Routine(Describe),
    /// As the number that has this position in the struct.
    Number(usize),
    /// In a way that no kernel can follow.
    Unmarked,
}

/// One of a type's [`Impls`].
pub struct Impl {
    pub of: Trait,
    /// The number that stands on each side of an operator, where the type itself does not.
    pub sides: [Option<Scalar>; 2],
    pub by: Implementation,
}

/// Lists the impls of a type. They are no part of its identity.
#[derive(Clone, Copy, Debug)]
pub struct Impls(pub fn() -> Vec<Impl>);

impl Impls {
    pub const NONE: Self = Self(Vec::new);

    /// Those of a type that derives all that it can.
    pub const DERIVED: Self = Self(|| {
        let traits = [Trait::Binary(Binary::Eq), Trait::PartialCmp, Trait::Cmp, Trait::Clone];
        traits.map(|of| Impl { of, sides: [None; 2], by: Implementation::Derived }).into()
    });

    /// How the type implements `of` with these numbers beside it.
    pub fn find(self, of: Trait, sides: [Option<Scalar>; 2]) -> Option<Implementation> {
        self.0().into_iter().find(|it| it.of == of && it.sides == sides).map(|it| it.by)
    }
}

impl PartialEq for Impls {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
