//! Sorting on a device.
//!
//! The radix sort moves dense arrays of numbers. Other arrays go through dense copies, and other values
//! are gathered once, by the order that the sort has found.

use super::{Assigned, Buffer, DeviceArray, Memory};
use crate::{
    capture::HostArray,
    driver::{Command, DevicePtr, Function, Source},
    profile,
    queue::{Kernel, Launch, Touch},
    site::Site,
};
use offload_kernels_gen::{emit::RadixSort, types::Scalar};
use rustc_hash::FxHashMap;

static SITE: Site = Site { file: "", line: 0, name: "sort" };

/// An array of one axis, and its copy.
type Operand<'a> = (&'a HostArray, DeviceArray);

/// What a sort does besides ordering the keys.
#[derive(Clone, Copy)]
pub(crate) enum Values<'a> {
    None,
    /// These move with the keys.
    Moved(Operand<'a>),
    /// These integers get the positions that the keys come from. The keys are only read.
    Numbered(Operand<'a>),
}

/// One call. Its arrays have one length, which is not zero.
pub(crate) struct Sort<'a> {
    pub key: Scalar,
    pub keys: Operand<'a>,
    pub values: Values<'a>,
}

/// The kernels that have been compiled.
#[derive(Default)]
pub(super) struct Sorters {
    rounds: FxHashMap<RadixSort, &'static Rounds>,
    /// By the sizes of a unit and of an index.
    permutes: FxHashMap<(usize, usize), &'static Permute>,
}

/// The kernels of a sort, whose words are the prelude's `Sorting`.
struct Rounds {
    radix: RadixSort,
    count: Function,
    sweep: Function,
    most_blocks: usize,
}

impl Kernel for Rounds {
    fn site(&self) -> &'static Site {
        &SITE
    }

    fn capacity(&self) -> usize {
        1
    }

    fn commands(&self, words: &[u64], _count: usize, issue: &mut dyn FnMut(&Command)) {
        let (pairs, tiles, (threads, items)) = (words[6] as usize, words[7], RadixSort::COUNTING);
        let blocks = pairs.div_ceil(threads * items).min(self.most_blocks.max(pairs >> 30));
        let (grid, block) = ([blocks as u32, 1, 1], [threads as u32, 1, 1]);
        issue(&Command { function: self.count, grid, block, words });
        let (grid, block) = ([tiles as u32, 1, 1], [self.radix.shape().0 as u32, 1, 1]);
        let mut words = words.to_vec();
        for round in 0..self.radix.rounds() {
            words[9] = round as u64;
            issue(&Command { function: self.sweep, grid, block, words: &words });
        }
    }
}

/// The kernel whose words are the prelude's `Permutation`.
struct Permute(Function);

impl Kernel for Permute {
    fn site(&self) -> &'static Site {
        &SITE
    }

    fn capacity(&self) -> usize {
        1
    }

    fn commands(&self, words: &[u64], _count: usize, issue: &mut dyn FnMut(&Command)) {
        let threads = RadixSort::PERMUTING as u32;
        let blocks = words[3].div_ceil(threads.into()).min(1 << 20) as u32;
        issue(&Command { function: self.0, grid: [blocks, 1, 1], block: [threads, 1, 1], words });
    }
}

/// The memory of one sort.
#[derive(Default)]
struct Workspace(Vec<Buffer>);

impl Workspace {
    fn take(&mut self, memory: &mut Memory, bytes: usize) -> Result<DevicePtr, String> {
        self.0.push(memory.try_allocate(bytes, "the workspace of a sort")?);
        Ok(self.0[self.0.len() - 1].ptr)
    }

    /// Where the kernels find an array: in its copy if that is dense, and otherwise in a new buffer.
    fn dense(&mut self, memory: &mut Memory, (array, copy): Operand) -> Result<DevicePtr, String> {
        match copy.strides[0] {
            1 => Ok(copy.ptr),
            _ => self.take(memory, array.len() * array.element_size),
        }
    }
}

fn dense_at(ptr: DevicePtr) -> DeviceArray {
    DeviceArray::unlisted(ptr, std::array::from_fn(|axis| (axis == 0).into()))
}

impl Memory {
    fn compile_for_sort(&self, name: &str, text: &str, shared_bytes: Option<usize>) -> Function {
        let source = Source {
            name,
            text,
            parameters: &[0],
            fast_math: false,
            cooperative: shared_bytes.is_some(),
            starts_early: false,
            shared_bytes: shared_bytes.unwrap_or(0) as u32,
        };
        let compiled = self.driver.compile(&source);
        compiled
            .unwrap_or_else(|log| panic!("offload: a kernel that sorts does not compile:\n{log}"))
    }

    fn rounds(&mut self, radix: RadixSort) -> &'static Rounds {
        if let Some(rounds) = self.sorters.rounds.get(&radix) {
            return rounds;
        }
        let (count, sweep) = ("offload_count_digits", "offload_sweep");
        let rounds = Rounds {
            radix,
            count: self.compile_for_sort(count, &radix.counting_kernel(count), Some(0)),
            sweep: self.compile_for_sort(
                sweep,
                &radix.sweeping_kernel(sweep),
                Some(radix.shared_bytes()),
            ),
            most_blocks: 3 * self.driver.properties().multiprocessors.max(1) as usize,
        };
        self.sorters.rounds.entry(radix).or_insert(Box::leak(Box::new(rounds)))
    }

    fn permute(&mut self, radix: RadixSort, unit: usize) -> &'static Permute {
        let (key, name) = ((unit, radix.value_bytes), "offload_permute");
        if let Some(permute) = self.sorters.permutes.get(&key) {
            return permute;
        }
        let function = self.compile_for_sort(name, &radix.permuting_kernel(name, unit), None);
        self.sorters.permutes.entry(key).or_insert(Box::leak(Box::new(Permute(function))))
    }

    /// Queues a sort. If memory runs out, it says so and has changed nothing.
    ///
    /// # Safety
    ///
    /// The copies must be allocated and apart, and the keys must be of the type `key`.
    pub(crate) unsafe fn sort(&mut self, sort: &Sort) -> Result<(), String> {
        let mut workspace = Workspace::default();
        // SAFETY: the caller's promise.
        let outcome = unsafe { self.sort_in(sort, &mut workspace) };
        workspace.0.into_iter().for_each(|buffer| self.release(buffer));
        outcome
    }

    /// # Safety
    ///
    /// As for `sort`.
    unsafe fn sort_in(&mut self, sort: &Sort, room: &mut Workspace) -> Result<(), String> {
        let &Sort { key, keys, values } = sort;
        let (pairs, keeps_keys) = (keys.0.len(), matches!(values, Values::Numbered(_)));
        let values = match values {
            Values::None => None,
            Values::Moved(it) | Values::Numbered(it) => Some(it),
        };
        let size = values.map_or(0, |it| it.0.element_size);
        let dense_keys = room.dense(self, keys)?;
        let dense_values = values.map_or(Ok(0), |it| room.dense(self, it))?;
        let unit = 1 << (8 | size | dense_values as usize).trailing_zeros();
        let is_gathered = size > unit;
        let index_bytes = if u32::try_from(pairs).is_ok() { 4 } else { 8 };
        let carried_bytes = if is_gathered { index_bytes } else { size };
        let radix =
            RadixSort::new(key, carried_bytes, pairs, self.driver.properties().shared_bytes);
        let (rounds, permute) =
            (self.rounds(radix), is_gathered.then(|| self.permute(radix, unit)));

        let mut each = |is_due: bool, size: usize, otherwise: DevicePtr| match is_due {
            true => room.take(self, pairs * size),
            false => Ok(otherwise),
        };
        let spare_keys = [each(true, key.size(), 0)?, each(keeps_keys, key.size(), dense_keys)?];
        let carried = each(is_gathered, index_bytes, dense_values)?;
        let spare_values = each(size > 0, radix.value_bytes, 0)?;
        let unsorted = each(is_gathered, size, dense_values)?;
        let state = room.take(self, radix.state_bytes(pairs))?;

        let mut touches: Vec<Touch> = room.0.iter().map(|buffer| buffer.touch(true)).collect();
        touches.push(keys.1.touch(keys.0, !keeps_keys));
        touches.extend(values.map(|(array, copy)| copy.touch(array, true)));
        let touches = &touches[..];
        let launch = |memory: &mut Self, kernel: &'static dyn Kernel, words: &[u64]| {
            let launch =
                Launch { kernel, words, touches, hold: false, queue: None, may_fault: false };
            // SAFETY: each call below gives its kernel's words, which stay within the touches.
            unsafe { memory.queue.submit(launch) };
        };
        let copy = |memory: &mut Self, like: &HostArray, to: DeviceArray, from: DeviceArray| {
            if to.ptr != from.ptr {
                // SAFETY: one is an operand, and the other a buffer with room for it.
                unsafe { memory.assign(like, &to, Assigned::Array(&from)) };
            }
        };
        copy(self, keys.0, dense_at(dense_keys), keys.1);
        if let Values::Moved((array, from)) = sort.values {
            copy(self, array, dense_at(unsorted), from);
        }
        // SAFETY: the buffer has that size.
        unsafe { self.zero(state, radix.state_bytes(pairs), None) };
        profile::call(&SITE, 2 * (pairs * (key.size() + size)) as u64);
        let arrays = [dense_keys, spare_keys[0], spare_keys[1], carried, spare_values, state];
        let numbers = [pairs, radix.tiles(pairs), (keeps_keys || is_gathered).into(), 0];
        launch(self, rounds, &[&arrays[..], &numbers.map(|it| it as u64)].concat());
        if let Some(permute) = permute {
            let units = (size / unit) as u64;
            launch(self, permute, &[dense_values, unsorted, carried, pairs as u64 * units, units]);
        }
        if !keeps_keys {
            copy(self, keys.0, keys.1, dense_at(dense_keys));
        }
        if let Some((array, to)) = values {
            copy(self, array, to, dense_at(dense_values));
        }
        Ok(())
    }
}
