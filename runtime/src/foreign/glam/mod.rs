//! `glam`. Where its types for SIMD compute in another way, their constants `USES_SSE2` and
//! `USES_NEON` choose the body.

#[macro_use]
mod vectors;

pub(super) mod aligned;
pub(super) mod floats;
pub(super) mod integers;
pub(super) mod masks;
pub(super) mod matrices;
pub(super) mod rotations;

/// The companions of the functions that make vectors.
pub mod functions {
    use glam::*;

    macro_rules! constructors {
        ($($name:ident($($part:ident)+: $number:ident) -> $vector:ident;)*) => {
            crate::remote!($(fn $name($($part: $number),+) -> $vector { $vector::new($($part),+) })*);
        };
    }

    constructors! {
        vec2(x y: f32) -> Vec2;
        vec3(x y z: f32) -> Vec3;
        vec3a(x y z: f32) -> Vec3A;
        vec4(x y z w: f32) -> Vec4;
        dvec2(x y: f64) -> DVec2;
        dvec3(x y z: f64) -> DVec3;
        dvec4(x y z w: f64) -> DVec4;
        ivec2(x y: i32) -> IVec2;
        ivec3(x y z: i32) -> IVec3;
        uvec2(x y: u32) -> UVec2;
        uvec3(x y z: u32) -> UVec3;
    }
}
