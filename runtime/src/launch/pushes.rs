//! Brings what a kernel has pushed to a vector into the serial order.

use super::LaunchRequest;
use crate::{clauses::Appended, driver::DevicePtr, memory::Memory};
use offload_kernels_gen::types::{Layout, Scalar, Ty};

/// With more positions than this for each push, sorting costs less than marking them.
const MAX_MARKED: u64 = 1024;

/// The pushes to one vector, each behind its position in the serial order.
pub(super) struct Records {
    pub size: usize,
    value_offset: usize,
    value_size: usize,
    pub first: DevicePtr,
    pub counter: DevicePtr,
    bytes: Vec<u8>,
}

/// Calls `place` with the number of each of some distinct positions, and with how many are lower.
fn rank(
    positions: impl ExactSizeIterator<Item = u64> + Clone,
    mut place: impl FnMut(usize, usize),
) {
    let (count, last) = (positions.len(), positions.clone().max().unwrap_or(0));
    if last / MAX_MARKED >= count as u64 {
        let mut sorted: Vec<_> = positions.zip(0..).collect();
        sorted.sort_unstable();
        return sorted.into_iter().enumerate().for_each(|(rank, (_, at))| place(at, rank));
    }
    // For each 64 positions: those that are taken, and how many are before them.
    let mut words = vec![(0u64, 0); last as usize / 64 + 1];
    positions.clone().for_each(|it| words[it as usize / 64].0 |= 1 << (it % 64));
    let mut total = 0;
    for (taken, before) in &mut words {
        (*before, total) = (total, total + taken.count_ones() as usize);
    }
    assert_eq!(total, count, "no two pushes have one position");
    for (at, position) in positions.enumerate() {
        let (taken, before) = words[position as usize / 64];
        place(at, before + (taken & !(u64::MAX << (position % 64))).count_ones() as usize);
    }
}

impl Records {
    pub(super) fn of(element: &Ty) -> Self {
        let layout = Layout::of_c([&Ty::Scalar(Scalar::U64), element]);
        // In C++ even an empty value has a byte.
        let (size, value_offset) = (layout.size.max(16), layout.offsets[1]);
        Self {
            size,
            value_offset,
            value_size: element.size(),
            first: 0,
            counter: 0,
            bytes: Vec::new(),
        }
    }

    pub(super) fn download(&mut self, memory: &mut Memory, request: &LaunchRequest) {
        let (mut count, site) = ([0; 8], request.instance.site);
        // SAFETY: the launch's temporaries hold the counter, and as many records as it says.
        unsafe {
            memory.download_bytes(&mut count, self.counter, site, request.queue);
            self.bytes = vec![0; u64::from_le_bytes(count) as usize * self.size];
            memory.download_bytes(&mut self.bytes, self.first, site, request.queue);
        }
    }

    /// # Safety
    ///
    /// It must be the vector that the kernel pushed to.
    pub(super) unsafe fn deliver(&self, vector: &mut dyn Appended) {
        let positions = self.bytes.chunks_exact(self.size).map(|record| {
            u64::from_le_bytes(*record.first_chunk().expect("a record starts with its position"))
        });
        let write = |room: *mut u8| {
            rank(positions.clone(), |at, rank| {
                let value = &self.bytes[at * self.size + self.value_offset..][..self.value_size];
                // SAFETY: there is room for an element of each rank.
                unsafe {
                    room.add(rank * value.len())
                        .copy_from_nonoverlapping(value.as_ptr(), value.len())
                }
            })
        };
        // SAFETY: each record holds a value that the kernel pushed, and has a rank of its own.
        unsafe { vector.__offload_extend(positions.len(), &write) }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn ranks_sort_dense_and_sparse_positions() {
        let mut random = fastrand::Rng::with_seed(1);
        for (count, apart) in [(0, 1), (1, 1), (500, 1), (500, 63), (500, 1 << 40)] {
            let mut positions: Vec<u64> = (0..count).map(|at| at * apart).collect();
            random.shuffle(&mut positions);
            let mut sorted = vec![u64::MAX; positions.len()];
            super::rank(positions.iter().copied(), |at, rank| sorted[rank] = positions[at]);
            assert!(sorted.into_iter().eq((0..count).map(|at| at * apart)), "{apart} apart");
        }
    }
}
