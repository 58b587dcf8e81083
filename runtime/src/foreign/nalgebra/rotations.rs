//! Quaternions, rotations and rigid motions in three dimensions.

use super::{Entry, Real, UnitVector};
use nalgebra::*;
use std::ops::{Add, Deref, Mul};

/// Stands for `new_unchecked`. If two kinds of `Unit` had that, `Unit::new_unchecked` would be ambiguous.
trait Wraps<T>: Sized {
    fn wrapping(_: Quaternion<T>) -> Self {
        crate::probe::never()
    }
}

impl<T> Wraps<T> for UnitQuaternion<T> {}

/// Its sibling stays out of users' loops.
mod wraps {
    use super::{Quaternion, UnitQuaternion, Wraps};

    crate::remote! {
        impl<T: Copy + 'static> UnitQuaternion<T> {
            fn wrapping(value: Quaternion<T>) -> Self;
        }
    }
}

use wraps::*;

crate::remote! {
    #[derive(PartialEq)]
    #[numbers = &["i", "j", "k", "w"]]
    struct Quaternion<T> { coords: Vector4<T> }

    // Each of these two has one private field, and is `repr(transparent)` or `repr(C)`.
    #[unsafe(repr(C))]
    struct UnitQuaternion<T> { value: Quaternion<T> }

    #[unsafe(repr(C))]
    struct Rotation<T, const N: usize> { matrix: SMatrix<T, N, N> }

    #[numbers = super::coordinates(N, 1)]
    struct Translation<T, const N: usize> { vector: SVector<T, N> }

    struct Isometry3<T> { rotation: UnitQuaternion<T>, translation: Translation3<T> }

    impl<T: Real> Quaternion<T> {
        fn from_vector(coords: Vector4<T>) -> Self;
        fn new(w: T, i: T, j: T, k: T) -> Self { Self::from_vector(Vector4::new(i, j, k, w)) }
        fn from_parts(real: T, imaginary: Vector3<T>) -> Self { Self::from_vector(imaginary.push(real)) }
        fn from_imag(imaginary: Vector3<T>) -> Self { Self::from_parts(T::zero(), imaginary) }
        fn imag(&self) -> Vector3<T> { self.coords.xyz() }
        fn scalar(&self) -> T { self.coords.w }
        fn conjugate(&self) -> Self { Self::from_parts(self.scalar(), -self.imag()) }
        fn norm(&self) -> T { self.coords.norm() }
        fn normalize(&self) -> Self { Self::from_vector(self.coords.normalize()) }
    }

    impl<T: Real> Add for Quaternion<T> {
        type Output = Self;
        fn add(self, other: Self) -> Self { Self::from_vector(self.coords + other.coords) }
    }

    impl<T: Real> Mul<T> for Quaternion<T> {
        type Output = Self;
        fn mul(self, factor: T) -> Self { Self::from_vector(self.coords * factor) }
    }

    impl<T: Real> Mul for Quaternion<T> {
        type Output = Self;
        fn mul(self, other: Self) -> Self {
            let (own, [x, y, z, w]) = (self.coords, other.coords.data.0[0]);
            let (by_i, by_j, by_k) = (Vector4::new(w, -z, y, -x), Vector4::new(z, w, -x, -y), Vector4::new(-y, x, w, -z));
            Self::from_vector(other.coords * own.w + by_i * own.x + by_j * own.y + by_k * own.z)
        }
    }

    impl<T: Copy + 'static> UnitQuaternion<T> {
        fn into_inner(self) -> Quaternion<T>;
        fn as_ref(&self) -> &Quaternion<T>;
    }

    impl<T: Copy + 'static> Deref for UnitQuaternion<T> {
        type Target = Quaternion<T>;
        fn deref(&self) -> &Quaternion<T> { self.as_ref() }
    }

    impl<T: Real> UnitQuaternion<T> {
        fn identity() -> Self { Self::wrapping(Quaternion::from_parts(T::one(), Vector3::zeros())) }
        fn from_quaternion(value: Quaternion<T>) -> Self { Self::wrapping(value.normalize()) }
        fn from_axis_angle(axis: &UnitVector<T, 3>, angle: T) -> Self {
            let half = angle / (T::one() + T::one());
            Self::wrapping(Quaternion::from_parts(half.cos(), axis.into_inner() * half.sin()))
        }
        fn quaternion(&self) -> &Quaternion<T>;
        fn conjugate(&self) -> Self { Self::wrapping(self.into_inner().conjugate()) }
        fn inverse(&self) -> Self { self.conjugate() }
        fn transform_vector(&self, vector: &Vector3<T>) -> Vector3<T> {
            let (axis, real) = (self.into_inner().imag(), self.into_inner().scalar());
            let twice = axis.cross(vector) * (T::one() + T::one());
            twice * real + axis.cross(&twice) + *vector
        }
        fn transform_point(&self, point: &Point3<T>) -> Point3<T> { Point { coords: self.transform_vector(&point.coords) } }
        fn inverse_transform_vector(&self, vector: &Vector3<T>) -> Vector3<T> { self.inverse().transform_vector(vector) }
        fn inverse_transform_point(&self, point: &Point3<T>) -> Point3<T> { self.inverse().transform_point(point) }
    }

    impl<T: Real> Mul for UnitQuaternion<T> {
        type Output = Self;
        fn mul(self, other: Self) -> Self { Self::wrapping(self.into_inner() * other.into_inner()) }
    }

    impl<T: Entry, const N: usize> Rotation<T, N> {
        fn from_matrix_unchecked(matrix: SMatrix<T, N, N>) -> Self;
        fn into_inner(self) -> SMatrix<T, N, N>;
        fn matrix(&self) -> &SMatrix<T, N, N>;
        fn inverse(&self) -> Self { Self::from_matrix_unchecked(self.matrix().transpose()) }
    }

    impl<T: Real, const N: usize> Rotation<T, N> {
        fn transform_vector(&self, vector: &SVector<T, N>) -> SVector<T, N> { self.into_inner() * *vector }
        fn transform_point(&self, point: &Point<T, N>) -> Point<T, N> { self.into_inner() * *point }
    }

    impl<T: Real> Rotation2<T> {
        fn new(angle: T) -> Self {
            Self::from_matrix_unchecked(Matrix2::new(angle.cos(), -angle.sin(), angle.sin(), angle.cos()))
        }
    }

    impl<T: Real, const N: usize> Mul for Rotation<T, N> {
        type Output = Self;
        fn mul(self, other: Self) -> Self { Self::from_matrix_unchecked(self.into_inner() * other.into_inner()) }
    }

    impl<T: Real> Isometry3<T> {
        fn transform_vector(&self, vector: &Vector3<T>) -> Vector3<T> { self.rotation.transform_vector(vector) }
        fn transform_point(&self, point: &Point3<T>) -> Point3<T> {
            self.rotation.transform_point(point) + self.translation.vector
        }
        fn inverse_transform_vector(&self, vector: &Vector3<T>) -> Vector3<T> {
            self.rotation.inverse_transform_vector(vector)
        }
        fn inverse_transform_point(&self, point: &Point3<T>) -> Point3<T> {
            self.rotation.inverse_transform_point(&(*point - self.translation.vector))
        }
    }
}

/// `*` with a vector or a point, which transforms it.
macro_rules! transforms {
    ($([$($size:tt)*] $transform:ty, $len:tt;)*) => {
        crate::remote! {$(
            impl<T: Real, $($size)*> Mul<SVector<T, $len>> for $transform {
                type Output = SVector<T, $len>;
                fn mul(self, vector: SVector<T, $len>) -> SVector<T, $len> { self.transform_vector(&vector) }
            }

            impl<T: Real, $($size)*> Mul<Point<T, $len>> for $transform {
                type Output = Point<T, $len>;
                fn mul(self, point: Point<T, $len>) -> Point<T, $len> { self.transform_point(&point) }
            }

            impl<T: Real, $($size)*> Mul<UnitVector<T, $len>> for $transform {
                type Output = UnitVector<T, $len>;
                fn mul(self, direction: UnitVector<T, $len>) -> UnitVector<T, $len> {
                    UnitVector::<T, $len>::new_unchecked(self * direction.into_inner())
                }
            }
        )*}
    };
}

transforms! {
    [] UnitQuaternion<T>, 3;
    [] Isometry3<T>, 3;
    [const N: usize] Rotation<T, N>, N;
}

device_copy! {
    [T: crate::DeviceCopy] Quaternion<T>;
    [T: crate::DeviceCopy] UnitQuaternion<T>;
    [T: crate::DeviceCopy + Scalar] Isometry3<T>;
    [T: crate::DeviceCopy, const N: usize] Rotation<T, N>;
    [T: crate::DeviceCopy, const N: usize] Translation<T, N>;
}
