//! glam's quaternions.

use glam::*;
use std::ops::*;

macro_rules! quaternion {
    ($quat:ident, $number:ident, $vec3:ident, $vec4:ident, $adds_pairs:expr) => {
        device_copy!([] $quat;);

        crate::remote! {
            // It is a register of four floats, or a `repr(C)` struct of its parts.
            #[derive(PartialEq)]
            #[unsafe(repr(C))]
            struct $quat { x: $number, y: $number, z: $number, w: $number }

            impl $quat {
                fn from_xyzw(x: $number, y: $number, z: $number, w: $number) -> Self;
                fn from_vec4(parts: $vec4) -> Self { Self::from_xyzw(parts.x, parts.y, parts.z, parts.w) }
                fn from_array(parts: [$number; 4]) -> Self { Self::from_vec4($vec4::from_array(parts)) }
                fn to_array(&self) -> [$number; 4] { [self.x, self.y, self.z, self.w] }
                fn xyz(self) -> $vec3 { $vec3::new(self.x, self.y, self.z) }
                fn from_axis_angle(axis: $vec3, angle: $number) -> Self {
                    let half = angle * 0.5;
                    Self::from_vec4((axis * half.sin()).extend(half.cos()))
                }
                fn from_scaled_axis(axis: $vec3) -> Self {
                    let angle = axis.length();
                    if angle == 0.0 { Self::IDENTITY } else { Self::from_axis_angle(axis / angle, angle) }
                }
                fn from_rotation_x(angle: $number) -> Self {
                    Self::from_xyzw((angle * 0.5).sin(), 0.0, 0.0, (angle * 0.5).cos())
                }
                fn from_rotation_y(angle: $number) -> Self {
                    Self::from_xyzw(0.0, (angle * 0.5).sin(), 0.0, (angle * 0.5).cos())
                }
                fn from_rotation_z(angle: $number) -> Self {
                    Self::from_xyzw(0.0, 0.0, (angle * 0.5).sin(), (angle * 0.5).cos())
                }
                fn conjugate(self) -> Self { Self::from_xyzw(-self.x, -self.y, -self.z, self.w) }
                fn inverse(self) -> Self { self.conjugate() }
                fn dot(self, other: Self) -> $number { $vec4::from(self).dot($vec4::from(other)) }
                fn length(self) -> $number { self.dot(self).sqrt() }
                fn length_squared(self) -> $number { self.dot(self) }
                fn normalize(self) -> Self { Self::from_vec4($vec4::from(self).normalize()) }
                fn mul_vec3(self, vector: $vec3) -> $vec3 {
                    let (axis, real) = (self.xyz(), self.w);
                    let along = axis * (2.0 * axis.dot(vector));
                    vector * (real * real - axis.dot(axis)) + along + axis.cross(vector) * (2.0 * real)
                }
                fn mul_quat(self, other: Self) -> Self {
                    let (x, y, z, w) = (other.x, other.y, other.z, other.w);
                    let by_one = $vec4::new(x, y, z, w) * self.w;
                    let by_i = $vec4::new(w, -z, y, -x) * self.x;
                    let by_j = $vec4::new(z, w, -x, -y) * self.y;
                    let by_k = $vec4::new(-y, x, w, -z) * self.z;
                    Self::from_vec4(if $adds_pairs { by_one + by_i + (by_j + by_k) } else { by_one + by_i + by_j + by_k })
                }
            }

            impl Default for $quat {
                fn default() -> Self { Self::IDENTITY }
            }

            impl From<$quat> for $vec4 {
                fn from(quat: $quat) -> Self { Self::new(quat.x, quat.y, quat.z, quat.w) }
            }

            impl Add for $quat {
                type Output = Self;
                fn add(self, other: Self) -> Self { Self::from_vec4($vec4::from(self) + $vec4::from(other)) }
            }

            impl Sub for $quat {
                type Output = Self;
                fn sub(self, other: Self) -> Self { Self::from_vec4($vec4::from(self) - $vec4::from(other)) }
            }

            impl Neg for $quat {
                type Output = Self;
                fn neg(self) -> Self { Self::from_vec4(-$vec4::from(self)) }
            }

            impl Mul for $quat {
                type Output = Self;
                fn mul(self, other: Self) -> Self { self.mul_quat(other) }
            }

            impl Mul<$vec3> for $quat {
                type Output = $vec3;
                fn mul(self, vector: $vec3) -> $vec3 { self.mul_vec3(vector) }
            }

            impl Mul<$number> for $quat {
                type Output = Self;
                fn mul(self, factor: $number) -> Self { Self::from_vec4($vec4::from(self) * factor) }
            }

            impl Div<$number> for $quat {
                type Output = Self;
                fn div(self, divisor: $number) -> Self { Self::from_vec4($vec4::from(self) / divisor) }
            }
        }
    };
}

quaternion!(Quat, f32, Vec3, Vec4, Vec4::USES_SSE2 || Vec4::USES_NEON);
quaternion!(DQuat, f64, DVec3, DVec4, false);

crate::remote! {
    impl Mul<Vec3A> for Quat {
        type Output = Vec3A;
        fn mul(self, vector: Vec3A) -> Vec3A { self.mul_vec3(vector.to_vec3()).to_vec3a() }
    }
}
