//! The `cpu` device beside hand-written rayon and beside the unannotated code.
//! Prints one tab-separated row per variant: peer, loop, variant, milliseconds, check value.

mod by_hand;

/// The loops of `baselines/offload.rs`, made visible by the build script.
#[expect(dead_code, reason = "that program's own timing and `main` are not used")]
mod annotated {
    include!(concat!(env!("OUT_DIR"), "/annotated_loops.rs"));
}

/// The same with the directives deleted.
#[expect(dead_code, reason = "only the loop over frequencies is used")]
mod unannotated {
    include!(concat!(env!("OUT_DIR"), "/unannotated_loops.rs"));
}

use annotated::LEVELS;
use anyhow::Result;
use clap::Parser;
use ndarray::{Array2, Array3};
use num_complex::Complex32;
use offload::{Device, offload};
use offload_examples::{
    column_physics::{self, Options, State, Timers, Zeroing, summary},
    yardstick::{filled, median_ms, medians_ms_in_turn, row, value},
};
use std::hint::black_box;

const CONTIGUOUS: &str = "a new array is in standard order";

/// Times the cpu device beside hand-written rayon and the unannotated code.
#[derive(Parser)]
struct Command {
    /// Make the large arrays this many times smaller; at full size they take 4.5 GB
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=4096))]
    shrink: u16,
}

#[offload]
fn stream(n: usize) {
    let (mut a, b, c) = (filled(n, 1), filled(n, 2), filled(n, 3));
    let ms = median_ms(|| by_hand::triad(&mut a, &b, &c));
    row("rayon", "cpu_triad", "chunks", ms, a.iter().sum());
    let ms = median_ms(|| _ = black_box(by_hand::dot(&b, &c)));
    row("rayon", "cpu_dot", "chunks", ms, by_hand::dot(&b, &c));
    a.fill(0.0);
    let triad_ms;
    #[offload(data, copy(a), copyin(b, c))]
    {
        triad_ms = median_ms(|| annotated::triad(&mut a, &b, &c));
        let ms = median_ms(|| _ = black_box(annotated::dot(&b, &c)));
        row("offload", "cpu_dot", "plain", ms, annotated::dot(&b, &c));
    }
    row("offload", "cpu_triad", "plain", triad_ms, a.iter().sum());
}

#[offload]
fn stencil(n: usize) {
    let cube =
        |seed| Array3::from_shape_fn((n, n, n), |(k, j, i)| value((k * n + j) * n + i, seed));
    let (u, mut v) = (cube(1), filled(n * n * n, 2));
    let ms = median_ms(|| by_hand::stencil(&mut v, u.as_slice().expect(CONTIGUOUS), n));
    row("rayon", "cpu_stencil", "planes", ms, v.into_iter().sum());
    let mut v = cube(2);
    let ms;
    #[offload(data, copy(v), copyin(u))]
    {
        ms = median_ms(|| annotated::stencil(&mut v, &u, n));
    }
    row("offload", "cpu_stencil", "plain", ms, v.sum());
}

/// Times `update` on fresh arrays. `size` is the order, the frequencies and the poles.
#[offload]
fn x_loop(
    [peer, name, variant]: [&str; 3],
    (n, frequencies, poles): (usize, usize, usize),
    update: impl Fn(&mut Array3<Complex32>, &Array2<Complex32>, &[Complex32]),
) {
    let z = |i, seed| Complex32::new(value(2 * i, seed) as f32, value(2 * i + 1, seed) as f32);
    let mut x = Array3::from_shape_fn((frequencies, n, n), |(w, c, r)| z((w * n + c) * n + r, 1));
    let res = Array2::from_shape_fn((n, n), |(c, r)| z(c * n + r, 2));
    let green: Vec<_> = (0..frequencies)
        .map(|w| Complex32::new(1.0 / (w + 1) as f32, 0.5 / (w + 2) as f32))
        .collect();
    let ms;
    #[offload(data, copy(x), copyin(res, green))]
    {
        ms = median_ms(|| (0..poles).for_each(|_| update(&mut x, &res, &green)));
    }
    row(peer, name, variant, ms, x.iter().map(|z| f64::from(z.re) + f64::from(z.im)).sum());
}

fn x_loops(n: usize) {
    let (large, small) = ((n, 32, 1), (64, 200, 50));
    let forms = [by_hand::x_per_frequency, by_hand::x_frequencies_in_parallel];
    for (variant, form) in ["per frequency", "frequencies in parallel"].into_iter().zip(forms) {
        x_loop(["rayon", "cpu_x_large", variant], large, |x, res, green| {
            form(x.as_slice_mut().expect(CONTIGUOUS), res.as_slice().expect(CONTIGUOUS), green, n);
        });
    }
    x_loop(["offload", "cpu_x_large", "plain"], large, annotated::x_per_frequency);
    x_loop(["serial", "cpu_x_small", "plain"], small, unannotated::x_per_frequency);
    x_loop(["offload", "cpu_x_small", "plain"], small, annotated::x_per_frequency);
}

#[offload]
fn column(n: usize) {
    let [a, mut b, c, d, mut x] = [1, 2, 3, 4, 5].map(|seed| filled(n * LEVELS, seed));
    b.iter_mut().for_each(|v| *v += 4.0);
    let forms = [by_hand::column::<1>, by_hand::column::<64>];
    for (variant, form) in ["one at a time", "64 at a time"].into_iter().zip(forms) {
        let ms = median_ms(|| form(&mut x, [&a, &b, &c, &d], n));
        row("rayon", "cpu_column", variant, ms, x.iter().sum());
        x.fill(0.0);
    }
    let ms;
    #[offload(data, copy(x), copyin(a, b, c, d))]
    {
        ms = median_ms(|| annotated::column(&mut x, &a, &b, &c, &d, n));
    }
    row("offload", "cpu_column", "plain", ms, x.iter().sum());
}

/// Times 100 steps of 16 columns. Each starts from the last one's turbulence.
fn physics(peer: &str, step: fn(&mut State, &Options, &mut Timers) -> Result<()>) {
    let (mut state, mut timers) = (State::new(summary::CHUNK.grid), Timers::default());
    let mut once =
        || step(&mut state, &Options::default(), &mut timers).expect("the step is stable");
    let ms = median_ms(|| (0..100).for_each(|_| once()));
    row(peer, "cpu_column_physics", "plain", ms, state.summary().iter().sum());
}

/// Times both forms of the zeroing loop on the same arrays, as where they lie moves the time by more
/// than the form does. The check is that of a step in each form.
fn zeroing() -> Result<()> {
    let forms = [Zeroing::Split, Zeroing::Fused];
    for (name, case, calls) in
        [("cpu_zero_16", summary::CHUNK, 1000), ("cpu_zero_760", summary::REGRESSION, 20)]
    {
        let times = State::new(case.grid).with_work_arrays(|state| {
            medians_ms_in_turn(2, 49, forms, |form| {
                (0..calls).for_each(|_| column_physics::zero(state, form));
            })
        });
        for ((variant, zeroing), ms) in ["split", "fused"].into_iter().zip(forms).zip(times) {
            let (mut state, options) =
                (State::new(case.grid), Options { zeroing, ..Options::default() });
            column_physics::step(&mut state, &options, &mut Timers::default())?;
            row("offload", name, variant, ms, state.summary().iter().sum());
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let shrink = usize::from(Command::parse().shrink);
    offload::with_device(Device::Cpu, || {
        stream((1 << 27) / shrink);
        stencil((512.0 / (shrink as f64).cbrt()).round() as usize);
        x_loops(((1 << 24) / shrink).isqrt());
        column(((1 << 18) / shrink).next_multiple_of(64));
        physics("serial", column_physics::unannotated::step);
        physics("offload", column_physics::step);
        zeroing()
    })
}
