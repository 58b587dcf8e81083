//! How the yardstick programs fill their arrays, take a time and print it, as the baselines do.

use std::time::Instant;

/// The median wall time of `runs` calls of `work` after `warm_ups`, up to the device's completion.
pub fn median_ms_of(warm_ups: usize, runs: usize, mut work: impl FnMut()) -> f64 {
    let once = |_| {
        let start = Instant::now();
        work();
        offload::wait();
        start.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<f64> = (0..warm_ups + runs).map(once).collect();
    *times[warm_ups..].select_nth_unstable_by(runs / 2, f64::total_cmp).1
}

/// The median of 9 after 2 warm-ups.
pub fn median_ms(work: impl FnMut()) -> f64 {
    median_ms_of(2, 9, work)
}

/// Prints one tab-separated row.
pub fn row(peer: &str, name: &str, variant: &str, ms: f64, check: f64) {
    println!("{peer}\t{name}\t{variant}\t{ms:.4}\t{check:.6e}");
}

/// Element `i` of the array numbered `seed`.
pub fn value(i: usize, seed: usize) -> f64 {
    ((i * 7 + seed) % 1021) as f64 / 1021.0
}

/// The first `n` elements of the array numbered `seed`.
pub fn filled(n: usize, seed: usize) -> Vec<f64> {
    (0..n).map(|i| value(i, seed)).collect()
}
