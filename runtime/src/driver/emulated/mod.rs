//! The device that runs a kernel's CUDA text on the CPU, in separate memory.
//!
//! Work is done when it is queued, so streams and events have nothing to order.

mod block;
mod compiler;
mod heap;
#[cfg(test)]
mod tests;

use super::{
    Command, DevicePtr, Driver, Event, Function, Graph, Properties, Rows, Source, Stream,
    cache::Cache,
};
use compiler::Compiler;
use heap::Heap;
use libloading::Library;
use std::{
    collections::HashMap,
    ptr::{self, NonNull},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

/// An H100's limit.
const SHARED_BYTES: u32 = 227 << 10;

/// Mirrors `__emu_launch` in trampoline.h.
#[repr(C)]
struct Launch {
    words: *const u64,
    parameters: *const usize,
    grid: [u32; 3],
    block: [u32; 3],
}

struct Kernel {
    name: String,
    run: unsafe extern "C" fn(*const Launch, *const block::Fibre) -> bool,
    parameters: Vec<usize>,
    /// How many words its parameters take.
    words: usize,
    cooperative: bool,
    _code: Library,
}

/// A launch that a graph keeps.
#[derive(Clone)]
struct Node {
    function: Function,
    grid: [u32; 3],
    block: [u32; 3],
    words: Vec<u64>,
}

impl Node {
    fn of(&Command { function, grid, block, words }: &Command) -> Self {
        Self { function, grid, block, words: words.to_vec() }
    }
}

pub(super) struct Emulated {
    properties: Properties,
    compiler: Compiler,
    cache: Cache,
    heap: Mutex<Heap>,
    kernels: Mutex<Vec<&'static Kernel>>,
    events: Mutex<Vec<Instant>>,
    graphs: Mutex<HashMap<usize, Vec<Node>>>,
    next_handle: AtomicUsize,
}

/// No update under these locks can be left half done by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn describe_compiler() -> String {
    Compiler::find().map_or_else(|missing| missing, |compiler| compiler.to_string())
}

impl Emulated {
    pub(super) fn open() -> Result<Self, String> {
        Ok(Self::new(Compiler::find()?, Cache::of_user(), Heap::from_environment()?))
    }

    fn new(compiler: Compiler, cache: Cache, heap: Heap) -> Self {
        let name = "emulated".to_owned();
        Self {
            properties: Properties { name, multiprocessors: 2, shared_bytes: SHARED_BYTES },
            compiler,
            cache,
            heap: Mutex::new(heap),
            kernels: Mutex::default(),
            events: Mutex::default(),
            graphs: Mutex::default(),
            next_handle: AtomicUsize::new(1),
        }
    }

    fn resolve(&self, at: DevicePtr, bytes: usize) -> *mut u8 {
        lock(&self.heap).resolve(at, bytes)
    }

    /// The device's and the host's offset of each row, from a checked pointer.
    fn rows(&self, at: DevicePtr, rows: Rows) -> impl Iterator<Item = (*mut u8, usize)> {
        let Rows { width, height, host_pitch, device_pitch } = rows;
        assert!(height <= 1 || width <= host_pitch.min(device_pitch), "offload: {rows:?} overlap");
        let span = height.checked_sub(1).map_or(0, |last| last * device_pitch + width);
        let first = self.resolve(at, span);
        (0..height).map(move |row| (first.wrapping_add(row * device_pitch), row * host_pitch))
    }
}

/// Whether a GPU would accept the shape.
fn is_launchable(grid: [u32; 3], block: [u32; 3]) -> bool {
    let within =
        |shape: [u32; 3], most: [u32; 3]| (0..3).all(|d| (1..=most[d]).contains(&shape[d]));
    within(grid, [i32::MAX as u32, 65_535, 65_535])
        && within(block, [1024, 1024, 64])
        && block.iter().product::<u32>() <= 1024
}

impl Driver for Emulated {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn compile(&self, source: &Source) -> Result<Function, String> {
        source.check_limits(&self.properties)?;
        let code = self.compiler.library(source, &self.cache)?;
        let mut sizes = vec![0_usize; source.parameters.len()];
        // SAFETY: trampoline.h defines both with these types, and builds only if the kernel has as
        // many parameters as there are sizes.
        let run = unsafe {
            let measure = code.get::<unsafe extern "C" fn(*mut usize)>("__emu_parameter_sizes");
            measure.map_err(|error| error.to_string())?(sizes.as_mut_ptr());
            *code.get("__emu_run").map_err(|error| error.to_string())?
        };
        let ends = source.parameters.iter().zip(sizes).map(|(word, size)| word + size.div_ceil(8));
        let mut kernels = lock(&self.kernels);
        kernels.push(Box::leak(Box::new(Kernel {
            name: source.name.to_owned(),
            run,
            parameters: source.parameters.to_vec(),
            words: ends.max().unwrap_or(0),
            cooperative: source.cooperative,
            _code: code,
        })));
        Ok(Function(kernels.len() - 1))
    }

    fn allocate(&self, bytes: usize) -> Option<DevicePtr> {
        lock(&self.heap).allocate(bytes, bytes).map(|memory| memory.addr().get() as DevicePtr)
    }

    fn allocate_pinned(&self, bytes: usize) -> Option<NonNull<u8>> {
        lock(&self.heap).allocate(bytes, 0)
    }

    unsafe fn free(&self, memory: DevicePtr) {
        // SAFETY: the caller promises that nothing uses it.
        unsafe { lock(&self.heap).free(memory as usize) }
    }

    unsafe fn free_pinned(&self, memory: NonNull<u8>) {
        // SAFETY: the caller promises that nothing uses it.
        unsafe { lock(&self.heap).free(memory.addr().get()) }
    }

    fn create_stream(&self) -> Stream {
        Stream(self.next_handle.fetch_add(1, Relaxed))
    }

    fn synchronize(&self, _: Stream) {}

    fn create_event(&self, _timed: bool) -> Event {
        let mut events = lock(&self.events);
        events.push(Instant::now());
        Event(events.len() - 1)
    }

    fn record(&self, event: Event, _: Stream) {
        lock(&self.events)[event.0] = Instant::now();
    }

    fn wait_event(&self, _: Stream, _: Event) {}

    fn synchronize_event(&self, _: Event) {}

    fn is_done(&self, _: Event) -> bool {
        true
    }

    fn milliseconds_between(&self, start: Event, end: Event) -> f32 {
        let events = lock(&self.events);
        events[end.0].duration_since(events[start.0]).as_secs_f32() * 1e3
    }

    unsafe fn upload(&self, to: DevicePtr, from: *const u8, rows: Rows, _: Stream) {
        for (device, offset) in self.rows(to, rows) {
            // SAFETY: the caller promises that both sides are valid.
            unsafe { ptr::copy(from.add(offset), device, rows.width) }
        }
    }

    unsafe fn download(&self, to: *mut u8, from: DevicePtr, rows: Rows, _: Stream) {
        for (device, offset) in self.rows(from, rows) {
            // SAFETY: the caller promises that both sides are valid.
            unsafe { ptr::copy(device, to.add(offset), rows.width) }
        }
    }

    unsafe fn copy(&self, to: DevicePtr, from: DevicePtr, bytes: usize, _: Stream) {
        let (from, to) = (self.resolve(from, bytes), self.resolve(to, bytes));
        // SAFETY: both ranges are device memory.
        unsafe { ptr::copy(from, to, bytes) }
    }

    unsafe fn zero(&self, to: DevicePtr, bytes: usize, _: Stream) {
        // SAFETY: the range is device memory, which the caller has to itself.
        unsafe { heap::zero(self.resolve(to, bytes), bytes) }
    }

    unsafe fn launch(&self, &Command { function, grid, block, words }: &Command, _: Stream) {
        let kernel = lock(&self.kernels)[function.0];
        assert!(
            is_launchable(grid, block) && words.len() >= kernel.words,
            "offload: kernel `{}` cannot be launched with grid {grid:?}, block {block:?} and {} of \
             its {} words",
            kernel.name,
            words.len(),
            kernel.words
        );
        let parameters = kernel.parameters.as_ptr();
        // SAFETY: the caller promises that the words fit the kernel and point to valid memory.
        unsafe {
            block::run_grid(kernel, &Launch { words: words.as_ptr(), parameters, grid, block })
        }
    }

    fn create_graph(&self, commands: &[Command]) -> Graph {
        let handle = self.next_handle.fetch_add(1, Relaxed);
        lock(&self.graphs).insert(handle, commands.iter().map(Node::of).collect());
        Graph(handle)
    }

    fn update_graph(&self, graph: Graph, node: usize, command: &Command) {
        let mut graphs = lock(&self.graphs);
        let node = &mut graphs.get_mut(&graph.0).expect("the graph is live")[node];
        assert_eq!(node.function, command.function, "offload: a graph's node keeps its function");
        *node = Node::of(command);
    }

    unsafe fn launch_graph(&self, graph: Graph, stream: Stream) {
        let nodes = lock(&self.graphs)[&graph.0].clone();
        for Node { function, grid, block, words } in nodes {
            // SAFETY: the caller promises it for each node.
            unsafe { self.launch(&Command { function, grid, block, words: &words }, stream) }
        }
    }

    fn destroy_graph(&self, graph: Graph) {
        lock(&self.graphs).remove(&graph.0);
    }
}
