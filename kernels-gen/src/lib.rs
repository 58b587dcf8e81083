//! The compiler behind `offload`. It does no I/O and knows no device.
//!
//! At build time, `syntax` lowers a loop to the untyped [`ir`]. At its first launch, [`link`] joins
//! that with rustc's facts into a typed [`program`]. For each new set of sizes, [`analysis`] proves
//! what it can, and [`schedule`] says how iterations map to threads. The [`pipeline`] then runs
//! the [`passes`] that make a kernel of it, and [`emit`] prints that as CUDA. [`fusion`] makes one
//! program of several.

#[cfg(feature = "backend")]
pub mod analysis;
pub mod builtins;
#[cfg(feature = "backend")]
pub mod emit;
#[cfg(feature = "backend")]
pub mod fusion;
pub mod ir;
#[cfg(feature = "backend")]
pub mod link;
#[cfg(feature = "backend")]
pub mod passes;
#[cfg(feature = "backend")]
pub mod pipeline;
#[cfg(feature = "backend")]
pub mod program;
#[cfg(feature = "backend")]
pub mod schedule;
#[cfg(feature = "syntax")]
pub mod syntax;
#[cfg(feature = "backend")]
pub mod target;
pub mod types;
