//! What only matrices and vectors of certain sizes have.

use super::{Entry, Number, Real, UnitVector};
use nalgebra::*;

macro_rules! vectors {
    ($($vector:ident $point:ident $len:tt { $($part:ident $axis:ident $at:tt)+ })*) => {
        crate::remote! {$(
            impl<T: Entry> $vector<T> {
                fn new($($part: T),+) -> Self { Self::from_array_storage(ArrayStorage([[$($part),+]])) }
            }

            impl<T: Entry> $point<T> {
                fn new($($part: T),+) -> Self { Self::from($vector::new($($part),+)) }
            }

            impl<T: Number> $vector<T> {$(
                fn $part() -> Self { Self::from_fn(|row, _| if row == $at { T::one() } else { T::zero() }) }
                fn $axis() -> UnitVector<T, $len> { Unit::new_unchecked(Self::$part()) }
            )+}
        )*}
    };
}

vectors! {
    Vector2 Point2 2 { x x_axis 0 y y_axis 1 }
    Vector3 Point3 3 { x x_axis 0 y y_axis 1 z z_axis 2 }
    Vector4 Point4 4 { x x_axis 0 y y_axis 1 z z_axis 2 w w_axis 3 }
}

crate::remote! {
    impl<T: Number> Vector2<T> {
        fn perp(&self, other: &Self) -> T { self.x * other.y - self.y * other.x }
        fn push(&self, z: T) -> Vector3<T> { Vector3::new(self.x, self.y, z) }
    }

    impl<T: Number> Vector3<T> {
        fn cross(&self, other: &Self) -> Self {
            let (a, b) = (*self, *other);
            Self::new(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)
        }
        fn push(&self, w: T) -> Vector4<T> { Vector4::new(self.x, self.y, self.z, w) }
        fn to_homogeneous(&self) -> Vector4<T> { self.push(T::zero()) }
        fn xy(&self) -> Vector2<T> { Vector2::new(self.x, self.y) }
        fn xz(&self) -> Vector2<T> { Vector2::new(self.x, self.z) }
        fn yz(&self) -> Vector2<T> { Vector2::new(self.y, self.z) }
    }

    impl<T: Entry> Vector4<T> {
        fn xyz(&self) -> Vector3<T> { Vector3::new(self.x, self.y, self.z) }
    }

    impl<T: Number> Point3<T> {
        fn to_homogeneous(&self) -> Vector4<T> { self.coords.push(T::one()) }
        fn xy(&self) -> Point2<T> { Point2::new(self.x, self.y) }
    }

    impl<T: Entry> Matrix2<T> {
        fn new(a: T, b: T, c: T, d: T) -> Self { Self::from_array_storage(ArrayStorage([[a, c], [b, d]])) }
    }

    impl<T: Entry> Matrix3<T> {
        fn new(a: T, b: T, c: T, d: T, e: T, f: T, g: T, h: T, i: T) -> Self {
            Self::from_array_storage(ArrayStorage([[a, d, g], [b, e, h], [c, f, i]]))
        }
    }

    impl<T: Entry> Matrix4<T> {
        fn new(
            a: T, b: T, c: T, d: T, e: T, f: T, g: T, h: T,
            i: T, j: T, k: T, l: T, m: T, n: T, o: T, p: T,
        ) -> Self {
            Self::from_array_storage(ArrayStorage([[a, e, i, m], [b, f, j, n], [c, g, k, o], [d, h, l, p]]))
        }
    }

    impl<T: Real> Matrix2<T> {
        fn determinant(&self) -> T { self.m11 * self.m22 - self.m12 * self.m21 }
        fn try_inverse(self) -> Option<Self> {
            let (adjugate, determinant) = (Self::new(self.m22, -self.m12, -self.m21, self.m11), self.determinant());
            if determinant == T::zero() { None } else { Some(adjugate / determinant) }
        }
    }

    impl<T: Real> Matrix3<T> {
        fn determinant(&self) -> T {
            let [[a, d, g], [b, e, h], [c, f, i]] = self.data.0;
            a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
        }
        fn try_inverse(self) -> Option<Self> {
            let ([[a, d, g], [b, e, h], [c, f, i]], determinant) = (self.data.0, self.determinant());
            let adjugate = Self::new(
                e * i - f * h, c * h - b * i, b * f - c * e,
                -(d * i - f * g), a * i - c * g, c * d - a * f,
                d * h - e * g, b * g - a * h, a * e - b * d,
            );
            if determinant == T::zero() { None } else { Some(adjugate / determinant) }
        }
    }

    impl<T: Real> Matrix4<T> {
        fn transform_vector(&self, vector: &Vector3<T>) -> Vector3<T> {
            let weight = T::zero() + self.m41 * vector.x + self.m42 * vector.y + self.m43 * vector.z;
            let vector = if weight == T::zero() { *vector } else { *vector / weight };
            Vector3::from_fn(|row, _| self[(row, 0)] * vector.x + self[(row, 1)] * vector.y + self[(row, 2)] * vector.z)
        }
        fn transform_point(&self, point: &Point3<T>) -> Point3<T> {
            let image = *self * point.to_homogeneous();
            Point3::from(if image.w == T::zero() { image.xyz() } else { image.xyz() / image.w })
        }
    }
}
