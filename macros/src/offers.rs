//! Closures that are given to a function whose offloaded loops call them.
//!
//! Each is lowered where it is written, and offered to the runtime for the length of the call
//! (`runtime/src/capture/closures.rs`). It is marked before the hooks are added, and expanded after them.

use crate::{quiet, routine, runtime, sources::Wanted};
use offload_kernels_gen::{
    builtins::{Method, Owner},
    syntax::{LoweredClosure, Surroundings, WithoutDirectives, hidden, lower_closure, mentions},
};
use proc_macro2::Span;
use quote::{ToTokens, quote};
use syn::{
    Expr, ExprClosure, Token, parse_quote, punctuated::Punctuated, visit::Visit,
    visit_mut::VisitMut,
};

const MARK: &str = "offload_offer";

/// The name of the function or method that `expr` calls, and its arguments.
pub(crate) fn callee(expr: &mut Expr) -> Option<(String, &mut Punctuated<Expr, Token![,]>)> {
    match expr {
        Expr::MethodCall(it) => Some((it.method.to_string(), &mut it.args)),
        Expr::Call(syn::ExprCall { func, args, .. }) if let Expr::Path(path) = &**func => {
            Some((path.path.segments.last()?.ident.to_string(), args))
        }
        _ => None,
    }
}

/// Whether the arguments of a macro name a function that wants a closure.
pub(crate) fn may_hold_one(tokens: proc_macro2::TokenStream) -> bool {
    mentions(tokens, &|name| crate::sources::may_want_closure(&name.to_string()))
}

/// An argument without the `&` before it.
pub(crate) fn unborrowed(argument: &mut Expr) -> &mut Expr {
    if !matches!(argument, Expr::Reference(it) if it.mutability.is_none()) {
        return argument;
    }
    let Expr::Reference(it) = argument else { unreachable!("it is a reference") };
    &mut it.expr
}

/// Whether all that a closure calls are methods of numbers, so that its typed copy surely builds.
fn only_computes(closure: &ExprClosure) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 &= match expr {
                Expr::MethodCall(it) => Method::named(&it.method.to_string())
                    .is_some_and(|it| it.belongs_to(Owner::Float) || it.belongs_to(Owner::Integer)),
                other => !matches!(other, Expr::Call(_) | Expr::Struct(_)),
            };
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut finder = Finder(true);
    finder.visit_expr(&closure.body);
    finder.0
}

/// The positions of the arguments of `call` that may be offered, each with what its callee wants.
pub(crate) fn wanted(call: &mut Expr) -> Vec<(usize, Wanted)> {
    let count = callee(call).map_or(0, |(_, arguments)| arguments.len());
    let each = (0..count).filter_map(|position| {
        let wanted = crate::sources::wants_closure(call, position)?;
        let suits = match unborrowed(&mut callee(call)?.1[position]) {
            Expr::Closure(it) if it.capture.is_some() && wanted.may_be_cloned => false,
            Expr::Closure(it) => wanted.is_sure || only_computes(it),
            other => wanted.is_sure && wanted.takes_stand_in && matches!(other, Expr::Path(_)),
        };
        suits.then_some((position, wanted))
    });
    each.collect()
}

/// Keeps in an attribute what is to be lowered of a closure, and takes the copies of other closures out of it.
pub(crate) fn mark(closure: &mut ExprClosure) {
    let (name, borrowing) =
        (quote::format_ident!("{MARK}"), ExprClosure { capture: None, ..closure.clone() });
    WithoutDirectives.visit_expr_mut(&mut closure.body);
    closure.attrs.push(parse_quote!(#[#name(#borrowing)]));
}

/// Has `argument` make an offer, if it is a marked closure. It returns the variables that this needs.
fn offer(argument: &mut Expr, position: usize, around: &Surroundings) -> Option<[syn::Ident; 4]> {
    let Expr::Closure(closure) = argument else { return None };
    let mark = closure.attrs.extract_if(.., |it| it.path().is_ident(MARK)).last()?;
    let LoweredClosure { unit, questions, captures } =
        lower_closure(&mark.parse_args().ok()?, around)?;
    let (runtime, quiet) = (runtime(), quiet());
    let names = ["offer", "token", "offered", "describer"]
        .map(|name| hidden(format_args!("{name}{position}"), Span::call_site()));
    let ([offer, token, own, describer], slots, typed) =
        (&names, &questions.slots, routine::typed_copy(&questions));
    let (description, body) =
        (routine::description(&unit, &questions, &quote!(false)), &closure.body);
    *closure.body = parse_quote!({
        #token.keep();
        #quiet
        if false {
            #slots
            #typed
            let _ = #runtime::same_item(#runtime::Offer::tied(*#describer), move || #description);
        }
        #body
    });
    let labels = unit.clauses.captures.iter().map(|path| path.replace('.', "_"));
    let places = captures.iter().rev().fold(quote!(()), |rest, place| {
        let mut at = quote!(&raw const #place);
        if closure.capture.is_some() {
            at = quote!({ use #runtime::BehindPointer as _; #runtime::Moved(#at).kept(&#offer) });
        }
        quote!((#runtime::Captured::at(&raw const #place).field().cast(#at), #rest))
    });
    let label = syn::Lifetime::new("'__offload_offer", Span::mixed_site());
    // rustc infers a closure's parameters through a block, and not through a call.
    *argument = Expr::Verbatim(quote!(#label: {
        if false { break #label #runtime::Offer::tied(#own); }
        #quiet
        unsafe { #offer.make((#own, *#describer), || &[#(#labels),*], #places) };
        #closure
    }));
    Some(names)
}

/// Expands the offers among the arguments of `expr`, if it is a call.
pub(crate) fn expand(expr: &mut Expr, around: &Surroundings) {
    let (Expr::Call(syn::ExprCall { args, .. })
    | Expr::MethodCall(syn::ExprMethodCall { args, .. })) = expr
    else {
        return;
    };
    let each = args.iter_mut().enumerate().filter_map(|(at, it)| offer(unborrowed(it), at, around));
    for [offer, token, own, describer] in each.collect::<Vec<_>>() {
        let (runtime, call) = (runtime(), expr.to_token_stream());
        *expr = Expr::Verbatim(
            quote!((match (#runtime::Offer::default(), ::core::marker::PhantomData, &::core::marker::PhantomData) {
                (#offer, #own, #describer) => match #offer.token() { #token => #call },
            })),
        );
    }
}
