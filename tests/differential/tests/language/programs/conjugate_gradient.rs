//! A solver that is generic over its number, with the matrix in another crate.

use geometry::Csr;
use num_traits::{Float, NumAssign};
use offload::{DeviceCopy, offload};
use offload_differential::on_each_device;

trait Real: Float + NumAssign + DeviceCopy + std::iter::Sum {}

impl<T: Float + NumAssign + DeviceCopy + std::iter::Sum> Real for T {}

#[offload(reduction(+: sum), present(a, b))]
fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    let mut sum = T::zero();
    for (&a, &b) in a.iter().zip(b) {
        sum += a * b;
    }
    sum
}

#[offload]
fn solve<T: Real>(matrix: &Csr<T>, b: &[T], tolerance: T) -> Result<Vec<T>, String> {
    let n = matrix.rows();
    let (mut x, mut r, mut p, mut q) = (vec![T::zero(); n], b.to_vec(), b.to_vec(), b.to_vec());
    #[offload(data, copy(x, r, p), copyin(matrix), create(q))]
    {
        let mut rho = dot(&r, &r);
        for iteration in 1.. {
            matrix.apply(&p, &mut q);
            let alpha = rho / dot(&p, &q);
            let previous = std::mem::replace(&mut rho, T::zero());
            #[offload(reduction(+: rho))]
            for i in 0..n {
                x[i] += alpha * p[i];
                r[i] -= alpha * q[i];
                rho += r[i].powi(2);
            }
            if rho.sqrt() < tolerance {
                break;
            } else if iteration == 100 {
                return Err(format!("no convergence in {iteration} iterations"));
            }
            #[offload]
            for (p, r) in p.iter_mut().zip(&r) {
                *p = *r + rho / previous * *p;
            }
        }
    }
    Ok(x)
}

#[test]
fn converges() {
    let n = 40_000;
    let row = |i: usize| vec![((i + n - 1) % n, -1.0), (i, 4.0), ((i + 1) % n, -1.0)];
    let (matrix, b) = (Csr::from_rows((0..n).map(row)), crate::inputs::reals(n));
    on_each_device(
        || solve(&matrix, &b, 1e-4).unwrap(),
        |device, _, x| {
            let solved = (0..n).all(|i| (matrix.row_times(i, x) - b[i]).abs() < 1e-4);
            assert!(solved, "on {device:?}");
        },
    );
}
