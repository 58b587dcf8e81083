//! Dense linear algebra and a transform, whose proofs rest on run-time sizes.

use crate::inputs::reals;
use num_complex::Complex64;
use offload::offload;
use offload_differential::agree;

const TILE: usize = 4;

#[test]
#[offload]
fn products_and_elimination() {
    agree(|| {
        let (n, mut a) = (50, reals(2500));
        let b: Vec<Vec<f64>> = a.chunks(n).map(<[f64]>::to_vec).collect();
        let mut c = vec![0.0; n * n];
        #[offload(collapse = 2)]
        for i0 in (0..n).step_by(TILE) {
            for j0 in (0..n).step_by(TILE) {
                let mut tile = [[0.0; TILE]; TILE];
                let (rows, columns) = (i0..(i0 + TILE).min(n), j0..n.min(j0 + TILE));
                for k in 0..n {
                    for i in rows.clone() {
                        for j in columns.clone() {
                            tile[i - i0][j - j0] += a[i * n + k] * b[k][j];
                        }
                    }
                }
                for (i, row) in rows.zip(&tile) {
                    c[i * n..][columns.clone()].copy_from_slice(&row[..columns.len()]);
                }
            }
        }
        #[offload(data, copy(a))]
        for k in 0..n {
            #[offload]
            for i in k + 1..n {
                a[i * n + k] /= a[k * n + k];
            }
            #[offload(collapse = 2)]
            for i in k + 1..n {
                for j in k + 1..n {
                    a[i * n + j] -= a[i * n + k] * a[k * n + j];
                }
            }
        }
        #[offload]
        for i in 0..n {
            for j in 0..i {
                c.swap(i * n + j, j * n + i);
            }
        }
        (a, c)
    });
}

#[test]
#[offload]
fn butterflies() {
    agree(|| {
        let (bits, n) = (14, 1 << 14);
        let from: Vec<_> = reals(n).iter().map(|&re| Complex64::new(re, 0.0)).collect();
        let turns: Vec<_> = (0..n).map(|k| Complex64::cis(k as f64)).collect();
        let mut x = from.clone();
        #[offload]
        for i in 0..n {
            x[i] = from[i.reverse_bits() >> (usize::BITS - bits)];
        }
        for half in [1, 8, 4096] {
            #[offload]
            for t in 0..n / 2 {
                let (group, k) = (t / half, t % half);
                let (low, high) = (2 * half * group + k, 2 * half * group + k + half);
                let turned = turns[k * n / half] * x[high];
                x[high] = x[low] - turned;
                x[low] += turned;
            }
            #[offload]
            for block in x.chunks_exact_mut(2 * half) {
                let (low, high) = block.split_at_mut(half);
                for (a, b) in low.iter_mut().zip(high) {
                    (*a, *b) = (*a + *b, *a - *b);
                }
            }
        }
        x
    });
}
