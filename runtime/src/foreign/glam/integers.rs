//! glam's vectors of integers, which mostly name cells of a grid.

use glam::*;
use std::{
    iter::{Product, Sum},
    ops::*,
};

macro_rules! integers {
    ($number:ident: $two:ident $three:ident) => {
        vector!($two[$number; 2] { x 0 y 1 });
        vector!($three[$number; 3] { x 0 y 1 z 2 });
        dimensional!(2 $two, $number, extends to $three);
        dimensional!(3 $three, $number, truncates to $two);
        plain!($two, $number, BVec2, [x y], [x y], [y x]);
        plain!($three, $number, BVec3, [x y z], [x y z], [z y x]);
    };
}

integers!(i32: IVec2 IVec3);
integers!(u32: UVec2 UVec3);
signed!(IVec2, i32, x y);
signed!(IVec3, i32, x y z);

casts! {
    IVec2 [x y]: as_vec2 Vec2 f32, as_dvec2 DVec2 f64, as_uvec2 UVec2 u32;
    UVec2 [x y]: as_vec2 Vec2 f32, as_dvec2 DVec2 f64, as_ivec2 IVec2 i32;
    IVec3 [x y z]: as_vec3 Vec3 f32, as_vec3a Vec3A f32, as_dvec3 DVec3 f64, as_uvec3 UVec3 u32;
    UVec3 [x y z]: as_vec3 Vec3 f32, as_vec3a Vec3A f32, as_dvec3 DVec3 f64, as_ivec3 IVec3 i32;
}
