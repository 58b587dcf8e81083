//! One call of a marked function, and the hooks in its host code.
//!
//! The macro describes the function in a table ([`Function`]), and rustc says what type each place in
//! it has ([`Kind`]). A launch notes on each resident the variables that can reach it, its holders. A
//! hook then hands the residents of one place over to the host, and so does the end of a holder.
//!
//! Results are stored through pointers that were taken at a launch, while the user's own references
//! are live. The optimiser allows for that, as each such reference has escaped to the runtime before
//! ([`Handle::expose`]), and a caller first brings back what its callee reads through a `&`.

mod assignments;
mod call;
mod forwarders;
mod function;
mod holders;
mod hooks;
mod kind;
mod library;
mod lodging;
mod moves;
mod registry;
mod resolve;
mod sequences;

pub use assignments::{Interposed, nothing};
pub use forwarders::Forwarder;
pub use function::{
    Argument, Borrows, Call, Effect, Entry, Function, Link, Origin, Parameter, Step, Take, Use,
    Variable,
};
pub use holders::Holders;
pub use hooks::{Elements, Handle, Named, after, then};
use kind::Answer;
pub(crate) use kind::KeepsItselfFresh;
pub(crate) use kind::MAX_PLAIN_BYTES;
pub use kind::{Kind, Settled, Slot, Untied, answers::Unasked};
pub(crate) use library::library_function;
pub use registry::{Callee, Marked};
pub use sequences::{again, is_subscript};

use super::{blanks, host};
use crate::{
    capture::HostArray,
    context::{Context, fault},
    memory::{self, Access, Holder, Leaving, Resident},
    site::Site,
};
use call::Pending;
use kind::Class;
use resolve::Part;
use std::{
    cell::{Cell, RefCell},
    mem::ManuallyDrop,
    panic::RefUnwindSafe,
    ptr::NonNull,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

/// One call of a marked function, or of a closure in one. Its address names it, so it must not move
/// once a hook has run.
pub struct Frame<'a> {
    function: &'static Function,
    /// Which closure it is a call of, or 0.
    body: u16,
    /// One for each place.
    kinds: &'a [fn() -> Kind],
    /// That of the code around the closure.
    parent: Option<&'a Frame<'a>>,
    /// The frame and the call of a marked caller.
    lender: Option<(NonNull<()>, &'static Call)>,
    /// What was pending on this thread before, and is again afterwards.
    outer: Pending,
    /// The variables that have ever held a resident.
    tagged: AtomicU64,
    /// The calls that have turned out to return a view of their receivers.
    views: AtomicU64,
    /// The places that host code may read, and those that it may write, while the epoch is this one.
    settled: Cell<(u64, [u64; 2])>,
    /// The calls of unmarked functions whose arguments are all settled, while the epoch is this one.
    idle: Cell<(u64, u64)>,
    /// What the last subscript of each place picked.
    parts: ManuallyDrop<RefCell<Vec<(u16, HostArray)>>>,
}

// SAFETY: a closure on another thread reads only its table, its lender and its atomics, and uses
// the cells of its own frame.
unsafe impl Sync for Frame<'_> {}
impl RefUnwindSafe for Frame<'_> {}

/// The bit of a variable in `tagged`. The last is shared.
fn bit(variable: u16) -> u64 {
    1 << variable.min(63)
}

impl<'a> Frame<'a> {
    /// The frame of a function, unless all is in host memory and stays there.
    #[inline]
    pub fn enter(function: &'static Function, kinds: &'a [fn() -> Kind]) -> Option<Self> {
        let is_needed = !Pending::is_none() || !host::is_all_home() || !Context::is_host_chosen();
        is_needed.then(|| Self::new(function, 0, kinds, None))
    }

    /// The frame of a closure that shares the table of the function around it.
    #[inline]
    pub fn enter_closure(
        function: &'static Function,
        body: u16,
        kinds: &'a [fn() -> Kind],
        parent: Handle<'a>,
    ) -> Option<Self> {
        let parent = parent.frame();
        let is_needed = parent.is_some() || !Pending::is_none() || !Context::is_host_chosen();
        (is_needed || !host::is_all_home()).then(|| Self::new(function, body, kinds, parent))
    }

    fn new(
        function: &'static Function,
        body: u16,
        kinds: &'a [fn() -> Kind],
        parent: Option<&'a Frame<'a>>,
    ) -> Self {
        let (lender, outer) =
            Pending::take(function, body != 0 || function.entry == Entry::Closure);
        Self {
            function,
            body,
            kinds,
            parent,
            lender,
            outer,
            tagged: AtomicU64::new(0),
            views: AtomicU64::new(0),
            settled: Cell::new((0, [0; 2])),
            idle: Cell::default(),
            parts: ManuallyDrop::default(),
        }
    }

    #[inline]
    fn kind(&self, place: u16) -> Kind {
        let kind = self.kinds[place as usize]();
        // As for a number, no hook follows what lies in it.
        let is_plain = !self.function.unfollowed.is_empty() && self.function.leaves_on_host(&kind);
        if is_plain { Kind { class: Class::Plain, ..kind } } else { kind }
    }

    /// The variables that a place stands for, if any of them has ever held a resident.
    fn tagged_targets(&self, place: u16) -> Vec<Holder> {
        let mut targets = Vec::new();
        self.targets(place, Part::default(), &mut |frame, holder| {
            if frame.tagged.load(Relaxed) & bit(holder.variable) != 0 {
                targets.push(holder);
            }
        });
        targets
    }

    /// Whether an effect on a place can write its arrays.
    fn writes(&self, place: u16, effect: Effect) -> bool {
        let is_shared = || self.function.chain(place).any(|place| self.kind(place).is_shared);
        match effect {
            Effect::None | Effect::Read => false,
            Effect::Numeric => {
                !self.kind(place).element.is_some_and(kind::is_number) && !is_shared()
            }
            Effect::Copy => self.kind(place).can_hold_borrow() && !is_shared(),
            Effect::Write | Effect::Reorder => !is_shared(),
        }
    }

    /// Readies a place for a use by host code.
    #[inline(never)]
    fn apply(&self, place: u16, how: Use, line: u32) {
        let kind = self.kind(place);
        let effect =
            if how.spares_borrows && kind.is_borrow { Effect::None } else { how.on(kind.class) };
        if effect == Effect::None || host::is_all_home() {
            return;
        }
        if effect == Effect::Reorder {
            return self.settle_inline(place, Leaving::Evicted, line);
        }
        let writes = self.writes(place, effect);
        if self.is_settled(place, writes) {
            return;
        }
        let site = self.function.site_at(line);
        let parts = self.parts.borrow();
        let mut chain = self.function.chain(place);
        match chain.find_map(|place| parts.iter().find(|(of, _)| *of == place)) {
            Some((_, part)) if self.settle_part(part, writes, &site) => {}
            _ => self.settle(place, writes, &site),
        }
    }

    fn is_settled(&self, place: u16, writes: bool) -> bool {
        let (epoch, places) = self.settled.get();
        place < 64 && places[usize::from(writes)] >> place & 1 == 1 && epoch == memory::epoch()
    }

    fn note_settled(&self, place: u16, writes: bool, epoch: u64) {
        let (known, places) = self.settled.get();
        let [read, written] = if known == epoch { places } else { [0; 2] };
        let own = 1u64.checked_shl(place.into()).unwrap_or(0);
        self.settled.set((epoch, [read | own, written | if writes { own } else { 0 }]));
    }

    /// Hands all the arrays that a place may hold over to the host.
    fn settle(&self, place: u16, writes: bool, site: &Site) {
        let (epoch, targets) = (memory::epoch(), self.tagged_targets(place));
        if !targets.is_empty() {
            if writes {
                blanks::forget(|blank| meet(&blank.holders, &targets));
            }
            // A call such as `get_mut` may have found an array in a cell, where a `&` can write it.
            let may_hold_cell = !matches!(self.kind(place).class, Class::Flat | Class::Strided);
            host::send_home(host::holding(), site, |it| {
                let is_written = writes
                    || may_hold_cell
                        && it.holders.iter().any(|it| it.is_indirect && meet(&[*it], &targets));
                meet(&it.holders, &targets).then_some(if is_written {
                    Leaving::Evicted
                } else {
                    Leaving::Shared
                })
            });
        }
        self.note_settled(place, writes, epoch);
    }

    /// Hands some elements over to the host, and says whether they are known to hold no other array.
    fn settle_part(&self, part: &HostArray, writes: bool, site: &Site) -> bool {
        let (access, mut is_plain) = (if writes { Access::ReadWrite } else { Access::Read }, false);
        if writes {
            blanks::take(part);
        }
        host::on_each(host::holding(), |memory| {
            is_plain |= memory.spans(part);
            // SAFETY: it is no `Write`.
            unsafe { memory.acquire_on_host(part, access, site) }
        });
        is_plain || memory::span(part).is_none()
    }

    /// Notes that a place needs no more hooks, if that is so, as a host loop may be running over it.
    fn review(&self, place: u16, writes: bool) {
        let (epoch, targets) = (memory::epoch(), self.tagged_targets(place));
        let mut is_away =
            writes && !targets.is_empty() && blanks::any(|it| meet(&it.holders, &targets));
        host::on_each(if targets.is_empty() { 0 } else { host::holding() }, |memory| {
            let is_due =
                |it: &Resident| meet(&it.holders, &targets) && (writes || it.has_results());
            is_away |= !memory.choose(|it| is_due(it).then_some(Leaving::Shared)).is_empty();
            false
        });
        if !is_away {
            self.note_settled(place, writes, epoch);
        }
    }

    /// Ends the value in a place, which is about to be dropped. If its type shows that the drop looks
    /// at no element, the results are not brought back.
    fn overwrite(&self, place: u16, site: &Site) {
        let (mut all, kind) = (Vec::new(), self.kind(place));
        self.targets(place, Part::default(), &mut |_, holder| all.push(holder));
        let targets = self.tagged_targets(place);
        if !targets.is_empty() {
            let only = all.pop().filter(|only| all.is_empty() && !only.path.is_open);
            blanks::forget(|blank| meet(&blank.holders, &targets));
            host::send_home(host::holding(), site, |it| {
                meet(&it.holders, &targets).then(|| leaving(it, only.as_ref(), &kind))
            });
        }
    }

    /// Ends a variable at the end of its scope.
    #[inline(never)]
    fn end_variable(&self, variable: u16) {
        if self.tagged.load(Relaxed) & bit(variable) != 0 && !host::is_all_home() {
            let is_due = |it: &Holder| it.variable == variable && !it.is_weak;
            let mut is_weak = true;
            let place = self.function.variables[variable as usize].place;
            self.targets(place, Part::default(), &mut |_, it| is_weak &= !is_due(&it));
            if !is_weak {
                fault::finish_scope(|| (self.release(is_due), false).1);
            }
        }
    }

    /// Evicts what those of its own holders hold that are `due`.
    fn release(&self, is_due: impl Fn(&Holder) -> bool) {
        let is_due = |holder: &Holder| holder.frame == self.address() && is_due(holder);
        blanks::forget(|blank| blank.holders.iter().any(is_due));
        let mut faults = 0;
        host::on_each(host::holding(), |memory| {
            let chosen = memory.choose(|resident| {
                let holder = resident.holders.iter().find(|holder| is_due(holder))?;
                let variable = &self.function.variables[holder.variable as usize];
                let whole = Holder { path: Default::default(), ..*holder };
                let only = Some(&whole).filter(|_| variable.body == self.body);
                Some(leaving(resident, only, &self.kind(variable.place)))
            });
            let kept = chosen.iter().filter(|(_, leaving)| *leaving == Leaving::Evicted);
            self.outer.count_round_trips(kept.map(|&(slot, _)| memory.traffic(slot)), self);
            faults |= u64::from(memory.send_home(&chosen, &self.function.site)) << memory.index;
            false
        });
        // No panic may come before every device has let go of what is about to be freed.
        if !std::thread::panicking() {
            Context::among(faults).for_each(Context::raise);
        }
    }

    #[inline(never)]
    fn exit(&self) {
        fault::finish_scope(|| {
            if self.tagged.load(Relaxed) != 0 && !host::is_all_home() {
                let is_own = |holder: &Holder| holder.frame == self.address();
                host::on_each(host::holding(), |memory| {
                    memory.change_holders(|holders| {
                        if holders.iter().any(|it| !it.is_weak) {
                            holders.retain(|it| !(it.is_weak && is_own(it)));
                        }
                    });
                    false
                });
                self.release(|_| true);
            }
            // Code that is not marked may be about to catch a kernel's panic, or to act on its absence.
            self.lender.is_none() && holders::take_unchecked()
        });
    }
}

/// All of it is in this one call. The drop of a frame that is absent is then small enough to be inlined,
/// and so vanishes from a closure that runs for each element.
impl Drop for Frame<'_> {
    #[inline(never)]
    fn drop(&mut self) {
        self.parts.take();
        let pending = self.outer.restore();
        if self.tagged.load(Relaxed) != 0 || self.lender.is_none() {
            self.exit();
        }
        if !std::thread::panicking() {
            self.check_taken(pending);
        }
    }
}

fn meet(holders: &[Holder], targets: &[Holder]) -> bool {
    holders.iter().any(|holder| targets.iter().any(|target| holder.meets(target)))
}

/// How a resident leaves when a value of this kind is dropped. `only` is the value, if it is known.
fn leaving(resident: &Resident, only: Option<&Holder>, kind: &Kind) -> Leaving {
    let is_owned = only.is_some_and(|only| {
        resident.holders.iter().all(|holder| holder.is_sure && holder.is_within(only))
    });
    let is_plain =
        kind.is_owner && kind.class != Class::Pointer && kind.element == Some(resident.element());
    if is_owned && is_plain { Leaving::Discarded } else { Leaving::Evicted }
}
