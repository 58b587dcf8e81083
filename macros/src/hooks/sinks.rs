//! Places in the code where hooks can be added later. One that stays empty leaves no trace.

use super::{
    runtime,
    table::{PlaceId, Use},
};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote};
use std::mem;
use syn::{
    Attribute, Block, Expr, ExprBlock, ExprCall, ExprGroup, Item, Macro, Meta, Stmt, Token,
    parse_quote,
    punctuated::Punctuated,
    token::{Brace, Paren},
    visit_mut::{self, VisitMut},
};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Sink(usize);

impl Sink {
    /// A number that no other has, for the name of a variable.
    pub(super) fn number(self) -> usize {
        self.0
    }
}

/// How the arguments of a macro that has been parsed are put back.
pub(super) struct Arguments {
    pub written: TokenStream,
    /// Each with the punctuation after it.
    pub parsed: Vec<(Expr, TokenStream)>,
    /// What is added if any of them has changed.
    pub addition: TokenStream,
}

/// A use of a place, and the handle of its hook.
type Touch = (PlaceId, Use, Ident);

#[derive(Default)]
struct Contents {
    cfgs: Vec<Attribute>,
    /// Whole statements, which come first.
    declarations: Vec<TokenStream>,
    hooks: Vec<TokenStream>,
    /// The uses whose hooks end that list.
    touches: Vec<Touch>,
    /// Whether it lies inside an expression.
    is_inner: bool,
}

#[derive(Default)]
pub(super) struct Sinks {
    all: Vec<Contents>,
    macros: Vec<Option<Arguments>>,
    /// Counts the changes inside expressions, as opposed to statements before them.
    pub rewrites: usize,
}

/// Keeps rustc from calling the brackets around an expression needless in the place it is moved to.
fn excuse_brackets(expr: &mut Expr) {
    let generated = |span: Span| Span::call_site().located_at(span);
    match expr {
        Expr::Group(it) => excuse_brackets(&mut it.expr),
        Expr::Paren(it) => it.paren_token = Paren(generated(it.paren_token.span.join())),
        Expr::Block(ExprBlock { block, .. }) => {
            block.brace_token = Brace(generated(block.brace_token.span.join()))
        }
        _ => {}
    }
}

/// `function(arguments)`, where `function` is generated.
pub(super) fn call(function: TokenStream, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    let (func, mut args) = (Box::new(Expr::Verbatim(function)), Punctuated::from_iter(arguments));
    args.iter_mut().for_each(excuse_brackets);
    Expr::Call(ExprCall { attrs: Vec::new(), func, paren_token: Default::default(), args })
}

pub(super) fn block(mut stmts: Vec<Stmt>) -> Expr {
    if let Some(Stmt::Expr(value, None)) = stmts.last_mut() {
        excuse_brackets(value);
    }
    Expr::Block(ExprBlock {
        attrs: Vec::new(),
        label: None,
        block: Block { brace_token: Default::default(), stmts },
    })
}

/// Generated statements, with their semicolons.
pub(super) fn verbatim(statements: TokenStream) -> Stmt {
    Stmt::Item(Item::Verbatim(statements))
}

pub(super) fn take(expr: &mut Expr) -> Expr {
    mem::replace(expr, Expr::PLACEHOLDER)
}

/// Puts attributes back in front of an expression that has been visited.
pub(super) fn attach(expr: &mut Expr, mut all: Vec<Attribute>) {
    let is_marked = matches!(expr, Expr::Group(it) if !it.attrs.is_empty());
    match crate::host::attributes(expr).filter(|_| !is_marked) {
        Some(own) => (all.append(own), *own = all).1,
        None => {
            *expr = block(vec![Stmt::Expr(take(expr), None)]);
            attach(expr, all);
        }
    }
}

/// The kinds of marker, as the names of their attributes.
const THEN: &str = "offload_then";
const AFTER: &str = "offload_after";
const BLOCK: &str = "offload_block";

fn mark(expr: &mut Expr, kind: &str, sinks: &[Sink]) {
    let (kind, numbers) =
        (quote::format_ident!("{kind}"), sinks.iter().map(|it| Literal::usize_unsuffixed(it.0)));
    let (attrs, inner) = (vec![parse_quote!(#[#kind(#(#numbers)*)])], Box::new(take(expr)));
    *expr = Expr::Group(ExprGroup { attrs, group_token: Default::default(), expr: inner });
}

fn numbers(tokens: &TokenStream) -> Vec<usize> {
    tokens.clone().into_iter().filter_map(|token| token.to_string().parse().ok()).collect()
}

impl Sinks {
    pub(super) fn open(&mut self, cfgs: &[Attribute]) -> Sink {
        self.all.push(Contents { cfgs: cfgs.to_vec(), ..Contents::default() });
        Sink(self.all.len() - 1)
    }

    pub(super) fn push(&mut self, sink: Sink, hook: TokenStream) {
        self.rewrites += usize::from(self.all[sink.0].is_inner);
        self.all[sink.0].hooks.push(hook);
        self.all[sink.0].touches.clear();
    }

    /// Adds the hook of a use, unless nothing but such hooks has come since the same one.
    pub(super) fn push_touch(&mut self, sink: Sink, touch: Touch, hook: TokenStream) {
        let contents = &mut self.all[sink.0];
        self.rewrites += usize::from(contents.is_inner);
        if !contents.touches.contains(&touch) {
            contents.touches.push(touch);
            contents.hooks.push(hook);
        }
    }

    pub(super) fn push_first(&mut self, sink: Sink, hook: TokenStream) {
        self.all[sink.0].hooks.insert(0, hook);
    }

    pub(super) fn declare(&mut self, sink: Sink, statement: TokenStream) {
        self.all[sink.0].declarations.push(statement);
    }

    /// Moves what one has gathered to others: its declarations, and its hooks.
    pub(super) fn merge(&mut self, from: Sink, (start, cursor): (Sink, Option<Sink>)) {
        let Contents { declarations, hooks, .. } = mem::take(&mut self.all[from.0]);
        self.all[start.0].declarations.extend(declarations);
        cursor
            .into_iter()
            .for_each(|cursor| hooks.iter().for_each(|hook| self.push(cursor, hook.clone())));
    }

    /// One whose hooks run straight after `expr`.
    pub(super) fn after(&mut self, expr: &mut Expr) -> Sink {
        let sink = self.open(&[]);
        self.after_with(expr, sink);
        sink
    }

    pub(super) fn after_with(&mut self, expr: &mut Expr, sink: Sink) {
        self.all[sink.0].is_inner = true;
        mark(expr, THEN, &[sink]);
    }

    /// One whose hooks run straight before it.
    pub(super) fn before(&mut self, expr: &mut Expr, sink: Sink) {
        self.rewrites += self.all[sink.0].hooks.len();
        mark(expr, AFTER, &[sink]);
    }

    /// Makes `expr` the value of a block that starts with these.
    pub(super) fn enclose(expr: &mut Expr, sinks: &[Sink]) {
        mark(expr, BLOCK, sinks);
    }

    /// The statement that stands for one in a block.
    pub(super) fn statement(sink: Sink) -> Stmt {
        let number = Literal::usize_unsuffixed(sink.0);
        parse_quote!(offload_sink!(#number);)
    }

    /// Keeps the arguments of a macro, in which there may be sinks.
    pub(super) fn keep(&mut self, call: &mut Macro, arguments: Arguments) {
        let number = Literal::usize_unsuffixed(self.macros.len());
        self.macros.push(Some(arguments));
        call.tokens = quote!(offload_arguments #number);
    }

    fn statements(&mut self, sinks: &[usize]) -> TokenStream {
        let each = sinks.iter().map(|&sink| {
            let Contents { cfgs, declarations, hooks, .. } = mem::take(&mut self.all[sink]);
            let cfgs = quote!(#(#cfgs)*);
            let hooks = (!hooks.is_empty()).then(|| quote!(#cfgs { #(#hooks;)* };));
            quote!(#(#cfgs #declarations)* #hooks)
        });
        each.collect()
    }
}

/// Puts the contents of each sink in its place.
impl VisitMut for Sinks {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_block_mut(&mut self, block: &mut Block) {
        block.stmts.retain_mut(|statement| match statement {
            Stmt::Macro(call) if call.mac.path.is_ident("offload_sink") => {
                let contents = self.statements(&numbers(&call.mac.tokens));
                let is_empty = contents.is_empty();
                *statement = verbatim(contents);
                !is_empty
            }
            _ => (self.visit_stmt_mut(statement), true).1,
        });
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        let Expr::Group(ExprGroup { attrs, expr: inner, .. }) = expr else { return };
        let [Attribute { meta: Meta::List(marker), .. }] = &attrs[..] else { return };
        let Some(kind) = [THEN, AFTER, BLOCK].into_iter().find(|kind| marker.path.is_ident(kind))
        else {
            return;
        };
        let (contents, inner, runtime) =
            (self.statements(&numbers(&marker.tokens)), take(inner), runtime());
        *expr = match kind {
            _ if contents.is_empty() => inner,
            THEN => call(quote!(#runtime::then), [inner, Expr::Verbatim(quote!({ #contents }))]),
            AFTER => call(quote!(#runtime::after), [Expr::Verbatim(quote!({ #contents })), inner]),
            _ => block(vec![verbatim(contents), Stmt::Expr(inner, None)]),
        };
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let is_kept = call
            .tokens
            .clone()
            .into_iter()
            .next()
            .is_some_and(|it| it.to_string() == "offload_arguments");
        let number = is_kept.then(|| numbers(&call.tokens).pop()).flatten();
        let Some(Arguments { written, mut parsed, addition }) =
            number.and_then(|it| self.macros[it].take())
        else {
            return;
        };
        parsed.iter_mut().for_each(|(argument, _)| self.visit_expr_mut(argument));
        let mut tokens: TokenStream =
            parsed.iter().map(|(argument, after)| quote!(#argument #after)).collect();
        if tokens.to_string().contains("__offload_")
            || tokens.to_string().contains("offload_holders")
        {
            if !addition.is_empty() && parsed.last().is_some_and(|(_, after)| after.is_empty()) {
                <Token![,]>::default().to_tokens(&mut tokens);
            }
            call.tokens = quote!(#tokens #addition);
        } else {
            call.tokens = written;
        }
    }
}
