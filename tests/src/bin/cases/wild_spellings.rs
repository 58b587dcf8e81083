//! Loops as `itertools`, rayon and `ndarray` have people write them, over structs that are not `Copy`.
use crate::launched;
use itertools::{Itertools, iproduct, izip};
use ndarray::{Array2, ShapeBuilder};
use offload::{Device, DeviceCopy, DeviceData, offload, with_device};
use rayon::prelude::*;

#[derive(Clone, Debug, PartialEq, DeviceData)]
struct Body {
    at: [f64; 2],
    random: Random,
}

#[derive(Clone, Debug, PartialEq, DeviceData)]
struct Random(u64);

#[offload(routine)]
impl Random {
    fn seeded(seed: u64) -> Self {
        Self(seed * 2 + 1)
    }

    fn draw(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 56) as f64
    }
}

#[offload]
fn wander(count: u64) -> Vec<Body> {
    #[offload]
    let mut bodies: Vec<_> = (0..count).map(|k| Body { at: [0.0; 2], random: Random::seeded(k) }).collect();
    #[offload]
    bodies.par_iter_mut().for_each(|body| body.at[1] += body.random.draw());
    bodies
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
struct Span {
    low: f64,
    high: f64,
    count: u32,
}

#[offload(routine)]
impl Span {
    const EMPTY: Self = Self { low: f64::MAX, high: f64::MIN, count: 0 };

    fn join(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high), count: self.count + other.count }
    }
}

#[offload]
fn spans(values: &[f64]) -> [Span; 2] {
    let of = |x: f64| Span { low: x, high: x, count: 1 };
    #[offload]
    let all = values.par_iter().map(|&x| of(x)).reduce(|| Span::EMPTY, Span::join);
    #[offload]
    let large = values
        .par_iter()
        .filter(|x| **x > 9.0)
        .fold(|| Span::EMPTY, |span, &x| span.join(of(x)))
        .reduce(|| Span::EMPTY, |a, b| a.join(b));
    [all, large]
}

#[offload]
fn zipped(values: &[f64]) -> (Vec<f64>, f64, Vec<f64>) {
    let mut out = vec![1.0; values.len()];
    #[offload]
    for (to, from, k) in izip!(&mut out, values, 0..values.len()) {
        *to += from * k as f64;
    }
    #[offload]
    out.par_chunks_mut(4).for_each(|row| row.par_iter_mut().for_each(|x| *x += 1.0));
    #[offload]
    let sum = izip!(&out, values, values).map(|(a, b, c)| a + b * c).sum();
    #[offload]
    let pairs = iproduct!(0..3, 1..values.len()).map(|(i, j)| values[j] + f64::from(i)).collect_vec();
    (out, sum, pairs)
}

#[offload]
fn produced(rows: usize) -> Vec<(Array2<f64>, Vec<isize>)> {
    #[offload]
    let by_rows = Array2::from_shape_fn((rows, 3), |(i, j)| (i * 10 + j) as f64);
    #[offload]
    let by_columns = Array2::from_shape_fn((rows, 3).f(), |(i, j)| by_rows[[i, 2 - j]]);
    #[offload]
    let (same, turned) = (by_columns.mapv(|x| x + 0.5), by_rows.t().mapv(f64::sqrt));
    [by_rows, by_columns, same, turned].map(|it| (it.clone(), it.strides().to_vec())).into()
}

#[offload]
fn medians(values: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let (mut out, mut rows) = (vec![0.0; values.len() - 4], values.to_vec());
    #[offload]
    for (to, window) in out.iter_mut().zip(values.windows(5)) {
        let mut ranked: Vec<(usize, f64)> = window.iter().copied().enumerate().collect();
        ranked.sort_by_key(|it| it.1 as u32 / 4);
        let mut few = [3, window[0] as u8, 9, window[1] as u8];
        few.sort_unstable();
        *to = ranked[2].0 as f64 + f64::from(few[1]);
    }
    #[offload]
    rows.chunks_mut(6).for_each(|row| row.sort_by(|a, b| b.total_cmp(a)));
    (out, rows)
}

#[offload(routine)]
trait Model {
    fn rate(&self, at: usize) -> f64;
}

#[derive(DeviceData)]
struct Table(Vec<f64>);

#[offload(routine)]
impl Model for Table {
    fn rate(&self, at: usize) -> f64 {
        self.0[at % self.0.len()]
    }
}

#[offload]
fn rates(model: &impl Model) -> Vec<f64> {
    #[offload]
    (0..50).map(|at| model.rate(at)).collect()
}

#[offload(routine)]
impl std::ops::AddAssign for Span {
    fn add_assign(&mut self, other: Self) {
        *self = Self { low: self.low + other.low, high: self.high + other.high, count: self.count + other.count };
    }
}

#[offload]
fn deposit(values: &[f64]) -> Vec<(Span, u32)> {
    let mut cells = vec![(Span { low: 0.0, high: 0.0, count: 0 }, 0); 23];
    #[offload(atomic(cells))]
    for &x in values {
        let cell = &mut cells[x as usize];
        cell.0 += Span { low: x, high: 1.0, count: 2 };
        cell.1 += 1;
    }
    cells
}

fn agrees<T: PartialEq + std::fmt::Debug>(run: impl Fn() -> T) {
    launched(|| assert_eq!(run(), with_device(Device::Serial, &run)));
}

/// Only the items tell the type of these starts, and a key is no simple place.
#[offload]
fn extremes(a: &[f64], keys: &[u32]) -> (f64, (f64, f64), Option<u32>) {
    #[offload]
    let top = a.par_iter().copied().reduce(|| 0.0, |p, q| p.max(q));
    #[offload]
    let span = a.par_iter().map(|&x| (x, x)).reduce(|| (9.0, -9.0), |p, q| (p.0.min(q.0), p.1.max(q.1)));
    #[offload]
    (top, span, keys.iter().copied().reduce(|p, q| if p % 7 > q % 7 { p } else { q }))
}

pub(crate) fn main() {
    assert_eq!(extremes(&[2.0, -1.0, 3.0], &[6, 13, 8]), (3.0, (-1.0, 3.0), Some(13)));
    let values: Vec<f64> = (0..203).map(|k| f64::from(k * 37 % 23)).collect();
    agrees(|| wander(70));
    agrees(|| [spans(&values), spans(&[])]);
    agrees(|| zipped(&values));
    agrees(|| produced(20));
    agrees(|| medians(&values));
    agrees(|| deposit(&values));
    agrees(|| rates(&Table(values.clone())));
}
