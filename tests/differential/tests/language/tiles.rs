//! Contractions in shared memory, and stencils that march, at sizes that fill no tile evenly.
//!
//! The `block` clauses keep out the schedules that share inner loops, which are slow to emulate.

use crate::large_nests::thirds;
use ndarray::Array3;
use offload::offload;
use offload_differential::agree_under_every_schedule;

const TILES: &[&str] = &["in shared memory, with"];
const MARCH: &[&str] = &["each thread marches"];

fn doubles(len: usize) -> Vec<f64> {
    thirds(len).into_iter().map(|it| f64::from(it) / 7.0).collect()
}

#[offload]
fn product(c: &mut [f32], a: &[f32], b: &[f32], [m, n, p]: [usize; 3]) {
    #[offload(collapse = 2, block = 256)]
    for i in 0..m {
        for j in 0..n {
            let mut sum = 0.0;
            for k in 0..p {
                sum += a[i * p + k] * b[k * n + j];
            }
            c[i * n + j] = sum;
        }
    }
}

/// A batch of products with both operands transposed, which add to what is there.
#[offload]
fn batch(c: &mut [f64], a: &[f64], b: &[f64], [m, n, p]: [usize; 3]) {
    #[offload(collapse = 3, block = 64)]
    for at in 0..2 {
        for i in 1..m {
            for j in 0..n {
                for k in 2..p {
                    c[(at * m + i) * n + j] += a[(at * p + k) * m + i] * b[(at * n + j) * p + k];
                }
            }
        }
    }
}

#[offload]
fn min_plus(c: &mut [f32], a: &[f32], b: &[f32], [m, n, p]: [usize; 3]) {
    #[offload(collapse = 2, block = 128)]
    for i in 0..m {
        for j in 0..n {
            let (row, mut best) = (i * p, c[i * n + j]);
            for k in 0..p {
                let through = a[row + k] + b[j * p + k];
                if through < best {
                    best = through;
                }
            }
            c[i * n + j] = best;
        }
    }
}

#[offload]
fn wave<const R: usize>(old: &mut [f32], u: &[f32], n: usize) {
    #[offload(collapse = 3, block = 128)]
    for k in R..n - R {
        for j in R..n - R {
            for i in R..n - R {
                let p = (k * n + j) * n + i;
                let mut sum = -3.0 * u[p];
                for r in 1..=R {
                    let across = u[p - r] + u[p + r] + u[p - r * n] + u[p + r * n];
                    sum += (across + u[p - r * n * n] + u[p + r * n * n]) * (1.0 / r as f32);
                }
                old[p] = 2.0 * u[p] - old[p] + 0.1 * sum;
            }
        }
    }
}

#[offload]
fn smooth(out: &mut Array3<f64>, u: &Array3<f64>, n: usize) {
    #[offload(collapse = 3, block = 64)]
    for k in 1..n - 1 {
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let mut sum = 0.0;
                for dk in 0..3 {
                    for dj in 0..3 {
                        for di in 0..3 {
                            sum += u[[k + dk - 1, j + dj - 1, i + di - 1]];
                        }
                    }
                }
                out[[k, j, i]] = sum * 0.03;
            }
        }
    }
}

#[offload]
fn blur(out: &mut [f32], u: &[f32], n: usize) {
    #[offload(collapse = 2, block = 32)]
    for j in 2..n - 2 {
        for i in 2..n - 2 {
            let mut sum = 0.0;
            for dj in 0..5 {
                for di in 0..5 {
                    sum += u[(j + dj - 2) * n + i + di - 2] * (1 + dj * di) as f32;
                }
            }
            out[j * n + i] = sum;
        }
    }
}

#[test]
fn contractions_keep_the_order_of_their_steps() {
    let sizes @ [m, n, p] = [131, 70, 37];
    let (a, b) = (thirds(m * p), thirds(n * p));
    for contraction in [product, min_plus] {
        agree_under_every_schedule(TILES, || {
            let mut c = thirds(m * n);
            contraction(&mut c, &a, &b, sizes);
            c
        });
    }
    agree_under_every_schedule(TILES, || {
        let mut c = doubles(2 * m * n);
        batch(&mut c, &doubles(2 * m * p), &doubles(2 * n * p), sizes);
        c
    });
}

#[test]
#[offload]
fn a_product_for_tensor_cores() {
    let n = 37;
    // Sums of small whole numbers are exact, whatever is fused.
    let a: Vec<f64> = doubles(n * n).into_iter().map(f64::round).collect();
    agree_under_every_schedule(&["tensor cores"], || {
        let mut c = vec![1.0; n * n];
        #[offload(collapse = 2, block = 128, fast_math)]
        for i in 0..n {
            for j in 0..n {
                for k in 0..n {
                    c[i * n + j] += a[i * n + k] * a[k * n + j];
                }
            }
        }
        c
    });
}

#[test]
fn stencils_march_with_rows_of_any_alignment() {
    for n in [28, 26, 25] {
        agree_under_every_schedule(MARCH, || {
            let mut old = thirds(n * n * n);
            wave::<3>(&mut old, &thirds(n * n * n), n);
            old
        });
    }
    let n = 20;
    agree_under_every_schedule(MARCH, || {
        let mut out = vec![0.0; n * n];
        blur(&mut out, &thirds(n * n), n);
        out
    });
    let u = Array3::from_shape_vec((n, n, n), doubles(n * n * n)).unwrap();
    agree_under_every_schedule(MARCH, || {
        let mut out = u.clone();
        smooth(&mut out, &u, n);
        out.into_raw_vec_and_offset().0
    });
}

#[test]
#[offload]
fn packs_follow_the_alignment_of_each_launch() {
    let (n, image) = (24, thirds(580));
    agree_under_every_schedule(MARCH, || {
        let mut out = vec![0.0; 2 * n * n + 1];
        #[offload(data, copyin(image), copy(out))]
        for shift in 0..2 {
            blur(&mut out[shift * (n * n + 1)..][..n * n], &image[shift..][..n * n], n);
        }
        out
    });
}
