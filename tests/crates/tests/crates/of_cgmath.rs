//! A crate that has no feature, described as a user would.

use crate::compare::{inputs, number};
use cgmath::{InnerSpace, Point3, Vector3, Zero, dot};
use described::*;
use offload::{DeviceCopy, offload};
use offload_differential::agree;

mod described {
    use cgmath::{BaseFloat, InnerSpace, Point3, Vector3, Zero, dot};
    use std::{iter::Sum, ops::*};

    offload::remote! {
        #[derive(PartialEq)]
        struct Vector3<S> { x: S, y: S, z: S }

        struct Point3<S> { x: S, y: S, z: S }

        impl<S: BaseFloat + 'static> Vector3<S> {
            fn new(x: S, y: S, z: S) -> Self;
            fn dot(self, other: Self) -> S { self.x * other.x + self.y * other.y + self.z * other.z }
            fn magnitude2(self) -> S { self.dot(self) }
            fn magnitude(self) -> S { self.magnitude2().sqrt() }
            fn normalize(self) -> Self { self * (S::one() / self.magnitude()) }
        }

        impl<S: BaseFloat + 'static> Add for Vector3<S> {
            type Output = Self;
            fn add(self, other: Self) -> Self { Vector3 { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z } }
        }

        impl<S: BaseFloat + 'static> Mul<S> for Vector3<S> {
            type Output = Self;
            fn mul(self, factor: S) -> Self { Self::new(self.x * factor, self.y * factor, self.z * factor) }
        }

        impl<S: BaseFloat + 'static> Sub for Point3<S> {
            type Output = Vector3<S>;
            fn sub(self, other: Self) -> Vector3<S> { Vector3::new(self.x - other.x, self.y - other.y, self.z - other.z) }
        }

        impl<S: BaseFloat + 'static> Zero for Vector3<S> {
            fn zero() -> Self { Self::new(S::zero(), S::zero(), S::zero()) }
        }

        impl<S: BaseFloat + 'static> Sum for Vector3<S> {
            fn sum(terms: impl Iterator<Item = Self>) -> Self { terms.fold(Self::zero(), |sum, it| sum + it) }
        }

        fn dot(a: Vector3<f32>, b: Vector3<f32>) -> f32 { a.dot(b) }
    }
}

const UP: Vector3<f32> = Vector3::new(0.0, 1.0, 0.0);

#[derive(Clone, Copy, Debug, DeviceCopy)]
struct Input {
    ends: [Point3<f32>; 2],
    speed: Vector3<f32>,
}

fn segments(round: fn(f32) -> f32) -> Vec<Input> {
    inputs(|random| {
        let mut next = || [(); 3].map(|()| round(number(random) as f32));
        Input { ends: [next().into(), next().into()], speed: next().into() }
    })
}

#[test]
fn what_is_described_is_exact() {
    let all = segments(|it| it);
    check!(exact, all, |Input { ends: [p, q], speed }| -> (f32, f32) [
        { let v = (p - q).normalize() + &speed * 2.0 + UP; (v.x, v.magnitude()) },
        { let mut v = Vector3::zero(); v += speed; v *= p.z; (v.y, dot(v, speed)) },
        { let Vector3 { x, z, .. } = [speed, q - p].into_iter().sum(); (x, z) },
        if speed == UP { (0.0, 0.0) } else { (speed.dot(UP), 1.0) },
    ]);
}

#[offload]
fn gather(speeds: &[Vector3<f32>], wind: Vector3<f32>) -> (Vector3<f32>, Vec<Vector3<f32>>) {
    let (mut total, mut bins) = (Vector3::zero(), vec![Vector3::zero(); 4]);
    #[offload(copyin(speeds), copy(bins), reduction(+: total), atomic(bins))]
    for i in 0..speeds.len() {
        total += speeds[i] + wind;
        bins[i % 4] += speeds[i];
    }
    (total, bins)
}

#[offload]
fn doubled(speeds: &[Vector3<f32>]) -> Vec<Vector3<f32>> {
    #[offload]
    let fast = speeds.iter().filter(|it| it.x > 0.0).map(|it| it * 2.0).collect();
    fast
}

#[test]
fn it_serves_in_clauses_reductions_and_atomics() {
    let speeds: Vec<_> = segments(f32::round).iter().map(|it| it.speed).collect();
    agree(|| (gather(&speeds, UP), doubled(&speeds)));
}
