//! Refuses a routine that plainly calls itself. The linker finds all other recursion.

use offload_kernels_gen::syntax::{Bindings, Errors, mentions, spelled};
use proc_macro2::Ident;
use quote::ToTokens;
use syn::{
    Block, Expr, Signature,
    visit::{self, Visit},
};

/// Where a function stands. In the impl of a trait, an inherent method of the same name would come first.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Home {
    Module,
    InherentImpl,
}

struct Calls<'a> {
    name: &'a Ident,
    home: Home,
    first: Option<Ident>,
    /// Whether a variable or an item may have taken the name.
    is_hidden: bool,
}

impl Visit<'_> for Calls<'_> {
    fn visit_item(&mut self, item: &syn::Item) {
        let tokens = item.to_token_stream();
        self.is_hidden |=
            tokens.to_string().contains('*') || mentions(tokens, &|it| it == self.name);
    }

    fn visit_pat(&mut self, pattern: &syn::Pat) {
        self.is_hidden |= Bindings::of(pattern).iter().any(|it| it.ident == *self.name);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let called = match (expr, self.home) {
            (Expr::MethodCall(it), Home::InherentImpl) if spelled(&it.receiver) == "self" => {
                Some(&it.method)
            }
            (Expr::Call(it), home)
                if let Expr::Path(function) = &*it.func
                    && function.qself.is_none()
                    && function.path.leading_colon.is_none() =>
            {
                match (&Vec::from_iter(&function.path.segments)[..], home) {
                    ([only], Home::Module) => Some(&only.ident),
                    ([owner, last], Home::InherentImpl) if owner.ident == "Self" => {
                        Some(&last.ident)
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        self.first = self.first.take().or(called.filter(|&it| it == self.name).cloned());
        visit::visit_expr(self, expr);
    }
}

pub(super) fn refuse(signature: &Signature, body: &Block, home: Home, errors: &mut Errors) {
    let mut calls = Calls { name: &signature.ident, home, first: None, is_hidden: false };
    calls.visit_signature(signature);
    calls.visit_block(body);
    if let Some(call) = calls.first.filter(|_| !calls.is_hidden || home == Home::InherentImpl) {
        errors.at(
            &call,
            format!("the routine `{call}` calls itself, and a kernel has no call stack"),
            "write it as a loop, with a fixed array as its stack if it branches; if only the host calls it, do not mark it",
        );
    }
}
