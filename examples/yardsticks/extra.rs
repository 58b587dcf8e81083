//! Our side of `baselines/extra.cu`: plain annotated loops, with no tuning clauses.
//! Prints one tab-separated row per variant: peer, loop, variant, milliseconds, check value.

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use ndarray::Array3;
use offload::{halo::Ranks, offload};
use offload_examples::{
    halo::Case,
    raw_to_digi::{Digis, Event, Flags, decode, expected::REAL_PAIRS},
    x_irredux::{Input, Mode, Size, Variant, response},
    yardstick::{filled, median_ms, median_ms_of, row, value},
};
use std::{fs::File, io::Write, path::PathBuf};

/// Sums of integers are printed modulo this prime, so that seven digits show them exactly.
const MODULUS: u64 = 9_999_991;

/// Times our side of the baselines in extra.cu.
#[derive(Parser)]
struct Command {
    /// The loops to run [default: all]
    #[arg(value_enum, ignore_case = true)]
    loops: Vec<Loop>,
    /// The decoder's event, in the layout of dump.bin [default: a synthetic one]
    #[arg(long, value_name = "FILE")]
    event: Option<PathBuf>,
    /// Write the synthetic event to a new file, for extra.cu to read, and time nothing
    #[arg(long, value_name = "FILE", exclusive = true)]
    write_event: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Loop {
    XIrredux,
    Decoder,
    Csr,
    Scan,
    Sort,
    Stream,
    Graph,
    Halo,
}

fn checksum(values: impl Iterator<Item = u32>) -> f64 {
    (values.map(u64::from).sum::<u64>() % MODULUS) as f64
}

fn x_irredux(name: &str, mode: Mode) {
    let input = Input::<f32>::new(Size::ALUMINIUM, mode);
    let mut x = Array3::zeros((0, 0, 0));
    let ms = median_ms_of(0, 3, || x = response(&input, Variant::V1));
    row("offload", name, "plain", ms, x.iter().map(|z| f64::from(z.re) + f64::from(z.im)).sum());
}

#[offload]
fn decoder(event: &Event) {
    let n = event.words.len();
    let (mut digis, mut errors) = (Digis::zeros(n), Vec::new());
    let ms;
    #[offload(data, copyin(event.map, event.words, event.feds), copyout(digis))]
    {
        ms = median_ms(|| {
            errors = decode(&event.map, &event.words, &event.feds, &mut digis, Flags::ALL)
        });
    }
    let records = errors.iter().flat_map(|e| [e.id, e.word, e.kind.into(), e.fed.into()]);
    row("offload", "decoder", "plain", ms, checksum(digis.values(n).chain(records)));
}

#[offload(default(present))]
fn csr_product(y: &mut [f64], start: &[u32], columns: &[u32], values: &[f64], x: &[f64]) {
    for r in 0..y.len() {
        let mut sum = 0.0;
        #[offload(vector, reduction(+: sum))]
        for k in start[r] as usize..start[r + 1] as usize {
            sum += values[k] * x[columns[k] as usize];
        }
        y[r] = sum;
    }
}

/// A banded matrix whose rows have 16 to 112 entries.
#[offload]
fn csr(rows: usize) {
    let (mut start, mut columns) = (vec![0u32], Vec::new());
    for r in 0..rows {
        columns.extend((0..16 + r * 37 % 97).map(|j| ((r + 3 * j) % rows) as u32));
        start.push(columns.len() as u32);
    }
    let (values, x, mut y) = (filled(columns.len(), 1), filled(rows, 2), vec![0.0; rows]);
    let ms;
    #[offload(data, copyin(start, columns, values, x), copyout(y))]
    {
        ms = median_ms(|| csr_product(&mut y, &start, &columns, &values, &x));
    }
    row("offload", "csr", "plain", ms, y.iter().sum());
}

#[offload(present(offsets, counts), scan(+: total))]
fn prefix_sums(offsets: &mut [u32], counts: &[u32]) -> u32 {
    let mut total = 0;
    for i in 0..counts.len() {
        offsets[i] = total;
        total += counts[i];
    }
    total
}

#[offload]
fn scan(n: u32) {
    let counts: Vec<u32> = (0..n).map(|i| i % 7).collect();
    let mut offsets = vec![0; counts.len()];
    let ms;
    #[offload(data, copyin(counts), copyout(offsets))]
    {
        ms = median_ms(|| _ = prefix_sums(&mut offsets, &counts));
    }
    row("offload", "scan", "plain", ms, checksum(offsets.into_iter()));
}

/// Sorts random keys with their positions. On both sides, each run first copies the unsorted pairs.
#[offload]
fn sort<K: offload::SortKey>(name: &str, n: u32, key: fn(u64) -> K) {
    let mixed = |i: u32| {
        let bits = u64::from(i).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (bits ^ bits >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9)
    };
    let (unsorted, positions) = (Vec::from_iter((0..n).map(mixed).map(key)), Vec::from_iter(0..n));
    let (mut keys, mut values) = (unsorted.clone(), positions.clone());
    let ms;
    #[offload(data, copyin(unsorted, positions), copy(keys, values))]
    {
        ms = median_ms(|| {
            offload::copy(&mut keys, &unsorted);
            offload::copy(&mut values, &positions);
            offload::sort_by_key(&mut keys, &mut values);
        });
    }
    let weighted = values.into_iter().zip(0..n).map(|(value, at)| value.wrapping_mul(at));
    row("offload", name, "plain", ms, checksum(weighted));
}

#[offload(present(a, b, c))]
fn triad<T: num_traits::Float + offload::DeviceCopy>(a: &mut [T], b: &[T], c: &[T], factor: T) {
    for i in 0..a.len() {
        a[i] = b[i] + factor * c[i];
    }
}

#[offload(present(a, b))]
fn scale(a: &mut [f32], b: &[f32], factor: f32) {
    for i in 0..a.len() {
        a[i] = factor * b[i];
    }
}

#[offload]
fn stream(n: usize) {
    let [b, c] = [2, 3].map(|seed| (0..n).map(|i| value(i, seed) as f32).collect::<Vec<_>>());
    let mut a = vec![0.0; n];
    let sum = |a: &[f32]| a.iter().copied().map(f64::from).sum();
    #[offload(data, copyin(b, c), create(a))]
    {
        let ms = median_ms(|| triad(&mut a, &b, &c, 0.4));
        row("offload", "triad_f32", "plain", ms, sum(&a));
        let ms = median_ms(|| scale(&mut a, &b, 0.4));
        row("offload", "scale_f32", "plain", ms, sum(&a));
    }
}

/// Each loop writes what the one before it wrote, so they cannot be merged.
#[offload]
fn dependent_triads(a: &mut [f64], b: &[f64], c: &[f64]) {
    for _ in 0..50 {
        #[offload(data, graph, present(a, b, c))]
        for _ in 0..200 {
            triad(a, b, c, 0.4);
        }
    }
}

#[offload]
fn graph(n: usize) {
    let (mut a, b, c) = (filled(n, 1), filled(n, 2), filled(n, 3));
    let ms;
    #[offload(data, copy(a), copyin(b, c))]
    {
        ms = median_ms(|| dependent_triads(&mut a, &b, &c));
    }
    row("offload", "launches", "graph", ms, a.iter().sum());
}

/// Times `rounds` fills on one rank.
fn halo(name: &str, case: Case, rounds: usize) -> Result<()> {
    let mut array = case.array(&Ranks::single())?;
    case.prepare_fill(&mut array);
    let mut outcome = Ok(());
    let ms = median_ms(|| outcome = (0..rounds).try_for_each(|_| array.exchange().fill()));
    let stored = array.host().into_iter().flat_map(|patch| patch.data);
    row("offload", name, "plain", ms, checksum(stored.map(|&value| value as u32)));
    Ok(outcome?)
}

fn main() -> Result<()> {
    let command = Command::parse();
    let event = match &command.event {
        Some(path) => Event::read(path)?,
        None => Event::synthetic(REAL_PAIRS),
    };
    if let Some(path) = &command.write_event {
        let written = File::create_new(path).and_then(|mut file| file.write_all(&event.to_bytes()));
        return written.with_context(|| format!("cannot write {}", path.display()));
    }
    let all = Loop::value_variants();
    for name in if command.loops.is_empty() { all } else { &command.loops } {
        match name {
            Loop::XIrredux => {
                x_irredux("x_irredux_upper", Mode::UpperOnly);
                x_irredux("x_irredux_whole", Mode::Whole);
            }
            Loop::Decoder => decoder(&event.clone().tiled(256)),
            Loop::Csr => csr(1 << 19),
            Loop::Scan => scan(1 << 27),
            Loop::Sort => {
                sort("sort_u32", 1 << 24, |bits| (bits >> 32) as u32);
                sort("sort_f64", 1 << 24, |bits| bits as i64 as f64);
            }
            Loop::Stream => stream(1 << 27),
            Loop::Graph => graph(1024),
            Loop::Halo => {
                halo("halo_latency", Case::LATENCY, 1000)?;
                halo("halo_typical", Case::TYPICAL, 100)?;
            }
        }
    }
    Ok(())
}
