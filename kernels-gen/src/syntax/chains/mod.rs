//! Turns an iterator chain of `std`, rayon or `ndarray` into the `for` loop that it stands for.
//!
//! The adaptors that only arrange items stay in the loop's head. The others and the last call become
//! its body, so a chain gets the same kernel as that loop.

mod consumers;
mod folds;
mod items;
mod pieces;
mod producers;
mod searches;
mod stages;
mod states;
mod zips;

use super::{Errors, FieldPath, path::bare};
use crate::{
    builtins::{Effect, Method},
    ir::Reduce,
};
pub use consumers::expect_type;
use items::Items;
use pieces::Folded;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{Expr, ExprForLoop, ExprMethodCall, visit::Visit, visit_mut::VisitMut};

pub(super) use zips::inner_zip;

/// A chain as a loop.
pub struct Chain {
    /// The chain as it was written, but for what `hoisted` and `prelude` have taken out of it.
    pub written: Expr,
    /// The parts of its head that are host code, each with its name.
    pub hoisted: Vec<(Ident, Expr)>,
    /// Declares the variables that the loop leaves its result in.
    pub prelude: TokenStream,
    /// The loop.
    pub nest: Expr,
    /// Its reductions.
    pub reductions: Vec<(Reduce, Expr)>,
    /// The vector that it appends to.
    pub appended: Option<Expr>,
    /// The chain's value, once the loop has run.
    pub value: TokenStream,
    /// Whether the loop's `return` and `?` give the chain's value.
    pub is_fallible: bool,
    /// Whether the loop compares keys that may be NaN, and then has the chain run as written.
    pub may_retry: bool,
    /// Whether `value` can be type-checked before the loop, whose items may take their type from it.
    pub shows_items: bool,
    /// Whether `value` uses the head.
    pub needs_head: bool,
    /// Expressions whose type must be rayon's or `ndarray`'s, as their names were taken to be theirs.
    pub claimed: Vec<Expr>,
}

/// What is being gathered for a [`Chain`].
struct Builder<'a> {
    runtime: &'a TokenStream,
    /// The span of the last call, which stands for the loop.
    span: Span,
    names: usize,
    hoisted: Vec<(Ident, Expr)>,
    prelude: TokenStream,
    reductions: Vec<(Reduce, Expr)>,
    appended: Option<Expr>,
    is_fallible: bool,
    needs_head: bool,
    shows_items: bool,
    claimed: Vec<Expr>,
}

type Built<T> = syn::Result<T>;

fn refusal<T>(at: impl quote::ToTokens, problem: &str, help: &str) -> Built<T> {
    Err(syn::Error::new_spanned(at, format!("{problem}\n= help: {help}")))
}

impl Builder<'_> {
    /// A variable that the user's code cannot see.
    fn variable(&self, name: &str) -> Ident {
        Ident::new(name, Span::mixed_site().located_at(self.span))
    }

    /// Declares the vector that the loop appends to.
    fn appended_vector(&mut self, name: &str) -> Ident {
        let all = self.variable(name);
        self.prelude.extend(quote!(let mut #all = ::std::vec::Vec::new();));
        self.appended = Some(syn::parse_quote!(#all));
        all
    }

    /// The same, with a name that no other has.
    fn fresh(&mut self, name: &str) -> Ident {
        self.names += 1;
        self.variable(&format!("{name}{}", self.names))
    }
}

/// Whether `expr` is written as the items of a chain, which no call has used up yet.
fn is_open(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Range(_) => true,
        Expr::Call(call) => zips::start(call).is_some() || super::lower::is_zip(call),
        Expr::MethodCall(call) => {
            items::is_source(&call.method.to_string())
                || !consumers::is_consumer(call) && is_open(&call.receiver)
        }
        _ => false,
    }
}

/// Rayon's `fold` gives one value for each piece of the work, so the calls after it belong to the chain.
fn parallel_fold(call: &mut ExprMethodCall) -> Option<&mut ExprMethodCall> {
    let Expr::MethodCall(before) = super::path::bare_mut(&mut call.receiver) else { return None };
    match before.method.to_string().as_str() {
        "fold" if folds::takes_identity(before) && is_open(&before.receiver) => Some(before),
        "map" => parallel_fold(before),
        _ => None,
    }
}

/// Whether `expr` is a whole chain.
pub fn is_chain(expr: &Expr) -> bool {
    match expr {
        _ if producers::is_producer(expr) => true,
        Expr::Macro(call) => zips::is_macro(&call.mac),
        Expr::MethodCall(call) if call.method == "fold" && folds::takes_identity(call) => false,
        Expr::MethodCall(call) if consumers::is_consumer(call) => {
            is_open(&call.receiver) || parallel_fold(&mut call.clone()).is_some()
        }
        Expr::MethodCall(call) => zips::is_in_place(call),
        _ => false,
    }
}

impl<'a> Builder<'a> {
    fn new(runtime: &'a TokenStream, span: Span) -> Self {
        let (hoisted, reductions, claimed) = Default::default();
        Self {
            runtime,
            span,
            names: 0,
            hoisted,
            prelude: quote!(),
            reductions,
            appended: None,
            is_fallible: false,
            needs_head: false,
            shows_items: false,
            claimed,
        }
    }

    /// The loop and the value of the chain `written`.
    fn chain(&mut self, written: &mut Expr) -> Built<(TokenStream, TokenStream)> {
        if producers::is_producer(written) {
            return self.producer(written);
        }
        if let Expr::Macro(call) = &*written {
            let zip = self.unfolded(&call.mac)?;
            self.claimed.push(std::mem::replace(written, zip));
        }
        let Expr::MethodCall(call) = written else { unreachable!("`is_chain` has accepted it") };
        self.span = call.method.span();
        if zips::is_in_place(call) {
            return self.in_place(call).map(|nest| (nest, quote!(())));
        }
        let mut rest = call.clone();
        if let (Some(fold), Some(place)) = (parallel_fold(call), parallel_fold(&mut rest)) {
            let items = self.items(&mut fold.receiver)?;
            let (nest, folded) = self.fold_somehow(items, fold)?;
            *place = match folded {
                Folded::Whole(total) => syn::parse_quote!([#total].into_par_iter()),
                // They are joined in order.
                Folded::Pieces(all) => {
                    syn::parse_quote!(#all.into_par_iter().with_min_len(usize::MAX))
                }
            };
            return Ok((nest, quote!(#rest)));
        }
        self.consume(call)
    }
}

/// The chain `expr` as a loop. `runtime` is the path of the runtime's hidden module.
pub fn as_loop(expr: &Expr, runtime: &TokenStream, errors: &mut Errors) -> Option<Chain> {
    let (mut written, mut builder) =
        (expr.clone(), Builder::new(runtime, syn::spanned::Spanned::span(expr)));
    let built =
        builder.chain(&mut written).and_then(|(nest, value)| Ok((syn::parse2(nest)?, value)));
    let (nest, value) = built.map_err(|error| errors.push(error)).ok()?;
    let Builder {
        hoisted,
        prelude,
        reductions,
        appended,
        is_fallible,
        needs_head,
        shows_items,
        claimed,
        ..
    } = builder;
    Some(Chain {
        shows_items,
        may_retry: super::mentions(quote!(#nest), &|it| it == "__offload_ordered"),
        written,
        hoisted,
        prelude,
        nest,
        reductions,
        appended,
        value,
        is_fallible,
        needs_head,
        claimed,
    })
}

/// `expr` with each chain replaced by the arguments of its last call that the host evaluates, and those chains.
pub(super) fn around(mut expr: Expr, hoisted: &mut Vec<(Ident, Expr)>) -> (Expr, TokenStream) {
    struct Remover<'a>(&'a mut Vec<(Ident, Expr)>, TokenStream);
    impl VisitMut for Remover<'_> {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            if !is_chain(expr) {
                return syn::visit_mut::visit_expr_mut(self, expr);
            }
            self.0.extend(
                as_loop(expr, &quote!(runtime), &mut Errors::default())
                    .into_iter()
                    .flat_map(|it| it.hoisted),
            );
            self.1.extend(quote!(#expr));
            let (own, is_host_code) = match &*expr {
                Expr::MethodCall(call) => (
                    call.args.first(),
                    call.args.len() > 1 && call.method != "for_each_init"
                        || call.method == "collect_into_vec",
                ),
                _ => (None, false),
            };
            let join = if let Expr::MethodCall(it) = &*expr
                && it.method == "reduce"
            {
                it.args.get(1)
            } else {
                None
            };
            let own = own.filter(|_| is_host_code).into_iter().chain(join);
            *expr = syn::parse_quote!((#(#own,)*));
        }
    }
    let mut remover = Remover(hoisted, quote!());
    remover.visit_expr_mut(&mut expr);
    (expr, remover.1)
}

/// Whether the host code around the chains of `expr` may use the elements of an array that one of them uses too.
pub fn shares_an_array(expr: &Expr) -> bool {
    struct Finder(TokenStream, bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            let operands: Vec<&Expr> = match expr {
                Expr::Index(syn::ExprIndex { expr: it, .. })
                | Expr::Reference(syn::ExprReference { expr: it, .. }) => vec![it],
                Expr::MethodCall(it)
                    if Method::named(&it.method.to_string())
                        .is_some_and(|it| it.may(&[Effect::Measures])) =>
                {
                    Vec::new()
                }
                Expr::MethodCall(it) => it.args.iter().chain([&*it.receiver]).collect(),
                Expr::Call(it) => it.args.iter().collect(),
                Expr::Assign(it) => vec![&it.left],
                _ => Vec::new(),
            };
            let mut roots = operands.into_iter().filter_map(FieldPath::of_place).map(|it| it.root);
            self.1 |= roots
                .any(|root| super::mentions(self.0.clone(), &|it| super::Name::of(it) == root));
            syn::visit::visit_expr(self, expr);
        }
    }
    let (rest, chains) = around(expr.clone(), &mut Vec::new());
    let mut finder = Finder(chains, false);
    finder.visit_expr(&rest);
    finder.1
}

/// `nest` with the filters of its head as tests in its body, if it has any. Its host code has been hoisted.
pub(super) fn with_filters_inside(
    nest: &ExprForLoop,
    runtime: &TokenStream,
) -> Option<ExprForLoop> {
    let mut builder = Builder::new(runtime, nest.for_token.span);
    let mut head = (*nest.expr).clone();
    let items: Items = builder.items(&mut head).ok().filter(|it| it.is_sifted)?;
    let ExprForLoop { label, pat, body, .. } = nest;
    // A jump out of a loop that `flat_map` has added would not leave the nest.
    let jumps = super::mentions(quote!(#body), &|it| {
        it == "break" || label.as_ref().is_some_and(|own| *it == own.name.ident)
    });
    if items.is_nested() && jumps || !builder.hoisted.is_empty() || !builder.claimed.is_empty() {
        return None;
    }
    let item = &items.value;
    let inner = builder.nest(&items, quote!(let #pat = #item; #body));
    syn::parse2(quote!(#label #inner)).ok()
}
