//! The procedural macros of `offload`. Use them through that crate.
