//! Where a loop can stand, and what it can capture from there.

use crate::inputs::{N, integers, reals};
use offload::offload;
use offload_differential::agree;
use std::{cell::RefCell, rc::Rc, sync::Arc};

macro_rules! elementwise {
    ($name:ident, $ty:ty, |$i:ident, $x:ident| $value:expr, $offset:expr) => {
        #[offload]
        fn $name(values: &mut [$ty]) -> $ty {
            #[offload]
            for $i in 0..values.len() {
                let (i, $x) = (3 as $ty, values[$i]);
                values[$i] = $value * i - $offset;
            }
            2 as $ty * $offset
        }
    };
}

elementwise!(shifted, f64, |i, x| x + i as f64, 1.0 - 0.5);
elementwise!(masked, i32, |i, x| x & i as i32, -4 + 1);

#[test]
fn under_macro_rules() {
    let (mut x, mut k) = ([5.0, 7.0], [7, 7]);
    assert_eq!((shifted(&mut x), masked(&mut k)), (1.0, -6));
    assert_eq!((x, k), ([14.5, 23.5], [3, 6]));
    agree(|| {
        let (mut x, mut k) = (reals(N), integers(N));
        (shifted(&mut x), masked(&mut k), x, k)
    });
}

struct Settings {
    title: String,
    rate: f64,
}

struct Model<'a> {
    settings: Rc<Settings>,
    forcing: &'a [f64],
    state: Box<[f64]>,
    total: f64,
}

trait Step {
    fn state(&mut self) -> &mut [f64];

    fn step(&mut self);

    #[offload]
    fn damp(&mut self) {
        #[offload]
        for cell in self.state() {
            *cell *= 0.5;
        }
    }
}

#[offload]
impl Step for Model<'_> {
    fn state(&mut self) -> &mut [f64] {
        &mut self.state
    }

    fn step(&mut self) {
        assert!(!self.settings.title.is_empty());
        #[offload(reduction(+: self.total))]
        for i in 0..self.state.len() {
            self.state[i] += self.settings.rate * self.forcing[i];
            self.total += self.state[i];
        }
        let Self { state, forcing, total, .. } = self;
        #[offload(reduction(+: total))]
        for (cell, push) in state.iter_mut().zip(forcing.iter()) {
            *cell -= push;
            *total -= *cell;
        }
    }
}

#[test]
fn in_traits_and_their_impls() {
    agree(|| {
        let (settings, forcing) = (Rc::new(Settings { title: "run".into(), rate: 0.25 }), reals(N));
        let mut model = Model { settings, forcing: &forcing, state: reals(N).into(), total: 1.0 };
        let stepper: &mut dyn Step = &mut model;
        stepper.step();
        stepper.damp();
        (model.state, model.total)
    });
}

#[test]
#[offload]
fn in_closures_and_branches() {
    agree(|| {
        let (shared, cell) = (Arc::new(reals(N)), RefCell::new(vec![0.0; N]));
        let add = move |to: &mut Vec<f64>, scale: &f64| {
            #[offload]
            for i in 0..to.len() {
                to[i] += scale * shared[i];
            }
        };
        let sums = [2.0, -0.5].iter().enumerate().map(|(round, scale)| {
            let mut out = cell.borrow_mut();
            add(&mut out, scale);
            let mut sum = 0.0;
            match round {
                0 => {}
                _ =>
                {
                    #[offload(reduction(+: sum))]
                    for i in 0..N {
                        out[i] += 1.0;
                        sum += out[i];
                    }
                }
            }
            sum
        });
        (sums.collect::<Vec<_>>(), cell.take())
    });
}
