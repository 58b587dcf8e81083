//! The host code of a loop's choices and exits: see `lower/choices.rs` in the compiler.

use crate::{quiet, runtime};
use offload_kernels_gen::syntax::{Choice, LoweredLoop, hidden};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

/// The lazy head of the outermost loop, where host code needs it again.
pub(crate) fn head() -> Ident {
    hidden("head", Span::call_site())
}

/// A copy of that head, from its first item on.
pub(crate) fn spare_head() -> TokenStream {
    let (runtime, head) = (runtime(), head());
    quote!(#runtime::Spare::of(&*#head))
}

/// Declares the variables of all choices, with no winner yet.
pub(crate) fn declarations(choices: &[Choice]) -> TokenStream {
    let (runtime, variables) = (runtime(), choices.iter().flat_map(|it| &it.variables));
    quote!(#(let mut #variables = #runtime::Chosen::NEW;)*)
}

/// What one part of a loop on all cores gives for its choices, and the pattern that takes it.
pub(crate) fn of_part(choices: &[Choice]) -> (TokenStream, TokenStream) {
    let (variables, rivals) =
        (choices.iter().map(|it| &it.variables), (0..choices.len()).map(rival));
    (quote!(#((#(#variables,)*),)*), quote!(#(#rivals,)*))
}

fn rival(at: usize) -> Ident {
    hidden(format_args!("rival{at}"), Span::call_site())
}

/// Takes the winners of a part where they beat those of the parts before it.
pub(crate) fn meetings(choices: &[Choice]) -> TokenStream {
    let each = choices.iter().enumerate().map(|(at, Choice { variables, key, .. })| {
        let (rival, outcome) = (rival(at), &variables[0]);
        let wins = match key {
            Some((key, is_max, last_wins)) => {
                quote!(#key.meet(&#rival.2, &#outcome, #is_max, #last_wins))
            }
            None => quote!(#outcome.outcome() == 0),
        };
        quote!(if #rival.0.outcome() != 0 && #wins { (#(#variables,)*) = #rival; })
    });
    each.collect()
}

/// Runs the user's code for each winner. `hand_over` gives the host the loop's arrays.
pub(crate) fn outcomes(lowered: &LoweredLoop, hand_over: &TokenStream) -> Option<TokenStream> {
    let (label, pattern) = lowered.outermost.as_ref().filter(|_| !lowered.choices.0.is_empty())?;
    let mut choices: Vec<_> = lowered.choices.0.iter().collect();
    choices.sort_by_key(|it| it.key.is_none());
    let each = choices.into_iter().map(|Choice { variables, outcomes, .. }| {
        let (outcome, position, head) = (&variables[0], &variables[1], spare_head());
        let arms = outcomes.iter().zip(1u32..).map(|(it, number)| {
            let item = it.needs_item.then(|| quote! {
                let #pattern = ::core::iter::Iterator::nth(&mut ::core::iter::IntoIterator::into_iter(unsafe { #head }), #position.skipped()).unwrap();
            });
            let (hand_over, bindings, code) = (it.needs_arrays.then_some(hand_over), &it.bindings, &it.code);
            quote!(#number => { #hand_over #item #bindings #code })
        });
        quote!(match #outcome.outcome() { #(#arms)* _ => {} })
    });
    let quiet = quiet();
    Some(quote!(#quiet #label loop { #(#each)* break; };))
}
