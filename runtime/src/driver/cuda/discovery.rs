//! Finds NVIDIA's driver and GPUs, and says what is missing.

use super::{
    explain,
    nvrtc::{self, Nvrtc},
};
use crate::driver::Properties;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use libloading::Library;
use std::{
    ffi::{CStr, c_int},
    sync::OnceLock,
};

/// The driver's library. cudarc panics if it is called without it.
pub(super) fn library() -> Option<&'static Library> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    // SAFETY: NVIDIA's libraries can be loaded at any time.
    LIBRARY.get_or_init(|| unsafe { Library::new(name) }.ok()).as_ref()
}

/// The newest CUDA that the driver runs, as in 13000 for 13.0.
pub(super) fn driver_version() -> Option<c_int> {
    library()?;
    let mut version = 0;
    // SAFETY: the library is loaded, and this call needs no `cuInit`.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().ok()?;
    Some(version)
}

pub(in crate::driver) struct Gpu {
    pub device: sys::CUdevice,
    /// As in 90 for sm_90.
    pub architecture: c_int,
    memory: usize,
    pub properties: Properties,
}

/// The GPUs that the driver shows: at least one.
pub(in crate::driver) fn gpus() -> Result<Vec<Gpu>, String> {
    let version = driver_version().ok_or(
        "NVIDIA's driver (libcuda.so.1) was not found; on a machine with an NVIDIA GPU, install a \
         driver for CUDA 12 or later",
    )?;
    if version < 12_000 {
        let major = version / 1000;
        return Err(format!(
            "NVIDIA's driver is for CUDA {major}; install one for CUDA 12 or later"
        ));
    }
    let checked = |status: CUresult| {
        status.result().map_err(|_| {
            let cause = explain(status);
            format!(
                "NVIDIA's driver gave no GPU: {cause}; check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
            )
        })
    };
    let describe = |ordinal| {
        let (mut device, mut memory, mut name) = (0, 0, [0_u8; 256]);
        // SAFETY: the driver is initialised, and each pointer is valid for what is written to it.
        unsafe {
            checked(sys::cuDeviceGet(&mut device, ordinal))?;
            checked(sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, device))?;
            checked(sys::cuDeviceTotalMem_v2(&mut memory, device))?;
        }
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: as above.
            checked(unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, device) })?;
            Ok::<_, String>(value)
        };
        let architecture = 10 * get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let properties = Properties {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
            shared_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                as u32,
        };
        Ok(Gpu { device, architecture, memory, properties })
    };
    let mut count = 0;
    // SAFETY: the library is loaded, and the pointer is valid.
    unsafe {
        checked(sys::cuInit(0))?;
        checked(sys::cuDeviceGetCount(&mut count))?;
    }
    if count == 0 {
        checked(CUresult::CUDA_ERROR_NO_DEVICE)?;
    }
    (0..count).map(describe).collect()
}

/// NVRTC, if the one that is installed makes code that this driver and GPU can run.
pub(super) fn nvrtc_for(gpu: &Gpu) -> Result<Nvrtc, String> {
    let nvrtc @ Nvrtc { major, minor } = Nvrtc::get()?;
    let driver = driver_version().unwrap_or(0) / 1000;
    if major > driver {
        let remedy = nvrtc::how_to_install(driver);
        return Err(format!(
            "NVRTC {major}.{minor} is too new for a CUDA {driver} driver; {remedy}"
        ));
    }
    let (known, architecture) = (nvrtc.architectures(), gpu.architecture);
    if !known.contains(&architecture) {
        let too_old = known.iter().all(|&known| known > architecture);
        let remedy = nvrtc::how_to_install(if too_old { 12 } else { driver });
        let name = &gpu.properties.name;
        return Err(format!(
            "NVRTC {major}.{minor} cannot compile for the {name} (sm_{architecture}); {remedy}"
        ));
    }
    Ok(nvrtc)
}

pub(in crate::driver) fn report() -> Vec<(&'static str, String)> {
    let mut lines = Vec::new();
    let gpus = gpus().unwrap_or_else(|missing| {
        lines.push(("GPU", missing));
        Vec::new()
    });
    for (ordinal, Gpu { architecture, memory, properties, .. }) in gpus.iter().enumerate() {
        let (name, gib) = (&properties.name, *memory as f64 / f64::from(1 << 30));
        lines.push(("GPU", format!("cuda:{ordinal}, {name}, sm_{architecture}, {gib:.0} GiB")));
    }
    let driver = driver_version().map(|v| format!("CUDA {}.{}", v / 1000, v % 1000 / 10));
    lines.push(("driver", driver.unwrap_or_else(|| "none".to_owned())));
    let nvrtc = gpus.first().map_or_else(Nvrtc::get, nvrtc_for);
    let version = |Nvrtc { major, minor }| format!("{major}.{minor}");
    lines.push(("NVRTC", nvrtc.map_or_else(|missing| missing, version)));
    lines
}
