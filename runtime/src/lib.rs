//! OpenACC for stable Rust.

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod capture;
mod driver;

pub use capture::{DeviceCopy, DeviceData};
