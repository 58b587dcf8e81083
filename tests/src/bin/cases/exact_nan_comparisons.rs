//! A chain that compares a NaN gives what it gives as written.

use offload::{Device, offload};
use std::cmp::Ordering;

#[offload]
fn extremes(keys: &[f32], owned: Vec<f32>, start: f32) -> String {
    let (count, weights) = (keys.len(), &owned);
    #[offload]
    let place =
        keys.iter().enumerate().max_by(|a, b| a.1.partial_cmp(b.1).unwrap_or(Ordering::Equal));
    #[offload]
    let folded = keys.iter().copied().fold(start, |a, b| if a > b { a } else { b });
    #[offload]
    let reduced =
        (0..count).zip(weights).map(|(i, w)| keys[i] * w).reduce(|a, b| if a > b { a } else { b });
    #[offload]
    let consumed = owned.into_iter().reduce(|a, b| if a < b { a } else { b });
    format!("{place:?} {folded} {reduced:?} {consumed:?}")
}

pub(crate) fn main() {
    let clean: Vec<f32> = (0..70_000).map(|at| (70_000 - at) as f32).collect();
    let mut spoilt = clean.clone();
    spoilt[40_003] = f32::NAN;
    for (keys, start) in [(&clean, 0.0), (&spoilt, 0.0), (&clean, f32::NAN)] {
        let run = || extremes(keys, keys.clone(), start);
        assert_eq!(run(), offload::with_device(Device::Serial, run));
    }
}
