//! Finds NVIDIA's driver and GPUs, and says what is missing.

use super::{
    explain,
    library::{file_of, open},
    nvrtc::Nvrtc,
};
use crate::driver::{Missing, Properties};
use cudarc::driver::{
    DriverError,
    sys::{self, CUdevice_attribute as Attribute, CUresult},
};
use libloading::Library;
use std::{
    ffi::{CStr, c_int, c_void},
    fs,
    path::{Path, PathBuf},
    sync::OnceLock,
};

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// Volta. Kernels take `__grid_constant__` parameters, and a warp's threads wait for each other's locks.
pub(super) const MIN_ARCHITECTURE: c_int = 70;

/// A driver that has started, and shows at least one GPU.
pub(super) struct Installed {
    /// The newest CUDA that it runs, as in 13000 for 13.0.
    pub version: c_int,
    pub gpus: usize,
}

pub(super) struct Gpu {
    pub device: c_int,
    /// As in 90 for sm_90.
    pub architecture: c_int,
    pub memory: usize,
    /// How many threads it can hold at once.
    pub resident_threads: usize,
    pub properties: Properties,
}

/// Whether Linux lists an NVIDIA graphics or compute card, as it does with no driver for it.
fn has_card(pci_devices: &Path) -> bool {
    let starts = |file, with| fs::read_to_string(file).is_ok_and(|text| text.starts_with(with));
    let mut devices = fs::read_dir(pci_devices).into_iter().flatten().flatten().map(|it| it.path());
    devices.any(|it| starts(it.join("vendor"), "0x10de") && starts(it.join("class"), "0x03"))
}

/// For what a machine without an NVIDIA card says too.
fn unless_there_is_no_card(reason: String) -> Missing {
    Missing { reason, has_gpu: has_card(Path::new("/sys/bus/pci/devices")) }
}

/// The driver's library, or why the loader did not open it. cudarc panics if it is called without one.
pub(super) fn driver_library() -> Result<&'static Library, &'static str> {
    static OPENED: OnceLock<Result<&Library, String>> = OnceLock::new();
    OPENED.get_or_init(|| open(Path::new(LIBRARY))).as_deref().map_err(String::as_str)
}

/// The file that cudarc calls. It tries the name without a version first, which a stub has too.
fn file_in_use() -> Option<PathBuf> {
    let library = open(Path::new("libcuda.so")).ok().or(driver_library().ok())?;
    // SAFETY: only the address is used.
    file_of(*unsafe { library.get::<*const c_void>("cuInit") }.ok()?)
}

/// Says what the driver's failure to start, or to open a GPU, means and what mends it.
pub(super) fn diagnose(status: CUresult) -> Missing {
    let file = file_in_use().unwrap_or_else(|| LIBRARY.into());
    let file = file.display();
    let remedy = match status {
        CUresult::CUDA_ERROR_STUB_LIBRARY => {
            return Missing::despite_gpu(format!(
                "{file} is the CUDA toolkit's stub, not NVIDIA's driver (error 34); take its folder \
                 off LD_LIBRARY_PATH"
            ));
        }
        CUresult::CUDA_ERROR_NO_DEVICE => {
            let cause = explain(status);
            return unless_there_is_no_card(format!(
                "NVIDIA's driver shows no GPU: {cause}; check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
            ));
        }
        CUresult::CUDA_ERROR_OUT_OF_MEMORY | CUresult::CUDA_ERROR_DEVICE_UNAVAILABLE => {
            "`nvidia-smi` shows which programs hold the GPU, and whether it admits only one".into()
        }
        CUresult::CUDA_ERROR_NOT_INITIALIZED => {
            "check `nvidia-smi`, and that this process was not forked from one that uses CUDA"
                .into()
        }
        CUresult::CUDA_ERROR_SYSTEM_NOT_READY => {
            "start the service nvidia-fabricmanager, and check `nvidia-smi`".into()
        }
        CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
        | CUresult::CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE => format!(
            "{file} does not match the kernel's module: reboot if the driver was upgraded, or take \
             CUDA's `compat` folder off LD_LIBRARY_PATH, until `nvidia-smi` works"
        ),
        _ => "check `nvidia-smi`".into(),
    };
    Missing::despite_gpu(format!("NVIDIA's driver failed: {}; {remedy}", explain(status)))
}

/// The newest CUDA that the driver runs, as in 13000 for 13.0.
fn driver_version() -> Result<c_int, Missing> {
    driver_library().map_err(|cause| {
        let reason = format!(
            "NVIDIA's driver was not loaded ({cause}); on a machine with an NVIDIA GPU, install a \
             driver for CUDA 12 or later, and give a container `--gpus all`"
        );
        // The loader names a file by its path, or names what that needs, only if it has found it.
        let is_damaged = cfg!(target_env = "gnu") && cfg!(unix) && !cause.starts_with(LIBRARY);
        if is_damaged { Missing::despite_gpu(reason) } else { unless_there_is_no_card(reason) }
    })?;
    let mut version = 0;
    // SAFETY: the pointer is valid, and this call needs no `cuInit`.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().map_err(|it| diagnose(it.0))?;
    Ok(version)
}

fn cuda_version(version: c_int) -> String {
    format!("CUDA {}.{}", version / 1000, version % 1000 / 10)
}

impl Installed {
    pub(super) fn start() -> Result<Self, Missing> {
        let version = driver_version()?;
        let mut count = 0;
        // SAFETY: the pointer is valid.
        let started = unsafe {
            sys::cuInit(0).result().and_then(|()| sys::cuDeviceGetCount(&mut count).result())
        };
        started.map_err(|status| diagnose(status.0))?;
        if count <= 0 {
            return Err(diagnose(CUresult::CUDA_ERROR_NO_DEVICE));
        }
        if version < 12_000 {
            return Err(Missing::despite_gpu(format!(
                "NVIDIA's driver is for {}; install one for CUDA 12 or later (version 525 or later)",
                cuda_version(version)
            )));
        }
        Ok(Self { version, gpus: count as usize })
    }

    pub(super) fn gpu(&self, ordinal: usize) -> Result<Gpu, Missing> {
        if ordinal >= self.gpus {
            let last = self.gpus - 1;
            let reason = format!("there is no GPU cuda:{ordinal}; the last one is cuda:{last}");
            return Err(Missing::despite_gpu(reason));
        }
        self.describe(ordinal as c_int).map_err(|status| diagnose(status.0))
    }

    fn describe(&self, ordinal: c_int) -> Result<Gpu, DriverError> {
        let (mut device, mut memory, mut name) = (0, 0, [0_u8; 256]);
        // SAFETY: the driver has started, and each pointer is valid for what is written to it.
        unsafe {
            sys::cuDeviceGet(&mut device, ordinal).result()?;
            sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, device).result()?;
            sys::cuDeviceTotalMem_v2(&mut memory, device).result()?;
        }
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: as above.
            unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, device) }.result()?;
            Ok::<_, DriverError>(value)
        };
        let architecture = 10 * get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let properties = Properties {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
            shared_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                as u32,
        };
        let resident_threads = properties.multiprocessors as usize
            * get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)? as usize;
        Ok(Gpu { device, architecture, memory, resident_threads, properties })
    }

    /// An NVRTC that makes code which this driver can run on `gpu`.
    pub(super) fn nvrtc_for(&self, gpu: &Gpu) -> Result<Nvrtc, String> {
        let (name, architecture) = (&gpu.properties.name, gpu.architecture);
        if architecture < MIN_ARCHITECTURE {
            return Err(format!(
                "the {name} (sm_{architecture}) is too old; kernels need compute capability 7.0 \
                 (sm_{MIN_ARCHITECTURE}, Volta) or later"
            ));
        }
        Nvrtc::choose(self.version / 1000, architecture)
    }
}

pub(super) fn gibibytes(bytes: usize) -> f64 {
    bytes as f64 / f64::from(1 << 30)
}

pub(in crate::driver) fn report() -> Vec<(&'static str, String)> {
    let (mut lines, mut compilers) = (Vec::new(), Vec::new());
    match Installed::start() {
        Ok(installed) => {
            for ordinal in 0..installed.gpus {
                let found = installed.gpu(ordinal).map(|gpu| {
                    compilers.push(installed.nvrtc_for(&gpu));
                    let (name, gib) = (gpu.properties.name, gibibytes(gpu.memory));
                    format!("{name}, sm_{}, {gib:.0} GiB", gpu.architecture)
                });
                let found = found.unwrap_or_else(|missing| missing.reason);
                lines.push(("GPU", format!("cuda:{ordinal}, {found}")));
            }
        }
        Err(missing) => lines.push(("GPU", missing.reason)),
    }
    lines.push(("driver", driver_version().map_or_else(|_| "none".into(), cuda_version)));
    if compilers.is_empty() {
        compilers.push(Nvrtc::without_a_gpu());
    }
    for compiler in compilers {
        lines.push(("NVRTC", compiler.map_or_else(|missing| missing, |it| it.to_string())));
    }
    lines.dedup();
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_is_told_from_other_devices_of_its_vendor_or_class() {
        let bus = tempfile::tempdir().unwrap();
        let plug = |slot: &str, vendor: &str, class: &str| {
            fs::create_dir(bus.path().join(slot)).unwrap();
            fs::write(bus.path().join(slot).join("vendor"), vendor).unwrap();
            fs::write(bus.path().join(slot).join("class"), class).unwrap();
            has_card(bus.path())
        };
        assert!(!has_card(&bus.path().join("absent")));
        assert!(!plug("bridge", "0x10de\n", "0x060400\n"));
        assert!(!plug("integrated", "0x8086\n", "0x030000\n"));
        assert!(plug("compute", "0x10de\n", "0x030200\n"));
    }
}
