//! From the leaves of the captures to the words of a launch, with each array where the kernel needs it.

use super::{LaunchRequest, Launches, Lists, field_of, proof::Proof};
use crate::{
    capture::{HostArray, Leaf, copy_frozen},
    context::State,
    memory::{Access, DeviceArray, Presence, absent_message},
    queue::Touch,
    transfer::TransferPlan,
};
use offload_kernels_gen::{
    program::{ArrayId, Input, InputKind},
    target::PACK_BYTES,
};
use std::{cell::Cell, mem};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// The device keeps a copy of it.
    Resident,
    /// It is in host memory alone. A device gives it a copy for this launch.
    Host,
    Field,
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
    /// Whether all of it is ready, so that the launch's own footprint decides nothing.
    pub is_whole: bool,
    /// Whether the part that the loop reaches must yet be found present.
    pub is_unverified: bool,
}

/// A launch while its device is locked. Dropping it releases what it allocated.
pub(super) struct Arguments<'a> {
    pub request: &'a LaunchRequest<'a>,
    pub state: &'a mut State,
    pub lists: &'a mut Lists,
    /// The copies that go back to the host after the kernel.
    pub returning: Vec<(HostArray, DeviceArray)>,
    /// The parts of residents that the kernel reads, and those that it writes, by their leaves.
    pub used: Vec<(usize, ArrayId, HostArray, Access)>,
    /// Whether it uses residents at all, and whether one has no holder but this launch.
    pub uses_residents: bool,
    pub has_transients: Cell<bool>,
    pub tables: Tables,
    next_leaf: usize,
}

/// What is known of the arrays in tables.
#[derive(Clone, Copy, Default)]
pub(super) struct Tables {
    /// The most elements that one spans.
    pub span: u64,
    /// Whether any starts between two multiples of the widest access.
    pub are_unaligned: bool,
    /// All that lies between the arrays and descriptors that are read, and between those that are written.
    pub hulls: [Option<Touch>; 2],
}

impl Drop for Arguments<'_> {
    #[inline]
    fn drop(&mut self) {
        while let Some(buffer) = self.lists.temporaries.pop() {
            self.state.memory().release(buffer);
        }
        self.release_transients();
    }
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
        let (returning, used, uses_residents, has_transients) = Default::default();
        Self {
            request,
            state,
            lists,
            returning,
            used,
            uses_residents,
            has_transients,
            tables: Tables::default(),
            next_leaf: 0,
        }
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
        if let (launches, Some(memory)) = Launches::of(self.state)
            && launches.descriptors.make_room(memory)
        {
            launches.repeats.iter_mut().flatten().for_each(|it| it.forget_tables());
        }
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
        let (Launches { descriptors, .. }, memory) = Launches::with_memory(self.state);
        let touch =
            descriptors.table(memory, words, &table.name, request.instance.site, request.queue)?;
        self.touch_table(touch);
        Ok([touch.start, len as u64])
    }

    #[inline(never)]
    fn bind_whole(
        &mut self,
        leaf: usize,
        array: ArrayId,
        word: Option<usize>,
    ) -> Result<DeviceArray, String> {
        let Leaf::Value(_) = self.lists.leaves.0[leaf] else {
            let (copy, host) = (self.bind(leaf, array, word)?, self.host(leaf, array));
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
        // A value is never resident: each launch sees the host's.
        let (copy, source) =
            (DeviceArray::unlisted(0, self.host(leaf, array).strides), Source::Host);
        let (is_whole, is_unverified) = (!self.is_remote(), false);
        let bound = Bound { leaf, array, word, source, copy, is_whole, is_unverified };
        self.lists.bound.extend(self.request.instance.program.arrays[array].read.then_some(bound));
        Ok(copy)
    }

    /// Finds an array. Its strides are then known; its address too if it is resident or in a table.
    #[inline(always)]
    fn bind(
        &mut self,
        leaf: usize,
        array: ArrayId,
        word: Option<usize>,
    ) -> Result<DeviceArray, String> {
        let (host, instance) = (self.host(leaf, array), self.request.instance);
        let field = field_of(&self.lists.leaves.0[leaf]);
        let is_required = field.is_none() && self.is_required(array);
        let is_unverified = match is_required.then(|| self.state.present().find(&host)) {
            Some(Presence::Absent) => {
                return Err(absent_message(&instance.program.arrays[array].name, instance.site));
            }
            presence => presence == Some(Presence::Partial),
        };
        let unlisted = |strides| DeviceArray::unlisted(0, strides);
        let (source, copy, is_whole) = match (field, &mut self.state.memory) {
            (Some(_), None) => (Source::Field, unlisted(host.strides), true),
            (Some(field), Some(_)) => (Source::Field, unlisted(field.device_strides()), true),
            (None, None) => (Source::Host, unlisted(host.strides), true),
            (None, Some(memory)) => match self.uses_residents.then(|| memory.find(&host)).flatten()
            {
                Some(copy) => (Source::Resident, copy, memory.is_ready(&host, &copy, Access::Read)),
                None => (Source::Host, unlisted(TransferPlan::new(&host).device_strides()), false),
            },
        };
        if !instance.program.arrays[array].read {
            return Ok(copy);
        }
        let is_whole = is_whole && !is_unverified;
        let mut bound = Bound { leaf, array, word, source, copy, is_whole, is_unverified };
        if word.is_none() {
            self.bind_entry(&mut bound)?;
        }
        self.lists.bound.push(bound);
        Ok(bound.copy)
    }

    /// The array of a leaf. That of a value is its bytes.
    pub(super) fn host(&self, leaf: usize, array: ArrayId) -> HostArray {
        let (leaf, described) =
            (&self.lists.leaves.0[leaf], &self.request.instance.program.arrays[array]);
        leaf.array()
            .copied()
            .unwrap_or_else(|| HostArray::of_slice(leaf.address(), described.element.size()))
    }

    fn is_required(&self, array: ArrayId) -> bool {
        let program = &self.request.instance.program;
        let array = &program.arrays[array];
        self.request.requires
            && (array.required || program.default_present && array.read && array.is_array())
    }

    fn touch_table(&mut self, touch: Touch) {
        self.lists.touches.push(touch);
        if touch.start < touch.end {
            let hull = self.tables.hulls[usize::from(touch.write)].get_or_insert(touch);
            (hull.start, hull.end) = (hull.start.min(touch.start), hull.end.max(touch.end));
        }
    }

    /// Readies an array of a table, all of which may be used.
    fn bind_entry(&mut self, bound: &mut Bound) -> Result<(), String> {
        self.provide(bound, None)?;
        bound.is_whole = true;
        let (host, array) = (
            &self.host(bound.leaf, bound.array),
            &self.request.instance.program.arrays[bound.array],
        );
        let touch = bound.copy.touch(host, array.written);
        self.tables.span = self.tables.span.max(touch.end.wrapping_sub(touch.start));
        self.tables.are_unaligned |= !bound.copy.ptr.is_multiple_of(PACK_BYTES);
        self.touch_table(touch);
        Ok(())
    }

    /// Readies each array, and gives an address to those that have none yet, now that the footprint is known.
    #[inline]
    pub(super) fn settle(&mut self, proof: &Proof) -> Result<(), String> {
        for at in 0..self.lists.bound.len() {
            if let Bound { word: Some(word), array, .. } = self.lists.bound[at] {
                let mut bound = self.lists.bound[at];
                self.provide(&mut bound, Some(&proof.footprints[array]))?;
                (self.lists.words[word], self.lists.bound[at]) = (bound.copy.ptr, bound);
            }
        }
        Ok(())
    }
}
