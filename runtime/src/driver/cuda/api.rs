//! The part of CUDA's driver API that we call. It is the same in every driver since CUDA 12.0.

use super::library::{self, functions};
use std::{
    ffi::{CStr, c_char, c_int, c_uint, c_void},
    path::Path,
    ptr,
    sync::OnceLock,
};

pub(super) const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// A context, module, function, stream, event, graph or node.
pub(super) type Handle = *mut c_void;

/// `CUresult`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct Status(pub c_int);

impl Status {
    pub(super) const SUCCESS: Self = Self(0);
    pub(super) const OUT_OF_MEMORY: Self = Self(2);
    pub(super) const NOT_INITIALIZED: Self = Self(3);
    pub(super) const DEINITIALIZED: Self = Self(4);
    pub(super) const STUB_LIBRARY: Self = Self(34);
    pub(super) const DEVICE_UNAVAILABLE: Self = Self(46);
    pub(super) const NO_DEVICE: Self = Self(100);
    pub(super) const NOT_FOUND: Self = Self(500);
    pub(super) const NOT_READY: Self = Self(600);
    pub(super) const SYSTEM_NOT_READY: Self = Self(802);
    pub(super) const DRIVER_MISMATCH: Self = Self(803);
    pub(super) const COMPAT_NOT_SUPPORTED: Self = Self(804);

    pub(super) fn result(self) -> Result<(), Self> {
        if self == Self::SUCCESS { Ok(()) } else { Err(self) }
    }
}

/// `CUdevice_attribute`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) enum DeviceAttribute {
    Multiprocessors = 16,
    ThreadsPerMultiprocessor = 39,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
    SharedBytesOptIn = 97,
}

/// `CUfunction_attribute`.
#[repr(C)]
pub(super) enum FunctionAttribute {
    LocalBytes = 3,
    MaxDynamicSharedBytes = 8,
}

pub(super) const HOST_ALLOC_PORTABLE: c_uint = 1;
pub(super) const HOST_ALLOC_DEVICE_MAP: c_uint = 2;
pub(super) const LIMIT_STACK_SIZE: c_uint = 0;
pub(super) const STREAM_NON_BLOCKING: c_uint = 1;
pub(super) const EVENT_DISABLE_TIMING: c_uint = 2;

/// The six fields of `CUDA_MEMCPY2D` for its source, or for its destination, and their pitch.
#[repr(C)]
pub(super) struct CopySide {
    x_and_y: [usize; 2],
    memory_type: c_uint,
    host: *const c_void,
    device: u64,
    array: Handle,
    pitch: usize,
}

impl CopySide {
    /// Rows at a unified address, of which the driver knows whether it is the host's.
    pub(super) fn unified(device: u64, pitch: usize) -> Self {
        let (host, array) = (ptr::null(), ptr::null_mut());
        Self { x_and_y: [0; 2], memory_type: 4, host, device, array, pitch }
    }
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
pub(super) struct Copy2d {
    pub from: CopySide,
    pub to: CopySide,
    pub width: usize,
    pub height: usize,
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
pub(super) struct KernelNode {
    pub function: Handle,
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub parameters: *mut *mut c_void,
    /// `extra`, `kern` and `ctx`, which are other ways to give the parameters and the function.
    pub unused: [Handle; 3],
}

functions! {
    Api, Status, Status::NOT_FOUND;
    cuDriverGetVersion(version: *mut c_int);
    cuInit(flags: c_uint);
    cuGetErrorName(status: Status, name: *mut *const c_char);
    cuGetErrorString(status: Status, text: *mut *const c_char);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut c_int, ordinal: c_int);
    cuDeviceGetName(name: *mut c_char, length: c_int, device: c_int);
    cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int);
    cuDeviceGetAttribute(value: *mut c_int, attribute: DeviceAttribute, device: c_int);
    cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int);
    cuCtxGetCurrent(context: *mut Handle);
    cuCtxSetCurrent(context: Handle);
    cuCtxGetLimit(value: *mut usize, limit: c_uint);
    cuModuleLoadData(module: *mut Handle, image: *const c_void);
    cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    cuFuncGetAttribute(value: *mut c_int, attribute: FunctionAttribute, function: Handle);
    cuFuncSetAttribute(function: Handle, attribute: FunctionAttribute, value: c_int);
    cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    cuMemAlloc_v2(memory: *mut u64, bytes: usize);
    cuMemFree_v2(memory: u64);
    cuMemHostAlloc(memory: *mut *mut c_void, bytes: usize, flags: c_uint);
    cuMemFreeHost(memory: *mut c_void);
    cuMemcpyAsync(to: u64, from: u64, bytes: usize, stream: Handle);
    cuMemcpy2DAsync_v2(copy: *const Copy2d, stream: Handle);
    cuMemsetD8Async(to: u64, byte: u8, count: usize, stream: Handle);
    cuStreamCreate(stream: *mut Handle, flags: c_uint);
    cuStreamSynchronize(stream: Handle);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint);
    cuEventCreate(event: *mut Handle, flags: c_uint);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventQuery(event: Handle);
    cuEventSynchronize(event: Handle);
    cuEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle);
    cuLaunchKernel(
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint, shared_bytes: c_uint,
        stream: Handle, parameters: *mut *mut c_void, extra: *mut *mut c_void
    );
    cuGraphCreate(graph: *mut Handle, flags: c_uint);
    cuGraphAddKernelNode_v2(
        node: *mut Handle, graph: Handle, after: *const Handle, count: usize,
        kernel: *const KernelNode
    );
    cuGraphInstantiateWithFlags(executable: *mut Handle, graph: Handle, flags: u64);
    cuGraphExecKernelNodeSetParams_v2(executable: Handle, node: Handle, kernel: *const KernelNode);
    cuGraphLaunch(executable: Handle, stream: Handle);
    cuGraphExecDestroy(executable: Handle);
    cuGraphDestroy(graph: Handle);
}

impl Api {
    /// The driver's functions, or why the loader did not open its library.
    pub(super) fn get() -> Result<&'static Self, &'static str> {
        static API: OnceLock<Result<Api, String>> = OnceLock::new();
        // SAFETY: the types are those of `cuda.h`.
        let load = || library::open(Path::new(LIBRARY)).map(|it| unsafe { Self::of(it) });
        API.get_or_init(load).as_ref().map_err(String::as_str)
    }

    /// The driver's words for a status, its name and its number.
    #[cold]
    pub(super) fn explain(&self, status: Status) -> String {
        let [text, name] = [self.cuGetErrorString, self.cuGetErrorName].map(|get| {
            let mut text = ptr::null();
            // SAFETY: the driver gives a static string, or leaves null.
            unsafe {
                get(status, &mut text);
                (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy())
            }
        });
        let (text, name) = (text.unwrap_or("unknown error".into()), name.unwrap_or("error".into()));
        format!("{text} ({name} {})", status.0)
    }
}
