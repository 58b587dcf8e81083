//! Calls of methods.

use super::{Edition, Lowering, calls::sibling, heads::is_iterator};
use crate::{
    builtins::{Effect, Method, Owner},
    ir::{self, Kind, Passing},
    syntax::{
        hidden,
        path::{Name, bare, bare_mut},
    },
};
use proc_macro2::{Ident, Span};
use quote::{quote, quote_spanned};
use syn::{
    Expr, Token, ext::IdentExt, parse_quote_spanned, punctuated::Punctuated, spanned::Spanned,
};

/// Whether `expr` is a call such as `iter::successors(..)`, or an adaptor of one.
fn is_generated(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Call(call) if let Expr::Path(function) = bare(&call.func) => {
            let names: Vec<_> = function.path.segments.iter().map(|it| &it.ident).collect();
            matches!(names[..], [.., module, name] if module == "iter" && ["once", "repeat", "repeat_n", "repeat_with", "successors"].iter().any(|it| name == it))
        }
        Expr::MethodCall(call) => {
            let method = Method::named(&call.method.to_string());
            method.is_some_and(|it| it.may(&[Effect::Adapts, Effect::Streams]))
                && is_generated(&call.receiver)
        }
        _ => false,
    }
}

impl Lowering<'_> {
    /// Lowers the arguments of a built-in. A function named as one becomes a closure that calls it.
    pub(super) fn arguments<'e>(
        &mut self,
        method: Option<Method>,
        args: impl Iterator<Item = &'e mut Expr>,
    ) -> Vec<ir::Expr> {
        use Method::*;
        let arity = match method {
            Some(
                Fold | TryFold | Rfold | Scan | Reduce | MinBy | MaxBy | SortBy | SortUnstableBy,
            ) => 2,
            Some(
                BinarySearchBy | BinarySearchByKey | Successors | SortByKey | SortUnstableByKey,
            ) => 1,
            Some(
                Map | MapOr | MapOrElse | MapErr | Mapv | MapvInplace | ForEach | All | Any
                | FromFn | MapWhile | Retain | AndThen | IsSomeAnd,
            ) => 1,
            Some(
                IsNoneOr | Filter | FilterMap | FlatMap | FindMap | Position | MinByKey | MaxByKey,
            ) => 1,
            _ => 0,
        };
        let mut args: Vec<_> = args.collect();
        if let Some(last) = args.last_mut().filter(|_| arity > 0)
            && let Expr::Path(function) = bare(last)
            && function.path.get_ident().is_none_or(|ident| {
                self.lookup(&Name::of(ident)).is_none()
                    && !self.around.variables.contains(&ident.to_string())
            })
        {
            let span = function.span();
            let names: Vec<_> = ["a", "b"][..arity]
                .iter()
                .map(|name| Ident::new(name, Span::mixed_site()))
                .collect();
            **last = parse_quote_spanned!(span=> |#(#names),*| #function(#(#names),*));
        }
        args.into_iter()
            .map(|arg| match method {
                Some(Slice | SliceMut) if let Some(parts) = self.slice_parts(arg) => parts,
                _ => self.expr(arg),
            })
            .collect()
    }

    pub(super) fn method(&mut self, expr: &mut Expr, span: Span) -> Kind {
        let Expr::MethodCall(call) = expr else { return Kind::Unit };
        if let Some(push) = self.push(call) {
            return push;
        }
        if let Some((rewritten, proof)) =
            crate::syntax::chains::inner_zip(call, &self.runtime(span))
        {
            self.questions.typed.extend(self.among_items(proof));
            *call = rewritten;
        }
        let name = call.method.unraw().to_string();
        let (method, on_iterator) = (Method::named(&name), is_iterator(&call.receiver));
        if (on_iterator || is_generated(&call.receiver)) && method.is_none() {
            return self.refuse(
                &call.method,
                &format!("the iterator method `{name}`"),
                "write it as a `for` loop",
            );
        }
        let mut args = vec![self.expr(&mut call.receiver)];
        match (method, call.args.first_mut()) {
            (Some(Method::Zip | Method::Chain), Some(other)) if on_iterator => {
                args.push(self.head(other))
            }
            // A kernel has no text.
            (Some(Method::Expect), Some(Expr::Lit(_) | Expr::Path(_))) => {}
            _ => args.extend(self.arguments(method, call.args.iter_mut())),
        }
        let takes_iterator = |method: Method| {
            let mut signatures = method.signatures().iter();
            signatures.any(|it| it.owner == Owner::Iterator && it.receiver == Passing::Value)
        };
        let callee = match method {
            Some(Method::IntoIter) => Some(self.tie(expr, span, "items")),
            // `Iterator` is always in scope, so a rival that also takes `self` would be ambiguous.
            Some(Method::Sum | Method::Product) if on_iterator => {
                let runtime = self.runtime(span);
                Some(self.probe(expr, method, quote_spanned!(span=> #runtime::built_in()), span))
            }
            Some(method) if on_iterator && takes_iterator(method) => None,
            Some(_) => {
                // The length of a shared array comes from its view, without a borrow of its elements.
                if let (Kind::Capture(at), Some(Method::Len)) = (&args[0].kind, method)
                    && self.captures[*at].indexed
                {
                    let view = hidden(format_args!("view{at}"), span);
                    self.edit(Edition::Cores, &mut call.receiver, |_| quote!(#view));
                }
                let (receiver, sibling) =
                    (self.receiver(&mut call.receiver, span), sibling(&call.method));
                let probed = hidden("probed", span);
                // With neither, the result shows each generic parameter.
                let given = (args.len() > 1 || call.turbofish.is_some())
                    .then(|| self.given(&mut call.args, &args[1..], span));
                let proof = self.built_in_is_unrivalled(&call.method.unraw(), &probed, &receiver);
                let probe = quote_spanned!(span=> {
                    let #probed = (*#receiver.peeled().peeled().subject()).#sibling() #given;
                    #proof
                    #probed
                });
                Some(self.probe(expr, method, probe, span))
            }
            None => {
                let (name, receiver) =
                    (call.method.clone(), self.declare_slot(span, quote!(Receiver)));
                if self.edition == Edition::Typed {
                    call.method = sibling(&call.method);
                    self.explain_if_unmarked(&call.method);
                }
                self.edit(
                    Edition::Typed,
                    &mut call.receiver,
                    |it| quote_spanned!(span=> (*#receiver.tied(&(#it)).subject())),
                );
                let (slot, probed) = self.callee_slot(span);
                let proof = self.routine_is_unrivalled(&name, &probed, &receiver);
                self.edit(
                    Edition::Typed,
                    expr,
                    |call| quote_spanned!(span=> #probed.call(#call, #proof)),
                );
                Some(slot)
            }
        };
        if method == Some(Method::Collect) && on_iterator {
            let runtime = self.runtime(span);
            self.edit(Edition::Typed, expr, |it| quote_spanned!(span=> #runtime::only_vec(#it)));
        }
        Kind::Call { name, method, callee, args }
    }

    /// Ties a receiver in the typed copy, and gives its slot.
    pub(super) fn receiver(&mut self, written: &mut Expr, span: Span) -> Ident {
        let slot = self.declare_slot(span, quote!(Receiver));
        self.edit(Edition::Typed, written, |it| quote_spanned!(span=> (*#slot.tie(&(#it)))));
        slot
    }

    /// Lowers `ndarray::s![..]` as a tuple of its parts.
    fn slice_parts(&mut self, expr: &mut Expr) -> Option<ir::Expr> {
        let Expr::Macro(syn::ExprMacro { mac: call, .. }) = bare_mut(expr) else { return None };
        call.path.segments.last().filter(|last| last.ident == "s")?;
        self.prove_macro(&call.path, quote!(..));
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
