//! Calls of methods.

use super::{Edition, Lowering, calls::sibling, heads::is_iterator};
use crate::{
    builtins,
    ir::{self, Kind},
    syntax::{
        blamed, hidden,
        path::{Name, bare, bare_mut},
    },
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{
    Expr, Token, ext::IdentExt, parse_quote_spanned, punctuated::Punctuated, spanned::Spanned,
};

impl Lowering<'_> {
    /// Lowers the arguments of a built-in. A function named as one becomes a closure that calls it.
    pub(super) fn arguments<'e>(
        &mut self,
        name: &str,
        args: impl Iterator<Item = &'e mut Expr>,
    ) -> Vec<ir::Expr> {
        let arity = match name {
            "fold" | "reduce" | "min_by" | "max_by" => 2,
            "map" | "map_or" | "map_or_else" | "for_each" | "all" | "any" | "from_fn"
            | "and_then" | "is_some_and" | "is_none_or" | "filter" | "filter_map" | "flat_map"
            | "find_map" | "position" | "min_by_key" | "max_by_key" => 1,
            _ => 0,
        };
        let mut args: Vec<_> = args.collect();
        if let Some(last) = args.last_mut().filter(|_| arity > 0)
            && let Expr::Path(function) = bare(last)
            && function.path.get_ident().is_none_or(|ident| self.lookup(&Name::of(ident)).is_none())
        {
            let span = function.span();
            let names: Vec<_> = ["a", "b"][..arity]
                .iter()
                .map(|name| Ident::new(name, Span::mixed_site()))
                .collect();
            **last = parse_quote_spanned!(span=> |#(#names),*| #function(#(#names),*));
        }
        args.into_iter()
            .map(|arg| match name {
                "slice" | "slice_mut" if let Some(parts) = self.slice_parts(arg) => parts,
                _ => self.expr(arg),
            })
            .collect()
    }

    pub(super) fn method(&mut self, expr: &mut Expr, span: Span) -> Kind {
        let Expr::MethodCall(call) = expr else { return Kind::Unit };
        if let Some(push) = self.push(call) {
            return push;
        }
        let name = call.method.unraw().to_string();
        let on_iterator = is_iterator(&call.receiver);
        if on_iterator && !builtins::is_built_in(&name) && name != "into_iter" {
            return self.refuse(
                &call.method,
                &format!("the iterator method `{name}`"),
                "write it as a `for` loop",
            );
        }
        // A kernel has no text, so `expect` is `unwrap` to it.
        if let ("expect", Some(Expr::Lit(_))) = (name.as_str(), call.args.first()) {
            (call.method, call.args) = (Ident::new("unwrap", span), Default::default());
            return self.method(expr, span);
        }
        let mut args = vec![self.expr(&mut call.receiver)];
        match call.args.first_mut() {
            Some(other) if on_iterator && (name == "zip" || name == "chain") => {
                args.push(self.head(other))
            }
            _ => args.extend(self.arguments(&name, call.args.iter_mut())),
        }
        let callee = if name == "into_iter" {
            Some(self.tie(expr, span, "items"))
        } else if name == "try_into" {
            Some(self.tie(expr, span, "converted"))
        } else if on_iterator || builtins::SOURCES.contains(&name.as_str()) {
            None
        } else if builtins::is_built_in(&name) {
            // The length of a shared array comes from its view, without a borrow of its elements.
            if let (Kind::Capture(at), "len") = (&args[0].kind, name.as_str())
                && self.captures[*at].indexed
            {
                let view = hidden(format_args!("view{at}"), span);
                self.edit(Edition::Cores, &mut call.receiver, |_| quote!(#view));
            }
            let (value, sibling) = (self.receiver(&mut call.receiver, span), sibling(&call.method));
            let probe = quote_spanned!(span=> #value.#sibling());
            self.probe(expr, probe, span)
        } else {
            if self.edition == Edition::Typed {
                call.method = sibling(&call.method);
            }
            self.ask_sibling(expr, span)
        };
        Kind::Call { name, callee, args }
    }

    /// Ties a receiver in the typed copy, and gives an expression of the type that it leads to.
    pub(super) fn receiver(&mut self, written: &mut Expr, span: Span) -> TokenStream {
        let (slot, runtime) = (
            blamed(format_args!("receiver{}", self.questions.facts.len()), span),
            self.runtime(span),
        );
        self.questions.slots.extend(quote_spanned!(span=> let #slot = #runtime::Receiver::NEW;));
        self.edit(Edition::Typed, written, |it| quote_spanned!(span=> (*#slot.tie(&(#it)))));
        quote_spanned!(span=> #slot.peeled().peeled().value())
    }

    /// Lowers `ndarray::s![..]` as a tuple of its parts.
    fn slice_parts(&mut self, expr: &mut Expr) -> Option<ir::Expr> {
        let Expr::Macro(syn::ExprMacro { mac: call, .. }) = bare_mut(expr) else { return None };
        call.path.segments.last().filter(|last| last.ident == "s")?;
        let kind = match call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) {
            Ok(mut parts) => {
                let lowered = self.each(&mut parts);
                call.tokens = quote!(#parts);
                Kind::Tuple(lowered)
            }
            Err(_) => self.refuse(
                &*call,
                "a step in `s!`",
                "use `step_by` on an iterator, or make the view before the loop",
            ),
        };
        Some(self.node(kind, call.path.span()))
    }
}
