//! The two versions in which a body is compiled: one that makes every check, and one that makes none.
//!
//! Checks mostly keep a loop from vectorising, so only the second is compiled for wider vectors than
//! the program's target has. A processor that lacks them runs the first.

use super::Part;

/// Calls the body at an address.
pub(super) type Version<I, R> = unsafe fn(*const (), Part<I>) -> R;

/// Whether this processor can run [`proved`].
pub(crate) fn has_wide_vectors() -> bool {
    cfg_select! {
        target_arch = "x86_64" => {
            is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("fma")
                && is_x86_feature_detected!("bmi2")
        }
        _ => true,
    }
}

/// # Safety
///
/// `body` must point to a live `F`.
pub(super) unsafe fn checking<I, R, F: Fn(Part<I>) -> R>(body: *const (), part: Part<I>) -> R {
    // SAFETY: the caller's promise.
    unsafe { (*body.cast::<F>())(Part { checked: true, in_lanes: false, ..part }) }
}

/// Rust fuses no multiplication and addition by itself: `fma` only makes `mul_add` one instruction.
///
/// # Safety
///
/// `body` must point to a live `F` that can fail no check, and [`has_wide_vectors`] must hold.
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,bmi2"))]
pub(super) unsafe fn proved<I, R, F: Fn(Part<I>) -> R>(body: *const (), part: Part<I>) -> R {
    // SAFETY: the caller's promise.
    unsafe { (*body.cast::<F>())(Part { checked: false, ..part }) }
}
