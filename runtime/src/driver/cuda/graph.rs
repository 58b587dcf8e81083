//! CUDA graphs that are chains of kernels.

use super::{Cuda, call, check, discovery::driver_library, with_parameters};
use crate::driver::{Command, Graph, Stream};
use cudarc::driver::sys;
use std::ptr;

/// What a `Graph` points to. An update names a node of the original, so that is kept too.
struct Chain {
    original: sys::CUgraph,
    nodes: Vec<sys::CUgraphNode>,
    executable: sys::CUgraphExec,
}

/// `cuGraphAddDependencies_v2`, which drivers have from 12.3 on.
type AddEdges = unsafe extern "C" fn(
    sys::CUgraph,
    *const sys::CUgraphNode,
    *const sys::CUgraphNode,
    *const [u8; 8],
    usize,
) -> sys::CUresult;

/// The `CUgraphEdgeData` of a programmatic dependency: the later kernel starts when the earlier lets it.
const PROGRAMMATIC_EDGE: [u8; 8] = [1, 0, 1, 0, 0, 0, 0, 0];

fn chain(graph: Graph) -> *mut Chain {
    ptr::with_exposed_provenance_mut(graph.0)
}

/// Calls `consume` with the description of a node. The driver copies the words that it points to.
fn with_node(command: &Command, consume: impl FnOnce(&sys::CUDA_KERNEL_NODE_PARAMS)) {
    with_parameters(command, |kernel, parameters| {
        consume(&sys::CUDA_KERNEL_NODE_PARAMS {
            func: kernel.function,
            gridDimX: command.grid[0],
            gridDimY: command.grid[1],
            gridDimZ: command.grid[2],
            blockDimX: command.block[0],
            blockDimY: command.block[1],
            blockDimZ: command.block[2],
            sharedMemBytes: kernel.shared_bytes,
            kernelParams: parameters,
            extra: ptr::null_mut(),
            kern: ptr::null_mut(),
            ctx: ptr::null_mut(),
        });
    });
}

pub(super) fn create(cuda: &Cuda, commands: &[Command]) -> Graph {
    let (mut original, mut executable) = (ptr::null_mut(), ptr::null_mut());
    let mut nodes = Vec::with_capacity(commands.len());
    // SAFETY: the pointer is valid.
    unsafe { call!(cuda, cuGraphCreate(&mut original, 0)) };
    // SAFETY: the function has this type.
    let add_edges = driver_library()
        .ok()
        .and_then(|it| unsafe { it.get::<AddEdges>("cuGraphAddDependencies_v2").ok() });
    for command in commands {
        let mut starts_early = false;
        with_parameters(command, |kernel, _| starts_early = kernel.starts_early);
        let early = add_edges.as_ref().zip(nodes.last()).filter(|_| starts_early);
        let before = nodes.last().filter(|_| early.is_none());
        let (after, count) = before.map_or((ptr::null(), 0), |last| (ptr::from_ref(last), 1));
        let mut node = ptr::null_mut();
        // SAFETY: the graph is live, and `after` points to `count` of its nodes.
        with_node(command, |kernel| unsafe {
            call!(cuda, cuGraphAddKernelNode_v2(&mut node, original, after, count, kernel));
        });
        if let Some((add_edges, last)) = early {
            let _displaced = cuda.enter();
            // SAFETY: both nodes are the graph's, and the kernel of the second waits for the first.
            check(
                unsafe { add_edges(original, last, &node, &PROGRAMMATIC_EDGE, 1) },
                "cuGraphAddDependencies",
            );
        }
        nodes.push(node);
    }
    // SAFETY: the graph is live, and the pointer is valid.
    unsafe { call!(cuda, cuGraphInstantiateWithFlags(&mut executable, original, 0)) };
    Graph(Box::into_raw(Box::new(Chain { original, nodes, executable })).expose_provenance())
}

pub(super) fn update(cuda: &Cuda, graph: Graph, node: usize, command: &Command) {
    // SAFETY: the chain lives until `destroy`. Launches that are queued keep their old parameters.
    with_node(command, |kernel| unsafe {
        let Chain { executable, nodes, .. } = &*chain(graph);
        call!(cuda, cuGraphExecKernelNodeSetParams_v2(*executable, nodes[node], kernel));
    });
}

/// Safety: as for `Driver::launch_graph`.
pub(super) unsafe fn launch(cuda: &Cuda, graph: Graph, stream: Stream) {
    // SAFETY: the chain lives until `destroy`, and the caller promises the rest.
    unsafe { call!(cuda, cuGraphLaunch((*chain(graph)).executable, stream.raw())) }
}

pub(super) fn destroy(cuda: &Cuda, graph: Graph) {
    // SAFETY: `create` boxed the chain, and this is its last use. The driver lets queued launches end.
    unsafe {
        let chain = Box::from_raw(chain(graph));
        call!(cuda, cuGraphExecDestroy(chain.executable));
        call!(cuda, cuGraphDestroy(chain.original));
    }
}
