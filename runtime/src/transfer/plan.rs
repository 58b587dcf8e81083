//! How an array travels, chosen once from its shape and strides.

use super::layout::{Axis, Layout};
use crate::{
    capture::HostArray,
    driver::{DevicePtr, Rows},
};
use offload_kernels_gen::types::MAX_RANK;
use std::{cmp::Reverse, ops::Range};

/// A copy engine moves narrower rows more slowly than the host's threads pack them.
const NARROWEST_ROW: usize = 512;
/// The call costs more than the bytes in a smaller copy.
const SMALLEST_COPY: usize = 64 << 10;

/// How the device can reach the host's side, where that is pinned. Other memory is always packed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Method {
    /// In one plain copy.
    Dense,
    /// In a pitched copy for each position of the outer axes.
    Pitched,
    /// Not well: the host packs and scatters it.
    Packed,
}

/// The layout of an array on both sides. It holds no pointer, and covers the elements alone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TransferPlan {
    pub(super) host: Layout,
    pub(super) device: Layout,
    pub(super) method: Method,
    bytes: usize,
    device_strides: [isize; MAX_RANK],
    device_origin: usize,
}

/// The axes along which `array` has more than one element, fastest first by `strides`.
fn moving_axes(array: &HostArray, strides: &[isize; MAX_RANK]) -> ([usize; MAX_RANK], usize) {
    let (mut axes, mut count) = ([0; MAX_RANK], 0);
    for axis in (0..array.rank).filter(|&axis| array.shape[axis] > 1 && strides[axis] != 0) {
        axes[count] = axis;
        count += 1;
    }
    axes[..count].sort_unstable_by_key(|&axis| (strides[axis].unsigned_abs(), Reverse(axis)));
    (axes, count)
}

impl TransferPlan {
    /// The plan for a whole array. The device's copy is dense, with the host's order and direction
    /// of axes, and holds a broadcast element once.
    pub(crate) fn new(array: &HostArray) -> Self {
        let (axes, count) = moving_axes(array, &array.strides);
        let (mut strides, mut next, mut origin) = (array.strides, 1, 0);
        for &axis in axes[..count].iter().filter(|_| array.len() > 0) {
            strides[axis] = strides[axis].signum() * next as isize;
            if strides[axis] < 0 {
                origin += (array.shape[axis] - 1) * next * array.element_size;
            }
            next *= array.shape[axis];
        }
        Self::with_origin(array, strides, origin)
    }

    /// The plan for part of an array that is on the device already, with these strides there. Its
    /// device pointer is that of the part's first element.
    pub(crate) fn between(array: &HostArray, device_strides: [isize; MAX_RANK]) -> Self {
        Self::with_origin(array, device_strides, 0)
    }

    fn with_origin(array: &HostArray, device_strides: [isize; MAX_RANK], origin: usize) -> Self {
        let (mut axes, count) = moving_axes(array, &device_strides);
        let size = if array.len() == 0 { 0 } else { array.element_size };
        let axes = &mut axes[..if size == 0 { 0 } else { count }];
        // The packed bytes run towards higher addresses on the device.
        let side = |axes: &[usize], strides: &[isize; MAX_RANK], origin: usize| {
            let step = |axis: usize| strides[axis] * size as isize;
            let backwards = axes.iter().filter(|&&axis| device_strides[axis] < 0);
            let start: isize = backwards.map(|&a| (array.shape[a] - 1) as isize * step(a)).sum();
            let axes = axes.iter().map(|&axis| Axis {
                extent: array.shape[axis],
                pitch: step(axis) * device_strides[axis].signum(),
            });
            Layout::new(origin as isize + start, size, axes)
        };
        let mut device = side(axes, &device_strides, origin);
        // Each pitched copy covers the first axis after the run, so make that a long one.
        if matches!(device.axes(), [first, _, ..] if first.extent * device.run < SMALLEST_COPY) {
            let in_run = |&axis: &usize| device_strides[axis].unsigned_abs() * size < device.run;
            let after_run = axes.iter().take_while(|axis| in_run(axis)).count();
            let outer = &mut axes[after_run..];
            let longest = (0..outer.len()).max_by_key(|&at| array.shape[outer[at]]).unwrap_or(0);
            if array.shape[outer[longest]] > device.axes()[0].extent {
                outer[..=longest].rotate_right(1);
                device = side(axes, &device_strides, origin);
            }
        }
        let host = side(axes, &array.strides, 0);
        let method = match (host.axes(), device.axes()) {
            ([], []) => Method::Dense,
            ([first, outer @ ..], [])
                if (NARROWEST_ROW as isize..=first.pitch).contains(&(host.run as isize))
                    && (outer.is_empty() || host.run * first.extent >= SMALLEST_COPY) =>
            {
                Method::Pitched
            }
            _ => Method::Packed,
        };
        let bytes = axes.iter().fold(size, |bytes, &axis| bytes * array.shape[axis]);
        Self { host, device, method, bytes, device_strides, device_origin: origin }
    }

    /// How many bytes a transfer moves; of a whole array, also the size of the device's copy.
    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// In elements.
    #[inline]
    pub(crate) fn device_strides(&self) -> [isize; MAX_RANK] {
        self.device_strides
    }

    /// Where the element whose subscripts are all zero lies in the device's buffer, in bytes.
    #[inline]
    pub(crate) fn device_origin(&self) -> usize {
        self.device_origin
    }

    /// Visits the copies between the device and a buffer that holds a range of the packed bytes,
    /// each with its offset in that buffer.
    pub(super) fn for_each_staged_copy(
        &self,
        range: Range<usize>,
        device: DevicePtr,
        mut visit: impl FnMut(usize, DevicePtr, Rows),
    ) {
        self.device.for_each_block(range, |block| {
            let (width, height, device_pitch) = (block.width, block.height, block.pitch as usize);
            let rows = Rows { width, height, host_pitch: width, device_pitch };
            visit(block.packed, device.wrapping_add_signed(block.offset as i64), rows);
        });
    }

    /// Visits the copies of a dense or pitched plan, each with its offset from the host's pointer.
    pub(super) fn for_each_direct_copy(
        &self,
        device: DevicePtr,
        mut visit: impl FnMut(isize, DevicePtr, Rows),
    ) {
        debug_assert_ne!(self.method, Method::Packed);
        self.for_each_staged_copy(0..self.bytes, device, |_, first, _| {
            self.host.for_each_block(0..self.bytes, |block| {
                let (width, height, host_pitch) = (block.width, block.height, block.pitch as usize);
                let rows = Rows { width, height, host_pitch, device_pitch: width };
                visit(block.offset, first + block.packed as u64, rows);
            });
        });
    }
}
