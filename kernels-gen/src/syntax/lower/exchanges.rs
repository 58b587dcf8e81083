//! A test of an element of an `atomic` array, and a store to it straight after, as one step.

use super::{Lowering, expressions::operator};
use crate::{
    ir::{Binary, Kind},
    syntax::{
        extremes::last_condition,
        hidden,
        path::{bare, same},
    },
};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{BinOp, Expr, ExprIf, Stmt, UnOp, parse_quote, spanned::Spanned};

/// The relation in which `test` asks `place` to stand, and to what.
fn comparison(test: &Expr, place: &Expr) -> Option<(Binary, Expr)> {
    use Binary::*;
    match bare(test) {
        _ if same(test, place) => Some((Eq, parse_quote!(true))),
        Expr::Unary(it) if matches!(it.op, UnOp::Not(_)) && same(&it.expr, place) => {
            Some((Eq, parse_quote!(false)))
        }
        Expr::Binary(it) => {
            let op = operator(&it.op)?.0;
            let (_, mirrored) = [(Eq, Eq), (Lt, Gt), (Le, Ge), (Gt, Lt), (Ge, Le)]
                .into_iter()
                .find(|it| it.0 == op)?;
            let direct = same(&it.left, place).then(|| (op, (*it.right).clone()));
            direct.or_else(|| same(&it.right, place).then(|| (mirrored, (*it.left).clone())))
        }
        _ => None,
    }
}

/// Whether it has no effect. Unless it is `evaluated` in any case, it must not be able to panic either.
fn is_harmless(value: &Expr, evaluated: bool) -> bool {
    let both = |first, second| is_harmless(first, true) && is_harmless(second, true);
    match bare(value) {
        Expr::Lit(_) | Expr::Path(_) => true,
        Expr::Cast(syn::ExprCast { expr, .. }) | Expr::Field(syn::ExprField { base: expr, .. }) => {
            is_harmless(expr, evaluated)
        }
        Expr::Unary(it) if evaluated || matches!(it.op, UnOp::Deref(_)) => {
            is_harmless(&it.expr, evaluated)
        }
        Expr::Unary(it) => matches!(bare(&it.expr), Expr::Lit(_)),
        Expr::Binary(it) => evaluated && both(&it.left, &it.right),
        Expr::Index(it) => evaluated && both(&it.expr, &it.index),
        _ => false,
    }
}

impl Lowering<'_> {
    /// Moves the store of `if h[k] == x { h[k] = y; .. }` or its like into the test, if `h` is atomic.
    pub(super) fn join_test_and_store(&mut self, choice: &mut ExprIf) {
        let Some(Stmt::Expr(Expr::Assign(store), _)) = choice.then_branch.stmts.first() else {
            return;
        };
        let (place, value, (before, test)) =
            (&*store.left, &*store.right, last_condition(&choice.cond));
        let Some((op, bound)) = comparison(test, place).filter(|_| self.is_atomic(place)) else {
            return;
        };
        if !is_harmless(value, same(value, &bound)) {
            let problem =
                "a test and a store on an `atomic` array are one step, which cannot compute this";
            self.errors.at(value, problem, "compute it before the `if`, with `let`");
        }
        let symbol: TokenStream = op.symbol().parse().unwrap_or_default();
        let span = test.span();
        let exchange = syn::parse_quote_spanned!(span=> __offload_exchange!((#place) #symbol (#bound), #value));
        *choice.cond = match before.cloned() {
            Some(before) => Expr::Binary(syn::ExprBinary {
                attrs: Vec::new(),
                left: before.into(),
                op: BinOp::And(syn::Token![&&](span)),
                right: Box::new(exchange),
            }),
            None => exchange,
        };
        choice.then_branch.stmts.remove(0);
    }

    /// Lowers what that has made of the test.
    pub(super) fn exchange(&mut self, expr: &mut Expr, call: &syn::Macro) -> syn::Result<Kind> {
        let (mut test, mut value) = call.parse_body_with(|input: syn::parse::ParseStream| {
            Ok((
                input.parse::<syn::ExprBinary>()?,
                input.parse::<syn::Token![,]>().and(input.parse::<Expr>())?,
            ))
        })?;
        let (span, op) = (call.path.span(), operator(&test.op).map_or(Binary::Eq, |it| it.0));
        let (place, pair) =
            (self.expr(&mut test.left), vec![self.expr(&mut test.right), self.expr(&mut value)]);
        let operands = Box::new([place, self.node(Kind::Array(pair), span)]);
        let [old, bound, new] = ["old", "bound", "new"].map(|name| hidden(name, span));
        let (runtime, syn::ExprBinary { left: place, op: relation, right, .. }) =
            (self.runtime(span), test);
        let update = quote_spanned!(span=> {
            let (#bound, #new) = (#right, #value);
            #runtime::update_atomically(&raw const #place, |#old| if #old #relation #bound { #new } else { #old }) #relation #bound
        });
        // At the user's span, this block would trip their `forbid(unsafe_code)`.
        *expr = Expr::Verbatim(quote!((unsafe { #update })));
        Ok(Kind::Atomic { op, operands, fetch: true, twice: true, callee: None })
    }
}
