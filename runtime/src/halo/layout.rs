//! Boxes with owners, and what the arrays on them share.

use super::{
    Box3, Error, Ranks, buffer::Buffers, error::ensure, plan::Plans, ranks::fingerprint,
    search::Tree,
};
use std::{array::from_fn, fmt, rc::Rc};

/// Sums of a few coordinates below this cannot overflow.
const FARTHEST: i64 = 1 << 48;

/// Disjoint boxes in a domain, each owned by one rank. They need not cover the domain.
///
/// Its arrays share its plans and message buffers, which are freed with the last of them. A clone
/// is another handle to the same layout.
///
/// ```
/// use offload::halo::{Box3, Layout, Ranks};
///
/// let layout = Layout::regular(&Ranks::single(), Box3::of_size([64; 3]), [true, true, false], 16)?;
/// assert_eq!(layout.boxes().len(), 64);
/// # Ok::<(), offload::halo::Error>(())
/// ```
#[derive(Clone)]
pub struct Layout(pub(super) Rc<Shared>);

pub(super) struct Shared {
    pub ranks: Ranks,
    pub boxes: Vec<(Box3, usize)>,
    /// The numbers of this rank's boxes, in rising order.
    pub own: Vec<usize>,
    pub fingerprint: u64,
    pub plans: Plans,
    pub buffers: Buffers,
    domain: Box3,
    periodic: [bool; 3],
    tree: Tree,
}

impl Layout {
    /// A layout of `boxes`, each with the rank that owns it. Every rank calls this with the same list.
    ///
    /// ```
    /// use offload::halo::{Box3, Layout, Ranks};
    ///
    /// let domain = Box3::of_size([32; 3]);
    /// Ranks::on_threads(3, |ranks| {
    ///     let dealt = domain.split(8).zip((0..ranks.size()).cycle());
    ///     assert_eq!(Layout::new(ranks, domain, [true; 3], dealt).unwrap().boxes()[4].1, 1);
    /// });
    /// ```
    ///
    /// # Errors
    ///
    /// If the ranks disagree, if two boxes overlap, or if a box is empty, reaches outside the
    /// domain, or has an owner that does not exist.
    pub fn new(
        ranks: &Ranks,
        domain: Box3,
        periodic: [bool; 3],
        boxes: impl IntoIterator<Item = (Box3, usize)>,
    ) -> Result<Self, Error> {
        let boxes: Vec<_> = boxes.into_iter().collect();
        let (regions, owners): (Vec<_>, Vec<_>) = boxes.iter().copied().unzip();
        // Agreement comes first, so that any later error is every rank's and none is left waiting.
        let agreed = [
            ranks.agree("the layout's domain or periodicity", (domain, periodic))?,
            ranks.agree("the layout's boxes", &regions)?,
            ranks.agree("the owners of the layout's boxes", &owners)?,
        ];
        check(domain, &boxes, ranks.size())?;
        let tree = Tree::new(regions.iter().copied());
        if let Some([first, second]) = tree.overlapping_pair() {
            return Err(Error(format!(
                "boxes {first} and {second} overlap in {}; the boxes of a layout must be disjoint, \
                 and `hi` is inclusive",
                regions[first].intersection(regions[second])
            )));
        }
        Ok(Self(Rc::new(Shared {
            ranks: ranks.clone(),
            own: (0..boxes.len()).filter(|&number| owners[number] == ranks.rank()).collect(),
            boxes,
            fingerprint: fingerprint(agreed),
            plans: Plans::default(),
            buffers: Buffers::default(),
            domain,
            periodic,
            tree,
        })))
    }

    /// The layout that [splits](Box3::split) the domain into cubes of this side, and gives each rank
    /// an equal run of them.
    ///
    /// ```
    /// use offload::halo::{Box3, Layout, Ranks};
    ///
    /// Ranks::on_threads(2, |ranks| {
    ///     let layout = Layout::regular(ranks, Box3::of_size([16, 4, 4]), [false; 3], 4).unwrap();
    ///     assert!(layout.boxes().iter().map(|&(_, owner)| owner).eq([0, 0, 1, 1]));
    /// });
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    ///
    /// # Panics
    ///
    /// If `side` is zero.
    pub fn regular(
        ranks: &Ranks,
        domain: Box3,
        periodic: [bool; 3],
        side: usize,
    ) -> Result<Self, Error> {
        let boxes: Vec<_> = domain.split(side).collect();
        let owners = (0..boxes.len()).map(|number| number * ranks.size() / boxes.len());
        Self::new(ranks, domain, periodic, boxes.iter().copied().zip(owners))
    }

    /// Every rank's boxes, each with its owner.
    ///
    /// ```
    /// use offload::halo::{Box3, Layout, Ranks};
    ///
    /// let cube = Box3::of_size([4; 3]);
    /// assert_eq!(Layout::regular(&Ranks::single(), cube, [true; 3], 8)?.boxes(), [(cube, 0)]);
    /// # Ok::<(), offload::halo::Error>(())
    /// ```
    pub fn boxes(&self) -> &[(Box3, usize)] {
        &self.0.boxes
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Layout")
            .field("domain", &self.0.domain)
            .field("periodic", &self.0.periodic)
            .field("boxes", &self.0.boxes.len())
            .finish_non_exhaustive()
    }
}

fn check(domain: Box3, boxes: &[(Box3, usize)], ranks: usize) -> Result<(), Error> {
    let bounds = Box3 { lo: [-FARTHEST; 3], hi: [FARTHEST; 3] };
    ensure!(!domain.is_empty(), "the domain {domain} is empty; `hi` must not be below `lo`");
    ensure!(
        bounds.hull(domain) == bounds,
        "the domain {domain} is too large; coordinates must lie within 2^48 of zero"
    );
    for (number, &(region, owner)) in boxes.iter().enumerate() {
        ensure!(!region.is_empty(), "box {number}, {region}, is empty; leave it out");
        ensure!(
            domain.hull(region) == domain,
            "box {number}, {region}, reaches outside the domain {domain}; `hi` is inclusive"
        );
        ensure!(
            owner < ranks,
            "box {number} is owned by rank {owner}, but the ranks are numbered from 0 to {}",
            ranks - 1
        );
    }
    Ok(())
}

impl Shared {
    /// Calls `found` with each box and shift by which it comes within `reach` of box `number`, apart
    /// from that box where it stands. The relation is symmetric.
    pub(super) fn each_neighbour(
        &self,
        number: usize,
        reach: [usize; 3],
        mut found: impl FnMut(usize, [i64; 3]),
    ) {
        let around = self.boxes[number].0.grown(reach);
        let period = self.domain.size().map(|cells| cells as i64);
        let image = |cell: [i64; 3]| {
            from_fn(|axis| match self.periodic[axis] {
                true => (cell[axis] - self.domain.lo[axis]).div_euclid(period[axis]),
                false => 0,
            })
        };
        for image in (Box3 { lo: image(around.lo), hi: image(around.hi) }).cells() {
            let shift: [i64; 3] = from_fn(|axis| image[axis] * period[axis]);
            self.tree.search(around.shifted(shift.map(|by| -by)), &mut |other| {
                if (other, shift) != (number, [0; 3]) {
                    found(other, shift);
                }
            });
        }
    }

    /// The other ranks with a box within `reach` of one of ours, in rising order.
    pub(super) fn ranks_within(&self, reach: [usize; 3]) -> Vec<usize> {
        let mut ranks = std::collections::BTreeSet::new();
        for &number in &self.own {
            self.each_neighbour(number, reach, |other, _| _ = ranks.insert(self.boxes[other].1));
        }
        ranks.into_iter().filter(|&rank| rank != self.ranks.rank()).collect()
    }
}
