use crate::compare::{inputs, number};
use glam::*;
use std::array::from_fn;

macro_rules! floats {
    ($($test:ident: $vector:ident $number:ident;)*) => {$(
        #[test]
        fn $test() {
            type Input = ($vector, $vector, $vector, $number);
            let all: Vec<Input> = inputs(|random| {
                let [a, b, c] = from_fn(|_| $vector::from_array(from_fn(|_| number(random) as $number)));
                (a, b, c, number(random) as $number)
            });
            check!(exact, all, |(a, b, c, s)| -> $vector [
                a + b, a - b, a * b, a / b, a % b, -a, a + s, s - a, s * a, a / s, s / a, a % s,
                &a + b, a - &b, &a * &s, -&a,
                { let mut v = a; v += b; v -= &c; v *= s; v /= b; v[1] = v[0]; v.x += 1.0; v },
                a.min(b), a.max(b), a.clamp(b.min(c), b.max(c)), a.abs(), a.signum(), a.copysign(b),
                a.round(), a.floor(), a.ceil(), a.trunc(), a.fract(), a.fract_gl(), a.recip(),
                a.normalize(), a.normalize_or_zero(), a.normalize_and_length().0,
                a.clamp_length(1.0, 2.0), a.clamp_length_min(1.5), a.project_onto(b), a.reject_from(b),
                a.project_onto_normalized(b), a.reject_from_normalized(b), a.reflect(b), a.refract(b, s),
                a.lerp(b, s), a.move_towards(b, s), a.midpoint(b), a.mul_add(b, c), a.div_euclid(b), a.rem_euclid(b),
                a.with_x(s).with_y(b.x), a.map(|it| it * s), $vector::from(b.to_array()),
                $vector::default() + $vector::X, [a, b, c].iter().sum::<$vector>(),
                [a, b].into_iter().product::<$vector>(),
                $vector::splat(a.dot(b)), $vector::splat(a.length()), $vector::splat(a.distance(b)),
                $vector::splat(a.distance_squared(b)), $vector::splat(a.element_sum()),
                $vector::splat(a.min_element()), $vector::splat(a.max_element()),
                $vector::splat(b[a.min_position()] + c[a.max_position()]),
                if a == b || a.abs_diff_eq(b, s) || a.is_normalized() { a } else { b },
                if (a / b).is_finite() { a } else if (a / b).is_nan() { b } else { c },
            ]);
        }
    )*};
}

floats! {
    vec2_is_exact: Vec2 f32;
    vec3_is_exact: Vec3 f32;
    vec3a_is_exact: Vec3A f32;
    vec4_is_exact: Vec4 f32;
    dvec4_is_exact: DVec4 f64;
}

macro_rules! geometry {
    ($($test:ident: $number:ident $vec2:ident $vec3:ident $vec4:ident $mat2:ident $mat3:ident $mat4:ident $quat:ident;)*) => {$(
        #[test]
        fn $test() {
            type Input = ($vec3, $vec3, $quat, $quat, $mat2, $mat3, $mat4, $number);
            let all: Vec<Input> = inputs(|random| {
                let mut next = |_| number(random) as $number;
                let [a, b] = [(); 2].map(|()| $vec3::from_array(from_fn(&mut next)));
                let [p, q] = [(); 2].map(|()| $quat::from_array(from_fn(&mut next)));
                let (two, three) = ($mat2::from_cols_array(&from_fn(&mut next)), $mat3::from_cols_array(&from_fn(&mut next)));
                (a, b, p, q, two, three, $mat4::from_cols_array(&from_fn(&mut next)), next(0))
            });
            check!(exact, all, |(a, b, p, q, two, three, four, s)| -> $vec3 [
                a.cross(b), a.yzx() + b.zxy(), a.with_z(s), a.any_orthogonal_vector(), a.any_orthonormal_pair().0, a.any_orthonormal_vector(),
                $vec3::select(a.cmplt(b) | a.cmpeq(b) & !b.cmpge(a), a, b), $vec3 { x: s, ..a },
                if a.cmpgt(b).any() && !a.cmple(b).all() { a } else { b },
                a.xy().perp().extend(a.xz().perp_dot(b.yz())), a.truncate().rotate(b.xy()).extend(s),
                p * a, three * a, (three * three.transpose() - three / s) * b, three.inverse().col(1),
                (-three + s * three).row(2), $mat3::from_quat(q) * a, $mat3::from_diagonal(a).y_axis,
                (two * two.inverse() * a.xy()).extend(two.determinant() + three.determinant()),
                four.transform_point3(a), four.transform_vector3(a), four.project_point3(a),
                ((four * four.transpose()) * a.extend(s)).xyz(), [three, three].iter().sum::<$mat3>().x_axis,
                ($mat4::from_rotation_translation(p, a) * $mat4::from_scale(b) * $mat4::from_translation(a)).transform_point3(b),
                (p * q).xyz(), $vec3::splat((p * q).w), (p.conjugate() + q * s - q / s).normalize().xyz(),
                (-p).inverse().xyz() * p.dot(q), $vec3::from((s, a.y, b.z)), $vec4::from((a, s)).truncate(),
                (a * 3.0).as_ivec3().as_dvec3().as_vec3().to_array().map(|it| it as $number).into(),
            ]);
            check!(close, all, |(a, b, p, q, two, three, four, s)| -> $vec3 [
                $vec3::new(a.angle_between(b), a.xy().angle_to(b.xy()), 0.0), a.exp(), a.abs().ln(), a.abs().powf(s), $vec2::from_angle(s).extend(a.xy().to_angle()),
                $quat::from_axis_angle(a, s).xyz(), $quat::from_scaled_axis(a) * b,
                $quat::from_rotation_x(s) * $quat::from_rotation_y(a.x) * $quat::from_rotation_z(a.y) * b,
                $mat3::from_rotation_x(s) * $mat3::from_rotation_y(a.x) * $mat3::from_rotation_z(a.y) * b,
                ($mat2::from_angle(s) * a.xy()).extend(0.0),
            ]);
        }
    )*};
}

geometry! {
    single_precision_geometry: f32 Vec2 Vec3 Vec4 Mat2 Mat3 Mat4 Quat;
    double_precision_geometry: f64 DVec2 DVec3 DVec4 DMat2 DMat3 DMat4 DQuat;
}

#[test]
fn integers_are_exact() {
    type Input = (IVec3, IVec3, Vec3);
    let all: Vec<Input> = inputs(|random| {
        let (a, b) = (from_fn(|_| random.i32(-99..99)), from_fn(|_| random.i32(1..9)));
        (a.into(), b.into(), Vec3::from_array(from_fn(|_| number(random) as f32)))
    });
    check!(exact, all, |(a, b, at)| -> IVec3 [
        a + b * 2, a / b, a % b, -a.abs(), a.rem_euclid(b), a.div_euclid(b), a.clamp(-b, b), a.cross(b),
        ivec3(a.dot(b), a.element_sum(), a.max_element()), glam::ivec2(a.element_product(), a.min_element()).extend(1),
        at.floor().as_ivec3(), (at.as_uvec3() + b.as_uvec3() % 3).min(UVec3::splat(4)).as_ivec3(),
        (a.as_vec3a().cross(Vec3A::from(at)) + vec3a(1.0, 2.0, 3.0)).as_ivec3(),
    ]);
}

#[test]
fn aligned_masks_and_transforms_are_exact() {
    type Input = (Vec3A, Vec3A, Affine3A, BVec3A);
    let all: Vec<Input> = inputs(|random| {
        let mut next = |_| number(random) as f32;
        let [a, b] = [(); 2].map(|()| Vec3A::from_array(from_fn(&mut next)));
        (a, b, Affine3A::from_cols_array(&from_fn(&mut next)), a.cmplt(Vec3A::ZERO))
    });
    check!(exact, all, |(a, b, motion, mask)| -> Vec3A [
        Vec3A::select(a.cmplt(b) & mask | a.cmpeq(b), a, b), if a.cmpge(b).all() || !a.cmpgt(b).any() { a } else { b },
        motion.transform_point3a(a), motion.transform_vector3a(a), (motion * motion).transform_point3(a.into()).into(),
        motion.matrix3.transpose() * a, motion.transform_vector3(b.into()).into(),
    ]);
}
