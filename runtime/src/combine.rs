//! The operators of reductions on the host, for values that are known by their description.

use offload_kernels_gen::{
    ir::Reduce,
    types::{Scalar, Ty},
};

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

/// # Safety
///
/// `at` must hold a `scalar`.
unsafe fn read(scalar: Scalar, at: *const u8) -> i128 {
    // SAFETY: the caller's promise.
    scalar.read(unsafe { std::slice::from_raw_parts(at, scalar.size()) })
}

/// # Safety
///
/// `at` must have room for a `scalar`.
unsafe fn write(scalar: Scalar, at: *mut u8, bits: i128) {
    // SAFETY: the caller's promise.
    unsafe { at.copy_from(bits.to_le_bytes().as_ptr(), scalar.size()) }
}

/// Makes a share of a reduction start from what changes nothing. An idempotent one stays as it is.
///
/// # Safety
///
/// `share` must hold a `ty`.
pub(crate) unsafe fn restart(op: Reduce, ty: &Ty, share: *mut u8) {
    if op.is_idempotent() {
        return;
    }
    each_number(ty, 0, &mut |offset, number| {
        let mut parts = if op == Reduce::Product { [1.0, 0.0] } else { [-0.0f64; 2] }.into_iter();
        number.for_each_scalar(offset, &mut |offset, scalar| {
            let value = parts.next().unwrap_or_default();
            let bits = match scalar {
                Scalar::F32 => (value as f32).to_bits().into(),
                Scalar::F64 => value.to_bits().into(),
                _ => value as i128,
            };
            // SAFETY: the scalar lies within the value.
            unsafe { write(scalar, share.add(offset), bits) }
        });
    });
}

/// Two shares of a reduction of floats, as one.
#[inline]
pub(crate) fn joined<F: num_traits::Float>(op: Reduce, a: F, b: F) -> F {
    match op {
        Reduce::Min if b < a || a.is_nan() => b,
        Reduce::Max if b > a || a.is_nan() => b,
        Reduce::Sum => a + b,
        Reduce::Product => a * b,
        _ => a,
    }
}

/// # Safety
///
/// Both must hold `parts` floats: one, or the two of a complex number.
unsafe fn floats<F>(op: Reduce, parts: usize, into: *mut u8, from: *const u8)
where
    F: num_traits::Float,
{
    let (into, from) = (into.cast::<F>(), from.cast::<F>());
    // SAFETY: the caller's promise.
    unsafe {
        let [a, b] =
            [into.cast_const(), from].map(|value| move |part| value.add(part).read_unaligned());
        if op == Reduce::Product && parts == 2 {
            let product = [a(0) * b(0) - a(1) * b(1), a(0) * b(1) + a(1) * b(0)];
            return into.cast::<[F; 2]>().write_unaligned(product);
        }
        for part in 0..parts {
            into.add(part).write_unaligned(joined(op, a(part), b(part)));
        }
    }
}

/// Combines `from` into `into`. Integers wrap.
///
/// # Safety
///
/// Both must hold a `ty`.
pub(crate) unsafe fn combine(op: Reduce, ty: &Ty, into: *mut u8, from: *const u8) {
    // SAFETY: each number lies within both values.
    each_number(ty, 0, &mut |offset, number| unsafe {
        let (into, from) = (into.add(offset), from.add(offset));
        let (Ty::Scalar(scalar) | Ty::Complex(scalar)) = *number else { return };
        let parts = number.size() / scalar.size();
        match scalar {
            Scalar::F32 => floats::<f32>(op, parts, into, from),
            Scalar::F64 => floats::<f64>(op, parts, into, from),
            _ => {
                let (a, b) = (read(scalar, into), read(scalar, from));
                let combined = match op {
                    Reduce::Sum => a + b,
                    Reduce::Product => a.wrapping_mul(b),
                    Reduce::Min => a.min(b),
                    Reduce::Max => a.max(b),
                    Reduce::And => a & b,
                    Reduce::Or => a | b,
                    Reduce::Xor => a ^ b,
                };
                write(scalar, into, combined);
            }
        }
    });
}
