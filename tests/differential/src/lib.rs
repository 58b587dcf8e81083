//! Runs a program on every device and compares the results with the serial loop's.
//!
//! The devices are `cpu`, `emulated`, and `cuda` where there is one; `OFFLOAD_DEVICE` picks a single
//! one. What `emulated` runs is also compiled by NVRTC, which refuses text that g++ accepts.

use offload::{
    __private::{NvrtcError, compile_with_nvrtc, compile_with_oldest_and_newest},
    Device, Kernel, with_device,
};
use std::{env, fmt::Debug, sync::Once};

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
