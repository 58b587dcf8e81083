//! Data regions: the statement stays host code, and a guard ends the region however it is left.

use crate::{quiet, runtime};
use offload_kernels_gen::syntax::{Directive, Errors, Motion, blamed, hidden, respanned, spelled};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, spanned::Spanned, visit::Visit};

/// The runtime's path, located at `span` so that rustc's errors point there.
pub(crate) fn runtime_at(span: Span) -> TokenStream {
    respanned(runtime(), span)
}

pub(crate) fn site(name: &str, span: Span) -> TokenStream {
    let (runtime, line) = (runtime(), span.start().line as u32);
    quote!(#runtime::Site { file: ::core::file!(), line: #line, name: #name })
}

/// The values of `if(...)` and `async(...)`.
pub(crate) fn condition_and_queue(directive: &Directive) -> (TokenStream, TokenStream) {
    let runtime = runtime();
    let condition = directive.condition.as_ref().map_or(
        quote!(true),
        |it| quote_spanned!(it.span()=> ::core::convert::identity::<bool>(#it)),
    );
    let queue = directive.queue.as_ref().map_or(
        quote!(None),
        |it| quote_spanned!(it.span()=> Some(#runtime::QueueNumber::number(#it))),
    );
    (condition, quote!(::core::option::Option::#queue))
}

/// The clauses with their places borrowed; those of `copy` and `copyout`, exclusively.
pub(crate) fn clauses(data: &[(Motion, Expr)]) -> TokenStream {
    let each = data.iter().map(|(motion, place)| {
        let (span, name, variant) = (place.span(), spelled(place), format_ident!("{motion:?}"));
        let runtime = runtime_at(span);
        let pointer = match motion {
            Motion::Copy | Motion::CopyOut => quote_spanned!(span=> { use #runtime::Exclusive as _; (#place).__offload_exclusive() }),
            _ => quote_spanned!(span=> ::core::ptr::from_ref(&#place)),
        };
        let held = blamed("place", span);
        let erased = quote_spanned!(span=> #runtime::place!(#held = #pointer));
        quote!(#runtime::Clause { kind: #runtime::MapKind::#variant, name: #name, place: #erased })
    });
    quote!(&[#(#each),*])
}

/// Finds an `.await` in a region, which belongs to its thread.
struct Pauses<'a>(&'a mut Errors);

impl Visit<'_> for Pauses<'_> {
    fn visit_item(&mut self, _: &syn::Item) {}
    fn visit_expr_closure(&mut self, _: &syn::ExprClosure) {}
    fn visit_expr_async(&mut self, _: &syn::ExprAsync) {}

    fn visit_expr_await(&mut self, pause: &syn::ExprAwait) {
        let help = "end the region first, or keep the arrays in `offload::Field`s";
        self.0.at(pause.await_token, "a data region cannot span `.await`", help);
    }
}

pub(crate) fn expand(
    body: &mut Expr,
    (directive, holders): (&Directive, &TokenStream),
    span: Span,
    function: &str,
    errors: &mut Errors,
) {
    let (runtime, quiet) = (runtime(), quiet());
    let [region, value] = ["region", "value"].map(|name| hidden(name, Span::call_site()));
    Pauses(errors).visit_expr(body);
    let name = directive.name.as_ref().map_or(function.into(), syn::LitStr::value);
    let (site, clauses, graph) = (site(&name, span), clauses(&directive.data), directive.graph);
    let (condition, queue) = condition_and_queue(directive);
    *body = Expr::Verbatim(quote!({
        #quiet
        let #region = #runtime::Region::enter({ static SITE: #runtime::Site = #site; &SITE }, (#clauses, #holders), #condition, #queue, #graph);
        #[allow(clippy::let_unit_value, clippy::diverging_sub_expression, unused_variables)]
        let #value = #body;
        #quiet
        ::core::mem::drop(#region);
        #value
    }));
}
