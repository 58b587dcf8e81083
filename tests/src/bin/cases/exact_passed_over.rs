//! A closure runs for the items that `zip`, `rev` and `skip` pass over too.

use crate::{failure, launched, refused_at_launch};
use offload::offload;

#[offload(routine)]
fn bump(count: &mut u32) -> u32 {
    *count += 1;
    *count
}

#[offload(routine)]
fn square(x: u32) -> u32 {
    x.wrapping_mul(x)
}

#[offload]
fn trimmed(counts: &mut [u32], weights: &[u32]) -> Vec<u32> {
    #[offload]
    weights.iter().zip(counts.iter_mut().map(|it| bump(it))).rev().map(|(a, b)| a * b).collect()
}

#[offload]
fn without_effects(xs: &[u32]) -> Vec<u32> {
    #[offload]
    xs.iter().map(|&x| square(x)).skip(1).zip(0..2).rev().map(|(a, b)| a + b).collect()
}

#[offload]
fn within_a_body(draws: u32, weights: &[u32]) -> Vec<(u32, u32)> {
    #[offload]
    (0..2)
        .map(|mut count| {
            let mut sum = (0..draws)
                .map(|_| bump(&mut count))
                .zip(weights)
                .rev()
                .fold(0, |sum, (a, b)| 2 * sum + a * b);
            for (a, b) in (0u32..).map(|_| bump(&mut count)).zip(weights) {
                sum += a * b;
            }
            (sum, count)
        })
        .collect()
}

#[offload]
fn shares(parts: &[u32], skipped: usize, weights: &[u32]) -> Vec<u32> {
    #[offload]
    parts.iter().skip(1).map(|it| 60 / it).skip(skipped).zip(weights).map(|(a, b)| a * b).collect()
}

#[offload]
fn every_nth(out: &mut [u32], parts: &[u32], step: usize) {
    #[offload]
    for (share, out) in parts.iter().map(|it| 60 / it).step_by(step).zip(out) {
        *out = share;
    }
}

#[offload]
fn horner(out: &mut [u32], parts: &[u32], taken: usize) {
    #[offload]
    for out in out.iter_mut() {
        *out = parts.iter().map(|it| 60 / it).take(taken).rev().fold(0, |sum, it| 2 * sum + it);
    }
}

fn panics_in_dropped_items() {
    let divides = |run: &dyn Fn()| assert!(failure(run).contains("divide by zero"));
    launched(|| assert_eq!(shares(&[0, 2, 3], 0, &[1, 2, 3]), [30, 40]));
    assert_eq!(shares(&[0, 2, 3], 1, &[1, 2]), [20]);
    divides(&|| _ = shares(&[1, 0, 3], 1, &[1]));

    let mut out = [0; 2];
    every_nth(&mut out, &[1, 2, 3], 2);
    assert_eq!(out, [60, 20]);
    divides(&|| every_nth(&mut [0; 2], &[1, 0, 3], 2));
    horner(&mut out, &[2, 3, 4], 2);
    assert_eq!(out, [70; 2]);
    horner(&mut out, &[0], 0);
    divides(&|| horner(&mut [0; 2], &[2, 3, 0], 2));
}

pub(crate) fn main() {
    panics_in_dropped_items();
    let mut counts = [0; 4];
    assert_eq!((trimmed(&mut counts, &[3, 5]), counts), (vec![5, 3], [1; 4]));
    launched(|| assert_eq!(without_effects(&[1, 2, 3, 4]), [10, 4]));
    launched(|| assert_eq!(within_a_body(2, &[3, 5]), [(45, 5), (66, 6)]));
    let run = || assert_eq!(within_a_body(3, &[3, 5])[0], (66, 6));
    match offload::device() {
        offload::Device::Cpu => run(),
        _ => refused_at_launch("`rev` trims", run),
    }
}
