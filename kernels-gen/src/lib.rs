//! The compiler behind `offload`. It does no I/O and knows no device.
//!
//! At build time, `syntax` lowers a loop to the untyped [`ir`]. At its first launch, [`link`] joins
//! that with rustc's facts into a typed [`program`]. For each new set of sizes, [`analysis`] proves
//! what it can, [`schedule`] maps iterations to threads, and [`emit`] writes the CUDA text.

pub mod analysis;
pub mod builtins;
pub mod emit;
pub mod ir;
pub mod link;
pub mod program;
pub mod schedule;
#[cfg(feature = "syntax")]
pub mod syntax;
pub mod types;
