//! Keeps the constant length of windows and chunks in the optimiser's sight.
//!
//! The copy for all cores gets its head as a value, so loops over a piece would be neither unrolled
//! nor vectorised.

use offload_kernels_gen::syntax::hidden;
use proc_macro2::Span;
use syn::{
    Expr, parse_quote,
    visit_mut::{self, VisitMut},
};

fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) => true,
        Expr::Path(it) => it
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident.to_string().starts_with(char::is_uppercase)),
        Expr::Binary(it) => is_constant(&it.left) && is_constant(&it.right),
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            is_constant(expr)
        }
        _ => false,
    }
}

struct Lengths;

impl VisitMut for Lengths {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let Expr::MethodCall(call) = expr else { return };
        let takes_pieces =
            ["windows", "chunks_exact", "chunks_exact_mut"].iter().any(|name| call.method == name);
        match call.args.first().filter(|len| takes_pieces && is_constant(len)) {
            Some(len) => {
                let piece = hidden("piece", Span::call_site());
                *expr = parse_quote!(#call.map(|#piece| { ::core::assert!(#piece.len() == #len); #piece }));
            }
            None => visit_mut::visit_expr_method_call_mut(self, call),
        }
    }
}

/// `head`, with each piece of a constant length asserted to have it.
pub(crate) fn with_lengths(head: &Expr) -> Expr {
    let mut head = head.clone();
    Lengths.visit_expr_mut(&mut head);
    head
}
