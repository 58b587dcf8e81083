//! Finds NVRTC, and compiles CUDA text to a cubin with it.

use super::discovery::driver_version;
use crate::env::setting;
use cudarc::{driver::sys::CUDA_VERSION, nvrtc::sys};
use libloading::Library;
use std::{
    ffi::{CStr, CString, c_char, c_int},
    fmt, fs, mem,
    path::{Path, PathBuf},
    ptr,
    sync::OnceLock,
};

/// Why CUDA text was not compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NvrtcError {
    /// NVRTC is not installed. The message says how to get it.
    Missing(String),
    /// The compiler's log.
    Compile(String),
}

impl fmt::Display for NvrtcError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Missing(message) | Self::Compile(message)) = self;
        out.write_str(message)
    }
}

impl std::error::Error for NvrtcError {}

/// Compiles CUDA text to a cubin for sm_90, with the options that the `cuda` device uses. It needs
/// no GPU.
pub fn compile_with_nvrtc(text: &str, fast_math: bool) -> Result<Vec<u8>, NvrtcError> {
    let nvrtc = Nvrtc::get().map_err(NvrtcError::Missing)?;
    nvrtc.compile(text, &options(90, fast_math)).map_err(NvrtcError::Compile)
}

pub(super) fn options(architecture: c_int, fast_math: bool) -> Vec<String> {
    let arithmetic: &[&str] = match fast_math {
        true => &["--use_fast_math"],
        false => &["--fmad=false", "--prec-div=true", "--prec-sqrt=true", "--ftz=false"],
    };
    let target = format!("--gpu-architecture=sm_{architecture}");
    let all = [&[&target, "--std=c++17"], arithmetic].concat();
    all.into_iter().map(String::from).collect()
}

/// How to get the NVRTC of a major version of CUDA.
pub(super) fn how_to_install(major: c_int) -> String {
    let wheel = if major < 13 { "nvidia-cuda-nvrtc-cu12" } else { "'nvidia-cuda-nvrtc==13.*'" };
    format!(
        "install the CUDA {major} toolkit, or run `pip install {wheel}`, and put the folder that \
         holds libnvrtc.so.{major} first on LD_LIBRARY_PATH"
    )
}

/// Proof that the library is loaded: cudarc panics if it is called without it.
#[derive(Clone, Copy)]
pub(super) struct Nvrtc {
    pub major: c_int,
    pub minor: c_int,
}

impl Nvrtc {
    pub(super) fn get() -> Result<Self, String> {
        static LOADED: OnceLock<Option<Nvrtc>> = OnceLock::new();
        LOADED.get_or_init(Self::load).ok_or_else(|| {
            let major = driver_version().map_or(13, |version| (version / 1000).clamp(12, 13));
            format!("NVRTC, which compiles the kernels, was not found; {}", how_to_install(major))
        })
    }

    /// cudarc opens the library by its bare name, which finds one that is loaded already.
    fn load() -> Option<Self> {
        // cudarc looks for no version newer than its own, and a driver runs none newer than its own.
        let newest = driver_version().unwrap_or(c_int::MAX).min(CUDA_VERSION as c_int) / 1000;
        let folders = folders();
        let library = (12..=newest).rev().find_map(|major| {
            let name = match cfg!(windows) {
                true => format!("nvrtc64_{major}0_0.dll"),
                false => format!("libnvrtc.so.{major}"),
            };
            folders.iter().find_map(|folder| open(&folder.join(&name)))
        })?;
        mem::forget(library);
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the library is loaded, and both pointers are valid.
        unsafe { sys::nvrtcVersion(&mut major, &mut minor) }.result().ok()?;
        // NVRTC opens this by its bare name at its first compilation, and does not look beside itself.
        let builtins = format!("libnvrtc-builtins.so.{major}.{minor}");
        let mut folders = own_folder().into_iter().chain(folders);
        mem::forget(folders.find_map(|folder| open(&folder.join(&builtins))));
        Some(Self { major, minor })
    }

    /// The architectures that it compiles for, as in 90 for sm_90.
    pub(super) fn architectures(self) -> Vec<c_int> {
        let mut count = 0;
        // SAFETY: the list is as long as NVRTC says. After a failure it is empty or all zeros.
        unsafe {
            sys::nvrtcGetNumSupportedArchs(&mut count);
            let mut architectures = vec![0; count as usize];
            sys::nvrtcGetSupportedArchs(architectures.as_mut_ptr());
            architectures
        }
    }

    /// The cubin, or else the compiler's log.
    pub(super) fn compile(self, text: &str, options: &[String]) -> Result<Vec<u8>, String> {
        let c_string = |text: &str| CString::new(text).map_err(|error| error.to_string());
        let text = c_string(text)?;
        let options: Vec<_> = options.iter().map(|o| c_string(o)).collect::<Result<_, _>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (mut program, name, none) = (ptr::null_mut(), c"kernel.cu".as_ptr(), ptr::null());
        // SAFETY: the strings outlive the program, which is destroyed once, after its last use.
        unsafe {
            let created = sys::nvrtcCreateProgram(&mut program, text.as_ptr(), name, 0, none, none);
            created.result().map_err(|_| format!("NVRTC did not start: {created:?}"))?;
            let status =
                sys::nvrtcCompileProgram(program, options.len() as c_int, options.as_ptr());
            let cubin = if status.result().is_ok() {
                Ok(output(program, sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN))
            } else {
                let log = output(program, sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog);
                let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
                Err(format!("{log}{status:?}"))
            };
            sys::nvrtcDestroyProgram(&mut program);
            cubin
        }
    }
}

/// Safety: the program is live, and `size` measures what `read` writes.
unsafe fn output(
    program: sys::nvrtcProgram,
    size: unsafe fn(sys::nvrtcProgram, *mut usize) -> sys::nvrtcResult,
    read: unsafe fn(sys::nvrtcProgram, *mut c_char) -> sys::nvrtcResult,
) -> Vec<u8> {
    let mut length = 0;
    // SAFETY: the caller promises it.
    unsafe {
        size(program, &mut length);
        let mut bytes = vec![0_u8; length];
        if length > 0 {
            read(program, bytes.as_mut_ptr().cast());
        }
        bytes
    }
}

fn open(path: &Path) -> Option<Library> {
    // SAFETY: NVIDIA's libraries can be loaded at any time.
    unsafe { Library::new(path) }.ok()
}

/// Where to look: the loader's own path, a toolkit, then the wheels of the active Python environment.
fn folders() -> Vec<PathBuf> {
    let roots = |names: [&'static str; 2]| names.into_iter().filter_map(setting).map(PathBuf::from);
    let toolkits = roots(["CUDA_HOME", "CUDA_PATH"]).chain(["/usr/local/cuda".into()]);
    let mut folders = vec![PathBuf::new()];
    folders.extend(toolkits.map(|toolkit| toolkit.join("lib64")));
    for lib in roots(["VIRTUAL_ENV", "CONDA_PREFIX"]).map(|root| root.join("lib")) {
        for python in fs::read_dir(&lib).into_iter().flatten().flatten() {
            let wheels = python.path().join("site-packages/nvidia");
            if wheels.is_dir() {
                folders.extend(["cu13/lib", "cuda_nvrtc/lib"].map(|wheel| wheels.join(wheel)));
            }
        }
        folders.push(lib);
    }
    folders
}

/// The folder that the library was loaded from, wherever the loader found it.
fn own_folder() -> Option<PathBuf> {
    let maps = fs::read_to_string("/proc/self/maps").ok()?;
    let line = maps.lines().find(|line| line.contains("/libnvrtc.so"))?;
    Some(Path::new(&line[line.find('/')?..]).parent()?.to_owned())
}
