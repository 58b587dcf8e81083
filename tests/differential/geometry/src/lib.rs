//! Routines and types of another crate and edition.

#![forbid(unsafe_code)]
#![deny(warnings, missing_docs)]

use gpu::{offload, DeviceCopy, DeviceData};
use num_traits::Float;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Range, Sub, SubAssign};

/// A point or a direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceCopy)]
#[allow(missing_docs)]
pub struct Vec3 {
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

#[offload(routine)]
#[allow(missing_docs)]
impl Vec3 {
    pub const ZERO: Self = Self::new(0.0, 0.0, 0.0);

    pub const fn new(x: f64, y: f64, z: f64) -> Self {
        Self { x, y, z }
    }

    #[inline]
    pub fn dot(self, other: Self) -> f64 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    pub fn norm(&self) -> f64 {
        self.dot(*self).sqrt()
    }

    pub fn max(self, other: Self) -> Self {
        Self::new(self.x.max(other.x), self.y.max(other.y), self.z.max(other.z))
    }

    pub fn map(self, each: impl Fn(f64) -> f64) -> Self {
        Self::new(each(self.x), each(self.y), each(self.z))
    }

    pub fn sum(self) -> f64 {
        self.x + self.y + self.z
    }

    pub fn scale(&mut self, by: f64) -> &mut Self {
        *self = *self * by;
        self
    }
}

macro_rules! componentwise {
    ($($operator:ident $method:ident $assigning:ident $assign:ident $symbol:tt;)*) => {$(
        #[offload(routine)]
        impl $operator for Vec3 {
            type Output = Vec3;

            fn $method(self, other: Vec3) -> Self::Output {
                Vec3::new(self.x $symbol other.x, self.y $symbol other.y, self.z $symbol other.z)
            }
        }

        #[offload(routine)]
        impl $assigning for Vec3 {
            fn $assign(&mut self, other: Self) {
                *self = *self $symbol other;
            }
        }
    )*};
}

componentwise! {
    Add add AddAssign add_assign +;
    Sub sub SubAssign sub_assign -;
}

#[offload(routine)]
impl<'a> Sub<&'a Vec3> for &'a Vec3 {
    type Output = Vec3;

    fn sub(self, other: &Vec3) -> Vec3 {
        *self - *other
    }
}

#[offload(routine)]
impl Mul<f64> for Vec3 {
    type Output = Self;

    fn mul(self, by: f64) -> Self {
        Self::new(self.x * by, self.y * by, self.z * by)
    }
}

#[offload(routine)]
impl Mul<Vec3> for f64 {
    type Output = Vec3;

    fn mul(self, vector: Vec3) -> Vec3 {
        vector * self
    }
}

#[offload(routine)]
impl Div<f64> for Vec3 {
    type Output = Self;

    fn div(self, by: f64) -> Self {
        self.map(|part| part / by)
    }
}

#[offload(routine)]
impl Neg for Vec3 {
    type Output = Self;

    fn neg(self) -> Self {
        -1.0 * self
    }
}

#[offload(routine)]
impl std::ops::Index<usize> for Vec3 {
    type Output = f64;

    fn index(&self, axis: usize) -> &f64 {
        match axis {
            0 => &self.x,
            1 => &self.y,
            2 => &self.z,
            _ => panic!("there is no axis {axis}"),
        }
    }
}

#[offload(routine)]
impl std::ops::IndexMut<usize> for Vec3 {
    fn index_mut(&mut self, axis: usize) -> &mut f64 {
        match axis {
            0 => &mut self.x,
            1 => &mut self.y,
            2 => &mut self.z,
            _ => panic!("there is no axis {axis}"),
        }
    }
}

#[offload(routine)]
impl From<[f64; 3]> for Vec3 {
    fn from([x, y, z]: [f64; 3]) -> Self {
        Self { x, y, z }
    }
}

#[offload(routine)]
impl From<Vec3> for f64 {
    fn from(vector: Vec3) -> f64 {
        vector.norm()
    }
}

/// A number and its derivative.
#[derive(Clone, Copy, Debug, DeviceCopy)]
pub struct Dual<T>(pub T, pub T);

#[offload(routine)]
impl<T: Float + DeviceCopy> Add for Dual<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Dual(self.0 + other.0, self.1 + other.1)
    }
}

#[offload(routine)]
impl<T: Float + DeviceCopy> Mul for Dual<T> {
    type Output = Self;

    fn mul(self, Dual(value, slope): Self) -> Self {
        Self(self.0 * value, self.0 * slope + self.1 * value)
    }
}

/// The energy of a pair at a distance.
#[offload(routine)]
pub trait Potential {
    /// The distance beyond which it is zero.
    const CUTOFF: f64;

    /// The energy, whatever the cutoff.
    fn energy(&self, distance: f64) -> f64;

    /// The energy within the cutoff.
    fn truncated(&self, distance: f64) -> f64 {
        if distance >= Self::CUTOFF {
            return 0.0;
        }
        self.energy(distance) - self.energy(Self::CUTOFF)
    }
}

/// A sparse matrix by rows.
#[derive(DeviceData)]
pub struct Csr<T> {
    starts: Vec<u32>,
    columns: Box<[usize]>,
    values: Vec<T>,
}

impl<T: Float + DeviceCopy> Csr<T> {
    /// A matrix whose rows have these entries.
    pub fn from_rows(rows: impl Iterator<Item = Vec<(usize, T)>>) -> Self {
        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in rows {
            columns.extend(row.iter().map(|entry| entry.0));
            values.extend(row.iter().map(|entry| entry.1));
            starts.push(values.len() as u32);
        }
        Self { starts, columns: columns.into(), values }
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    #[offload(routine)]
    fn entries(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }

    /// One row times `x`.
    #[offload(routine)]
    pub fn row_times(&self, row: usize, x: &[T]) -> T {
        self.entries(row).fold(T::zero(), |sum, k| sum + self.values[k] * x[self.columns[k]])
    }

    /// Sets `y` to the product with `x`.
    #[offload(name = "product")]
    pub fn apply(&self, x: &[T], y: &mut [T]) {
        for row in 0..self.rows() {
            y[row] = self.row_times(row, x);
        }
    }
}

/// Polynomials.
pub mod polynomial {
    /// Evaluates one at `x`.
    #[gpu::offload(routine)]
    pub fn horner<T, const N: usize>(coefficients: &[T; N], x: T) -> T
    where
        T: Copy + std::ops::Add<Output = T> + std::ops::Mul<Output = T>,
    {
        let mut sum = coefficients[N - 1];
        for &coefficient in coefficients[..N - 1].iter().rev() {
            sum = sum * x + coefficient;
        }
        sum
    }
}

pub use polynomial::horner as evaluate;

/// A row of a flat matrix.
#[offload(routine)]
pub fn row<T>(cells: &[T], width: usize, at: usize) -> &[T] {
    &cells[at * width..][..width]
}
