//! What the macro says of a marked function: its variables, the places in them, and its calls.
//!
//! Hooks name these by their positions, so that they borrow nothing.

use super::{Kind, kind::Class, registry::Cache};
use crate::site::Site;
use std::sync::atomic::AtomicUsize;

/// A marked function, or a closure that has a table of its own.
pub struct Function {
    /// Its file, first line and name.
    pub site: Site,
    /// How a call of it is recognised.
    pub entry: Entry,
    /// Whether it returns a borrow, and leaves it to a caller that follows that to ready it.
    pub returns_view: bool,
    /// Its parameters, with `self` first.
    pub parameters: &'static [Parameter],
    /// Its variables, and those of the closures that share its table.
    pub variables: &'static [Variable],
    /// The places that its hooks name.
    pub places: &'static [Step],
    /// Its calls that are given a place.
    pub calls: &'static [Call],
    /// Places that meet in one statement, so that each may afterwards hold a borrow of any other.
    pub links: &'static [&'static [u16]],
    /// The uses that may make a closure take a variable by value.
    pub takes: &'static [Take],
    /// The names of the types that have a `Deref` which may look at elements, or hold such a type. `*`
    /// stands for every type but the sequences of numbers, and a dependency's name comes before its own.
    pub unfollowed: &'static [&'static str],
    /// The names of the types in which an array of any size may lie over fields that have no hooks.
    pub overlaid: &'static [&'static str],
}

/// When a function opens a frame, and so takes what its caller has lent.
#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    /// At every call.
    Always,
    /// Unless the types show that it uses no array.
    IfNeeded,
    /// It is a closure, which only its caller can recognise.
    Closure,
}

/// How a function takes an argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Parameter {
    /// Not as a reference, as far as the syntax shows.
    Value,
    /// As a reference.
    Reference,
    /// As a shared reference that its host code reads. Nothing may write what that points to during
    /// the call, so the caller first brings back the arrays that may lie there.
    Read,
    /// The same, for a slice or a fixed array, all of which lies there.
    ReadElements,
    /// By a pattern, which may look at elements before any hook can run.
    Destructured,
}

/// A parameter or a local variable.
pub struct Variable {
    /// The place that is all of it.
    pub place: u16,
    /// The closure that declares it, counted from 1, or 0 for the function.
    pub body: u16,
    /// Where its value comes from.
    pub origins: &'static [Origin],
    /// The places that it may hold a borrow of, besides those.
    pub sources: &'static [u16],
    /// Whether a callee may have made it point to anything that it is linked with.
    pub is_reseated: bool,
    /// Whether the function borrows it, or calls a method on it.
    pub is_borrowed: bool,
    /// Whether it may borrow from a name that is not followed, such as a `static`.
    pub borrows_unfollowed: bool,
    /// Whether a statement may have stored in it a borrow of a variable that is not followed.
    pub may_keep_hidden: bool,
}

impl Variable {
    /// One of a function of this crate.
    pub(crate) const fn of_library(place: u16, origins: &'static [Origin]) -> Self {
        let (is_reseated, is_borrowed, borrows_unfollowed, may_keep_hidden) =
            (false, false, false, false);
        Self {
            place,
            body: 0,
            origins,
            sources: &[],
            is_reseated,
            is_borrowed,
            borrows_unfollowed,
            may_keep_hidden,
        }
    }
}

/// Where a variable gets a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// From this argument: all of it, or else some part.
    Parameter(u16, bool),
    /// From a place, of which it is another name if the types agree.
    Alias(u16, Link),
    /// From a function of this crate, which keeps it fresh.
    Library,
    /// From a closure that opens a frame.
    Closure,
    /// From anything else.
    Other,
}

/// How a value is made from a place.
#[derive(Clone, Copy, PartialEq)]
pub struct Link {
    /// What must hold for the value to be a borrow.
    pub borrows: Borrows,
    /// Whether it leads to all of the place, so that its fields are those of the place.
    pub is_whole: bool,
    /// Whether it is the result of one call, which can have borrowed from no temporary.
    pub is_lasting: bool,
}

/// When a value that is made from a place is a borrow.
#[derive(Clone, Copy, PartialEq)]
pub enum Borrows {
    /// It is written as one.
    Always,
    /// If the place holds one.
    IfPlace,
    /// If the sequence that the place is an item of is one.
    IfParent,
    /// If the variable's own type is one, as for a part of a pattern.
    IfVariable,
}

/// A place, as the last step to it from the place with a number.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// The variable with this number.
    Variable(u16),
    /// A field.
    Field(u16, &'static str),
    /// What it points to.
    Deref(u16),
    /// An element or a range.
    Subscript(u16),
    /// The result of the call with the second number, of which it is the receiver.
    Result(u16, u16),
}

impl Step {
    pub(super) fn parent(self) -> Option<u16> {
        match self {
            Self::Variable(_) => None,
            Self::Field(it, _) | Self::Deref(it) | Self::Subscript(it) | Self::Result(it, _) => {
                Some(it)
            }
        }
    }
}

/// What host code does with the elements of the arrays in a place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// It does not look at them.
    None,
    /// It may read them.
    Read,
    /// It takes an element by value, which only reads unless that can hold a borrow.
    Copy,
    /// It moves the entries of a table about, and with them only the arrays that lie in their bytes.
    Reorder,
    /// It calls a method of an element, which only reads it if that is a number.
    Numeric,
    /// It may read, write, move or free them.
    Write,
}

/// The effect of a use on each class of type.
#[derive(Clone, Copy, PartialEq)]
pub struct Use {
    /// On a slice, `Vec` or fixed array whose elements need no drop.
    pub flat: Effect,
    /// On one whose elements do.
    pub table: Effect,
    /// On an `ndarray` array.
    pub strided: Effect,
    /// On any other type.
    pub other: Effect,
    /// Whether it has none on a reference or a view, which only gets another name.
    pub spares_borrows: bool,
}

impl Use {
    /// Anything that may write.
    pub const WRITE: Self = Self::all(Effect::Write);
    /// Anything that only reads.
    pub const READ: Self = Self::all(Effect::Read);
    /// A borrow that is followed.
    pub const NONE: Self = Self::all(Effect::None);
    /// A value that is taken and followed.
    pub const BIND: Self = Self { spares_borrows: true, ..Self::WRITE };

    const fn all(effect: Effect) -> Self {
        Self::of(effect, effect, effect, effect)
    }

    /// One with these effects.
    #[inline]
    pub const fn of(flat: Effect, table: Effect, strided: Effect, other: Effect) -> Self {
        Self { flat, table, strided, other, spares_borrows: false }
    }

    #[inline]
    pub(super) fn on(self, class: Class) -> Effect {
        match class {
            Class::Plain => Effect::None,
            Class::Flat => self.flat,
            Class::Table => self.table,
            Class::Strided => self.strided,
            Class::Struct | Class::Pointer => self.other,
        }
    }
}

/// What a call is given in one position.
#[derive(Clone, Copy, PartialEq)]
pub enum Argument {
    /// Nothing that is followed.
    Other,
    /// A closure that opens a frame.
    Closure,
    /// `&place`.
    Shared(u16),
    /// `&mut place`.
    Unique(u16),
    /// The place itself.
    Bare(u16),
}

impl Argument {
    pub(super) fn place(self) -> Option<u16> {
        match self {
            Self::Shared(place) | Self::Unique(place) | Self::Bare(place) => Some(place),
            Self::Other | Self::Closure => None,
        }
    }
}

/// A call in host code.
pub struct Call {
    pub(super) line: u32,
    /// The name of a method, whose receiver is the first argument. Else it is empty.
    pub(super) method: &'static str,
    /// What the method of that name does to a receiver from `std` or `ndarray`.
    pub(super) effects: Use,
    pub(super) arguments: &'static [Argument],
    /// Whether a borrow that it returns is followed in turn.
    pub(super) is_followed: bool,
    /// The variable that takes its result.
    pub(super) result: Option<u16>,
    pub(super) cache: Cache,
    /// How often marked functions below it have had to move arrays, and how many bytes in all.
    pub(super) round_trips: AtomicUsize,
    pub(super) moved: AtomicUsize,
}

impl Call {
    /// One that has not run yet.
    pub const fn new(
        line: u32,
        method: &'static str,
        effects: Use,
        arguments: &'static [Argument],
        is_followed: bool,
    ) -> Self {
        let (round_trips, moved) = (AtomicUsize::new(0), AtomicUsize::new(0));
        Self {
            line,
            method,
            effects,
            arguments,
            is_followed,
            result: None,
            cache: Cache::new(),
            round_trips,
            moved,
        }
    }

    /// The same, if its result goes to the variable with this place.
    pub const fn stored_in(self, place: u16) -> Self {
        Self { result: Some(place), ..self }
    }
}

/// A use by value, or a method call, of a variable that a closure captures.
pub struct Take {
    /// The closure.
    pub body: u16,
    /// What it uses.
    pub place: u16,
    /// The call of which that is the receiver.
    pub call: Option<u16>,
}

impl Function {
    /// Whether the arrays in a value must stay on the host between loops, where a `Deref` can see them.
    #[cold]
    pub(super) fn leaves_on_host(&self, kind: &Kind) -> bool {
        kind.mentions(self.unfollowed)
            || self.unfollowed.contains(&"*")
                && !(kind.is_sequence() && kind.element.is_some_and(super::kind::is_number))
    }

    pub(super) fn site_at(&self, line: u32) -> Site {
        Site { line, ..self.site }
    }

    /// A place, and each that it lies in, up to its variable.
    pub(super) fn chain(&self, place: u16) -> impl Iterator<Item = u16> {
        std::iter::successors(Some(place), |&place| self.places[place as usize].parent())
    }

    pub(super) fn variable_of(&self, mut place: u16) -> u16 {
        loop {
            match self.places[place as usize] {
                Step::Variable(variable) => return variable,
                step => place = step.parent().unwrap_or_default(),
            }
        }
    }
}
