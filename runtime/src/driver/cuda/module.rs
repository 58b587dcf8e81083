//! Loads a compiled kernel, and sees that the GPU has room for its threads' variables.

use super::{Cuda, discovery::gibibytes, explain};
use crate::driver::Source;
use cudarc::driver::sys::{self, CUfunction, CUfunction_attribute as Attribute, CUlimit, CUresult};
use std::{
    ffi::{CString, c_int},
    ptr,
    sync::atomic::Ordering::Relaxed,
};

/// The private memory for each thread that a context starts with.
pub(super) const INITIAL_PRIVATE_BYTES: usize = 1024;

impl Cuda {
    pub(super) fn load(&self, cubin: &[u8], source: &Source) -> Result<CUfunction, String> {
        let name = CString::new(source.name).map_err(|error| error.to_string())?;
        let (mut module, mut function) = (ptr::null_mut(), ptr::null_mut());
        let checked = |status: CUresult| {
            status.result().map_err(|_| format!("the driver refused it: {}", explain(status)))
        };
        let _displaced = self.enter();
        // SAFETY: the cubin is whole, as NVRTC made it, and the pointers are valid.
        unsafe {
            checked(sys::cuModuleLoadData(&mut module, cubin.as_ptr().cast()))?;
            checked(sys::cuModuleGetFunction(&mut function, module, name.as_ptr()))?;
            if source.shared_bytes > 0 {
                let limit = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                checked(sys::cuFuncSetAttribute(function, limit, source.shared_bytes as c_int))?;
            }
        }
        Ok(function)
    }

    /// The bytes of a thread's variables that fit no register.
    fn private_bytes(&self, function: CUfunction) -> usize {
        let (mut bytes, _displaced) = (0, self.enter());
        // SAFETY: functions are never unloaded, and the pointer is valid.
        unsafe {
            sys::cuFuncGetAttribute(
                &mut bytes,
                Attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                function,
            )
        };
        bytes as usize
    }

    /// At a kernel's first launch the driver reserves its private memory for all the threads that the
    /// GPU can hold, however few are launched, and keeps it. This refuses a kernel for which it cannot.
    pub(super) fn check_private_memory(&self, function: CUfunction) -> Result<(), String> {
        let (bytes, reserved) = (self.private_bytes(function), self.private_bytes.load(Relaxed));
        if bytes <= reserved {
            return Ok(());
        }
        let (mut free, mut total, mut stack, _displaced) = (self.gpu.memory, 0, 0, self.enter());
        // SAFETY: the pointers are valid.
        unsafe {
            sys::cuMemGetInfo_v2(&mut free, &mut total);
            // Another library's kernels may have had more reserved already.
            sys::cuCtxGetLimit(&mut stack, CUlimit::CU_LIMIT_STACK_SIZE);
        }
        if bytes > reserved.max(stack) + free / self.gpu.resident_threads.max(1) {
            return Err(self.lacks_private_memory(function, free));
        }
        self.private_bytes.fetch_max(bytes, Relaxed);
        Ok(())
    }

    fn lacks_private_memory(&self, function: CUfunction, free: usize) -> String {
        let (bytes, threads) = (self.private_bytes(function), self.gpu.resident_threads);
        format!(
            "each iteration has {bytes} bytes of fixed arrays and other private memory, which the \
             driver reserves for all {threads} threads of the {}: {:.1} GiB, of which {:.1} GiB are \
             free. Make those arrays smaller, or keep them in a `Vec` outside the loop, with a row \
             for each iteration; for a reduction into a large array, use `atomic`",
            self.gpu.properties.name,
            gibibytes(bytes * threads),
            gibibytes(free),
        )
    }

    /// Arrays or other programs can take the memory between a kernel's loading and its first launch.
    #[cold]
    pub(super) fn launch_found_no_memory(&self, name: &str, function: CUfunction) -> ! {
        let (mut free, mut total, _displaced) = (0, 0, self.enter());
        // SAFETY: the pointers are valid.
        unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) };
        let cause = self.lacks_private_memory(function, free);
        panic!("offload: out of device memory at the launch of `{name}`: {cause}")
    }
}
