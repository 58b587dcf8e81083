//! The macros of the standard library that a kernel can hold.

use super::{Edition, Lowering};
use crate::{
    ir::{Kind, UNORDERED},
    syntax::{
        hidden,
        path::{bare, spelled},
    },
};
use proc_macro2::{Ident, Span};
use quote::{quote, quote_spanned};
use syn::{
    Expr, Lit, LitStr, Token, parse::ParseStream, parse_quote_spanned, punctuated::Punctuated,
};

/// Splits a format string into its text and what stands in each pair of braces before any `:`.
fn placeholders(format: &str) -> (Vec<String>, Vec<String>) {
    let (mut pieces, mut names) = (vec![String::new()], Vec::new());
    let mut chars = format.chars().peekable();
    while let Some(char) = chars.next() {
        let doubled = matches!(char, '{' | '}') && chars.next_if_eq(&char).is_some();
        if char == '{' && !doubled {
            let inside: String = chars.by_ref().take_while(|&char| char != '}').collect();
            names.push(inside.split(':').next().unwrap_or_default().trim().to_owned());
            pieces.push(String::new());
        } else if let Some(piece) = pieces.last_mut() {
            piece.push(char);
        }
    }
    (pieces, names)
}

fn escaped(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// The entries of a `matrix![a, b; c, d]` by columns, which is the order in which it evaluates them.
fn columns(input: ParseStream) -> syn::Result<Vec<Vec<Expr>>> {
    let rows = input
        .parse_terminated(Punctuated::<Expr, Token![,]>::parse_separated_nonempty, Token![;])?;
    match rows.first().map(Punctuated::len) {
        Some(width) if rows.iter().all(|row| row.len() == width) => {
            Ok((0..width).map(|at| rows.iter().map(|row| row[at].clone()).collect()).collect())
        }
        _ => Err(input.error("the rows must have one length")),
    }
}

impl Lowering<'_> {
    pub(super) fn macro_call(&mut self, expr: &mut Expr, span: Span) -> Kind {
        let Expr::Macro(call) = &*expr else { return Kind::Unit };
        let call = call.mac.clone();
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let arguments = match name.trim_start_matches("debug_") {
            "cfg" => Some(quote!(all())),
            "vec" => Some(quote!(0; 0)),
            "matrix" | "vector" | "point" => Some(quote!(0)),
            "matches" => Some(quote!(0, _)),
            "assert" => Some(quote!(true)),
            "assert_eq" | "assert_ne" => Some(quote!(0, 0)),
            "panic" | "unreachable" | "unimplemented" | "todo" => Some(quote!()),
            _ => None,
        };
        arguments.into_iter().for_each(|arguments| self.prove_macro(&call.path, arguments));
        let lowered = match name.as_str() {
            "__offload_exchange" => self.exchange(expr, &call),
            "__offload_ordered" => call.parse_body().map(|holds| self.ordered(expr, holds, span)),
            _ if let Some(own) = name.strip_prefix("__offload_") => self.own_macro(expr, &call, own, span),
            "cfg" => Ok(self.constant(expr, "cfg", span, false)),
            "vec" => self.vector_macro(expr, &call, span),
            // Those of `nalgebra`.
            "vector" | "point" => call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).map(|parts| {
                let (runtime, len) = (self.runtime(span), parts.len());
                let ty = Ident::new(if name == "vector" { "SVector" } else { "Point" }, span);
                *expr = parse_quote_spanned!(span=> #runtime::macros::#ty::<_, #len>::from([#parts]));
                self.expr(expr).kind
            }),
            "matrix" => call.parse_body_with(columns).map(|columns| {
                let (runtime, height, width) = (self.runtime(span), columns[0].len(), columns.len());
                let storage = quote_spanned!(span=> #runtime::macros::ArrayStorage([#([#(#columns),*]),*]));
                *expr = parse_quote_spanned!(span=> #runtime::macros::SMatrix::<_, #height, #width>::from_array_storage(#storage));
                self.expr(expr).kind
            }),
            "matches" => call.parse_body_with(|input: ParseStream| {
                let (value, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
                let pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
                let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Expr>()).transpose()?.into_iter();
                input.parse::<Option<Token![,]>>()?;
                *expr = parse_quote_spanned!(span=> (match #value { #pattern #(if #guard)* => true, _ => false }));
                Ok(self.expr(expr).kind)
            }),
            "assert" | "assert_eq" | "assert_ne" | "debug_assert" | "debug_assert_eq" | "debug_assert_ne" | "panic"
            | "unreachable" | "unimplemented" | "todo" => call
                .parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
                .and_then(|args| self.assertion(expr, &name, args.into_iter().collect(), span)),
            _ => {
                let help = "the macros that work here are `assert!`, `panic!` and their kin, `matches!`, `cfg!` and `vec!`";
                return self.refuse(&call.path, &format!("`{name}!`"), help);
            }
        };
        lowered.unwrap_or_else(|_| {
            self.refuse(&call, &format!("this form of `{name}!`"), "write it in its usual form")
        })
    }

    /// Lowers the test that a chain's key is no NaN. On all cores, a failure sets the hidden flag `unordered`.
    fn ordered(&mut self, expr: &mut Expr, mut holds: Expr, span: Span) -> Kind {
        let (condition, flag) = (self.boxed(&mut holds), hidden("unordered", span));
        let note = (self.edition == Edition::Cores)
            .then(|| quote!(#flag.store(true, ::core::sync::atomic::Ordering::Relaxed)));
        *expr = Expr::Verbatim(quote!((if !(#holds) { #note })));
        Kind::Assert { condition, pieces: vec![UNORDERED.into()], args: Vec::new() }
    }

    fn assertion(
        &mut self,
        expr: &mut Expr,
        name: &str,
        mut args: Vec<Expr>,
        span: Span,
    ) -> syn::Result<Kind> {
        let malformed = || syn::Error::new(span, "");
        if let Some(always) = name.strip_prefix("debug_") {
            let kind = self.assertion(expr, always, args, span)?;
            *expr = Expr::Verbatim(
                quote_spanned!(span=> (if ::core::cfg!(debug_assertions) { #expr })),
            );
            let parts = [Kind::DebugAssertions, kind, Kind::Unit].map(|kind| self.node(kind, span));
            return Ok(Kind::If(Box::new(parts)));
        }
        if let Some(relation) = name.strip_prefix("assert_") {
            let [first, second, message @ ..] = &args[..] else { return Err(malformed()) };
            let [left, right] = ["left", "right"].map(|name| Ident::new(name, Span::mixed_site()));
            let (op, symbol) =
                if relation == "eq" { (quote!(==), "==") } else { (quote!(!=), "!=") };
            let format =
                format!("assertion `left {symbol} right` failed\n  left: {{:?}}\n right: {{:?}}");
            let message = if message.is_empty() {
                quote!(#format, #left, #right)
            } else {
                quote!(#(#message),*)
            };
            *expr = parse_quote_spanned!(span=> ({
                let (#left, #right) = (&(#first), &(#second));
                ::core::assert!(*#left #op *#right, #message);
            }));
            return Ok(self.expr(expr).kind);
        }
        let mut condition = (name == "assert" && !args.is_empty()).then(|| args.remove(0));
        let default = match (name, &condition) {
            (_, Some(condition)) => format!("assertion failed: {}", spelled(condition)),
            ("assert", None) => return Err(malformed()),
            ("panic", _) => "explicit panic".into(),
            ("unreachable", _) => "internal error: entered unreachable code".into(),
            _ => "not implemented".into(),
        };
        let format = match args.first().map(bare) {
            None => LitStr::new(&escaped(&default), span),
            Some(Expr::Lit(syn::ExprLit { lit: Lit::Str(format), .. })) => format.clone(),
            Some(_) => return Err(malformed()),
        };
        let (pieces, names) = placeholders(&format.value());
        let (given, mut next) = (args.get(1..).unwrap_or_default(), 0..);
        let mut values = Vec::new();
        for name in &names {
            let named = given.iter().find_map(|arg| match arg {
                Expr::Assign(named) if spelled(&named.left) == *name => {
                    Some((*named.right).clone())
                }
                _ => None,
            });
            let position = if name.is_empty() { next.next() } else { name.parse().ok() };
            values.push(match (named, position) {
                (Some(value), _) => value,
                (_, Some(position)) => given.get(position).ok_or_else(malformed)?.clone(),
                _ => {
                    let mut variable: Ident = syn::parse_str(name)?;
                    variable.set_span(format.span());
                    syn::parse_quote!(#variable)
                }
            });
        }
        let lowered = match &mut condition {
            Some(condition) => self.expr(condition),
            None => self.node(Kind::Bool(false), span),
        };
        let args = self.each(&mut values);
        let fail = if self.edition == Edition::Typed {
            let runtime = self.runtime(span);
            quote_spanned!(span=> ({ #(let _ = &(#values);)* #runtime::never() }))
        } else {
            // Like a kernel, this prints each value plainly, whatever the format asks for.
            let format = pieces.iter().map(|piece| escaped(piece)).collect::<Vec<_>>().join("{}");
            let runtime = self.runtime(span);
            quote_spanned!(span=> ::core::panic!(#format, #(#runtime::shown(&(#values))),*))
        };
        *expr = Expr::Verbatim(match condition {
            Some(condition) => quote_spanned!(span=> (if !(#condition) { #fail })),
            None => fail,
        });
        Ok(Kind::Assert { condition: Box::new(lowered), pieces, args })
    }
}
