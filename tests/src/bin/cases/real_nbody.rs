//! Direct-sum gravity with leapfrog, in `f32` and `f64`: Maxwell's ring and a cold collapse.

use offload::{DeviceCopy, offload};
use std::f64::consts::{PI, TAU};
use std::ops::{Add, AddAssign, Div, Mul, Sub};

#[offload(routine)]
trait Real:
    DeviceCopy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn of(x: f64) -> Self;
    fn widen(self) -> f64;
    fn root(self) -> Self;
}

#[offload(routine)]
impl Real for f32 {
    fn of(x: f64) -> Self {
        x as f32
    }
    fn widen(self) -> f64 {
        self as f64
    }
    fn root(self) -> Self {
        self.sqrt()
    }
}

#[offload(routine)]
impl Real for f64 {
    fn of(x: f64) -> Self {
        x
    }
    fn widen(self) -> f64 {
        self
    }
    fn root(self) -> Self {
        self.sqrt()
    }
}

#[derive(Clone, Copy, DeviceCopy)]
struct Vec3<T> {
    x: T,
    y: T,
    z: T,
}

#[offload(routine)]
impl<T: Real> Vec3<T> {
    fn of(x: f64, y: f64, z: f64) -> Self {
        Self {
            x: T::of(x),
            y: T::of(y),
            z: T::of(z),
        }
    }

    fn norm_squared(self) -> T {
        self.x * self.x + self.y * self.y + self.z * self.z
    }
}

#[offload(routine)]
impl<T: Real> AddAssign for Vec3<T> {
    fn add_assign(&mut self, other: Self) {
        self.x = self.x + other.x;
        self.y = self.y + other.y;
        self.z = self.z + other.z;
    }
}

#[offload(routine)]
impl<T: Real> Sub for Vec3<T> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self {
            x: self.x - other.x,
            y: self.y - other.y,
            z: self.z - other.z,
        }
    }
}

#[offload(routine)]
impl<T: Real> Mul<T> for Vec3<T> {
    type Output = Self;
    fn mul(self, factor: T) -> Self {
        Self {
            x: self.x * factor,
            y: self.y * factor,
            z: self.z * factor,
        }
    }
}

struct System<T> {
    mass: Vec<T>,
    position: Vec<Vec3<T>>,
    velocity: Vec<Vec3<T>>,
    softening_squared: T,
}

#[offload]
impl<T: Real> System<T> {
    fn empty(softening: f64) -> Self {
        Self {
            mass: Vec::new(),
            position: Vec::new(),
            velocity: Vec::new(),
            softening_squared: T::of(softening * softening),
        }
    }

    fn add_body(&mut self, mass: f64, position: Vec3<T>, velocity: Vec3<T>) {
        self.mass.push(T::of(mass));
        self.position.push(position);
        self.velocity.push(velocity);
    }

    fn drift(&mut self, dt: T) {
        #[offload(present(self.position, self.velocity))]
        for (position, &velocity) in self.position.iter_mut().zip(&self.velocity) {
            *position += velocity * dt;
        }
    }

    fn kick(&mut self, dt: T) {
        let n = self.mass.len();
        #[offload(default(present))]
        for i in 0..n {
            let mut acceleration = Vec3::<T>::of(0.0, 0.0, 0.0);
            for j in 0..n {
                if j == i {
                    continue;
                }
                let separation = self.position[j] - self.position[i];
                let r2 = separation.norm_squared() + self.softening_squared;
                acceleration += separation * (self.mass[j] / (r2 * r2.root()));
            }
            self.velocity[i] += acceleration * dt;
        }
    }

    fn advance(&mut self, duration: f64, steps: usize) {
        let dt = duration / steps as f64;
        #[offload(data, copyin(self.mass), copy(self.position, self.velocity))]
        for _ in 0..steps {
            self.drift(T::of(0.5 * dt));
            self.kick(T::of(dt));
            self.drift(T::of(0.5 * dt));
        }
    }

    /// Kinetic and potential energy.
    fn energy(&self) -> (f64, f64) {
        let n = self.mass.len();
        let (mut kinetic, mut potential) = (0.0, 0.0);
        #[offload(data, copyin(self.mass, self.position, self.velocity))]
        {
            #[offload(reduction(+: kinetic))]
            for i in 0..n {
                kinetic += 0.5 * (self.mass[i] * self.velocity[i].norm_squared()).widen();
            }
            #[offload(collapse = 2, reduction(+: potential))]
            for i in 0..n {
                for j in 0..i {
                    let r2 = (self.position[j] - self.position[i]).norm_squared();
                    let distance = (r2 + self.softening_squared).root();
                    potential += -(self.mass[i] * self.mass[j] / distance).widen();
                }
            }
        }
        (kinetic, potential)
    }

    /// A reduction cannot be a `Vec3`, so this one is an array.
    fn momentum(&self) -> [f64; 3] {
        let mut total = [0.0; 3];
        #[offload(reduction(+: total))]
        for (&mass, &velocity) in self.mass.iter().zip(&self.velocity) {
            let Vec3 { x, y, z } = velocity * mass;
            total[0] += x.widen();
            total[1] += y.widen();
            total[2] += z.widen();
        }
        total
    }
}

/// Equal moons on a unit circle round a unit mass turn rigidly, at a known rate.
fn maxwell_ring<T: Real>(tolerance: f64) {
    let (moons, mass) = (12, 1e-3);
    let cosecants: f64 = (1..moons)
        .map(|k| (PI * k as f64 / moons as f64).sin().recip())
        .sum();
    let omega = (1.0 + mass * cosecants / 4.0).sqrt();
    let phase = |k| TAU * k as f64 / moons as f64;

    let mut system = System::<T>::empty(0.0);
    for k in 0..moons {
        let (sin, cos) = phase(k).sin_cos();
        system.add_body(
            mass,
            Vec3::of(cos, sin, 0.0),
            Vec3::of(-omega * sin, omega * cos, 0.0),
        );
    }
    system.add_body(1.0, Vec3::of(0.0, 0.0, 0.0), Vec3::of(0.0, 0.0, 0.0));
    let duration = 2.0;
    system.advance(duration, 1000);

    for k in 0..moons {
        let (sin, cos) = (phase(k) + omega * duration).sin_cos();
        let miss = (system.position[k] - Vec3::of(cos, sin, 0.0))
            .norm_squared()
            .root()
            .widen();
        assert!(miss < tolerance, "moon {k} is off by {miss:e}");
    }
    let (kinetic, potential) = system.energy();
    assert!(
        (2.0 * kinetic / potential + 1.0).abs() < tolerance,
        "virial theorem"
    );
}

/// A cube of bodies falls together from rest, keeping its energy and momentum.
fn cold_collapse<T: Real>(momentum_tolerance: f64) {
    let n = 300;
    let mut system = System::<T>::empty(0.1);
    for i in 1..=n {
        let [x, y, z] = [2.0_f64, 3.0, 5.0].map(|p| 2.0 * (i as f64 * p.sqrt()).fract() - 1.0);
        system.add_body(1.0 / n as f64, Vec3::of(x, y, z), Vec3::of(0.0, 0.0, 0.0));
    }
    let (_, initial) = system.energy();
    system.advance(1.0, 200);
    let (kinetic, potential) = system.energy();

    let drift = (kinetic + potential) / initial - 1.0;
    println!(
        "{}: kinetic energy {kinetic:.6}, drift {drift:.2e}",
        std::any::type_name::<T>()
    );
    assert!(kinetic > 0.1 * initial.abs(), "nothing fell");
    assert!(drift.abs() < 2e-5);
    assert!(
        system
            .momentum()
            .iter()
            .all(|p| p.abs() < momentum_tolerance)
    );
}

pub(crate) fn main() {
    maxwell_ring::<f32>(1e-4);
    maxwell_ring::<f64>(5e-6);
    cold_collapse::<f32>(1e-6);
    cold_collapse::<f64>(1e-14);
}
