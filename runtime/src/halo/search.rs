//! Finds the boxes that meet a region, without looking at all of them.

use super::Box3;

/// A tree of bounding boxes, split at the median. Unlike a grid of bins, it suits boxes of any mix
/// of sizes. The middle node of a slice is its root, and the two sides are its subtrees.
pub(super) struct Tree(Vec<Node>);

struct Node {
    own: Box3,
    number: usize,
    /// Of the subtree.
    hull: Box3,
}

impl Tree {
    pub(super) fn new(boxes: impl Iterator<Item = Box3>) -> Self {
        let nodes = boxes.enumerate().map(|(number, own)| Node { own, number, hull: own });
        let mut nodes: Vec<_> = nodes.collect();
        arrange(&mut nodes);
        Self(nodes)
    }

    /// Calls `found` with the number of each box that meets `region`.
    pub(super) fn search(&self, region: Box3, found: &mut impl FnMut(usize)) {
        search(&self.0, region, found);
    }

    /// The numbers of two boxes that share a cell, the lower first.
    pub(super) fn overlapping_pair(&self) -> Option<[usize; 2]> {
        self.0.iter().find_map(|node| {
            let mut other = None;
            self.search(node.own, &mut |met| other = other.or((met != node.number).then_some(met)));
            other.map(|other| [other.min(node.number), other.max(node.number)])
        })
    }
}

fn arrange(nodes: &mut [Node]) {
    let Some(hull) = nodes.iter().map(|node| node.own).reduce(Box3::hull) else { return };
    let centre = |node: &Node| std::array::from_fn(|axis| node.own.lo[axis] + node.own.hi[axis]);
    // The centres choose the axis, not the hull: pencils all span their longest one.
    let centres = nodes.iter().map(centre).map(|at| Box3 { lo: at, hi: at }).reduce(Box3::hull);
    let spread = centres.unwrap_or(hull).size();
    let axis = (0..3).max_by_key(|&axis| spread[axis]).unwrap_or_default();
    let (below, root, above) =
        nodes.select_nth_unstable_by_key(nodes.len() / 2, |node| centre(node)[axis]);
    root.hull = hull;
    arrange(below);
    arrange(above);
}

fn search(nodes: &[Node], region: Box3, found: &mut impl FnMut(usize)) {
    let middle = nodes.len() / 2;
    let Some(root) = nodes.get(middle).filter(|root| root.hull.meets(region)) else { return };
    if root.own.meets(region) {
        found(root.number);
    }
    search(&nodes[..middle], region, found);
    search(&nodes[middle + 1..], region, found);
}
