//! Ghost-cell exchange with `offload::halo`, after `FillBoundary` and `SumBoundary` of AMReX
//! (Lawrence Berkeley National Laboratory and contributors).

mod case;
mod entry;
mod job;
mod oracle;

pub use case::Case;
pub use entry::{Arguments, compare};
pub use job::Job;
