//! Calls from marked code: what is lent to a marked callee, and what comes back for any other.

use super::{
    Frame,
    function::{Argument, Call, Effect, Entry, Function, Parameter, Use},
    host,
    kind::Class,
    registry::{Callee, Found},
};
use crate::{
    context::Context,
    data::blanks,
    memory::{self, Holder, Leaving},
    profile::Bytes,
};
use std::{cell::Cell, iter::once, ptr, ptr::NonNull, sync::atomic::Ordering::Relaxed};

/// A line gets its warning once marked functions below it have moved so much, on so many occasions.
const ROUND_TRIPS_TO_WARN: (usize, usize) = (64 << 10, 8);

/// A call, and the marked function that it lends to, or else a closure.
pub(super) type Loan = (&'static Call, Option<&'static Function>);

/// The call that a thread has last made from marked code.
#[derive(Clone, Copy)]
pub(super) enum Pending {
    None,
    /// One of these callees has yet to take what it is lent. Only a forwarding closure has several.
    Lent {
        caller: NonNull<()>,
        first: Loan,
        others: &'static [Loan],
    },
    Unmarked {
        caller: &'static Function,
        call: &'static Call,
        callee: &'static str,
    },
}

thread_local! {
    static PENDING: Cell<Pending> = const { Cell::new(Pending::None) };
}

impl Pending {
    #[inline]
    pub(super) fn is_none() -> bool {
        matches!(PENDING.get(), Self::None)
    }

    /// The lender of a function that is being entered, and what is to be pending when it returns.
    #[inline]
    pub(super) fn take(
        function: &'static Function,
        is_closure: bool,
    ) -> (Option<(NonNull<()>, &'static Call)>, Self) {
        let is_own =
            |it: &&Loan| it.1.map_or(is_closure, |it| !is_closure && ptr::eq(it, function));
        match PENDING.replace(Self::None) {
            Self::Lent { caller, first, others }
                if let Some(&(call, _)) = once(&first).chain(others).find(is_own) =>
            {
                (Some((caller, call)), Self::None)
            }
            other => (None, other),
        }
    }

    /// Makes it pending again, and returns what was.
    #[inline]
    pub(super) fn restore(self) -> Self {
        PENDING.replace(self)
    }

    /// Counts the arrays that `frame` moves at its end, if that is because of an unmarked function.
    pub(super) fn count_round_trips(
        self,
        moved: impl Iterator<Item = (usize, String)>,
        frame: &Frame,
    ) {
        let Self::Unmarked { caller, call, callee } = self else { return };
        let Some((bytes, name)) = moved.max().filter(|it| it.0 > 0 && frame.parent.is_none())
        else {
            return;
        };
        let (before, trips) =
            (call.moved.fetch_add(bytes, Relaxed), call.round_trips.fetch_add(1, Relaxed));
        let is_due =
            |bytes, trips| bytes >= ROUND_TRIPS_TO_WARN.0 && trips >= ROUND_TRIPS_TO_WARN.1;
        if is_due(before + bytes, trips + 1) && !is_due(before, trips) {
            let callee = match call.method {
                "" => callee.to_owned(),
                method => format!("{callee}::{method}"),
            };
            eprintln!(
                "offload: warning: {}: `{name}` travels between host and device at each call of `{}` \
                 below this line, {} so far, because `{callee}` is not marked; put `#[offload(data)]` \
                 on it, and on each function between the two",
                caller.site_at(call.line),
                frame.function.site.name,
                Bytes((before + bytes) as u64),
            );
        }
    }
}

impl Frame<'_> {
    /// Whether a place that is passed as it is moves into the callee.
    pub(super) fn is_moved(
        &self,
        call: &Call,
        position: usize,
        place: u16,
        callee: &Function,
    ) -> bool {
        let is_receiver = position == 0 && !call.method.is_empty();
        let is_borrowed = is_receiver && callee.parameters.first() != Some(&Parameter::Value);
        !is_borrowed && !self.kind(place).is_borrow
    }

    /// Panics if a callee that was taken for a marked one was some other function of the same name.
    #[inline]
    pub(super) fn check_taken(&self, pending: Pending) {
        let Pending::Lent { first, others, .. } = pending else { return };
        for &(call, callee) in once(&first).chain(others) {
            if let Some(callee) = callee.filter(|it| it.entry == Entry::Always) {
                self.refuse_mistaken(call, callee);
            }
        }
    }

    #[cold]
    fn refuse_mistaken(&self, call: &Call, callee: &Function) {
        let places = call.arguments.iter().filter_map(|argument| argument.place());
        assert!(
            places.flat_map(|place| self.tagged_targets(place)).next().is_none(),
            "offload: {}: this call was taken for one of the marked `{}` at {}, but ran another \
             function of that name, which may have seen old values; mark that one too with \
             `#[offload(data)]`, or rename it",
            self.function.site_at(call.line),
            callee.site.name,
            callee.site,
        );
    }

    /// Comes between the evaluation of a call's arguments and the call. `through` is the place that
    /// holds the callee, if that is no item.
    #[inline(never)]
    pub(super) fn call(&self, number: u16, callee: Callee, through: Option<u16>) {
        self.check_taken(Pending::None.restore());
        if host::holding() == 0 && Context::is_host_chosen() {
            return blanks::forget(|_| true);
        }
        let call = &self.function.calls[number as usize];
        let receiver =
            call.arguments.first().and_then(|it| it.place()).filter(|_| !call.method.is_empty());
        let receiver = receiver.map(|place| (place, self.kind(place)));
        if let Some((place, _)) = receiver.filter(|(_, kind)| kind.is_sequence()) {
            self.apply(place, call.effects, call.line);
            return self.hand_over(call, 1);
        }
        if let Some(inner) = receiver.and_then(|it| it.1.name.strip_prefix("core::option::Option<"))
        {
            let is_standard =
                ["alloc::boxed::Box<", "alloc::vec::Vec<"].iter().any(|it| inner.starts_with(it));
            match call.method {
                "is_some" | "is_none" => return,
                "as_ref" | "as_mut" if self.note_view(number) => return,
                "as_deref" | "as_deref_mut" if is_standard && self.note_view(number) => return,
                _ => {}
            }
        }
        let callee = receiver.map_or(callee, |(_, kind)| Callee::named(kind.name));
        match call.cache.find(callee, call.method) {
            _ if self.may_run_code_first(call) => {
                through.into_iter().for_each(|place| self.apply(place, Use::WRITE, call.line));
                self.hand_over(call, 0);
            }
            Found::Marked(function) if function.parameters.len() == call.arguments.len() => {
                self.lend(call, Some(function));
                if function.returns_view {
                    self.note_view(number);
                }
            }
            Found::Forwarding(all) if self.forward(call, all) => {
                through.into_iter().for_each(|place| self.apply(place, Use::WRITE, call.line))
            }
            Found::Swap => self.swap(call),
            Found::Drop => match call.arguments {
                &[Argument::Bare(place)] => {
                    self.overwrite(place, &self.function.site_at(call.line))
                }
                _ => self.hand_over(call, 0),
            },
            _ if through.is_some_and(|it| self.is_marked_closure(Argument::Bare(it))) => {
                self.lend(call, None)
            }
            _ => {
                through.into_iter().for_each(|place| self.apply(place, Use::WRITE, call.line));
                self.hand_over(call, 0);
                PENDING.set(Pending::Unmarked { caller: self.function, call, callee: callee.name });
                if through.is_none() {
                    self.note_if_idle(number, call);
                }
            }
        }
    }

    /// Whether rustc may coerce an argument by a `Deref` that runs any code. That comes after the hook,
    /// and could call the callee itself and so take the loan.
    fn may_run_code_first(&self, call: &Call) -> bool {
        let mut kinds = call.arguments.iter().filter_map(|it| Some(self.kind(it.place()?)));
        // The `Deref` of a field or a view runs nothing of the user's.
        let is_known = |name: &str| {
            let name = name.trim_start_matches('&').trim_start_matches("mut ");
            name.starts_with("offload::") || name.starts_with("ndarray::")
        };
        kinds.any(|kind| match kind.class {
            Class::Pointer | Class::Plain if is_known(kind.name) => false,
            Class::Pointer => kind.name.contains("::Lazy") || self.function.leaves_on_host(&kind),
            Class::Plain => kind.mentions(self.function.unfollowed),
            _ => false,
        })
    }

    /// Whether the hook of a call would find nothing to do, as it has before.
    #[inline(always)]
    pub(super) fn is_idle(&self, number: u16) -> bool {
        let (epoch, calls) = self.idle.get();
        number < 64 && calls >> number & 1 == 1 && epoch == memory::epoch()
    }

    /// Spares a host loop the hook of an unmarked callee, for as long as no loop is launched.
    fn note_if_idle(&self, number: u16, call: &Call) {
        let epoch = memory::epoch();
        let is_ready = |argument: &Argument| {
            argument.place().is_none_or(|place| {
                let is_shared = matches!(argument, Argument::Shared(_));
                self.kind(place).class == Class::Plain
                    || self.is_settled(place, !is_shared && self.writes(place, Effect::Write))
            })
        };
        if number < 64 && (host::is_all_home() || call.arguments.iter().all(is_ready)) {
            let (known, calls) = self.idle.get();
            self.idle.set((epoch, if known == epoch { calls } else { 0 } | 1 << number));
        }
    }

    /// Has the result of a call followed as a view of its receiver, and says whether it can be.
    fn note_view(&self, number: u16) -> bool {
        let is_followed = self.function.calls[number as usize].is_followed;
        let bit = 1u64.checked_shl(number.into()).filter(|_| is_followed).unwrap_or(0);
        if self.views.load(Relaxed) & bit != bit {
            self.views.fetch_or(bit, Relaxed);
            self.settled.take();
            self.idle.take();
        }
        bit != 0
    }

    /// Readies the arguments from a position on for code that is not marked.
    pub(super) fn hand_over(&self, call: &Call, first: usize) {
        for argument in &call.arguments[first..] {
            match *argument {
                Argument::Shared(place) => self.apply(place, Use::READ, call.line),
                Argument::Unique(place) | Argument::Bare(place) => {
                    self.apply(place, Use::WRITE, call.line)
                }
                Argument::Other | Argument::Closure => {}
            }
        }
    }

    /// Lends the arguments to a marked function, or else to a closure.
    pub(super) fn lend(&self, call: &'static Call, callee: Option<&'static Function>) {
        // The next hook must run, or its callee could take what this one has left pending.
        self.idle.take();
        for (position, argument) in call.arguments.iter().enumerate() {
            let Some(place) = argument.place() else { continue };
            let is_moved = || {
                callee.map_or(!self.kind(place).is_borrow, |it| {
                    self.is_moved(call, position, place, it)
                })
            };
            match callee.and_then(|callee| callee.parameters.get(position)) {
                _ if matches!(argument, Argument::Bare(_)) && is_moved() => {
                    self.apply(place, Use::WRITE, call.line)
                }
                Some(Parameter::ReadElements) => self.apply(place, Use::READ, call.line),
                Some(Parameter::Destructured) => {
                    self.apply(
                        place,
                        Use::of(Effect::Write, Effect::None, Effect::None, Effect::None),
                        call.line,
                    );
                    self.settle_inline(place, Leaving::Evicted, call.line);
                }
                Some(Parameter::Read) => self.settle_inline(place, Leaving::Shared, call.line),
                _ => {}
            }
        }
        PENDING.set(Pending::Lent {
            caller: NonNull::from(self).cast(),
            first: (call, callee),
            others: &[],
        });
    }

    /// Hands over the arrays that may lie in the bytes of a place itself.
    pub(super) fn settle_inline(&self, place: u16, leaving: Leaving, line: u32) {
        let kind = self.kind(place);
        if kind.has_header && kind.class != Class::Table
            || kind.class == Class::Plain
            || leaving != Leaving::Evicted && !super::holders::any_is_inline()
        {
            return;
        }
        let targets = self.tagged_targets(place);
        let contexts = if targets.is_empty() { 0 } else { host::holding() };
        host::send_home(contexts, &self.function.site_at(line), |resident| {
            let is_inline =
                |it: &Holder| it.is_inline || it.is_vague && leaving == Leaving::Evicted;
            let is_due =
                |it: &Holder| is_inline(it) && targets.iter().any(|target| it.meets(target));
            resident.holders.iter().any(is_due).then_some(leaving)
        });
    }

    /// Readies a place that the function returns, unless its caller follows the result.
    #[inline(never)]
    pub(super) fn give(&self, place: u16, how: Use, line: u32) {
        let is_followed = self.lender.is_some_and(|(caller, call)| {
            // SAFETY: the caller's frame outlives this call.
            let caller: &Frame = unsafe { caller.cast().as_ref() };
            let number = caller.function.calls.element_offset(call).unwrap_or(usize::MAX);
            number < 64 && caller.views.load(Relaxed) >> number & 1 == 1
        });
        if !is_followed {
            self.apply(place, how, line);
        }
    }
}
