//! A launch under `OFFLOAD_CHECK`, after which the loop also runs as written.

use super::{LaunchRequest, Launched, Lists, Rest, field_of};
use crate::{
    capture::Leaf,
    check::Rerun,
    clauses::Appended,
    context::{Context, Device},
};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

impl LaunchRequest<'_> {
    /// # Safety
    ///
    /// As for [`launch`](super::launch).
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn checked(
        &self,
        lists: &mut Lists,
        appends: &mut [&mut dyn Appended],
    ) -> Launched {
        if self.context.driver.is_none() {
            let launched = self.on_host(lists);
            let has_claim = self.instance.program.arrays.iter().any(|array| array.independent);
            // A field would be left on the other device.
            let has_field = lists.leaves.0.iter().any(|leaf| field_of(leaf).is_some());
            if !has_claim || has_field || self.context.device == Device::Serial {
                return launched;
            }
            // A false claim can spoil a result on the host too.
            let context = Context::of(Device::Emulated);
            // SAFETY: the caller's promise.
            return unsafe { Self { context, requires: false, ..*self }.checked(lists, appends) };
        }
        let (instance, context, leaves) = (self.instance, self.context, &lists.leaves.0);
        let variable = |input| leaves[instance.leaf_of(input, leaves)].address();
        let loop_on_device = (instance.site, &instance.program);
        // SAFETY: the caller's promise.
        let mut rerun = unsafe { Rerun::begin(loop_on_device, leaves, variable, appends) };
        let mut request = Self { ..*self };
        if let Some(marks) = rerun.marks() {
            request.instance = instance.instrumented();
            lists.leaves.0.push(Leaf::Array(marks));
        }
        let launched = catch_unwind(AssertUnwindSafe(|| {
            // SAFETY: the caller's promise, and the marks are the check's own.
            let launched = unsafe { request.on_device(lists, appends) };
            context.finish(self.queue);
            launched
        }));
        if !launched.as_ref().is_ok_and(|it| !it.as_written()) {
            rerun.abandon();
            return launched.unwrap_or_else(|panic| resume_unwind(panic));
        }
        rerun.rewind(appends);
        Launched { timed: None, ..Launched::leaving(Rest::AsWritten, instance.site) }
    }
}
