//! glam's vectors are elements, fields, constants and locals of a loop, with their operators and usual
//! methods. A step of softened gravity agrees with the serial twin.

use glam::Vec3;
use offload::offload;

const WIND: Vec3 = Vec3::new(0.0, 0.25, 0.0);

#[derive(Clone, Copy, offload::DeviceCopy)]
struct Star {
    at: Vec3,
    speed: Vec3,
    mass: f32,
}

#[offload]
fn step(next: &mut [Star], stars: &[Star], dt: f32) {
    #[offload]
    for (new, old) in next.iter_mut().zip(stars) {
        let mut pull = Vec3::ZERO;
        for other in stars {
            let gap = other.at - old.at;
            let square = gap.length_squared() + 0.5;
            pull += gap * (other.mass / (square * square.sqrt()));
        }
        new.speed = old.speed + dt * (pull + old.speed.cross(WIND));
        new.at = old.at + new.speed * dt;
    }
}

fn twin(stars: &[Star], dt: f32) -> Vec<Star> {
    let moved = |old: &Star| {
        let pull = stars.iter().fold(Vec3::ZERO, |sum, other| {
            let gap = other.at - old.at;
            sum + gap * (other.mass * (gap.length_squared() + 0.5).powf(-1.5))
        });
        let speed = old.speed + dt * (pull + old.speed.cross(WIND));
        Star { at: old.at + speed * dt, speed, mass: old.mass }
    };
    stars.iter().map(moved).collect()
}

#[test]
fn gravity_agrees_with_its_twin() {
    offload::with_device(offload::Device::Emulated, main);
    offload::with_device(offload::Device::Cpu, main);
}

fn main() {
    let star = |i: usize| {
        let t = i as f32;
        Star {
            at: Vec3::new(t.sin() * 4.0, t.cos() * 3.0, t * 0.05),
            speed: Vec3::new(1.0, 0.0, t * 0.01),
            mass: 1.0 + (i % 3) as f32,
        }
    };
    let stars: Vec<Star> = (0..150).map(star).collect();
    let mut next = stars.clone();
    launched(|| step(&mut next, &stars, 0.1));
    for (got, want) in next.iter().zip(twin(&stars, 0.1)) {
        assert!((got.at - want.at).length_squared() < 1e-8);
        assert!((got.speed - want.speed).length_squared() < 1e-8);
        assert_eq!(got.mass, want.mass);
    }
}

/// Runs `work`, which must launch a kernel on a device that has kernels.
fn launched(work: impl FnOnce()) {
    let launches = offload::profile(work).launches();
    if matches!(offload::device(), offload::Device::Emulated | offload::Device::Cuda(_)) {
        assert!(launches > 0, "no kernel was launched");
    }
}
