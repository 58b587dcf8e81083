//! Closures of unmarked code that only hand their arguments on to a marked function.
//!
//! The name of a closure's type shows its function and no more. So a call is lent through one only if all
//! closures of that function with as many parameters are such, and it is readied for each of their targets.

use super::{
    Frame,
    call::{Loan, Pending},
    function::{Argument, Call, Entry, Function, Use},
};
use rustc_hash::FxHashMap;
use std::{
    ptr::{self, NonNull},
    sync::{LazyLock, Mutex, PoisonError},
};

/// One such closure, as the macro on its target has found it.
pub struct Forwarder {
    /// What it calls.
    pub target: &'static Function,
    /// The module and the name of the function that it stands in.
    pub within: (&'static str, &'static str),
    /// How many parameters it has.
    pub arity: usize,
    /// How many different closures of that function have as many.
    pub alike: usize,
    /// For each argument of the target, the parameter that it is, if it is one.
    pub order: &'static [Option<usize>],
}

inventory::collect!(Forwarder);

/// The calls of marked functions that a call may come down to.
type Forwarded = &'static [Loan];

/// Those that a closure with this name of its type may be.
pub(super) fn named(closure: &str) -> Vec<&'static Forwarder> {
    let path = closure.trim_end_matches("::{{closure}}");
    let within = path.rsplit_once("::").filter(|_| path != closure);
    inventory::iter::<Forwarder>.into_iter().filter(|it| Some(it.within) == within).collect()
}

fn rearranged(call: &Call, all: &[&'static Forwarder]) -> Vec<Loan> {
    let fitting = Vec::from_iter(all.iter().filter(|it| it.arity == call.arguments.len()));
    let is_sure = |it: &&&Forwarder| {
        it.alike == fitting.len()
            && it.target.entry == Entry::Always
            && it.target.parameters.len() == it.order.len()
    };
    let each = fitting.iter().map(|it| {
        let arguments =
            it.order.iter().map(|at| at.map_or(Argument::Other, |at| call.arguments[at]));
        let own = Call::new(call.line, "", Use::WRITE, Vec::from_iter(arguments).leak(), false);
        (&*Box::leak(Box::new(own)), Some(it.target))
    });
    if fitting.iter().all(is_sure) { each.collect() } else { Vec::new() }
}

impl Frame<'_> {
    /// Lends the arguments of a call through whichever of `all` it is a call of, and says whether it could.
    pub(super) fn forward(&self, call: &'static Call, all: &'static [&'static Forwarder]) -> bool {
        static KNOWN: LazyLock<Mutex<FxHashMap<[usize; 2], Forwarded>>> =
            LazyLock::new(Mutex::default);
        let key = [ptr::from_ref(call).addr(), all.as_ptr().addr()];
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let calls = *known.entry(key).or_insert_with(|| rearranged(call, all).leak());
        drop(known);
        // The closure drops what it owns and does not hand on.
        let is_moved =
            |it: &Argument| matches!(*it, Argument::Bare(place) if !self.kind(place).is_borrow);
        for place in call.arguments.iter().filter(|it| is_moved(it)).filter_map(|it| it.place()) {
            self.apply(place, Use::WRITE, call.line);
        }
        let Some((&first, others)) = calls.split_first() else { return false };
        calls.iter().for_each(|&(own, target)| self.lend(own, target));
        Pending::Lent { caller: NonNull::from(self).cast(), first, others }.restore();
        true
    }
}
