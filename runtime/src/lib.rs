//! OpenACC for stable Rust.

// The runtime uses its own directives, whose expansions name it as users do.
extern crate self as offload;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod capture;
mod clauses;
mod combine;
mod comparison;
mod context;
mod cpu;
mod device;
mod driver;
mod field;
mod launch;
mod memory;
mod probe;
mod profile;
mod queue;
mod transfer;

pub use capture::{DeviceCopy, DeviceData};
pub use comparison::{Comparison, Measurement, Report};
pub use cpu::fetch_add;
pub use device::{Device, device, with_device};
pub use driver::system_report;
#[cfg(feature = "ndarray")]
pub use field::{Field, FieldView, FieldViewMut};
pub use launch::{Kernel, kernels, with_variant};
pub use memory::{Array, RawArray, copy, fill, host_data, update_device, update_host};
pub use offload_macros::{DeviceCopy, DeviceData, offload};
pub use profile::{Profile, profile};
pub use queue::wait;
