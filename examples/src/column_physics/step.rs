//! The step: its data regions, and the order of its 20 loops.

use super::{interface, turbulence, zeroing};
use crate::column_physics::{Options, State, Timers, constants::SUBSTEPS};
use anyhow::{Result, ensure};
use offload::offload;

/// Advances `state` by one step. An unsupported option is refused before anything is touched.
#[offload]
pub fn step(state: &mut State, options: &Options, timers: &mut Timers) -> Result<()> {
    options.refuse_unsupported()?;
    let verdict;
    timers.start("step");
    timers.start("acc_copyin");
    #[offload(
        data,
        copyin(state.input),
        copy(state.wp2),
        copyout(state.output),
        create(state.layers, state.levels)
    )]
    {
        #[offload(
            data,
            if(state.grid.tracers > 0),
            copyin(state.tracers.old),
            copyout(state.tracers.tendency),
            create(state.tracers.forcing, state.tracers.new)
        )]
        {
            timers.stop();
            timers.time("ACCR", |timers| accelerated(state, options, timers));
            verdict = timers.time("NAR", |_| check_leak(state.largest_leak));
            timers.start("acc_copyout");
            // They would come back unasked, but not within this timer.
            offload::update_host(&mut state.output);
            offload::update_host(&mut state.wp2);
            offload::update_host(&mut state.tracers.tendency);
        }
    }
    timers.stop();
    timers.stop();
    verdict
}

#[offload(data)]
fn accelerated(state: &mut State, options: &Options, timers: &mut Timers) {
    zeroing::zero(state, options.zeroing);
    let State { grid, input, wp2, output, layers, levels, tracers, largest_leak } = state;
    let (grid, has_tracers) = (*grid, grid.tracers > 0);
    if has_tracers {
        interface::zero_tracer_forcings(grid, tracers);
    }
    interface::conserved_variables(grid, input, layers);
    timers.time("flip-index", |_| {
        interface::flip_in(grid, input, wp2, layers, levels);
        if has_tracers {
            interface::flip_tracers_in(grid, tracers, levels);
        }
    });
    interface::surface(grid, input, levels);
    timers.time("core", |_| (0..SUBSTEPS).for_each(|_| turbulence::substep(grid, tracers, levels)));
    timers.time("flip-index", |_| {
        interface::flip_out(grid, levels, wp2, layers, output);
        if has_tracers {
            interface::flip_tracers_out(grid, levels, tracers);
        }
    });
    interface::above_the_top(grid, input, layers, output);
    interface::static_energy(grid, input, layers);
    interface::turbulent_top(grid, layers, output);
    interface::fix_energy(grid, input, layers, output);
    interface::tendencies(grid, input, layers, output);
    if has_tracers {
        interface::tracers_above_the_top(grid, tracers);
        interface::tracer_tendencies(grid, tracers);
    }
    *largest_leak = interface::largest_leak(grid, output);
}

/// The host-only part of the step.
fn check_leak(leak: f64) -> Result<()> {
    ensure!(leak.is_finite(), "the step is unstable: a column's energy leak is {leak}");
    Ok(())
}
