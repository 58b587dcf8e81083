//! What regions, updates, `fill`, `copy` and `host_data` mean for a field.

use super::{Access, FieldState};
use crate::{
    capture::HostArray,
    context::Context,
    memory::{DeviceArray, Motion, Request},
};

/// Readies the field that owns `array` for `request`. It gives the copy that the caller is to work
/// on, or `None` for the host's, which is all that an update or a region needs. No device is locked.
pub(crate) fn route_field(
    context: &'static Context,
    array: &HostArray,
    request: Request,
) -> Option<(&'static Context, DeviceArray)> {
    // SAFETY: the array was collected from a field that the caller still borrows.
    let field = unsafe { &*array.field };
    let remote = context.driver.is_some();
    match request {
        Request::Enter(Motion::Copy | Motion::CopyIn) | Request::UpdateDevice if remote => {
            field.lend(context, Access::Read, None);
        }
        Request::Enter(_) | Request::UpdateDevice => {}
        Request::Read if remote && field.is_ready_on(context) => {
            return Some((context, field.lend(context, Access::Read, None)));
        }
        Request::Read | Request::UpdateHost => field.on_host(false),
        Request::Overwrite if remote => {
            return Some((context, field.lend(context, Access::Write, None)));
        }
        Request::Overwrite => field.overwrite_host(),
        Request::Lend if remote => {
            let access = if array.writable { Access::ReadWrite } else { Access::Read };
            return Some((context, field.lend(context, access, None)));
        }
        Request::Lend => field.on_host(array.writable),
    }
    None
}

impl FieldState {
    /// Readies a device's copy for work that is queued after its lock is released. No device may be
    /// locked.
    pub(super) fn lend(
        &self,
        context: &Context,
        access: Access,
        queue: Option<i64>,
    ) -> DeviceArray {
        if access != Access::Write || !(self.array.element_ty)().zero_is_valid() {
            self.approach(context);
        }
        let mut state = context.lock();
        let copy = self.on_device(&mut state, access, queue);
        if access != Access::Read {
            self.set_busy(true);
        }
        copy
    }
}
