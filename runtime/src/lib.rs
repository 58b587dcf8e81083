//! OpenACC for stable Rust.

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod capture;
mod driver;
mod transfer;

pub use capture::{DeviceCopy, DeviceData};
