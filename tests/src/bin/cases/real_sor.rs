//! Red-black SOR in place on `ndarray`, for a Poisson problem with a known solution.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder};
use offload::offload;
use std::f64::consts::PI;

const N: usize = 96;
const H: f64 = 1.0 / N as f64;

/// A sweep over both colours, which returns the largest correction that it made.
type Sweep = fn(&mut ArrayViewMut2<f64>, &ArrayView2<f64>, f64) -> f64;

/// The textbook form: one loop per colour. The parity is not affine, so it needs a claim.
#[offload]
fn checkerboard(u: &mut ArrayViewMut2<f64>, f: &ArrayView2<f64>, omega: f64) -> f64 {
    let (rows, columns) = u.dim();
    let mut largest = 0.0_f64;
    for colour in 0..2 {
        // SAFETY: only one colour is written, and all its neighbours are of the other.
        #[offload(collapse = 2, present(u, f), reduction(max: largest), unsafe(independent(u)))]
        for i in 1..rows - 1 {
            let first = 1 + (i + 1 + colour) % 2;
            for j in (first..columns - 1).step_by(2) {
                let around = u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]];
                let correction = omega * (0.25 * (around + H * H * f[[i, j]]) - u[[i, j]]);
                u[[i, j]] += correction;
                largest = largest.max(correction.abs());
            }
        }
    }
    largest
}

/// The same sweep with no claim: each colour is two strided lattices, with affine subscripts.
#[offload]
fn four_lattices(u: &mut ArrayViewMut2<f64>, f: &ArrayView2<f64>, omega: f64) -> f64 {
    let (rows, columns) = u.dim();
    let mut largest = 0.0_f64;
    for (first_row, first_column) in [(1, 1), (2, 2), (1, 2), (2, 1)] {
        #[offload(collapse = 2, present(u, f), reduction(max: largest))]
        for i in (first_row..rows - 1).step_by(2) {
            for j in (first_column..columns - 1).step_by(2) {
                let around = u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]];
                let correction = omega * (0.25 * (around + H * H * f[[i, j]]) - u[[i, j]]);
                u[[i, j]] += correction;
                largest = largest.max(correction.abs());
            }
        }
    }
    largest
}

/// Solves `-laplacian(u) = f`, keeping the boundary of `u`. Returns the number of sweeps.
#[offload]
#[allow(clippy::manual_find)] // The directive needs a statement to stand on.
fn solve(mut u: ArrayViewMut2<f64>, f: ArrayView2<f64>, sweep: Sweep) -> Option<usize> {
    let omega = 2.0 / (1.0 + (PI * H).sin());
    #[offload(data, copy(u), copyin(f))]
    for sweeps in 1..=10 * N {
        if sweep(&mut u, &f, omega) < 1e-12 {
            return Some(sweeps);
        }
    }
    None
}

fn mode(i: usize, j: usize) -> f64 {
    (PI * i as f64 * H).sin() * (2.0 * PI * j as f64 * H).sin()
}

/// A harmonic cubic, which the five-point stencil differentiates exactly.
fn harmonic(i: usize, j: usize) -> f64 {
    let (x, y) = (i as f64 * H, j as f64 * H);
    x * x * x - 3.0 * x * y * y
}

fn solved(sweep: Sweep, column_major: bool) -> Array2<f64> {
    let eigenvalue = 5.0 * PI * PI;
    let f = Array2::from_shape_fn((N + 1, N + 1), |(i, j)| eigenvalue * mode(i, j));
    let mut u = Array2::from_shape_fn((N + 1, N + 1).set_f(column_major), |(i, j)| {
        let on_boundary = i == 0 || i == N || j == 0 || j == N;
        if on_boundary { harmonic(i, j) } else { 0.0 }
    });
    let sweeps = solve(u.view_mut(), f.view(), sweep).expect("no convergence");
    println!("converged in {sweeps} sweeps");

    // The mode is an eigenvector of the stencil too, so the discrete solution is also known.
    let discrete_eigenvalue = (4.0 - 2.0 * (PI * H).cos() - 2.0 * (2.0 * PI * H).cos()) / (H * H);
    for ((i, j), value) in u.indexed_iter() {
        let amplitude = value - harmonic(i, j);
        assert!((amplitude - mode(i, j)).abs() < 3.0 * H * H);
        assert!((amplitude - eigenvalue / discrete_eigenvalue * mode(i, j)).abs() < 1e-10);
    }
    u
}

pub(crate) fn main() {
    let reference = solved(checkerboard, false);
    // Order within a colour does not matter, so these agree to the bit.
    assert!(solved(checkerboard, true) == reference);
    assert!(solved(four_lattices, false) == reference);
    assert!(solved(four_lattices, true) == reference);
}
