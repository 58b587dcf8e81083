//! The present table against a model that lists every element.

use crate::{
    capture::{Capture, HostArray},
    memory::{Mapping, Presence, Slot, Table},
    queue::tests::SITE,
    transfer::TransferPlan,
};
use fastrand::Rng;
use std::{collections::HashMap, ptr};

fn slice<T: Capture>(address: usize, len: usize) -> HostArray {
    HostArray::of_slice(ptr::without_provenance::<T>(address), len)
}

fn insert(table: &mut Table, host: HostArray, buffer: u64) -> Slot {
    let plan = TransferPlan::new(&host);
    let (ptr, strides) = (buffer + plan.device_origin() as u64, plan.device_strides());
    table.insert(Mapping { host, ptr, strides, buffer: None, name: "a", site: SITE })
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
        let (mut table, mut entries) = (Table::default(), Vec::<(Slot, HostArray)>::new());
        let mut model = HashMap::<u64, (Slot, u64)>::new();
        for round in 1..80 {
            let inside = random.choice(&entries).copied().filter(|_| random.bool());
            let array = view(inside.map_or(parent, |entry| entry.1), random);
            let known: Vec<_> = on_host(&array).iter().map(|at| model.get(at).copied()).collect();
            match table.find(&array) {
                Presence::Present(copy) => {
                    let found = addresses(&array, copy.ptr, &copy.strides).into_iter();
                    assert!(found.map(|at| copy.slot.zip(Some(at))).eq(known), "seed {seed}");
                    seen[0] += 1;
                }
                Presence::Partial => {
                    assert!(inside.is_none() && known.iter().any(Option::is_some), "seed {seed}");
                    let whole =
                        |at: &Option<(Slot, u64)>| at.map(|at| at.0) == known[0].map(|at| at.0);
                    assert!(!known.iter().all(whole), "seed {seed}");
                    seen[1] += 1;
                }
                Presence::Absent => {
                    assert!(known.iter().all(Option::is_none), "seed {seed}");
                    let slot = insert(&mut table, array, round << 20);
                    let copy = table.mapping(slot);
                    let places = addresses(&array, copy.ptr, &copy.strides).into_iter();
                    model.extend(on_host(&array).into_iter().zip(places.map(|at| (slot, at))));
                    entries.push((slot, array));
                    seen[2] += 1;
                }
            }
            if !entries.is_empty() && random.u32(..6) == 0 {
                let (slot, _) = entries.swap_remove(random.usize(..entries.len()));

                assert!(table.release(slot).is_some());
                model.retain(|_, place| place.0 != slot);
            }
        }
    }
    assert!(seen.iter().all(|&count| count > 1000), "{seen:?}");
}

#[test]
fn a_part_of_an_element_is_found_and_another_type_is_not() {
    let mut table = Table::default();
    insert(&mut table, slice::<[f32; 3]>(1200, 10), 1 << 20);
    insert(&mut table, slice::<([u8; 4], [u8; 4], bool)>(9000, 10), 2 << 20);
    let offset = |array| match table.find(&array) {
        Presence::Present(copy) => Some(copy.ptr % (1 << 20)),
        _ => None,
    };
    assert_eq!(offset(slice::<f32>(1224, 3)), Some(24));
    assert_eq!(offset(slice::<f32>(1200, 30)), Some(0));
    assert_eq!(offset(slice::<f32>(1200, 31)), None);
    assert_eq!(offset(slice::<u32>(1200, 3)), None);
    let field = std::mem::offset_of!(([u8; 4], [u8; 4], bool), 1);
    assert_eq!(offset(slice::<u8>(9009 + field, 4)), Some(9 + field as u64));
    assert_eq!(offset(slice::<bool>(9009 + field, 4)), None);
    assert_eq!(offset(slice::<u8>(9000, 90)), None);
    assert_eq!(offset(slice::<bool>(77, 0)), Some(0));
}

#[test]
fn long_interleaved_views_are_told_apart() {
    let mut table = Table::default();
    let every = |step, first: usize| {
        let mut array = slice::<f64>(8 * (1 + first), 1 << 36);
        array.strides[0] = step;
        array
    };
    insert(&mut table, every(4, 0), 0);
    assert!(matches!(table.find(&every(6, 1)), Presence::Absent));
    assert!(matches!(table.find(&every(6, 2)), Presence::Partial));
}
