//! Tells which schedules a launch had, from the notes in its profile and from its kernels' text.

use offload::Kernel;

/// Each schedule, and text that only it gives.
const MARKS: [(&str, &str); 46] = [
    ("merged", "independent launches are merged"),
    ("looped", "cell < cells; cell +="),
    ("grid", "threadIdx.y"),
    ("grid with its third axis first", "blockIdx.z * blockDim.y"),
    ("folded triangle", "is folded into a rectangle"),
    ("ragged", "ragged: the rows"),
    ("scan", "rs::next_tile(tiles"),
    ("scan on one thread", "one thread runs the scan"),
    ("append", "_pushed"),
    ("tree", "combined in pairs of neighbours"),
    ("collapsed inner loop", "joins the parallel ones"),
    ("interchanged loops", "moves around the rest of the body"),
    ("constant lengths", "in the kernel's text"),
    ("promoted elements", "updates stay in registers"),
    ("padded triangle", "padded to whole tiles"),
    ("rare tests", "is_whole = bool("),
    ("balanced rows", "each block deals out"),
    ("long runs", "rs::add_runs<"),
    ("refilled threads", "takes another iteration"),
    ("batched gathers", "check their gathers together"),
    ("shared extreme", "rs::elect<"),
    ("speculated steps", "rs::is_usual("),
    ("terms in order", "for (u32 slot ="),
    ("aggregated atomics", "add up first"),
    ("staged structs", "through shared memory"),
    ("privatised", "each block updates a copy"),
    ("points", "a thread, loaded together"),
    ("points of packs", "a thread, in 16-byte accesses"),
    ("points with a peel", " - peel"),
    ("points with checks", "If any point fails a check"),
    ("window", "the inner loops are a window"),
    ("register tile", "which share the loads of their inner loops"),
    ("all pairs", "which share the loads of their partners"),
    ("interior", "the interior runs without"),
    ("shared tile", "in shared memory, with"),
    ("march", "each thread marches"),
    ("prefetch", "_next["),
    ("deep prefetch", "few threads, so each loads"),
    ("shared inner loop", "threads run each iteration"),
    ("shared inner loop with checks", "has_failed"),
    ("private arrays in shared memory", "a thread in shared memory"),
    ("private vectors", "_pool"),
    ("aligned elements", "rs::aligned("),
    ("packed numbers", "can move in one access"),
    ("32-bit indices", "with 32-bit indices"),
    ("64-bit indices", "with 64-bit indices"),
];

pub(crate) fn names() -> Vec<&'static str> {
    MARKS.iter().map(|&(name, _)| name).collect()
}

pub(crate) fn reached(notes: &str, kernels: &[Kernel]) -> Vec<&'static str> {
    // An earlier kernel only counts ragged rows, and a prelude may hold more than its kernel uses.
    let body = kernels.last().and_then(|it| it.source.split_once("__global__"));
    let text = [notes, body.unwrap_or_default().1].concat();
    MARKS.iter().filter(|(_, mark)| text.contains(mark)).map(|&(name, _)| name).collect()
}
