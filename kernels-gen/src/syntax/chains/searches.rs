//! The calls that pick one item: the first that passes a test, or the one with the best key.

use super::{
    Builder, Built,
    items::{Items, as_closure, untyped},
    refusal,
};
use crate::syntax::{
    extremes::choice,
    path::{Bindings, bare, renamed, same},
};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{BinOp, Expr, ExprClosure, ExprMethodCall, Pat, Stmt, spanned::Spanned};

/// How an item is picked by a key.
pub(super) struct Ranking {
    /// Binds an item, or with `by_reference` a reference to one.
    pattern: TokenStream,
    by_reference: bool,
    key: TokenStream,
    order: Order,
    is_max: bool,
    last_wins: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    /// That of `Ord`.
    Total,
    /// That of `PartialOrd`, in which NaN has no place.
    Partial,
    /// That of `total_cmp`.
    Bits,
}

/// A statement that gives up the parallel loop unless `holds`, which says that a key is no NaN.
pub(super) fn is_ordered(runtime: &TokenStream, holds: TokenStream) -> TokenStream {
    quote_spanned!(holds.span()=> #runtime::chains::__offload_ordered!(#holds);)
}

/// The one expression that `expr` is, within any blocks.
pub(super) fn sole(expr: &Expr) -> &Expr {
    match bare(expr) {
        Expr::Block(it)
            if it.label.is_none()
                && let [Stmt::Expr(only, None)] = &it.block.stmts[..] =>
        {
            sole(only)
        }
        other => other,
    }
}

fn without_borrow(expr: &Expr) -> &Expr {
    match bare(expr) {
        Expr::Reference(it) => without_borrow(&it.expr),
        other => other,
    }
}

pub(super) fn bindings(pattern: &Pat) -> Vec<Ident> {
    Bindings::of(pattern).into_iter().map(|it| it.ident).collect()
}

/// If two expressions are one function of the closure's two parameters: that of the first, and whether it is the left.
fn key_of<'a>(closure: &ExprClosure, sides: [&'a Expr; 2]) -> Option<(&'a Expr, bool)> {
    let [first, second] = closure.inputs.iter().map(untyped).collect::<Vec<_>>()[..] else {
        return None;
    };
    let (own, other) = (bindings(first), bindings(second));
    let as_first = |tokens: TokenStream| {
        other.iter().zip(&own).fold(tokens, |tokens, (from, to)| renamed(tokens, from, to))
    };
    let uses = |side: &Expr, names: &[Ident]| {
        crate::syntax::mentions(quote!(#side), &|it| names.contains(it))
    };
    (as_first(quote!(#second)).to_string() == quote!(#first).to_string()).then_some(())?;
    let [left, right] = sides.map(without_borrow);
    let is_left = uses(left, &own);
    let (key, twin) = if is_left { (left, right) } else { (right, left) };
    let is_twin = syn::parse2(as_first(quote!(#twin))).is_ok_and(|it| same(key, &it));
    (is_twin && !uses(key, &other) && !uses(twin, &own)).then_some((key, is_left))
}

/// The ranking of `|a, b| if key(a) > key(b) { a } else { b }` and its like.
pub(super) fn chosen_by_comparison(closure: &ExprClosure) -> Option<Ranking> {
    let Expr::If(choice) = sole(&closure.body) else { return None };
    let (Expr::Binary(test), [Stmt::Expr(then, None)]) =
        (bare(&choice.cond), &choice.then_branch.stmts[..])
    else {
        return None;
    };
    let (key, first_is_left) = key_of(closure, [&test.left, &test.right])?;
    let [first, second] =
        [0, 1].map(|at| untyped(&closure.inputs[at]).to_token_stream().to_string());
    let taken =
        [then, &*choice.else_branch.as_ref()?.1].map(|it| sole(it).to_token_stream().to_string());
    let takes_first = taken == [first.clone(), second.clone()];
    (takes_first || taken == [second, first]).then_some(())?;
    let (left_is_greater, holds_on_tie) = match test.op {
        BinOp::Gt(_) => (true, false),
        BinOp::Ge(_) => (true, true),
        BinOp::Lt(_) => (false, false),
        BinOp::Le(_) => (false, true),
        _ => return None,
    };
    Some(Ranking {
        pattern: closure.inputs[0].to_token_stream(),
        by_reference: false,
        key: quote!(#key),
        order: Order::Partial,
        is_max: (left_is_greater == first_is_left) == takes_first,
        last_wins: holds_on_tie != takes_first,
    })
}

fn order(name: &Ident) -> Option<Order> {
    [("cmp", Order::Total), ("partial_cmp", Order::Partial), ("total_cmp", Order::Bits)]
        .into_iter()
        .find(|it| name == it.0)
        .map(|it| it.1)
}

/// The two sides that a comparator compares, and how.
fn compared(body: &Expr) -> Option<([&Expr; 2], Order)> {
    match sole(body) {
        Expr::MethodCall(call)
            if ["unwrap", "expect", "unwrap_or"].iter().any(|it| call.method == it) =>
        {
            compared(&call.receiver).filter(|it| it.1 == Order::Partial)
        }
        Expr::MethodCall(call) if call.method == "reverse" => {
            compared(&call.receiver).map(|([left, right], order)| ([right, left], order))
        }
        Expr::MethodCall(call) => {
            Some(([&call.receiver, call.args.first()?], order(&call.method)?))
        }
        Expr::Call(call) if call.args.len() == 2 => {
            Some(([&call.args[0], &call.args[1]], function_order(&call.func)?))
        }
        _ => None,
    }
}

/// The order of a function such as `f64::total_cmp`.
fn function_order(function: &Expr) -> Option<Order> {
    let Expr::Path(path) = bare(function) else { return None };
    let mut names = path.path.segments.iter().rev().map(|it| &it.ident);
    let (name, owner) = (names.next()?, names.next()?.to_string());
    order(name).filter(|_| {
        ["Ord", "PartialOrd"].contains(&&*owner) || crate::types::Scalar::named(&owner).is_some()
    })
}

impl Builder<'_> {
    /// `min`, `max`, and their forms with a comparator or a key.
    pub(super) fn extreme(
        &mut self,
        items: Items,
        call: &ExprMethodCall,
    ) -> Built<(TokenStream, TokenStream)> {
        let (name, own) = (call.method.to_string(), self.variable("ranked"));
        let is_max = name.starts_with("max");
        let mut ranking = Ranking {
            pattern: quote!(#own),
            by_reference: true,
            key: quote!(*#own),
            order: Order::Total,
            is_max,
            last_wins: is_max,
        };
        match call.args.first() {
            None => {}
            Some(key) if name.ends_with("key") => {
                let mut key = key.clone();
                if let Expr::Closure(closure) = &mut key
                    && let Expr::Call(call) = sole(&closure.body)
                    && crate::syntax::spelled(&call.func).ends_with("Reverse")
                    && call.args.len() == 1
                {
                    let (function, runtime) = (&call.func, self.runtime);
                    self.prelude.extend(quote_spanned!(function.span()=> #runtime::same_item(#function, ::core::cmp::Reverse::<u8>);));
                    (*closure.body, ranking.is_max) = (call.args[0].clone(), !is_max);
                }
                ranking.key = self.applied(&items, &key, quote!(#own))?
            }

            Some(function) if let Some(order) = function_order(function) => ranking.order = order,
            Some(function) => {
                let found = as_closure(function).and_then(|closure| {
                    let (sides, order) = compared(&closure.body)?;
                    Some((closure, key_of(closure, sides)?, order))
                });
                let Some((closure, (key, is_left), order)) = found else {
                    let help = "compare one key of each item, as in `|a, b| a.mass.total_cmp(&b.mass)`; a key can be a tuple";
                    return refusal(
                        function,
                        "this comparator cannot be shown to order the items",
                        help,
                    );
                };
                let pattern = closure.inputs[0].to_token_stream();
                ranking = Ranking {
                    pattern,
                    key: quote!(#key),
                    order,
                    is_max: is_max == is_left,
                    ..ranking
                };
            }
        }
        self.chosen(items, ranking)
    }

    /// The loop that finds the item with the best key, and that item.
    pub(super) fn chosen(
        &mut self,
        mut items: Items,
        ranking: Ranking,
    ) -> Built<(TokenStream, TokenStream)> {
        let (span, [best, key, bits]) =
            (self.span, ["best", "key", "bits"].map(|name| self.variable(name)));
        let Ranking { pattern, key: written, .. } = &ranking;
        let (item, borrow) = (self.named(&mut items), ranking.by_reference.then(|| quote!(&)));
        let refined = match ranking.order {
            Order::Total => quote!(),
            Order::Partial => is_ordered(self.runtime, quote_spanned!(span=> #key == #key)),
            // With all but the sign of a negative float's bits flipped, they order as integers do.
            Order::Bits => quote_spanned!(span=>
                let #bits = (#key as f64).to_bits() as i64;
                let #key = #bits ^ (((#bits >> 63u32) as u64) >> 1u32) as i64;
            ),
        };
        self.prelude.extend(quote!(let mut #best = ::core::option::Option::None;));
        let origin = &items.origin;
        let body = quote_spanned!(span=>
            let #key = { let #pattern = #borrow #item; __offload_value!(#written) };
            #refined
            if __offload_compete!(#key) { __offload_record!({ #best = ::core::option::Option::Some(#origin); }); }
        );
        Ok((
            self.nest(&items, choice(ranking.is_max, ranking.last_wins, body, span)),
            quote!(#best),
        ))
    }

    /// `any`, `all`, `position`, `find` and `find_map`, as a loop with a `break`.
    pub(super) fn search(
        &mut self,
        mut items: Items,
        call: &ExprMethodCall,
    ) -> Built<(TokenStream, TokenStream)> {
        let (span, name, function) = (self.span, call.method.to_string(), &call.args[0]);
        let (found, some) = (self.variable("found"), quote!(::core::option::Option::Some));
        let (label, item) = (syn::Lifetime::new("'search", found.span()), items.value.clone());
        let (mut start, test, result) = match name
            .trim_end_matches("_first")
            .trim_end_matches("_any")
        {
            "any" => (quote!(false), self.applied(&items, function, item)?, quote!(true)),
            "all" => {
                let holds = self.applied(&items, function, item)?;
                (quote!(true), quote_spanned!(span=> !#holds), quote!(false))
            }
            "position" => {
                let test = self.applied(&items, function, item)?;
                items = self.enumerated(items, &call.method)?;
                let index = self.variable(&format!("index{}", self.names));
                (quote!(), test, quote!(#some(#index)))
            }
            "find" => {
                let item = self.named(&mut items);
                let origin = &items.origin;
                (quote!(), self.applied(&items, function, quote!(&#item))?, quote!(#some(#origin)))
            }
            _ => {
                let (mapped, value) = (self.applied(&items, function, item)?, self.fresh("item"));
                (
                    quote!(),
                    quote_spanned!(span=> let #some(#value) = #mapped),
                    quote!(#some(#value)),
                )
            }
        };
        if start.is_empty() {
            start = quote!(::core::option::Option::None);
        }
        self.prelude.extend(quote!(let mut #found = #start;));
        let nest =
            self.nest(&items, quote_spanned!(span=> if #test { #found = #result; break #label; }));
        Ok((quote!(#label: #nest), quote!(#found)))
    }
}
