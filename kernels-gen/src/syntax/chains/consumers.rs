//! The last call of a chain, as the body of a loop and the value that follows from it.

use super::{
    Builder, Built,
    items::{Items, as_closure, untyped},
    pieces::Folded,
    refusal,
};
use crate::{
    ir::Reduce,
    syntax::{
        path::{bare, bare_mut},
        spelled,
    },
};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{
    Expr, ExprMethodCall, Pat, Stmt, parse_quote, parse_quote_spanned,
    visit_mut::{self, VisitMut},
};

/// The kinds of calls that end a chain.
#[derive(Clone, Copy, PartialEq)]
enum Consumer {
    ForEach,
    ForEachInit,
    TryForEach,
    Total(Reduce),
    Count,
    Fold,
    Reduce,
    Extreme,
    Search,
    Collect,
}

fn consumer(call: &ExprMethodCall) -> Option<Consumer> {
    Some(match (call.method.to_string().as_str(), call.args.len()) {
        ("for_each" | "par_for_each", 1) => Consumer::ForEach,
        ("for_each_init", 2) => Consumer::ForEachInit,
        ("try_for_each", 1) => Consumer::TryForEach,
        ("sum", 0) => Consumer::Total(Reduce::Sum),
        ("product", 0) => Consumer::Total(Reduce::Product),
        ("count", 0) => Consumer::Count,
        ("fold" | "reduce", 2) | ("par_fold", 3) => Consumer::Fold,
        ("reduce" | "reduce_with", 1) => Consumer::Reduce,
        ("min" | "max", 0) | ("min_by" | "max_by" | "min_by_key" | "max_by_key", 1) => {
            Consumer::Extreme
        }
        ("any" | "all" | "position" | "position_first" | "position_any", 1) => Consumer::Search,
        (
            "find" | "find_first" | "find_any" | "find_map" | "find_map_first" | "find_map_any",
            1,
        ) => Consumer::Search,
        ("collect" | "collect_vec" | "unzip", 0)
        | ("collect_into_vec" | "map_collect" | "par_map_collect", 1) => Consumer::Collect,
        _ => return None,
    })
}

pub(super) fn is_consumer(call: &ExprMethodCall) -> bool {
    consumer(call).is_some()
}

/// What to do with the value of a closure's `Ok` or `Some`, as a statement.
type OnSuccess<'a> = &'a dyn Fn(TokenStream) -> TokenStream;

/// The value that `expr` wraps in `Ok` or `Some`.
fn success(expr: &Expr) -> Option<&Expr> {
    let Expr::Call(call) = bare(expr) else { return None };
    call.args.first().filter(|_| {
        ["Ok", "Some"].contains(&spelled(&call.func).split("::").next().unwrap_or_default())
    })
}

/// Makes the result of a closure that can fail a statement, which leaves unless it is a success.
fn attempted(result: &mut Expr, then: OnSuccess) {
    let last = |block: &mut syn::Block| {
        if let Some(Stmt::Expr(result, None)) = block.stmts.last_mut() {
            attempted(result, then);
        }
    };
    let span = syn::spanned::Spanned::span(result);
    let statement = match bare_mut(result) {
        Expr::Block(it) if it.label.is_none() => return last(&mut it.block),
        Expr::If(it) => {
            last(&mut it.then_branch);
            return it.else_branch.iter_mut().for_each(|(_, otherwise)| attempted(otherwise, then));
        }
        Expr::Match(it) => {
            return it.arms.iter_mut().for_each(|arm| attempted(&mut arm.body, then));
        }
        Expr::Return(_) | Expr::Continue(_) => return,
        failure if crate::syntax::lower::is_failure(failure) => {
            quote_spanned!(span=> return #failure;)
        }
        other => {
            then(success(other).map_or(quote_spanned!(span=> (#other)?), |value| quote!(#value)))
        }
    };
    *result = parse_quote_spanned!(span=> { #statement });
}

/// Whether `call` is written as giving a `Result` or an `Option`.
fn is_fallible(call: &ExprMethodCall) -> bool {
    call.turbofish
        .iter()
        .flat_map(|it| &it.args)
        .any(|argument| matches!(argument, syn::GenericArgument::Type(ty) if can_fail(ty)))
}

/// Whether `ty` is written as a `Result` or an `Option`.
fn can_fail(ty: &syn::Type) -> bool {
    matches!(ty, syn::Type::Path(it) if it.path.segments.last().is_some_and(|last| last.ident == "Result" || last.ident == "Option"))
}

/// Writes into the last call of a chain that its value has the type `ty`, if that decides what the chain does.
pub fn expect_type(expr: &mut Expr, ty: &syn::Type) {
    if let Expr::MethodCall(call) = expr
        && call.turbofish.is_none()
        && can_fail(ty)
        && matches!(consumer(call), Some(Consumer::Total(_))) | (call.method == "collect")
    {
        let is_opaque = crate::syntax::mentions(quote!(#ty), &|it| it == "impl");
        call.turbofish = (!is_opaque).then(|| parse_quote!(::<#ty>));
    }
}

/// Turns each `return` of a closure's body into the end of an iteration.
struct Returns<'a> {
    label: syn::Lifetime,
    then: Option<OnSuccess<'a>>,
    is_used: bool,
}

impl VisitMut for Returns<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Closure(_) => {}
            Expr::Return(it)
                if !it.expr.as_deref().is_some_and(crate::syntax::lower::is_failure) =>
            {
                let (label, mut value) = (&self.label, it.expr.take());
                value.iter_mut().zip(self.then).for_each(|(value, then)| attempted(value, then));
                let value = value.into_iter();
                *expr =
                    parse_quote_spanned!(it.return_token.span=> { #(#value;)* continue #label });
                self.is_used = true;
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}

impl Builder<'_> {
    /// The loop and the value of the chain that `call` ends.
    pub(super) fn consume(
        &mut self,
        call: &mut ExprMethodCall,
    ) -> Built<(TokenStream, TokenStream)> {
        let (runtime, span, total) = (self.runtime, self.span, self.variable("total"));
        let Some(consumer) = consumer(call) else { unreachable!("`is_chain` has accepted it") };
        self.is_fallible = consumer == Consumer::TryForEach
            || call.method != "unzip"
                && matches!(consumer, Consumer::Total(_) | Consumer::Collect)
                && is_fallible(call);
        // The errors of the last `map` are then exits, so that the host can build them.
        let (items, last_map) = match bare_mut(&mut call.receiver) {
            Expr::MethodCall(map)
                if map.method == "map"
                    && self.is_fallible
                    && consumer != Consumer::TryForEach
                    && super::is_open(&map.receiver) =>
            {
                (self.items(&mut map.receiver)?, map.args.first().cloned())
            }
            other => (self.items(other)?, None),
        };
        let each = |this: &mut Self, items: Items, then: OnSuccess, value: TokenStream| {
            let item = &items.value;
            Ok(match (&last_map, this.is_fallible) {
                (_, false) => (this.nest(&items, then(quote!(#item))), value),
                (None, _) => (
                    this.nest(&items, then(quote_spanned!(span=> (#item)?))),
                    quote!(#runtime::chains::success(#value)),
                ),
                (Some(function), _) => (
                    this.for_each(items, function, Some(then))?,
                    quote!(#runtime::chains::success(#value)),
                ),
            })
        };
        match consumer {
            Consumer::ForEach => Ok((self.for_each(items, &call.args[0], None)?, quote!(()))),
            Consumer::ForEachInit => {
                let mut items = items;
                let function = self.with_state(&mut items, call)?;
                Ok((self.for_each(items, &function, None)?, quote!(())))
            }
            Consumer::TryForEach => {
                let nest = self.for_each(items, &call.args[0], Some(&|value| quote!(#value;)))?;
                Ok((nest, quote!(#runtime::chains::success(()))))
            }
            Consumer::Total(op) => {
                let (start, symbol) = if op == Reduce::Sum {
                    (quote!(empty_sum), quote_spanned!(span=> +))
                } else {
                    (quote!(empty_product), quote_spanned!(span=> *))
                };
                self.prelude
                    .extend(quote_spanned!(span=> let mut #total = #runtime::chains::#start();));
                self.reductions.push((op, parse_quote!(#total)));
                let (term, name) = (self.variable("term"), quote::format_ident!("{op:?}"));
                let add = |item| quote_spanned!(span=> let #term = __offload_value!(#item, #total, #name); #total = #total #symbol #term;);
                each(self, items, &add, quote!(#total))
            }
            Consumer::Count => {
                self.prelude.extend(quote!(let mut #total = 0usize;));
                self.reductions.push((Reduce::Sum, parse_quote!(#total)));
                Ok((
                    self.nest(&items, quote_spanned!(span=> #total = #total.wrapping_add(1);)),
                    quote!(#total),
                ))
            }
            Consumer::Fold => {
                let (nest, folded) = self.fold_somehow(items, call)?;
                let (identity, function) = (&call.args[0], &call.args[1]);
                Ok((
                    nest,
                    match (folded, call.args.get(2)) {
                        (Folded::Pieces(all), _) => {
                            quote!(#runtime::chains::in_order(#identity, #all, #function))
                        }
                        (Folded::Whole(total), Some(join)) => {
                            quote!(#runtime::chains::joined(#identity, #total, #join))
                        }
                        (Folded::Whole(total), None) => total,
                    },
                ))
            }
            Consumer::Reduce => self.reduce(items, call),
            Consumer::Extreme => self.extreme(items, call),
            Consumer::Search => self.search(items, call),
            // The items go to a vector in their order, of which the host makes what is wanted.
            Consumer::Collect => {
                let (all, mut items) = (self.appended_vector("collected"), items);
                let value = match (call.method.to_string().as_str(), call.args.first()) {
                    ("unzip", _) => {
                        quote_spanned!(span=> ::core::iter::Iterator::unzip(#all.into_iter()))
                    }
                    ("collect_vec", _) => quote!(#all),
                    ("collect_into_vec", Some(target)) => {
                        quote_spanned!(span=> #runtime::chains::replace_all(#target, #all))
                    }
                    (_, Some(function)) => {
                        (items.value, self.needs_head) =
                            (self.applied(&items, function, items.value.clone())?, true);
                        let head = crate::syntax::hidden("head", span);
                        quote_spanned!(span=> #head.shaped(#all))
                    }
                    _ => {
                        self.shows_items = !self.is_fallible;
                        quote_spanned!(span=> #runtime::chains::collected(#all))
                    }
                };
                each(self, items, &|item| quote_spanned!(span=> #all.push(#item);), value)
            }
        }
    }

    /// The loop that calls `function`. If that can fail, `then` takes each of its successes.
    fn for_each(
        &mut self,
        mut items: Items,
        function: &Expr,
        then: Option<OnSuccess>,
    ) -> Built<TokenStream> {
        let item = items.value.clone();
        let Some(closure) = as_closure(function) else {
            let mut call = syn::parse2(self.applied(&items, function, item)?)?;
            then.into_iter().for_each(|then| attempted(&mut call, then));
            return Ok(self.nest(&items, quote!(#call;)));
        };
        let label = syn::Lifetime::new("'each", self.variable("each").span());
        let (mut body, mut returns) =
            ((*closure.body).clone(), Returns { label, then, is_used: false });
        returns.visit_expr_mut(&mut body);
        then.into_iter().for_each(|then| attempted(&mut body, then));
        if returns.is_used && items.is_nested() {
            return refusal(
                function,
                "a closure after `flat_map` cannot `return` in a chain that is offloaded",
                "put the rest of it under an `if`",
            );
        }
        let statements = match bare(&body) {
            Expr::Block(it) if it.label.is_none() => it.block.stmts.clone(),
            _ => vec![parse_quote!(#body;)],
        };
        let pattern = Self::parameter(&items, &closure.inputs);
        let is_typed = |input: &Pat| !std::ptr::eq(input, untyped(input));
        let binding = if items.is_plain()
            && (items.parts.is_some() || !closure.inputs.iter().any(is_typed))
        {
            items.pattern = pattern;
            quote!()
        } else {
            quote_spanned!(self.span=> let #pattern = #item;)
        };
        let (nest, label) = (
            self.nest(&items, quote!(#binding #(#statements)*)),
            returns.is_used.then_some(returns.label).into_iter(),
        );
        Ok(quote!(#(#label:)* #nest))
    }
}
