//! Whether an array may share its bytes with a place that has no hooks: a small value, or a `Field`.
//!
//! Such an array cannot stay on a device. It takes two things: the array must fit such a place, and
//! the way to it must leave open which part of a struct it is.

use super::kind::{Class, Kind, MAX_PLAIN_BYTES};
use crate::{capture::HostArray, data::field_state::lies_in_field};

/// The most numbers that `nalgebra` gives fields such as `m11`, and the bytes of the widest.
const NAMED_ELEMENTS: (usize, usize) = (36, 16);

/// Where an array is, and how large.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    address: usize,
    len: usize,
    element_size: usize,
}

impl Extent {
    pub(super) fn of(array: &HostArray) -> Self {
        Self { address: array.base.addr(), len: array.len(), element_size: array.element_size }
    }

    /// Whether it fits a place without hooks, or can have one in it. A single element can be a struct
    /// with fields of its own, as from `slice::from_mut`.
    pub(super) fn may_lack_hooks(self) -> bool {
        let Self { address, len, element_size } = self;
        len == 1
            || len * element_size <= MAX_PLAIN_BYTES
            || len <= NAMED_ELEMENTS.0 && element_size <= NAMED_ELEMENTS.1
            || lies_in_field(address)
    }
}

/// What the way from an array up to a place says of where in that place it lies.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Lodging {
    /// Each step names a field, or the elements of a sequence.
    #[default]
    Known,
    /// It is some part of the next place.
    Open,
    /// It is some part of a struct.
    Vague,
    /// It is in the allocation of a `Vec` or an `ndarray`, wherever that lies.
    Allocated,
}

/// Whether a type that no question could be put to is a sequence by its name, and if asked, one `of_numbers`.
fn names_sequence(name: &str, of_numbers: bool) -> bool {
    let name = name.trim_start_matches('&').trim_start_matches("mut ");
    let rest = ["alloc::vec::Vec<", "["].into_iter().find_map(|start| name.strip_prefix(start));
    name.starts_with("ndarray::") || rest.is_some_and(|rest| !of_numbers || !rest.contains("::"))
}

impl Lodging {
    pub(super) fn opened(self) -> Self {
        if self == Self::Known { Self::Open } else { self }
    }

    /// What it is once the way has reached a variable or a field of this kind.
    pub(super) fn within(self, kind: &Kind) -> Self {
        let has_elements = matches!(kind.class, Class::Flat | Class::Strided) || kind.is_nested;
        let allocates = kind.has_header && !kind.can_hold_borrow();
        match self {
            Self::Vague | Self::Allocated => self,
            _ if has_elements && allocates => Self::Allocated,
            _ if has_elements => Self::Known,
            _ if kind.class == Class::Pointer && names_sequence(kind.name, self == Self::Open) => {
                Self::Known
            }
            // Its `Deref` can lead to any field. If only its type is not known, what it stands for will tell.
            _ if kind.class == Class::Pointer => Self::Open,
            Self::Open => Self::Vague,
            Self::Known => self,
        }
    }

    /// Whether the array may be any part of the variable at which the way ends.
    pub(super) fn is_vague(self) -> bool {
        matches!(self, Self::Open | Self::Vague)
    }
}
