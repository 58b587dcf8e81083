//! Keeps an `$e:expr` of `macro_rules` one operand.
//!
//! It arrives in a group without delimiters, which rustc ignores in what a procedural macro returns:
//! `$e * 2` would become `a + b * 2`.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, TokenStreamExt};
use syn::Expr;

/// Whether the fragment `tokens` needs parentheses before the token `next`.
fn binds_loosely(tokens: TokenStream, next: Option<&TokenTree>) -> bool {
    let is_postfix = match next {
        Some(TokenTree::Punct(it)) => {
            it.as_char() == '?' || it.as_char() == '.' && it.spacing() == Spacing::Alone
        }
        Some(TokenTree::Group(it)) => {
            matches!(it.delimiter(), Delimiter::Bracket | Delimiter::Parenthesis)
        }
        _ => false,
    };
    // `&T` is also a type, which takes parentheses just as well.
    match syn::parse2(tokens) {
        // A negative number may be a bound in a pattern, where parentheses cannot stand.
        Ok(Expr::Unary(signed)) => is_postfix || !matches!(*signed.expr, Expr::Lit(_)),
        Ok(Expr::Lit(literal)) => {
            is_postfix && literal.to_token_stream().to_string().starts_with('-')
        }
        Ok(Expr::Group(inner)) => binds_loosely(inner.expr.into_token_stream(), next),
        Ok(Expr::Field(_)) => {
            matches!(next, Some(TokenTree::Group(it)) if it.delimiter() == Delimiter::Parenthesis)
        }
        Ok(Expr::If(_) | Expr::Match(_)) => {
            is_postfix || matches!(next, Some(TokenTree::Punct(it)) if !";,".contains(it.as_char()))
        }
        Ok(
            Expr::Break(syn::ExprBreak { expr, .. }) | Expr::Return(syn::ExprReturn { expr, .. }),
        ) => expr.is_some(),
        parsed => matches!(
            parsed,
            Ok(Expr::Assign(_)
                | Expr::Binary(_)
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
    let (mut tokens, mut all) = (tokens.into_iter().peekable(), TokenStream::new());
    while let Some(token) = tokens.next() {
        let TokenTree::Group(group) = &token else {
            all.append(token);
            continue;
        };
        let is_fragment = group.delimiter() == Delimiter::None;
        if !holds_one(group) {
            all.append(token);
        } else if is_fragment && syn::parse2::<syn::Lifetime>(group.stream()).is_ok() {
            all.extend(group.stream());
        } else if is_fragment && binds_loosely(group.stream(), tokens.peek()) {
            all.append(Group::new(Delimiter::Parenthesis, kept(group.stream())));
        } else {
            let mut rebuilt = Group::new(group.delimiter(), kept(group.stream()));
            rebuilt.set_span(group.span());
            all.append(rebuilt);
        }
    }
    all
}
