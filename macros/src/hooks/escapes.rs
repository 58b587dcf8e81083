//! What the syntax shows of where a value can go.

use super::{
    calls::last_name,
    places::{name_of, names_in},
};
use proc_macro2::{Ident, LineColumn, TokenStream};
use std::collections::HashMap;
use syn::{Expr, Stmt, visit::Visit};

/// Where each name in `tokens` stands for the last time.
pub(super) fn last_mentions(tokens: TokenStream) -> HashMap<Ident, LineColumn> {
    let mut names = Vec::new();
    names_in(tokens, &mut names);
    names.into_iter().map(|name| (name.clone(), name.span().start())).collect()
}

/// Whether `name` may be moved into the closure that has this `body`.
pub(super) fn may_be_moved(body: &Expr, name: &Ident) -> bool {
    struct Finder<'a>(&'a Ident, bool);
    impl Visit<'_> for Finder<'_> {
        fn visit_expr(&mut self, expr: &Expr) {
            match expr {
                Expr::Reference(it) if name_of(&it.expr).is_some() => {}
                Expr::Field(it) if name_of(&it.base).is_some() => {}
                Expr::Index(it) if name_of(&it.expr).is_some() => self.visit_expr(&it.index),
                Expr::MethodCall(it)
                    if name_of(&it.receiver).is_some()
                        && !it.method.to_string().starts_with("into") =>
                {
                    it.args.iter().for_each(|argument| self.visit_expr(argument))
                }
                _ if name_of(expr) == Some(self.0) => self.1 = true,
                _ => syn::visit::visit_expr(self, expr),
            }
        }
    }
    let mut finder = Finder(name, false);
    finder.visit_expr(body);
    finder.1
}

/// Whether `statements` give the closure `name` to something that may keep it, such as a thread or a box.
pub(super) fn may_keep(statements: &[Stmt], name: &Ident) -> bool {
    struct Finder<'a>(&'a Ident, bool);
    impl Visit<'_> for Finder<'_> {
        fn visit_expr(&mut self, expr: &Expr) {
            let (keeps, arguments) = match expr {
                Expr::MethodCall(it) => (true, &it.args),
                Expr::Call(it) => (last_name(&it.func).is_some_and(|it| is_keeper(&it)), &it.args),
                _ => return syn::visit::visit_expr(self, expr),
            };
            self.1 |= keeps && arguments.iter().any(|it| name_of(it) == Some(self.0));
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut finder = Finder(name, false);
    statements.iter().for_each(|it| finder.visit_stmt(it));
    finder.1
}

/// Whether a function of this name usually keeps the closure that it is given.
pub(super) fn is_keeper(callee: &str) -> bool {
    matches!(callee, "new" | "pin") || callee.starts_with("spawn")
}
