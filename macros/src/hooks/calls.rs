//! Calls, to which places are lent if the callee turns out to be marked.

use super::{
    Hooks,
    methods::{self, Sequel},
    own_name,
    patterns::{Flow, Flows},
    places::{Mode, bare, bare_mut, is_place, is_simple, name_of},
    runtime,
    sinks::{self, take},
    table::{Argument, Borrows, Call, Effect, Origin, PlaceId, Step, Use, optional, short},
};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Expr, ExprCall, ExprMethodCall, Token, ext::IdentExt, punctuated::Punctuated};

pub(super) fn last_name(path: &Expr) -> Option<String> {
    let Expr::Path(it) = bare(path) else { return None };
    Some(it.path.segments.last()?.ident.unraw().to_string())
}

/// Whether it is spelt as a constant, a tuple struct or a variant is.
pub(super) fn is_constructor(path: &Expr) -> bool {
    last_name(path).is_some_and(|name| name.starts_with(char::is_uppercase))
}

/// Whether it is a range, perhaps reversed or with a step.
pub(super) fn is_range(head: &Expr) -> bool {
    match bare(head) {
        Expr::MethodCall(call) => {
            (call.method == "rev" || call.method == "step_by") && is_range(&call.receiver)
        }
        other => matches!(other, Expr::Range(_)),
    }
}

/// Whether it is a chain of calls on a place that are named as views are.
pub(super) fn is_view_chain(expr: &Expr) -> bool {
    let Expr::MethodCall(call) = bare(expr) else { return false };
    let name = call.method.to_string();
    let is_inner = is_view_chain(&call.receiver);
    (methods::is_view(&name) && (is_inner || is_place(&call.receiver))
        || name == "unwrap" && is_inner)
        && call.args.iter().all(is_simple)
}

/// Whether it is a chain of adaptors on an iterator that a place has given.
pub(super) fn is_iterator_chain(expr: &Expr) -> bool {
    let Expr::MethodCall(call) = bare(expr) else { return false };
    let name = call.method.to_string();
    methods::is_iterator(&name) && is_place(&call.receiver)
        || methods::is_adaptor(&name) && is_iterator_chain(&call.receiver)
}

/// Whether it is a call that would make a blank array, if it were one of `ndarray`.
pub(super) fn makes_blank(expr: &Expr) -> bool {
    let Expr::Call(call) = expr else { return false };
    last_name(&call.func).is_some_and(|name| ["zeros", "ones", "from_elem"].contains(&&*name))
}

impl Hooks {
    /// Visits an argument, and leaves the hook of a place that it borrows to the caller.
    pub(super) fn argument(&mut self, expr: &mut Expr, may_be_lent_to: bool) -> Argument {
        if self.has_attributes(expr) {
            return (self.value(expr), Argument::Other).1;
        }
        // A flat visit follows no part of an array, but the closure around it could lend one.
        self.log.lends += usize::from(self.is_flat && self.is_part(expr));
        let (mode, place) = match bare_mut(expr) {
            Expr::Closure(_) => {
                let is_marked = self.closure(bare_mut(expr), may_be_lent_to);
                return if is_marked { Argument::Closure } else { Argument::Other };
            }
            Expr::Reference(it) if is_place(&it.expr) => {
                let mode = if it.mutability.is_some() { Mode::Unique } else { Mode::Shared };
                (mode, self.place(&mut it.expr, mode))
            }
            place if is_place(place) => (Mode::Value, self.place(place, Mode::Value)),
            Expr::Reference(syn::ExprReference { expr: inner, .. }) if !is_view_chain(inner) => {
                return (self.value(expr), Argument::Other).1;
            }
            Expr::Reference(_) | Expr::MethodCall(_) | Expr::Try(_) => {
                match self.flow(expr).list[..] {
                    [Flow { place, mode, .. }] => (mode, Some(place)),
                    ref all => {
                        return (
                            all.iter().for_each(|it| self.touch(it.place, Use::WRITE)),
                            Argument::Other,
                        )
                            .1;
                    }
                }
            }
            _ => return (self.value(expr), Argument::Other).1,
        };
        let Some(place) = place else { return Argument::Other };
        self.table.root(place).is_held = true;
        match mode {
            Mode::Shared => Argument::Shared(place),
            Mode::Value => (self.may_take(place, None), Argument::Bare(place)).1,
            _ => Argument::Unique(place),
        }
    }

    /// Whether an expression borrows or views some of a variable that is followed.
    fn is_part(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Reference(it) => self.is_followed(&it.expr) || self.is_part(&it.expr),
            Expr::MethodCall(it) if is_view_chain(expr) => {
                self.is_followed(&it.receiver) || self.is_part(&it.receiver)
            }
            _ => false,
        }
    }

    fn arguments(
        &mut self,
        all: &mut Punctuated<Expr, Token![,]>,
        may_be_lent_to: bool,
    ) -> (Vec<Argument>, bool) {
        let is_certain = !all.iter_mut().any(|it| self.has_attributes(it)) && !self.is_flat;
        let mut arguments = Vec::new();
        for expr in all.iter_mut() {
            let is_reference = matches!(bare(expr), Expr::Reference(_));
            let argument = *arguments.push_mut(self.argument(expr, may_be_lent_to && is_certain));
            // Its coercion may run any code, as that of a `LazyLock` does.
            if is_reference && is_certain && argument == Argument::Other {
                self.sequence_point(expr);
            }
        }
        for argument in &arguments {
            if let Argument::Unique(place) = *argument
                && let Step::Variable(variable) = self.table.places[place].step
            {
                self.table.variables[variable].is_reseated |=
                    self.table.variables[variable].is_mutable;
            }
        }
        (arguments, is_certain)
    }

    /// Readies the arguments of a callee that cannot be marked, or cannot be named.
    pub(super) fn hand_over(&mut self, arguments: &[Argument]) {
        arguments.iter().filter_map(|it| it.used()).for_each(|(place, how)| self.touch(place, how));
    }

    /// Enters a call in the table. It returns its number, and the condition under which none of the
    /// arguments from `first` on needs a hook.
    fn record(&mut self, call: Call, first: usize) -> (usize, TokenStream) {
        let mut plain = Vec::new();
        for (place, how) in call.arguments[first..].iter().filter_map(|it| it.used()) {
            let slot = self.table.hooked(place, Use::all(Effect::None));
            self.log.uses.push((place, how));
            plain.push(quote!(#slot.is_plain()));
        }
        let has_closure = call.arguments.contains(&Argument::Closure);
        self.table.calls.push(call);
        (
            self.table.calls.len() - 1,
            if has_closure { quote!(false) } else { quote!(true #(&& #plain)*) },
        )
    }

    fn declare_callee(&mut self) -> Ident {
        let (name, runtime) = (own_name("callee", self.sinks.open(&[]).number()), runtime());
        self.declare(quote!(let #name = #runtime::Named::new();));
        self.sinks.rewrites += 1;
        name
    }

    /// Has a call that has been visited note its callee, and returns the test for one of `ndarray`.
    pub(super) fn name_callee(&mut self, expr: &mut Expr) -> Option<TokenStream> {
        let Expr::Call(call) = bare_mut(expr) else { return None };
        if self.is_flat {
            return None;
        }
        let name = self.declare_callee();
        *call.func = sinks::call(quote!(#name.item), [take(&mut call.func)]);
        Some(quote!(#name.is_of_ndarray()))
    }

    /// Visits a call, and returns its number if it has one.
    pub(super) fn function_call(&mut self, call: &mut ExprCall) -> Option<usize> {
        let (written, outside, line) =
            (*call.func.clone(), self.context().outside, self.context().line);
        let is_item = matches!(bare(&call.func), Expr::Path(_)) && !self.is_followed(&call.func);
        let is_path = offload_kernels_gen::syntax::FieldPath::exactly(&call.func).is_some();
        let through =
            if is_item || !is_path { None } else { self.place(&mut call.func, Mode::Unique) };
        if !is_item && !is_path {
            self.operand(&mut call.func, Mode::Unique);
        }
        // Hooks that name the callee must follow its evaluation.
        let mut callee = take(&mut call.func);
        let (before, named) =
            (self.context().cursor, (is_item && !self.is_flat).then(|| self.sinks.open(&[])));
        named.into_iter().for_each(|sink| self.context().cursor = sink);
        let keepers = call.args.iter().filter_map(|it| match bare(it) {
            Expr::Reference(it) if it.mutability.is_some() => Some(&*it.expr),
            _ => None,
        });
        let is_kept = self.may_keep_closure(&last_name(&written).unwrap_or_default(), keepers);
        let was_kept = std::mem::replace(&mut self.may_be_kept, is_kept);
        let (arguments, is_certain) = self.arguments(&mut call.args, true);
        self.may_be_kept = was_kept;
        let has_any = arguments.iter().any(|it| *it != Argument::Other);
        self.log.lends += usize::from(has_any);
        if let Some(place) = through {
            self.may_take(place, None);
        }
        if !(has_any && is_certain && (is_item || through.is_some() && outside.is_some())) {
            self.hand_over(&arguments);
            if let Some(sink) = named {
                let start = self.context().start;
                self.sinks.merge(sink, (start, Some(before)));
                if self.context().cursor == sink {
                    self.context().cursor = before;
                }
            }
            *call.func = callee;
            return None;
        }
        let is_followed =
            last_name(&written).is_some_and(|name| name == "swap") && self.swap_names(&arguments);
        let (number, is_plain) = self.record(
            Call {
                line,
                method: String::new(),
                effects: Use::WRITE,
                arguments,
                is_followed,
                result: None,
            },
            0,
        );
        let (name, handle) = (self.declare_callee(), self.handle.clone());
        let (number, through) = (short(number), optional(through));
        self.emit(quote!(#handle.unless(#is_plain).call(#number, &#name, #through)));
        self.log.host_only.push(is_plain);
        match named {
            Some(sink) => {
                callee = sinks::call(quote!(#name.item), [callee]);
                self.sinks.after_with(&mut callee, sink);
            }
            None => {
                self.sinks.push_first(outside.unwrap_or(before), quote!(#name.place(&#written)))
            }
        }
        *call.func = callee;
        Some(number.into())
    }

    /// Makes each of two variables that are swapped a name for the other, if they are references.
    pub(super) fn swap_names(&mut self, arguments: &[Argument]) -> bool {
        let &[Argument::Unique(a), Argument::Unique(b)] = arguments else { return false };
        let are_variables =
            [a, b].iter().all(|&it| matches!(self.table.places[it].step, Step::Variable(_)));
        for (own, place) in [(a, b), (b, a)].into_iter().filter(|_| are_variables) {
            self.table.root(own).origins.push(Origin::Alias {
                place,
                borrows: Borrows::IfPlace,
                is_whole: true,
                is_lasting: false,
            });
        }
        are_variables
    }

    /// Adds the hook of `(a, b) = (b, a)`.
    pub(super) fn swap(&mut self, places: [PlaceId; 2]) {
        let (arguments, line) = (places.map(Argument::Unique).to_vec(), self.context().line);
        let is_followed = self.swap_names(&arguments);
        let (number, is_plain) = self.record(
            Call {
                line,
                method: String::new(),
                effects: Use::WRITE,
                arguments,
                is_followed,
                result: None,
            },
            0,
        );
        let (number, handle) = (short(number), &self.handle);
        self.emit(quote!(#handle.unless(#is_plain).swap(#number)));
        self.log.host_only.push(is_plain);
    }

    /// Visits a call that passes on the borrows of its receiver, if it is one.
    fn adapted(&mut self, call: &mut ExprMethodCall, sequel: Sequel) -> Option<Flows> {
        let name = call.method.to_string();
        let is_unwrap = (name == "unwrap" || name == "expect")
            && matches!(bare(&call.receiver), Expr::MethodCall(_));
        let is_view = methods::is_view(&name) && is_view_chain(&call.receiver);
        let mut flows = match sequel {
            Sequel::Followed if is_unwrap || is_view => self.flow(&mut call.receiver).wrapped(),
            Sequel::Iterated if methods::is_adaptor(&name) && is_iterator_chain(&call.receiver) => {
                self.result(&mut call.receiver, sequel)
            }
            _ => return None,
        };
        flows.list.iter_mut().for_each(|flow| flow.is_lasting &= is_unwrap);
        for argument in &mut call.args {
            flows = if name == "zip" {
                flows.or(self.items(argument))
            } else {
                (self.value(argument), flows).1
            };
        }
        Some(flows)
    }

    pub(super) fn method_call(&mut self, call: &mut ExprMethodCall, sequel: Sequel) -> Flows {
        let is_used_up = std::mem::take(&mut self.is_used_up);
        if self.call_with_items(call, is_used_up) {
            return Flows::other();
        }
        self.is_used_up = methods::ends_chain(&call.method.to_string())
            && matches!(&*call.receiver, Expr::MethodCall(it) if it.method == "map" && it.attrs.is_empty());
        if let Some(flows) = self.adapted(call, sequel) {
            return flows;
        }
        let (name, line) = (call.method.unraw().to_string(), self.context().line);
        let sequel = if call.args.iter().all(is_simple) { sequel } else { Sequel::Unknown };
        let effects = methods::effects(&name, sequel);
        let only_reads = matches!(effects, Use::Each([Effect::None | Effect::Read, ..]))
            && !name.contains("_mut");
        let mode =
            Mode::Receiver(if only_reads { Effect::Numeric } else { methods::on_element(&name) });
        let is_kept = self.may_be_kept || self.may_keep_closure(&name, [&*call.receiver]);
        let is_local = name_of(&call.receiver).is_some_and(|it| self.is_number(it));
        let is_end = matches!(&*name, "first" | "last") && call.args.is_empty() && only_reads;
        let written = (is_end && crate::sources::rival(&name).is_none() && !self.is_flat)
            .then(|| (*call.receiver.clone(), self.context().outside));
        let receiver = match is_place(&call.receiver) && !self.has_attributes(&mut call.receiver) {
            true => self.place(&mut call.receiver, mode),
            false => self.made_receiver(call),
        };
        if only_reads && receiver.is_some() {
            self.log.mentions.last_mut().into_iter().for_each(|it| it.is_unique = false);
        }
        let was_kept = std::mem::replace(&mut self.may_be_kept, is_kept);
        let (mut arguments, is_certain) =
            self.arguments(&mut call.args, !methods::is_consumer(&name) && !is_local);
        self.may_be_kept = was_kept;
        let is_candidate = !methods::is_known(&name);
        self.log.lends += usize::from(receiver.is_some() && is_candidate);
        let Some(receiver) = receiver else {
            return (self.hand_over(&arguments), Flows::other()).1;
        };
        self.table.places[receiver].has_known_head = true;
        self.table.root(receiver).is_held |= !methods::is_shape(&name);
        if !is_certain {
            self.may_take(receiver, None);
            self.hand_over(&arguments);
            self.touch(receiver, methods::effects(&name, Sequel::Unknown));
            return Flows::other();
        }
        arguments.insert(0, Argument::Bare(receiver));
        let is_followed = sequel == Sequel::Followed;
        let (number, is_plain) = self.record(
            Call { line, method: name.clone(), effects, arguments, is_followed, result: None },
            1,
        );
        let known = if is_candidate {
            Use::Each([Effect::Write, Effect::Write, Effect::Write, Effect::None])
        } else {
            effects
        };
        let (slot, handle, short_number) =
            (self.table.hooked(receiver, known), self.handle.clone(), short(number));
        self.may_take(receiver, Some(number));
        self.log.uses.push((receiver, effects));
        self.log.host_only.push(quote!((#slot.is_sequence() || #slot.is_plain() && #is_plain)));
        let is_ready = written.map(|(written, outside)| {
            let (cell, place) = (self.note_elements(receiver, &written, outside), short(receiver));
            let is_last = name == "last";
            quote!(|| #handle.ready_end(#place, &#cell, #is_last, #line))
        });
        self.emit(
            quote!(#handle.unless(#slot.ignores(#effects) && #is_plain #is_ready).method(#short_number)),
        );
        if sequel == Sequel::Unknown {
            return Flows { call: Some(number), ..Flows::other() };
        }
        let place = self.table.add_place(Step::Result(receiver, number));
        let mode =
            if !is_candidate && !name.contains("_mut") { Mode::Shared } else { Mode::Unique };
        Flows {
            list: vec![Flow { place, mode, is_whole: false, is_lasting: true }],
            call: Some(number),
            ..Flows::default()
        }
    }
}
