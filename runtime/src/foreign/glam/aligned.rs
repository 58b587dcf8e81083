//! What goes with glam's `Vec3A`: its mask, and affine transforms.

use crate::probe::never;
use glam::{Affine3A, BVec3A, Mat3A, Vec3, Vec3A};
use std::ops::{BitAnd, BitOr, Mul};

/// Gives bodies a way to the private lanes of a mask. Only kernels call it.
trait Lanes: Sized {
    fn from_lanes(_: [u32; 3]) -> Self {
        never()
    }

    fn lanes(self) -> [u32; 3] {
        never()
    }
}

impl Lanes for BVec3A {}

/// Its siblings stay out of users' loops.
mod lanes {
    use super::{BVec3A, Lanes};

    crate::remote! {
        impl BVec3A {
            fn from_lanes(lanes: [u32; 3]) -> Self;
            fn lanes(self) -> [u32; 3];
        }
    }
}

use lanes::*;

device_copy!([] BVec3A; [] Affine3A;);

crate::remote! {
    // A lane has all its bits set, or none. The fourth is ignored.
    #[derive(Default, PartialEq)]
    #[unsafe(repr(C))]
    struct BVec3A { lanes: [u32; 3] }

    impl BVec3A {
        fn new(x: bool, y: bool, z: bool) -> Self { Self::from_lanes([x, y, z].map(|it| if it { u32::MAX } else { 0 })) }
        fn test(&self, at: usize) -> bool { self.lanes()[at] != 0 }
        fn any(self) -> bool { self.test(0) || self.test(1) || self.test(2) }
        fn all(self) -> bool { self.test(0) && self.test(1) && self.test(2) }
    }

    impl BitAnd for BVec3A {
        type Output = Self;
        fn bitand(self, other: Self) -> Self { Self::from_lanes([0, 1, 2].map(|at| self.lanes()[at] & other.lanes()[at])) }
    }

    impl BitOr for BVec3A {
        type Output = Self;
        fn bitor(self, other: Self) -> Self { Self::from_lanes([0, 1, 2].map(|at| self.lanes()[at] | other.lanes()[at])) }
    }

    impl Vec3A {
        fn cmpeq(self, other: Self) -> BVec3A { BVec3A::new(self.x == other.x, self.y == other.y, self.z == other.z) }
        fn cmplt(self, other: Self) -> BVec3A { BVec3A::new(self.x < other.x, self.y < other.y, self.z < other.z) }
        fn cmple(self, other: Self) -> BVec3A { BVec3A::new(self.x <= other.x, self.y <= other.y, self.z <= other.z) }
        fn cmpgt(self, other: Self) -> BVec3A { other.cmplt(self) }
        fn cmpge(self, other: Self) -> BVec3A { other.cmple(self) }
        fn select(mask: BVec3A, then: Self, otherwise: Self) -> Self {
            Self::from_array([0, 1, 2].map(|at| if mask.test(at) { then[at] } else { otherwise[at] }))
        }
    }

    impl Mul<Vec3> for Mat3A {
        type Output = Vec3;
        fn mul(self, vector: Vec3) -> Vec3 { (self * vector.to_vec3a()).to_vec3() }
    }

    #[derive(PartialEq)]
    struct Affine3A { matrix3: Mat3A, translation: Vec3A }

    impl Affine3A {
        fn transform_vector3(&self, vector: Vec3) -> Vec3 { self.matrix3 * vector }
        fn transform_vector3a(&self, vector: Vec3A) -> Vec3A { self.matrix3 * vector }
        fn transform_point3(&self, point: Vec3) -> Vec3 { self.transform_point3a(point.to_vec3a()).to_vec3() }
        fn transform_point3a(&self, point: Vec3A) -> Vec3A { self.matrix3 * point + self.translation }
    }

    impl Mul for Affine3A {
        type Output = Self;
        fn mul(self, other: Self) -> Self {
            Affine3A { matrix3: self.matrix3 * other.matrix3, translation: self.transform_point3a(other.translation) }
        }
    }
}
