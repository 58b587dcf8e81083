//! The variables of marked code through which an array can be reached.
//!
//! Host code often uses a value whose type does not say which arrays it holds. So each copy on a
//! device lists its holders, and such a use acts on the copies that the value's variable holds.

use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// Deeper fields are not told apart.
const MAX_FIELDS: usize = 4;

/// A hash of the name of a field.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct FieldName(u64);

impl FieldName {
    #[inline]
    pub(crate) fn of(name: &str) -> Self {
        Self(FxBuildHasher.hash_one(name))
    }
}

/// Some fields of a variable, one inside the other.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct FieldPath {
    names: [FieldName; MAX_FIELDS],
    len: usize,
    /// Whether it stands for some unknown part of the last field, and not for all of it.
    pub is_open: bool,
}

impl FieldPath {
    /// Some part of the variable.
    pub(crate) const OPEN: Self = Self { names: [FieldName(0); MAX_FIELDS], len: 0, is_open: true };

    pub(crate) fn of(names: impl IntoIterator<Item = FieldName>, is_open: bool) -> Self {
        let (mut path, mut names) = (Self::default(), names.into_iter());
        for (own, name) in path.names.iter_mut().zip(&mut names) {
            (*own, path.len) = (name, path.len + 1);
        }
        path.is_open = is_open || names.next().is_some();
        path
    }

    pub(crate) fn names(&self) -> &[FieldName] {
        &self.names[..self.len]
    }

    /// The same part, as seen from the struct whose field `name` holds it.
    pub(crate) fn inside(&self, name: FieldName) -> Self {
        Self::of([name].into_iter().chain(self.names().iter().copied()), self.is_open)
    }
}

/// A variable, or a field of one, that owns or borrows an array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Holder {
    /// The address of the frame that the variable lives in.
    pub frame: usize,
    pub variable: u16,
    pub path: FieldPath,
    /// Whether it is known to hold the array, and is not just one of several that may.
    pub is_sure: bool,
    /// Whether the elements may lie in the variable's own bytes, and so move with it.
    pub is_inline: bool,
    /// Whether it is a reference that other holders outlive, so that its end frees nothing.
    pub is_weak: bool,
    /// Whether code that is not followed has found the array in it, perhaps inside a cell.
    pub is_indirect: bool,
    /// Whether the array lies somewhere in a struct of its, and not in a known sequence.
    pub is_vague: bool,
}

impl Holder {
    /// One that stands for a single launch or call. `anchor` must outlive its copies.
    pub(crate) fn transient<T>(anchor: &T) -> Self {
        let (frame, path) = (std::ptr::from_ref(anchor).addr(), FieldPath::OPEN);
        Self {
            frame,
            variable: u16::MAX,
            path,
            is_sure: false,
            is_inline: true,
            is_weak: false,
            is_indirect: false,
            is_vague: false,
        }
    }

    /// Whether it is `outer`, or a part of that.
    pub(crate) fn is_within(&self, outer: &Self) -> bool {
        (self.frame, self.variable) == (outer.frame, outer.variable)
            && self.path.names().starts_with(outer.path.names())
    }

    /// Whether one of the two is a part of the other.
    pub(crate) fn meets(&self, other: &Self) -> bool {
        self.is_within(other) || other.is_within(self)
    }

    /// What it becomes when the value of `from`, which it is within, moves to `to`.
    pub(crate) fn moved(&self, from: &Self, to: &Self) -> Self {
        let names = to.path.names().iter().chain(&self.path.names()[from.path.len..]);
        let path = FieldPath::of(names.copied(), self.path.is_open);
        Self { frame: to.frame, variable: to.variable, path, ..*self }
    }
}
