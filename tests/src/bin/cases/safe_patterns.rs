//! Independent loops that look like races are accepted, and a refusal says which iterations meet.
use crate::failure;
use ndarray::{Array2, Array3, ShapeBuilder};
use offload::{Device, offload, with_device};

#[offload(routine)]
fn cell(row: usize, column: usize, width: usize) -> usize {
    row * width + column
}

#[offload(routine)]
fn accumulate(column: &mut [u32], from: usize) {
    for k in from..column.len() {
        column[k] += column[k - 1];
    }
}

#[offload(routine)]
fn bump(value: &mut u32) {
    *value += 1;
}

#[offload]
fn on_a_slice(a: &mut [u32], n: usize, one: usize) {
    #[offload(collapse = 2)]
    for j in 0..n {
        for i in 0..n {
            bump(&mut a[cell(j, i, n)]);
        }
    }
    #[offload]
    for i in 0..n {
        for k in 1..n {
            a[k * n + i] += a[(k - 1) * n + i];
        }
    }
    #[offload]
    for j in 0..n {
        accumulate(&mut a[j * n..][..n], 1);
    }
    #[offload]
    for i in 0..n {
        let even = 2 * i;
        (a[even], a[even + 1]) = (a[even + 1], a[even] + 1);
    }
    #[offload]
    for i in (1..n - 1).step_by(2) {
        a[i] = a[i - 1] + a[i + 1];
    }
    #[offload(collapse = 2)]
    for j in 1..n - 1 {
        for i in (1 + j % 2..n - 1).step_by(2) {
            a[j * n + i] = a[(j - 1) * n + i] + a[j * n + i + 1];
        }
    }
    #[offload(collapse = 2)]
    for j in 1..n - 1 {
        for i in 1..n - 1 {
            if (i + j) % 2 == one {
                a[j * n + i] = a[(j + 1) * n + i] + a[j * n + i - 1];
            }
        }
    }
    #[offload]
    for i in 0..a.len() / 2 {
        a.swap(i, a.len() - 1 - i);
    }
    #[offload]
    for (step, i) in (0..n).rev().enumerate() {
        a[n + step] += a[i];
    }
    #[offload]
    for i in 0..2 * n {
        if i < n {
            a[i] += a[i + n];
        } else if i == 2 * n - 1 {
            a[2 * n] = 7;
        }
    }
    #[offload]
    for i in 0..n {
        a[(i + 3) % n] += i as u32;
    }
    for pivot in [0, 2] {
        #[offload(collapse = 2)]
        for j in 0..n {
            for i in 0..n {
                if j != pivot && i != pivot {
                    a[j * n + i] = a[j * n + i].min(a[j * n + pivot] + a[pivot * n + i]);
                }
            }
        }
    }
    for bit in [1, 4] {
        #[offload]
        for i in 0..16 {
            if i & bit == 0 && a[i] > a[i | bit] {
                a.swap(i, i ^ bit);
            }
        }
    }
    #[offload]
    for j in 0..n {
        for unsorted in 1..n {
            let mut i = unsorted;
            while i > 0 && a[j * n + i - 1] > a[j * n + i] {
                a.swap(j * n + i - 1, j * n + i);
                i -= 1;
            }
        }
    }
    #[offload]
    for j in 0..n {
        let (mut next, mut kept, mut best) = (j * n, 0, 0);
        for i in 0..n {
            if a[next] % 2 == 0 {
                a[j * n + kept] = a[next];
                kept += 1;
                best = i;
            }
            next += 1;
        }
        a[j * n + best] += 1;
    }
    #[offload]
    for first in 0..3 {
        let mut i = first;
        while i < n {
            a[i] += 1;
            i += 3;
        }
    }
    let offsets = vec![n, 0];
    #[offload]
    for i in 0..n {
        a[offsets[0] + i] += 1;
    }
    #[offload(collapse = 2)]
    for j in 0..n {
        for i in 0..one {
            a[j] += i as u32 + 1;
        }
    }
}

#[offload]
fn on_arrays(square: &mut Array2<u32>, cube: &mut Array3<u32>) {
    let n = square.nrows();
    #[offload(collapse = 2)]
    for j in 0..n {
        for i in 0..j {
            (square[[j, i]], square[[i, j]]) = (square[[i, j]], square[[j, i]] + 1);
        }
    }
    #[offload(collapse = 2)]
    for j in 0..n {
        for i in 0..n {
            if i > j {
                square[[j, i]] += square[[i, j]];
            }
        }
    }
    #[offload(collapse = 2)]
    for j in 1..n {
        for i in j..j + 1 {
            square[[j, i]] += square[[j - 1, i]];
        }
    }
    #[offload(collapse = 2)]
    for j in 0..cube.dim().1 {
        for i in 0..n {
            for k in (1..n).rev() {
                cube[[k - 1, j, i]] += cube[[k, j, i]];
            }
        }
    }
}

fn results(n: usize) -> (Vec<u32>, Array2<u32>, Array3<u32>) {
    let mut a: Vec<u32> = (0..n * n).map(|at| (at * at % 11) as u32).collect();
    on_a_slice(&mut a, n, 1);
    let mut square = Array2::from_shape_vec((n, n).f(), a.clone()).unwrap();
    let mut cube = Array3::from_shape_vec((n, 1, n), a.clone()).unwrap();
    on_arrays(&mut square, &mut cube);
    (a, square, cube)
}

const STORE: u32 = line!() + 6;
#[offload]
fn fill_rows(heights: &mut [u32], pitch: usize, width: usize) {
    #[offload(collapse = 2)]
    for row in 1..5 {
        for column in 0..width {
            heights[cell(row, column, pitch)] = 1;
        }
    }
}

pub(crate) fn main() {
    for n in [4, 7, 200] {
        assert_eq!(results(n), with_device(Device::Serial, || results(n)));
    }
    if offload::device() != Device::Serial {
        let mut heights = vec![0; 100];
        let text = failure(|| fill_rows(&mut heights, 8, 9));
        let meeting = format!(
            "iteration (row = 1, column = 8) can write (line {STORE}) an element of `heights` that \
             iteration (row = 2, column = 0) writes (line {STORE})"
        );
        assert!(text.contains(&meeting) && text.contains(file!()), "{text}");
        assert_eq!(heights, [0; 100]);
    }
}
