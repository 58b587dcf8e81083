//! Inner loops that are made parallel unasked. Under every schedule they give the serial loop's bits.

use crate::{inputs::scrambled, large_nests::thirds};
use offload::offload;
use offload_differential::{agree_under_every_schedule, panics_under_every_schedule};

const JOINED: &str = "joins the parallel ones";
const SHARED: &str = "threads run each iteration";
const DEALT: &str = "each block deals out";

/// Where each row starts. Most rows are short, some are empty, and one is long.
fn uneven_starts(rows: usize) -> Vec<usize> {
    let len = |row| if row == 37 { 700 } else { scrambled(row) % 9 };
    (0..=rows).map(|row| (0..row).map(len).sum()).collect()
}

#[test]
#[offload]
fn a_perfect_nest_with_only_its_outer_loop_marked() {
    let (n, u) = (7, thirds(7 * 7 * 7));
    agree_under_every_schedule(&[JOINED, SHARED], || {
        let (mut next, mut count) = (vec![0.0; u.len()], 0u32);
        #[offload(reduction(^: count))]
        for k in 1..n - 1 {
            let plane = k * n * n;
            for j in 1..n {
                for i in 0..=j as i32 {
                    let at = plane + j * n + i as usize;
                    if u[at] > 100.0 {
                        continue;
                    }
                    next[at] = u[at - n] + u[at + n * n];
                    count ^= at as u32;
                }
            }
        }
        (next, count)
    });
}

#[test]
#[offload]
fn a_softmax() {
    let (rows, n, x) = (5, 83, thirds(5 * 83));
    agree_under_every_schedule(&[SHARED], || {
        let mut y = vec![0.0; rows * n];
        #[offload]
        for i in 0..rows {
            let mut top = f32::NEG_INFINITY;
            for j in 0..n {
                top = top.max(x[i * n + j]);
            }
            let mut sum = 0.0;
            for j in 0..n {
                let e = (top - x[i * n + j]).sqrt();
                y[i * n + j] = e;
                sum += e;
            }
            y[i * n] += 1.0;
            for j in 0..n {
                y[i * n + j] /= sum;
            }
        }
        y
    });
}

#[test]
#[offload]
fn recurrences_under_conditions_and_with_stores() {
    let (rows, n, x) = (6, 70, thirds(6 * 70));
    agree_under_every_schedule(&[SHARED], || {
        let (mut best, mut smoothed) = (vec![(0.0, 0, 0, [0.0; 3]); rows], vec![0.0; rows * n]);
        #[offload]
        for i in 0..rows {
            let (mut least, mut at, mut bits, mut moments) = (f32::MAX, 0, 5u32, [0.0; 3]);
            for j in 0..n {
                if j == i {
                    continue;
                }
                if x[i * n + j] < least {
                    (least, at) = (x[i * n + j], j);
                }
                if x[j] > 0.0 {
                    let weight = x[j] * x[i * n + j];
                    for power in 0..3 {
                        moments[power] += weight / (power + 1) as f32;
                    }
                }
                bits = bits.wrapping_add(x[j].to_bits());
            }
            best[i] = (least, at, bits, moments);
            let mut mean = least;
            for j in (0..n).rev() {
                mean = 0.9 * mean + 0.1 * x[i * n + j];
                smoothed[i * n + j] = mean;
            }
        }
        (best, smoothed)
    });
}

#[test]
#[offload]
fn a_loop_whose_steps_depend_on_each_other_stays_in_order() {
    let (rows, n) = (3, 40);
    agree_under_every_schedule(&[], || {
        let mut y = thirds(rows * n);
        #[offload]
        for i in 0..rows {
            for j in 1..n {
                y[i * n + j] += y[i * n + j - 1];
            }
        }
        let order: Vec<usize> = (0..rows * n).map(|at| at / n * n + at % 7).collect();
        let mut last = vec![0; rows * n];
        // The claim is about the rows. Within one, the last store must win.
        #[offload(unsafe(independent(last)))]
        for i in 0..rows {
            for j in 0..n {
                last[order[i * n + j]] = j;
            }
        }
        (y, last)
    });
}

#[offload]
fn sparse_product(starts: &[usize], columns: &[usize], x: &[f32]) -> (Vec<f32>, Vec<u32>, usize) {
    let rows = starts.len() - 1;
    let (mut y, mut seen, mut widest) = (vec![1.0; rows], vec![0; x.len()], 0);
    #[offload(atomic(seen), reduction(max: widest))]
    for row in 0..rows {
        let scale = x[row];
        if scale < 120.0 {
            let mut sum = y[row];
            for k in starts[row]..starts[row + 1] {
                sum += scale * x[columns[k]];
                seen[columns[k]] ^= k as u32;
                widest = widest.max(columns[k]);
            }
            y[row] = sum;
        }
    }
    (y, seen, widest)
}

#[test]
fn uneven_rows() {
    let (starts, x) = (uneven_starts(75), thirds(90));
    let mut columns: Vec<usize> = (0..starts[75]).map(|k| scrambled(k) % 90).collect();
    agree_under_every_schedule(&[DEALT, SHARED], || sparse_product(&starts, &columns, &x));
    let row = (0..75).rfind(|&row| x[row] < 120.0 && starts[row] < starts[row + 1]).unwrap();
    columns[starts[row]] = 91;
    panics_under_every_schedule("the index is 91", || _ = sparse_product(&starts, &columns, &x));
}

#[test]
#[offload]
fn a_band_costs_its_own_cells() {
    let n: usize = 1 << 17;
    agree_under_every_schedule(&[], || {
        let mut pairs = Vec::new();
        #[offload(collapse = 2, append(pairs))]
        for i in 0..n {
            for j in i + 1..n.min(i + 5) {
                if (i ^ j) % 4096 == 4095 {
                    pairs.push((i, j));
                }
            }
        }
        pairs
    });
}
