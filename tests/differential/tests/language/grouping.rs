//! Sums and products of floats have the same bits on `cpu` and under every schedule of every GPU.

use crate::{inputs::scrambled, large_nests::thirds};
use ndarray::Array2;
use num_complex::Complex32;
use offload::{Device, offload, with_device};
use offload_differential::under_every_schedule;
use std::fmt::Debug;

/// What `program` gives on `cpu`, which every schedule must give too.
#[track_caller]
fn everywhere<R: Debug>(program: impl Fn() -> R) -> R {
    let expected = with_device(Device::Cpu, &program);
    under_every_schedule(|device, rank| {
        assert_eq!(
            format!("{:?}", program()),
            format!("{expected:?}"),
            "on {device:?}, under schedule {rank}"
        )
    });
    expected
}

/// The tree of pairs, written out.
fn in_pairs(terms: &[f32]) -> f32 {
    match terms {
        [] => -0.0,
        [only] => *only,
        _ => {
            let (left, right) = terms.split_at(terms.len().next_power_of_two() / 2);
            in_pairs(left) + in_pairs(right)
        }
    }
}

#[test]
#[offload]
fn a_sum_is_the_tree_of_pairs_after_its_start_value() {
    let all = thirds(70_003);
    for x in [&all[..1], &all[..5], &all[3..], &all[..16_384]] {
        let sum = everywhere(|| {
            let mut sum = 0.1;
            #[offload(reduction(+: sum))]
            for &term in x {
                sum += term;
            }
            sum
        });
        assert_eq!(sum, 0.1 + in_pairs(x), "{} terms", x.len());
    }
}

#[test]
#[offload]
fn the_cells_of_a_box_are_numbered_in_the_serial_order_whatever_a_guard_skips() {
    let (rows, columns, x) = (3, 23_006, thirds(3 * 23_006));
    let (sum, ..) = everywhere(|| {
        let (mut sum, mut count, mut top) = (0.0, 0, 0.0f32);
        #[offload(collapse = 2, block = 96, reduction(+: sum, count), reduction(max: top))]
        for i in 0..rows {
            for j in 0..columns {
                if j > i {
                    sum += x[j * rows + i];
                    count += 1;
                    top = top.max(x[j]);
                }
            }
        }
        (sum, count, top)
    });
    let terms = (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j)));
    let terms: Vec<_> = terms.map(|(i, j)| if j > i { x[j * rows + i] } else { -0.0 }).collect();
    assert_eq!(sum, in_pairs(&terms));

    let grid = Array2::from_shape_vec((rows, columns), x.clone()).unwrap();
    let sum = everywhere(|| {
        let mut sum = 0.0;
        #[offload(reduction(+: sum))]
        for cell in grid.iter() {
            sum += cell;
        }
        sum
    });
    assert_eq!(sum, in_pairs(&x));
}

#[test]
#[offload]
fn a_row_of_varying_length_is_one_term() {
    let (x, lens) = (thirds(300), Vec::from_iter((0..300).map(|it| scrambled(it) % 50)));
    let sums = everywhere(|| {
        let (mut triangle, mut ragged, mut open) = (0.0, 0.0, 0.0);
        #[offload(collapse = 2, reduction(+: triangle))]
        for i in 0..x.len() {
            for j in 0..i {
                triangle += x[i] * x[j];
            }
        }
        #[offload(collapse = 2, reduction(+: ragged))]
        for i in 0..x.len() {
            for j in 0..lens[i] {
                ragged -= x[j];
            }
        }
        #[offload(reduction(+: open))]
        for i in 0..lens[1] + 200 {
            open += x[i];
        }
        [triangle, open, ragged]
    });
    let rows = (0..300).map(|i| x[..i].iter().map(|other| x[i] * other).sum());
    assert_eq!(sums[..2], [in_pairs(&Vec::from_iter(rows)), in_pairs(&x[..lens[1] + 200])]);
}

#[test]
#[offload]
fn complex_products_and_arrays_of_bins() {
    let x = thirds(40_001);
    let (turn, parts, bins) = everywhere(|| {
        let (mut turn, mut parts, mut bins) = (Complex32::new(0.0, 1.0), [0.5; 3], [0.0; 70]);
        #[offload(reduction(*: turn), reduction(+: parts))]
        for i in 0..x.len() {
            turn *= Complex32::new(1.0, x[i] / 1e6);
            parts[i % 3] += x[i];
        }
        #[offload(reduction(+: bins))]
        for i in 0..x.len() {
            bins[i * 7 % 69] += x[i];
        }
        (turn, parts, bins)
    });
    let total: f32 = x.iter().sum();
    assert!((turn.norm() - 1.0).abs() < 0.01);
    assert!(
        [parts.iter().sum::<f32>(), bins.iter().sum()]
            .iter()
            .all(|it| (it / total - 1.0).abs() < 0.01)
    );
}
