//! What a parallel loop can run over.

use crate::inputs::{N, integers, reals};
use ndarray::{Array1, Array2, Array3, ShapeBuilder};
use offload::offload;
use offload_differential::agree;
use std::ops::{Range, RangeInclusive};

struct Domain {
    interior: Range<usize>,
    layers: RangeInclusive<i32>,
    cells: Vec<f64>,
}

impl Domain {
    fn owned(&self) -> Range<usize> {
        let label = format!("{}", self.interior.end);
        label.len()..self.interior.end
    }
}

#[test]
#[offload]
fn ranges_in_variables() {
    agree(|| {
        let mut domain = Domain { interior: 1..N - 1, layers: -1..=1, cells: vec![0.0; 3 * N] };
        let (x, all) = (reals(N), 0..N);
        let mut out = vec![0.0; N];
        #[offload]
        for i in all {
            out[i] = x[i];
        }
        #[offload(collapse = 2)]
        for layer in domain.layers.clone() {
            for i in domain.interior.clone().rev().step_by(2) {
                let near = i - 1..i + 2;
                let edge = domain.interior.start + domain.interior.len();
                let inside = domain.interior.contains(&(i + 1)) && *domain.layers.end() > layer;
                domain.cells[(layer + 1) as usize * N + i] = x[near.clone()].iter().sum::<f64>()
                    + near.map(|k| (k + edge) as f64).sum::<f64>() * f64::from(u8::from(inside));
            }
        }
        #[offload]
        for i in domain.owned() {
            out[i] += 1.0;
        }
        let (mut spent, window) = (3..=3, 5..N);
        spent.next();
        #[offload]
        for (cell, value) in out[window.clone()].iter_mut().zip(&x[window.clone()]) {
            *cell -= value + spent.clone().count() as f64;
        }
        (out, domain.cells)
    });
}

#[test]
#[offload]
fn slices_and_their_adaptors() {
    agree(|| {
        let (x, k, mut out) = (reals(N), integers(N + 5), vec![0.0; N]);
        let mut points = vec![0.0f32; 3 * N + 2];
        #[offload]
        for (i, ((cell, &value), count)) in out.iter_mut().zip(&x).zip(&k[2..]).enumerate().skip(1)
        {
            *cell = value * i as f64 + *count as f64;
        }
        #[offload]
        for (point, pair) in points.chunks_exact_mut(3).zip(out.windows(2).rev()) {
            let [first, second] = pair else { unreachable!() };
            point.copy_from_slice(&[*first as f32, *second as f32, (second - first) as f32]);
        }
        #[offload]
        for (run, from) in out.chunks_mut(7).zip(x.chunks(7)) {
            let mut least = &from[0];
            for value in from {
                least = if value < least { value } else { least };
            }
            for cell in run {
                *cell += least;
            }
        }
        #[offload]
        for (cell, i) in std::iter::zip(&mut out, 1u32..) {
            *cell += f64::from(i);
        }
        let mut sum = 0i64;
        #[offload(reduction(^: sum))]
        for mut count in k {
            count *= 3;
            sum ^= i64::from(count);
        }
        (out, points, sum)
    });
}

#[test]
#[offload]
fn ndarray_iterators() {
    agree(|| {
        let from = Array3::from_shape_vec((60, 40, 30).f(), reals(72_000)).unwrap();
        let (mut cube, mut sums) = (Array3::<f64>::zeros(from.dim()), Array2::zeros((60, 40)));
        let mut line = Array1::<f64>::zeros(N);
        #[offload]
        for ((i, j, k), cell) in cube.indexed_iter_mut() {
            *cell = from[[i, j, k]] + (i * j) as f64;
        }
        #[offload(collapse = 2)]
        for (mut to, plane) in sums.outer_iter_mut().zip(cube.outer_iter()) {
            for (j, row) in plane.outer_iter().enumerate() {
                to[j] = row.iter().sum::<f64>() + plane[[j, plane.ncols() - 1]];
            }
        }
        #[offload]
        for (cell, value) in line.as_slice_mut().unwrap().iter_mut().zip(&from) {
            *cell = *value;
        }
        #[offload]
        for (i, cell) in line.indexed_iter_mut() {
            *cell += i as f64;
        }
        #[offload]
        for cell in &mut cube {
            *cell *= 2.0;
        }
        (cube, sums, line)
    });
}

#[test]
#[offload]
fn bounds_of_any_form() {
    agree(|| {
        const SIDE: u16 = 260;
        let (mut out, shape, dt) = (vec![0i64; 70_000], (SIDE, [3i8, 100]), 0.5);
        #[offload(collapse = 2)]
        for i in (0..shape.0).rev() {
            let width = SIDE - i % 3;
            for j in 0..width {
                out[usize::from(i) * 260 + j as usize] = i64::from(i) - j as i64;
            }
        }
        #[offload]
        for i in (-shape.1[1]..=i8::MAX).step_by(shape.1[0] as usize) {
            out[(i as isize + 128) as usize] += 1;
        }
        #[offload]
        for i in 0..std::cmp::min((100.0 / dt) as usize, out.len()) {
            out[i] *= 2;
        }
        out
    });
}
