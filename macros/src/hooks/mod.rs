//! Hooks in a marked function's host code, which keep its view of every array fresh.
//!
//! The function gets a table of its variables and the places in them. Each use of a place gets a hook
//! that names it by number, so that a hook borrows nothing and changes no type. The macro knows only
//! how a place is used; what that means for its type is decided in `runtime/src/data/frame`. Whatever
//! is not understood here counts as a write to all that it mentions.

mod arrivals;
mod assignments;
mod calls;
mod closures;
mod control;
mod directives;
mod elements;
mod escapes;
mod expressions;
mod frame;
mod macros;
mod methods;
mod patterns;
mod places;
mod receivers;
mod sinks;
mod statements;
mod table;

pub(crate) use directives::{is_collection, take_holders};
pub(crate) use frame::{Position, add_hooks};
pub(crate) use methods::is_consumer;
pub(crate) use places::is_simple;

use offload_kernels_gen::syntax::hidden;
use proc_macro2::{Ident, LineColumn, Span, TokenStream};
use quote::{ToTokens, quote};
use sinks::{Sink, Sinks};
use std::collections::HashMap;
use syn::Attribute;
use table::{PlaceId, Table, Use, VariableId};

/// The path of what hooks name in the runtime.
fn runtime() -> TokenStream {
    let runtime = crate::runtime();
    quote!(#runtime::hooks)
}

fn own_name(name: &str, number: usize) -> Ident {
    hidden(format_args!("{name}{number}"), Span::call_site())
}

/// The variable that holds the slot of a place.
fn slot(place: PlaceId) -> Ident {
    own_name("slot", place)
}

fn line_of(tokens: &impl ToTokens) -> u32 {
    let first = tokens.to_token_stream().into_iter().next();
    first.map_or(Span::call_site(), |token| token.span()).start().line as u32
}

/// A statement, or other code that has a place before it for hooks and their variables.
#[derive(Clone, Copy)]
struct Context {
    start: Sink,
    /// Where the next hook goes: after the last thing that may have run other code.
    cursor: Sink,
    /// The same for a hook that borrows, which must not stand inside a subscript.
    outside: Option<Sink>,
    body: usize,
    line: u32,
}

/// A use of a place, as far as borrows are concerned.
#[derive(Clone, Copy)]
struct Mention {
    place: PlaceId,
    /// Whether it may give rise to a mutable borrow.
    is_unique: bool,
}

/// The function, or a closure that shares its table.
struct Body {
    number: usize,
    /// The variable that holds its frame's handle.
    handle: Ident,
    /// Whether a closure in its result could outlive it.
    may_return_closure: bool,
}

/// What has been met in the host loops and closures that are being visited.
#[derive(Default)]
struct Log {
    uses: Vec<(PlaceId, Use)>,
    /// Constant conditions, which all hold if nothing is lent to marked code.
    host_only: Vec<TokenStream>,
    mentions: Vec<Mention>,
    /// How many places have been given to calls that may be of marked functions.
    lends: usize,
    /// Whether the statement at hand may have borrowed from a name that is not followed.
    borrows_unfollowed: bool,
    /// Whether that name may be a variable, such as one that a macro has declared.
    names_hidden: bool,
}

/// Adds the hooks to one function.
struct Hooks {
    table: Table,
    sinks: Sinks,
    /// Each name in scope, and its variable unless it is plainly a number.
    scope: Vec<(places::Name, Option<VariableId>)>,
    contexts: Vec<Context>,
    bodies: Vec<Body>,
    /// The handle of the hooks at hand, which is off inside a loop whose hooks have been hoisted.
    handle: Ident,
    log: Log,
    /// The `#[cfg]`s around the code at hand.
    cfgs: Vec<Attribute>,
    /// Whether the code at hand stays as it is, and all its hooks go before it.
    is_flat: bool,
    /// Whether the code at hand is part of a larger call or assignment.
    is_operand: bool,
    /// Whether a value made here may be the result of its body, and whether it surely is not.
    is_tail: bool,
    is_discarded: bool,
    /// Whether the closure at hand is given to something in which it may outlive the body around it.
    may_be_kept: bool,
    /// How many parameters name a lifetime, through which one can keep a borrow of another.
    named_lifetimes: usize,
    /// The names in patterns that start with a capital. Each may be a constant or a variable.
    capitals: Vec<Ident>,
    last_mentions: HashMap<Ident, LineColumn>,
    /// The handle that was at hand where each variable was bound.
    handles: Vec<Ident>,
    /// The names that the function's own `macro_rules` may use.
    macro_names: Vec<Ident>,
    /// The names in the statement at hand.
    statement_names: Vec<Ident>,
    /// If the next directive's chain collects for a `let`, the variable that holds the place of that.
    collected: Option<Ident>,
    /// Whether the next assignment is a whole statement.
    is_statement: bool,
    /// Whether the next method call is the receiver of one that runs an iterator to its end.
    is_used_up: bool,
}

impl Hooks {
    fn context(&mut self) -> &mut Context {
        self.contexts.last_mut().expect("all code is in a context")
    }

    fn body(&self) -> &Body {
        self.bodies.last().expect("all code is in a body")
    }

    /// Adds a hook after all that has been evaluated so far.
    fn emit(&mut self, hook: TokenStream) {
        let cursor = self.context().cursor;
        self.sinks.push(cursor, hook);
    }

    /// Adds a statement before the one at hand.
    fn declare(&mut self, statement: TokenStream) {
        let start = self.context().start;
        self.sinks.declare(start, statement);
    }

    /// The hook for a use of a place, with a handle of its own.
    fn touch_with(&mut self, place: PlaceId, how: Use, handle: TokenStream) -> TokenStream {
        let (slot, line) = (self.table.hooked(place, how), self.context().line);
        self.log.uses.push((place, how));
        let place = table::short(place);
        quote!(#slot.touch(#handle, #place, #how, #line))
    }

    /// Readies a place for a use by host code.
    fn touch(&mut self, place: PlaceId, how: Use) {
        let hook = self.touch_with(place, how, self.handle.to_token_stream());
        let cursor = self.context().cursor;
        self.sinks.push_touch(cursor, (place, how, self.handle.clone()), hook);
    }

    /// Visits code that may run many times. If it lends nothing to marked code, its hooks run once, at
    /// the cursor. This returns the condition for that.
    fn hoisting(&mut self, visit: impl FnOnce(&mut Self) -> Vec<TokenStream>) -> TokenStream {
        let (uses, conditions) = (self.log.uses.len(), self.log.host_only.len());
        let (Context { cursor, line, .. }, handle) = (*self.context(), self.handle.clone());
        let more = visit(self);
        let mut conditions: Vec<_> = self.log.host_only[conditions..].iter().chain(&more).collect();
        let mut seen = std::collections::HashSet::new();
        conditions.retain(|it| seen.insert(it.to_string()));
        let condition =
            if seen.contains("false") { quote!(false) } else { quote!(true #(&& #conditions)*) };
        let mut all = Vec::new();
        for used in &self.log.uses[uses..] {
            if !all.contains(used) {
                all.push(*used);
            }
        }
        if !all.is_empty() && !seen.contains("false") {
            let each = all
                .iter()
                .map(|&(place, how)| (place as u16, how))
                .map(|(place, how)| quote!((#place, #how)));
            self.sinks
                .push(cursor, quote!(#handle.hoist(#condition, const { &[#(#each),*] }, #line)));
        }
        condition
    }
}
