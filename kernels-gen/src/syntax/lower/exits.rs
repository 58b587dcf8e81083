//! `return`, `?` and `break` out of a parallel loop. The earliest iteration that leaves is the one that counts.

use super::{Edition, ExitKind, Lowering};
use crate::{
    ir::{self, Kind, Label},
    syntax::{hidden, mentions, path::bare, spelled},
};
use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Stmt, parse_quote, parse_quote_spanned, spanned::Spanned};

/// The block that an exit leaves in the copy for all cores.
pub fn part_label() -> syn::Lifetime {
    syn::Lifetime::new("'__offload_part", Span::mixed_site())
}

/// Whether `value` is written as an error or as `None`.
pub(in crate::syntax) fn is_failure(value: &Expr) -> bool {
    match bare(value) {
        Expr::Call(call) => spelled(&call.func).split("::").any(|name| name == "Err"),
        Expr::Path(path) => path.path.is_ident("None"),
        _ => false,
    }
}

/// Why a statement does not come back.
#[derive(Clone, Copy, PartialEq)]
enum Leaving {
    /// Other iterations may have run, as after a panic.
    Failure,
    /// No later iteration may have had an effect.
    Success,
}

impl Lowering<'_> {
    /// The innermost parallel loop of the nest, if the code at hand can leave that.
    fn left_loop(&self) -> Option<Label> {
        let is_closure = self.exits.iter().any(|exit| exit.kind == ExitKind::Closure);
        let innermost =
            self.exits.iter().find(|exit| exit.kind == ExitKind::Parallel { innermost: true });
        innermost.filter(|_| !is_closure && self.choices.is_in_loop).map(|exit| exit.label)
    }

    fn leaving(&self, expr: &Expr) -> Option<Leaving> {
        let target = |label: &Option<syn::Lifetime>| match label {
            Some(label) => self
                .exits
                .iter()
                .rposition(|exit| exit.name.as_ref().is_some_and(|name| label.ident == name)),
            None => self.exits.iter().rposition(|exit| exit.kind != ExitKind::Block),
        };
        match bare(expr) {
            Expr::Return(it) if it.expr.as_deref().is_some_and(is_failure) => {
                Some(Leaving::Failure)
            }
            Expr::Return(_) => Some(Leaving::Success),
            Expr::Break(it) if target(&it.label).is_none_or(|at| at == 0) => Some(Leaving::Success),
            Expr::Continue(it) if target(&it.label).is_none() => Some(Leaving::Success),
            Expr::Try(it) if is_failure(&it.expr) => Some(Leaving::Failure),
            Expr::Call(call) if spelled(&call.func).ends_with("process::exit") => {
                Some(Leaving::Failure)
            }
            Expr::Macro(call)
                if call.mac.path.segments.last().is_some_and(|last| last.ident == "bail") =>
            {
                Some(Leaving::Failure)
            }
            _ => None,
        }
    }

    /// Lowers `code`, whose last statement leaves the loop. It gives the IR, and what stands in its place.
    fn exit(
        &mut self,
        mut code: Vec<Stmt>,
        leaving: Leaving,
        label: Label,
        span: Span,
    ) -> (Kind, Expr) {
        self.unit.clauses.searches |= leaving == Leaving::Success;
        // The names of these are no proof that they leave, but their type is.
        if let Some(Stmt::Expr(last @ (Expr::Call(_) | Expr::Macro(_)), _)) = code.last_mut() {
            *last = parse_quote_spanned!(span=> { let _: ::core::convert::Infallible = #last; });
        }
        let of = self.choices.exits.unwrap_or_else(|| self.new_choice(None));
        self.choices.exits = Some(of);
        let (record, puts) = self.record(of, parse_quote!({ #(#code)*; }), span);
        let is_earliest = self.node(Kind::Compete(of, Box::default()), span);
        let parts =
            [Kind::If(Box::new([is_earliest, record, ir::Expr::default()])), Kind::Continue(label)];
        let (runtime, part) = (self.runtime(span), part_label());
        let jump = if self.edition == Edition::Typed {
            quote!(#runtime::never())
        } else {
            quote!(break #part)
        };
        (
            Kind::Block(None, parts.map(|kind| self.node(kind, span)).into()),
            Expr::Verbatim(quote!(({ #puts #jump }))),
        )
    }

    /// Lowers `expr` if it leaves the loop.
    pub(super) fn exit_expression(&mut self, expr: &mut Expr) -> Option<Kind> {
        let label = self.left_loop()?;
        let (kind, code) = match (self.leaving(expr), &mut *expr) {
            (Some(leaving), _) => {
                self.exit(vec![Stmt::Expr(expr.clone(), None)], leaving, label, expr.span())
            }
            (_, Expr::Try(attempt)) => self.attempt(attempt, label),
            _ => return None,
        };
        *expr = code;
        Some(kind)
    }

    /// Lowers the rest of a block if all of it leads straight to an exit. Then it is host code.
    pub(super) fn exit_statements(&mut self, statements: &mut [Stmt]) -> Option<ir::Expr> {
        let label = self.left_loop()?;
        let leaving = |statement: &Stmt| match statement {
            Stmt::Expr(expr, _) => self.leaving(expr),
            Stmt::Macro(call) => self
                .leaving(&Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: call.mac.clone() })),
            _ => None,
        };
        let (last, before) = statements.split_last()?;
        let (leaving, span) = (leaving(last)?, last.span());
        let jumps = |it: &Stmt| {
            mentions(it.to_token_stream(), &|word| {
                word == "break" || word == "continue" || word == "return"
            })
        };
        (!before.iter().any(jumps)).then_some(())?;
        let mut code = statements.to_vec();
        if let Some(last @ Stmt::Macro(_)) = code.last_mut()
            && let Stmt::Macro(syn::StmtMacro { mac, .. }) = last.clone()
        {
            *last = Stmt::Expr(Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac }), None);
        }
        let (kind, code) = self.exit(code, leaving, label, span);
        statements.fill(Stmt::Expr(Expr::Verbatim(quote!()), None));
        statements[statements.len() - 1] = Stmt::Expr(code, None);
        Some(self.node(kind, span))
    }

    /// `value?`. What only turns its failure into an error, such as `ok_or`, is left to the host.
    fn attempt(&mut self, attempt: &syn::ExprTry, label: Label) -> (Kind, Expr) {
        let (span, mut value, mut conversions) =
            (attempt.question_token.span, (*attempt.expr).clone(), quote!());
        while let Expr::MethodCall(call) = bare(&value)
            && ["map_err", "ok_or", "ok_or_else"].iter().any(|name| call.method == name)
        {
            let (method, turbofish, args) = (&call.method, &call.turbofish, &call.args);
            conversions = quote!(.#method #turbofish(#args) #conversions);
            value = (*call.receiver).clone();
        }
        let (lowered, runtime) = (self.expr(&mut value), self.runtime(span));
        let ([error, own], kind) =
            (["error", "value"].map(|name| hidden(name, span)), self.host_slot(quote!(Slot), span));
        self.scoped(|this| {
            let local = this.declare(&error, false);
            let code = parse_quote_spanned!(span=> match #runtime::chains::failure(#kind, #error) #conversions? {});
            let (exit, code) = this.exit(vec![Stmt::Expr(code, None)], Leaving::Failure, label, span);
            this.edit(Edition::Typed, &mut value, |it| quote_spanned!(span=> #kind.tie(#it)));
            let code = quote_spanned!(span=> (match #runtime::chains::split(#value) {
                ::core::result::Result::Ok(#own) => #own,
                ::core::result::Result::Err(#error) => #code,
            }));
            (Kind::Attempt(Box::new([lowered, this.node(exit, span)]), local), Expr::Verbatim(code))
        })
    }
}
