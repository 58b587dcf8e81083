//! Keeps the host's view of every array fresh, and arrays on the device while marked code has them.
//!
//! A device's copy may be newer than the host's only while marked code owns the array or holds its
//! `&mut`, and it is trusted only while marked code holds some borrow of it. The borrow checker then
//! sends every other use through tokens that the macro has seen, and has put a hook in front of.

mod assign;
mod blanks;
mod field_state;
mod frame;
mod host;
mod lend;
mod operands;
mod region;
mod update;

pub use assign::{copy, fill};
pub(crate) use blanks::forget_meeting as forget_blank;
pub(crate) use field_state::{FieldState, set_rerunning};
#[cfg(feature = "ndarray")]
pub(crate) use field_state::{Ledger, Storage};
pub use frame::*;
pub(crate) use host::{adopt, end_profile, hand_over};
pub use lend::{RawArray, host_data};
pub(crate) use operands::with_operands;
pub(crate) use region::has_open_region;
pub use region::{Clause, MapKind, Region};
pub use update::{AnyArray, update_device, update_host};
pub(crate) use update::{assert_writable, only_array};
