//! Other ways in which people spell the same things.

use crate::inputs::{N, integers, reals};
use geometry::Vec3;
use ndarray::{Array2, ArrayView2};
use num_complex::{Complex, Complex32};
use num_traits::{AsPrimitive, Float, FromPrimitive, Num, One, Signed, Zero};
use offload::{DeviceCopy, DeviceData, offload};
use offload_differential::agree;
use std::marker::PhantomData;

type Real = f32;

#[test]
#[offload]
fn paths_and_conversions() {
    agree(|| {
        let (x, k, mut out) = (reals(9_000), integers(9_000), vec![[0.0 as Real; 6]; 9_000]);
        #[offload]
        for i in 0..x.len() {
            use std::f32::consts::PI;
            const HALF: Real = 0.5;
            let (value, count): (&f64, i64) = (&x[i], k[i].into());
            let z = Complex32::new(*value as _, HALF) * Complex::<f32>::i();
            let zero: Real = Zero::zero();
            let wide: f64 = num_traits::NumCast::from(k[i]).unwrap();
            let narrow: Real = count.as_();
            out[i] = [
                Real::sqrt(Real::abs(-value as Real)) * PI + Real::MIN_POSITIVE + zero,
                <f64>::max(value * value, 2.0_f64.powi(3) + wide) as Real,
                (i32::abs(k[i]) as usize + usize::min(i, 7) + Ord::max(i, 9)) as Real,
                Complex::norm_sqr(&z) + z.scale(2.0).re + Complex32::one().re + narrow,
                Real::from(k[i] > 0) + Real::from_i64(count).unwrap() + (1 << 4) as Real,
                ((size_of::<Real>() as u64 * u64::from(k[i] as u32)) >> 32) as Real,
            ];
        }
        out
    });
}

#[offload(routine)]
fn taxicab<T: Signed + Copy + PartialOrd>(a: T, b: T) -> T {
    let sum = a.abs() + b.signum();
    if sum.is_negative() { -sum } else { sum }
}

#[offload(routine)]
fn scaled<T: Float + FromPrimitive + 'static, I: Num + AsPrimitive<T>>(count: I) -> T {
    let half = T::from_f64(0.5).unwrap();
    let third: T = num_traits::cast(3).unwrap();
    (count + I::one()).as_() * half / third + num_traits::zero::<T>() + T::epsilon()
}

trait Lattice {
    const WEIGHTS: [f64; 3];
    const SPEEDS: &'static [i32];
    const SIZE: usize = Self::WEIGHTS.len();
}

#[derive(Clone, Copy, DeviceCopy)]
struct D1Q3;

impl Lattice for D1Q3 {
    const WEIGHTS: [f64; 3] = [0.25, 0.5, 0.25];
    const SPEEDS: &'static [i32] = &[-1, 0, 1];
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
struct Tagged<L>(f64, PhantomData<L>);

#[derive(DeviceData)]
struct Borrowed<'a, T: DeviceCopy, const WIDTH: usize> {
    from: &'a [T],
    plane: ArrayView2<'a, T>,
    to: &'a mut [[T; WIDTH]],
    halo: std::ops::Range<usize>,
    floor: Option<T>,
}

#[offload]
impl<T: DeviceCopy + PartialOrd, const WIDTH: usize> Borrowed<'_, T, WIDTH> {
    #[offload(routine)]
    fn row_mut(&mut self, at: usize) -> &mut [T; WIDTH] {
        &mut self.to[at]
    }

    #[offload(routine)]
    fn wrapped(at: usize) -> usize {
        at % 3
    }

    fn gather(&mut self) {
        #[offload(copy(self))]
        for i in self.halo.clone() {
            for k in 0..WIDTH {
                let value =
                    if k == 0 { self.plane[[Self::wrapped(i), 1]] } else { self.from[i + k] };
                self.row_mut(i)[k] = self.floor.filter(|floor| *floor > value).unwrap_or(value);
            }
        }
    }
}

#[offload(routine)]
trait Norm {
    fn norm(&self) -> f64;

    fn longer<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.norm() > other.norm() { self } else { other }
    }
}

#[offload(routine)]
impl<const LEN: usize> Norm for [f64; LEN] {
    fn norm(&self) -> f64 {
        self.iter().map(|x| x * x).sum::<f64>().sqrt()
    }
}

#[offload(routine)]
fn gauss(x: f64) -> f64 {
    1.0 / (1.0 + x * x)
}

#[offload(routine)]
fn simpson<F>(f: &F, (a, b): (f64, f64)) -> f64
where
    F: Fn(f64) -> f64,
{
    (f(a) + 4.0 * f(a.midpoint(b)) + f(b)) * (b - a) / 6.0
}

#[offload]
fn moments<L: Lattice + DeviceCopy>(x: &[f64], k: &[i32]) -> Vec<Tagged<L>> {
    let mut out = vec![Tagged(0.0, PhantomData); x.len() - 3];
    #[offload]
    for i in 0..out.len() {
        let mut sum = taxicab(x[i], x[i + 1]) + taxicab(k[i], -2) as f64 + scaled::<f64, _>(k[i]);
        for q in 0..L::SIZE {
            sum += L::WEIGHTS[q] * L::SPEEDS[q] as f64 * x[i + q];
        }
        let (first, second) = ([x[i], 1.0], [x[i + 1], x[i + 2]]);
        let lengths = [Vec3::new(sum, 0.0, 1.0); 2].iter().map(Vec3::norm).fold(0.0, f64::max);
        sum += first.longer(&second)[1] + simpson(&|x| gauss(x) * lengths, (0.0, x[i]));
        out[i] = Tagged(sum + second.map(gauss)[0], PhantomData);
    }
    out
}

#[test]
fn generic_code() {
    let (x, k) = (reals(9_000), integers(9_000));
    agree(|| moments::<D1Q3>(&x, &k).iter().map(|it| it.0).collect::<Vec<_>>());
    let (from, plane) = (integers(N), Array2::from_elem((3, 2), 7));
    agree(|| {
        let mut to = vec![[0; 2]; N];
        let halo = 1..N - 2;
        Borrowed { from: &from, plane: plane.view(), to: &mut to, halo, floor: Some(3) }.gather();
        to
    });
}

#[test]
#[offload]
fn odds_and_ends() {
    agree(|| {
        let (x, k, n) = (reals(9_010), integers(9_010), &9_000);
        let (mut out, mut halves) = (vec![0.0; *n], (vec![1u8; *n], vec![2i64; *n]));
        #[offload]
        for i in 0..*n {
            #[allow(unused_mut)]
            let mut shift = |by: usize| move |at: usize| at + by;
            let (near, far) = (shift(1), shift(5));
            let (row, slot) = if k[i] > 0 { (&x[i..near(i)], 0) } else { (&x[near(i)..far(i)], 2) };
            let mut sum = 0.0;
            for (at, value) in row.iter().chain(&[1.0, 2.0]).enumerate().skip(slot) {
                if at == 3 {
                    continue;
                } else if *value > 50.0 {
                    break;
                }
                sum += value;
            }
            let mut best = (0, &x[i]);
            for (at, value) in x[i..i + 4].iter().enumerate().rev() {
                best = if value < best.1 { (at, value) } else { best };
            }
            let mut grid = vec![[0.0; 3]; *n / 4000];
            grid[i % 2][best.0 % 3] = sum;
            let mut few = [k[i + 2], k[i], k[i + 1]];
            let [a, b, _] = &mut few;
            if *a > *b {
                (*a, *b) = (*b, *a);
            }
            assert_eq!([few[0].min(few[1]), 0], [few[0], 0], "unsorted: {few:?}");
            halves.0[i] ^= few.iter().map(|it| it & 1).sum::<i32>() as u8;
            halves.1[i] <<= std::mem::replace(&mut few[2], 1) & 7;
            out[i] = grid[0][1] + grid[1].iter().sum::<f64>() + best.1 + f64::from(few[2]);
        }
        (out, halves)
    });
}
