//! The operators of reductions on the host, for values that are known by their description.

use num_traits::Float;
use offload_kernels_gen::{
    ir::Reduce,
    types::{Scalar, Ty},
};
use std::mem::MaybeUninit;

/// The terms of a batch, if each has at most so many bytes. Larger ones come one at a time.
pub(crate) const BATCH: usize = 256;

/// Calls `visit` with the offset and type of each number in `ty`. A complex number counts as one.
pub(crate) fn each_number(ty: &Ty, offset: usize, visit: &mut impl FnMut(usize, &Ty)) {
    match ty {
        Ty::Scalar(_) | Ty::Complex(_) => visit(offset, ty),
        Ty::Array(element, len) => {
            let size = element.size();
            (0..*len).for_each(|at| each_number(element, offset + at * size, visit));
        }
        _ => ty.fields().iter().for_each(|(_, ty, at)| each_number(ty, offset + at, visit)),
    }
}

/// Scalars of one type that follow each other in a value.
struct Run {
    offset: usize,
    scalar: Scalar,
    len: usize,
    /// Whether each two of them are a complex number.
    is_complex: bool,
}

/// One operator on values of one type, number by number. Integers wrap, and nothing need be aligned.
pub(crate) struct Combiner {
    op: Reduce,
    runs: Vec<Run>,
}

/// Calls `$then` with a constant `$op` for each operator that floats have, so that its loops vectorise.
macro_rules! with_operator {
    ($op:expr, $then:expr) => {
        match $op {
            Reduce::Sum => $then(|a: F, b: F| a + b),
            Reduce::Product => $then(|a: F, b: F| a * b),
            Reduce::Min => $then(|a: F, b: F| if b < a || a.is_nan() { b } else { a }),
            Reduce::Compared(rule) => $then(|a: F, b: F| if rule.takes(a, b) { b } else { a }),
            _ => $then(|a: F, b: F| if b > a || a.is_nan() { b } else { a }),
        }
    };
}

/// # Safety
///
/// Both must hold the floats of `run`.
unsafe fn floats<F: Float>(op: Reduce, run: &Run, into: *mut F, from: *const F) {
    unsafe fn each<V>(len: usize, into: *mut V, from: *const V, op: impl Fn(V, V) -> V) {
        // SAFETY: the caller's promise.
        (0..len).for_each(|at| unsafe {
            into.add(at)
                .write_unaligned(op(into.add(at).read_unaligned(), from.add(at).read_unaligned()))
        });
    }
    // As in a kernel, a factor of one leaves even an infinite number as it is.
    let times = |a: [F; 2], b: [F; 2]| match [F::one(), F::zero()] {
        one if b == one => a,
        one if a == one => b,
        _ => [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]],
    };
    // SAFETY: the caller's promise.
    unsafe {
        match op {
            Reduce::Product if run.is_complex => each(run.len / 2, into.cast(), from.cast(), times),
            _ => with_operator!(op, |op| each(run.len, into, from, op)),
        }
    }
}

/// Combines `count` floats that lie `stride` bytes apart in pairs, into the first.
///
/// # Safety
///
/// They must be there, and `count` must be a power of two from 2 up to a batch.
#[inline(always)]
unsafe fn pairs<F: Float>(first: *mut F, stride: usize, count: usize, op: impl Fn(F, F) -> F) {
    let mut room = [MaybeUninit::<F>::uninit(); BATCH];
    let (mut level, mut len) = (room.as_mut_ptr().cast::<F>(), count / 2);
    // SAFETY: the caller's promise. Each level follows the one below it, and all are fewer than a batch.
    unsafe {
        let term = |at: usize| first.byte_add(at * stride).read_unaligned();
        let two = |at: usize| op(term(2 * at), term(2 * at + 1));
        let four = |at: usize| op(two(2 * at), two(2 * at + 1));
        // Three levels at once stay in registers.
        if count >= 8 {
            len = count / 8;
            (0..len).for_each(|at| level.add(at).write(op(four(2 * at), four(2 * at + 1))));
        } else {
            (0..len).for_each(|at| level.add(at).write(two(at)));
        }
        while len > 1 {
            let above = level.add(len);
            (0..len / 2)
                .for_each(|at| above.add(at).write(op(*level.add(2 * at), *level.add(2 * at + 1))));
            (level, len) = (above, len / 2);
        }
        first.write_unaligned(*level);
    }
}

/// # Safety
///
/// As for [`pairs`].
unsafe fn float_pairs<F: Float>(op: Reduce, first: *mut F, stride: usize, count: usize) {
    // SAFETY: the caller's promise. With constants, the usual case is unrolled and vectorised.
    unsafe {
        match (stride, count) == (size_of::<F>(), BATCH) {
            true => with_operator!(op, |op| pairs(first, size_of::<F>(), BATCH, op)),
            false => with_operator!(op, |op| pairs(first, stride, count, op)),
        }
    }
}

impl Combiner {
    pub(crate) fn new(op: Reduce, ty: &Ty) -> Self {
        let mut runs: Vec<Run> = Vec::new();
        each_number(ty, 0, &mut |offset, number| {
            let (Ty::Scalar(scalar) | Ty::Complex(scalar)) = *number else { return };
            let (len, is_complex) =
                (number.size() / scalar.size(), matches!(number, Ty::Complex(_)));
            match runs.last_mut() {
                Some(last)
                    if (last.scalar, last.is_complex, last.offset + last.len * scalar.size())
                        == (scalar, is_complex, offset) =>
                {
                    last.len += len
                }
                _ => runs.push(Run { offset, scalar, len, is_complex }),
            }
        });
        Self { op, runs }
    }

    /// Whether its result depends on how the terms are grouped.
    pub(crate) fn is_ordered(&self) -> bool {
        matches!(self.op, Reduce::Sum | Reduce::Product)
            && self.runs.iter().any(|run| run.scalar.is_float())
    }

    /// Makes a share start from what changes nothing. That of an idempotent reduction stays as it is.
    ///
    /// # Safety
    ///
    /// `share` must hold a value.
    pub(crate) unsafe fn restart(&self, share: *mut u8) {
        for run in self.runs.iter().filter(|_| !self.op.is_idempotent()) {
            for at in 0..run.len {
                let value = if self.op == Reduce::Product {
                    f64::from(!run.is_complex || at % 2 == 0)
                } else {
                    -0.0
                };
                let bits = match run.scalar {
                    Scalar::F32 => (value as f32).to_bits().into(),
                    Scalar::F64 => value.to_bits(),
                    _ => value as u64,
                };
                let size = run.scalar.size();
                // SAFETY: the scalar lies within the value.
                unsafe {
                    share.add(run.offset + at * size).copy_from(bits.to_le_bytes().as_ptr(), size)
                }
            }
        }
    }

    /// # Safety
    ///
    /// Both must hold a value.
    unsafe fn combine_run(&self, run: &Run, into: *mut u8, from: *const u8) {
        let (op, size) = (self.op, run.scalar.size());
        // SAFETY: the run lies within both values.
        unsafe {
            let (into, from) = (into.add(run.offset), from.add(run.offset));
            let integer = |at: usize| {
                let [a, b] = [into.cast_const(), from]
                    .map(|it| run.scalar.read(std::slice::from_raw_parts(it.add(at * size), size)));
                let combined = match op {
                    Reduce::Sum => a + b,
                    Reduce::Product => a.wrapping_mul(b),
                    Reduce::Min => a.min(b),
                    Reduce::Max => a.max(b),
                    Reduce::And => a & b,
                    Reduce::Or => a | b,
                    Reduce::Xor => a ^ b,
                    Reduce::Compared(_) => unreachable!("only floats tie with different bits"),
                };
                into.add(at * size).copy_from(combined.to_le_bytes().as_ptr(), size)
            };
            match run.scalar {
                Scalar::F32 => floats::<f32>(op, run, into.cast(), from.cast()),
                Scalar::F64 => floats::<f64>(op, run, into.cast(), from.cast()),
                _ => (0..run.len).for_each(integer),
            }
        }
    }

    /// Combines `from` into `into`.
    ///
    /// # Safety
    ///
    /// Both must hold a value.
    pub(crate) unsafe fn combine(&self, into: *mut u8, from: *const u8) {
        // SAFETY: the caller's promise.
        self.runs.iter().for_each(|run| unsafe { self.combine_run(run, into, from) });
    }

    /// Combines `count` values of `size` bytes in pairs of neighbours, those again, and so on, into the first.
    ///
    /// # Safety
    ///
    /// They must follow each other from `first` on, and `count` must be a power of two up to a batch.
    pub(crate) unsafe fn combine_pairs(&self, first: *mut u8, size: usize, count: usize) {
        for run in self.runs.iter().filter(|_| count > 1) {
            let is_real = !(run.is_complex && self.op == Reduce::Product);
            // SAFETY: the caller's promise.
            unsafe {
                let numbers = (0..run.len).map(|at| first.add(run.offset + at * run.scalar.size()));
                match run.scalar {
                    Scalar::F32 if is_real => {
                        numbers.for_each(|it| float_pairs::<f32>(self.op, it.cast(), size, count))
                    }
                    Scalar::F64 if is_real => {
                        numbers.for_each(|it| float_pairs::<f64>(self.op, it.cast(), size, count))
                    }
                    _ => {
                        for apart in (0..count.ilog2()).map(|height| size << height) {
                            let lefts =
                                (0..count * size).step_by(2 * apart).map(|at| first.add(at));
                            lefts.for_each(|left| self.combine_run(run, left, left.add(apart)));
                        }
                    }
                }
            }
        }
    }
}
