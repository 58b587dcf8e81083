//! How the yardstick programs fill their arrays, take a time and print it, as the baselines do.

use std::time::Instant;

/// The median wall time of `runs` calls of `work` after `warm_ups`, up to the device's completion.
pub fn median_ms_of(warm_ups: usize, runs: usize, mut work: impl FnMut()) -> f64 {
    medians_ms_in_turn(warm_ups, runs, [()], |()| work())[0]
}

/// The same for each of several forms. They take turns, so that a drift of the machine hits all alike.
pub fn medians_ms_in_turn<T: Copy, const N: usize>(
    warm_ups: usize,
    runs: usize,
    forms: [T; N],
    mut work: impl FnMut(T),
) -> [f64; N] {
    let mut once = |form| {
        let start = Instant::now();
        work(form);
        offload::wait();
        start.elapsed().as_secs_f64() * 1e3
    };
    let rounds: Vec<_> = (0..warm_ups + runs).map(|_| forms.map(&mut once)).collect();
    std::array::from_fn(|form| {
        let mut times: Vec<_> = rounds[warm_ups..].iter().map(|round| round[form]).collect();
        *times.select_nth_unstable_by(runs / 2, f64::total_cmp).1
    })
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
