//! Tests of `offload` from the outside, as a user's crate.

#[cfg(doctest)]
mod manual;
