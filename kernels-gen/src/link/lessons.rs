//! What the linker finds out too late, so that it must link again.

use super::{patterns, recursion};
use std::collections::HashMap;

/// What earlier attempts to link a loop have found that it needs.
#[derive(Default)]
pub(super) struct Lessons {
    /// Whether the arrays bring their strides on the host too.
    pub(super) host_strides: bool,
    /// The lines whose new arrays must be stored, and cannot be formulas.
    pub(super) stored: Vec<u32>,
    /// The lines whose new vectors change their length.
    pub(super) growing: Vec<u32>,
    /// The routines that call themselves, by the address of their description.
    pub(super) recursive: HashMap<usize, recursion::Recursive>,
    /// The values in tables that it writes, each by its table's input and its part of a descriptor.
    pub(super) columns: Vec<(usize, usize)>,
    /// The variables of patterns that are written through, and so are references and no copies.
    pub(super) references: Vec<patterns::Binding>,
}
