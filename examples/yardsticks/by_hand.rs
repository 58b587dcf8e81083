//! The yardstick loops written by hand for rayon, over disjoint slices so that they vectorise.
//! Where it is not plain which form is best, there are two, and the faster one counts.

use crate::annotated::LEVELS;
use num_complex::Complex32;
use rayon::prelude::*;

const CHUNK: usize = 1 << 14;

/// Runs a task with the instructions that `cpu` has for a proved loop, if the processor has them.
#[inline(always)]
fn wide<R>(task: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi2")
    {
        #[target_feature(enable = "avx2,fma,bmi2")]
        fn run<R>(task: impl FnOnce() -> R) -> R {
            task()
        }
        // SAFETY: the processor has these features.
        return unsafe { run(task) };
    }
    task()
}

/// The same for a block. Only code that is inlined into `wide` gets the instructions.
macro_rules! wide {
    ($($code:tt)*) => {
        wide(#[inline(always)] || { $($code)* })
    };
}

pub(crate) fn triad(a: &mut [f64], b: &[f64], c: &[f64]) {
    (a.par_chunks_mut(CHUNK), b.par_chunks(CHUNK), c.par_chunks(CHUNK)).into_par_iter().for_each(
        |(a, b, c)| {
            wide! {
                for ((a, b), c) in a.iter_mut().zip(b).zip(c) {
                    *a = b + 0.4 * c;
                }
            }
        },
    );
}

/// Eight partial sums keep the additions from waiting for one another.
pub(crate) fn dot(b: &[f64], c: &[f64]) -> f64 {
    let chunk = |(b, c): (&[f64], &[f64])| {
        wide! {
            let ((b, b_rest), (c, c_rest)) = (b.as_chunks::<8>(), c.as_chunks::<8>());
            let mut lanes = [0.0; 8];
            for (b, c) in b.iter().zip(c) {
                lanes = std::array::from_fn(|l| lanes[l] + b[l] * c[l]);
            }
            b_rest.iter().zip(c_rest).map(|(b, c)| b * c).chain(lanes).sum::<f64>()
        }
    };
    b.par_chunks(CHUNK).zip(c.par_chunks(CHUNK)).map(chunk).sum()
}

pub(crate) fn stencil(v: &mut [f64], u: &[f64], n: usize) {
    v.par_chunks_mut(n * n).enumerate().take(n - 1).skip(1).for_each(|(k, plane)| {
        wide! {
            let m = n - 2;
            for j in 1..n - 1 {
                let at = (k * n + j) * n + 1;
                let run = |first: usize| &u[first..][..m];
                let (here, west, east) = (run(at), run(at - 1), run(at + 1));
                let (south, north, below, above) =
                    (run(at - n), run(at + n), run(at - n * n), run(at + n * n));
                let out = &mut plane[j * n + 1..][..m];
                for i in 0..m {
                    let around = west[i] + east[i] + south[i] + north[i] + below[i] + above[i];
                    out[i] = here[i] + 0.1 * (around - 6.0 * here[i]);
                }
            }
        }
    });
}

fn axpy_to_diagonal(x: &mut [Complex32], res: &[Complex32], g: Complex32, col: usize) {
    wide! {
        for (x, r) in x[..=col].iter_mut().zip(res) {
            *x += g * r;
        }
    }
}

pub(crate) fn x_per_frequency(
    x: &mut [Complex32],
    res: &[Complex32],
    green: &[Complex32],
    n: usize,
) {
    for (plane, &g) in x.chunks_mut(n * n).zip(green) {
        let columns = plane.par_chunks_mut(n).zip(res.par_chunks(n)).enumerate();
        columns.for_each(|(col, (x, res))| axpy_to_diagonal(x, res, g, col));
    }
}

pub(crate) fn x_frequencies_in_parallel(
    x: &mut [Complex32],
    res: &[Complex32],
    green: &[Complex32],
    n: usize,
) {
    x.par_chunks_mut(n).enumerate().for_each(|(at, x)| {
        let (w, col) = (at / n, at % n);
        axpy_to_diagonal(x, &res[col * n..], green[w], col);
    });
}

/// Solves `WIDTH` neighbouring columns at a time. `n` is a multiple of it.
pub(crate) fn column<const WIDTH: usize>(x: &mut [f64], [a, b, c, d]: [&[f64]; 4], n: usize) {
    let share = (n / WIDTH).div_ceil(8 * rayon::current_num_threads()) * WIDTH;
    // Each task gets its own piece of every level.
    let mut tasks: Vec<Vec<&mut [f64]>> = (0..n.div_ceil(share)).map(|_| Vec::new()).collect();
    for level in x.chunks_mut(n) {
        tasks.iter_mut().zip(level.chunks_mut(share)).for_each(|(task, piece)| task.push(piece));
    }
    tasks.into_par_iter().enumerate().for_each(|(task, mut x)| {
        wide! {
            let (mut cp, mut dp) = ([[0.0; WIDTH]; LEVELS], [[0.0; WIDTH]; LEVELS]);
            for first in (0..x[0].len()).step_by(WIDTH) {
                let (mut c_last, mut d_last) = ([0.0; WIDTH], [0.0; WIDTH]);
                for k in 0..LEVELS {
                    let at = k * n + task * share + first;
                    let (a, b, c, d) =
                        (&a[at..][..WIDTH], &b[at..][..WIDTH], &c[at..][..WIDTH], &d[at..][..WIDTH]);
                    for i in 0..WIDTH {
                        let m = 1.0 / (b[i] - a[i] * c_last[i]);
                        c_last[i] = c[i] * m;
                        d_last[i] = (d[i] - a[i] * d_last[i]) * m;
                    }
                    (cp[k], dp[k]) = (c_last, d_last);
                }
                let mut above = [0.0; WIDTH];
                for k in (0..LEVELS).rev() {
                    above = std::array::from_fn(|i| dp[k][i] - cp[k][i] * above[i]);
                    x[k][first..][..WIDTH].copy_from_slice(&above);
                }
            }
        }
    });
}
