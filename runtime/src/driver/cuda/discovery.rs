//! Finds NVIDIA's driver and GPUs, and says what is missing.

use super::{
    api::{Api, DeviceAttribute, LIBRARY, Status},
    library::file_of,
    nvrtc::Nvrtc,
};
use crate::driver::{Missing, Properties};
use std::{
    ffi::{CStr, c_int},
    fs,
    path::Path,
};

/// Volta. Kernels take `__grid_constant__` parameters, and a warp's threads wait for each other's locks.
pub(super) const MIN_ARCHITECTURE: c_int = 70;

/// A driver that has started, and shows at least one GPU.
pub(super) struct Installed {
    pub api: &'static Api,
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

/// Says what the driver's failure to start, or to open a GPU, means and what mends it.
pub(super) fn diagnose(api: &Api, status: Status) -> Missing {
    let file = file_of(api.cuInit as _).unwrap_or_else(|| LIBRARY.into());
    let (cause, file) = (api.explain(status), file.display());
    let remedy = match status {
        Status::STUB_LIBRARY => {
            return Missing::despite_gpu(format!(
                "{file} is the CUDA toolkit's stub, not NVIDIA's driver (error 34); take its folder \
                 off LD_LIBRARY_PATH"
            ));
        }
        Status::NO_DEVICE => {
            return unless_there_is_no_card(format!(
                "NVIDIA's driver shows no GPU: {cause}; check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
            ));
        }
        Status::OUT_OF_MEMORY | Status::DEVICE_UNAVAILABLE => {
            "`nvidia-smi` shows which programs hold the GPU, and whether it admits only one".into()
        }
        Status::NOT_INITIALIZED => {
            "check `nvidia-smi`, and that this process was not forked from one that uses CUDA"
                .into()
        }
        Status::SYSTEM_NOT_READY => {
            "start the service nvidia-fabricmanager, and check `nvidia-smi`".into()
        }
        Status::DRIVER_MISMATCH | Status::COMPAT_NOT_SUPPORTED => format!(
            "{file} does not match the kernel's module: reboot if the driver was upgraded, or take \
             CUDA's `compat` folder off LD_LIBRARY_PATH, until `nvidia-smi` works"
        ),
        _ => "check `nvidia-smi`".into(),
    };
    Missing::despite_gpu(format!("NVIDIA's driver failed: {cause}; {remedy}"))
}

/// The driver's functions and version. It is not started.
fn driver() -> Result<(&'static Api, c_int), Missing> {
    let api = Api::get().map_err(|cause| {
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
    unsafe { (api.cuDriverGetVersion)(&mut version) }.result().map_err(|it| diagnose(api, it))?;
    Ok((api, version))
}

fn cuda_version(version: c_int) -> String {
    format!("CUDA {}.{}", version / 1000, version % 1000 / 10)
}

impl Installed {
    pub(super) fn start() -> Result<Self, Missing> {
        let (api, version) = driver()?;
        let mut count = 0;
        // SAFETY: the pointer is valid.
        let started = unsafe {
            (api.cuInit)(0).result().and_then(|()| (api.cuDeviceGetCount)(&mut count).result())
        };
        started.map_err(|status| diagnose(api, status))?;
        if count <= 0 {
            return Err(diagnose(api, Status::NO_DEVICE));
        }
        if version < 12_000 {
            return Err(Missing::despite_gpu(format!(
                "NVIDIA's driver is for {}; install one for CUDA 12 or later (version 525 or later)",
                cuda_version(version)
            )));
        }
        Ok(Self { api, version, gpus: count as usize })
    }

    pub(super) fn gpu(&self, ordinal: usize) -> Result<Gpu, Missing> {
        if ordinal >= self.gpus {
            let last = self.gpus - 1;
            let reason = format!("there is no GPU cuda:{ordinal}; the last one is cuda:{last}");
            return Err(Missing::despite_gpu(reason));
        }
        self.describe(ordinal as c_int).map_err(|status| diagnose(self.api, status))
    }

    fn describe(&self, ordinal: c_int) -> Result<Gpu, Status> {
        use DeviceAttribute::*;
        let (api, mut device, mut memory, mut name) = (self.api, 0, 0, [0_u8; 256]);
        // SAFETY: the driver has started, and each pointer is valid for what is written to it.
        unsafe {
            (api.cuDeviceGet)(&mut device, ordinal).result()?;
            (api.cuDeviceGetName)(name.as_mut_ptr().cast(), 255, device).result()?;
            (api.cuDeviceTotalMem_v2)(&mut memory, device).result()?;
        }
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: as above.
            unsafe { (api.cuDeviceGetAttribute)(&mut value, attribute, device) }.result()?;
            Ok(value)
        };
        let architecture = 10 * get(CapabilityMajor)? + get(CapabilityMinor)?;
        let properties = Properties {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            multiprocessors: get(Multiprocessors)? as u32,
            shared_bytes: get(SharedBytesOptIn)? as u32,
        };
        let resident_threads =
            properties.multiprocessors as usize * get(ThreadsPerMultiprocessor)? as usize;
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
    lines.push(("driver", driver().map_or_else(|_| "none".into(), |it| cuda_version(it.1))));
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
