//! NVIDIA's shared libraries, opened at run time so that a program builds and starts without them.

use libloading::Library;
use std::{
    error::Error,
    ffi::c_void,
    path::{Path, PathBuf},
};

/// Opens a library for good. The error is the loader's.
pub(super) fn open(path: &Path) -> Result<&'static Library, String> {
    // SAFETY: NVIDIA's libraries can be loaded at any time.
    match unsafe { Library::new(path) } {
        Ok(library) => Ok(Box::leak(Box::new(library))),
        Err(error) => Err(error.source().unwrap_or(&error).to_string()),
    }
}

/// The file that a loaded function came from.
#[cfg(unix)]
pub(super) fn file_of(function: *const c_void) -> Option<PathBuf> {
    use std::{
        ffi::{CStr, OsStr},
        os::unix::ffi::OsStrExt,
    };
    // SAFETY: the struct holds only pointers, which can be null. `dladdr` takes any address, and
    // gives a name that lives as long as the library.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(function, &mut info) != 0 && !info.dli_fname.is_null();
        is_found.then(|| CStr::from_ptr(info.dli_fname))?
    };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

#[cfg(not(unix))]
pub(super) fn file_of(_: *const c_void) -> Option<PathBuf> {
    None
}
