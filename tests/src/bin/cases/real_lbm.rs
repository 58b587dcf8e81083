//! D2Q9 lattice Boltzmann (BGK, Guo forcing): Poiseuille flow against the parabolic profile.

use ndarray::Array2;
use offload::{DeviceCopy, offload};
use std::f64::consts::TAU;

const Q: usize = 9;
const CX: [isize; Q] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
const CY: [isize; Q] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
const OPPOSITE: [usize; Q] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
const WEIGHT: [f64; Q] = {
    let (axis, diagonal) = (1.0 / 9.0, 1.0 / 36.0);
    [
        4.0 / 9.0,
        axis,
        axis,
        axis,
        axis,
        diagonal,
        diagonal,
        diagonal,
        diagonal,
    ]
};

#[derive(Clone, Copy, DeviceCopy)]
struct Fluid {
    /// The relaxation time.
    tau: f64,
    /// The body force along the channel.
    force: f64,
}

#[offload(routine)]
impl Fluid {
    fn viscosity(&self) -> f64 {
        (self.tau - 0.5) / 3.0
    }

    fn collide(&self, f: &mut [f64; Q]) {
        let (rho, jx, jy) = moments(f);
        let (ux, uy) = ((jx + 0.5 * self.force) / rho, jy / rho);
        let omega = 1.0 / self.tau;
        for q in 0..Q {
            let (cx, cy) = (CX[q] as f64, CY[q] as f64);
            let cu = cx * ux + cy * uy;
            let equilibrium = rho * (1.0 + 3.0 * cu + 4.5 * cu * cu - 1.5 * (ux * ux + uy * uy));
            let source = (1.0 - 0.5 * omega) * (3.0 * (cx - ux) + 9.0 * cu * cx) * self.force;
            f[q] += omega * (WEIGHT[q] * equilibrium - f[q]) + WEIGHT[q] * source;
        }
    }
}

/// Density and momentum.
#[offload(routine)]
fn moments(f: &[f64; Q]) -> (f64, f64, f64) {
    let (mut rho, mut jx, mut jy) = (0.0, 0.0, 0.0);
    for (q, &population) in f.iter().enumerate() {
        rho += population;
        jx += population * CX[q] as f64;
        jy += population * CY[q] as f64;
    }
    (rho, jx, jy)
}

/// Periodic in x, with halfway bounce-back walls in y.
struct Channel {
    nx: usize,
    ny: usize,
    fluid: Fluid,
    /// Populations after collision, indexed by `(q * ny + y) * nx + x`.
    f: Vec<f64>,
    next: Vec<f64>,
    ux: Array2<f64>,
}

#[offload]
impl Channel {
    /// At rest, with a sound wave so that streaming along x matters too.
    fn new(nx: usize, ny: usize, fluid: Fluid) -> Self {
        let density = |x| 1.0 + 0.01 * (TAU * x as f64 / nx as f64).cos();
        let f: Vec<_> = (0..Q * ny * nx)
            .map(|i| WEIGHT[i / (ny * nx)] * density(i % nx))
            .collect();
        Self {
            nx,
            ny,
            fluid,
            next: vec![0.0; f.len()],
            f,
            ux: Array2::zeros((ny, nx)),
        }
    }

    #[allow(clippy::needless_range_loop)]
    fn stream_and_collide(&mut self) {
        let (nx, ny) = (self.nx, self.ny);
        #[offload(collapse = 2, present(self.f, self.next))]
        for y in 0..ny {
            for x in 0..nx {
                let mut cell = [0.0; Q];
                for q in 0..Q {
                    let from_x = (x as isize - CX[q]).rem_euclid(nx as isize) as usize;
                    let from_y = y as isize - CY[q];
                    cell[q] = if from_y < 0 || from_y >= ny as isize {
                        self.f[(OPPOSITE[q] * ny + y) * nx + x]
                    } else {
                        self.f[(q * ny + from_y as usize) * nx + from_x]
                    };
                }
                self.fluid.collide(&mut cell);
                // A plain range, so that the subscript is affine beyond doubt.
                for q in 0..Q {
                    self.next[(q * ny + y) * nx + x] = cell[q];
                }
            }
        }
        std::mem::swap(&mut self.f, &mut self.next);
    }

    /// Refreshes `ux`, and returns its largest change.
    fn measure(&mut self) -> f64 {
        let mut change = 0.0_f64;
        #[offload(collapse = 2, present(self.f, self.ux), reduction(max: change))]
        for y in 0..self.ny {
            for x in 0..self.nx {
                let mut cell = [0.0; Q];
                for (q, population) in cell.iter_mut().enumerate() {
                    *population = self.f[(q * self.ny + y) * self.nx + x];
                }
                let (rho, jx, _) = moments(&cell);
                let ux = (jx - 0.5 * self.fluid.force) / rho;
                change = change.max((ux - self.ux[[y, x]]).abs());
                self.ux[[y, x]] = ux;
            }
        }
        change
    }

    /// Returns the number of steps it took to reach the steady state.
    fn settle(&mut self, tolerance: f64, max_steps: usize) -> Option<usize> {
        let mut steps = None;
        // `next` is scratch, but the two trade places, so both are copied back.
        #[offload(data, copy(self.f, self.next, self.ux))]
        for step in 1..=max_steps {
            self.stream_and_collide();
            if step % 250 == 249 && self.measure() < tolerance {
                steps = Some(step);
                break;
            }
        }
        steps
    }
}

pub(crate) fn main() {
    let (nx, ny) = (20, 24);
    // At this relaxation time the walls lie exactly half a cell outside the lattice.
    let fluid = Fluid {
        tau: 0.5 + (3.0_f64 / 16.0).sqrt(),
        force: 2e-5,
    };
    let mut channel = Channel::new(nx, ny, fluid);
    let steps = channel.settle(1e-10, 20_000).expect("no steady state");

    let height = ny as f64;
    let exact = |y: f64| fluid.force / (2.0 * fluid.viscosity()) * y * (height - y);
    let peak = exact(height / 2.0);
    println!("steady after {steps} steps; peak velocity {peak:.6}");
    for ((y, x), ux) in channel.ux.indexed_iter() {
        let error = (ux - exact(y as f64 + 0.5)).abs() / peak;
        assert!(error < 1e-6, "error {error:e} at ({x}, {y})");
    }
    let mass: f64 = channel.f.iter().sum();
    assert!((mass / (nx * ny) as f64 - 1.0).abs() < 1e-11);
    // The populations came back too: they carry the momentum of the parabola.
    let momentum: f64 = channel
        .f
        .chunks(nx * ny)
        .zip(CX)
        .map(|(plane, cx)| cx as f64 * plane.iter().sum::<f64>())
        .sum();
    let expected: f64 = (0..ny)
        .map(|y| exact(y as f64 + 0.5) + 0.5 * fluid.force)
        .sum();
    assert!((momentum / (nx as f64 * expected) - 1.0).abs() < 1e-6);
}
