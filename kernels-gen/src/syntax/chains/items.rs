//! The items of a chain: a loop's head, and the statements that make each item of what that gives.

pub(super) use super::stages::Stage;
use super::{Builder, Built, refusal, stages, zips};
use crate::{
    builtins::{Effect, Method},
    syntax::{
        lower::{hoist, is_iterator, lift},
        path::{bare, bare_mut},
    },
};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprClosure, ExprMethodCall, Pat, ReturnType, parse_quote, visit::Visit};

pub(super) struct Items {
    pub(super) head: TokenStream,
    pub(super) pattern: TokenStream,
    pub(super) stages: Vec<Stage>,
    /// An item, after the stages.
    pub(super) value: TokenStream,
    /// The same in terms of the variables that first held its parts, so that the host can have references too.
    pub(super) origin: TokenStream,
    /// Whether an item's number is not that of its iteration.
    pub(super) is_sifted: bool,
    /// The parts of an item, if a closure takes each as a parameter of its own.
    pub(super) parts: Option<usize>,
    is_nested: bool,
}

/// The method of `std` with the same items as this one of rayon.
fn serial_name(name: &str) -> Option<&str> {
    match name {
        "into_par_iter" | "par_bridge" => Some("into_iter"),
        _ => name
            .strip_prefix("par_")
            .filter(|rest| Method::named(rest).is_some_and(|it| it.may(&[Effect::Iterates]))),
    }
}

/// Whether a method of this name starts a chain.
pub(super) fn is_source(name: &str) -> bool {
    let is_view = ["axis_iter", "axis_iter_mut"].contains(&name);
    is_view
        || Method::named(serial_name(name).unwrap_or(name))
            .is_some_and(|it| it.may(&[Effect::Iterates]))
}

/// Whether `return` or `?` leaves the closure that has this body.
pub(super) fn leaves(body: &Expr) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            match expr {
                Expr::Return(_) | Expr::Try(_) => self.0 = true,
                Expr::Closure(_) => {}
                _ => syn::visit::visit_expr(self, expr),
            }
        }
    }
    let mut finder = Finder(false);
    finder.visit_expr(body);
    finder.0
}

pub(super) fn as_closure(function: &Expr) -> Option<&ExprClosure> {
    if let Expr::Closure(closure) = bare(function) { Some(closure) } else { None }
}

pub(super) fn untyped(pattern: &Pat) -> &Pat {
    if let Pat::Type(typed) = pattern { &typed.pat } else { pattern }
}

impl Items {
    pub(super) fn of(head: TokenStream, item: &Ident) -> Self {
        let [pattern, value, origin] = [(); 3].map(|()| quote!(#item));
        Self {
            head,
            pattern,
            stages: Vec::new(),
            value,
            origin,
            is_sifted: false,
            parts: None,
            is_nested: false,
        }
    }

    /// Whether the body holds a loop over the items of an item.
    pub(super) fn is_nested(&self) -> bool {
        self.is_nested
    }

    /// Whether its items are just those of its head.
    pub(super) fn is_plain(&self) -> bool {
        self.stages.is_empty() && self.pattern.to_string() == self.value.to_string()
    }

    /// Notes that its head becomes this side of an adaptor, which `may_drop` some of its items.
    fn adapt(&mut self, side: char, may_drop: bool) {
        if may_drop && !stages::only_copy(&self.stages) {
            self.stages.push(Stage::PassedOver(String::new()));
        }
        for stage in &mut self.stages {
            if let Stage::PassedOver(path) = stage {
                path.insert(0, side);
            }
        }
    }

    fn give(&mut self, item: &Ident) {
        (self.value, self.origin) = (quote!(#item), quote!(#item));
    }

    /// Pairs of its items and those of `other`, which `head` gives.
    pub(super) fn paired(mut self, other: Self, head: TokenStream) -> Self {
        let pair = |first: TokenStream, second: TokenStream| quote!((#first, #second));
        self.stages.extend(other.stages);
        let (pattern, value, origin) = (
            pair(self.pattern, other.pattern),
            pair(self.value, other.value),
            pair(self.origin, other.origin),
        );
        Self { head, pattern, value, origin, ..self }
    }
}

impl Builder<'_> {
    /// The loop that runs `body` for each of the items.
    pub(super) fn nest(&self, items: &Items, body: TokenStream) -> TokenStream {
        let Items { head, pattern, .. } = items;
        let body = items.stages.iter().rev().fold(body, |inner, stage| match stage {
            Stage::Statement(first) => quote!(#first #inner),
            Stage::Around(outer) => quote!(#outer { #inner }),
            Stage::PassedOver(path) => quote!(let _ = __offload_passed_over!(#path); #inner),
        });
        quote_spanned!(self.span=> for #pattern in #head { #body })
    }

    /// The pattern that binds an item to these parameters.
    pub(super) fn parameter<'p>(
        items: &Items,
        parameters: impl IntoIterator<Item = &'p Pat>,
    ) -> TokenStream {
        let mut parameters = parameters.into_iter();
        let Some(first) = parameters.next() else { return quote!(_) };
        if items.parts.is_none() {
            return quote!(#first);
        }
        parameters
            .map(untyped)
            .fold(untyped(first).to_token_stream(), |before, next| quote!((#before, #next)))
    }

    /// What `function` gives for `argument`, which is an item or a reference to one.
    pub(super) fn applied(
        &mut self,
        items: &Items,
        function: &Expr,
        argument: TokenStream,
    ) -> Built<TokenStream> {
        let Some(closure) = as_closure(function) else {
            return match bare(function) {
                Expr::Path(_) if items.parts.is_none_or(|it| it == 1) => {
                    Ok(quote_spanned!(self.span=> #function(#argument)))
                }
                _ => refusal(
                    function,
                    "a chain that is offloaded cannot call this",
                    "write a closure here",
                ),
            };
        };
        let (pattern, body, output) =
            (Self::parameter(items, &closure.inputs), &closure.body, &closure.output);
        if leaves(body) || matches!(output, ReturnType::Type(..)) {
            let step = self.variable("step");
            return Ok(
                quote_spanned!(self.span=> ({ let #pattern = #argument; let mut #step = || #output #body; #step() })),
            );
        }
        Ok(quote_spanned!(self.span=> ({ let #pattern = #argument; #body })))
    }

    /// Gives the item a name, so that it can be borrowed and then used.
    pub(super) fn named(&mut self, items: &mut Items) -> TokenStream {
        if syn::parse2::<Ident>(items.value.clone()).is_err() {
            let (item, value) = (self.fresh("item"), &items.value);
            items.stages.push(Stage::Statement(quote!(let #item = #value;)));
            items.value = quote!(#item);
        }
        items.value.clone()
    }

    fn of_head(&mut self, head: TokenStream) -> Items {
        Items::of(head, &self.fresh("item"))
    }

    /// The items of `chain`, out of which it takes the host code.
    pub(super) fn items(&mut self, chain: &mut Expr) -> Built<Items> {
        match bare_mut(chain) {
            Expr::Call(call) if zips::start(call).is_some() => self.zip_start(call),
            Expr::MethodCall(call) if let Some(serial) = serial_name(&call.method.to_string()) => {
                let serial = Ident::new(serial, call.method.span());
                let items = self.parallel_source(call, serial)?;
                self.claimed.push(Expr::MethodCall(call.clone()));
                Ok(items)
            }
            Expr::MethodCall(call)
                if call.method == "map_init" && super::is_open(&call.receiver) =>
            {
                let mut items = self.items(&mut call.receiver)?;
                let mut map = call.clone();
                (map.method, map.args) = (
                    Ident::new("map", call.method.span()),
                    [self.with_state(&mut items, call)?].into_iter().collect(),
                );
                self.adapted(items, &mut map)
            }
            Expr::MethodCall(call)
                if !is_source(&call.method.to_string()) && super::is_open(&call.receiver) =>
            {
                let items = self.items(&mut call.receiver)?;
                self.adapted(items, call)
            }
            _ => {
                hoist(chain, &mut self.hoisted);
                Ok(self.of_head(chain.to_token_stream()))
            }
        }
    }

    fn parallel_source(&mut self, call: &mut ExprMethodCall, serial: Ident) -> Built<Items> {
        if serial == "into_iter" {
            match bare_mut(&mut call.receiver) {
                Expr::Tuple(sides) => return self.in_step(sides.elems.iter_mut().collect()),
                receiver if is_iterator(receiver) => return self.items(&mut call.receiver),
                _ => {}
            }
        }
        hoist(&mut call.receiver, &mut self.hoisted);
        call.args.iter_mut().for_each(|count| lift(count, "count", &mut self.hoisted));
        let (receiver, args) = (&call.receiver, &call.args);
        Ok(self.of_head(quote!(#receiver.#serial(#args))))
    }

    /// Rayon takes a tuple of sources for their items in step.
    fn in_step(&mut self, sides: Vec<&mut Expr>) -> Built<Items> {
        let (mut all, mut values, mut origins) = (None::<Items>, Vec::new(), Vec::new());
        for side in sides {
            let mut items = self.counted(side)?;
            values.push(items.value.clone());
            origins.push(items.origin.clone());
            all = Some(match all {
                Some(mut before) => {
                    before.adapt('0', false);
                    items.adapt('1', false);
                    let (first, second) = (&before.head, &items.head);
                    let head = quote_spanned!(self.span=> ::core::iter::zip(#first, #second));
                    before.paired(items, head)
                }
                None => items,
            });
        }
        let Some(all) = all else {
            return Err(syn::Error::new(self.span, "this chain has no source"));
        };
        Ok(Items { value: quote!((#(#values,)*)), origin: quote!((#(#origins,)*)), ..all })
    }

    /// The items of one side of a `zip`.
    fn counted(&mut self, side: &mut Expr) -> Built<Items> {
        match self.items(side)? {
            items if items.is_sifted => refusal(
                side,
                "the iterations of this side cannot be counted, as it filters",
                "zip first, and then filter",
            ),
            items => Ok(items),
        }
    }

    /// The items with their numbers before them.
    pub(super) fn enumerated(&mut self, mut items: Items, method: &Ident) -> Built<Items> {
        self.require_count(&items, method)?;
        let (head, enumerate) = (&items.head, Ident::new("enumerate", method.span()));
        let head = quote!(#head.#enumerate());
        let number = Items::of(quote!(), &self.fresh("index"));
        items.adapt('0', false);
        let stages = std::mem::take(&mut items.stages);
        Ok(Items { stages, ..number.paired(items, head) })
    }

    fn require_count(&self, items: &Items, method: &Ident) -> Built<()> {
        if !items.is_sifted {
            return Ok(());
        }
        let problem = format!(
            "`{method}` after a filter depends on all the items before it, so they cannot run at once"
        );
        refusal(
            method,
            &problem,
            "call it before the filter, or `collect` the filtered items first",
        )
    }

    fn adapted(&mut self, mut items: Items, call: &mut ExprMethodCall) -> Built<Items> {
        let (method, runtime, span) = (call.method.clone(), self.runtime, self.span);
        let (head, value) = (items.head.clone(), items.value.clone());
        match (method.to_string().as_str(), call.args.first_mut()) {
            ("with_min_len" | "with_max_len", _) => {}
            ("and", Some(producer)) if items.parts.is_some() => {
                return Ok(self.zip_and(items, producer));
            }
            ("enumerate", None) => return self.enumerated(items, &method),
            (name @ ("zip" | "zip_eq"), Some(other)) => {
                self.require_count(&items, &method)?;
                items.adapt('0', name == "zip");
                let mut other = self.counted(other)?;
                other.adapt('1', name == "zip");
                let second = &other.head;
                let head = if name == "zip" {
                    quote!(#head.zip(#second))
                } else {
                    quote_spanned!(span=> #runtime::chains::__offload_zip_eq(#head, #second))
                };
                return Ok(items.paired(other, head));
            }
            ("rev" | "skip" | "step_by" | "take", count) => {
                self.require_count(&items, &method)?;
                count.into_iter().for_each(|count| lift(count, "count", &mut self.hoisted));
                items.adapt('0', method != "rev");
                let args = &call.args;
                items.head = quote!(#head.#method(#args));
            }
            (name @ ("copied" | "cloned"), None) => {
                let item = self.fresh("item");
                let copy = if name == "copied" {
                    quote_spanned!(span=> *#value)
                } else {
                    quote_spanned!(span=> #value.clone())
                };
                items.stages.push(Stage::Statement(quote!(let #item = #copy;)));
                items.give(&item);
            }
            ("map", Some(function)) => {
                let (item, mapped) = (self.fresh("item"), self.applied(&items, function, value)?);
                items.stages.push(Stage::Statement(quote!(let #item = #mapped;)));
                items.give(&item);
            }
            (name @ ("filter" | "inspect"), Some(function)) => {
                let item = self.named(&mut items);
                let result = self.applied(&items, function, quote!(&#item))?;
                items.is_sifted |= name == "filter";
                items.stages.push(if name == "filter" {
                    Stage::Around(quote_spanned!(span=> if #result))
                } else {
                    Stage::Statement(quote!(#result;))
                });
            }
            ("filter_map", Some(function)) => {
                let (item, mapped) = (self.fresh("item"), self.applied(&items, function, value)?);
                items.stages.push(Stage::Around(
                    quote_spanned!(span=> if let ::core::option::Option::Some(#item) = #mapped),
                ));
                items.is_sifted = true;
                items.give(&item);
            }
            ("flat_map" | "flat_map_iter" | "flatten" | "flatten_iter", function) => {
                let inner = match function {
                    Some(function) => self.applied(&items, &serial(function), value)?,
                    None => value,
                };
                let item = self.fresh("item");
                items.stages.push(Stage::Around(quote_spanned!(span=> for #item in #inner)));
                (items.is_sifted, items.is_nested) = (true, true);
                items.give(&item);
            }
            _ => {
                let help = "a chain can have `map`, `filter`, `filter_map`, `flat_map`, `zip`, `enumerate`, `rev`, `skip`, `take`, `step_by`, `copied` and `cloned`; else write a `for` loop";
                return refusal(
                    &method,
                    &format!("a chain with `{method}` cannot be offloaded"),
                    help,
                );
            }
        }
        Ok(items)
    }
}

/// The closure of a `flat_map`, with a range that it hands to rayon left as it is.
fn serial(function: &Expr) -> Expr {
    fn strip(chain: &mut Expr) {
        match bare_mut(chain) {
            Expr::MethodCall(call)
                if call.method == "into_par_iter"
                    && matches!(bare(&call.receiver), Expr::Range(_)) =>
            {
                let range = &call.receiver;
                *chain = parse_quote!(#range);
            }
            Expr::MethodCall(syn::ExprMethodCall { receiver: inner, .. })
            | Expr::Closure(ExprClosure { body: inner, .. }) => strip(inner),
            Expr::Block(it) => {
                if let Some(syn::Stmt::Expr(last, None)) = it.block.stmts.last_mut() {
                    strip(last);
                }
            }
            _ => {}
        }
    }
    let mut function = function.clone();
    strip(&mut function);
    function
}
