//! Programs that use all of the language give the serial loop's bits on every device.
//!
//! Each is as plain as a user would write it, so none may need an `allow` for generated code.

#![deny(warnings)]
#![allow(clippy::needless_range_loop, confusable_idents, mixed_script_confusables)]

mod arrays;
mod bodies;
mod clauses;
mod collections;
mod field_views;
mod grouping;
mod heads;
mod idioms;
mod index_lists;
mod inner_loops;
mod inputs;
mod large_nests;
mod numbers;
mod own_indices;
mod programs;
mod routines;
mod short_bodies;
mod short_rows;
mod sized_sums;
mod surroundings;
mod tiles;
mod whole_arrays;
