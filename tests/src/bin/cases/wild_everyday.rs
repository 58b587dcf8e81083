//! Spellings that programs use which were not written for kernels.
#![allow(non_upper_case_globals)]

use crate::launched;
use offload::offload;
use rayon::prelude::*;
use std::{mem, ptr};

const dt: f64 = 0.5;
const taps: [f64; 2] = [1.0, 3.0];

#[offload]
fn filtered(out: &mut [f64], xs: &[f64]) {
    #[offload]
    out.par_iter_mut().enumerate().for_each_init(
        || vec![0.0; 2],
        |window, (i, out)| {
            window.copy_from_slice(&xs[i..i + 2]);
            *out = dt * (window[0] * taps[0] + window[1] * taps[1]);
        },
    );
}

#[offload]
fn doubled(xs: &[f64]) -> f64 {
    #[offload]
    xs.par_iter()
        .map_init(
            || [0.0; 2],
            |pair, &x| {
                pair.fill(x);
                pair[0] + pair[1]
            },
        )
        .sum()
}

#[offload]
fn others(xs: &[f64]) -> Vec<f64> {
    #[offload]
    xs.iter().map(|own| xs.iter().filter(|other| !ptr::eq(*other, own)).sum()).collect()
}

#[offload]
fn drained(xs: &mut [f64]) -> f64 {
    #[offload]
    xs.iter_mut().map(|x| mem::take(x)).sum()
}

#[offload]
fn looked_up(text: &[u8], sorted: &[u8]) -> Vec<([usize; 3], [bool; 5], [u8; 2])> {
    #[offload]
    text.iter()
        .map(|&byte| {
            let found = sorted.binary_search(&byte).unwrap_or_else(|at| at + 100);
            let within = match sorted[..byte as usize % 6].binary_search_by(|it| it.cmp(&byte)) {
                Ok(at) => at,
                Err(at) => at + 100,
            };
            let number = sorted.iter().rfold(0, |number, &digit| 2 * number + digit as usize);
            let kinds = [
                byte.is_ascii(),
                byte.is_ascii_digit(),
                byte.is_ascii_alphabetic(),
                byte.is_ascii_lowercase(),
                byte.is_ascii_uppercase(),
            ];
            ([found, within, number], kinds, [byte.to_ascii_lowercase(), byte.to_ascii_uppercase()])
        })
        .collect()
}

struct Curve<T: ?Sized> {
    gain: f64,
    knots: T,
}

#[offload]
fn tabulate(out: &mut [f64], rule: impl Fn(usize) -> f64) {
    #[offload]
    for i in 0..out.len() {
        out[i] = rule(i);
    }
}

#[offload(data)]
fn along(out: &mut [f64], curve: &Curve<[f64]>) {
    tabulate(out, move |i| curve.gain * curve.knots[i]);
}

/// Each item goes on from the state of the one before, as rayon makes one part of so few.
#[offload]
fn numbered(out: &mut [u64]) {
    #[offload]
    out.par_iter_mut().with_min_len(100).for_each_init(
        || 5,
        |state, out| {
            *state *= 3;
            *out = *state;
        },
    );
}

pub(crate) fn main() {
    let mut numbers = [0; 3];
    numbered(&mut numbers);
    assert_eq!(numbers, [15, 45, 135]);
    let (mut xs, mut out) = (vec![1.0, 1.0, 4.0], [0.0; 2]);
    launched(|| filtered(&mut out, &xs));
    assert_eq!(out, [2.0, 6.5]);
    launched(|| assert_eq!(doubled(&xs), 12.0));
    launched(|| assert_eq!(others(&xs), [5.0, 5.0, 2.0]));
    launched(|| assert_eq!(drained(&mut xs), 6.0));
    assert_eq!(xs, [0.0; 3]);
    launched(|| along(&mut out, &Curve { gain: 2.0, knots: [3.0, 4.0] }));
    assert_eq!(out, [6.0, 8.0]);
    let run = || looked_up(&Vec::from_iter(0..=255), &[3, 5, 5, 5, 9, 9, 200]);
    let expected = offload::with_device(offload::Device::Serial, run);
    launched(|| assert_eq!(run(), expected));
}
