//! Finite differences on staggered grids: Maxwell's equations, and shallow water.

use ndarray::{Array2, Array3};
use offload::{DeviceCopy, DeviceData, offload};
use offload_differential::agree;

#[derive(Clone, Copy, PartialEq, DeviceCopy)]
enum Material {
    Vacuum,
    Glass,
    Metal,
}

#[offload(routine)]
impl Material {
    const fn permittivity(self) -> f32 {
        use Material::*;
        match self {
            Vacuum => 1.0,
            Glass => 2.25,
            Self::Metal => f32::INFINITY,
        }
    }
}

#[derive(DeviceData)]
struct Yee {
    e: [Array3<f32>; 3],
    h: [Array3<f32>; 3],
    material: Array3<Material>,
    courant: f32,
}

#[offload]
impl Yee {
    fn step(&mut self, time: usize) {
        let (nx, ny, nz) = self.material.dim();
        let ([ex, ey, ez], [hx, hy, hz]) = (&self.e, &mut self.h);
        let c = self.courant;
        #[offload(collapse = 3)]
        for i in 0..nx - 1 {
            for j in 0..ny - 1 {
                for k in 0..nz - 1 {
                    let p = [i, j, k];
                    hx[p] -= c * (ez[[i, j + 1, k]] - ez[p] - ey[[i, j, k + 1]] + ey[p]);
                    hy[p] -= c * (ex[[i, j, k + 1]] - ex[p] - ez[[i + 1, j, k]] + ez[p]);
                    hz[p] -= c * (ey[[i + 1, j, k]] - ey[p] - ex[[i, j + 1, k]] + ex[p]);
                }
            }
        }
        #[offload(collapse = 4)]
        for axis in 0..3 {
            let (a, b) = ((axis + 1) % 3, (axis + 2) % 3);
            for i in 1..nx {
                for j in 1..ny {
                    for k in 1..nz {
                        let p = [i, j, k];
                        if self.material[p] == Material::Metal {
                            continue;
                        }
                        let slope = |field: &Array3<f32>, along: usize| {
                            let mut behind = p;
                            behind[along] -= 1;
                            field[p] - field[behind]
                        };
                        let curl = slope(&self.h[b], a) - slope(&self.h[a], b);
                        self.e[axis][p] += c / self.material[p].permittivity() * curl;
                    }
                }
            }
        }
        #[offload(serial)]
        {
            self.e[2][[nx / 2, ny / 2, nz / 2]] += 1.0 / (1 + time) as f32;
        }
    }
}

#[test]
#[offload]
fn maxwell() {
    agree(|| {
        let shape = (20, 22, 24);
        let kinds = [Material::Vacuum, Material::Glass, Material::Vacuum, Material::Metal];
        let material = Array3::from_shape_fn(shape, |(i, j, _)| kinds[(i + j) / 11]);
        let zeros = || [(); 3].map(|()| Array3::zeros(shape));
        let mut yee = Yee { e: zeros(), h: zeros(), material, courant: 0.5 };
        #[offload(data, copy(yee))]
        for time in 0..5 {
            yee.step(time);
        }
        yee.e
    });
}

const GRAVITY: f64 = 9.81;

type State = [f64; 3];

#[offload(routine)]
fn flux(&[h, hu, hv]: &State, along_x: bool) -> (State, f64) {
    let speed = if along_x { hu } else { hv } / h;
    let mut flux = [h * speed, hu * speed, hv * speed];
    flux[if along_x { 1 } else { 2 }] += 0.5 * GRAVITY * h * h;
    (flux, speed.abs() + (GRAVITY * h).sqrt())
}

#[offload(routine)]
fn rusanov(left: &State, right: &State, along_x: bool) -> State {
    let ((f, a), (g, b)) = (flux(left, along_x), flux(right, along_x));
    core::array::from_fn(|k| 0.5 * (f[k] + g[k]) - 0.5 * f64::max(a, b) * (right[k] - left[k]))
}

#[test]
#[offload]
fn shallow_water() {
    agree(|| {
        let (ny, nx) = (40, 50);
        let depth = |(j, i): (usize, usize)| [if i * j < 300 { 2.0 } else { 1.0 }, 0.0, 0.0];
        let mut now = Array2::from_shape_fn((ny, nx), depth);
        let (mut next, mut time) = (now.clone(), 0.0);
        #[offload(data, copy(now), create(next))]
        while time < 0.2 {
            let mut fastest = 0.0_f64;
            #[offload(reduction(max: fastest))]
            for cell in now.iter() {
                fastest = fastest.max(flux(cell, true).1).max(flux(cell, false).1);
            }
            let dt = 0.4 / fastest;
            #[offload]
            for ((j, i), new) in next.indexed_iter_mut() {
                let here = &now[(j, i)];
                let (west, east) = (&now[(j, (i + nx - 1) % nx)], &now[(j, (i + 1) % nx)]);
                let wall = [here[0], here[1], -here[2]];
                let south = if j == 0 { &wall } else { &now[(j - 1, i)] };
                let north = now.get((j + 1, i)).unwrap_or(&wall);
                *new = *here;
                for (sign, left, right, along_x) in [
                    (1.0, west, here, true),
                    (-1.0, here, east, true),
                    (1.0, south, here, false),
                    (-1.0, here, north, false),
                ] {
                    for (value, flux) in new.iter_mut().zip(rusanov(left, right, along_x)) {
                        *value += sign * dt * flux;
                    }
                }
            }
            std::mem::swap(&mut now, &mut next);
            time += dt;
        }
        (now, time)
    });
}
