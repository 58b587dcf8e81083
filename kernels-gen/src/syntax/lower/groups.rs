//! Keeps the build time of a long block in proportion to its length.
//!
//! rustc looks at each type that is still open whenever it resolves a call. So a long block declares
//! its slots a few statements at a time, and each group hands its facts out through one slot.

use super::{Edition, Lowering};
use crate::syntax::hidden;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, Stmt};

/// A shorter block asks its questions at the end, when all of its types are known.
const LONG_BLOCK: usize = 64;
const GROUP: usize = 16;

/// Statements whose slots are declared just before them.
pub(super) struct Group {
    statements: std::ops::Range<usize>,
    first_fact: usize,
    outer_slots: TokenStream,
}

/// Whether `tokens` hold a `?`, whose slots are also used outside its statement.
fn attempts(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(inner) => attempts(inner.stream()),
        other => matches!(other, TokenTree::Punct(it) if it.as_char() == '?'),
    })
}

impl Lowering<'_> {
    /// Ends and begins groups, before the statement `at` of a block is lowered.
    pub(super) fn regroup(&mut self, open: &mut Option<Group>, statements: &mut [Stmt], at: usize) {
        if let Some(group) = open.take_if(|it| it.statements.end == at) {
            self.close(group, statements);
        }
        let is_long = self.edition == Edition::Typed && statements.len() >= LONG_BLOCK;
        let next = statements.get(at..=at + GROUP).filter(|_| is_long && at.is_multiple_of(GROUP));
        if next.is_some_and(|it| !it.iter().any(|it| attempts(it.to_token_stream()))) {
            let (first_fact, outer_slots) =
                (self.questions.facts.len(), std::mem::take(&mut self.questions.slots));
            *open = Some(Group { statements: at..at + GROUP, first_fact, outer_slots });
        }
    }

    /// Ends a group.
    pub(super) fn close(&mut self, group: Group, statements: &mut [Stmt]) {
        let slots = std::mem::replace(&mut self.questions.slots, group.outer_slots);
        let facts: TokenStream =
            self.questions.facts[group.first_fact..].iter_mut().map(std::mem::take).collect();
        let (runtime, description) =
            (self.runtime(Span::call_site()), hidden("description", Span::call_site()));
        let (outer, own) =
            (self.declare_slot(Span::call_site(), quote!(Slot)), &mut statements[group.statements]);
        let code = quote!(#slots #(#own)* ; #outer.tie(move |#description: &mut #runtime::Description| { #facts }););
        own.fill(Stmt::Expr(Expr::Verbatim(quote!()), None));
        own[0] = Stmt::Expr(Expr::Verbatim(code), None);
        if let Some(first) = self.questions.facts.get_mut(group.first_fact) {
            *first = quote!(#outer.add_facts(#description););
        }
    }
}
