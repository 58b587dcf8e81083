//! What a program does with drivers, cards and NVRTCs that this machine lacks.
//!
//! The ignored tests are those programs: the others run them against mock libraries.

use crate::mocks::{self, folder};
use offload::{Device, host_data, offload, with_device};
use std::{ffi::CStr, fs, mem::transmute_copy};

const USUAL: [&str; 2] = ["driver", "13.0"];

#[offload]
fn scale(cells: &mut [f32]) {
    #[offload]
    for i in 0..cells.len() {
        cells[i] *= 2.0;
    }
}

#[test]
#[ignore = "run by other tests"]
fn one_loop() {
    scale(&mut [1.0; 200]);
    eprintln!("ran on {}\n{}", offload::device(), offload::system_report());
}

#[track_caller]
fn assert_says(printed: &str, parts: &[&str]) {
    for part in parts {
        assert!(printed.contains(part), "no {part:?} in:\n{printed}");
    }
}

/// The loop runs on the GPU with no warning, compiled as `cubin` says.
#[track_caller]
fn uses(cubin: &str, folders: &[&str], settings: &[&str]) {
    let printed = mocks::run("gpus::one_loop", folders, settings).unwrap();
    assert_says(
        &printed,
        &[&format!("loaded {cubin}"), "launched scale<<<2, 128>>>", "ran on cuda:0"],
    );
    assert!(!printed.contains("warning"), "{printed}");
}

/// The loop runs on `cpu` after one warning with these parts, and fails with them if it must use the GPU.
#[track_caller]
fn warns(parts: &[&str], folders: &[&str], settings: &[&str]) {
    let printed = mocks::run("gpus::one_loop", folders, settings).unwrap();
    let (warning, rest) = printed.split_once('\n').unwrap();
    assert_says(warning, &[&["offload: warning: running on `cpu`"], parts].concat());
    assert!(rest.starts_with("ran on cpu"), "{printed}");
    let asked = |device| mocks::run("gpus::one_loop", folders, &[settings, &[device]].concat());
    assert_says(&asked("OFFLOAD_DEVICE=cuda").unwrap_err(), parts);
    assert!(asked("OFFLOAD_DEVICE=cpu").unwrap().starts_with("ran on cpu"));
}

#[test]
fn a_driver_that_fails_gets_a_warning_with_a_remedy() {
    for (setting, parts) in [
        ("cuDevicePrimaryCtxRetain=46", ["46", "which programs hold the GPU"]),
        ("cuDevicePrimaryCtxRetain=2", ["the mock's words", "which programs hold the GPU"]),
        ("cuInit=802", ["802", "nvidia-fabricmanager"]),
        ("cuInit=803", ["driver/libcuda.so.1", "reboot"]),
        ("cuInit=999", ["999", "nvidia-smi"]),
        ("MOCK_VERSION=11080", ["CUDA 11.8", "CUDA 12 or later"]),
        ("MOCK_ARCHITECTURE=61", ["Mock 4090 (sm_61)", "compute capability 7.0"]),
    ] {
        warns(&parts, &["driver", "12.0"], &[setting]);
    }
    warns(&["OFFLOAD_DEVICE=cuda:N"], &USUAL, &["MOCK_GPUS=2", "cuDevicePrimaryCtxRetain=46"]);
}

#[test]
fn a_damaged_driver_gets_a_warning() {
    fs::create_dir_all(folder("damaged")).unwrap();
    fs::write(folder("damaged").join("libcuda.so.1"), [1; 1000]).unwrap();
    warns(&["damaged/libcuda.so.1"], &["damaged"], &[]);
}

#[test]
fn a_driver_with_no_gpu_is_silent_unless_the_machine_has_a_card() {
    let slots = fs::read_dir("/sys/bus/pci/devices").into_iter().flatten().flatten();
    let vendors = slots.filter_map(|slot| fs::read_to_string(slot.path().join("vendor")).ok());
    let has_card = vendors.collect::<String>().contains("0x10de");
    for setting in ["cuInit=100", "MOCK_GPUS=0"] {
        let printed = mocks::run("gpus::one_loop", &USUAL, &[setting]).unwrap();
        assert_says(&printed, &["ran on cpu", "CUDA_VISIBLE_DEVICES"]);
        assert_eq!(printed.contains("warning"), has_card, "{printed}");
    }
}

#[test]
fn the_toolkits_stub_before_the_driver_is_named() {
    let parts = ["stubs/libcuda.so is the CUDA toolkit's stub", "off LD_LIBRARY_PATH"];
    warns(&parts, &["stubs", "driver", "13.0"], &[]);
    uses("13.0 for sm_89", &["driver", "stubs", "13.0"], &[]);
}

#[test]
fn the_nvrtc_suits_the_driver_and_the_card_whatever_comes_first() {
    let all = ["driver", "11.8", "13.0", "12.0", "12.9"];
    uses("13.0 for sm_89", &all, &[]);
    uses("13.0 for sm_89", &all, &["MOCK_VERSION=14000"]);
    uses("12.0 for sm_89", &all, &["MOCK_VERSION=12040"]);
    uses("12.0 for sm_70", &all, &["MOCK_ARCHITECTURE=70"]);
    uses("12.9 for sm_120", &all, &["MOCK_VERSION=12080", "MOCK_ARCHITECTURE=120"]);
}

#[test]
fn an_nvrtc_that_does_not_suit_is_named_with_the_command_for_one_that_does() {
    let (cu12, cu13) =
        ("pip install --upgrade nvidia-cuda-nvrtc-cu12", "\"nvidia-cuda-nvrtc==13.*\"");
    let (old_driver, new_card) = ("MOCK_VERSION=12040", "MOCK_ARCHITECTURE=199");
    warns(&["13.0/libnvrtc.so.13) is too new", cu12], &USUAL, &[old_driver, new_card]);
    warns(&["NVRTC 11.8", "too old", cu12], &["driver", "11.8"], &[old_driver, new_card]);
    warns(&["NVRTC 12.9", "cannot compile for sm_199", cu13], &["driver", "12.9"], &[new_card]);
    warns(&["cannot compile for sm_71", cu12], &USUAL, &["MOCK_ARCHITECTURE=71"]);
}

#[test]
fn nvrtc_is_found_in_toolkits_and_wheels() {
    for (variable, within) in [
        ("CUDA_HOME", "lib64"),
        ("CONDA_PREFIX", "lib"),
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib"),
        ("HOME", ".local/lib/python3.10/site-packages/nvidia/cuda_nvrtc/lib"),
    ] {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join(within)).unwrap();
        let library = root.path().join(within).join("libnvrtc.so.12");
        fs::copy(folder("12.9/libnvrtc.so.12"), library).unwrap();
        let place = format!("{variable}={}", root.path().display());
        uses("12.9 for sm_198", &USUAL, &[&place, "MOCK_VERSION=12090", "MOCK_ARCHITECTURE=198"]);
    }
}

#[test]
fn private_memory_that_the_card_cannot_hold_is_refused() {
    uses("13.0", &USUAL, &["MOCK_PRIVATE=100000"]);
    uses("13.0", &USUAL, &["MOCK_PRIVATE=1000", "MOCK_FREE_MIB=1"]);
    let refusal = |settings| mocks::run("gpus::one_loop", &USUAL, settings).unwrap_err();
    let too_large = refusal(&["MOCK_PRIVATE=262144"]);
    assert_says(&too_large, &[file!(), "262144 bytes", "48.0 GiB", "23.0 GiB", "`Vec`"]);
    assert!(!too_large.contains("launched"));
    assert_says(&refusal(&["MOCK_PRIVATE=100000", "MOCK_FREE_MIB=2048"]), &["2.0 GiB are free"]);
    assert_says(
        &refusal(&["MOCK_PRIVATE=100000", "cuLaunchKernel=2"]),
        &["`scale`", "100000 bytes"],
    );
}

/// A function of the mock driver, as another library would find it.
///
/// Safety: `F` is its type.
unsafe fn of_driver<F>(name: &CStr) -> F {
    // SAFETY: the strings are C's, and the caller promises the type.
    unsafe {
        let library = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW);
        transmute_copy(&libc::dlsym(library, name.as_ptr()))
    }
}

#[test]
#[ignore = "run by another test"]
#[offload]
fn beside_another_library() {
    // SAFETY: those are their types in the mock, where the context of GPU n is n + 1.
    let (get, set, switches) = unsafe {
        (
            of_driver::<extern "C" fn(&mut usize) -> i32>(c"cuCtxGetCurrent"),
            of_driver::<extern "C" fn(usize) -> i32>(c"cuCtxSetCurrent"),
            of_driver::<extern "C" fn() -> i32>(c"mockSwitches"),
        )
    };
    let gpu = || {
        let mut context = 0;
        get(&mut context);
        context.checked_sub(1)
    };
    let mut cells = vec![1.0; 200];
    with_device(Device::Cuda(2), || scale(&mut cells));
    assert_eq!(gpu(), None);

    scale(&mut cells);
    let before = switches();
    scale(&mut cells);
    assert_eq!((gpu(), switches()), (Some(1), before));

    set(1);
    #[offload(data, copy(cells))]
    {
        scale(&mut cells);
        offload::wait();
        assert_eq!(gpu(), Some(0));
        assert_eq!(host_data(&mut cells, |_| gpu()), Some(1));
    }
    assert_eq!(gpu(), Some(0));
}

#[test]
fn another_librarys_context_stays_current() {
    let settings = ["MOCK_GPUS=3", "OFFLOAD_DEVICE=cuda:1"];
    let printed = mocks::run("gpus::beside_another_library", &USUAL, &settings).unwrap();
    assert_says(&printed, &["on GPU 1", "on GPU 2"]);
    assert!(!printed.contains("on GPU 0"), "{printed}");
}
