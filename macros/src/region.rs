//! Data regions: the statement stays host code, and every visible way out of it ends the region.

use crate::{quiet, runtime};
use offload_kernels_gen::syntax::{Directive, Errors, Motion, blamed, hidden, respanned, spelled};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{
    Expr, Lifetime, parse_quote,
    spanned::Spanned,
    visit::Visit,
    visit_mut::{self, VisitMut},
};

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

/// The clauses with their places borrowed afresh; those that are written back, exclusively.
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
        quote!(#runtime::Clause { motion: #runtime::Motion::#variant, name: #name, place: #erased })
    });
    quote!(&[#(#each),*])
}

/// Whether evaluating a value runs any function, which might need the region's data.
pub(crate) fn calls(value: &Expr) -> bool {
    struct Calls(bool);
    impl Visit<'_> for Calls {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 |= match expr {
                Expr::Call(call) => !spelled(&call.func)
                    .rsplit("::")
                    .next()
                    .is_some_and(|name| name.starts_with(char::is_uppercase)),
                Expr::MethodCall(_)
                | Expr::Macro(_)
                | Expr::Try(_)
                | Expr::Block(_)
                | Expr::Verbatim(_) => true,
                _ => false,
            };
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut found = Calls(false);
    found.visit_expr(value);
    found.0
}

struct Exits<'a> {
    /// The macro that ends the region. Its hygiene finds the clauses' names where they are shadowed.
    exit: Ident,
    /// The loops and labelled blocks inside the region that surround the current expression.
    inside: Vec<(Option<Lifetime>, bool)>,
    errors: &'a mut Errors,
}

impl Exits<'_> {
    fn leaves(&self, label: &Option<Lifetime>) -> bool {
        !self.inside.iter().any(|(name, is_loop)| match label {
            Some(label) => name.as_ref().is_some_and(|name| name.ident == label.ident),
            None => *is_loop,
        })
    }
}

impl VisitMut for Exits<'_> {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let target = match expr {
            Expr::Closure(_) | Expr::Async(_) => return,
            Expr::ForLoop(syn::ExprForLoop { label, .. })
            | Expr::While(syn::ExprWhile { label, .. })
            | Expr::Loop(syn::ExprLoop { label, .. }) => Some((label.clone(), true)),
            Expr::Block(block) => Some((block.label.clone(), false)),
            _ => None,
        };
        let depth = self.inside.len();
        self.inside.extend(target.map(|(label, is_loop)| (label.map(|label| label.name), is_loop)));
        visit_mut::visit_expr_mut(self, expr);
        self.inside.truncate(depth);

        let (exit, runtime, held) = (&self.exit, runtime(), hidden("held", Span::call_site()));
        let value = match expr {
            Expr::Return(jump) => jump.expr.as_mut(),
            Expr::Break(jump) if self.leaves(&jump.label) => jump.expr.as_mut(),
            Expr::Continue(jump) if self.leaves(&jump.label) => None,
            Expr::Try(attempt) => {
                let (tried, mark) = (&attempt.expr, attempt.question_token);
                *expr = parse_quote!((match #runtime::Fallible::split(#tried) {
                    ::core::result::Result::Ok(#held) => #held,
                    ::core::result::Result::Err(#held) => { #exit!(); match #held #mark {} }
                }));
                return;
            }
            Expr::Await(pause) => {
                let help = "end the region first, or keep the arrays in `offload::Field`s";
                return self.errors.at(
                    pause.await_token,
                    "a data region cannot span `.await`",
                    help,
                );
            }
            _ => return,
        };
        // A plain value is taken after the region ends: it may move, or read, what comes back.
        let first = value.filter(|value| calls(value)).map(|value| {
            let value = std::mem::replace(&mut **value, parse_quote!(#held));
            quote!(let #held = #value;)
        });
        *expr = parse_quote!({ #first #exit!(); #expr });
    }
}

pub(crate) fn expand(
    body: &mut Expr,
    directive: &Directive,
    span: Span,
    function: &str,
    errors: &mut Errors,
) {
    let (runtime, quiet, at) = (runtime(), quiet(), span.start());
    // Regions nest, and an inner one's exits name the outer one's too.
    let [region, exit, value] = ["region", "exit", "value"]
        .map(|name| hidden(format_args!("{name}_{}_{}", at.line, at.column), Span::call_site()));
    Exits { exit: exit.clone(), inside: Vec::new(), errors }.visit_expr_mut(body);
    let name = directive.name.as_ref().map_or(function.into(), syn::LitStr::value);
    let (site, clauses, graph) = (site(&name, span), clauses(&directive.data), directive.graph);
    let (condition, queue) = condition_and_queue(directive);
    *body = parse_quote!({
        #quiet
        let mut #region = #runtime::Region::enter({ static SITE: #runtime::Site = #site; &SITE }, #clauses, #condition, #queue, #graph);
        #quiet
        macro_rules! #exit {
            () => { #quiet #region.exit(#clauses); };
        }
        #[allow(clippy::let_unit_value, clippy::diverging_sub_expression, unused_variables)]
        let #value = #body;
        #quiet #region.exit(#clauses);
        #value
    });
}
