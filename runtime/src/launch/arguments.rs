//! From the leaves of the captures to the words of a launch, with each array where the kernel needs it.

use super::{
    LaunchRequest, Lists,
    proof::{Footprint, Proof},
};
use crate::{
    capture::{HostArray, Leaf, copy_frozen},
    context::State,
    field::Access,
    memory::{DeviceArray, Presence, absent_message},
    profile,
    transfer::TransferPlan,
};
use offload_kernels_gen::program::{ArrayId, Input, InputKind};
use std::mem;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Present,
    Absent,
    Partial,
    Field,
    /// It has a copy for this launch alone.
    Copied,
}

/// An array whose elements the kernel reaches.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub leaf: usize,
    pub array: ArrayId,
    /// The word of its address, unless it is in a table.
    pub word: Option<usize>,
    pub source: Source,
    pub copy: DeviceArray,
}

/// A launch while its device is locked. Dropping it releases what it allocated.
pub(super) struct Arguments<'a> {
    pub request: &'a LaunchRequest<'a>,
    pub state: &'a mut State,
    pub lists: &'a mut Lists,
    /// The copies that go back to the host after the kernel.
    pub returning: Vec<(HostArray, DeviceArray)>,
    /// The most elements that an array in a table spans.
    pub span: u64,
    next_leaf: usize,
}

impl Drop for Arguments<'_> {
    #[inline]
    fn drop(&mut self) {
        while let Some(buffer) = self.lists.temporaries.pop() {
            self.state.release(buffer);
        }
    }
}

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

impl<'a> Arguments<'a> {
    #[inline]
    pub(super) fn new(
        request: &'a LaunchRequest<'a>,
        state: &'a mut State,
        lists: &'a mut Lists,
    ) -> Self {
        lists.bound.clear();
        lists.touches.clear();
        Self { request, state, lists, returning: Vec::new(), span: 0, next_leaf: 0 }
    }

    fn is_remote(&self) -> bool {
        self.request.context.driver.is_some()
    }

    /// Fills in the words of the program, apart from the addresses that `settle` gives.
    #[inline]
    pub(super) fn gather(&mut self) -> Result<(), String> {
        let (program, mut words) =
            (&self.request.instance.program, mem::take(&mut self.lists.words));
        words.clear();
        words.resize(program.words, 0);
        self.state.make_room_for_descriptors();
        let gathered = self.inputs(&program.inputs, &mut words, true);
        self.lists.words = words;
        gathered
    }

    #[inline(always)]
    fn inputs(&mut self, inputs: &[Input], words: &mut [u64], outer: bool) -> Result<(), String> {
        for input in inputs {
            let leaf = self.next_leaf;
            self.next_leaf += 1;
            match (&input.kind, input.word) {
                (InputKind::Value(_), None) => {}
                (&InputKind::Value(bytes), Some(word)) => {
                    let (from, to) = (self.lists.leaves.0[leaf].address(), &mut words[word..]);
                    // SAFETY: the leaf is a live value of this size, and its words follow each other.
                    unsafe { copy_frozen(from, to.as_mut_ptr().cast(), bytes) };
                }
                (&InputKind::Array { array, rank, strided, host_strides }, word) => {
                    let copy = self.bind(leaf, array, word.filter(|_| outer))?;
                    if let (Some(word), Leaf::Array(host)) = (word, &self.lists.leaves.0[leaf]) {
                        words[word] = copy.ptr;
                        for axis in 0..rank {
                            words[word + 1 + axis] = host.shape[axis] as u64;
                            if strided {
                                words[word + 1 + rank + axis] = copy.strides[axis] as u64;
                            }
                            if host_strides {
                                words[word + 1 + 2 * rank + axis] = host.strides[axis] as u64;
                            }
                        }
                    }
                }
                (&InputKind::Whole(array), word) => {
                    let copy = self.bind_whole(leaf, array, word)?;
                    word.into_iter().for_each(|word| words[word] = copy.ptr);
                }
                (InputKind::Table { array, entry }, word) => {
                    let table = self.table(leaf, *array, entry)?;
                    word.into_iter().for_each(|word| words[word..word + 2].copy_from_slice(&table));
                }
            }
        }
        Ok(())
    }

    /// The address and the number of a table's descriptors.
    #[inline(never)]
    fn table(&mut self, leaf: usize, array: ArrayId, entry: &[Input]) -> Result<[u64; 2], String> {
        let Leaf::Table(len) = self.lists.leaves.0[leaf] else { unreachable!("it is a table") };
        let (request, table) = (self.request, &self.request.instance.program.arrays[array]);
        let each = table.element.size() / 8;
        let mut words = vec![0; len * each];
        for at in 0..len {
            self.inputs(entry, &mut words[at * each..][..each], false)?;
        }
        if !table.read || !self.is_remote() || words.is_empty() {
            return Ok([0, len as u64]);
        }
        let touch =
            self.state.descriptors(words, &table.name, request.instance.site, request.queue);
        self.lists.touches.push(touch);
        Ok([touch.start, len as u64])
    }

    #[inline(never)]
    fn bind_whole(
        &mut self,
        leaf: usize,
        array: ArrayId,
        word: Option<usize>,
    ) -> Result<DeviceArray, String> {
        let Leaf::Value(value) = self.lists.leaves.0[leaf] else {
            let (copy, host) = (self.bind(leaf, array, word)?, *self.host(leaf));
            if (0..host.rank)
                .any(|axis| host.shape[axis] > 1 && copy.strides[axis] != host.strides[axis])
            {
                let (instance, help) = (self.request.instance, "reduce into an array of its own");
                let (site, name) = (instance.site, &instance.program.arrays[array].name);
                return Err(format!(
                    "offload: {site}: `{name}` is part of an array that lies in another order on the device; {help}"
                ));
            }
            return Ok(copy);
        };
        // A value is never present: each launch sees the host's.
        let described = &self.request.instance.program.arrays[array];
        let host = HostArray::of_slice(value, described.element.size());
        let copy = DeviceArray::unlisted(0, host.strides);
        self.lists.leaves.0[leaf] = Leaf::Fixed(host);
        self.lists.bound.extend(described.read.then_some(Bound {
            leaf,
            array,
            word,
            source: Source::Absent,
            copy,
        }));
        Ok(copy)
    }

    /// Finds an array. Its strides are then known; its address too if it is present or in a table.
    #[inline(always)]
    fn bind(
        &mut self,
        leaf: usize,
        array: ArrayId,
        word: Option<usize>,
    ) -> Result<DeviceArray, String> {
        let (Leaf::Array(host) | Leaf::Fixed(host)) = &self.lists.leaves.0[leaf] else {
            unreachable!("it is an array")
        };
        let (source, copy) = match host.field.is_null().then(|| self.state.find(host)) {
            Some(Presence::Present(copy)) => (Source::Present, copy),
            found => self.elsewhere(leaf, array, found)?,
        };
        if !self.request.instance.program.arrays[array].read {
            return Ok(copy);
        }
        let mut bound = Bound { leaf, array, word, source, copy };
        if word.is_none() {
            self.bind_entry(&mut bound)?;
        }
        self.lists.bound.push(bound);
        Ok(bound.copy)
    }

    fn host(&self, leaf: usize) -> &HostArray {
        self.lists.leaves.0[leaf].array().expect("it is an array")
    }

    fn is_required(&self, array: ArrayId) -> bool {
        let program = &self.request.instance.program;
        let array = &program.arrays[array];
        self.request.requires
            && (array.required || program.default_present && array.read && array.is_array())
    }

    /// Where an array that is not in the present table will be, and with which strides.
    #[inline(never)]
    fn elsewhere(
        &self,
        leaf: usize,
        array: ArrayId,
        found: Option<Presence>,
    ) -> Result<(Source, DeviceArray), String> {
        let (host, instance) = (self.host(leaf), self.request.instance);
        let source = match found {
            None => Source::Field,
            Some(Presence::Partial) => Source::Partial,
            _ if self.is_required(array) => {
                return Err(absent_message(&instance.program.arrays[array].name, instance.site));
            }
            _ => Source::Absent,
        };
        let strides = match self.lists.leaves.0[leaf].field() {
            _ if !self.is_remote() => host.strides,
            Some(field) => field.device_strides(),
            None => TransferPlan::new(host).device_strides(),
        };
        Ok((source, DeviceArray::unlisted(0, strides)))
    }

    /// Readies an array of a table, all of which may be used.
    fn bind_entry(&mut self, bound: &mut Bound) -> Result<(), String> {
        if bound.source != Source::Present {
            self.provide(bound, None)?;
        }
        let (host, array) =
            (self.host(bound.leaf), &self.request.instance.program.arrays[bound.array]);
        let touch = bound.copy.touch(host, array.written);
        self.span = self.span.max(touch.end.wrapping_sub(touch.start));
        self.lists.touches.push(touch);
        Ok(())
    }

    /// Gives an address to each array that has none yet, now that the footprint is known.
    #[inline]
    pub(super) fn settle(&mut self, proof: &Proof) -> Result<(), String> {
        for at in 0..self.lists.bound.len() {
            if let Bound { word: Some(word), source, array, .. } = self.lists.bound[at]
                && source != Source::Present
            {
                let mut bound = self.lists.bound[at];
                self.provide(&mut bound, Some(&proof.footprints[array]))?;
                (self.lists.words[word], self.lists.bound[at]) = (bound.copy.ptr, bound);
            }
        }
        Ok(())
    }

    fn provide(&mut self, bound: &mut Bound, footprint: Option<&Footprint>) -> Result<(), String> {
        let (request, host) = (self.request, *self.host(bound.leaf));
        let (site, array) = (request.instance.site, &request.instance.program.arrays[bound.array]);
        let overwritten = footprint.is_some_and(|footprint| footprint.overwritten);
        if let Some(field) = self.lists.leaves.0[bound.leaf].field() {
            let access = match array.written {
                true if overwritten => Access::Write,
                true => Access::ReadWrite,
                false => Access::Read,
            };
            if self.is_remote() {
                bound.copy = field.on_device(self.state, access, request.queue);
            }
            return Ok(());
        }
        // Of a slice, only the part that the loop reaches need be present, or be copied.
        let narrowed = footprint.filter(|_| array.extents.len() == 1 && host.strides[0] == 1);
        let Some(reached) = narrowed.map_or(Some((0, host.shape[0] as i64)), Footprint::hull)
        else {
            return Ok(());
        };
        let (start, used) = (reached.0, narrowed.map_or(host, |_| part(&host, reached)));
        if bound.source == Source::Partial {
            match self.state.find(&used) {
                Presence::Present(copy) => {
                    (bound.source, bound.copy) = (Source::Present, shifted(copy, start, &host));
                    return Ok(());
                }
                Presence::Absent if !self.is_required(bound.array) => {}
                _ => return Err(self.state.partial_message(&host, &array.name, site)),
            }
        }
        if !self.is_remote() {
            return Ok(());
        }
        let (buffer, copy) = self.state.allocate_for(&used, &array.name);
        self.lists.temporaries.push(buffer);
        let bytes = |part: &HostArray| (part.len() * part.element_size) as u64;
        if !overwritten {
            // SAFETY: the capture is live, and the copy has its shape.
            unsafe { self.state.upload(&copy, &used, site, request.queue) };
            profile::implicit_copy(site, &array.name, bytes(&used));
        }
        (bound.source, bound.copy) = (Source::Copied, shifted(copy, start, &host));
        let returning = match narrowed {
            Some(footprint) => footprint
                .written
                .map(|written| (part(&host, written), shifted(bound.copy, -written.0, &host))),
            None => array.written.then_some((host, copy)),
        };
        if let Some((host, _)) = &returning {
            profile::implicit_copy(site, &array.name, bytes(host));
        }
        self.returning.extend(returning);
        Ok(())
    }
}
