//! What exchanges give, and what they cost.

use super::{
    Grid, on_both_devices,
    oracle::{Case, Kind},
};
use crate::{
    Device, DeviceCopy,
    halo::{Box3, BoxArray, Patch, Ranks},
    offload, profile, with_device,
};
use fastrand::Rng;
use ndarray::{ArrayView4, ArrayViewMut4};
use std::{array::from_fn, fmt::Debug, ops::Add};

/// Cuts a box at random places, into boxes of unlike sizes.
pub(super) fn shatter(whole: Box3, cuts: usize, rng: &mut Rng) -> Vec<Box3> {
    let mut boxes = vec![whole];
    for _ in 0..cuts {
        let (at, axis) = (rng.usize(..boxes.len()), rng.usize(..3));
        let mut upper = boxes[at];
        if upper.lo[axis] < upper.hi[axis] {
            boxes[at].hi[axis] = rng.i64(upper.lo[axis]..upper.hi[axis]);
            upper.lo[axis] = boxes[at].hi[axis] + 1;
            boxes.push(upper);
        }
    }
    boxes
}

/// It may have holes, ranks with no box, and ghosts that are wider than the domain.
fn random_case(ranks: usize, rng: &mut Rng) -> Case {
    let domain = Box3::of_size(from_fn(|_| rng.usize(1..8))).shifted(from_fn(|_| rng.i64(-9..9)));
    let mut boxes = shatter(domain, rng.usize(..10), rng);
    boxes.retain(|_| rng.u8(..8) > 0);
    let stored: ([usize; 3], usize) = (from_fn(|_| rng.usize(..4)), rng.usize(1..4));
    let ghosts = stored.0.map(|layers| if rng.bool() { layers } else { rng.usize(..=layers) });
    let first = rng.usize(..stored.1);
    Case {
        domain,
        periodic: from_fn(|_| rng.bool()),
        boxes: boxes.into_iter().map(|region| (region, rng.usize(..ranks))).collect(),
        stored,
        ghosts,
        components: first..rng.usize(first + 1..=stored.1),
        kind: match rng.u8(..4) {
            0 | 1 => Kind::Fill { faces_only: rng.bool() },
            2 => Kind::Sum { into: [0; 3] },
            _ => Kind::Sum { into: ghosts.map(|layers| rng.usize(..=layers)) },
        },
    }
}

#[test]
fn any_exchange_on_any_layout_agrees_with_the_oracle() {
    on_both_devices(|| {
        for count in [1, 2, 5] {
            Ranks::on_threads(count, |ranks| {
                let mut rng = Rng::with_seed(count as u64);
                for _ in 0..60 {
                    let case = random_case(count, &mut rng);
                    let mut array = case.array(ranks);
                    case.run(&mut array, if rng.bool() { 0 } else { usize::MAX });
                    case.check(&array);
                }
            });
        }
    });
}

/// An array that holds `valid` in its valid cells and `ghost` in the rest.
fn marked<T: DeviceCopy>(ranks: &Ranks, valid: T, ghost: T) -> BoxArray<T> {
    let mut array = BoxArray::new(&Grid::SMALL.layout(ranks), [1; 3], 1, ghost).unwrap();
    for mut patch in array.host_mut() {
        patch.data.slice_mut(ndarray::s![.., 1..5, 1..5, 1..5]).fill(valid);
    }
    array
}

#[test]
fn only_values_from_other_ranks_are_narrowed() {
    const THIRD: f64 = 1.0 / 3.0;
    on_both_devices(|| {
        Ranks::on_threads(2, |ranks| {
            let mut array = marked(ranks, THIRD, -1.0);
            array.exchange().wire::<f32>().fill().unwrap();
            for patch in array.host() {
                // The boxes alternate between the two ranks along x.
                for ((.., i), &found) in patch.data.indexed_iter() {
                    let is_foreign = i == 0 || i == 5;
                    assert_eq!(found, if is_foreign { f64::from(THIRD as f32) } else { THIRD });
                }
            }
        });
    });
}

fn sums_eight_terms_at_a_corner<T: DeviceCopy + Add<Output = T> + PartialEq + Debug>(
    one: T,
    eight: T,
) {
    Ranks::on_threads(2, |ranks| {
        let mut array = marked(ranks, one, one);
        array.exchange().sum().unwrap();
        assert_eq!([[0, 1, 1, 1], [0, 2, 2, 2]].map(|at| array.host()[0].data[at]), [eight, one]);
    });
}

#[test]
fn elements_may_be_of_any_type() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
    struct Material {
        solid: bool,
        density: f64,
    }
    on_both_devices(|| {
        sums_eight_terms_at_a_corner(1u8, 8);
        #[cfg(feature = "num-complex")]
        sums_eight_terms_at_a_corner::<num_complex::Complex64>(1.0.into(), 8.0.into());
        Ranks::on_threads(3, |ranks| {
            let rock = Material { solid: true, density: 2.5 };
            let mut array = marked(ranks, rock, Material { solid: false, density: 0.0 });
            array.exchange().fill().unwrap();
            assert!(array.host().iter().all(|patch| patch.data.iter().all(|&cell| cell == rock)));
        });
    });
}

#[test]
fn several_exchanges_can_be_in_flight_and_finish_in_any_order() {
    on_both_devices(|| {
        Ranks::on_threads(3, |ranks| {
            let mut first = marked(ranks, 1.0, 0.0);
            let (mut second, mut third) = (marked(ranks, 2.0, 0.0), first.clone());
            for _ in 0..2 {
                let mut flights = [&mut first, &mut second, &mut third]
                    .map(|array| array.exchange().threshold(0).start_fill().unwrap());
                flights.rotate_left(ranks.rank());
            }
            for (array, value) in [(first, 1.0), (second, 2.0), (third, 1.0)] {
                assert!(array.host().iter().all(|patch| patch.data.iter().all(|&x| x == value)));
            }
        });
    });
}

#[test]
fn an_exchange_finishes_on_the_device_where_it_started() {
    Ranks::on_threads(2, |ranks| {
        let mut array = marked(ranks, 1.0, 0.0);
        for [start, finish] in [[Device::Emulated, Device::Cpu], [Device::Cpu, Device::Emulated]] {
            let flight = with_device(start, || array.exchange().start_sum().unwrap());
            with_device(finish, || flight.finish());
            with_device(finish, || array.exchange().fill().unwrap());
        }
        assert_eq!(array.host()[0].data[[0, 0, 0, 0]], 8.0);
    });
}

#[test]
fn a_repeated_exchange_moves_only_messages_and_launches_as_often_for_any_number_of_boxes() {
    for side in [8, 2] {
        let grid = Grid { size: [16, 8, 8], side, periodic: [true; 3] };
        let test = |ranks: &Ranks| {
            let layout = grid.layout(ranks);
            let [mut first, mut second] =
                [(); 2].map(|()| BoxArray::new(&layout, [1; 3], 2, 0.0f64).unwrap());
            first.exchange().components(0..1).fill().unwrap();
            second.mapped(|_| ());
            // The plan serves any array of this shape, from any first component.
            let cost = profile(|| second.exchange().components(1..2).fill().unwrap());
            let faces = 2 * layout.0.own.len() * (side + 2).pow(2);
            let expected = if ranks.size() == 1 { (1, 0) } else { (3, 8 * faces as u64) };
            assert_eq!((cost.launches(), cost.bytes_to_device()), expected);
            assert_eq!(cost.bytes_to_host(), expected.1);
        };
        with_device(Device::Emulated, || [1, 2].map(|count| Ranks::on_threads(count, test)));
    }
}

#[test]
fn a_launch_for_each_tag_gives_the_same() {
    with_device(Device::Emulated, || {
        Ranks::on_threads(2, |ranks| {
            let mut fused = marked(ranks, 1.0, 2.0);
            let mut apart = fused.clone();
            fused.exchange().sum().unwrap();
            apart.mapped(|_| ());
            let cost = profile(|| apart.exchange().launch_per_tag().sum().unwrap());
            // Each of a box's 26 tags is packed or saved, and then added, and both count its cells first.
            assert_eq!(cost.launches(), 4 * 26 * 2 * 2);
            assert!(fused.host().iter().zip(apart.host()).all(|(a, b)| a.data == b.data));
        })
    });
}

#[offload(collapse = 4)]
fn add_x(to: &mut [Patch<ArrayViewMut4<i64>>], from: &[Patch<ArrayView4<i64>>]) {
    for b in 0..to.len() {
        let (_, depth, height, width) = to[b].data.dim();
        for k in 0..depth {
            for j in 0..height {
                for i in 0..width {
                    to[b].data[[1, k, j, i]] =
                        from[b].data[[0, k, j, i]] + from[b].cell(k, j, i)[0];
                }
            }
        }
    }
}

#[test]
fn a_loop_of_the_users_runs_over_boxes_of_unlike_sizes() {
    on_both_devices(|| {
        let layout = Grid { size: [9, 5, 4], ..Grid::SMALL }.layout(&Ranks::single());
        let from = BoxArray::new(&layout, [1, 0, 2], 2, 100).unwrap();
        let mut to = from.clone();
        from.mapped(|from| to.mapped_mut(|to| add_x(to, from)));
        for patch in to.host() {
            for ((n, k, j, i), &found) in patch.data.indexed_iter() {
                assert_eq!(found, 100 + n as i64 * patch.cell(k, j, i)[0]);
            }
        }
    });
}
