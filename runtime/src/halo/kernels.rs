//! The loops that move cells. Each takes any number of tags in one launch: a tag has whole warps, a
//! thread has one cell, and it loops over the components. The plan lists the warps: a ragged
//! `collapse` over the tags would need another launch to count the cells of each new batch.
//!
//! The claims of independence rest on the plan. Tags have disjoint parts of a buffer. A plain store
//! or add gets only a list that is thread-safe. Within one array, either ghosts are written and valid
//! cells read or the reverse, because a plan that would do both saves its sources first.

use super::{Flat, Wire, batch::Batch};
use crate::{DeviceCopy, DeviceData, offload};
use std::ops::Add;

pub(super) const WARP: u32 = 32;

/// Where a tag's cells lie in an array or a buffer, in elements.
#[derive(Clone, Copy, DeviceCopy)]
pub(super) struct Side {
    pub start: usize,
    pub component: usize,
    pub row: u32,
    pub plane: u32,
}

/// A box of cells to move.
#[derive(Clone, Copy, DeviceCopy)]
pub(super) struct Tag {
    pub from: Side,
    pub to: Side,
    pub width: u32,
    pub height: u32,
}

/// The cells of a tag that one warp moves.
#[derive(Clone, Copy, DeviceCopy)]
pub(super) struct Warp {
    pub tag: u32,
    pub first: u32,
    pub end: u32,
}

#[derive(DeviceData)]
pub(super) struct Tags {
    pub list: Flat<Tag>,
    /// Listing them saves every thread a bisection of the tags.
    pub warps: Flat<Warp>,
}

/// The components of the array that travel. Those in a buffer count from zero.
#[derive(Clone, Copy, DeviceCopy)]
pub(super) struct Components {
    pub first: usize,
    pub count: usize,
}

#[offload(routine)]
impl Side {
    /// The same side, from the cell at these subscripts.
    fn at(self, i: u32, j: u32, k: u32) -> Side {
        Side { start: self.start + (k * self.plane + j * self.row + i) as usize, ..self }
    }

    fn of(self, component: usize) -> usize {
        self.start + component * self.component
    }
}

#[offload(routine)]
impl Tag {
    /// The source and destination of its cell with this number.
    fn sides(&self, cell: u32) -> (Side, Side) {
        let (i, row) = (cell % self.width, cell / self.width);
        let (j, k) = (row % self.height, row / self.height);
        (self.from.at(i, j, k), self.to.at(i, j, k))
    }
}

/// Defines a loop that runs `$step` for each cell of a batch, and each of `$components`.
macro_rules! kernel {
    (
        #[offload($($clauses:tt)*)]
        fn $name:ident[$($generics:tt)*]($($array:ident: $ty:ty),*)
        |$from:ident, $to:ident, $first:ident, $n:ident| $step:expr
    ) => {
        #[offload]
        pub(super) fn $name<$($generics)*>(
            $($array: $ty,)*
            tags: &Tags,
            batch: &Batch,
            Components { first: $first, count }: Components,
        ) {
            #[offload(block = 256, $($clauses)*)]
            for at in 0..batch.launched {
                let Some(number) = batch.warp(at) else { continue };
                let warp = tags.warps[number];
                let tag = tags.list[warp.tag as usize];
                #[offload(vector)]
                for cell in warp.first..warp.end {
                    let ($from, $to) = tag.sides(cell);
                    for $n in 0..count {
                        $step;
                    }
                }
            }
        }
    };
}

kernel! {
    #[offload(unsafe(independent(buffer)))]
    fn pack[T: DeviceCopy, W: Wire<T>](buffer: &mut Flat<W>, data: &Flat<T>)
    |from, to, first, n| buffer[to.of(n)] = W::to_wire(data[from.of(first + n)])
}

kernel! {
    #[offload(unsafe(independent(data)))]
    fn unpack[T: DeviceCopy, W: Wire<T>](data: &mut Flat<T>, buffer: &Flat<W>)
    |from, to, first, n| data[to.of(first + n)] = W::from_wire(buffer[from.of(n)])
}

kernel! {
    #[offload(unsafe(independent(data)))]
    fn unpack_add[T: DeviceCopy + Add<Output = T>, W: Wire<T>](data: &mut Flat<T>, buffer: &Flat<W>)
    |from, to, first, n| {
        let at = to.of(first + n);
        data[at] = data[at] + W::from_wire(buffer[from.of(n)]);
    }
}

kernel! {
    #[offload(atomic(data))]
    fn unpack_atomic[T: DeviceCopy + Add<Output = T>, W: Wire<T>](data: &mut Flat<T>, buffer: &Flat<W>)
    |from, to, first, n| {
        let at = to.of(first + n);
        data[at] = data[at] + W::from_wire(buffer[from.of(n)]);
    }
}

kernel! {
    #[offload(unsafe(independent(data)))]
    fn local_copy[T: DeviceCopy](data: &mut Flat<T>)
    |from, to, first, n| data[to.of(first + n)] = data[from.of(first + n)]
}

kernel! {
    #[offload(unsafe(independent(data)))]
    fn local_add[T: DeviceCopy + Add<Output = T>](data: &mut Flat<T>)
    |from, to, first, n| {
        let at = to.of(first + n);
        data[at] = data[at] + data[from.of(first + n)];
    }
}

type Unpack<T, W> = fn(&mut Flat<T>, &Flat<W>, &Tags, &Batch, Components);

/// The loops of one operation that write the array, for one kind of list.
pub(super) struct Writers<T, W> {
    /// For local sources that were not saved, whose list is thread-safe.
    pub local: fn(&mut Flat<T>, &Tags, &Batch, Components),
    pub unpack: Unpack<T, W>,
    /// For local sources that were saved, which are never narrowed.
    pub unpack_saved: Unpack<T, T>,
}

/// Chooses the loops for a list, by whether it is thread-safe.
pub(super) type Choose<T, W> = fn(bool) -> Writers<T, W>;

/// A fill's lists are always thread-safe.
pub(super) fn storing<T: DeviceCopy, W: Wire<T>>(_: bool) -> Writers<T, W> {
    Writers { local: local_copy, unpack, unpack_saved: unpack }
}

pub(super) fn adding<T: DeviceCopy + Add<Output = T>, W: Wire<T>>(
    thread_safe: bool,
) -> Writers<T, W> {
    if thread_safe {
        Writers { local: local_add, unpack: unpack_add, unpack_saved: unpack_add }
    } else {
        Writers { local: local_add, unpack: unpack_atomic, unpack_saved: unpack_atomic }
    }
}
