//! Tags, batches, and the search for neighbours.

use super::{Grid, results::shatter};
use crate::halo::{
    Box3, Ranks,
    array::Storage,
    batch::Batch,
    overlaps::Pattern,
    plan::{Key, Plan},
    search::Tree,
};
use fastrand::Rng;
use std::{ops::Range, rc::Rc};

fn key(from: [usize; 3], to: [usize; 3]) -> Key {
    let storage = Storage { ghosts: [3; 3], components: 40 };
    Key { pattern: Pattern { from, to, faces_only: false }, storage, components: 1 }
}

fn plan(grid: Grid, key: Key) -> Rc<Plan> {
    let layout = grid.layout(&Ranks::single());
    layout.0.plans.get(&layout.0, key)
}

#[test]
fn a_fill_has_the_known_numbers_of_tags_and_cells() {
    let known = [[208, 9728], [276, 6544], [44, 768]];
    for ((grid, ghosts, _), expected) in Grid::KNOWN.into_iter().zip(known) {
        let local = &plan(grid, key([0; 3], [ghosts; 3])).local;
        assert_eq!([local.tags.len(), local.elements()], expected);
    }
}

#[test]
fn a_sum_needs_atomics_only_where_a_cell_gets_several_terms() {
    let is_safe = |ghosts| plan(Grid::SMALL, key(ghosts, [0; 3])).local.thread_safe;
    assert_eq!([[2, 0, 0], [3, 0, 0], [1, 1, 0]].map(is_safe), [true, false, false]);
}

#[test]
fn a_layout_keeps_the_plans_that_were_used_last() {
    let layout = Grid::SMALL.layout(&Ranks::single());
    let get = |components| layout.0.plans.get(&layout.0, Key { components, ..key([0; 3], [1; 3]) });
    let (busy, idle) = (get(1), get(2));
    for components in 3..40 {
        get(components);
        assert!(Rc::ptr_eq(&busy, &get(1)));
    }
    assert_eq!(Rc::strong_count(&idle), 1);
}

fn batches(ranges: impl IntoIterator<Item = Range<usize>>) -> Vec<Vec<usize>> {
    let mut all = Vec::new();
    Batch::cover(ranges, |batch| all.push((0..batch.len()).map(|at| batch.tag(at)).collect()));
    all
}

#[test]
fn a_batch_joins_ranges_that_abut_and_holds_sixteen() {
    assert_eq!(batches([2..4, 9..9, 4..5, 7..8]), [[2, 3, 4, 7]]);
    assert_eq!(batches((0..131).map(|tag| tag..tag + 1)), [Vec::from_iter(0..131)]);
    let apart = batches((0..17).map(|range| 2 * range..2 * range + 1));
    assert_eq!(apart, [(0..32).step_by(2).collect(), vec![32]]);
    assert!(batches([]).is_empty());
}

#[test]
fn the_tree_finds_what_a_search_of_all_boxes_does() {
    let boxes = shatter(Box3::of_size([200; 3]), 500, &mut Rng::with_seed(1));
    let tree = Tree::new(boxes.iter().copied());
    assert_eq!(tree.overlapping_pair(), None);
    for region in boxes.iter().map(|region| region.grown([3, 0, 1])) {
        let mut found = Vec::new();
        tree.search(region, &mut |number| found.push(number));
        found.sort_unstable();
        assert!(found.into_iter().eq((0..boxes.len()).filter(|&at| boxes[at].meets(region))));
    }
}
