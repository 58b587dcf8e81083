//! The build-time half: from Rust syntax to the untyped IR, with every error that needs no types.

mod chains;
mod directive;
mod extremes;
mod lower;
mod marks;
mod path;
mod rules;

pub use chains::{Chain, as_loop, expect_type, is_chain, shares_an_array};
pub use directive::{Directive, Motion, Target};
pub use lower::{
    Choice, LoweredClosure, LoweredLoop, Outcome, Questions, Surroundings, host_parts,
    lower_closure, lower_loop, lower_routine, part_label,
};
pub use marks::{WithoutDirectives, copy_mark};
use path::mentioned_names;
pub use path::{Bindings, FieldPath, Name, mentions, spelled};

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use std::fmt::Display;

/// The errors of one function, which are all reported at once.
#[derive(Default)]
pub struct Errors(Vec<syn::Error>);

impl Errors {
    /// Reports `problem` at `tokens`, with the way out.
    pub fn at(&mut self, tokens: impl ToTokens, problem: impl Display, help: impl Display) {
        self.push(syn::Error::new_spanned(tokens, format!("{problem}\n= help: {help}")));
    }

    /// Reports `problem` from the first span to the second, with the way out.
    pub fn between(&mut self, spans: (Span, Span), problem: impl Display, help: impl Display) {
        let ends = [Ident::new("_", spans.0), Ident::new("_", spans.1)];
        self.at(quote::quote!(#(#ends)*), problem, help);
    }

    /// Adds an error.
    pub fn push(&mut self, error: syn::Error) {
        self.0.push(error);
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The `compile_error!` of each.
    pub fn into_tokens(self) -> TokenStream {
        self.0.iter().map(syn::Error::to_compile_error).collect()
    }
}

/// `tokens` as if the user had written them at `span`.
///
/// rustc then points its errors there, and shows once what several copies of the code get wrong.
pub fn respanned(tokens: TokenStream, span: Span) -> TokenStream {
    let each = tokens.into_iter().map(|mut token| {
        token.set_span(span);
        token
    });
    each.collect()
}

/// The name of a variable that stands for the user's code at `span`, and is blamed in its place.
pub fn blamed(name: impl Display, span: Span) -> Ident {
    Ident::new(&format!("__offload_{name}"), span)
}

/// The hidden variable `name` as an argument, whose errors rustc gives to the user's code at `span`.
pub fn in_place_of(name: &impl ToTokens, span: Span) -> TokenStream {
    quote::quote_spanned!(span=> ::core::convert::identity(#name))
}

/// A name that the user's code can neither see nor hide, which errors place at `near`.
pub fn hidden(name: impl Display, near: Span) -> Ident {
    Ident::new(&format!("__offload_{name}"), Span::mixed_site().located_at(near))
}
