//! A step of column physics inside one data region, shaped like the interface between the Community
//! Atmosphere Model and the CLUBB turbulence scheme. The turbulence and cloud formulas are textbook
//! stand-ins.
//!
//! Indices start at 0, and the column `i` is the last. The model numbers its layers `r` from the
//! top, with interface `r` above layer `r`. The scheme numbers its levels `k` from the ground, so
//! that `r = layers - k`; its layer 0 is a ghost below the ground.

mod constants;
mod entry;
mod interface;
mod options;
mod state;
mod step;
pub mod summary;
mod timers;
mod turbulence;
mod zeroing;

pub use entry::{Arguments, compare};
pub use options::{Options, Switch, Zeroing};
pub use state::{Grid, State};
pub use step::step;
pub use timers::Timers;
pub use zeroing::zero;

/// The same source with every directive deleted, which the build script writes.
#[expect(unused_braces, reason = "the blocks are those of the data regions")]
pub mod unannotated {
    pub use step::step;

    mod interface {
        include!(concat!(env!("OUT_DIR"), "/interface.rs"));
    }
    mod step {
        include!(concat!(env!("OUT_DIR"), "/step.rs"));
    }
    mod turbulence {
        include!(concat!(env!("OUT_DIR"), "/turbulence.rs"));
    }
    #[expect(unreachable_pub, reason = "only the annotated form is timed on its own")]
    mod zeroing {
        include!(concat!(env!("OUT_DIR"), "/zeroing.rs"));
    }
}
