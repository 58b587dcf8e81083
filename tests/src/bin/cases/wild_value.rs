//! A `let` whose value is `map(..).sum()`, by rayon or by std, is a reduction: it runs as a kernel with
//! no clause, and agrees with the serial twin up to the order of the terms. An empty one gives zero.

use crate::launched;
use offload::offload;
use rayon::prelude::*;

#[offload]
fn worth(amounts: &[f64], years: &[f64], rate: f64) -> f64 {
    #[offload]
    let total =
        amounts.par_iter().zip_eq(years).map(|(amount, t)| amount * (-rate * t).exp()).sum::<f64>();
    total
}

#[offload]
fn days_due(years: &[f64]) -> u64 {
    #[offload]
    let days: u64 = years.iter().map(|t| (t * 365.0) as u64).sum();
    days
}

pub(crate) fn main() {
    let amounts: Vec<f64> = (0..5000).map(|i| 100.0 + (i % 37) as f64).collect();
    let years: Vec<f64> = (0..5000).map(|i| (i % 120) as f64 / 4.0).collect();
    let (mut want, mut want_days) = (0.0, 0);
    for i in 0..amounts.len() {
        want += amounts[i] * (-0.03 * years[i]).exp();
        want_days += (years[i] * 365.0) as u64;
    }
    let (mut got, mut days) = (0.0, 0);
    launched(|| got = worth(&amounts, &years, 0.03));
    launched(|| days = days_due(&years));
    assert!((got - want).abs() < 1e-11 * want, "{got} is not {want}");
    assert_eq!(days, want_days);
    assert_eq!(worth(&[], &[], 0.03), 0.0);
}
