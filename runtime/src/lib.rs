//! OpenACC for stable Rust.

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod capture;
mod comparison;
mod context;
mod device;
mod driver;
mod field;
mod memory;
mod profile;
mod queue;
mod transfer;

pub use capture::{DeviceCopy, DeviceData};
pub use comparison::{Comparison, Measurement, Report};
pub use device::{Device, device, with_device};
#[cfg(feature = "ndarray")]
pub use field::{Field, FieldView, FieldViewMut};
pub use memory::{Array, RawArray, copy, fill, host_data, update_device, update_host};
pub use profile::{Profile, profile};
pub use queue::wait;
