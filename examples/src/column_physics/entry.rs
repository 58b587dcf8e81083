//! `compare column_physics`.

use super::{
    Options, State, Switch, Timers, Zeroing, step,
    summary::{self, Case},
    unannotated,
};
use crate::harness::Harness;
use anyhow::Result;
use offload::{Comparison, Device};

/// The steps over which the phases are timed.
const TIMED_STEPS: usize = 5;

/// The options of this entry.
#[derive(clap::Args)]
#[group(id = "column_physics")]
pub struct Arguments {
    /// Turn on an option of the original, which the step refuses by name
    #[arg(long, value_enum, ignore_case = true, value_name = "OPTION")]
    switch: Vec<Switch>,
}

/// Compares both forms of the step with the unannotated code, times its phases, and checks the
/// expected values.
pub fn compare(harness: &mut Harness) -> Result<()> {
    let switches = harness.options.column_physics.switch.clone();
    let options = &Options { switches, ..Options::default() };
    let cases: &[Case] = match harness.options.small {
        true => &[summary::CHUNK],
        false => &[summary::REGRESSION, summary::CHUNK, summary::TALL],
    };
    let initial = State::new(cases[0].grid);
    if harness.compare(forms(&initial, options)?, (1, 9))?.is_none() {
        return Ok(());
    }

    let mut timers = Timers::default();
    for _ in 0..TIMED_STEPS {
        step(&mut initial.clone(), options, &mut timers)?;
    }
    harness.note(timers)?;

    for case in cases {
        let mut state = State::new(case.grid);
        step(&mut state, options, &mut Timers::default())?;
        let name = format!("{} columns of {} layers", case.grid.ncol, case.grid.layers);
        let misses = case.misses(&state);
        misses.iter().try_for_each(|miss| harness.note(miss))?;
        harness.check(format_args!("{name} give the expected sums"), misses.is_empty())?;
        harness
            .check(format_args!("{name} conserve energy, water and tracers"), state.conserves())?;
    }
    Ok(())
}

fn forms<'a>(initial: &'a State, options: &Options) -> Result<Comparison<'a, State>> {
    // The results span 20 orders of magnitude, so each is compared as a share of its largest value.
    let mut plain = initial.clone();
    unannotated::step(&mut plain, options, &mut Timers::default())?;
    let scales =
        plain.results().map(|values| values.iter().fold(f64::MIN_POSITIVE, |m, x| m.max(x.abs())));
    let shares = move |state: State| {
        let results = state.results().into_iter().zip(scales);
        results.flat_map(|(values, scale)| values.into_iter().map(move |x| x / scale)).collect()
    };
    let run = |step: fn(&mut State, &Options, &mut Timers) -> Result<()>, zeroing| {
        let options = Options { zeroing, ..options.clone() };
        move |state: &mut State| {
            step(state, &options, &mut Timers::default())
                .expect("the same step has just succeeded");
        }
    };
    // Only where a loop runs as Rust are `exp` and `powf` the host's to the last bit.
    let exact = matches!(offload::device(), Device::Cpu | Device::Serial);
    let grid = initial.grid;
    let title = format!(
        "column_physics: {} columns, {} layers, {} tracers",
        grid.ncol, grid.layers, grid.tracers
    );
    Ok(Comparison::new(title, || initial.clone(), shares)
        .closure("unannotated", run(unannotated::step, Zeroing::Fused))
        .closure("fused", run(step, Zeroing::Fused))
        .closure("split", run(step, Zeroing::Split))
        .tolerance(if exact { 0.0 } else { 1e-7 }))
}
