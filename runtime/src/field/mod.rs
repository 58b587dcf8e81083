//! Arrays that know which of their copies are fresh.
#![cfg_attr(not(feature = "ndarray"), allow(dead_code, reason = "only a `Field` makes the rest"))]

#[cfg(feature = "ndarray")]
mod array;
#[cfg(feature = "ndarray")]
mod gang;
#[cfg(feature = "ndarray")]
mod host;
#[cfg(feature = "ndarray")]
mod lend;
#[cfg(feature = "ndarray")]
mod make;
mod request;
mod stand_in;
mod state;
mod storage;
#[cfg(all(test, feature = "ndarray"))]
mod tests;

#[cfg(feature = "ndarray")]
pub use array::{Field, FieldView, FieldViewMut};
pub(crate) use request::route_field;
pub(crate) use stand_in::StandIn;
pub(crate) use state::{Access, FieldState};
#[cfg(feature = "ndarray")]
pub(crate) use storage::Ledger;
