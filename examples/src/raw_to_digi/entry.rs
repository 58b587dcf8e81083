//! `compare raw_to_digi`.

use super::{
    Digis, Event, Flags, PixelError, decode,
    event::CAPACITY,
    expected::{self, Fingerprint},
    unpack,
};
use crate::harness::Harness;
use anyhow::Result;
use offload::{Comparison, Device, offload};
use std::path::PathBuf;

/// The original's protocol: one warm-up and 100 timed repetitions.
const RUNS: (usize, usize) = (1, 100);

/// The options of this entry.
#[derive(clap::Args)]
#[group(id = "raw_to_digi")]
pub struct Arguments {
    /// An event in the layout of pixel-standalone's dump.bin [default: a synthetic event]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
}

/// Times the decoder with and without its transfers, and checks what it gives.
pub fn compare(harness: &mut Harness) -> Result<()> {
    let options = harness.options;
    let event = match &options.raw_to_digi.input {
        Some(path) => Event::read(path)?,
        None => Event::synthetic(if options.small { 8000 } else { expected::REAL_PAIRS }).damaged(),
    };
    let (digis, errors) = offload::with_device(Device::Serial, || unpack(&event, Flags::ALL));
    let serial = numbers(&digis, event.words.len(), &errors);

    let Some(moved) = harness.compare(with_transfers(&event), RUNS)? else { return Ok(()) };
    harness.check("the result is the serial loop's", moved.reference() == serial)?;
    kernel_alone(harness, &event, &serial)?;

    let found = Fingerprint::of(&unpack(&event, Flags::ALL));
    harness.note(format_args!("{} modules, {} errors", found.modules, errors.len()))?;
    if options.raw_to_digi.input.is_none() {
        harness.check("every error code occurs", !found.errors.contains(&0))?;
    } else if expected::is_real(&event) {
        harness.check(
            "the real event has the expected counts and hashes",
            found.matches(&expected::REAL),
        )?;
        let damaged = Fingerprint::of(&unpack(&event.damaged(), Flags::ALL));
        harness.check(
            "its damaged form has the expected counts and hashes",
            damaged.matches(&expected::DAMAGED),
        )?;
    }
    Ok(())
}

fn records(errors: &[PixelError]) -> impl Iterator<Item = f64> {
    errors.iter().flat_map(|e| [e.id, e.word, e.kind.into(), e.fed.into()]).map(f64::from)
}

fn numbers(digis: &Digis, words: usize, errors: &[PixelError]) -> Vec<f64> {
    digis.values(words).map(f64::from).chain(records(errors)).collect()
}

/// The original moves buffers of a fixed capacity, however few words the event has.
#[offload]
fn decode_whole(padded: &Event, n: usize, digis: &mut Digis) -> Vec<PixelError> {
    let errors;
    #[offload(data, copyin(padded.map, padded.words, padded.feds), copyout(digis))]
    {
        errors = decode(&padded.map, &padded.words[..n], &padded.feds[..n / 2], digis, Flags::ALL);
    }
    errors
}

fn with_transfers(event: &Event) -> Comparison<'_, (Digis, Vec<PixelError>)> {
    let n = event.words.len();
    let mut padded = event.clone();
    padded.words.resize(CAPACITY, 0);
    padded.feds.resize(CAPACITY / 2, 0);
    // Cloning touches every page, which would otherwise happen within the timing.
    let blank = Digis::zeros(CAPACITY);
    let setup = move || (blank.clone(), Vec::new());
    Comparison::new(format!("raw_to_digi: {n} words"), setup, move |(digis, errors)| {
        numbers(&digis, n, &errors)
    })
    .closure("whole", move |(digis, errors)| *errors = decode_whole(&padded, n, digis))
    .closure("used", |(digis, errors)| {
        *errors = decode(&event.map, &event.words, &event.feds, digis, Flags::ALL);
    })
}

/// Every run writes the same `digis`, which stay on the device.
#[offload]
fn kernel_alone(harness: &mut Harness, event: &Event, serial: &[f64]) -> Result<()> {
    let n = event.words.len();
    let mut digis = Digis::zeros(n);
    let title = format!("raw_to_digi: {n} words, already on the device");
    let rows =
        Comparison::new(title, Vec::new, |errors: Vec<PixelError>| records(&errors).collect())
            .closure("kernel", |errors| {
                *errors = decode(&event.map, &event.words, &event.feds, &mut digis, Flags::ALL)
            });
    let Some(report) = harness.compare(rows, RUNS)? else { return Ok(()) };
    let found = digis.values(n).map(f64::from).chain(report.reference().iter().copied());
    harness.check("the result is the serial loop's", found.eq(serial.iter().copied()))
}
