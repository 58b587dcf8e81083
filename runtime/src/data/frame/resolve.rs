//! From a place to the variables that hold its arrays, through other names for them and through the
//! arguments of marked callers.

use super::{
    Frame,
    function::{Argument, Borrows, Effect, Function, Origin, Parameter, Step},
    kind::{Class, Kind},
    lodging::{Extent, Lodging},
    registry::Found,
};
use crate::memory::{FieldName, FieldPath, Holder};
use std::{ptr, sync::atomic::Ordering::Relaxed};

/// The `body` of a variable that belongs to code with another table.
const CAPTURED: u16 = u16::MAX;

/// The part of a place that is meant.
#[derive(Clone, Copy, Default)]
pub(super) struct Part {
    pub path: FieldPath,
    pub is_inline: bool,
    /// The array that it is, if that could share its bytes with a place that has no hooks.
    pub array: Option<Extent>,
    pub lodging: Lodging,
}

impl Part {
    /// Some part of the place, which this lies in.
    fn opened(self) -> Self {
        Self { path: FieldPath::OPEN, lodging: self.lodging.opened(), ..self }
    }
}

/// Aliases can form a circle, as when two references are swapped. This lists the way so far.
struct Trail<'a> {
    variable: (usize, u16),
    before: Option<&'a Trail<'a>>,
}

impl Trail<'_> {
    fn holds(trail: Option<&Self>, variable: (usize, u16)) -> bool {
        std::iter::successors(trail, |it| it.before).any(|it| it.variable == variable)
    }
}

/// Takes each variable that a place stands for, with its frame.
pub(super) type Visit<'v, 'a> = &'v mut dyn FnMut(&Frame<'a>, Holder);

impl<'a> Frame<'a> {
    pub(super) fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    /// The frame that a variable lives in: this one, or that of the function around this closure.
    pub(super) fn home_of(&self, variable: u16) -> &Self {
        let (body, mut frame) = (self.function.variables[variable as usize].body, self);
        while let Some(parent) =
            frame.parent.filter(|_| frame.body != body && !frame.takes(variable))
        {
            frame = parent;
        }
        frame
    }

    /// Whether this closure may have captured a variable by value. It may then be dropped unseen.
    pub(super) fn takes(&self, variable: u16) -> bool {
        let takes = self.function.takes.iter().filter(|take| take.body == self.body);
        takes
            .filter(|take| self.function.variable_of(take.place) == variable)
            .any(|take| self.is_taken(take))
    }

    pub(super) fn is_taken(&self, take: &super::Take) -> bool {
        let kind = self.kind(take.place);
        let is_borrowed = |call: u16| {
            let call = &self.function.calls[call as usize];
            if kind.is_sequence() {
                return call.effects.on(kind.class) != Effect::Write;
            }
            let found = call.cache.find(super::Callee::named(kind.name), call.method);
            matches!(found, Found::Marked(it) if it.parameters.first() != Some(&Parameter::Value))
        };
        kind.needs_drop
            && kind.class != Class::Plain
            && self.function.chain(take.place).all(|place| !self.kind(place).is_borrow)
            && !take.call.is_some_and(is_borrowed)
    }

    /// Whether the result of a call is a borrow of its receiver that has looked at no element.
    fn is_view(&self, receiver: u16, call: u16) -> bool {
        let kind = self.kind(receiver);
        if kind.is_sequence() {
            return self.function.calls[call as usize].effects.on(kind.class) == Effect::None;
        }
        let mut frames = std::iter::successors(Some(self), |frame| frame.parent);
        call < 64 && frames.any(|frame| frame.views.load(Relaxed) >> call & 1 == 1)
    }

    /// The variable that a part of a place lies in, unless code that is not followed lies between.
    fn ascend(&self, mut place: u16, mut part: Part) -> Option<(u16, Part)> {
        loop {
            let kind = self.kind(place);
            part.is_inline |= kind.is_inline;
            match kind.class {
                Class::Plain => return None,
                Class::Pointer if !part.path.names().is_empty() => part = part.opened(),
                _ => {}
            }
            let step = self.function.places[place as usize];
            if !matches!(step, Step::Subscript(_) | Step::Result(..)) {
                part.lodging = part.lodging.within(&kind);
            }
            (place, part) = match step {
                Step::Variable(variable) => return Some((variable, part)),
                Step::Field(parent, name) => {
                    (parent, Part { path: part.path.inside(FieldName::of(name)), ..part })
                }
                Step::Deref(parent) if self.kind(parent).class == Class::Pointer => {
                    (parent, part.opened())
                }
                Step::Deref(parent) => (parent, part),
                Step::Subscript(parent) if self.kind(parent).is_sequence() => {
                    (parent, part.opened())
                }
                Step::Result(parent, call) if self.is_view(parent, call) => (parent, part.opened()),
                Step::Subscript(_) | Step::Result(..) => return None,
            };
        }
    }

    /// What the marked caller has lent in one position, if it has.
    fn lent(&self, position: u16) -> Option<(&Self, Argument)> {
        let (caller, call) = self.lender?;
        // SAFETY: the caller's frame outlives this call.
        let caller: &Self = unsafe { caller.cast().as_ref() };
        let argument = *call.arguments.get(position as usize)?;
        let is_moved = matches!(argument, Argument::Bare(place)
            if caller.is_moved(call, position as usize, place, self.function));
        (!is_moved).then_some((caller, argument))
    }

    /// Whether marked code has lent the argument in a position, and goes on following it.
    pub(crate) fn is_lent(&self, position: u16) -> bool {
        let lent =
            self.lent(position).and_then(|(caller, argument)| Some((caller, argument.place()?)));
        lent.is_some_and(|(caller, place)| caller.ascend(place, Part::default()).is_some())
    }

    /// Whether a place holds a closure that opens a frame.
    pub(super) fn is_marked_closure(&self, argument: Argument) -> bool {
        let Some(place) = argument.place() else { return argument == Argument::Closure };
        let Step::Variable(variable) = self.function.places[place as usize] else { return false };
        let (home, described) =
            (self.home_of(variable), &self.function.variables[variable as usize]);
        match *described.origins {
            [Origin::Closure] => true,
            [Origin::Parameter(position, true)] if home.body == described.body => {
                home.lender.is_some_and(|(caller, call)| {
                    // SAFETY: the caller's frame outlives this call.
                    let caller: &Self = unsafe { caller.cast().as_ref() };
                    call.arguments
                        .get(position as usize)
                        .is_some_and(|it| caller.is_marked_closure(*it))
                })
            }
            _ => false,
        }
    }

    /// Visits the variables that a part of a place stands for. It says whether the place is followed.
    pub(super) fn targets(&self, place: u16, part: Part, visit: Visit<'_, 'a>) -> bool {
        self.follow(place, part, None, visit)
    }

    fn follow(&self, place: u16, part: Part, trail: Option<&Trail>, visit: Visit<'_, 'a>) -> bool {
        let Some((variable, part)) = self.ascend(place, part) else { return false };
        let (home, described) =
            (self.home_of(variable), &self.function.variables[variable as usize]);
        let own = Trail { variable: (home.address(), variable), before: trail };
        if Trail::holds(trail, own.variable) {
            return true;
        }
        let part_if = |is_whole| if is_whole { part } else { part.opened() };
        let (mut is_own, mut is_weak) = (false, self.kind(described.place).is_borrow);
        // The hooks of a closure may run before it, and name its variables. It has a higher number.
        let is_of_inner = (home.body + 1..CAPTURED).contains(&described.body);
        for origin in described.origins {
            let is_followed = match *origin {
                Origin::Parameter(..) if is_of_inner => false,
                _ if home.body != described.body && !is_of_inner => false,
                Origin::Parameter(position, is_whole) => {
                    home.lent(position).is_some_and(|(caller, it)| {
                        it.place().is_some_and(|it| {
                            caller.follow(it, part_if(is_whole), Some(&own), visit)
                        })
                    })
                }
                Origin::Alias(place, link) => {
                    let is_borrow = match link.borrows {
                        Borrows::Always => true,
                        Borrows::IfPlace => self.kind(place).is_borrow,
                        Borrows::IfParent => self
                            .function
                            .chain(place)
                            .nth(1)
                            .is_some_and(|it| self.kind(it).is_borrow),
                        Borrows::IfVariable => self.kind(described.place).is_borrow,
                    };
                    is_borrow && home.follow(place, part_if(link.is_whole), Some(&own), visit)
                }
                Origin::Closure | Origin::Library | Origin::Other => false,
            };
            is_own |= !is_followed;
            is_weak &= is_followed
                || matches!(origin, Origin::Alias(_, link) if link.is_lasting)
                    && home.body == described.body;
        }
        if is_own {
            let Part { path, is_inline, lodging, .. } = part;
            let (frame, is_weak) = (home.address(), is_weak && !described.sources.is_empty());
            visit(
                home,
                Holder {
                    frame,
                    variable,
                    path,
                    is_sure: true,
                    is_inline,
                    is_weak,
                    is_indirect: false,
                    is_vague: lodging.is_vague() && described.origins != [Origin::Library],
                },
            );
        }
        true
    }

    /// All that may hold the arrays in a part of a place: what it stands for, and what that borrows.
    /// There is none if the arrays may belong to something whose uses have no hooks.
    pub(super) fn holders(&self, place: u16, part: Part) -> Vec<Holder> {
        let (mut holders, mut searched) = (Vec::new(), Vec::new());
        if self.add_holders(place, part, &mut holders, &mut searched).is_none()
            || holders.iter().any(|it| it.is_vague)
                && part.array.is_some_and(Extent::may_lack_hooks)
        {
            return Vec::new();
        }
        if holders.iter().all(|holder| holder.is_weak) {
            holders.iter_mut().for_each(|holder| holder.is_weak = false);
        }
        holders
    }

    fn add_holders(
        &self,
        place: u16,
        part: Part,
        holders: &mut Vec<Holder>,
        searched: &mut Vec<(usize, u16)>,
    ) -> Option<()> {
        let (first, mut frames, mut may_overlay) = (holders.len(), Vec::new(), false);
        self.targets(place, part, &mut |frame, holder| {
            let Function { variables, overlaid, .. } = frame.function;
            may_overlay |= holder.is_vague
                && !overlaid.is_empty()
                && frame.kind(variables[holder.variable as usize].place).mentions(overlaid);
            frame.tagged.fetch_or(super::bit(holder.variable), Relaxed);
            frames.push((ptr::from_ref(frame), holder.variable));
            holders.push(holder);
        });
        if may_overlay && part.array.is_some() {
            return None;
        }
        if frames.len() > 1 || first > 0 {
            holders[first..].iter_mut().for_each(|holder| holder.is_sure = false);
        }
        // Borrows are stored through any name, so those of the place's own variable count too.
        let variable = self.function.variable_of(place);
        let is_followed = !frames.is_empty() || first > 0;
        frames.extend(is_followed.then(|| (ptr::from_ref(self.home_of(variable)), variable)));
        for (frame, variable) in frames {
            if !searched.contains(&(frame.addr(), variable)) {
                searched.push((frame.addr(), variable));
                // SAFETY: it is this frame, or one of a caller.
                unsafe { &*frame }.add_sources(variable, part.array, holders, searched)?;
            }
        }
        Some(())
    }

    fn add_sources(
        &self,
        variable: u16,
        array: Option<Extent>,
        holders: &mut Vec<Holder>,
        searched: &mut Vec<(usize, u16)>,
    ) -> Option<()> {
        let (function, described) = (self.function, &self.function.variables[variable as usize]);
        let (kind, mut is_own) = (self.kind(described.place), false);
        let can_hold_borrow = kind.can_hold_borrow();
        self.targets(described.place, Part::default(), &mut |frame, holder| {
            is_own |= ptr::addr_eq(frame, self) && holder.variable == variable;
        });
        // A number, a small struct or a `Field` has no hooks, and yet a slice can lie in it.
        // One of a large value can lie over its small fields.
        let is_plain_owner = |&source: &u16| {
            let is_borrowed = function.variables[function.variable_of(source) as usize].is_borrowed;
            let mut kinds = function.chain(source).map(|it| self.kind(it));
            matches!(self.kind(source), Kind { class: Class::Pointer, is_inline: true, .. })
                || kinds.any(|it| it.class == Class::Plain && (is_borrowed || it.is_borrow))
        };
        // A borrow that the function has stored in it can be of any place.
        let is_given = |it: &Origin| matches!(it, Origin::Parameter(..) | Origin::Library);
        let stores_any =
            (can_hold_borrow || described.is_reseated) && !described.origins.iter().all(is_given);
        if is_own
            && (can_hold_borrow || kind.is_borrow)
            && (described.borrows_unfollowed
                || can_hold_borrow && described.may_keep_hidden
                || described.sources.iter().any(is_plain_owner)
                || stores_any && array.is_some_and(Extent::may_lack_hooks))
        {
            return None;
        }
        let sources =
            described.sources.iter().filter(|_| can_hold_borrow || kind.is_borrow && is_own);
        let is_in =
            |link: &&&[u16]| link.iter().any(|&place| function.variable_of(place) == variable);
        let links = function
            .links
            .iter()
            .filter(|_| can_hold_borrow || kind.is_borrow && described.is_reseated)
            .filter(is_in)
            .copied()
            .flatten();
        let first = holders.len();
        for &source in
            sources.chain(links).filter(|&&place| function.variable_of(place) != variable)
        {
            self.add_holders(
                source,
                Part { path: FieldPath::OPEN, is_inline: true, array, lodging: Lodging::Open },
                holders,
                searched,
            )?;
        }
        holders[first..].iter_mut().for_each(|holder| holder.is_indirect |= is_own);
        Some(())
    }
}
