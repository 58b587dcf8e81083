//! The tests of the features for other crates, which no other package turns on.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/crates.md")]
mod manual {}
