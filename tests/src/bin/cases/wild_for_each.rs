//! A rayon `for_each` statement is a parallel loop: with a directive on it, each row of a dense layer
//! is one iteration of a kernel, and the result has the bits of the serial twin.

use crate::launched;
use offload::offload;
use rayon::prelude::*;

#[offload]
fn layer(out: &mut [f32], weights: &[f32], bias: &[f32], input: &[f32]) {
    let width = input.len();
    #[offload]
    out.par_iter_mut().zip(bias.par_iter()).enumerate().for_each(|(row, (cell, &start))| {
        let line = &weights[row * width..][..width];
        let total = line.iter().zip(input).fold(start, |sum, (w, x)| sum + w * x);
        *cell = total.max(0.0);
    });
}

fn twin(weights: &[f32], bias: &[f32], input: &[f32]) -> Vec<f32> {
    let mut out = Vec::new();
    for row in 0..bias.len() {
        let mut total = bias[row];
        for column in 0..input.len() {
            total += weights[row * input.len() + column] * input[column];
        }
        out.push(total.max(0.0));
    }
    out
}

pub(crate) fn main() {
    let wave = |n: usize| (0..n).map(|i| (i * 29 % 53) as f32 / 26.0 - 1.0).collect::<Vec<_>>();
    let (weights, bias, input) = (wave(301 * 47), wave(301), wave(47));
    let mut out = vec![f32::NAN; 301];
    launched(|| layer(&mut out, &weights, &bias, &input));
    assert_eq!(out, twin(&weights, &bias, &input));
    assert!(out.contains(&0.0) && out.iter().any(|&x| x > 0.0));
}
