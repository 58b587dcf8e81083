//! Spellings that programs use which were not written for kernels.
#![allow(non_upper_case_globals)]

use crate::launched;
use offload::offload;
use rayon::prelude::*;
use std::{iter::{self, repeat_with, successors}, mem, num::Wrapping, ptr};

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
fn looked_up(text: &[u8], sorted: &[u8]) -> Vec<([usize; 4], [bool; 5], [u8; 2])> {
    #[offload]
    text.iter()
        .map(|&byte| {
            let found = sorted.binary_search(&byte).unwrap_or_else(|at| at + 100);
            let within = match sorted[..byte as usize % 6].binary_search_by(|it| it.cmp(&byte)) {
                Ok(at) => at,
                Err(at) => at + 100,
            };
            let halved = sorted.binary_search_by_key(&byte, |it| it / 2).unwrap_or_else(|at| at + 100);
            let number = sorted.iter().rfold(0, |number, &digit| 2 * number + digit as usize);
            let kinds = [
                byte.is_ascii(),
                byte.is_ascii_digit(),
                byte.is_ascii_alphabetic(),
                byte.is_ascii_lowercase(),
                byte.is_ascii_uppercase(),
            ];
            ([found, within, halved, number], kinds, [byte.to_ascii_lowercase(), byte.to_ascii_uppercase()])
        })
        .collect()
}

#[offload(routine)]
fn draw(state: &mut u64) -> u64 {
    *state = (Wrapping(*state) * Wrapping(6364136223846793005) + Wrapping(1)).0;
    *state >> 58
}

/// The last number shows how often each closure has run.
#[offload]
fn generated(weights: &[u64]) -> Vec<[u64; 12]> {
    #[offload]
    (0..weights.len())
        .map(|i| {
            let (mut state, seed, row) = (i as u64, i as u64, &weights[..i]);
            let mut odd = 0;
            for x in iter::successors(Some(seed), |x| x.checked_sub(3)) {
                if x % 2 == 0 {
                    continue;
                }
                odd += x;
            }
            let drawn: Vec<u64> = repeat_with(|| draw(&mut state)).take(3).collect();
            let totals = row.iter().scan(0, |total, x| {
                *total += x;
                (*total < 20).then_some(*total)
            });
            [
                odd,
                drawn[0] + 100 * drawn[2],
                totals.chain(7..9).fold(0, |all, x| 3 * all + x),
                iter::repeat_with(|| draw(&mut state)).skip(1).step_by(2).take(i).sum(),
                repeat_with(|| draw(&mut state)).find(|x| x % 4 == 0).unwrap(),
                row.iter().zip(repeat_with(|| draw(&mut state)).take(4)).map(|(x, y)| x * y).sum(),
                row.iter().zip(repeat_with(|| draw(&mut state))).map(|(x, y)| x * y).sum(),
                successors(Some(seed), |x| Some(x + draw(&mut state))).take(i).last().unwrap_or(9),
                successors((i > 2).then_some((0, 1)), |&(a, b)| Some((b, a + b))).nth(i).map_or(0, |it| it.0),
                row.iter().zip(successors(Some(1), |x| Some(x + draw(&mut state)))).map(|(x, y)| x * y).sum(),
                row.iter().scan((), |_, x| Some(x + draw(&mut state))).position(|x| x > 50).unwrap_or(99) as u64,
                state,
            ]
        })
        .collect()
}

#[offload]
fn wrapped(xs: &[Wrapping<i8>]) -> (Vec<[Wrapping<i8>; 8]>, Wrapping<i8>, Vec<Wrapping<i8>>) {
    let (mut all, mut total) = (vec![[Wrapping(0); 8]; xs.len()], Wrapping(0i8));
    let mut bins = vec![Wrapping(0i8); 3];
    #[offload(reduction(+: total), atomic(bins))]
    for i in 0..xs.len() {
        let (x, y) = (xs[i], xs[i * 127 % xs.len()] | Wrapping(1));
        let mut z = x;
        z *= y;
        z ^= x >> i;
        let least = if x < y { x } else { y };
        all[i] = [x + y, x - y, z, x / y, x % y, -x & !y, x << i, least / Wrapping(-1)];
        total += x;
        bins[i % 3] += x;
    }
    (all, total, bins)
}

/// Checks that `run` launches, and gives what it does serially.
fn agrees<T: PartialEq + std::fmt::Debug>(run: impl Fn() -> T) {
    let expected = offload::with_device(offload::Device::Serial, &run);
    launched(|| assert_eq!(run(), expected));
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
    agrees(|| looked_up(&Vec::from_iter(0..=255), &[3, 5, 5, 5, 9, 9, 200]));
    agrees(|| generated(&[3, 1, 4, 1, 5, 9, 2, 6, 5, 3]));
    agrees(|| wrapped(&Vec::from_iter((-128..=127).map(Wrapping))));
}
