//! Closures.
//!
//! One that lends what it captures opens a frame inside that of the code around it, which it borrows.
//! One that cannot borrow that is a marked function of its own, to which nothing that it captures is
//! lent. Any other stays as it is, and all that it captures comes back when it is made.

use super::{
    Body, Hooks, Mention, escapes, frame, line_of,
    methods::Sequel,
    own_name,
    patterns::{Bound, Flows, Survey, is_name, untyped},
    places::{name_of, root_of},
    runtime,
    sinks::{self, Sink, Sinks, take, verbatim},
    table::{Origin, Use, Variable, short},
};
use crate::host::holds_directive;
use quote::{ToTokens, quote};
use std::mem;
use syn::{Expr, ExprClosure, Pat, Stmt, visit::Visit};

/// Whether a closure gives one of its parameters to a call.
pub(super) fn lends_parameter(closure: &ExprClosure) -> bool {
    struct Lends(Vec<syn::Ident>, bool);
    impl Lends {
        fn is_parameter(&self, argument: &Expr) -> bool {
            match argument {
                Expr::Reference(it) => self.is_parameter(&it.expr),
                Expr::MethodCall(it) => self.is_parameter(&it.receiver),
                _ => name_of(root_of(argument)).is_some_and(|name| self.0.contains(name)),
            }
        }
    }
    impl Visit<'_> for Lends {
        fn visit_expr_call(&mut self, call: &syn::ExprCall) {
            self.1 |= !super::calls::is_constructor(&call.func)
                && call.args.iter().any(|it| self.is_parameter(it));
            syn::visit::visit_expr_call(self, call);
        }

        fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
            let is_lent = call.args.iter().chain([&*call.receiver]).any(|it| self.is_parameter(it));
            self.1 |= is_lent && !super::methods::is_known(&call.method.to_string());
            syn::visit::visit_expr_method_call(self, call);
        }
    }
    let names = closure
        .inputs
        .iter()
        .filter(|it| !untyped(it).1.is_some_and(super::patterns::is_number_type));
    let mut lends =
        Lends(names.flat_map(|it| Survey::of(it).bindings).map(|it| it.ident).collect(), false);
    lends.visit_expr(&closure.body);
    lends.1
}

/// Whether a closure lends a variable that it has declared to a call.
fn lends_local(closure: &ExprClosure) -> bool {
    #[derive(Default)]
    struct Lends(Vec<syn::Ident>, bool);
    impl Lends {
        fn is_local(&self, place: &Expr) -> bool {
            name_of(root_of(place)).is_some_and(|name| self.0.contains(name))
        }
    }
    impl Visit<'_> for Lends {
        fn visit_local(&mut self, local: &syn::Local) {
            syn::visit::visit_local(self, local);
            self.0.extend(Survey::of(&local.pat).bindings.into_iter().map(|it| it.ident));
        }

        fn visit_expr_call(&mut self, call: &syn::ExprCall) {
            let is_lent = |it: &Expr| matches!(it, Expr::Reference(it) if self.is_local(&it.expr));
            self.1 |= call.args.iter().any(is_lent);
            syn::visit::visit_expr_call(self, call);
        }

        fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
            self.1 |= self.is_local(&call.receiver)
                && !super::methods::is_known(&call.method.to_string());
            syn::visit::visit_expr_method_call(self, call);
        }
    }
    let mut lends = Lends::default();
    lends.visit_expr(&closure.body);
    lends.1
}

impl Hooks {
    /// Brings the parameters of a function or a closure into scope.
    pub(super) fn bind_parameters<'p>(
        &mut self,
        patterns: impl Iterator<Item = &'p Pat>,
        binding: Sink,
    ) {
        for (position, pattern) in patterns.enumerate() {
            let value = Bound {
                flows: Flows::other(),
                sources: Vec::new(),
                is_number: false,
                is_late: false,
                before: binding,
            };
            for variable in self.bind(pattern, &value, binding, true) {
                let variable = &mut self.table.variables[variable];
                variable.origins = vec![Origin::Parameter(position, is_name(pattern))];
                (variable.borrows_unfollowed, variable.may_keep_hidden) = (false, false);
            }
        }
    }

    /// Visits a closure or an `async` block, and says whether marked code can lend to it. That is of
    /// use only if it `may_be_lent_to`.
    pub(super) fn closure(&mut self, expr: &mut Expr, may_be_lent_to: bool) -> bool {
        let (line, first) =
            (line_of(expr), (self.log.mentions.len(), self.log.lends, self.log.uses.len()));
        let borrows =
            Vec::from_iter(self.table.variables.iter().map(|it| it.unique_sources.clone()));
        let (trial, ()) = self.in_context(line, |this| this.flatly(expr, Self::captures_of));
        let (captures, lends) = (self.log.mentions.len() > first.0, self.log.lends > first.1);
        let (start, cursor) = (self.context().start, self.context().cursor);
        let closure = match expr {
            Expr::Closure(it)
                if !self.is_flat && it.asyncness.is_none() && it.constness.is_none() =>
            {
                it
            }
            _ => return (self.sinks.merge(trial, (start, Some(cursor))), false).1,
        };
        let has_directive = holds_directive(closure.body.to_token_stream());
        let is_useful =
            has_directive || lends_local(closure) || may_be_lent_to && lends_parameter(closure);
        // A closure may return an iterator that holds another, but hardly one that it gives to a call.
        let may_escape = self.body().may_return_closure
            && !self.is_discarded
            && (self.is_tail || !self.is_in_closure() || !may_be_lent_to)
            && !(self.is_in_closure() && (closure.inputs.is_empty() || may_be_lent_to));
        let is_attached = captures
            && (lends || is_useful)
            && closure.capture.is_none()
            && !may_escape
            && !self.may_be_static(closure)
            && !self.may_be_kept
            && self.named_lifetimes < 2;
        let takes_all =
            closure.inputs.iter().all(|it| is_name(it) || Survey::of(it).bindings.is_empty());
        self.sinks.merge(trial, (start, (!is_attached).then_some(cursor)));
        if is_attached {
            self.log.uses.truncate(first.2);
            // The second visit finds each borrow again, but only from its own statement on.
            for (variable, before) in self.table.variables.iter_mut().zip(borrows) {
                variable.unique_sources = before;
            }
            self.attach(closure, line, None);
        } else if is_useful && (closure.capture.is_some() || !captures || has_directive) {
            frame::add_closure_hooks(closure, self);
            self.table.closures += 1;
            self.sinks.rewrites += 1;
        } else {
            return false;
        }
        takes_all && !closure.inputs.is_empty()
    }

    /// Whether a callee of this name may keep a closure beyond the body at hand, by itself or in one of
    /// these places. The closure then cannot borrow that body's frame.
    pub(super) fn may_keep_closure<'e>(
        &self,
        callee: &str,
        places: impl IntoIterator<Item = &'e Expr>,
    ) -> bool {
        let outlives_body = |place| {
            let variable = name_of(root_of(place)).and_then(|name| self.variable(name));
            variable.map(|it| &self.table.variables[it]).is_some_and(|it| {
                it.body != self.body().number
                    || matches!(it.origins.first(), Some(Origin::Parameter(..)))
            })
        };
        match callee {
            "mapped" | "mapped_mut" | "host_data" => false,
            _ if escapes::is_keeper(callee) => true,
            // A variable may keep it, and then be returned.
            _ if self.body().may_return_closure && !self.is_in_closure() => {
                places.into_iter().any(|place| self.is_followed(place))
            }
            _ => {
                (self.named_lifetimes > 0 || self.is_in_closure())
                    && places.into_iter().any(outlives_body)
            }
        }
    }

    /// Whether a closure may own all that it captures, as one must that is `'static`.
    fn may_be_static(&self, closure: &ExprClosure) -> bool {
        let body = closure.body.to_token_stream();
        let end = escapes::last_mentions(body.clone()).into_values().max();
        self.variables_in(body).into_iter().all(|id| {
            let Variable { name, is_reference, .. } = &self.table.variables[id];
            let is_used_later = self.last_mentions.get(name).copied() > end;
            !is_reference && !is_used_later && escapes::may_be_moved(&closure.body, name)
        })
    }

    fn is_in_closure(&self) -> bool {
        self.body().number != 0 || self.table.is_of_closure
    }

    /// Visits all that a closure or an `async` block may do with what it captures.
    fn captures_of(&mut self, expr: &mut Expr) {
        let (first, binding) = (self.log.mentions.len(), self.context().start);
        let is_move = match expr {
            Expr::Closure(it) => {
                self.bind_parameters(it.inputs.iter(), binding);
                self.value(&mut it.body);
                it.capture.is_some()
            }
            Expr::Async(it) => {
                (self.block(&mut it.block, None, Sequel::Unknown), it.capture.is_some()).1
            }
            _ => false,
        };
        let moved = if is_move { self.log.mentions[first..].to_vec() } else { Vec::new() };
        for mention in moved {
            let whole = self.table.root(mention.place).place;
            self.may_take(whole, None);
            self.touch(whole, Use::Bind);
        }
    }

    /// Gives a closure a frame inside that of the code around it. Its one parameter takes `items`, if those are known.
    pub(super) fn attach(
        &mut self,
        closure: &mut ExprClosure,
        line: u32,
        items: Option<(Flows, Vec<Mention>)>,
    ) {
        self.table.closures += 1;
        let (number, scope, runtime) = (self.table.closures, self.scope.len(), runtime());
        let (frame, handle) = (own_name("frame", number), own_name("closure", number));
        let (parent, outer, binding) =
            (self.body().handle.clone(), self.handle.clone(), self.sinks.open(&[]));
        let state = (mem::replace(&mut self.is_tail, true), mem::take(&mut self.is_discarded));
        let was_kept = mem::take(&mut self.may_be_kept);
        let (takes, mut start) = (self.table.takes.len(), binding);
        let is_host_only = self.hoisting(|this| {
            this.bodies.push(Body { number, handle: handle.clone(), may_return_closure: true });
            this.handle = handle.clone();
            let mut first = this.table.variables.len();
            if let Some((flows, sources)) = items {
                let value =
                    Bound { flows, sources, is_number: false, is_late: false, before: binding };
                first += this.bind(&closure.inputs[0], &value, binding, true).len();
            } else {
                this.bind_parameters(closure.inputs.iter(), binding);
            }
            let parameters: Vec<_> =
                this.table.variables[first..].iter().map(|it| it.place).collect();
            start = this.in_context(line, |this| this.value(&mut closure.body)).0;
            this.bodies.pop();
            // What is lent to it must be taken.
            parameters
                .into_iter()
                .map(|place| this.table.named(place))
                .map(|slot| quote!(#slot.is_plain()))
                .collect()
        });
        self.scope.truncate(scope);
        self.may_be_kept = was_kept;
        (self.is_tail, self.is_discarded, self.handle) = (state.0, state.1, outer.clone());
        self.log.host_only.push(is_host_only.clone());
        let (number, function, kinds) = (short(number), frame::function(), frame::kinds());
        if self.table.takes.len() > takes {
            self.emit(quote!(#outer.make_closure(#number, #line)));
        }
        let prologue = quote! {
            let #frame = if #is_host_only { ::core::option::Option::None } else {
                #runtime::Frame::enter_closure(&#function, #number, &#kinds, #parent)
            };
            let #handle = #runtime::Handle::of(&#frame).unless(#is_host_only);
        };
        let body = Stmt::Expr(take(&mut closure.body), None);
        *closure.body = sinks::block(vec![
            verbatim(prologue),
            Sinks::statement(binding),
            Sinks::statement(start),
            body,
        ]);
        self.sinks.rewrites += 1;
    }
}
