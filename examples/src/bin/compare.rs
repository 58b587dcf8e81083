//! Runs the workloads' variants side by side, and checks their expected values.

use anyhow::{Error, Result};
use clap::Parser;
use offload_examples::{
    WORKLOADS, Workload,
    halo::Job,
    harness::{Harness, Options},
};

/// Runs a workload's variants side by side, and fails if an expected value is wrong.
///
/// It uses the GPU if there is one, and otherwise all cores. OFFLOAD_DEVICE chooses another device.
#[derive(Parser)]
#[command(name = "compare", version)]
struct Command {
    #[arg(value_parser = workload, help = format!("One of {} [default: all]", names()))]
    workload: Option<&'static Workload>,
    /// Say which devices, driver, NVRTC and cache were found
    #[arg(long, exclusive = true)]
    info: bool,
    #[command(flatten)]
    options: Options,
}

fn names() -> String {
    WORKLOADS.iter().map(|workload| workload.name).collect::<Vec<_>>().join(", ")
}

fn workload(typed: &str) -> Result<&'static Workload, String> {
    let name = typed.trim().to_lowercase().replace('-', "_");
    let found = WORKLOADS.iter().find(|workload| workload.name == name);
    found.ok_or_else(|| format!("the workloads are {}", names()))
}

fn main() -> Result<()> {
    // Rust ignores this signal, and would panic where other programs end quietly, as before `head`.
    #[cfg(unix)]
    // SAFETY: no other thread is running, and no handler is installed.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL)
    };
    let mut command = Command::parse();
    if command.info {
        println!("{}", offload::system_report().trim_end());
        return Ok(());
    }
    let job = Job::join()?;
    let mut harness = Harness::new(&mut command.options);
    if !job.is_first() {
        harness = Harness::silent(harness.options);
    }
    let device = offload::try_device().map_err(Error::msg)?;
    harness.note(format_args!("device: {device}"))?;
    for workload in command.workload.map_or(WORKLOADS, std::slice::from_ref) {
        (workload.run)(&mut harness)?;
    }
    harness.finish()
}
