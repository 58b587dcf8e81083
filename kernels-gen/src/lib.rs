//! The compiler behind `offload`. It does no I/O and knows no device.

pub mod types;
