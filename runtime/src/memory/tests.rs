//! The present table and the places of parts, against a model that lists every element.

use super::{Presence, PresentTable, Slot, layout::Layout};
use crate::{
    capture::{Capture, HostArray},
    site::Site,
    transfer::TransferPlan,
};
use fastrand::Rng;
use std::{collections::HashMap, ptr};

static SITE: Site = Site { file: "model.rs", line: 12, name: "step" };

fn slice<T: Capture>(address: usize, len: usize) -> HostArray {
    HostArray::of_slice(ptr::without_provenance::<T>(address), len)
}

/// The address of each element, in the order of its subscripts.
fn addresses(array: &HostArray, base: u64, strides: &[isize]) -> Vec<u64> {
    (0..array.rank).fold(vec![base], |outer, axis| {
        let step = (strides[axis] * array.element_size as isize) as i64;
        let along = |start: u64| {
            (0..array.shape[axis] as i64).map(move |at| start.wrapping_add_signed(at * step))
        };
        outer.into_iter().flat_map(along).collect()
    })
}

fn on_host(array: &HostArray) -> Vec<u64> {
    addresses(array, array.base.addr() as u64, &array.strides)
}

/// A random view of `array`: sliced, stepped, reversed and transposed.
fn view(mut array: HostArray, random: &mut Rng) -> HostArray {
    for axis in 0..array.rank {
        let size = array.element_size as isize;
        if random.u32(..4) > 0 {
            let (start, step) = (random.usize(..array.shape[axis]), random.usize(1..4));
            array.base = array.base.wrapping_offset(start as isize * array.strides[axis] * size);
            array.shape[axis] = random.usize(1..=(array.shape[axis] - start).div_ceil(step));
            array.strides[axis] *= step as isize;
        }
        if random.u32(..4) == 0 {
            let last = (array.shape[axis] - 1) as isize * array.strides[axis];
            array.base = array.base.wrapping_offset(last * size);
            array.strides[axis] *= -1;
        }
    }
    let (a, b) = (random.usize(..array.rank), random.usize(..array.rank));
    array.shape.swap(a, b);
    array.strides.swap(a, b);
    array
}

#[test]
fn it_agrees_with_a_list_of_every_element() {
    let mut seen = [0; 3];
    for seed in 0..400 {
        let random = &mut Rng::with_seed(seed);
        let mut parent = HostArray { rank: random.usize(1..4), ..slice::<[u16; 3]>(6000, 1) };
        let mut stride = 1;
        for axis in (0..parent.rank).rev() {
            (parent.shape[axis], parent.strides[axis]) = (random.usize(1..9), stride);
            stride *= parent.shape[axis] as isize;
        }
        let (mut table, mut entries) = (PresentTable::default(), Vec::<(Slot, HostArray)>::new());
        // The entry of each element, and its offset in that entry's copy.
        let mut model = HashMap::<u64, (Slot, u64)>::new();
        for _ in 1..80 {
            let inside = random.choice(&entries).copied().filter(|_| random.bool());
            let array = view(inside.map_or(parent, |entry| entry.1), random);
            let known: Vec<_> = on_host(&array).iter().map(|at| model.get(at).copied()).collect();
            let is_whole = known.iter().all(|at| at.map(|at| at.0) == known[0].map(|at| at.0));
            match table.find(&array) {
                Presence::Present => {
                    let (slot, whole) =
                        entries.iter().find(|it| it.0 == known[0].unwrap().0).unwrap();
                    let layout =
                        Layout::new(whole, &TransferPlan::new(whole).device_strides()).unwrap();
                    let (offset, strides) = layout.locate(&array).unwrap();
                    let found = addresses(&array, offset as u64, &strides).into_iter();
                    assert!(found.map(|at| Some((*slot, at))).eq(known), "seed {seed}");
                    seen[0] += 1;
                }
                Presence::Partial => {
                    assert!(inside.is_none() && !is_whole, "seed {seed}");
                    seen[1] += 1;
                }
                Presence::Absent => {
                    assert!(known.iter().all(Option::is_none), "seed {seed}");
                    let slot = table.enter(&array, "a", &SITE).unwrap();
                    let places = addresses(&array, 0, &TransferPlan::new(&array).device_strides());
                    model.extend(
                        on_host(&array).into_iter().zip(places.into_iter().map(|at| (slot, at))),
                    );
                    entries.push((slot, array));
                    seen[2] += 1;
                }
            }
            if !entries.is_empty() && random.u32(..6) == 0 {
                let (slot, _) = entries.swap_remove(random.usize(..entries.len()));
                table.leave(slot);
                model.retain(|_, place| place.0 != slot);
            }
        }
    }
    assert!(seen.iter().all(|&count| count > 1000), "{seen:?}");
}

#[test]
fn long_interleaved_views_are_told_apart() {
    let mut table = PresentTable::default();
    let every = |step, first: usize| {
        let mut array = slice::<f64>(8 * (1 + first), 1 << 36);
        array.strides[0] = step;
        array
    };
    table.enter(&every(4, 0), "a", &SITE);
    assert!(matches!(table.find(&every(6, 1)), Presence::Absent));
    assert!(matches!(table.find(&every(6, 2)), Presence::Partial));
}
