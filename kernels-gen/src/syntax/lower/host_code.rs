//! What the host's code for an exit or a choice may use.

use super::Choice;
use crate::{ir, syntax::spelled};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::Expr;

/// The field paths that the host's code for an exit mentions, apart from the very elements that `nest` assigns to.
///
/// That code runs after all iterations, so it must not read what they write.
pub(super) fn host_reads(choices: &[Choice], nest: &Expr) -> Vec<String> {
    struct Stores(Vec<String>);
    impl syn::visit::Visit<'_> for Stores {
        fn visit_expr(&mut self, expr: &Expr) {
            match expr {
                Expr::Assign(it) => self.0.push(spelled(&it.left)),
                Expr::Binary(it) if super::operator(&it.op).is_some_and(|it| it.1) => {
                    self.0.push(spelled(&it.left))
                }
                _ => {}
            }
            syn::visit::visit_expr(self, expr);
        }
    }
    fn scan(tokens: TokenStream, stores: &[String], found: &mut Vec<String>) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is_dot =
            |at: usize| matches!(tokens.get(at), Some(TokenTree::Punct(it)) if it.as_char() == '.');
        let group = |at: usize, delimiter| {
            tokens
                .get(at)
                .filter(|it| matches!(it, TokenTree::Group(it) if it.delimiter() == delimiter))
        };
        for (at, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(inner) => scan(inner.stream(), stores, found),
                TokenTree::Literal(text) => found.extend(
                    text.to_string()
                        .split('{')
                        .skip(1)
                        .map(|it| it.split(['}', ':']).take(1).collect()),
                ),
                TokenTree::Ident(root)
                    if at == 0 || !is_dot(at - 1) || at > 1 && is_dot(at - 2) =>
                {
                    let (mut path, mut next) = (root.to_string(), at + 1);
                    while is_dot(next)
                        && !is_dot(next + 1)
                        && group(next + 2, Delimiter::Parenthesis).is_none()
                        && let Some(field) = tokens.get(next + 1)
                    {
                        (path, next) = (format!("{path}.{field}"), next + 2);
                    }
                    let is_own = group(next, Delimiter::Bracket)
                        .is_some_and(|index| stores.contains(&format!("{path}{}", spelled(index))));
                    found.extend((!is_own).then_some(path));
                }
                _ => {}
            }
        }
    }
    let (mut stores, mut found) = (Stores(Vec::new()), Vec::new());
    syn::visit::Visit::visit_expr(&mut stores, nest);
    for outcome in choices.iter().flat_map(|it| &it.outcomes) {
        let mut own = Vec::new();
        scan(outcome.code.clone(), &stores.0, &mut own);
        found.extend(
            own.into_iter()
                .filter(|path| !outcome.locals.iter().any(|local| ir::covers(local, path))),
        );
    }
    found
}

/// Whether `code` does more than put variables and constants together.
pub(super) fn may_use_arrays(code: &syn::Block) -> bool {
    struct Finder(bool);
    impl syn::visit::Visit<'_> for Finder {
        fn visit_macro(&mut self, _: &syn::Macro) {
            self.0 = true;
        }

        fn visit_expr(&mut self, expr: &Expr) {
            self.0 |= match expr {
                Expr::Call(call) => {
                    !matches!(&*call.func, Expr::Path(it) if it.path.segments.last().is_some_and(|last| last.ident == "min" || last.ident == "max" || super::places::is_capitalised(&last.ident.to_string())))
                }
                Expr::Return(_) | Expr::Try(_) => true,
                other => matches!(
                    other,
                    Expr::Index(_)
                        | Expr::MethodCall(_)
                        | Expr::Reference(_)
                        | Expr::ForLoop(_)
                        | Expr::Closure(_)
                ),
            };
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut finder = Finder(false);
    syn::visit::Visit::visit_block(&mut finder, code);
    finder.0
}
