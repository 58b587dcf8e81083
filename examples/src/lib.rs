//! Real workloads in plain annotated Rust, and the harness with which `compare` runs them.

pub mod column_physics;
pub mod field_copy;
pub mod halo;
pub mod harness;
pub mod raw_to_digi;
mod splitmix;
pub mod x_irredux;
pub mod yardstick;

use harness::Harness;

/// An entry of `compare`.
pub struct Workload {
    /// Its name on the command line.
    pub name: &'static str,
    /// Prints its tables and checks its expected values.
    pub run: fn(&mut Harness) -> anyhow::Result<()>,
}

/// Every entry, in the order in which `compare` runs them.
pub const WORKLOADS: &[Workload] = &[
    Workload { name: "x_irredux", run: x_irredux::compare },
    Workload { name: "raw_to_digi", run: raw_to_digi::compare },
    Workload { name: "column_physics", run: column_physics::compare },
    Workload { name: "field_copy", run: field_copy::compare },
    Workload { name: "halo", run: halo::compare },
];
