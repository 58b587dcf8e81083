//! The last call of a chain, as the body of a loop and the value that follows from it.

use super::{
    Builder, Built,
    items::{Items, as_closure, untyped},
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
        ("collect" | "unzip", 0) | ("collect_into_vec" | "map_collect" | "par_map_collect", 1) => {
            Consumer::Collect
        }
        _ => return None,
    })
}

pub(super) fn is_consumer(call: &ExprMethodCall) -> bool {
    consumer(call).is_some()
}

/// Whether `expr` is `Ok(())` or `Some(())`.
fn is_success(expr: &Expr) -> bool {
    let Expr::Call(call) = bare(expr) else { return false };
    let name = spelled(&call.func);
    ["Ok", "Some"].contains(&name.split("::").next().unwrap_or_default())
        && spelled(&call.args) == "()"
}

/// Makes the result of a `try_for_each` closure a statement that leaves unless it is a success.
fn attempted(result: &mut Expr) {
    fn last(block: &mut syn::Block) {
        if let Some(Stmt::Expr(result, None)) = block.stmts.last_mut() {
            attempted(result);
        }
    }
    let span = syn::spanned::Spanned::span(result);
    match bare_mut(result) {
        success if is_success(success) => *result = parse_quote!({}),
        Expr::Block(it) if it.label.is_none() => last(&mut it.block),
        Expr::If(it) => {
            last(&mut it.then_branch);
            it.else_branch.iter_mut().for_each(|(_, otherwise)| attempted(otherwise));
        }
        Expr::Match(it) => it.arms.iter_mut().for_each(|arm| attempted(&mut arm.body)),
        Expr::Return(_) | Expr::Continue(_) => {}
        failure if crate::syntax::lower::is_failure(failure) => {
            *result = parse_quote_spanned!(span=> { return #failure; })
        }
        other => *result = parse_quote_spanned!(span=> { (#other)?; }),
    }
}

/// Turns each `return` of a closure's body into the end of an iteration.
struct Returns {
    label: syn::Lifetime,
    is_fallible: bool,
    is_used: bool,
}

impl VisitMut for Returns {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Closure(_) => {}
            Expr::Return(it)
                if !it.expr.as_deref().is_some_and(crate::syntax::lower::is_failure) =>
            {
                let (label, mut value) = (&self.label, it.expr.take());
                value.iter_mut().filter(|_| self.is_fallible).for_each(|value| attempted(value));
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
        items: Items,
        call: &mut ExprMethodCall,
    ) -> Built<(TokenStream, TokenStream)> {
        let (runtime, span, item) = (self.runtime, self.span, items.value.clone());
        let total = self.variable("total");
        let Some(consumer) = consumer(call) else { unreachable!("`is_chain` has accepted it") };
        match consumer {
            Consumer::ForEach | Consumer::TryForEach => {
                self.is_fallible = consumer == Consumer::TryForEach;
                let value = if self.is_fallible {
                    quote!(#runtime::chains::success(()))
                } else {
                    quote!(())
                };
                Ok((self.for_each(items, &call.args[0])?, value))
            }
            Consumer::Total(op) => {
                let (start, op_token) = if op == Reduce::Sum {
                    (quote!(empty_sum), quote_spanned!(span=> +))
                } else {
                    (quote!(empty_product), quote_spanned!(span=> *))
                };
                self.prelude
                    .extend(quote_spanned!(span=> let mut #total = #runtime::chains::#start();));
                self.reductions.push((op, parse_quote!(#total)));
                let term = self.variable("term");
                let body = quote_spanned!(span=> let #term = __offload_value!(#item, #total); #total = #total #op_token #term;);
                Ok((self.nest(&items, body), quote!(#total)))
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
                let (nest, total) = self.fold(items, call)?;
                match (call.args.first(), call.args.get(2)) {
                    (Some(identity), Some(join)) => {
                        Ok((nest, quote!(#runtime::chains::joined(#identity, #total, #join))))
                    }
                    _ => Ok((nest, total)),
                }
            }
            Consumer::Reduce => self.reduce(items, call),
            Consumer::Extreme => self.extreme(items, call),
            Consumer::Search => self.search(items, call),
            Consumer::Collect => self.collect(items, call),
        }
    }

    fn for_each(&mut self, mut items: Items, function: &Expr) -> Built<TokenStream> {
        let item = items.value.clone();
        let Some(closure) = as_closure(function) else {
            let mut call = syn::parse2(self.applied(&items, function, item)?)?;
            if self.is_fallible {
                attempted(&mut call);
            }
            return Ok(self.nest(&items, quote!(#call;)));
        };
        let label = syn::Lifetime::new("'each", self.variable("each").span());
        let (mut body, mut returns) = (
            (*closure.body).clone(),
            Returns { label, is_fallible: self.is_fallible, is_used: false },
        );
        returns.visit_expr_mut(&mut body);
        if self.is_fallible {
            attempted(&mut body);
        }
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

    /// The items go to a vector in their order, of which the host makes what is wanted.
    fn collect(
        &mut self,
        items: Items,
        call: &ExprMethodCall,
    ) -> Built<(TokenStream, TokenStream)> {
        let (runtime, span, all) = (self.runtime, self.span, self.variable("collected"));
        self.prelude.extend(quote!(let mut #all = ::std::vec::Vec::new();));
        self.appended = Some(parse_quote!(#all));
        let (mut item, mut value) = (
            items.value.clone(),
            quote_spanned!(span=> ::core::iter::FromIterator::from_iter(#all)),
        );
        let wanted =
            call.turbofish.iter().flat_map(|it| &it.args).find_map(|argument| match argument {
                syn::GenericArgument::Type(syn::Type::Path(it)) => {
                    it.path.segments.last().map(|last| last.ident.to_string())
                }
                _ => None,
            });
        match (call.method.to_string().as_str(), call.args.first()) {
            ("unzip", _) => {
                value = quote_spanned!(span=> ::core::iter::Iterator::unzip(#all.into_iter()))
            }
            ("collect_into_vec", Some(target)) => {
                value = quote_spanned!(span=> #runtime::chains::replace_all(#target, #all))
            }
            (_, Some(function)) => {
                item = self.applied(&items, function, item)?;
                self.needs_head = true;
                let shape = crate::syntax::hidden("head", span);
                value = quote_spanned!(span=> #shape.shaped(#all));
            }
            _ if wanted.is_some_and(|it| it == "Result" || it == "Option") => {
                self.is_fallible = true;
                (item, value) = (
                    quote_spanned!(span=> (#item)?),
                    quote_spanned!(span=> #runtime::chains::success(#value)),
                );
            }
            _ => {}
        }
        Ok((self.nest(&items, quote_spanned!(span=> #all.push(#item);)), value))
    }
}
