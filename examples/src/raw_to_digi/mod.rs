//! The unpacker of the CMS silicon pixel detector, after the pixel-standalone project.
//!
//! One loop turns each 32-bit word into a pixel hit (a "digi"), an error record, or nothing.

mod cabling;
mod decode;
mod digis;
mod entry;
mod event;
pub mod expected;
mod synthetic;
mod word;

pub use cabling::CablingMap;
pub use decode::{Flags, decode, unpack};
pub use digis::{Digis, PixelError};
pub use entry::{Arguments, compare};
pub use event::Event;
