//! glam's vectors of floats.

use glam::*;
use std::{
    iter::{Product, Sum},
    ops::*,
};

macro_rules! float {
    ($vector:ident, $number:ident, $($part:ident)+) => {
        signed!($vector, $number, $($part)+);

        crate::remote! {
            impl $vector {
                fn length(self) -> $number { self.dot(self).sqrt() }
                fn length_recip(self) -> $number { 1.0 / self.length() }
                fn distance(self, other: Self) -> $number { (self - other).length() }
                fn try_normalize(self) -> Option<Self> {
                    let scale = self.length_recip();
                    if scale > 0.0 && scale.is_finite() { Some(self * scale) } else { None }
                }
                fn normalize_or(self, otherwise: Self) -> Self { self.try_normalize().unwrap_or(otherwise) }
                fn normalize_or_zero(self) -> Self { self.normalize_or(Self::ZERO) }
                fn normalize_and_length(self) -> (Self, $number) {
                    match self.try_normalize() {
                        Some(direction) => (direction, self.length()),
                        None => (Self::X, 0.0),
                    }
                }
                fn is_normalized(self) -> bool { (self.dot(self) - 1.0).abs() <= 2e-4 }
                fn clamp_length(self, low: $number, high: $number) -> Self {
                    if self.dot(self) < low * low { self / self.length() * low } else { self.clamp_length_max(high) }
                }
                fn clamp_length_min(self, low: $number) -> Self {
                    if self.dot(self) < low * low { self / self.length() * low } else { self }
                }
                fn clamp_length_max(self, high: $number) -> Self {
                    if self.dot(self) > high * high { self / self.length() * high } else { self }
                }
                fn project_onto(self, line: Self) -> Self { line * self.dot(line) * (1.0 / line.dot(line)) }
                fn project_onto_normalized(self, line: Self) -> Self { line * self.dot(line) }
                fn reject_from(self, line: Self) -> Self { self - self.project_onto(line) }
                fn reject_from_normalized(self, line: Self) -> Self { self - line * self.dot(line) }
                fn reflect(self, normal: Self) -> Self { self - normal * (self.dot(normal) * 2.0) }
                fn refract(self, normal: Self, ratio: $number) -> Self {
                    let cosine = self.dot(normal);
                    let square = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
                    if square >= 0.0 { self * ratio - normal * (cosine * ratio + square.sqrt()) } else { Self::ZERO }
                }
                fn lerp(self, end: Self, share: $number) -> Self { self * (1.0 - share) + end * share }
                fn move_towards(&self, goal: Self, step: $number) -> Self {
                    let (gap, len) = (goal - *self, goal.distance(*self));
                    if len <= step || len <= 1e-4 { goal } else { *self + gap / len * step }
                }
                fn midpoint(self, other: Self) -> Self { (self + other) * 0.5 }
                fn abs_diff_eq(self, other: Self, most: $number) -> bool {
                    $((self.$part - other.$part).abs() <= most)&&+
                }
                fn is_finite(self) -> bool { $(self.$part.is_finite())&&+ }
                fn is_nan(self) -> bool { $(self.$part.is_nan())||+ }
                fn copysign(self, sign: Self) -> Self { Self::new($(self.$part.copysign(sign.$part)),+) }
                fn recip(self) -> Self { 1.0 / self }
                fn fract(self) -> Self { self - self.trunc() }
                fn fract_gl(self) -> Self { self - self.floor() }
                fn exp(self) -> Self { Self::new($(self.$part.exp()),+) }
                fn ln(self) -> Self { Self::new($(self.$part.ln()),+) }
                fn powf(self, power: $number) -> Self { Self::new($(self.$part.powf(power)),+) }
                fn mul_add(self, factor: Self, term: Self) -> Self {
                    Self::new($(self.$part.mul_add(factor.$part, term.$part)),+)
                }
            }
        }
    };
}

macro_rules! without_simd {
    ($vector:ident, $number:ident, $mask:ident, [$($part:ident)+], $backwards:tt) => {
        float!($vector, $number, $($part)+);
        plain!($vector, $number, $mask, [$($part)+], [$($part)+], $backwards);

        crate::remote! {
            impl $vector {
                fn normalize(self) -> Self { self * self.length_recip() }
                fn round(self) -> Self { Self::new($(self.$part.round()),+) }
                fn floor(self) -> Self { Self::new($(self.$part.floor()),+) }
                fn ceil(self) -> Self { Self::new($(self.$part.ceil()),+) }
                fn trunc(self) -> Self { Self::new($(self.$part.trunc()),+) }
            }
        }
    };
}

/// Adding this changes nothing, except that with SSE2 a rounded number is never a negative zero.
const AFTER_ROUNDING: f32 = if Vec4::USES_SSE2 { 0.0 } else { -0.0 };
const USES_SIMD: bool = Vec4::USES_SSE2 || Vec4::USES_NEON;

macro_rules! with_simd {
    ($vector:ident, $($part:ident)+) => {
        float!($vector, f32, $($part)+);

        crate::remote! {
            impl $vector {
                fn normalize(self) -> Self {
                    if Self::USES_SSE2 { self / self.length() } else { self * self.length_recip() }
                }
                fn round(self) -> Self {
                    Self::new($(if USES_SIMD { self.$part.round_ties_even() } else { self.$part.round() }),+) + AFTER_ROUNDING
                }
                fn floor(self) -> Self { Self::new($(self.$part.floor()),+) + AFTER_ROUNDING }
                fn ceil(self) -> Self { Self::new($(self.$part.ceil()),+) + AFTER_ROUNDING }
                fn trunc(self) -> Self { Self::new($(self.$part.trunc()),+) + AFTER_ROUNDING }
            }

            impl Rem for $vector {
                type Output = Self;
                fn rem(self, other: Self) -> Self {
                    if USES_SIMD { self - (self / other).floor() * other } else { Self::new($(self.$part % other.$part),+) }
                }
            }

            impl Rem<f32> for $vector {
                type Output = Self;
                fn rem(self, other: f32) -> Self { self % Self::splat(other) }
            }
        }
    };
}

macro_rules! three {
    ($vector:ident, $number:ident, $two:ident, $four:ident) => {
        dimensional!(3 $vector, $number, truncates to $two, extends to $four);

        crate::remote! {
            impl $vector {
                fn angle_between(self, other: Self) -> $number {
                    (self.dot(other) / (self.dot(self) * other.dot(other)).sqrt()).clamp(-1.0, 1.0).acos()
                }
                fn any_orthogonal_vector(&self) -> Self {
                    if self.x.abs() > self.y.abs() { Self::new(-self.z, 0.0, self.x) } else { Self::new(0.0, self.z, -self.y) }
                }
                fn any_orthonormal_vector(&self) -> Self { self.any_orthonormal_pair().1 }
                /// The basis of Duff and others, "Building an Orthonormal Basis, Revisited".
                fn any_orthonormal_pair(&self) -> (Self, Self) {
                    let (x, y, pole) = (self.x, self.y, self.z.signum());
                    let scale = -1.0 / (pole + self.z);
                    let mixed = x * y * scale;
                    let first = Self::new(1.0 + pole * x * x * scale, pole * mixed, -pole * x);
                    (first, Self::new(mixed, pole + y * y * scale, -y))
                }
            }
        }
    };
}

macro_rules! precision {
    ($number:ident: $two:ident $three:ident $four:ident, $uses_sse2:expr) => {
        vector!($two[$number; 2] { x 0 y 1 });
        vector!($three[$number; 3] { x 0 y 1 z 2 });
        without_simd!($two, $number, BVec2, [x y], [y x]);
        without_simd!($three, $number, BVec3, [x y z], [z y x]);
        dimensional!(2 $two, $number, extends to $three);
        three!($three, $number, $two, $four);

        crate::remote! {
            impl $two {
                fn perp(self) -> Self { Self::new(-self.y, self.x) }
                fn perp_dot(self, other: Self) -> $number { self.x * other.y - self.y * other.x }
                fn rotate(self, other: Self) -> Self { other * self.x + other.perp() * self.y }
                fn from_angle(angle: $number) -> Self { Self::new(angle.cos(), angle.sin()) }
                fn angle_to(self, other: Self) -> $number {
                    self.extend(0.0).angle_between(other.extend(0.0)) * self.perp_dot(other).signum()
                }
                fn to_angle(self) -> $number { self.y.atan2(self.x) }
            }

            impl $four {
                fn dot(self, other: Self) -> $number {
                    let each = self * other;
                    if $uses_sse2 { (each.x + each.z) + (each.y + each.w) } else { each.x + each.y + each.z + each.w }
                }
                fn with_z(mut self, z: $number) -> Self { self.z = z; self }
                fn with_w(mut self, w: $number) -> Self { self.w = w; self }
                fn truncate(self) -> $three { $three::new(self.x, self.y, self.z) }
                fn xyz(self) -> $three { self.truncate() }
                fn xy(self) -> $two { $two::new(self.x, self.y) }
            }

            impl From<($two, $number)> for $three {
                fn from((start, z): ($two, $number)) -> Self { start.extend(z) }
            }

            impl From<($three, $number)> for $four {
                fn from((start, w): ($three, $number)) -> Self { start.extend(w) }
            }
        }
    };
}

precision!(f32: Vec2 Vec3 Vec4, Vec4::USES_SSE2);
precision!(f64: DVec2 DVec3 DVec4, false);
vector!(DVec4[f64; 4] { x 0 y 1 z 2 w 3 });
without_simd!(DVec4, f64, BVec4, [x y z w], [w z y x]);

// Each is a register of four floats, or a `repr(C)` struct of its parts.
vector!(#[unsafe(repr(C))] Vec3A[f32; 3] { x 0 y 1 z 2 });
vector!(#[unsafe(repr(C))] Vec4[f32; 4] { x 0 y 1 z 2 w 3 });
with_simd!(Vec3A, x y z);
with_simd!(Vec4, x y z w);
three!(Vec3A, f32, Vec2, Vec4);

crate::remote! {
    impl Vec3A {
        fn to_vec3(self) -> Vec3 { Vec3::new(self.x, self.y, self.z) }
        fn element_sum(self) -> f32 { self.x + self.y + (self.z + AFTER_ROUNDING) }
        fn element_product(self) -> f32 { self.x * self.y * self.z }
        fn min_element(self) -> f32 {
            let both = Vec2::new(self.x, self.y).min(Vec2::splat(self.z));
            if Self::USES_SSE2 { both.min_element() } else { self.to_vec3().min_element() }
        }
        fn max_element(self) -> f32 {
            let both = Vec2::new(self.x, self.y).max(Vec2::splat(self.z));
            if Self::USES_SSE2 { both.max_element() } else { self.to_vec3().max_element() }
        }
    }

    impl Vec4 {
        fn element_sum(self) -> f32 {
            if USES_SIMD { (self.x + self.y) + (self.z + self.w) } else { self.x + self.y + self.z + self.w }
        }
        fn min_element(self) -> f32 {
            let halves = self.xy().min(Vec2::new(self.z, self.w));
            if Self::USES_SSE2 { halves.min_element() } else { self.as_dvec4().min_element() as f32 }
        }
        fn max_element(self) -> f32 {
            let halves = self.xy().max(Vec2::new(self.z, self.w));
            if Self::USES_SSE2 { halves.max_element() } else { self.as_dvec4().max_element() as f32 }
        }
    }

    impl Vec3 {
        fn to_vec3a(self) -> Vec3A { Vec3A::new(self.x, self.y, self.z) }
    }

    impl From<Vec3> for Vec3A { fn from(vector: Vec3) -> Self { vector.to_vec3a() } }
    impl From<Vec3A> for Vec3 { fn from(vector: Vec3A) -> Self { vector.to_vec3() } }
    impl From<Vec2> for DVec2 { fn from(vector: Vec2) -> Self { vector.as_dvec2() } }
    impl From<Vec3> for DVec3 { fn from(vector: Vec3) -> Self { vector.as_dvec3() } }
}

casts! {
    Vec2 [x y]: as_dvec2 DVec2 f64, as_ivec2 IVec2 i32, as_uvec2 UVec2 u32;
    DVec2 [x y]: as_vec2 Vec2 f32, as_ivec2 IVec2 i32, as_uvec2 UVec2 u32;
    Vec3 [x y z]: as_dvec3 DVec3 f64, as_ivec3 IVec3 i32, as_uvec3 UVec3 u32;
    Vec3A [x y z]: as_dvec3 DVec3 f64, as_ivec3 IVec3 i32, as_uvec3 UVec3 u32;
    DVec3 [x y z]: as_vec3 Vec3 f32, as_vec3a Vec3A f32, as_ivec3 IVec3 i32, as_uvec3 UVec3 u32;
    Vec4 [x y z w]: as_dvec4 DVec4 f64;
    DVec4 [x y z w]: as_vec4 Vec4 f32;
}
