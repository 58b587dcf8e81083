//! Regions as NVTX ranges, which Nsight Systems shows, where the library is installed.

use crate::site::Site;
use libloading::Library;
use std::{
    ffi::{CString, c_char, c_int},
    sync::LazyLock,
};

/// Its name from CUDA 12.9 on, and before.
const LIBRARIES: [&str; 2] = ["libnvtx3interop.so.1", "libnvToolsExt.so.1"];

struct Nvtx {
    push: unsafe extern "C" fn(*const c_char) -> c_int,
    pop: unsafe extern "C" fn() -> c_int,
    _library: Library,
}

static NVTX: LazyLock<Option<Nvtx>> = LazyLock::new(|| {
    // SAFETY: these are NVIDIA's libraries and the signatures of their functions, and the library
    // stays loaded beside the pointers.
    LIBRARIES.into_iter().find_map(|name| unsafe {
        let library = Library::new(name).ok()?;
        let push = *library.get(b"nvtxRangePushA\0").ok()?;
        let pop = *library.get(b"nvtxRangePop\0").ok()?;
        Some(Nvtx { push, pop, _library: library })
    })
});

pub(super) fn push(site: &Site) {
    if let Some(nvtx) = &*NVTX {
        let label = CString::new(format!("{} ({site})", site.name)).unwrap_or_default();
        // SAFETY: the label is a C string, which NVTX copies.
        unsafe { (nvtx.push)(label.as_ptr()) };
    }
}

pub(super) fn pop() {
    if let Some(nvtx) = &*NVTX {
        // SAFETY: it takes nothing.
        unsafe { (nvtx.pop)() };
    }
}
