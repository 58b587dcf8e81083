//! Calls whose receiver is itself a call that borrows from a place: `levels.iter_mut().for_each(..)`, or
//! `self.finest().sweep()`.

use super::{
    Hooks,
    calls::is_iterator_chain,
    closures::lends_parameter,
    line_of,
    methods::{self, Sequel},
    own_name,
    patterns::{Survey, is_by_value},
    places::{Mode, bare, is_place, name_of},
    runtime,
    sinks::{self, take},
    table::{PlaceId, Step, Use},
};
use crate::{
    quiet,
    sources::{has_function, rival},
};
use quote::quote;
use syn::{Expr, ExprClosure, ExprMethodCall, Pat, visit::Visit};

/// Whether a closure names a field of its one parameter.
fn names_field(closure: &ExprClosure) -> bool {
    struct Finder(Survey, bool);
    impl Visit<'_> for Finder {
        fn visit_expr_field(&mut self, field: &syn::ExprField) {
            self.1 |= self.0.bindings.iter().any(|it| Some(&it.ident) == name_of(&field.base));
            syn::visit::visit_expr_field(self, field);
        }
    }
    let mut finder = Finder(Survey::of(&closure.inputs[0]), false);
    finder.visit_expr(&closure.body);
    finder.1
}

/// Whether a pattern only gives names, so that it looks at nothing.
fn only_names(pattern: &Pat) -> bool {
    match pattern {
        Pat::Tuple(it) => it.elems.iter().all(only_names),
        _ => matches!(pattern, Pat::Wild(_)) || is_by_value(pattern),
    }
}

/// The place that a chain of method calls starts from.
fn start_of(expr: &Expr) -> &Expr {
    match bare(expr) {
        Expr::MethodCall(call) => start_of(&call.receiver),
        start => start,
    }
}

impl Hooks {
    /// Visits a call that gives the items of an iterator to a closure, and follows them as a `for` does. It
    /// says whether it was one. `is_used_up` says that its result goes straight to a call that ends the chain.
    pub(super) fn call_with_items(&mut self, call: &mut ExprMethodCall, is_used_up: bool) -> bool {
        let name = call.method.to_string();
        let takes_items =
            matches!(&*name, "for_each" | "any" | "all") || name == "map" && is_used_up;
        let is_due = takes_items
            && !self.is_flat
            && call.args.len() == 1
            && is_iterator_chain(&call.receiver)
            && self.is_followed(start_of(&call.receiver))
            && rival(&name).is_none();
        let Some(Expr::Closure(closure)) = call.args.first_mut().filter(|_| is_due) else {
            return false;
        };
        let is_plain =
            closure.attrs.is_empty() && closure.capture.is_none() && closure.asyncness.is_none();
        if !(is_plain && closure.inputs.len() == 1 && only_names(&closure.inputs[0]))
            || !(lends_parameter(closure) || names_field(closure))
        {
            return false;
        }
        let first = self.log.mentions.len();
        let flows = self.result(&mut call.receiver, Sequel::Iterated).wrapped();
        let sources = self.log.mentions[first..].to_vec();
        self.attach(closure, line_of(closure), Some((flows, sources)));
        true
    }

    /// Visits the receiver of a call, which is no place. It returns a place for it if it may be a borrow
    /// that is lent to one of the program's methods.
    pub(super) fn made_receiver(&mut self, call: &mut ExprMethodCall) -> Option<PlaceId> {
        let is_own = |name: &str| has_function(name) && !methods::is_known(name);
        let gives_part = |inner: &ExprMethodCall| {
            inner.method == "unwrap"
                || inner.method == "expect"
                || is_own(&inner.method.to_string()) && is_place(&inner.receiver)
        };
        let is_due = !self.is_flat
            && !self.table.is_of_closure
            && is_own(&call.method.to_string())
            && matches!(&*call.receiver, Expr::MethodCall(inner) if gives_part(inner))
            && self.is_followed(start_of(&call.receiver));
        if !is_due {
            return (self.value(&mut call.receiver), None).1;
        }
        let flows = self.flow(&mut call.receiver).list;
        let [flow] = flows[..] else {
            let how = |mode| if mode == Mode::Shared { Use::READ } else { Use::WRITE };
            return (flows.iter().for_each(|it| self.touch(it.place, how(it.mode))), None).1;
        };
        let place = self.table.add_place(Step::Deref(flow.place));
        self.table.places[place].tie = Some(self.cfgs.clone());
        let slot = self.table.named(place);
        // The slot lives long, and so would the borrow if reachable code tied the two.
        let (runtime, quiet, local) =
            (runtime(), quiet(), own_name("type", self.sinks.open(&[]).number()));
        self.declare(quote!(let #local = #runtime::Slot::<_, #runtime::Untied>::NEW;));
        self.declare(quote!(#quiet if false { loop {} #slot.tie(&#local.value()); }));
        *call.receiver = sinks::call(quote!(#local.pass), [take(&mut call.receiver)]);
        self.sequence_point(&mut call.receiver);
        self.sinks.rewrites += 1;
        Some(place)
    }
}
