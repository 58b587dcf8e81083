//! Finds the types in which an array may be laid over the fields of a large struct.
//!
//! A use of a small field has no hook, so such an array cannot stay on a device. Only `repr(C)` gives
//! a struct the layout for that, and only a few functions can make the array.

use super::{
    derefs::{definitions, with_holders},
    files::words,
};
use offload_kernels_gen::types::Scalar;
use std::collections::BTreeSet;

/// Parts of the names of those functions, in `std`, `ndarray`, `bytemuck` and `zerocopy`.
const CASTS: [&str; 9] = [
    "from_raw_parts",
    "from_shape_ptr",
    "transmute",
    "align_to",
    "as *",
    ".cast",
    "bytemuck",
    "zerocopy",
    "union ",
];

/// The runtime knows that an array of so many numbers may lie in a small struct.
const MAX_SMALL_FIELDS: usize = 32;

/// Whether what follows the name of a struct shows that it is a few numbers.
fn is_small(definition: &str) -> bool {
    let fields = definition.trim_matches(|it| " {}(),;".contains(it)).split(',');
    let is_number = |field: &str| {
        words(field).last().and_then(Scalar::named).is_some() && !field.contains(['<', '[', '('])
    };
    fields.clone().count() <= MAX_SMALL_FIELDS && fields.clone().all(is_number)
}

/// The names of such structs, and of the types that hold one.
pub(super) fn overlaid<'a>(texts: impl Iterator<Item = &'a String> + Clone) -> BTreeSet<String> {
    let attributes =
        texts.clone().flat_map(|text| text.match_indices("repr(").map(|it| &text[it.0..]));
    let ordered =
        attributes.filter(|it| words(it.split(']').next().unwrap_or(it)).any(|it| it == "C"));
    let names = ordered
        .filter_map(|it| words(it).skip_while(|it| !matches!(*it, "struct" | "union")).nth(1));
    let mut names = BTreeSet::from_iter(names.map(String::from));
    if names.is_empty() || !texts.clone().any(|text| CASTS.iter().any(|it| text.contains(it))) {
        return BTreeSet::new();
    }
    let definitions = definitions(texts);
    names.retain(|name| !definitions.iter().filter(|it| it.0 == *name).all(|it| is_small(&it.1)));
    with_holders(names, &definitions)
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_takes_a_cast_and_an_ordered_struct_that_may_be_large() {
        let types = "#[repr(C)] struct Point { x: f64, pub y: f64, } struct Cloud(Vec<Point>);
            #[repr(align(8), C)] #[derive(Clone)] pub struct State { t: f64, u: [f64; 99] }
            struct Model { state: Box<State> } struct Loose { t: f64, u: [f64; 99] }";
        let found = |code| Vec::from_iter(super::overlaid([format!("{types} {code}")].iter()));
        assert!(found("").is_empty());
        assert_eq!(found("fn f() { slice::from_raw_parts_mut(p, 100) }"), ["Model", "State"]);
    }
}
