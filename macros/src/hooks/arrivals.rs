//! Values that bring their arrays along on the device when a `let` or an assignment stores them: one that
//! is moved, a clone, and what a marked function returns or a chain collects.

use super::{
    Hooks,
    directives::collects,
    methods::Sequel,
    own_name,
    patterns::Flows,
    places::{Mode, bare, name_of},
    runtime,
    sinks::{self, take},
    table::{Origin, PlaceId, short},
};
use crate::sources::rival;
use offload_kernels_gen::syntax::{FieldPath, mentions};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Block, Expr, Local, Stmt, Type, parse_quote};

/// A value whose code is waiting to be told the place that it goes to.
pub(super) enum Arrival {
    /// That of a place, and the handle of the hooks that a move which is followed does not need.
    Moved(PlaceId, Ident),
    /// A clone. The variables hold the slot and the number of its place, and whether a device has made it.
    Cloned { target: Ident, is_made: Ident },
    /// The result of the call with this number.
    Returned(usize),
    /// What a chain collects. The variable holds the number of its place.
    Collected(Ident),
}

fn is_clone(call: &syn::ExprMethodCall) -> bool {
    let name = call.method.to_string();
    matches!(&*name, "clone" | "to_vec" | "to_owned")
        && call.args.is_empty()
        && rival(&name).is_none()
}

/// Whether it is written as such a value.
pub(super) fn may_arrive(value: &Expr) -> bool {
    FieldPath::exactly(value).is_some() || matches!(value, Expr::MethodCall(call) if is_clone(call))
}

/// Gives a name to the vector that a function's last chain collects, so that it is returned like a variable.
pub(super) fn name_result(body: &mut Block, result: Option<&Type>) {
    let Some(ty @ Type::Path(path)) = result else { return };
    let is_vector = path.path.segments.last().is_some_and(|it| it.ident == "Vec");
    if let Some(Stmt::Expr(chain @ Expr::MethodCall(_), None)) = body.stmts.last_mut()
        && is_vector
        && collects(chain, &[])
        && !mentions(quote!(#ty), &|it| it == "impl")
    {
        let name = own_name("result", 0);
        let mut binding: Stmt = parse_quote!(let #name: #ty = (););
        if let Stmt::Local(Local { init: Some(init), .. }) = &mut binding {
            *init.expr = std::mem::replace(chain, parse_quote!(#name));
        }
        body.stmts.insert(body.stmts.len() - 1, binding);
    }
}

impl Hooks {
    /// The place that an expression is, if that takes nothing but names.
    fn path(&mut self, expr: &Expr) -> Option<PlaceId> {
        let mut copy = bare(expr).clone();
        let is_path = FieldPath::exactly(&copy).is_some() && !self.has_attributes(&mut copy);
        let (mentions, is_followed) = (self.log.mentions.len(), is_path && self.is_followed(expr));
        let place = is_followed.then(|| self.place(&mut copy, Mode::Value));
        self.log.mentions.truncate(mentions);
        place.flatten()
    }

    /// Visits a value. If it `is_stored` by the statement at hand and nothing else is evaluated there,
    /// [`Self::arrive`] must follow.
    pub(super) fn arriving(
        &mut self,
        value: &mut Expr,
        sequel: Sequel,
        is_stored: bool,
    ) -> (Flows, Option<Arrival>) {
        let (number, is_stored) = (self.sinks.open(&[]).number(), is_stored && !self.is_flat);
        if is_stored && collects(value, &[]) {
            let name = self.collected.insert(own_name("collected", number)).clone();
            return (self.result(value, sequel), Some(Arrival::Collected(name)));
        }
        if !is_stored || self.has_attributes(value) {
            return (self.result(value, sequel), None);
        }
        if let Some(from) = self.path(value) {
            let own = own_name("handle", number);
            let outer = std::mem::replace(&mut self.handle, own.clone());
            let flows = self.result(value, sequel);
            self.handle = outer;
            return (flows, Some(Arrival::Moved(from, own)));
        }
        let Some((condition, from)) = self.source_of_clone(value) else {
            let flows = self.result(value, sequel);
            let arrival = flows.call.map(Arrival::Returned);
            return (flows, arrival);
        };
        let [target, is_made, clone] =
            ["target", "is_made", "clone"].map(|it| own_name(it, number));
        let (flows, line) = (self.branch(value, None, sequel), self.context().line);
        let (handle, option) = (&self.handle, quote!(::core::option::Option));
        let made = quote!(if #condition {
            let #clone = #from;
            unsafe { #target.0.cloned(#handle, (#target.1, #line), #clone) }
        } else {
            #option::None
        });
        let mut choice: syn::ExprMatch = parse_quote!(match () {
            #option::None => {}
            #option::Some(#clone) => { #is_made.set(true); #clone }
        });
        *choice.expr = sinks::call(quote!(::core::convert::identity), [Expr::Verbatim(made)]);
        (*choice.arms[0].body, choice.arms[0].comma) = (take(value), Some(Default::default()));
        *value = Expr::Match(choice);
        (flows, Some(Arrival::Cloned { target, is_made }))
    }

    /// If a value may be a clone of an array, the condition for that and where the array's elements lie.
    fn source_of_clone(&mut self, value: &Expr) -> Option<(TokenStream, TokenStream)> {
        let Expr::MethodCall(call) = value else { return None };
        let place = is_clone(call).then(|| self.path(&call.receiver))??;
        let (condition, elements) = self.elements(place, &call.receiver)?;
        let slot = self.table.named(place);
        let is_copy = super::assignments::if_clones_copy(&slot);
        Some((quote!(#condition #is_copy), elements))
    }

    /// Tells a value its place, if that is followed. Returns the handle for the hook that ends the old value there.
    pub(super) fn arrive(&mut self, arrival: Option<Arrival>, to: Option<PlaceId>) -> TokenStream {
        let (runtime, handle, line) = (runtime(), self.handle.clone(), self.context().line);
        let Some(arrival) = arrival else { return handle.into_token_stream() };
        let place = to;
        let to = to.map(|place| {
            self.table.root(place).is_held = true;
            (self.table.named(place), short(place))
        });
        match arrival {
            Arrival::Moved(from, own) => {
                self.table.root(from).is_held |=
                    self.table.calls.iter().any(|it| it.result == Some(from));
                let (slot, from) = (self.table.named(from), short(from));
                let value = to.map_or(
                    quote!(#handle),
                    |(_, to)| quote!(#slot.move_to(#handle, #from, #to, #line)),
                );
                self.declare(quote!(let #own = #value;));
                own.into_token_stream()
            }
            Arrival::Cloned { target, is_made } => {
                let nowhere =
                    quote!((#runtime::Slot::<#runtime::Untied, #runtime::Untied>::NEW, 0));
                let value = to.map_or(nowhere, |(slot, place)| quote!((#slot, #place)));
                self.declare(
                    quote!(let (#target, #is_made) = (#value, ::core::cell::Cell::new(false));),
                );
                quote!(#handle.unless(#is_made.get()))
            }
            Arrival::Returned(call) => {
                let Some(to) = place else { return handle.into_token_stream() };
                let (waiting, handle) = self.wait_for(to);
                self.table.calls[call].result = Some(waiting);
                handle
            }
            Arrival::Collected(name) => {
                let Some(to) = place else {
                    self.declare(quote!(let #name = ::core::option::Option::None;));
                    return handle.into_token_stream();
                };
                let (waiting, handle) = self.wait_for(to);
                let (slot, waiting) = (self.table.named(waiting), short(waiting));
                self.declare(quote!(let #name = #slot.is_vector().then_some(#waiting);));
                handle
            }
        }
    }

    /// Adds a variable that holds the arrays of a new value until the old one in `to` has ended, and the
    /// hook that moves them on. Returns its place, and the handle for the hook that ends the old value.
    fn wait_for(&mut self, to: PlaceId) -> (PlaceId, TokenStream) {
        let name = own_name("waiting", self.sinks.open(&[]).number());
        let variable = self.add_variable(&name, self.body().number);
        let variable = &mut self.table.variables[variable];
        (variable.origins, variable.is_held) = (vec![Origin::Other], true);
        let (place, handle, line) = (variable.place, &self.handle.clone(), self.context().line);
        self.table.places[place].like = Some(to);
        let (slot, from, to) = (self.table.named(place), short(place), short(to));
        (place, quote!(#slot.move_on(#handle, #from, #to, #line)))
    }

    /// Comes before the visit of a value that the body at hand returns.
    pub(super) fn departing(&mut self, value: &Expr) {
        let is_of_function = self.body().number == 0 && !self.table.is_of_closure && !self.is_flat;
        let is_due = is_of_function && !self.table.returns_view && name_of(value).is_some();
        if let Some(place) = is_due.then(|| self.path(value)).flatten() {
            let (slot, handle, line) =
                (self.table.named(place), self.handle.clone(), self.context().line);
            let place = short(place);
            self.emit(quote!(#slot.return_value(#handle, #place, #line)));
        }
    }
}
