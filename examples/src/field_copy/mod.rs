//! Moving fields, after the FIELD API library (ECMWF and Météo-France) and the shapes of ECMWF's
//! CLOUDSC benchmark. Arrays are indexed `[block, .., level, column]`, with the column fastest.

mod bare;
mod bus;
mod cloudsc;
mod plans;

use crate::harness::Harness;
use anyhow::Result;
use offload::{Comparison, Device, Report};
use std::num::NonZeroUsize;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

const COLUMNS: usize = 128;
const LEVELS: usize = 137;
/// The blocks of CLOUDSC's standard run.
const STANDARD_BLOCKS: usize = 1280;
/// The most memory that is in use at once for each block, with some to spare.
const BYTES_PER_BLOCK: usize = 100 * LEVELS * COLUMNS * 8;

/// The options of this entry.
#[derive(clap::Args)]
#[group(id = "field_copy")]
pub struct Arguments {
    /// Blocks of 128 columns, each about 14 MB [default: 1280 on a GPU and 32 elsewhere, or what fits]
    #[arg(long, value_name = "N")]
    blocks: Option<NonZeroUsize>,
}

/// The bytes that are free on the host and on the device alike.
fn free_memory() -> Result<usize> {
    let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(wanted);
    let allowed = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    let host = system.available_memory().min(allowed) as usize;
    // `emulated` keeps its copies in host memory too.
    Ok(bare::free_on_gpu()?.map_or(host / 2, |gpu| gpu.min(host)))
}

/// Times each kind of transfer beside a bare copy, and checks what arrives.
pub fn compare(harness: &mut Harness) -> Result<()> {
    let (options, most) = (harness.options, free_memory()? / BYTES_PER_BLOCK);
    let on_gpu = matches!(offload::device(), Device::Cuda(_));
    let blocks = match options.field_copy.blocks {
        Some(blocks) => blocks.get(),
        None if options.small => 1,
        None => most.clamp(1, if on_gpu { STANDARD_BLOCKS } else { 32 }),
    };
    anyhow::ensure!(
        blocks <= most,
        "field_copy: {blocks} blocks do not fit in the free memory; `--blocks` can be at most {most}"
    );
    let parts = [cloudsc::compare, plans::compare, plans::choice, bus::dense, bus::pipeline];
    for part in parts {
        if part(harness, blocks)?.is_none() {
            return Ok(());
        }
    }
    if blocks >= STANDARD_BLOCKS { plans::beyond_32_bits(harness) } else { Ok(()) }
}

/// A comparison of rows that only move data, and so have no result.
fn transfers<'a>(title: String) -> Comparison<'a, ()> {
    Comparison::new(title, || (), |()| Vec::new())
}

/// Runs a comparison whose rows each move `bytes`, and adds their speeds to its table.
fn measure<S>(harness: &mut Harness, rows: Comparison<S>, bytes: usize) -> Result<Option<Report>> {
    let Some(report) = harness.compare(rows, (1, 3))? else { return Ok(None) };
    let speeds = report
        .rows()
        .iter()
        .map(|row| format!("{} {:.1}", row.name, bytes as f64 / row.median.as_secs_f64() / 1e9));
    harness.note(format_args!("GB/s: {}", speeds.collect::<Vec<_>>().join(", ")))?;
    Ok(Some(report))
}
