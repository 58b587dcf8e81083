//! NVIDIA's GPUs, through the raw driver API. Only this module names cudarc.

mod current;
mod discovery;
mod graph;
mod library;
mod module;
mod nvrtc;

pub(crate) use current::{Displaced, set_default_gpu};
pub(super) use discovery::report;
pub use nvrtc::{NvrtcError, compile_with_nvrtc, compile_with_oldest_and_newest};

use super::{
    Command, DevicePtr, Driver, Event, Function, Graph, MAX_PARAMETERS, Missing, Properties, Rows,
    Source, Stream,
    cache::{Cache, Key},
};
use cudarc::driver::sys::{self, CUmemorytype, CUresult};
use discovery::{Gpu, Installed, diagnose, driver_library};
use nvrtc::Nvrtc;
use std::{
    ffi::{CStr, c_void},
    mem::MaybeUninit,
    ptr::{self, NonNull},
    sync::atomic::AtomicUsize,
};

/// The longest distance between rows that a pitched copy takes.
const MAX_PITCH: usize = i32::MAX as usize;

/// Makes a call of the driver in the device's context, and gives its status.
macro_rules! attempt {
    ($cuda:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        let _displaced = $cuda.enter();
        sys::$function($($argument),*)
    }};
}
use attempt;

/// The same, but it panics if the call fails.
macro_rules! call {
    ($cuda:expr, $function:ident $arguments:tt) => {
        $crate::driver::cuda::check($crate::driver::cuda::attempt!($cuda, $function $arguments), stringify!($function))
    };
}
use call;

#[inline]
fn check(status: CUresult, function: &str) {
    // The driver shuts down at exit, perhaps before another thread has made its last call.
    if !matches!(status, CUresult::CUDA_SUCCESS | CUresult::CUDA_ERROR_DEINITIALIZED) {
        panic!("offload: the CUDA driver's {function} failed: {}", explain(status));
    }
}

#[cold]
fn explain(status: CUresult) -> String {
    let mut text = ptr::null();
    // SAFETY: a status comes from a loaded driver, which gives a static string or leaves null.
    let text = unsafe {
        sys::cuGetErrorString(status, &mut text);
        if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
    };
    format!("{} ({status:?}, {})", text.to_string_lossy(), status as u32)
}

/// How many GPUs the driver shows. None of them is opened.
pub(crate) fn gpu_count() -> usize {
    Installed::start().map_or(0, |installed| installed.gpus)
}

/// What a `Function` points to.
struct Kernel {
    name: Box<str>,
    function: sys::CUfunction,
    shared_bytes: u32,
    /// Whether it waits for the kernel before it by itself.
    starts_early: bool,
    parameters: Box<[usize]>,
}

/// Calls `consume` with the command's kernel and a pointer to each of its parameters.
#[inline]
fn with_parameters(command: &Command, consume: impl FnOnce(&Kernel, *mut *mut c_void)) {
    // SAFETY: a function is the address of a kernel that `compile` leaked.
    let kernel = unsafe { &*ptr::with_exposed_provenance::<Kernel>(command.function.0) };
    let mut pointers = [const { MaybeUninit::<*const u64>::uninit() }; MAX_PARAMETERS];
    for (pointer, &word) in pointers.iter_mut().zip(&kernel.parameters) {
        pointer.write(command.words[word..].as_ptr());
    }
    consume(kernel, pointers.as_mut_ptr().cast());
}

impl Stream {
    fn raw(self) -> sys::CUstream {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

impl Event {
    fn raw(self) -> sys::CUevent {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

pub(super) struct Cuda {
    ordinal: usize,
    gpu: Gpu,
    /// The address of the primary context, which cuBLAS and its kin share. It is never released.
    context: usize,
    nvrtc: Nvrtc,
    cache: Cache,
    /// The most private memory that a thread of any kernel so far has.
    private_bytes: AtomicUsize,
}

impl Cuda {
    pub(super) fn open(ordinal: usize) -> Result<Self, Missing> {
        let installed = Installed::start()?;
        let gpu = installed.gpu(ordinal)?;
        let or_another = |mut missing: Missing| {
            if installed.gpus > 1 {
                missing.reason += "; OFFLOAD_DEVICE=cuda:N chooses another GPU";
            }
            missing
        };
        let nvrtc = installed.nvrtc_for(&gpu).map_err(Missing::despite_gpu).map_err(or_another)?;
        let mut context = ptr::null_mut();
        // SAFETY: the driver has started, and the pointer is valid.
        let status = unsafe { sys::cuDevicePrimaryCtxRetain(&mut context, gpu.device) };
        status.result().map_err(|_| or_another(diagnose(status)))?;
        let (context, cache) = (context.expose_provenance(), Cache::of_user());
        let private_bytes = module::INITIAL_PRIVATE_BYTES.into();
        Ok(Self { ordinal, gpu, context, nvrtc, cache, private_bytes })
    }

    /// Queues a copy of several rows. Addresses are unified, so the driver tells host from device.
    ///
    /// Safety: both sides are valid until the stream has done the copy.
    unsafe fn copy_rows(&self, to: (u64, usize), from: (u64, usize), rows: Rows, stream: Stream) {
        let ((to, to_pitch), (from, from_pitch), Rows { width, height, .. }) = (to, from, rows);
        if height <= 1 || width == 0 || to_pitch.max(from_pitch) > MAX_PITCH {
            for row in 0..height {
                let (to, from) = (to + (row * to_pitch) as u64, from + (row * from_pitch) as u64);
                // SAFETY: the caller promises it.
                unsafe { self.copy(to, from, width, stream) };
            }
            return;
        }
        let copy = sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            srcHost: ptr::null(),
            srcDevice: from,
            srcArray: ptr::null_mut(),
            srcPitch: from_pitch,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            dstHost: ptr::null_mut(),
            dstDevice: to,
            dstArray: ptr::null_mut(),
            dstPitch: to_pitch,
            WidthInBytes: width,
            Height: height,
        };
        // SAFETY: the caller promises it.
        unsafe { call!(self, cuMemcpy2DAsync_v2(&copy, stream.raw())) }
    }
}

/// Whether an allocation found memory.
fn had_room(status: CUresult, function: &str) -> bool {
    if status != CUresult::CUDA_ERROR_OUT_OF_MEMORY {
        check(status, function);
    }
    status == CUresult::CUDA_SUCCESS
}

impl Driver for Cuda {
    fn properties(&self) -> &Properties {
        &self.gpu.properties
    }

    fn make_current(&self) -> Option<Displaced> {
        self.enter()
    }

    fn compile(&self, source: &Source) -> Result<Function, String> {
        source.check_limits(&self.gpu.properties)?;
        let options = nvrtc::options(self.gpu.architecture, source.fast_math);
        let version = format!("NVRTC {}.{}", self.nvrtc.major, self.nvrtc.minor);
        let key = Key::of([&*version, &options.join(" "), source.text]);
        let build = || self.nvrtc.compile(source.text, &options);
        let function = self.cache.load_or_build(&key, build, |cubin| self.load(cubin, source))?;
        self.check_private_memory(function)?;
        let (name, shared_bytes) = (source.name.into(), source.shared_bytes);
        let parameters = source.parameters.into();
        let starts_early = source.starts_early && self.gpu.architecture >= 90;
        let kernel = Box::into_raw(Box::new(Kernel {
            name,
            function,
            shared_bytes,
            starts_early,
            parameters,
        }));
        Ok(Function(kernel.expose_provenance()))
    }

    fn allocate(&self, bytes: usize) -> Option<DevicePtr> {
        let mut memory = 0;
        // SAFETY: the pointer is valid.
        let status = unsafe { attempt!(self, cuMemAlloc_v2(&mut memory, bytes.max(1))) };
        had_room(status, "cuMemAlloc").then_some(memory)
    }

    fn allocate_pinned(&self, bytes: usize) -> Option<NonNull<u8>> {
        let flags = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
        let mut memory = ptr::null_mut();
        // SAFETY: the pointer is valid.
        let status = unsafe { attempt!(self, cuMemHostAlloc(&mut memory, bytes.max(1), flags)) };
        had_room(status, "cuMemHostAlloc").then(|| NonNull::new(memory.cast()))?
    }

    unsafe fn free(&self, memory: DevicePtr) {
        // SAFETY: the caller promises it.
        unsafe { call!(self, cuMemFree_v2(memory)) }
    }

    unsafe fn free_pinned(&self, memory: NonNull<u8>) {
        // SAFETY: the caller promises it.
        unsafe { call!(self, cuMemFreeHost(memory.as_ptr().cast())) }
    }

    fn create_stream(&self) -> Stream {
        let (mut stream, flags) = (ptr::null_mut(), sys::CUstream_flags::CU_STREAM_NON_BLOCKING);
        // SAFETY: the pointer is valid.
        unsafe { call!(self, cuStreamCreate(&mut stream, flags as u32)) };
        Stream(stream.expose_provenance())
    }

    fn synchronize(&self, stream: Stream) {
        // SAFETY: streams are never destroyed.
        unsafe { call!(self, cuStreamSynchronize(stream.raw())) }
    }

    fn create_event(&self, timed: bool) -> Event {
        use sys::CUevent_flags::{CU_EVENT_DEFAULT, CU_EVENT_DISABLE_TIMING};
        let flags = if timed { CU_EVENT_DEFAULT } else { CU_EVENT_DISABLE_TIMING };
        let mut event = ptr::null_mut();
        // SAFETY: the pointer is valid.
        unsafe { call!(self, cuEventCreate(&mut event, flags as u32)) };
        Event(event.expose_provenance())
    }

    fn record(&self, event: Event, stream: Stream) {
        // SAFETY: streams and events are never destroyed.
        unsafe { call!(self, cuEventRecord(event.raw(), stream.raw())) }
    }

    fn wait_event(&self, stream: Stream, event: Event) {
        // SAFETY: streams and events are never destroyed.
        unsafe { call!(self, cuStreamWaitEvent(stream.raw(), event.raw(), 0)) }
    }

    fn synchronize_event(&self, event: Event) {
        // SAFETY: events are never destroyed.
        unsafe { call!(self, cuEventSynchronize(event.raw())) }
    }

    fn is_done(&self, event: Event) -> bool {
        // SAFETY: events are never destroyed.
        let status = unsafe { attempt!(self, cuEventQuery(event.raw())) };
        if status != CUresult::CUDA_ERROR_NOT_READY {
            check(status, "cuEventQuery");
        }
        status != CUresult::CUDA_ERROR_NOT_READY
    }

    fn milliseconds_between(&self, start: Event, end: Event) -> f32 {
        type Elapsed = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> CUresult;
        let mut milliseconds = 0.0;
        self.synchronize_event(start);
        self.synchronize_event(end);
        let _displaced = self.enter();
        // SAFETY: every driver has this function, with this type. cudarc's name for it changes with
        // its version feature, to one that drivers before 12.8 lack.
        unsafe {
            let elapsed = driver_library()
                .ok()
                .and_then(|cuda| cuda.get::<Elapsed>("cuEventElapsedTime").ok());
            let elapsed = elapsed.expect("offload: the CUDA driver lacks cuEventElapsedTime");
            check(elapsed(&mut milliseconds, start.raw(), end.raw()), "cuEventElapsedTime");
        }
        milliseconds
    }

    unsafe fn upload(&self, to: DevicePtr, from: *const u8, rows: Rows, stream: Stream) {
        let from = (from.expose_provenance() as u64, rows.host_pitch);
        // SAFETY: the caller promises it.
        unsafe { self.copy_rows((to, rows.device_pitch), from, rows, stream) }
    }

    unsafe fn download(&self, to: *mut u8, from: DevicePtr, rows: Rows, stream: Stream) {
        let to = (to.expose_provenance() as u64, rows.host_pitch);
        // SAFETY: the caller promises it.
        unsafe { self.copy_rows(to, (from, rows.device_pitch), rows, stream) }
    }

    unsafe fn copy(&self, to: DevicePtr, from: DevicePtr, bytes: usize, stream: Stream) {
        if bytes > 0 {
            // SAFETY: the caller promises it.
            unsafe { call!(self, cuMemcpyAsync(to, from, bytes, stream.raw())) }
        }
    }

    unsafe fn zero(&self, to: DevicePtr, bytes: usize, stream: Stream) {
        if bytes > 0 {
            // SAFETY: the caller promises it.
            unsafe { call!(self, cuMemsetD8Async(to, 0, bytes, stream.raw())) }
        }
    }

    unsafe fn launch(&self, command: &Command, stream: Stream) {
        let ([gx, gy, gz], [bx, by, bz]) = (command.grid, command.block);
        with_parameters(command, |kernel, parameters| {
            let (function, shared) = (kernel.function, kernel.shared_bytes);
            let (on, extra) = (stream.raw(), ptr::null_mut());
            // SAFETY: the caller promises that the words fit the kernel and point to valid memory.
            let status = unsafe {
                attempt!(
                    self,
                    cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, on, parameters, extra)
                )
            };
            if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                self.launch_found_no_memory(&kernel.name, function);
            }
            check(status, "cuLaunchKernel");
        });
    }

    fn create_graph(&self, commands: &[Command]) -> Graph {
        graph::create(self, commands)
    }

    fn update_graph(&self, graph: Graph, node: usize, command: &Command) {
        graph::update(self, graph, node, command);
    }

    unsafe fn launch_graph(&self, graph: Graph, stream: Stream) {
        // SAFETY: the caller promises it.
        unsafe { graph::launch(self, graph, stream) }
    }

    fn destroy_graph(&self, graph: Graph) {
        graph::destroy(self, graph);
    }
}
