//! Brings the arrays of a launch to its device, and notes what the kernel has changed there.

use super::{
    LaunchRequest,
    arguments::{Arguments, Bound, Source},
    field_of,
    proof::Footprint,
};
use crate::{
    capture::{HostArray, Leaf},
    data::{self, Holders, MAX_PLAIN_BYTES},
    memory::{Access, Borrower, DeviceArray, Holder, Leaving, Presence},
    profile,
};
use offload_kernels_gen::program::{ArrayId, Input, InputKind};
use std::{cell::Cell, slice};

/// The elements from `start` up to `end` of a slice.
fn part(slice: &HostArray, (start, end): (i64, i64)) -> HostArray {
    let mut part = *slice;
    part.base = slice.base.wrapping_add(start as usize * slice.element_size);
    part.shape[0] = (end - start) as usize;
    part
}

/// The copy of the whole slice that `copy` would be part of, from element `start` on.
fn shifted(copy: DeviceArray, start: i64, slice: &HostArray) -> DeviceArray {
    DeviceArray { ptr: copy.ptr.wrapping_add_signed(-start * slice.element_size as i64), ..copy }
}

/// Visits each leaf that is no table, with its input.
fn each_leaf<'l>(
    inputs: &[Input],
    leaves: &mut slice::Iter<'l, Leaf>,
    visit: &mut impl FnMut(&InputKind, &'l Leaf),
) {
    for input in inputs {
        match (&input.kind, leaves.next()) {
            (InputKind::Table { entry, .. }, Some(&Leaf::Table(len))) => {
                (0..len).for_each(|_| each_leaf(entry, leaves, visit));
            }
            (kind, leaf) => leaf.into_iter().for_each(|leaf| visit(kind, leaf)),
        }
    }
}

impl LaunchRequest<'_> {
    /// Runs `work` for one of its arrays. One that nothing follows is held by the launch itself.
    fn borrowing<T>(
        &self,
        (array, leaf): (ArrayId, &Leaf),
        has_transients: &Cell<bool>,
        work: impl FnOnce(&Borrower) -> T,
    ) -> T {
        let name = &self.instance.program.arrays[array].name;
        let holders = &|whole: &HostArray| {
            // A column lasts for this launch alone.
            let is_column = self.instance.program.columns.iter().any(|it| it.array == array);
            let holders = if is_column {
                Vec::new()
            } else {
                self.call.options.holders.of(name, leaf, Some(whole))
            };
            has_transients.set(has_transients.get() || holders.is_empty());
            if holders.is_empty() { vec![Holder::transient(self)] } else { holders }
        };
        work(&Borrower { name, site: self.instance.site, queue: self.queue, holders })
    }
}

impl Arguments<'_> {
    /// Gives a copy on the device to each array whose elements the kernel reaches. If it `is_sparing`,
    /// only those that regions name keep one, and the others are copied for this launch.
    pub(super) fn make_resident(&mut self, is_sparing: bool) {
        let (request, leaves) = (self.request, &self.lists.leaves.0);
        let (program, site) = (&request.instance.program, request.instance.site);
        let Some(memory) = &mut self.state.memory else { return };
        let mut arrays = Vec::new();
        each_leaf(&program.inputs, &mut leaves.iter(), &mut |kind, leaf| {
            let bytes = match (kind, leaf) {
                (&InputKind::Value(bytes), _) => bytes,
                (&InputKind::Whole(array), Leaf::Value(_)) => program.arrays[array].element.size(),
                (&InputKind::Array { array, .. } | &InputKind::Whole(array), _) => {
                    let host =
                        leaf.array().filter(|it| it.field.is_null() && program.arrays[array].read);
                    return arrays.extend(host.map(|host| (array, leaf, host)));
                }
                (InputKind::Table { .. }, _) => return,
            };
            // What is passed as a value is read, and perhaps written, in host memory.
            if bytes > MAX_PLAIN_BYTES || matches!(leaf, Leaf::Fixed(_)) {
                let access =
                    if may_write(request, kind) { Access::ReadWrite } else { Access::Read };
                // SAFETY: it is no `Write`.
                unsafe {
                    memory.acquire_on_host(
                        &HostArray::of_slice(leaf.address(), bytes),
                        access,
                        site,
                    )
                };
                if access != Access::Read {
                    data::forget_blank(&HostArray::of_slice(leaf.address(), bytes));
                }
            }
        });
        if is_sparing {
            let kept = memory.choose(|it| memory.is_only_kept(it).then_some(Leaving::Evicted));
            memory.send_home(&kept, site);
        }
        // Those that are here already come first, so that making room for the others spares them.
        let missing: Vec<_> =
            arrays.iter().filter(|(.., host)| memory.find(host).is_none()).collect();
        for &&(array, leaf, host) in missing.iter().filter(|_| !is_sparing) {
            // SAFETY: the capture is live, these are its holders, and other devices have let go of it.
            _ = request.borrowing((array, leaf), &self.has_transients, |it| unsafe {
                data::adopt(memory, host, it)
            });
        }
        // An array that is copied for the launch must share no byte with a resident that it uses.
        self.uses_residents = missing.is_empty()
            || arrays
                .iter()
                .all(|(.., host)| memory.find(host).is_some() || !memory.overlaps(host));
        if !self.uses_residents {
            arrays.iter().for_each(|(.., host)| memory.evict(host, site));
        }
    }

    /// Readies the part of an array that the loop reaches. Without a footprint, that is all of it.
    pub(super) fn provide(
        &mut self,
        bound: &mut Bound,
        footprint: Option<&Footprint>,
    ) -> Result<(), String> {
        let (request, host) = (self.request, self.host(bound.leaf, bound.array));
        let (site, array) = (request.instance.site, &request.instance.program.arrays[bound.array]);
        let leaf = &self.lists.leaves.0[bound.leaf];
        let overwritten = footprint.is_some_and(|footprint| footprint.overwritten);
        if let Some(field) = field_of(leaf) {
            let access = match array.written {
                true if overwritten => Access::Write,
                true => Access::ReadWrite,
                false => Access::Read,
            };
            if let Some(memory) = &mut self.state.memory {
                bound.copy = field.on_device(memory, access, request.queue);
            }
            return Ok(());
        }
        // Of a slice, only the part that the loop reaches need be present, or be copied.
        let narrowed = footprint.filter(|_| array.extents.len() == 1 && host.strides[0] == 1);
        let Some(reached) = narrowed.map_or(Some((0, host.shape[0] as i64)), Footprint::hull)
        else {
            return Ok(());
        };
        let used = narrowed.map_or(host, |_| part(&host, reached));
        if bound.is_unverified && self.state.present().find(&used) != Presence::Present {
            return Err(self.state.present().refusal(&host, &array.name, site));
        }
        let Some(memory) = &mut self.state.memory else { return Ok(()) };
        let is_read = !overwritten && !narrowed.is_some_and(|footprint| footprint.is_solid);
        let written = match narrowed {
            Some(footprint) => footprint.written.map(|written| (part(&host, written), written.0)),
            None => array.written.then_some((host, 0)),
        };
        if bound.source == Source::Resident {
            if is_read {
                // SAFETY: the capture is live, and these are its holders.
                request.borrowing((bound.array, leaf), &self.has_transients, |it| unsafe {
                    memory.acquire(&used, &bound.copy, Access::Read, it)
                });
                bound.copy.version = memory.find(&host).map_or(0, |copy| copy.version);
                self.used.push((bound.leaf, bound.array, used, Access::Read));
            }
            self.used
                .extend(written.map(|(part, _)| (bound.leaf, bound.array, part, Access::Write)));
            return Ok(());
        }
        let (buffer, copy) = memory.try_allocate_for(&used, &array.name)?;
        self.lists.temporaries.push(buffer);
        if is_read {
            // SAFETY: the capture is live, and the copy has its shape.
            unsafe { memory.upload(&copy, &used, site, request.queue) };
            profile::implicit_copy(site, &array.name, (used.len() * used.element_size) as u64);
        }
        bound.copy = shifted(copy, reached.0, &host);
        self.returning
            .extend(written.map(|(part, start)| (part, shifted(bound.copy, -start, &host))));
        Ok(())
    }

    /// Notes what the kernel writes, and brings back what cannot stay. It says whether it has.
    ///
    /// # Safety
    ///
    /// The launch must be queued, and the caller must hold the right to write what it writes.
    pub(super) unsafe fn note_results(&mut self, may_fault: bool) -> bool {
        let (request, memory) = (self.request, self.state.memory());
        for &(leaf, array, ref part, _) in self.used.iter().filter(|it| it.3 == Access::Write) {
            let Some(bound) = self.lists.bound.binary_search_by_key(&leaf, |bound| bound.leaf).ok()
            else {
                continue;
            };
            // SAFETY: the caller's promise.
            request.borrowing(
                (array, &self.lists.leaves.0[leaf]),
                &self.has_transients,
                |it| unsafe {
                    memory.acquire(part, &self.lists.bound[bound].copy, Access::Write, it)
                },
            );
        }
        if may_fault && self.lists.bound.iter().any(|bound| bound.source != Source::Field) {
            Holders::expect_fault();
        }
        self.returning.iter().for_each(|(host, _)| data::forget_blank(host));
        // SAFETY: the caller's promise, and these are the launch's own copies.
        unsafe { memory.download(&self.returning, request.instance.site, request.queue) };
        self.release_transients() || !self.returning.is_empty()
    }

    /// Evicts the residents that only this launch holds, and says whether there were any.
    #[inline]
    pub(super) fn release_transients(&mut self) -> bool {
        let has_any = self.has_transients.take();
        if has_any {
            let (own, memory) = (Holder::transient(self.request), self.state.memory());
            let chosen = memory.choose(|it| it.holders.contains(&own).then_some(Leaving::Evicted));
            memory.send_home(&chosen, self.request.instance.site);
        }
        has_any
    }
}

/// Whether the launch may change a capture that it takes as a value.
fn may_write(request: &LaunchRequest, kind: &InputKind) -> bool {
    let program = &request.instance.program;
    match *kind {
        InputKind::Whole(array) => program.arrays[array].written,
        _ => program.reductions.iter().any(|reduction| {
            reduction.input.is_some_and(|input| std::ptr::eq(&program.inputs[input].kind, kind))
        }),
    }
}
