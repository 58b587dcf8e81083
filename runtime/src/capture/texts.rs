//! String literals, which a routine can give as its error.
//!
//! A kernel only hands one on. It holds the literal's distance from a static, as the address differs
//! from run to run and would make each run compile the kernel again.

use super::{Capture, Collector, Described};
use offload_kernels_gen::{
    ir::Fact,
    types::{Shape, Ty},
};
use std::{ptr, slice};

static ORIGIN: u8 = 0;

impl Described for str {
    fn ty() -> Ty {
        Ty::text()
    }
}

/// The fact about a literal.
pub fn text(literal: &'static str) -> Fact {
    let offset = literal.as_ptr().expose_provenance().wrapping_sub((&raw const ORIGIN).addr());
    Fact::Constant(Ty::text(), [offset, literal.len()].map(usize::to_le_bytes).concat())
}

/// Stores the literal that a kernel has left at `result` in a variable. Where it left none, that is empty.
///
/// # Safety
///
/// `result` must hold zeros or what [`text`] has described, and `variable` have room for a `&str`.
pub(crate) unsafe fn take_text(variable: *mut u8, result: *const u8) {
    // SAFETY: the caller's promise, so these are the bytes of a literal, or none.
    unsafe {
        let [offset, len] = result.cast::<[usize; 2]>().read_unaligned();
        let first = ptr::with_exposed_provenance((&raw const ORIGIN).addr().wrapping_add(offset));
        variable.cast::<&str>().write(str::from_utf8_unchecked(slice::from_raw_parts(first, len)));
    }
}

/// Stands in for the variable in which a kernel leaves one for the host.
#[repr(transparent)]
pub struct LeftText(&'static str);

/// A `&str`.
pub trait Text {}

impl Text for &str {}

// SAFETY: it has that type's size. It is zeros at a launch, and `take_text` stores the result.
unsafe impl Capture for LeftText {
    const VALUE: bool = true;

    fn shape() -> Shape {
        Shape::Value(Ty::text())
    }

    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the caller's promise.
        unsafe { leaves.value(this) }
    }
}
