//! Which context is current on a thread. Other libraries in the program depend on that too.

use super::{Cuda, check};
use cudarc::driver::sys::{self, CUcontext};
use std::{
    ptr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

static DEFAULT_GPU: AtomicUsize = AtomicUsize::new(0);

/// Says which GPU is this process's, if it is not the first.
pub(crate) fn set_default_gpu(ordinal: usize) {
    DEFAULT_GPU.store(ordinal, Relaxed);
}

/// Gives the thread its own context back when it is dropped.
#[must_use]
pub(crate) struct Displaced(CUcontext);

impl Drop for Displaced {
    fn drop(&mut self) {
        // SAFETY: it was this thread's context, or null. If its owner has since destroyed it, the
        // call fails, and there is nothing to give back.
        unsafe { sys::cuCtxSetCurrent(self.0) };
    }
}

impl Cuda {
    /// Makes our context current until the result is dropped. It asks the driver and keeps no record
    /// of its own, because other libraries change the context too.
    #[inline]
    pub(super) fn enter(&self) -> Option<Displaced> {
        let mut current = ptr::null_mut();
        // SAFETY: the pointer is valid.
        unsafe { sys::cuCtxGetCurrent(&mut current) };
        if current.addr() == self.context { None } else { self.displace(current) }
    }

    /// A thread with no context keeps that of the process's GPU, as it would after a call of the CUDA
    /// runtime. So its later calls change nothing, and libraries that it then starts use that GPU.
    #[cold]
    fn displace(&self, context: CUcontext) -> Option<Displaced> {
        let ours = ptr::with_exposed_provenance_mut(self.context);
        // SAFETY: our context is never released.
        check(unsafe { sys::cuCtxSetCurrent(ours) }, "cuCtxSetCurrent");
        let stays = context.is_null() && self.ordinal == DEFAULT_GPU.load(Relaxed);
        (!stays).then(|| Displaced(context))
    }
}
