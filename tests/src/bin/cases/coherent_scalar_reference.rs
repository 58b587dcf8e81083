//! A loop that reads a number through a reference into a present array sees what the device last
//! wrote there, or fails clearly. No host code reads the array, so no update is owed.
use offload::offload;

#[offload]
fn sum_into(totals: &mut [f64], x: &[f64]) {
    #[offload(reduction(+: totals[0]))]
    for i in 0..x.len() {
        totals[0] += x[i];
    }
}

#[offload]
fn divide(x: &mut [f64], by: &f64) {
    #[offload]
    for i in 0..x.len() {
        x[i] /= *by;
    }
}

#[offload]
pub(crate) fn main() {
    let (mut x, mut totals) = (vec![2.0; 4], vec![0.0; 2]);
    #[offload(data, copy(x, totals))]
    {
        sum_into(&mut totals, &x);
        divide(&mut x, &totals[0]);
    }
    assert_eq!(x, [0.25; 4]);
}
