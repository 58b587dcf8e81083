//! A collapsed nest whose inner bounds depend on outer indices visits the serial cells, once each.
use ndarray::{Array2, Array3};
use offload::offload;

#[offload]
fn depth_two(n: usize, cap: usize) {
    let mut a = Array2::<u8>::zeros((n, n));
    #[offload(collapse = 2)]
    for i in 0..n {
        for j in 0..=i {
            a[[i, j]] += 1;
        }
    }
    #[offload(collapse = 2)]
    for i in 0..n {
        for j in i..n {
            a[[i, j]] += 4;
        }
    }
    #[offload(collapse = 2)]
    for i in 0..n {
        let end = if i < cap { i } else { cap };
        for j in 3..end {
            a[[i, j]] += 16;
        }
    }
    for ((i, j), &v) in a.indexed_iter() {
        let band = (3..i.min(cap)).contains(&j);
        assert_eq!(v, (j <= i) as u8 + 4 * (j >= i) as u8 + 16 * band as u8);
    }
}

#[offload]
fn depth_three(n: usize) {
    let mut a = Array3::<u8>::zeros((n, n, n));
    #[offload(collapse = 3)]
    for i in 0..n {
        for j in 0..=i {
            for k in 0..j {
                a[[i, j, k]] += 1;
            }
        }
    }
    #[offload(collapse = 3)]
    for i in 0..n {
        for j in i + 1..n {
            for k in i..=j {
                a[[i, j, k]] += 4;
            }
        }
    }
    for ((i, j, k), &v) in a.indexed_iter() {
        let between = i < j && i <= k && k <= j;
        assert_eq!(v, (k < j && j <= i) as u8 + 4 * between as u8);
    }
}

pub(crate) fn main() {
    for n in [0, 1, 2, 31, 32, 33, 70] {
        depth_two(n, 20);
        depth_three(n);
    }
    // More cells than an f32 square root can turn back into a row.
    depth_two(4800, 37);
}
