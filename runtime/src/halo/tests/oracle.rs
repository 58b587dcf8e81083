//! What any exchange must give, cell by cell and without tags.

use crate::halo::{Box3, BoxArray, Layout, Ranks};
use std::{array::from_fn, collections::HashMap, ops::Range};

/// An exchange on a layout, with what its array stores.
#[derive(Clone, Debug)]
pub(super) struct Case {
    pub domain: Box3,
    pub periodic: [bool; 3],
    pub boxes: Vec<(Box3, usize)>,
    pub stored: ([usize; 3], usize),
    pub ghosts: [usize; 3],
    pub components: Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Fill { faces_only: bool },
    Sum { into: [usize; 3] },
}

/// A whole number, so that sums are exact in any order, which differs from box to box.
fn initial(number: usize, [x, y, z]: [i64; 3], component: usize) -> f64 {
    (1 + (7919 * number as i64 + x + 31 * y + 977 * z + 104_729 * component as i64)
        .rem_euclid(1 << 18)) as f64
}

impl Case {
    pub(super) fn array(&self, ranks: &Ranks) -> BoxArray<f64> {
        let layout = Layout::new(ranks, self.domain, self.periodic, self.boxes.clone()).unwrap();
        let mut array = BoxArray::new(&layout, self.stored.0, self.stored.1, 0.0).unwrap();
        for mut patch in array.host_mut() {
            for (n, mut values) in patch.data.outer_iter_mut().enumerate() {
                let cells = values.iter_mut().zip(patch.stored.cells());
                cells.for_each(|(value, cell)| *value = initial(patch.index, cell, n));
            }
        }
        array
    }

    pub(super) fn run(&self, array: &mut BoxArray<f64>, threshold: usize) {
        let exchange = array.exchange().ghosts(self.ghosts).components(self.components.clone());
        let exchange = exchange.threshold(threshold);
        match self.kind {
            Kind::Fill { faces_only: false } => exchange.fill(),
            Kind::Fill { faces_only: true } => exchange.faces_only().fill(),
            Kind::Sum { into } => exchange.into_ghosts(into).sum(),
        }
        .unwrap();
    }

    fn wrap(&self, cell: [i64; 3]) -> [i64; 3] {
        let (lo, size) = (self.domain.lo, self.domain.size());
        from_fn(|axis| match self.periodic[axis] {
            true => lo[axis] + (cell[axis] - lo[axis]).rem_euclid(size[axis] as i64),
            false => cell[axis],
        })
    }

    fn writes(&self, valid: Box3, cell: [i64; 3]) -> bool {
        let outside = (0..3).filter(|&at| !(valid.lo[at]..=valid.hi[at]).contains(&cell[at]));
        match self.kind {
            Kind::Fill { faces_only } => {
                valid.grown(self.ghosts).contains(cell) && (!faces_only || outside.count() <= 1)
            }
            Kind::Sum { into } => valid.grown(into).contains(cell),
        }
    }

    /// Checks every stored cell of this rank after `run`.
    pub(super) fn check(&self, array: &BoxArray<f64>) {
        let read = if let Kind::Sum { .. } = self.kind { self.ghosts } else { [0; 3] };
        let mut sources: HashMap<_, Vec<_>> = HashMap::new();
        for (number, (valid, _)) in self.boxes.iter().enumerate() {
            for cell in valid.grown(read).cells() {
                sources.entry(self.wrap(cell)).or_default().push((number, cell));
            }
        }
        for patch in array.host() {
            for ((n, k, j, i), &found) in patch.data.indexed_iter() {
                let cell = patch.cell(k, j, i);
                let is_written = self.components.contains(&n) && self.writes(patch.valid, cell);
                let expected = match sources.get(&self.wrap(cell)).filter(|_| is_written) {
                    Some(all) => all.iter().map(|&(number, cell)| initial(number, cell, n)).sum(),
                    None => initial(patch.index, cell, n),
                };
                assert!(
                    found == expected,
                    "box {}, cell {cell:?}, component {n}: {found}, not {expected}, in {self:?}",
                    patch.index
                );
            }
        }
    }
}
