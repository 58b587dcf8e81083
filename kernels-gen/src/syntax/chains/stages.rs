//! The steps by which a chain makes its item of what the loop's head gives.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, UnOp, visit::Visit};

/// What stands between the loop's head and the use of an item.
pub(super) enum Stage {
    Statement(TokenStream),
    /// An `if` or a `for`, without its block.
    Around(TokenStream),
    /// An adaptor may drop items that the stages so far make. The path leads through the head to those.
    PassedOver(String),
}

/// Whether these stages only move values about, so that they can neither panic nor have an effect.
pub(super) fn only_copy(stages: &[Stage]) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            use Expr::*;
            self.0 &= match expr {
                Unary(it) => matches!(it.op, UnOp::Deref(_)),
                _ => matches!(
                    expr,
                    Block(_) | Cast(_) | Field(_) | Lit(_) | Paren(_) | Path(_) | Tuple(_)
                ),
            };
            syn::visit::visit_expr(self, expr);
        }

        fn visit_macro(&mut self, _: &syn::Macro) {
            self.0 = false;
        }
    }
    let texts = stages
        .iter()
        .filter_map(|it| if let Stage::Statement(text) = it { Some(text) } else { None });
    let mut finder = Finder(true);
    syn::parse2(quote!({ #(#texts)* })).is_ok_and(|block| {
        finder.visit_block(&block);
        finder.0
    })
}
