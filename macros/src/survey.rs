//! What a host function holds, counted before anything is rewritten.

use crate::{closures::is_offloaded, host::holds_directive};
use offload_kernels_gen::syntax::{Bindings, Directive, Name, mentions};
use proc_macro2::Span;
use quote::ToTokens;
use std::collections::HashSet;
use syn::{
    Attribute, Expr, Item, Pat,
    ext::IdentExt,
    visit::{self, Visit},
};

#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) variables: HashSet<String>,
    pub(crate) first_for: Option<Span>,
    pub(crate) directives: usize,
    pub(crate) kernels: usize,
}

impl Survey {
    fn bind(&mut self, pattern: &Pat) {
        self.variables.extend(Bindings::of(pattern).iter().map(|it| it.ident.unraw().to_string()));
    }

    fn count(&mut self, attributes: &[Attribute]) {
        self.kernels += usize::from(is_offloaded(attributes));
    }
}

impl Visit<'_> for Survey {
    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        self.count(&call.attrs);
        visit::visit_expr_method_call(self, call);
    }

    fn visit_stmt_macro(&mut self, call: &syn::StmtMacro) {
        self.count(&call.attrs);
        visit::visit_stmt_macro(self, call);
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        self.directives += usize::from(Directive::is(attribute));
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.directives += usize::from(holds_directive(call.tokens.clone()));
    }

    fn visit_pat_type(&mut self, parameter: &syn::PatType) {
        self.bind(&parameter.pat);
        // No item can have a parameter's name, so a call of that name is one of the parameter.
        if let Pat::Ident(name) = &*parameter.pat {
            self.variables.insert(format!("{}(..)", name.ident));
        }
    }

    fn visit_local(&mut self, local: &syn::Local) {
        match (&local.pat, &local.init) {
            (Pat::Ident(name), Some(init)) if matches!(*init.expr, Expr::Closure(_)) => {
                _ = self.variables.insert(format!("{}()", name.ident))
            }
            (_, Some(init)) if init.diverge.is_some() => {}
            (pattern, _) => self.bind(pattern),
        }
        self.count(&local.attrs);
        visit::visit_local(self, local);
    }

    fn visit_item(&mut self, item: &Item) {
        if let Item::Fn(function) = item
            && !function.attrs.iter().any(Directive::is)
        {
            self.variables.insert(format!("{}()", function.sig.ident));
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::ForLoop(nest) => {
                self.first_for.get_or_insert(nest.for_token.span);
                self.bind(&nest.pat);
                self.count(&nest.attrs);
            }
            Expr::Block(block) => self.count(&block.attrs),
            Expr::Closure(closure) => closure.inputs.iter().for_each(|input| self.bind(input)),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}

/// The names of constants that a function uses, and that neither a pattern nor a macro in it may have bound.
pub(crate) fn constants(signature: &syn::Signature, body: &syn::Block) -> HashSet<Name> {
    #[derive(Default)]
    struct Uses {
        names: Vec<syn::Ident>,
        binders: proc_macro2::TokenStream,
    }
    impl Visit<'_> for Uses {
        fn visit_expr_path(&mut self, it: &syn::ExprPath) {
            self.names.extend(it.path.get_ident().cloned());
        }

        fn visit_pat(&mut self, pattern: &Pat) {
            pattern.to_tokens(&mut self.binders);
        }

        fn visit_stmt_macro(&mut self, call: &syn::StmtMacro) {
            call.mac.tokens.to_tokens(&mut self.binders);
        }
    }
    let mut uses = Uses::default();
    uses.visit_signature(signature);
    uses.visit_block(body);
    let is_constant = |name: &&syn::Ident| {
        *name != "self"
            && crate::sources::has_constant(&name.to_string())
            && !mentions(uses.binders.clone(), &|it| it == *name)
    };
    uses.names.iter().filter(is_constant).map(Name::of).collect()
}
