//! In the copy for all cores, a guard such as `row <= col` becomes a bound of its loop.
//!
//! The optimiser vectorises no loop whose stores are guarded, and would run the idle steps too.

use super::{Edition, Lowering};
use crate::{
    ir::{self, Binary, Kind, Local, Pat},
    syntax::{hidden, path::bare_mut},
};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Expr, ExprForLoop, Lit, Stmt};

impl Lowering<'_> {
    /// Whether `expr` is the same in every step of the loop over `counter`, and cannot panic.
    fn is_fixed(&self, expr: &ir::Expr, counter: Local) -> bool {
        match expr.kind {
            Kind::Local(local) => local < counter && !self.unit.locals[local].mutable,
            Kind::Capture(_) | Kind::Integer(..) | Kind::Constant(..) => true,
            _ => false,
        }
    }

    /// Takes the comparisons with `counter` out of a condition that must be `holds` for a step to do
    /// anything, and gives the calls that bound the range in their place.
    fn take_bounds(
        &self,
        written: &mut Expr,
        condition: &ir::Expr,
        counter: Local,
        holds: bool,
    ) -> TokenStream {
        let (Expr::Binary(binary), Kind::Binary(op, operands, _)) =
            (bare_mut(written), &condition.kind)
        else {
            return quote!();
        };

        let (first_is_less, is_strict) = match op {
            Binary::And | Binary::Or if holds == (*op == Binary::And) => {
                // What follows a part that stays is left alone, as that part may panic.
                let mut bounds = quote!();
                for (written, part) in
                    [(&mut binary.left, &operands[0]), (&mut binary.right, &operands[1])]
                {
                    bounds.extend(self.take_bounds(written, part, counter, holds));
                    if !matches!(&**written, Expr::Lit(it) if matches!(&it.lit, Lit::Bool(it) if it.value == holds))
                    {
                        return bounds;
                    }
                }
                *written = syn::parse_quote!(#holds);
                return bounds;
            }
            Binary::Lt | Binary::Le => (holds, holds == (*op == Binary::Lt)),
            Binary::Gt | Binary::Ge => (!holds, holds == (*op == Binary::Gt)),
            _ => return quote!(),
        };
        let is_counter =
            |part: &ir::Expr| matches!(part.kind, Kind::Local(local) if local == counter);
        let (limit, is_upper) = match &**operands {
            [own, limit] if is_counter(own) && self.is_fixed(limit, counter) => {
                (&binary.right, first_is_less)
            }
            [limit, own] if is_counter(own) && self.is_fixed(limit, counter) => {
                (&binary.left, !first_is_less)
            }
            _ => return quote!(),
        };
        let bound = if is_upper {
            quote!(.below(#limit, #is_strict))
        } else {
            quote!(.above(#limit, #is_strict))
        };
        *written = syn::parse_quote!(#holds);
        bound
    }

    /// Edits a loop that has been lowered to `kind`, whose head is a range that is `counted` already or not.
    pub(super) fn bound_by_guard(&self, written: &mut ExprForLoop, kind: &Kind, counted: bool) {
        let Kind::For { label, pattern: Pat::Bind(counter, ..), head, body, .. } = kind else {
            return;
        };
        let (Kind::Range { end: Some(_), inclusive, .. }, Kind::Block(_, statements)) =
            (&head.kind, &body.kind)
        else {
            return;
        };
        let (alone, first) = (written.body.stmts.len() == 1, written.body.stmts.first_mut());
        let (Some(Stmt::Expr(Expr::If(guard), _)), Some(Kind::If(parts))) =
            (first, statements.first().map(|it| &it.kind))
        else {
            return;
        };
        let skips = matches!(&parts[1].kind, Kind::Block(_, then) if matches!(then[0].kind, Kind::Continue(to) if to == *label));
        if self.edition != Edition::Cores || guard.else_branch.is_some() || !(alone || skips) {
            return;
        }
        let whole = guard.cond.clone();
        let bounds = self.take_bounds(&mut guard.cond, &parts[0], *counter, !skips);
        if bounds.is_empty() {
            return;
        }
        let (runtime, [part, range]) = (
            self.runtime(Span::call_site()),
            ["part", "range"].map(|it| hidden(it, Span::call_site())),
        );
        let has_terms = match self.unit.clauses.reductions.is_empty() {
            true => quote!(false),
            false => quote!(#part.has_terms()),
        };
        if !self.unit.clauses.reductions.is_empty() {
            let rest = &guard.cond;
            *guard.cond = Expr::Verbatim(quote!((if #has_terms { #whole } else { #rest })));
        }
        self.edit(Edition::Cores, &mut written.expr, |head| {
            let head = if counted || *inclusive {
                quote!(#head)
            } else {
                quote!(#runtime::counted(#head))
            };
            quote!((match #head { #range if #has_terms => #range, #range => #range #bounds }))
        });
    }
}
