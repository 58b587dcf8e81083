//! NVRTC, which compiles CUDA text to a cubin.
//!
//! cudarc would call whichever NVRTC the loader finds first, so we look up the functions in the one
//! that we chose.

mod choice;
mod search;

use super::{discovery::MIN_ARCHITECTURE, library};
use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    fmt,
    path::{Path, PathBuf},
    ptr,
    sync::LazyLock,
};

type Program = *mut c_void;

const SUCCESS: c_int = 0;
const INTERNAL_ERROR: c_int = 11;

/// Declares `Api`, a table of functions that all return a status. One that a library lacks fails when
/// it is called, so an old library can still be asked for its version.
macro_rules! functions {
    ($($name:ident($($argument:ident: $ty:ty),*);)*) => {
        #[allow(non_snake_case, reason = "the names are NVIDIA's")]
        struct Api {
            $($name: unsafe extern "system" fn($($argument: $ty),*) -> c_int,)*
        }

        impl Api {
            /// Safety: the library's functions of these names have these types.
            unsafe fn of(library: &'static libloading::Library) -> Self {
                Self {
                    $($name: {
                        extern "system" fn absent($(_: $ty),*) -> c_int {
                            INTERNAL_ERROR
                        }
                        // SAFETY: the caller promises the type, and the library is never closed.
                        let found = unsafe { library.get(stringify!($name)) };
                        found.map_or(absent as unsafe extern "system" fn($($ty),*) -> _, |it| *it)
                    },)*
                }
            }
        }
    };
}

functions! {
    nvrtcVersion(major: *mut c_int, minor: *mut c_int);
    nvrtcGetNumSupportedArchs(count: *mut c_int);
    nvrtcGetSupportedArchs(architectures: *mut c_int);
    nvrtcCreateProgram(
        program: *mut Program, text: *const c_char, name: *const c_char,
        count: c_int, headers: *const *const c_char, header_names: *const *const c_char
    );
    nvrtcCompileProgram(program: Program, count: c_int, options: *const *const c_char);
    nvrtcGetCUBINSize(program: Program, bytes: *mut usize);
    nvrtcGetCUBIN(program: Program, cubin: *mut c_char);
    nvrtcGetProgramLogSize(program: Program, bytes: *mut usize);
    nvrtcGetProgramLog(program: Program, log: *mut c_char);
    nvrtcDestroyProgram(program: *mut Program);
}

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
    static USUAL: LazyLock<Result<Nvrtc, String>> = LazyLock::new(Nvrtc::without_a_gpu);
    let nvrtc = USUAL.as_ref().map_err(|why| NvrtcError::Missing(why.clone()))?;
    nvrtc.compile(text, &options(90, fast_math)).map_err(NvrtcError::Compile)
}

/// Checks that the oldest NVRTC that is installed compiles CUDA text for the oldest GPU that we
/// support, and the newest for the newest that it knows.
pub fn compile_with_oldest_and_newest(text: &str) -> Result<(), NvrtcError> {
    static EXTREMES: LazyLock<Option<[Nvrtc; 2]>> = LazyLock::new(Nvrtc::extremes);
    let missing = || NvrtcError::Missing("this needs both an NVRTC 12 and an NVRTC 13".into());
    let [oldest, newest] =
        EXTREMES.as_ref().filter(|[a, b]| a.major < b.major).ok_or_else(missing)?;
    let latest = newest.architectures().into_iter().max().unwrap_or_default();
    for (nvrtc, architecture) in [(oldest, MIN_ARCHITECTURE), (newest, latest)] {
        let failed = |log| NvrtcError::Compile(format!("{nvrtc}, for sm_{architecture}: {log}"));
        nvrtc.compile(text, &options(architecture, false)).map_err(failed)?;
    }
    Ok(())
}

pub(super) fn options(architecture: c_int, fast_math: bool) -> Vec<String> {
    let arithmetic: &[&str] = match fast_math {
        true => &["--use_fast_math"],
        false => &["--fmad=false", "--prec-div=true", "--prec-sqrt=true", "--ftz=false"],
    };
    let target = format!("--gpu-architecture=sm_{architecture}");
    let wide_integers: &[&str] = if cfg!(windows) { &[] } else { &["--device-int128"] };
    let all = [&[&target, "--std=c++17"], wide_integers, arithmetic].concat();
    all.into_iter().map(String::from).collect()
}

/// One NVRTC, loaded.
#[derive(Clone)]
pub(super) struct Nvrtc {
    api: &'static Api,
    file: PathBuf,
    pub major: c_int,
    pub minor: c_int,
}

impl fmt::Display for Nvrtc {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{} ({})", self.major, self.minor, self.file.display())
    }
}

impl Nvrtc {
    fn open(file: &Path) -> Result<Self, String> {
        let damaged = |cause| format!("{} cannot be loaded ({cause})", file.display());
        let library = library::open(file).map_err(damaged)?;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the types are those of `nvrtc.h`, and both pointers are valid.
        let (api, status) = unsafe {
            let api = &*Box::leak(Box::new(Api::of(library)));
            (api, (api.nvrtcVersion)(&mut major, &mut minor))
        };
        if status != SUCCESS {
            return Err(damaged("it gives no version".into()));
        }
        let file = library::file_of(api.nvrtcVersion as _).unwrap_or_else(|| file.into());
        Ok(Self { api, file, major, minor })
    }

    /// NVRTC opens a second library by its bare name at its first compilation, and does not look
    /// beside itself. That finds one which is loaded already.
    fn with_builtins(self) -> Self {
        let name = search::builtins_name(self.major, self.minor);
        let own = [self.file.clone(), self.file.canonicalize().unwrap_or_default()];
        let elsewhere = search::folders().into_iter().map(|folder| folder.join(&name));
        let mut files = own.iter().map(|file| file.with_file_name(&name)).chain(elsewhere);
        files.find_map(|file| library::open(&file).ok());
        self
    }

    /// The architectures that it compiles for, as in 90 for sm_90.
    fn architectures(&self) -> Vec<c_int> {
        let mut count = 0;
        // SAFETY: the list is as long as NVRTC says. After a failure it is empty or all zeros.
        unsafe {
            (self.api.nvrtcGetNumSupportedArchs)(&mut count);
            let mut architectures = vec![0; count as usize];
            if count > 0 {
                (self.api.nvrtcGetSupportedArchs)(architectures.as_mut_ptr());
            }
            architectures
        }
    }

    /// The cubin, or else the compiler's log.
    pub(super) fn compile(&self, text: &str, options: &[String]) -> Result<Vec<u8>, String> {
        let c_string = |text: &str| CString::new(text).map_err(|error| error.to_string());
        let (api, text) = (self.api, c_string(text)?);
        let options: Vec<_> = options.iter().map(|o| c_string(o)).collect::<Result<_, _>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (mut program, name, none) = (ptr::null_mut(), c"kernel.cu".as_ptr(), ptr::null());
        // SAFETY: the strings outlive the program, which is destroyed once, after its last use.
        unsafe {
            let status = (api.nvrtcCreateProgram)(&mut program, text.as_ptr(), name, 0, none, none);
            if status != SUCCESS {
                return Err(format!("NVRTC did not start: error {status}"));
            }
            let status =
                (api.nvrtcCompileProgram)(program, options.len() as c_int, options.as_ptr());
            let cubin = if status == SUCCESS {
                Ok(output(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN))
            } else {
                let log = output(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog);
                let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
                Err(format!("{log}NVRTC's error {status}"))
            };
            (api.nvrtcDestroyProgram)(&mut program);
            cubin
        }
    }
}

/// Safety: the program is live, and `size` measures what `read` writes.
unsafe fn output(
    program: Program,
    size: unsafe extern "system" fn(Program, *mut usize) -> c_int,
    read: unsafe extern "system" fn(Program, *mut c_char) -> c_int,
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
