//! Turns overlaps into tags and messages, and keeps the result.

use super::{
    Box3, Flat,
    array::Storage,
    batch::Batch,
    kernels::{Side, Tag, Tags},
    layout::Shared,
    overlaps::{Overlap, Overlaps, Pattern, Piece, are_thread_safe},
};
use std::{cell::RefCell, iter::once, ops::Range, rc::Rc};

/// How many plans a layout keeps.
const MAX_PLANS: usize = 32;

/// All that a plan depends on beside the layout. Tags count in elements, so no type is part of it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Key {
    pub pattern: Pattern,
    pub storage: Storage,
    /// How many components travel. The first of them is an argument of the kernels.
    pub components: usize,
}

/// The tags of one peer, back to back.
pub(super) struct Message {
    pub peer: usize,
    pub elements: Range<usize>,
    pub tags: Range<usize>,
}

/// The tags of one kind of launch.
pub(super) struct List {
    pub tags: Tags,
    /// In rising order of rank. None is empty.
    pub messages: Vec<Message>,
    /// Whether no element is written twice.
    pub thread_safe: bool,
}

pub(super) struct Plan {
    pub pack: List,
    pub unpack: List,
    pub local: List,
    /// Copies the local sources to a buffer, which `local` then reads. It is needed where they are
    /// destinations too, and for atomics: a loop cannot read the array that it updates atomically.
    pub save: Option<List>,
}

/// The plans of a layout, the last used first.
#[derive(Default)]
pub(super) struct Plans(RefCell<Vec<(Key, Rc<Plan>)>>);

impl Plans {
    pub(super) fn get(&self, layout: &Shared, key: Key) -> Rc<Plan> {
        let mut plans = self.0.borrow_mut();
        let at = plans.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
            plans.truncate(MAX_PLANS - 1);
            plans.push((key, Rc::new(Plan::new(layout, key))));
            plans.len() - 1
        });
        plans[..=at].rotate_right(1);
        plans[0].1.clone()
    }
}

/// Where one side of a list's tags lies.
#[derive(Clone, Copy)]
enum End {
    Array,
    Buffer,
}

impl Plan {
    fn new(layout: &Shared, Key { pattern, storage, components }: Key) -> Self {
        let all = if components > 0 { Overlaps::of(layout, pattern) } else { Overlaps::default() };
        let starts = storage.starts(layout);
        let in_array = |piece: Piece| {
            let start = starts[layout.own.partition_point(|&own| own < piece.number)];
            side(start, layout.boxes[piece.number].0.grown(storage.ghosts), piece.cells)
        };
        let list = |overlaps: &[Overlap], from: End, to: End, thread_safe| {
            List::new(overlaps, components, thread_safe, |overlap, offset| {
                [(from, overlap.from), (to, overlap.to)].map(|(end, piece)| match end {
                    End::Array => in_array(piece),
                    End::Buffer => side(offset, piece.cells, piece.cells),
                })
            })
        };
        // Valid cells are disjoint, so only ghosts can be a second source for a cell.
        let reads_ghosts = pattern.from != [0; 3];
        let [safe_locally, safe_to_unpack] =
            [&all.local, &all.receives].map(|list| !reads_ghosts || are_thread_safe(list));
        let saves = !safe_locally || reads_ghosts && pattern.to != [0; 3];
        let local_source = if saves { End::Buffer } else { End::Array };
        Self {
            pack: list(&all.sends, End::Array, End::Buffer, true),
            unpack: list(&all.receives, End::Buffer, End::Array, safe_to_unpack),
            local: list(&all.local, local_source, End::Array, safe_locally),
            save: saves.then(|| list(&all.local, End::Array, End::Buffer, true)),
        }
    }
}

/// Where `cells` lie, if `stored` is laid out from `start`. A stored box has under 2^32 cells.
fn side(start: usize, stored: Box3, cells: Box3) -> Side {
    let [width, height, _] = stored.size();
    let [i, j, k] = [0, 1, 2].map(|axis| (cells.lo[axis] - stored.lo[axis]) as usize);
    Side {
        start: start + (k * height + j) * width + i,
        row: width as u32,
        plane: (width * height) as u32,
        component: stored.len(),
    }
}

impl List {
    /// `sides` gives an overlap's source and destination, from its offset in a buffer.
    fn new(
        overlaps: &[Overlap],
        components: usize,
        thread_safe: bool,
        sides: impl Fn(&Overlap, usize) -> [Side; 2],
    ) -> Self {
        assert!(overlaps.len() < 1 << 31, "offload: a rank exchanges fewer than 2^31 tags");
        let (mut tags, mut messages, mut offset) = (Vec::new(), Vec::new(), 0);
        for message in overlaps.chunk_by(|a, b| a.peer == b.peer) {
            let (first_tag, first_element) = (tags.len(), offset);
            for overlap in message {
                let ([from, to], cells) = (sides(overlap, offset), overlap.to.cells.len());
                let [width, height, depth] = overlap.to.cells.size().map(|cells| cells as u32);
                tags.push(Tag { from, to, width, height, depth });
                offset += cells * components;
            }
            let (elements, tags) = (first_element..offset, first_tag..tags.len());
            messages.push(Message { peer: message[0].peer, elements, tags });
        }
        Self { tags: Flat::from(tags), messages, thread_safe }
    }

    /// The length of the buffer that holds its messages.
    pub(super) fn elements(&self) -> usize {
        self.messages.last().map_or(0, |last| last.elements.end)
    }

    pub(super) fn every_tag(&self) -> Range<usize> {
        0..self.tags.len()
    }

    /// Calls `launch` with the batches that cover these runs of tags, which are in rising order.
    pub(super) fn batches(
        &self,
        tags: impl IntoIterator<Item = Range<usize>>,
        one_per_tag: bool,
        mut launch: impl FnMut(&Batch),
    ) {
        if one_per_tag {
            for tag in tags.into_iter().flatten() {
                Batch::cover(once(tag..tag + 1), &mut launch);
            }
        } else {
            Batch::cover(tags, launch);
        }
    }
}
