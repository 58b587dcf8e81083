//! Data regions. They make arrays present, and say when an upload happens. They change no result.

use super::{
    FieldState, Holders,
    field_state::{FieldRequest, route_field},
    host,
};
use crate::{
    capture::{HostArray, Leaf, Leaves, Place},
    context::{Context, Device, MAX_CONTEXTS, State, fault},
    memory::{Access, Borrower, Presence, Slot},
    profile::{self, Visit},
    queue::{DEFAULTS, Defaults},
    site::Site,
};
use std::{
    cell::{Cell, LazyCell},
    cmp::Reverse,
    marker::PhantomData,
};

/// What a data clause does, besides making its arrays present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapKind {
    /// It uploads them now.
    Copy,
    /// The same.
    CopyIn,
    /// It uploads only what a loop turns out to need.
    CopyOut,
    /// The same.
    Create,
    /// They must be present already.
    Present,
}

impl MapKind {
    fn uploads(self) -> bool {
        matches!(self, Self::Copy | Self::CopyIn)
    }
}

/// One place in a data clause.
#[derive(Clone, Copy)]
pub struct Clause<'a> {
    /// The kind of clause.
    pub kind: MapKind,
    /// The place as the user wrote it.
    pub name: &'static str,
    /// The place.
    pub place: Place<'a>,
}

/// One array that a clause names, and which leaf of which clause it is.
struct Named {
    leaf: Leaf,
    array: HostArray,
    kind: MapKind,
    clause: usize,
    position: usize,
}

/// The arrays of the clauses, apart from the empty ones, which are always present.
fn arrays_of(clauses: &[Clause]) -> Vec<Named> {
    thread_local! {
        static SPARE: Cell<Leaves> = const { Cell::new(Leaves(Vec::new())) };
    }
    let (mut all, mut leaves) = (Vec::new(), SPARE.try_with(Cell::take).unwrap_or_default());
    for (clause, &Clause { place, kind, .. }) in clauses.iter().enumerate() {
        leaves.0.clear();
        place.collect(&mut leaves);
        all.extend(leaves.0.iter().enumerate().filter_map(|(position, &leaf)| {
            let array = *leaf.array().filter(|it| it.len() * it.element_size > 0)?;
            Some(Named { leaf, array, kind, clause, position })
        }));
    }
    _ = SPARE.try_with(|spare| spare.set(leaves));
    all
}

thread_local! {
    /// How many regions this thread has open on each context.
    static OPEN: [Cell<u32>; MAX_CONTEXTS] = const { [const { Cell::new(0) }; MAX_CONTEXTS] };
}

/// An open data region, until it is dropped.
pub struct Region {
    context: &'static Context,
    /// Its references to the present table.
    held: Vec<Slot>,
    /// The thread's defaults outside it, if it has any effect.
    outer: Option<Defaults>,
    is_graph: bool,
    _visit: Option<Visit>,
    /// It changes the state of its thread, so it must end there.
    not_send: PhantomData<*const ()>,
}

impl Region {
    /// Makes the arrays of `clauses` present, unless `enabled` is false.
    pub fn enter(
        site: &'static Site,
        (clauses, holders): (&[Clause], Holders),
        enabled: bool,
        queue: Option<i64>,
        graph: bool,
    ) -> Self {
        let (mut context, mut arrays) = (Context::current(), Vec::new());
        if enabled && (context.device != Device::Serial || context.others_have_regions()) {
            arrays = arrays_of(clauses);
            context = arrays.iter().find_map(|named| follow(context, named)).unwrap_or(context);
        }
        let outer = (enabled && context.device != Device::Serial).then(|| DEFAULTS.get());
        // A graph inside a graph is part of the outer one.
        let is_graph = graph && outer.is_some_and(|outer| outer.graph.is_none());
        let (held, _visit, not_send) = (Vec::new(), profile::visit(site), PhantomData);
        let mut region = Self { context, held, outer, is_graph, _visit, not_send };
        if let Some(outer) = outer {
            OPEN.with(|open| open[context.index].update(|count| count + 1));
            let graph = if is_graph { Some(site) } else { outer.graph };
            DEFAULTS.set(Defaults { queue: queue.or(outer.queue), graph });
            region.map(arrays, (clauses, holders), site);
        }
        region
    }

    fn map(
        &mut self,
        mut arrays: Vec<Named>,
        (clauses, holders): (&[Clause], Holders),
        site: &Site,
    ) {
        arrays.retain(|named| {
            let field = FieldState::of(&named.array);
            if let Some(field) = field.filter(|_| named.kind.uploads()) {
                route_field(self.context, (field, &named.array), FieldRequest::Upload);
            }
            field.is_none()
        });
        if arrays.is_empty() {
            return;
        }
        if self.context.driver.is_some() {
            holders.leave_others(self.context, site);
        }
        // A whole array comes before its parts, so that the order of clauses does not matter.
        arrays.sort_by_key(|it| {
            (it.kind == MapKind::Present, Reverse(it.array.len() * it.array.element_size))
        });
        let names =
            LazyCell::new(|| Vec::from_iter(clauses.iter().map(|it| it.place.leaf_names(it.name))));
        let mut state = self.context.lock();
        for named in &arrays {
            let name = || &names[named.clause][named.position];
            if state.present().find(&named.array) != Presence::Present {
                if named.kind == MapKind::Present {
                    let message = state.present().refusal(&named.array, name(), site);
                    drop(state);
                    panic!("{message}");
                }
                if state.memory.is_some() {
                    place(&mut state, named, (name(), holders), site);
                }
            }
            self.held.extend(state.enter(&named.array, clauses[named.clause].name, site));
        }
    }
}

/// Gives an array that is about to be present its copy, if marked code can keep that.
fn place(state: &mut State, named: &Named, (name, holders): (&str, Holders), site: &Site) {
    let (memory, holders) = (
        state.memory(),
        holders.of(name.trim_start_matches(['*', ' ']), &named.leaf, named.leaf.array()),
    );
    if holders.is_empty() {
        return;
    }
    let borrower = Borrower { name: &name, site, queue: None, holders: &|_| holders.clone() };
    let shortages = memory.shortages();
    // SAFETY: a clause's place is live, and these are its holders.
    match unsafe { host::adopt(memory, &named.array, &borrower) } {
        Ok(copy) => {
            copy.slot.into_iter().for_each(|slot| memory.set_scratch(slot, !named.kind.uploads()));
            if named.kind.uploads() {
                // SAFETY: as above.
                unsafe { memory.acquire(&named.array, &copy, Access::Read, &borrower) };
            }
        }
        Err(message) => assert!(memory.shortages() == shortages, "{message}"),
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        let Some(outer) = self.outer else { return };
        DEFAULTS.set(outer);
        OPEN.with(|open| open[self.context.index].update(|count| count - 1));
        fault::finish_scope(|| {
            if self.is_graph || !self.held.is_empty() {
                let mut state = self.context.lock();
                self.held.drain(..).for_each(|slot| state.leave(slot));
                state
                    .memory
                    .iter_mut()
                    .filter(|_| self.is_graph)
                    .for_each(|it| it.queue.flush_graphs());
            }
            true
        });
    }
}

/// The other device that a region must use because it holds this array.
///
/// Threads that share a read-only array and use different devices each get their own copy.
fn follow(context: &Context, named: &Named) -> Option<&'static Context> {
    let holder = context.holder(&named.array).filter(|_| named.array.field.is_null())?;
    (has_open_region(holder) || named.kind != MapKind::CopyIn).then_some(holder)
}

/// Whether this thread is inside a region on that device.
pub(crate) fn has_open_region(context: &Context) -> bool {
    OPEN.with(|open| open[context.index].get() > 0)
}
