//! The loops that move cells. Each is a ragged nest over a table of tags, so one launch takes any
//! number of them. A thread has one cell, and loops over the components.
//!
//! The claims of independence rest on the plan. Tags have disjoint parts of a buffer. A plain store
//! or add gets only a list that is thread-safe. Within one array, either ghosts are written and valid
//! cells read or the reverse, because a plan that would do both saves its sources first.

use super::{Flat, Wire, batch::Batch};
use crate::{DeviceCopy, offload};
use std::ops::Add;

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
    pub depth: u32,
}

pub(super) type Tags = Flat<Tag>;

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
            #[offload(collapse = 4, $($clauses)*)]
            for at in 0..batch.len() {
                let tag = tags[batch.tag(at)];
                for k in 0..tag.depth {
                    for j in 0..tag.height {
                        for i in 0..tag.width {
                            let ($from, $to) = (tag.from.at(i, j, k), tag.to.at(i, j, k));
                            for $n in 0..count {
                                $step;
                            }
                        }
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
