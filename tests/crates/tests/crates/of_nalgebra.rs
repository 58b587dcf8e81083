use crate::compare::{inputs, number};
use nalgebra::{self as na, *};

macro_rules! vectors {
    ($($test:ident: $number:ident $len:literal;)*) => {$(
        #[test]
        fn $test() {
            type V = SVector<$number, $len>;
            type Input = (V, V, SMatrix<$number, $len, $len>, $number);
            let all: Vec<Input> = inputs(|random| {
                let mut next = |_, _| number(random) as $number;
                (V::from_fn(&mut next), V::from_fn(&mut next), SMatrix::<$number, $len, $len>::from_fn(&mut next), next(0, 0))
            });
            check!(exact, all, |(a, b, m, s)| -> V [
                a + b, a - &b, &a * s, s * a, a / s, -a, m * a, m.transpose() * b,
                { let mut v = a; v += b; v -= &a; v *= s; v /= 3.0; v[1] = v[0] + m[(0, 1)] + m[2]; v },
                a.normalize(), a.try_normalize(0.5).unwrap_or(b), a.cap_magnitude(1.5), a.lerp(&b, s),
                a.component_mul(&b), a.component_div(&b), a.add_scalar(s), a.abs(), a.inf(&b), a.sup(&b),
                a.map(|it| it * it), m.diagonal(), [a, b].iter().sum::<V>(), V::default() + V::zeros(),
                V::repeat(a.dot(&b)), V::repeat(a.norm()), V::repeat(m.norm()), V::repeat(m.dot(&m)),
                V::repeat(a.metric_distance(&b)), V::repeat(a.sum() + a.product()), V::repeat(m.trace()),
                V::repeat(a.min() + a.max()), V::repeat(b[a.imin()] - b[a.imax()]), a.cast::<f32>().cast::<$number>(),
                { let (mut n, mut v) = (m, a); v.apply(|it| *it *= s); n.set_column(1, &v); n * b },
                V::repeat(a.amin() + a.amax()),
                V::from_element(a.iter().zip(b.iter()).map(|(x, y)| x * y).sum()),
                if a == b { a } else { b },
            ]);
        }
    )*};
}

vectors! {
    two_floats_are_exact: f32 2;
    three_doubles_are_exact: f64 3;
    four_floats_are_exact: f32 4;
    eleven_doubles_are_exact: f64 11;
}

#[test]
fn geometry_is_exact() {
    type Input =
        (Vector3<f64>, Point3<f64>, Point3<f64>, Matrix2<f64>, Matrix3<f64>, Matrix4<f64>, f64);
    let all: Vec<Input> = inputs(|random| {
        let mut next = |_, _| number(random);
        let [a, p, q] = [(); 3].map(|()| Vector3::from_fn(&mut next));
        let matrices =
            (Matrix2::from_fn(&mut next), Matrix3::from_fn(&mut next), Matrix4::from_fn(&mut next));
        (a, p.into(), q.into(), matrices.0, matrices.1, matrices.2, next(0, 0))
    });
    check!(exact, all, |(a, p, q, two, three, four, s)| -> Vector3<f64> [
        a.cross(&p.coords), p - q, (p + a - a * s).coords, (three * p).coords, (2.0 * p / s).coords,
        Vector3::new(a.z, p.y, three.m23), { let mut r = p; r += a; r.x = s; r[1] *= 2.0; r.coords },
        Vector3::new(na::distance(&p, &q), distance_squared(&p, &q), a.xy().perp(&a.yz())),
        nalgebra::center(&p, &q).coords, p.lerp(&q, s) - Point3::origin(), p.inf(&q) - Point3::new(1.0, s, 0.0),
        (three * three - Matrix3::identity() * s + a * a.transpose()) * a, Matrix3::from_diagonal(&a) * a,
        three.try_inverse().unwrap_or(three) * a, (two.try_inverse().unwrap_or(two) * a.xz()).push(two.determinant()),
        Vector3::x() * three.determinant(), Matrix3::new(a.x, a.y, a.z, p.x, p.y, p.z, s, 1.0, 2.0) * a,
        Matrix3::from_columns(&[a, p.coords, q.coords]) * a, (four * a.to_homogeneous()).xyz(),
        four.transform_point(&p).coords, four.transform_vector(&a), Vector3::from([s, a[0], q[2]]),
        vector![s, 1.0, na::clamp(s, -1.0, 1.0)] + (na::point![a.x, 2.0, s] - p), Point3::from(a) - p, Unit::new_normalize(a).into_inner(), *Vector3::z_axis() * s,
        { let n = Unit::new_normalize(a); n.cross(&p.coords) * a.dot(&n) + n.as_ref() * n.y + *-n * n[2] },
        Matrix3x2::new(a.x, s, 1.0, p.y, q.z, 2.0) * (Matrix2x3::new(s, 1.0, a.y, p.x, 3.0, q.y) * a),
        RowVector3::new(s, a.x, 2.0).transpose() * Matrix2x3::new(1.0, 2.0, 3.0, s, 5.0, 6.0).m13,
        { let mut n = s; matrix![{ n += 1.0; n }, { n *= 2.0; n }; { n -= a.x; n }, 1.0; p.x, n;] * na::matrix![s; a.y] },
        Unit::try_new(a, 1.0).map_or(a, |it| *it), a.map(|it| it as i32).map(|it| it as f64),
        { let mut v = a; let norm = v.normalize_mut(); for it in v.iter_mut() { *it += norm; } v },
    ]);
    check!(close, all, |(a, p, q, two, three, four, s)| -> f64 [a.angle(&(p - q))]);
}

#[test]
fn rotations_are_exact() {
    type Input = (Vector3<f32>, Quaternion<f32>, Isometry3<f32>, Rotation3<f32>);
    let all: Vec<Input> = inputs(|random| {
        let [a, b, c] = [(); 3].map(|()| Vector3::from_fn(|_, _| number(random) as f32));
        (a, Quaternion::from_parts(c.x, b), Isometry3::new(b, c), Rotation3::new(c))
    });
    check!(exact, all, |(a, q, motion, turn)| -> Vector3<f32> [
        (q * q.conjugate() * Quaternion::from_imag(a) + q * 0.5).imag(), Vector3::new(q.i, motion.rotation.w, motion.translation.y),
        UnitQuaternion::from_quaternion(q) * a, (motion.rotation * motion.rotation.inverse()) * a, motion * a,
        (motion * Point3::from(a)).coords, motion.inverse_transform_point(&a.into()).coords,
        *(motion.rotation * Vector3::y_axis()), turn * turn.inverse() * a, turn.matrix() * a,
    ]);
    check!(close, all, |(a, q, motion, turn)| -> Vector3<f32> [
        UnitQuaternion::from_axis_angle(&Vector3::x_axis(), q.w) * a, (Rotation2::new(q.w) * a.xy()).push(0.0),
    ]);
}
