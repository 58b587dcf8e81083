//! Which cells of which boxes an operation moves.

use super::{Box3, layout::Shared, search::Tree};
use std::array::from_fn;

/// An operation, as far as geometry goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Pattern {
    /// The ghost layers that are read.
    pub from: [usize; 3],
    /// The ghost layers that are written.
    pub to: [usize; 3],
    pub faces_only: bool,
}

/// Some cells of one box.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub number: usize,
    pub cells: Box3,
}

/// Two pieces that coincide under a shift.
pub(super) struct Overlap {
    /// The rank at the other end, which is this one for a local overlap.
    pub peer: usize,
    pub from: Piece,
    pub to: Piece,
}

/// One rank's overlaps. The two ends of a message list its overlaps in the same order, so that it
/// needs no header.
#[derive(Default)]
pub(super) struct Overlaps {
    pub local: Vec<Overlap>,
    pub sends: Vec<Overlap>,
    pub receives: Vec<Overlap>,
}

impl Overlaps {
    pub(super) fn of(layout: &Shared, pattern: Pattern) -> Self {
        let overlap = |peer, from: usize, to: usize, shift: [i64; 3]| {
            let cells = pattern.written(layout.boxes[from].0.shifted(shift), layout.boxes[to].0)?;
            let from = Piece { number: from, cells: cells.shifted(shift.map(|by| -by)) };
            Some(Overlap { peer, from, to: Piece { number: to, cells } })
        };
        let reach = from_fn(|axis| pattern.from[axis] + pattern.to[axis]);
        let mut all = Self::default();
        for &own in &layout.own {
            layout.each_neighbour(own, reach, |other, shift| {
                let peer = layout.boxes[other].1;
                if peer == layout.ranks.rank() {
                    all.local.extend(overlap(peer, other, own, shift));
                } else {
                    all.receives.extend(overlap(peer, other, own, shift));
                    all.sends.extend(overlap(peer, own, other, shift.map(|by| -by)));
                }
            });
        }
        // In the order of the memory that they write, tags find more of it in the cache.
        all.local.sort_unstable_by_key(|Overlap { to, .. }| {
            let [x, y, z] = to.cells.lo;
            (to.number, z, y, x)
        });
        for list in [&mut all.sends, &mut all.receives] {
            list.sort_unstable_by_key(|Overlap { peer, from, to }| {
                (*peer, from.number, from.cells.lo, to.number, to.cells.lo)
            });
        }
        all
    }
}

impl Pattern {
    /// The cells in and round the box `to` that get a value from the box `from`, which is disjoint.
    fn written(self, from: Box3, to: Box3) -> Option<Box3> {
        let sources = from.grown(self.from);
        let along = |axis: usize| from_fn(|other| if other == axis { self.to[axis] } else { 0 });
        let within = |layers| Some(to.grown(layers).intersection(sources));
        if self.faces_only {
            // A disjoint box meets the layers on at most one face.
            (0..3).find_map(|axis| within(along(axis)).filter(|cells| !cells.is_empty()))
        } else {
            within(self.to).filter(|cells| !cells.is_empty())
        }
    }
}

/// Whether no cell is written twice, so that threads need no atomics.
pub(super) fn are_thread_safe(overlaps: &[Overlap]) -> bool {
    let mut written: Vec<_> = overlaps.iter().map(|overlap| overlap.to).collect();
    written.sort_unstable_by_key(|piece| piece.number);
    written.chunk_by(|a, b| a.number == b.number).all(|pieces| {
        Tree::new(pieces.iter().map(|piece| piece.cells)).overlapping_pair().is_none()
    })
}
