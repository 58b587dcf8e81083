//! Nests whose rows `cpu` runs as one, and nests that only look like those.

use crate::inputs::reals;
use ndarray::{Array2, s};
use offload::offload;
use offload_differential::agree;

/// Enough for several parts of many rows.
const ROWS: usize = 7001;

fn rows_of(columns: usize) -> Array2<f64> {
    Array2::from_shape_vec((ROWS, columns), reals(ROWS * columns)).unwrap()
}

#[offload(routine)]
fn at(a: &Array2<f64>, row: usize, column: usize) -> f64 {
    a[[row, column]]
}

#[test]
#[offload]
fn rows_that_follow_each_other() {
    agree(|| {
        let (v, mut x, mut y) = (rows_of(5), rows_of(5), reals(ROWS * 5));
        let backwards = v.slice(s![..;-1, ..;-1]);
        #[offload(collapse = 2)]
        for p in 2..ROWS - 1 {
            let first = p * 5;
            for c in 1..=5 {
                let own = first + c - 1;
                y[own] += v[[p + 1, c - 1]] - backwards[(p, c - 1)] * v[[0, 2]];
                if y[own] > 0.0 {
                    x[[p, c - 1]] = y[own];
                }
            }
        }
        (x.into_raw_vec_and_offset().0, y)
    });
}

#[test]
#[offload]
fn rows_that_do_not() {
    agree(|| {
        let (v, wide, mut x) = (rows_of(3), rows_of(4), rows_of(3));
        let (weights, fixed) = (reals(3), [0.5, 2.0, 4.0]);
        #[offload(collapse = 2)]
        for p in 0..ROWS {
            for c in 0..3 {
                x[[p, c]] += wide[[p, c]];
            }
        }
        #[offload(collapse = 2)]
        for p in 0..ROWS {
            for c in 0..3 {
                x[[p, c]] += weights[c];
            }
        }
        #[offload(collapse = 2)]
        for p in 0..ROWS {
            for c in 0..3 {
                x[[p, c]] += fixed[c] + v[[p, c]];
            }
        }
        #[offload(collapse = 2)]
        for p in 0..ROWS {
            for c in 0..3 {
                x[[p, c]] += v[[p, c]] * c as f64;
            }
        }
        #[offload(collapse = 2)]
        for p in 0..ROWS {
            for c in 0..3 {
                x[[p, c]] += v[[p, c.min(2)]];
            }
        }
        #[offload(collapse = 2)]
        for p in 0..ROWS {
            for c in 0..3 {
                x[[p, c]] += at(&v, p, c);
            }
        }
        #[offload(collapse = 2)]
        for p in 0..ROWS {
            for c in 0..3 {
                x[[p, c]] += v.row(p)[c];
            }
        }
        #[offload(collapse = 2)]
        for p in 0..ROWS {
            for c in 0..3 {
                x[[p, c]] += v[[ROWS - 1 - p, 2 - c]];
            }
        }
        x.into_raw_vec_and_offset().0
    });
}
