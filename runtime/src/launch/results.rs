//! What the host waits for after a launch: reductions, scans, appends and implicit copies.

use super::{LaunchRequest, Launches, pushes::Pushes};
use crate::{
    capture::{Leaf, take_text},
    clauses::Appended,
    combine::Combiner,
    driver::Driver,
    transfer::Pinned,
};
use offload_kernels_gen::{
    program::{Program, Reduction},
    types::Ty,
};
use std::{ops::Range, sync::atomic::AtomicU32};

#[derive(Default)]
pub(super) struct Due {
    /// Where the kernel leaves the results of reductions.
    pub inbox: Option<Pinned>,
    /// Whether it then sets the flag at the start of that.
    pub signals: bool,
    /// One for each append.
    pub pushes: Vec<Pushes>,
}

/// The bytes of the inbox that take the result of each reduction, after the flag.
pub(super) fn inbox_places(program: &Program) -> impl Iterator<Item = Range<usize>> {
    program.reductions.iter().scan(size_of::<AtomicU32>(), |end, reduction| {
        let start = end.next_multiple_of(reduction.ty.align());
        *end = start + reduction.ty.size();
        Some(start..*end)
    })
}

impl Launches {
    pub(super) fn inbox(&mut self, driver: &'static dyn Driver, bytes: usize) -> Pinned {
        let idle = self.inboxes.pop().filter(|inbox| inbox.len() >= bytes);
        let inbox = idle.unwrap_or_else(|| Pinned::new(driver, bytes.max(4096)));
        // SAFETY: it is aligned and large enough, and no kernel has it.
        unsafe { inbox.as_ptr().cast::<u32>().write(0) };
        inbox
    }
}

/// Brings a reduction's result into its variable.
///
/// # Safety
///
/// Both must hold its type.
unsafe fn take(reduction: &Reduction, variable: *mut u8, result: *const u8) {
    // SAFETY: the caller's promise.
    unsafe {
        match reduction.scan || reduction.op.is_idempotent() {
            true if reduction.ty == Ty::text() => take_text(variable, result),
            true => variable.copy_from(result, reduction.ty.size()),
            false => Combiner::new(reduction.op, &reduction.ty).combine(variable, result),
        }
    }
}

impl Due {
    /// Waits for the launch, and panics if it did. No device may be locked.
    ///
    /// # Safety
    ///
    /// The leaves must be the launch's, and the caller must hold the right to write its results.
    pub(super) unsafe fn deliver(
        self,
        request: &LaunchRequest,
        leaves: &[Leaf],
        appends: &mut [&mut dyn Appended],
    ) {
        let (context, instance) = (request.context, request.instance);
        if let Some(inbox) = self.inbox {
            // SAFETY: the flag is initialised, and only the kernel writes it meanwhile.
            let flag = unsafe { AtomicU32::from_ptr(inbox.as_ptr().cast()) };
            context.wait_at(self.signals.then_some(flag), request.queue);
            let program = &instance.program;
            if let Some(place) = program.exit_order.and_then(|at| inbox_places(program).nth(at)) {
                // SAFETY: the kernel has left a `usize` there.
                let exit = unsafe { inbox.as_ptr().add(place.start).cast::<u64>().read() };
                context.drop_fault_after(instance.reporter, exit);
            }
            context.raise();
            for (reduction, place) in program.reductions.iter().zip(inbox_places(program)) {
                let Some(input) = reduction.input else { continue };
                let variable = leaves[instance.leaf_of(input, leaves)].address().cast_mut();
                // SAFETY: the kernel has left the result there, and the caller promises the rest.
                unsafe { take(reduction, variable, inbox.as_ptr().add(place.start)) };
            }
            Launches::of(&mut context.lock()).0.inboxes.push(inbox);
        }
        context.raise();
        for (pushes, vector) in self.pushes.iter().zip(appends) {
            // SAFETY: they are the launch's, in the order of its clauses.
            unsafe { pushes.deliver(*vector) };
        }
    }
}
