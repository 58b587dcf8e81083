//! An array's values as the host has them at one moment.

use super::values::Element;
use crate::capture::HostArray;
use offload_kernels_gen::types::Ty;

/// An array, with the plain bytes that the host held when this was made.
pub(super) struct Snapshot {
    pub name: String,
    pub array: HostArray,
    pub element: Element,
    pub bytes: Vec<u8>,
}

impl Snapshot {
    /// # Safety
    ///
    /// The array must be live and of `ty`, and nothing may write it meanwhile.
    pub(super) unsafe fn new(name: String, array: HostArray, ty: Ty) -> Self {
        let element = Element::of(ty);
        // SAFETY: the caller's promise.
        Self { name, array, bytes: unsafe { element.load(&array) }, element }
    }

    /// The name of the part at a plain byte.
    pub(super) fn name_at(&self, byte: usize) -> String {
        format!("`{}{}`", self.name, self.element.subscripts(&self.array, byte))
    }
}
