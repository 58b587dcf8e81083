//! glam's matrices, which are structs of columns.

use glam::*;
use std::{iter::Sum, ops::*};

/// Describes `$matrix`, whose `$axis` is the `$column` with the number `$at`, and is scaled by `$part`.
macro_rules! matrix {
    ($(#[$layout:meta])? $matrix:ident[$column:ident; $number:ident] $diagonal:ident $times:ident $product:ident { $($axis:ident $part:ident $at:tt)+ }) => {
        device_copy!([] $matrix;);

        crate::remote! {
            #[derive(PartialEq)]
            $(#[$layout])?
            struct $matrix { $($axis: $column),+ }

            impl $matrix {
                fn from_cols($($axis: $column),+) -> Self;
                fn from_diagonal(diagonal: $diagonal) -> Self {
                    let mut matrix = Self::ZERO;
                    $(matrix.$axis.$part = diagonal.$part;)+
                    matrix
                }
                fn col(&self, at: usize) -> $column {
                    match at { $($at => self.$axis,)+ _ => panic!("index out of bounds") }
                }
                fn row(&self, at: usize) -> $column { $column::new($(self.$axis[at]),+) }
                fn transpose(&self) -> Self { Self::from_cols($(self.row($at)),+) }
                fn $times(&self, vector: $column) -> $column {
                    // Starting from negative zero changes no sum.
                    -$column::ZERO $(+ self.$axis * vector.$part)+
                }
                fn $product(&self, other: &Self) -> Self { Self::from_cols($(self.$times(other.$axis)),+) }
                fn mul_scalar(&self, factor: $number) -> Self { Self::from_cols($(self.$axis * factor),+) }
                fn is_finite(&self) -> bool { $(self.$axis.is_finite())&&+ }
            }

            impl Default for $matrix {
                fn default() -> Self { Self::IDENTITY }
            }

            impl Add for $matrix {
                type Output = Self;
                fn add(self, other: Self) -> Self { Self::from_cols($(self.$axis + other.$axis),+) }
            }

            impl Sub for $matrix {
                type Output = Self;
                fn sub(self, other: Self) -> Self { Self::from_cols($(self.$axis - other.$axis),+) }
            }

            impl Neg for $matrix {
                type Output = Self;
                fn neg(self) -> Self { Self::from_cols($(-self.$axis),+) }
            }

            impl Mul for $matrix {
                type Output = Self;
                fn mul(self, other: Self) -> Self { self.$product(&other) }
            }

            impl Mul<$column> for $matrix {
                type Output = $column;
                fn mul(self, vector: $column) -> $column { self.$times(vector) }
            }

            impl Mul<$number> for $matrix {
                type Output = Self;
                fn mul(self, factor: $number) -> Self { self.mul_scalar(factor) }
            }

            impl Mul<$matrix> for $number {
                type Output = $matrix;
                fn mul(self, matrix: $matrix) -> $matrix { matrix.mul_scalar(self) }
            }

            impl Div<$number> for $matrix {
                type Output = Self;
                fn div(self, divisor: $number) -> Self { Self::from_cols($(self.$axis / divisor),+) }
            }

            impl Sum for $matrix {
                fn sum(terms: impl Iterator<Item = Self>) -> Self { terms.fold(Self::ZERO, |sum, it| sum + it) }
            }

            impl<'a> Sum<&'a Self> for $matrix {
                fn sum(terms: impl Iterator<Item = &'a Self>) -> Self { terms.fold(Self::ZERO, |sum, it| sum + *it) }
            }
        }
    };
}

macro_rules! precision {
    ($number:ident: $two:ident $three:ident $four:ident, $vec2:ident $vec3:ident $vec4:ident, $quat:ident) => {
        // It is a register of four floats, or a `repr(C)` struct of its columns.
        matrix!(#[unsafe(repr(C))] $two[$vec2; $number] $vec2 mul_vec2 mul_mat2 { x_axis x 0 y_axis y 1 });
        matrix!($three[$vec3; $number] $vec3 mul_vec3 mul_mat3 { x_axis x 0 y_axis y 1 z_axis z 2 });
        matrix!($four[$vec4; $number] $vec4 mul_vec4 mul_mat4 { x_axis x 0 y_axis y 1 z_axis z 2 w_axis w 3 });

        crate::remote! {
            impl $two {
                fn from_cols_array(parts: &[$number; 4]) -> Self {
                    Self::from_cols($vec2::new(parts[0], parts[1]), $vec2::new(parts[2], parts[3]))
                }
                fn from_angle(angle: $number) -> Self {
                    let first = $vec2::from_angle(angle);
                    Self::from_cols(first, first.perp())
                }
                fn determinant(&self) -> $number { self.x_axis.perp_dot(self.y_axis) }
                fn inverse(&self) -> Self {
                    let (a, b) = (self.x_axis, self.y_axis);
                    Self::from_cols($vec2::new(b.y, -a.y), $vec2::new(-b.x, a.x)) * (1.0 / self.determinant())
                }
            }

            impl $three {
                fn from_cols_array(parts: &[$number; 9]) -> Self {
                    let column = |at: usize| $vec3::new(parts[at], parts[at + 1], parts[at + 2]);
                    Self::from_cols(column(0), column(3), column(6))
                }
                fn from_mat4(matrix: $four) -> Self {
                    Self::from_cols(matrix.x_axis.truncate(), matrix.y_axis.truncate(), matrix.z_axis.truncate())
                }
                fn from_quat(turn: $quat) -> Self {
                    let twice = turn.xyz() + turn.xyz();
                    let (x, y, z, w) = (twice * turn.x, twice * turn.y, twice * turn.z, twice * turn.w);
                    Self::from_cols(
                        $vec3::new(1.0 - (y.y + z.z), x.y + w.z, x.z - w.y),
                        $vec3::new(x.y - w.z, 1.0 - (x.x + z.z), y.z + w.x),
                        $vec3::new(x.z + w.y, y.z - w.x, 1.0 - (x.x + y.y)),
                    )
                }
                fn from_rotation_x(angle: $number) -> Self {
                    let (sine, cosine) = angle.sin_cos();
                    Self::from_cols($vec3::X, $vec3::new(0.0, cosine, sine), $vec3::new(0.0, -sine, cosine))
                }
                fn from_rotation_y(angle: $number) -> Self {
                    let (sine, cosine) = angle.sin_cos();
                    Self::from_cols($vec3::new(cosine, 0.0, -sine), $vec3::Y, $vec3::new(sine, 0.0, cosine))
                }
                fn from_rotation_z(angle: $number) -> Self {
                    let (sine, cosine) = angle.sin_cos();
                    Self::from_cols($vec3::new(cosine, sine, 0.0), $vec3::new(-sine, cosine, 0.0), $vec3::Z)
                }
                fn determinant(&self) -> $number { self.x_axis.cross(self.y_axis).dot(self.z_axis) }
                fn inverse(&self) -> Self {
                    let (a, b, c) = (self.x_axis, self.y_axis, self.z_axis);
                    Self::from_cols(b.cross(c), c.cross(a), a.cross(b)).transpose() * (1.0 / self.determinant())
                }
            }

            impl $four {
                fn from_mat3(matrix: $three) -> Self {
                    let (a, b, c) = (matrix.x_axis, matrix.y_axis, matrix.z_axis);
                    Self::from_cols(a.extend(0.0), b.extend(0.0), c.extend(0.0), $vec4::W)
                }
                fn from_quat(turn: $quat) -> Self { Self::from_mat3($three::from_quat(turn)) }
                fn from_scale(scale: $vec3) -> Self { Self::from_diagonal(scale.extend(1.0)) }
                fn from_translation(shift: $vec3) -> Self {
                    Self::from_cols($vec4::X, $vec4::Y, $vec4::Z, shift.extend(1.0))
                }
                fn from_rotation_translation(turn: $quat, shift: $vec3) -> Self {
                    let mut matrix = Self::from_quat(turn);
                    matrix.w_axis = shift.extend(1.0);
                    matrix
                }
                fn transform_vector3(&self, vector: $vec3) -> $vec3 { $three::from_mat4(*self) * vector }
                fn transform_point3(&self, point: $vec3) -> $vec3 { self.mul_vec4(point.extend(1.0)).truncate() }
                fn project_point3(&self, point: $vec3) -> $vec3 {
                    let image = self.mul_vec4(point.extend(1.0));
                    image.truncate() / image.w
                }
            }
        }
    };
}

precision!(f32: Mat2 Mat3 Mat4, Vec2 Vec3 Vec4, Quat);
precision!(f64: DMat2 DMat3 DMat4, DVec2 DVec3 DVec4, DQuat);

crate::remote! {
    impl Mat4 {
        fn transform_vector3a(&self, vector: Vec3A) -> Vec3A { self.transform_vector3(vector.to_vec3()).to_vec3a() }
        fn transform_point3a(&self, point: Vec3A) -> Vec3A { self.transform_point3(point.to_vec3()).to_vec3a() }
    }

    impl Mul<Vec3A> for Mat3 {
        type Output = Vec3A;
        fn mul(self, vector: Vec3A) -> Vec3A { (self * vector.to_vec3()).to_vec3a() }
    }
}

matrix!(Mat3A[Vec3A; f32] Vec3 mul_vec3a mul_mat3 { x_axis x 0 y_axis y 1 z_axis z 2 });
