//! What the methods of slices, `Vec`s and `ndarray` arrays do. A name counts only on those types, and
//! only if no trait of the program's gives them another method of that name.

use super::table::{Effect, Use};
use crate::sources::{Rival, may_mutate, rival};

/// Methods that look at no element: on slices and `Vec`s, and on `ndarray` arrays.
const SHAPE: [&str; 2] = [
    "len is_empty capacity",
    "len is_empty dim raw_dim shape strides ndim nrows ncols len_of is_square is_standard_layout",
];

/// Methods that give a borrow of some part and look at no element.
const VIEWS: [&str; 2] = [
    "as_slice as_mut_slice split_at split_at_mut as_flattened as_flattened_mut",
    "view view_mut slice slice_mut multi_slice_mut slice_axis slice_axis_mut row row_mut column \
     column_mut index_axis index_axis_mut t as_slice as_slice_mut as_slice_memory_order \
     as_slice_memory_order_mut",
];

/// Methods that give an iterator over such borrows.
const PIECES: [&str; 2] = [
    "chunks chunks_mut chunks_exact chunks_exact_mut windows",
    "outer_iter outer_iter_mut axis_iter axis_iter_mut axis_chunks_iter axis_chunks_iter_mut rows \
     rows_mut columns columns_mut",
];

/// Methods that give borrows of the entries of a table, which are elements to any other sequence.
const ENTRIES: &str = "first first_mut last last_mut get get_mut split_first split_first_mut split_last split_last_mut";
const ITERATORS: &str = "iter iter_mut";

/// Methods that only read.
const READERS: [&str; 2] = [
    "iter par_iter to_vec clone to_owned contains first last get binary_search partition_point concat",
    "iter par_iter indexed_iter to_vec clone to_owned first last get sum product mean fold map mapv \
     for_each dot sum_axis mean_axis",
];

/// Methods that move the entries of a table about.
const REORDERINGS: &str = "swap reverse rotate_left rotate_right";

/// Methods that take a number by value.
const OF_NUMBERS: &str = "abs sqrt cbrt exp ln log2 log10 powi powf pow sin cos tan atan atan2 tanh hypot min max \
     clamp floor ceil round signum recip mul_add is_nan is_finite to_bits abs_diff wrapping_add \
     wrapping_sub wrapping_mul saturating_add saturating_sub total_cmp partial_cmp cmp clone into to_string";

/// Methods of an iterator that pass its items on.
const ADAPTORS: &str = "enumerate rev skip take step_by zip";

/// Methods that call a closure with items, so that nothing can be lent to it.
const CONSUMERS: &str = "map filter filter_map flat_map for_each fold all any find find_map position reduce \
     scan take_while skip_while map_while max_by min_by max_by_key min_by_key sort_by sort_by_key \
     sort_unstable_by sort_unstable_by_key retain mapv mapv_inplace map_inplace and_then map_or \
     map_or_else map_err is_some_and unwrap_or_else inspect try_for_each";

/// Methods that assign all of an array.
const ASSIGNMENTS: &str = "fill assign copy_from_slice clone_from_slice clone_from";

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

/// What is done with the result of a call.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sequel {
    /// Anything.
    Unknown,
    /// It is bound or lent, and so followed.
    Followed,
    /// A `for` runs over it, and its items are followed.
    Iterated,
}

/// What a method does to a receiver from `std` or `ndarray`.
pub(super) fn effects(name: &str, sequel: Sequel) -> Use {
    let (sequel, least) = match rival(name) {
        None => (sequel, Effect::None),
        Some(Rival::Shared) => (Sequel::Unknown, Effect::Read),
        Some(Rival::Unique) => return Use::WRITE,
    };
    let lends = |is_view, is_iterator| match sequel {
        Sequel::Unknown => false,
        Sequel::Followed => is_view || is_iterator,
        Sequel::Iterated => is_iterator,
    };
    let on = |family: usize, is_table: bool| {
        let is_view = is_among(VIEWS[family], name) || is_table && is_among(ENTRIES, name);
        let is_iterator = is_among(PIECES[family], name) || is_table && is_among(ITERATORS, name);
        if is_among(SHAPE[family], name) || lends(is_view, is_iterator) {
            least
        } else if is_among(READERS[family], name)
            || (is_view || is_iterator) && !name.contains("_mut")
        {
            Effect::Read
        } else if is_table && is_among(REORDERINGS, name) && least == Effect::None {
            Effect::Reorder
        } else {
            Effect::Write
        }
    };
    Use::Each([on(0, false), on(0, true), on(1, false), Effect::Write])
}

/// Whether some sequence has such a method, so that a call of it is seldom one of a marked function.
pub(super) fn is_known(name: &str) -> bool {
    effects(name, Sequel::Followed) != Use::WRITE || is_among(OF_NUMBERS, name)
}

/// What a method does to an element that it is called on.
pub(super) fn on_element(name: &str) -> Effect {
    if is_among(OF_NUMBERS, name) && !may_mutate(name) { Effect::Numeric } else { Effect::Write }
}

/// Whether it gives a borrow of a part of any array or view that has it.
pub(super) fn is_view(name: &str) -> bool {
    VIEWS.iter().any(|names| is_among(names, name)) && rival(name).is_none()
}

/// Whether it gives an iterator whose items may be borrows of parts.
pub(super) fn is_iterator(name: &str) -> bool {
    PIECES.iter().chain([&ITERATORS]).any(|names| is_among(names, name)) && rival(name).is_none()
}

pub(super) fn is_adaptor(name: &str) -> bool {
    is_among(ADAPTORS, name)
}

/// Whether it runs an iterator to its end, so that its result holds none of the chain's closures.
pub(super) fn ends_chain(name: &str) -> bool {
    const ENDS: &str = "for_each try_for_each fold try_fold sum product count collect any all last";
    ENDS.split(' ').any(|it| it == name)
}

pub(crate) fn is_consumer(name: &str) -> bool {
    is_among(CONSUMERS, name)
}

pub(super) fn is_assignment(name: &str) -> bool {
    is_among(ASSIGNMENTS, name) && (name != "clone_from" || rival(name).is_none())
}

pub(super) fn is_shape(name: &str) -> bool {
    SHAPE.iter().any(|names| is_among(names, name)) && rival(name).is_none()
}
