//! What the compiler needs to know of a GPU.

/// The threads of a warp.
pub const WARP: u32 = 32;
/// The most threads of a block.
pub const MAX_THREADS: u32 = 1024;
/// The bytes that one instruction can move.
pub const PACK_BYTES: u64 = 16;
/// The least bytes that memory hands to a thread.
pub(crate) const SECTOR_BYTES: u64 = 32;
/// The bytes of a cache line.
pub(crate) const LINE_BYTES: u64 = 128;
/// The shared memory that a kernel declares for a block, such that a multiprocessor still holds several.
pub(crate) const STATIC_SHARED_BYTES: u64 = 32 << 10;
/// The most that it can declare, and what a second user may take of the rest.
pub(crate) const MAX_STATIC_BYTES: u64 = 48 << 10;
pub(crate) const SPARE_SHARED_BYTES: u64 = 8 << 10;
/// The words that the parameters of one kernel can take.
pub(crate) const PARAMETER_WORDS: usize = 500;

/// The threads and the blocks that one multiprocessor holds.
const RESIDENT: (u64, u64) = (2048, 32);

/// The properties in which GPUs differ. No result depends on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The number of streaming multiprocessors.
    pub multiprocessors: u32,
    /// The most shared memory of one block, in bytes.
    pub shared_bytes: u32,
}

impl Target {
    /// The GPU for which kernels are shown where there is none.
    pub const H100: Self = Self { multiprocessors: 132, shared_bytes: 227 << 10 };

    /// How many blocks of this many threads run at once, if registers allow.
    pub(crate) fn resident_blocks(&self, threads: u64) -> u64 {
        u64::from(self.multiprocessors) * (RESIDENT.0 / threads).min(RESIDENT.1)
    }

    /// How many threads run at once, if registers allow.
    pub(crate) fn resident_threads(&self) -> u64 {
        u64::from(self.multiprocessors) * RESIDENT.0
    }
}
