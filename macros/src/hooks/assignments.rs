//! Assignments: to a place, and to all the elements of an array.

use super::{
    Hooks, line_of,
    methods::{self, Sequel},
    own_name,
    places::{Mode, bare, bare_mut, is_place, is_simple, name_of, root_of},
    runtime,
    sinks::{self, Sinks, take, verbatim},
    table::{Effect, Origin, PlaceId, Step, Use, short},
};
use crate::{
    quiet,
    sources::{has_function, own_clones, rival},
};
use offload_kernels_gen::syntax::FieldPath;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, ExprBinary, ExprMethodCall, Stmt, parse_quote};

/// `match value { name => { statements } }`, which keeps the temporaries of `value` as a statement does.
fn with_value(value: Expr, name: TokenStream, statements: Vec<Stmt>) -> Expr {
    let mut choice: syn::ExprMatch = parse_quote!(match () { #name => {} });
    (*choice.expr, *choice.arms[0].body) = (value, sinks::block(statements));
    Expr::Match(choice)
}

/// Whether it is simple, but for methods that numbers have.
fn is_arithmetic(expr: &Expr) -> bool {
    let is_of_numbers =
        |name: &str| methods::on_element(name) == Effect::Numeric && !has_function(name);
    match bare(expr) {
        Expr::Binary(it) => is_arithmetic(&it.left) && is_arithmetic(&it.right),
        Expr::MethodCall(it) if is_of_numbers(&it.method.to_string()) => {
            it.args.iter().chain([&*it.receiver]).all(is_arithmetic)
        }
        _ => is_simple(expr),
    }
}

/// Ends a condition with the test that a clone of an element of the slot's array is a copy.
pub(super) fn if_clones_copy(slot: &impl ToTokens) -> Option<TokenStream> {
    let types: Vec<_> = own_clones().collect();
    (!types.is_empty()).then(|| quote!(&& #slot.clones_by_copy(&[#(#types),*])))
}

impl Hooks {
    /// The two places of `(a, b) = (b, a)`.
    fn swapped(&mut self, left: &mut Expr, right: &Expr) -> Option<[PlaceId; 2]> {
        let (Expr::Tuple(left), Expr::Tuple(right)) = (left, right) else { return None };
        let paths = |tuple: &syn::ExprTuple| {
            tuple.elems.iter().map(|it| it.to_token_stream().to_string()).collect::<Vec<_>>()
        };
        let is_path = |it: &Expr| self.is_followed(it) && FieldPath::exactly(it).is_some();
        let is_swap = left.elems.len() == 2 && paths(left).into_iter().rev().eq(paths(right));
        if !is_swap || self.is_flat || !left.elems.iter().all(is_path) {
            return None;
        }
        let places = [
            self.place(&mut left.elems[0], Mode::Unique)?,
            self.place(&mut left.elems[1], Mode::Unique)?,
        ];
        for place in places {
            self.table.root(place).is_held = true;
            self.may_take(place, None);
        }
        Some(places)
    }

    pub(super) fn assignment(&mut self, expr: &mut Expr) {
        let is_statement = std::mem::take(&mut self.is_statement);
        let Expr::Assign(syn::ExprAssign { left, right, .. }) = expr else { return };
        if let Some(places) = self.swapped(left, right) {
            return self.swap(places);
        }
        let variable = name_of(left).and_then(|name| self.variable(name));
        let is_own = variable.is_some_and(|it| self.table.variables[it].body == self.body().number);
        let (first, is_closure) =
            (self.log.mentions.len(), matches!(bare(right), Expr::Closure(_)));
        let tail = std::mem::take(&mut self.is_discarded);
        let is_path = self.is_followed(left) && FieldPath::exactly(left).is_some();
        let sequel = if is_own && !is_closure { Sequel::Followed } else { Sequel::Unknown };
        let (mut flows, arrival) = self.arriving(right, sequel, is_path && is_statement);
        if sequel == Sequel::Unknown {
            flows = Default::default();
        }
        self.is_discarded = tail;
        let sources = self.log.mentions[first..].to_vec();
        if !is_closure && self.is_followed(left) {
            self.sequence_point(right);
        }
        if let Some(variable) = variable {
            flows.list.iter().for_each(|flow| self.table.root(flow.place).is_held = true);
            self.table.variables[variable].origins.extend(flows.origins(false));
            self.add_sources(variable, &sources);
        }
        if self.is_flat || is_closure || FieldPath::exactly(left).is_none() {
            return self.targets(left, &sources);
        }
        let place = self.place(left, Mode::Unique);
        let handle = self.arrive(arrival, place);
        let Some(place) = place else { return };
        let (slot, line) = (self.table.hooked(place, Use::Bind), self.context().line);
        let is_name = variable.map_or(quote!(false), |_| quote!(#slot.is_borrow()));
        self.log.uses.push((place, if variable.is_some() { Use::Bind } else { Use::WRITE }));
        let place = short(place);
        self.emit(quote!(#slot.overwrite(#handle.unless(#is_name), #place, #line)));
    }

    /// Visits the left side of an assignment, which may be a pattern of places.
    fn targets(&mut self, left: &mut Expr, sources: &[super::Mention]) {
        match bare_mut(left) {
            Expr::Tuple(syn::ExprTuple { elems: all, .. })
            | Expr::Array(syn::ExprArray { elems: all, .. })
            | Expr::Call(syn::ExprCall { args: all, .. }) => {
                all.iter_mut().for_each(|it| self.targets(it, sources))
            }
            Expr::Struct(it) => {
                it.fields.iter_mut().for_each(|it| self.targets(&mut it.expr, sources))
            }
            Expr::Range(_) | Expr::Infer(_) => {}
            place => {
                if let Some(variable) = name_of(place).and_then(|name| self.variable(name)) {
                    self.table.variables[variable].origins.push(Origin::Other);
                    self.add_sources(variable, sources);
                }
                self.operand(place, Mode::Unique);
            }
        }
    }

    /// Visits `left += right` or the like, whose sides are evaluated in an order that their types decide.
    pub(super) fn update(&mut self, ExprBinary { left, right, .. }: &mut ExprBinary) {
        if self.is_flat || FieldPath::exactly(left).is_some() {
            self.value(right);
            return self.operand(left, Mode::Unique);
        }
        let (before, own) =
            (*self.context(), name_of(root_of(left)).and_then(|name| self.variable(name)));
        if !is_arithmetic(right)
            && own.is_some_and(|own| self.variables_in(right.to_token_stream()).contains(&own))
        {
            self.context().outside = None;
        }
        self.operand(left, Mode::Unique);
        let sink = self.sinks.open(&[]);
        (self.context().cursor, self.context().outside) = (sink, before.outside);
        self.value(right);
        self.sinks.before(right, sink);
    }

    /// Comes before a statement. If that is `v.clear()`, the elements need not come back first.
    pub(super) fn clearing(&mut self, expr: &mut Expr) {
        let Expr::MethodCall(ExprMethodCall { receiver, method, args, .. }) = expr else { return };
        let is_due = method == "clear" && args.is_empty() && rival("clear").is_none();
        if is_due
            && !self.is_flat
            && FieldPath::exactly(receiver).is_some()
            && let Some(place) = self.place(receiver, Mode::Unique)
        {
            let (slot, handle, line) =
                (self.table.hooked(place, Use::Bind), self.handle.clone(), self.context().line);
            let place = short(place);
            self.emit(quote!(#slot.clear(#handle, #place, #line)));
        }
    }

    /// Rewrites a statement such as `a.fill(x)`, so that it is done on the device if the array is there.
    /// It says whether it was one.
    pub(super) fn whole_assignment(&mut self, expr: &mut Expr) -> bool {
        let Expr::MethodCall(call) = expr else { return false };
        let (name, is_view) =
            (call.method.to_string(), super::calls::is_view_chain(&call.receiver));
        let is_array = is_view
            || is_place(&call.receiver)
                && self.is_followed(&call.receiver)
                && is_simple(&call.receiver);
        let is_plain =
            |it: &mut Expr| !matches!(bare(it), Expr::Closure(_)) && !self.has_attributes(it);
        let is_due = methods::is_assignment(&name)
            && is_array
            && call.args.len() == 1
            && call.turbofish.is_none();
        if !is_due
            || self.is_flat
            || self.table.is_of_closure
            || !call.args.iter_mut().all(is_plain)
        {
            return false;
        }
        let first = self.log.mentions.len();
        let was_operand = std::mem::replace(&mut self.is_operand, true);
        *expr = self.assign_on_device(call, is_view);
        self.is_operand = was_operand;
        self.link_since(first);
        self.sinks.rewrites += 1;
        true
    }

    /// A slot for the type of a value, which `tie` gives it in unreachable code.
    fn value_slot(&mut self) -> proc_macro2::Ident {
        let place = self.table.add_place(Step::Value);
        (self.table.places[place].tie, self.table.places[place].has_known_head) =
            (Some(self.cfgs.clone()), true);
        self.table.named(place)
    }

    fn assign_on_device(&mut self, call: &mut ExprMethodCall, is_view: bool) -> Expr {
        let (runtime, quiet, handle, method) =
            (runtime(), quiet(), self.handle.clone(), call.method.clone());
        let number = self.sinks.open(&[]).number();
        let [local, value, view] = ["type", "value", "view"].map(|name| own_name(name, number));
        let (value_slot, result_slot, line) = (self.value_slot(), self.value_slot(), line_of(call));
        let written = if is_view { parse_quote!(#view) } else { *call.receiver.clone() };
        let mut made = is_view.then(|| std::mem::replace(&mut *call.receiver, written.clone()));
        let viewed = made.as_mut().and_then(|it| self.flow(it).list.pop()).map(|flow| flow.place);

        let mut argument = std::mem::replace(&mut call.args[0], parse_quote!(#value));
        let (source_start, source) = self.in_context(line, |this| match method == "fill" {
            true => (this.value(&mut argument), None).1,
            false => Some(this.argument(&mut argument, false)),
        });
        let (fallback_start, place) = self.in_context(line, |this| {
            let place = if is_view { viewed } else { this.place(&mut call.receiver, Mode::Unique) };
            this.hand_over(source.as_slice());
            place.inspect(|&place| this.touch(place, Use::WRITE))
        });
        let (slot, target) = match place {
            Some(place) if !is_view => (self.table.named(place), self.elements(place, &written)),
            _ => {
                let slot = self.value_slot();
                (
                    slot.clone(),
                    place.map(|_| (quote!(#handle.is_on()), quote!(#slot.elements(&#view)))),
                )
            }
        };
        let tie = is_view.then(|| quote!(#slot.tie(&#view);));
        place.into_iter().for_each(|place| self.table.root(place).is_held = true);
        let is_standard = if method == "clone_from" {
            quote!(#slot.clones_elements())
        } else {
            quote!(#slot.is_standard(#result_slot))
        };
        let is_done =
            place.map(short).zip(target).map_or(quote!(false), |(place, (condition, to))| {
                let done = match method == "fill" {
                    true => quote!(#handle.fill((#place, #line), #local, &#value)),
                    false if method == "clone_from" => {
                        quote!(#handle.copy_alike((#place, #line), #local, #value_slot.elements(&#value)))
                    }
                    false => {
                        quote!(#handle.copy((#place, #line), #local, #value_slot.elements(&#value)))
                    }
                };
                let is_copy = (method != "copy_from_slice").then(|| if_clones_copy(&slot));
                quote!(#condition && #is_standard #is_copy && { let #local = #to; unsafe { #done } })
            });
        let types = quote! {
            let #local = #runtime::Slot::<_, #runtime::Untied>::NEW;
            #quiet
            if false {
                loop {}
                #tie
                let _ = #written.#method(#local.value());
                #value_slot.tie(&#local.value());
            }
            #quiet
            if false {
                loop {}
                use #runtime::Interposed as _;
                #result_slot.tie(&#written.#method(#local.value()));
            }
        };
        let mut test: syn::ExprIf = parse_quote!(if true {} else { #runtime::nothing() });
        *test.cond = Expr::Verbatim(quote!(!(#is_done)));
        let real = Stmt::Expr(Expr::MethodCall(call.clone()), None);
        test.then_branch.stmts = vec![Sinks::statement(fallback_start), real];
        let passed = sinks::call(quote!(#local.pass), [take(&mut argument)]);
        let choice = with_value(passed, quote!(#value), vec![Stmt::Expr(Expr::If(test), None)]);
        let statements =
            vec![verbatim(types), Sinks::statement(source_start), Stmt::Expr(choice, None)];
        match made {
            Some(made) => with_value(made, quote!(mut #view), statements),
            None => sinks::block(statements),
        }
    }
}
