//! What regions, updates, `fill`, `copy` and `host_data` mean for a field.

use super::FieldState;
use crate::{
    capture::HostArray,
    context::Context,
    memory::{Access, DeviceArray},
};

/// What is about to be done with a field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FieldRequest {
    /// A clause or `update_device` asks for it on the device.
    Upload,
    /// It is the source of `copy`.
    Read,
    /// It is the target of `fill` or `copy`.
    Overwrite,
    /// It is lent by `host_data`.
    Lend,
}

/// Readies a field for `request`. It gives the copy on `context` that the caller is to work on, or
/// `None` for the host's. No device is locked.
pub(crate) fn route_field(
    context: &Context,
    (field, array): (&FieldState, &HostArray),
    request: FieldRequest,
) -> Option<DeviceArray> {
    let access = match request {
        FieldRequest::Overwrite => Access::Write,
        FieldRequest::Lend if array.writable => Access::ReadWrite,
        _ => Access::Read,
    };
    if context.driver.is_some() && (request != FieldRequest::Read || field.is_ready_on(context)) {
        return Some(field.lend(context, access, None));
    }
    match access {
        _ if request == FieldRequest::Upload => {}
        Access::Write => field.overwrite_host(),
        _ => field.on_host(access == Access::ReadWrite),
    }
    None
}

impl FieldState {
    /// Readies a device's copy for work that is queued after its lock is released. No device may be
    /// locked.
    pub(crate) fn lend(
        &self,
        context: &Context,
        access: Access,
        queue: Option<i64>,
    ) -> DeviceArray {
        if access != Access::Write || self.is_window() || !(self.array.element_ty)().zero_is_valid()
        {
            self.approach(context);
        }
        let mut state = context.lock();
        let copy = self.on_device(state.memory(), access, queue);
        if access != Access::Read {
            self.set_busy(true);
        }
        copy
    }
}
