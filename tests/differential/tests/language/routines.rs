//! Routines, traits, operators and generics, in this crate and another.

use crate::inputs::{N, integers, reals};
use geometry::{Dual, Potential, Vec3, evaluate};
use num_complex::Complex;
use num_traits::{Float, FloatConst, PrimInt, Zero};
use offload::{DeviceCopy, DeviceData, offload};
use offload_differential::agree;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul};

fn points(len: usize) -> Vec<Vec3> {
    reals(3 * len).chunks(3).map(|it| Vec3::new(it[0], it[1], it[2])).collect()
}

#[test]
#[offload]
fn operators_of_another_crate() {
    agree(|| {
        let (from, mut to, mut total) = (points(N), points(N), Vec3::ZERO);
        #[offload(reduction(+: total))]
        for i in 1..N {
            let (here, before) = (&from[i], &from[i - 1]);
            let mut step = -(here - before) * 0.5 + 2.0 * here.max(Vec3::ZERO);
            total += step;
            step.scale(2.0).x += f64::from(*here);
            step -= Vec3::from([1.0, 2.0, step.y]) + [step.into(); 3].into();
            for axis in 0..3 {
                step[axis] -= here[(axis + i) % 3];
            }
            to[i] -= step.map(f64::abs) / step.norm().max(1.0);
            to[i].y += if step == Vec3::default() { 1.0 } else { step.sum() };
        }
        #[offload]
        for i in 0..N {
            to[i][i % 3] += geometry::row(&from, 2, i / 2)[1][0];
        }
        (to, total)
    });
}

#[offload(routine)]
fn midpoint<S>(state: S, dt: f64, slope: impl Fn(S) -> S) -> S
where
    S: Copy + Add<Output = S> + Mul<f64, Output = S>,
{
    state + slope(state + slope(state) * (0.5 * dt)) * dt
}

#[offload(name = "decay")]
fn decay<S: DeviceCopy + Add<Output = S> + Mul<f64, Output = S>>(states: &mut [S]) {
    for state in states {
        *state = midpoint(*state, 0.1, |state| state * -2.0);
    }
}

#[test]
#[offload]
fn operators_in_generic_code() {
    agree(|| {
        let (mut x, mut vectors, mut waves) = (reals(N), points(N), [Complex::new(1.0, 2.0); 3]);
        decay(&mut x);
        decay(&mut vectors);
        decay(&mut waves);
        let mut duals = vec![Dual(0.0f32, 0.0); N];
        #[offload]
        for (dual, &x) in duals.iter_mut().zip(&x) {
            let coefficients = [1.0, -2.0, 0.5].map(|value| Dual(value, 0.0));
            *dual = evaluate(&coefficients, Dual(x as f32, 1.0));
            dual.0 += geometry::polynomial::horner::<f32, 2>(&[1.0, 3.0], dual.1);
        }
        (x, vectors, waves, duals)
    });
}

#[derive(Clone, Copy, DeviceCopy)]
struct Spring(f64);

#[derive(Clone, Copy, DeviceCopy)]
struct Coulomb;

#[offload(routine)]
impl Potential for Spring {
    const CUTOFF: f64 = 30.0;

    fn energy(&self, distance: f64) -> f64 {
        self.0 * distance.powi(2)
    }
}

#[offload(routine)]
impl Potential for Coulomb {
    const CUTOFF: f64 = 40.0;

    fn energy(&self, distance: f64) -> f64 {
        distance.recip()
    }

    fn truncated(&self, distance: f64) -> f64 {
        Self::energy(self, distance)
    }
}

#[offload(routine)]
impl<A: Potential, B: Potential> Potential for Both<A, B> {
    const CUTOFF: f64 = A::CUTOFF.max(B::CUTOFF);

    fn energy(&self, distance: f64) -> f64 {
        Potential::truncated(&self.0, distance) + <B as Potential>::energy(&self.1, distance)
    }
}

#[derive(Clone, Copy, DeviceCopy)]
struct Both<A, B>(A, B);

#[offload(routine)]
trait Limiter: Sized {
    type Number;

    fn limit(ratio: Self::Number) -> Self::Number;
}

#[offload(routine)]
trait Squared: Copy + Mul<Output = Self> {
    fn squared(self) -> Self {
        self * self
    }
}

#[offload(routine)]
impl Squared for f64 {}

struct Minmod;

#[offload(routine)]
impl Limiter for Minmod {
    type Number = f64;

    fn limit(ratio: f64) -> f64 {
        ratio.clamp(0.0, 1.0).squared()
    }
}

#[offload]
fn energies<L: Limiter<Number = f64>>(potential: &(impl Potential + DeviceCopy)) -> Vec<f64> {
    let mut values = reals(N);
    #[offload]
    for value in &mut values {
        *value = potential.truncated(value.abs() + 1.0) * L::limit(*value);
    }
    values
}

#[test]
fn traits() {
    agree(|| (energies::<Minmod>(&Coulomb), energies::<Minmod>(&Both(Spring(2.0), Coulomb))));
}

#[offload(routine)]
fn constant<T: num_traits::NumCast>(value: f64) -> T {
    T::from(value).unwrap()
}

#[offload(routine)]
fn largest<T: Float>(values: &[T]) -> Option<T> {
    let mut best = None;
    for &value in values {
        if !value.is_zero() && best.is_none_or(|best| value > best) {
            best = Some(value);
        }
    }
    Some(best?.abs() + values.get(1)?.floor())
}

#[offload]
fn filter<T, K, const TAPS: usize>(x: &[T], counts: &[K], taps: [T; TAPS]) -> (Vec<Complex<T>>, T)
where
    T: Float + FloatConst + AddAssign + DeviceCopy,
    K: PrimInt + DeviceCopy,
{
    let (mut out, mut most) = (vec![Complex::zero(); x.len() - TAPS], T::neg_infinity());
    #[offload(reduction(max: most))]
    for i in 0..out.len() {
        let mut terms = [T::zero(); TAPS];
        for (k, term) in terms.iter_mut().enumerate() {
            *term += taps[k].mul_add(x[i + k], T::PI()) / constant(3.0);
        }
        let count = (counts[i].max(K::one()) >> 1).count_ones() + counts[i].to_u32().unwrap_or(7);
        let scale = num_traits::cast::<_, T>(count).unwrap() + Float::abs(x[i]);
        out[i] = Complex::new(largest(&terms).unwrap_or(T::epsilon()), T::one()) * scale;
        most = most.max(out[i].re);
    }
    (out, most)
}

#[test]
fn generic_numbers() {
    let singles: Vec<f32> = reals(N).iter().map(|&value| value as f32).collect();
    agree(|| filter(&reals(N), &integers(N), [0.5, 0.25, 2.0]));
    agree(|| filter(&singles, &[9u8; N], [1.5; 5]));
}

#[derive(Clone, Copy, DeviceCopy)]
struct Stack<const DEPTH: usize> {
    items: [u32; DEPTH],
    len: usize,
}

#[offload(routine)]
impl<const DEPTH: usize> Stack<DEPTH> {
    fn new() -> Self {
        Self { items: [0; DEPTH], len: 0 }
    }

    fn push(&mut self, item: u32) {
        self.items[self.len] = item;
        self.len += 1;
    }

    fn pop(&mut self) -> Option<u32> {
        self.len = self.len.checked_sub(1)?;
        Some(self.items[self.len])
    }

    fn count(&self) -> usize {
        self.len
    }

    fn as_slice(&self) -> &[u32] {
        &self.items[..self.len]
    }

    fn row(&self, at: usize) -> impl Iterator<Item = u32> {
        self.items[2 * at..][..2].iter().copied()
    }
}

#[offload(routine)]
fn children(node: u32) -> impl Iterator<Item = u32> {
    (1..3).map(move |side| 2 * node + side).filter(|&child| child < 20)
}

#[offload(routine)]
fn window(values: &[i32], start: usize) -> Option<&[i32]> {
    if start.is_multiple_of(5) {
        return None;
    }
    values.get(start..start + 3)
}

#[offload(routine)]
fn min(first: u32, second: u32) -> u32 {
    first ^ second
}

#[test]
#[offload]
fn methods_with_familiar_names() {
    agree(|| {
        let (k, mut out) = (integers(9_000), vec![0; 9_000]);
        #[offload]
        for i in 0..out.len() {
            let mut stack = Stack::<8>::new();
            stack.push(i as u32 % 4);
            while let Some(node) = stack.pop() {
                for child in children(node) {
                    stack.push(child);
                }
                out[i] += min(node, stack.count() as u32) + stack.as_slice().iter().sum::<u32>();
            }
            out[i] += stack.row(i % 3).sum::<u32>();
            out[i] += window(&k, i).map_or(0, |near| near[2].unsigned_abs());
        }
        out
    });
}

/// Its subscripts start at -1.
#[derive(Debug, DeviceData)]
struct Grid<T> {
    side: isize,
    cells: Vec<T>,
}

#[offload(routine)]
impl<T> Index<(isize, isize)> for Grid<T> {
    type Output = T;

    fn index(&self, (i, j): (isize, isize)) -> &Self::Output {
        &self.cells[((i + 1) * (self.side + 2) + j + 1) as usize]
    }
}

#[offload(routine)]
impl<T> IndexMut<(isize, isize)> for Grid<T> {
    fn index_mut(&mut self, (i, j): (isize, isize)) -> &mut T {
        &mut self.cells[((i + 1) * (self.side + 2) + j + 1) as usize]
    }
}

#[test]
#[offload]
fn subscripts_of_ones_own() {
    agree(|| {
        let old = Grid { side: 200, cells: reals(202 * 202) };
        let (mut new, mut flat) = (Grid { side: 200, cells: points(202 * 202) }, vec![0.0; N]);
        #[offload(collapse = 2)]
        for i in 0..old.side {
            for j in 0..old.side {
                new[(i, j)].x = old[(i - 1, j)] + old[(i, j - 1)] - old[(-1, -1)];
                new[(i, j)].scale(old[(i + 1, j)]);
            }
        }
        #[offload]
        for i in 0..N {
            flat[i] = new[(i as isize % 200, 3)].norm();
        }
        (new, flat)
    });
}
