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
use std::{hint::black_box, mem::take};

const CONTIGUOUS: &str = "a new array is in standard order";

/// Times the cpu device beside hand-written rayon and the unannotated code.
#[derive(Parser)]
struct Command {
    /// Make the large arrays this many times smaller; at full size they take 4.5 GB
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=4096))]
    shrink: u16,
}

/// A peer, its variant, and how it writes a result of type `T`.
type Form<'a, T> = (&'a str, &'a str, &'a dyn Fn(&mut T));

/// Times the forms of a loop in turn on the same arrays, as the speed of memory drifts by more than
/// they differ. `drain` gives the check value of a result, and zeroes it.
fn side_by_side<T: ?Sized, const N: usize>(
    name: &str,
    result: &mut T,
    drain: fn(&mut T) -> f64,
    forms: [Form<T>; N],
) {
    let times = medians_ms_in_turn(2, 19, forms, |(_, _, form)| form(result));
    drain(result);
    for ((peer, variant, form), ms) in forms.into_iter().zip(times) {
        form(result);
        row(peer, name, variant, ms, drain(result));
    }
}

fn drained(numbers: &mut [f64]) -> f64 {
    numbers.iter_mut().map(take).sum()
}

fn flat<T>(array: &mut Array3<T>) -> &mut [T] {
    array.as_slice_mut().expect(CONTIGUOUS)
}

#[offload]
fn stream(n: usize) {
    let (mut a, b, c) = (filled(n, 1), filled(n, 2), filled(n, 3));
    #[offload(data, copy(a), copyin(b, c))]
    {
        let triads: [Form<[f64]>; _] = [
            ("rayon", "chunks", &|a| by_hand::triad(a, &b, &c)),
            ("offload", "plain", &|a| annotated::triad(a, &b, &c)),
        ];
        side_by_side("cpu_triad", &mut a[..], drained, triads);
        let dots: [Form<f64>; _] = [
            ("rayon", "chunks", &|sum| *sum = black_box(by_hand::dot(&b, &c))),
            ("offload", "plain", &|sum| *sum = black_box(annotated::dot(&b, &c))),
        ];
        side_by_side("cpu_dot", &mut 0.0, take, dots);
    }
}

#[offload]
fn stencil(n: usize) {
    let cube =
        |seed| Array3::from_shape_fn((n, n, n), |(k, j, i)| value((k * n + j) * n + i, seed));
    let (u, mut v) = (cube(1), cube(2));
    let forms: [Form<Array3<f64>>; _] = [
        ("rayon", "planes", &|v| by_hand::stencil(flat(v), u.as_slice().expect(CONTIGUOUS), n)),
        ("offload", "plain", &|v| annotated::stencil(v, &u, n)),
    ];
    #[offload(data, copy(v), copyin(u))]
    side_by_side("cpu_stencil", &mut v, |v| drained(flat(v)), forms);
}

/// The matrices, the residual and the Green's function of this order and number of frequencies.
fn x_arrays(
    n: usize,
    frequencies: usize,
) -> (Array3<Complex32>, Array2<Complex32>, Vec<Complex32>) {
    let z = |i, seed| Complex32::new(value(2 * i, seed) as f32, value(2 * i + 1, seed) as f32);
    let green = |w| Complex32::new(1.0 / (w + 1) as f32, 0.5 / (w + 2) as f32);
    (
        Array3::from_shape_fn((frequencies, n, n), |(w, c, r)| z((w * n + c) * n + r, 1)),
        Array2::from_shape_fn((n, n), |(c, r)| z(c * n + r, 2)),
        (0..frequencies).map(green).collect(),
    )
}

fn drained_x(x: &mut Array3<Complex32>) -> f64 {
    flat(x).iter_mut().map(take).map(|z| f64::from(z.re) + f64::from(z.im)).sum()
}

#[offload]
fn x_large(n: usize) {
    let (mut x, res, green) = x_arrays(n, 32);
    let rows = res.as_slice().expect(CONTIGUOUS);
    let forms: [Form<Array3<Complex32>>; _] = [
        ("rayon", "per frequency", &|x| by_hand::x_per_frequency(flat(x), rows, &green, n)),
        ("rayon", "frequencies in parallel", &|x| {
            by_hand::x_frequencies_in_parallel(flat(x), rows, &green, n)
        }),
        ("offload", "plain", &|x| annotated::x_per_frequency(x, &res, &green)),
    ];
    #[offload(data, copy(x), copyin(res, green))]
    side_by_side("cpu_x_large", &mut x, drained_x, forms);
}

#[offload]
fn x_small() {
    let (mut x, res, green) = x_arrays(64, 200);
    let forms: [Form<Array3<Complex32>>; _] = [
        ("serial", "plain", &|x| {
            (0..50).for_each(|_| unannotated::x_per_frequency(x, &res, &green))
        }),
        ("offload", "plain", &|x| {
            (0..50).for_each(|_| annotated::x_per_frequency(x, &res, &green))
        }),
    ];
    #[offload(data, copy(x), copyin(res, green))]
    side_by_side("cpu_x_small", &mut x, drained_x, forms);
}

#[offload]
fn column(n: usize) {
    let [a, mut b, c, d, mut x] = [1, 2, 3, 4, 5].map(|seed| filled(n * LEVELS, seed));
    b.iter_mut().for_each(|v| *v += 4.0);
    let forms: [Form<[f64]>; _] = [
        ("rayon", "one at a time", &|x| by_hand::column::<1>(x, [&a, &b, &c, &d], n)),
        ("rayon", "64 at a time", &|x| by_hand::column::<64>(x, [&a, &b, &c, &d], n)),
        ("offload", "plain", &|x| annotated::column(x, &a, &b, &c, &d, n)),
    ];
    #[offload(data, copy(x), copyin(a, b, c, d))]
    side_by_side("cpu_column", &mut x[..], drained, forms);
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
        x_large(((1 << 24) / shrink).isqrt());
        x_small();
        column(((1 << 18) / shrink).next_multiple_of(64));
        physics("serial", column_physics::unannotated::step);
        physics("offload", column_physics::step);
        zeroing()
    })
}
