//! What the host waits for after a launch: reductions, scans, appends and implicit copies.

use super::Request;
use crate::{
    capture::Leaf, clauses::Appended, combine::combine, context::State, driver::DevicePtr,
    transfer::Pinned,
};
use offload_kernels_gen::{
    program::{Program, Reduction},
    types::{Layout, Scalar, Ty},
};
use rayon::slice::ParallelSliceMut;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Due {
    /// Where the kernel leaves the results of reductions.
    pub inbox: Option<Pinned>,
    /// One for each append.
    pub records: Vec<Records>,
}

/// The pushes to one vector, each behind its position in the serial order.
pub(super) struct Records {
    pub size: usize,
    value_offset: usize,
    pub first: DevicePtr,
    pub counter: DevicePtr,
    bytes: Vec<u8>,
}

impl Records {
    pub(super) fn of(element: &Ty) -> Self {
        let layout = Layout::of_c([&Ty::Scalar(Scalar::U64), element]);
        // In C++ even an empty value has a byte.
        let size = layout.size.max(16);
        Self { size, value_offset: layout.offsets[1], first: 0, counter: 0, bytes: Vec::new() }
    }

    pub(super) fn download(&mut self, state: &mut State, request: &Request) {
        let (mut count, site) = ([0; 8], request.instance.site);
        // SAFETY: the launch's temporaries hold the counter, and as many records as it says.
        unsafe {
            state.download_bytes(&mut count, self.counter, site, request.queue);
            self.bytes = vec![0; u64::from_le_bytes(count) as usize * self.size];
            state.download_bytes(&mut self.bytes, self.first, site, request.queue);
        }
    }

    fn in_order(&self) -> Vec<*const u8> {
        let position = |record: &[u8]| Scalar::U64.read(record) as u64;
        let mut values: Vec<_> = self.bytes.chunks(self.size).map(position).zip(0..).collect();
        values.par_sort_unstable();
        values
            .into_iter()
            .map(|(_, at): (_, usize)| self.bytes[at * self.size + self.value_offset..].as_ptr())
            .collect()
    }
}

/// The bytes of the inbox that take the result of each reduction.
pub(super) fn inbox_places(program: &Program) -> impl Iterator<Item = Range<usize>> {
    program.reductions.iter().scan(0usize, |end, reduction| {
        let start = end.next_multiple_of(reduction.ty.align());
        *end = start + reduction.ty.size();
        Some(start..*end)
    })
}

impl State {
    pub(super) fn inbox(&mut self, bytes: usize) -> Pinned {
        let idle = self.launches.inboxes.pop().filter(|inbox| inbox.len() >= bytes);
        idle.unwrap_or_else(|| Pinned::new(self.remote().driver, bytes.max(4096)))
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
            true => variable.copy_from(result, reduction.ty.size()),
            false => combine(reduction.op, &reduction.ty, variable, result),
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
        request: &Request,
        leaves: &[Leaf],
        appends: &mut [&mut dyn Appended],
    ) {
        let (context, instance) = (request.context, request.instance);
        if let Some(inbox) = self.inbox {
            context.finish(request.queue);
            let program = &instance.program;
            for (reduction, place) in program.reductions.iter().zip(inbox_places(program)) {
                let Some(input) = reduction.input else { continue };
                let variable = leaves[instance.leaf_of(input, leaves)].address().cast_mut();
                // SAFETY: the kernel has left the result there, and the caller promises the rest.
                unsafe { take(reduction, variable, inbox.as_ptr().add(place.start)) };
            }
            context.lock().launches.inboxes.push(inbox);
        }
        context.raise();
        for (records, vector) in self.records.iter().zip(appends) {
            // SAFETY: each record holds a value that the kernel pushed.
            unsafe { vector.__offload_extend(&records.in_order()) };
        }
    }
}
