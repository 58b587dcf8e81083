//! Runs a program on every device and compares the results with the serial loop's.
//!
//! The devices are `cpu`, `emulated`, and `cuda` where there is one; `OFFLOAD_DEVICE` picks a single
//! one. What `emulated` runs is also compiled by NVRTC, which refuses text that g++ accepts.

use offload::{
    __private::{NvrtcError, compile_with_nvrtc, compile_with_oldest_and_newest, with_schedule},
    Device, Kernel, with_device,
};
use std::{
    env,
    fmt::Debug,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Once,
};

fn devices() -> Vec<Device> {
    match offload::device() {
        chosen if env::var_os("OFFLOAD_DEVICE").is_some() => vec![chosen],
        gpu @ Device::Cuda(_) => vec![Device::Cpu, Device::Emulated, gpu],
        _ => vec![Device::Cpu, Device::Emulated],
    }
}

fn was_compiled<T>(kernel: &Kernel, outcome: Result<T, NvrtcError>) {
    static SKIPPED: Once = Once::new();
    match outcome {
        Ok(_) => {}
        Err(NvrtcError::Missing(how)) if env::var_os("CI").is_none() => {
            SKIPPED.call_once(|| eprintln!("skipped compiling with NVRTC: {how}"));
        }
        Err(error) => panic!("NVRTC did not compile `{}`: {error}", kernel.name),
    }
}

/// Panics unless the oldest and the newest NVRTC compile the kernels, for the oldest and the newest GPU.
pub fn compile_for_every_gpu(kernels: &[Kernel]) {
    for kernel in kernels {
        was_compiled(kernel, compile_with_oldest_and_newest(&kernel.source));
    }
}

/// Calls `compare` with each device, what `program` gives on `serial`, and what it gives there. It
/// returns the kernels that `emulated` ran.
pub fn on_each_device<R>(program: impl Fn() -> R, compare: impl Fn(Device, &R, &R)) -> Vec<Kernel> {
    let mut emulated = Vec::new();
    let expected = with_device(Device::Serial, &program);
    for device in devices() {
        let mut found = None;
        let kernels = with_device(device, || {
            offload::kernels(|| {
                found = Some(program());
                offload::wait();
            })
        });

        compare(device, &expected, &found.expect("`kernels` runs its closure"));
        if device == Device::Emulated {
            kernels.iter().for_each(|it| was_compiled(it, compile_with_nvrtc(&it.source, false)));
            emulated = kernels;
        }
    }
    emulated
}

/// Panics unless `program` gives the same text on every device.
#[track_caller]
pub fn agree_in_text(program: &dyn Fn() -> String) {
    let test = std::panic::Location::caller();
    let kernels = on_each_device(program, |device, expected, found| {
        let mut lines = expected.lines().zip(found.lines()).enumerate();
        if let Some((at, (expected, found))) = lines.find(|(_, (a, b))| a != b) {
            let same = expected.bytes().zip(found.bytes()).take_while(|(a, b)| a == b).count();
            let near = |line: &str| -> String {
                line.chars().skip(same.saturating_sub(40)).take(100).collect()
            };
            let (expected, found) = (near(expected), near(found));
            panic!("{test}: line {at} of the result\nSerial: {expected}\n{device:?}: {found}");
        }
        assert_eq!(expected.len(), found.len(), "{test}: the length of the result on {device:?}");
    });
    compile_for_every_gpu(&kernels);
}

/// Panics unless `program` gives the same bits on every device, but for the payloads of NaNs.
///
/// `Debug` shows a float exactly, and its alternate form leaves no element of an `ndarray` out.
#[track_caller]
pub fn agree<R: Debug>(program: impl Fn() -> R) {
    let launches = with_device(Device::Serial, || offload::kernels(&program));
    assert!(!launches.is_empty(), "the program offloads nothing");
    agree_in_text(&|| format!("{:#?}", program()));
}

/// Calls `run` on each device that has kernels, once for each schedule that its loops can have.
/// Returns what the profiles say of those.
pub fn under_every_schedule(run: impl Fn(Device, usize)) -> String {
    let mut notes = String::new();
    for device in devices().into_iter().filter(|&device| device != Device::Cpu) {
        let (mut rank, mut count) = (0, 1);
        while rank < count {
            let profiled = || notes += &offload::profile(|| run(device, rank)).to_string();
            let kernels = || with_device(device, || offload::kernels(profiled));
            let (kernels, found) = with_schedule(rank, kernels);
            for kernel in kernels.iter().filter(|_| device == Device::Emulated && rank < 2) {
                was_compiled(kernel, compile_with_nvrtc(&kernel.source, false));
            }
            (rank, count) = (rank + 1, count.max(found));
        }
    }
    notes
}

/// As [`agree`], under every schedule. The profile of one must hold each of `notes`.
#[track_caller]
pub fn agree_under_every_schedule<R: Debug>(notes: &[&str], program: impl Fn() -> R) {
    let expected = format!("{:?}", with_device(Device::Serial, &program));
    let seen = under_every_schedule(|device, rank| {
        assert_eq!(format!("{:?}", program()), expected, "on {device:?}, under schedule {rank}")
    });
    assert!(notes.iter().all(|note| seen.contains(note)) || seen.is_empty(), "{seen}");
}

/// Panics unless `program` panics with `message` under every schedule.
pub fn panics_under_every_schedule(message: &str, program: impl Fn()) {
    under_every_schedule(|device, rank| {
        let payload = catch_unwind(AssertUnwindSafe(|| (program(), offload::wait()))).unwrap_err();
        let found: &String = payload.downcast_ref().expect("a panic's message is text");
        assert!(found.contains(message), "on {device:?}, under schedule {rank}: {found}");
    });
}
