//! `ndarray::Zip` ended by `par_for_each` or `for_each` is a parallel loop, over elements of arrays in
//! different memory orders or over rows. Both give the bits of the serial twin.

use crate::launched;
use ndarray::{Array1, Array2, ShapeBuilder, Zip};
use offload::offload;

#[offload]
fn react(prey: &mut Array2<f64>, hunters: &Array2<f64>, food: &Array2<f64>, dt: f64) {
    #[offload]
    Zip::from(prey).and(hunters).and(food).par_for_each(|p, &h, &f| {
        *p += dt * *p * (f - h);
    });
}

#[offload]
fn busiest(best: &mut Array1<usize>, prey: &Array2<f64>) {
    #[offload]
    Zip::from(prey.rows()).and(best).for_each(|row, best| {
        *best = 0;
        for (column, &p) in row.iter().enumerate() {
            if p > row[*best] {
                *best = column;
            }
        }
    });
}

pub(crate) fn main() {
    let start = Array2::from_shape_fn((19, 31), |(i, j)| 1.0 + ((i * 7 + j * j) % 29) as f64);
    let hunters = Array2::from_shape_fn((19, 31).f(), |(i, j)| ((i + 2 * j) % 5) as f64);
    let food = Array2::from_shape_fn((19, 31), |(i, j)| (i * j % 7) as f64);
    let mut prey = start.clone();
    launched(|| react(&mut prey, &hunters, &food, 0.1));
    assert_eq!(
        prey,
        Array2::from_shape_fn((19, 31), |at| start[at]
            + 0.1 * start[at] * (food[at] - hunters[at]))
    );

    let mut best = Array1::from_elem(19, usize::MAX);
    launched(|| busiest(&mut best, &prey));
    for (row, &best) in prey.rows().into_iter().zip(&best) {
        let top = row.fold(f64::MIN, |top, &p| top.max(p));
        assert_eq!(row.iter().position(|&p| p == top), Some(best));
    }
}
