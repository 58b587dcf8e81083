//! Finds the methods of a trait that a type hides behind inherent ones which are no routines.
//!
//! A call then runs the inherent method, while its sibling would be the trait's.

use super::signatures::{has_built_in_name, mentions};
use crate::runtime;
use offload_kernels_gen::{builtins, types::Scalar};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{
    Generics, Token, Type, bracketed,
    ext::IdentExt,
    parse::{Parse, ParseStream},
};

/// The methods of a trait, and a type that implements it.
pub(crate) struct Question {
    /// Those whose path alone infers all of their parameters.
    pub(crate) plain: Vec<Ident>,
    pub(crate) generic: Vec<Ident>,
    pub(crate) generics: Generics,
    pub(crate) ty: Type,
}

impl Parse for Question {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let names = || -> syn::Result<Vec<Ident>> {
            let list;
            bracketed!(list in input);
            Ok(list.parse_terminated(Ident::parse, Token![,])?.into_iter().collect())
        };
        let (plain, generic) = (names()?, names()?);
        let generics = input.parse()?;
        input.parse::<Token![,]>()?;
        Ok(Self { plain, generic, generics, ty: input.parse()? })
    }
}

/// Whether `ty` can be named outside the impl with these `generics`.
pub(super) fn is_closed(generics: &Generics, ty: &Type) -> bool {
    generics.params.is_empty() && !mentions(ty.to_token_stream(), &|it| it == "_")
}

impl Question {
    /// An expression that gives each name with whether it is hidden, for the runtime's `is_hidden`.
    pub(crate) fn answer(&self) -> TokenStream {
        let (runtime, ty) = (runtime(), &self.ty);
        let last = if let Type::Path(it) = ty {
            it.path.segments.last().map(|it| &it.ident)
        } else {
            None
        };
        let is_parameter = self.generics.type_params().any(|it| last == Some(&it.ident));
        if is_parameter {
            // A path through a parameter finds no inherent method, so only the source can tell.
            let each = self.plain.iter().chain(&self.generic).map(|name| {
                let name = name.unraw().to_string();
                let owners = crate::sources::owners_of(&name);
                quote!((#name, #runtime::is_named::<#ty>(&[#(#owners),*])))
            });
            return quote!([#(#each),*]);
        }
        if matches!(ty, Type::Reference(_)) {
            return quote!([]);
        }
        // The built-in methods of such a type answer for themselves.
        let is_standard = last.is_none_or(|it| {
            it == "Vec" || it == "Option" || Scalar::named(&it.to_string()).is_some()
        });
        let is_closed = is_closed(&self.generics, ty);
        let names: Vec<_> = (self.plain.iter().chain(self.generic.iter().filter(|_| is_closed)))
            .filter(|name| !(is_standard && has_built_in_name(name)))
            .collect();
        let texts: Vec<_> = names.iter().map(|name| name.unraw().to_string()).collect();
        let siblings: Vec<_> =
            texts.iter().map(|it| format_ident!("{}", builtins::sibling(it))).collect();
        let count = names.len();
        if !is_closed || count == 0 {
            return quote!([#((#texts, #runtime::hides(#texts, &<#ty>::#names, &<#ty>::#siblings))),*]);
        }
        // No trait of the user's is in scope in this module, so none can make a path ambiguous.
        quote!({
            #[no_implicit_prelude]
            mod offload_apart {
                pub(super) trait Alias { type Ty: ?::core::marker::Sized; }
                trait Otherwise { #(fn #names() {} fn #siblings() {})* }
                impl<T: ?::core::marker::Sized> Otherwise for T {}
                type Ty = <() as Alias>::Ty;
                pub(super) fn hidden() -> [(&'static str, bool); #count] {
                    [#((#texts, #runtime::hides(#texts, &Ty::#names, &Ty::#siblings))),*]
                }
            }
            impl offload_apart::Alias for () { type Ty = #ty; }
            offload_apart::hidden()
        })
    }
}

/// Whether `ty` hides the method `name` of a trait of the standard library, which has no sibling.
pub(crate) fn hides_standard(ty: &Type, generics: &Generics, name: &str) -> TokenStream {
    let (runtime, method) = (runtime(), format_ident!("{name}"));
    if is_closed(generics, ty) {
        let answer = Question {
            plain: vec![method],
            generic: Vec::new(),
            generics: generics.clone(),
            ty: ty.clone(),
        }
        .answer();
        return quote!(#runtime::is_hidden(&#answer, #name));
    }
    quote!(#runtime::hides(#name, &<#ty>::#method, &<() as ::core::clone::Clone>::clone))
}
