//! The kernels that sort. `cuda/sorting.cuh` has their code.

use super::prelude::needed_by;
use crate::types::Scalar;

/// The values that a digit can have.
const DIGITS: usize = 256;

/// All that the text of a sort's kernels depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RadixSort {
    /// The type of the keys.
    pub key: Scalar,
    /// The size of a value: 0, 1, 2, 4 or 8.
    pub value_bytes: usize,
    /// The size of the words that count keys, two bits of which are marks: 4 or 8.
    count_bytes: usize,
    /// Whether a multiprocessor has shared memory for two large tiles.
    is_roomy: bool,
}

fn unsigned(bytes: usize) -> String {
    format!("u{}", 8 * bytes.max(1))
}

fn kernel(name: &str, bounds: &str, parameter: &str, body: &str) -> String {
    let head = format!("extern \"C\" __global__ void __launch_bounds__({bounds}) {name}");
    format!("{head}(const rs::{parameter}) {{\n  {body};\n}}\n")
}

fn with_prelude(text: String) -> String {
    needed_by(&text) + &text
}

impl RadixSort {
    /// The threads of a block that counts digits, and the keys that each loads at once.
    pub const COUNTING: (usize, usize) = (512, 8);
    /// The threads of a block that permutes.
    pub const PERMUTING: usize = 256;

    /// The sort of so many pairs, on a GPU whose blocks can have so many bytes of shared memory.
    pub fn new(key: Scalar, value_bytes: usize, pairs: usize, shared_bytes: u32) -> Self {
        let count_bytes = if pairs < 1 << 30 { 4 } else { 8 };
        Self { key, value_bytes, count_bytes, is_roomy: shared_bytes >= 200 << 10 }
    }

    /// The threads of a block that sweeps a tile, the pairs of each, and the blocks that share a
    /// multiprocessor's registers. The roomy shapes were the fastest on an H200. The others take under
    /// half of the 100 KiB of shared memory that most other GPUs have.
    pub fn shape(self) -> (usize, usize, usize) {
        match (self.key.size().max(4) + self.value_bytes.next_multiple_of(4), self.is_roomy) {
            (4, _) => (256, 32, 4),
            (8, true) => (384, 24, 2),
            (12, true) => (384, 16, 2),
            (_, true) => (256, 22, 2),
            (8, false) => (256, 16, 3),
            (12, false) => (256, 12, 3),
            (_, false) => (256, 8, 3),
        }
    }

    /// The tiles that so many pairs fill.
    pub fn tiles(self, pairs: usize) -> usize {
        pairs.div_ceil(self.shape().0 * self.shape().1)
    }

    /// How often the sweep is launched. An even number leaves the pairs where they began.
    pub fn rounds(self) -> usize {
        self.key.size().max(2)
    }

    /// The size of the prelude's `SortedTile`.
    pub fn shared_bytes(self) -> usize {
        let (threads, items, _) = self.shape();
        let values =
            (threads * items * self.value_bytes).max(self.key.size().max(self.count_bytes));
        DIGITS * (self.count_bytes + threads / 32 * 4) + threads * items * self.key.size() + values
    }

    /// The size of `Sorting::state` for so many pairs.
    pub fn state_bytes(self, pairs: usize) -> usize {
        32 * 8 + self.key.size() * (self.tiles(pairs) + 1) * DIGITS * self.count_bytes
    }

    fn radix_key(self) -> String {
        let (bits, is_float) = (unsigned(self.key.size()), self.key.is_float());
        format!("rs::RadixKey<{bits}, {}, {is_float}>", is_float || self.key.is_signed())
    }

    /// The source of a kernel called `name` that counts the digits for the prelude's `Sorting`.
    pub fn counting_kernel(self, name: &str) -> String {
        let (key, count) = (self.radix_key(), unsigned(self.count_bytes));
        let (threads, items) = Self::COUNTING;
        let body = format!("rs::count_digits<{key}, {count}, {threads}, {items}>(s)");
        with_prelude(kernel(name, &threads.to_string(), "Sorting s", &body))
    }

    /// The source of a kernel called `name` that runs one round of it, a tile in each block.
    pub fn sweeping_kernel(self, name: &str) -> String {
        let (key, value) = (self.radix_key(), unsigned(self.value_bytes));
        let (has_values, count) = (self.value_bytes > 0, unsigned(self.count_bytes));
        let ((threads, items, blocks), bytes) = (self.shape(), self.shared_bytes());
        let tile = format!("{key}, {value}, {has_values}, {count}, {threads}, {items}");
        let declarations = format!(
            "\ntypedef rs::SortedTile<{tile}> Tile;\n\
             static_assert(sizeof(Tile) == {bytes});\n\
             extern __shared__ u64 shared_pool[];\n\n"
        );
        let bounds = format!("{threads}, {blocks}");
        let body = "((Tile*)shared_pool)->run(s)";
        with_prelude(declarations + &kernel(name, &bounds, "Sorting s", body))
    }

    /// The source of a kernel called `name` that carries out the prelude's `Permutation`, in units of
    /// so many bytes, by an order that this sort has numbered.
    pub fn permuting_kernel(self, name: &str, unit_bytes: usize) -> String {
        let body =
            format!("rs::permute<{}, {}>(p)", unsigned(unit_bytes), unsigned(self.value_bytes));
        with_prelude(kernel(name, &Self::PERMUTING.to_string(), "Permutation p", &body))
    }
}
