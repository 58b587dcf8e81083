//! A reduction into an array whose length is known only at run time gives the serial sums.
use offload::offload;

#[offload]
fn moments(samples: &[f64], orders: usize) -> Vec<f64> {
    let mut sums = vec![0.0; orders];
    #[offload(reduction(+: sums))]
    for &x in samples {
        for order in 0..orders {
            sums[order] += x.powi(order as i32);
        }
    }
    sums
}

pub(crate) fn main() {
    assert_eq!(moments(&vec![2.0; 10_000], 4), [10_000.0, 20_000.0, 40_000.0, 80_000.0]);
}
