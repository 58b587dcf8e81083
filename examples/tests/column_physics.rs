//! The column-physics step on the devices that need no GPU.

use offload::{Device, offload, with_device};
use offload_examples::column_physics::{
    Grid, Options, State, Switch, Timers, Zeroing, step,
    summary::{CHUNK, REGRESSION, TALL},
    unannotated,
};

const NO_TRACERS: Grid = Grid { ncol: 5, pcols: 7, layers: 12, top: 0, tracers: 0 };

fn stepped(device: Device, grid: Grid, zeroing: Zeroing) -> State {
    let (mut state, options) = (State::new(grid), Options { zeroing, ..Options::default() });
    with_device(device, || step(&mut state, &options, &mut Timers::default())).unwrap();
    state
}

fn bits(state: &State) -> Vec<u64> {
    state.results().into_iter().flatten().map(f64::to_bits).collect()
}

#[test]
fn every_device_gives_the_expected_sums_and_conserves() {
    for device in [Device::Serial, Device::Cpu, Device::Emulated] {
        for (case, zeroing) in
            [(CHUNK, Zeroing::Fused), (REGRESSION, Zeroing::Fused), (TALL, Zeroing::Split)]
        {
            let state = stepped(device, case.grid, zeroing);
            assert_eq!(case.misses(&state), [""; 0], "on {device:?}");
            assert!(state.conserves(), "on {device:?}");
        }
    }
}

#[test]
fn the_checks_fail_for_a_step_that_was_not_taken() {
    let state = State::new(CHUNK.grid);
    assert_eq!(CHUNK.misses(&state).len(), CHUNK.expected.len());
    assert!(!state.conserves());
}

#[test]
fn cpu_and_serial_have_the_bits_of_the_unannotated_code() {
    for grid in [CHUNK.grid, REGRESSION.grid, TALL.grid, NO_TRACERS] {
        let mut plain = State::new(grid);
        unannotated::step(&mut plain, &Options::default(), &mut Timers::default()).unwrap();
        for device in [Device::Serial, Device::Cpu] {
            for zeroing in [Zeroing::Fused, Zeroing::Split] {
                let same = bits(&stepped(device, grid, zeroing)) == bits(&plain);
                assert!(same, "{device:?} differs with {zeroing:?} on {grid:?}");
            }
        }
    }
}

#[offload(data)]
fn run(state: &mut State, steps: usize) {
    for _ in 0..steps {
        step(state, &Options::default(), &mut Timers::default()).unwrap();
    }
}

#[test]
fn only_the_input_goes_up_and_only_once() {
    for (grid, steps) in [(CHUNK.grid, 1), (NO_TRACERS, 3)] {
        let mut state = State::new(grid);
        let (input, scalars) = (state.bytes_of_input(), 8 * steps as u64);
        let profile = with_device(Device::Emulated, || offload::profile(|| run(&mut state, steps)));
        assert!(
            (input..=input + scalars).contains(&profile.bytes_to_device()),
            "{input} in\n{profile}"
        );
        assert!(state.conserves());
    }
}

#[test]
fn an_unsupported_option_is_refused_by_name_before_any_work() {
    let mut state = State::new(NO_TRACERS);
    let before = bits(&state);
    let options = Options { switches: vec![Switch::DoRainturb], ..Options::default() };
    let error = step(&mut state, &options, &mut Timers::default()).unwrap_err();
    assert!(error.to_string().contains("`do_rainturb`"), "{error}");
    assert_eq!(bits(&state), before);
}

#[test]
fn timers_nest_and_count() {
    let (mut state, mut timers) = (State::new(NO_TRACERS), Timers::default());
    for _ in 0..3 {
        with_device(Device::Serial, || step(&mut state, &Options::default(), &mut timers)).unwrap();
    }
    let table = timers.to_string();
    let counts: Vec<_> =
        table.lines().skip(1).map(|line| (line[..20].trim_end(), line[20..26].trim())).collect();
    let expected = [
        ("step", "3"),
        ("  acc_copyin", "3"),
        ("  ACCR", "3"),
        ("    flip-index", "6"),
        ("    core", "3"),
        ("  NAR", "3"),
        ("  acc_copyout", "3"),
    ];
    assert_eq!(counts, expected);
}
