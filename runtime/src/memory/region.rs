//! Data regions: what happens on the way in. The way out is in `unmap`.

use super::{DeviceArray, Mapping, Presence, Request, Site, Slot, absent_message, route_field};
use crate::{
    capture::{HostArray, Leaves, Place},
    check,
    context::{Context, MAX_CONTEXTS, State},
    device::Device,
    profile::{self, Visit},
    queue::{DEFAULTS, Defaults},
};
use std::{cell::Cell, cmp::Reverse, fmt, marker::PhantomData};

/// What a data clause does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// To the device and back.
    Copy,
    /// To the device.
    CopyIn,
    /// Starts as zeros, and comes back.
    CopyOut,
    /// Starts as zeros.
    Create,
    /// Must be there already.
    Present,
}

impl Motion {
    fn uploads(self) -> bool {
        matches!(self, Self::Copy | Self::CopyIn)
    }

    fn zeroes(self) -> bool {
        matches!(self, Self::CopyOut | Self::Create)
    }
}

/// One place in a data clause.
#[derive(Clone, Copy)]
pub struct Clause<'a> {
    /// The kind of clause.
    pub motion: Motion,
    /// The place as the user wrote it.
    pub name: &'static str,
    /// The place.
    pub place: Place<'a>,
}

/// One array that a clause names.
#[derive(Clone, Copy)]
pub(super) struct Named {
    pub array: HostArray,
    pub motion: Motion,
    pub clause_name: &'static str,
    /// Which clause names it, and which leaf of that it is.
    pub clause: usize,
    pub leaf: usize,
}

impl Named {
    /// The arrays of the clauses, apart from the empty ones, which are always present.
    pub(super) fn all(clauses: &[Clause]) -> Vec<Self> {
        let mut all = Vec::with_capacity(clauses.len());
        Self::for_each(clauses, |array, clause, leaf| {
            let Clause { motion, name: clause_name, .. } = clauses[clause];
            all.push(Self { array: *array, motion, clause_name, clause, leaf });
        });
        all
    }

    /// Visits the same arrays, each with the number of its clause and of its leaf there.
    #[inline]
    pub(super) fn for_each(clauses: &[Clause], mut visit: impl FnMut(&HostArray, usize, usize)) {
        thread_local! {
            static SPARE: Cell<Leaves> = const { Cell::new(Leaves(Vec::new())) };
        }
        let mut leaves = SPARE.try_with(Cell::take).unwrap_or_default();
        for (clause, Clause { place, .. }) in clauses.iter().enumerate() {
            leaves.0.clear();
            place.collect(&mut leaves);
            for (leaf, found) in leaves.0.iter().enumerate() {
                if let Some(array) = found.array().filter(|it| it.len() * it.element_size > 0) {
                    visit(array, clause, leaf);
                }
            }
        }
        _ = SPARE.try_with(|spare| spare.set(leaves));
    }

    pub(super) fn bytes(&self) -> usize {
        self.array.len() * self.array.element_size
    }

    pub(super) fn comes_back(&self) -> bool {
        matches!(self.motion, Motion::Copy | Motion::CopyOut) && self.array.writable
    }

    /// Its name, such as `boxes[3].data`, worked out only if it is shown.
    pub(super) fn name<'a>(&self, clauses: &[Clause<'a>]) -> LeafName<'a> {
        LeafName { clause: clauses[self.clause], leaf: self.leaf }
    }
}

pub(super) struct LeafName<'a> {
    clause: Clause<'a>,
    leaf: usize,
}

impl fmt::Display for LeafName<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let names = self.clause.place.leaf_names(self.clause.name);
        out.write_str(names.get(self.leaf).map_or(self.clause.name, String::as_str))
    }
}

/// A region's reference to an entry of the present table.
pub(super) struct Held {
    pub named: Named,
    pub slot: Slot,
}

thread_local! {
    /// How many regions this thread has open on each context.
    pub(super) static OPEN: [Cell<u32>; MAX_CONTEXTS] =
        const { [const { Cell::new(0) }; MAX_CONTEXTS] };
}

/// An open data region. Dropping it without `exit` unmaps its arrays and copies nothing back.
pub struct Region {
    pub(super) site: &'static Site,
    pub(super) context: &'static Context,
    pub(super) held: Vec<Held>,
    /// Whether it keeps the present table.
    pub(super) maps: bool,
    pub(super) is_graph: bool,
    /// The thread's defaults outside it, until it is left.
    pub(super) outer: Option<Defaults>,
    pub(super) visit: Option<Visit>,
    /// It changes the state of its thread, so it must end there.
    not_send: PhantomData<*const ()>,
}

impl Region {
    /// Maps the arrays of `clauses`, unless `enabled` is false. If it panics, nothing stays mapped.
    pub fn enter(
        site: &'static Site,
        clauses: &[Clause],
        enabled: bool,
        queue: Option<i64>,
        graph: bool,
    ) -> Self {
        let mut context = Context::current();
        let mut arrays = Vec::new();
        if enabled && (context.device != Device::Serial || context.others_hold_data()) {
            arrays = Named::all(clauses);
            context = arrays.iter().find_map(|named| follow(context, named)).unwrap_or(context);
        }
        let maps = enabled && context.device != Device::Serial;
        let outer = DEFAULTS.get();
        // A graph inside a graph is part of the outer one.
        let is_graph = maps && graph && outer.graph.is_none();
        let mut region = Self {
            site,
            context,
            held: Vec::new(),
            maps,
            is_graph,
            outer: Some(outer),
            visit: None,
            not_send: PhantomData,
        };
        if maps {
            OPEN.with(|open| open[context.index].update(|count| count + 1));
            let graph = if is_graph { Some(site) } else { outer.graph };
            DEFAULTS.set(Defaults { queue: queue.or(outer.queue), graph });
        }
        region.visit = profile::visit(site);
        if maps {
            region.map(arrays, clauses);
        }
        region
    }

    fn map(&mut self, mut arrays: Vec<Named>, clauses: &[Clause]) {
        arrays.retain(|named| {
            if !named.array.field.is_null() {
                route_field(self.context, &named.array, Request::Enter(named.motion));
            }
            named.array.field.is_null()
        });
        if arrays.is_empty() {
            return;
        }
        self.held.reserve(arrays.len());
        let mut state = self.context.lock();
        let mut missing = Vec::new();
        for named in &arrays {
            match state.find(&named.array) {
                Presence::Present(found) => self.hold(&mut state, named, found.slot),
                _ => missing.push(named),
            }
        }
        // A whole array is mapped before its parts, so that the order of clauses does not matter.
        missing.sort_by_key(|named| {
            (named.motion == Motion::Present, Reverse(named.bytes()), !named.motion.uploads())
        });
        let mut zeroed = Vec::new();
        for named in missing {
            let name = || named.name(clauses).to_string();
            let (copy, needs_upload) = match state.find(&named.array) {
                Presence::Present(found) => {
                    self.hold(&mut state, named, found.slot);
                    (found, named.motion.uploads() && zeroed.contains(&found.slot))
                }
                Presence::Absent if named.motion != Motion::Present => {
                    let copy = self.create(&mut state, named, clauses);
                    zeroed.extend(named.motion.zeroes().then_some(copy.slot));
                    (copy, named.motion.uploads())
                }
                Presence::Absent => panic!("{}", absent_message(&name(), self.site)),
                Presence::Partial => {
                    panic!("{}", state.partial_message(&named.array, &name(), self.site))
                }
            };
            if needs_upload && self.context.driver.is_some() {
                // SAFETY: a clause's place is live, and `copy` is its entry's memory.
                unsafe { state.upload(&copy, &named.array, self.site, None) };
                profile::implicit_copy(self.site, named.clause_name, named.bytes() as u64);
            }
        }
    }

    fn hold(&mut self, state: &mut State, named: &Named, slot: Option<Slot>) {
        if let Some(slot) = slot {
            state.table.retain(slot);
            self.held.push(Held { named: *named, slot });
        }
    }

    /// Enters an absent array in the table, as zeros if its clause does not upload it.
    fn create(&mut self, state: &mut State, named: &Named, clauses: &[Clause]) -> DeviceArray {
        let host = named.array;
        if named.motion.zeroes() {
            let element = (host.element_ty)();
            assert!(
                element.zero_is_valid(),
                "offload: {}: `copyout` and `create` start `{}` as zeros, and zero is not a value \
                 of `{element}`; use `copy` or `copyin`",
                self.site,
                named.name(clauses),
            );
        }
        let (mut buffer, mut copy) = (None, DeviceArray::unlisted(host.base as u64, host.strides));
        if self.context.driver.is_some() {
            let allocated = state.allocate_for(&host, named.name(clauses));
            (buffer, copy) = (Some(allocated.0), allocated.1);
        }
        let DeviceArray { ptr, strides, .. } = copy;
        let (name, site) = (named.clause_name, *self.site);
        let slot = state.table.insert(Mapping { host, ptr, strides, buffer, name, site });
        state.publish();
        self.held.push(Held { named: *named, slot });
        if named.motion.zeroes() && self.context.driver.is_some() {
            let whole = copy.touch(&host, true);
            // SAFETY: the entry owns this memory.
            unsafe { state.zero(whole.start, (whole.end - whole.start) as usize, None) };
        }
        copy.slot = Some(slot);
        if self.context.driver.is_some() && check::is_on() {
            // SAFETY: a clause's place is live.
            unsafe { check::mapped(state, &host, &copy) };
        }
        copy
    }
}

/// The other device that a region must use because it holds this array.
///
/// Threads that share a read-only array and use different devices each get their own copy.
fn follow(context: &Context, named: &Named) -> Option<&'static Context> {
    let holder = context.holder(&named.array).filter(|_| named.array.field.is_null())?;
    (has_open_region(holder) || named.motion != Motion::CopyIn).then_some(holder)
}

/// Whether this thread is inside a region on that device.
pub(crate) fn has_open_region(context: &Context) -> bool {
    OPEN.with(|open| open[context.index].get() > 0)
}
