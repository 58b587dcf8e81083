//! A loop over a list of cells is possible in safe code. A list that repeats an index gives the
//! serial result or a panic, before anything is written.
#![forbid(unsafe_code)]
use offload::offload;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[offload]
fn heat(energy: &mut [f64], pressure: &mut [f64], region: &[usize]) {
    #[offload]
    for &cell in region {
        energy[cell] *= 2.0;
        pressure[cell] = 0.5 * energy[cell];
    }
}

pub(crate) fn main() {
    let (mut energy, mut pressure) = (vec![1.0; 5], vec![0.0; 5]);
    let mut region = vec![4, 0, 2];
    heat(&mut energy, &mut pressure, &region);
    assert_eq!(pressure, [1.0, 0.0, 1.0, 0.0, 1.0]);

    region[2] = 4;
    let outcome = catch_unwind(AssertUnwindSafe(|| heat(&mut energy, &mut pressure, &region)));
    assert_eq!(energy, if outcome.is_ok() { [4.0, 1.0, 2.0, 1.0, 8.0] } else { [2.0, 1.0, 2.0, 1.0, 2.0] });
}
