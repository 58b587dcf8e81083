//! What the bus can do: one dense array each way, and transfers that overlap kernels.

use super::{STANDARD_BLOCKS, bare::Bare, measure, transfers};
use crate::harness::Harness;
use anyhow::Result;
use ndarray::{Dimension, Ix1};
use offload::{Comparison, DeviceData, Field, host_data, offload, update_device, update_host};
use std::{cell::RefCell, hint::black_box};

const CHUNKS: usize = 16;
const STEPS: usize = 256;

/// The numbers in 1 GiB at the standard size, and in proportion at any other.
pub(super) fn elements(blocks: usize) -> usize {
    ((blocks << 27) / STANDARD_BLOCKS).min(1 << 27)
}

/// Uploads a field that is fresh on both sides.
pub(super) fn upload<D: Dimension, S: AsMut<[f64]>>(field: &mut Field<f64, D, S>) {
    field.host_mut();
    field.prefetch(0);
}

/// Downloads a field that is fresh on both sides.
pub(super) fn download<D: Dimension, S>(field: &mut Field<f64, D, S>) {
    host_data(field, |_| ());
    field.host();
}

/// Uploads a present array, as if the host had written it.
#[offload(data)]
pub(super) fn upload_present(array: &mut impl DeviceData) {
    black_box(&mut *array);
    update_device(array);
}

/// Downloads an array, as if the device had written it.
#[offload(data)]
fn download_present(array: &mut [f64]) {
    host_data(array, |_| ());
    update_host(array);
}

#[offload]
pub(super) fn dense(harness: &mut Harness, blocks: usize) -> Result<Option<()>> {
    let (len, bytes) = (elements(blocks), 8 * elements(blocks));
    let mut values: Vec<_> = (0..len).map(|at| at as f64).collect();
    let (mut bare, mut bare_pinned) = (Bare::new(len, false)?, Bare::new(len, true)?);
    let mut pinned = Field::from(values.clone()).pinned();
    #[offload(data, copy(values))]
    {
        let rows = transfers(format!("field_copy: a dense upload of {bytes} bytes"))
            .closure("bare", |()| bare.upload(bytes))
            .closure("Vec", |()| upload_present(&mut values))
            .closure("bare pinned", |()| bare_pinned.upload(bytes))
            .closure("pinned Field", |()| upload(&mut pinned));
        let Some(_) = measure(harness, rows, bytes)? else { return Ok(None) };
        #[offload]
        for at in 0..len {
            values[at] += 1.0;
            pinned[at] += 2.0;
        }
        let rows = transfers(format!("field_copy: a dense download of {bytes} bytes"))
            .closure("bare", |()| bare.download(bytes))
            .closure("Vec", |()| download_present(&mut values))
            .closure("bare pinned", |()| bare_pinned.download(bytes))
            .closure("pinned Field", |()| download(&mut pinned));
        measure(harness, rows, bytes)?;
    }
    let mut pairs = values.iter().zip(pinned.iter()).enumerate();
    let arrived = pairs.all(|(at, (&a, &b))| [a - 1.0, b - 2.0] == [at as f64; 2]);
    harness.check("both arrays made the round trip", arrived).map(Some)
}

#[offload]
fn process(chunks: &mut [Field<f64, Ix1>], queues: usize) {
    for (number, chunk) in chunks.iter_mut().enumerate() {
        chunk.prefetch(number % queues);
        #[offload(async(number % queues))]
        for i in 0..chunk.len() {
            let mut x = chunk[i];
            for _ in 0..STEPS {
                x = 3.7 * x * (1.0 - x);
            }
            chunk[i] = x;
        }
        chunk.prefetch_host(number % queues);
    }
}

pub(super) fn pipeline(harness: &mut Harness, blocks: usize) -> Result<Option<()>> {
    let len = elements(blocks) / CHUNKS;
    let start = |number: usize| (number + 1) as f64 / (CHUNKS + 2) as f64;
    let chunks = &RefCell::new([(); CHUNKS].map(|()| Field::zeros(len).pinned()));
    let reset = || {
        let mut chunks = chunks.borrow_mut();
        chunks.iter_mut().enumerate().for_each(|(number, it)| it.host_mut().fill(start(number)));
    };
    let ends = |()| chunks.borrow().iter().flat_map(|chunk| [chunk[0], chunk[len - 1]]).collect();
    let title = format!("field_copy: {CHUNKS} pinned chunks go up, through a kernel, and down");
    let rows = Comparison::new(title, reset, ends)
        .closure("one queue", |()| process(&mut *chunks.borrow_mut(), 1))
        .closure("three queues", |()| process(&mut *chunks.borrow_mut(), 3));
    let Some(_) = measure(harness, rows, 16 * CHUNKS * len)? else { return Ok(None) };
    let arrived = chunks.borrow().iter().enumerate().all(|(number, chunk)| {
        let due = (0..STEPS).fold(start(number), |x, _| 3.7 * x * (1.0 - x));
        chunk.iter().all(|&x| x == due)
    });
    harness.check("every chunk has the host's result", arrived).map(Some)
}
