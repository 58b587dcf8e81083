//! The bytes that a strided array covers: whether two arrays share any, and where one lies in another.

use crate::capture::HostArray;
use offload_kernels_gen::types::MAX_RANK;
use std::cmp::Reverse;

/// An array's own axes, and one over the bytes of an element.
const MAX_AXES: usize = MAX_RANK + 1;

/// The byte offsets from element zero at which an array with these strides starts and ends, or
/// `None` if it has no bytes.
#[inline]
pub(super) fn reach(array: &HostArray, strides: &[isize; MAX_RANK]) -> Option<(isize, isize)> {
    if array.rank == 1 && strides[0] == 1 {
        let bytes = array.shape[0] * array.element_size;
        return (bytes != 0).then_some((0, bytes as isize));
    }
    let (mut low, mut high) = (0, 1);
    for (&extent, &stride) in array.shape.iter().zip(strides).take(array.rank) {
        let far = extent.checked_sub(1)? as isize * stride;
        low += far.min(0);
        high += far.max(0);
    }
    let size = array.element_size as isize;
    (size != 0).then_some((low * size, high * size))
}

/// The addresses at which an array starts and ends, or `None` if it has no bytes.
#[inline]
pub(crate) fn span(array: &HostArray) -> Option<(usize, usize)> {
    let (low, high) = reach(array, &array.strides)?;
    let base = array.base.addr();
    Some((base.wrapping_add_signed(low), base.wrapping_add_signed(high)))
}

/// Whether an array's elements leave no gaps between them.
#[inline]
pub(crate) fn is_dense(array: &HostArray) -> bool {
    array.rank == 1 && array.strides[0] == 1
        || Layout::new(array, &array.strides).is_none_or(|layout| layout.is_dense())
}

/// Whether two descriptions are of the same elements under the same subscripts.
#[inline]
pub(super) fn is_same_array(a: &HostArray, b: &HostArray) -> bool {
    a.base == b.base && a.element == b.element && a.shape == b.shape && a.strides == b.strides
}

#[derive(Clone, Copy, Debug, Default)]
struct Axis {
    extent: usize,
    /// In bytes, and above zero.
    host: usize,
    /// In bytes.
    device: isize,
}

/// The bytes of an array that is not empty, and where each lies in a copy.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub low: usize,
    pub high: usize,
    /// Where the byte at `low` lies in the copy, from element zero.
    pub device_low: isize,
    /// From the shortest stride, with those that continue each other joined.
    axes: [Axis; MAX_AXES],
    rank: usize,
}

impl Layout {
    pub(super) fn new(array: &HostArray, device_strides: &[isize; MAX_RANK]) -> Option<Self> {
        let (low, high) = span(array)?;
        let size = array.element_size;
        let mut axes = [Axis { extent: size, host: 1, device: 1 }; MAX_AXES];
        let (mut count, mut device_low) = (1, 0);
        for at in (0..array.rank).filter(|&at| array.shape[at] > 1 && array.strides[at] != 0) {
            let (extent, stride) = (array.shape[at], array.strides[at]);
            let device = device_strides[at] * size as isize;
            if stride < 0 {
                device_low += (extent - 1) as isize * device;
            }
            let host = stride.unsigned_abs() * size;
            axes[count] = Axis { extent, host, device: device * stride.signum() };
            count += 1;
        }
        axes[1..count].sort_unstable_by_key(|axis| axis.host);
        let mut rank = 1;
        for at in 1..count {
            let (inner, outer) = (axes[rank - 1], axes[at]);
            if outer.host == inner.host * inner.extent
                && outer.device == inner.device * inner.extent as isize
            {
                axes[rank - 1].extent *= outer.extent;
            } else {
                axes[rank] = outer;
                rank += 1;
            }
        }
        Some(Self { low, high, device_low, axes, rank })
    }

    fn axes(&self) -> &[Axis] {
        &self.axes[..self.rank]
    }

    /// Whether it has no gaps, and its copy is the same bytes in the same order.
    pub(super) fn is_dense(&self) -> bool {
        self.rank == 1
    }

    /// The subscripts of the byte at `address`. They are out of range if it lies in a gap.
    fn subscripts(&self, address: usize) -> [isize; MAX_AXES] {
        let (mut rest, mut subscripts) = (address - self.low, [0; MAX_AXES]);
        for (at, axis) in self.axes().iter().enumerate().rev() {
            subscripts[at] = (rest / axis.host) as isize;
            rest %= axis.host;
        }
        subscripts
    }

    /// Where `part` lies in the copy: the offset of its element zero from that of the whole, and
    /// its strides. It must lie between `low` and `high`. `None` if some of it lies in a gap.
    ///
    /// A step along an axis of the part is taken as a fixed step in the subscripts of the whole.
    /// If the subscripts stay in range at every corner, they do everywhere.
    pub(super) fn locate(&self, part: &HostArray) -> Option<(isize, [isize; MAX_RANK])> {
        let size = part.element_size as isize;
        let first = self.subscripts(part.base.addr());
        let (mut least, mut most) = (first, first);
        most[0] += size - 1;
        let mut strides = [0; MAX_RANK];
        for at in (0..part.rank).filter(|&at| part.shape[at] > 1) {
            let next =
                self.subscripts(part.base.addr().wrapping_add_signed(part.strides[at] * size));
            let mut stride = 0;
            for (k, axis) in self.axes().iter().enumerate() {
                let step = next[k] - first[k];
                let far = step.checked_mul(part.shape[at] as isize - 1)?;
                least[k] += far.min(0);
                most[k] += far.max(0);
                stride += step * axis.device;
            }
            strides[at] = (stride % size == 0).then_some(stride / size)?;
        }
        // An axis that is never stepped along may have any stride. A slice's is expected to be 1.
        for at in (0..part.rank).filter(|&at| part.shape[at] == 1) {
            strides[at] = part.strides[at];
        }
        let mut offset = self.device_low;
        for (k, axis) in self.axes().iter().enumerate() {
            if least[k] < 0 || most[k] >= axis.extent as isize {
                return None;
            }
            offset += first[k] * axis.device;
        }
        Some((offset, strides))
    }

    /// Whether the two share a byte.
    ///
    /// Counting up from `self.low` and down from the last byte of `other`, they do if steps along
    /// their axes can add up to the distance between those.
    pub(super) fn meets(&self, other: &Self) -> bool {
        if self.low >= other.high || other.low >= self.high {
            return false;
        }
        let slack = self.axes[0].extent + other.axes[0].extent - 2;
        let outer = self.axes()[1..].iter().chain(&other.axes()[1..]);
        let mut steps: Vec<_> = outer.map(|axis| (axis.host, axis.extent - 1)).collect();
        steps.sort_unstable_by_key(|&(stride, _)| Reverse(stride));
        steps.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            if is_same {
                kept.1 += next.1;
            }
            is_same
        });
        can_reach(&steps, other.high - 1 - self.low, slack)
    }
}

/// Whether taking each `(stride, most)` up to `most` times can come within `slack` below `distance`.
fn can_reach(steps: &[(usize, usize)], distance: usize, slack: usize) -> bool {
    let Some((&(stride, most), rest)) = steps.split_first() else { return distance <= slack };
    if distance % steps.iter().fold(0, |divisor, step| gcd(divisor, step.0)) > slack {
        return false;
    }
    let beyond = slack + rest.iter().map(|(stride, most)| stride * most).sum::<usize>();
    let fewest = distance.saturating_sub(beyond).div_ceil(stride);
    (fewest..=most.min(distance / stride))
        .any(|taken| can_reach(rest, distance - taken * stride, slack))
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
