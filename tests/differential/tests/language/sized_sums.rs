//! Reductions into arrays whose length is known only at run time.

use ndarray::{Array1, Array2, ShapeBuilder};
use offload::offload;
use offload_differential::{agree, on_each_device};
use std::cell::RefCell;

#[offload(reduction(+: sums), reduction(max: tops))]
fn by_label(sums: &mut [f64], tops: &mut Vec<u32>, samples: &[f64]) {
    for (at, &x) in samples.iter().enumerate() {
        sums[at % sums.len()] += x;
        tops[at % 3] = tops[at % 3].max(at as u32);
    }
}

#[test]
fn slices_and_vectors_of_any_length() {
    let samples: Vec<f64> = (0..3000).map(f64::from).collect();
    // The last is too long for each thread to have a share.
    agree(|| {
        [1, 37, 5000].map(|len| {
            let (mut sums, mut tops) = (vec![0.5; len + 1], vec![7; 4]);
            by_label(&mut sums[1..], &mut tops, &samples);
            (sums, tops)
        })
    });
}

#[test]
fn floats_have_the_same_bits_on_all_devices() {
    let samples: Vec<f64> = (0..40_000).map(|at| f64::from(at).sin()).collect();
    let run = || {
        let mut sums = vec![0.0; 5];
        by_label(&mut sums, &mut vec![0; 3], &samples);
        sums
    };
    let first = RefCell::new(None);
    on_each_device(run, |_, serial, found| {
        assert!(serial.iter().zip(found).all(|(a, b)| (a - b).abs() < 1e-9));
        assert_eq!(first.borrow_mut().get_or_insert(found.clone()), found);
    });
}

#[offload]
fn moments(points: &Array2<f64>, mut products: Array2<f64>) -> (Array1<f64>, Array2<f64>) {
    let mut sum = Array1::zeros(points.ncols());
    #[offload(reduction(+: sum, products))]
    for point in points.rows() {
        sum += &point;
        for i in 0..point.len() {
            for j in 0..2 {
                products[[i, j]] += point[i] * point[j];
            }
        }
    }
    (sum, products)
}

#[test]
fn arrays_of_ndarray_in_any_layout() {
    let points = Array2::from_shape_fn((500, 3), |(i, j)| (i * (j + 2) % 11) as f64);
    agree(|| [Array2::ones((3, 2)), Array2::ones((3, 2).f())].map(|it| moments(&points, it)));
}

#[offload]
fn histograms(keys: &[u32]) -> (Vec<u32>, u32, Vec<f64>, Vec<i64>) {
    let (mut counts, mut tops, mut last) = (vec![1u32; 10_000], vec![0.0f64; 5000], vec![0; 5000]);
    let mut total = 0;
    #[offload(reduction(+: counts, total), reduction(max: tops))]
    for &key in keys {
        counts[key as usize % 9973] += 1;
        total += key % 3;
        tops[key as usize % 4999] = tops[key as usize % 4999].max(key as f64);
    }
    // A test and a store are no atomic update, so this one runs as written.
    #[offload(reduction(max: last))]
    for &key in keys {
        if key as i64 > last[key as usize % 7] {
            last[key as usize % 7] = key as i64;
        }
    }
    (counts, total, tops, last)
}

#[test]
fn large_arrays_take_exact_terms_atomically() {
    let keys: Vec<u32> = (0..30_000).map(|at| at * 7 % 20_011).collect();
    agree(|| histograms(&keys));
    let kernels = offload::with_device(offload::Device::Emulated, || {
        offload::kernels(|| drop(histograms(&keys)))
    });
    assert_eq!(kernels.len(), 1);
}

#[offload]
#[allow(clippy::assign_op_pattern, reason = "this spelling is under test")]
fn tallies(steps: usize) -> (Vec<[u32; 3]>, Vec<i64>) {
    let (mut colours, mut levels) = (vec![[1u32; 3]; 9000], vec![1i64; 5000]);
    #[offload(reduction(+: colours, levels))]
    for i in 0..steps {
        for channel in 0..3 {
            colours[i % 7][channel] += (i + channel) as u32;
        }
        levels[i % 11] -= 3;
        levels[(i + 1) % 13] = levels[(i + 1) % 13] + 1;
    }
    (colours, levels)
}

#[test]
fn large_arrays_take_updates_of_parts_and_in_long_form() {
    agree(|| tallies(600));
    let kernels =
        offload::with_device(offload::Device::Emulated, || offload::kernels(|| drop(tallies(600))));
    assert_eq!(kernels.len(), 1);
}
