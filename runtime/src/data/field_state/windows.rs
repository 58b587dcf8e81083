//! Slices of a field. A slice has no status of its own: its field is fresh, or moves, as a whole.

use super::FieldState;
use crate::{
    capture::HostArray,
    memory::{Access, DeviceArray, Memory},
};
use offload_kernels_gen::types::MAX_RANK;
use std::sync::Arc;

impl FieldState {
    /// The state of a part of it, which is given as a member is to [`Self::split`].
    pub(crate) fn window(
        &self,
        array: HostArray,
        strides: [isize; MAX_RANK],
        distance: isize,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            whole: Some(self.owner().shared()),
            ..self.part(this, (array, strides, distance))
        })
    }

    pub(crate) fn is_window(&self) -> bool {
        self.whole.is_some()
    }

    /// The state that has its status.
    #[inline]
    pub(super) fn owner(&self) -> &Self {
        self.whole.as_deref().unwrap_or(self)
    }

    /// [`Self::on_device`] for a slice, around which the other elements must survive a store.
    #[cold]
    pub(super) fn window_on_device(
        &self,
        memory: &mut Memory,
        access: Access,
        queue: Option<i64>,
    ) -> DeviceArray {
        let access = if access == Access::Write { Access::ReadWrite } else { access };
        let DeviceArray { version, .. } = self.owner().on_device(memory, access, queue);
        DeviceArray { version, ..self.copy_on(memory.index) }
    }
}
