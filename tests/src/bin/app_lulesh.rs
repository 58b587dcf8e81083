//! The Sedov blast that LLNL's LULESH solves, as ordinary Rust with directives added and nothing else changed.
//! It reaches LULESH's origin energy, and its arrays stay on the device. To time it: `app_lulesh 128 200`.
#![allow(clippy::all, unreachable_pub, reason = "it is written as an application is")]

use geometry::{Hex, Vec3};
use offload::{DeviceCopy, DeviceData, offload};
use std::time::Instant;

mod geometry {
    use offload::{DeviceCopy, offload};
    use std::iter::Sum;
    use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg, Sub};

    #[derive(DeviceCopy, Clone, Copy, Default, Debug, PartialEq)]
    pub struct Vec3(pub [f64; 3]);

    macro_rules! binary {
        ($name:ident, $method:ident, $op:tt) => {
            #[offload(routine)]
            impl $name for Vec3 {
                type Output = Vec3;
                fn $method(self, other: Vec3) -> Vec3 { Vec3(std::array::from_fn(|k| self.0[k] $op other.0[k])) }
            }
        };
    }
    binary!(Add, add, +);
    binary!(Sub, sub, -);
    #[offload(routine)]
    impl Mul<Vec3> for f64 {
        type Output = Vec3;
        fn mul(self, v: Vec3) -> Vec3 {
            Vec3(v.0.map(|x| self * x))
        }
    }
    #[offload(routine)]
    impl Neg for Vec3 {
        type Output = Vec3;
        fn neg(self) -> Vec3 {
            -1.0 * self
        }
    }
    #[offload(routine)]
    impl AddAssign for Vec3 {
        fn add_assign(&mut self, other: Vec3) {
            *self = *self + other;
        }
    }
    #[offload(routine)]
    impl Sum for Vec3 {
        fn sum<I: Iterator<Item = Vec3>>(terms: I) -> Vec3 {
            terms.fold(Vec3::ZERO, Add::add)
        }
    }
    #[offload(routine)]
    impl Index<usize> for Vec3 {
        type Output = f64;
        fn index(&self, k: usize) -> &f64 {
            &self.0[k]
        }
    }
    #[offload(routine)]
    impl IndexMut<usize> for Vec3 {
        fn index_mut(&mut self, k: usize) -> &mut f64 {
            &mut self.0[k]
        }
    }
    #[offload(routine)]
    impl Vec3 {
        pub const ZERO: Vec3 = Vec3([0.0; 3]);
        pub fn dot(self, other: Vec3) -> f64 {
            self.0.iter().zip(other.0).map(|(a, b)| a * b).sum()
        }
        pub fn cross(self, other: Vec3) -> Vec3 {
            let (Vec3([a, b, c]), Vec3([x, y, z])) = (self, other);
            Vec3([b * z - c * y, c * x - a * z, a * y - b * x])
        }
    }

    const FACES: [[usize; 4]; 6] =
        [[0, 1, 2, 3], [0, 4, 5, 1], [1, 5, 6, 2], [2, 6, 7, 3], [3, 7, 4, 0], [4, 7, 6, 5]];
    const AROUND: [[usize; 6]; 8] = [
        [1, 2, 3, 4, 5, 7],
        [2, 3, 0, 5, 6, 4],
        [3, 0, 1, 6, 7, 5],
        [0, 1, 2, 7, 4, 6],
        [7, 6, 5, 0, 3, 1],
        [4, 7, 6, 1, 0, 2],
        [5, 4, 7, 2, 1, 3],
        [6, 5, 4, 3, 2, 0],
    ];

    /// A vector at each corner of an element.
    #[derive(DeviceCopy, Clone, Copy)]
    pub struct Hex(pub [Vec3; 8]);

    #[offload(routine)]
    impl Hex {
        pub fn gather(from: &[Vec3], corners: &[u32; 8]) -> Hex {
            Hex(corners.map(|n| from[n as usize]))
        }

        pub fn volume(&self) -> f64 {
            let d = |a: usize, b: usize| self.0[a] - self.0[b];
            ((d(3, 1) + d(7, 2)).dot(d(6, 3).cross(d(2, 0)))
                + (d(4, 3) + d(5, 7)).dot(d(6, 4).cross(d(7, 0)))
                + (d(1, 4) + d(2, 5)).dot(d(6, 1).cross(d(5, 0))))
                * (1.0 / 12.0)
        }

        /// The derivatives along the element's own three axes.
        pub fn axes(&self) -> [Vec3; 3] {
            let [a, b, c, d] =
                [(6, 0), (5, 3), (7, 1), (4, 2)].map(|(to, from)| self.0[to] - self.0[from]);
            [0.25 * (a + b - c - d), 0.25 * (a - b + c - d), 0.25 * (a + b + c + d)]
        }

        pub fn normals(&self) -> [Vec3; 8] {
            let mut normals = [Vec3::ZERO; 8];
            for face in FACES {
                let [a, b, c, d] = face.map(|n| self.0[n]);
                let area = 0.0625 * (d + c - b - a).cross(c + b - d - a);
                for n in face {
                    normals[n] += area;
                }
            }
            normals
        }

        pub fn volume_gradient(&self) -> [Vec3; 8] {
            AROUND.map(|around| {
                let [a, b, c, d, e, f] = around.map(|n| self.0[n]);
                (1.0 / 12.0) * ((b + c).cross(a + b) + (a + e).cross(d + e) + (d + f).cross(c + f))
            })
        }

        pub fn length(&self, volume: f64) -> f64 {
            let areas = FACES.iter().map(|face| {
                let [a, b, c, d] = face.map(|n| self.0[n]);
                let (f, g) = ((c - a) - (d - b), (c - a) + (d - b));
                f.dot(f) * g.dot(g) - f.dot(g).powi(2)
            });
            4.0 * volume / areas.fold(0.0, f64::max).sqrt()
        }
    }
}

const MODES: [[f64; 8]; 4] = [
    [1., 1., -1., -1., -1., -1., 1., 1.],
    [1., -1., -1., 1., -1., 1., 1., -1.],
    [1., -1., 1., -1., 1., -1., 1., -1.],
    [-1., 1., -1., 1., 1., -1., 1., -1.],
];
const TINY: f64 = 1e-36;

#[derive(DeviceCopy, Clone, Copy)]
enum Side {
    Element(u32),
    Mirror,
    Free,
}

#[derive(DeviceCopy, Clone, Copy, Debug)]
enum Failure {
    Volume,
    Viscosity,
}

#[derive(DeviceData)]
struct Domain {
    x: Vec<Vec3>,
    u: Vec<Vec3>,
    force: Vec<Vec3>,
    node_mass: Vec<f64>,
    mirrors: [Vec<u32>; 3],
    corners: Vec<[u32; 8]>,
    sides: Vec<[[Side; 2]; 3]>,
    regions: Vec<Vec<u32>>,
    e: Vec<f64>,
    p: Vec<f64>,
    q: Vec<f64>,
    v: Vec<f64>,
    volume0: Vec<f64>,
    sound: Vec<f64>,
    length: Vec<f64>,
    rate: Vec<f64>,
}

#[offload(routine)]
fn cut(x: f64, below: f64) -> f64 {
    if x.abs() < below { 0.0 } else { x }
}

#[offload(routine)]
fn pressure(e: f64, v: f64) -> f64 {
    cut(2.0 / 3.0 / v * e, 1e-7).max(0.0)
}

#[offload(routine)]
fn sound_speed(e: f64, p: f64, v: f64) -> f64 {
    match 2.0 / 3.0 * (e + v * p) {
        square if square <= 0.1111111e-36 => 0.3333333e-18,
        square => square.sqrt(),
    }
}

#[offload]
impl Domain {
    fn new(n: usize) -> Domain {
        let node = |i: usize, j: usize, k: usize| ((k * (n + 1) + j) * (n + 1) + i) as u32;
        let grid = |n: usize| (0..n * n * n).map(move |c| [c % n, c / n % n, c / (n * n)]);
        let x: Vec<_> =
            grid(n + 1).map(|at| Vec3(at.map(|i| 1.125 * i as f64 / n as f64))).collect();
        let corners: Vec<_> = grid(n)
            .map(|[i, j, k]| {
                [
                    (0, 0, 0),
                    (1, 0, 0),
                    (1, 1, 0),
                    (0, 1, 0),
                    (0, 0, 1),
                    (1, 0, 1),
                    (1, 1, 1),
                    (0, 1, 1),
                ]
                .map(|(a, b, c)| node(i + a, j + b, k + c))
            })
            .collect();
        let sides = grid(n)
            .enumerate()
            .map(|(c, at)| {
                std::array::from_fn(|d| {
                    let step = n.pow(d as u32);
                    [
                        if at[d] == 0 { Side::Mirror } else { Side::Element((c - step) as u32) },
                        if at[d] == n - 1 { Side::Free } else { Side::Element((c + step) as u32) },
                    ]
                })
            })
            .collect();
        let mirrors = std::array::from_fn(|d| {
            grid(n + 1).filter(|at| at[d] == 0).map(|[i, j, k]| node(i, j, k)).collect()
        });
        let volume0: Vec<_> = corners.iter().map(|c| Hex::gather(&x, c).volume()).collect();
        let mut node_mass = vec![0.0; x.len()];
        for (c, volume) in corners.iter().zip(&volume0) {
            c.iter().for_each(|&n| node_mass[n as usize] += volume / 8.0);
        }
        let (cells, mut regions) = (corners.len(), vec![vec![]; 11]);
        (0..cells).for_each(|c| regions[c / 100 * 7 % 11].push(c as u32));
        let zeros = vec![0.0; cells];
        let mut e = zeros.clone();
        e[0] = 3.948746e7 * (n as f64 / 45.0).powi(3);
        Domain {
            u: vec![Vec3::ZERO; x.len()],
            force: vec![Vec3::ZERO; x.len()],
            x,
            node_mass,
            mirrors,
            corners,
            sides,
            regions,
            e,
            p: zeros.clone(),
            q: zeros.clone(),
            v: vec![1.0; cells],
            volume0,
            sound: zeros.clone(),
            length: zeros.clone(),
            rate: zeros,
        }
    }

    fn forces(&mut self) {
        self.force.fill(Vec3::ZERO);
        #[offload(atomic(self.force))]
        for (c, corners) in self.corners.iter().enumerate() {
            let (x, u) = (Hex::gather(&self.x, corners), Hex::gather(&self.u, corners));
            let mut force = x.normals().map(|n| (self.p[c] + self.q[c]) * n);
            let (volume, gradient) = (self.volume0[c] * self.v[c], x.volume_gradient());
            let stiffness = -0.03 * self.sound[c] * self.volume0[c] / volume.cbrt();
            for mode in &MODES {
                let bend = volume.recip() * mode.iter().zip(x.0).map(|(&g, x)| g * x).sum::<Vec3>();
                let shape: [f64; 8] = std::array::from_fn(|n| mode[n] - gradient[n].dot(bend));
                let speed: Vec3 = shape.iter().zip(u.0).map(|(&g, u)| g * u).sum();
                for (f, g) in force.iter_mut().zip(shape) {
                    *f += stiffness * g * speed;
                }
            }
            for (&n, f) in corners.iter().zip(force) {
                self.force[n as usize] += f;
            }
        }
    }

    fn move_nodes(&mut self, dt: f64) {
        for (axis, mirror) in self.mirrors.iter().enumerate() {
            #[offload]
            for &n in mirror {
                self.force[n as usize][axis] = 0.0;
            }
        }
        #[offload]
        for (((x, u), &f), m) in
            self.x.iter_mut().zip(&mut self.u).zip(&self.force).zip(&self.node_mass)
        {
            *u = Vec3((*u + dt / m * f).0.map(|u| cut(u, 1e-7)));
            *x += dt * *u;
        }
    }

    fn elements(&mut self, dt: f64) -> Result<(), Failure> {
        let cells = self.corners.len();
        let (mut v_new, mut du, mut dx) =
            (vec![0.0; cells], vec![[0.0; 3]; cells], vec![[0.0; 3]; cells]);
        #[offload]
        for c in 0..cells {
            let (x, u) =
                (Hex::gather(&self.x, &self.corners[c]), Hex::gather(&self.u, &self.corners[c]));
            let volume = x.volume();
            v_new[c] = volume / self.volume0[c];
            self.length[c] = x.length(volume);
            let (axes, speeds) = (x.axes(), u.axes());
            let half: [Vec3; 3] = std::array::from_fn(|d| axes[d] - 0.5 * dt * speeds[d]);
            let area = |of: &[Vec3; 3], d: usize| of[(d + 1) % 3].cross(of[(d + 2) % 3]);
            self.rate[c] = (0..3).map(|d| area(&half, d).dot(speeds[d])).sum::<f64>()
                / area(&half, 1).dot(half[1]);
            for d in 0..3 {
                let a = area(&axes, d);
                dx[c][d] = volume / (a.dot(a) + TINY).sqrt();
                du[c][d] = a.dot(speeds[d]) / (volume + TINY);
            }
        }
        #[offload]
        let inverted = v_new.iter().any(|&v| v <= 0.0);
        if inverted {
            return Err(Failure::Volume);
        }
        for region in &self.regions {
            #[offload]
            for &c in region {
                let c = c as usize;
                let (mut linear, mut quadratic) = (0.0, 0.0);
                if self.rate[c] <= 0.0 {
                    for (d, sides) in self.sides[c].iter().enumerate() {
                        let [low, high] = sides.map(|side| match side {
                            Side::Element(other) => du[other as usize][d],
                            Side::Mirror => du[c][d],
                            Side::Free => 0.0,
                        } / (du[c][d] + TINY));
                        let phi =
                            (0.5 * (low + high)).min(2.0 * low).min(2.0 * high).clamp(0.0, 1.0);
                        let jump = (du[c][d] * dx[c][d]).min(0.0);
                        linear -= 0.5 / v_new[c] * jump * (1.0 - phi);
                        quadratic += 2.0 / 3.0 / v_new[c] * jump * jump * (1.0 - phi * phi);
                    }
                }
                let (v, dv, old) = (v_new[c], v_new[c] - self.v[c], self.p[c] + self.q[c]);
                let viscosity = |e, p, v| {
                    if dv > 0.0 { 0.0 } else { sound_speed(e, p, v) * linear + quadratic }
                };
                let (mut e, v_half) = (self.e[c] - 0.5 * dv * old, v - 0.5 * dv);
                let half = pressure(e, v_half) + viscosity(e, pressure(e, v_half), v_half);
                e = cut(e + 0.5 * dv * (3.0 * old - 4.0 * half), 1e-7);
                e = cut(
                    e - (7.0 * old - 8.0 * half + pressure(e, v) + viscosity(e, pressure(e, v), v))
                        * dv
                        / 6.0,
                    1e-7,
                );
                let p = pressure(e, v);
                (self.e[c], self.p[c], self.q[c]) = (e, p, cut(viscosity(e, p, v), 1e-7));
                self.sound[c] = sound_speed(e, p, v);
                self.v[c] = if (v - 1.0).abs() < 1e-10 { 1.0 } else { v };
            }
        }
        #[offload]
        let excess = self.q.iter().any(|&q| q > 1e12);
        if excess { Err(Failure::Viscosity) } else { Ok(()) }
    }

    fn stable_step(&self) -> f64 {
        let (mut courant, mut hydro) = (1e20_f64, 1e20_f64);
        #[offload(reduction(min: courant, hydro))]
        for (c, &rate) in self.rate.iter().enumerate().filter(|(_, rate)| **rate != 0.0) {
            let speed =
                (self.sound[c].powi(2) + (16.0 * self.length[c] * rate.min(0.0)).powi(2)).sqrt();
            courant = courant.min(self.length[c] / speed);
            hydro = hydro.min(0.1 / (rate.abs() + 1e-20));
        }
        if hydro < 0.5 * courant { hydro * 2.0 / 3.0 } else { 0.5 * courant }
    }

    fn run(&mut self, limit: usize) -> Result<usize, Failure> {
        let (mut time, mut cycle, mut dt) =
            (0.0, 0, 0.5 * self.volume0[0].cbrt() / (2.0 * self.e[0]).sqrt());
        let mut start = Instant::now();
        #[offload(data, copy(self))]
        while time < 1e-2 && cycle < limit {
            if cycle > 0 {
                let stable = self.stable_step();
                dt = if (1.0..1.1).contains(&(stable / dt)) { dt } else { stable.min(1.2 * dt) };
            }
            let left = 1e-2 - time;
            dt = dt.min(if left > dt && left < 4.0 * dt / 3.0 { 2.0 * dt / 3.0 } else { left });
            (time, cycle) = (time + dt, cycle + 1);
            self.forces();
            self.move_nodes(dt);
            self.elements(dt)?;
            if cycle == 3 {
                start = Instant::now();
            }
            if cycle == limit {
                println!(
                    "{:.4} ms a cycle",
                    start.elapsed().as_secs_f64() * 1e3 / (cycle - 3) as f64
                );
            }
        }
        Ok(cycle)
    }
}

fn main() -> Result<(), Failure> {
    let argument = |i: usize| std::env::args().nth(i).map(|a| a.parse().unwrap());
    if let (Some(edge), Some(cycles)) = (argument(1), argument(2)) {
        return Domain::new(edge).run(cycles).map(drop);
    }
    let mut domain = Domain::new(10);
    let profile = offload::profile(|| assert_eq!(domain.run(1000).unwrap(), 231));
    assert_eq!(format!("{:.6e}", domain.e[0]), "2.720531e4");
    // The domain is 0.3 MB. One array of it, moved in each cycle, would add 1.8 MB.
    let moved = profile.bytes_to_device() + profile.bytes_to_host();
    assert!(moved < 1_500_000, "{moved} bytes moved");
    Ok(())
}
