//! Runs a generated program on each device, and compares what it gives with the serial loop's.
//!
//! `generator/` writes the programs. `loops/` makes tests of them, and `batch.py` executables.

mod inputs;
mod outcome;
pub mod routines;
mod samples;
mod schedules;
mod sizes;

#[path = "../generator/random.rs"]
mod random;

pub use inputs::{Arrays, Case};
pub use num_complex::Complex;
pub use offload::offload;
pub use outcome::Outcome;
pub use samples::Sample;
pub use sizes::{Size, Sizes, Space};

use offload::Device;
use std::{
    cell::RefCell,
    env,
    panic::{self, AssertUnwindSafe},
};

/// The function that one seed gives.
pub struct Program {
    /// It also decides the sizes.
    pub seed: u64,
    /// The kind of sizes that it takes.
    pub space: Space,
    /// How many times 2^19 cells a large run has. It is zero if so many would take too long.
    pub growth: usize,
    /// Runs its loop on the current device.
    pub run: fn(&Case, &mut Outcome),
}

/// What a comparison found.
#[derive(Default)]
pub struct Verdict {
    /// The schedules that its kernels had.
    pub schedules: Vec<&'static str>,
    /// How a device differs from `serial`.
    pub fault: Option<String>,
}

/// What `run` returns, or the message of its panic.
fn caught<R>(run: impl FnOnce() -> R) -> Result<R, String> {
    panic::catch_unwind(AssertUnwindSafe(run)).map_err(|payload| {
        let text = payload.downcast_ref::<&str>().map(|text| text.to_string());
        text.or_else(|| payload.downcast_ref().cloned()).unwrap_or_default()
    })
}

impl Program {
    fn outcome(&self, case: &Case, verdict: &RefCell<Verdict>) -> Result<Outcome, String> {
        let mut outcome = Outcome::default();
        if matches!(offload::device(), Device::Serial | Device::Cpu) {
            return caught(|| (self.run)(case, &mut outcome)).map(|()| outcome);
        }
        let (mut notes, mut ended) = (String::new(), Ok(()));
        let kernels = offload::kernels(|| {
            let run = || {
                (self.run)(case, &mut outcome);
                offload::wait();
            };
            notes = offload::profile(|| ended = caught(run)).to_string();
        });
        verdict.borrow_mut().schedules.extend(schedules::reached(&notes, &kernels));
        ended.map(|()| outcome)
    }

    /// Runs it on `serial` and on the other devices, or on the one that `OFFLOAD_DEVICE` names.
    pub fn compare(&self, size: Size) -> Verdict {
        let (case, verdict) = (Case::new(Sizes::new(self, size)), RefCell::new(Verdict::default()));
        let judge = |device, expected: &Result<Outcome, String>, found: &Result<_, String>| {
            let fault = match (expected, found) {
                (Ok(expected), Ok(found)) => expected.difference(found, &case),
                (Err(why), _) if size != Size::Cut => Some(format!("`serial` panics: {why}")),
                (Err(why), Ok(_)) => Some(format!("no panic, but `serial` has one: {why}")),
                (Err(_), Err(why)) if why.contains("out of") && !why.contains("memory") => None,
                (_, Err(why)) => Some(format!("it panics: {why}")),
            };
            if let Some(fault) = fault {
                let sizes = case.sizes;
                verdict.borrow_mut().fault = Some(format!("on {device:?}, {fault}\n{sizes:?}"));
            }
        };
        let run = || {
            let outcome = || self.outcome(&case, &verdict);
            offload_differential::on_each_device(outcome, judge);
            // A small run also takes each schedule that only a large one would, or another card.
            if size != Size::Large && self.space != Space::Operands {
                let expected = offload::with_device(Device::Serial, outcome);
                offload_differential::under_every_schedule(|device, rank| {
                    if verdict.borrow().fault.is_none() {
                        judge(device, &expected, &outcome());
                        let fault = &mut verdict.borrow_mut().fault;
                        fault
                            .iter_mut()
                            .for_each(|it| *it = format!("under schedule {rank}, {it}"));
                    }
                });
            }
        };
        if let Err(why) = caught(run) {
            verdict.borrow_mut().fault = Some(why);
        }
        let mut verdict = verdict.into_inner();
        verdict.schedules.sort_unstable();
        verdict.schedules.dedup();
        verdict
    }
}

/// The `main` of a batch's executable, whose arguments are runs such as `17:large`.
///
/// It prints every schedule's name, and then a line for each run: the schedules that it reached,
/// a tab, and the fault if there is one.
pub fn run_batch(programs: &[Program]) {
    // Fails aloud if the device is missing. Later panics are caught, and some are expected.
    offload::device();
    panic::set_hook(Box::new(|_| ()));
    println!("{}", schedules::names().join(";"));
    for run in env::args().skip(1) {
        let named = run.split_once(':').and_then(|(seed, size)| {
            Some((programs.iter().find(|it| seed.parse() == Ok(it.seed))?, Size::named(size)?))
        });
        let verdict = match named {
            Some((program, size)) => program.compare(size),
            None => Verdict { fault: Some(format!("there is no run `{run}`")), schedules: vec![] },
        };
        let fault = verdict.fault.unwrap_or_default().replace('\n', "\t");
        println!("{}\t{fault}", verdict.schedules.join(";"));
    }
}
