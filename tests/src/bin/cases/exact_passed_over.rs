//! A closure runs for the items that `zip`, `rev` and `skip` pass over too.

use crate::{launched, refused_at_launch};
use offload::offload;

#[offload(routine)]
fn bump(count: &mut u32) -> u32 {
    *count += 1;
    *count
}

#[offload(routine)]
fn square(x: u32) -> u32 {
    x * x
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

pub(crate) fn main() {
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
