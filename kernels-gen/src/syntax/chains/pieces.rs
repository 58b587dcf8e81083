//! Rayon's `fold` and `reduce` by a function that is no operator of `reduction`.
//!
//! Rayon may cut the items into pieces anywhere. So each iteration folds one piece in order, and the
//! host joins the results. The cuts follow from the number of items alone.

use super::{
    Builder, Built,
    folds::takes_identity,
    items::{Items, as_closure, leaves},
};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ExprMethodCall;

/// Enough threads to keep a GPU's memory busy, with few enough results for the host to join.
const MOST_PIECES: usize = 1 << 15;
const SHORTEST_PIECE: usize = 16;

/// What the loop of a fold leaves.
pub(super) enum Folded {
    /// Its one result.
    Whole(TokenStream),
    /// A vector of the results of its pieces.
    Pieces(TokenStream),
}

impl Builder<'_> {
    /// The loop of a `fold` or a `reduce` with an identity.
    pub(super) fn fold_somehow(
        &mut self,
        items: Items,
        call: &mut ExprMethodCall,
    ) -> Built<(TokenStream, Folded)> {
        let can_cut = takes_identity(call) && items.parts.is_none();
        match self.fold(&items, call) {
            Ok((nest, total)) => Ok((nest, Folded::Whole(total))),
            Err(refusal) if !can_cut => Err(refusal),
            Err(_) => self.pieces(items, call).map(|(nest, all)| (nest, Folded::Pieces(all))),
        }
    }

    fn pieces(
        &mut self,
        mut items: Items,
        call: &ExprMethodCall,
    ) -> Built<(TokenStream, TokenStream)> {
        let (runtime, span, head) = (self.runtime, self.span, items.head.clone());
        let [piece, count, size, total] =
            ["piece", "count", "size", "total"].map(|name| self.variable(name));
        let (identity, function, item) = (&call.args[0], &call.args[1], &items.value);
        let start = as_closure(identity).map_or(quote_spanned!(span=> #identity()), |it| {
            quote::ToTokens::to_token_stream(&it.body)
        });
        let step = match as_closure(function) {
            Some(syn::ExprClosure { inputs, body, .. }) if inputs.len() == 2 => {
                let (running, own, next) = (&inputs[0], &inputs[1], self.variable("next"));
                let body = if leaves(body) {
                    quote!(let mut #next = || #body; #next())
                } else {
                    quote!(#body)
                };
                quote_spanned!(span=> { let #own = #item; let #running = #total; #body })
            }
            _ => quote_spanned!(span=> #function(#total, #item)),
        };
        items.head = quote_spanned!(span=> (#head).into_iter().skip(#piece * #size).take(#size));
        let inner = self.nest(&items, quote_spanned!(span=> #total = #step;));
        let all = self.appended_vector("pieces");
        let nest = quote_spanned!(span=> for #piece in 0..#MOST_PIECES {
            let #count: usize = #runtime::chains::__offload_zip_len(#head);
            let #size = (#count / #MOST_PIECES + 1).max(#SHORTEST_PIECE);
            if #piece * #size < #count {
                let mut #total = #start;
                #inner
                #all.push(#total);
            }
        });
        Ok((nest, quote!(#all)))
    }
}
