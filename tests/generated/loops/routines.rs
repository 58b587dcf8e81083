//! The types and routines that generated loops use.

use offload::{DeviceCopy, offload};

#[derive(Clone, Copy, DeviceCopy)]
pub(crate) struct Pair<T> {
    pub(crate) first: T,
    pub(crate) tag: u8,
    pub(crate) second: T,
}

#[offload(routine)]
impl<T: DeviceCopy> Pair<T> {
    pub(crate) fn swapped(self) -> Self {
        Self { first: self.second, second: self.first, ..self }
    }
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(u8)]
#[allow(dead_code, reason = "`high` only gives the variants different layouts")]
pub(crate) enum Kind {
    Empty,
    Scaled(i32),
    Span { low: u8, high: f64 },
}

#[offload(routine)]
pub(crate) fn first_if<T>(holds: bool, first: T, second: T) -> T {
    if holds {
        return first;
    }
    second
}

#[offload(routine)]
pub(crate) fn exchange<T: Copy>(new: T, place: &mut T) -> T {
    let old = *place;
    *place = new;
    old
}

#[offload(routine)]
pub(crate) fn largest<T: Copy + PartialOrd>(values: &[T], start: T) -> T {
    values.iter().fold(start, |best, &value| if value > best { value } else { best })
}
