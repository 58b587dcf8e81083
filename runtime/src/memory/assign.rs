//! Whole-array assignment on either side.

use super::{Borrower, DeviceArray, Memory};
use crate::{
    capture::{DeviceCopy, HostArray, copy_frozen, value_ty},
    driver::{Command, Function, Source},
    profile,
    queue::{Kernel, Launch, Touch},
    site::Site,
};
use offload_kernels_gen::{
    emit::assigning_kernel,
    types::{MAX_RANK, Ty},
};
use std::ptr;

const MAX_AXES: usize = MAX_RANK + 1;

/// The largest element that travels in the kernel's parameters.
const INLINE_BYTES: usize = 64;

const BLOCK: u32 = 256;

/// One axis of an assignment. Strides are in bytes.
#[derive(Clone, Copy)]
struct Axis {
    extent: usize,
    to: isize,
    from: isize,
}

/// The axes from the innermost, which is over contiguous bytes, with those that continue each other
/// joined.
fn axes(array: &HostArray, to: &[isize; MAX_RANK], from: &[isize; MAX_RANK]) -> Vec<Axis> {
    let size = array.element_size as isize;
    let mut axes = vec![Axis { extent: array.element_size, to: 1, from: 1 }];
    axes.extend((0..array.rank).filter(|&at| array.shape[at] > 1).map(|at| Axis {
        extent: array.shape[at],
        to: to[at] * size,
        from: from[at] * size,
    }));
    axes[1..].sort_by_key(|axis| axis.to.abs());
    axes.dedup_by(|outer, inner| {
        let extent = inner.extent as isize;
        let continues = outer.to == inner.to * extent && outer.from == inner.from * extent;
        if continues {
            inner.extent *= outer.extent;
        }
        continues
    });
    axes
}

/// The kernel of `fill` and `copy`, whose words are the prelude's `Assignment`.
pub(super) struct Assign {
    function: Function,
    most_blocks: u64,
}

impl Kernel for Assign {
    fn site(&self) -> &'static Site {
        &Site { file: "", line: 0, name: "fill and copy" }
    }

    fn capacity(&self) -> usize {
        1
    }

    fn commands(&self, words: &[u64], _count: usize, issue: &mut dyn FnMut(&Command)) {
        let blocks = words[3].div_ceil(BLOCK.into()).min(self.most_blocks) as u32;
        let (grid, block) = ([blocks, 1, 1], [BLOCK, 1, 1]);
        issue(&Command { function: self.function, grid, block, words });
    }
}

/// An `Assignment`, from the fields before its axes on.
fn words(head: [u64; 5], mut axes: Vec<Axis>, value: [u8; INLINE_BYTES]) -> Vec<u64> {
    let mut words = Vec::with_capacity(head.len() + 3 * MAX_AXES + INLINE_BYTES / 8);
    axes.resize(MAX_AXES, Axis { extent: 1, to: 0, from: 0 });
    words.extend(head);
    words.extend(axes.iter().map(|axis| axis.extent as u64));
    words.extend(axes.iter().map(|axis| axis.to as u64));
    words.extend(axes.iter().map(|axis| axis.from as u64));
    words.extend(value.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)));
    words
}

/// The `Assignment` over these axes in the largest unit that they allow.
fn strided_words(to: u64, from: u64, mut axes: Vec<Axis>, value: [u8; INLINE_BYTES]) -> Vec<u64> {
    let mut multiples = 8 | to | from | axes[0].extent as u64;
    axes[1..].iter().for_each(|axis| multiples |= (axis.to | axis.from) as u64);
    let unit = 1 << multiples.trailing_zeros();
    axes[0] = Axis { extent: axes[0].extent / unit as usize, to: unit, from: unit };
    if axes[0].extent == 1 && axes.len() > 1 {
        axes.remove(0);
    }
    let count = axes.iter().map(|axis| axis.extent as u64).product();
    words([to, from, unit as u64, count, axes.len() as u64], axes, value)
}

/// What is assigned.
pub(crate) enum Assigned<'a> {
    Array(&'a DeviceArray),
    Value([u8; INLINE_BYTES]),
}

impl Memory {
    fn assign_kernel(&mut self) -> &'static Assign {
        let driver = self.driver;
        self.assign.get_or_insert_with(|| {
            let name = "offload_assign";
            let source = Source {
                name,
                text: &assigning_kernel(name),
                parameters: &[0],
                fast_math: false,
                cooperative: false,
                starts_early: false,
                shared_bytes: 0,
            };
            let function = driver.compile(&source).unwrap_or_else(|log| {
                panic!("offload: the kernel for `fill` and `copy` does not compile:\n{log}")
            });
            let most_blocks = 32 * u64::from(driver.properties().multiprocessors.max(1));
            Box::leak(Box::new(Assign { function, most_blocks }))
        })
    }

    /// Queues an assignment between arrays with the shape and element of `like`, which is not empty.
    ///
    /// # Safety
    ///
    /// Both must be allocated, and must not overlap.
    pub(crate) unsafe fn assign(&mut self, like: &HostArray, to: &DeviceArray, assigned: Assigned) {
        let (from, value, read) = match assigned {
            Assigned::Array(from) => (*from, [0; INLINE_BYTES], from.touch(like, false)),
            Assigned::Value(value) => {
                (DeviceArray::unlisted(0, [0; MAX_RANK]), value, Touch::default())
            }
        };
        let axes = axes(like, &to.strides, &from.strides);
        let (size, bytes) = (like.element_size, (like.len() * like.element_size) as u64);
        // A value such as a struct of zeros repeats within itself.
        let period = 1 << size.trailing_zeros().min(4);
        let repeats = || (0..size).all(|at| value[at] == value[at % period]);
        let words = match axes[..] {
            [_, Axis { to: stride, .. }]
                if from.ptr == 0 && stride == size as isize && repeats() =>
            {
                let phase = (to.ptr % 16) as usize;
                let pattern = std::array::from_fn(|at| value[(at + 16 - phase) % period]);
                let run = Axis { extent: bytes as usize, to: 0, from: 0 };
                words([to.ptr, 0, 16, bytes.div_ceil(16), 0], vec![run], pattern)
            }
            _ => strided_words(to.ptr, from.ptr, axes, value),
        };
        let (kernel, touches) = (self.assign_kernel(), [to.touch(like, true), read]);
        profile::call(kernel.site(), bytes * if from.ptr == 0 { 1 } else { 2 });
        let (words, touches) = (&words[..], &touches[..]);
        let launch = Launch { kernel, words, touches, hold: false, queue: None, may_fault: false };
        // SAFETY: the words are an `Assignment` that stays within the two arrays.
        unsafe { self.queue.submit(launch) };
    }
}

/// # Safety
///
/// Both must be live over `axes`, must not overlap, and `to` must be the caller's to write.
unsafe fn assign_on_host(axes: &[Axis], to: *mut u8, from: *const u8) {
    // SAFETY: every offset is within the axes.
    unsafe {
        match *axes {
            [] => {}
            [run] => ptr::copy_nonoverlapping(from, to, run.extent),
            [run, outer] if outer.from == 0 && outer.to == run.extent as isize => {
                ptr::copy_nonoverlapping(from, to, run.extent);
                let (mut done, all) = (run.extent, run.extent * outer.extent);
                // What is filled so far is the source, while it is small enough to stay in cache.
                let mut piece = done;
                while done < all {
                    ptr::copy_nonoverlapping(to, to.add(done), piece.min(all - done));
                    done += piece;
                    piece = if done <= 1 << 14 { done } else { piece };
                }
            }
            [ref inner @ .., outer] => {
                for at in 0..outer.extent as isize {
                    assign_on_host(inner, to.offset(at * outer.to), from.offset(at * outer.from));
                }
            }
        }
    }
}

/// Copies a value without its padding, which is not initialised.
///
/// # Safety
///
/// `from` must point to a value of `ty`.
pub(crate) unsafe fn copy_fields(ty: &Ty, to: &mut [u8], from: *const u8) {
    let parts: Vec<(Ty, usize)> = match ty {
        Ty::Scalar(scalar) => {
            // SAFETY: a scalar has no padding.
            let bytes = unsafe { std::slice::from_raw_parts(from, scalar.size()) };
            return to[..bytes.len()].copy_from_slice(bytes);
        }
        Ty::Array(element, len) => {
            (0..*len).map(|at| (Ty::clone(element), at * element.size())).collect()
        }
        Ty::Enum(of) => {
            if of.tagged().next().is_some() {
                // SAFETY: the tag lies within the value.
                unsafe {
                    copy_fields(
                        &Ty::Scalar(of.tag),
                        &mut to[of.tag_offset..],
                        from.add(of.tag_offset),
                    )
                };
            }
            let variant = of.variant_of(to).map(|at| &of.variants[at]).into_iter();
            variant
                .flat_map(|it| it.fields.iter().map(|(_, ty)| ty.clone()).zip(it.offsets.clone()))
                .collect()
        }
        _ => ty.fields().into_iter().map(|(_, ty, at)| (ty, at)).collect(),
    };
    for (part, at) in parts {
        // SAFETY: the value has this part at this offset.
        unsafe { copy_fields(&part, &mut to[at..], from.add(at)) }
    }
}

/// The bytes of a value, with zeros for its padding.
pub(crate) fn bytes_of<T: DeviceCopy>(value: &T) -> Vec<u8> {
    let mut bytes = vec![0; size_of::<T>()];
    // SAFETY: it is a value of that type.
    unsafe { copy_fields(&value_ty::<T>(), &mut bytes, ptr::from_ref(value).cast()) };
    bytes
}

/// # Safety
///
/// The array must be the caller's to write, and `value` must point to an element outside it.
pub(crate) unsafe fn fill_on_host(array: &HostArray, value: *const u8) {
    if array.len() * array.element_size > 0 {
        // SAFETY: the caller's promise.
        unsafe { assign_on_host(&axes(array, &array.strides, &[0; MAX_RANK]), array.base, value) }
    }
}

impl Memory {
    /// Queues the assignment of `value` to every element of `to`, which is a copy of `array`.
    ///
    /// # Safety
    ///
    /// `to` must be allocated, and `value` must be the bytes of an element.
    pub(crate) unsafe fn fill(
        &mut self,
        array: &HostArray,
        to: &DeviceArray,
        value: &[u8],
        site: &Site,
    ) {
        if array.len() * array.element_size == 0 {
            return;
        }
        if value.len() <= INLINE_BYTES {
            let mut inline = [0; INLINE_BYTES];
            inline[..value.len()].copy_from_slice(value);
            // SAFETY: the caller's promise.
            return unsafe { self.assign(array, to, Assigned::Value(inline)) };
        }
        let buffer = self.allocate(value.len(), "the value of fill(..)");
        // SAFETY: the buffer holds one element, which strides of zero repeat.
        unsafe {
            self.upload_bytes(buffer.ptr, value, site, None);
            self.assign(
                array,
                to,
                Assigned::Array(&DeviceArray::unlisted(buffer.ptr, [0; MAX_RANK])),
            );
        }
        self.release(buffer);
    }

    /// Fills a copy in place of an upload. Zeros need no kernel.
    ///
    /// # Safety
    ///
    /// As for `fill`.
    pub(super) unsafe fn fill_unseen(
        &mut self,
        array: &HostArray,
        to: &DeviceArray,
        value: &[u8],
        borrower: &Borrower,
    ) {
        let Touch { start, end, .. } = to.touch(array, true);
        let bytes = (end - start) as usize;
        // SAFETY: the caller's promise, and a copy without gaps is all of its touch.
        unsafe {
            if value.iter().all(|&byte| byte == 0) && bytes == array.len() * array.element_size {
                self.zero(start, bytes, borrower.queue);
            } else {
                self.fill(array, to, value, borrower.site);
            }
        }
    }
}

/// # Safety
///
/// The arrays must be live, alike and apart, and the first must be the caller's to write.
pub(crate) unsafe fn copy_on_host(to: &HostArray, from: &HostArray) {
    // SAFETY: the caller's promise.
    unsafe { assign_on_host(&axes(to, &to.strides, &from.strides), to.base, from.base) }
}

/// The bytes of the element whose subscripts are all zero.
///
/// # Safety
///
/// The array must be live and have one.
pub(crate) unsafe fn first_element(array: &HostArray) -> Vec<u8> {
    let mut bytes = vec![0; array.element_size];
    // SAFETY: the caller's promise.
    unsafe { copy_frozen(array.base, bytes.as_mut_ptr(), bytes.len()) };
    bytes
}
