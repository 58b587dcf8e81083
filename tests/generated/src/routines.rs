//! The types and routines that generated loops use.
#![allow(missing_docs, reason = "each is as short as its description would be")]

use num_traits::Float;
use offload::{DeviceCopy, offload};

/// Generated blocks hide this behind constants of their own.
pub const K: u8 = 1;

pub mod elsewhere {
    pub const K: u8 = 50;
}

#[derive(Clone, Copy, DeviceCopy)]
pub struct Pair<T> {
    pub first: T,
    pub tag: u8,
    pub second: T,
}

#[offload(routine)]
impl<T: DeviceCopy> Pair<T> {
    pub fn swapped(self) -> Self {
        Self { first: self.second, second: self.first, ..self }
    }
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(u8)]
pub enum Kind {
    Empty,
    Scaled(i32),
    Span { low: u8, high: f64 },
}

#[offload(routine)]
pub fn first_if<T>(holds: bool, first: T, second: T) -> T {
    if holds {
        return first;
    }
    second
}

#[offload(routine)]
pub fn exchange<T: Copy>(new: T, place: &mut T) -> T {
    let old = *place;
    *place = new;
    old
}

#[offload(routine)]
pub fn largest<T: Copy + PartialOrd>(values: &[T], start: T) -> T {
    values.iter().fold(start, |best, &value| if value > best { value } else { best })
}

/// Rust leaves the sign and the payload of a NaN open, so none may reach an operation that shows them.
#[offload(routine)]
pub fn no_nan<T: Float + DeviceCopy>(value: T) -> T {
    if value.is_nan() { T::one() } else { value }
}
