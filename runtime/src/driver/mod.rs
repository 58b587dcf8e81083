//! The one trait behind which `cuda` and `emulated` differ.

mod cache;
mod cuda;
mod emulated;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use cache::Verdict;
pub(crate) use cuda::{Displaced, gpu_count, set_default_gpu};
pub use cuda::{NvrtcError, compile_with_nvrtc, compile_with_oldest_and_newest};

use std::ptr::NonNull;

/// Why a GPU cannot be used.
#[derive(Clone, Debug)]
pub(crate) struct Missing {
    /// The cause, and what mends it.
    pub reason: String,
    /// Whether there is any sign that the machine has an NVIDIA GPU.
    pub has_gpu: bool,
}

impl Missing {
    fn despite_gpu(reason: String) -> Self {
        Self { reason, has_gpu: true }
    }
}

/// Opens a GPU.
pub(crate) fn cuda(ordinal: usize) -> Result<Box<dyn Driver>, Missing> {
    Ok(Box::new(cuda::Cuda::open(ordinal)?))
}

/// Opens the device that runs kernels on the CPU, in separate memory.
pub(crate) fn emulated() -> Result<Box<dyn Driver>, String> {
    Ok(Box::new(emulated::Emulated::open()?))
}

/// What this machine has for each device, and how to get what it lacks.
pub(crate) fn report() -> Vec<(&'static str, String)> {
    let mut lines = Vec::from_iter(cuda::report());
    lines.push(("C++ compiler", emulated::describe_compiler()));
    lines.push(("kernel cache", cache::Cache::of_user().to_string()));
    lines
}

/// An address in device memory.
pub(crate) type DevicePtr = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stream(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Event(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Graph(pub usize);

/// A compiled kernel. It is never unloaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Function(pub usize);

/// The text of one `extern "C" __global__` function, with all that it needs.
pub(crate) struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
    /// For each parameter, the word of `Command::words` at which its bytes start.
    pub parameters: &'a [usize],
    /// Whether fused multiply-add and approximate functions are allowed.
    pub fast_math: bool,
    /// Whether its threads meet at barriers or shuffles.
    pub cooperative: bool,
    /// Whether it begins with the prelude's `await_last_kernel`.
    pub starts_early: bool,
    /// Its dynamic shared memory in bytes, declared as `extern __shared__ u64 shared_pool[]`.
    pub shared_bytes: u32,
}

/// The most parameters that a kernel can have. CUDA's 4 KB of them hold as many words.
const MAX_PARAMETERS: usize = 512;

impl Source<'_> {
    pub(crate) fn check_limits(&self, device: &Properties) -> Result<(), String> {
        let (name, count, bytes) = (self.name, self.parameters.len(), self.shared_bytes);
        if count > MAX_PARAMETERS {
            return Err(format!("`{name}` has {count} parameters; the limit is {MAX_PARAMETERS}"));
        }
        if bytes > device.shared_bytes {
            let most = device.shared_bytes;
            return Err(format!(
                "`{name}` needs {bytes} bytes of shared memory; the limit is {most}"
            ));
        }
        Ok(())
    }
}

/// One launch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Command<'a> {
    pub function: Function,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub words: &'a [u64],
}

/// `height` runs of `width` bytes, each side with its own distance from run to run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rows {
    pub width: usize,
    pub height: usize,
    pub host_pitch: usize,
    pub device_pitch: usize,
}

#[cfg(test)]
impl Rows {
    /// One run of `bytes`.
    pub(crate) fn dense(bytes: usize) -> Self {
        Self { width: bytes, height: 1, host_pitch: bytes, device_pitch: bytes }
    }
}

/// What schedules need to know of a device.
#[derive(Clone, Debug)]
pub(crate) struct Properties {
    pub name: String,
    pub multiprocessors: u32,
    /// The most shared memory that one block can ask for.
    pub shared_bytes: u32,
}

/// A device with its own memory. A failure that nothing can mend is a panic that says what failed.
/// Every method may be called on any thread.
pub(crate) trait Driver: Send + Sync {
    fn properties(&self) -> &Properties;

    /// Makes other libraries' calls on this thread go to this device, until the result is dropped.
    fn make_current(&self) -> Option<Displaced> {
        None
    }

    /// Compiles a kernel, or loads it from the cache. The error is the compiler's log, or a limit.
    fn compile(&self, source: &Source) -> Result<Function, String>;

    /// Memory aligned to 256 bytes, or `None` if there is too little.
    fn allocate(&self, bytes: usize) -> Option<DevicePtr>;
    /// Page-locked host memory, which kernels can also reach at the same address.
    fn allocate_pinned(&self, bytes: usize) -> Option<NonNull<u8>>;
    /// Safety: it came from `allocate`, and no queued work uses it.
    unsafe fn free(&self, memory: DevicePtr);
    /// Safety: it came from `allocate_pinned`, and no queued work uses it.
    unsafe fn free_pinned(&self, memory: NonNull<u8>);

    /// A stream that is not ordered against any other.
    fn create_stream(&self) -> Stream;
    fn synchronize(&self, stream: Stream);
    fn create_event(&self, timed: bool) -> Event;
    fn record(&self, event: Event, stream: Stream);
    /// Makes later work on `stream` wait for the event as last recorded.
    fn wait_event(&self, stream: Stream, event: Event);
    fn synchronize_event(&self, event: Event);
    fn is_done(&self, event: Event) -> bool;
    fn milliseconds_between(&self, start: Event, end: Event) -> f32;

    /// Safety: both sides are valid until the stream has done the copy.
    unsafe fn upload(&self, to: DevicePtr, from: *const u8, rows: Rows, stream: Stream);
    /// Safety: as for `upload`.
    unsafe fn download(&self, to: *mut u8, from: DevicePtr, rows: Rows, stream: Stream);
    /// Safety: as for `upload`.
    unsafe fn copy(&self, to: DevicePtr, from: DevicePtr, bytes: usize, stream: Stream);
    /// Safety: the memory is valid until the stream has zeroed it.
    unsafe fn zero(&self, to: DevicePtr, bytes: usize, stream: Stream);

    /// Safety: the words fit the kernel, and what they point to is valid until it has run.
    unsafe fn launch(&self, command: &Command, stream: Stream);

    /// A graph that runs the commands one after another.
    fn create_graph(&self, commands: &[Command]) -> Graph;
    /// Gives a node other words, grid and block, for later launches. Its function stays.
    fn update_graph(&self, graph: Graph, node: usize, command: &Command);
    /// Safety: as for `launch`, for each node.
    unsafe fn launch_graph(&self, graph: Graph, stream: Stream);
    fn destroy_graph(&self, graph: Graph);
}
