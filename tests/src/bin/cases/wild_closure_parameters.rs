//! A loop calls a closure that its function is given, if marked code has written that in the call.
use crate::launched;
use offload::{DeviceCopy, offload};
use rayon::prelude::*;

#[offload]
fn apply<T: Copy>(values: &mut [T], f: impl Fn(T) -> T) {
    #[offload]
    for value in values.iter_mut() {
        *value = f(*value);
    }
}

#[offload]
fn integrate<F>(f: &F, steps: usize) -> f64
where
    F: Fn(f64) -> f64 + Sync,
{
    #[offload]
    (0..steps).into_par_iter().map(|k| f(k as f64)).sum()
}

/// It is not marked, and only hands the closure on.
fn twice(values: &mut [f64], f: impl Fn(f64) -> f64) {
    apply(values, &f);
    apply(values, f);
}

#[offload(routine)]
fn square(x: f64) -> f64 {
    x * x
}

#[offload(routine)]
fn slope(f: impl Fn(f64) -> f64, x: f64) -> f64 {
    f(x + 1.0) - f(x)
}

#[derive(Clone, Copy, DeviceCopy)]
struct Cell {
    heat: f64,
}

struct Grid {
    cells: Vec<Cell>,
    gain: f64,
}

#[offload]
impl Grid {
    fn for_each(&mut self, rule: impl Fn(usize, &mut Cell)) {
        #[offload]
        for (i, cell) in self.cells.iter_mut().enumerate() {
            rule(i, cell);
        }
    }

    fn slopes(&self, out: &mut [f64], f: impl Fn(f64) -> f64) {
        #[offload]
        for i in 0..out.len() {
            out[i] = slope(&f, self.cells[i].heat) * self.gain;
        }
    }
}

#[offload(data)]
fn with_values_and_arrays() {
    let (mut values, mut table) = (vec![1.0f64; 100], vec![2.0; 100]);
    for step in 1..=3 {
        let scale = f64::from(step);
        launched(|| apply(&mut values, |x| x.abs() * scale));
    }
    assert_eq!(values[99], 6.0);
    for round in 1..=2 {
        apply(&mut table, move |x| x + 1.0);
        launched(|| apply(&mut values, |x| if x > 100.0 { return 0.0 } else { x + table[7] }));
        table[7] += f64::from(round);
    }
    assert_eq!((values[0], table[7], table[8]), (14.0, 7.0, 4.0));
}

#[offload(data)]
fn by_name() {
    let (mut values, shift) = (vec![2.0; 100], 1.0);
    let raise = |x: f64| square(x) + shift;
    launched(|| twice(&mut values, raise));
    launched(|| apply(&mut values, square));
    assert_eq!(values[50], 676.0);
    launched(|| assert_eq!(integrate(&raise, 4), 18.0));
    launched(|| _ = integrate(&|x| x.sqrt(), 4));
}

#[offload(data)]
fn in_methods() {
    let mut grid = Grid { cells: vec![Cell { heat: 1.0 }; 100], gain: 2.0 };
    let mut out = vec![0.0; 100];
    launched(|| grid.for_each(|i, cell| cell.heat += i as f64));
    launched(|| grid.slopes(&mut out, |x| square(x) * grid.gain));
    assert_eq!(out[2], 28.0);
}

#[offload]
impl Grid {
    fn new(count: usize, heat: impl Fn(usize) -> f64 + 'static) -> Self {
        #[offload]
        let cells = (0..count).map(|i| Cell { heat: heat(i) }).collect();
        Self { cells, gain: 1.0 }
    }

    fn map(&mut self, f: impl Fn(f64) -> f64) {
        #[offload]
        self.cells.iter_mut().for_each(|cell| cell.heat = f(cell.heat));
    }
}

/// Its loop calls the first closure that it was ever given.
#[offload]
fn with_first<F: Fn(f64) -> f64>(values: &mut [f64], all: &mut Vec<F>, f: F) {
    all.push(f);
    let first = &all[0];
    apply(values, first);
}

/// The clone outlives the arrays of the first closure.
fn with_clone(values: &mut [f64], f: impl Fn(f64) -> f64 + Clone) {
    let clone = f.clone();
    apply(values, f);
    let _other = std::hint::black_box(vec![-7.0; 100]);
    apply(values, clone);
}

#[offload(data)]
fn moves_stay_moves() {
    let (mut values, table) = (vec![1.0; 100], std::rc::Rc::new(vec![2.0]));
    let (shared, mut all) = (table.clone(), Vec::new());
    launched(|| apply(&mut values, move |x| x * shared[0]));
    assert_eq!((values[0], std::rc::Rc::strong_count(&table)), (2.0, 1));
    for step in [1.0, 10.0] {
        with_first(&mut values, &mut all, move |x| x + step);
    }
    assert_eq!(values[0], 4.0);
    let halve: fn(f64) -> f64 = |x| x / 2.0;
    apply(&mut values, |x| halve(x) + 1.0);
    assert_eq!(values[0], 3.0);
    let owned = values.clone();
    with_clone(&mut values, move |x| x + owned[50]);
    assert_eq!(values[0], 9.0);
}

/// Other crates have functions of these names.
#[offload(data)]
fn beside_namesakes() {
    const NANOS: u32 = 5;
    assert_eq!(std::time::Duration::new(1, NANOS).subsec_nanos(), 5);
    let (some, mut counts) = (Some(1u128), [0; 2]);
    assert_eq!(some.map(move |x| (counts[0] += x, counts[0]).1), Some(1));
    assert_eq!(counts, [0, 0]);
    launched(|| assert_eq!(Grid::new(9, |i| i as f64).cells[8].heat, 8.0));
    let mut grid = Grid::new(9, |_| 1.0);
    launched(|| grid.map(|heat| square(heat + 1.0)));
    assert_eq!(grid.cells[0].heat, 4.0);
}

pub(crate) fn main() {
    moves_stay_moves();
    beside_namesakes();
    with_values_and_arrays();
    by_name();
    in_methods();
    // From code that is not marked, the loop runs as written.
    let mut values = [1, 2];
    apply(&mut values, |x| x + 1);
    assert_eq!(values, [2, 3]);
}
