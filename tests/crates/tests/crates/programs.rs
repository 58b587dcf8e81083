//! Vectors as programs use them: in arrays, structs, generic code, reductions and atomics. Where the
//! order of a sum is free, its terms are whole numbers.

use crate::compare::{inputs, number};
use glam::{DVec3, Mat3, Vec3, Vec3A, Vec4};
use nalgebra::{Matrix3, Point3, RealField, SVector, Vector2, Vector3};
use offload::{DeviceCopy, offload};
use offload_differential::agree;
use std::ops::{Add, Mul};

fn whole<T>(make: fn([f64; 3]) -> T) -> Vec<T> {
    inputs(|random| make([(); 3].map(|()| number(random).round() + 0.0)))
}

#[offload]
fn glam_totals(points: &[Vec3]) -> impl std::fmt::Debug + use<> {
    let (mut sum, mut inertia, mut low, mut high) = (Vec3A::ZERO, Mat3::ZERO, Vec3::MAX, Vec3::MIN);
    let mut cells = vec![Vec4::ZERO; 5];
    #[offload(reduction(+: sum, inertia), reduction(min: low), reduction(max: high), atomic(cells))]
    for (i, &p) in points.iter().enumerate() {
        sum += Vec3A::from(p);
        inertia += Mat3::from_cols(p * p.x, p * p.y, p * p.z);
        low = low.min(p);
        high = high.max(p);
        cells[i % 5] += p.extend(1.0);
        cells[i % 3] -= Vec4::ONE;
    }
    (sum, inertia, low, high, cells)
}

#[offload]
fn nalgebra_totals(points: &[Vector3<f64>]) -> impl std::fmt::Debug + use<> {
    let (mut sum, mut inertia, mut wide) =
        (Vector3::zeros(), Matrix3::zeros(), SVector::<f64, 6>::zeros());
    let (mut cells, mut heights) = (vec![Vector3::zeros(); 5], vec![Vector2::<f64>::zeros(); 2]);
    #[offload(reduction(+: sum, inertia, wide), atomic(cells, heights))]
    for (i, p) in points.iter().enumerate() {
        sum += p;
        inertia += p * p.transpose();
        wide += SVector::<f64, 6>::repeat(p.x);
        cells[i % 5] -= 2.0 * p;
        heights[i % 2].y += p.z;
        heights[i % 2][0] += p[1];
    }
    (sum, inertia, wide, cells, heights)
}

#[offload]
fn chains(speeds: &[DVec3], forces: &[Vector3<f64>]) -> impl std::fmt::Debug + use<> {
    #[offload]
    let momentum: DVec3 = speeds.iter().map(|it| *it * 2.0).sum();
    #[offload]
    let force = forces.iter().sum::<Vector3<f64>>();
    #[offload]
    let total = forces.iter().fold(Vector3::zeros(), |sum, it| sum + it);
    #[offload]
    let lengths: Vec<f64> = forces.iter().map(|it| it.norm()).collect();
    (momentum, force, total, lengths)
}

#[test]
fn reductions_and_atomics() {
    agree(|| chains(&whole(DVec3::from), &whole(Vector3::from)));
    agree(|| glam_totals(&whole(|it| DVec3::from(it).as_vec3())));
    agree(|| nalgebra_totals(&whole(Vector3::from)));
}

#[offload]
fn wrap(at: &mut [Point3<f64>], speeds: &mut [DVec3], size: Vector3<f64>, damping: DVec3) {
    #[offload]
    for i in 0..at.len() {
        at[i].y += size.x;
        for axis in 0..3 {
            if at[i][axis] > size[axis] {
                at[i][axis] -= size[axis];
                speeds[i][axis] *= -damping[axis];
            }
        }
    }
}

#[test]
fn subscripts_and_fields_of_elements_are_places() {
    agree(|| {
        let (mut at, mut speeds) = (whole(Point3::from), whole(DVec3::from));
        wrap(&mut at, &mut speeds, Vector3::new(1.0, 2.0, 0.5), DVec3::new(0.5, 0.25, 2.0));
        (at, speeds)
    });
}

#[offload]
fn attract<T: RealField + Copy, const N: usize>(
    pulls: &mut [SVector<T, N>],
    at: &[SVector<T, N>],
    soft: T,
) {
    #[offload]
    for i in 0..at.len() {
        let pull = |other: &SVector<T, N>| {
            let gap = other - at[i];
            let square = gap.norm_squared().max(soft);
            gap / (square * square.sqrt())
        };
        pulls[i] = at.iter().map(pull).sum();
    }
}

#[offload]
fn advance<V: Copy + Send + Sync + Add<Output = V> + Mul<f64, Output = V>>(
    at: &mut [V],
    speeds: &[V],
) {
    #[offload]
    for i in 0..at.len() {
        at[i] = at[i] + speeds[i] * 0.1;
    }
}

#[test]
fn generic_code_needs_no_bound_of_ours() {
    agree(|| {
        let (mut at, mut pulls, mut others) =
            (whole(Vector3::from), whole(Vector3::from), whole(DVec3::from));
        attract(&mut pulls, &at, 0.5);
        advance(&mut at, &pulls);
        advance(&mut others, &whole(DVec3::from));
        (at, others)
    });
}

#[derive(Clone, Copy, DeviceCopy)]
struct Sphere {
    center: Vec3A,
    radius: f32,
}

#[offload(routine)]
impl Sphere {
    fn normal_where_hit(&self, direction: Vec3A) -> Option<Vec3A> {
        let along = self.center.dot(direction);
        let square = along * along - self.center.length_squared() + self.radius * self.radius;
        (square > 0.0).then(|| ((along - square.sqrt()) * direction - self.center) / self.radius)
    }
}

#[offload]
fn shade(pixels: &mut [Vec3A], scene: &[Sphere]) {
    #[offload]
    for (i, pixel) in pixels.iter_mut().enumerate() {
        let direction = Vec3A::new((i % 16) as f32 - 8.0, (i / 16) as f32 - 8.0, 9.0).normalize();
        *pixel = match scene.iter().find_map(|it| it.normal_where_hit(direction)) {
            Some(normal) => 0.5 * (direction.reflect(normal) + Vec3A::ONE),
            None => Vec3A::ONE.lerp(Vec3A::Z, direction.y),
        };
    }
}

#[test]
fn a_ray_tracer() {
    let scene = [-2.0, 3.0].map(|x| Sphere { center: Vec3A::new(x, 0.5, 6.0), radius: 2.0 });
    agree(|| {
        let mut pixels = vec![Vec3A::ZERO; 256];
        shade(&mut pixels, &scene);
        pixels
    });
}

#[offload]
fn corners(points: &[glam::Vec3]) -> (glam::Vec3, glam::Vec3, f32) {
    let (mut low, mut high, mut sum) = (glam::Vec3::INFINITY, glam::Vec3::NEG_INFINITY, 0.0);
    #[offload(reduction(min: low), reduction(max: high), reduction(+: sum))]
    for &point in points {
        low = low.min(point);
        high = point.max(high);
        sum += point.y;
    }
    (low, high, sum)
}

#[test]
fn a_minimum_of_vectors_forgets_what_came_before_a_nan() {
    let mut points: Vec<_> = (0..3000).map(|at| glam::Vec3::splat(at as f32)).collect();
    points[1700].x = f32::NAN;
    offload_differential::agree(|| corners(&points));
}
