//! Where the bytes of a transfer lie on one side.

use offload_kernels_gen::types::MAX_RANK;
use std::ops::Range;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Axis {
    pub extent: usize,
    /// In bytes.
    pub pitch: isize,
}

/// Contiguous runs, repeated along some axes. Laid end to end, with the first axis fastest, they
/// are the *packed* bytes, which are the same on both sides.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    /// From the side's pointer to the first run, in bytes.
    start: isize,
    pub run: usize,
    axes: [Axis; MAX_RANK],
    rank: usize,
}

/// Evenly spaced runs, or part of one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    /// Where it starts, from the start of the packed range that was asked for.
    pub packed: usize,
    /// Where it starts, from the side's pointer.
    pub offset: isize,
    pub width: usize,
    pub height: usize,
    pub pitch: isize,
}

impl Layout {
    /// Merges each axis into the run or the axis before it, if it continues that.
    pub(super) fn new(start: isize, run: usize, axes: impl Iterator<Item = Axis>) -> Self {
        let mut layout = Self { start, run, axes: Default::default(), rank: 0 };
        for axis in axes {
            match layout.axes[..layout.rank].last_mut() {
                None if axis.pitch == layout.run as isize => layout.run *= axis.extent,
                Some(last) if last.pitch.checked_mul(last.extent as isize) == Some(axis.pitch) => {
                    last.extent *= axis.extent;
                }
                _ => {
                    layout.axes[layout.rank] = axis;
                    layout.rank += 1;
                }
            }
        }
        layout
    }

    /// None if it is dense.
    pub(super) fn axes(&self) -> &[Axis] {
        &self.axes[..self.rank]
    }

    /// Visits, in order, the blocks that make up a range of the packed bytes.
    #[inline]
    pub(super) fn for_each_block(&self, range: Range<usize>, mut visit: impl FnMut(Block)) {
        let mut at = range.start;
        while at < range.end {
            let (row, within, left) = (at / self.run, at % self.run, range.end - at);
            let (mut offset, mut rest) = (self.start + within as isize, row);
            for axis in self.axes() {
                offset += (rest % axis.extent) as isize * axis.pitch;
                rest /= axis.extent;
            }
            let width = left.min(self.run - within);
            let (height, pitch) = match self.axes().first() {
                Some(first) if width == self.run => {
                    ((left / width).min(first.extent - row % first.extent), first.pitch)
                }
                _ => (1, width as isize),
            };
            visit(Block { packed: at - range.start, offset, width, height, pitch });
            at += width * height;
        }
    }

    /// Copies a range of the packed bytes out of host memory.
    ///
    /// Safety: `host` has this layout, and `packed` has room for the range.
    pub(super) unsafe fn pack(&self, range: Range<usize>, host: *const u8, packed: *mut u8) {
        // SAFETY: a block lies in the layout and in the range.
        self.for_each_block(range, |block| unsafe {
            let to = (packed.add(block.packed), block.width as isize);
            copy_rows(to, (host.offset(block.offset), block.pitch), &block);
        });
    }

    /// Copies a range of the packed bytes into host memory.
    ///
    /// Safety: as for `pack`, and `host` may be written.
    pub(super) unsafe fn scatter(&self, range: Range<usize>, host: *mut u8, packed: *const u8) {
        // SAFETY: a block lies in the layout and in the range.
        self.for_each_block(range, |block| unsafe {
            let from = (packed.add(block.packed), block.width as isize);
            copy_rows((host.offset(block.offset), block.pitch), from, &block);
        });
    }
}

/// Safety: each side, a pointer and a pitch, holds the block's rows, and the sides are disjoint.
unsafe fn copy_rows(to: (*mut u8, isize), from: (*const u8, isize), block: &Block) {
    #[inline(always)]
    unsafe fn copy(to: (*mut u8, isize), from: (*const u8, isize), width: usize, height: usize) {
        for row in 0..height as isize {
            // SAFETY: the caller promises it.
            unsafe {
                from.0.offset(row * from.1).copy_to_nonoverlapping(to.0.offset(row * to.1), width)
            }
        }
    }
    // SAFETY: the caller promises it.
    unsafe {
        // With a constant width a row is a load and a store, not a call of `memcpy`.
        match block.width {
            1 => copy(to, from, 1, block.height),
            2 => copy(to, from, 2, block.height),
            4 => copy(to, from, 4, block.height),
            8 => copy(to, from, 8, block.height),
            12 => copy(to, from, 12, block.height),
            16 => copy(to, from, 16, block.height),
            24 => copy(to, from, 24, block.height),
            32 => copy(to, from, 32, block.height),
            width => copy(to, from, width, block.height),
        }
    }
}
