//! Keeps an `$e:expr` of `macro_rules` one operand.
//!
//! It arrives in a group without delimiters, which rustc ignores in what a procedural macro returns:
//! `$e * 2` would become `a + b * 2`.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::Expr;

fn binds_loosely(tokens: TokenStream) -> bool {
    match syn::parse2(tokens) {
        // A negative number may be a bound in a pattern, where parentheses cannot stand.
        Ok(Expr::Unary(signed)) => !matches!(*signed.expr, Expr::Lit(_)),
        parsed => matches!(
            parsed,
            Ok(Expr::Binary(_)
                | Expr::Cast(_)
                | Expr::Closure(_)
                | Expr::Range(_)
                | Expr::Reference(_))
        ),
    }
}

fn holds_one(group: &Group) -> bool {
    group.delimiter() == Delimiter::None
        || group
            .stream()
            .into_iter()
            .any(|token| matches!(token, TokenTree::Group(inner) if holds_one(&inner)))
}

/// `tokens` with parentheses around each such group that needs them.
pub(crate) fn kept(tokens: TokenStream) -> TokenStream {
    let each = tokens.into_iter().map(|token| match token {
        TokenTree::Group(group) if holds_one(&group) => {
            if group.delimiter() == Delimiter::None && binds_loosely(group.stream()) {
                return Group::new(Delimiter::Parenthesis, kept(group.stream())).into();
            }
            let mut rebuilt = Group::new(group.delimiter(), kept(group.stream()));
            rebuilt.set_span(group.span());
            rebuilt.into()
        }
        other => other,
    });
    each.collect()
}
