//! Code in a loop that the host runs afterwards, for one iteration alone.
//!
//! The iterations compete for it: in a *choice* the best key wins, and among *exits* the earliest.
//! The winner leaves the variables that the code uses in hidden reductions, which are combined whole.

use super::{Edition, Lowering, host_code::may_use_arrays};
use crate::{
    ir::{self, Kind, Local, Reduce},
    syntax::{WithoutDirectives, hidden, mentioned_names, spelled},
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, LitBool, Token, parse::ParseStream, parse_quote, visit_mut::VisitMut};

/// The hidden variables of one competition, and the host's code for its winner.
pub struct Choice {
    /// Its variables. The first holds the number of the winner's code, from 1, and the second its position.
    pub variables: Vec<Ident>,
    /// The variable of its key, whether the greatest wins, and whether the last of equal ones does.
    pub key: Option<(Ident, bool, bool)>,
    /// The host's code for each place at which an iteration can win.
    pub outcomes: Vec<Outcome>,
}

/// Host code for a winner.
pub struct Outcome {
    /// Declares the variables of the loop that `code` uses, from what the winner has left.
    pub bindings: TokenStream,
    /// Whether it uses the item of the outermost loop, which the host must take from the head again.
    pub needs_item: bool,
    /// Whether it may use an array.
    pub needs_arrays: bool,
    /// The names of the loop's variables that it uses.
    pub(super) locals: Vec<String>,
    /// The user's code.
    pub code: TokenStream,
}

#[derive(Default)]
pub(super) struct Choices {
    pub(super) all: Vec<Choice>,
    /// The one that is being lowered, and that of the exits.
    pub(super) current: Option<usize>,
    pub(super) exits: Option<usize>,
    /// Whether the unit is a loop, and not a routine or a `serial` block.
    pub(super) is_in_loop: bool,
    /// The locals of the outermost loop's pattern.
    pub(super) item: std::ops::Range<Local>,
    /// Declares what ties the types of the winner's values to the host's code.
    pub(super) slots: TokenStream,
}

/// The variable of the copy for all cores that counts the outermost loop's iterations, from 1.
pub(super) fn position() -> Ident {
    hidden("position", Span::call_site())
}

impl Lowering<'_> {
    /// Adds a hidden reduction to the choice `of`, and gives its variable and its number.
    fn member(&mut self, of: usize, name: &str) -> (Ident, usize) {
        let at = self.unit.clauses.reductions.len();
        let is_taken = |it: &ir::Reduction| it.name == name;
        let name = if self.unit.clauses.reductions.iter().any(is_taken) {
            format!("{name}{at}")
        } else {
            name.into()
        };
        let variable = Ident::new(&name, Span::mixed_site());
        let (name, target) = self.reduction_target(&parse_quote!(#variable));
        self.unit.clauses.reductions.push(ir::Reduction {
            name,
            op: Reduce::Max,
            scan: false,
            target,
        });
        self.roles.reduced.push(parse_quote!(#variable));
        self.unit.clauses.selections[of].members.push(at);
        self.choices.all[of].variables.push(variable.clone());
        (variable, at)
    }

    /// Begins a choice, whose key is the greatest or the least if it has one.
    pub(super) fn new_choice(&mut self, key: Option<(bool, bool)>) -> usize {
        let (of, op) = (
            self.choices.all.len(),
            key.map(|(is_max, _)| if is_max { Reduce::Max } else { Reduce::Min }),
        );
        let last_wins = key.is_some_and(|it| it.1);
        self.unit.clauses.selections.push(ir::Selection { members: Vec::new(), op, last_wins });
        self.choices.all.push(Choice { variables: Vec::new(), key: None, outcomes: Vec::new() });
        let names: &[_] = if key.is_some() {
            &["chosen", "chosen_at"]
        } else {
            &["exit", "exit_at", "exit_order"]
        };
        names.iter().for_each(|name| _ = self.member(of, name));
        self.choices.all[of].key =
            key.map(|(is_max, last_wins)| (self.member(of, "chosen_key").0, is_max, last_wins));
        of
    }

    /// Declares a slot that outlives the typed copy.
    pub(super) fn host_slot(&mut self, kind: TokenStream, span: Span) -> Ident {
        self.slots += 1;
        let (name, runtime) =
            (hidden(format_args!("kind{}", self.slots), span), self.runtime(span));
        self.choices.slots.extend(quote_spanned!(span=> let #name = #runtime::#kind::NEW;));
        name
    }

    /// Has the winner of the choice `of` run `code` on the host. It gives what the iteration does for that, as IR and as code.
    pub(super) fn record(
        &mut self,
        of: usize,
        mut code: syn::Block,
        span: Span,
    ) -> (ir::Expr, TokenStream) {
        WithoutDirectives.visit_block_mut(&mut code);
        let names = mentioned_names(&code);
        let mut locals: Vec<Local> = names.iter().filter_map(|name| self.lookup(name)).collect();
        locals.sort_unstable();
        locals.dedup();
        // A reference cannot come back from a device, so the host takes the item from the head itself.
        let is_in_item = |local: &Local| {
            self.choices.item.contains(local)
                && !self.numbers.contains(local)
                && !self.unit.locals[*local].mutable
        };
        let names = locals.iter().map(|&local| self.unit.locals[local].name.clone()).collect();
        let needs_item = locals.iter().any(is_in_item);
        locals.retain(|local| !is_in_item(local));
        let needs_arrays = needs_item || may_use_arrays(&code);
        let (runtime, number) =
            (self.runtime(span), self.choices.all[of].outcomes.len() as u32 + 1);
        let first = self.unit.clauses.selections[of].members[0];
        let [which, at] = [0, 1].map(|at| self.choices.all[of].variables[at].clone());
        let position =
            if self.edition == Edition::Typed { quote!(0) } else { position().into_token_stream() };
        let (mut puts, mut bindings) =
            (quote!(#which.put(#number); #at.put(#position as usize);), TokenStream::new());
        if let Choice { key: None, variables, .. } = &self.choices.all[of] {
            // Only a kernel needs the order.
            let order = &variables[2];
            puts.extend(quote!(#order.put(0usize);));
        }
        let mut stores = vec![(
            first,
            Kind::Integer(number.into(), ir::Typed::Known(crate::types::Scalar::U32)),
        )];
        for local in locals {
            let (name, prefix) = (
                self.idents[local].clone(),
                if self.choices.all[of].key.is_some() { "chosen" } else { "exit" },
            );
            let (variable, member) = self.member(
                of,
                &format!(
                    "{prefix}_{}",
                    self.unit.locals[local].name.trim_start_matches("__offload_")
                ),
            );
            let kind = self.host_slot(quote!(Carry::<_>), name.span());
            let carry = if self.edition == Edition::Typed {
                quote!(#kind.tied(&#name))
            } else {
                quote!(#runtime::Carry::of(&#name))
            };
            puts.extend(quote!(#variable.put(unsafe { #carry.value(&#name) });));
            bindings.extend(quote!(let mut #name = unsafe { #kind.lend(&#variable) };));
            stores.push((member, Kind::Value(Box::new(self.node(Kind::Local(local), span)), None)));
        }
        let code = self.among_items(quote!(#code));
        self.choices.all[of].outcomes.push(Outcome {
            bindings,
            needs_item,
            needs_arrays,
            locals: names,
            code,
        });
        let stores = stores.into_iter().map(|(member, value)| {
            let parts = [Kind::Accumulator(member), value].map(|kind| self.node(kind, span));
            self.node(Kind::Assign(Box::new(parts)), span)
        });
        let stores = stores.chain([ir::Expr::default()]).collect();
        (self.node(Kind::Block(None, stores), span), puts)
    }

    /// Lowers a macro that only `chains` and `extremes` write.
    pub(super) fn own_macro(
        &mut self,
        expr: &mut Expr,
        call: &syn::Macro,
        name: &str,
        span: Span,
    ) -> syn::Result<Kind> {
        let (runtime, current) = (self.runtime(span), self.choices.current);
        let (kind, code) = match (name, current) {
            ("choice", _) => {
                let (is_max, last_wins, mut body) =
                    call.parse_body_with(|input: ParseStream| {
                        let flag = || {
                            Ok::<_, syn::Error>(
                                (input.parse::<LitBool>()?.value, input.parse::<Token![,]>()?).0,
                            )
                        };
                        Ok((flag()?, flag()?, input.parse::<syn::Block>()?))
                    })?;
                let of = self.new_choice(Some((is_max, last_wins)));
                self.choices.current = Some(of);
                let lowered = self.block(&mut body, None);
                self.choices.current = current;
                (Kind::Choice(of, Box::new(lowered)), quote!(#body))
            }
            ("compete", Some(of))
                if let Some((best, is_max, last_wins)) = self.choices.all[of].key.clone() =>
            {
                let mut key = call.parse_body()?;
                let (lowered, which) = (self.boxed(&mut key), &self.choices.all[of].variables[0]);
                let key = quote!(#runtime::Carry::of(&#key).value(&#key));
                (
                    Kind::Compete(of, lowered),
                    quote!(unsafe { #best.compete(#key, &#which, #is_max, #last_wins) }),
                )
            }
            ("passed_over", _) => {
                (Kind::PassedOver(call.parse_body::<syn::LitStr>()?.value()), quote!(()))
            }
            ("state", _) => (Kind::State(self.boxed(&mut call.parse_body()?)), quote!(())),
            ("record", Some(of)) => {
                let (lowered, puts) = self.record(of, call.parse_body()?, span);
                (lowered.kind, quote!({ #puts }))
            }
            _ => {
                let mut parts = call.parse_body_with(
                    syn::punctuated::Punctuated::<Expr, Token![,]>::parse_separated_nonempty,
                )?;
                let (lowered, own, given) =
                    (self.boxed(&mut parts[0]), hidden("given", span), &parts[0]);
                let mut value = quote!(unsafe { #runtime::Carry::of(#own).value(#own) });
                if let (Some(like), Edition::Typed) = (parts.get(1), self.edition) {
                    value = quote_spanned!(span=> #runtime::chains::like(&#like, #value));
                }
                let op = parts
                    .get(2)
                    .map(|it| if spelled(it) == "Sum" { Reduce::Sum } else { Reduce::Product });
                (
                    Kind::Value(lowered, op),
                    quote_spanned!(span=> match &(#given) { #own => #value }),
                )
            }
        };
        *expr = Expr::Verbatim(quote!((#code)));
        Ok(kind)
    }
}
