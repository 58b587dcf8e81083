//! Arrays that stay on a device between calls from any code, as they know which copies are fresh.

mod array;
mod gang;
mod host;
mod lend;
mod make;
#[cfg(test)]
mod tests;
mod views;

pub use array::{Field, FieldView, FieldViewMut};
