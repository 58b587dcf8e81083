//! Host code sees fresh values through bindings, patterns and macros that are seldom written.
#![allow(non_snake_case)]
use ndarray::{Array2, ShapeBuilder};
use offload::{Device, offload};
use std::cell::RefCell;

#[offload]
fn raise(u: &mut [f64]) {
    #[offload]
    for x in u.iter_mut() {
        *x += 1.0;
    }
}

#[offload(data)]
fn capitals() {
    let (mut u, mut w) = (vec![0.0; 100], vec![0.0; 100]);
    raise(&mut u);
    let T = &mut u;
    T[0] = 10.0;
    raise(T);
    let write = |A: &mut [f64], b: &mut [f64]| {
        raise(b);
        A[1] += 5.0;
    };
    write(&mut u, &mut w);
    raise(&mut u);
    if let Some(U) = Some(&u) {
        assert_eq!(U[..3], [12.0, 8.0, 3.0]);
    }
}

const TWOS: [f64; 100] = [2.0; 100];

#[offload(data)]
fn patterns() {
    let mut u = [0.0; 100];
    raise(&mut u);
    let ref mut first = u[0];
    *first = 0.0;
    raise(&mut u);
    match u[0] {
        ref mut x if *x == 1.0 => *x = 2.0,
        _ => {}
    }
    raise(&mut u);
    assert_eq!(u[..2], [3.0; 2]);
    u = [1.0; 100];
    raise(&mut u);
    assert!(match (1, &u) {
        (1, &TWOS) => true,
        _ => false,
    });
    let (made, first) = (Some(&vec![2.0; 100]), u[0]);
    assert_eq!(made.unwrap()[0], first);
}

#[offload(data)]
fn macros() {
    let mut u = vec![0.0; 100];
    macro_rules! probe {
        () => {
            u[0]
        };
    }
    raise(&mut u);
    assert!(matches!(1.0, x if x == probe!()));
    raise(&mut u);
    let u = 2.0;
    assert_eq!(probe!(), u);
}

struct Model(RefCell<Vec<f64>>);

#[offload(data)]
impl Model {
    fn step(&mut self) {
        let u = self.0.get_mut();
        raise(u);
    }

    fn set(&self) {
        self.0.borrow_mut()[0] = 10.0;
    }

    fn step_shared(&self) {
        let mut u = self.0.borrow_mut();
        raise(&mut u);
    }
}

#[offload(data)]
fn cells_and_layouts() {
    let mut model = Model(RefCell::new(vec![0.0; 100]));
    model.step();
    model.set();
    model.step_shared();
    assert_eq!(model.0.borrow()[..2], [11.0, 2.0]);

    let (mut rows, mut columns) = (Array2::zeros((10, 10)), Array2::zeros((10, 10).f()));
    raise(rows.as_slice_mut().unwrap());
    columns.clone_from(&rows);
    assert_eq!((columns.strides(), columns[[3, 4]]), (&[10, 1][..], 1.0));
}

fn total(u: &[f64]) -> f64 {
    u.iter().sum()
}

struct Probes<'a>(Vec<Box<dyn Fn() -> f64 + 'a>>);

#[offload(data)]
impl<'a> Probes<'a> {
    fn put(&mut self, probe: impl Fn() -> f64 + 'a) {
        self.0.push(Box::new(probe));
    }

    fn watch(&mut self, u: &'a Vec<f64>) {
        let probe = || total(&u[..]);
        self.0.push(Box::new(probe));
    }
}

fn run(job: impl FnOnce() -> f64 + 'static) -> f64 {
    job()
}

/// Its closures outlive it, or the closures around them.
#[offload(data)]
fn escaping(u: &Vec<f64>) -> Probes<'_> {
    let (owned, other, mut probes) = (u.clone(), u.clone(), Probes(Vec::new()));
    probes.put(|| total(&u[..]));
    let job = || {
        let mut own = owned;
        raise(&mut own);
        own[0]
    };
    assert_eq!(std::thread::spawn(job).join().unwrap(), 2.0);
    assert_eq!(run(|| total(&Vec::from(other))), 100.0);
    let lazy = |count: usize| {
        let totals = (0..count).map(|_| total(u));
        totals
    };
    assert_eq!(lazy(2).sum::<f64>(), 200.0);
    probes
}

struct Level {
    u: Vec<f64>,
    extra: Option<Vec<f64>>,
    coarser: Option<Box<Level>>,
}

#[offload(data)]
impl Level {
    fn cycle(&mut self) {
        raise(&mut self.u);
        if self.extra.is_some() && self.u.capacity() > 0 {
            raise(self.extra.as_mut().unwrap());
        }
        if let Some(coarser) = &mut self.coarser {
            coarser.cycle();
        }
    }

    fn solve(&mut self) {
        for _ in 0..10 {
            self.cycle();
        }
    }
}

pub(crate) fn main() {
    capitals();
    patterns();
    macros();
    cells_and_layouts();
    let ones = vec![1.0; 100];
    let mut probes = escaping(&ones);
    probes.watch(&ones);
    assert_eq!(probes.0[0]() + probes.0[1](), 200.0);

    let level = |coarser| Level { u: ones.clone(), extra: Some(ones.clone()), coarser };
    let mut levels = level(Some(Box::new(level(None))));
    let moved = offload::profile(|| levels.solve()).bytes_to_device();
    assert_eq!(levels.coarser.unwrap().extra.unwrap()[9], 11.0);
    if !matches!(offload::device(), Device::Serial | Device::Cpu) {
        assert_eq!(moved, 4 * 800);
    }
}
