//! Generic routines with the names of built-ins, conversions in generic code, and `?Sized`.

use crate::launched;
use num_complex::Complex;
use num_traits::{Float, Zero};
use offload::{DeviceCopy, DeviceData, offload};
use rayon::prelude::*;
use std::ops::{Add, Mul};

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
struct Dual(f64, f64);

#[offload(routine)]
impl Dual {
    fn new(value: impl Into<f64>, slope: impl Into<f64>) -> Self {
        Self(value.into(), slope.into())
    }

    fn scale<T: Into<Dual>>(self, by: T, times: u8) -> Self {
        self * by.into() * Self::new(times, 0u8)
    }
}

#[offload(routine)]
impl From<f64> for Dual {
    fn from(value: f64) -> Self {
        Self(value, 0.0)
    }
}

#[offload(routine)]
impl Add for Dual {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

#[offload(routine)]
impl Mul for Dual {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0, self.0 * other.1 + self.1 * other.0)
    }
}

#[derive(DeviceData)]
struct Table(Vec<f64>);

#[offload(routine)]
impl Table {
    fn get<I: Into<usize>>(&self, at: I) -> f64 {
        self.0[at.into()]
    }

    fn dot<I: IntoIterator<Item = T>, T: Into<f64>>(&self, scale: &[f64], terms: I) -> f64 {
        let mut sum = 0.0;
        for term in terms {
            sum += term.into() * scale[0];
        }
        sum
    }
}

#[offload(routine)]
trait Random {
    fn draw(&mut self) -> u32;
}

#[derive(DeviceData)]
struct Counter(u32);

#[offload(routine)]
impl Random for Counter {
    fn draw(&mut self) -> u32 {
        self.0 += 1;
        self.0
    }
}

#[offload(routine)]
fn two<R: Random + ?Sized>(random: &mut R) -> u32 {
    10 * random.draw() + one(random)
}

#[offload(routine)]
fn one(random: &mut (impl Random + ?Sized)) -> u32 {
    random.draw()
}

#[offload]
fn by_name(table: &Table) -> Vec<(Dual, f64, u32)> {
    #[offload]
    (0..2u8)
        .map(|i| {
            let dual = Dual::new(i, 1.5f32).scale(table.get(i), 2);
            (dual, Table::get(table, i) + table.dot(&table.0, [i, 1]), two(&mut Counter(i.into())))
        })
        .collect()
}

#[offload]
fn energy<T: Copy + Add<Output = T> + Mul<Output = T> + From<f64> + Send + Sync>(xs: &[T]) -> T {
    #[offload]
    xs.par_iter().map(|&x| x * x * T::from(2.0)).reduce(|| 0.0.into(), |a, b| a + b)
}

#[offload]
fn double<T: Float>(mut xs: Vec<T>) -> Vec<T> {
    #[offload]
    for x in &mut xs {
        *x = *x + *x;
    }
    xs
}

#[offload]
fn running_sums<T: Float>(zs: &[Complex<T>]) -> Vec<Complex<T>> {
    #[offload]
    (0..zs.len()).map(|k| zs[..=k].iter().fold(Complex::zero(), |sum, z| sum + z)).collect()
}

pub(crate) fn main() {
    let expected = [(Dual(0.0, 9.0), 6.0, 12), (Dual(10.0, 15.0), 11.0, 23)];
    launched(|| assert_eq!(by_name(&Table(vec![3.0, 5.0])), expected));
    launched(|| assert_eq!(energy(&[Dual(1.0, 1.0), Dual(2.0, 1.0)]), Dual(10.0, 12.0)));
    launched(|| assert_eq!(double(vec![1.0f32, 2.0]), [2.0, 4.0]));
    launched(|| assert_eq!(running_sums(&[Complex::new(1.0, 2.0); 2])[1], Complex::new(2.0, 4.0)));
}
